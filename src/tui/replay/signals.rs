//! Signals: the recording's hierarchy, one scope at a time or as a search finds it, with a tick on what is driven.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustc_hash::FxHashMap;

use crate::base::text::counted;
use crate::base::time::grouped;
use crate::replay::{Matched, Port};
use crate::report::replay::word;
use crate::session::Picked;
use crate::session::planning::Sheet;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::Timeline;
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::clip_start;
use crate::wave::{Hierarchy, ScopeId, SignalId};

const WIDEST_NAME: u16 = 72;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Row {
    /// The scope around the listed one.
    Up(ScopeId),
    Scope(ScopeId),
    Signal(SignalId),
}

pub struct Signals {
    sheet: Sheet,
    /// The row in the plan that each recorded name feeds.
    uses: FxHashMap<String, usize>,
    /// How many signals each scope has, with those in the scopes below it.
    sizes: Vec<usize>,
    scope: ScopeId,
    rows: Vec<Row>,
    /// Listed in place of the rows.
    found: Option<Arc<Picked>>,
    list: List,
}

impl Signals {
    pub fn new(sheet: &Sheet) -> Signals {
        let hierarchy = sheet.wave().hierarchy();
        let mut sizes = vec![0; hierarchy.scopes().len()];
        sheet.wave().signals().for_each(|signal| sizes[hierarchy.scope_of(signal) as usize] += 1);
        (1..sizes.len()).rev().for_each(|scope| sizes[hierarchy.scopes()[scope].parent as usize] += sizes[scope]);
        let (uses, rows, found, list) = Default::default();
        let mut signals = Signals { sheet: sheet.clone(), uses, sizes, scope: 0, rows, found, list };
        signals.show(sheet);
        signals.list_scope(sheet.instance(), None);
        signals
    }

    pub fn show(&mut self, sheet: &Sheet) {
        // A signal that is both driven and compared is ticked.
        let rows = sheet.plan.ports.iter().enumerate().chain(sheet.plan.driven());
        self.uses = rows.filter_map(|(row, port)| Some((port.recorded.clone()?, row))).collect();
        self.sheet = sheet.clone();
    }

    fn hierarchy(&self) -> &Hierarchy {
        self.sheet.wave().hierarchy()
    }

    fn members(&self, scope: ScopeId) -> impl Iterator<Item = SignalId> {
        self.sheet.wave().signals().filter(move |&signal| self.hierarchy().scope_of(signal) == scope)
    }

    /// The scopes in it come first, then what is driven, then what is compared.
    fn list_scope(&mut self, scope: ScopeId, selected: Option<Row>) {
        let scopes = self.hierarchy().scopes();
        let up = (scope != 0).then(|| Row::Up(scopes[scope as usize].parent));
        let inner = (1..scopes.len()).filter(|&inner| scopes[inner].parent == scope && self.sizes[inner] > 0);
        let ports = self.sheet.plan.ports.iter();
        let drives: FxHashMap<_, _> = ports.filter_map(|port| Some((self.sheet.signal(port)?, port.drive))).collect();
        let mut own: Vec<_> = self.members(scope).collect();
        own.sort_by_key(|signal| std::cmp::Reverse(drives.get(signal)));
        let inner = inner.map(|inner| Row::Scope(inner as ScopeId));
        self.rows = up.into_iter().chain(inner).chain(own.into_iter().map(Row::Signal)).collect();
        (self.scope, self.found, self.list) = (scope, None, List::new(self.rows.len()));
        let is_driven = |row: &Row| matches!(row, Row::Signal(signal) if drives.get(signal) == Some(&true));
        let first = self.rows.iter().position(|row| selected.map_or(is_driven(row), |selected| *row == selected));
        self.list.jump_to(first.unwrap_or(up.iter().len()));
    }

    pub fn found(&self) -> Option<Arc<Picked>> {
        self.found.clone()
    }

    pub fn list_found(&mut self, found: Arc<Picked>) {
        self.list = List::new(found.signals.len());
        self.found = Some(found);
    }

    /// False if there was no search.
    pub fn clear_search(&mut self) -> bool {
        self.found.take().map(|_| self.list_scope(self.scope, None)).is_some()
    }

    fn row(&self, row: usize) -> Row {
        self.found.as_ref().map_or_else(|| self.rows[row], |found| Row::Signal(SignalId(found.signals[row])))
    }

    fn selected(&self) -> Result<Row, String> {
        Ok(self.row(self.list.selected().ok_or("no signal is listed")?))
    }

