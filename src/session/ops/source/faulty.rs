//! The stops at a line that may be faulty, and on the path from there to the failure.

use super::browsing::viewpoint_of;
use super::{CursorRule, DumpClock, SignalAt, Stop, StopReason};
use crate::base::time::Timescale;
use crate::cause::lines::{FaultyLine, PathHop};
use crate::io::Progress;
use crate::rtl::model::Place;
use crate::session::{Session, SessionError};

impl Session {
    /// The tick of the failing run's own waveform, in which the search for the faulty line counts.
    pub fn dump_scale(&self, progress: &Progress) -> Result<Timescale, SessionError> {
        Ok(DumpClock::of(self, progress)?.scale)
    }

    /// The line in the instance and at the time in which it led to the failure.
    pub fn faulty_line_stop(&self, line: &FaultyLine, progress: &Progress) -> Result<Stop, SessionError> {
        let (binding, clock) = (self.binding(progress)?, DumpClock::of(self, progress)?);
        let file = binding.model().files.iter().position(|file| *file == line.source.file);
        let stop = match viewpoint_of(binding, &line.scope).zip(file) {
            Some((viewpoint, file)) => {
                Stop::in_rtl(binding, viewpoint, Place { file: file as u32, line: line.source.line })?
            }
            None => Stop::in_file(&line.source.file, line.source.line),
        };
        Ok(Stop { reason: StopReason::Suspect, time: Some(clock.time(line.time.min(clock.end()))), ..stop })
    }

    pub fn path_hop_stop(&self, hop: &PathHop, progress: &Progress) -> Result<Stop, SessionError> {
        let time = self.dump_scale(progress)?.time(hop.time);
        let stop = self.driver_stop(&SignalAt::named(&hop.held.signal, time), CursorRule::Stay, progress)?;
        Ok(Stop { remark: String::new(), ..stop })
    }
}
