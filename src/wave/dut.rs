//! Finds the design under test in a waveform: by the names that its module declares, or else by its looks.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Direction, ScopeId, Wave, WaveError};

/// An instance in the RTL or in a testbench, and the names that it declares.
pub(crate) struct InstanceNames<'a> {
    pub path: &'a str,
    pub names: Vec<&'a str>,
}

/// Whether an instance is named like `dut`, `u_duv` or `uut0`.
pub(crate) fn is_dut_name(name: &str) -> bool {
    let is_dut = |word: &str| matches!(word.trim_end_matches(char::is_numeric), "dut" | "duv" | "uut");
    name.to_ascii_lowercase().split('_').any(is_dut)
}

impl Wave {
    /// The instance and the scope that share the most names. With `within`, only that scope is considered.
    pub(crate) fn fit_instance(
        &self,
        instances: &[InstanceNames],
        within: Option<ScopeId>,
    ) -> Result<Option<(usize, ScopeId)>, WaveError> {
        let hierarchy = self.hierarchy();
        let mut owners = FxHashMap::<&str, Vec<usize>>::default();
        for (index, instance) in instances.iter().enumerate() {
            for name in &instance.names {
                owners.entry(name).or_default().push(index);
            }
        }
        let mut votes = FxHashMap::<(usize, ScopeId), usize>::default();
        for signal in self.signals() {
            let scope = hierarchy.scope_of(signal);
            let owners = owners.get(hierarchy.leaf(signal)).filter(|_| within.is_none_or(|only| only == scope));
            for &instance in owners.into_iter().flatten() {
                *votes.entry((instance, scope)).or_default() += 1;
            }
        }
        let score = |&(instance, scope): &(usize, ScopeId)| {
            let levels = instances[instance].path.rsplit('.').zip(hierarchy.ancestry(scope));
            let shared_levels = levels.take_while(|(ours, theirs)| ours == theirs).count();
            let is_named = hierarchy.ancestry(scope).next().is_some_and(is_dut_name);
            (votes[&(instance, scope)], shared_levels, is_named, Reverse(instances[instance].names.len()))
        };
        let Some(top_score) = votes.keys().map(score).max() else { return Ok(None) };
        let mut best: Vec<_> = votes.keys().copied().filter(|fit| score(fit) == top_score).collect();
        // A testbench often has a net for each port. So if a scope ties with one inside it, the inner one is the DUT.
        best.sort_by_key(|&(instance, scope)| (Reverse(scope), instance));
        let prefix = |scope| hierarchy.scope_path(scope) + ".";
        if best.iter().all(|&(_, scope)| prefix(best[0].1).starts_with(&prefix(scope))) {
            return Ok(Some(best[0]));
        }
        let paths = self.list_scopes(best.iter().rev().map(|&(_, scope)| scope));
        Err(WaveError::Lookup(format!("several instances fit; name one with --dut: {paths}")))
    }

    /// The outermost scope that is named like a DUT or declares ports, or else the largest one inside a top scope.
    pub(crate) fn likeliest_dut(&self, directions: &[Option<Direction>]) -> ScopeId {
        let (hierarchy, scopes) = (self.hierarchy(), self.hierarchy().scopes());
        let (mut has_signals, mut has_ports) = (vec![false; scopes.len()], vec![false; scopes.len()]);
        for (signal, direction) in self.signals().zip(directions) {
            has_signals[hierarchy.scope_of(signal) as usize] = true;
            has_ports[hierarchy.scope_of(signal) as usize] |= direction.is_some();
        }
        let sizes = hierarchy.scope_sizes();
        let score = |&scope: &usize| {
            let is_inner = has_signals[scopes[scope].parent as usize];
            (is_dut_name(&scopes[scope].name), has_ports[scope], is_inner, sizes[scope], Reverse(scope))
        };
        (0..scopes.len()).filter(|&scope| has_signals[scope]).max_by_key(score).unwrap_or(0) as ScopeId
    }
}
