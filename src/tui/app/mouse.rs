//! Clicks select and scrub, the right button marks a window, and the wheel scrolls or zooms.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{App, Overlay};
use crate::base::time::Time;
use crate::tui::action::Action;
use crate::tui::panes::PaneId;

const WHEEL_ROWS: isize = 3;

#[derive(Clone, Copy)]
pub enum Drag {
    Cursor,
    Window,
}

impl App {
    pub(super) fn point(&mut self, event: MouseEvent) {
        let at = Position::new(event.column, event.row);
        let wheel = match event.kind {
            MouseEventKind::ScrollUp => -WHEEL_ROWS,
            MouseEventKind::ScrollDown => WHEEL_ROWS,
            _ => 0,
        };
        match (&mut self.overlay, event.kind, self.layout.pane_at(at)) {
            (Some(Overlay::Rules(_)), ..) => {}
            (Some(Overlay::Explanation), ..) => self.point_in_explanation(event),
            (Some(_), MouseEventKind::Down(_), _) => self.close_overlay(),
            (Some(Overlay::Popup(popup)), ..) => popup.scroll(wheel),
            (Some(_), ..) => {}
            (None, MouseEventKind::Down(button), Some(pane)) => self.click(pane, at, button),
            (None, MouseEventKind::Drag(_), _) if self.drag.is_some() => self.go_to(self.time_under(at)),
            (None, MouseEventKind::Up(_), _) => {
                if let Some(Drag::Window) = self.drag.take() {
                    // A right click without a drag only clears the window.
                    match self.timeline.window() {
                        Some(window) if window.start() < window.end() => self.timeline.mark(),
                        _ => drop(self.timeline.clear_mark()),
                    }
                }
            }
            (None, _, Some(pane)) if wheel != 0 => {
                let zooms = self.areas(pane).0.contains(at) || event.modifiers.contains(KeyModifiers::CONTROL);
                match wheel {
                    ..0 if zooms => self.timeline.zoom_in(),
                    _ if zooms => self.timeline.zoom_out(),
                    _ => {
                        self.pane_mut(pane).list_mut().scroll(wheel);
                        self.selection_moved(pane);
                    }
                }
            }
            _ => {}
        }
    }

    fn time_under(&self, at: Position) -> Time {
        self.timeline.axis().time_at(at.x.saturating_sub(self.columns().plot_start()))
    }

    fn click(&mut self, pane: PaneId, at: Position, button: MouseButton) {
        self.message = None;
        let (rows, columns) = (self.areas(pane).1, self.columns());
        let list = *self.pane(pane).list();
        let row = rows.contains(at).then(|| list.visible().nth(usize::from(at.y - rows.y))).flatten();
        let on_plot = (columns.plot_start()..columns.plot_start() + columns.plot).contains(&at.x);
        let again = std::mem::replace(&mut self.focus, pane) == pane && row.is_some() && row == list.selected();
        let on_strip = pane == PaneId::Log && self.log_shares_clock() && row.is_some_and(|row| self.log.is_strip(row));
        // The row that has scrolled under the strip was not what was clicked.
        let row = row.filter(|_| !on_strip);
        if (self.pane(pane).has_plot() || on_strip) && on_plot && self.layout.body(pane).contains(at) {
            self.go_to(self.time_under(at));
            self.drag = Some(Drag::Cursor);
            if button == MouseButton::Right {
                self.timeline.clear_mark();
                self.timeline.mark();
                self.drag = Some(Drag::Window);
            }
        } else if again {
            self.act(Action::Open);
            return;
        }
        if let Some(row) = row {
            self.pane_mut(pane).list_mut().select(row);
            self.selection_moved(pane);
        }
    }
}
