//! Builds the tree: the waveform's scopes and signals, then what only the RTL has, and then all in order.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::order::natural_order;
use super::{MOST_UNDUMPED_NAMES, MemberKind, MemberOrigin, NameTree, TreeMember, TreeNode, TreeScope};
use crate::compare::Comparison;
use crate::io::{Cancelled, Progress};
use crate::rtl::Binding;
use crate::rtl::eval::Part;
use crate::rtl::model::{BodyKind, TypeShape, Var, Variable};
use crate::session::{Side, Waves};
use crate::wave::{Direction, SignalId, split_path};

/// An array with fewer dumped words is listed word by word.
const FEWEST_FOLDED_WORDS: usize = 5;

fn kind_of(var: &Var) -> MemberKind {
    var.port.map_or(if var.is_constant() { MemberKind::Parameter } else { MemberKind::Signal }, MemberKind::Port)
}

impl NameTree {
    /// `directions` has an entry for each signal, and gains what the RTL knows.
    pub(super) fn build(
        waves: Arc<Waves>,
        binding: Option<Arc<Binding>>,
        directions: &mut [Option<Direction>],
        progress: &Progress,
    ) -> Result<NameTree, Cancelled> {
        let hierarchy = waves.wave(Side::Bad).hierarchy();
        let scopes = hierarchy.scopes().iter().map(|scope| TreeScope {
            parent: scope.parent,
            name: scope.name.clone(),
            module: scope.module.clone(),
            ..TreeScope::default()
        });
        let members = hierarchy.signal_ids().zip(directions).map(|(signal, direction)| {
            let var = binding.as_ref().and_then(|binding| Some(binding.model().var(binding.part_of(signal)?.0)));
            *direction = var.map_or(*direction, |var| var.port);
            let kind = var.map_or(direction.map_or(MemberKind::Signal, MemberKind::Port), kind_of);
            TreeMember { scope: hierarchy.scope_of(signal), origin: MemberOrigin::Dumped(signal), kind }
        });
        let (scopes, members) = (scopes.collect(), members.collect());
        let (first_differences, dut, finds_scopes, is_cut_short) = Default::default();
        let mut tree = NameTree { waves, binding, scopes, members, first_differences, dut, finds_scopes, is_cut_short };
        if let Some(binding) = tree.binding.clone() {
            tree.add_undumped(&binding, progress)?;
        }
        progress.check()?;
        tree.sort_members();
        tree.fold_arrays();
        tree.number_scopes();
        tree.find_packed_scopes();
        Ok(tree)
    }

    fn add_undumped(&mut self, binding: &Binding, progress: &Progress) -> Result<(), Cancelled> {
        let (model, waves) = (binding.model(), self.waves.clone());
        let hierarchy = waves.wave(Side::Bad).hierarchy();
        let mut by_path: FxHashMap<_, _> =
            (0..self.scopes.len() as u32).map(|id| (hierarchy.scope_path(id), id)).collect();
        let dumped: FxHashSet<_> =
            hierarchy.signal_ids().filter_map(|signal| Some(binding.part_of(signal)?.0)).collect();
        // A signal whose width is not the RTL's is unbound, and is still listed only once. Icarus widens parameters.
        let place = |&signal: &SignalId| ((hierarchy.scope_of(signal), hierarchy.leaf(signal)), signal.0 as usize);
        let unbound: FxHashMap<_, _> = binding.unbound().iter().map(place).collect();
        let limit = self.scopes.len() + self.members.len() + MOST_UNDUMPED_NAMES;
        let is_listed = |&instance: &_| model.body(instance).kind != BodyKind::Package || binding.is_dumped(instance);
        for instance in model.instances().filter(is_listed) {
            progress.check()?;
            if self.scopes.len() + self.members.len() >= limit {
                self.is_cut_short = true;
                break;
            }
            let path = binding.path(instance);
            let own = self.scope_at(&path, &mut by_path);
            self.scopes[own as usize].module = Some(model.body(instance).module.as_str().into());
            for (id, var) in (0..).zip(&model.contents(instance).vars) {
                let variable = Variable { instance, var: id };
                let (pieces, ty) = (binding.pieces(variable), model.ty(var.ty));
                if (pieces.len() > 1 || pieces.len() == 1 && matches!(ty.shape, TypeShape::Struct { .. }))
                    && let Some(&scope) = by_path.get(&binding.name(variable, 0, ty.width))
                {
                    self.scopes[scope as usize].is_variable = true;
                }
                if !var.is_declared_here() || dumped.contains(&variable) || !pieces.is_empty() {
                    continue;
                }
                let (block, name) = split_path(&var.name);
                let scope = match block {
                    "" => own,
                    _ => self.scope_at(format!("{path}.{block}").trim_start_matches('.'), &mut by_path),
                };
                if let Some(&member) = unbound.get(&(scope, name)) {
                    self.members[member].kind = kind_of(var);
                } else {
                    self.members.push(TreeMember {
                        scope,
                        origin: MemberOrigin::Undumped(variable),
                        kind: kind_of(var),
                    });
                }
            }
        }
        Ok(())
    }

