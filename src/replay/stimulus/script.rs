//! What a replay is to drive and to expect, in its own time, and the tape that drives it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::chain::Joiner;
use super::recorded_ports::driving_channel;
use crate::base::recording::tape::{TapeChannel, TapeHeader, TapeWriter};
use crate::base::time::{Time, Timescale};
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::replay::{Plan, RecordedPorts, ReplayError, Timing, remove_stale};

/// Whether a simulator has x and z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogicStates {
    Two,
    #[default]
    Four,
}

/// The simulation that a tape is for.
#[derive(Clone, Copy, Debug)]
pub struct TargetSimulation {
    pub states: LogicStates,
    pub tick: Timescale,
}

/// A span of a replay that is copied from the recording. All fields are in the recording's ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopiedSpan {
    pub start: u64,
    pub length: u64,
    /// Where it starts in the recording.
    pub recorded: u64,
}

/// Where a link lies in a replay, in the recording's ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkSpan {
    pub start: u64,
    pub length: u64,
    /// Where it starts in the recording, unless it is generated.
    pub recorded: Option<u64>,
}

pub struct Script<'a> {
    pub plan: &'a Plan,
    pub recording: &'a RecordedPorts,
    /// The values of the joined chain, or `None` if the recording is played unchanged.
    joined: Option<RecordedPorts>,
    pub copied_spans: Vec<CopiedSpan>,
    /// One for each link of the chain.
    pub spans: Vec<LinkSpan>,
    /// The end time, in the recording's ticks.
    pub end: u64,
}

/// The tick of `unit` that is nearest to `time`.
pub fn nearest(time: Time, unit: Timescale) -> u64 {
    unit.ticks(Time(time.0 + unit.time(1).0 / 2))
}

