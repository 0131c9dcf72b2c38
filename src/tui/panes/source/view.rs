//! Draws the source in colour with its values, and says where the pane is and why.

use super::rows::{SourceRow, number_width};
use super::values::{short_name, value_text};
use super::{Caret, SourcePane};
use crate::cause::lines::FaultyLine;
use crate::rtl::drivers::SignalValue;
use crate::rtl::listing::{ListedLine, Meaning, Reach, TokenKind};
use crate::session::{LineCommit, SourcePage, Stop, StopReason};
use crate::tui::panes::lines::percent;
use crate::tui::prelude::*;
use crate::wave::{Radix, Value};

const SHORT_HASH: usize = 8;
/// The pane's name and the rules and dots of its title.
const TITLE_MARGIN: u16 = 16;
const SHORTEST_FILE_NAME: u16 = 16;

impl Pane for SourcePane {
    list_in!(list);

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        self.take_results(cx)
    }

    fn run_changed(&mut self, _: &mut Context) {
        (self.asked, self.is_page_current) = (None, false);
        self.tasks.paging.cancel();
    }

    fn set_width(&mut self, width: u16) {
        if width > 0 && std::mem::replace(&mut self.width, width) != width {
            self.lay_out();
        }
    }

    fn offers(&self, action: &str, _: &Context) -> bool {
        let (meaning, has_values) =
            (self.name().map(|name| &name.meaning), self.stop.as_ref().is_some_and(|it| it.viewpoint.is_some()));
        match action {
            "driver" | "origin" | "loads" | "next-edge" | "add-fan-in" => matches!(meaning, Some(Meaning::Signal(_))),
            "add-to-waves" => matches!(meaning, Some(Meaning::Signal(_) | Meaning::Instance(_))),
            "open" => meaning.is_some_and(|it| !matches!(it, Meaning::Signal(bits) if bits.port.is_none())),
            "declaration" => matches!(meaning, Some(Meaning::Signal(_))),
            "next-name" | "leave-instance" => has_values,
            "why-held" => self.stop.as_ref().is_some_and(|stop| stop.reason == StopReason::NeverAssigned),
            "next-pass" => {
                self.page.as_ref().and_then(|page| page.line(self.caret.line)).is_some_and(|it| !it.block.is_empty())
            }
            _ => true,
        }
    }

    fn request_visible(&mut self, jobs: &mut Jobs) {
        self.show_block_start();
        self.request_page(jobs);
    }

    /// The rows below a line's first belong to it, so a step down passes over them.
    fn selection_moved(&mut self, cx: &mut Context) {
        let (Some(row), Some(page)) = (self.list.selected(), &self.page) else { return };
        let (own, last) = (self.rows.of_line(self.caret.line), page.file.line_count());
        let line = if row == own.start + 1 { (self.caret.line + 1).min(last) } else { self.rows.line_at(row) };
        let found = cx.search.as_ref().and_then(|pattern| pattern.find(page.file.text(line).as_bytes()));
        self.caret = Caret { line, column: found.map_or(self.caret.column, |found| found.start()) };
        self.select_row();
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        let Some(stop) = &self.stop else { return vec![self.notice.clone()] };
        let (title, has_room) = self.title(stop, timeline);
        title.into_iter().chain(self.warnings().filter(|_| has_room)).collect()
    }

    /// It starts with the warnings if the title has no room for them.
    fn caption(&self, timeline: &Timeline) -> Option<String> {
        let stop = self.stop.as_ref()?;
        let is_at_stop = stop.line == self.caret.line && !stop.remark.is_empty();
        let about = if is_at_stop { Some(stop.remark.clone()) } else { self.selected_value() };
        let ranked = self.ranked_line(&stop.file, self.caret.line).filter(|_| self.has_focus);
        let reason = ranked.map(|(rank, line)| format!("Suspect {}, {}: {}", rank + 1, percent(line.share), line.why));
        let commit = self.commit().map(|commit| match commit {
            Some(it) => format!("{:.SHORT_HASH$} {} {}: {}", it.hash, it.date, it.author, it.subject),
            None => "this line is not committed".to_owned(),
        });
        let has_room = self.title(stop, timeline).1;
        Some(
            self.warnings()
                .filter(|_| !has_room)
                .chain(about)
                .chain(reason)
                .chain(commit)
                .collect::<Vec<_>>()
                .join(" · "),
        )
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, view: &RowView) {
        let Some(page) = &self.page else { return };
        let (line, nothing) = (self.rows.line_at(row), ListedLine::default());
        let whole = SourceRow { line, text: 0..page.file.text(line).len(), indent: 0, labels: Vec::new() };
        let (own, listed) = (self.rows.get(row).unwrap_or(&whole), page.line(line).unwrap_or(&nothing));
        let (mut out, digits) = (view.writer(frame, area), number_width(page.file.line_count()));
        if self.rows.of_line(line).start == row {
            let is_marked = |stop: &Stop| stop.line == line && stop.reason != StopReason::Browsing;
            let is_marked = self.is_page_own && self.stop.as_ref().is_some_and(is_marked);
            out.put(if view.selection.is_some() { "▶" } else { " " }, Role::Focus);
            let rank = self.ranked_line(&page.file.path, line).map(|(rank, _)| rank);
            let mark = if is_marked { "◆" } else { rank.map_or(" ", |_| "●") };
            out.put(mark, rank.map_or(Role::Key, |rank| if rank == 0 { Role::Error } else { Role::Warning }));
            out.right(
                &line.to_string(),
                digits,
                view.selection.unwrap_or(if is_marked { Role::Key } else { Role::Faint }),
            );
            out.put(if listed.reach == Reach::Ran && self.is_page_current { " ✓ " } else { "   " }, Role::Pass);
        } else {
            out.skip(digits + 5);
        }
        let room = out.room();
        out.skip(own.indent);
        self.draw_text(page, own, listed, &mut out);
        for (column, at, label) in &own.labels {
            out.skip(column.saturating_sub(room - out.room()));
            // The values of another time stay until the new ones come, but must not pass for them.
            let is_dead = listed.reach == Reach::Dead || listed.names[*at].is_dead;
            let is_faint = !self.is_page_current || is_dead && line != self.caret.line;
            for (text, role) in label {
                let text = if text == "?" && !page.is_complete { "…" } else { text };
                out.put(text, if is_faint { Role::Dead } else { *role });
            }
        }
    }

    fn text(&self, row: usize) -> String {
        let line = Some(self.rows.line_at(row)).filter(|&line| self.rows.of_line(line).start == row);
        self.page.as_ref().zip(line).map(|(page, line)| page.file.text(line).to_owned()).unwrap_or_default()
    }

    fn signal(&self) -> Option<String> {
        self.name().filter(|name| matches!(name.meaning, Meaning::Signal(_))).map(|name| name.path.clone())
    }

    fn details(&self, _: usize, timeline: &Timeline) -> Details {
        let (Some(stop), Some(page)) = (&self.stop, &self.page) else { return Vec::new() };
        let full = |held: &SignalValue| {
            let bits = held.value.bit_string().filter(|bits| bits.len() > 1).map(|bits| format!("  ({bits})"));
            format!("{}{}", self.whole_value(held), bits.unwrap_or_default())
        };
        let reading = self.name().and_then(|name| name.reading.as_ref());
        let (now, before) = (reading.map(|it| &it.now), reading.and_then(|it| it.before.as_ref()));
        let commit =
            self.commit().flatten().map(|it| format!("{}\n{} {}\n{}", it.hash, it.date, it.author, it.subject));
        vec![
            ("line", format!("{}:{}", page.file.path.display(), self.caret.line)),
            ("scope", self.scope().unwrap_or_default()),
            ("name", self.name().map(|name| name.path.clone()).unwrap_or_default()),
            ("at", now.map(|_| timeline.show(page.time)).unwrap_or_default()),
            ("value", now.map(|now| full(&now.held)).unwrap_or_default()),
            ("reference run", now.and_then(|now| now.reference.as_ref()).map(full).unwrap_or_default()),
            (
                "before",
                before
                    .filter(|it| Some(&it.held.value) != now.map(|now| &now.held.value))
                    .map(|it| full(&it.held))
                    .unwrap_or_default(),
            ),
            ("stopped for", purpose(stop, timeline)),
            ("note", stop.remark.clone()),
            ("last commit", commit.unwrap_or_default()),
            ("warning", page.warnings.join("\n")),
        ]
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        let stop = self.stop.as_ref()?;
        let (name, time) = match stop.subject.as_ref().filter(|_| stop.time.is_none_or(|time| time == self.cursor)) {
            Some((held, time)) => (held.signal.clone(), *time),
            None => self.signal_at().ok().map(|signal| (signal.name, signal.time))?,
        };
        cx.session.drivers_command(&name, &cx.timeline.argument(time), false)
    }
}

