//! Matches the signals of two waveforms by name, under top scopes that may differ in name or depth.

use rustc_hash::FxHashMap;

use super::{BAD, GOOD};
use crate::wave::{Hierarchy, ScopeId, SignalId};

/// How far down a top scope is looked for.
const MAX_TOP_DEPTH: usize = 6;

pub struct Matching {
    /// In the bad run's order.
    pub signals: Vec<[SignalId; 2]>,
    /// Scopes with different paths that were taken to be the same.
    pub tops: Option<[ScopeId; 2]>,
}

pub fn match_names(hierarchies: [&Hierarchy; 2]) -> Matching {
    let [good, bad] = hierarchies;
    if good == bad {
        return Matching { signals: signals(bad).map(|signal| [signal; 2]).collect(), tops: None };
    }
    let index = Index::new(good);
    let by_path = index.partners(bad, [0, 0]).collect::<Vec<_>>();
    if by_path.len() == good.signal_count().min(bad.signal_count()) {
        return Matching { signals: by_path, tops: None };
    }

    // Of tops that match equally many names, the outermost win.
    let [good_trunk, bad_trunk] = hierarchies.map(trunk);
    let (mut most, mut tops) = (by_path.len(), None);
    for &(good_top, good_size) in &good_trunk {
        for &(bad_top, bad_size) in &bad_trunk {
            if good_size.min(bad_size) > most {
                let count = index.partners(bad, [good_top, bad_top]).count();
                if count > most {
                    (most, tops) = (count, Some([good_top, bad_top]));
                }
            }
        }
    }
    let Some(scopes) = tops else { return Matching { signals: by_path, tops } };

    // What lies outside the tops, such as a testbench around a renamed instance, still matches by its path.
    let mut taken = hierarchies.map(|hierarchy| vec![false; hierarchy.signal_count()]);
    let mut take = |pair: &[SignalId; 2]| {
        let is_free = [GOOD, BAD].iter().all(|&side| !taken[side][pair[side].0 as usize]);
        if is_free {
            [GOOD, BAD].iter().for_each(|&side| taken[side][pair[side].0 as usize] = true);
        }
        is_free
    };
    let mut signals: Vec<_> = index.partners(bad, scopes).chain(by_path).filter(&mut take).collect();
    signals.sort_unstable_by_key(|pair| pair[BAD]);
    Matching { signals, tops }
}

fn signals(hierarchy: &Hierarchy) -> impl Iterator<Item = SignalId> + use<> {
    (0..hierarchy.signal_count() as u32).map(SignalId)
}

/// The root, its child with the most signals below it, that one's, and so on; each with its count of signals.
fn trunk(hierarchy: &Hierarchy) -> Vec<(ScopeId, usize)> {
    let scopes = hierarchy.scopes();
    let mut sizes = vec![0; scopes.len()];
    signals(hierarchy).for_each(|signal| sizes[hierarchy.scope_of(signal) as usize] += 1);
    let mut largest_child: Vec<Option<usize>> = vec![None; scopes.len()];
    for scope in (1..scopes.len()).rev() {
        let parent = scopes[scope].parent as usize;
        sizes[parent] += sizes[scope];
        if largest_child[parent].is_none_or(|other| sizes[scope] >= sizes[other]) {
            largest_child[parent] = Some(scope);
        }
    }
    let chain = std::iter::successors(Some(0), |&scope| largest_child[scope]);
    chain.take(MAX_TOP_DEPTH + 1).map(|scope| (scope as ScopeId, sizes[scope])).collect()
}

/// The good run's scopes and signals, by their scope and name.
struct Index<'a> {
    scopes: FxHashMap<(ScopeId, &'a str), ScopeId>,
    signals: FxHashMap<(ScopeId, &'a str), SignalId>,
}

impl<'a> Index<'a> {
    fn new(good: &'a Hierarchy) -> Index<'a> {
        Index {
            scopes: good
                .scopes()
                .iter()
                .zip(0..)
                .skip(1)
                .map(|(scope, id)| ((scope.parent, &*scope.name), id))
                .collect(),
            signals: signals(good).map(|signal| ((good.scope_of(signal), good.leaf(signal)), signal)).collect(),
        }
    }

    /// The signals that have the same path below the two `tops`.
    fn partners(&self, bad: &'a Hierarchy, tops: [ScopeId; 2]) -> impl Iterator<Item = [SignalId; 2]> {
        let mut twins = vec![None; bad.scopes().len()];
        twins[tops[BAD] as usize] = Some(tops[GOOD]);
        for (id, scope) in bad.scopes().iter().enumerate().skip(tops[BAD] as usize + 1) {
            twins[id] =
                twins[scope.parent as usize].and_then(|parent| self.scopes.get(&(parent, &*scope.name)).copied());
        }
        signals(bad).filter_map(move |signal| {
            let scope = twins[bad.scope_of(signal) as usize]?;
            Some([*self.signals.get(&(scope, bad.leaf(signal)))?, signal])
        })
    }
}
