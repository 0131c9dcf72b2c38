//! Joins windows of a recording, and generated cycles, into one run.
//!
//! Links meet on a rising edge of the fastest clock. That edge samples the values that the earlier link left, so every
//! edge sees a set of inputs that the recording had at some edge.

use std::collections::BTreeSet;
use std::io;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::recorded_ports::{PortWriter, RecordingInfo, driving_channel};
use crate::base::time::{Stamp, Time};
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::replay::{CopiedSpan, LinkSpan, Plan, Port, PortRole, RecordedPorts, ReplayError, limits};

/// A design may need the idle cycles that its testbench leaves after a reset. Up to this many are kept.
const CYCLES_AFTER_RESET: u64 = 64;
/// The length of a reset that the recording does not contain, and of the idle time after it.
const GENERATED_RESET_CYCLES: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Link {
    /// The recording's own start, until its reset is over.
    Reset {},
    /// The whole cycles in which these times lie, and all between.
    Window {
        #[serde(serialize_with = "write_stamp", deserialize_with = "read_stamp")]
        from: Stamp,
        #[serde(serialize_with = "write_stamp", deserialize_with = "read_stamp")]
        to: Stamp,
    },
    /// The clocks run, and the inputs are as they were at the end of the reset.
    Idle { cycles: u64 },
    /// Each input that is not a clock, a reset or an inout takes a random value after each edge.
    Random { cycles: u64, seed: u64 },
}

/// A constant that an input has in place of what was recorded from `from` until just before `to`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    #[serde(serialize_with = "write_stamp", deserialize_with = "read_stamp")]
    pub from: Stamp,
    #[serde(serialize_with = "write_stamp", deserialize_with = "read_stamp")]
    pub to: Stamp,
    pub value: String,
}

fn write_stamp<S: Serializer>(stamp: &Stamp, to: S) -> Result<S::Ok, S::Error> {
    match *stamp {
        Stamp::Absolute(time) => to.collect_str(&time),
        Stamp::Bare(millionths) => to.serialize_str(&Time(millionths).ns_decimal()),
    }
}

fn read_stamp<'de, D: Deserializer<'de>>(from: D) -> Result<Stamp, D::Error> {
    let written = toml::Value::deserialize(from)?;
    written.as_str().map_or_else(|| written.to_string(), str::to_owned).parse().map_err(serde::de::Error::custom)
}

impl Plan {
    /// The fastest clock.
    pub(crate) fn main_clock(&self, recording: &RecordedPorts) -> io::Result<Option<usize>> {
        let activity = recording.activity()?;
        Ok(self.clocks().filter(|&clock| activity[clock].rises > 0).min_by_key(|&clock| !activity[clock].rises))
    }

    /// The usual period of the fastest clock, in ticks.
    pub(crate) fn period(&self, recording: &RecordedPorts) -> io::Result<Option<u64>> {
        let activity = recording.activity()?;
        Ok(self.main_clock(recording)?.and_then(|clock| activity[clock].period_and_high()).map(|(period, _)| period))
    }

    /// When the last of the resets is first released, if the recording shows one.
    pub(crate) fn release(&self, recording: &RecordedPorts) -> io::Result<Option<u64>> {
        let activity = recording.activity()?;
        Ok(self.resets().filter_map(|(port, level)| activity[port].first_pulse(level)?.1).max())
    }

    /// Fails for a window outside the recording, or a chain past the limits.
    pub(crate) fn check_chain(&self, recording: &RecordedPorts) -> Result<(), ReplayError> {
        for link in &self.chain {
            let Link::Window { from, to } = *link else { continue };
            let [first, last] = [from, to].map(|stamp| recording.ticks(stamp));
            if first > last || first >= recording.end() {
                let [from, to, end] = [first, last, recording.end()].map(|ticks| recording.tick().time(ticks));
                let problem = format!("there is no window from {from} to {to} in a recording of {end}");
                return Err(ReplayError::Plan(problem));
            }
        }
        limits::refuse_long(self, recording, &self.cuts(recording))
    }

