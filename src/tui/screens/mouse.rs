//! A click selects a row or moves the cursor, the right button marks a window, and the wheel scrolls or zooms.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::pane_set::PaneAreas;
use crate::tui::prelude::*;
use crate::tui::widgets::list::wheel_rows;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Drag {
    Cursor,
    Window,
}

impl Screen {
    pub(super) fn point(&mut self, event: MouseEvent) -> ActionResult {
        let (at, wheel) = (Position::new(event.column, event.row), wheel_rows(event));
        match (event.kind, self.panes.at(at)) {
            (MouseEventKind::Down(button), Some((name, areas))) => self.click(name, areas, at, button)?,
            (MouseEventKind::Drag(_), _) if self.drag.is_some() => self.move_cursor_under(at),
            (MouseEventKind::Up(_), _) if self.drag.take() == Some(Drag::Window) => {
                // A right click without a drag only clears the window.
                match self.cx.timeline.window() {
                    Some(window) if window.start() < window.end() => self.cx.timeline.mark(),
                    _ => _ = self.cx.timeline.clear_mark(),
                }
            }
            (_, Some((name, areas))) if wheel != 0 => {
                let zooms = areas.ruler.contains(at) || event.modifiers.contains(KeyModifiers::CONTROL);
                match wheel {
                    ..0 if zooms => self.cx.timeline.zoom_in(),
                    _ if zooms => self.cx.timeline.zoom_out(),
                    _ => self.move_selection(name, |list| list.scroll(wheel))?,
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn plot_columns(&self) -> Range<u16> {
        let start = self.plot_area().x + self.columns().plot_start();
        start..start + self.columns().plot
    }

    fn move_cursor_under(&mut self, at: Position) {
        let time = self.cx.timeline.axis().time_at(at.x.saturating_sub(self.plot_columns().start));
        self.cx.timeline.move_to(time);
    }

    fn click(&mut self, name: &'static str, areas: PaneAreas, at: Position, button: MouseButton) -> ActionResult {
        self.cx.message = None;
        let had_focus = std::mem::replace(&mut self.cx.focus, name) == name;
        let Some((_, pane)) = self.panes.shown(name) else { return Ok(()) };
        let list = *pane.list();
        let row = areas.rows.contains(at).then(|| list.visible().nth(usize::from(at.y - areas.rows.y))).flatten();
        let is_second_click = had_focus && row.is_some() && row == list.selected();
        let on_plot = self.plot_columns().contains(&at.x);
        let on_strip = row.is_some_and(|row| pane.is_time_strip(row, &self.cx.timeline));
        if (pane.has_plot() || on_strip) && on_plot && areas.body.contains(at) {
            // Selecting a row may move the cursor, so it comes first. A row that has scrolled under the strip is not
            // what the user clicked.
            if let Some(row) = row.filter(|_| !on_strip) {
                self.move_selection(name, |list| list.select(row))?;
            }
            self.move_cursor_under(at);
            self.drag = Some(Drag::Cursor);
            if button == MouseButton::Right {
                self.cx.timeline.clear_mark();
                self.cx.timeline.mark();
                self.drag = Some(Drag::Window);
            }
            return Ok(());
        }
        if is_second_click {
            return self.run("open");
        }
        row.filter(|_| !on_strip).map_or(Ok(()), |row| self.move_selection(name, |list| list.select(row)))
    }
}
