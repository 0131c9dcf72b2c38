//! Gives each net its standing, a reason and a rank.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::backtrace::Credit;
use super::fan_in::Drivers;
use super::mismatch_events::{Case, Event, EventId, Nature};
use super::propagation::Story;
use super::{Excuse, Standing, Suspect};
use crate::base::text::counted;
use crate::compare::Difference;
use crate::wave::split_path;

/// A net is a leading suspect if it has this share of the best score, and more weight than merely differing gives.
const LEADING_SHARE: f32 = 0.08;
const LEADING_SHARE_IF_STEADY: f32 = 0.2;
const LEADING_HARM: f32 = 1.3;
/// The factors on the score of a net that always differs, that the testbench drives, or that differs in a passing pair.
const STEADY: f32 = 0.5;
const OUTSIDE_DESIGN: f32 = 0.3;
const DIFFERS_WHEN_PASSING: f32 = 0.1;
/// The factor for each earlier time at which another suspect diverges, and how often it is applied at most.
const AFTER_RIVAL: f32 = 0.4;
const MOST_RIVALS: usize = 3;
/// If more nets than this fall out of step at once, one of them represents the drift.
const DRIFT_TIE: usize = 3;
/// Only this many suspects get a propagation path and a source line.
const TOLD: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Leading,
    Rest(Standing),
}

impl Tier {
    pub fn of(standing: Standing) -> Tier {
        Tier::Rest(standing.max(Standing::Open))
    }
}

pub struct Judged {
    pub tier: Tier,
    pub score: f32,
    /// Suspects with equal scores are ordered by this time.
    pub since: u64,
    pub suspect: Suspect,
}

/// The weight and the score of one net.
#[derive(Clone, Copy)]
struct Charge {
    /// The event that kept most weight. It is `None` if the net differs only through a drift, and so has no event.
    event: Option<EventId>,
    kept: f32,
    score: f32,
    /// How many nets share that score.
    peers: usize,
}

pub fn excused(excuse: Excuse) -> (Standing, String) {
    match excuse {
        Excuse::Dismissed => (Standing::Dismissed, "is in the ignore file, or belongs to a library".to_owned()),
        Excuse::DiffersWhenPassing => (Standing::Noise, "also differs in the pair that passed".to_owned()),
    }
}

impl Suspect {
    /// A suspect at the time of its first difference, with no rank yet.
    pub(super) fn new(difference: &Difference, standing: Standing, why: String) -> Suspect {
        let Difference { id, signal, aliases, first: time, good, bad, .. } = difference.clone();
        let module = split_path(&signal).0.to_owned();
        Suspect {
            id,
            signal,
            aliases,
            time,
            good,
            bad,
            why,
            standing,
            module,
            rank: 0,
            source: None,
            chain: Vec::new(),
        }
    }
}

/// Sorts and ranks. A stable sort keeps the order that the caller gave to a tie.
pub fn in_order(mut judged: Vec<Judged>) -> Vec<Suspect> {
    let key = |each: &Judged| (each.tier, Reverse(each.score.to_bits()), each.since);
    judged.sort_by_cached_key(key);
    let mut rank = 1;
    for tie in judged.chunk_by_mut(|a, b| key(a) == key(b)) {
        tie.iter_mut().for_each(|each| each.suspect.rank = rank);
        rank += tie.len();
    }
    judged.into_iter().map(|each| each.suspect).collect()
}

/// Scores each net of `table`.
pub fn suspects(case: &Case, credit: &Credit, drivers: Option<&Drivers>) -> Vec<Judged> {
    let charges = charges(case, credit, drivers);
    let best = charges.iter().map(|charge| charge.score).fold(0.0, f32::max);
    let is_leading = |net: usize| {
        let share = if case.is_steady(net) && drivers.is_none() { LEADING_SHARE_IF_STEADY } else { LEADING_SHARE };
        charges[net].kept >= LEADING_HARM && charges[net].score >= best * share
    };
    let bench = Bench { case, credit, drivers, story: Story::new(case, credit, drivers) };

    // A cause is classified before its effects, because they may inherit its standing.
    let mut nets: Vec<_> = (0..case.nets.len()).collect();
    nets.sort_by_key(|&net| (!is_leading(net), case.since(net).min(case.nets[net].difference.first)));
    let mut rulings: Vec<Option<Ruling>> = case.nets.iter().map(|_| None).collect();
    for &net in &nets {
        let ruling = match charges[net].event.filter(|_| is_leading(net)) {
            Some(event) => bench.accuse(event, charges[net].peers),
            None => bench.clear(net, &rulings),
        };
        rulings[net] = Some(ruling);
    }

    nets.sort_by_key(|&net| {
        let (charge, difference) = (charges[net], case.nets[net].difference);
        let hints = (case.pair.is_variable(difference.id), own_weight(case, credit, net).to_bits());
        Reverse((is_leading(net), charge.score.to_bits(), hints))
    });
    let judge = |(place, net): (usize, usize)| {
        let Ruling { standing, event, why } = rulings[net].take()?;
        let mut suspect = Suspect::new(case.nets[net].difference, standing, why);
        if let Some(id) = event {
            (suspect.time, [suspect.good, suspect.bad]) = (case.events[id].start, case.values(id));
            suspect.chain = if place < TOLD { bench.story.chain(id) } else { Vec::new() };
            suspect.source = suspect.chain.first().and_then(|step| step.source.clone());
        }
        if let Some(module) = drivers.and_then(|drivers| drivers.module(net)) {
            suspect.module = module.to_owned();
        }
        if !is_leading(net) {
            return Some(Judged { tier: Tier::of(standing), score: 0.0, since: suspect.time, suspect });
        }
        let since = if standing == Standing::Drift { suspect.time } else { case.since(net) };
        Some(Judged { tier: Tier::Leading, score: charges[net].score, since, suspect })
    };
    nets.into_iter().enumerate().filter_map(judge).collect()
}