impl<'a> Script<'a> {
    /// The plan must be valid, and `recording` must hold its ports.
    pub fn new(plan: &'a Plan, recording: &'a RecordedPorts, progress: &Progress) -> Result<Script<'a>, ReplayError> {
        if plan.chain.is_empty() && plan.driven().all(|(_, port)| port.hold.is_none() && port.patches.is_empty()) {
            let end = recording.end();
            recording.refuse_gaps(0..end)?;
            let copied_spans = vec![CopiedSpan { start: 0, length: end, recorded: 0 }];
            return Ok(Script { plan, recording, joined: None, copied_spans, spans: Vec::new(), end });
        }
        let (joined, copied_spans, spans) = Joiner::join(plan, recording, progress)?;
        Ok(Script { plan, recording, end: joined.end(), joined: Some(joined), copied_spans, spans })
    }

    pub(crate) fn played(&self) -> &RecordedPorts {
        self.joined.as_ref().unwrap_or(self.recording)
    }

    /// The recording's timescale.
    pub fn tick(&self) -> Timescale {
        self.recording.tick()
    }

    /// Whether the design is in other states than it was in the recording, so that its outputs prove nothing.
    pub(crate) fn is_fragment(&self) -> bool {
        let is_in_place = |so_far, span: &CopiedSpan| {
            (span.start == so_far && span.recorded == so_far).then_some(so_far + span.length)
        };
        self.copied_spans.iter().try_fold(0, is_in_place).is_none_or(|length| length < self.end)
    }

    /// The time of the recording that is played at `time`.
    pub(crate) fn recorded_time(&self, time: u64) -> Option<u64> {
        let span = self.copied_spans[..self.copied_spans.partition_point(|span| span.start <= time)].last()?;
        (time - span.start < span.length).then(|| span.recorded + time - span.start)
    }

    /// How many rising edges of the fastest clock it has.
    pub fn cycles(&self) -> io::Result<Option<u64>> {
        let activity = self.played().activity()?;
        Ok(self.plan.main_clock(self.recording)?.map(|clock| activity[clock].rises))
    }

    /// When the design's registers have been set: at the end of the first reset, or else after the first edge.
    pub(crate) fn powered_up(&self) -> io::Result<u64> {
        let first_edge = self.plan.main_clock(self.played())?.map(|clock| self.played().rise_after(clock, 0));
        Ok(self.plan.release(self.played())?.or(first_edge.transpose()?.flatten()).unwrap_or(0))
    }

    /// Writes the tape to a file. Returns a warning if the target's precision is too coarse.
    pub fn save_tape(&self, target: TargetSimulation, path: &Path) -> Result<Option<String>, ReplayError> {
        // The checksum detects a torn tape, so a trial need not wait for the disk as a write by rename would.
        remove_stale(path)?;
        let written = File::create(path).and_then(|file| self.write_tape(target, BufWriter::new(file)));
        let moved = written.map_err(ReplayError::at(path))?;
        let times = crate::base::text::counted(moved, "time");
        Ok((moved > 0).then(|| format!("{times} of the recording had to be rounded to a precision of {}", target.tick)))
    }

    /// Returns how many times were rounded.
    ///
    /// The first step holds the values that the design starts with. The player puts a round of non-blocking assignments
    /// between two steps of one time, which is how inputs come before or after their clock.
    pub fn write_tape(&self, target: TargetSimulation, out: impl Write) -> io::Result<usize> {
        let driven: Vec<_> =
            self.plan.driven().map(|(index, port)| (driving_channel(&self.plan.ports, index), port)).collect();
        let channels =
            driven.iter().map(|(_, port)| TapeChannel { name: port.name.clone(), width: port.width }).collect();
        let mut tape = TapeWriter::new(out, &TapeHeader { tick: target.tick, channels })?;
        let mut cursor = self.played().before(1)?;
        let mut slots = vec![None; cursor.values.len()];
        let mut scratch = Vector::unknown(1);
        let mut set = |tape: &mut TapeWriter<_>, slot, value: &Vector| {
            scratch.clone_from(value);
            if target.states == LogicStates::Two {
                scratch.clear_unknown_bits();
            }
            tape.set(slot, &scratch);
        };
        let timings = self.plan.timings(self.recording);
        let mut arriving = Vec::new();
        for ((slot, &(channel, port)), (index, _)) in driven.iter().enumerate().zip(self.plan.driven()) {
            slots[channel] = Some((slot, timings[index]));
            let first = &cursor.values[channel];
            match first.level().filter(|_| port.width == 1 && port.starts_with_edge(self.recording)) {
                _ if port.is_data_input() && port.first_edge == Some(true) && target.states == LogicStates::Four => {
                    tape.set(slot, &Vector::unknown(port.width));
                    arriving.push((slot, first));
                }
                Some(level) => tape.set(slot, &Vector::number(1, (!level).into())),
                None => set(&mut tape, slot, first),
            }
        }
        tape.step(0)?;
        if !arriving.is_empty() {
            arriving.into_iter().for_each(|(slot, first)| tape.set(slot, first));
            tape.step(0)?;
        }
        (cursor.time, cursor.changed) = (0, driven.iter().map(|&(channel, _)| channel).collect());
        let mut rounded = 0;
        while cursor.time <= self.end {
            let changes = || cursor.changed.iter().filter_map(|&channel| Some((channel, slots[channel]?)));
            let timings = || changes().map(|(_, (_, timing))| timing);
            if let Some((first, last)) = timings().min().zip(timings().max()) {
                let exact = self.tick().time(cursor.time);
                let time = nearest(exact, target.tick);
                rounded += usize::from(target.tick.time(time) != exact);
                for round in Timing::ALL.into_iter().filter(|round| (first.min(Timing::After)..=last).contains(round)) {
                    for (channel, (slot, _)) in changes().filter(|(_, (_, timing))| *timing == round) {
                        set(&mut tape, slot, &cursor.values[channel]);
                    }
                    tape.step(time)?;
                }
            }
            if !cursor.advance()? {
                break;
            }
        }
        tape.step(nearest(self.tick().time(self.end), target.tick))?;
        tape.finish().map(|_| rounded)
    }
}
