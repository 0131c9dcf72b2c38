//! Draws the ranked lines, and says how far the search has got.

use super::rows::{INDENT, percent};
use super::{LinesPane, NAME};
use crate::cause::lines::{FaultyLine, PathHop};
use crate::rtl::drivers::SignalValue;
use crate::session::explain::lines::{diff_lines, line_heading, line_text};
use crate::tui::panes::source::{short_name, value_text};
use crate::tui::prelude::*;
use crate::wave::Radix;

fn equation(held: &SignalValue, scope: &str) -> String {
    format!("{} = {}", short_name(&held.signal, scope), value_text(held, Radix::Hex))
}

impl LinesPane {
    fn hop_text(&self, hop: &PathHop, line: &FaultyLine, timeline: &Timeline) -> String {
        format!("{} at {}, {}", equation(&hop.held, &line.scope), timeline.show(self.time(hop.time)), hop.source)
    }

    fn notes(&self) -> impl Iterator<Item = &str> {
        let own = self.result().into_iter().flat_map(|search| self.problem.iter().chain(&search.notes));
        own.map(String::as_str)
    }
}

impl Pane for LinesPane {
    list_in!(list);

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        self.take_results(cx)
    }

    /// What was found in another waveform, or in other RTL, says nothing of this one.
    fn run_changed(&mut self, cx: &mut Context) {
        let advice = format!("{} searches for the faulty line", cx.key_for("faulty-lines"));
        *self = LinesPane { advice, width: self.width, ..LinesPane::default() };
    }

    fn applies(&self, cx: &Context) -> bool {
        self.session.is_some() || cx.focus == NAME
    }

    fn set_width(&mut self, width: u16) {
        if width > 0 && std::mem::replace(&mut self.width, width) != width {
            self.lay_out();
        }
    }

    /// Keeps all of the selected line's rows in sight, and with the first line the answer.
    fn request_visible(&mut self, _: &mut Jobs) {
        let (own, visible) = (self.rows_of_chosen(), self.list.visible());
        if !own.is_empty() && !visible.is_empty() {
            let top = if self.chosen == 0 { 0 } else { visible.start };
            let top = top.max(own.end.saturating_sub(visible.len())).min(own.start);
            self.list.scroll(top as isize - visible.start as isize);
            self.list.select(own.start);
        }
    }

    /// The rows below a line's first belong to it, so a step down passes over them.
    fn selection_moved(&mut self, _: &mut Context) {
        let Some(row) = self.list.selected().filter(|_| !self.lines().is_empty()) else { return };
        let steps_down = row == self.rows_of_chosen().start + 1;
        let rank = if steps_down { self.chosen + 1 } else { self.rows[row].rank.unwrap_or(0) };
        self.choose(rank);
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        if self.session.is_none() {
            return vec![self.advice.clone()];
        }
        let mut parts = Vec::new();
        if let Ok(line) = self.line() {
            parts.push(format!("{} of {}, {}", self.chosen + 1, self.lines().len(), line.source));
        }
        parts.extend(self.expected.iter().map(|expected| {
            let (signal, rest) = expected.rsplit_once('=').unwrap_or(("", expected));
            format!("expecting {}={rest}", crate::wave::split_path(signal).1)
        }));
        let tried = self.result().map_or(0, |search| search.edits_tried);
        parts.extend((tried > 0).then(|| format!("{} tried", counted(tried, "edit"))));
        parts
    }

    fn rows_when_unfocused(&self) -> Option<usize> {
        Some(if self.is_roomy { self.rows_of_chosen().len() } else { 0 })
    }

    fn caption(&self, timeline: &Timeline) -> Option<String> {
        match (self.line(), self.hop) {
            (Ok(line), Some(hop)) => Some(format!(
                "Step {} of {}: {}",
                hop + 1,
                line.path.len(),
                self.hop_text(&line.path[hop], line, timeline)
            )),
            _ => Some(self.notes().collect::<Vec<_>>().join(" ")).filter(|notes| !notes.is_empty()),
        }
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, view: &RowView) {
        let (row, mut out) = (&self.rows[row], view.row_writer(frame, area));
        match (row.rank, &row.text) {
            (None, Some((text, role))) => _ = out.skip(1).put(text, *role),
            (Some(_), Some((text, role))) => _ = out.skip(INDENT - 1).put(text, *role),
            (Some(rank), None) => {
                let line = &self.lines()[rank];
                out.right(&(rank + 1).to_string(), 2, Role::Key).right(&percent(line.share), 5, Role::Text).skip(1);
                let place = line.source.to_string();
                out.put(&clip_start(&place, out.room() / 2), Role::Id).skip(2);
                let (standing, role) = self.fix_standing(line).unwrap_or(("", Role::Text));
                let standing = if out.room() > 2 * columns(standing) { standing } else { "" };
                let text = line_text(&line.source);
                let room = out.room().saturating_sub(columns(standing) + 2).min(columns(&text));
                out.left(&text, room, Role::Text).skip(2).put(standing, role);
            }
            (None, None) => {}
        }
    }

    fn text(&self, row: usize) -> String {
        match (self.rows[row].rank.map(|rank| &self.lines()[rank]), &self.rows[row].text) {
            (Some(line), None) => format!("{} {} {}", line.source, line.source.text, line.why),
            (None, Some((text, _))) => text.clone(),
            _ => String::new(),
        }
    }

    fn signal(&self) -> Option<String> {
        Some(self.line().ok()?.path.get(self.hop.unwrap_or(0))?.held.signal.clone())
    }

    fn details(&self, _: usize, timeline: &Timeline) -> Details {
        let mut details = Vec::new();
        if let Ok(line) = self.line() {
            let values: Vec<_> = line.values.iter().map(|held| equation(held, &line.scope)).collect();
            let path: Vec<_> = line.path.iter().map(|hop| self.hop_text(hop, line, timeline)).collect();
            let standing = self.fix_standing(line).map(|(words, _)| words.to_owned());
            details = vec![
                (
                    "line",
                    format!(
                        "{}\n{}",
                        line_heading(line, &timeline.show(self.time(line.time))),
                        line_text(&line.source)
                    ),
                ),
                ("share", format!("{} of the suspicion", percent(line.share))),
                ("why", line.why.clone()),
                ("read", values.join("\n")),
                ("fix", line.fix.iter().flat_map(diff_lines).chain(standing).collect::<Vec<_>>().join("\n")),
                ("simulator", self.confirmation(line).map(|result| result.sentence.clone()).unwrap_or_default()),
                ("path", path.join("\n")),
            ];
        }
        details.extend(self.result().map(|search| ("answer", search.answer.clone())));
        details.extend(self.result().map(|search| ("started from", search.symptoms.join("\n"))));
        details.push(("note", self.notes().collect::<Vec<_>>().join("\n")));
        details
    }

    fn offers(&self, action: &str, _: &Context) -> bool {
        let line = self.line().ok();
        match action {
            "open" | "copy" => line.is_some(),
            "next-step" | "add-to-waves" => line.is_some_and(|line| !line.path.is_empty()),
            "confirm-fix" => line.is_some_and(|line| line.fix.is_some() && self.confirmation(line).is_none()),
            "driver" | "origin" | "loads" | "faulty-lines" | "expect-value" | "what-if" => false,
            _ => true,
        }
    }

    fn command(&self, _: &Context) -> Option<Vec<OsString>> {
        Some(self.session.as_ref()?.explain_command())
    }
}
