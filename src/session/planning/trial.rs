//! Exports, runs and shrinks a plan, and compares the replay with its recording.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ChainSegment, OpenPlan, Review};
use crate::base::time::{Stamp, Time};
use crate::compare::{NameMapping, Offset, Policy, Unknowns};
use crate::io::Progress;
use crate::replay::shrink::{self, ShrinkProgress, Shrinking};
use crate::replay::{self, Port, PortMismatch, ReplayError, Replayed};
use crate::rtl::DesignOptions;
use crate::session::{RankOptions, Request, WaveOptions};
use crate::sim::Simulator;
use crate::triage;
use crate::wave::Wave;

/// A replay that has run.
pub struct Trial {
    /// The review of the plan before the replay changed any timings.
    pub review: Arc<Review>,
    pub replayed: Replayed,
    /// The design's scope in the replay's waveform.
    pub dut: String,
}

impl OpenPlan {
    fn playable(&self, progress: &Progress) -> Result<Arc<Review>, ReplayError> {
        let review = self.reviewed(progress)?;
        review.outline.as_ref().map_err(|why| ReplayError::Plan(why.clone()))?;
        Ok(review)
    }

    /// Returns the files that were written.
    pub fn export(&self, path: &Path, progress: &Progress) -> Result<Vec<PathBuf>, ReplayError> {
        let review = self.playable(progress)?;
        Ok([path.to_owned()]
            .into_iter()
            .chain(replay::export(&self.plan, &review.recorded_ports, path, progress)?)
            .collect())
    }

    pub fn run(
        &self,
        plan_file: Option<&Path>,
        simulator: Simulator,
        out: &Path,
        judging: &triage::TriageOptions,
        progress: &Progress,
    ) -> Result<Trial, ReplayError> {
        let review = self.playable(progress)?;
        let replayed = replay::run(&self.plan, plan_file, &review.recorded_ports, simulator, out, judging, progress)?;
        let wave = Wave::open(&replayed.wave, progress)?;
        let dut = (0..).zip(wave.hierarchy().scopes()).find(|(_, scope)| &*scope.name == "dut");
        let dut = dut.map(|(scope, _)| wave.hierarchy().scope_path(scope)).unwrap_or_default();
        Ok(Trial { review, replayed, dut })
    }

    pub fn shrink(
        &self,
        options: &shrink::ShrinkOptions,
        progress: &Progress,
        tell: &mut dyn FnMut(&ShrinkProgress),
    ) -> Result<Shrinking, ReplayError> {
        shrink::shrink(&self.plan, &self.playable(progress)?.recorded_ports, options, progress, tell)
    }
}

impl Trial {
    /// The recorded part in which a port first differs, or else the last recorded part.
    pub fn part(&self, departure: Option<&PortMismatch>) -> Option<&ChainSegment> {
        let mut copied = self.review.outline.iter().flat_map(|outline| &outline.parts);
        copied.rfind(|part| part.recorded.is_some() && departure.is_none_or(|first| part.start <= first.time))
    }

    /// The recording as the good run and the replay as the bad one, lined up over `part`.
    pub fn comparison(&self, part: &ChainSegment) -> Request {
        let Replayed { plan, verdict, wave, .. } = &self.replayed;
        let recorded_dut = plan.design.dut.clone();
        let from_elsewhere = |port: &Port| {
            let is_own =
                |name: &&String| recorded_dut.as_ref().is_some_and(|dut| **name == format!("{dut}.{}", port.name));
            let good = port.recorded.as_ref().filter(|name| !is_own(name) && !verdict.missing.contains(&port.name))?;
            Some(NameMapping { good: good.clone(), bad: format!("{}.{}", self.dut, port.name) })
        };
        let mut maps: Vec<_> = plan.ports.iter().filter_map(from_elsewhere).collect();
        maps.extend(recorded_dut.map(|good| NameMapping { good, bad: self.dut.clone() }));
        let has_two_states = verdict.inputs.bits_left_out + verdict.outputs.bits_left_out > 0;
        let unknowns = has_two_states.then_some(Unknowns::Any);
        let mut policy =
            Policy { maps, scope: Some(self.dut.clone()), common_only: true, unknowns, ..Policy::default() };
        if let Some(recorded) = part.recorded.as_ref().filter(|_| !plan.chain.is_empty()) {
            let shift = Stamp::Absolute(Time(part.start.0.abs_diff(recorded.start.0))).into();
            policy.offset = Some(if part.start < recorded.start { Offset::Early(shift) } else { Offset::Late(shift) });
            policy.from = Some(Stamp::Absolute(part.start).into());
            policy.to = Some(Stamp::Absolute(Time((part.start.0 + part.length.0).saturating_sub(1))).into());
        }
        let design = DesignOptions { dut: Some(self.dut.clone()), ..plan.design.clone() };
        let waves =
            WaveOptions { policy, ranking: RankOptions { design, ..RankOptions::default() }, ..WaveOptions::default() };
        Request { paths: vec![plan.recording.clone(), wave.clone()], waves, ..Request::default() }
    }
}
