//! The changes of one signal near one time, without reading the rest.

use std::ops::Range;

use crate::io::Progress;
use crate::wave::{SignalId, Trace, Wave, WaveError};

/// For each tick in `covers`, the last change up to it is the same here as in the whole trace.
#[derive(Debug)]
pub struct TraceExcerpt {
    pub trace: Trace,
    pub covers: Range<u64>,
}

impl TraceExcerpt {
    pub fn whole(trace: Trace) -> TraceExcerpt {
        TraceExcerpt { trace, covers: 0..u64::MAX }
    }
}

impl Wave {
    /// An excerpt that covers `tick`. It is the whole trace for a VCD with no index, a split vector or an event.
    pub fn trace_near(&self, signal: SignalId, tick: u64, progress: &Progress) -> Result<TraceExcerpt, WaveError> {
        let starts = self.stretch_starts();
        if starts.is_empty() || !self.hierarchy().stands_alone(signal) {
            return Ok(TraceExcerpt::whole(self.traces(&[signal], progress)?.remove(0)));
        }
        let end = starts.partition_point(|&start| start <= tick).max(1);
        let until = starts.get(end).copied().unwrap_or(u64::MAX);
        let mut count = 1;
        loop {
            let first = end.saturating_sub(count);
            let trace = self.netwise_traces(&[signal], first..end, 1, progress)?.remove(0);
            // The first value read may only repeat an earlier one, so it is the second that is surely a change.
            match if first == 0 { Some(0) } else { trace.times().get(1).copied() } {
                Some(since) if since <= tick => return Ok(TraceExcerpt { trace, covers: since..until }),
                _ => count *= 4,
            }
        }
    }
}
