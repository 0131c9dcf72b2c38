//! Groups matched names that stand for the same nets in both runs, so that each group is compared once.

use rustc_hash::FxHashMap;

use super::{BAD, GOOD, Pair};
use crate::wave::{Hierarchy, NetId, SignalId};

pub type LaneId = u32;

/// What a change of a net affects.
#[derive(Clone, Copy)]
pub struct Link {
    /// The one net of the other run that it is compared with, or [`Link::INDIRECT`].
    pub twin: NetId,
    /// Its lane; if indirect, its place in [`Lanes::indirect`].
    pub lane: LaneId,
}

impl Link {
    pub const INDIRECT: NetId = NetId::MAX;
    const UNUSED: Link = Link { twin: Link::INDIRECT, lane: 0 };
}

pub struct Lanes {
    /// One of the names of each lane.
    pub signals: Vec<[SignalId; 2]>,
    /// Whether each lane is one net in both runs.
    pub is_whole: Vec<bool>,
    /// The lane of each match.
    pub of_match: Vec<LaneId>,
    /// For each net of each run.
    pub links: [Vec<Link>; 2],
    /// The lanes of nets that are in several, or in a vector that the runs split differently. The first list is empty.
    pub indirect: Vec<Vec<LaneId>>,
}

impl Lanes {
    pub fn new(pair: &Pair) -> Lanes {
        let hierarchies = pair.waves.each_ref().map(|wave| wave.hierarchy());
        let mut lanes = Lanes {
            signals: Vec::new(),
            is_whole: Vec::new(),
            of_match: Vec::with_capacity(pair.matches.len()),
            links: hierarchies.map(|hierarchy| vec![Link::UNUSED; hierarchy.net_count()]),
            indirect: vec![Vec::new()],
        };
        let mut known = FxHashMap::with_capacity_and_hasher(hierarchies[BAD].net_count(), Default::default());
        for &signals in &pair.matches {
            let parts = [GOOD, BAD].map(|side| hierarchies[side].parts(signals[side]));
            let lane = *known.entry(parts).or_insert_with(|| lanes.add(signals, parts, hierarchies));
            lanes.of_match.push(lane);
        }
        lanes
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
                let is_unused = link.twin == Link::INDIRECT && link.lane == 0;
                if is_unused && nets_line_up {
                    *link = Link { twin: parts[1 - side][index], lane };
                    continue;
                }
                if is_unused || link.twin != Link::INDIRECT {
                    self.indirect.push(if is_unused { Vec::new() } else { vec![link.lane] });
                    *link = Link { twin: Link::INDIRECT, lane: self.indirect.len() as LaneId - 1 };
                }
                self.indirect[link.lane as usize].push(lane);
            }
        }
        lane
    }
}
