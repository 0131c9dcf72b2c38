//! The design as one tree of names: what the waveform has and, with the RTL, what it leaves out.

mod build;
mod order;
mod values;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use values::MemberValue;

use super::signal_search::SearchedNames;
use crate::io::Progress;
use crate::rtl::Binding;
use crate::rtl::eval::Part;
use crate::rtl::model::{Model, Variable};
use crate::session::{Session, SessionError, Side, Waves};
use crate::wave::{Direction, SignalId, Wave, dotted_path, split_path};

/// The most instances and variables that are added from the RTL.
pub const MOST_UNDUMPED_NAMES: usize = 4_000_000;

/// Each holds an index into one of the tree's two tables. Scope 0 is the nameless root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeNode {
    Scope(u32),
    Member(u32),
}

#[derive(Default)]
pub struct TreeScope {
    pub parent: u32,
    pub name: Box<str>,
    /// The module that it is an instance of, if the RTL or the waveform says.
    pub module: Option<Box<str>>,
    /// Whether it only gathers the dumped words of an array, which adds no level to their names.
    pub is_array: bool,
    /// Whether it is a variable of the RTL, or a part of one, that the waveform has field by field.
    is_variable: bool,
    /// The bits of such a scope, if it is packed and so has a value.
    pub packed: Option<Part>,
    /// The root has depth 0.
    pub depth: u16,
    pub scopes: Range<u32>,
    pub members: Range<u32>,
    /// How many dumped signals are in it and below it.
    pub dumped: u32,
    /// The first tick of the pair at which one of those differs from the reference run.
    pub first_difference: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct TreeMember {
    pub scope: u32,
    pub origin: MemberOrigin,
    pub kind: MemberKind,
}

#[derive(Clone, Copy)]
pub enum MemberOrigin {
    Dumped(SignalId),
    Undumped(Variable),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemberKind {
    Port(Direction),
    Signal,
    Parameter,
}

pub struct NameTree {
    waves: Arc<Waves>,
    binding: Option<Arc<Binding>>,
    /// Level by level, so that the scopes within one scope are neighbours.
    scopes: Vec<TreeScope>,
    /// By scope.
    members: Vec<TreeMember>,
    /// For each dumped signal, when it first differs from the reference run.
    first_differences: FxHashMap<SignalId, u64>,
    dut: u32,
    /// Whether a search finds scopes as well as members.
    finds_scopes: bool,
    /// Whether the RTL has more than [`MOST_UNDUMPED_NAMES`].
    pub is_cut_short: bool,
}

impl Session {
    /// The waveform's names alone, which need not wait for the RTL.
    pub fn dumped_names(&self, progress: &Progress) -> Result<NameTree, SessionError> {
        self.names(None, progress)
    }

    /// The waveform's names together with the RTL's.
    pub fn design_names(&self, progress: &Progress) -> Result<NameTree, SessionError> {
        self.names(Some(self.binding(progress)?.clone()), progress)
    }

    pub fn is_bound(&self) -> bool {
        self.binding.get().is_some()
    }

    fn names(&self, binding: Option<Arc<Binding>>, progress: &Progress) -> Result<NameTree, SessionError> {
        self.note_dump_stamps();
        let open = self.waves(progress)?;
        let wave = open.waves.wave(Side::Bad);
        let mut directions = wave.directions(progress)?;
        let mut tree = NameTree::build(open.waves.clone(), binding, &mut directions, progress)?;
        if let Some(comparison) = &open.comparison {
            tree.mark_differences(comparison);
        }
        // A bound module with ports is a design. One without is a testbench, and the design is somewhere inside it.
        let has_ports = |binding: &&Binding| !binding.model().contents(binding.root()).ports.is_empty();
        let named = self.design_options().dut.as_deref().and_then(|dut| wave.scope(dut).ok());
        let dut = match (named, tree.binding.as_deref().filter(has_ports)) {
            (None, Some(binding)) => binding.scope().to_owned(),
            _ => wave.hierarchy().scope_path(named.unwrap_or_else(|| wave.likeliest_dut(&directions))),
        };
        (tree.dut, tree.finds_scopes) = (tree.find_scope(&dut), true);
        Ok(tree)
    }
}

impl NameTree {
    /// The names of a recording, in which `ports` come first in their scopes.
    pub fn of_recording(
        waves: Arc<Waves>,
        dut: &str,
        ports: impl Iterator<Item = (SignalId, Direction)>,
        progress: &Progress,
    ) -> Result<NameTree, crate::io::Cancelled> {
        let mut directions = vec![None; waves.wave(Side::Bad).signal_count()];
        ports.for_each(|(signal, direction)| directions[signal.0 as usize] = Some(direction));
        let tree = NameTree::build(waves, None, &mut directions, progress)?;
        Ok(NameTree { dut: tree.find_scope(dut), ..tree })
    }

