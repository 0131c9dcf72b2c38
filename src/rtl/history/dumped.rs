//! Reads the bits of variables from the waveform.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{Sample, SignalHistory};
use crate::base::vector::Vector;
use crate::rtl::Binding;
use crate::rtl::binding::Piece;
use crate::rtl::eval::Part;
use crate::rtl::model::Variable;
use crate::wave::{SignalId, Trace, Value};

/// Each read passes over the whole file, so a small file is read once and for all.
const SMALL_WAVE_BYTES: u64 = 8 << 20;
/// From a larger one, this many other signals of the same instance come along, since they are needed next.
const MAX_NEIGHBOURS: usize = 2000;

/// The changes of the signals that have been needed so far.
#[derive(Debug, Default)]
pub struct TraceStore(Mutex<FxHashMap<SignalId, Arc<Trace>>>);

/// Splits `part`, from its lowest bit, into runs that one dumped signal holds or that none does.
pub(super) fn runs_of(binding: &Binding, part: Part) -> Vec<(Part, Option<Piece>)> {
    let pieces = binding.pieces(part.variable);
    let first = pieces.partition_point(|piece| piece.low + piece.width <= part.low);
    let (mut runs, mut low) = (Vec::new(), part.low);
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
        let Some(trace) = self.trace(piece.signal, part.variable) else {
            return Sample { value: Err(self.unknown(part, "could not be read")), since: 0 };
        };
        let index = trace.index_at(time);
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
        Sample { value, since: index.map_or(0, |index| trace.times()[index]) }
    }

    pub(super) fn trace(&mut self, signal: SignalId, owner: Variable) -> Option<Arc<Trace>> {
        let mut traces = self.traces.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !traces.contains_key(&signal) && self.failure.is_none() {
            let mut wanted: Vec<_> = if self.wave.size() <= SMALL_WAVE_BYTES {
                self.wave.signals().filter(|&each| self.binding.part_of(each).is_some()).collect()
            } else {
                let vars = 0..self.model.contents(owner.instance).vars.len() as u32;
                let pieces = vars.flat_map(|var| self.binding.pieces(Variable { var, ..owner }));
                pieces
                    .map(|piece| piece.signal)
                    .filter(|each| !traces.contains_key(each))
                    .take(MAX_NEIGHBOURS)
                    .collect()
            };
            wanted.extend((!wanted.contains(&signal)).then_some(signal));
            match self.wave.traces(&wanted, self.progress) {
                Ok(read) => traces.extend(wanted.into_iter().zip(read.into_iter().map(Arc::new))),
                Err(failure) => self.failure = Some(failure),
            }
        }
        traces.get(&signal).cloned()
    }
}
