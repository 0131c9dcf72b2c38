//! Weights the events that look harmful, and passes each weight back to the event's causes until it reaches one with
//! none.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Excuse;
use super::fan_in::Drivers;
use super::mismatch_events::{Case, EventId, Nature};
use super::without_rtl::Guesser;
use crate::io::{Cancelled, Progress};
use crate::log::numbers_in;
use crate::rtl::VarId;
use crate::wave::Value;

/// The weights of kinds of harm. A net that starts to differ has weight 1.
const DRIFT: f32 = 4.0;
const FIRST_OF_NOTE: f32 = 2.0;
const OPEN_AT_FAILURE: f32 = 1.5;
const BAD_VALUE_QUOTED: f32 = 3.0;
const BOTH_VALUES_QUOTED: f32 = 8.0;
const HARMLESS: f32 = 0.01;
/// A checker reports values that it sampled at most this many cycles earlier.
const CHECKER_CYCLES: u64 = 2;
/// A smaller weight is not passed on.
const NEGLIGIBLE: f32 = 1e-3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The cause is in the fan-in of the effect.
    Drives,
    /// The cause reaches the effect through a register or memory that is not dumped.
    Stored(VarId),
    /// The cause is the previous event of the same net.
    Held,
    SameValues,
    Precedes,
}

#[derive(Clone, Copy)]
pub struct Cause {
    pub event: EventId,
    pub link: Link,
    pub share: f32,
}

impl Cause {
    /// A weak guess receives weight, but is not shown in a propagation path.
    pub fn is_likely(&self) -> bool {
        self.link != Link::Precedes || self.share >= 0.25
    }
}

#[derive(Default)]
pub struct Account {
    /// The event's own weight as harm. `at_failure` is the share of it that ties the event to the failure.
    pub harm: f32,
    pub at_failure: f32,
    /// The weight that was not passed on to any cause.
    pub kept: f32,
    pub causes: Vec<Cause>,
    /// The events that this one caused, each with this event's share in it.
    pub effects: Vec<Cause>,
    /// The effect that leads to the end most related to the failure. `goal` measures how related that end is.
    pub onward: Option<Cause>,
    pub goal: f32,
    pending: f32,
    is_traced: bool,
}

pub struct Credit(pub FxHashMap<EventId, Account>);

impl Credit {
    pub fn trace(
        case: &Case,
        drivers: Option<&Drivers>,
        message: &str,
        progress: &Progress,
    ) -> Result<Credit, Cancelled> {
        let (mut credit, guesser) = (Credit::of_harm(case, message), Guesser::new(case));
        let place = |id: EventId| (case.events[id].start, id);
        let mut queue: BTreeSet<_> = credit.0.keys().copied().map(place).collect();
        while let Some((start, id)) = queue.pop_last() {
            progress.check()?;
            if !credit.0[&id].is_traced {
                let known = drivers.and_then(|drivers| drivers.causes(id, &guesser));
                let mut causes = known.unwrap_or_else(|| guesser.causes(id));
                causes.retain(|cause| !credit.depends_on(case, cause.event, id));
                for cause in &causes {
                    credit.account(cause.event).effects.push(Cause { event: id, ..*cause });
                }
                let account = credit.account(id);
                (account.causes, account.is_traced) = (causes, true);
                // Of two ends that are equally related to the failure, the later one is preferred.
                let own_goal = account.at_failure + HARMLESS * start as f32 / case.span.end as f32;
                if own_goal > account.goal {
                    (account.goal, account.onward) = (own_goal, None);
                }
            }
            let account = credit.account(id);
            let (weight, goal, causes) = (std::mem::take(&mut account.pending), account.goal, account.causes.clone());
            account.kept += weight * (1.0 - causes.iter().map(|cause| cause.share).sum::<f32>()).max(0.0);
            for cause in causes {
                let earlier = credit.account(cause.event);
                earlier.pending += weight * cause.share;
                let goal = if cause.is_likely() { goal } else { 0.0 };
                let is_better = goal > 0.0
                    && (goal, cause.share) > (earlier.goal, earlier.onward.map_or(0.0, |onward| onward.share));
                if is_better {
                    (earlier.goal, earlier.onward) = (goal, Some(Cause { event: id, ..cause }));
                }
                if earlier.pending >= NEGLIGIBLE || is_better {
                    queue.insert(place(cause.event));
                }
            }
        }
        Ok(credit)
    }

