//! Runs another program, and makes sure that it and its children end when dvlens stops waiting or dies.
//!
//! The program leads a process group of its own. Beside it runs a watchdog, which ends that group as soon as its
//! input pipe closes. dvlens closes the pipe when it has finished waiting, and the kernel closes it when dvlens dies,
//! even by `kill -9`.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::{Cancelled, Progress};

/// SIGKILL follows SIGTERM after three seconds, because a launcher needs time to cancel its farm job.
const WATCHDOG: &str = r#"
trap '' HUP INT QUIT TERM
read -r group || exit
read -r _
kill -s TERM -- "-$group" || exit
for pause in 0.01 0.02 0.03 0.04 0.1 0.1 0.2 0.5 0.5 0.5 1; do
    command -p sleep $pause
    kill -s 0 -- "-$group" || exit
done
kill -s KILL -- "-$group"
"#;
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// A running program. Dropping this ends the program and its children, and waits until they are gone.
pub struct ProcessGroup {
    leader: Child,
    watchdog: Child,
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<ProcessGroup> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG]).env_clear().current_dir("/");
        // In its own process group, the watchdog survives a signal sent to the whole group of dvlens.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watchdog = shell.spawn()?;
        let leader = command.process_group(0).spawn().inspect_err(|_| _ = watchdog.wait())?;
        let mut group = ProcessGroup { leader, watchdog };
        if let Some(pipe) = &mut group.watchdog.stdin {
            pipe.write_all(format!("{}\n", group.leader.id()).as_bytes())?;
        }
        Ok(group)
    }

    /// Waits for the program, and ends it if the work is cancelled.
    pub fn wait(self, progress: &Progress) -> Result<io::Result<ExitStatus>, Cancelled> {
        self.wait_within(Duration::MAX, progress, || ())?.ok_or(Cancelled)
    }

    /// Like [`ProcessGroup::wait`], but ends the program after `limit` and then returns `None`.
    pub fn wait_within(
        mut self,
        limit: Duration,
        progress: &Progress,
        mut meanwhile: impl FnMut(),
    ) -> Result<Option<io::Result<ExitStatus>>, Cancelled> {
        let (start, mut ended) = (Instant::now(), None);
        while ended.is_none() && start.elapsed() < limit && progress.check().is_ok() {
            meanwhile();
            pause(start);
            ended = self.leader.try_wait().transpose();
        }
        progress.check().map(|()| ended)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        drop(self.watchdog.stdin.take());
        let start = Instant::now();
        // The leader counts as a member of its group until it has been waited for.
        while matches!((self.leader.try_wait(), self.watchdog.try_wait()), (Ok(None), Ok(None))) {
            pause(start);
        }
        self.watchdog.wait().ok();
        self.leader.kill().and_then(|()| self.leader.wait()).ok();
    }
}

/// Sleeps longer as the wait grows, since most programs take milliseconds and a few take minutes.
fn pause(start: Instant) {
    std::thread::sleep((start.elapsed() / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
}
