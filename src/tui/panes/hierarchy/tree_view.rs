//! A tree of names as rows, folded or as a search finds them. The Hierarchy pane and the Replay screen's picker show it.
//!
//! No row is stored, so a key costs the same however many names the open scopes have.

use std::collections::BTreeSet;

use crossterm::event::KeyCode;

use crate::session::{NameTree, Picked, SearchedNames, TreeNode};
use crate::tui::overlays::SignalSearch;
use crate::tui::prelude::*;

/// Rows are indented by two columns a level where there is this much room, and else by one.
const ROOMY: u16 = 60;

/// Rows that list neighbouring scopes or neighbouring members.
struct RowRun {
    first_row: usize,
    first: TreeNode,
    count: u32,
}

pub struct TreeView {
    pub tree: Arc<NameTree>,
    open: BTreeSet<u32>,
    runs: Vec<RowRun>,
    /// Listed in place of the tree.
    found: Option<Arc<Picked>>,
    search: SignalSearch<NameTree>,
    /// What was selected in the tree when the search began.
    before_search: Option<TreeNode>,
    pub list: List,
}

impl TreeView {
    /// It opens with the design under test unfolded and selected.
    pub fn new(tree: Arc<NameTree>) -> TreeView {
        let (open, runs, found, before_search, list) = Default::default();
        let mut view =
            TreeView { search: SignalSearch::new(tree.clone()), tree, open, runs, found, before_search, list };
        view.enter(view.tree.dut());
        view
    }

    /// Takes over the open scopes, the selection and the scroll position of `old`, by name. `found` is the result of
    /// its search in this tree.
    pub fn continue_from(&mut self, old: &TreeView, found: Option<Picked>) {
        let same = |node| self.tree.find(&old.tree.path(node));
        let open = old.open.iter().filter_map(|&scope| match same(TreeNode::Scope(scope))? {
            TreeNode::Scope(scope) => Some(scope),
            TreeNode::Member(_) => None,
        });
        let (selected, before_search) = (old.selected().and_then(same), old.before_search.and_then(same));
        (self.open, self.before_search, self.list) = (open.collect(), before_search, old.list);
        self.found = found.filter(|_| old.found.is_some()).map(Arc::new);
        self.lay_out();
        if let Some(row) = selected.and_then(|node| self.row_of(node)) {
            self.list.scroll(row as isize - self.list.selected().unwrap_or(0) as isize);
        }
    }

    fn lay_out(&mut self) {
        self.runs.clear();
        let mut rows = 0;
        self.add_rows(0, &mut rows);
        self.list.set_len(self.found.as_ref().map_or(rows, |found| found.signals.len()));
    }

    fn add_rows(&mut self, scope: u32, rows: &mut usize) {
        let (Range { start: mut next, end }, members) =
            (self.tree.scope(scope).scopes.clone(), self.tree.scope(scope).members.clone());
        while next < end {
            let open = self.open.range(next..end).next().copied();
            let until = open.map_or(end, |open| open + 1);
            self.add_run(TreeNode::Scope(next), until - next, rows);
            if let Some(open) = open {
                self.add_rows(open, rows);
            }
            next = until;
        }
        self.add_run(TreeNode::Member(members.start), members.len() as u32, rows);
    }

    fn add_run(&mut self, first: TreeNode, count: u32, rows: &mut usize) {
        self.runs.extend((count > 0).then_some(RowRun { first_row: *rows, first, count }));
        *rows += count as usize;
    }

    pub fn node(&self, row: usize) -> TreeNode {
        if let Some(found) = &self.found {
            return self.tree.found_node(found.signals[row]);
        }
        let run = &self.runs[self.runs.partition_point(|run| run.first_row <= row) - 1];
        let within = (row - run.first_row) as u32;
        match run.first {
            TreeNode::Scope(first) => TreeNode::Scope(first + within),
            TreeNode::Member(first) => TreeNode::Member(first + within),
        }
    }

