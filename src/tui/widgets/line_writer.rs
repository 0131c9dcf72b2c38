//! Writes one line of the frame from left to right. All text passes through here and loses its control codes.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};

use crate::base::text::printable;
use crate::report::fit::{clip_end, columns};
use crate::tui::preferences::{Role, Theme};

pub struct LineWriter<'a> {
    frame: &'a mut Buffer,
    theme: &'a Theme,
    /// What is left of the line.
    room: Rect,
    /// Overrides every role but those that warn, so that a selected row is always legible.
    highlight: Style,
}

impl<'a> LineWriter<'a> {
    /// A writer for the first line of `area`.
    pub fn new(frame: &'a mut Buffer, theme: &'a Theme, area: Rect) -> LineWriter<'a> {
        let room = Rect { height: area.height.min(1), ..area }.intersection(frame.area);
        LineWriter { frame, theme, room, highlight: Style::new() }
    }

    pub fn room(&self) -> u16 {
        self.room.width
    }

    /// Highlights the rest of the line.
    pub fn highlight(&mut self, role: Role) -> &mut Self {
        // Dim text on a highlight can hardly be read.
        self.highlight = self.theme[role].remove_modifier(Modifier::DIM);
        self.frame.set_style(self.room, self.highlight);
        self
    }

    /// Takes the first column for the mark of a selected row.
    pub fn mark_selection(&mut self, highlight: Option<Role>) -> &mut Self {
        match highlight {
            Some(role) => self.highlight(role).put("▶", Role::Text),
            None => self.skip(1),
        }
    }

    pub fn put(&mut self, text: &str, role: Role) -> &mut Self {
        let text = printable(text);
        let style = match role {
            Role::Match | Role::Fatal => self.theme[role],
            Role::Error | Role::Warning | Role::Unknown | Role::Differs | Role::New => {
                self.highlight.patch(self.theme[role])
            }
            _ => self.theme[role].patch(self.highlight),
        };
        if !self.room.is_empty() {
            let shown = clip_end(&text, self.room.width);
            let (end, _) = self.frame.set_stringn(self.room.x, self.room.y, shown, self.room.width.into(), style);
            self.skip(end - self.room.x);
        }
        self
    }

    pub fn skip(&mut self, width: u16) -> &mut Self {
        let width = width.min(self.room.width);
        self.room = Rect { x: self.room.x + width, width: self.room.width - width, ..self.room };
        self
    }

    /// `text` at the left of a column `width` wide.
    pub fn left(&mut self, text: &str, width: u16, role: Role) -> &mut Self {
        let after = self.room.width.saturating_sub(width);
        self.put(&clip_end(&printable(text), width), role);
        self.skip(self.room.width.saturating_sub(after))
    }

    /// `text` at the right of a column `width` wide.
    pub fn right(&mut self, text: &str, width: u16, role: Role) -> &mut Self {
        let text = printable(text);
        let shown = clip_end(&text, width);
        self.skip(width.saturating_sub(columns(&shown))).put(&shown, role)
    }

    pub fn fill(&mut self, glyph: &str, width: u16, role: Role) -> &mut Self {
        self.put(&glyph.repeat(width.min(self.room.width).into()), role)
    }
}
