//! The severity strip: how many messages there are along the timeline, and where the bad ones are.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::state::Log;
use super::view::severity_look;
use crate::base::time::Time;
use crate::log::MergedIndex;
use crate::tui::panes::Look;
use crate::tui::theme::Role;
use crate::tui::timeline::Axis;
use crate::tui::widgets::pen::columns;
use crate::tui::widgets::plot::{BLANK, Strip};

/// Low, so that the letters stand out.
const LEVELS: [char; 4] = ['▁', '▂', '▃', '▄'];

impl Log {
    pub fn is_strip(&self, position: usize) -> bool {
        self.rows.is_strip(position)
    }

    pub(super) fn draw_strip(&self, frame: &mut Buffer, line: Rect, look: &Look) {
        let Some(open) = self.open.ready() else { return };
        let mut pen = look.pen(frame, line);
        pen.skip(2).put("severity", Role::Faint);
        if self.has_unit() != Some(look.timeline.has_unit()) {
            pen.put(
                if self.has_unit().is_none() { ": no line has a time" } else { ": times have no unit" },
                Role::Faint,
            );
            return;
        }
        let plot = look.plot();
        let room = look.columns.plot_start().saturating_sub(line.width - pen.room() + 1);
        // The last column's own time is rounded, which would misstate where the log ends.
        let end = self.clock().map(|(end, _)| end).filter(|&end| plot.axis.column(end) == Some(plot.axis.columns - 1));
        let (from, to) = (plot.axis.time_at(0), end.unwrap_or(plot.axis.time_at(plot.axis.columns)));
        let extent = format!("{} → {}", look.timeline.show(from), look.timeline.show(to));
        if columns(&extent) < room {
            pen.right(&extent, room, Role::Faint);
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

/// A column shows the initial of its worst severity, or else how many lines it has against the fullest one.
fn strip(index: &MergedIndex, axis: Axis) -> Strip {
    let rows_before = |time: Time| time.0.checked_sub(1).map_or(0, |before| index.rows_through(Time(before)));
    let columns: Vec<_> = (0..axis.columns)
        .map(|column| axis.times(column))
        .map(|times| rows_before(times.start)..rows_before(times.end))
        .collect();
    let fullest = columns.iter().map(ExactSizeIterator::len).max().unwrap_or_default();
    let cell = |rows: std::ops::Range<u32>| match index.worst(rows.clone()) {
        _ if rows.is_empty() => BLANK,
        None => (LEVELS[(rows.len() * LEVELS.len()).div_ceil(fullest) - 1], Role::Faint),
        worst => {
            let (word, role) = severity_look(worst);
            (word.chars().next().unwrap_or(' '), role)
        }
    };
    columns.into_iter().map(cell).collect()
}