/// Such as `driver of rdata_q at 1,235 ns`.
fn purpose(stop: &Stop, timeline: &Timeline) -> String {
    let name = stop.subject.as_ref().map_or("", |(held, _)| short_name(&held.signal, &stop.scope));
    let at = stop.time.map(|time| format!(" at {}", timeline.show(time))).unwrap_or_default();
    match stop.reason {
        StopReason::Browsing | StopReason::Message if stop.viewpoint.is_none() => "no values".to_owned(),
        StopReason::Browsing | StopReason::Message | StopReason::Declaration => String::new(),
        StopReason::Driver => format!("driver of {name}{at}"),
        StopReason::Origin => format!("origin: {name}{at}"),
        StopReason::Held => format!("what holds {name}{at}"),
        StopReason::NeverAssigned => format!("{name} was never assigned"),
        StopReason::Input => format!("{name} is an input"),
        StopReason::UnknownDriver => format!("the driver of {name} is unknown"),
        StopReason::Suspect => format!("suspect{at}"),
        StopReason::Load => format!("load of {name}"),
    }
}

impl SourcePane {
    /// With its rank, from 0.
    fn ranked_line(&self, file: &Path, line: u32) -> Option<(usize, &FaultyLine)> {
        let mut lines = self.ranked.as_ref()?.statements.iter().enumerate();
        lines.find(|(_, ranked)| ranked.source.line == line && ranked.source.file == file)
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        self.page.iter().filter(|_| self.is_page_own).flat_map(|page| page.warnings.clone())
    }

