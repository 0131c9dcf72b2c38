//! Checks the waveform of a replay against its script.

pub(super) mod sampling;
pub(super) mod unknown_outputs;
pub(super) mod verdict;

use std::io;

use super::plan::unplanned_ports;
use super::simulate::harness;
use super::stimulus::script::nearest;
use super::{LogicStates, Port, PortMismatch, RecordedPorts, ReplayError, ReplayVerdict, ReportedError, Script};
use crate::base::recording::notes::RecorderNote;
use crate::base::vector::{Vector, Word};
use crate::io::Progress;
use crate::wave::{Direction, InstanceNames, SignalId, Value, Wave};

/// `dut` is the design's scope in `replayed`. Without it, that is the scope with the most ports.
pub fn check(
    script: &Script,
    replayed: &mut Wave,
    dut: Option<&str>,
    progress: &Progress,
) -> Result<ReplayVerdict, ReplayError> {
    let ports = &script.plan.ports;
    let signals = find(ports, replayed, dut)?;
    let replay = RecordedPorts::copy(ports, &signals, replayed, progress)?;
    let is_compared = |port: &Port| port.has_expected_values() && (is_stimulus(port) || !script.plan.inputs_only);
    let checked =
        |(port, signal): (&Port, &Option<_>)| signal.filter(|_| is_compared(port)).map(|_| PortCheck::new(port));
    let mut port_checks: Vec<_> = ports.iter().zip(&signals).map(checked).collect();
    let end = replay.tick().time(nearest(script.tick().time(script.end), replay.tick()));
    let error = |note: &RecorderNote| {
        if let RecorderNote::Error(error) = note {
            Some(ReportedError { text: error.clone(), line: None })
        } else {
            None
        }
    };
    let mut verdict = ReplayVerdict {
        is_fragment: script.is_fragment(),
        first_error: replayed.recorder_notes().iter().find_map(error),
        compared_until: end.min(replay.tick().time(replay.end())),
        end,
        ..ReplayVerdict::of_plan(script.plan, script.recording)
    };
    let absent = ports.iter().zip(&signals).filter(|(_, signal)| signal.is_none()).map(|(port, _)| &port.name);
    verdict.add_missing(absent.chain(&unplanned_ports::unrecordable(replayed)));
    compare_values(script, &replay, &mut port_checks, &mut verdict)?;
    for index in harness::probed_inouts(script.plan, script.recording) {
        // If an inout only floated, the replay's weak driver cannot have supplied its values.
        if let Some(checked) =
            port_checks[index].as_ref().filter(|checked| checked.recorded_known.iter().any(|&bits| bits != 0))
        {
            match design_drove(index, &ports[index], &checked.recorded_known, replayed, progress)? {
                Some(true) => {}
                Some(false) => verdict.undriven_inouts.push(ports[index].name.clone()),
                None => verdict.unchecked_inouts.push(ports[index].name.clone()),
            }
        }
    }
    for (port, checked) in ports.iter().zip(port_checks) {
        let Some(checked) = checked else { continue };
        let tally = if checked.is_stimulus { &mut verdict.inputs } else { &mut verdict.outputs };
        tally.ports += 1;
        tally.bits += checked.bits;
        tally.bits_left_out += checked.bits_left_out;
        verdict.never_compared.extend(checked.was_never_compared(replay.source.states).then(|| port.name.clone()));
        let may_differ = verdict.is_fragment && !checked.is_stimulus;
        if may_differ { &mut verdict.fragment_departures } else { &mut verdict.departures }.extend(checked.departure);
    }
    verdict.departures.sort_by_key(|each| each.time);
    verdict.fragment_departures.sort_by_key(|each| each.time);
    Ok(verdict)
}

/// Whether the design drove each of these `bits` of inout number `index` at some time. This is known only for the
/// harness on a simulator that has drive strengths.
fn design_drove(
    index: usize,
    inout: &Port,
    bits: &[u32],
    replayed: &mut Wave,
    progress: &Progress,
) -> Result<Option<bool>, ReplayError> {
    let probe = Port::new(harness::drive_probe(index), Direction::Output, inout.width, inout.matched);
    let signal = replayed.signals().find(|&signal| replayed.hierarchy().leaf(signal) == probe.name);
    if replayed.is_from_verilator() || signal.is_none_or(|signal| replayed.width(signal) != probe.width) {
        return Ok(None);
    }
    let replay = RecordedPorts::copy(&[probe], &[signal], replayed, progress)?;
    let (mut undriven, mut cursor) = (bits.to_vec(), replay.before(0)?);
    while cursor.advance()? {
        for (bits, &[level, unknown]) in undriven.iter_mut().zip(cursor.values[0].words()) {
            *bits &= !level | unknown;
        }
    }
    Ok(Some(undriven.iter().all(|&bits| bits == 0)))
}

