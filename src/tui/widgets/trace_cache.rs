//! The waveforms of the rows near the view. They are read as they come near, and dropped when they are far away.

use std::collections::HashMap;

use crate::compare::Alignment;
use crate::session::Lanes;
use crate::tui::prelude::*;

/// Waveforms are read for this many rows beyond the view, since a pass over the files costs the same for few or many.
const READ_AHEAD: usize = 40;

#[derive(Default)]
pub struct TraceCache {
    traces: HashMap<u32, Lanes>,
    /// These are not requested twice, so that a failed or cancelled read does not repeat.
    requested: Vec<u32>,
    reading: Task<Vec<(u32, Lanes)>>,
}

impl TraceCache {
    pub fn get(&self, signal: u32) -> Option<&Lanes> {
        self.traces.get(&signal)
    }

    /// `signals` gives the signals that a range of rows shows.
    pub fn request(
        &mut self,
        list: &List,
        signals: impl Fn(Range<usize>) -> Vec<u32>,
        waves: &Arc<Waves>,
        drifts: &Alignment,
        kind: JobKind,
        jobs: &mut Jobs,
    ) {
        if signals(list.around(1)).iter().all(|id| self.traces.contains_key(id) || self.requested.contains(id)) {
            return;
        }
        let keep = signals(list.around(4 * READ_AHEAD));
        self.traces.retain(|id, _| keep.contains(id));
        let mut wanted = signals(list.around(READ_AHEAD));
        wanted.retain(|id| !self.traces.contains_key(id));
        wanted.sort_unstable();
        wanted.dedup();
        self.requested.clone_from(&wanted);
        let (waves, drifts) = (waves.clone(), drifts.clone());
        self.reading = jobs.start(kind, move |progress| {
            let traces = waves.lanes(&wanted, &drifts, progress)?;
            Ok(wanted.into_iter().zip(traces).collect())
        });
    }

    pub fn update(&mut self) -> ActionResult {
        if let Some(result) = self.reading.take() {
            self.traces.extend(result?);
            self.requested.clear();
        }
        Ok(())
    }
}
