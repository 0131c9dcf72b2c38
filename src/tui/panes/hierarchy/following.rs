//! Indexes the waveform in the background, and follows it when it grows or a rerun replaces it.

use std::time::Instant;

use super::NAME;
use crate::session::{DumpNews, DumpStamps, FOLLOW_INTERVAL};
use crate::tui::prelude::*;

/// After a reload, following rests for this many times as long as that took, to leave the processor to the simulator.
const REST_PER_WORK: u32 = 3;
/// A file that has not been seen to grow is looked at about once a second.
const LOOKS_SKIPPED_AT_REST: u128 = 3;

#[derive(Default)]
pub struct Following {
    indexing: Task<()>,
    /// Set when the index could not be built or the user stopped it. It is not tried again for the same run.
    lacks_index: bool,
    looking: Task<(DumpNews, u128)>,
    looks_to_skip: u128,
    /// The file as it was when it could not be read, and why.
    unreadable: Option<(DumpStamps, String)>,
    has_grown: bool,
    is_unconverted: bool,
}

impl Following {
    pub fn start_index(&mut self, waves: &Arc<Waves>, jobs: &mut Jobs) {
        if !self.lacks_index && !self.indexing.is_pending() {
            let waves = waves.clone();
            self.indexing =
                jobs.start(JobKind::shown(NAME, "indexing"), move |progress| Ok(waves.build_index(progress)?));
        }
    }

    /// The session has been replaced, so what these jobs find would be about the old one.
    pub fn forget_jobs(&mut self) {
        self.indexing.cancel();
        self.looking.cancel();
    }

    pub fn look(&mut self, cx: &mut Context) {
        if self.indexing.is_pending() || self.looking.is_pending() || self.is_unconverted {
            return;
        }
        if self.looks_to_skip > 0 {
            self.looks_to_skip -= 1;
            return;
        }
        let (session, unreadable) = (cx.session.clone(), self.unreadable.as_ref().map(|(stamps, _)| stamps.clone()));
        self.looking = cx.jobs.start(JobKind::QUIET, move |progress| {
            let start = Instant::now();
            let news = session.look_for_newer_dump(unreadable.as_ref(), progress)?;
            Ok((news, (start.elapsed() * REST_PER_WORK).as_millis() / FOLLOW_INTERVAL.as_millis()))
        });
    }

    pub fn update(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(Ok((news, rest))) = self.looking.take() {
            self.looks_to_skip = rest;
            match news {
                DumpNews::Unchanged if self.has_grown => {}
                DumpNews::Unchanged => self.looks_to_skip += LOOKS_SKIPPED_AT_REST,
                DumpNews::Unconverted => self.is_unconverted = true,
                DumpNews::Unreadable(stamps, why) => self.unreadable = Some((stamps, why)),
                DumpNews::Grown(session) => {
                    (self.unreadable, self.has_grown) = (None, true);
                    cx.open_session(session);
                }
                DumpNews::Rerun(session) => {
                    *self = Following { looks_to_skip: rest, ..Following::default() };
                    cx.open_session(session);
                    cx.tell("the waveform was written again, and has been reloaded");
                }
            }
        }
        let indexed = self.indexing.take().unwrap_or(Ok(()));
        self.lacks_index |= indexed.is_err();
        indexed.map_err(|why| format!("signals will be slow to read: {why}"))
    }

    /// What the title says of the file.
    pub fn summary(&self) -> Option<&'static str> {
        match self.unreadable {
            Some(_) => Some("old dump, waiting for the new one"),
            None if self.is_unconverted => Some("old dump; reload converts the new one"),
            None => self.has_grown.then_some("following"),
        }
    }

    /// Why the file on disk is not the one on view.
    pub fn problem(&self) -> Option<&str> {
        self.unreadable.as_ref().map(|(_, why)| why.as_str())
    }
}
