//! Draws each transaction's lifetime along the timeline, and the hops of those that are open.

use super::TracesPane;
use crate::io::Warning;
use crate::log::short_component;
use crate::tui::prelude::*;

const TIME_WIDTH: u16 = 10;

impl Pane for TracesPane {
    list_in!(list);

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        let Some(result) = self.reading.take() else { return Ok(()) };
        self.lines =
            (0..result.as_ref().map_or(0, |listing| listing.entries.len())).map(|entry| (entry, None)).collect();
        (self.list, self.listing) = (List::new(self.lines.len()), result.into());
        // The first is the oldest that stalled, if any did.
        self.toggle_open().ok();
        self.selection_moved(cx);
        Ok(())
    }

    fn selection_moved(&mut self, cx: &mut Context) {
        if let Some(hop) = self.list.selected().and_then(|row| self.hop(row)) {
            cx.timeline.move_to(hop.time);
        }
    }

    fn has_plot(&self) -> bool {
        true
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        self.listing.summary(|listing| match listing.traces.len() {
            0 => vec!["no transactions: no message has a txn_id or names an id".to_owned()],
            total => {
                let which = if self.window.is_some() { "in the window" } else { "stalled or slowest" };
                let all =
                    format!("{} of {} stalled", grouped(&listing.traces.stalled.len()), counted(total, "transaction"));
                vec![all, format!("{} {which} listed", listing.entries.len())]
            }
        })
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        let row = self.list.selected()?;
        let ((entry, own), hop) = (self.at(row)?, self.hop(row)?);
        let message = format!("[{}] {}", hop.stage.id, hop.msg.lines().next().unwrap_or_default());
        Some(match &entry.slowest_in {
            _ if own.is_some() => message,
            _ if entry.transaction.stalled => format!("stalled after {message}"),
            Some(leg) => format!("the slowest of all in {leg}"),
            None => format!("ended with {message}"),
        })
    }

    fn draw_headings(&self, out: &mut LineWriter, columns: Columns) {
        out.skip(2).left("transaction", columns.name - 1, Role::Faint).right("takes", columns.values(), Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, view: &RowView) {
        let (Some((entry, hop)), Some(listing)) = (self.at(row), self.listing.ready()) else { return };
        let (transaction, plot) = (&entry.transaction, view.plot());
        let next = hop.and_then(|hop| entry.hops.get(hop + 1)).map(|next| next.time);
        let start = hop.map_or(transaction.first, |hop| entry.hops[hop].time);
        let moving_until = next.unwrap_or(transaction.last.time).max(start);
        let waiting_until = (transaction.stalled && next.is_none()).then_some(listing.traces.end);
        let mut out = view.label_writer(frame, area);
        let name_width = out.room().saturating_sub(TIME_WIDTH + 1);
        match hop {
            Some(hop) => {
                let stage = &entry.hops[hop].stage;
                let name = format!("{} {}", short_component(&stage.comp), stage.id);
                out.put(if next.is_some() { " ├ " } else { " └ " }, Role::Faint);
                out.left(
                    &clip_start(&name, name_width.saturating_sub(3)),
                    name_width.saturating_sub(2),
                    Role::Component,
                )
            }
            None => {
                let fold = if self.lines.get(row + 1).is_some_and(|line| line.1.is_some()) { "▾" } else { "▸" };
                out.put(fold, Role::Faint).left(
                    &format!("{} at {}", transaction.id, short_component(&transaction.last.stage.comp)),
                    name_width,
                    Role::Text,
                )
            }
        };
        match waiting_until {
            Some(_) => out.right("stalled", TIME_WIDTH, Role::Error),
            None => out.right(&view.timeline.show(moving_until.saturating_sub(start)), TIME_WIDTH, Role::Text),
        };
        plot.draw(frame, area.y, lifetime(start, moving_until, waiting_until, plot.axis));
        view.note(frame, area, &format!("from {}", view.timeline.show(start)));
    }

    fn text(&self, row: usize) -> String {
        let (Some((entry, _)), Some(hop)) = (self.at(row), self.hop(row)) else { return String::new() };
        format!("{} {} {} [{}] {}", entry.transaction.id, hop.time, hop.stage.comp, hop.stage.id, hop.msg)
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Details {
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
            ("note", Warning::lines(&listing.traces.warnings)),
        ]
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        let (run, _) = cx.session.run().zip(self.listing.ready())?;
        let is_on_hop = self.list.selected().is_some_and(|row| self.lines[row].1.is_some());
        Some(CommandLine::new("trace").words([&run.path]).option("txn", self.selected_id().filter(|_| is_on_hop)).0)
    }
}

/// A solid bar while it moves, and a shaded one once it has stalled.
fn lifetime(start: Time, moving_until: Time, waiting_until: Option<Time>, axis: Axis) -> Strip {
    let cell = |column| match axis.times(column) {
        times if times.end <= start => BLANK,
        times if times.start <= moving_until => ('▇', Role::Curve),
        times if waiting_until.is_some_and(|end| times.start <= end) => ('░', Role::Differs),
        _ => BLANK,
    };
    (0..axis.columns).map(cell).collect()
}