    /// Where patches begin and end in the recording, in order.
    fn cuts(&self, recording: &RecordedPorts) -> Vec<u64> {
        let patches = self.driven().flat_map(|(_, port)| &port.patches);
        let cuts = patches.flat_map(|patch| [patch.from, patch.to]).map(|stamp| recording.ticks(stamp));
        Vec::from_iter(cuts.collect::<BTreeSet<_>>())
    }

    /// The chain for one window. A reset comes first, unless the window contains it or the design has none.
    pub(crate) fn fragment(
        &self,
        recording: &RecordedPorts,
        from: Option<Stamp>,
        to: Option<Stamp>,
    ) -> io::Result<Vec<Link>> {
        let at = |ticks| Stamp::Absolute(recording.tick().time(ticks));
        let (from, to) = (from.unwrap_or(at(0)), to.unwrap_or(at(recording.end())));
        let start = recording.ticks(from);
        Ok(match self.release(recording)? {
            Some(release) if start < release => vec![Link::Window { from: at(0), to }],
            _ if self.resets().next().is_none() => vec![Link::Window { from, to }],
            _ => vec![Link::Reset {}, Link::Window { from, to }],
        })
    }
}

pub struct Joiner<'a> {
    plan: &'a Plan,
    recording: &'a RecordedPorts,
    progress: &'a Progress,
    output: PortWriter,
    /// For each channel, the constant that replaces it.
    held: Vec<Option<Vector>>,
    cuts: Vec<u64>,
    clock: Option<usize>,
    now: u64,
    /// Whether the last link ran to the recording's end.
    is_at_end: bool,
    /// The last span that was copied, including its patched cycles.
    last_copied: Option<LinkSpan>,
    copied_spans: Vec<CopiedSpan>,
}

impl<'a> Joiner<'a> {
    /// Returns the port values of the plan's chain, the spans of them that were recorded, and where each link lies.
    pub fn join(
        plan: &'a Plan,
        recording: &'a RecordedPorts,
        progress: &'a Progress,
    ) -> Result<(RecordedPorts, Vec<CopiedSpan>, Vec<LinkSpan>), ReplayError> {
        let held = vec![None; recording.header.channels.len()];
        plan.check_chain(recording)?;
        let (output, clock) = (PortWriter::new(recording.header.clone())?, plan.main_clock(recording)?);
        let mut joiner = Joiner {
            plan,
            recording,
            progress,
            output,
            held,
            cuts: plan.cuts(recording),
            clock,
            now: 0,
            is_at_end: false,
            last_copied: None,
            copied_spans: Vec::new(),
        };
        joiner.hold(None);
        if plan.chain.is_empty() {
            joiner.copy(0, recording.end())?;
        }
        let mut spans = Vec::new();
        for link in &plan.chain {
            joiner.complete_cycle()?;
            let start = joiner.now;
            match *link {
                Link::Reset {} => joiner.reset()?,
                Link::Window { from, to } => joiner.window(from, to)?,
                Link::Idle { cycles } => joiner.generate(cycles, &joiner.idle_values()?, None)?,
                Link::Random { cycles, seed } => joiner.generate(cycles, &joiner.idle_values()?, Some(seed))?,
            }
            let generated = LinkSpan { start, length: joiner.now - start, recorded: None };
            spans.push(joiner.last_copied.take().unwrap_or(generated));
        }
        let source = RecordingInfo { start: 0, end: joiner.now, gaps: Vec::new(), ..recording.source.clone() };
        Ok((joiner.output.finish(source)?, joiner.copied_spans, spans))
    }

    /// Loads the constants that apply at a time of the recording, or outside it. Returns whether a patch is among them.
    fn hold(&mut self, time: Option<u64>) -> bool {
        let (plan, recording, mut is_patched) = (self.plan, self.recording, false);
        let covers = |patch: &&Patch| {
            time.is_some_and(|time| recording.ticks(patch.from) <= time && time < recording.ticks(patch.to))
        };
        for (index, port) in plan.driven() {
            let patch = port.patches.iter().rfind(covers);
            let value = patch.map_or_else(|| port.held(), |patch| port.value_of(&patch.value));
            (self.held[index], self.held[driving_channel(&plan.ports, index)]) = (value.clone(), value);
            is_patched |= patch.is_some();
        }
        is_patched
    }

