//! The strip of a row that runs along the timeline, and the ruler above such strips.

use ratatui::style::Modifier;

use crate::tui::prelude::*;

pub type Strip = Vec<(char, Role)>;

pub const BLANK: (char, Role) = (' ', Role::Text);

/// A pane shorter than this has no ruler.
const RULED_HEIGHT: u16 = 4;

/// Splits a timeline pane's body into its ruler, which may be empty, and its rows.
pub fn split_ruler(body: Rect) -> (Rect, Rect) {
    let height = u16::from(body.height >= RULED_HEIGHT);
    (Rect { height, ..body }, Rect { y: body.y + height, height: body.height - height, ..body })
}

/// The rows that a pane of `rows` needs with its ruler.
pub fn with_ruler(rows: usize) -> usize {
    (rows + 1).max(RULED_HEIGHT.into())
}

pub struct Plot<'a> {
    pub axis: Axis,
    start: u16,
    theme: &'a Theme,
    timeline: &'a Timeline,
}

impl<'a> Plot<'a> {
    pub fn new(columns: Columns, theme: &'a Theme, timeline: &'a Timeline) -> Plot<'a> {
        Plot { axis: timeline.axis(), start: columns.plot_start(), theme, timeline }
    }

    /// Draws `strip` on line `y`, under the marked window and the cursor.
    pub fn draw(&self, frame: &mut Buffer, y: u16, strip: Strip) {
        let (cursor, window) = (self.axis.column(self.timeline.cursor()), self.timeline.window());
        for (column, (mut glyph, role)) in (0..self.axis.columns).zip(strip) {
            let mut style = self.theme[role];
            let times = self.axis.times(column);
            if window.as_ref().is_some_and(|window| times.start <= *window.end() && *window.start() < times.end) {
                style = style.patch(self.theme[Role::Window]);
            }
            if cursor == Some(column) {
                style = style.patch(self.theme[Role::Cursor]);
                match glyph {
                    // In reverse video a high level would look like a low one.
                    _ if glyph == ' ' || matches!(role, Role::Rule | Role::Curve) => glyph = '│',
                    '▁'..='▄' if role == Role::Faint => glyph = '│',
                    '▼' => {}
                    '▇' | '▌' => glyph = '┃',
                    _ => style = self.theme[Role::Cursor].add_modifier(Modifier::REVERSED),
                }
            }
            if let Some(cell) = frame.cell_mut((self.start + column, y)) {
                cell.set_char(glyph).set_style(style);
            }
        }
    }

    pub fn draw_ruler(&self, frame: &mut Buffer, y: u16, own_marks: &[Time]) {
        let axis = self.axis;
        let mut strip = vec![BLANK; axis.columns.into()];
        let (first, last) = (axis.times(0).start, axis.times(axis.columns - 1).end);
        // The widest label depends on the step, which depends on the widest label; the second guess is enough.
        let label_width = |step: u128| columns(&self.timeline.show(Time(((last.0 / step) | 1) * step)));
        let step = axis.round_step(label_width(axis.round_step(10)) + 3);
        for time in (first.0.div_ceil(step)..=last.0 / step).map(|count| Time(count * step)) {
            let label = format!("│{}", self.timeline.show(time));
            if let Some(column) = axis.column(time).filter(|column| column + columns(&label) <= axis.columns) {
                for (cell, glyph) in strip[column.into()..].iter_mut().zip(label.chars()) {
                    *cell = (glyph, Role::Faint);
                }
            }
        }
        let window = self.timeline.window();
        let marks = [
            (window.as_ref().map(|window| *window.start()), ('[', Role::Key)),
            (window.as_ref().map(|window| *window.end()), (']', Role::Key)),
            (self.timeline.failure, ('✗', Role::Error)),
            (Some(self.timeline.cursor()), ('▼', Role::Cursor)),
        ];
        for (time, mark) in own_marks.iter().map(|&time| (Some(time), ('»', Role::Warning))).chain(marks) {
            if let Some(column) = time.and_then(|time| axis.column(time)) {
                clear_label_at(&mut strip, column.into());
                strip[usize::from(column)] = mark;
            }
        }
        self.draw(frame, y, strip);
    }
}

/// A mark in the middle of a label would turn it into another number.
fn clear_label_at(strip: &mut Strip, column: usize) {
    let in_label = |&(glyph, role): &(char, Role)| role == Role::Faint && glyph != '│';
    if in_label(&strip[column]) {
        let (before, after) = strip.split_at_mut(column);
        let label = before.iter_mut().rev().take_while(|cell| in_label(cell));
        label.chain(after.iter_mut().take_while(|cell| in_label(cell))).for_each(|cell| *cell = BLANK);
    }
}
