//! Judges the waveform of a replay against its script.

use std::io;

use serde::Serialize;

use super::locate::{self, Pattern};
use super::script::nearest;
use super::{Port, Reel, ReplayError, Script, States};
use crate::input::Progress;
use crate::portable::time::Time;
use crate::portable::vector::{Vector, Word};
use crate::wave::{Direction, SignalId, Value, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Equivalent,
    NonEquivalent,
    EquivalentMissingSignals,
    NonEquivalentMissingSignals,
}

/// Where one port first differs from the recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Departure {
    pub port: String,
    pub direction: Direction,
    /// In the replay.
    pub time: Time,
    /// `None` in a stretch that was made up.
    pub recorded_time: Option<Time>,
    pub expected: Value,
    pub got: Value,
    /// At how many of its changes it differs.
    pub count: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// Of the judged ports, earliest first.
    pub departures: Vec<Departure>,
    /// Of a fragment's outputs, which are not judged.
    pub apart: Vec<Departure>,
    /// The ports that one of the two waveforms lacks.
    pub missing: Vec<String>,
    pub is_fragment: bool,
    pub recording_is_cut: bool,
    /// When dumping began, if that was after time zero. The design then starts in another state than it had.
    pub recording_starts: Option<Time>,
    /// Inouts whose recording does not say who drove them. A design that fails to drive one goes unnoticed.
    pub weakly_driven: Vec<String>,
    pub compared_until: Time,
    pub end: Time,
    pub inputs: Tally,
    pub outputs: Tally,
}

/// How much was compared. A bit counts once for each change of its port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub ports: usize,
    pub bits: u64,
    /// Because one simulator has no x, or the design was not yet reset.
    pub bits_left_out: u64,
}

impl Verdict {
    pub fn is_finished(&self) -> bool {
        self.compared_until >= self.end
    }

    pub fn compared_nothing(&self) -> bool {
        if self.is_fragment { self.inputs.bits == 0 } else { self.outputs.bits == 0 }
    }

    pub fn outcome(&self) -> Outcome {
        let agrees = self.departures.is_empty() && self.is_finished() && !self.compared_nothing();
        match (agrees, self.missing.is_empty() && !self.recording_is_cut) {
            (true, true) => Outcome::Equivalent,
            (true, false) => Outcome::EquivalentMissingSignals,
            (false, true) => Outcome::NonEquivalent,
            (false, false) => Outcome::NonEquivalentMissingSignals,
        }
    }
}

/// `dut` is the design's scope in `replayed`. Without it, that is the scope with the most ports.
pub fn check(
    script: &Script,
    replayed: &mut Wave,
    dut: Option<&str>,
    progress: &Progress,
) -> Result<Verdict, ReplayError> {
    let ports = &script.plan.ports;
    let signals = find(ports, replayed, dut)?;
    let reel = Reel::copy(ports, &signals, replayed, progress)?;
    let is_expected = |port: &Port| port.recorded.is_some() || port.drive && port.hold.is_some();
    let lane = |(port, signal): (&Port, Option<_>)| signal.filter(|_| is_expected(port)).map(|_| Lane::new(port));
    let mut lanes: Vec<_> = ports.iter().zip(signals).map(lane).collect();
    let source = &script.reel().source;
    let end = reel.tick().time(nearest(script.tick().time(script.end), reel.tick()));
    let mut verdict = Verdict {
        is_fragment: script.is_fragment(),
        recording_is_cut: source.is_cut_short && script.plan.chain.is_empty(),
        recording_starts: (source.start > 0).then(|| script.tick().time(source.start)),
        compared_until: end.min(reel.tick().time(reel.end())),
        end,
        ..Verdict::default()
    };
    walk(script, &reel, &mut lanes, verdict.compared_until)?;
    for (port, lane) in ports.iter().zip(lanes) {
        let Some(lane) = lane else {
            verdict.missing.push(port.name.clone());
            continue;
        };
        let tally = if lane.is_stimulus { &mut verdict.inputs } else { &mut verdict.outputs };
        tally.ports += 1;
        tally.bits += lane.bits;
        tally.bits_left_out += lane.bits_left_out;
        let list = if verdict.is_fragment && !lane.is_stimulus { &mut verdict.apart } else { &mut verdict.departures };
        list.extend(lane.departure);
        if port.direction == Direction::Inout && port.drive && !source.tells_sides {
            verdict.weakly_driven.push(port.name.clone());
        }
    }
    [&mut verdict.departures, &mut verdict.apart].into_iter().for_each(|list| list.sort_by_key(|each| each.time));
    Ok(verdict)
}

