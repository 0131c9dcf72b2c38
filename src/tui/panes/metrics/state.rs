//! The curves of the selected run.

use std::path::PathBuf;

use crate::metrics;
use crate::portable::time::Time;
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::panes::Load;
use crate::tui::timeline::Direction;
use crate::tui::widgets::list::List;
use crate::workbench::RunRecords;

#[derive(Default)]
pub struct Metrics {
    pub(super) run: PathBuf,
    pub(super) curves: Load<metrics::Metrics>,
    pub(super) list: List,
}

impl Metrics {
    pub fn missing(why: impl Into<String>) -> Metrics {
        Metrics { curves: Load::Missing(why.into()), ..Metrics::default() }
    }

    pub fn open(records: RunRecords, jobs: &mut Jobs) -> Metrics {
        if records.run().sidecars.is_empty() {
            return Metrics::missing("none: put a JSONL sidecar with metric records beside the log");
        }
        let run = records.run().path.clone();
        jobs.start(Slot::Metrics, move |progress| Ok(Loaded::Metrics(records.curves(progress)?)));
        Metrics { run, ..Metrics::default() }
    }

    pub fn loaded(&mut self, curves: metrics::Metrics) {
        self.list = List::new(curves.series.len());
        self.curves = Load::Ready(curves);
    }

    pub(super) fn series(&self, row: usize) -> Option<&metrics::Series> {
        self.curves.ready()?.series.get(row)
    }

    pub fn sample(&self, from: Time, direction: Direction) -> Result<Time, String> {
        let series = self.list.selected().and_then(|row| self.series(row)).ok_or("this run has no metrics")?;
        direction.nearest(series.times(), from, |&time| time).copied().ok_or(format!("no {} sample", direction.word()))
    }
}
