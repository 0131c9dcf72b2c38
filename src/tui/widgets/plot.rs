//! The strip of a row that runs along the timeline, and the ruler above such strips.

use ratatui::style::Modifier;

use crate::base::cycles::Cycles;
use crate::tui::prelude::*;
use crate::tui::timeline::{Marker, round_number};

pub type Strip = Vec<(char, Role)>;

pub const BLANK: (char, Role) = (' ', Role::Text);

const MARKER: char = '┊';

/// A pane shorter than this has a ruler only if that hides none of its rows.
const RULED_HEIGHT: u16 = 4;

/// Splits the body of a pane with `rows` into its ruler, which may be empty, and its rows.
pub fn split_ruler(body: Rect, rows: usize) -> (Rect, Rect) {
    let height = u16::from(body.height >= RULED_HEIGHT || usize::from(body.height) > rows);
    (Rect { height, ..body }, Rect { y: body.y + height, height: body.height - height, ..body })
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

    /// The same plot in a pane that starts at column `left`.
    pub fn at(self, left: u16) -> Plot<'a> {
        Plot { start: self.start + left, ..self }
    }

    /// Draws `strip` on line `y`, under the marked window, the markers and the cursor.
    pub fn draw(&self, frame: &mut Buffer, y: u16, mut strip: Strip) {
        for column in self.timeline.markers.by_use().iter().filter_map(|marker| self.axis.column(marker.time)) {
            // A marker's line gives way to whatever tells something.
            if let Some(cell @ ((' ' | '·' | '═', _) | ('▁'..='▄', Role::Faint))) = strip.get_mut(usize::from(column))
            {
                *cell = (MARKER, Role::Marker);
            }
        }
        self.paint(frame, y, strip);
    }

    fn paint(&self, frame: &mut Buffer, y: u16, strip: Strip) {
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
                    _ if matches!(glyph, ' ' | '═' | MARKER) || matches!(role, Role::Rule | Role::Curve) => {
                        glyph = '│'
                    }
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
        let labels = self.timeline.ruler_cycles().map_or_else(|| self.time_labels(), |it| self.cycle_labels(it));
        for (time, label) in labels {
            let label = format!("│{label}");
            let Some(column) = axis.column(time).map(usize::from) else { continue };
            let end = column + usize::from(columns(&label));
            // The cycles of a gated clock are not evenly spread, so their labels can collide.
            if end <= strip.len() && strip[column.saturating_sub(1)..end].iter().all(|&cell| cell == BLANK) {
                for (cell, glyph) in strip[column..].iter_mut().zip(label.chars()) {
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
        let marks = own_marks.iter().map(|&time| (Some(time), ('»', Role::Warning))).chain(marks);
        let (taken, marks): (Vec<_>, Vec<_>) =
            marks.filter_map(|(time, mark)| Some((usize::from(axis.column(time?)?), mark))).unzip();
        self.name_markers(&mut strip, &taken);
        for (column, mark) in taken.into_iter().zip(marks) {
            put_mark(&mut strip, column, mark);
        }
        self.paint(frame, y, strip);
    }

    /// Round times across the view.
    fn time_labels(&self) -> Vec<(Time, String)> {
        let axis = self.axis;
        let (first, last) = (axis.times(0).start, axis.times(axis.columns - 1).end);
        // The widest label depends on the step, which depends on the widest label; the second guess is enough.
        let label_width = |step: u128| columns(&self.timeline.show(Time(((last.0 / step) | 1) * step)));
        let step = axis.round_step(label_width(axis.round_step(10)) + 3);
        let times = (first.0.div_ceil(step)..=last.0 / step).map(|count| Time(count * step));
        times.map(|time| (time, self.timeline.show(time))).collect()
    }

    /// Round cycle numbers across the view, each where its cycle really starts.
    fn cycle_labels(&self, cycles: &Cycles) -> Vec<(Time, String)> {
        let number_at = |column| cycles.number_at(self.axis.times(column).start.min(cycles.end()));
        let numbers: Vec<u64> = (0..=self.axis.columns).filter_map(number_at).collect();
        let Some((&lowest, &highest)) = numbers.iter().min().zip(numbers.iter().max()) else { return Vec::new() };
        let label = |number: u64| format!("{} cyc", grouped(&number));
        let room = u128::from((self.axis.columns / (columns(&label(highest)) + 3)).max(1));
        let step = u64::try_from(round_number(u128::from(highest - lowest).div_ceil(room))).unwrap_or(u64::MAX);
        let round = (lowest.div_ceil(step)..=highest / step).map(|count| count * step);
        round.filter_map(|number| Some((cycles.start_of(number)?, label(number)))).collect()
    }

    /// Each name stands after its marker, or before it where there is no room.
    fn name_markers(&self, strip: &mut Strip, taken: &[usize]) {
        let on_view = |marker: Marker| Some((usize::from(self.axis.column(marker.time)?), marker.name));
        let markers: Vec<_> = self.timeline.markers.by_time().into_iter().filter_map(on_view).collect();
        for &(column, _) in &markers {
            put_mark(strip, column, (MARKER, Role::Marker));
        }
        for (column, name) in markers {
            let name: Vec<char> = name.chars().map(|c| if columns(&c.to_string()) == 1 { c } else { '?' }).collect();
            let is_free = |at: &usize| strip[*at].1 != Role::Marker && !taken.contains(at);
            let after = (column + 1..strip.len()).take(name.len()).take_while(is_free).count();
            let before = (0..column).rev().take(name.len() + 1).take_while(is_free).count().saturating_sub(1);
            let cells = if after >= before { column + 1..column + 1 + after } else { column - before..column };
            for (at, glyph) in cells.zip(name) {
                put_mark(strip, at, (glyph, Role::Marker));
            }
        }
    }
}

/// A mark in the middle of a label would turn it into another number, so the label goes.
fn put_mark(strip: &mut Strip, column: usize, mark: (char, Role)) {
    let in_label = |&(glyph, role): &(char, Role)| role == Role::Faint && glyph != '│';
    if in_label(&strip[column]) {
        let (before, after) = strip.split_at_mut(column);
        let label = before.iter_mut().rev().take_while(|cell| in_label(cell));
        label.chain(after.iter_mut().take_while(|cell| in_label(cell))).for_each(|cell| *cell = BLANK);
    }
    strip[column] = mark;
}
