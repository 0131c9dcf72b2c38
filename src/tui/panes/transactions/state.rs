//! Which transactions are compared, and the stretches in which they differ.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::base::time::{Time, Timescale};
use crate::compare::Edge;
use crate::report;
use crate::session::{RunPair, Waves};
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::panes::Load;
use crate::tui::timeline::Direction;
use crate::tui::widgets::list::List;
use crate::txn::{self, LogDiff, Options, Row, Sampling};

#[derive(Clone)]
pub enum Origin {
    Logs(Arc<RunPair>),
    Handshakes(Arc<Waves>),
}

pub struct Compared {
    pub(super) diff: LogDiff,
    pub(super) files: [PathBuf; 2],
    /// The first is what to know first.
    pub(super) findings: Vec<String>,
}

pub struct Transactions {
    pub origin: Origin,
    pub(super) ignores_time: bool,
    pub(super) compared: Load<Compared>,
    pub(super) list: List,
}

impl Transactions {
    pub fn open(origin: Origin, jobs: &mut Jobs) -> Transactions {
        let mut pane = Transactions { origin, ignores_time: false, compared: Load::Waiting, list: List::default() };
        pane.compare(jobs);
        pane
    }

    pub fn toggle_time(&mut self, jobs: &mut Jobs) {
        self.ignores_time = !self.ignores_time;
        self.compare(jobs);
    }

    fn compare(&mut self, jobs: &mut Jobs) {
        let (origin, mut options) =
            (self.origin.clone(), Options { ignore_time: self.ignores_time, ..Options::default() });
        jobs.start(Slot::Transactions, move |progress| {
            let (diff, files, mut findings) = match &origin {
                Origin::Logs(runs) => {
                    let compared = runs.compare_logs(&options, progress)?;
                    let (mut diff, others) =
                        compared.ok_or_else(|| anyhow::anyhow!("the two runs have no logs of one kind"))?;
                    let doubts = others.doubts.into_iter().chain(runs.verdict_doubt().filter(|_| diff.equal));
                    let (files, doubts) = (diff.logs.each_ref().map(|log| log.path.clone()), Vec::from_iter(doubts));
                    diff.equal &= doubts.is_empty();
                    (diff, files, doubts)
                }
                Origin::Handshakes(waves) => {
                    let Waves::Pair(pair) = &**waves else {
                        anyhow::bail!("handshakes need a good run's waveform too")
                    };
                    options.keep_noise = true;
                    let sampling = Sampling { clock: pair.named_clock(), edge: Edge::Rising };
                    let (handshakes, diff) = txn::compare_handshakes(pair, sampling, &options, progress)?;
                    let waves = [pair.good(), pair.bad()];
                    let findings = report::handshakes::Table { waves, handshakes: &handshakes }.findings();
                    (diff, waves.map(|wave| wave.path().to_owned()), findings)
                }
            };
            findings.extend(report::txn::notes(&diff, &options));
            Ok(Loaded::Transactions(Box::new(Compared { diff, files, findings })))
        });
    }

    pub fn loaded(&mut self, compared: Compared) {
        self.list = List::new(compared.diff.rows.len());
        self.list.jump_to(compared.diff.first_wrong.unwrap_or(0));
        self.compared = Load::Ready(compared);
    }

    pub fn unreadable(&mut self, why: String) {
        (self.compared, self.list) = (Load::Missing(why), List::default());
    }

    pub(super) fn rows(&self) -> &[Row] {
        self.compared.ready().map_or(&[], |compared| &compared.diff.rows)
    }

    /// What gives its times a unit, if they have one.
    pub fn tick(&self) -> Option<Timescale> {
        self.compared.ready().filter(|compared| !compared.diff.logs[1].is_unitless).map(|_| Timescale::NANOSECOND)
    }

    /// On the bad run's clock where it has the transaction.
    pub fn selected_time(&self) -> Option<Time> {
        let row = &self.rows()[self.list.selected()?];
        row.bad.as_ref().and_then(|side| side.time).or(row.time())
    }

    pub fn follow(&mut self, time: Time) {
        self.list.jump_to(self.rows().partition_point(|row| row.time() <= Some(time)).saturating_sub(1));
    }

    pub fn go_to_wrong(&mut self, direction: Direction) -> Result<(), String> {
        let wrong: Vec<usize> = (0..self.rows().len()).filter(|&row| self.rows()[row].is_wrong()).collect();
        let next = direction.nearest(&wrong, self.list.selected().unwrap_or(0), |&row| row);
        self.list.jump_to(*next.ok_or(format!("no {} transaction differs", direction.word()))?);
        Ok(())
    }

    pub(super) fn arguments(&self) -> Option<Vec<OsString>> {
        let files = self.compared.ready()?.files.iter().map(OsString::from);
        let options = [
            matches!(self.origin, Origin::Handshakes(_)).then_some("--handshakes"),
            self.ignores_time.then_some("--ignore-time"),
        ];
        Some(["diff".into()].into_iter().chain(files).chain(options.into_iter().flatten().map(Into::into)).collect())
    }
}
