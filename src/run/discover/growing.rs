//! Tells jobs that are still running from jobs that died.

use std::time::{Duration, Instant};

use super::layout::RunFiles;
use crate::io::{Cancelled, Progress};
use crate::run::verdict::evidence::{FileEvidence, RunEnd};

/// How long dvlens watches unfinished logs for growth. All of them are watched at the same time.
const WATCH_TIME: Duration = Duration::from_millis(600);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Removes and returns the runs whose files grow while they are watched.
pub fn take_running(groups: &mut Vec<RunFiles>, progress: &Progress) -> Result<Vec<RunFiles>, Cancelled> {
    let is_suspect = |group: &RunFiles| {
        let is_over = |file: &FileEvidence| {
            matches!(file.end, RunEnd::Reached | RunEnd::Premature | RunEnd::OutOfEvents) || file.kill.is_some()
        };
        group.files.iter().any(|file| file.fresh_size.is_some()) && !group.files.iter().any(is_over)
    };
    let has_grown = |file: &FileEvidence| {
        file.fresh_size.is_some_and(|size| file.path.metadata().is_ok_and(|now| now.len() > size))
    };
    let is_running = |group: &RunFiles| is_suspect(group) && group.files.iter().any(has_grown);
    let mut watched: Vec<&RunFiles> = groups.iter().filter(|group| is_suspect(group)).collect();
    let start = Instant::now();
    while !watched.is_empty() && start.elapsed() < WATCH_TIME {
        progress.check()?;
        std::thread::sleep(POLL_INTERVAL);
        watched.retain(|group| !is_running(group));
    }
    Ok(groups.extract_if(.., |group| is_running(group)).collect())
}
