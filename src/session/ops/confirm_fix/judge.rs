//! Decides what the replays of an edited design show.
//!
//! Recorded inputs stay valid only while the testbench sees the outputs that it saw then. So an edit is confirmed only if
//! it changes no earlier output of the failing run, or if it gives the reference run's outputs from that run's inputs.

use std::io;

use super::failure::{ProbedSymptom, Recording};
use super::{Confirmation, FixOutcome};
use crate::base::time::time_text;
use crate::base::vector::Vector;
use crate::cause::lines::SymptomKind;
use crate::replay::{LogicStates, PortRole, RecordedPorts, ReplayError, SamplingEdges, SettledValues};
use crate::session::wording::briefly;
use crate::sim::Simulator;
use crate::wave::{Direction, Radix, Value};

/// The ports and the probes of one build.
pub struct Replays {
    pub on_recorded_inputs: RecordedPorts,
    pub on_reference_inputs: Option<RecordedPorts>,
}

pub struct Judge<'a> {
    pub recording: &'a Recording,
    pub simulator: Simulator,
    pub unedited: &'a Replays,
    pub edited: &'a Replays,
}

/// An outcome, and a clause that says what the edited design does.
type Finding = (FixOutcome, String);

impl Judge<'_> {
    pub fn confirmation(&self) -> Result<Confirmation, ReplayError> {
        use FixOutcome::{Confirmed, Refuted, Unsure};
        let Recording { plan, ports, symptoms, failure, .. } = self.recording;
        let before_report = failure.checked_sub(1).filter(|_| *failure < ports.end());
        let edges = &SamplingEdges::of(plan, ports, symptoms.first().map(|first| first.time).or(before_report))?;
        let (outcome, clause) = match (self.by_symptoms(edges)?, self.by_reference(edges)?) {
            (Some((Confirmed, alone)), Some((Refuted | Unsure, paired))) => (Unsure, format!("{alone}, but {paired}")),
            // The reference run is better evidence than a reading of the message, unless it has other stimulus.
            (Some((Refuted, _)), Some(paired @ (Confirmed, _))) if self.changes_a_symptom()? => paired,
            (Some((Refuted, alone)), Some((Confirmed, paired))) => (Unsure, format!("{paired}, but {alone}")),
            (Some(alone @ (Refuted, _)), _) | (Some(alone), None) => alone,
            (_, Some(paired)) => paired,
            (None, None) => (Unsure, "nothing can be shown, since the unedited RTL matches the reference run".into()),
        };
        let simulator = self.simulator.title();
        let sentence = match outcome {
            Confirmed => format!("{simulator} confirms the edit: {clause}."),
            Refuted => format!("{simulator} refutes the edit: {clause}."),
            Unsure => format!("The edit is not confirmed: on {simulator}, {clause}."),
        };
        Ok(Confirmation { outcome, sentence })
    }

    fn values<'p>(&self, ports: &'p RecordedPorts) -> io::Result<SettledValues<'p>> {
        SettledValues::of(ports, self.recording.ports.tick())
    }

    fn shown_time(&self, tick: u64) -> String {
        time_text(self.recording.timescale, tick)
    }

    /// The last tick of the failing run that `ports` cover.
    fn end_of(&self, ports: &RecordedPorts) -> u64 {
        self.recording.ports.tick().ticks(ports.tick().time(ports.end()))
    }

    fn outputs(&self) -> impl Iterator<Item = usize> + Clone {
        let ports = &self.recording.plan.ports;
        (0..ports.len())
            .filter(move |&port| ports[port].direction != Direction::Input && ports[port].recorded.is_some())
    }

    /// All the surest symptoms must be gone. The edit is refuted only if no symptom at all is.
    fn by_symptoms(&self, edges: &SamplingEdges) -> io::Result<Option<Finding>> {
        let symptoms = &self.recording.symptoms;
        let Some(first) = symptoms.first() else { return Ok(None) };
        let findings = symptoms.iter().map(|symptom| self.at_failure(symptom)).collect::<io::Result<Vec<_>>>()?;
        let surest = || findings.iter().take(symptoms.iter().filter(|it| it.confidence >= first.confidence).count());
        let (outcome, clause) = match surest().find(|((outcome, _), _)| *outcome != FixOutcome::Confirmed) {
            None => findings[0].0.clone(),
            Some((finding, _)) if findings.iter().all(|((it, _), _)| *it == FixOutcome::Refuted) => finding.clone(),
            Some(((_, clause), _)) => (FixOutcome::Unsure, clause.clone()),
        };
        let shown_at = surest().map(|&(_, tick)| tick).max().unwrap_or(first.time);
        let joint = if outcome == FixOutcome::Confirmed { "but" } else { "and" };
        Ok(Some(match self.earlier_change(edges, shown_at)? {
            Some(change) => {
                (FixOutcome::Unsure, format!("{clause}, {joint} {change}, so the recorded inputs may not apply"))
            }
            None if outcome == FixOutcome::Confirmed => (outcome, format!("{clause}, and no earlier output changes")),
            None => (outcome, clause),
        }))
    }

    fn changes_a_symptom(&self) -> io::Result<bool> {
        for &ProbedSymptom { time, channel, .. } in &self.recording.symptoms {
            let mut old = self.values(&self.unedited.on_recorded_inputs)?;
            if old.at(time)?[channel] != self.values(&self.edited.on_recorded_inputs)?.at(time)?[channel] {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What has become of one symptom, and the tick that shows it.
    fn at_failure(&self, symptom: &ProbedSymptom) -> io::Result<(Finding, u64)> {
        use FixOutcome::{Confirmed, Refuted, Unsure};
        let &ProbedSymptom { ref name, time, channel, .. } = symptom;
        let edited = &self.edited.on_recorded_inputs;
        if let SymptomKind::Stopped { since } = symptom.kind
            && let Some(moved) = self.first_move(channel, since)?
        {
            return Ok(((Confirmed, format!("{name} moves again at {}", self.shown_time(moved))), moved));
        }
        if self.end_of(edited) < time {
            let stop = self.shown_time(self.end_of(edited));
            return Ok(((Unsure, format!("the edited design stops at {stop}, before the failure")), 0));
        }
        let (mut old, mut new) = (self.values(&self.unedited.on_recorded_inputs)?, self.values(edited)?);
        let (old, all_new) = (&old.at(time)?[channel], new.at(time)?);
        let new = &all_new[channel];
        let [was, is, _] = briefly([&Value::Bits(old.digits()), &Value::Bits(new.digits())], Radix::Hex);
        let [was, is] =
            [was, is].map(|text| if new.width() > 1 && !text.starts_with('\'') { format!("'h{text}") } else { text });
        let is_right = |value: &Vector| match &symptom.kind {
            SymptomKind::Wrong { expected: Some(expected) } => {
                expected.width() == value.width() && !has_bit(value, expected, |got, it| it != b'x' && got != it)
            }
            SymptomKind::Unknown => value.is_known(),
            _ => false,
        };
        let is_unchecked = symptom.checked_when.iter().any(|&(each, level)| all_new[each].level() == Some(!level));
        let finding = match &symptom.kind {
            SymptomKind::Unknown if edited.source.states == LogicStates::Two => {
                (Unsure, format!("there is no x, so it cannot be shown that {name} loses its x"))
            }
            SymptomKind::Stopped { .. } => (Refuted, format!("{name} still does not move")),
            _ if is_right(old) => (Unsure, format!("{name} is {was} as expected even without the edit")),
            _ if is_unchecked => (Unsure, format!("the checker would not look at {name} at the time of the failure")),
            _ if is_right(new) => (Confirmed, format!("{name} is {is} instead of {was} at the failure")),
            _ if new == old => (Refuted, format!("{name} is still {is} at the failure")),
            SymptomKind::Wrong { expected: None } => {
                (Unsure, format!("{name} becomes {is}, but its right value is not known"))
            }
            _ => (Refuted, format!("{name} becomes {is}, which is wrong too")),
        };
        Ok((finding, time))
    }

    /// The first tick after `since` at which the edit makes a channel change to a value that it did not have then.
    fn first_move(&self, channel: usize, since: u64) -> io::Result<Option<u64>> {
        let mut old = self.values(&self.unedited.on_recorded_inputs)?;
        let mut new = self.values(&self.edited.on_recorded_inputs)?;
        let stuck = new.at(since)?[channel].clone();
        while let Some(tick) = new.next_tick() {
            let value = &new.at(tick)?[channel];
            if value.is_known() && *value != stuck && *value != old.at(tick)?[channel] {
                return Ok(Some(tick));
            }
        }
        Ok(None)
    }

    /// A clause about the first output that the testbench would sample with another value, on an edge up to `last`.
    fn earlier_change(&self, edges: &SamplingEdges, last: u64) -> io::Result<Option<String>> {
        let Recording { plan, ports, symptoms, .. } = self.recording;
        let (mut recorded, mut new) = (self.values(ports)?, self.values(&self.edited.on_recorded_inputs)?);
        let mut old = self.values(&self.unedited.on_recorded_inputs)?;
        let waits = symptoms.iter().map(|symptom| Ok((&symptom.ports, self.waiting_since(symptom)?)));
        let waits = waits.collect::<io::Result<Vec<_>>>()?;
        for tick in edges.ticks(plan, ports, last)? {
            let (recorded, old, new) = (recorded.at(tick)?, old.at(tick)?, new.at(tick)?);
            let is_waiting = |port: usize| waits.iter().any(|(ports, since)| ports.contains(&port) && tick >= *since);
            let has_changed =
                |&port: &usize| new[port] != old[port] && self.misses(&new[port], &recorded[port]) && !is_waiting(port);
            if let Some(port) = self.outputs().find(has_changed) {
                return Ok(Some(format!("{} differs already at {}", plan.ports[port].name, self.shown_time(tick + 1))));
            }
        }
        Ok(None)
    }

    /// The tick since which wrong data has stood on its port, waiting to be checked. That is so while its handshake is
    /// incomplete, or, without one, while the testbench changes no input. A flag is never just waiting, as it may be polled.
    fn waiting_since(&self, symptom: &ProbedSymptom) -> io::Result<u64> {
        let (plan, mut values) = (&self.recording.plan, self.values(&self.unedited.on_recorded_inputs)?);
        let has_handshake = !symptom.checked_when.is_empty();
        let inputs = plan.driven().filter(|(_, port)| port.role != PortRole::Clock && !has_handshake);
        let watched: Vec<_> = inputs.map(|(port, _)| port).chain([symptom.channel]).collect();
        let (mut before, mut since) = (values.at(0)?.to_vec(), 0);
        if matches!(symptom.kind, SymptomKind::Stopped { .. }) || before[symptom.channel].width() == 1 && !has_handshake
        {
            return Ok(u64::MAX);
        }
        let is_checked = |values: &[Vector]| {
            has_handshake && symptom.checked_when.iter().all(|&(each, level)| values[each].level() == Some(level))
        };
        while let Some(tick) = values.next_tick().filter(|&tick| tick <= symptom.time) {
            let now = values.at(tick)?;
            if watched.iter().any(|&each| now[each] != before[each]) || is_checked(&before) && !is_checked(now) {
                since = tick;
            }
            before.clone_from_slice(now);
        }
        Ok(since)
    }

    /// `None` without a reference run, or if its inputs show no fault in the unedited RTL.
    fn by_reference(&self, edges: &SamplingEdges) -> io::Result<Option<Finding>> {
        let Recording { plan, ports, reference, symptoms, failure, .. } = self.recording;
        let (Some(reference), Some(unedited), Some(edited)) =
            (reference, &self.unedited.on_reference_inputs, &self.edited.on_reference_inputs)
        else {
            return Ok(None);
        };
        let last = self.end_of(reference).min(*failure);
        let own_last = reference.tick().ticks(ports.tick().time(last));
        let in_failing_run = |tick: u64| ports.tick().ticks(reference.tick().time(tick + 1)).saturating_sub(1);
        let mut ticks: Vec<_> = edges.ticks(plan, reference, own_last)?.into_iter().map(in_failing_run).collect();
        ticks.extend(
            symptoms.iter().map(|symptom| symptom.time).chain([last.saturating_sub(1)]).filter(|&it| it <= last),
        );
        ticks.sort_unstable();
        let mut before = self.misses_of(unedited, reference, &ticks)?;
        if before.is_empty() {
            // The checker may have read the outputs after their change, and not before the edge.
            ticks.push(last);
            before = self.misses_of(unedited, reference, &ticks)?;
        }
        if before.is_empty() {
            return Ok(None);
        }
        if ticks.last().is_some_and(|&tick| self.end_of(edited) < tick) {
            let stop = self.shown_time(self.end_of(edited));
            return Ok(Some((FixOutcome::Unsure, format!("the edited design stops at {stop}, before the failure"))));
        }
        let after = self.misses_of(edited, reference, &ticks)?;
        let Some(first) = after.iter().min_by_key(|miss| miss.first) else {
            let clause = "the reference run's inputs now give its outputs up to the failure";
            return Ok(Some((FixOutcome::Confirmed, clause.to_owned())));
        };
        // Other differences between the two builds may remain, so only an edit that mends nothing is refuted.
        let mends = |old: &Miss| {
            !after.iter().any(|new| new.port == old.port && new.first <= old.first && new.last >= old.last)
        };
        let outcome = if before.iter().any(mends) { FixOutcome::Unsure } else { FixOutcome::Refuted };
        let (name, time) = (&plan.ports[first.port].name, self.shown_time(first.first + 1));
        Ok(Some((outcome, format!("{name} differs from the reference run at {time}"))))
    }

    /// The outputs of `replay` that are not as in `wanted` at some of `ticks`.
    fn misses_of(&self, replay: &RecordedPorts, wanted: &RecordedPorts, ticks: &[u64]) -> io::Result<Vec<Miss>> {
        let (mut got, mut wanted) = (self.values(replay)?, self.values(wanted)?);
        let mut misses: Vec<Option<Miss>> = vec![None; self.recording.plan.ports.len()];
        for &tick in ticks {
            let (got, wanted) = (got.at(tick)?, wanted.at(tick)?);
            for port in self.outputs().filter(|&port| self.misses(&got[port], &wanted[port])) {
                misses[port].get_or_insert(Miss { port, first: tick, last: tick }).last = tick;
            }
        }
        Ok(misses.into_iter().flatten().collect())
    }

    /// Whether a replay's value is not the recorded one. Any level will do for an x, and for a z that it cannot show.
    fn misses(&self, got: &Vector, recorded: &Vector) -> bool {
        let open: &[u8] = if self.simulator == Simulator::Icarus { b"x" } else { b"xz" };
        got != recorded && has_bit(got, recorded, |got, recorded| got != recorded && !open.contains(&recorded))
    }
}

/// An output, and the first and the last tick at which it is wrong.
#[derive(Clone)]
struct Miss {
    port: usize,
    first: u64,
    last: u64,
}

/// Whether a bit that is 0 or 1 in `recorded` is anything else in `got`.
pub fn contradicts(got: &Vector, recorded: &Vector) -> bool {
    has_bit(got, recorded, |got, recorded| got != recorded && b"01".contains(&recorded))
}

fn has_bit(one: &Vector, other: &Vector, test: impl Fn(u8, u8) -> bool) -> bool {
    one.digits().bytes().zip(other.digits().bytes()).any(|(one, other)| test(one, other))
}
