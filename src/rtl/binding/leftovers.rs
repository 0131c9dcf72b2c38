//! Sorts the dumped names that hold no variable into a simulator's own, and those that the RTL lacks.

use rustc_hash::FxHashMap;

use super::levels::LevelId;
use super::names::{Declared, Member, is_unnamed_procedural, key, name_ends};
use super::walk::Walker;
use crate::rtl::model::{InstanceId, VarKind};
use crate::wave::{SignalId, split_path};

impl Walker<'_> {
    /// The signals below the first of `instances` that are not bound, and that nothing in the RTL explains.
    pub fn unbound(
        &mut self,
        instances: &[(InstanceId, LevelId)],
        is_bound: impl Fn(SignalId) -> bool,
    ) -> Vec<SignalId> {
        let owners: FxHashMap<_, _> = instances.iter().map(|&(instance, level)| (level, instance)).collect();
        let (levels, mut unbound) = (&self.levels.0, Vec::new());
        let mut waiting = Vec::from_iter(instances.first().map(|&(instance, level)| (instance, level, String::new())));
        while let Some((instance, level, path)) = waiting.pop() {
            for &(signal, name) in &levels[level].signals {
                if !is_bound(signal) && !self.is_explained(instance, &format!("{path}{name}")) {
                    unbound.push(signal);
                }
            }
            waiting.extend(levels[level].children.iter().map(|&child| match owners.get(&child) {
                Some(&inner) => (inner, child, String::new()),
                None => (instance, child, format!("{path}{}.", levels[child].name)),
            }));
        }
        unbound.sort_unstable();
        unbound
    }

    /// Whether a path within an instance names a temporary, a genvar, a view of other signals such as a modport, or
    /// something that lives only while a process runs.
    fn is_explained(&mut self, instance: InstanceId, path: &str) -> bool {
        let (names, contents, key) = (self.names(instance), self.model.contents(instance), key(path));
        let is_temporary = |name: &str| name.contains("__V") || name.starts_with("_ivl_");
        // Icarus gives the index of a generate loop as few bits as it needs.
        let is_loop_index = |member: &Member| {
            let is_constant = |var| contents.var(var).kind == VarKind::LocalParameter;
            matches!(member.declared, Declared::Var(var) if is_constant(var)) && split_path(path).0.ends_with(']')
        };
        path.split('.').any(|name| is_unnamed_procedural(name) || is_temporary(name))
            || name_ends(&key).any(|end| names.locals.contains(&key[..end]) || names.others.contains(&key[..end]))
            || self.wave.is_from_icarus() && names.members.get(&key).into_iter().flatten().any(is_loop_index)
    }
}
