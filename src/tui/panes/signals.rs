//! Signals: the recording's hierarchy, one scope at a time or as a search finds it, with a tick on what is driven.

use crossterm::event::KeyCode;
use rustc_hash::FxHashMap;

use crate::replay::{MatchedBy, Port};
use crate::report::replay::word;
use crate::rtl::DesignOptions;
use crate::session::Picked;
use crate::session::planning::{self, OpenPlan, Ticked};
use crate::tui::overlays::SignalSearch;
use crate::tui::prelude::*;
use crate::tui::screens::replay::ReplayScreen;
use crate::wave::{Hierarchy, ScopeId, SignalId};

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
        action("enter-scope", "List the scope, or the one that the signal is in", |s| s.panes.get::<SignalsPane>()?.enter()),
        when_focused("open", |s| s.run("enter-scope")),
        when_focused("search", |s| s.run("find-signals")),
        when_focused("back", |s| if s.panes.get::<SignalsPane>()?.clear_search() { Ok(()) } else { s.back() }),
    ],
    hints: &[("tick", "tick"), ("find-signals", "find"), ("tick-all", "all"), ("choose-instance", "design")],
    weight: 2,
    focused_weight: 4,
};

const WIDEST_NAME: u16 = 72;

#[derive(Clone, Copy, PartialEq, Eq)]
enum SignalRow {
    /// The scope around the listed one.
    Up(ScopeId),
    Scope(ScopeId),
    Signal(SignalId),
}

pub struct SignalsPane {
    open_plan: OpenPlan,
    /// The row in the plan that each recorded name feeds.
    uses: FxHashMap<String, usize>,
    /// How many signals each scope has, with those in the scopes below it.
    sizes: Vec<usize>,
    scope: ScopeId,
    rows: Vec<SignalRow>,
    /// Listed in place of the rows.
    found: Option<Arc<Picked>>,
    list: List,
}