    /// The members among some rows.
    pub fn members(&self, rows: Range<usize>) -> impl Iterator<Item = u32> {
        rows.filter_map(|row| if let TreeNode::Member(member) = self.node(row) { Some(member) } else { None })
    }

    fn row_of(&self, node: TreeNode) -> Option<usize> {
        if let Some(found) = &self.found {
            return found.signals.iter().position(|&number| self.tree.found_node(number) == node);
        }
        self.runs.iter().find_map(|run| match (run.first, node) {
            (TreeNode::Scope(first), TreeNode::Scope(id)) | (TreeNode::Member(first), TreeNode::Member(id)) => {
                (first..first + run.count).contains(&id).then(|| run.first_row + (id - first) as usize)
            }
            _ => None,
        })
    }

    pub fn selected(&self) -> Option<TreeNode> {
        self.list.selected().map(|row| self.node(row))
    }

    /// The selected scope, or the one that the selected signal or array is in.
    pub fn selected_scope(&self) -> Option<u32> {
        Some(self.tree.declaring(match self.selected()? {
            TreeNode::Scope(scope) => scope,
            member => self.tree.parent(member),
        }))
    }

    /// Ends any search, unfolds the scopes around `node`, and selects it.
    pub fn reveal(&mut self, node: TreeNode) {
        let outer = std::iter::successors(Some(self.tree.parent(node)), |&scope| Some(self.tree.scope(scope).parent));
        self.open.extend(outer.take_while(|&scope| scope != 0));
        self.search.cancel();
        (self.found, self.before_search) = (None, None);
        self.lay_out();
        self.list.jump_to(self.row_of(node).unwrap_or(0));
    }

    /// Reveals a scope and unfolds it.
    pub fn enter(&mut self, scope: u32) {
        self.open.insert(scope);
        self.reveal(TreeNode::Scope(scope));
        self.show_contents(scope);
    }

    /// Scrolls so that as much of a scope shows as fits below its row.
    pub fn show_contents(&mut self, scope: u32) {
        let scope = self.tree.scope(scope);
        self.list.reveal_below(scope.scopes.len() + scope.members.len());
    }

    pub fn is_open(&self, scope: u32) -> bool {
        self.found.is_none() && self.open.contains(&scope)
    }

    /// Unfolds or folds the selected scope. A match of a search is shown in the tree.
    pub fn toggle(&mut self) {
        match self.selected() {
            Some(TreeNode::Scope(scope)) if self.is_open(scope) => self.fold(),
            Some(TreeNode::Scope(scope)) => self.enter(scope),
            Some(member) => self.reveal(member),
            None => {}
        }
    }

    /// Folds the selected scope if it is open, and else the one around the selected row.
    pub fn fold(&mut self) {
        let scope = match self.selected() {
            Some(TreeNode::Scope(scope)) if self.is_open(scope) => scope,
            Some(node) if self.tree.parent(node) != 0 => self.tree.parent(node),
            _ => return,
        };
        self.open.remove(&scope);
        self.reveal(TreeNode::Scope(scope));
    }

    /// What was searched for, while its matches are listed.
    pub fn query(&self) -> Option<&str> {
        self.found.as_ref().map(|found| found.query())
    }

    /// Searches for `typed` if that is given, and lists the matches of a search that has ended.
    fn update_search(&mut self, typed: Option<&str>, jobs: &mut Jobs) {
        if typed == Some("") {
            self.clear_search();
        } else if let Some(found) = self.search.update(typed, jobs) {
            self.before_search = self.before_search.or(self.selected());
            self.list = List::new(found.signals.len());
            self.found = Some(found);
        }
    }

    /// Goes back to the tree as it was. False if there was no search.
    pub fn clear_search(&mut self) -> bool {
        self.search.cancel();
        let had_search = self.found.is_some();
        if had_search {
            self.reveal(self.before_search.unwrap_or(TreeNode::Scope(0)));
        }
        had_search
    }

