//! Draws the sparklines.

use std::ffi::OsString;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::state::Metrics;
use crate::metrics::{Series, short_number};
use crate::portable::text::counted;
use crate::tui::layout::Columns;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::{Axis, Timeline};
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, clip_start};
use crate::tui::widgets::plot::{BLANK, Strip};

/// No full block, which would touch the curve above.
const LEVELS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];

impl Pane for Metrics {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        self.curves.summary(|curves| {
            let count = match curves.series.len() {
                0 => r#"none: the sidecar has no records with "kind":"metric""#.to_owned(),
                count => counted(count, "curve"),
            };
            [count].into_iter().chain(curves.warnings.iter().cloned()).collect()
        })
    }

    fn draw_headings(&self, pen: &mut Pen, columns: Columns) {
        pen.skip(2).left("metric", columns.name - 1, Role::Faint).right("value", columns.values(), Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, look: &Look) {
        let Some(series) = self.series(row) else { return };
        let widths = look.columns;
        // One value needs less room than two, so the name takes the rest.
        let name_width = widths.name + widths.values() - 1 - widths.value;
        let value = series.value_at(look.timeline.cursor()).map_or("-".to_owned(), short_number);
        let mut pen = look.label_pen(frame, line);
        pen.skip(1).left(&clip_start(&series.name, name_width - 1), name_width, Role::Text);
        pen.right(&value, widths.value, Role::Text);
        let plot = look.plot();
        plot.draw(frame, line.y, sparkline(series, plot.axis));
        look.note(frame, line, &extent(series));
    }

    fn text(&self, row: usize) -> String {
        self.series(row).map(|series| series.name.clone()).unwrap_or_default()
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Vec<(&'static str, String)> {
        let Some(series) = self.series(row) else { return Vec::new() };
        vec![
            ("metric", series.name.clone()),
            ("type", series.mtype.clone()),
            ("at", timeline.show(timeline.cursor())),
            ("value", series.value_at(timeline.cursor()).map_or("no sample".to_owned(), |value| value.to_string())),
            ("range", extent(series)),
            ("samples", series.times().len().to_string()),
        ]
    }

    fn command(&self, _: &Timeline) -> Option<Vec<OsString>> {
        self.curves.ready().map(|_| vec!["metrics".into(), self.run.clone().into()])
    }
}

fn extent(series: &Series) -> String {
    series.extent().map(|(low, high)| format!("{} to {}", short_number(low), short_number(high))).unwrap_or_default()
}

/// Each column shows its highest sample, so spikes survive. The lowest level is kept for the floor itself, so that a
/// curve which has stopped differs from one that is low.
fn sparkline(series: &Series, axis: Axis) -> Strip {
    let (low, high) = series.extent().unwrap_or_default();
    let floor = low.min(0.0);
    let cell = |column| match series.peak(axis.times(column)) {
        None => BLANK,
        Some(value) if value <= floor => (LEVELS[0], Role::Rule),
        Some(value) => {
            let level = ((value - floor) / (high - floor) * 6.0).round().clamp(1.0, 6.0);
            (LEVELS[level as usize], Role::Curve)
        }
    };
    (0..axis.columns).map(cell).collect()
}
