//! A plan with its open recording. A copy is cheap, so that each job and pane has its own.

use std::path::Path;
use std::sync::Arc;

use super::{Review, edits};
use crate::base::cycles::Cycles;
use crate::io::Progress;
use crate::replay::{Plan, Port, ReplayError, Timing};
use crate::rtl::DesignOptions;
use crate::session::replaying::DraftPlan;
use crate::session::{NameTree, Side, Waves};
use crate::wave::{CycleOptions, Direction, SignalId, Wave, WaveError};

#[derive(Clone)]
pub struct OpenPlan {
    pub waves: Arc<Waves>,
    /// The recording's names, with the ports as they were when the plan was opened.
    pub(crate) names: Arc<NameTree>,
    pub plan: Arc<Plan>,
    /// It may describe an earlier version of the plan, since a review has to read the recording.
    pub review: Arc<Review>,
}

/// A plan as it was first read or inferred.
pub struct Inferred {
    pub open_plan: OpenPlan,
    /// The options from which a command infers this plan. `None` if options alone cannot produce it.
    pub from: Option<DesignOptions>,
    pub notes: Vec<String>,
}

impl Inferred {
    /// Where the RTL does not fit a recording, the waveform alone gives a plan to start from.
    pub fn open(path: &Path, design: &DesignOptions, progress: &Progress) -> Result<Inferred, ReplayError> {
        let is_inferred = !DraftPlan::is_plan(path);
        match DraftPlan::open(path, design, progress) {
            Ok(draft) => Inferred::of(draft, is_inferred.then(|| design.clone()), progress),
            Err(cause @ (ReplayError::Plan(_) | ReplayError::Config(_))) if is_inferred => {
                let mut draft = DraftPlan::open(path, &DesignOptions::default(), progress)?;
                draft.plan.design = DesignOptions { dut: draft.plan.design.dut, ..design.clone() };
                draft.notes.insert(0, format!("{cause}. The ports are taken from the waveform instead."));
                Inferred::of(draft, None, progress)
            }
            Err(cause) => Err(cause),
        }
    }

    fn of(draft: DraftPlan, from: Option<DesignOptions>, progress: &Progress) -> Result<Inferred, ReplayError> {
        let DraftPlan { plan, wave, recorded_ports, notes } = draft;
        let plan = Arc::new(plan);
        let review = Arc::new(Review::new(plan.clone(), &wave, Arc::new(recorded_ports), progress)?);
        let dut = plan.design.dut.as_deref().and_then(|dut| wave.scope(dut).ok());
        let dut = wave.hierarchy().scope_path(dut.unwrap_or(0));
        // A signal that is both driven and compared is listed with the driven ones.
        let ports = plan.ports.iter().chain(plan.driven().map(|(_, port)| port)).filter_map(|port| {
            let direction = if port.drive { Direction::Input } else { Direction::Output };
            Some((*review.signals.get(port.recorded.as_ref()?)?, direction))
        });
        let waves = Arc::new(Waves::Lone(Box::new(wave)));
        let names = NameTree::of_recording(waves.clone(), &dut, ports, progress).map_err(WaveError::from)?.into();
        Ok(Inferred { open_plan: OpenPlan { waves, names, plan, review }, from, notes })
    }
}

impl OpenPlan {
    /// The cycles of the recording.
    pub fn cycles(&self, options: &CycleOptions, progress: &Progress) -> Result<Cycles, WaveError> {
        self.wave().cycles(options, progress)
    }

    pub fn wave(&self) -> &Wave {
        self.waves.wave(Side::Bad)
    }

    /// The plan for another design in the same recording.
    pub fn infer(&self, design: DesignOptions, progress: &Progress) -> Result<Inferred, ReplayError> {
        Inferred::of(DraftPlan::open(&self.plan.recording, &design, progress)?, Some(design), progress)
    }

    /// Copies the chain of `old`. For the same instance, it also copies the user's port settings.
    pub fn inherit(&mut self, old: &Plan) {
        edits::inherit(Arc::make_mut(&mut self.plan), old);
    }

    pub fn signal(&self, port: &Port) -> Option<SignalId> {
        self.review.signals.get(port.recorded.as_ref()?).copied()
    }

    pub fn timing(&self, port: &Port) -> Timing {
        port.timing.or(self.review.timings.get(&port.name).copied()).unwrap_or(port.role.usual_timing())
    }

    pub fn fault(&self, port: &Port) -> Option<&str> {
        self.review.faults.get(&port.name).map(String::as_str)
    }
}