    /// The file and the reason for the stop, and whether the warnings fit after them.
    fn title(&self, stop: &Stop, timeline: &Timeline) -> ([String; 2], bool) {
        let (file, purpose) =
            (stop.file.file_name().unwrap_or_default().display().to_string(), purpose(stop, timeline));
        let room = self.width.saturating_sub(TITLE_MARGIN + columns(&purpose));
        let warnings: u16 = self.warnings().map(|warning| columns(&warning) + 3).sum();
        let has_room = columns(&file) + warnings <= room;
        ([clip_end(&file, room.max(SHORTEST_FILE_NAME)).into_owned(), purpose], has_room)
    }

    /// The outer `None` means that git has said nothing of the file.
    fn commit(&self) -> Option<Option<&LineCommit>> {
        let (_, blame) = self.blame.as_ref().filter(|_| self.is_page_own)?;
        Some(blame.as_ref()?.of_line(self.caret.line))
    }

    fn whole_value(&self, held: &SignalValue) -> String {
        match (&held.label, &held.value) {
            (_, Value::NotRecorded) => "unknown".to_owned(),
            (Some(label), value) => format!("{label} ({})", value.show(self.radix)),
            (None, value) if self.radix == Radix::Hex && value.bit_string().is_some_and(|bits| bits.len() <= 64) => {
                value.show(self.radix)
            }
            (None, _) => value_text(held, self.radix),
        }
    }

    fn selected_value(&self) -> Option<String> {
        let name = self.name().filter(|_| self.is_page_own)?;
        let mut text = short_name(&name.path, &self.stop.as_ref()?.scope).to_owned();
        if let Some(reading) = &name.reading {
            let before = reading.before.as_ref().filter(|before| before.held.value != reading.now.held.value);
            let before = before.map(|before| self.whole_value(&before.held) + "→").unwrap_or_default();
            text += &format!(" = {before}{}", self.whole_value(&reading.now.held));
            text.extend(
                reading.now.reference.iter().map(|good| format!(", in the reference run {}", self.whole_value(good))),
            );
        }
        Some(text)
    }

    fn draw_text(&self, page: &SourcePage, row: &SourceRow, listed: &ListedLine, out: &mut LineWriter) {
        if row.text.is_empty() {
            return;
        }
        let own = page.file.text(row.line);
        let text = format!("{own}{}", listed.suffix);
        let mut roles = vec![Role::Text; text.len()];
        roles[own.len()..].fill(Role::Faint);
        for token in page.file.tokens(row.line) {
            roles[token.span].fill(match token.kind {
                TokenKind::Keyword | TokenKind::Macro => Role::Keyword,
                TokenKind::Literal => Role::Literal,
                TokenKind::Comment => Role::Comment,
                TokenKind::Name | TokenKind::Symbol => Role::Text,
            });
        }
        if listed.reach == Reach::Dead {
            roles.fill(Role::Dead);
        }
        for name in listed.names.iter().filter(|name| name.is_dead) {
            roles[name.span.clone()].fill(Role::Dead);
        }
        if let Some(name) = self.name().filter(|_| row.line == self.caret.line && self.is_page_own) {
            roles[name.span.clone()].fill(if self.has_focus { Role::Match } else { Role::SelectedElsewhere });
        }
        let mut start = row.text.start;
        for run in roles[row.text.clone()].chunk_by(PartialEq::eq) {
            out.put(&text[start..start + run.len()], run[0]);
            start += run.len();
        }
    }
}
