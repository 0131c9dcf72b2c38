//! Reads ports as a testbench does: just before each clock edge.

use std::io;

use crate::base::time::{Time, Timescale};
use crate::base::vector::Vector;
use crate::replay::stimulus::recorded_ports::PortCursor;
use crate::replay::{Plan, RecordedPorts};

/// Each clock's port, and its level after the edge on which the testbench samples.
pub struct SamplingEdges(Vec<(usize, bool)>);

/// Reads the values at later and later ticks of a recording, whatever its own timescale.
pub struct SettledValues<'a> {
    cursor: PortCursor<'a>,
    own: Timescale,
    asked: Timescale,
}

impl SamplingEdges {
    /// The edges rise, unless a clock falls right after the tick `checked`, whose value the testbench is known to read.
    pub fn of(plan: &Plan, recording: &RecordedPorts, checked: Option<u64>) -> io::Result<SamplingEdges> {
        let Some(checked) = checked else {
            return Ok(SamplingEdges(plan.clocks().map(|clock| (clock, true)).collect()));
        };
        let mut values = SettledValues::of(recording, recording.tick())?;
        let before = values.at(checked)?.to_vec();
        let after = values.at(checked.saturating_add(1))?;
        let falls = |clock: usize| (before[clock].level(), after[clock].level()) == (Some(true), Some(false));
        Ok(SamplingEdges(plan.clocks().map(|clock| (clock, !falls(clock))).collect()))
    }

    /// The tick before each edge up to the tick `last`. With no clock, each change of an input counts as an edge.
    pub fn ticks(&self, plan: &Plan, recording: &RecordedPorts, last: u64) -> io::Result<Vec<u64>> {
        let (mut cursor, mut ticks) = (recording.before(1)?, Vec::new());
        while cursor.advance()? && cursor.time <= last {
            let is_edge = |&port: &usize| match cursor.values[port].level() {
                _ if self.0.is_empty() => plan.ports.get(port).is_some_and(|port| port.drive),
                Some(level) => self.0.contains(&(port, level)),
                None => false,
            };
            ticks.extend(cursor.changed.iter().any(is_edge).then(|| cursor.time - 1));
        }
        Ok(ticks)
    }
}

impl<'a> SettledValues<'a> {
    /// `asked` is the unit of the ticks that will be asked for.
    pub fn of(ports: &'a RecordedPorts, asked: Timescale) -> io::Result<SettledValues<'a>> {
        Ok(SettledValues { cursor: ports.before(0)?, own: ports.tick(), asked })
    }

    /// The value of each channel at the end of `tick`.
    pub fn at(&mut self, tick: u64) -> io::Result<&[Vector]> {
        let last = self.own.ticks(Time(self.asked.time(tick.saturating_add(1)).0 - 1));
        while self.cursor.next_time().is_some_and(|next| next <= last) {
            self.cursor.advance()?;
        }
        Ok(&self.cursor.values)
    }

    /// The first tick after those that were read at which any value changes.
    pub fn next_tick(&self) -> Option<u64> {
        self.cursor.next_time().map(|next| self.asked.ticks(self.own.time(next)))
    }
}
