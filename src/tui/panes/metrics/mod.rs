//! Metrics: a sparkline for each of the run's curves, any of which opens into a chart.

mod chart;
mod view;

use super::traces;
use crate::metrics::{Metrics, Series};
use crate::tui::prelude::*;

pub const NAME: &str = "Metrics";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<MetricsPane>::default()),
    actions: &[
        action("focus-metrics", "Focus Metrics", |s| s.focus(NAME)),
        when_focused("open", |s| s.panes.get::<MetricsPane>()?.toggle_chart()),
        when_focused("previous-edge", |s| s.with_value(MetricsPane::go_to_sample, Back)),
        when_focused("next-edge", |s| s.with_value(MetricsPane::go_to_sample, Forward)),
        when_focused("transactions", |s| traces::show(&mut s.panes, &mut s.cx)),
    ],
    hints: &[
        ("open", "open"), ("pivot", "drill down"), ("transactions", "transactions"), ("step-forward", "step"),
        ("next-edge", "edge"), ("zoom-in", "zoom"), ("mark", "mark"), ("copy", "copy"),
    ],
    weight: 3,
    focused_weight: 10,
};

/// The lines of a chart, below its curve's own.
const CHART_LINES: usize = 8;
/// How many samples the window around a change point includes on each side.
const MARGIN_SAMPLES: usize = 2;

#[derive(Default)]
pub struct MetricsPane {
    curves: Load<Arc<Metrics>>,
    reading: Task<Arc<Metrics>>,
    /// The curve that is open.
    charted: Option<usize>,
    list: List,
}

impl MetricsPane {
    /// The curve that `row` belongs to, and which line of its chart it is.
    fn locate(&self, row: usize) -> (usize, Option<usize>) {
        match self.charted.and_then(|open| Some((open, row.checked_sub(open + 1)?))) {
            Some((open, line)) if line < CHART_LINES => (open, Some(line)),
            Some(_) => (row - CHART_LINES, None),
            None => (row, None),
        }
    }

    fn series(&self, row: usize) -> Option<&Series> {
        self.curves.ready()?.series.get(self.locate(row).0)
    }

    fn selected(&self) -> ActionResult<&Series> {
        Ok(self.list.selected().and_then(|row| self.series(row)).ok_or("this run has no metrics")?)
    }

    /// Opens the selected curve into a chart, or closes it.
    fn toggle_chart(&mut self) -> ActionResult {
        let (row, curves) = self.list.selected().zip(self.curves.ready()).ok_or("this run has no metrics")?;
        let (curve, count) = (self.locate(row).0, curves.series.len());
        self.charted = Some(curve).filter(|&curve| self.charted != Some(curve));
        let lines = self.charted.map_or(0, |_| CHART_LINES);
        self.list.set_len(count + lines);
        self.list.select(curve);
        self.list.reveal_below(lines);
        Ok(())
    }

    pub fn open_chart(&mut self, name: &str) -> ActionResult {
        let curve = self.curves.ready().and_then(|curves| curves.series.iter().position(|series| series.name == name));
        let curve = curve.ok_or("the curves have not been read yet")?;
        self.charted = None;
        self.list.jump_to(curve);
        self.toggle_chart()
    }

    fn go_to_sample(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let next = direction.nearest(self.selected()?.times(), cx.timeline.cursor(), |&time| time);
        cx.timeline.move_to(*next.ok_or(format!("there is no {} sample", direction.word()))?);
        Ok(())
    }

    pub fn has_change_point(&self) -> bool {
        self.curves.ready().is_some_and(|curves| curves.series.iter().any(|series| series.change_point.is_some()))
    }

    /// The time of the selected curve's change point. If it has none, the curve that changes first is selected.
    pub fn select_change_point(&mut self) -> ActionResult<Time> {
        if self.selected()?.change_point.is_none() {
            self.list.jump_to(0);
        }
        Ok(self.selected()?.change_point.ok_or("no curve has a change point; mark a window to start from")?.time)
    }

    /// From a little before the selected curve's change point to a little after it, or after completions stopped.
    pub fn window_around_change_point(&self) -> Option<RangeInclusive<Time>> {
        let series = self.selected().ok()?;
        let (change, times) = (series.change_point?.time, series.times());
        let until = self.curves.ready()?.stopped.map_or(change, |stopped| stopped.max(change));
        let place = |time: Time| times.partition_point(|&sampled| sampled < time);
        let end = times.get(place(until) + MARGIN_SAMPLES).or(times.last())?;
        Some(times[place(change).saturating_sub(MARGIN_SAMPLES)]..=*end.max(&until))
    }
}
