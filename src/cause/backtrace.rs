//! Weights the events that look harmful, and passes each weight back to the event's causes until it reaches one with
//! none.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::KnownNoise;
use super::fan_in::FanInTracer;
use super::mismatch_events::{EventId, EventTable, MismatchKind};
use super::without_rtl::TimingHeuristic;
use crate::io::{Cancelled, Progress};
use crate::log::numbers_in;
use crate::rtl::model::Variable;
use crate::wave::Value;

/// The weights of kinds of harm. A net that starts to differ has weight 1.
const DRIFT: f32 = 4.0;
const EARLIEST_DIFFERENCE: f32 = 2.0;
const OPEN_AT_FAILURE: f32 = 1.5;
const BAD_VALUE_QUOTED: f32 = 3.0;
const BOTH_VALUES_QUOTED: f32 = 8.0;
const HARMLESS: f32 = 0.01;
/// A smaller weight is not passed on.
const NEGLIGIBLE: f32 = 1e-3;
/// A path is followed on for this much less, so that it still has its start.
const NEGLIGIBLE_FOR_PATH: f32 = 1e-4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CauseKind {
    /// The cause is in the fan-in of the effect.
    Drives,
    /// The cause reaches the effect through a register or memory that is not dumped.
    Stored(Variable),
    /// The cause is the previous event of the same net.
    Held,
    SameValues,
    Precedes,
}

#[derive(Clone, Copy)]
pub struct Cause {
    pub event: EventId,
    pub link: CauseKind,
    pub share: f32,
}

impl Cause {
    /// A weak guess receives weight, but is not shown in a propagation path.
    pub fn is_likely(&self) -> bool {
        self.link != CauseKind::Precedes || self.share >= 0.25
    }
}

#[derive(Clone, Copy, Default)]
pub struct Weight {
    pub all: f32,
    /// The part of it that comes from values which the error quotes.
    pub quoted: f32,
}

impl Weight {
    fn add(&mut self, other: Weight, share: f32) {
        self.all += other.all * share;
        self.quoted += other.quoted * share;
    }
}

#[derive(Default)]
pub struct EventWeight {
    /// The share of the event's own weight that ties it to the failure.
    at_failure: f32,
    /// Whether it is what failed, as far as that is known.
    pub is_failure: bool,
    /// The weight that was not passed on to any cause.
    pub kept: Weight,
    pub causes: Vec<Cause>,
    /// The events that this one caused, each with this event's share in it.
    pub effects: Vec<Cause>,
    /// The effect that leads to the end most related to the failure. `goal` measures how related that end is.
    pub onward: Option<Cause>,
    pub goal: f32,
    pending: Weight,
    is_traced: bool,
}

pub struct Backtrace(pub FxHashMap<EventId, EventWeight>);

impl Backtrace {
    pub fn trace(
        table: &EventTable,
        fan_in: Option<&FanInTracer>,
        message: &str,
        progress: &Progress,
    ) -> Result<Backtrace, Cancelled> {
        let (mut trace, heuristic) = (Backtrace::of_harm(table, message), TimingHeuristic::new(table));
        let place = |id: EventId| (table.events[id].start, id);
        let mut queue: BTreeSet<_> = trace.0.keys().copied().map(place).collect();
        while let Some((start, id)) = queue.pop_last() {
            progress.check()?;
            if !trace.0[&id].is_traced {
                let resumed =
                    table.resumed(id).map(|latest| vec![across_omitted_time(table, fan_in, &heuristic, latest)]);
                let known = resumed.or_else(|| fan_in?.causes(id, &heuristic));
                let mut causes = known.unwrap_or_else(|| heuristic.causes(id));
                causes.retain(|cause| !trace.depends_on(table, cause.event, id));
                for cause in &causes {
                    trace.node(cause.event).effects.push(Cause { event: id, ..*cause });
                }
                let node = trace.node(id);
                (node.causes, node.is_traced) = (causes, true);
                // Of two ends that are equally related to the failure, the later one is preferred.
                let own_goal = node.at_failure + HARMLESS * start as f32 / table.span.end as f32;
                if own_goal > node.goal {
                    (node.goal, node.onward) = (own_goal, None);
                }
            }
            let node = trace.node(id);
            let (weight, goal, causes) = (std::mem::take(&mut node.pending), node.goal, node.causes.clone());
            node.kept.add(weight, (1.0 - causes.iter().map(|cause| cause.share).sum::<f32>()).max(0.0));
            for cause in causes {
                let earlier = trace.node(cause.event);
                earlier.pending.add(weight, cause.share);
                let goal = if cause.is_likely() { goal } else { 0.0 };
                let is_better = goal > 0.0
                    && (goal, cause.share) > (earlier.goal, earlier.onward.map_or(0.0, |onward| onward.share));
                if is_better {
                    (earlier.goal, earlier.onward) = (goal, Some(Cause { event: id, ..cause }));
                }
                // A net that always differs has next to no weight, and a very long history.
                let needs_path =
                    is_better && (earlier.is_traced || weight.all >= NEGLIGIBLE_FOR_PATH || goal >= BAD_VALUE_QUOTED);
                if earlier.pending.all >= NEGLIGIBLE || needs_path {
                    queue.insert(place(cause.event));
                }
            }
        }
        Ok(trace)
    }

    fn node(&mut self, id: EventId) -> &mut EventWeight {
        self.0.entry(id).or_default()
    }

