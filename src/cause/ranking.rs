//! Gives each net its standing, a reason and a rank.

use std::cmp::Reverse;

use super::backtrace::Backtrace;
use super::fan_in::FanInTracer;
use super::mismatch_events::{EventId, EventTable, MismatchEvent, MismatchKind};
use super::propagation::Propagation;
use super::scores::scores;
use super::{KnownNoise, Suspect, SuspectStanding};
use crate::base::text::counted;
use crate::compare::Difference;
use crate::wave::split_path;

/// A net is a leading suspect if it has this share of the best score, and more weight than merely differing gives.
const LEADING_SHARE: f32 = 0.08;
const LEADING_SHARE_WITHOUT_RTL: f32 = 0.03;
const LEADING_HARM: f32 = 1.3;
/// Only this many suspects get a propagation path and a source line.
const MAX_EXPLAINED: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Leading,
    Rest(SuspectStanding),
}

impl Tier {
    pub fn of(standing: SuspectStanding) -> Tier {
        Tier::Rest(standing.max(SuspectStanding::Open))
    }
}

pub struct ScoredSuspect {
    pub tier: Tier,
    pub score: f32,
    /// Suspects with equal scores are ordered by this time.
    pub since: u64,
    pub suspect: Suspect,
}

pub fn standing_of_noise(known_noise: KnownNoise) -> (SuspectStanding, String) {
    match known_noise {
        KnownNoise::Dismissed => {
            (SuspectStanding::Dismissed, "is in the ignore file, or belongs to a library".to_owned())
        }
        KnownNoise::DiffersWhenPassing => (SuspectStanding::Noise, "also differs in the pair that passed".to_owned()),
    }
}

impl Suspect {
    /// A suspect at the time of its first difference, with no rank yet.
    pub(super) fn new(difference: &Difference, standing: SuspectStanding, why: String) -> Suspect {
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
pub fn in_order(mut scored: Vec<ScoredSuspect>) -> Vec<Suspect> {
    let key = |each: &ScoredSuspect| (each.tier, Reverse(each.score.to_bits()), each.since);
    scored.sort_by_cached_key(key);
    let mut rank = 1;
    for tie in scored.chunk_by_mut(|a, b| key(a) == key(b)) {
        tie.iter_mut().for_each(|each| each.suspect.rank = rank);
        rank += tie.len();
    }
    scored.into_iter().map(|each| each.suspect).collect()
}

/// Scores each net of `table`.
pub fn suspects(table: &EventTable, trace: &Backtrace, fan_in: Option<&FanInTracer>) -> Vec<ScoredSuspect> {
    let scores = scores(table, trace, fan_in);
    let best = scores.iter().map(|net_score| net_score.score).fold(0.0, f32::max);
    let share = if fan_in.is_some() { LEADING_SHARE } else { LEADING_SHARE_WITHOUT_RTL };
    let is_leading = |net: usize| scores[net].kept >= LEADING_HARM && scores[net].score >= best * share;
    let classifier = Classifier { table, trace, fan_in, propagation: Propagation::new(table, trace, fan_in) };

    // A cause is classified before its effects, because they may inherit its standing.
    let mut nets: Vec<_> = (0..table.nets.len()).collect();
    nets.sort_by_key(|&net| (!is_leading(net), table.since(net).min(table.nets[net].difference.first)));
    let mut classes: Vec<Option<SuspectClass>> = table.nets.iter().map(|_| None).collect();
    for &net in &nets {
        let class = match scores[net].event.filter(|_| is_leading(net)) {
            Some(event) => classifier.classify_leading(event, scores[net].peers),
            None => classifier.classify_other(net, &classes),
        };
        classes[net] = Some(class);
    }

    nets.sort_by_key(|&net| Reverse((is_leading(net), scores[net].score.to_bits(), scores[net].lead.to_bits())));
    let score_net = |(place, net): (usize, usize)| {
        let SuspectClass { standing, event, why } = classes[net].take()?;
        let mut suspect = Suspect::new(table.nets[net].difference, standing, why);
        if let Some(id) = event {
            (suspect.time, [suspect.good, suspect.bad]) = (table.events[id].start, table.values(id));
            suspect.chain = if place < MAX_EXPLAINED { classifier.propagation.chain(id) } else { Vec::new() };
            suspect.source = suspect.chain.first().and_then(|step| step.source.clone());
        }
        if let Some(module) = fan_in.and_then(|fan_in| fan_in.module(net)) {
            suspect.module = module.to_owned();
        }
        if !is_leading(net) {
            return Some(ScoredSuspect { tier: Tier::of(standing), score: 0.0, since: suspect.time, suspect });
        }
        let since = if standing == SuspectStanding::Drift { suspect.time } else { table.since(net) };
        Some(ScoredSuspect { tier: Tier::Leading, score: scores[net].score, since, suspect })
    };
    nets.into_iter().enumerate().filter_map(score_net).collect()
}

struct SuspectClass {
    standing: SuspectStanding,
    event: Option<EventId>,
    why: String,
}

struct Classifier<'a> {
    table: &'a EventTable<'a>,
    trace: &'a Backtrace,
    fan_in: Option<&'a FanInTracer<'a>>,
    propagation: Propagation<'a>,
}

impl Classifier<'_> {
    fn classify_leading(&self, id: EventId, peers: usize) -> SuspectClass {
        let (table, event) = (self.table, &self.table.events[id]);
        let is_known = self.fan_in.is_some_and(|fan_in| fan_in.knows(event.net));
        let (standing, opening) = match (table.alignment.slipping_at(event.start), event.kind) {
            (Some(drift), _) => (SuspectStanding::Drift, format!("the bad run is {} from here", drift.words())),
            (_, MismatchKind::BadUnknown) if is_known => {
                (SuspectStanding::Unknown, "the X starts here: nothing in its fan-in differs".into())
            }
            (_, MismatchKind::BadUnknown) => {
                (SuspectStanding::Unknown, "X in the bad run only, with no earlier X to explain it".into())
            }
            _ if is_known => (SuspectStanding::Open, "differs while nothing in its fan-in does".into()),
            _ if self.fan_in.is_some_and(|fan_in| fan_in.is_outside(event.net)) => {
                (SuspectStanding::Open, "differs outside the design".into())
            }
            _ => (SuspectStanding::Open, "no earlier difference is likely to explain it".into()),
        };
        let mut clauses = vec![opening];
        let verb = if is_known { "explains" } else { "is followed by" };
        clauses.extend(self.propagation.spread(id).map(|others| format!("it {verb} {others}")));
        clauses.extend(
            (table.has_failure && self.propagation.reaches_failure(id)).then(|| "it leads to the failure".to_owned()),
        );
        clauses.extend((peers > 1).then(|| format!("{} diverge at the same time", counted(peers, "net"))));
        let since = table.since(event.net);
        clauses.extend((since < event.start).then(|| format!("it first differs at {}", table.time_text(since))));
        let (standing, why) = match table.nets[event.net].known_noise.map(standing_of_noise) {
            Some((standing, known_noise)) => (standing, format!("{known_noise}, but {}", clauses.join("; "))),
            None => (standing, clauses.join("; ")),
        };
        SuspectClass { standing, event: Some(id), why }
    }

