//! Visits each time step of a few signals with the values before and after it, in constant memory.

use std::ops::ControlFlow;

use crate::io::Progress;
use crate::wave::{Kind, NetId, Playhead, SignalId, State, Wave, WaveError, play};

pub struct Step<'a> {
    pub time: u64,
    pub before: &'a State,
    pub after: &'a State,
    /// The nets written, some of them more than once.
    pub touched: &'a [NetId],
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
                let step = Step { time, before: &before, after: &head.state, touched: &head.touched };
                if !head.touched.is_empty() && visit(step).is_break() {
                    break;
                }
                head.touched.drain(..).for_each(|net| before.set(net, head.state.net(net)));
            }
            Ok(ControlFlow::Break(()))
        })
    }
}
