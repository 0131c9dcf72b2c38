//! A scrolling box of labelled text: the help, or the details of a row.

use crossterm::event::{MouseEvent, MouseEventKind};
use ratatui::layout::Constraint;

use super::{draw_box, help};
use crate::tui::prelude::*;
use crate::tui::screens::draw_footer;
use crate::tui::widgets::list::wheel_rows;

const WIDEST: u16 = 120;
const WIDEST_LABEL: u16 = 22;
/// The help has as many columns of about this width as fit.
const HELP_COLUMN: u16 = 76;
const HELP_LABEL: u16 = 15;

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
    /// How many columns the lines run through.
    across: u16,
    top: usize,
}

impl Popup {
    pub fn details(details: Details) -> Popup {
        let known = details.into_iter().filter(|(_, text)| !text.is_empty());
        Popup { entries: known.map(|(label, text)| (label.to_owned(), text)).collect(), ..Popup::default() }
    }

    pub fn help(screen: &ScreenKind, cx: &Context) -> Popup {
        Popup { is_help: true, entries: help::entries(screen, cx), ..Popup::default() }
    }

    fn label_width(&self) -> u16 {
        let widest = self.entries.iter().map(|(label, _)| columns(label)).max().unwrap_or(0);
        widest.min(if self.is_help { HELP_LABEL } else { WIDEST_LABEL }) + 2
    }

    /// How many lines are in sight.
    fn page(&self) -> usize {
        usize::from(self.inner().height) * usize::from(self.across)
    }

    fn inner(&self) -> Rect {
        self.area.inner(Margin::new(2, 1))
    }

    fn scroll(&mut self, rows: isize) {
        let last_top = self.lines.len().saturating_sub(self.page());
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
        self.across = if self.is_help { (size.width / HELP_COLUMN).max(1) } else { 1 };
        let column = longest.max(20).saturating_add(around_text).min(WIDEST).min(size.width / self.across);
        let width = column * self.across;
        self.lines.clear();
        for (label, text) in &self.entries {
            let mut label = label.clone();
            // A long list of keys takes a line of its own, so that none is cut off.
            if self.is_help && !text.is_empty() && columns(&label) > HELP_LABEL {
                self.lines.push((std::mem::take(&mut label), " ".to_owned()));
            }
            for line in text.split('\n').flat_map(|line| wrap(&printable(line), column.saturating_sub(around_text))) {
                self.lines.push((std::mem::take(&mut label), line));
            }
        }
        let height =
            (self.lines.len().div_ceil(self.across.into()) + 2).min(size.height.saturating_sub(2).into()) as u16;
        self.area = Rect::from(size).centered(Constraint::Length(width), Constraint::Length(height));
        self.scroll(0);
        AfterKey::Stay
    }

    fn draw(&self, frame: &mut Buffer, cx: &Context) {
        let (inner, theme, label_width) = (self.inner(), cx.theme(), self.label_width());
        draw_box(frame, theme, self.area, if self.is_help { "Keys" } else { "Details" });
        let pitch = self.area.width / self.across.max(1);
        let column = |nth| Rect { x: inner.x + nth * pitch, width: pitch.saturating_sub(4), ..inner }.rows();
        for ((label, text), line) in self.lines[self.top..].iter().zip((0..self.across).flat_map(column)) {
            let mut out = LineWriter::new(frame, theme, line);
            if text.is_empty() && !label.is_empty() {
                out.put(label, Role::Title).skip(1).fill("─", u16::MAX, Role::Rule);
            } else if text == " " {
                out.put(label, Role::Key);
            } else {
                out.left(label, label_width, Role::Key).put(text, Role::Text);
            }
        }
        if self.lines.len() > self.page() {
            let seen = self.top + self.page();
            let place = format!(" {}-{seen} of {} ", self.top + 1, self.lines.len());
            LineWriter::new(frame, theme, Rect { y: inner.bottom(), ..inner }).right(&place, inner.width, Role::Title);
        }
        let finding = if self.is_help { format!("{} finds an action; ", cx.key_for("command")) } else { String::new() };
        draw_footer(frame, cx, Footer::Text(format!("arrows scroll; {finding}any other key closes")));
    }

    fn press(&mut self, key: Key, screen: &mut Screen) -> ActionResult<AfterKey> {
        match screen.look_up(key) {
            Lookup::NeedsMoreKeys => {}
            Lookup::Action(name) if let Some(motion) = Motion::of_action(name) => self.scroll(motion.rows(self.page())),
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