impl SignalsPane {
    fn new(open_plan: &OpenPlan) -> SignalsPane {
        let hierarchy = open_plan.wave().hierarchy();
        let mut sizes = vec![0; hierarchy.scopes().len()];
        open_plan.wave().signals().for_each(|signal| sizes[hierarchy.scope_of(signal) as usize] += 1);
        (1..sizes.len()).rev().for_each(|scope| sizes[hierarchy.scopes()[scope].parent as usize] += sizes[scope]);
        let (uses, rows, found, list) = Default::default();
        let mut signals = SignalsPane { open_plan: open_plan.clone(), uses, sizes, scope: 0, rows, found, list };
        signals.show(open_plan);
        signals.list_scope(open_plan.instance(), None);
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

    fn members(&self, scope: ScopeId) -> impl Iterator<Item = SignalId> {
        self.open_plan.wave().signals().filter(move |&signal| self.hierarchy().scope_of(signal) == scope)
    }

    /// The scopes in it come first, then what is driven, then what is compared.
    fn list_scope(&mut self, scope: ScopeId, selected: Option<SignalRow>) {
        let scopes = self.hierarchy().scopes();
        let up = (scope != 0).then(|| SignalRow::Up(scopes[scope as usize].parent));
        let inner = (1..scopes.len()).filter(|&inner| scopes[inner].parent == scope && self.sizes[inner] > 0);
        let ports = self.open_plan.plan.ports.iter();
        let drives: FxHashMap<_, _> =
            ports.filter_map(|port| Some((self.open_plan.signal(port)?, port.drive))).collect();
        let mut own: Vec<_> = self.members(scope).collect();
        own.sort_by_key(|signal| std::cmp::Reverse(drives.get(signal)));
        let inner = inner.map(|inner| SignalRow::Scope(inner as ScopeId));
        self.rows = up.into_iter().chain(inner).chain(own.into_iter().map(SignalRow::Signal)).collect();
        (self.scope, self.found, self.list) = (scope, None, List::new(self.rows.len()));
        let is_driven = |row: &SignalRow| matches!(row, SignalRow::Signal(signal) if drives.get(signal) == Some(&true));
        let first = self.rows.iter().position(|row| selected.map_or(is_driven(row), |selected| *row == selected));
        self.list.jump_to(first.unwrap_or(up.iter().len()));
    }

    /// False if there was no search.
    fn clear_search(&mut self) -> bool {
        self.found.take().map(|_| self.list_scope(self.scope, None)).is_some()
    }

    fn row(&self, row: usize) -> SignalRow {
        self.found.as_ref().map_or_else(|| self.rows[row], |found| SignalRow::Signal(SignalId(found.signals[row])))
    }

    fn selected(&self) -> ActionResult<SignalRow> {
        Ok(self.row(self.list.selected().ok_or("no signal is listed")?))
    }

    fn scope_of(&self, row: SignalRow) -> ScopeId {
        match row {
            SignalRow::Up(scope) | SignalRow::Scope(scope) => scope,
            SignalRow::Signal(signal) => self.hierarchy().scope_of(signal),
        }
    }

    fn enter(&mut self) -> ActionResult {
        let row = self.selected()?;
        let selected = match row {
            SignalRow::Up(_) => Some(SignalRow::Scope(self.scope)),
            SignalRow::Scope(_) => None,
            SignalRow::Signal(_) => Some(row),
        };
        self.list_scope(self.scope_of(row), selected);
        Ok(())
    }

    fn find(&mut self, cx: &mut Context) -> ActionResult {
        let advice = "letters of a name, or a glob such as *.axi_*; tab ticks";
        let prompt = Prompt::asking("find: ", advice, FindSignals(SignalSearch::new(self.open_plan.waves.clone())));
        cx.focus = NAME;
        cx.show(prompt.with_default(self.found.as_ref().map_or("", |found| found.query())))
    }

    fn tick_selected(&mut self, cx: &mut Context) -> ActionResult {
        let signals = match self.selected()? {
            SignalRow::Up(scope) | SignalRow::Scope(scope) => self.members(scope).collect(),
            SignalRow::Signal(signal) => vec![signal],
        };
        self.list.apply(Motion::Down);
        self.tick(&signals, cx)
    }

    fn tick_listed(&mut self, cx: &mut Context) -> ActionResult {
        let signal = |row| if let SignalRow::Signal(signal) = self.row(row) { Some(signal) } else { None };
        self.tick(&Vec::from_iter((0..self.list.len()).filter_map(signal)), cx)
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
    let dut = Some(signals.hierarchy().scope_path(signals.scope_of(signals.selected()?)));
    let editor = screen.cx.editor()?;
    // Parameters belong to the module that they were given for.
    let params = if editor.design.module.is_some() { Vec::new() } else { editor.design.params.clone() };
    let design = DesignOptions { dut, module: None, params, ..editor.design.clone() };
    screen.control(|replay: &mut ReplayScreen, panes, cx| replay.infer(None, || Ok(design), panes, cx))
}

/// A search whose matches are listed in the pane itself.
struct FindSignals(SignalSearch);

impl Question for FindSignals {
    fn accept(&mut self, typed: &str, _: Option<usize>, screen: &mut Screen) -> ActionResult {
        if typed.is_empty() {
            self.cancel(screen);
        }
        Ok(())
    }

    fn update(&mut self, typed: Option<&str>, screen: &mut Screen) -> Option<usize> {
        let (found, pane) = (self.0.update(typed, &mut screen.cx.jobs)?, screen.panes.get::<SignalsPane>().ok()?);
        // The plan may have been inferred again meanwhile, from a recording with other signals.
        if self.0.is_of(&pane.open_plan.waves) {
            (pane.list, pane.found) = (List::new(found.signals.len()), Some(found));
        }
        None
    }

    fn is_searching(&self) -> bool {
        self.0.is_pending()
    }

    fn apply(&mut self, key: KeyCode, motion: Motion, _: &mut List, screen: &mut Screen) -> ActionResult {
        if key == KeyCode::Tab { screen.run("tick") } else { screen.apply(motion) }
    }

    fn cancel(&mut self, screen: &mut Screen) {
        screen.panes.get().map(SignalsPane::clear_search).ok();
    }
}

impl Pane for SignalsPane {
    list_in!(list);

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
        let all = self.open_plan.wave().signal_count();
        let listed = match &self.found {
            Some(found) => format!("{} of {} match {}", grouped(&found.signals.len()), grouped(&all), found.query()),
            None if self.scope == 0 => counted(all, "signal"),
            None => format!("in {}", self.hierarchy().scope_path(self.scope)),
        };
        vec![format!("{} ticked", grouped(&self.open_plan.plan.driven().count())), listed]
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        let (row, path) = (self.row(row), self.text(row));
        let width = line.width.saturating_sub(if self.found.is_some() { 26 } else { 36 }).clamp(16, WIDEST_NAME);
        let mut out = view.row_writer(frame, line);
        match row {
            SignalRow::Signal(signal) => {
                let is_ticked = self.port(&path).is_some_and(|port| port.drive);
                let (mark, role) = if is_ticked { ("[x] ", Role::Pass) } else { ("[ ] ", Role::Faint) };
                let name = if self.found.is_some() { &path } else { self.hierarchy().leaf(signal) };
                let bits = Some(self.hierarchy().width(signal)).filter(|&bits| bits > 0);
                out.put(mark, role).left(&clip_start(name, width), width, Role::Text);
                out.right(&bits.map_or("real".to_owned(), |bits| bits.to_string()), 6, Role::Faint);
                out.skip(2).put(&self.usage(signal), role);
            }
            SignalRow::Up(scope) | SignalRow::Scope(scope) => {
                let own = &self.hierarchy().scopes()[scope as usize].name;
                let name = if let SignalRow::Up(_) = row { format!(".. {path}") } else { own.to_string() };
                out.put(" ▸  ", Role::Faint).left(&name, width, Role::Component).skip(8);
                if self.open_plan.plan.design.dut.as_ref() == Some(&path) {
                    out.put("the DUT, ", Role::Pass);
                }
                out.put(&counted(self.sizes[scope as usize], "signal"), Role::Faint);
            }
        }
    }

    fn text(&self, row: usize) -> String {
        match self.row(row) {
            SignalRow::Up(scope) | SignalRow::Scope(scope) => self.hierarchy().scope_path(scope),
            SignalRow::Signal(signal) => self.hierarchy().name(signal),
        }
    }

    fn details(&self, row: usize, _: &Timeline) -> Details {
        match self.row(row) {
            SignalRow::Up(scope) | SignalRow::Scope(scope) => {
                vec![("scope", self.text(row)), ("signals", grouped(&self.sizes[scope as usize]))]
            }
            SignalRow::Signal(signal) => {
                let width = self.hierarchy().width(signal).to_string();
                vec![("signal", self.text(row)), ("width", width), ("port", self.usage(signal))]
            }
        }
    }
}
