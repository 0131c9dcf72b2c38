//! Finds the faulty line of the RTL, and shows what another value would have led to.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::symptoms::{Expectation, Symptoms, design_outputs};
use crate::base::time::{Stamp, Time, TypedTime};
use crate::cause::lines::{
    self, LineConclusion, LineSearch, SearchEffort, SearchTerms, Symptom, SymptomKind, WhatIf, Witness,
};
use crate::io::Progress;
use crate::rtl::Binding;
use crate::rtl::eval::Part;
use crate::run::{Run, Verdict};
use crate::session::{Session, SessionError, Side, SimulatorChoice, WaveFiles, Waves};

/// So many passing runs of the night are consulted, and so many other runs of the bucket.
const MOST_OTHER_RUNS: usize = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LineOptions {
    /// What the user says was wrong, as typed after `--expect`. It takes the place of the error's message.
    pub expected: Vec<String>,
    /// How long edits may be tried.
    pub time_limit: Option<Duration>,
    /// The last commit at which the test passed.
    pub good_commit: Option<String>,
    /// The simulator on which to try the first fixes. With none, no simulator runs.
    pub confirm: Option<SimulatorChoice>,
}

pub struct WhatIfRequest {
    pub signal: String,
    /// As the user typed it.
    pub value: String,
    pub time: Time,
}

/// Another run of the same design that has a waveform.
struct OtherRun {
    waves: Arc<Waves>,
    binding: Arc<Binding>,
    symptoms: Vec<Symptom>,
}

impl Session {
    pub fn faulty_lines(&self, effort: SearchEffort, progress: &Progress) -> Result<Arc<LineSearch>, SessionError> {
        self.line_searches[effort as usize]
            .get_or_load(|| lines::with_stack(|| self.search_lines(effort, progress)))
            .cloned()
    }

    /// Whether the search for the faulty line runs a simulator.
    pub fn may_simulate(&self) -> bool {
        self.request.waves.ranking.lines.confirm.is_some()
    }

    fn search_lines(&self, effort: SearchEffort, progress: &Progress) -> Result<LineSearch, SessionError> {
        let options = &self.request.waves.ranking.lines;
        // What the user points at is searched from, even where the runs could be compared.
        let is_paired = matches!(self.wave_files(), Some(WaveFiles::Pairs(_))) && options.expected.is_empty();
        let compared = if is_paired { self.waves(progress)?.compared().ok() } else { None };
        let ranked = compared.map(|_| self.ranking(progress)).transpose()?;
        let (Symptoms { symptoms, checker_doubt, problem, .. }, changes) =
            (self.symptoms(progress)?, self.recent_changes(progress)?);
        let terms = SearchTerms {
            effort,
            started: Instant::now(),
            time_limit: options.time_limit,
            change_of: &|file: &Path, line| changes.commit_of(file, line).map(ToString::to_string),
            has_drift: ranked.is_some_and(|ranked| !ranked.ranking.drifts.0.is_empty()),
        };
        let mut search = LineSearch::default();
        if let Some(((pair, _), ranked)) = compared.zip(ranked) {
            let suspects = &ranked.ranking.suspects;
            search = self
                .with_history(progress, |history| lines::search_paired(history, pair, suspects, &terms, progress))??;
        }
        if search.statements.is_empty() && search.conclusion != LineConclusion::Inputs {
            search = match checker_doubt {
                Some(answer) => LineSearch { conclusion: LineConclusion::Checker, answer, ..LineSearch::default() },
                None if symptoms.is_empty() => {
                    LineSearch { answer: problem.unwrap_or_default(), ..LineSearch::default() }
                }
                None => self.search_alone(&symptoms, &terms, progress)?,
            };
        }
        search.symptoms = symptoms.into_iter().map(|symptom| symptom.basis).collect();
        if effort == SearchEffort::TryEdits {
            self.confirm_fixes(&mut search, progress)?;
        }
        Ok(search)
    }

