//! The last run of a whole process, for showing which of its branches ran.

use super::SignalHistory;
use super::runs::ProcessRun;
use super::same_tick::Sampling;
use crate::rtl::eval::Part;
use crate::rtl::model::{ProcessRef, Variable};

/// Of a wider variable, only the bits that a run wrote are compared with the waveform.
const WIDEST_CHECKED: u64 = 4096;

impl SignalHistory<'_> {
    /// `None` if it has not run by `time`, or if the waveform shows that it did not do what its RTL says.
    pub fn latest_run(&mut self, process: ProcessRef, time: u64) -> Option<ProcessRun> {
        let (slice, written) = self.slices.whole(self.model, process);
        let mut samplings = [Sampling::Standard, Sampling::Racing];
        if self.is_clocked(process) && self.any_shows_race(written.iter().copied(), time) {
            samplings.reverse();
        }
        samplings.into_iter().find_map(|sampling| {
            let waits = self.waits_for_trigger(process, sampling);
            let start = if waits { self.last_trigger(process, time).ok()?? } else { time };
            let run = self.run_slice(process, slice.clone(), start, sampling);
            written.iter().all(|&variable| self.bears_out(&run, variable)).then_some(run)
        })
    }

    /// False if the waveform has another value of `variable` than the run leaves.
    fn bears_out(&mut self, run: &ProcessRun, variable: Variable) -> bool {
        let (whole, ty) = (Part::whole(self.model, variable), self.model.type_of(variable));
        let writes = run.execution.writes.iter().filter(|write| write.part.variable == variable);
        let delays: Option<Vec<u64>> = writes.clone().map(|write| self.ticks(write.delay)).collect();
        // A simulator that unrolls a loop never updates its index.
        let is_index = ty.is_signed && ty.width == 32 && writes.clone().all(|write| write.is_blocking);
        let Some(delays) = delays.filter(|_| !is_index) else { return true };
        let settled = run.time + delays.into_iter().max().unwrap_or(0);
        let before = if self.is_clocked(run.process) { run.time.saturating_sub(1) } else { run.time };
        let mut is_checked = |part: Part| {
            (1..=WIDEST_CHECKED).contains(&part.width) && self.is_dumped(part) && self.writers_of(part) == [run.process]
        };
        let mut parts = if is_checked(whole) { vec![whole] } else { writes.map(|write| write.part).collect() };
        parts.sort_unstable();
        parts.dedup();
        parts.retain(|&part| is_checked(part));
        parts.into_iter().all(|part| {
            let computed = run.execution.final_value(part, &mut |kept| self.sample(kept, before).value);
            match (computed, self.sample(part, settled).value) {
                (Ok(computed), Ok(dumped)) => self.agrees(&computed, &dumped),
                _ => true,
            }
        })
    }
}
