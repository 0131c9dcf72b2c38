//! What a comparison reports about the two runs themselves, when runs were named and not files.

use schemars::JsonSchema;
use serde::Serialize;

use super::Reruns;
use crate::run::{FirstError, Run, Verdict};
use crate::session::{RunPair, Session, stimulus};

#[derive(Default, Serialize, JsonSchema)]
pub struct ComparedRuns {
    /// The two runs, if runs were named and not files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<RunsNamed>,
    /// How to get waveforms of the same test and seed, unless the runs have them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun: Option<Reruns>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RunPair")]
pub struct RunsNamed {
    pub good: PairedRun,
    pub bad: PairedRun,
    /// Whether they have the same test and seed; null if that is not known.
    same_stimulus: Option<bool>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PairedRun {
    pub path: String,
    verdict: Verdict,
    test: Option<String>,
    seed: Option<String>,
    #[serde(skip)]
    pub stimulus: String,
    #[serde(skip)]
    pub first_error: Option<Box<FirstError>>,
}

impl Session {
    /// The runs whose own files are compared.
    pub(super) fn compared_pair(&self) -> Option<&RunPair> {
        self.pair().filter(|_| self.named_waves.is_none())
    }

    pub(super) fn compared_runs(&self) -> ComparedRuns {
        let Some(pair) = self.compared_pair() else { return ComparedRuns::default() };
        let describe = |run: &Run| PairedRun {
            path: run.path.display().to_string(),
            verdict: run.verdict,
            test: run.test.clone(),
            seed: run.seed.clone(),
            stimulus: stimulus(run),
            first_error: run.first_error.clone(),
        };
        let (good, bad, same_stimulus) = (describe(&pair.good), describe(&pair.bad), pair.has_same_stimulus());
        let needs_rerun = pair.waves().is_none() || same_stimulus == Some(false);
        let runs = RunsNamed { good, bad, same_stimulus, warnings: pair.warnings() };
        ComparedRuns { runs: Some(runs), rerun: needs_rerun.then(|| self.reruns()).flatten() }
    }
}
