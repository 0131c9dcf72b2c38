//! Signals: the recording's hierarchy, as a tree or as a search finds it, with a tick on what is driven.

use rustc_hash::FxHashMap;

use crate::replay::{MatchedBy, Port};
use crate::report::replay::word;
use crate::rtl::DesignOptions;
use crate::session::TreeNode;
use crate::session::planning::{self, OpenPlan, Ticked};
use crate::tui::panes::hierarchy::{FindInTree, TreeView};
use crate::tui::prelude::*;
use crate::tui::screens::replay::ReplayScreen;
use crate::wave::{Hierarchy, SignalId};

pub const NAME: &str = "Signals";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |cx| Some(Box::new(SignalsPane::new(&cx.plan.as_ref()?.open_plan))),
    actions: &[
        action("focus-signals", "Focus Signals", |s| s.focus(NAME)),
        action("tick", "Tick or untick the signal, or the scope's signals", |s| s.with(SignalsPane::tick_selected)),
        prompting("find-signals", "List signals by fuzzy name or glob", |s| s.with(SignalsPane::find)),
        action("tick-all", "Tick every listed signal, or none", |s| s.with(SignalsPane::tick_listed)),
        action("choose-instance", "Make the scope the DUT, and infer the plan again", choose_instance),
        action("enter-scope", "Fold or unfold the scope, or go to the signal's", |s| s.panes.get::<SignalsPane>()?.enter()),
        when_focused("open", |s| s.run("enter-scope")),
        when_focused("search", |s| s.run("find-signals")),
        when_focused("back", |s| if s.panes.get::<SignalsPane>()?.view.clear_search() { Ok(()) } else { s.back() }),
    ],
    hints: &[("tick", "tick"), ("find-signals", "find"), ("tick-all", "all"), ("choose-instance", "design")],
    weight: 2,
    focused_weight: 4,
};

const WIDEST_NAME: u16 = 72;

pub struct SignalsPane {
    open_plan: OpenPlan,
    /// The row in the plan that each recorded name feeds.
    uses: FxHashMap<String, usize>,
    view: TreeView,
}

impl SignalsPane {
    fn new(open_plan: &OpenPlan) -> SignalsPane {
        let (tree, mut view) = (&open_plan.names, TreeView::new(open_plan.names.clone()));
        if let Some(first) = tree.scope(tree.dut()).members.clone().next() {
            view.reveal(TreeNode::Member(first));
        }
        let mut signals = SignalsPane { open_plan: open_plan.clone(), uses: FxHashMap::default(), view };
        signals.show(open_plan);
        signals
    }

    fn show(&mut self, open_plan: &OpenPlan) {
        // A signal that is both driven and compared is ticked.
        let rows = open_plan.plan.ports.iter().enumerate().chain(open_plan.plan.driven());
        self.uses = rows.filter_map(|(row, port)| Some((port.recorded.clone()?, row))).collect();
        self.open_plan = open_plan.clone();
    }

    fn hierarchy(&self) -> &Hierarchy {
        self.open_plan.wave().hierarchy()
    }

    /// The signals of a scope, with the words of its arrays, in the recording's order.
    fn signals_in(&self, scope: u32) -> Vec<SignalId> {
        let tree = &self.view.tree;
        let arrays = tree.scope(scope).scopes.clone().filter(|&inner| tree.scope(inner).is_array);
        let members = arrays.chain([scope]).flat_map(|scope| tree.scope(scope).members.clone());
        let mut signals: Vec<_> = members.filter_map(|member| tree.dumped_signal(member)).collect();
        signals.sort_unstable();
        signals
    }

    fn signal_at(&self, row: usize) -> Option<SignalId> {
        self.view.tree.dumped_signal(self.view.members(row..row + 1).next()?)
    }

    fn selected_scope(&self) -> ActionResult<u32> {
        Ok(self.view.selected_scope().ok_or("no signal is listed")?)
    }

    fn enter(&mut self) -> ActionResult {
        match self.view.selected().ok_or("no signal is listed")? {
            member @ TreeNode::Member(_) if self.view.query().is_none() => {
                self.view.reveal(TreeNode::Scope(self.view.tree.parent(member)));
            }
            _ => self.view.toggle(),
        }
        Ok(())
    }

    fn find(&mut self, cx: &mut Context) -> ActionResult {
        let advice = "letters of a name, or a glob such as *.axi_*; tab ticks";
        let question = FindInTree::new(|panes| Some(&mut panes.get::<SignalsPane>().ok()?.view), "tick", |_, _| Ok(()));
        cx.focus = NAME;
        cx.show(Prompt::asking("find: ", advice, question).with_default(self.view.query().unwrap_or_default()))
    }

    fn tick_selected(&mut self, cx: &mut Context) -> ActionResult {
        let signals = match self.view.selected().ok_or("no signal is listed")? {
            TreeNode::Scope(scope) => self.signals_in(scope),
            TreeNode::Member(member) => Vec::from_iter(self.view.tree.dumped_signal(member)),
        };
        self.view.list.apply(Motion::Down);
        self.tick(&signals, cx)
    }