    /// How many names match, or else which scope the selection is in.
    pub fn summary(&self) -> String {
        match (&self.found, self.selected().map(|node| self.tree.declaring(self.tree.parent(node)))) {
            (Some(found), _) => {
                let (count, all) = (found.signals.len(), self.tree.name_count());
                format!("{} of {} match {}", grouped(&count), grouped(&all), found.query())
            }
            (None, Some(scope @ 1..)) => format!("in {}", self.tree.path(TreeNode::Scope(scope))),
            (None, _) => counted(self.tree.wave().signal_count(), "signal"),
        }
    }

    /// Draws the row's indent, and a scope's fold mark. The levels that all the rows in sight share take no room.
    pub fn draw_indent(&self, row: usize, out: &mut LineWriter) {
        let depth = |row| self.tree.scope(self.tree.parent(self.node(row))).depth;
        if self.found.is_none() {
            let shared = self.list.visible().map(depth).min().unwrap_or(0);
            let step = if out.room() >= ROOMY { 2 } else { 1 };
            out.skip(depth(row).saturating_sub(shared).saturating_mul(step).min(out.room() / 3));
        }
        if let TreeNode::Scope(scope) = self.node(row) {
            out.put(if self.is_open(scope) { "▾ " } else { "▸ " }, Role::Faint);
        }
    }

    /// The row's name within `width` columns. A match of a search has its whole path.
    pub fn label(&self, row: usize, width: u16) -> String {
        match self.found {
            Some(_) => clip_start(&printable(&self.tree.path(self.node(row))), width).into_owned(),
            None => clip_end(&printable(self.tree.name(self.node(row))), width).into_owned(),
        }
    }
}

/// A search whose matches are listed in the pane itself, as the user types.
pub struct FindInTree {
    view: fn(&mut PaneSet) -> Option<&mut TreeView>,
    /// The action that Tab runs on the selected match.
    on_tab: &'static str,
    on_accept: fn(&mut Screen, &str) -> ActionResult,
    /// The tree that was last searched. A reload replaces it.
    searched: Option<Arc<NameTree>>,
    typed: String,
    is_searching: bool,
}

impl FindInTree {
    pub fn new(
        view: fn(&mut PaneSet) -> Option<&mut TreeView>,
        on_tab: &'static str,
        on_accept: fn(&mut Screen, &str) -> ActionResult,
    ) -> FindInTree {
        FindInTree { view, on_tab, on_accept, searched: None, typed: String::new(), is_searching: false }
    }
}

impl Question for FindInTree {
    fn accept(&mut self, typed: &str, _: Option<usize>, screen: &mut Screen) -> ActionResult {
        if typed.is_empty() { Ok(()) } else { (self.on_accept)(screen, typed) }
    }

    fn update(&mut self, typed: Option<&str>, screen: &mut Screen) -> Option<usize> {
        self.is_searching = false;
        if let Some(typed) = typed {
            typed.clone_into(&mut self.typed);
        }
        let view = (self.view)(&mut screen.panes)?;
        let is_new_tree = self.searched.as_ref().is_none_or(|searched| !Arc::ptr_eq(searched, &view.tree));
        if is_new_tree {
            discard(self.searched.replace(view.tree.clone()));
        }
        let must_search = typed.is_some() || is_new_tree && view.query() != Some(&self.typed);
        view.update_search(must_search.then_some(&self.typed), &mut screen.cx.jobs);
        self.is_searching = view.search.is_pending();
        None
    }

    fn is_searching(&self) -> bool {
        self.is_searching
    }

    fn apply(&mut self, key: KeyCode, motion: Motion, _: &mut List, screen: &mut Screen) -> ActionResult {
        if key == KeyCode::Tab { screen.run(self.on_tab) } else { screen.apply(motion) }
    }

    fn cancel(&mut self, screen: &mut Screen) {
        (self.view)(&mut screen.panes).map(TreeView::clear_search);
    }
}
