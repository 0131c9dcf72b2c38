//! Draws log lines in columns, or as they were written.

use std::ffi::OsString;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::state::Log;
use crate::log::Severity;
use crate::portable::text::counted;
use crate::portable::time::{Time, grouped};
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::{Timeline, time_text};
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, clip_start, columns};

/// Narrower than this, a row leaves out its line number and shortens its component.
const WIDE: u16 = 110;

impl Pane for Log {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        self.open.summary(|open| {
            let name = self.path().and_then(|path| path.file_name()).unwrap_or_default();
            let mut parts = vec![name.display().to_string()];
            parts.extend(
                self.window.iter().map(|w| format!("{} → {}", timeline.show(*w.start()), timeline.show(*w.end()))),
            );
            parts.push(self.filter_text());
            let lines = counted(open.index.len(), "line");
            parts.push(
                self.passing.as_ref().map_or(lines.clone(), |rows| format!("{} of {lines}", grouped(&rows.len()))),
            );
            parts.extend(self.matches.iter().map(|matches| format!("{} matching", grouped(&matches.len()))));
            parts.extend(
                Some(open.index.errors().len()).filter(|&count| count > 0).map(|count| counted(count, "error")),
            );
            parts.extend(open.notes.iter().cloned());
            parts
        })
    }

    fn draw_row(&self, position: usize, frame: &mut Buffer, line: Rect, look: &Look) {
        let mut pen = look.row_pen(frame, line);
        let (Some(open), Some(row)) = (self.open.ready(), self.page.get(&self.row(position))) else { return };
        let (word, role) = severity_look(row.sev);
        let text_role = if row.sev > Some(Severity::Info) { role } else { Role::Text };
        if self.habits.raw || line.width >= WIDE {
            pen.right(&row.line.to_string(), columns(&open.index.len().to_string()), Role::Faint).skip(1);
        }
        if self.habits.raw {
            return self.draw_text(&mut pen, &[(&row.raw, text_role)]);
        }
        let starts_message = row.sev.is_some() && !row.continues;
        if let Some((end, _)) = self.clock() {
            let time = row.time.filter(|_| starts_message).map(|time| self.time_text(time)).unwrap_or_default();
            pen.right(&time, columns(&self.time_text(end)).max(columns(&time)), Role::Faint).skip(1);
        }
        match line.width {
            _ if row.continues => pen.right("│", if line.width >= WIDE { 5 } else { 1 }, role),
            WIDE.. => pen.left(word, 5, role),
            _ => pen.left(&word[..1], 1, role),
        };
        pen.skip(1);
        if !starts_message {
            return self.draw_text(&mut pen, &[(&row.text, text_role)]);
        }
        let comp = row.comp.strip_prefix("uvm_test_top.").unwrap_or(&row.comp);
        let comp = if line.width >= WIDE { clip_start(comp, line.width / 5) } else { clip_start(last_name(comp), 14) };
        let spaced = |text: &str| if text.is_empty() { String::new() } else { format!("{text} ") };
        let id = if row.id.is_empty() { String::new() } else { format!("[{}] ", row.id) };
        self.draw_text(&mut pen, &[(&spaced(&comp), Role::Component), (&id, Role::Id), (&row.text, text_role)]);
    }

    fn text(&self, position: usize) -> String {
        self.message(position).iter().map(|row| row.raw.as_str()).collect::<Vec<_>>().join("\n")
    }

    fn details(&self, position: usize, _: &Timeline) -> Vec<(&'static str, String)> {
        let rows = self.message(position);
        let (Some(first), Some(path), Some(open)) = (rows.first(), self.path(), self.open.ready()) else {
            return Vec::new();
        };
        let source = rows.iter().find_map(|row| row.source.as_ref()).map(|(file, line)| format!("{file}:{line}"));
        vec![
            ("at", format!("{}:{}", path.display(), first.line)),
            ("time", first.time.map(|time| self.time_text(time)).unwrap_or_default()),
            ("severity", first.sev.map(|sev| sev.to_string()).unwrap_or_default()),
            ("component", first.comp.clone()),
            ("id", first.id.clone()),
            ("source", source.unwrap_or_default()),
            ("message", rows.iter().map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n")),
            ("as written", if first.raw == first.text { String::new() } else { first.raw.clone() }),
            ("note", open.notes.join("\n")),
        ]
    }

    fn command(&self, timeline: &Timeline) -> Option<Vec<OsString>> {
        let open = self.open.ready()?;
        let mut options: Vec<String> = self.habits.query.arguments().collect();
        if let Some(window) = &self.window {
            options.push(format!("--from={}", timeline.argument(*window.start())));
            options.push(format!("--to={}", timeline.argument(*window.end())));
            options.extend(open.bare_unit.map(|unit| format!("--time-unit={unit}")));
        }
        Some(["log".into(), self.path()?.into()].into_iter().chain(options.into_iter().map(Into::into)).collect())
    }
}

impl Log {
    fn time_text(&self, time: Time) -> String {
        time_text(time, self.open.ready().and_then(|open| open.tick))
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

fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

fn severity_look(severity: Option<Severity>) -> (&'static str, Role) {
    match severity {
        None => (" ", Role::Faint),
        Some(Severity::Info) => ("info", Role::Faint),
        Some(Severity::Warning) => ("WARN", Role::Warning),
        Some(Severity::Error) => ("ERROR", Role::Error),
        Some(Severity::Fatal) => ("FATAL", Role::Fatal),
    }
}