    fn search_alone(
        &self,
        symptoms: &[Symptom],
        terms: &SearchTerms,
        progress: &Progress,
    ) -> Result<LineSearch, SessionError> {
        let (binding, waves) = (self.binding(progress)?, self.bound_waves(progress)?);
        let (failing, outputs) =
            (Witness { binding, wave: waves.wave(Side::Bad), symptoms }, self.output_parts(progress)?);
        let others =
            if terms.effort == SearchEffort::TryEdits { self.other_runs(binding, progress) } else { Vec::new() };
        let others = others.iter().map(|run| Witness {
            binding: &run.binding,
            wave: run.waves.wave(Side::Bad),
            symptoms: &run.symptoms,
        });
        let others: Vec<_> = others.collect();
        Ok(self.with_history(progress, |history| {
            lines::search_alone(history, &failing, &outputs, &others, terms, progress)
        })??)
    }

    fn output_parts(&self, progress: &Progress) -> Result<Vec<Part>, SessionError> {
        let (binding, waves) = (self.binding(progress)?, self.bound_waves(progress)?);
        let outputs = design_outputs(waves.wave(Side::Bad), Some(binding), progress)?.into_iter();
        let bound = outputs.filter_map(|signal| binding.part_of(signal));
        Ok(bound.map(|(variable, low, width, _)| Part { variable, low, width }).collect())
    }

    /// A run that cannot be read or has another design is left out, since it only adds to the evidence.
    fn other_runs(&self, binding: &Binding, progress: &Progress) -> Vec<OtherRun> {
        let Some(own) = self.run().filter(|_| self.request.waves.ranking.lines.expected.is_empty()) else {
            return Vec::new();
        };
        let open = |run: &Run| {
            let session = Session::of_run(&self.request, self.triage.clone(), run)
                .with_waves(Some(WaveFiles::Lone(run.waves[0].clone())));
            let session = Session { sources: self.sources.clone(), ..session };
            let theirs = session
                .binding(progress)
                .ok()
                .filter(|it| it.model().is_same_as(binding.model()) && it.root() == binding.root())?;
            let symptoms = if run.verdict == Verdict::Pass {
                Vec::new()
            } else {
                session.symptoms(progress).ok().filter(|it| !it.symptoms.is_empty())?.symptoms
            };
            Some(OtherRun { waves: session.bound_waves(progress).ok()?, binding: theirs.clone(), symptoms })
        };
        let dumped = || self.triage.runs.iter().filter(|run| run.path != own.path && !run.waves.is_empty());
        let mut passing: Vec<_> = dumped().filter(|run| run.verdict == Verdict::Pass).collect();
        passing.sort_by_key(|run| run.test != own.test);
        let failing = dumped().filter(|run| run.bucket().is_some() && run.bucket() == own.bucket());
        passing.into_iter().take(MOST_OTHER_RUNS).chain(failing.take(MOST_OTHER_RUNS)).filter_map(open).collect()
    }

    pub fn what_if(&self, request: &WhatIfRequest, progress: &Progress) -> Result<WhatIf, SessionError> {
        let (binding, waves) = (self.binding(progress)?, self.bound_waves(progress)?);
        let stamp =
            if waves.timescale().is_some() { Stamp::Absolute(request.time) } else { Stamp::Bare(request.time.0) };
        let wanted = Expectation {
            signal: request.signal.clone(),
            value: request.value.clone(),
            time: Some(TypedTime::Stamp(stamp)),
        };
        let Symptom { part, time, kind, .. } = self.unmet(&wanted, None, &SessionError::refusal, progress)?;
        let SymptomKind::Wrong { expected: Some(value) } = kind else {
            return Err(SessionError::refusal("no value was given"));
        };
        let (symptoms, outputs) = (self.symptoms(progress)?.symptoms, self.output_parts(progress)?);
        let run = Witness { binding, wave: waves.wave(Side::Bad), symptoms: &symptoms };
        let change = (part, &value, time);
        Ok(lines::with_stack(|| {
            self.with_history(progress, |history| lines::what_if(history, &run, &outputs, change, progress))
        })??)
    }
}
