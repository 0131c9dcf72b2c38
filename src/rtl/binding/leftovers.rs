//! Sorts the dumped names that hold no variable into a simulator's own, and those that the RTL lacks.

use rustc_hash::FxHashMap;

use super::levels::LevelId;
use super::names::{is_unnamed_procedural, key, stem};
use super::walk::Walker;
use crate::rtl::model::InstanceId;
use crate::wave::SignalId;

/// How the names of the temporaries of Verilator and Icarus start.
const TEMPORARIES: [&str; 3] = ["__V", "_V", "_ivl_"];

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

    /// Whether a path within an instance names a temporary, or something that lives only while a process runs.
    fn is_explained(&mut self, instance: InstanceId, path: &str) -> bool {
        let (names, functions, key) = (self.names(instance), &self.model.contents(instance).functions, key(path));
        let is_temporary = |name: &str| TEMPORARIES.iter().any(|start| name.starts_with(start));
        let is_function = |name: &str| functions.iter().any(|function| function.name == name);
        path.split('.').any(|name| is_unnamed_procedural(name) || is_temporary(name))
            || path.rsplit('.').skip(1).any(is_function)
            || names.locals.contains(stem(&key))
            || names.locals.contains(&key)
    }
}
