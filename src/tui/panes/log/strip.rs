//! The severity strip: how many messages there are along the timeline, and where the warnings and errors are.

use super::LogPane;
use super::view::severity_style;
use crate::log::MergedIndex;
use crate::tui::prelude::*;

/// Low, so that the letters stand out.
const LEVELS: [char; 4] = ['▁', '▂', '▃', '▄'];
const LABEL_WIDTH: u16 = 10;

impl LogPane {
    pub(super) fn draw_strip(&self, frame: &mut Buffer, line: Rect, view: &RowView) {
        let Some(open) = self.open.ready() else { return };
        let mut out = view.writer(frame, line);
        let label_room = (view.left + view.columns.plot_start()).saturating_sub(line.x);
        if label_room > LABEL_WIDTH || !self.shares_axis(view.timeline) {
            out.skip(2).put("severity", Role::Faint);
        } else {
            // Beside another pane there is room only after the strip.
            view.note(frame, line, "severity");
            out = view.writer(frame, line);
        }
        if !self.shares_axis(view.timeline) {
            out.put(if self.clock().is_none() { ": no line has a time" } else { ": times have no unit" }, Role::Faint);
            return;
        }
        let plot = view.plot();
        let room = label_room.saturating_sub(line.width - out.room() + 1);
        // The last column's own time is rounded, which would misstate where the log ends.
        let end = self.clock().map(|(end, _)| end).filter(|&end| plot.axis.column(end) == Some(plot.axis.columns - 1));
        let (from, to) = (plot.axis.time_at(0), end.unwrap_or(plot.axis.time_at(plot.axis.columns)));
        let extent = format!("{} → {}", view.timeline.label(from), view.timeline.label(to));
        if columns(&extent) < room {
            out.right(&extent, room, Role::Faint);
        }
        let mut strip = strip(&open.index, plot.axis);
        for column in self.bookmarked_rows().into_iter().filter_map(|row| plot.axis.column(open.index.time(row)?)) {
            let cell = &mut strip[usize::from(column)];
            if cell.1 == Role::Faint {
                *cell = ('*', Role::Key);
            }
        }
        plot.draw(frame, line.y, strip);
    }
}

/// A column shows the initial of its worst severity, or else its number of lines relative to the fullest column.
fn strip(index: &MergedIndex, axis: Axis) -> Strip {
    let rows_before = |time: Time| time.0.checked_sub(1).map_or(0, |before| index.rows_through(Time(before)));
    let columns: Vec<_> = (0..axis.columns)
        .map(|column| axis.times(column))
        .map(|times| rows_before(times.start)..rows_before(times.end))
        .collect();
    let fullest = columns.iter().map(ExactSizeIterator::len).max().unwrap_or_default();
    let cell = |rows: Range<u32>| match index.worst(rows.clone()) {
        _ if rows.is_empty() => BLANK,
        None => (LEVELS[(rows.len() * LEVELS.len()).div_ceil(fullest) - 1], Role::Faint),
        worst => {
            let (word, role) = severity_style(worst);
            (word.chars().next().unwrap_or(' '), role)
        }
    };
    columns.into_iter().map(cell).collect()
}