fn is_stimulus(port: &Port) -> bool {
    port.drive && port.direction == Direction::Input
}

pub(super) fn find(ports: &[Port], wave: &Wave, dut: Option<&str>) -> Result<Vec<Option<SignalId>>, ReplayError> {
    let names: Vec<_> = ports.iter().map(|port| port.name.as_str()).collect();
    let pattern = InstanceNames { path: "dut", names: names.clone() };
    let scope = match dut {
        Some(dut) => Some(wave.scope(dut)?),
        None => wave.fit_instance(&[pattern], None)?.map(|(_, scope)| scope).or(wave.scope("dut").ok()),
    };
    let found = scope.map_or(vec![None; ports.len()], |scope| wave.find_ports(scope, &names));
    let signal = |(port, found): (&Port, Option<SignalId>)| match found {
        Some(signal) if wave.width(signal) != if port.real { 0 } else { port.width } => {
            let (name, path, width) = (&port.name, wave.path().display(), wave.width(signal));
            Err(ReplayError::Plan(format!("port {name}: its width is {}, but in {path} it is {width}", port.width)))
        }
        signal => Ok(signal),
    };
    ports.iter().zip(found).map(signal).collect()
}

/// Compares the values that the recording and the replay settle to at each time.
///
/// A simulation can stop within its last step. So in that step only the ports that change in the recording are
/// compared, and only if the replay went past it. If an output is among them, the step was at least partly simulated,
/// and any other output that differs makes the result inconclusive.
fn compare_values(
    script: &Script,
    replayed: &RecordedPorts,
    port_checks: &mut [Option<PortCheck>],
    verdict: &mut ReplayVerdict,
) -> io::Result<()> {
    let (mut wanted, mut got, tick) = (script.played().before(0)?, replayed.before(0)?, replayed.tick());
    let in_replay = |time| nearest(script.tick().time(time), tick);
    let (powered_up, until) = (script.powered_up()?, tick.ticks(verdict.compared_until));
    let release = script.plan.release(script.played())?.unwrap_or(0);
    let (clock, mut clock_level) = (script.plan.main_clock(script.recording)?, None);
    verdict.cycles.has_clock = clock.is_some();
    let source = &script.played().source;
    let states = (source.states, if source.leaves_unknowns_open { LogicStates::Two } else { replayed.source.states });
    let (mut changed, mut situation) = (Vec::<usize>::new(), (None, true));
    while let Some(now) = wanted
        .next_time()
        .map(in_replay)
        .into_iter()
        .chain(got.next_time())
        .min()
        .filter(|&now| now < until || now == until && replayed.end() > until)
    {
        let before_last_step = (now == until).then(|| wanted.values.clone());
        while wanted.next_time().is_some_and(|next| in_replay(next) == now) && wanted.advance()? {
            changed.extend(&wanted.changed);
        }
        let is_cycle = match clock.map(|clock| wanted.values[clock].level()) {
            Some(level) => (std::mem::replace(&mut clock_level, level), level) == (Some(false), Some(true)),
            None => changed.iter().any(|&channel| script.plan.ports.get(channel).is_some_and(|port| port.drive)),
        };
        while got.next_time() == Some(now) && got.advance()? {
            changed.extend(&got.changed);
        }
        let own_time = script.tick().ticks(tick.time(now)).max(wanted.time);
        let recorded = match before_last_step {
            Some(_) => script.recorded_time(own_time.saturating_sub(1)).map(|time| time + 1),
            None => script.recorded_time(own_time),
        };
        let is_cycle = is_cycle && before_last_step.is_none();
        verdict.cycles.played += u64::from(is_cycle);
        verdict.cycles.compared += u64::from(is_cycle && recorded.is_some());
        // A port that differs throughout the reset or generated cycles has no change afterwards, so all are compared
        // again.
        let (shift, is_powering_up) = (recorded.map(|recorded| recorded.wrapping_sub(own_time)), own_time < powered_up);
        if std::mem::replace(&mut situation, (shift, is_powering_up)) != situation {
            changed.extend(0..port_checks.len());
        }
        let may_be_stale =
            |channel: usize| before_last_step.as_ref().is_some_and(|before| before[channel] == wanted.values[channel]);
        let is_updated_output =
            |(channel, port): (usize, &Port)| port.direction == Direction::Output && !may_be_stale(channel);
        if before_last_step.is_some() && !script.plan.ports.iter().enumerate().any(is_updated_output) {
            changed.retain(|&channel| !may_be_stale(channel));
        }
        changed.sort_unstable();
        changed.dedup();
        for channel in changed.drain(..) {
            let Some(Some(checked)) = port_checks.get_mut(channel) else { continue };
            let (expected, found) = (&wanted.values[channel], &got.values[channel]);
            if (checked.is_stimulus || recorded.is_some()) && checked.differs(expected, found, states, is_powering_up) {
                let port = &script.plan.ports[channel];
                if may_be_stale(channel) {
                    let is_new = !checked.is_stimulus && checked.departure.is_none();
                    verdict.differing_in_last_step.extend(is_new.then(|| port.name.clone()));
                    continue;
                }
                verdict.has_wrong_level |= own_time >= release && has_opposite_bit(expected, found);
                let first = || PortMismatch {
                    port: port.name.clone(),
                    direction: port.direction,
                    time: tick.time(now),
                    recorded_time: recorded.map(|recorded| script.tick().time(recorded)),
                    expected: shown(port, expected),
                    got: shown(port, found),
                    count: 0,
                };
                checked.departure.get_or_insert_with(first).count += 1;
            }
        }
    }
    Ok(())
}