    fn account(&mut self, id: EventId) -> &mut Account {
        self.0.entry(id).or_default()
    }

    fn of_harm(case: &Case, message: &str) -> Credit {
        let (mut credit, quoted) = (Credit(FxHashMap::default()), Quoted::in_message(message));
        for (number, net) in case.nets.iter().enumerate() {
            let trust = match net.excuse {
                None => 1.0,
                Some(Excuse::DiffersWhenPassing) => 0.2,
                Some(Excuse::Dismissed) => continue,
            };
            // A net that has differed since early on has been harmless for most of the run.
            let lateness = case.since(number) as f32 / case.span.end as f32;
            let novelty = if case.is_steady(number) { (2.0 * lateness).clamp(0.1, 1.0) } else { 1.0 };
            let first = net.events.clone().next();
            if let Some((id, harm)) = net.onset.map(|id| (id, trust * novelty)).or(first.map(|id| (id, HARMLESS))) {
                credit.account(id).harm += harm;
            }
            let sampled = case.last().saturating_sub(CHECKER_CYCLES.saturating_mul(case.period));
            let last = net.events.clone().rev().take_while(|&id| case.events[id].end > sampled);
            let weights = last.filter(|&id| case.events[id].nature != Nature::GoodUnknown).map(|id| {
                (trust * OPEN_AT_FAILURE * case.surprise(id, case.last()) + quoted.weight(&case.values(id)), id)
            });
            if let Some((weight, id)) = weights.max_by(|a, b| a.0.total_cmp(&b.0)) {
                let account = credit.account(id);
                account.harm += weight;
                account.at_failure = weight;
            }
        }
        // The earliest difference gets weight of its own, because the path from it to its effects may be missed.
        let is_of_note =
            |&net: &usize| case.nets[net].excuse.is_none() && !case.is_steady(net) && !case.heals_at_start_up(net);
        let onsets = (0..case.nets.len()).filter(is_of_note).filter_map(|net| case.nets[net].onset);
        let onsets = onsets.filter(|&id| case.events[id].nature == Nature::Values);
        if let Some(first) = onsets.min_by_key(|&id| case.events[id].start) {
            credit.account(first).harm += FIRST_OF_NOTE;
        }
        for events in case.alignment.0.iter().map(|drift| case.openers(drift)) {
            events.iter().for_each(|&id| credit.account(id).harm += DRIFT / events.len() as f32);
        }
        credit.0.values_mut().for_each(|account| account.pending = account.harm);
        credit
    }

    /// Whether `effect` is already known to come from `cause`, within one time step. Logic can seem to loop there.
    fn depends_on(&self, case: &Case, effect: EventId, cause: EventId) -> bool {
        let (mut pending, mut seen) = (vec![effect], FxHashSet::default());
        while let Some(id) = pending.pop() {
            if id == cause {
                return true;
            }
            if case.events[id].start == case.events[cause].start && seen.insert(id) {
                pending
                    .extend(self.0.get(&id).into_iter().flat_map(|account| &account.causes).map(|cause| cause.event));
            }
        }
        false
    }
}

/// The numbers in the failure's message, as lower-case digits without a prefix or leading zeros.
struct Quoted(FxHashSet<String>);

impl Quoted {
    fn in_message(message: &str) -> Quoted {
        Quoted(numbers_in(message).map(|number| number.digits).collect())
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