    pub fn waves(&self) -> &Arc<Waves> {
        &self.waves
    }

    pub fn wave(&self) -> &Wave {
        self.waves.wave(Side::Bad)
    }

    pub fn has_rtl(&self) -> bool {
        self.binding.is_some()
    }

    fn model(&self) -> &Model {
        self.binding.as_ref().expect("only the RTL has variables").model()
    }

    /// The scope of the design under test, or else the root.
    pub fn dut(&self) -> u32 {
        self.dut
    }

    pub fn scope(&self, scope: u32) -> &TreeScope {
        &self.scopes[scope as usize]
    }

    pub fn member(&self, member: u32) -> TreeMember {
        self.members[member as usize]
    }

    pub fn dumped_signal(&self, member: u32) -> Option<SignalId> {
        if let MemberOrigin::Dumped(signal) = self.member(member).origin { Some(signal) } else { None }
    }

    /// The scope that a node is listed in.
    pub fn parent(&self, node: TreeNode) -> u32 {
        match node {
            TreeNode::Scope(scope) => self.scope(scope).parent,
            TreeNode::Member(member) => self.member(member).scope,
        }
    }

    /// The scope itself, or for an array the scope that declares it.
    pub fn declaring(&self, scope: u32) -> u32 {
        if self.scope(scope).is_array { self.scope(scope).parent } else { scope }
    }

    /// The name within its scope.
    pub fn name(&self, node: TreeNode) -> &str {
        match node {
            TreeNode::Scope(scope) => &self.scope(scope).name,
            TreeNode::Member(member) => self.origin_name(self.member(member).origin),
        }
    }

    fn origin_name(&self, origin: MemberOrigin) -> &str {
        match origin {
            MemberOrigin::Dumped(signal) => self.wave().hierarchy().leaf(signal),
            MemberOrigin::Undumped(variable) => split_path(&self.model().var(variable).name).1,
        }
    }

    pub fn path(&self, node: TreeNode) -> String {
        let outer = std::iter::successors(Some(self.declaring(self.parent(node))), |&at| Some(self.scope(at).parent));
        let outer = outer.take_while(|&scope| scope != 0).map(|scope| &*self.scope(scope).name);
        let mut names: Vec<_> = [self.name(node)].into_iter().chain(outer).collect();
        names.reverse();
        names.join(".")
    }

    /// The first tick of the pair at which a signal, or any signal below a scope, differs from the reference run.
    pub fn first_difference(&self, node: TreeNode) -> Option<u64> {
        match node {
            TreeNode::Scope(scope) => self.scope(scope).first_difference,
            TreeNode::Member(member) => self.first_differences.get(&self.dumped_signal(member)?).copied(),
        }
    }

    /// The node with this path. For a field, a slice or a name that is not there, it is the nearest one around it.
    pub fn find(&self, path: &str) -> Option<TreeNode> {
        self.find_within(0, path).or_else(|| self.find_within(0, &dotted_path(path)))
    }

    /// Like [`NameTree::find`] for a scope, or else the root.
    pub fn find_scope(&self, path: &str) -> u32 {
        match self.find(path) {
            Some(TreeNode::Scope(scope)) => scope,
            Some(member) => self.parent(member),
            None => 0,
        }
    }

    /// A name may itself hold dots, so the path is matched against names and not split.
    fn find_within(&self, scope: u32, path: &str) -> Option<TreeNode> {
        let TreeScope { scopes, members, .. } = self.scope(scope);
        let nodes = scopes.clone().map(TreeNode::Scope).chain(members.clone().map(TreeNode::Member));
        let starts = nodes.filter_map(|node| Some((node, path.strip_prefix(self.name(node))?)));
        let starts = starts.filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '[']));
        let (node, rest) = starts.min_by_key(|(_, rest)| rest.len())?;
        let inner = match node {
            TreeNode::Scope(array) if self.scope(array).is_array => self.find_within(array, path),
            TreeNode::Scope(scope) => rest.strip_prefix('.').and_then(|rest| self.find_within(scope, rest)),
            TreeNode::Member(_) => None,
        };
        Some(inner.unwrap_or(node))
    }

    /// The node that a search has found under this number.
    pub fn found_node(&self, number: u32) -> TreeNode {
        number.checked_sub(self.members.len() as u32).map_or(TreeNode::Member(number), |past| TreeNode::Scope(past + 1))
    }
}

impl SearchedNames for NameTree {
    fn name_count(&self) -> usize {
        self.members.len() + if self.finds_scopes { self.scopes.len() - 1 } else { 0 }
    }

    fn split_name(&self, number: u32) -> (u32, &str) {
        let node = self.found_node(number);
        (self.declaring(self.parent(node)), self.name(node))
    }

    fn scope_path(&self, scope: u32) -> String {
        self.path(TreeNode::Scope(scope))
    }
}
