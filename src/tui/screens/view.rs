//! Draws a whole frame: the header, the panes under their titles, and the footer.

use super::pane_set::PaneAreas;
use crate::tui::prelude::*;

const SMALLEST: Size = Size::new(40, 10);
/// Of one entry, in the details that fill a pane.
const MOST_DETAIL_LINES: usize = 4;
/// What the header keeps for the title and the run, however much there is to say of the cursor.
const TITLE_ROOM: u16 = 24;
const COMMON_HINTS: [Hint; 3] = [("help", "help"), ("quit", "quit"), ("next-pane", "pane")];

/// What the last line shows while there is no message.
pub enum Footer {
    Text(String),
    Hints(Vec<Hint>),
}

impl Screen {
    pub fn frame(&self) -> Buffer {
        let (cx, mut frame) = (&self.cx, Buffer::empty(self.cx.size.into()));
        if cx.size.width < SMALLEST.width || cx.size.height < SMALLEST.height {
            let needed = format!("dvlens needs {}x{}", SMALLEST.width, SMALLEST.height);
            LineWriter::new(&mut frame, cx.theme(), cx.size.into()).put(&needed, Role::Text);
        } else {
            self.draw_header(&mut frame);
            for (name, areas) in self.panes.areas().iter().filter(|(_, areas)| !areas.whole.is_empty()) {
                self.draw_title(name, areas.whole, &mut frame);
                self.draw_body(name, areas, &mut frame);
            }
            self.draw_dividers(&mut frame);
            match &cx.overlay {
                Some(overlay) => overlay.draw(&mut frame, cx),
                None => draw_footer(&mut frame, cx, self.footer()),
            }
        }
        cx.preferences.charset.apply(&mut frame);
        frame
    }

    /// The cursor's time stays at the right, and the paths are shortened first.
    fn draw_header(&self, frame: &mut Buffer) {
        let cx = &self.cx;
        let cursor = self.cursor_text(cx.size.width.saturating_sub(TITLE_ROOM));
        let heading = self.controller.heading(cx);
        let paths: Vec<_> = cx.request.paths.iter().map(|path| path.display().to_string()).collect();
        let mut out = LineWriter::new(frame, cx.theme(), cx.size.into());
        out.highlight(Role::Header).put(&format!(" {}  ", self.kind.title), Role::Text);
        let left = out.room().saturating_sub(columns(&cursor).max(18) + 2);
        let path_room = match left.saturating_sub(columns(&heading) + 2) {
            // The heading does not fit anyway.
            ..4 => left / 4,
            spare => spare,
        };
        out.left(&format!("{}  {heading}", clip_start(&paths.join(" "), path_room)), left, Role::Text);
        out.right(&cursor, out.room(), Role::Text);
    }

    /// The cursor's time and cycle, and its distance from a marker, in as much detail as `room` allows.
    fn cursor_text(&self, room: u16) -> String {
        let (timeline, cursor) = (&self.cx.timeline, self.cx.timeline.cursor());
        let here = timeline.show_with_cycle(cursor);
        let mut texts = Vec::new();
        if let Some(marker) = timeline.markers.reference(cursor) {
            let (distance, side) =
                (timeline.distance(marker.time, cursor), if cursor < marker.time { "before" } else { "after" });
            texts.push(format!("{here} · Δ {distance} {side} {}", marker.name));
            texts.push(format!("{here} · Δ {distance}"));
        }
        texts.push(here);
        let text = texts.into_iter().find(|text| columns(text) + 3 <= room).unwrap_or_else(|| timeline.label(cursor));
        if timeline.is_empty() { String::new() } else { format!("▼ {text} ") }
    }

    /// A pane that stands beside another has a line at its left, joined to the rules above and below.
    fn draw_dividers(&self, frame: &mut Buffer) {
        let (style, areas) = (self.cx.theme()[Role::Rule], self.panes.areas().iter().map(|(_, areas)| areas.whole));
        for area in areas.filter(|area| area.x > 0 && area.height > 1 && area.width > 0) {
            for y in area.y..=area.bottom() {
                let Some(cell) = frame.cell_mut((area.x - 1, y)) else { continue };
                match cell.symbol() {
                    "┴" if y == area.y => cell.set_char('├'),
                    _ if y == area.y => cell.set_char('┬').set_style(style),
                    "┬" if y == area.bottom() => cell.set_char('├'),
                    "─" if y == area.bottom() => cell.set_char('┴'),
                    _ if y == area.bottom() => continue,
                    _ => cell.set_char('│').set_style(style),
                };
            }
        }
    }

    fn draw_title(&self, name: &str, area: Rect, frame: &mut Buffer) {
        let (rule, rule_role, name_role) =
            if name == self.cx.focus { ("━", Role::Focus, Role::Focus) } else { ("─", Role::Rule, Role::Title) };
        let mut out = LineWriter::new(frame, self.cx.theme(), area);
        out.put(rule, rule_role).put(&format!(" {name}"), name_role);
        if let Some(activity) = self.cx.jobs.activity(name) {
            out.put(" · ", Role::Faint).put(&activity, Role::Warning);
        }
        if let Some((_, pane)) = self.panes.shown(name) {
            let role = if pane.list().len() == 0 { Role::Faint } else { Role::Title };
            for part in pane.summary(&self.cx.timeline).iter().filter(|part| !part.is_empty()) {
                let part = &part.replace('\n', " ");
                out.put(" · ", Role::Faint).put(part, role);
            }
        }
        out.skip(1).fill(rule, u16::MAX, rule_role);
    }

