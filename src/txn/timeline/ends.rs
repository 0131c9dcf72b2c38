//! Infers where transactions end, from where most of them do.

use rustc_hash::FxHashMap;

use super::Stage;
use super::link::Links;
use crate::base::time::Time;
use crate::log::Interner;

/// If fewer than one in this many of a source's transactions end at a component, it only observes them, like a
/// watchdog.
const RARE: u64 = 20;
/// The message id with which `dvlens_trace::finish` ends a transaction explicitly.
const LAST_HOP: &str = "FINISH";

/// The transactions that reached one stage or component.
#[derive(Clone, Copy, Default)]
struct Traffic {
    left: u64,
    last_left: Option<Time>,
    /// How many ended here while others were still moving on. Those that pile up in a hang are not counted.
    ended: u64,
}

impl Traffic {
    fn leave(&mut self, count: u64, last: Time) {
        self.left += count;
        self.last_left = self.last_left.max(Some(last));
    }

    fn is_flowing_at(&self, time: Time) -> bool {
        self.last_left.is_none_or(|last| time <= last)
    }

    fn ends_most(&self) -> bool {
        self.ended > self.left
    }
}

pub struct Ends {
    /// Whether reaching each stage completes a transaction.
    pub stages: Vec<bool>,
    /// No stage ends most of the transactions that reach it, so the likeliest component was chosen.
    pub is_guess: bool,
}

pub fn find(stages: &[Stage], links: &Links) -> Ends {
    let mut comps = Interner::default();
    let comp_of: Vec<usize> = stages.iter().map(|stage| comps.number(stage.comp.as_bytes()) as usize).collect();
    let (mut at_stage, mut at_comp) = (vec![Traffic::default(); stages.len()], vec![Traffic::default(); comps.len()]);
    for (&(from, to), leg) in links.legs.iter().filter(|((from, to), _)| from != to) {
        let (from, to) = (from as usize, to as usize);
        at_stage[from].leave(leg.count, leg.last_start);
        if comp_of[from] != comp_of[to] {
            at_comp[comp_of[from]].leave(leg.count, leg.last_start);
        }
    }
    let (mut started, mut routes) = (vec![0; comps.len()], FxHashMap::<(usize, usize), u64>::default());
    let mut ended_in_flow = vec![0; stages.len()];
    for txn in &links.txns {
        let (stage, time) = (txn.last.stage as usize, txn.last.time);
        let (source, comp) = (comp_of[txn.first_stage as usize], comp_of[stage]);
        started[source] += 1;
        *routes.entry((source, comp)).or_default() += 1;
        at_stage[stage].ended += u64::from(at_stage[stage].is_flowing_at(time));
        let in_flow = u64::from(at_comp[comp].is_flowing_at(time));
        at_comp[comp].ended += in_flow;
        ended_in_flow[stage] += in_flow;
    }
    let mut is_common = vec![false; comps.len()];
    routes.iter().for_each(|(&(source, comp), count)| is_common[comp] |= count * RARE >= started[source]);

    // A scoreboard may also see a transaction early, so a message id at which many end counts by itself.
    let is_end = |stage: usize| {
        let comp = &at_comp[comp_of[stage]];
        let is_usual = comp.ends_most() || ended_in_flow[stage] * 2 >= comp.left;
        &*stages[stage].id == LAST_HOP || is_common[comp_of[stage]] && at_stage[stage].ends_most() && is_usual
    };
    let ends: Vec<bool> = (0..stages.len()).map(is_end).collect();
    if ends.contains(&true) {
        return Ends { stages: ends, is_guess: false };
    }
    let likeliest = (0..comps.len()).max_by_key(|&comp| at_comp[comp].ended);
    Ends { stages: comp_of.iter().map(|&comp| Some(comp) == likeliest).collect(), is_guess: true }
}
