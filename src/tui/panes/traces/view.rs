//! Draws each transaction's life along the timeline, and the hops of those that are open.

use std::ffi::OsString;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::state::Traces;
use crate::base::text::counted;
use crate::base::time::{Time, grouped};
use crate::tui::layout::Columns;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::{Axis, Timeline};
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, clip_start};
use crate::tui::widgets::plot::{BLANK, Strip};

const TIME_WIDTH: u16 = 10;

impl Pane for Traces {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn has_plot(&self) -> bool {
        true
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        self.listing.summary(|listing| match listing.total {
            0 => vec!["no transactions: no message has a txn_id or names an id".to_owned()],
            total => {
                let which = if self.window.is_some() { "in the window" } else { "stalled or slowest" };
                let all = format!("{} of {} stalled", grouped(&listing.stalled), counted(total, "transaction"));
                vec![all, format!("{} {which} listed", listing.entries.len())]
            }
        })
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        let row = self.list.selected()?;
        let ((entry, own), hop) = (self.at(row)?, self.hop(row)?);
        let said = format!("[{}] {}", hop.stage.id, hop.msg.lines().next().unwrap_or_default());
        Some(match &entry.slowest_in {
            _ if own.is_some() => said,
            _ if entry.transaction.stalled => format!("stalled after {said}"),
            Some(leg) => format!("the slowest of all in {leg}"),
            None => format!("ended with {said}"),
        })
    }

    fn draw_headings(&self, pen: &mut Pen, columns: Columns) {
        pen.skip(2).left("transaction", columns.name - 1, Role::Faint).right("takes", columns.values(), Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, look: &Look) {
        let (Some((entry, hop)), Some(listing)) = (self.at(row), self.listing.ready()) else { return };
        let (transaction, plot) = (&entry.transaction, look.plot());
        let next = hop.and_then(|hop| entry.hops.get(hop + 1)).map(|next| next.time);
        let start = hop.map_or(transaction.first, |hop| entry.hops[hop].time);
        let moving_until = next.unwrap_or(transaction.last.time).max(start);
        let waiting_until = (transaction.stalled && next.is_none()).then_some(listing.end);
        let short = |comp: &str| comp.strip_prefix("uvm_test_top.").unwrap_or(comp).to_owned();
        let mut pen = look.label_pen(frame, area);
        let name_width = pen.room().saturating_sub(TIME_WIDTH + 1);
        match hop {
            Some(hop) => {
                let stage = &entry.hops[hop].stage;
                let name = format!("{} {}", short(&stage.comp), stage.id);
                pen.put(if next.is_some() { " ├ " } else { " └ " }, Role::Faint);
                pen.left(
                    &clip_start(&name, name_width.saturating_sub(3)),
                    name_width.saturating_sub(2),
                    Role::Component,
                )
            }
            None => {
                let fold = if self.lines.get(row + 1).is_some_and(|line| line.1.is_some()) { "▾" } else { "▸" };
                pen.put(fold, Role::Faint).left(
                    &format!("{} at {}", transaction.id, short(&transaction.last.stage.comp)),
                    name_width,
                    Role::Text,
                )
            }
        };
        match waiting_until {
            Some(_) => pen.right("stalled", TIME_WIDTH, Role::Error),
            None => pen.right(&look.timeline.show(moving_until.saturating_sub(start)), TIME_WIDTH, Role::Text),
        };
        plot.draw(frame, area.y, life(start, moving_until, waiting_until, plot.axis));
        look.note(frame, area, &format!("from {}", look.timeline.show(start)));
    }

    fn text(&self, row: usize) -> String {
        let (Some((entry, _)), Some(hop)) = (self.at(row), self.hop(row)) else { return String::new() };
        format!("{} {} {} [{}] {}", entry.transaction.id, hop.time, hop.stage.comp, hop.stage.id, hop.msg)
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Vec<(&'static str, String)> {
        let (Some((entry, _)), Some(hop), Some(listing)) = (self.at(row), self.hop(row), self.listing.ready()) else {
            return Vec::new();
        };
        let hops = entry
            .hops
            .iter()
            .map(|hop| format!("{}  {} [{}] {}", timeline.show(hop.time), hop.stage.comp, hop.stage.id, hop.msg));
        vec![
            ("transaction", entry.transaction.id.clone()),
            ("slowest in", entry.slowest_in.clone().unwrap_or_default()),
            ("hops", hops.collect::<Vec<_>>().join("\n")),
            ("at", format!("{}:{}", hop.file.display(), hop.line)),
            ("note", listing.warnings.join("\n")),
        ]
    }

    fn command(&self, _: &Timeline) -> Option<Vec<OsString>> {
        let is_open = self.list.selected().is_some_and(|row| self.lines[row].1.is_some());
        let txn = self.selected_id().filter(|_| is_open).map(|id| format!("--txn={id}").into());
        self.listing.ready().map(|_| ["trace".into(), self.run.clone().into()].into_iter().chain(txn).collect())
    }
}

/// A solid bar while it moves, and a shaded one while it waits for good.
fn life(start: Time, moving_until: Time, waiting_until: Option<Time>, axis: Axis) -> Strip {
    let cell = |column| match axis.times(column) {
        times if times.end <= start => BLANK,
        times if times.start <= moving_until => ('▇', Role::Curve),
        times if waiting_until.is_some_and(|end| times.start <= end) => ('░', Role::Differs),
        _ => BLANK,
    };
    (0..axis.columns).map(cell).collect()
}
