//! Roles: the clocks and resets with their evidence, then the other inputs, and when each changes.

use super::mapping::port_details;
use crate::replay::{Port, PortRole, Timing};
use crate::report::replay::word;
use crate::session::planning::{self, OpenPlan, is_confirmed};
use crate::tui::prelude::*;

pub const NAME: &str = "Roles";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |cx| Some(Box::new(RolesPane::new(&cx.plan.as_ref()?.open_plan))),
    actions: &[
        action("focus-roles", "Focus Roles", |s| s.focus(NAME)),
        action("confirm-role", "Confirm the input's role", |s| s.with(RolesPane::confirm)),
        prompting("choose-role", "Make the input a clock, a reset or data", |s| s.with(RolesPane::choose_role)),
        prompting("choose-timing", "Set when the input changes, relative to the clock edge",
            |s| s.with(RolesPane::choose_timing)),
        when_focused("open", |s| s.run("choose-role")),
    ],
    hints: &[("confirm-role", "confirm"), ("choose-role", "role"), ("choose-timing", "timing")],
    weight: 2,
    focused_weight: 4,
};

const ROLE_WIDTH: u16 = 12;
const TIMING_WIDTH: u16 = 11;

pub struct RolesPane {
    open_plan: OpenPlan,
    /// Rows of the plan.
    rows: Vec<usize>,
    longest_name: u16,
    list: List,
}

impl RolesPane {
    fn new(open_plan: &OpenPlan) -> RolesPane {
        let mut roles =
            RolesPane { open_plan: open_plan.clone(), rows: Vec::new(), longest_name: 0, list: List::default() };
        roles.show(open_plan);
        roles
    }

    /// The selection stays with its port.
    fn show(&mut self, open_plan: &OpenPlan) {
        let selected = self.list.selected().filter(|&row| row > 0).map(|row| self.text(row));
        self.open_plan = open_plan.clone();
        let mut rows: Vec<_> = open_plan.plan.driven().collect();
        rows.sort_by_key(|(_, port)| (self.role(port).0 == PortRole::Data, self.role(port).0 != PortRole::Clock));
        self.longest_name = rows.iter().map(|(_, port)| columns(&port.name)).max().unwrap_or(0);
        self.list.set_len(rows.len());
        self.list.select(rows.iter().position(|(_, port)| Some(&port.name) == selected.as_ref()).unwrap_or(0));
        self.rows = rows.into_iter().map(|(row, _)| row).collect();
    }

    /// The row of the plan.
    fn selected(&self) -> ActionResult<usize> {
        Ok(self.rows[self.list.selected().ok_or("no input is ticked")?])
    }

    fn port(&self, row: usize) -> &Port {
        &self.open_plan.plan.ports[self.rows[row]]
    }

