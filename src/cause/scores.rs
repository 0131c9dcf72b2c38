//! Scores each net by the weight that it kept, and by how well it fits the usual course of a bug.
//!
//! The factors were fitted on bugs planted in six designs, with and without harmless edits beside them.

use rustc_hash::FxHashMap;

use super::KnownNoise;
use super::backtrace::Backtrace;
use super::fan_in::FanInTracer;
use super::mismatch_events::{EventId, EventTable, MismatchKind};

/// The factors for a net that always differs, that the testbench drives, or that differs in a passing pair.
const STEADY: f32 = 0.5;
const OUTSIDE_DESIGN: f32 = 0.3;
const DIFFERS_WHEN_PASSING: f32 = 0.1;
/// The factor for an X that is there from the start and is gone by the failure, as in a register that needs no reset.
const CLEARED_UNKNOWN: f32 = 0.1;
/// The factor for a net that kept this much of the weight of the values that the error quotes.
const EXPLAINS_MESSAGE: f32 = 4.0;
const MIN_QUOTED_WEIGHT: f32 = 2.0;
/// Without the RTL, the first nets to diverge after the start get this much more, since their effects may be missed.
const FIRST_TO_DIVERGE: f32 = 4.0;
/// Of nets that diverge together, one that holds its own value is this much likelier to be the source.
const VARIABLE: f32 = 10.0;
/// What each further net that diverges at the same time is taken to repeat of the weight of the first.
const REPEATED_WEIGHT: f32 = 0.8;
/// If more nets than this fall out of step at once, one of them represents the drift.
const DRIFT_TIE: usize = 3;

#[derive(Clone, Copy)]
pub struct NetScore {
    /// The event that kept most weight. It is `None` if the net differs only through a drift, and so has no event.
    pub event: Option<EventId>,
    /// The weight that it kept together with its peers.
    pub kept: f32,
    pub score: f32,
    /// How many nets diverge together with it, itself included.
    pub peers: usize,
    /// How likely it is to drive those peers.
    pub lead: f32,
}

pub fn scores(table: &EventTable, trace: &Backtrace, fan_in: Option<&FanInTracer>) -> Vec<NetScore> {
    let weights = |net: usize| table.nets[net].events.clone().filter_map(|id| trace.0.get(&id));
    let alone = |net: usize| {
        let (own, kept_by) = (&table.nets[net], |id: &EventId| trace.0.get(id).map_or(0.0, |node| node.kept.all));
        let event = own.events.clone().rev().max_by(|a, b| kept_by(a).total_cmp(&kept_by(b)));
        let is_dismissed = own.known_noise == Some(KnownNoise::Dismissed);
        let kept = if is_dismissed { 0.0 } else { weights(net).fold(0.0, |sum, node| sum + node.kept.all) };
        // Logic changes whenever any of its inputs does, so the source is the quieter net.
        let activity = (table.tracks[net].bad.times().len() as f32 + 2.0).sqrt();
        let lead = kept / activity * if table.pair.is_variable(own.difference.id) { VARIABLE } else { 1.0 };
        NetScore { event, kept, score: kept, peers: 1, lead }
    };
    let mut scores: Vec<_> = (0..table.nets.len()).map(alone).collect();
    let mut onsets: Vec<_> = (0..scores.len()).map(|net| table.since(net)).collect();
    onsets.retain(|&onset| onset > table.initial_end && onset < u64::MAX);
    onsets.sort_unstable();
    onsets.dedup();
    pool_peers(table, &mut scores, fan_in.is_some(), onsets.first().copied());

    for (net, NetScore { event, score, .. }) in scores.iter_mut().enumerate() {
        let Some(id) = *event else { continue };
        let (own, event, since) = (&table.nets[net], &table.events[id], table.since(net));
        // An X that is never overwritten also differs all the time, but it is not noise.
        let is_plain = event.counts() && (event.kind == MismatchKind::Values || own.onset != Some(id));
        let is_known = fan_in.is_some_and(|fan_in| fan_in.knows(net));
        let is_cleared = table.events[own.events.end - 1].end < table.sampled_from();
        let factors = [
            (is_plain && !is_known && table.is_steady(net), STEADY),
            (fan_in.is_some_and(|fan_in| fan_in.is_outside(net)), OUTSIDE_DESIGN),
            (own.known_noise.is_some(), DIFFERS_WHEN_PASSING),
            (event.kind == MismatchKind::BadUnknown && since <= table.initial_end && is_cleared, CLEARED_UNKNOWN),
            (weights(net).map(|node| node.kept.quoted).sum::<f32>() > MIN_QUOTED_WEIGHT, EXPLAINS_MESSAGE),
        ];
        *score *= factors.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product::<f32>();
        // The more has gone wrong before, the likelier it is that this is an effect, through a path that was missed.
        let place = 1.0 + onsets.partition_point(|&onset| onset < event.start.min(since)) as f32;
        *score /= if fan_in.is_some() { place.sqrt() } else { place };
    }
    scores
}

/// Nets that fall out of step together share their weight. Without the RTL so do all that diverge together, since nothing
/// shows for sure which of them drives the others.
fn pool_peers(table: &EventTable, scores: &mut [NetScore], has_rtl: bool, first_onset: Option<u64>) {
    let mut groups = FxHashMap::<_, Vec<usize>>::default();
    for (net, net_score) in scores.iter().enumerate().filter(|(_, net_score)| net_score.kept > 0.0) {
        let Some(event) = net_score.event.map(|id| &table.events[id]) else { continue };
        match event.is_slipping {
            _ if table.nets[net].known_noise.is_some() || event.kind == MismatchKind::GoodUnknown => {}
            true => groups.entry((event.start, None)).or_default().push(net),
            false if !has_rtl => groups.entry((table.since(net), Some(event.kind))).or_default().push(net),
            false => {}
        }
    }
    for ((since, kind), mut group) in groups {
        let (peers, total): (_, f32) = (group.len(), group.iter().map(|&net| scores[net].kept).sum());
        if kind.is_none() {
            group.sort_by(|&a, &b| scores[b].kept.total_cmp(&scores[a].kept));
            for (place, &net) in group.iter().enumerate() {
                let kept = if place == 0 || peers <= DRIFT_TIE { total } else { 0.0 };
                scores[net] = NetScore { kept, score: kept, peers, ..scores[net] };
            }
            continue;
        }
        let most = group.iter().map(|&net| scores[net].kept).fold(0.0, f32::max);
        let bonus = if Some(since) == first_onset { FIRST_TO_DIVERGE } else { 0.0 };
        let kept = most.max(total - (peers - 1) as f32 * REPEATED_WEIGHT) + bonus;
        let mut leads: Vec<_> = group.iter().map(|&net| scores[net].lead).collect();
        leads.sort_by(|a, b| b.total_cmp(a));
        // Only one of them is the source, so the others must not crowd out the next group.
        for net in group {
            let place = 1 + leads.partition_point(|&lead| lead > scores[net].lead);
            scores[net] = NetScore { kept, score: kept / (peers as f32).sqrt() / place as f32, peers, ..scores[net] };
        }
    }
}
