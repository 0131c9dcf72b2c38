//! Draws log lines in columns, or as they were written.

use std::ffi::OsString;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::state::Log;
use crate::base::text::counted;
use crate::base::time::{Time, grouped};
use crate::log::{LogIndex, MergedIndex, Repeats, Row, Severity};
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::{Timeline, time_text};
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, clip_start, columns};

/// Narrower than this, a row leaves out its line number and shortens its component.
const WIDE: u16 = 110;

impl Pane for Log {
    fn list(&self) -> &List {
        &self.rows.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.rows.list
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        self.open.summary(|open| {
            let files = open.index.files();
            let name = |file: &LogIndex| file.path().file_name().unwrap_or_default().display().to_string();
            let mut parts = vec![match files {
                [first, _, _, ..] => format!("{} + {} more", name(first), files.len() - 1),
                _ => files.iter().map(name).collect::<Vec<_>>().join(" + "),
            }];
            let following = if self.rows.is_at_end() { "following" } else { "following, not at the end" };
            parts.extend(self.is_live().then(|| following.to_owned()));
            parts.extend(self.cut().map(|w| format!("{} → {}", timeline.show(*w.start()), timeline.show(*w.end()))));
            parts.push(self.filter_text());
            parts.extend((self.habits.repeats == Repeats::Folded).then(|| "folded".to_owned()));
            let lines = counted(open.index.len(), "line");
            parts.push(self.rows.passing().map_or(lines.clone(), |count| format!("{} of {lines}", grouped(&count))));
            parts.extend(self.found.iter().map(|found| format!("{} matching", grouped(&found.rows.len()))));
            let counts = [(open.index.errors().len(), "error"), (self.bookmarked_rows().len(), "bookmark")];
            parts.extend(counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)));
            parts.extend(open.notes());
            parts
        })
    }

    fn draw_row(&self, position: usize, frame: &mut Buffer, line: Rect, look: &Look) {
        if self.rows.is_strip(position) {
            return self.draw_strip(frame, line, look);
        }
        let (at, mut pen) = (self.rows.at(position), look.row_pen(frame, line));
        let (Some(open), Some(row)) = (self.open.ready(), self.page.get(&at)) else { return };
        let is_context = self.rows.is_context(at);
        if !self.habits.bookmarks.is_empty() || self.rows.has_context() {
            match is_context {
                _ if self.is_bookmarked(at) => pen.put("*", Role::Key),
                true => pen.put("·", Role::Faint),
                false => pen.skip(1),
            };
        }
        let (word, role) = severity_look(row.sev);
        let dimmed = |role| if is_context { Role::Faint } else { role };
        let text_role = if row.sev > Some(Severity::Info) { role } else { dimmed(Role::Text) };
        if self.habits.raw || line.width >= WIDE {
            self.draw_line_number(&mut pen, &open.index, at, row);
        }
        let repeats = self.rows.fold(at).map(|fold| format!("+{} ", grouped(&fold.repeats))).unwrap_or_default();
        if self.habits.raw {
            return self.draw_text(pen.put(&repeats, Role::Key), &[(&row.raw, text_role)]);
        }
        let starts_message = row.sev.is_some() && !row.continues;
        if self.time_width > 0 {
            let time = row.time.filter(|_| starts_message).map(|time| self.time_text(time)).unwrap_or_default();
            pen.right(&time, self.time_width, Role::Faint).skip(1);
        }
        match line.width {
            _ if row.continues => pen.right("│", if line.width >= WIDE { 5 } else { 1 }, role),
            WIDE.. => pen.left(word, 5, role),
            _ => pen.left(&word[..1], 1, role),
        };
        pen.skip(1).put(&repeats, Role::Key);
        if let Some(waiver) = self.waiver(row) {
            pen.put(&format!("({}) ", waiver.action.name()), Role::Key);
        }
        let comp = row.comp.strip_prefix("uvm_test_top.").unwrap_or(&row.comp);
        let comp = if line.width >= WIDE { clip_start(comp, line.width / 5) } else { clip_start(last_name(comp), 14) };
        let comp = if comp.is_empty() { String::new() } else { format!("{comp} ") };
        let fields = row.fields.iter().filter(|_| self.habits.expanded);
        let fields: String = fields.map(|(name, value)| format!("  {name}={value}")).collect();
        let pieces = [
            (&*comp, dimmed(Role::Component)),
            (&id_label(row), dimmed(Role::Id)),
            (&row.text, text_role),
            (&fields, Role::Faint),
        ];
        self.draw_text(&mut pen, &pieces);
    }

    fn text(&self, position: usize) -> String {
        self.message(self.rows.at(position)).iter().map(|row| row.raw.as_str()).collect::<Vec<_>>().join("\n")
    }

    fn details(&self, position: usize, _: &Timeline) -> Vec<(&'static str, String)> {
        self.facts(self.rows.at(position))
    }

    fn command(&self, timeline: &Timeline) -> Option<Vec<OsString>> {
        self.arguments(timeline)
    }
}

impl Log {
    pub(super) fn time_text(&self, time: Time) -> String {
        time_text(time, self.open.ready().and_then(|open| open.tick()))
    }

    /// A letter says which file the line is in: the first has none, the second `b`, and so on.
    fn draw_line_number(&self, pen: &mut Pen, index: &MergedIndex, at: u32, row: &Row) {
        let label = |file: usize, line: u64| match ('a'..='z').nth(file).filter(|_| file > 0) {
            Some(letter) => format!("{letter}:{line}"),
            None => line.to_string(),
        };
        let last =
            |(file, own): (usize, &LogIndex)| columns(&label(file, own.line_of_row(own.len().saturating_sub(1))));
        let width = index.files().iter().enumerate().map(last).max().unwrap_or_default();
        pen.right(&label(index.spot(at).file as usize, row.line), width, Role::Faint).skip(1);
    }

    /// Draws `pieces` as one text, scrolled sideways, with the search's matches marked.
    fn draw_text(&self, pen: &mut Pen, pieces: &[(&str, Role)]) {
        let mut to_skip = self.sideways;
        for &(whole, role) in pieces {
            // A line can be megabytes long, so only what can be seen is searched and drawn.
            let offset = |text: &str, chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
            let (skipped, text) = whole.split_at(offset(whole, to_skip));
            to_skip -= skipped.chars().count();
            let (text, mut drawn) = (&text[..offset(text, usize::from(pen.room()) + 1)], 0);
            for found in self.pattern.iter().flat_map(|pattern| pattern.find_iter(text.as_bytes())) {
                if let (Some(before), Some(matched)) = (text.get(drawn..found.start()), text.get(found.range())) {
                    pen.put(before, role).put(matched, Role::Match);
                    drawn = found.end();
                }
            }
            pen.put(&text[drawn..], role);
        }
    }
}

pub(super) fn id_label(row: &Row) -> String {
    if row.id.is_empty() { String::new() } else { format!("[{}] ", row.id) }
}

fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

pub(super) fn severity_look(severity: Option<Severity>) -> (&'static str, Role) {
    match severity {
        None => (" ", Role::Faint),
        Some(Severity::Info) => ("info", Role::Faint),
        Some(Severity::Warning) => ("WARN", Role::Warning),
        Some(Severity::Error) => ("ERROR", Role::Error),
        Some(Severity::Fatal) => ("FATAL", Role::Fatal),
    }
}
