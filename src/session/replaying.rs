//! Opens what a replay starts from: a plan, or a recording and the design, from which one is inferred.

use std::path::Path;

use super::is_waveform;
use crate::base::recording::bench;
use crate::io::Progress;
use crate::replay::{self, Plan, PlanRtl, RecordedPorts, ReplayError, ReplayVerdict, Script, Simulation, inject};
use crate::rtl::DesignOptions;
use crate::triage;
use crate::wave::Wave;

/// A plan with its recording. It may have faults; see [`Plan::validate`].
pub struct DraftPlan {
    pub plan: Plan,
    pub wave: Wave,
    pub recorded_ports: RecordedPorts,
    /// Notes on how the plan was inferred, where the user might not expect it.
    pub notes: Vec<String>,
}

impl DraftPlan {
    /// For a plan, each part of `design` that is given replaces the plan's.
    pub fn open(path: &Path, design: &DesignOptions, progress: &Progress) -> Result<DraftPlan, ReplayError> {
        if !DraftPlan::is_plan(path) {
            return DraftPlan::infer(Wave::open(path, progress)?, design, progress);
        }
        let mut plan = Plan::load(path)?;
        plan.design.amend(design);
        DraftPlan::of_plan(plan, progress)
    }

    /// As [`DraftPlan::open`], for the `ports` that the design has at `instance` of a testbench.
    pub fn fit(
        path: &Path,
        design: &DesignOptions,
        instance: &str,
        ports: &[bench::RecordedPort],
        progress: &Progress,
    ) -> Result<DraftPlan, ReplayError> {
        let has_roles = DraftPlan::is_plan(path) || design.names_rtl();
        let (mut plan, mut wave, mut notes) = if DraftPlan::is_plan(path) {
            let plan = Plan::load(path)?;
            let wave = Wave::open(&plan.recording, progress)?;
            (plan, wave, Vec::new())
        } else if design.names_rtl() {
            DraftPlan::open(path, design, progress).map(|draft| (draft.plan, draft.wave, draft.notes))?
        } else {
            let wave = Wave::open(path, progress)?;
            (inject::plan_for(&wave, instance, ports, design.dut.as_deref(), progress)?, wave, Vec::new())
        };
        notes.extend(inject::fit(&mut plan, &wave, ports));
        let recorded_ports = RecordedPorts::record(&plan, &mut wave, progress)?;
        if !has_roles {
            plan.find_roles(&recorded_ports, &wave, None, progress)?;
        }
        Ok(DraftPlan { plan, wave, recorded_ports, notes })
    }

    /// Checks the waveform of a replay that was run elsewhere. Any error in its log counts too.
    pub fn check(
        mut self,
        replayed: &Path,
        dut: Option<&str>,
        log: Option<&Path>,
        judging: &triage::TriageOptions,
        progress: &Progress,
    ) -> Result<ReplayVerdict, ReplayError> {
        let beside = Some(replayed.with_file_name(Simulation::LOG));
        let beside = beside.filter(|log| replayed.ends_with(Simulation::WAVE) && log.is_file());
        if !self.plan.left_out.is_empty() {
            self.plan.compare_left_out(&self.wave);
            self.recorded_ports = RecordedPorts::record(&self.plan, &mut self.wave, progress)?;
        }
        let script = Script::new(&self.plan, &self.recorded_ports, progress)?;
        let mut replayed = Wave::open(replayed, progress)?;
        let mut verdict = replay::check(&script, &mut replayed, dut, progress)?;
        match log.or(beside.as_deref()) {
            Some(log) if verdict.first_error.is_none() => {
                verdict.first_error = replay::first_error(log, judging, progress)?
            }
            Some(_) => {}
            None => verdict.log_is_missing = Simulation::wrote(&replayed),
        }
        Ok(verdict)
    }

    pub fn is_plan(path: &Path) -> bool {
        path.is_file() && is_waveform(path).is_ok_and(|is_waveform| !is_waveform)
    }

    pub fn of_plan(plan: Plan, progress: &Progress) -> Result<DraftPlan, ReplayError> {
        let mut wave = Wave::open(&plan.recording, progress)?;
        let recorded_ports = RecordedPorts::record(&plan, &mut wave, progress)?;
        Ok(DraftPlan { plan, wave, recorded_ports, notes: Vec::new() })
    }

    pub fn infer(mut wave: Wave, options: &DesignOptions, progress: &Progress) -> Result<DraftPlan, ReplayError> {
        let mut notes = Vec::new();
        let mut rtl =
            options.names_rtl().then(|| PlanRtl::find(&wave, options, &mut notes, progress)).transpose()?.flatten();
        let mut plan = match &mut rtl {
            Some(rtl) => {
                let mut plan = Plan::from_rtl(&wave, options, rtl)?;
                plan.note_removed_ports(&wave, rtl, progress)?;
                plan
            }
            None => Plan::from_waveform(&wave, options, progress)?,
        };
        let other =
            rtl.as_ref().map(|rtl| plan.other_parameters(&wave, rtl, progress)).transpose()?.unwrap_or_default();
        let listed = other.join(", ");
        // A changed parameter can be the bug, or its fix. So the recorded ones are taken only where nothing else fits.
        if !other.is_empty() && plan.faults(&wave).iter().any(|fault| plan.ports[fault.port].recorded.is_some()) {
            let options = DesignOptions { params: [options.params.clone(), other].concat(), ..plan.design };
            let mut draft = DraftPlan::infer(wave, &options, progress)?;
            draft.notes.push(format!("The ports fit only with the recording's parameters, so it has {listed}."));
            return Ok(draft);
        } else if !other.is_empty() {
            notes.push(format!("The recording has other parameters than the RTL: {listed}. --param sets them."));
        }
        if plan.ports.iter().any(|port| port.matched == crate::replay::MatchedBy::Guess) {
            notes.push("The waveform does not say which signals are inputs, so check the guess.".into());
        }
        let recorded_ports = RecordedPorts::record(&plan, &mut wave, progress)?;
        plan.find_roles(&recorded_ports, &wave, rtl.as_ref(), progress)?;
        Ok(DraftPlan { plan, wave, recorded_ports, notes })
    }
}