    fn scope_of(&self, row: Row) -> ScopeId {
        match row {
            Row::Up(scope) | Row::Scope(scope) => scope,
            Row::Signal(signal) => self.hierarchy().scope_of(signal),
        }
    }

    pub fn enter(&mut self) -> Result<(), String> {
        let row = self.selected()?;
        let selected = match row {
            Row::Up(_) => Some(Row::Scope(self.scope)),
            Row::Scope(_) => None,
            Row::Signal(_) => Some(row),
        };
        self.list_scope(self.scope_of(row), selected);
        Ok(())
    }

    /// The path of the selected scope, or of the one that the selected signal is in.
    pub fn selected_scope(&self) -> Result<String, String> {
        Ok(self.hierarchy().scope_path(self.scope_of(self.selected()?)))
    }

    pub fn selected_signals(&self) -> Result<Vec<SignalId>, String> {
        Ok(match self.selected()? {
            Row::Up(scope) | Row::Scope(scope) => self.members(scope).collect(),
            Row::Signal(signal) => vec![signal],
        })
    }

    pub fn listed_signals(&self) -> Vec<SignalId> {
        let signal = |row| if let Row::Signal(signal) = self.row(row) { Some(signal) } else { None };
        (0..self.list.len()).filter_map(signal).collect()
    }

    fn port(&self, name: &str) -> Option<&Port> {
        self.uses.get(name).map(|&row| &self.sheet.plan.ports[row])
    }

    fn usage(&self, signal: SignalId) -> String {
        let Some(port) = self.port(&self.hierarchy().name(signal)) else { return String::new() };
        let what = if port.role == Default::default() { word(port.direction) } else { word(port.role) };
        let name = if port.name == self.hierarchy().leaf(signal) { String::new() } else { format!(" {}", port.name) };
        format!("{what}{name}{}", if port.matched == Matched::Guess { ", a guess" } else { "" })
    }
}

impl Pane for Signals {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        let all = self.sheet.wave().signal_count();
        let listed = match &self.found {
            Some(found) => format!("{} of {} match {}", grouped(&found.signals.len()), grouped(&all), found.query()),
            None if self.scope == 0 => counted(all, "signal"),
            None => format!("in {}", self.hierarchy().scope_path(self.scope)),
        };
        vec![format!("{} ticked", grouped(&self.sheet.plan.driven().count())), listed]
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, look: &Look) {
        let (row, path) = (self.row(row), self.text(row));
        let width = line.width.saturating_sub(if self.found.is_some() { 26 } else { 36 }).clamp(16, WIDEST_NAME);
        let mut pen = look.row_pen(frame, line);
        match row {
            Row::Signal(signal) => {
                let is_ticked = self.port(&path).is_some_and(|port| port.drive);
                let (mark, role) = if is_ticked { ("[x] ", Role::Pass) } else { ("[ ] ", Role::Faint) };
                let name = if self.found.is_some() { &path } else { self.hierarchy().leaf(signal) };
                let bits = Some(self.hierarchy().width(signal)).filter(|&bits| bits > 0);
                pen.put(mark, role).left(&clip_start(name, width), width, Role::Text);
                pen.right(&bits.map_or("real".to_owned(), |bits| bits.to_string()), 6, Role::Faint);
                pen.skip(2).put(&self.usage(signal), role);
            }
            Row::Up(scope) | Row::Scope(scope) => {
                let own = &self.hierarchy().scopes()[scope as usize].name;
                let name = if let Row::Up(_) = row { format!(".. {path}") } else { own.to_string() };
                pen.put(" ▸  ", Role::Faint).left(&name, width, Role::Component).skip(8);
                if self.sheet.plan.design.dut.as_ref() == Some(&path) {
                    pen.put("the design, ", Role::Pass);
                }
                pen.put(&counted(self.sizes[scope as usize], "signal"), Role::Faint);
            }
        }
    }

    fn text(&self, row: usize) -> String {
        match self.row(row) {
            Row::Up(scope) | Row::Scope(scope) => self.hierarchy().scope_path(scope),
            Row::Signal(signal) => self.hierarchy().name(signal),
        }
    }

    fn details(&self, row: usize, _: &Timeline) -> Vec<(&'static str, String)> {
        match self.row(row) {
            Row::Up(scope) | Row::Scope(scope) => {
                vec![("scope", self.text(row)), ("signals", grouped(&self.sizes[scope as usize]))]
            }
            Row::Signal(signal) => {
                let width = self.hierarchy().width(signal).to_string();
                vec![("signal", self.text(row)), ("width", width), ("port", self.usage(signal))]
            }
        }
    }
}
