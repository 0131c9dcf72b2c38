//! Merges into one difference the names of a net that a dump records separately, as Icarus does for each port.
//!
//! Names are merged only if their whole waveforms are the same in both runs, and something connects them.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BAD, Comparison, Difference, GOOD, MatchId, Pair};
use crate::io::Progress;
use crate::wave::{Value, Wave, WaveError, split_path};

/// How many values a flag, or a vector of [`VECTOR_BITS`] or more, must take before equal waveforms are no coincidence.
const MIN_FLAG_VALUES: usize = 9;
const MIN_VECTOR_VALUES: usize = 4;
const VECTOR_BITS: u32 = 4;
/// A writer is taken to dump ports separately if one difference in this many looks like a port of another.
const PORT_SHARE: usize = 10;

/// A hash of a signal's whole waveform in one run, and how many values it takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TraceDigest {
    hash: u64,
    values: usize,
}

impl Difference {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.signal.as_str()).chain(self.aliases.iter().map(String::as_str))
    }

    /// The properties that any two names of one net have in common.
    fn signature(&self) -> (u64, Option<u64>, [Option<&str>; 2]) {
        (self.first, self.healed, [&self.good, &self.bad].map(Value::bit_string))
    }
}

impl Pair {
    /// Merges the names that the hierarchy suggests are connected. This may read the files again.
    pub(crate) fn fold_aliases(&self, comparison: &mut Comparison, progress: &Progress) -> Result<(), WaveError> {
        let all = &comparison.differences;
        // Other writers give the names of one net one id, and they are one difference already.
        let is_from_icarus = self.waves.iter().any(Wave::is_from_icarus);
        if !is_from_icarus && count_ports(all) * PORT_SHARE < all.len() {
            return Ok(());
        }
        let alike = groups(0..all.len(), |&row| all[row].signature()).concat();
        let digests = self.digests(all, &alike, progress)?;
        let mut nets = self.nets(all);
        for same in groups(alike.into_iter(), |row| digests[row]) {
            let values = digests[&same[0]].iter().map(|digest| digest.values).max().unwrap_or(0);
            let is_vector = self.bad().width(self.bad_signal(all[same[0]].id)) >= VECTOR_BITS;
            let names: Vec<_> =
                same.iter().flat_map(|&row| all[row].names().map(move |name| (row, split_path(name)))).collect();
            let rows: FxHashMap<_, _> = names.iter().map(|&(row, name)| (name, row)).collect();
            for &(row, (scope, leaf)) in &names {
                if let Some(&outer) = rows.get(&(split_path(scope).0, leaf)) {
                    nets.join_if_one_source(row, outer);
                }
            }
            if values < if is_vector { MIN_VECTOR_VALUES } else { MIN_FLAG_VALUES } {
                continue;
            }
            // If two registers always agree, only a wire's name shows which of them it belongs to.
            let by_name = same.iter().filter(|&&row| self.is_variable(all[row].id)).count() > 1;
            let mut neighbours = FxHashMap::default();
            for &(row, (scope, leaf)) in &names {
                for scope in [scope, split_path(scope).0] {
                    nets.join_if_one_source(row, *neighbours.entry((scope, by_name.then_some(leaf))).or_insert(row));
                }
            }
        }
        self.fold(comparison, nets);
        Ok(())
    }

    /// Merges each pair of `connected` rows of `comparison` that start and end alike.
    pub(crate) fn fold_connected(&self, comparison: &mut Comparison, connected: impl Iterator<Item = [usize; 2]>) {
        let all = &comparison.differences;
        let mut nets = self.nets(all);
        for [one, other] in connected.filter(|&[one, other]| all[one].signature() == all[other].signature()) {
            nets.join(one, other);
        }
        self.fold(comparison, nets);
    }

    /// Whether the bad run declares it as something that holds its own value, such as a `reg`.
    pub(crate) fn is_variable(&self, id: MatchId) -> bool {
        self.bad().hierarchy().is_variable(self.bad_signal(id))
    }

