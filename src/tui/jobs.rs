//! Slow work as values. The app queues jobs and never runs them, so it never waits on a file.

use std::sync::Arc;

use super::app::Turn;
use super::panes::PaneId;
use super::panes::divergence::Ranked;
use super::panes::log::{Found, Sifted, Update};
use super::panes::traces::Listing;
use super::panes::transactions::Compared;
use super::replay::News;
use crate::io::Progress;
use crate::log::Row;
use crate::metrics::Metrics;
use crate::session::explain::Explanation;
use crate::session::{Lanes, OpenLog, OpenWaves, Opened, Picked, Saved, Sorted};

/// Each slot runs one job at a time: a newer one cancels the older, whose result is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Subject,
    Log,
    LogFilter,
    LogSearch,
    LogPage,
    LogFollow,
    Metrics,
    Waves,
    Lanes,
    Ranking,
    SignalSearch,
    Export,
    Transactions,
    Traces,
    Evidence,
    Explanation,
    Picker,
    Preview,
    Save,
    Keeping,
    Inference,
    Review,
    Simulation,
    Shrinking,
}

impl Slot {
    /// The pane whose title reports this work, and the word it uses.
    fn report(self) -> Option<(PaneId, &'static str)> {
        match self {
            Slot::Subject => Some((PaneId::Buckets, "reading")),
            Slot::Log => Some((PaneId::Log, "reading")),
            Slot::LogFilter => Some((PaneId::Log, "filtering")),
            Slot::LogSearch => Some((PaneId::Log, "searching")),
            Slot::SignalSearch => Some((PaneId::Divergence, "searching")),
            Slot::Metrics | Slot::Traces => Some((PaneId::Metrics, "reading")),
            Slot::Waves | Slot::Lanes => Some((PaneId::Divergence, "reading")),
            Slot::Ranking => Some((PaneId::Divergence, "ranking")),
            Slot::Export => Some((PaneId::Divergence, "writing")),
            Slot::Transactions => Some((PaneId::Divergence, "comparing")),
            Slot::Evidence => Some((PaneId::Buckets, "ranking waveforms")),
            Slot::Save => Some((PaneId::Buckets, "saving")),
            Slot::Inference => Some((PaneId::Signals, "reading")),
            Slot::Review => Some((PaneId::Mapping, "checking")),
            Slot::Simulation => Some((PaneId::Outcome, "running")),
            Slot::Shrinking | Slot::Explanation | Slot::LogPage | Slot::LogFollow => None,
            Slot::Picker | Slot::Preview | Slot::Keeping => None,
        }
    }

    /// It writes what the user made, and so is never cancelled.
    pub fn is_saving(self) -> bool {
        matches!(self, Slot::Save | Slot::Keeping)
    }
}

pub enum Loaded {
    Subject(Opened),
    Log(Arc<OpenLog>),
    LogFilter(Sifted),
    LogSearch(Found),
    LogFollow(Box<Update>),
    LogPage(Vec<(u32, Row)>),
    Metrics(Metrics),
    Waves(OpenWaves),
    Lanes(Vec<(u32, Lanes)>),
    Ranking(Box<Ranked>),
    SignalFound(u32),
    Transactions(Box<Compared>),
    Traces(Box<Listing>),
    /// The same runs, with their suspects.
    Evidence(Sorted),
    Explanation(Box<Explanation>),
    Message(String),
    Picker(Picked),
    Preview(Result<Vec<String>, String>),
    Saved(Box<Saved>, Turn),
    Kept,
    Replay(Box<News>),
}

type Work = Box<dyn FnOnce(&Progress) -> anyhow::Result<Loaded> + Send>;

pub struct Job {
    work: Work,
    progress: Arc<Progress>,
}

pub struct Finished {
    /// Identifies the job.
    progress: Arc<Progress>,
    result: anyhow::Result<Loaded>,
}

impl Job {
    pub fn run(self) -> Finished {
        let result = self.progress.check().map_err(Into::into).and_then(|()| (self.work)(&self.progress));
        Finished { progress: self.progress, result }
    }
}

/// Frees `large` on another thread, since freeing a large index takes longer than a key may.
pub fn discard(large: impl Send + 'static) {
    rayon::spawn(move || drop(large));
}

#[derive(Default)]
pub struct Jobs {
    queued: Vec<Job>,
    awaited: Vec<(Slot, Arc<Progress>)>,
}

impl Jobs {
    pub fn start(&mut self, slot: Slot, work: impl FnOnce(&Progress) -> anyhow::Result<Loaded> + Send + 'static) {
        self.cancel(slot);
        let progress = Arc::new(Progress::default());
        self.awaited.push((slot, progress.clone()));
        self.queued.push(Job { work: Box::new(work), progress });
    }

    pub fn cancel(&mut self, slot: Slot) {
        for (_, progress) in self.awaited.extract_if(.., |(awaited, _)| *awaited == slot) {
            progress.cancel();
        }
    }

    /// Asks the job to stop, and still takes what it brings back.
    pub fn interrupt(&self, slot: Slot) {
        self.awaited.iter().filter(|(awaited, _)| *awaited == slot).for_each(|(_, progress)| progress.cancel());
    }

    pub fn awaits(&self, finished: &Finished) -> bool {
        self.awaited.iter().any(|(_, progress)| Arc::ptr_eq(progress, &finished.progress))
    }

    pub fn is_running(&self, slot: Slot) -> bool {
        self.awaited.iter().any(|(awaited, _)| *awaited == slot)
    }

    pub fn is_any_running(&self, slots: &[Slot]) -> bool {
        slots.iter().any(|&slot| self.is_running(slot))
    }

    pub fn slots(&self) -> Vec<Slot> {
        self.awaited.iter().map(|(slot, _)| *slot).collect()
    }

    pub fn take_queued(&mut self) -> Vec<Job> {
        std::mem::take(&mut self.queued)
    }

    /// `None` if the job was replaced or cancelled.
    pub fn accept(&mut self, finished: Finished) -> Option<(Slot, anyhow::Result<Loaded>)> {
        let at = self.awaited.iter().position(|(_, progress)| Arc::ptr_eq(progress, &finished.progress))?;
        Some((self.awaited.remove(at).0, finished.result))
    }

    /// Such as `filtering 40%`.
    pub fn activity(&self, pane: PaneId) -> Option<String> {
        self.awaited.iter().find_map(|(slot, progress)| {
            let (_, word) = slot.report().filter(|(reporter, _)| *reporter == pane)?;
            Some(progress.percent().map_or_else(|| format!("{word}…"), |percent| format!("{word} {percent}%")))
        })
    }
}
