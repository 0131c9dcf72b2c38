//! Finds signals by fuzzy name, or by glob.
//!
//! Every name gets a quick, rough rank. Only the best are then scored precisely, since nobody scrolls further.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use memchr::memmem::Finder;
use rayon::prelude::*;

use crate::base::glob::{SignalGlobs, has_wildcard};
use crate::io::{Cancelled, Progress};
use crate::session::{Side, Waves};

const NAMES_PER_TASK: usize = 4096;
const CLOSELY_SCORED: usize = 2000;

/// Names to search, numbered from 0. Neighbours mostly share a scope.
pub trait SearchedNames: Send + Sync + 'static {
    fn name_count(&self) -> usize;

    /// The name's scope, where 0 is the nameless root, and its last part.
    fn split_name(&self, number: u32) -> (u32, &str);

    fn scope_path(&self, scope: u32) -> String;
}

impl SearchedNames for Waves {
    fn name_count(&self) -> usize {
        self.signal_count()
    }

    fn split_name(&self, number: u32) -> (u32, &str) {
        let (hierarchy, signal) = (self.wave(Side::Bad).hierarchy(), self.signal_id(number));
        (hierarchy.scope_of(signal), hierarchy.leaf(signal))
    }

    fn scope_path(&self, scope: u32) -> String {
        self.wave(Side::Bad).hierarchy().scope_path(scope)
    }
}

/// What comes before the last part of each name in `scope`.
fn prefix(names: &impl SearchedNames, scope: u32) -> String {
    if scope == 0 { String::new() } else { names.scope_path(scope) + "." }
}

pub struct Picked {
    query: String,
    /// Best first.
    pub signals: Vec<u32>,
    /// The same signals in the order of their numbers, in which neighbours share a scope.
    in_order: Vec<u32>,
}

/// In lower case.
enum Pattern<'a> {
    Words(Vec<Finder<'a>>),
    Glob(SignalGlobs),
}

impl Picked {
    /// Each word of `query` must match. A query that extends the `earlier` one searches only that one's matches.
    pub fn find_among(
        names: &impl SearchedNames,
        query: String,
        earlier: Option<&Picked>,
        progress: &Progress,
    ) -> Result<Picked, Cancelled> {
        let all = || (0..names.name_count() as u32).collect::<Vec<_>>();
        let earlier = earlier.filter(|earlier| query.starts_with(&earlier.query) && !has_wildcard(&query));
        let candidates = earlier.map_or_else(all, |earlier| earlier.in_order.clone());
        if query.is_empty() {
            return Ok(Picked { query, signals: candidates.clone(), in_order: candidates });
        }
        let lower = query.to_ascii_lowercase();
        let pattern = if has_wildcard(&lower) {
            let mut glob = SignalGlobs::default();
            glob.add(&lower);
            Pattern::Glob(glob)
        } else {
            Pattern::Words(lower.split_whitespace().map(Finder::new).collect())
        };
        let tasks =
            candidates.par_chunks(NAMES_PER_TASK).map(|some| progress.check().map(|()| pattern.hits(names, some)));
        let mut hits = tasks.collect::<Result<Vec<_>, _>>()?.concat();
        let in_order = hits.iter().map(|&(_, signal)| signal).collect();
        hits.par_sort_by_key(|&(rank, _)| rank);
        let mut signals: Vec<_> = hits.into_iter().map(|(_, signal)| signal).collect();
        if let Pattern::Words(_) = pattern {
            let best = signals.len().min(CLOSELY_SCORED);
            sort_closely(&mut signals[..best], names, &lower);
        }
        Ok(Picked { query, signals, in_order })
    }

    pub fn query(&self) -> &str {
        &self.query
    }
}

impl Pattern<'_> {
    /// Returns the matching signals, each with its rough rank.
    fn hits(&self, names: &impl SearchedNames, signals: &[u32]) -> Vec<(u32, u32)> {
        let (mut name, mut scope, mut leaf_start) = (String::new(), 0, 0);
        let hit = |&signal: &u32| {
            let (own_scope, leaf) = names.split_name(signal);
            if std::mem::replace(&mut scope, own_scope) != scope {
                name = prefix(names, scope).to_ascii_lowercase();
                leaf_start = name.len();
            }
            name.truncate(leaf_start);
            name.push_str(leaf);
            name[leaf_start..].make_ascii_lowercase();
            Some((self.rank(&name, leaf_start)?, signal))
        };
        signals.iter().filter_map(hit).collect()
    }

    /// Lower is better. A word is best at the end of the name, then within its last part, then anywhere, then
    /// scattered. Shorter names break ties.
    fn rank(&self, name: &str, leaf_start: usize) -> Option<u32> {
        let words = match self {
            Pattern::Glob(glob) => return glob.matches(name).then_some(0),
            Pattern::Words(words) => words,
        };
        let (name, leaf) = (name.as_bytes(), &name.as_bytes()[leaf_start..]);
        let is_scattered_in = |text: &[u8], word: &Finder| {
            let mut rest = text.iter();
            word.needle().iter().all(|wanted| rest.any(|letter| letter == wanted))
        };
        let distance = |word: &Finder| match word {
            _ if !is_scattered_in(name, word) => None,
            _ if name.ends_with(word.needle()) && word.needle().len() >= leaf.len() => Some(0),
            _ if word.find(leaf).is_some() => Some(1),
            _ if word.find(name).is_some() => Some(2),
            _ => Some(if is_scattered_in(leaf, word) { 3 } else { 4 }),
        };
        let distance: u32 = words.iter().map(distance).sum::<Option<_>>()?;
        Some(distance.min(0xffff) << 16 | name.len().min(0xffff) as u32)
    }
}

fn sort_closely(signals: &mut [u32], names: &impl SearchedNames, query: &str) {
    let matcher = SkimMatcherV2::default().ignore_case();
    signals.sort_by_cached_key(|&signal| {
        let (scope, leaf) = names.split_name(signal);
        let name = prefix(names, scope) + leaf;
        let score: Option<i64> = query.split_whitespace().map(|word| matcher.fuzzy_match(&name, word)).sum();
        let lower = name.to_ascii_lowercase();
        let is_whole_name = lower.strip_suffix(query).is_some_and(|scope| scope.is_empty() || scope.ends_with('.'));
        (Reverse((is_whole_name, score)), name.len(), signal)
    });
}