    fn nets(&self, all: &[Difference]) -> NetSets {
        NetSets {
            leaders: (0..all.len()).collect(),
            has_variable: all.iter().map(|row| self.is_variable(row.id)).collect(),
        }
    }

    fn digests(
        &self,
        all: &[Difference],
        rows: &[usize],
        progress: &Progress,
    ) -> Result<FxHashMap<usize, [TraceDigest; 2]>, WaveError> {
        let read = |side: usize| {
            let signals: Vec<_> = rows.iter().map(|&row| self.signals(all[row].id)[side]).collect();
            let mut states = vec![(DefaultHasher::new(), None, 0); rows.len()];
            self.waves[side].watch(&signals, 1, progress, |index, time, value| {
                let (history, latest, values) = &mut states[index];
                let mut hasher = DefaultHasher::new();
                value.hash(&mut hasher);
                let value = Some(hasher.finish());
                if std::mem::replace(latest, value) != value {
                    (time, value).hash(history);
                    *values += 1;
                }
                ControlFlow::Continue(())
            })?;
            let digests = states.into_iter().map(|(history, _, values)| TraceDigest { hash: history.finish(), values });
            Ok::<Vec<_>, WaveError>(digests.collect())
        };
        let (good, bad) = rayon::join(|| read(GOOD), || read(BAD));
        Ok(rows.iter().copied().zip(good?.into_iter().zip(bad?).map(Into::into)).collect())
    }

    /// A net is named after its variable, or else after its deepest name.
    fn fold(&self, comparison: &mut Comparison, mut nets: NetSets) {
        let all = &mut comparison.differences;
        let mut is_folded = vec![false; all.len()];
        for mut net in groups(0..all.len(), |&row| nets.leader(row)) {
            net.sort_by_key(|&row| {
                let Difference { id, signal, .. } = &all[row];
                (Reverse((self.is_variable(*id), signal.matches('.').count())), signal.len())
            });
            let mut aliases = std::mem::take(&mut all[net[0]].aliases);
            for &row in &net[1..] {
                aliases.extend(all[row].names().map(str::to_owned));
                is_folded[row] = true;
            }
            aliases.sort_unstable();
            all[net[0]].aliases = aliases;
        }
        let mut is_folded = is_folded.into_iter();
        all.retain(|_| is_folded.next() == Some(false));
    }
}

/// Sets of rows, as a union-find forest.
struct NetSets {
    leaders: Vec<usize>,
    has_variable: Vec<bool>,
}

impl NetSets {
    fn leader(&mut self, mut row: usize) -> usize {
        while self.leaders[row] != row {
            self.leaders[row] = self.leaders[self.leaders[row]];
            row = self.leaders[row];
        }
        row
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.leader(one), self.leader(other));
        self.leaders[one] = other;
        self.has_variable[other] |= self.has_variable[one];
    }

    fn join_if_one_source(&mut self, one: usize, other: usize) {
        let (one, other) = (self.leader(one), self.leader(other));
        if !(self.has_variable[one] && self.has_variable[other]) {
            self.join(one, other);
        }
    }
}

/// The sets of two or more rows that share a key.
fn groups<K: Hash + Eq>(rows: impl Iterator<Item = usize>, mut key: impl FnMut(&usize) -> K) -> Vec<Vec<usize>> {
    let mut groups = FxHashMap::<K, Vec<usize>>::default();
    rows.for_each(|row| groups.entry(key(&row)).or_default().push(row));
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// How many differences start together with one of the same name in the scope above.
fn count_ports(all: &[Difference]) -> usize {
    let named: FxHashSet<_> = all.iter().map(|row| (row.first, split_path(&row.signal))).collect();
    named.iter().filter(|&&(first, (scope, leaf))| named.contains(&(first, (split_path(scope).0, leaf)))).count()
}