    /// Adds the scope, and those around it, unless they are there.
    fn scope_at(&mut self, path: &str, by_path: &mut FxHashMap<String, u32>) -> u32 {
        if let Some(&known) = by_path.get(path) {
            return known;
        }
        let (outer, name) = split_path(path);
        let parent = self.scope_at(outer, by_path);
        let scope = self.add_scope(TreeScope { parent, name: name.into(), ..TreeScope::default() });
        by_path.insert(path.to_owned(), scope);
        scope
    }

    fn add_scope(&mut self, scope: TreeScope) -> u32 {
        self.scopes.push(scope);
        self.scopes.len() as u32 - 1
    }

    /// Inputs, outputs and inouts come first, as they are declared. Other signals follow by name, and then parameters.
    fn sort_members(&mut self) {
        let mut members = std::mem::take(&mut self.members);
        let place = |member: &TreeMember| match (member.kind, member.origin) {
            (MemberKind::Port(direction), MemberOrigin::Undumped(variable)) => (direction as u8, variable.var),
            (MemberKind::Port(direction), MemberOrigin::Dumped(signal)) => {
                let declared = self.binding.as_ref().and_then(|binding| binding.part_of(signal));
                (direction as u8, declared.map_or(signal.0, |(variable, ..)| variable.var))
            }
            (MemberKind::Signal, _) => (3, 0),
            (MemberKind::Parameter, _) => (4, 0),
        };
        members.par_sort_by(|a, b| {
            let by_name = || natural_order(self.origin_name(a.origin), self.origin_name(b.origin));
            a.scope.cmp(&b.scope).then_with(|| place(a).cmp(&place(b))).then_with(by_name)
        });
        self.members = members;
    }

    /// Moves the words of each array into a scope of their own, so that a memory takes one row until it is opened.
    fn fold_arrays(&mut self) {
        let (mut members, mut arrays) = (std::mem::take(&mut self.members), Vec::new());
        let array_of = |member: &TreeMember| {
            let (name, _) = self.origin_name(member.origin).strip_suffix(']')?.split_once('[')?;
            (!name.is_empty()).then_some((member.scope, name))
        };
        for words in members.chunk_by_mut(|a, b| array_of(a).is_some_and(|array| array_of(b) == Some(array))) {
            if let Some((parent, name)) = array_of(&words[0]).filter(|_| words.len() >= FEWEST_FOLDED_WORDS) {
                words.iter_mut().for_each(|word| word.scope = (self.scopes.len() + arrays.len()) as u32);
                arrays.push(TreeScope { parent, name: name.into(), is_array: true, ..TreeScope::default() });
            }
        }
        self.scopes.extend(arrays);
        self.members = members;
    }

