//! The propagation path from an event towards the failure, and how far the difference spread.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::PropagationStep;
use super::backtrace::{Backtrace, Cause, CauseKind};
use super::fan_in::FanInTracer;
use super::mismatch_events::{EventId, EventTable};
use crate::base::text::counted;

/// A longer path is shown without its middle.
const MAX_STEPS: usize = 16;
/// Counting stops at this many effects.
const MAX_EFFECTS: usize = 5_000;

pub struct Propagation<'a> {
    table: &'a EventTable<'a>,
    trace: &'a Backtrace,
    fan_in: Option<&'a FanInTracer<'a>>,
}

impl<'a> Propagation<'a> {
    pub fn new(
        table: &'a EventTable<'a>,
        trace: &'a Backtrace,
        fan_in: Option<&'a FanInTracer<'a>>,
    ) -> Propagation<'a> {
        Propagation { table, trace, fan_in }
    }

    /// The events after `id`, each with its link to the one before.
    fn path(&self, id: EventId) -> impl Iterator<Item = Cause> {
        let onward = |id: EventId| self.trace.0.get(&id)?.onward;
        std::iter::successors(onward(id), move |step| onward(step.event))
    }

    pub fn reaches_failure(&self, id: EventId) -> bool {
        let end = self.path(id).last().map_or(id, |step| step.event);
        self.trace.0.get(&end).is_some_and(|node| node.is_failure)
    }

    /// Says how many other nets differ as a result, if any do.
    pub fn spread(&self, id: EventId) -> Option<String> {
        let (mut pending, mut seen) = (VecDeque::from([id]), FxHashSet::from_iter([id]));
        while seen.len() < MAX_EFFECTS
            && let Some(id) = pending.pop_front()
        {
            let effects = self.trace.0.get(&id).into_iter().flat_map(|node| &node.effects);
            let is_chance = |effect: &Cause| {
                effect.link == CauseKind::Precedes
                    && self.table.is_chronic(effect.event, self.table.events[effect.event].start)
            };
            let likely = effects.filter(|effect| effect.is_likely() && !is_chance(effect));
            pending.extend(likely.map(|effect| effect.event).filter(|&effect| seen.insert(effect)));
        }
        let others = seen.into_iter().map(|id| self.table.events[id].net).collect::<FxHashSet<_>>().len() - 1;
        let bound = if pending.is_empty() { "" } else { "at least " };
        (others > 0).then(|| format!("{bound}{}", counted(others, "other difference")))
    }

    /// The propagation path. If it returns to a net, that net is listed once and the loop is left out.
    pub fn chain(&self, id: EventId) -> Vec<PropagationStep> {
        let events = &self.table.events;
        let path: Vec<_> =
            [(id, None)].into_iter().chain(self.path(id).map(|step| (step.event, Some(step.link)))).collect();
        let last_visits: FxHashMap<_, _> =
            path.iter().zip(0..).map(|(&(id, _), place)| (events[id].net, place)).collect();
        let next = |&place: &usize| Some(last_visits[&events[path[place].0].net] + 1).filter(|&next| next < path.len());
        let mut places: Vec<_> = std::iter::successors(Some(0), next).collect();
        if places.last() != Some(&(path.len() - 1)) {
            places.push(path.len() - 1);
        }
        let skipped = places.len().saturating_sub(MAX_STEPS);
        if skipped > 0 {
            places.drain(MAX_STEPS / 2..MAX_STEPS / 2 + skipped);
        }
        let step = |(number, &place): (usize, &usize)| {
            let (id, link) = path[place];
            let (net, time) = (events[id].net, events[id].start);
            let mut note = match link {
                _ if skipped > 0 && number == MAX_STEPS / 2 => format!("{} steps later", skipped + 1),
                _ if number > 0 && events[path[places[number - 1]].0].net == net => "differs again".to_owned(),
                _ => self.describe_link(link),
            };
            if place + 1 == path.len() && self.table.has_failure && self.reaches_failure(id) {
                note += "; wrong at the failure";
            }
            let ([good, bad], difference) = (self.table.values(id), self.table.nets[net].difference);
            let source = self.fan_in.and_then(|fan_in| fan_in.source(id));
            PropagationStep { id: difference.id, signal: difference.signal.clone(), time, good, bad, note, source }
        };
        places.iter().enumerate().map(step).collect()
    }

    fn describe_link(&self, link: Option<CauseKind>) -> String {
        match (link, self.fan_in) {
            (Some(CauseKind::Stored(var)), Some(fan_in)) => {
                format!("through {}, which is not dumped", fan_in.leaf(var))
            }
            (Some(CauseKind::Drives | CauseKind::Stored(_)), _) => "driven by it".to_owned(),
            (Some(CauseKind::Held), _) => "still differs".to_owned(),
            (Some(CauseKind::SameValues), _) => "takes the same wrong value".to_owned(),
            (Some(CauseKind::Precedes), _) => "differs next".to_owned(),
            (None, _) => "starts here".to_owned(),
        }
    }
}