    /// A recording can stop within a cycle, and what follows it must still begin with an edge.
    fn complete_cycle(&mut self) -> io::Result<()> {
        let (recording, was_at_end) = (self.recording, std::mem::take(&mut self.is_at_end));
        let Some((clock, (period, high))) = self.clock.zip(self.period_and_high(self.clock)?).filter(|_| was_at_end)
        else {
            return Ok(());
        };
        let elapsed = recording.rise_by(clock, recording.end())?.map_or(0, |rise| recording.end() - rise);
        if elapsed > 0 {
            self.set(clock, &Vector::number(1, 0));
            self.output.step(self.now + high.saturating_sub(elapsed))?;
            self.now += period.saturating_sub(elapsed);
        }
        Ok(())
    }

    fn set(&mut self, channel: usize, value: &Vector) {
        self.output.writer.set(channel, self.held[channel].as_ref().unwrap_or(value));
    }

    fn set_all(&mut self, values: &[Vector]) {
        values.iter().enumerate().for_each(|(channel, value)| self.set(channel, value));
    }

    /// The period and high time of a clock.
    fn period_and_high(&self, clock: Option<usize>) -> io::Result<Option<(u64, u64)>> {
        let activity = self.recording.activity()?;
        Ok(clock.and_then(|clock| activity[clock].period_and_high()))
    }

    /// A run cannot begin with an edge, so the first link is preceded by a cycle with `values`.
    fn lead_in(&mut self, values: &[Vector]) -> io::Result<()> {
        if self.now == 0 {
            self.set_all(values);
            self.output.step(0)?;
            self.now = self.period_and_high(self.clock)?.map_or(1, |(period, _)| period);
        }
        Ok(())
    }

    fn window(&mut self, from: Stamp, to: Stamp) -> Result<(), ReplayError> {
        let recording = self.recording;
        let [from, to] = [from, to].map(|stamp| recording.ticks(stamp));
        let (start, end) = match self.clock {
            Some(clock) => {
                (recording.rise_by(clock, from)?.unwrap_or(0), recording.rise_after(clock, to)?.unwrap_or(u64::MAX))
            }
            None => (from, to.saturating_add(1)),
        };
        self.copy(start.max(recording.source.start), end.min(recording.end()))
    }

    fn copy(&mut self, start: u64, end: u64) -> Result<(), ReplayError> {
        self.recording.refuse_gaps(start..end)?;
        let later = &self.cuts[self.cuts.partition_point(|&cut| cut <= start)..];
        let cuts = later[..later.partition_point(|&cut| cut < end)].to_vec();
        let mut from = start;
        for to in cuts.into_iter().chain([end]) {
            let is_patched = self.hold(Some(from));
            let span = self.copy_values(from, to)?;
            // The recorded outputs do not apply to cycles whose inputs are patched.
            self.copied_spans.extend((!is_patched).then_some(span));
            from = to;
        }
        self.hold(None);
        self.is_at_end = end == self.recording.end();
        let length = end.saturating_sub(start);
        self.last_copied = Some(LinkSpan { start: self.now - length, length, recorded: Some(start) });
        Ok(())
    }

    fn copy_values(&mut self, start: u64, end: u64) -> Result<CopiedSpan, ReplayError> {
        let mut cursor = self.recording.before(start)?;
        if start > self.recording.source.start {
            self.lead_in(&cursor.values)?;
        }
        while cursor.next_time() == Some(start) {
            cursor.advance()?;
        }
        self.set_all(&cursor.values);
        self.output.step(self.now)?;
        // What happens at the very end is what ended the run, often its failure.
        let last = if end == self.recording.end() { end } else { end.saturating_sub(1) };
        while cursor.next_time().is_some_and(|next| next <= last) {
            cursor.advance()?;
            cursor.changed.iter().for_each(|&channel| self.set(channel, &cursor.values[channel]));
            self.output.step(self.now + cursor.time - start)?;
            self.progress.check()?;
        }
        let length = end.saturating_sub(start);
        self.now += length;
        Ok(CopiedSpan { start: self.now - length, length, recorded: start })
    }

