//! Where each node and action of a circuit is written. One piece of text may have many copies: in each instance of
//! its module, each pass of a generate loop and each call of its function.

use rustc_hash::FxHashMap;

use super::{ActionId, NodeId};
use crate::rtl::model::{ExprId, Place, Span, StatementId, VarId, Variable};

pub type SiteId = u32;

/// One expression or statement of the source.
#[derive(Clone)]
pub struct CodeSite {
    pub at: Place,
    /// It is empty if the text cannot be edited, as within a macro.
    pub span: Span,
    /// Its nodes, or for a statement its actions.
    pub copies: Vec<u32>,
}

/// Tells apart the sites that have the same text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SiteRole {
    Expression,
    Conversion,
    Statement,
    /// The rest have no text of their own.
    HiddenExpression(ExprId),
    HiddenStatement(StatementId),
    ActionOfExpression(ExprId),
    Declaration(VarId),
    LoopTest,
}

#[derive(Default)]
pub struct Sites {
    pub all: Vec<CodeSite>,
    of_node: Vec<Option<SiteId>>,
    of_action: Vec<Option<SiteId>>,
    by_text: FxHashMap<(Place, Span, SiteRole), SiteId>,
    /// The parameter or enum member that a constant node stands for.
    pub named_constants: FxHashMap<NodeId, Variable>,
    /// The declarations of the constants whose values were used up in compiling, and so cannot be edited.
    pub folded_constants: rustc_hash::FxHashSet<Place>,
    /// For a constant select, how many bits it moves when its last index grows by one, and the text of its one or two ends.
    pub strides: FxHashMap<NodeId, (i64, [Span; 2])>,
}

impl Sites {
    pub fn site(&self, id: SiteId) -> &CodeSite {
        &self.all[id as usize]
    }

    /// It is `None` for a node that compiling added.
    #[inline]
    pub fn of_node(&self, node: NodeId) -> Option<SiteId> {
        *self.of_node.get(node as usize)?
    }

    #[inline]
    pub fn of_action(&self, action: ActionId) -> Option<SiteId> {
        *self.of_action.get(action as usize)?
    }

    pub(super) fn note_node(&mut self, node: NodeId, at: Place, span: Span, role: SiteRole) {
        let site = self.add_copy(node, at, span, role);
        self.of_node.resize(self.of_node.len().max(node as usize + 1), None);
        self.of_node[node as usize] = Some(site);
    }

    pub(super) fn note_action(&mut self, action: ActionId, at: Place, span: Span, role: SiteRole) {
        let site = self.add_copy(action, at, span, role);
        self.of_action.resize(self.of_action.len().max(action as usize + 1), None);
        self.of_action[action as usize] = Some(site);
    }

    fn add_copy(&mut self, copy: u32, at: Place, span: Span, role: SiteRole) -> SiteId {
        let span = if matches!(role, SiteRole::Expression | SiteRole::Conversion | SiteRole::Statement) {
            span
        } else {
            Span::default()
        };
        let site = *self.by_text.entry((at, span, role)).or_insert_with(|| {
            self.all.push(CodeSite { at, span, copies: Vec::new() });
            self.all.len() as SiteId - 1
        });
        self.all[site as usize].copies.push(copy);
        site
    }
}

impl CodeSite {
    pub fn is_editable(&self) -> bool {
        self.span.start < self.span.end
    }
}
