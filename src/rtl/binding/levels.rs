//! The names of a waveform as a tree in which every dot starts a level. So a scope, a dotted leaf and a flattened
//! hierarchy all look the same.

use rustc_hash::FxHashMap;

use crate::wave::{SignalId, Wave};

/// Parents come before their children, and 0 is the nameless root.
pub type LevelId = usize;

#[derive(Default)]
pub struct Level<'w> {
    pub parent: LevelId,
    pub name: &'w str,
    /// The module that it is an instance of, if the file says.
    pub module: Option<&'w str>,
    pub children: Vec<LevelId>,
    pub signals: Vec<(SignalId, &'w str)>,
    /// How many signals are in it and below it.
    pub size: usize,
}

pub struct Levels<'w>(pub Vec<Level<'w>>);

impl<'w> Levels<'w> {
    pub fn of(wave: &'w Wave) -> Levels<'w> {
        let (hierarchy, mut levels, mut ids) = (wave.hierarchy(), vec![Level::default()], FxHashMap::default());
        let mut enter = |levels: &mut Vec<Level<'w>>, from: LevelId, path: &'w str| {
            path.split('.').fold(from, |parent, name| {
                *ids.entry((parent, name)).or_insert_with(|| {
                    let id = levels.len();
                    levels[parent].children.push(id);
                    levels.push(Level { parent, name, ..Level::default() });
                    id
                })
            })
        };
        let mut of_scope = vec![0];
        for scope in hierarchy.scopes().iter().skip(1) {
            let level = enter(&mut levels, of_scope[scope.parent as usize], &scope.name);
            levels[level].module = scope.module.as_deref();
            of_scope.push(level);
        }
        for signal in wave.signals() {
            let (scope, leaf) = (of_scope[hierarchy.scope_of(signal) as usize], hierarchy.leaf(signal));
            let (level, name) = match leaf.rsplit_once('.') {
                Some((outer, name)) => (enter(&mut levels, scope, outer), name),
                None => (scope, leaf),
            };
            levels[level].signals.push((signal, name));
            levels[level].size += 1;
        }
        for id in (1..levels.len()).rev() {
            let Level { parent, size, .. } = levels[id];
            levels[parent].size += size;
        }
        Levels(levels)
    }

    /// `level` and the levels around it, innermost first and without the root.
    pub fn ancestry(&self, level: LevelId) -> impl Iterator<Item = LevelId> {
        std::iter::successors(Some(level), |&inner| Some(self.0[inner].parent)).take_while(|&level| level != 0)
    }

    pub fn path(&self, level: LevelId) -> String {
        let mut names: Vec<_> = self.ancestry(level).map(|each| self.0[each].name).collect();
        names.reverse();
        names.join(".")
    }

    /// The root, and then the levels along `path` for as long as they exist.
    pub fn along(&self, path: &str) -> Vec<LevelId> {
        let mut found = vec![0];
        for name in path.split_terminator('.') {
            let children = &self.0[found[found.len() - 1]].children;
            let Some(&child) = children.iter().find(|&&child| self.0[child].name == name) else { break };
            found.push(child);
        }
        found
    }
}
