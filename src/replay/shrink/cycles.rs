//! A recording as numbered cycles. Cycle 0 ends at the first edge; with no clock, each change of an input begins one.

use std::hash::{Hash, Hasher};
use std::io;
use std::ops::Range;

use rustc_hash::FxHasher;

use super::rare_events::{RareEvents, ValueDigest};
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::replay::{Plan, Port, PortRole, RecordedPorts, ReplayError};

/// Only this many cycles at each end of a long reset must be kept.
const RESET_CYCLES: usize = 16;

pub struct Cycles<'a> {
    pub recording: &'a RecordedPorts,
    /// The start of each cycle, followed by the end of the last.
    bounds: Vec<u64>,
    /// A hash of the one-bit ports at the end of each cycle. A cut between two equal hashes breaks no handshake.
    pub handshakes: Vec<u32>,
    /// The reset cycles. Every candidate keeps them, because anything can fail without a reset.
    pub preamble: Vec<Range<usize>>,
    /// The rare events on the inputs, rarest first.
    pub events: Vec<Range<usize>>,
    /// The inputs that may be held, each with its idle value.
    pub inputs: Vec<(usize, Vector)>,
}

impl<'a> Cycles<'a> {
    pub fn read(plan: &Plan, recording: &'a RecordedPorts, progress: &Progress) -> Result<Cycles<'a>, ReplayError> {
        let is_data = |port: &Port| port.role == PortRole::Data && port.hold.is_none();
        let is_free = |port: &Port| port.is_data_input() && port.hold.is_none();
        let inputs: Vec<_> = plan.driven().filter(|(_, port)| is_free(port)).map(|(index, _)| index).collect();
        let bits = |&port: &usize| plan.ports[port].width == 1 && is_data(&plan.ports[port]);
        let (strobes, all_bits): (Vec<_>, Vec<_>) =
            (inputs.iter().copied().filter(bits).collect(), (0..plan.ports.len()).filter(bits).collect());
        let (clock, start) = (plan.main_clock(recording)?, recording.source.start);
        let (mut bounds, mut handshakes, mut rare_events) = (vec![start], Vec::new(), RareEvents::new(inputs.len()));
        let mut end_cycle = |time: u64, digests: &[ValueDigest]| {
            if bounds.last().is_some_and(|&last| last < time) {
                let joint = |ports: &[usize]| {
                    let mut hasher = FxHasher::default();
                    ports.iter().for_each(|&port| digests[port].whole.hash(&mut hasher));
                    hasher.finish()
                };
                rare_events.note(handshakes.len(), inputs.iter().map(|&port| digests[port]), joint(&strobes));
                handshakes.push(joint(&all_bits) as u32);
                bounds.push(time);
            }
        };
        let mut cursor = recording.before(start + 1)?;
        let mut digests: Vec<_> = cursor.values.iter().map(ValueDigest::of).collect();
        let mut level = clock.and_then(|clock| cursor.values[clock].level());
        while cursor.advance()? && cursor.time < recording.end() {
            let is_driven = |&channel: &usize| plan.ports.get(channel).is_some_and(|port| port.drive);
            let begins_cycle = match clock.map(|clock| cursor.values[clock].level()) {
                Some(now) => (std::mem::replace(&mut level, now), now) == (Some(false), Some(true)),
                None => cursor.changed.iter().any(is_driven),
            };
            if begins_cycle {
                end_cycle(cursor.time, &digests);
                progress.check()?;
            }
            cursor.changed.iter().for_each(|&channel| digests[channel] = ValueDigest::of(&cursor.values[channel]));
        }
        end_cycle(recording.end(), &digests);
        if handshakes.is_empty() {
            return Err(ReplayError::Plan("the recording is empty".into()));
        }
        let resting = recording.before(plan.release(recording)?.unwrap_or(start + 1))?.values;
        let idle = |port: usize| match &resting[port] {
            value if value.is_known() => (port, value.clone()),
            value => (port, Vector::number(value.width(), 0)),
        };
        let (events, inputs) = (rare_events.events(), inputs.into_iter().map(idle).collect());
        let mut cycles = Cycles { recording, bounds, handshakes, preamble: Vec::new(), events, inputs };
        cycles.preamble = cycles.find_preamble(plan)?;
        Ok(cycles)
    }

    fn find_preamble(&self, plan: &Plan) -> io::Result<Vec<Range<usize>>> {
        let (activity, mut spans) = (self.recording.activity()?, Vec::new());
        for (port, level) in plan.resets() {
            if let Some((asserted, Some(released))) = activity[port].first_pulse(level) {
                let (first, end) = (self.at(asserted), self.at(released) + 1);
                spans.push(first..end.min(first + RESET_CYCLES));
                spans.push(first.max(end.saturating_sub(RESET_CYCLES))..end);
            }
        }
        Ok(merged(spans.into_iter().chain(std::iter::once(0..1))))
    }

    pub fn count(&self) -> usize {
        self.handshakes.len()
    }

    /// The cycle that holds a tick, or else the nearest.
    pub fn at(&self, time: u64) -> usize {
        self.bounds.partition_point(|&bound| bound <= time).clamp(1, self.count()) - 1
    }

    pub fn ticks(&self, cycles: &Range<usize>) -> Range<u64> {
        self.bounds[cycles.start]..self.bounds[cycles.end]
    }

    /// Visits each of these cycles with the values that it ends with.
    pub fn each_value(&self, cycles: Range<usize>, mut visit: impl FnMut(usize, &[Vector])) -> io::Result<()> {
        let mut cursor = self.recording.before(self.bounds[cycles.start])?;
        for cycle in cycles {
            while cursor.next_time().is_some_and(|next| next < self.bounds[cycle + 1]) {
                cursor.advance()?;
            }
            visit(cycle, &cursor.values);
        }
        Ok(())
    }
}

/// Sorts `spans`, merges those that touch, and drops empty ones.
pub fn merged(spans: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut spans: Vec<_> = spans.into_iter().filter(|span| !span.is_empty()).collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    spans
}
