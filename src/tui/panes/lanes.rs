//! The waveforms of the rows near the view, read as they come near and dropped once they are far.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::compare::Alignment;
use crate::session::{Lanes, Waves};
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::widgets::list::List;

/// Waveforms are read for this many rows beyond the view, since a pass over the files costs the same for few or many.
const READ_AHEAD: usize = 40;

#[derive(Default)]
pub struct LaneCache {
    lanes: HashMap<u32, Lanes>,
    /// Not asked for twice, so that a failed or cancelled read does not repeat.
    requested: Vec<u32>,
}

impl LaneCache {
    pub fn get(&self, signal: u32) -> Option<&Lanes> {
        self.lanes.get(&signal)
    }

    /// `signals` gives those that some rows of `list` show.
    pub fn request(
        &mut self,
        list: &List,
        signals: impl Fn(Range<usize>) -> Vec<u32>,
        waves: &Arc<Waves>,
        drifts: &Alignment,
        jobs: &mut Jobs,
    ) {
        if signals(list.around(1)).iter().all(|id| self.lanes.contains_key(id) || self.requested.contains(id)) {
            return;
        }
        let keep = signals(list.around(4 * READ_AHEAD));
        self.lanes.retain(|id, _| keep.contains(id));
        let mut wanted = signals(list.around(READ_AHEAD));
        wanted.retain(|id| !self.lanes.contains_key(id));
        wanted.sort_unstable();
        wanted.dedup();
        self.requested.clone_from(&wanted);
        let (waves, drifts) = (waves.clone(), drifts.clone());
        jobs.start(Slot::Lanes, move |progress| {
            let lanes = waves.lanes(&wanted, &drifts, progress)?;
            Ok(Loaded::Lanes(wanted.into_iter().zip(lanes).collect()))
        });
    }

    pub fn loaded(&mut self, lanes: Vec<(u32, Lanes)>) {
        self.lanes.extend(lanes);
        self.requested.clear();
    }

    /// Also those that are being read.
    pub fn forget(&mut self, jobs: &mut Jobs) {
        jobs.cancel(Slot::Lanes);
        *self = LaneCache::default();
    }
}
