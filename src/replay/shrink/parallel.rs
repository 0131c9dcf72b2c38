//! Tries a list in parallel, with the result that trying it in order would have.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::io::Progress;
use crate::replay::ReplayError;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Returns the first of `count` attempts that succeeds, with its index, and cancels the later ones. `missed` is told
/// how many leading attempts have failed so far.
pub fn first<T: Send>(
    count: usize,
    jobs: usize,
    progress: &Progress,
    attempt: impl Fn(usize, &Progress) -> Result<Option<T>, ReplayError> + Sync,
    mut missed: impl FnMut(usize),
) -> Result<Option<(usize, T)>, ReplayError> {
    progress.check()?;
    let stops: Vec<_> = (0..count).map(|_| Progress::default()).collect();
    let (next, (sender, results)) = (AtomicUsize::new(0), mpsc::channel());
    let work = |sender: mpsc::Sender<_>| {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(stop) = stops.get(index).filter(|stop| stop.check().is_ok()) else { break };
            let result = attempt(index, stop).transpose();
            if result.is_some() {
                stops[index + 1..].iter().for_each(Progress::cancel);
            }
            sender.send((index, result)).ok();
        }
    };
    let (mut has_missed, mut found) = (vec![false; count], Vec::new());
    std::thread::scope(|scope| {
        for sender in vec![sender; jobs.max(1).min(count)] {
            scope.spawn(|| work(sender));
        }
        loop {
            match results.recv_timeout(POLL_INTERVAL) {
                Ok((index, Some(result))) => found.push((index, result)),
                Ok((index, None)) => {
                    has_missed[index] = true;
                    missed(has_missed.iter().take_while(|&&has| has).count());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if progress.check().is_err() {
                stops.iter().for_each(Progress::cancel);
            }
        }
    });
    match found.into_iter().min_by_key(|(index, _)| *index) {
        Some((index, result)) => Ok(Some((index, result?))),
        None => Ok(progress.check().map(|()| None)?),
    }
}