    fn of_harm(table: &EventTable, message: &str) -> Backtrace {
        let (mut trace, quoted) = (Backtrace(FxHashMap::default()), QuotedNumbers::in_message(message));
        for (number, net) in table.nets.iter().enumerate() {
            let trust = match net.known_noise {
                None => 1.0,
                Some(KnownNoise::DiffersWhenPassing) => 0.2,
                Some(KnownNoise::Dismissed) => continue,
            };
            // A net that has differed since early on has been harmless for most of the run.
            let lateness = table.since(number) as f32 / table.span.end as f32;
            let novelty = if table.is_steady(number) { (2.0 * lateness).clamp(0.1, 1.0) } else { 1.0 };
            let first = net.events.clone().next();
            if let Some((id, harm)) = net.onset.map(|id| (id, trust * novelty)).or(first.map(|id| (id, HARMLESS))) {
                trace.node(id).pending.all += harm;
            }
            let last = net.events.clone().rev().take_while(|&id| table.events[id].end > table.sampled_from());
            let weights = last.filter(|&id| table.events[id].kind != MismatchKind::GoodUnknown).map(|id| {
                let quoted = quoted.weight(&table.values(id));
                (Weight { all: trust * OPEN_AT_FAILURE * table.surprise(id, table.last()) + quoted, quoted }, id)
            });
            if let Some((weight, id)) = weights.max_by(|a, b| a.0.all.total_cmp(&b.0.all)) {
                let node = trace.node(id);
                node.pending.add(weight, 1.0);
                node.at_failure = weight.all;
            }
        }
        // If the error quotes a signal's good and bad value, the others that differ then are not what failed.
        let is_quoted = |node: &EventWeight| node.pending.quoted >= BOTH_VALUES_QUOTED;
        let has_quoted = trace.0.values().any(is_quoted);
        for node in trace.0.values_mut() {
            node.is_failure = if has_quoted { is_quoted(node) } else { node.at_failure > 0.0 };
        }
        // The earliest difference gets weight of its own, because the path from it to its effects may be missed.
        let is_significant = |&net: &usize| {
            table.nets[net].known_noise.is_none() && !table.is_steady(net) && !table.clears_at_start_up(net)
        };
        let onsets = (0..table.nets.len()).filter(is_significant).filter_map(|net| table.nets[net].onset);
        let mut onsets: Vec<_> = onsets.filter(|&id| table.events[id].kind == MismatchKind::Values).collect();
        let earliest = onsets.iter().map(|&id| table.events[id].start).min();
        onsets.retain(|&id| Some(table.events[id].start) == earliest);
        for &id in &onsets {
            trace.node(id).pending.all += EARLIEST_DIFFERENCE / onsets.len() as f32;
        }
        for events in table.alignment.0.iter().map(|drift| table.drift_starters(drift)) {
            events.iter().for_each(|&id| trace.node(id).pending.all += DRIFT / events.len() as f32);
        }
        trace
    }

    /// Whether `effect` is already known to come from `cause`, within one time step. Logic can seem to loop there.
    fn depends_on(&self, table: &EventTable, effect: EventId, cause: EventId) -> bool {
        let (mut pending, mut seen) = (vec![effect], FxHashSet::default());
        while let Some(id) = pending.pop() {
            if id == cause {
                return true;
            }
            if table.events[id].start == table.events[cause].start && seen.insert(id) {
                pending.extend(self.0.get(&id).into_iter().flat_map(|node| &node.causes).map(|cause| cause.event));
            }
        }
        false
    }
}

/// What a net's difference goes back to, if its `latest` event before an omitted time is all that is known. A net that
/// was being fed wrong values probably went on being so, even if it also differs on its own account.
fn across_omitted_time(
    table: &EventTable,
    fan_in: Option<&FanInTracer>,
    heuristic: &TimingHeuristic,
    latest: EventId,
) -> Cause {
    const EVENTS_LOOKED_BACK: usize = 32;
    let mut recent = (table.nets[table.events[latest].net].events.start..=latest).rev().take(EVENTS_LOOKED_BACK);
    let is_fed = |&id: &EventId| {
        let causes = fan_in.and_then(|fan_in| fan_in.causes(id, heuristic));
        causes.is_some_and(|causes| causes.iter().any(|cause| cause.link != CauseKind::Held))
    };
    Cause { event: recent.find(is_fed).unwrap_or(latest), link: CauseKind::Held, share: 1.0 }
}

/// The numbers in the failure's message, as lower-case digits without a prefix or leading zeros.
struct QuotedNumbers(FxHashSet<String>);

impl QuotedNumbers {
    fn in_message(message: &str) -> QuotedNumbers {
        QuotedNumbers(numbers_in(message).map(|number| number.digits).collect())
    }

    fn holds(&self, value: &Value) -> bool {
        let spellings =
            [Some(value.to_string()), value.bit_string().map(str::to_owned), value.to_u64().map(|n| n.to_string())];
        spellings.into_iter().flatten().any(|spelling| self.0.contains(spelling.trim_start_matches('0')))
    }

    /// Most messages contain a flag's values or a small number by chance, so those get no weight.
    fn weight(&self, [good, bad]: &[Value; 2]) -> f32 {
        match bad.bit_string() {
            Some(digits) if digits.len() < 3 || !self.holds(bad) => 0.0,
            Some(_) if self.holds(good) => BOTH_VALUES_QUOTED,
            Some(digits) if digits.trim_start_matches('0').len() > 7 => BAD_VALUE_QUOTED,
            _ => 0.0,
        }
    }
}
