//! The curves of the selected run, and which of them is open.

use std::ffi::OsString;
use std::ops::RangeInclusive;

use crate::base::time::Time;
use crate::metrics::{self, Series};
use crate::session::RunRecords;
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::panes::Load;
use crate::tui::timeline::Direction;
use crate::tui::widgets::list::List;

/// The lines of a chart, below its curve's own.
pub(super) const CHART_LINES: usize = 8;
/// How many samples the window around a bend takes in on each side.
const MARGIN_SAMPLES: usize = 2;

#[derive(Default)]
pub struct Metrics {
    pub(super) command: Vec<OsString>,
    pub(super) curves: Load<metrics::Metrics>,
    /// The curve that is open.
    pub(super) charted: Option<usize>,
    pub(super) list: List,
}

impl Metrics {
    pub fn missing(why: impl Into<String>) -> Metrics {
        Metrics { curves: Load::Missing(why.into()), ..Metrics::default() }
    }

    /// `options` are what `dvlens metrics` needs besides the run.
    pub fn open(records: RunRecords, options: Vec<OsString>, jobs: &mut Jobs) -> Metrics {
        let command = ["metrics".into(), records.run().path.clone().into()].into_iter().chain(options).collect();
        jobs.start(Slot::Metrics, move |progress| Ok(Loaded::Metrics(records.curves(progress)?)));
        Metrics { command, ..Metrics::default() }
    }

    pub fn loaded(&mut self, curves: metrics::Metrics) {
        self.list = List::new(curves.series.len());
        self.curves = Load::Ready(curves);
    }

    /// The curve that `row` belongs to, and which line of its chart it is.
    pub(super) fn locate(&self, row: usize) -> (usize, Option<usize>) {
        match self.charted.and_then(|open| Some((open, row.checked_sub(open + 1)?))) {
            Some((open, line)) if line < CHART_LINES => (open, Some(line)),
            Some(_) => (row - CHART_LINES, None),
            None => (row, None),
        }
    }

    pub(super) fn series(&self, row: usize) -> Option<&Series> {
        self.curves.ready()?.series.get(self.locate(row).0)
    }

    fn selected(&self) -> Result<&Series, String> {
        Ok(self.list.selected().and_then(|row| self.series(row)).ok_or("this run has no metrics")?)
    }

    /// Opens the selected curve into a chart, or closes it. False if there is none.
    pub fn toggle_chart(&mut self) -> bool {
        let (Some(row), Some(curves)) = (self.list.selected(), self.curves.ready()) else { return false };
        let (curve, count) = (self.locate(row).0, curves.series.len());
        self.charted = Some(curve).filter(|&curve| self.charted != Some(curve));
        let lines = self.charted.map_or(0, |_| CHART_LINES);
        self.list.set_len(count + lines);
        self.list.select(curve);
        self.list.reveal_below(lines);
        true
    }

    pub fn chart(&mut self, name: &str) -> Result<(), String> {
        let curve = self.curves.ready().and_then(|curves| curves.series.iter().position(|series| series.name == name));
        let curve = curve.ok_or("the curves are not read yet")?;
        self.charted = None;
        self.list.jump_to(curve);
        self.toggle_chart();
        Ok(())
    }

    pub fn sample(&self, from: Time, direction: Direction) -> Result<Time, String> {
        let next = direction.nearest(self.selected()?.times(), from, |&time| time);
        next.copied().ok_or(format!("no {} sample", direction.word()))
    }

    /// When the selected curve bends; if it does not, selects the one that bends first.
    pub fn go_to_bend(&mut self) -> Result<Time, String> {
        if self.selected()?.bend.is_none() {
            self.list.jump_to(0);
        }
        Ok(self.selected()?.bend.ok_or("no curve bends; mark a window to go on from")?.time)
    }

    /// From a little before the selected curve's bend to a little after it, or after completions stopped.
    pub fn window_around_bend(&self) -> Option<RangeInclusive<Time>> {
        let series = self.selected().ok()?;
        let (bend, times) = (series.bend?.time, series.times());
        let until = self.curves.ready()?.stopped.map_or(bend, |stopped| stopped.max(bend));
        let place = |time: Time| times.partition_point(|&sampled| sampled < time);
        let end = times.get(place(until) + MARGIN_SAMPLES).or(times.last())?;
        Some(times[place(bend).saturating_sub(MARGIN_SAMPLES)]..=*end.max(&until))
    }
}
