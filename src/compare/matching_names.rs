//! Matches the signals of two waveforms by name, under top scopes that may differ in name or depth.

use rustc_hash::FxHashMap;

use super::{BAD, GOOD, NameMapping};
use crate::wave::{Hierarchy, ScopeId, SignalId, Wave, WaveError};

/// How far down a top scope is looked for.
const MAX_TOP_DEPTH: usize = 6;

pub struct Matching {
    /// The matched signals, in the bad run's order.
    pub signals: Vec<[SignalId; 2]>,
    /// Scopes with different paths that were taken to be the same.
    pub tops: Option<[ScopeId; 2]>,
}

/// Whatever `maps` name is matched only as they say, innermost first. The rest is matched by path.
pub fn match_names(waves: [&Wave; 2], maps: &[NameMapping]) -> Result<Matching, WaveError> {
    let hierarchies = waves.map(Wave::hierarchy);
    let by_path = match_by_path(hierarchies);
    if maps.is_empty() {
        return Ok(by_path);
    }
    let (index, mut taken, mut matched) =
        (NameIndex::new(hierarchies[GOOD]), MatchedSignals::new(hierarchies), Vec::new());
    let mut scope_pairs = Vec::new();
    for map in maps {
        match [waves[GOOD].find(&map.good), waves[BAD].find(&map.bad)] {
            [Some(good), Some(bad)] => matched.extend(Some([good, bad]).filter(|pair| taken.take(pair))),
            _ => scope_pairs.push([mapped_scope(waves[GOOD], &map.good)?, mapped_scope(waves[BAD], &map.bad)?]),
        }
    }
    scope_pairs.sort_by_key(|scopes| std::cmp::Reverse(hierarchies[BAD].ancestry(scopes[BAD]).count()));
    for scopes in scope_pairs {
        matched.extend(index.same_paths(hierarchies[BAD], scopes).filter(|pair| taken.take(pair)));
        for side in [GOOD, BAD] {
            taken.close(side, hierarchies[side], scopes[side]);
        }
    }
    let mapped = matched.len();
    matched.extend(by_path.signals.into_iter().filter(|pair| taken.take(pair)));
    let tops = by_path.tops.filter(|_| matched.len() > mapped);
    matched.sort_unstable_by_key(|pair| pair[BAD]);
    Ok(Matching { signals: matched, tops })
}

fn mapped_scope(wave: &Wave, typed: &str) -> Result<ScopeId, WaveError> {
    let advice = "--map takes GOOD=BAD, as two scopes or as two signals";
    wave.scope(typed).map_err(|cause| WaveError::Lookup(format!("{cause}; {advice}")))
}

/// The signals of each run that are no longer free to be matched.
struct MatchedSignals([Vec<bool>; 2]);

impl MatchedSignals {
    fn new(hierarchies: [&Hierarchy; 2]) -> MatchedSignals {
        MatchedSignals(hierarchies.map(|hierarchy| vec![false; hierarchy.signal_count()]))
    }

    fn take(&mut self, pair: &[SignalId; 2]) -> bool {
        let is_free = [GOOD, BAD].iter().all(|&side| !self.0[side][pair[side].0 as usize]);
        if is_free {
            [GOOD, BAD].iter().for_each(|&side| self.0[side][pair[side].0 as usize] = true);
        }
        is_free
    }

    /// Marks every signal below `top` as taken.
    fn close(&mut self, side: usize, hierarchy: &Hierarchy, top: ScopeId) {
        let is_below = hierarchy.scopes_within(top);
        for (signal, taken) in hierarchy.signal_ids().zip(&mut self.0[side]) {
            *taken |= is_below[hierarchy.scope_of(signal) as usize];
        }
    }
}

fn match_by_path(hierarchies: [&Hierarchy; 2]) -> Matching {
    let [good, bad] = hierarchies;
    if good == bad {
        return Matching { signals: bad.signal_ids().map(|signal| [signal; 2]).collect(), tops: None };
    }
    let index = NameIndex::new(good);
    let by_path = index.same_paths(bad, [0, 0]).collect::<Vec<_>>();
    if by_path.len() == good.signal_count().min(bad.signal_count()) {
        return Matching { signals: by_path, tops: None };
    }

    // If several tops match equally many names, the outermost win.
    let [good_path, bad_path] = hierarchies.map(largest_path);
    let (mut most, mut tops) = (by_path.len(), None);
    for &(good_top, good_size) in &good_path {
        for &(bad_top, bad_size) in &bad_path {
            if good_size.min(bad_size) > most {
                let count = index.same_paths(bad, [good_top, bad_top]).count();
                if count > most {
                    (most, tops) = (count, Some([good_top, bad_top]));
                }
            }
        }
    }
    let Some(scopes) = tops else { return Matching { signals: by_path, tops } };

    // What lies outside the tops, such as a testbench around a renamed instance, still matches by its path.
    let mut taken = MatchedSignals::new(hierarchies);
    let mut signals: Vec<_> = index.same_paths(bad, scopes).chain(by_path).filter(|pair| taken.take(pair)).collect();
    signals.sort_unstable_by_key(|pair| pair[BAD]);
    Matching { signals, tops }
}

/// The path from the root through each largest child, with the number of signals below each scope.
fn largest_path(hierarchy: &Hierarchy) -> Vec<(ScopeId, usize)> {
    let scopes = hierarchy.scopes();
    let sizes = hierarchy.scope_sizes();
    let mut largest_child: Vec<Option<usize>> = vec![None; scopes.len()];
    for scope in (1..scopes.len()).rev() {
        let parent = scopes[scope].parent as usize;
        if largest_child[parent].is_none_or(|other| sizes[scope] >= sizes[other]) {
            largest_child[parent] = Some(scope);
        }
    }
    let chain = std::iter::successors(Some(0), |&scope| largest_child[scope]);
    chain.take(MAX_TOP_DEPTH + 1).map(|scope| (scope as ScopeId, sizes[scope])).collect()
}

/// The good run's scopes and signals, by their scope and name.
struct NameIndex<'a> {
    scopes: FxHashMap<(ScopeId, &'a str), ScopeId>,
    signals: FxHashMap<(ScopeId, &'a str), SignalId>,
}

impl<'a> NameIndex<'a> {
    fn new(good: &'a Hierarchy) -> NameIndex<'a> {
        NameIndex {
            scopes: good
                .scopes()
                .iter()
                .zip(0..)
                .skip(1)
                .map(|(scope, id)| ((scope.parent, &*scope.name), id))
                .collect(),
            signals: good.signal_ids().map(|signal| ((good.scope_of(signal), good.leaf(signal)), signal)).collect(),
        }
    }

    /// The signals that have the same path below the two `tops`.
    fn same_paths(&self, bad: &'a Hierarchy, tops: [ScopeId; 2]) -> impl Iterator<Item = [SignalId; 2]> {
        let mut counterparts = vec![None; bad.scopes().len()];
        counterparts[tops[BAD] as usize] = Some(tops[GOOD]);
        for (id, scope) in bad.scopes().iter().enumerate().skip(tops[BAD] as usize + 1) {
            counterparts[id] = counterparts[scope.parent as usize]
                .and_then(|parent| self.scopes.get(&(parent, &*scope.name)).copied());
        }
        bad.signal_ids().filter_map(move |signal| {
            let scope = counterparts[bad.scope_of(signal) as usize]?;
            Some([*self.signals.get(&(scope, bad.leaf(signal)))?, signal])
        })
    }
}
