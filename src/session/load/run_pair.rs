//! A failing run and its reference run: whether they are a fair pair, and which of their files to compare.

use std::path::Path;

use super::FilePairs;
use crate::run::{Run, Verdict};
use crate::triage::Triage;

#[derive(Clone, Debug)]
pub struct RunPair {
    pub good: Run,
    pub bad: Run,
}

impl RunPair {
    /// `run` is in `triage`. Its reference run is in the baseline, or in `triage` too.
    pub fn with_reference(run: &Run, triage: &Triage) -> Option<RunPair> {
        let reference_run = run.reference_run.as_ref()?;
        let good = triage
            .baseline
            .iter()
            .flatten()
            .chain(&triage.runs)
            .find(|good| good.path == reference_run.path && good.test == reference_run.test)?;
        Some(RunPair { good: good.clone(), bad: run.clone() })
    }

    /// Whether test and seed are the same; `None` if what is known agrees, but the seeds are not known.
    pub fn has_same_stimulus(&self) -> Option<bool> {
        let same = |field: fn(&Run) -> Option<&String>| Some(field(&self.good)? == field(&self.bad)?);
        let same_test = same(|run| run.test.as_ref())
            .map(|same| same || self.good.tests.iter().any(|test| Some(test) == self.bad.test.as_ref()));
        if same_test == Some(false) { same_test } else { same(|run| run.seed.as_ref()) }
    }

    /// Reasons why comparing the pair may mislead.
    pub fn warnings(&self) -> Vec<String> {
        let (good, bad) = (stimulus(&self.good), stimulus(&self.bad));
        let what = if self.good.test == self.bad.test { "seeds" } else { "tests" };
        let pairing = match self.has_same_stimulus() {
            Some(true) => None,
            Some(false) => Some(format!(
                "THE {} DIFFER: the good run is {good}, the bad run {bad}. Runs with different stimulus differ everywhere, so this diff means little.",
                what.to_uppercase()
            )),
            None => Some("A run does not state its seed. The diff means little unless both had the same.".to_owned()),
        };
        let verdicts = match (self.good.verdict, self.bad.verdict) {
            (Verdict::Pass, _) => None,
            (_, Verdict::Pass) => Some("The good run did not pass and the bad run did. Name the good run first."),
            _ => Some("The good run did not pass either."),
        };
        pairing.into_iter().chain(verdicts.map(str::to_owned)).collect()
    }

    /// `None` unless both runs have a waveform.
    pub fn waves(&self) -> Option<FilePairs> {
        Some(FilePairs::of(&self.good.waves, &self.bad.waves)).filter(|files| !files.pairs.is_empty())
    }

    /// Sidecars with messages come first, since they hold what the log's verbosity leaves out. A kind of file that
    /// only one run has is left out.
    pub fn logs(&self) -> FilePairs {
        let [(good_telling, good_rest), (bad_telling, bad_rest)]: [(Vec<_>, Vec<_>); 2] =
            [&self.good, &self.bad].map(|run| run.sidecars.iter().cloned().partition(|path| has_messages(path)));
        let kinds = [(&good_telling[..], &bad_telling[..]), (&self.good.logs, &self.bad.logs), (&good_rest, &bad_rest)];
        let mut all = FilePairs::default();
        for files in
            kinds.map(|(good, bad)| FilePairs::of(good, bad)).into_iter().filter(|files| !files.pairs.is_empty())
        {
            all.pairs.extend(files.pairs);
            all.unpaired.extend(files.unpaired);
        }
        all
    }

    /// Runs with different verdicts must differ somewhere, even if their files agree.
    pub fn verdict_doubt(&self) -> Option<String> {
        let doubt = "The runs have different verdicts, so they differ in something that these files do not show.";
        (self.good.verdict != self.bad.verdict).then(|| doubt.to_owned())
    }
}

/// Such as `dma_copy seed 17`.
pub fn stimulus(run: &Run) -> String {
    let test = run.test.as_deref().unwrap_or("an unnamed test");
    run.seed.as_ref().map_or_else(|| test.to_owned(), |seed| format!("{test} seed {seed}"))
}

/// Whether a sidecar starts with routine messages, rather than only metrics or a failure.
fn has_messages(sidecar: &Path) -> bool {
    crate::io::head(sidecar, 64 << 10).is_ok_and(|head| memchr::memmem::find(&head, b"\"INFO\"").is_some())
}
