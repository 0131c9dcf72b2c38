//! The options that say how cycles are counted, for the commands that compare no waveforms.

use crate::base::time::TypedTime;
use crate::cli::front;
use crate::session::{ResolvedTimes, Session};
use crate::wave::CycleOptions;

#[derive(Clone, Default, clap::Args)]
pub struct CycleArgs {
    /// The clock whose rising edges start the cycles [default: found in the waveform]
    #[arg(long, value_name = "NAME")]
    clock: Option<String>,
    /// The counter that numbers the cycles, or `reset` to count from its release
    #[arg(long, value_name = "NAME")]
    cycle: Option<String>,
}

impl CycleArgs {
    pub fn options(&self) -> CycleOptions {
        CycleOptions { clock: self.clock.clone(), cycle: self.cycle.clone() }
    }
}

/// Resolves `--at`, `--from` and `--to`, and tells the user where a typed cycle lies.
pub fn resolve_times(session: &Session, typed: [Option<TypedTime>; 3]) -> anyhow::Result<ResolvedTimes> {
    let times = front::with_progress("counting cycles", |progress| session.resolve_times(typed, progress))?;
    times.note.iter().for_each(front::notify);
    Ok(times)
}
