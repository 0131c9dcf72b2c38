//! Visits each time step of a few signals, with the values on both sides of it, in memory that does not grow.

use std::ops::ControlFlow;

use super::{Kind, Playhead, SignalId, State, Wave, WaveError, play};
use crate::input::Progress;

pub struct Step<'a> {
    pub time: u64,
    pub before: &'a State,
    pub after: &'a State,
}

impl Wave {
    /// Calls `visit` for each time at which one of `signals` is written, until it breaks.
    pub(crate) fn each_step(
        &self,
        signals: &[SignalId],
        progress: &Progress,
        mut visit: impl FnMut(Step) -> ControlFlow<()> + Send,
    ) -> Result<(), WaveError> {
        let wanted = self.hierarchy().nets_of(signals.iter().copied());
        let head = Playhead::new(self.hierarchy(), 1, Kind::Unrecorded);
        let mut before = head.state.clone();
        play([self.feed(&wanted, progress)], &mut [head], |[head]| {
            while head.now() <= self.end_time() {
                let time = head.now();
                if !head.step()? {
                    return Ok(ControlFlow::Continue(()));
                }
                if !head.touched.is_empty() && visit(Step { time, before: &before, after: &head.state }).is_break() {
                    break;
                }
                head.touched.drain(..).for_each(|net| before.set(net, head.state.net(net)));
            }
            Ok(ControlFlow::Break(()))
        })
    }
}
