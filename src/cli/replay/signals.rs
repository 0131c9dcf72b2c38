//! Cancels the work when a signal arrives, so that it ends its simulations and removes its temporary files.

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::io::Progress;

/// Afterwards these signals are ignored, so only a command's last long step may use this.
pub fn until_signalled<T>(progress: &Progress, work: impl FnOnce() -> T) -> std::io::Result<T> {
    let hang_up = Some(SIGHUP).filter(|_| !is_under_nohup());
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hang_up))?;
    let handle = signals.handle();
    Ok(std::thread::scope(|scope| {
        scope.spawn(|| signals.forever().for_each(|_| progress.cancel()));
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        handle.close();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }))
}

fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask >> (SIGHUP - 1) & 1 == 1)
}
