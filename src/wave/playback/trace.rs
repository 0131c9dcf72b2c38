//! The whole history of one signal, held in memory.

use std::ops::{ControlFlow, Range};

use rayon::prelude::*;

use crate::io::Progress;
use crate::wave::fst::{Fst, FstSection};
use crate::wave::value::packed::Cell;
use crate::wave::{Packed, PackedKind, SignalId, Value, Wave, WaveError};

/// The bits of a cell's word below its top byte. Values of up to eight bits leave them zero.
const LOW_BITS: u64 = u64::MAX >> 8;
/// A guess that sets how many traces of unknown size are read at once.
const BYTES_PER_BUSY_TRACE: usize = 512 << 10;

/// A signal's settled changes. There is at most one for each time, and each has a new value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    width: u32,
    times: Vec<u64>,
    /// Each cell's kind and the top byte of its word.
    heads: Vec<(PackedKind, u8)>,
    /// The rest of each word. It ends with the last that is not zero, so narrow signals need none.
    tails: Vec<u64>,
    spill: Vec<u8>,
}

impl Trace {
    pub(crate) fn new(width: u32) -> Trace {
        Trace { width, ..Trace::default() }
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn times(&self) -> &[u64] {
        &self.times
    }

    /// The memory that its changes take.
    #[inline]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.times) + size_of_val(&*self.heads) + size_of_val(&*self.tails) + self.spill.len()
    }

    /// The value from `times()[index]` on.
    pub fn value(&self, index: usize) -> Value {
        self.packed(Some(index)).to_value(self.width)
    }

    pub fn value_at(&self, tick: u64) -> Value {
        self.packed(self.index_at(tick)).to_value(self.width)
    }

    /// The last change at or before `tick`.
    pub(crate) fn index_at(&self, tick: u64) -> Option<usize> {
        self.times.partition_point(|&time| time <= tick).checked_sub(1)
    }

    /// The value of a change, or with `None` the one before the first.
    #[inline]
    pub(crate) fn packed(&self, index: Option<usize>) -> Packed<'_> {
        let cell = index.map_or(Cell::of(PackedKind::Unrecorded), |index| {
            let (kind, top) = self.heads[index];
            Cell { kind, word: u64::from(top) << 56 | self.tails.get(index).copied().unwrap_or(0) }
        });
        cell.view(&self.spill)
    }

    /// A copy with each change moved to `moved(time)`, which must keep their order. If changes coincide, the last is
    /// kept.
    pub(crate) fn retimed(&self, moved: impl Fn(u64) -> u64) -> Trace {
        let mut trace = Trace { width: self.width, ..Trace::default() };
        for (index, &time) in self.times.iter().enumerate() {
            if self.times.get(index + 1).is_none_or(|&next| moved(next) != moved(time)) {
                trace.note(moved(time), self.packed(Some(index)));
            }
        }
        trace
    }

    /// Like [`Trace::note`], for a value that was worked out and not read.
    pub(crate) fn note_value(&mut self, time: u64, value: &Value) {
        let mut spill = Vec::new();
        let cell = match value {
            Value::Bits(digits) => Cell::digits(digits.as_bytes(), &mut spill).0,
            &Value::Real(number) => Cell::real(number),
            Value::Text(text) => Cell::text(text.as_bytes(), &mut spill),
            Value::NotRecorded => Cell::of(PackedKind::Unrecorded),
        };
        self.note(time, cell.view(&spill));
    }

    #[inline]
    pub(crate) fn note(&mut self, time: u64, value: Packed) {
        if value == self.packed(self.times.len().checked_sub(1)) {
            return;
        }
        let Cell { kind, word } = value.store(&mut self.spill);
        if word & LOW_BITS != 0 {
            self.tails.resize(self.times.len(), 0);
            self.tails.push(word & LOW_BITS);
        }
        self.heads.push((kind, (word >> 56) as u8));
        self.times.push(time);
    }
}

impl Wave {
    /// Like [`Wave::traces`], with times multiplied by `scale`.
    pub(crate) fn scaled_traces(
        &self,
        signals: &[SignalId],
        scale: u64,
        progress: &Progress,
    ) -> Result<Vec<Trace>, WaveError> {
        let stretches = self.stretch_starts().len();
        if stretches == 0 {
            return self.played_traces(signals, scale, progress);
        }
        let stands_alone = |signal: &SignalId| self.hierarchy().stands_alone(*signal);
        let (alone, others): (Vec<_>, Vec<_>) = signals.iter().copied().partition(stands_alone);
        let mut alone = self.netwise_traces(&alone, 0..stretches, scale, progress)?.into_iter();
        let mut others = self.played_traces(&others, scale, progress)?.into_iter();
        Ok(signals
            .iter()
            .filter_map(|signal| if stands_alone(signal) { alone.next() } else { others.next() })
            .collect())
    }