pub(super) fn find(ports: &[Port], wave: &Wave, dut: Option<&str>) -> Result<Vec<Option<SignalId>>, ReplayError> {
    let names: Vec<_> = ports.iter().map(|port| port.name.as_str()).collect();
    let pattern = Pattern { path: "dut", names: names.clone() };
    let scope = match dut {
        Some(dut) => Some(locate::scope(wave, dut)?),
        None => locate::best_fit(wave, &[pattern], None)?.map(|(_, scope)| scope).or(locate::scope(wave, "dut").ok()),
    };
    let found = scope.map_or(vec![None; ports.len()], |scope| locate::ports(wave, scope, &names));
    let signal = |(port, found): (&Port, Option<SignalId>)| match found {
        Some(signal) if wave.width(signal) != if port.real { 0 } else { port.width } => {
            let (name, path, width) = (&port.name, wave.path().display(), wave.width(signal));
            Err(ReplayError::Plan(format!("port {name}: its width is {}, but in {path} it is {width}", port.width)))
        }
        signal => Ok(signal),
    };
    ports.iter().zip(found).map(signal).collect()
}

/// Compares the values that the two settle to at each time before `until`. The last step of a run can be incomplete.
fn walk(script: &Script, replayed: &Reel, lanes: &mut [Option<Lane>], until: Time) -> io::Result<()> {
    let (mut wanted, mut got, tick) = (script.reel().before(0)?, replayed.before(0)?, replayed.tick());
    let in_replay = |time| nearest(script.tick().time(time), tick);
    let (powered_up, until) = (script.powered_up()?, tick.ticks(until));
    let source = &script.reel().source;
    let states = (source.states, if source.leaves_unknowns_open { States::Two } else { replayed.source.states });
    let (mut changed, mut offset) = (Vec::new(), None);
    while let Some(now) =
        wanted.next_time().map(in_replay).into_iter().chain(got.next_time()).min().filter(|&now| now < until)
    {
        while wanted.next_time().is_some_and(|next| in_replay(next) == now) && wanted.advance()? {
            changed.extend(&wanted.changed);
        }
        while got.next_time() == Some(now) && got.advance()? {
            changed.extend(&got.changed);
        }
        let own_time = script.tick().ticks(tick.time(now)).max(wanted.time);
        let recorded = script.recorded_time(own_time);
        // A port that differs all through a made-up stretch has no change to show it afterwards.
        let shift = recorded.map(|recorded| recorded.wrapping_sub(own_time));
        if std::mem::replace(&mut offset, shift) != shift {
            changed.extend(0..lanes.len());
        }
        changed.sort_unstable();
        changed.dedup();
        for channel in changed.drain(..) {
            let Some(Some(lane)) = lanes.get_mut(channel) else { continue };
            let (expected, found) = (&wanted.values[channel], &got.values[channel]);
            if (lane.is_stimulus || recorded.is_some()) && lane.differs(expected, found, states, own_time < powered_up)
            {
                let port = &script.plan.ports[channel];
                let first = || Departure {
                    port: port.name.clone(),
                    direction: port.direction,
                    time: tick.time(now),
                    recorded_time: recorded.map(|recorded| script.tick().time(recorded)),
                    expected: shown(port, expected),
                    got: shown(port, found),
                    count: 0,
                };
                lane.departure.get_or_insert_with(first).count += 1;
            }
        }
    }
    Ok(())
}

fn shown(port: &Port, value: &Vector) -> Value {
    match value.words() {
        &[[low, 0], [high, 0]] if port.real => Value::Real(f64::from_bits(u64::from(high) << 32 | u64::from(low))),
        _ => Value::Bits(value.digits()),
    }
}

/// The comparison of one port.
struct Lane {
    is_stimulus: bool,
    /// For each word, the bits that have been unknown from the start, and 0 in the recording since its reset.
    unset: Vec<u32>,
    bits: u64,
    bits_left_out: u64,
    departure: Option<Departure>,
}

impl Lane {
    fn new(port: &Port) -> Lane {
        let is_stimulus = port.drive && port.direction == Direction::Input;
        let unset = vec![if is_stimulus { 0 } else { u32::MAX }; port.width.div_ceil(32) as usize];
        Lane { is_stimulus, unset, bits: 0, bits_left_out: 0, departure: None }
    }

    fn differs(&mut self, expected: &Vector, got: &Vector, states: (States, States), is_powering_up: bool) -> bool {
        let (mut wrong, mut left_out) = (0, 0);
        for ((&[a, b], &[c, d]), unset) in expected.words().iter().zip(got.words()).zip(&mut self.unset) {
            *unset &= d & if is_powering_up { u32::MAX } else { !a };
            let excused = match states {
                (_, States::Two) => b,
                // Such a simulator starts a register at a value, and shows a net that floats as 0.
                (States::Two, _) => *unset | d & !c & !a,
                // Whether a reset that stands from the start has acted before the first edge is a race.
                _ if is_powering_up => b & !d,
                _ => 0,
            };
            wrong |= (a ^ c | b ^ d) & !excused;
            left_out += u64::from(excused.count_ones());
        }
        self.bits_left_out += left_out;
        // Two unknown bits agree, but show nothing about the design.
        let is_told = |(&[a, b], &[_, d]): (&Word, &Word)| u64::from((a & b & d).count_ones());
        let both_unknown: u64 = expected.words().iter().zip(got.words()).map(is_told).sum();
        self.bits += u64::from(expected.width()).saturating_sub(left_out + both_unknown);
        wrong != 0
    }
}
