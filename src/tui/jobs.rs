//! Slow work. A screen only queues jobs and the event loop runs them on threads, so no key waits for a file.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};

use super::action::ActionResult;
use crate::io::Progress;

/// What happens to a job when the user stops loading or quits, or when its [`Task`] is dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnStop {
    Cancel,
    /// It is cancelled too, except by `stop-loading`, because nothing would start it again.
    CancelUnlessByUser,
    /// It is told to stop, and its result is awaited, so that no simulator is left running.
    Interrupt,
    /// It writes the user's work, so it runs to its end.
    Finish,
}

#[derive(Clone, Copy)]
pub struct JobKind {
    /// The pane whose title reports the job, and the word that it shows, such as `reading`.
    report: Option<(&'static str, &'static str)>,
    on_stop: OnStop,
    is_reading: bool,
}

impl JobKind {
    pub const QUIET: JobKind = JobKind { report: None, on_stop: OnStop::Cancel, is_reading: false };

    pub fn shown(pane: &'static str, word: &'static str) -> JobKind {
        JobKind { report: Some((pane, word)), ..JobKind::QUIET }
    }

    pub fn reading(pane: &'static str) -> JobKind {
        JobKind { is_reading: true, ..JobKind::shown(pane, "reading") }
    }

    pub fn on_stop(self, on_stop: OnStop) -> JobKind {
        JobKind { on_stop, ..self }
    }
}

enum JobEnding {
    Done,
    Cancelled,
}

/// The state that a job shares with its task and its queue.
struct Ticket {
    kind: JobKind,
    progress: Progress,
    ending: OnceLock<JobEnding>,
}

impl Ticket {
    fn is_running(&self) -> bool {
        self.ending.get().is_none()
    }

    fn stop(&self) {
        if self.kind.on_stop != OnStop::Finish {
            self.progress.cancel();
        }
        if let OnStop::Cancel | OnStop::CancelUnlessByUser = self.kind.on_stop {
            self.ending.get_or_init(|| JobEnding::Cancelled);
        }
    }
}

/// The handle through which the owner of a job gets its result. Dropping or replacing it stops the job, so a stale
/// result never arrives.
pub struct Task<T>(Option<(Arc<Ticket>, Receiver<anyhow::Result<T>>)>);

impl<T> Task<T> {
    /// True until the result has been taken.
    pub fn is_pending(&self) -> bool {
        self.0.is_some()
    }

    /// The result, once, when the job has ended.
    pub fn take(&mut self) -> Option<ActionResult<T>> {
        let (ticket, result) = self.0.take_if(|(ticket, _)| !ticket.is_running())?;
        Some(match ticket.ending.get()? {
            JobEnding::Done => result.try_recv().ok()?.map_err(|error| format!("{error:#}")),
            JobEnding::Cancelled => Err("loading was cancelled; reload starts it again".to_owned()),
        })
    }

    pub fn cancel(&mut self) {
        if let Some((ticket, _)) = self.0.take() {
            ticket.stop();
        }
    }
}

impl<T> Default for Task<T> {
    fn default() -> Task<T> {
        Task(None)
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.cancel();
    }
}

pub struct Job(Box<dyn FnOnce() -> FinishedJob + Send>);

impl Job {
    pub fn run(self) -> FinishedJob {
        self.0()
    }
}

pub struct FinishedJob(Arc<Ticket>);

impl FinishedJob {
    /// Lets the task take the result.
    pub(super) fn deliver(self) {
        self.0.ending.get_or_init(|| JobEnding::Done);
    }
}

/// Frees `large` on another thread, because freeing a large index takes longer than a key press may.
pub fn discard(large: impl Send + 'static) {
    rayon::spawn(move || drop(large));
}

/// The jobs of one screen.
#[derive(Default)]
pub struct Jobs {
    pub queued: Vec<Job>,
    tickets: Vec<Arc<Ticket>>,
}

impl Jobs {
    #[must_use = "dropping the task stops the job"]
    pub fn start<T: Send + 'static>(
        &mut self,
        kind: JobKind,
        work: impl FnOnce(&Progress) -> anyhow::Result<T> + Send + 'static,
    ) -> Task<T> {
        let ticket = Arc::new(Ticket { kind, progress: Progress::default(), ending: OnceLock::new() });
        let (sender, receiver) = mpsc::channel();
        let task = Task(Some((ticket.clone(), receiver)));
        self.tickets.retain(|ticket| ticket.is_running());
        self.tickets.push(ticket.clone());
        self.queued.push(Job(Box::new(move || {
            sender.send(ticket.progress.check().map_err(Into::into).and_then(|()| work(&ticket.progress))).ok();
            FinishedJob(ticket)
        })));
        task
    }

    fn running(&self) -> impl Iterator<Item = &Arc<Ticket>> {
        self.tickets.iter().filter(|ticket| ticket.is_running())
    }

    pub fn is_busy(&self) -> bool {
        self.running().next().is_some()
    }

    pub fn is_reading(&self) -> bool {
        self.running().any(|ticket| ticket.kind.is_reading)
    }

    pub fn stop_for_user(&self) {
        self.running().filter(|ticket| ticket.kind.on_stop != OnStop::CancelUnlessByUser).for_each(|job| job.stop());
    }

    pub fn stop_all(&self) {
        self.running().for_each(|ticket| ticket.stop());
    }

    /// What `pane` is doing, such as `filtering 40%`.
    pub fn activity(&self, pane: &str) -> Option<String> {
        self.running().find_map(|ticket| {
            let (_, word) = ticket.kind.report.filter(|(owner, _)| *owner == pane)?;
            Some(ticket.progress.percent().map_or_else(|| format!("{word}…"), |percent| format!("{word} {percent}%")))
        })
    }
}