fn has_opposite_bit(one: &Vector, other: &Vector) -> bool {
    one.words().iter().zip(other.words()).any(|(&[a, b], &[c, d])| (a ^ c) & !(b | d) != 0)
}

fn shown(port: &Port, value: &Vector) -> Value {
    match value.words() {
        &[[low, 0], [high, 0]] if port.real => Value::Real(f64::from_bits(u64::from(high) << 32 | u64::from(low))),
        _ => Value::Bits(value.digits()),
    }
}

/// The comparison of one port.
struct PortCheck {
    is_stimulus: bool,
    /// For each word, the bits that have been unknown from the start, and 0 in the recording since its reset.
    unset: Vec<u32>,
    /// For each word, the bits that have been 0 or 1 in the recording, and in the replay.
    recorded_known: Vec<u32>,
    replayed_known: Vec<u32>,
    bits: u64,
    bits_left_out: u64,
    departure: Option<PortMismatch>,
}

impl PortCheck {
    fn new(port: &Port) -> PortCheck {
        let (is_stimulus, words) = (is_stimulus(port), port.width.div_ceil(32) as usize);
        let unset = vec![if is_stimulus { 0 } else { u32::MAX }; words];
        let [recorded_known, replayed_known] = [vec![0; words], vec![0; words]];
        PortCheck { is_stimulus, unset, recorded_known, replayed_known, bits: 0, bits_left_out: 0, departure: None }
    }

    /// Whether this output passed only because x and z were excused, in all its bits or in one that the recording
    /// knows.
    fn was_never_compared(&self, replayed: LogicStates) -> bool {
        let mut known = self.recorded_known.iter().zip(&self.replayed_known);
        let is_unproven =
            replayed == LogicStates::Two && self.bits == 0 || known.any(|(wanted, got)| wanted & !got != 0);
        is_unproven && !self.is_stimulus && self.departure.is_none()
    }

    fn differs(
        &mut self,
        expected: &Vector,
        got: &Vector,
        states: (LogicStates, LogicStates),
        is_powering_up: bool,
    ) -> bool {
        let (mut wrong, mut left_out) = (0, 0);
        for (word, (&[a, b], &[c, d])) in expected.words().iter().zip(got.words()).enumerate() {
            let used = u32::MAX >> 32u32.saturating_sub(expected.width() - 32 * word as u32);
            self.recorded_known[word] |= !b & used;
            self.replayed_known[word] |= !d;
            let unset = &mut self.unset[word];
            *unset &= d & if is_powering_up { u32::MAX } else { !a };
            let excused = match states {
                (_, LogicStates::Two) => b,
                // A two-state simulator gives a register an initial value, and shows a floating net as 0.
                (LogicStates::Two, _) => *unset | d & !c & !a,
                // It is a race whether a reset that is asserted from time zero acts before the first edge.
                _ if is_powering_up => b & !d,
                _ => 0,
            };
            wrong |= (a ^ c | b ^ d) & !excused;
            left_out += u64::from(excused.count_ones());
        }
        self.bits_left_out += left_out;
        // Two unknown bits match, but show nothing about the design.
        let both_x = |(&[a, b], &[_, d]): (&Word, &Word)| u64::from((a & b & d).count_ones());
        let both_unknown: u64 = expected.words().iter().zip(got.words()).map(both_x).sum();
        self.bits += u64::from(expected.width()).saturating_sub(left_out + both_unknown);
        wrong != 0
    }
}
