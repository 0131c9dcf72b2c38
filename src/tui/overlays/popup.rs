//! A scrolling box of labelled text: the help, or the details of a row.

use crossterm::event::{MouseEvent, MouseEventKind};
use ratatui::layout::Constraint;

use super::draw_box;
use crate::tui::prelude::*;
use crate::tui::screens::draw_footer;
use crate::tui::widgets::list::wheel_rows;

const WIDEST: u16 = 120;
const WIDEST_LABEL: u16 = 22;

#[derive(Default)]
pub struct Popup {
    is_help: bool,
    /// A label and its text, which may have several lines. A label with no text is a heading.
    entries: Vec<(String, String)>,
    /// The entries, wrapped to `area`.
    lines: Vec<(String, String)>,
    /// The size of the screen that `area` was worked out for.
    size: Size,
    area: Rect,
    top: usize,
}

impl Popup {
    pub fn details(details: Details) -> Popup {
        let known = details.into_iter().filter(|(_, text)| !text.is_empty());
        Popup { entries: known.map(|(label, text)| (label.to_owned(), text)).collect(), ..Popup::default() }
    }

    /// An action with no key in this pane shows its key in another pane, or else its name in the palette.
    pub fn help(screen: &ScreenKind, cx: &Context) -> Popup {
        let mut entries = Vec::new();
        for (heading, actions) in screen.groups() {
            entries.push((heading.to_owned(), String::new()));
            for action in actions {
                let panes = [cx.focus].into_iter().chain(screen.pane_names().into_iter().rev());
                let mut keys = panes.map(|pane| (pane, cx.preferences.keymap.keys(pane, action.name).join("  ")));
                let help = action.help.unwrap_or_default().to_owned();
                entries.push(match keys.find(|(_, keys)| !keys.is_empty()) {
                    Some((pane, keys)) if pane == cx.focus => (keys, help),
                    Some((pane, keys)) => (keys, format!("{help} (in {pane})")),
                    None => (format!(":{}", action.name), help),
                });
            }
        }
        Popup { is_help: true, entries, ..Popup::default() }
    }

    fn label_width(&self) -> u16 {
        self.entries.iter().map(|(label, _)| columns(label)).max().unwrap_or(0).min(WIDEST_LABEL) + 2
    }

    fn inner(&self) -> Rect {
        self.area.inner(Margin::new(2, 1))
    }

    fn scroll(&mut self, rows: isize) {
        let last_top = self.lines.len().saturating_sub(self.inner().height.into());
        self.top = self.top.saturating_add_signed(rows).min(last_top);
    }
}

impl Overlay for Popup {
    fn update(&mut self, screen: &mut Screen) -> AfterKey {
        let size = screen.cx.size;
        if std::mem::replace(&mut self.size, size) == size {
            return AfterKey::Stay;
        }
        let around_text = self.label_width() + 4;
        let longest = self.entries.iter().flat_map(|(_, text)| text.lines()).map(columns).max().unwrap_or(0);
        let width = longest.max(20).saturating_add(around_text).min(WIDEST).min(size.width);
        self.lines.clear();
        for (label, text) in &self.entries {
            let mut label = label.clone();
            for line in text.split('\n').flat_map(|line| wrap(&printable(line), width.saturating_sub(around_text))) {
                self.lines.push((std::mem::take(&mut label), line));
            }
        }
        let height = (self.lines.len() + 2).min(size.height.saturating_sub(2).into()) as u16;
        self.area = Rect::from(size).centered(Constraint::Length(width), Constraint::Length(height));
        self.scroll(0);
        AfterKey::Stay
    }

    fn draw(&self, frame: &mut Buffer, cx: &Context) {
        let (inner, theme, label_width) = (self.inner(), cx.theme(), self.label_width());
        draw_box(frame, theme, self.area, if self.is_help { "Keys" } else { "Details" });
        for ((label, text), line) in self.lines[self.top..].iter().zip(inner.rows()) {
            let mut out = LineWriter::new(frame, theme, line);
            if text.is_empty() && !label.is_empty() {
                out.put(label, Role::Title).skip(1).fill("─", u16::MAX, Role::Rule);
            } else {
                out.left(label, label_width, Role::Key).put(text, Role::Text);
            }
        }
        if self.lines.len() > inner.height.into() {
            let seen = self.top + usize::from(inner.height);
            let place = format!(" {}-{seen} of {} ", self.top + 1, self.lines.len());
            LineWriter::new(frame, theme, Rect { y: inner.bottom(), ..inner }).right(&place, inner.width, Role::Title);
        }
        let finding = if self.is_help { format!("{} finds an action; ", cx.key_for("command")) } else { String::new() };
        draw_footer(frame, cx, Footer::Text(format!("arrows scroll; {finding}any other key closes")));
    }

    fn press(&mut self, key: Key, screen: &mut Screen) -> ActionResult<AfterKey> {
        match screen.look_up(key) {
            Lookup::NeedsMoreKeys => {}
            Lookup::Action(name) if let Some(motion) = Motion::of_action(name) => {
                self.scroll(motion.rows(self.inner().height.into()))
            }
            Lookup::Action("copy") => {
                let text: String = self.entries.iter().map(|(label, text)| format!("{label}: {text}\n")).collect();
                screen.cx.copy(&text)?;
            }
            Lookup::Action("search" | "command") if self.is_help => screen.run("command")?,
            Lookup::Action(name @ ("suspend" | "redraw")) => screen.run(name)?,
            _ => return Ok(AfterKey::Close),
        }
        Ok(AfterKey::Stay)
    }

    fn point(&mut self, event: MouseEvent, _: &mut Screen) -> ActionResult<AfterKey> {
        self.scroll(wheel_rows(event));
        Ok(if let MouseEventKind::Down(_) = event.kind { AfterKey::Close } else { AfterKey::Stay })
    }
}