    /// Like [`Wave::traces`], where only the first signal is needed. The others come along for as long as all fit in
    /// `most_bytes`, and the busiest are left out first.
    pub(crate) fn traces_within(
        &self,
        signals: &[SignalId],
        most_bytes: usize,
        progress: &Progress,
    ) -> Result<Vec<Option<Trace>>, WaveError> {
        if self.fst().is_some() {
            let (mut traces, mut bytes) = (Vec::new(), 0);
            for batch in signals.chunks((most_bytes / BYTES_PER_BUSY_TRACE).max(1)) {
                if bytes <= most_bytes {
                    let read = self.traces(batch, progress)?;
                    bytes += read.iter().map(Trace::bytes).sum::<usize>();
                    traces.extend(read.into_iter().map(Some));
                }
            }
            traces.resize(signals.len(), None);
            return Ok(traces);
        }
        let mut traces: Vec<_> = signals.iter().map(|&signal| Some(Trace::new(self.width(signal)))).collect();
        let mut bytes = 0;
        self.watch(signals, 1, progress, |index, time, value| {
            if let Some(trace) = &mut traces[index] {
                let before = trace.bytes();
                trace.note(time, value);
                bytes += if index == 0 { 0 } else { trace.bytes() - before };
            }
            if bytes > most_bytes {
                let busiest = traces[1..].iter_mut().max_by_key(|trace| trace.as_ref().map(Trace::bytes));
                bytes -= busiest.and_then(Option::take).map_or(0, |trace| trace.bytes());
            }
            ControlFlow::Continue(())
        })?;
        Ok(traces)
    }

    /// When each stretch starts in which a net's changes can be read apart from all others: the sections of an FST, or
    /// the segments of an index. A VCD without an index has none.
    pub(super) fn stretch_starts(&self) -> Vec<u64> {
        match (self.fst(), self.index.get()) {
            (Some(fst), _) => fst.section_starts().collect(),
            (None, Some(index)) => index.starts().collect(),
            (None, None) => Vec::new(),
        }
    }

    /// The changes within some stretches of signals that each stand alone.
    pub(super) fn netwise_traces(
        &self,
        signals: &[SignalId],
        stretches: Range<usize>,
        scale: u64,
        progress: &Progress,
    ) -> Result<Vec<Trace>, WaveError> {
        match (self.fst(), self.index.get()) {
            (Some(fst), _) => self.unless_rewritten(self.fst_traces(fst, signals, stretches, scale, progress)),
            (None, Some(index)) => {
                let read = |&signal: &SignalId| {
                    progress.check()?;
                    index.trace(self.hierarchy().parts(signal)[0], self.width(signal), stretches.clone(), scale)
                };
                signals.par_iter().map(read).collect()
            }
            (None, None) => self.played_traces(signals, scale, progress),
        }
    }

    fn fst_traces(
        &self,
        fst: &Fst,
        signals: &[SignalId],
        sections: Range<usize>,
        scale: u64,
        progress: &Progress,
    ) -> Result<Vec<Trace>, WaveError> {
        if signals.is_empty() {
            return Ok(Vec::new());
        }
        let start = |&signal: &SignalId| {
            let net = self.hierarchy().parts(signal)[0];
            (net, fst.cursor(net), 0, Trace::new(self.width(signal)))
        };
        let mut readers: Vec<_> = signals.iter().map(start).collect();
        fst.each_section(FstSection::new(fst, scale, signals.len()), sections, progress, |section| {
            readers.par_iter_mut().try_for_each(|(net, cursor, now, trace)| {
                section.rewind(*net, cursor)?;
                while !cursor.is_done() {
                    let time = section.next_time(cursor);
                    if time > *now {
                        trace.note(std::mem::replace(now, time), cursor.value());
                    }
                    section.advance(cursor)?;
                }
                Ok(())
            })
        })?;
        readers.iter_mut().for_each(|(_, cursor, now, trace)| trace.note(*now, cursor.value()));
        Ok(readers.into_iter().map(|(.., trace)| trace).collect())
    }

    fn played_traces(&self, signals: &[SignalId], scale: u64, progress: &Progress) -> Result<Vec<Trace>, WaveError> {
        let mut traces: Vec<_> = signals.iter().map(|&signal| Trace::new(self.width(signal))).collect();
        self.watch(signals, scale, progress, |index, time, value| {
            traces[index].note(time, value);
            ControlFlow::Continue(())
        })?;
        Ok(traces)
    }
}
