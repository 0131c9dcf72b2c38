//! The walk from a bent curve to the waveform: one key goes a step deeper, and one key comes back.

use super::App;
use crate::tui::panes::PaneId;
use crate::tui::panes::traces::Traces;
use crate::tui::timeline::Timeline;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    Bend,
    Window,
    Transaction,
    Lines,
    Waveform,
}

/// Where the user was before going to `stop`.
pub struct Trail {
    stop: Stop,
    focus: PaneId,
    timeline: Timeline,
}

impl App {
    /// A window or a list of transactions that the user made stands in for the steps before it.
    pub(super) fn pivot(&mut self) -> Result<(), String> {
        let stop = match self.trail.last().map(|step| step.stop) {
            Some(Stop::Waveform) => return Err("this is the last step; back retraces them".to_owned()),
            Some(Stop::Lines) => Stop::Waveform,
            _ if self.traces.is_some() => Stop::Lines,
            _ if self.timeline.window().is_some() => Stop::Transaction,
            Some(Stop::Bend) => Stop::Window,
            _ => Stop::Bend,
        };
        let before = Trail { stop, focus: self.focus, timeline: self.timeline.clone() };
        let (focus, words) = self.go_to_stop(stop)?;
        self.focus = focus;
        self.trail.push(before);
        self.tell(words);
        Ok(())
    }

    fn go_to_stop(&mut self, stop: Stop) -> Result<(PaneId, &'static str), String> {
        Ok(match stop {
            Stop::Bend => {
                let bend = self.metrics.go_to_bend()?;
                self.go_to(bend);
                (PaneId::Metrics, "1/5 the bend; next, the window around it")
            }
            Stop::Window => {
                let window = self.metrics.window_around_bend().ok_or("this curve does not bend")?;
                self.timeline.set_window(*window.start(), *window.end());
                self.scrub(Timeline::zoom_to_fit);
                (PaneId::Metrics, "2/5 the window; next, what stalled in it")
            }
            Stop::Transaction => {
                self.show_traces()?;
                (PaneId::Metrics, "3/5 its transactions, stalled first; next, the selected one's log lines")
            }
            Stop::Lines => {
                let id = self.traces.as_ref().and_then(Traces::selected_id).ok_or("no transaction is selected")?;
                self.log.show_transaction(&id, &mut self.jobs);
                (PaneId::Log, "4/5 its log lines; next, the waveform at the selected one")
            }
            Stop::Waveform => {
                self.divergence.waves().ok_or("this run has no waveform")?;
                self.selection_moved(PaneId::Log);
                self.transactions = None;
                (PaneId::Divergence, "5/5 the waveform at that time")
            }
        })
    }

    pub(super) fn show_traces(&mut self) -> Result<(), String> {
        let records = self.records.clone().ok_or("no run is open")?;
        self.traces = Some(Traces::open(records, self.timeline.window(), &mut self.jobs));
        Ok(())
    }

    /// False at the start of the trail.
    pub(super) fn retrace(&mut self) -> bool {
        let Some(Trail { stop, focus, timeline }) = self.trail.pop() else { return false };
        match stop {
            Stop::Transaction => self.traces = None,
            Stop::Lines => drop(self.log.leave_transaction(&mut self.jobs)),
            Stop::Bend | Stop::Window | Stop::Waveform => {}
        }
        self.scrub(|now| now.return_to(&timeline));
        self.focus = focus;
        true
    }
}
