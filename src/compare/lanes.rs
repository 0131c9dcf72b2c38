//! Groups the matched names that stand for the same nets in both runs. Such a group is a lane, and is compared once.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{BAD, GOOD, MatchId, Pair, Unrecorded};
use crate::wave::{Hierarchy, NetId, Playhead, SignalId};

pub type LaneId = u32;

/// What a change of a net affects.
#[derive(Clone, Copy)]
pub struct NetLink {
    /// The one net of the other run that it is compared with, or [`NetLink::INDIRECT`].
    pub counterpart: NetId,
    /// The net's lane. For an indirect link, it is an index into [`LaneTable::indirect`].
    pub lane: LaneId,
}

impl NetLink {
    pub const INDIRECT: NetId = NetId::MAX;
    const UNUSED: NetLink = NetLink { counterpart: NetLink::INDIRECT, lane: 0 };
}

pub struct LaneTable {
    /// One of the names of each lane.
    pub signals: Vec<[SignalId; 2]>,
    /// Whether each lane is one net in both runs.
    pub is_whole: Vec<bool>,
    /// Each match, with its lane.
    members: Vec<(MatchId, LaneId)>,
    /// The link of each net of each run.
    pub links: [Vec<NetLink>; 2],
    /// The lanes of nets that are in several, or in a vector that the runs split differently. The first list is empty.
    pub indirect: Vec<Vec<LaneId>>,
}

impl LaneTable {
    pub fn among(pair: &Pair, ids: &[MatchId]) -> LaneTable {
        let hierarchies = pair.waves.each_ref().map(|wave| wave.hierarchy());
        let mut lanes = LaneTable {
            signals: Vec::new(),
            is_whole: Vec::new(),
            members: Vec::with_capacity(ids.len()),
            links: hierarchies.map(|hierarchy| vec![NetLink::UNUSED; hierarchy.net_count()]),
            indirect: vec![Vec::new()],
        };
        let mut known =
            FxHashMap::with_capacity_and_hasher(hierarchies[BAD].net_count().min(ids.len()), Default::default());
        for &id in ids {
            let signals = pair.signals(id);
            let parts = [GOOD, BAD].map(|side| hierarchies[side].parts(signals[side]));
            let lane = *known.entry(parts).or_insert_with(|| lanes.add(signals, parts, hierarchies));
            lanes.members.push((id, lane));
        }
        lanes
    }

    /// For each run, the nets to read: those of the lanes, and of the `probed` signals of the bad run.
    pub fn wanted(&self, pair: &Pair, probed: &[Option<SignalId>]) -> [Vec<bool>; 2] {
        [GOOD, BAD].map(|side| {
            let probed = probed.iter().flatten().copied().filter(|_| side == BAD);
            pair.waves[side].hierarchy().nets_of(self.signals.iter().map(|signals| signals[side]).chain(probed))
        })
    }

    /// Moves the changed nets of `side` that need a closer look to the front, and counts them. A net needs none if it
    /// and its counterpart are short values and `is_as_before(lane, they_differ)`. That is nearly always so, and having
    /// no branch on it lets the loads of many nets overlap.
    #[inline(never)]
    pub fn sift(&self, heads: &mut [Playhead; 2], side: usize, is_as_before: impl Fn(usize, bool) -> bool) -> usize {
        let ([good, bad], links) = (heads, &self.links[side][..]);
        let (head, other) = if side == GOOD { (good, bad) } else { (bad, good) };
        let (ours, theirs) = (&head.state.cells[..links.len()], &other.state.cells[..]);
        let (nets, mut count) = (&mut head.touched[..], 0);
        for index in 0..nets.len() {
            let net = nets[index];
            let (NetLink { counterpart, lane }, ours) = (links[net as usize], ours[net as usize]);
            let is_passed = theirs.get(counterpart as usize).is_some_and(|&theirs| {
                ours.is_short_value() & theirs.is_short_value() & is_as_before(lane as usize, ours.differs_from(theirs))
            });
            nets[count] = net;
            count += usize::from(!is_passed);
        }
        count
    }

    /// The matches of the lanes that have a `first` time at which only one run recorded them.
    pub fn unrecorded(&self, first: impl Fn(usize) -> Option<u64>) -> Vec<Unrecorded> {
        self.members.iter().filter_map(|&(id, lane)| Some(Unrecorded { id, first: first(lane as usize)? })).collect()
    }

    fn add(&mut self, signals: [SignalId; 2], parts: [&[NetId]; 2], hierarchies: [&Hierarchy; 2]) -> LaneId {
        let lane = self.signals.len() as LaneId;
        self.signals.push(signals);
        let is_whole = parts.iter().all(|parts| parts.len() == 1);
        self.is_whole.push(is_whole);
        let widths = |side: usize| parts[side].iter().map(move |&net| hierarchies[side].net_width(net));
        let nets_line_up = is_whole || widths(GOOD).eq(widths(BAD));
        for side in [GOOD, BAD] {
            for (index, &net) in parts[side].iter().enumerate() {
                let link = &mut self.links[side][net as usize];
                let is_unused = link.counterpart == NetLink::INDIRECT && link.lane == 0;
                if is_unused && nets_line_up {
                    *link = NetLink { counterpart: parts[1 - side][index], lane };
                    continue;
                }
                if is_unused || link.counterpart != NetLink::INDIRECT {
                    self.indirect.push(if is_unused { Vec::new() } else { vec![link.lane] });
                    *link = NetLink { counterpart: NetLink::INDIRECT, lane: self.indirect.len() as LaneId - 1 };
                }
                self.indirect[link.lane as usize].push(lane);
            }
        }
        lane
    }
}

pub struct LaneNames {
    pub lane: usize,
    pub id: MatchId,
    pub signal: String,
    pub aliases: Vec<String>,
}

impl Pair {
    /// Names the wanted lanes, in order. A net is named after the variable that drives it, or else has its shortest
    /// name.
    pub(super) fn name_lanes(&self, lanes: &LaneTable, is_wanted: impl Fn(usize) -> bool) -> Vec<LaneNames> {
        let wanted: Vec<_> = lanes.members.iter().filter(|(_, lane)| is_wanted(*lane as usize)).collect();
        let rank = |&(id, lane)| {
            let name = self.name(id);
            (lane as usize, !self.bad().hierarchy().is_variable(self.bad_signal(id)), name.len(), name, id)
        };
        let mut names: Vec<_> = wanted.into_par_iter().map(rank).collect();
        names.par_sort_unstable();
        let mut named: Vec<LaneNames> = Vec::new();
        for (lane, _, _, signal, id) in names {
            match named.last_mut() {
                Some(last) if last.lane == lane => last.aliases.push(signal),
                _ => named.push(LaneNames { lane, id, signal, aliases: Vec::new() }),
            }
        }
        named
    }
}
