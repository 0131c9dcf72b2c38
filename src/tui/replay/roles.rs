//! Roles: the clocks and resets with their evidence, then the other inputs, and when each changes.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::mapping::port_facts;
use crate::base::text::counted;
use crate::replay::{Port, Role as PortRole};
use crate::report::replay::word;
use crate::session::planning::{Sheet, is_confirmed};
use crate::tui::layout::Columns;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::Timeline;
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, columns};

const ROLE_WIDTH: u16 = 12;
const TIMING_WIDTH: u16 = 11;

pub struct Roles {
    sheet: Sheet,
    /// Rows of the plan.
    rows: Vec<usize>,
    longest_name: u16,
    list: List,
}

impl Roles {
    pub fn new(sheet: &Sheet) -> Roles {
        let mut roles = Roles { sheet: sheet.clone(), rows: Vec::new(), longest_name: 0, list: List::default() };
        roles.show(sheet);
        roles
    }

    /// The selection stays with its port.
    pub fn show(&mut self, sheet: &Sheet) {
        let selected = self.list.selected().filter(|&row| row > 0).map(|row| self.text(row));
        self.sheet = sheet.clone();
        let mut rows: Vec<_> = sheet.plan.driven().collect();
        rows.sort_by_key(|(_, port)| (self.role(port).0 == PortRole::Data, self.role(port).0 != PortRole::Clock));
        self.longest_name = rows.iter().map(|(_, port)| columns(&port.name)).max().unwrap_or(0);
        self.list.set_len(rows.len());
        self.list.select(rows.iter().position(|(_, port)| Some(&port.name) == selected.as_ref()).unwrap_or(0));
        self.rows = rows.into_iter().map(|(row, _)| row).collect();
    }

    /// The row of the plan.
    pub fn selected(&self) -> Result<usize, String> {
        Ok(self.rows[self.list.selected().ok_or("no input is ticked")?])
    }

    fn port(&self, row: usize) -> &Port {
        &self.sheet.plan.ports[self.rows[row]]
    }

    /// The role that it has and why; or for one that was picked by hand, the role that it seems to have.
    pub fn role<'a>(&'a self, port: &'a Port) -> (PortRole, &'a str) {
        let is_open = port.role == PortRole::Data && port.evidence.is_none();
        match self.sheet.review.hints.get(&port.name).filter(|_| is_open) {
            Some((role, evidence)) => (*role, evidence),
            None => (port.role, port.evidence.as_deref().unwrap_or_default()),
        }
    }

    /// How many rows matter at a glance.
    pub fn leading_rows(&self) -> usize {
        (0..self.rows.len()).take_while(|&row| self.role(self.port(row)).0 != PortRole::Data).count()
    }

    fn name_width(&self, line: u16) -> u16 {
        self.longest_name.clamp(5, line / 4) + 2
    }
}

impl Pane for Roles {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn has_headings(&self) -> bool {
        true
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        let plan = &self.sheet.plan;
        let tally = |count, noun| if count == 0 { format!("no {noun}") } else { counted(count, noun) };
        let ports = (0..self.leading_rows()).map(|row| self.port(row));
        let open = ports.filter(|port| !is_confirmed(port)).count();
        let open = if open > 0 { format!("{open} not confirmed") } else { String::new() };
        vec![tally(plan.clocks().count(), "clock"), tally(plan.resets().count(), "reset"), open]
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        Some(self.role(self.port(self.list.selected()?)).1.to_owned())
    }

    fn draw_headings(&self, pen: &mut Pen, _: Columns) {
        let width = self.name_width(pen.room());
        pen.skip(3).left("input", width, Role::Faint).left("role", ROLE_WIDTH, Role::Faint);
        pen.left("timing", TIMING_WIDTH, Role::Faint).put("evidence", Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, look: &Look) {
        let port = self.port(row);
        let (role, evidence) = self.role(port);
        let (name, style) = match role {
            _ if role != port.role => (format!("{}?", word(role)), Role::Warning),
            PortRole::Data => (word(role), Role::Faint),
            _ => (word(role), Role::Id),
        };
        let mut pen = look.row_pen(frame, line);
        pen.left(if is_confirmed(port) { "✓" } else { "" }, 2, Role::Pass);
        pen.left(&port.name, self.name_width(line.width), Role::Text).left(&name, ROLE_WIDTH, style);
        let (mark, style) = match port.timing {
            _ if port.retimed => ("?", Role::Warning),
            Some(_) => ("", Role::Id),
            None => ("", Role::Faint),
        };
        pen.left(&format!("{}{mark}", self.sheet.timing(port).name()), TIMING_WIDTH, style);
        pen.put(evidence, Role::Faint);
    }

    fn text(&self, row: usize) -> String {
        self.port(row).name.clone()
    }

    fn details(&self, row: usize, _: &Timeline) -> Vec<(&'static str, String)> {
        port_facts(&self.sheet, self.port(row))
    }
}
