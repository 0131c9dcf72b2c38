//! Reads the bits of variables from the waveform.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Sample, SignalHistory};
use crate::base::vector::Vector;
use crate::rtl::Binding;
use crate::rtl::binding::Piece;
use crate::rtl::eval::Part;
use crate::rtl::model::Variable;
use crate::wave::{SignalId, TraceExcerpt, Value};

/// Without an index each read passes over the whole file, so a small file is read once and for all.
const SMALL_WAVE_BYTES: u64 = 8 << 20;
/// From a larger one, this many other signals of the same instance come along, since they are needed next.
const MAX_NEIGHBOURS: usize = 2000;
/// The most bytes in a generation of a [`TraceStore`]. A command has no index, and pays a pass for each trace it forgets.
const GENERATION_BYTES: usize = 1 << 30;
const INDEXED_GENERATION_BYTES: usize = 48 << 20;
/// What an excerpt takes apart from its changes.
const EXCERPT_BYTES: usize = 256;

/// The changes of the signals that have been needed lately, for one waveform and one design.
#[derive(Debug, Default)]
pub struct TraceStore {
    changes: Mutex<Generations>,
}

/// When the newer generation is full, it replaces the older. So what has not been used for that long is forgotten.
#[derive(Debug, Default)]
struct Generations {
    newer: FxHashMap<SignalId, Vec<Arc<TraceExcerpt>>>,
    older: FxHashMap<SignalId, Vec<Arc<TraceExcerpt>>>,
    newer_bytes: usize,
}

impl Generations {
    fn find(&mut self, signal: SignalId, times: &Range<u64>) -> Option<Arc<TraceExcerpt>> {
        let covers =
            |excerpt: &Arc<TraceExcerpt>| excerpt.covers.start <= times.start && times.end <= excerpt.covers.end;
        if let Some(excerpt) = self.newer.get(&signal).and_then(|all| all.iter().rfind(|&each| covers(each))) {
            return Some(excerpt.clone());
        }
        let older = self.older.get_mut(&signal)?;
        let excerpt = older.swap_remove(older.iter().position(covers)?);
        Some(self.keep(signal, excerpt))
    }

    fn has(&self, signal: SignalId) -> bool {
        self.newer.contains_key(&signal) || self.older.contains_key(&signal)
    }

    fn keep(&mut self, signal: SignalId, excerpt: Arc<TraceExcerpt>) -> Arc<TraceExcerpt> {
        self.newer_bytes += excerpt.trace.bytes() + EXCERPT_BYTES;
        self.newer.entry(signal).or_default().push(excerpt.clone());
        excerpt
    }

    fn make_room(&mut self, most_bytes: usize) {
        if self.newer_bytes > most_bytes {
            (self.older, self.newer_bytes) = (std::mem::take(&mut self.newer), 0);
        }
    }
}

/// Splits `part`, from its lowest bit, into runs that one dumped signal holds or that none does.
pub(super) fn runs_of(binding: &Binding, part: Part) -> SmallVec<[(Part, Option<Piece>); 2]> {
    let pieces = binding.pieces(part.variable);
    let first = pieces.partition_point(|piece| piece.low + piece.width <= part.low);
    let (mut runs, mut low) = (SmallVec::new(), part.low);
    let mut add = |end: u64, piece| {
        if end > low {
            runs.push((Part { low, width: end - low, ..part }, piece));
            low = end;
        }
    };
    for &piece in pieces[first..].iter().take_while(|piece| piece.low < part.end()) {
        add(piece.low, None);
        add((piece.low + piece.width).min(part.end()), Some(piece));
    }
    add(part.end(), None);
    runs
}

impl SignalHistory<'_> {
    pub fn is_dumped(&self, part: Part) -> bool {
        runs_of(self.binding, part).iter().all(|(_, piece)| piece.is_some())
    }

    /// `part` lies within `piece`.
    pub(super) fn dumped(&mut self, part: Part, piece: Piece, time: u64) -> Sample {
        let Some(excerpt) = self.excerpt(piece.signal, part.variable, time..time.saturating_add(1)) else {
            return Sample { value: Err(self.unknown(part, "could not be read")), since: 0 };
        };
        let trace = &excerpt.trace;
        let index = trace.index_at(time);
        let since = index.map_or(0, |index| trace.times()[index]);
        let fits = |number: &u64| u64::from(trace.width()) == piece.width && number.unbounded_shr(trace.width()) == 0;
        if let Some(number) = trace.packed(index).number().filter(fits) {
            let value = Vector::number(part.width as u32, number.unbounded_shr((part.low - piece.low) as u32));
            return Sample { value: Ok(value), since };
        }
        let value = match index.map(|index| trace.value(index)) {
            Some(Value::Real(number)) => Some(Vector::number(u64::BITS, number.to_bits())),
            Some(Value::Bits(digits)) if digits.len() as u64 == piece.width => {
                let first = (piece.low + piece.width - part.end()) as usize;
                let digits = &digits.as_bytes()[first..first + part.width as usize];
                (!digits.contains(&b'?')).then(|| Vector::of_digits(digits))
            }
            _ => None,
        };
        let value = value.ok_or_else(|| self.unknown(part, "was not being dumped at that time"));
        Sample { value, since }
    }

    /// All the changes of a signal that holds bits of `owner`.
    pub(super) fn trace(&mut self, signal: SignalId, owner: Variable) -> Option<Arc<TraceExcerpt>> {
        self.excerpt(signal, owner, 0..u64::MAX)
    }

    /// `times` is one tick, or all of them.
    fn excerpt(&mut self, signal: SignalId, owner: Variable, times: Range<u64>) -> Option<Arc<TraceExcerpt>> {
        let mut kept = self.traces.changes.lock().unwrap_or_else(PoisonError::into_inner);
        let found = kept.find(signal, &times);
        if found.is_some() || self.failure.is_some() {
            return found;
        }
        let most_bytes = if self.wave.wants_index() { INDEXED_GENERATION_BYTES } else { GENERATION_BYTES };
        kept.make_room(most_bytes);
        let is_indexed = self.wave.is_indexed();
        let read = if is_indexed && times.end - times.start <= 1 {
            let excerpt = self.wave.trace_near(signal, times.start, self.progress);
            excerpt.map(|excerpt| Some(kept.keep(signal, excerpt.into())))
        } else {
            let mut wanted = vec![signal];
            wanted.extend(if is_indexed { Vec::new() } else { self.neighbours(signal, owner, &kept) });
            self.wave.traces_within(&wanted, most_bytes, self.progress).map(|traces| {
                for (signal, trace) in wanted.into_iter().zip(traces) {
                    if let Some(trace) = trace {
                        kept.keep(signal, TraceExcerpt::whole(trace).into());
                    }
                }
                kept.find(signal, &times)
            })
        };
        read.map_err(|failure| self.failure = Some(failure)).ok().flatten()
    }

    /// The other signals that are worth reading in the same pass.
    fn neighbours(&self, signal: SignalId, owner: Variable, kept: &Generations) -> Vec<SignalId> {
        let is_new = |&each: &SignalId| each != signal && !kept.has(each);
        if self.wave.size() <= SMALL_WAVE_BYTES {
            return self.wave.signals().filter(|&each| self.binding.part_of(each).is_some()).filter(is_new).collect();
        }
        let vars = 0..self.model.contents(owner.instance).vars.len() as u32;
        let pieces = vars.flat_map(|var| self.binding.pieces(Variable { var, ..owner }));
        pieces.map(|piece| piece.signal).filter(is_new).take(MAX_NEIGHBOURS).collect()
    }
}
