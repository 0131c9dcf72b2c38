//! Gives a screen's timeline the cycles of its waveform, once a pane has opened that.

use std::sync::Weak;

use crate::base::cycles::Cycles;
use crate::session::WaveFiles;
use crate::tui::prelude::*;

#[derive(Default)]
pub struct CycleLoader {
    /// The session that was last asked.
    asked: Weak<Session>,
    files: Option<WaveFiles>,
    reading: Task<Arc<Cycles>>,
    found: Option<ActionResult<Arc<Cycles>>>,
}

impl CycleLoader {
    /// The same files keep their cycles until the new ones are read, so that the header does not flicker.
    pub fn run_changed(&mut self, cx: &Context) {
        let files = cx.session.wave_files();
        let found = self.found.take().filter(|found| found.is_ok() && files.is_some() && files == self.files);
        *self = CycleLoader { files, found, ..CycleLoader::default() };
    }

    pub fn update(&mut self, cx: &mut Context) {
        if let Some(found) = self.reading.take() {
            self.found = Some(found);
        }
        // A search that found no clock is not repeated each time that the log grows.
        let is_new = self.asked.as_ptr() != Arc::as_ptr(&cx.session) && !matches!(self.found, Some(Err(_)));
        match &cx.plan {
            Some(editor) if is_new && cx.timeline.cycles().is_none() => {
                let (open_plan, options) = (editor.open_plan.clone(), cx.request.waves.policy.cycle_options());
                self.reading =
                    cx.jobs.start(JobKind::QUIET, move |progress| Ok(open_plan.cycles(&options, progress)?.into()));
                self.asked = Arc::downgrade(&cx.session);
            }
            None if is_new && cx.session.has_open_waves() => {
                let session = cx.session.clone();
                self.reading = cx.jobs.start(JobKind::QUIET, move |progress| Ok(session.cycles(progress)?.clone()));
                self.asked = Arc::downgrade(&cx.session);
            }
            None if self.files.is_none() && cx.session.run().is_some() => self.found = Some(cx.session.cycles_of_log()),
            _ => {}
        }
        if let Some(found) = &self.found {
            cx.timeline.set_cycles(found.clone());
        }
    }
}
