//! Finds a scope or a signal by the name that a user typed.
//!
//! Every option takes `/tb/dut` and `tb.dut` alike. A name is first tried as it stands, because an escaped identifier
//! may contain a slash.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::hierarchy::unescaped_path;
use super::{Hierarchy, ScopeId, SignalId, Wave, WaveError};

const MAX_SUGGESTIONS: usize = 5;
/// Only the end of a name is compared, which bounds the cost of the edit distance.
const COMPARED_BYTES: usize = 200;

/// Spells a typed path as dvlens does: with dots, and without the backslashes of escaped identifiers.
pub(crate) fn dotted_path(typed: &str) -> String {
    unescaped_path(typed.replace('/', ".").trim_matches('.')).into_owned()
}

/// Splits a path into its scope, which is empty at the top level, and its last name.
pub(crate) fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}

/// `scope` and each scope around it, innermost first.
pub(crate) fn outwards(scope: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(scope), |scope| Some(scope.rsplit_once('.')?.0))
}

/// Whether `path` is `ending`, or has only further scopes before it.
pub(crate) fn path_ends_with(path: &str, ending: &str) -> bool {
    path.strip_suffix(ending).is_some_and(|outer| outer.is_empty() || outer.ends_with('.'))
}

/// The signals in order of a hash of their paths. The screen builds it, because it looks names up again and again.
pub(super) struct NameIndex(Vec<(u32, SignalId)>);

impl NameIndex {
    pub(super) fn of(hierarchy: &Hierarchy) -> NameIndex {
        let (mut path, mut scope, mut leaf_start) = (String::new(), 0, 0);
        let entry = |signal| {
            if std::mem::replace(&mut scope, hierarchy.scope_of(signal)) != scope {
                path = if scope == 0 { String::new() } else { hierarchy.scope_path(scope) + "." };
                leaf_start = path.len();
            }
            path.truncate(leaf_start);
            path.push_str(hierarchy.leaf(signal));
            (NameIndex::hash(&path), signal)
        };
        let mut entries: Vec<_> = hierarchy.signal_ids().map(entry).collect();
        entries.sort_unstable();
        NameIndex(entries)
    }

    fn hash(path: &str) -> u32 {
        FxBuildHasher.hash_one(path) as u32
    }

    /// The signals with this path, in order. There can be several, because a name may itself contain dots.
    fn named(&self, hierarchy: &Hierarchy, path: &str) -> impl Iterator<Item = SignalId> {
        let hash = NameIndex::hash(path);
        let alike = self.0[self.0.partition_point(|entry| entry.0 < hash)..].iter();
        alike
            .take_while(move |entry| entry.0 == hash)
            .map(|entry| entry.1)
            .filter(move |&it| hierarchy.name(it) == path)
    }
}

impl Wave {
    /// Finds a signal by its full path.
    pub fn find(&self, name: &str) -> Option<SignalId> {
        let find = |name: &str| match self.name_index.get() {
            Some(index) => index.named(self.hierarchy(), &unescaped_path(name)).next(),
            None => self.hierarchy().find(name),
        };
        find(name).or_else(|| name.contains('/').then(|| find(&dotted_path(name)))?)
    }

    /// Like [`Wave::find`], with an error that suggests similar names.
    pub fn signal(&self, typed: &str) -> Result<SignalId, WaveError> {
        self.find(typed).ok_or_else(|| {
            let advice = match self.close_names(typed).as_slice() {
                [] => "; `dvlens wave FILE --list` shows the names".to_owned(),
                close => format!(". Close names:\n{}", close.join("\n")),
            };
            WaveError::Lookup(format!("{} has no signal {typed}{advice}", self.path().display()))
        })
    }

    /// Like [`Wave::find`] for each name, in one pass over the hierarchy.
    pub(crate) fn find_each(&self, names: &[Option<&str>]) -> Vec<Option<SignalId>> {
        if let Some(index) = self.name_index.get() {
            let find = |name| spellings(name).iter().flat_map(|path| index.named(self.hierarchy(), path)).max();
            return names.iter().map(|name| name.and_then(find)).collect();
        }
        let mut wanted = FxHashMap::<String, Vec<(usize, String)>>::default();
        for (index, name) in names.iter().enumerate() {
            for path in name.iter().flat_map(|name| spellings(name)) {
                wanted.entry(split_path(&path).1.to_owned()).or_default().push((index, path));
            }
        }
        let mut found = vec![None; names.len()];
        for signal in self.signals() {
            let Some(candidates) = wanted.get(split_path(self.hierarchy().leaf(signal)).1) else { continue };
            let name = self.name(signal);
            for (index, _) in candidates.iter().filter(|(_, path)| *path == name) {
                found[*index] = Some(signal);
            }
        }
        found
    }

    /// Finds a scope. The path may leave out the outer scopes, such as Verilator's `TOP`, if only one scope fits.
    pub(crate) fn scope(&self, typed: &str) -> Result<ScopeId, WaveError> {
        let missing = || WaveError::Lookup(format!("{} has no scope {typed}", self.path().display()));
        self.find_scope(typed)?.ok_or_else(missing)
    }