    /// Numbers the scopes level by level and by name, and leaves out those that are no instance and hold nothing.
    fn number_scopes(&mut self) {
        let mut old = std::mem::take(&mut self.scopes);
        let mut is_listed: Vec<_> = old.iter().map(|scope| scope.module.is_some()).collect();
        for member in &self.members {
            is_listed[member.scope as usize] = true;
            old[member.scope as usize].dumped += u32::from(matches!(member.origin, MemberOrigin::Dumped(_)));
        }
        for id in (1..old.len()).rev() {
            let TreeScope { parent, dumped, .. } = old[id];
            is_listed[parent as usize] |= is_listed[id];
            old[parent as usize].dumped += dumped;
        }
        let mut by_parent: Vec<_> = (1..old.len()).filter(|&id| is_listed[id]).collect();
        by_parent.par_sort_by(|&a, &b| {
            let (a, b) = (&old[a], &old[b]);
            (a.parent, a.is_array).cmp(&(b.parent, b.is_array)).then_with(|| natural_order(&a.name, &b.name))
        });
        let parents: Vec<_> = by_parent.iter().map(|&id| old[id].parent as usize).collect();

        let (mut old_ids, mut new_ids) = (vec![0], vec![0; old.len()]);
        while let Some(&id) = old_ids.get(self.scopes.len()) {
            let (mut scope, first) = (std::mem::take(&mut old[id]), old_ids.len() as u32);
            let children =
                parents.partition_point(|&parent| parent < id)..parents.partition_point(|&parent| parent <= id);
            old_ids.extend(&by_parent[children]);
            (scope.parent, scope.scopes) = (new_ids[scope.parent as usize], first..old_ids.len() as u32);
            scope.depth = self.scopes.get(scope.parent as usize).map_or(0, |parent| parent.depth.saturating_add(1));
            new_ids[id] = self.add_scope(scope);
        }
        self.members.iter_mut().for_each(|member| member.scope = new_ids[member.scope as usize]);
        self.members.par_sort_by_key(|member| member.scope);
        let mut start = 0;
        for members in self.members.chunk_by(|a, b| a.scope == b.scope) {
            let end = start + members.len() as u32;
            self.scopes[members[0].scope as usize].members = std::mem::replace(&mut start, end)..end;
        }
    }

    /// Verilator dumps a struct, and each element of an array of them, as a scope.
    fn find_packed_scopes(&mut self) {
        let Some(binding) = self.binding.clone() else { return };
        for id in 1..self.scopes.len() {
            let TreeScope { parent, is_array, is_variable, ref name, ref module, .. } = self.scopes[id];
            let is_element = module.is_none() && name.ends_with(']') && self.holds_fields(&binding, id as u32);
            if is_array || !(is_variable || is_element || self.scopes[parent as usize].is_variable) {
                continue;
            }
            let found = binding.resolve(self.wave(), &self.path(TreeNode::Scope(id as u32))).ok();
            let packed = found.filter(|found| {
                let shape = found.ty.map(|ty| &binding.model().ty(ty).shape);
                matches!(
                    shape,
                    Some(TypeShape::Struct { is_packed: true, .. } | TypeShape::Array { is_packed: true, .. })
                )
            });
            self.scopes[id].is_variable = found.is_some();
            self.scopes[id].packed = packed.map(|it| Part { variable: it.variable, low: it.low, width: it.width });
        }
    }

    /// Whether the scope's first signal is only a part of a variable, which is seldom so in a generate block.
    fn holds_fields(&self, binding: &Binding, scope: u32) -> bool {
        let first = self.scope(scope).members.clone().next().and_then(|member| self.dumped_signal(member));
        let part = first.and_then(|signal| binding.part_of(signal));
        part.is_some_and(|(variable, _, width, _)| width < binding.model().type_of(variable).width)
    }

    /// A comparison lists each net once, so its other names are found by their nets in the two runs.
    pub(super) fn mark_differences(&mut self, comparison: &Comparison) {
        let Some(pair) = self.waves.pair() else { return };
        let nets = |id| {
            let [good, bad] = pair.signals(id);
            (pair.good().hierarchy().parts(good), pair.bad().hierarchy().parts(bad))
        };
        let firsts: FxHashMap<_, _> = comparison.differences.iter().map(|each| (nets(each.id), each.first)).collect();
        let differing = pair.ids().filter_map(|id| Some((pair.bad_signal(id), *firsts.get(&nets(id))?)));
        self.first_differences = differing.collect();
        let mut note = |scope: u32, first: Option<u64>| {
            let known = &mut self.scopes[scope as usize].first_difference;
            *known = first.into_iter().chain(*known).min();
        };
        for member in &self.members {
            if let MemberOrigin::Dumped(signal) = member.origin {
                note(member.scope, self.first_differences.get(&signal).copied());
            }
        }
        for id in (1..self.scopes.len()).rev() {
            let TreeScope { parent, first_difference, .. } = self.scopes[id];
            let known = &mut self.scopes[parent as usize].first_difference;
            *known = first_difference.into_iter().chain(*known).min();
        }
    }
}
