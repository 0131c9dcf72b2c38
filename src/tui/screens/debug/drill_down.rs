//! From a change in a metric to the waveform: one key goes a step deeper, and one key comes back.

use crate::tui::panes::divergence::{self, DivergencePane};
use crate::tui::panes::log::{self, LogPane};
use crate::tui::panes::metrics::{self, MetricsPane};
use crate::tui::panes::traces::{self, TracesPane};
use crate::tui::prelude::*;

#[derive(Clone, Copy)]
enum DrillStep {
    ChangePoint,
    Window,
    Transactions,
    LogLines,
    Waveform,
}

/// The steps taken, each with the focus and the timeline from before it.
#[derive(Default)]
pub struct DrillDown(Vec<(DrillStep, &'static str, Timeline)>);

impl DrillDown {
    /// If the user has marked a window or listed transactions, the steps up to that are skipped.
    pub fn go_deeper(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let step = match self.0.last().map(|(step, ..)| step) {
            Some(DrillStep::Waveform) => {
                return Err(format!("this is the last step; {} goes back", cx.key_for("back")));
            }
            Some(DrillStep::LogLines) => DrillStep::Waveform,
            _ if panes.get::<TracesPane>().is_ok() => DrillStep::LogLines,
            _ if cx.timeline.window().is_some() => DrillStep::Transactions,
            Some(DrillStep::ChangePoint) => DrillStep::Window,
            _ => DrillStep::ChangePoint,
        };
        let before = (step, cx.focus, cx.timeline.clone());
        let (focus, message) = take(step, panes, cx)?;
        self.0.push(before);
        cx.focus = focus;
        cx.tell(message);
        Ok(())
    }

    /// False if no step has been taken.
    pub fn go_back(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult<bool> {
        let Some((step, focus, timeline)) = self.0.pop() else { return Ok(false) };
        match step {
            DrillStep::Transactions => panes.close_alternate(metrics::NAME)?,
            DrillStep::LogLines => _ = panes.get::<LogPane>()?.leave_transaction(&mut cx.jobs),
            DrillStep::ChangePoint | DrillStep::Window | DrillStep::Waveform => {}
        }
        cx.timeline.return_to(&timeline);
        cx.focus = focus;
        Ok(true)
    }
}

/// Returns the pane to focus, and a message.
fn take(step: DrillStep, panes: &mut PaneSet, cx: &mut Context) -> ActionResult<(&'static str, &'static str)> {
    Ok(match step {
        DrillStep::ChangePoint => {
            cx.timeline.move_to(panes.get::<MetricsPane>()?.select_change_point()?);
            (metrics::NAME, "1/5 the change point; next, the window around it")
        }
        DrillStep::Window => {
            let window = panes.get::<MetricsPane>()?.window_around_change_point();
            let window = window.ok_or("this curve has no change point")?;
            cx.timeline.set_window(*window.start(), *window.end());
            cx.timeline.zoom_to_fit();
            (metrics::NAME, "2/5 the window; next, the transactions in it")
        }
        DrillStep::Transactions => {
            traces::show(panes, cx)?;
            (metrics::NAME, "3/5 its transactions, stalled first; next, the selected one's log lines")
        }
        DrillStep::LogLines => {
            let id = panes.get::<TracesPane>()?.selected_id().ok_or("no transaction is selected")?;
            panes.get::<LogPane>()?.show_transaction(&id, &mut cx.jobs);
            (log::NAME, "4/5 its log lines; next, the waveform at the selected one")
        }
        DrillStep::Waveform => {
            panes.get::<DivergencePane>()?.waves().ok_or("this run has no waveform")?;
            panes.get::<LogPane>()?.selection_moved(cx);
            panes.close_alternate(divergence::NAME)?;
            (divergence::NAME, "5/5 the waveform at that time")
        }
    })
}
