//! Finds signals, and the scope of an instance, in a waveform by their names.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::ReplayError;
use crate::wave::{ScopeId, SignalId, Wave, unescaped_path};

/// Some simulators keep the backslash of an escaped name.
pub fn plain(leaf: &str) -> &str {
    leaf.strip_prefix('\\').unwrap_or(leaf)
}

/// As [`Wave::find`] for each name, in one pass over the hierarchy.
pub fn signals(wave: &Wave, names: &[Option<&str>]) -> Vec<Option<SignalId>> {
    fn last_part(name: &str) -> &str {
        name.rsplit('.').next().unwrap_or(name)
    }
    let names: Vec<_> = names.iter().map(|name| name.map(unescaped_path)).collect();
    let mut wanted = FxHashMap::<&str, Vec<usize>>::default();
    for (index, name) in names.iter().enumerate() {
        name.iter().for_each(|name| wanted.entry(last_part(name)).or_default().push(index));
    }
    let mut found = vec![None; names.len()];
    for signal in wave.signals() {
        let Some(indices) = wanted.get(last_part(wave.hierarchy().leaf(signal))) else { continue };
        let name = wave.name(signal);
        indices
            .iter()
            .filter(|&&index| names[index].as_deref() == Some(&name))
            .for_each(|&index| found[index] = Some(signal));
    }
    found
}

/// The signals declared in `scope` itself, by their plain names.
pub fn members(wave: &Wave, scope: ScopeId) -> FxHashMap<&str, SignalId> {
    let own = wave.signals().filter(|&signal| wave.hierarchy().scope_of(signal) == scope);
    own.map(|signal| (plain(wave.hierarchy().leaf(signal)), signal)).collect()
}

/// The signal of each port of the instance at `scope`. The members of an interface are in a scope inside it.
pub fn ports(wave: &Wave, scope: ScopeId, names: &[&str]) -> Vec<Option<SignalId>> {
    let (own, path) = (members(wave, scope), wave.hierarchy().scope_path(scope));
    let paths: Vec<_> = names.iter().map(|name| name.contains('.').then(|| format!("{path}.{name}"))).collect();
    let inner = signals(wave, &paths.iter().map(Option::as_deref).collect::<Vec<_>>());
    names.iter().zip(inner).map(|(name, inner)| own.get(name).copied().or(inner)).collect()
}

/// The scope that a typed path names. It may leave out the top scopes, such as Verilator's `TOP`, and use slashes.
pub fn scope(wave: &Wave, typed: &str) -> Result<ScopeId, ReplayError> {
    let (hierarchy, typed) = (wave.hierarchy(), typed.replace('/', "."));
    let typed = &*unescaped_path(typed.trim_matches('.'));
    let has_leaf = |scope: &ScopeId| typed.ends_with(&*hierarchy.scopes()[*scope as usize].name);
    let paths = (0..hierarchy.scopes().len() as ScopeId).filter(has_leaf).map(|id| (id, hierarchy.scope_path(id)));
    let mut found: Vec<_> = paths.filter(|(_, path)| format!(".{path}").ends_with(&format!(".{typed}"))).collect();
    found.sort_by_key(|(_, path)| path.len());
    match found.as_slice() {
        [] => Err(ReplayError::Plan(format!("{} has no scope {typed}", wave.path().display()))),
        [(scope, path), ..] if path == typed || found.len() == 1 => Ok(*scope),
        several => Err(choose(wave, several.iter().map(|(scope, _)| *scope))),
    }
}

/// A module's instance, by the names that it declares.
pub struct Pattern<'a> {
    pub path: &'a str,
    pub names: Vec<&'a str>,
}

/// The pattern and the scope that share the most names, or with `within`, the best pattern for that scope.
pub fn best_fit(
    wave: &Wave,
    patterns: &[Pattern],
    within: Option<ScopeId>,
) -> Result<Option<(usize, ScopeId)>, ReplayError> {
    let hierarchy = wave.hierarchy();
    let mut owners = FxHashMap::<&str, Vec<usize>>::default();
    for (index, pattern) in patterns.iter().enumerate() {
        pattern.names.iter().for_each(|name| owners.entry(name).or_default().push(index));
    }
    let mut votes = FxHashMap::<(usize, ScopeId), usize>::default();
    for signal in wave.signals() {
        let scope = hierarchy.scope_of(signal);
        let owners = owners.get(plain(hierarchy.leaf(signal))).filter(|_| within.is_none_or(|only| only == scope));
        owners.into_iter().flatten().for_each(|&pattern| *votes.entry((pattern, scope)).or_default() += 1);
    }
    let merit = |&(pattern, scope): &(usize, ScopeId)| {
        let shared = patterns[pattern].path.rsplit('.').zip(hierarchy.ancestry(scope));
        let is_named = hierarchy.ancestry(scope).next().is_some_and(is_dut_name);
        let spare = Reverse(patterns[pattern].names.len());
        (votes[&(pattern, scope)], shared.take_while(|(ours, theirs)| ours == theirs).count(), is_named, spare)
    };
    let Some(most) = votes.keys().map(merit).max() else { return Ok(None) };
    let mut best: Vec<_> = votes.keys().copied().filter(|fit| merit(fit) == most).collect();
    // A testbench often has a net for each port, so of a scope and one inside it, the inner is the design.
    best.sort_by_key(|&(pattern, scope)| (Reverse(scope), pattern));
    let inner = format!("{}.", hierarchy.scope_path(best[0].1));
    match best.iter().all(|&(_, scope)| inner.starts_with(&format!("{}.", hierarchy.scope_path(scope)))) {
        true => Ok(Some(best[0])),
        false => Err(choose(wave, best.iter().rev().map(|&(_, scope)| scope))),
    }
}

pub fn is_dut_name(name: &str) -> bool {
    name.to_ascii_lowercase().split('_').any(|word| matches!(word.trim_end_matches(char::is_numeric), "dut" | "uut"))
}

fn choose(wave: &Wave, scopes: impl Iterator<Item = ScopeId>) -> ReplayError {
    let paths: Vec<_> = scopes.take(6).map(|scope| wave.hierarchy().scope_path(scope)).collect();
    ReplayError::Plan(format!("several instances fit; name one with --dut: {}", paths.join(", ")))
}
