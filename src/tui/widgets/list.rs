//! A selection and a scroll position over rows that are kept elsewhere.

use std::ops::Range;

use crossterm::event::{MouseEvent, MouseEventKind};

const WHEEL_ROWS: isize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
}

impl Motion {
    pub fn of_action(name: &str) -> Option<Motion> {
        use Motion::*;
        let all = [
            ("up", Up),
            ("down", Down),
            ("page-up", PageUp),
            ("page-down", PageDown),
            ("top", Top),
            ("bottom", Bottom),
        ];
        all.into_iter().find(|(action, _)| *action == name).map(|(_, motion)| motion)
    }

    /// How far it goes down, where `page` rows are visible.
    pub fn rows(self, page: usize) -> isize {
        match self {
            Motion::Up => -1,
            Motion::Down => 1,
            Motion::PageUp => -(page as isize),
            Motion::PageDown => page as isize,
            Motion::Top => isize::MIN,
            Motion::Bottom => isize::MAX,
        }
    }
}

/// How far a mouse event scrolls down.
pub fn wheel_rows(event: MouseEvent) -> isize {
    match event.kind {
        MouseEventKind::ScrollUp => -WHEEL_ROWS,
        MouseEventKind::ScrollDown => WHEEL_ROWS,
        _ => 0,
    }
}

#[derive(Clone, Copy, Default)]
pub struct List {
    selected: usize,
    top: usize,
    len: usize,
    height: usize,
    /// Set by a jump, after which the selection is centred.
    centre: bool,
}

impl List {
    pub fn new(len: usize) -> List {
        List { len, ..List::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn set_len(&mut self, len: usize) {
        self.len = len;
        self.select(self.selected);
    }

    /// `None` if there are no rows.
    pub fn selected(&self) -> Option<usize> {
        (self.selected < self.len).then_some(self.selected)
    }

    pub fn select(&mut self, row: usize) {
        self.selected = row.min(self.len.saturating_sub(1));
    }

    /// Scrolls so that the `count` rows after the selection show too, where they fit.
    pub fn reveal_below(&mut self, count: usize) {
        self.top = self.top.max((self.selected + count + 1).saturating_sub(self.height));
    }

    pub fn jump_to(&mut self, row: usize) {
        self.select(row);
        self.centre |= !self.visible().contains(&self.selected);
    }

    pub fn apply(&mut self, motion: Motion) {
        let rows = motion.rows(self.height.max(1));
        match motion {
            Motion::PageUp | Motion::PageDown => self.scroll(rows),
            _ => self.select(self.selected.saturating_add_signed(rows)),
        }
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
        self.select(self.selected.saturating_add_signed(rows));
    }

    /// Scrolls so that the selection shows in `height` rows.
    pub fn fit(&mut self, height: usize) {
        if std::mem::take(&mut self.centre) || height != self.height {
            self.top = self.selected.saturating_sub(height / 2);
        }
        self.top = self.top.clamp((self.selected + 1).saturating_sub(height.max(1)), self.selected);
        self.top = self.top.min(self.len.saturating_sub(height.max(1)));
        self.height = height;
    }

    pub fn visible(&self) -> Range<usize> {
        self.top.min(self.len)..self.len.min(self.top + self.height)
    }

    /// The visible rows and `extra` more on each side.
    pub fn around(&self, extra: usize) -> Range<usize> {
        let visible = self.visible();
        visible.start.saturating_sub(extra)..self.len.min(visible.end + extra)
    }
}
