//! Draws log lines in columns, or as they were written.

use super::{LogPane, legibility};
use crate::log::{LogIndex, LogRow, MergedIndex, Repeats, Severity, cycle_in, short_component};
use crate::tui::prelude::*;

/// Narrower than this, a row leaves out its line number and shortens its component.
const WIDE: u16 = 110;

impl Pane for LogPane {
    list_in!(rows.list);

    fn run_changed(&mut self, cx: &mut Context) {
        self.open_run(cx);
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        let result = self.take_results(cx);
        self.follow_cursor(&cx.timeline);
        self.follow_ruler(&cx.timeline);
        if !cx.timeline.is_marking() {
            self.cut_to(cx.timeline.window(), &mut cx.jobs);
        }
        result
    }

    fn is_loading(&self) -> bool {
        self.tasks.reading.is_pending()
    }

    fn applies(&self, cx: &Context) -> bool {
        !self.is_missing() || cx.session.run().is_some()
    }

    fn offers(&self, action: &str, _: &Context) -> bool {
        let Some(open) = self.open.ready() else {
            return !matches!(action, "filter" | "severity" | "fold-repeats" | "next-error" | "edit-source");
        };
        let message = || self.rows.selected().map(|row| self.message(row)).unwrap_or_default();
        match action {
            "edit-source" => message().iter().any(|row| row.source.is_some()),
            "next-error" => !open.index.errors().is_empty(),
            _ => true,
        }
    }

    fn selection_moved(&mut self, cx: &mut Context) {
        self.reveals_message = false;
        if let Some(time) = self.selected_time().filter(|_| self.shares_axis(&cx.timeline)) {
            cx.timeline.move_to(time);
            self.followed = Some(cx.timeline.cursor());
        }
    }

    fn request_visible(&mut self, jobs: &mut Jobs) {
        self.request_page(jobs);
    }

    fn is_following(&self) -> bool {
        self.following.is_some()
    }

    fn look_for_growth(&mut self, cx: &mut Context) {
        self.poll(&mut cx.jobs);
    }

    fn is_time_strip(&self, position: usize, timeline: &Timeline) -> bool {
        self.shares_axis(timeline) && self.rows.is_strip(position)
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
            parts.extend(self.is_following().then(|| following.to_owned()));
            parts.extend(self.cut().map(|w| format!("{} → {}", timeline.show(*w.start()), timeline.show(*w.end()))));
            parts.push(self.settings.query.text());
            parts.extend((self.settings.repeats == Repeats::Folded).then(|| "folded".to_owned()));
            let lines = counted(open.index.len(), "line");
            parts.push(self.rows.passing().map_or(lines.clone(), |count| format!("{} of {lines}", grouped(&count))));
            parts.extend(self.found.iter().map(|found| format!("{} matching", grouped(&found.rows.len()))));
            let counts = [(open.index.errors().len(), "error"), (self.bookmarked_rows().len(), "bookmark")];
            parts.extend(counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)));
            parts.extend(open.notes());
            parts
        })
    }

    fn draw_row(&self, position: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        if self.rows.is_strip(position) {
            return self.draw_strip(frame, line, view);
        }
        let (at, mut out) = (self.rows.at(position), view.row_writer(frame, line));
        let (Some(open), Some(row)) = (self.open.ready(), self.page.get(&at)) else { return };
        let is_context = self.rows.is_context(at);
        if !self.settings.bookmarks.is_empty() || self.rows.has_context() {
            match is_context {
                _ if self.is_bookmarked(at) => out.put("*", Role::Key),
                true => out.put("·", Role::Faint),
                false => out.skip(1),
            };
        }
        let (word, role) = severity_style(row.sev);
        let dimmed = |role| if is_context { Role::Faint } else { role };
        let text_role = if row.sev > Some(Severity::Info) { role } else { dimmed(Role::Text) };
        if self.settings.raw || line.width >= WIDE {
            self.draw_line_number(&mut out, &open.index, at, row);
        }
        let repeats = self.rows.fold(at).map(|fold| format!("+{} ", grouped(&fold.repeats))).unwrap_or_default();
        if self.settings.raw {
            return self.draw_text(out.put(&repeats, Role::Key), &[(&row.raw, text_role)]);
        }
        let starts_message = row.sev.is_some() && !row.continues;
        // A narrow pane gives a traceback the time's columns too.
        if self.time_width > 0 && (!row.continues || line.width >= WIDE) {
            let time = row
                .time
                .filter(|_| starts_message || self.is_placed_by_cycle(row))
                .map(|time| self.time_text(time))
                .unwrap_or_default();
            out.right(&time, self.time_width, Role::Faint).skip(1);
        }
        match line.width {
            _ if row.continues => out.right("│", if line.width >= WIDE { 5 } else { 1 }, role),
            WIDE.. => out.left(word, 5, role),
            _ => out.left(&word[..1], 1, role),
        };
        out.skip(1).put(&repeats, Role::Key);
        if let Some(waiver) = self.waiver(row) {
            out.put(&format!("({}) ", waiver.action.name()), Role::Key);
        }
        let comp = short_component(&row.comp);
        let comp = if line.width >= WIDE { clip_start(comp, line.width / 5) } else { clip_start(last_name(comp), 14) };
        let comp = if comp.is_empty() { String::new() } else { format!("{comp} ") };
        let fields = row.fields.iter().filter(|_| self.settings.shows_fields);
        let fields: String = fields.map(|(name, value)| format!("  {name}={value}")).collect();
        let room = out.room().saturating_sub(columns(&comp) + columns(&id_label(row)));
        let text = if self.sideways == 0 { legibility::fitted(&row.text, room) } else { row.text.as_str().into() };
        let pieces = [
            (&*comp, dimmed(Role::Component)),
            (&id_label(row), dimmed(Role::Id)),
            (&text, text_role),
            (&fields, Role::Faint),
        ];
        self.draw_text(&mut out, &pieces);
    }

    fn text(&self, position: usize) -> String {
        self.message(self.rows.at(position)).iter().map(|row| row.raw.as_str()).collect::<Vec<_>>().join("\n")
    }

    fn details(&self, position: usize, _: &Timeline) -> Details {
        self.describe(self.rows.at(position))
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        self.arguments(cx)
    }
}

