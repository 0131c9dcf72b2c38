//! An overlay is drawn over a screen's panes, and takes all input while it is open.

mod help;
mod menu;
mod popup;
mod prompt;
mod signal_picker;

use std::any::Any;

use crossterm::event::{MouseEvent, MouseEventKind};
use ratatui::widgets::{Block, Clear, Widget};

use super::prelude::*;
use crate::session::Edits;
pub use menu::{Choice, palette};
pub use popup::Popup;
pub use prompt::{Prompt, Question};
pub use signal_picker::{SignalSearch, pick_signal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AfterKey {
    Stay,
    Close,
}

pub trait Overlay: Any {
    /// It draws the footer too.
    fn draw(&self, frame: &mut Buffer, cx: &Context);

    fn press(&mut self, key: Key, screen: &mut Screen) -> ActionResult<AfterKey>;

    /// Called after every event and finished job.
    fn update(&mut self, screen: &mut Screen) -> AfterKey;

    fn paste(&mut self, _text: &str) {}

    fn point(&mut self, event: MouseEvent, _screen: &mut Screen) -> ActionResult<AfterKey> {
        Ok(if let MouseEventKind::Down(_) = event.kind { AfterKey::Close } else { AfterKey::Stay })
    }

    /// Whether `key`, and all input after it, must wait for a job to end.
    fn must_wait(&self, _key: Key) -> bool {
        false
    }

    fn unsaved_edits(&self) -> Option<Edits> {
        None
    }

    fn closed(self: Box<Self>, _screen: &mut Screen) {}
}

pub fn draw_box(frame: &mut Buffer, theme: &Theme, area: Rect, title: &str) {
    Clear.render(area, frame);
    Block::bordered().border_style(theme[Role::Focus]).render(area, frame);
    LineWriter::new(frame, theme, area.inner(Margin::new(1, 0))).put(&format!(" {title} "), Role::Focus);
}