fn own_weight(case: &Case, credit: &Credit, net: usize) -> f32 {
    case.nets[net].events.clone().filter_map(|id| credit.0.get(&id)).fold(0.0, |sum, account| sum + account.kept)
}

fn charges(case: &Case, credit: &Credit, drivers: Option<&Drivers>) -> Vec<Charge> {
    let is_known = |net| drivers.is_some_and(|drivers| drivers.knows(net));
    let charge = |net: usize| {
        let kept = |id: &EventId| credit.0.get(id).map_or(0.0, |account| account.kept);
        let event = case.nets[net].events.clone().rev().max_by(|a, b| kept(a).total_cmp(&kept(b)));
        let kept = if case.nets[net].excuse == Some(Excuse::Dismissed) { 0.0 } else { own_weight(case, credit, net) };
        Charge { event, kept, score: 0.0, peers: 1 }
    };
    let mut charges: Vec<_> = (0..case.nets.len()).map(charge).collect();

    // Without the RTL, nothing shows which of the nets that diverge together drives the others.
    let mut ties = FxHashMap::<_, Vec<usize>>::default();
    for (net, charge) in charges.iter().enumerate().filter(|(_, charge)| charge.kept > 0.0) {
        let Some(event) = charge.event.map(|id| &case.events[id]) else { continue };
        // Registers that lack a reset all start as X, and are told apart by when they match again.
        let kind = (case.is_steady(net), (event.nature == Nature::BadUnknown).then_some(event.end));
        match event.is_slipping {
            _ if case.nets[net].excuse.is_some() || event.nature == Nature::GoodUnknown => {}
            true => ties.entry((event.start, None)).or_default().push(net),
            false if drivers.is_none() => ties.entry((case.since(net), Some(kind))).or_default().push(net),
            false => {}
        }
    }
    for ((_, kind), mut tie) in ties {
        let (peers, total): (_, f32) = (tie.len(), tie.iter().map(|&net| charges[net].kept).sum());
        // Nets that diverge together count as one symptom, not many.
        let most = tie.iter().map(|&net| charges[net].kept).fold(0.0, f32::max);
        let kept = if kind.is_some() { most.max(total - (peers - 1) as f32 * 0.8) } else { total };
        if kind.is_none() && peers > DRIFT_TIE {
            tie.sort_by(|&a, &b| charges[b].kept.total_cmp(&charges[a].kept));
            tie.drain(1..).for_each(|net| charges[net].kept = 0.0);
        }
        tie.into_iter().for_each(|net| charges[net] = Charge { kept, peers, ..charges[net] });
    }
    for (net, charge) in charges.iter_mut().enumerate() {
        // An X that is never overwritten also differs all the time, but it is not noise.
        let is_plain = charge.event.is_some_and(|id| {
            let event = &case.events[id];
            event.counts() && (event.nature == Nature::Values || case.nets[net].onset != Some(id))
        });
        let discounts = [
            (is_plain && !is_known(net) && case.is_steady(net), STEADY),
            (drivers.is_some_and(|drivers| drivers.is_outside(net)), OUTSIDE_DESIGN),
            (case.nets[net].excuse.is_some(), DIFFERS_WHEN_PASSING),
        ];
        charge.score =
            discounts.iter().filter(|(applies, _)| *applies).fold(charge.kept, |score, (_, left)| score * left);
    }
    // A net that diverges later may be an effect of an earlier suspect, through a path that was missed.
    let is_rival = |&net: &usize| {
        let is_plain = charges[net].event.is_some_and(|id| case.events[id].counts());
        is_plain && charges[net].score >= LEADING_HARM && !case.is_steady(net)
    };
    let rivals: BTreeSet<_> = (0..charges.len()).filter(is_rival).map(|net| case.since(net)).collect();
    for (net, charge) in charges.iter_mut().enumerate() {
        let start = charge.event.map_or(0, |id| case.events[id].start).min(case.since(net));
        charge.score *= AFTER_RIVAL.powi(rivals.range(..start).take(MOST_RIVALS).count() as i32);
    }
    charges
}

