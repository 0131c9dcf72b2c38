//! The second faces of two panes: transactions in place of curves, and logs or handshakes in place of signals.

use std::sync::Arc;

use super::popup::Popup;
use super::{App, Effect, Overlay};
use crate::session::{Reruns, RunPair, Waves};
use crate::tui::jobs::Slot;
use crate::tui::panes::PaneId;
use crate::tui::panes::transactions::{Origin, Transactions};

impl App {
    /// Goes round the faces that there is evidence for.
    pub(super) fn turn_face(&mut self) -> Result<(), String> {
        if self.focus == PaneId::Metrics {
            return if self.leave_face() { Ok(()) } else { self.show_traces() };
        }
        let logs = self.run_pair().map(|pair| Origin::Logs(Arc::new(pair)));
        let waves = self.divergence.waves().filter(|waves| matches!(***waves, Waves::Pair(_)));
        let handshakes = waves.cloned().map(Origin::Handshakes);
        let next = match self.transactions.as_ref().map(|shown| &shown.origin) {
            None => {
                Some(logs.or(handshakes).ok_or("transactions need a good run to compare with; --baseline finds one")?)
            }
            Some(Origin::Logs(_)) => handshakes,
            Some(Origin::Handshakes(_)) => None,
        };
        self.jobs.cancel(Slot::Transactions);
        self.transactions = next.map(|origin| Transactions::open(origin, &mut self.jobs));
        self.focus = PaneId::Divergence;
        Ok(())
    }

    /// Reads the start of the run's log, which is brief enough to wait for.
    pub(super) fn copy_reruns(&mut self) -> Result<Effect, String> {
        let (run, triage) = self.buckets.selected_run().zip(self.buckets.triage()).ok_or("no run is open")?;
        let Reruns { good, bad, notes } = Reruns::of(run, &triage.rules);
        let effect = self.copy(format!("{good}\n{bad}"));
        let facts = vec![("good build", good), ("bad build", bad), ("note", notes.join("\n"))];
        self.overlay = Some(Overlay::Popup(Popup::facts(facts)));
        Ok(effect)
    }

    pub(super) fn run_pair(&self) -> Option<RunPair> {
        RunPair::with_twin(self.buckets.selected_run()?, self.buckets.triage()?)
    }

    /// False if the focused pane shows its first face.
    pub(super) fn leave_face(&mut self) -> bool {
        match self.focus {
            PaneId::Metrics => self.traces.take().is_some(),
            PaneId::Divergence => self.transactions.take().is_some(),
            _ => false,
        }
    }
}
