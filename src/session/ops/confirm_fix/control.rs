//! Replays the unedited RTL until it fails as recorded, and then each edit in just the same way.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::failure::{Failure, Recording};
use super::judge::{Judge, Replays};
use super::{Confirmation, Edit};
use crate::io::{Progress, Workspace, is_same_file};
use crate::replay::{
    Confinement, Plan, ProbedBuild, ProbedJob, Probing, RecordedPorts, ReplayError, ReplayVerdict, SettledValues,
};
use crate::rtl::model::{BodyKind, InstanceId, VarKind};
use crate::rtl::{PrivateCopy, Sources, setting_name};
use crate::session::wording::briefly;
use crate::sim::Simulator;
use crate::wave::Radix;

/// For a build, and for a simulation of the unedited RTL.
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// An edit can make a loop that never settles. It gets this many times as long as the unedited RTL took, and a margin.
const EDITED_TIME_FACTOR: u32 = 5;
const EDITED_TIME_MARGIN: Duration = Duration::from_secs(10);

/// A private copy of the design, and the simulator for it.
struct Bench {
    simulator: Simulator,
    copy: PrivateCopy,
    build_folder: PathBuf,
    _workspace: Workspace,
}

pub struct Control<'a> {
    failure: &'a Failure,
    /// Its plan and its presets are those under which the replay matches.
    recording: Recording,
    bench: Bench,
    unedited: Replays,
    took: Duration,
    progress: &'a Progress,
}

impl Bench {
    fn new(failure: &Failure, simulator: Simulator, sources: &Sources) -> Result<Bench, ReplayError> {
        let workspace = Workspace::within(&std::env::temp_dir())?;
        let (read, run_folder) = (&failure.binding.model().files, failure.wave().path().with_file_name(""));
        let copy = PrivateCopy::new(sources, read, &run_folder, &workspace.path().join("copy"))?;
        Ok(Bench { simulator, copy, build_folder: workspace.path().join("build"), _workspace: workspace })
    }

    fn build<'a>(
        &'a self,
        plan: &Plan,
        ports: &RecordedPorts,
        probing: &'a Probing,
        run_limit: Duration,
        progress: &'a Progress,
    ) -> Result<ProbedBuild<'a>, ReplayError> {
        let confinement = Confinement { folder: self.copy.working_folder.clone(), build_limit: TIME_LIMIT, run_limit };
        let (simulator, sources, folder) = (self.simulator, &self.copy.sources, &self.build_folder);
        ProbedBuild::new(ProbedJob { simulator, sources, probing, confinement, folder }, plan, ports, progress)
    }

    /// Names the simulator in what it reported.
    fn named(&self, problem: ReplayError) -> ReplayError {
        let ReplayError::Simulator(text) = problem else { return problem };
        ReplayError::Simulator(format!("on {}, {}", self.simulator.title(), self.copy.with_original_paths(&text)))
    }
}

impl<'a> Control<'a> {
    /// Tries each of `simulators` until one reproduces the failure. Otherwise the error is that of the first.
    pub fn replay(
        failure: &'a Failure,
        simulators: &[Simulator],
        progress: &'a Progress,
    ) -> Result<Control<'a>, ReplayError> {
        let mut recording = failure.recording(progress)?;
        let all = Sources::gather(&recording.plan.design)?;
        let needed = recording.plan.design.module.as_ref().and_then(|module| all.needed_by(module));
        let mut first_problem = None;
        for &simulator in simulators {
            for sources in needed.iter().chain([&all]) {
                let bench = Bench::new(failure, simulator, sources)?;
                match reproduce(failure, &mut recording, &bench, progress).map_err(|problem| bench.named(problem)) {
                    Ok((unedited, took)) => return Ok(Control { failure, recording, bench, unedited, took, progress }),
                    Err(problem @ ReplayError::Simulator(_)) => _ = first_problem.get_or_insert(problem),
                    // The design ran, so neither more files nor another simulator would help.
                    Err(other) => return Err(other),
                }
            }
        }
        Err(first_problem.unwrap_or_else(|| ReplayError::Plan("no simulator is installed".to_owned())))
    }

    pub fn try_edit(&self, edit: &Edit) -> Result<Confirmation, ReplayError> {
        let Control { recording, bench, progress, .. } = self;
        if self.is_outside(edit) || !bench.copy.set_text(edit.file(), &edit.edited)? {
            return Err(ReplayError::Plan("it is outside the module that can be replayed".to_owned()));
        }
        let (plan, limit) = (self.plan_for(edit), self.took * EDITED_TIME_FACTOR + EDITED_TIME_MARGIN);
        let build = bench.build(&plan, &recording.ports, &recording.probing, limit, progress);
        let edited = build.and_then(|build| play(&build, &plan, recording));
        bench.copy.set_text(edit.file(), &edit.original)?;
        let edited = &edited.map_err(|problem| bench.named(problem))?;
        Judge { recording, simulator: bench.simulator, unedited: &self.unedited, edited }.confirmation()
    }

    /// Whether it is in a module that the replay leaves out, such as the testbench.
    fn is_outside(&self, edit: &Edit) -> bool {
        let model = self.failure.binding.model();
        let mut is_edited_file = vec![None; model.files.len()];
        let above = model.instances().map(|instance| model.body(instance)).filter(|body| {
            let is_same = || is_same_file(model.file(body.at), edit.file());
            (1..=edit.fix.line).contains(&body.at.line)
                && *is_edited_file[body.at.file as usize].get_or_insert_with(is_same)
        });
        let Some(around) = above.max_by_key(|body| body.at.line) else { return false };
        let is_replayed = |instance: InstanceId| model.ancestry(instance).any(|it| it == self.recording.instance);
        around.kind == BodyKind::Module
            && !model.instances().any(|it| model.body(it).at == around.at && is_replayed(it))
    }

    /// The plan sets every parameter of an instance within a testbench, which would undo an edit of one's default.
    fn plan_for(&self, edit: &Edit) -> Plan {
        let (model, instance, mut plan) =
            (self.failure.binding.model(), self.recording.instance, self.recording.plan.clone());
        let lines = edit.fix.line..edit.fix.line + edit.fix.before.len() as u32;
        for var in model.contents(instance).vars.iter().filter(|_| model.parent(instance).is_some()) {
            if var.kind == VarKind::Parameter
                && lines.contains(&var.at.line)
                && is_same_file(model.file(var.at), edit.file())
            {
                plan.design.params.retain(|setting| setting_name(setting) != var.name);
            }
        }
        plan
    }
}