    /// In the tree, the listed signals are those of the scope that the selection is in.
    fn tick_listed(&mut self, cx: &mut Context) -> ActionResult {
        let signals = match self.view.query() {
            Some(_) => (0..self.view.list.len()).filter_map(|row| self.signal_at(row)).collect(),
            None => self.signals_in(self.selected_scope()?),
        };
        self.tick(&signals, cx)
    }

    fn tick(&self, signals: &[SignalId], cx: &mut Context) -> ActionResult {
        let message = match cx.editor()?.try_edit(|plan| planning::tick(plan, self.open_plan.wave(), signals))? {
            _ if signals.len() == 1 => return Ok(()),
            Ticked::On { count, passed_over: 0 } => format!("ticked {}", counted(count, "signal")),
            Ticked::On { count, passed_over } => {
                format!(
                    "ticked {}, and skipped {passed_over} that the design has no input for",
                    counted(count, "signal")
                )
            }
            Ticked::Off(count) => format!("unticked {}", counted(count, "signal")),
        };
        cx.tell(message);
        Ok(())
    }

    fn port(&self, name: &str) -> Option<&Port> {
        self.uses.get(name).map(|&row| &self.open_plan.plan.ports[row])
    }

    fn usage(&self, signal: SignalId) -> String {
        let Some(port) = self.port(&self.hierarchy().name(signal)) else { return String::new() };
        let what = if port.role == Default::default() { word(port.direction) } else { word(port.role) };
        let name = if port.name == self.hierarchy().leaf(signal) { String::new() } else { format!(" {}", port.name) };
        format!("{what}{name}{}", if port.matched == MatchedBy::Guess { ", guessed" } else { "" })
    }
}

fn choose_instance(screen: &mut Screen) -> ActionResult {
    let signals = screen.panes.get::<SignalsPane>()?;
    let dut = Some(signals.view.tree.path(TreeNode::Scope(signals.selected_scope()?)));
    let editor = screen.cx.editor()?;
    // Parameters belong to the module that they were given for.
    let params = if editor.design.module.is_some() { Vec::new() } else { editor.design.params.clone() };
    let design = DesignOptions { dut, module: None, params, ..editor.design.clone() };
    screen.control(|replay: &mut ReplayScreen, panes, cx| replay.infer(None, || Ok(design), panes, cx))
}

impl Pane for SignalsPane {
    list_in!(view.list);

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(open_plan) = cx.editor()?.changed_since(&self.open_plan) {
            if Arc::ptr_eq(&open_plan.waves, &self.open_plan.waves) {
                self.show(open_plan)
            } else {
                *self = SignalsPane::new(open_plan)
            }
        }
        Ok(())
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        vec![format!("{} ticked", grouped(&self.open_plan.plan.driven().count())), self.view.summary()]
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        let path = self.text(row);
        let width = line.width.saturating_sub(if self.view.query().is_some() { 26 } else { 36 }).clamp(16, WIDEST_NAME);
        let mut out = view.row_writer(frame, line);
        // Whatever the indent, names end at the same column.
        let after = out.room().saturating_sub(width + 4);
        self.view.draw_indent(row, &mut out);
        if let Some(signal) = self.signal_at(row) {
            let is_ticked = self.port(&path).is_some_and(|port| port.drive);
            let (mark, role) = if is_ticked { ("[x] ", Role::Pass) } else { ("[ ] ", Role::Faint) };
            let width = out.put(mark, role).room().saturating_sub(after);
            let bits = Some(self.hierarchy().width(signal)).filter(|&bits| bits > 0);
            out.left(&self.view.label(row, width), width, Role::Text);
            out.right(&bits.map_or("real".to_owned(), |bits| bits.to_string()), 6, Role::Faint);
            out.skip(2).put(&self.usage(signal), role);
        } else if let TreeNode::Scope(scope) = self.view.node(row) {
            let width = out.room().saturating_sub(after);
            out.left(&self.view.label(row, width), width, Role::Component).skip(8);
            if self.open_plan.plan.design.dut.as_ref() == Some(&path) {
                out.put("the DUT, ", Role::Pass);
            }
            out.put(&counted(self.view.tree.scope(scope).dumped as usize, "signal"), Role::Faint);
        }
    }

    fn text(&self, row: usize) -> String {
        self.view.tree.path(self.view.node(row))
    }

    fn details(&self, row: usize, _: &Timeline) -> Details {
        match (self.view.node(row), self.signal_at(row)) {
            (_, Some(signal)) => {
                let width = self.hierarchy().width(signal).to_string();
                vec![("signal", self.text(row)), ("width", width), ("port", self.usage(signal))]
            }
            (TreeNode::Scope(scope), _) => {
                vec![("scope", self.text(row)), ("signals", grouped(&self.view.tree.scope(scope).dumped))]
            }
            (TreeNode::Member(_), None) => Vec::new(),
        }
    }
}