    fn reset(&mut self) -> Result<(), ReplayError> {
        let (plan, recording) = (self.plan, self.recording);
        if plan.resets().next().is_none() {
            return Err(ReplayError::Plan("the chain has a reset, but no input has the role of a reset".into()));
        }
        let Some(release) = plan.release(recording)? else {
            let idle = self.idle_values()?;
            let mut asserted = idle.clone();
            plan.resets().for_each(|(port, level)| asserted[port].set_number(level.into()));
            self.generate(GENERATED_RESET_CYCLES, &asserted, None)?;
            return self.generate(GENERATED_RESET_CYCLES, &idle, None);
        };
        let period = self.period_and_high(self.clock)?.map_or(1, |(period, _)| period);
        let mut end = recording.end().min(release.saturating_add(period.saturating_mul(CYCLES_AFTER_RESET)));
        let mut cursor = recording.before(release)?;
        let idle = cursor.values.clone();
        while cursor.advance()? && cursor.time < end {
            let moved =
                |(index, port): (usize, &Port)| port.role == PortRole::Data && cursor.values[index] != idle[index];
            if plan.driven().any(moved) {
                end = cursor.time;
            }
        }
        let edge = self.clock.map(|clock| recording.rise_by(clock, end)).transpose()?.flatten();
        self.copy(recording.source.start, edge.unwrap_or(end))
    }

    /// The values at the end of the reset, or else the first ones, with every reset released and every clock low.
    fn idle_values(&self) -> io::Result<Vec<Vector>> {
        let time = self.plan.release(self.recording)?.unwrap_or(self.recording.source.start + 1);
        let mut values = self.recording.before(time)?.values;
        self.plan.resets().for_each(|(port, level)| values[port].set_number((!level).into()));
        self.plan.clocks().for_each(|port| values[port].set_number(0));
        Ok(values)
    }

    fn generate(&mut self, cycles: u64, values: &[Vector], mut seed: Option<u64>) -> Result<(), ReplayError> {
        let Some((period, _)) = self.period_and_high(self.clock)? else {
            return Err(ReplayError::Plan("idle and random cycles need an input with the role of a clock".into()));
        };
        self.lead_in(values)?;
        let end = self.now + period * cycles;
        let periods = self
            .plan
            .clocks()
            .map(|clock| Ok(self.period_and_high(Some(clock))?.map(|period_and_high| (clock, period_and_high))));
        let periods: Vec<_> = periods.filter_map(Result::transpose).collect::<io::Result<_>>()?;
        let free: Vec<_> =
            self.plan.driven().filter(|(_, port)| port.is_data_input()).map(|(index, _)| index).collect();
        let (start, mut values) = (self.now, values.to_vec());
        let mut changed: Vec<_> = (0..values.len()).collect();
        while self.now < end {
            let (elapsed, mut wait) = (self.now - start, u64::MAX);
            for &(clock, (period, high)) in &periods {
                let phase = elapsed % period;
                values[clock].set_number((phase < high).into());
                changed.push(clock);
                wait = wait.min(if phase < high { high } else { period } - phase);
            }
            if let Some(seed) = seed.as_mut().filter(|_| elapsed % period == 0) {
                free.iter().for_each(|&port| values[port].fill_with(|_| [split_mix(seed) as u32, 0]));
                changed.extend(&free);
            }
            changed.drain(..).for_each(|channel| self.set(channel, &values[channel]));
            self.output.step(self.now)?;
            self.now = end.min(self.now.saturating_add(wait));
            self.progress.check()?;
        }
        Ok(())
    }
}

/// SplitMix64. It is fixed, since a stored plan's seed must always give the same values.
fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}