impl LogPane {
    pub(super) fn time_text(&self, time: Time) -> String {
        match self.cycles.as_ref().and_then(|cycles| cycles.number_at(time)) {
            Some(number) => format!("{} cyc", grouped(&number)),
            None => time.text(self.open.ready().is_none_or(|open| open.tick().is_none())),
        }
    }

    /// Such a line does not print its time, so the time's column is the only place to see it.
    fn is_placed_by_cycle(&self, row: &LogRow) -> bool {
        let is_placed = self.open.ready().and_then(|open| open.cycles()).is_some_and(|cycles| !cycles.is_as_printed());
        is_placed && !row.continues && cycle_in(row.text.as_bytes()).is_some()
    }

    /// A letter says which file the line is in: the first has none, the second `b`, and so on.
    fn draw_line_number(&self, out: &mut LineWriter, index: &MergedIndex, at: u32, row: &LogRow) {
        let label = |file: usize, line: u64| match ('a'..='z').nth(file).filter(|_| file > 0) {
            Some(letter) => format!("{letter}:{line}"),
            None => line.to_string(),
        };
        let last =
            |(file, own): (usize, &LogIndex)| columns(&label(file, own.line_of_row(own.len().saturating_sub(1))));
        let width = index.files().iter().enumerate().map(last).max().unwrap_or_default();
        out.right(&label(index.spot(at).file as usize, row.line), width, Role::Faint).skip(1);
    }

    /// Draws `pieces` as one text, scrolled sideways, with the search's matches marked.
    fn draw_text(&self, out: &mut LineWriter, pieces: &[(&str, Role)]) {
        let mut to_skip = self.sideways;
        for &(whole, role) in pieces {
            // A line can be megabytes long, so only what can be seen is searched and drawn.
            let offset = |text: &str, chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
            let (skipped, text) = whole.split_at(offset(whole, to_skip));
            to_skip -= skipped.chars().count();
            let (text, mut drawn) = (&text[..offset(text, usize::from(out.room()) + 1)], 0);
            for found in self.pattern.iter().flat_map(|pattern| pattern.find_iter(text.as_bytes())) {
                if let (Some(before), Some(matched)) = (text.get(drawn..found.start()), text.get(found.range())) {
                    out.put(before, role).put(matched, Role::Match);
                    drawn = found.end();
                }
            }
            out.put(&text[drawn..], role);
        }
    }
}

pub(super) fn id_label(row: &LogRow) -> String {
    if row.id.is_empty() { String::new() } else { format!("[{}] ", row.id) }
}

fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

pub(super) fn severity_style(severity: Option<Severity>) -> (&'static str, Role) {
    match severity {
        None => (" ", Role::Faint),
        Some(Severity::Info) => ("info", Role::Faint),
        Some(Severity::Warning) => ("WARN", Role::Warning),
        Some(Severity::Error) => ("ERROR", Role::Error),
        Some(Severity::Fatal) => ("FATAL", Role::Fatal),
    }
}