/// Changes the plan and the presets of `recording` so that the replay matches it. Returns the replays, and their time.
fn reproduce(
    failure: &Failure,
    recording: &mut Recording,
    bench: &Bench,
    progress: &Progress,
) -> Result<(Replays, Duration), ReplayError> {
    let Recording { plan, ports, probing, instance, symptoms, until, .. } = &*recording;
    // A design may end its simulation at the failure, before that tick is written.
    let matched = symptoms.iter().map(|symptom| symptom.time).max().unwrap_or(until.saturating_sub(1));
    let attempt = |build: &ProbedBuild, plan: &Plan, verdict: &ReplayVerdict| -> Result<_, ReplayError> {
        let Some(plan) = build.fit_timing(plan, ports, matched, verdict)? else {
            return Ok(Err(departure(verdict)));
        };
        let start = Instant::now();
        let replays = play(build, &plan, recording)?;
        Ok(other_symptom(recording, &replays)?.map_or(Ok((plan, replays, start.elapsed())), Err))
    };
    let preset = || -> Result<_, ReplayError> {
        let probing = Probing { presets: failure.start_state(*instance, progress)?, ..probing.clone() };
        if probing.presets.is_empty() {
            return Ok(None);
        }
        // The logic that the presets also cover must still be worked out from the first inputs.
        let plan = plan.with_data_arriving_at_start();
        let build = bench.build(&plan, ports, &probing, TIME_LIMIT, progress)?;
        let found = attempt(&build, &plan, &build.compare(&plan, ports, matched)?)?;
        Ok(found.ok().map(|found| (found, probing.clone())))
    };
    let build = bench.build(plan, ports, probing, TIME_LIMIT, progress)?;
    let ((plan, replays, took), probing) = match attempt(&build, plan, &build.compare(plan, ports, matched)?)? {
        Ok(found) => (found, probing.clone()),
        Err(why) => preset().ok().flatten().ok_or_else(|| {
            ReplayError::Plan(format!(
                "on {}, the unedited RTL does not replay as recorded: {why}",
                bench.simulator.title()
            ))
        })?,
    };
    (recording.plan, recording.probing) = (plan, probing);
    Ok((replays, took))
}

fn play(build: &ProbedBuild, plan: &Plan, recording: &Recording) -> Result<Replays, ReplayError> {
    let until = recording.ports.tick().time(recording.until);
    let on_reference = |ports: &RecordedPorts| build.play(plan, ports, ports.tick().ticks(until));
    Ok(Replays {
        on_recorded_inputs: build.play(plan, &recording.ports, recording.until)?,
        on_reference_inputs: recording.reference.as_ref().map(on_reference).transpose()?,
    })
}

fn departure(verdict: &ReplayVerdict) -> String {
    let Some(first) = verdict.departures.first() else { return format!("it stops at {}", verdict.compared_until) };
    let [recorded, got, _] = briefly([&first.expected, &first.got], Radix::Hex);
    format!("{} is {got} and not {recorded} at {}", first.port, first.time)
}

/// A clause about a symptom that has another value in the replay than in the recording.
fn other_symptom(recording: &Recording, replays: &Replays) -> Result<Option<String>, ReplayError> {
    for symptom in &recording.symptoms {
        let mut values = SettledValues::of(&replays.on_recorded_inputs, recording.ports.tick())?;
        let got = &values.at(symptom.time)?[symptom.channel];
        if symptom.recorded.as_ref().is_some_and(|recorded| super::judge::contradicts(got, recorded)) {
            return Ok(Some(format!("{} has another value at the failure", symptom.name)));
        }
    }
    Ok(None)
}