    fn draw_body(&self, name: &str, &PaneAreas { ruler, rows, caption, .. }: &PaneAreas, frame: &mut Buffer) {
        let Some((_, pane)) = self.panes.shown(name) else { return };
        let (theme, timeline) = (self.cx.theme(), &self.cx.timeline);
        let mut view = RowView { theme, timeline, columns: self.columns(), left: self.plot_area().x, selection: None };
        let width = if pane.has_plot() { view.columns.plot_start() } else { ruler.width };
        if !ruler.is_empty() {
            pane.draw_headings(&mut view.writer(frame, Rect { width, ..ruler }), view.columns);
            if pane.has_plot() {
                view.plot().draw_ruler(frame, ruler.y, &pane.ruler_marks());
            }
        }
        let highlight = if name == self.cx.focus { Role::Selected } else { Role::SelectedElsewhere };
        for (row, line) in pane.list().visible().zip(rows.rows()) {
            view.selection = (pane.list().selected() == Some(row)).then_some(highlight);
            pane.draw_row(row, frame, line, &view);
        }
        let used = (pane.list().visible().len() as u16 + 1).min(rows.height);
        if used < rows.height {
            draw_details(&pane.preview(), frame, Rect { y: rows.y + used, height: rows.height - used, ..rows }, theme);
        }
        let text = printable(&pane.caption(timeline).unwrap_or_default()).into_owned();
        let mut rest = text.as_str();
        for line in caption.rows() {
            let room = line.width.saturating_sub(2);
            let is_last = line.bottom() == caption.bottom();
            // The last line takes all that is left, and ends in an ellipsis if that does not fit.
            let shown = if is_last { rest.into() } else { textwrap::wrap(rest, usize::from(room)).swap_remove(0) };
            view.writer(frame, line).skip(2).put(&shown, Role::Component);
            rest = rest.get(shown.len()..).unwrap_or_default().trim_start();
        }
    }

    fn footer(&self) -> Footer {
        let timeline = &self.cx.timeline;
        if let Some(window) = timeline.window().filter(|_| timeline.is_marking()) {
            let (from, to) = (timeline.show(*window.start()), timeline.show(*window.end()));
            let length = timeline.distance(*window.start(), *window.end());
            return Footer::Text(format!("marking {from} → {to}, {length}: move the cursor, then mark again"));
        }
        let (urgent, own) =
            self.panes.shown(self.cx.focus).map(|(kind, pane)| (pane.urgent_hint(), kind.hints)).unzip();
        let mut hints = [urgent.flatten().as_slice(), &COMMON_HINTS, self.kind.hints, own.unwrap_or_default()].concat();
        hints.retain(|(action, _)| self.offers(action));
        Footer::Hints(hints)
    }

    /// Whether `action` would work here and now.
    fn offers(&self, action: &str) -> bool {
        let (cx, pane) = (&self.cx, self.panes.shown(self.cx.focus).map(|(_, pane)| pane));
        let is_possible = match action {
            "next-pane" => self.kind.pane_names().into_iter().any(|name| name != cx.focus && self.is_in_use(name)),
            "open" | "details" | "search" | "copy" => pane.is_some_and(|pane| pane.list().len() > 0),
            "mark" | "marker" | "zoom-in" => !cx.timeline.is_empty(),
            "toggle-cycles" | "next-cycle" => cx.timeline.cycles().is_some(),
            "next-marker" | "markers" => !cx.timeline.markers.is_empty(),
            _ => true,
        };
        is_possible
            && self.find_action(action).is_some()
            && pane.is_none_or(|pane| pane.offers(action, cx))
            && self.controller.offers(action, &self.panes, cx)
    }
}

/// As much of `details` as fits, each text wrapped beside its label.
fn draw_details(details: &Details, frame: &mut Buffer, area: Rect, theme: &Theme) {
    let known = || details.iter().filter(|(_, text)| !text.is_empty());
    let label_width = known().map(|(label, _)| columns(label)).max().unwrap_or(0) + 2;
    let mut lines = area.rows();
    for (label, text) in known() {
        let wrapped = text.lines().flat_map(|line| wrap(&printable(line), area.width.saturating_sub(label_width + 2)));
        for ((nth, text), line) in wrapped.take(MOST_DETAIL_LINES).enumerate().zip(&mut lines) {
            let label = if nth == 0 { label } else { "" };
            LineWriter::new(frame, theme, line)
                .skip(1)
                .left(label, label_width, Role::Faint)
                .put(&text, Role::Component);
        }
    }
}

pub fn draw_footer(frame: &mut Buffer, cx: &Context, footer: Footer) {
    let mut out = LineWriter::new(frame, cx.theme(), cx.footer());
    out.skip(1);
    match cx.message.clone().map_or(footer, Footer::Text) {
        Footer::Text(text) => _ = out.put(&text, Role::Warning),
        Footer::Hints(hints) => {
            for (action, label) in hints {
                let keys = cx.preferences.keymap.keys(cx.focus, action);
                if let Some(key) = keys.first().filter(|key| columns(key) + 1 + columns(label) <= out.room()) {
                    out.put(key, Role::Key).skip(1).put(label, Role::Faint).skip(2);
                }
            }
        }
    }
}