struct Ruling {
    standing: Standing,
    event: Option<EventId>,
    why: String,
}

struct Bench<'a> {
    case: &'a Case<'a>,
    credit: &'a Credit,
    drivers: Option<&'a Drivers<'a>>,
    story: Story<'a>,
}

impl Bench<'_> {
    fn accuse(&self, id: EventId, peers: usize) -> Ruling {
        let (case, event) = (self.case, &self.case.events[id]);
        let is_known = self.drivers.is_some_and(|drivers| drivers.knows(event.net));
        let (standing, opening) = match (case.alignment.slipping_at(event.start), event.nature) {
            (Some(drift), _) => (Standing::Drift, format!("the bad run is {} from here", drift.words())),
            (_, Nature::BadUnknown) if is_known => {
                (Standing::Unknown, "the X starts here: none of its drivers differs".into())
            }
            (_, Nature::BadUnknown) => {
                (Standing::Unknown, "X in the bad run only, with no earlier X to explain it".into())
            }
            _ if is_known => (Standing::Open, "differs while none of its drivers does".into()),
            _ if self.drivers.is_some_and(|drivers| drivers.is_outside(event.net)) => {
                (Standing::Open, "differs outside the design".into())
            }
            _ => (Standing::Open, "no earlier difference is likely to explain it".into()),
        };
        let mut clauses = vec![opening];
        let verb = if is_known { "explains" } else { "is followed by" };
        clauses.extend(self.story.spread(id).map(|others| format!("it {verb} {others}")));
        clauses
            .extend((case.has_failure && self.story.reaches_failure(id)).then(|| "it leads to the failure".to_owned()));
        clauses.extend((peers > 1).then(|| format!("{} part at the same time", counted(peers, "net"))));
        let since = case.since(event.net);
        clauses.extend((since < event.start).then(|| format!("it first differs at {}", case.time_text(since))));
        let (standing, why) = match case.nets[event.net].excuse.map(excused) {
            Some((standing, excuse)) => (standing, format!("{excuse}, but {}", clauses.join("; "))),
            None => (standing, clauses.join("; ")),
        };
        Ruling { standing, event: Some(id), why }
    }

    fn clear(&self, net: usize, rulings: &[Option<Ruling>]) -> Ruling {
        let (case, own) = (self.case, &self.case.nets[net]);
        let event = own.onset.or(own.events.clone().next());
        let is_x_in_good = |event: &Event| event.nature == Nature::GoodUnknown && !event.is_slipping;
        let (standing, why) = match (own.excuse, own.onset) {
            (Some(excuse), _) => excused(excuse),
            (None, Some(onset)) => self.explain(net, onset, rulings),
            _ if case.events[own.events.clone()].iter().any(is_x_in_good) => {
                (Standing::Noise, "differs only where the good run, which passed, has X".to_owned())
            }
            _ if !case.span.contains(&own.difference.first) => {
                (Standing::Follows, "differs only outside the time that was judged".to_owned())
            }
            _ => (Standing::Drift, "agrees once the runs are realigned".to_owned()),
        };
        Ruling { standing, event, why }
    }

    fn explain(&self, net: usize, onset: EventId, rulings: &[Option<Ruling>]) -> (Standing, String) {
        let case = self.case;
        let causes = self.credit.0.get(&onset).map_or(&[][..], |account| &account.causes);
        let likeliest = causes.iter().max_by(|a, b| a.share.total_cmp(&b.share));
        if let Some(cause) = likeliest.filter(|_| causes.iter().map(|cause| cause.share).sum::<f32>() > 0.7) {
            let leader = case.events[cause.event].net;
            if leader == net {
                return (Standing::Follows, "keeps a difference from before".to_owned());
            }
            let is_harmless = |standing: &Standing| matches!(standing, Standing::Noise | Standing::Dismissed);
            let standing = rulings[leader].as_ref().map(|ruling| ruling.standing).filter(is_harmless);
            let why = format!("follows {}", case.nets[leader].difference.signal);
            return (standing.map_or(Standing::Follows, |_| Standing::Noise), why);
        }
        let end = case.events[case.nets[net].events.end - 1].end;
        match case.events[onset].nature {
            _ if end < case.span.end && !case.is_steady(net)
                || end.saturating_add(case.period.saturating_mul(2)) < case.span.end =>
            {
                (Standing::Healed, format!("healed at {}, with little or no effect", case.time_text(end)))
            }
            _ if case.is_steady(net) => {
                (Standing::Noise, "differs most of the time, with little or no effect".to_owned())
            }
            Nature::BadUnknown => (Standing::Unknown, "X in the bad run only, and still so at the end".to_owned()),
            _ => (Standing::Open, "still differs at the end".to_owned()),
        }
    }
}
