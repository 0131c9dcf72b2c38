//! Tells jobs that are still running from jobs that died.

use std::time::{Duration, Instant};

use super::layout::Group;
use crate::io::{Cancelled, Progress};
use crate::run::verdict::evidence::{End, Evidence};

/// How long dvlens watches unfinished logs for growth. All of them are watched at the same time.
const WATCH: Duration = Duration::from_millis(600);
const GLANCE: Duration = Duration::from_millis(25);

/// Removes and returns the runs whose files grow while they are watched.
pub fn take_running(groups: &mut Vec<Group>, progress: &Progress) -> Result<Vec<Group>, Cancelled> {
    let is_suspect = |group: &Group| {
        let is_over =
            |file: &Evidence| matches!(file.end, End::Reached | End::Premature | End::Starved) || file.kill.is_some();
        group.files.iter().any(|file| file.fresh_size.is_some()) && !group.files.iter().any(is_over)
    };
    let has_grown =
        |file: &Evidence| file.fresh_size.is_some_and(|size| file.path.metadata().is_ok_and(|now| now.len() > size));
    let is_running = |group: &Group| is_suspect(group) && group.files.iter().any(has_grown);
    let mut watched: Vec<&Group> = groups.iter().filter(|group| is_suspect(group)).collect();
    let start = Instant::now();
    while !watched.is_empty() && start.elapsed() < WATCH {
        progress.check()?;
        std::thread::sleep(GLANCE);
        watched.retain(|group| !is_running(group));
    }
    Ok(groups.extract_if(.., |group| is_running(group)).collect())
}