    fn classify_other(&self, net: usize, classes: &[Option<SuspectClass>]) -> SuspectClass {
        let (table, own) = (self.table, &self.table.nets[net]);
        let event = own.onset.or(own.events.clone().next());
        let is_x_in_good = |event: &MismatchEvent| event.kind == MismatchKind::GoodUnknown && !event.is_slipping;
        let (standing, why) = match (own.known_noise, own.onset) {
            (Some(known_noise), _) => standing_of_noise(known_noise),
            (None, Some(onset)) => self.explain(net, onset, classes),
            _ if table.events[own.events.clone()].iter().any(is_x_in_good) => {
                (SuspectStanding::Noise, "differs only where the good run, which passed, has X".to_owned())
            }
            _ if !table.span.contains(&own.difference.first) || table.omitted.at(own.difference.first).is_some() => {
                (SuspectStanding::Follows, "differs only outside the time that was analysed".to_owned())
            }
            _ => (SuspectStanding::Drift, "agrees once the runs are realigned".to_owned()),
        };
        SuspectClass { standing, event, why }
    }

    fn explain(&self, net: usize, onset: EventId, classes: &[Option<SuspectClass>]) -> (SuspectStanding, String) {
        let table = self.table;
        let causes = self.trace.0.get(&onset).map_or(&[][..], |node| &node.causes);
        let likeliest = causes.iter().max_by(|a, b| a.share.total_cmp(&b.share));
        if let Some(cause) = likeliest.filter(|_| causes.iter().map(|cause| cause.share).sum::<f32>() > 0.7) {
            let leader = table.events[cause.event].net;
            if leader == net {
                return (SuspectStanding::Follows, "keeps a difference from before".to_owned());
            }
            let is_harmless =
                |standing: &SuspectStanding| matches!(standing, SuspectStanding::Noise | SuspectStanding::Dismissed);
            let standing = classes[leader].as_ref().map(|class| class.standing).filter(is_harmless);
            let why = format!("follows {}", table.nets[leader].difference.signal);
            return (standing.map_or(SuspectStanding::Follows, |_| SuspectStanding::Noise), why);
        }
        let end = table.events[table.nets[net].events.end - 1].end;
        match table.events[onset].kind {
            _ if end < table.span.end && !table.is_steady(net)
                || end.saturating_add(table.period.saturating_mul(2)) < table.span.end =>
            {
                (
                    SuspectStanding::Healed,
                    format!("matches again at {}, with little or no effect", table.time_text(end)),
                )
            }
            _ if table.is_steady(net) => {
                (SuspectStanding::Noise, "differs most of the time, with little or no effect".to_owned())
            }
            MismatchKind::BadUnknown => {
                (SuspectStanding::Unknown, "X in the bad run only, and still so at the end".to_owned())
            }
            _ => (SuspectStanding::Open, "still differs at the end".to_owned()),
        }
    }
}