    fn find_scope(&self, typed: &str) -> Result<Option<ScopeId>, WaveError> {
        let hierarchy = self.hierarchy();
        for ending in spellings(typed) {
            let named = (0..).zip(hierarchy.scopes()).filter(|(_, scope)| ending.ends_with(&*scope.name));
            let mut found: Vec<_> = named.map(|(id, _)| (id, hierarchy.scope_path(id))).collect();
            found.retain(|(_, path)| path_ends_with(path, &ending));
            found.sort_by_key(|(_, path)| path.len());
            match found.as_slice() {
                [] => {}
                [(scope, path), ..] if *path == ending || found.len() == 1 => return Ok(Some(*scope)),
                several => {
                    let paths = self.list_scopes(several.iter().map(|(scope, _)| *scope));
                    return Err(WaveError::Lookup(format!("{typed} fits several scopes; give one of {paths}")));
                }
            }
        }
        Ok(None)
    }

    /// Lists the first few of `scopes`, for a message.
    pub(super) fn list_scopes(&self, scopes: impl Iterator<Item = ScopeId>) -> String {
        scopes.take(MAX_SUGGESTIONS).map(|scope| self.hierarchy().scope_path(scope)).collect::<Vec<_>>().join(", ")
    }

    /// How the names of the signals in and below a scope start. A path that names no scope is taken as it is, because
    /// a flattened dump has dots within the names of its signals.
    pub(crate) fn scope_prefix(&self, typed: &str) -> Result<String, WaveError> {
        let scope = self.find_scope(typed)?;
        let path = scope.map_or_else(|| dotted_path(typed), |scope| self.hierarchy().scope_path(scope));
        Ok(if path.is_empty() { path } else { path + "." })
    }

    /// The signals in and below a scope. It is an error if there are none.
    pub(crate) fn signals_in(&self, typed: &str) -> Result<Vec<SignalId>, WaveError> {
        let prefix = self.scope_prefix(typed)?;
        let signals: Vec<_> = self.signals().filter(|&signal| self.name(signal).starts_with(&prefix)).collect();
        if signals.is_empty() {
            return Err(WaveError::Lookup(format!("{} has no signal in {typed}", self.path().display())));
        }
        Ok(signals)
    }

    /// The signals that `scope` itself declares, in order.
    pub(crate) fn declared_in(&self, scope: ScopeId) -> impl Iterator<Item = SignalId> {
        self.signals().filter(move |&signal| self.hierarchy().scope_of(signal) == scope)
    }

    /// The signals that `scope` itself declares, by name.
    pub(crate) fn members(&self, scope: ScopeId) -> FxHashMap<&str, SignalId> {
        self.declared_in(scope).map(|signal| (self.hierarchy().leaf(signal), signal)).collect()
    }

    /// The signal of each port of the instance at `scope`. The members of an interface are in a scope inside it.
    pub(crate) fn find_ports(&self, scope: ScopeId, names: &[&str]) -> Vec<Option<SignalId>> {
        let (members, path) = (self.members(scope), self.hierarchy().scope_path(scope));
        let paths: Vec<_> = names.iter().map(|name| name.contains('.').then(|| format!("{path}.{name}"))).collect();
        let inner = self.find_each(&paths.iter().map(Option::as_deref).collect::<Vec<_>>());
        names.iter().zip(inner).map(|(name, inner)| members.get(name).copied().or(inner)).collect()
    }

    /// The names nearest to `typed`, best first: the same name in another scope, a longer name, or a typo.
    pub(crate) fn close_names(&self, typed: &str) -> Vec<String> {
        let typed = dotted_path(typed).to_lowercase();
        let leaf = split_path(&typed).1.split('[').next().unwrap_or_default();
        let rate = |signal: SignalId| {
            let own = self.hierarchy().leaf(signal).to_lowercase();
            let allowed = leaf.len().div_ceil(3);
            let typos = (own.len().abs_diff(leaf.len()) <= allowed).then(|| edit_distance(&own, leaf));
            let typos = typos.filter(|&typos| typos <= allowed).or_else(|| own.contains(leaf).then_some(allowed))?;
            let name = self.name(signal);
            Some((typos, edit_distance(&name.to_lowercase(), &typed), name))
        };
        let mut rated: Vec<_> =
            (0..self.signal_count() as u32).into_par_iter().map(SignalId).filter_map(rate).collect();
        rated.par_sort_unstable();
        rated.into_iter().take(MAX_SUGGESTIONS).map(|(_, _, name)| name).collect()
    }
}

/// The paths that a typed name can stand for: itself, and then itself with dots for slashes.
fn spellings(typed: &str) -> Vec<String> {
    let mut paths = vec![unescaped_path(typed).into_owned(), dotted_path(typed)];
    paths.dedup();
    paths
}

fn edit_distance(a: &str, b: &str) -> usize {
    let [a, b] = [a, b].map(|text| &text[text.ceil_char_boundary(text.len().saturating_sub(COMPARED_BYTES))..]);
    strsim::levenshtein(a, b)
}
