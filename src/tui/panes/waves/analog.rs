//! A row's value as a filled curve, one or more lines tall, scaled to what is on view.

use crate::metrics::MinMaxTree;
use crate::tui::prelude::*;
use crate::tui::widgets::waveform::Waveform;

const EIGHTHS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub struct AnalogPlot {
    /// For each column that the dump reaches.
    columns: Vec<AnalogColumn>,
    /// The least and the greatest value on view.
    pub range: Option<(f64, f64)>,
}

struct AnalogColumn {
    /// `None` where it has no number.
    extent: Option<(f64, f64)>,
    is_unknown: bool,
}

impl AnalogPlot {
    /// `numbers` has one for each change of `waveform`.
    pub fn new(waveform: &Waveform, numbers: &MinMaxTree, axis: Axis) -> AnalogPlot {
        let edges = waveform.changes_before_columns(axis);
        let column = |(column, edges): (u16, &[usize])| {
            let (before, after) = (edges[0], edges[1]);
            let extent = numbers.extent(before.min(after.saturating_sub(1))..after);
            let ends_unknown =
                after > 0 && numbers.values[after - 1].is_nan() && waveform.trace.value(after - 1).has_x();
            AnalogColumn { extent, is_unknown: ends_unknown || waveform.becomes_unknown(axis.times(column)) }
        };
        let columns: Vec<_> = (0..).zip(edges.windows(2)).map(column).collect();
        let extents = columns.iter().filter_map(|column| column.extent);
        AnalogPlot { range: extents.reduce(|all, next| (all.0.min(next.0), all.1.max(next.1))), columns }
    }

    /// Line number `line` from the top. A column with many changes is solid up to the least, and shaded from there.
    pub fn strip(&self, line: u8, height: u8, role: Role) -> Strip {
        let (least, most) = self.range.unwrap_or_default();
        let (steps, floor) = (8 * usize::from(height), 8 * usize::from(height - 1 - line));
        // Halving keeps the widest range of reals finite.
        let share =
            |value: f64| if most > least { (value / 2.0 - least / 2.0) / (most / 2.0 - least / 2.0) } else { 0.0 };
        let eighths = |value| (1 + (share(value) * (steps - 1) as f64).round() as usize).saturating_sub(floor).min(8);
        let cell = |column: &AnalogColumn| match column.extent.map(|(low, high)| (eighths(low), eighths(high))) {
            _ if column.is_unknown && floor == 0 => ('x', Role::Unknown),
            None | Some((_, 0)) => BLANK,
            Some((0, 5..)) => ('░', role),
            Some((_, top)) => (EIGHTHS[top - 1], role),
        };
        self.columns.iter().map(cell).collect()
    }
}