    /// Its role and the evidence. For an input that the user ticked, it is the role that the waveform suggests.
    fn role<'a>(&'a self, port: &'a Port) -> (PortRole, &'a str) {
        let is_open = port.role == PortRole::Data && port.evidence.is_none();
        match self.open_plan.review.hints.get(&port.name).filter(|_| is_open) {
            Some((role, evidence)) => (*role, evidence),
            None => (port.role, port.evidence.as_deref().unwrap_or_default()),
        }
    }

    /// The number of clocks and resets, which come first.
    fn leading_rows(&self) -> usize {
        (0..self.rows.len()).take_while(|&row| self.role(self.port(row)).0 != PortRole::Data).count()
    }

    fn selected_port(&self) -> ActionResult<&Port> {
        Ok(&self.open_plan.plan.ports[self.selected()?])
    }

    fn edit_port(&mut self, cx: &mut Context, edit: impl FnOnce(&mut Port)) -> ActionResult {
        let row = self.selected()?;
        cx.editor()?.edit(|plan| edit(&mut plan.ports[row]));
        self.update(cx)
    }

    fn set_role(&mut self, role: PortRole, cx: &mut Context) -> ActionResult {
        let review = self.open_plan.review.clone();
        self.edit_port(cx, |port| planning::set_role(port, role, review.hints.get(&port.name)))
    }

    fn confirm(&mut self, cx: &mut Context) -> ActionResult {
        self.set_role(self.role(self.selected_port()?).0, cx)?;
        self.list.apply(Motion::Down);
        Ok(())
    }

    fn choose_role(&mut self, cx: &mut Context) -> ActionResult {
        let port = self.selected_port()?;
        if port.width != 1 && port.role == PortRole::Data {
            return Err("only an input of one bit can be a clock or a reset".to_owned());
        }
        let roles = [
            (PortRole::Clock, "Windows are cut on its edges, and it toggles in generated cycles"),
            (PortRole::ResetLow, "Resets the design while it is 0"),
            (PortRole::ResetHigh, "Resets the design while it is 1"),
            (PortRole::Data, "Any other input"),
        ];
        let choices = roles.map(|(role, meaning)| {
            let set = move |screen: &mut Screen| screen.with_value(RolesPane::set_role, role);
            Choice::new(&word(role), current(port.role == role), meaning, set)
        });
        cx.choose(&format!("Role of {}", port.name), choices.into())
    }

    fn choose_timing(&mut self, cx: &mut Context) -> ActionResult {
        let port = self.selected_port()?;
        let choice = |name: &str, is_current, meaning, (timing, first_edge)| {
            let set = move |port: &mut Port| (port.timing, port.first_edge, port.retimed) = (timing, first_edge, false);
            let edit = move |screen: &mut Screen| screen.with(|roles: &mut RolesPane, cx| roles.edit_port(cx, set));
            Choice::new(name, current(is_current), meaning, edit)
        };
        let automatic = "Follows its role, unless a replay finds a better timing";
        let mut choices = vec![choice("automatic", port.timing.is_none(), automatic, (None, None))];
        for (timing, meaning) in [
            (Timing::Before, "A clock edge at the same time samples the new value"),
            (Timing::Edge, "It is the clock edge"),
            (Timing::After, "It changes with the registers that the edge clocks"),
            (Timing::LateEdge, "It is a clock that those registers generate"),
            (Timing::Last, "It changes after every clock"),
        ] {
            choices.push(choice(&word(timing), port.timing == Some(timing), meaning, (Some(timing), port.first_edge)));
        }
        let starts = [
            ("start-edge", Some(true), "Its first value is an edge at time zero"),
            ("start-flat", Some(false), "It has its first value from the start"),
        ];
        for (name, first_edge, meaning) in starts.into_iter().filter(|_| port.width == 1) {
            choices.push(choice(name, port.first_edge == first_edge, meaning, (port.timing, first_edge)));
        }
        cx.choose(&format!("When {} changes", port.name), choices)
    }

    fn name_width(&self, line: u16) -> u16 {
        self.longest_name.clamp(5, line / 4) + 2
    }
}

fn current(is_current: bool) -> &'static str {
    if is_current { " (current)" } else { "" }
}

impl Pane for RolesPane {
    list_in!(list);

    fn has_headings(&self) -> bool {
        true
    }

    fn rows_when_unfocused(&self) -> Option<usize> {
        Some(self.leading_rows())
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(open_plan) = cx.editor()?.changed_since(&self.open_plan) {
            self.show(open_plan);
        }
        Ok(())
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        let plan = &self.open_plan.plan;
        let tally = |count, noun| if count == 0 { format!("no {noun}") } else { counted(count, noun) };
        let ports = (0..self.leading_rows()).map(|row| self.port(row));
        let open = ports.filter(|port| !is_confirmed(port)).count();
        let open = if open > 0 { format!("{open} not confirmed") } else { String::new() };
        vec![tally(plan.clocks().count(), "clock"), tally(plan.resets().count(), "reset"), open]
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        Some(self.role(self.port(self.list.selected()?)).1.to_owned())
    }

    fn draw_headings(&self, out: &mut LineWriter, _: Columns) {
        let width = self.name_width(out.room());
        out.skip(3).left("input", width, Role::Faint).left("role", ROLE_WIDTH, Role::Faint);
        out.left("timing", TIMING_WIDTH, Role::Faint).put("evidence", Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        let port = self.port(row);
        let (role, evidence) = self.role(port);
        let (name, style) = match role {
            _ if role != port.role => (format!("{}?", word(role)), Role::Warning),
            PortRole::Data => (word(role), Role::Faint),
            _ => (word(role), Role::Id),
        };
        let mut out = view.row_writer(frame, line);
        out.left(if is_confirmed(port) { "✓" } else { "" }, 2, Role::Pass);
        out.left(&port.name, self.name_width(line.width), Role::Text).left(&name, ROLE_WIDTH, style);
        let (mark, style) = match port.timing {
            _ if port.retimed => ("?", Role::Warning),
            Some(_) => ("", Role::Id),
            None => ("", Role::Faint),
        };
        out.left(&format!("{}{mark}", self.open_plan.timing(port).name()), TIMING_WIDTH, style);
        out.put(evidence, Role::Faint);
    }

    fn text(&self, row: usize) -> String {
        self.port(row).name.clone()
    }

    fn details(&self, row: usize, _: &Timeline) -> Details {
        port_details(&self.open_plan, self.port(row))
    }
}
