//! A failing run and the run to compare it with: whether they are a fair pair, and which of their files to compare.

use std::path::{Path, PathBuf};

use super::request::only_run;
use super::rerun::Reruns;
use super::{Agreement, BareUnit, FilePairs, OtherFiles, RequestError, UnitClues};
use crate::base::time::Timescale;
use crate::io::{InputError, Progress, Source};
use crate::log::{Layout, Survey};
use crate::rules::Rules;
use crate::run::{Run, Verdict, run_of};
use crate::triage::{self, Triage};
use crate::txn::{self, Log, LogDiff, TxnError};

#[derive(Clone, Debug)]
pub struct RunPair {
    pub good: Run,
    pub bad: Run,
}

/// What a failing run can be compared with.
#[derive(Clone, Debug)]
pub struct Pairing {
    /// The baseline's pass of the same test and seed.
    pub pair: Option<RunPair>,
    /// How to get a pair with waveforms, unless that is one.
    pub reruns: Option<Reruns>,
}

impl Pairing {
    /// `run` is one of `triage`'s. This may read the start of its log.
    pub fn of(run: &Run, triage: &Triage) -> Pairing {
        let pair = RunPair::with_twin(run, triage);
        let reruns =
            pair.as_ref().map_or_else(|| Some(Reruns::of(run, &triage.rules)), |pair| pair.reruns(&triage.rules));
        Pairing { pair, reruns }
    }

    /// The one run at `path`, and its twin in the baseline that `options` name.
    pub fn open(path: &Path, options: &triage::Options, progress: &Progress) -> Result<(Run, Pairing), RequestError> {
        let triage = triage::triage(&[path.to_owned()], options, progress)?;
        let run = with_companions(only_run(path, &triage)?);
        Ok((run.clone(), Pairing::of(&run, &triage)))
    }
}

/// A log that is named by itself still has its run's waveform beside it.
pub(super) fn with_companions(mut run: Run) -> Run {
    if run.path.is_file() && run.waves.is_empty() {
        run.waves = run_of(&run.path).waves;
    }
    run
}

impl RunPair {
    /// `run` is one of `triage`'s, and so is its twin, or else that is in the baseline.
    pub fn with_twin(run: &Run, triage: &Triage) -> Option<RunPair> {
        let twin = run.twin.as_ref()?;
        let good = triage
            .baseline
            .iter()
            .flatten()
            .chain(&triage.runs)
            .find(|good| good.path == twin.path && good.test == twin.test)?;
        Some(RunPair { good: good.clone(), bad: run.clone() })
    }

    /// Each path is a run's folder or its log.
    pub fn open(
        good: &Path,
        bad: &Path,
        options: &triage::Options,
        progress: &Progress,
    ) -> Result<RunPair, RequestError> {
        let run = |path: &Path| crate::run::open(path, &options.reading, progress).map(with_companions);
        Ok(RunPair { good: run(good)?, bad: run(bad)? })
    }

    /// Whether test and seed are the same; `None` if what is known agrees, but the seeds are not known.
    pub fn has_same_stimulus(&self) -> Option<bool> {
        let same = |field: fn(&Run) -> Option<&String>| Some(field(&self.good)? == field(&self.bad)?);
        let same_test = same(|run| run.test.as_ref())
            .map(|same| same || self.good.tests.iter().any(|test| Some(test) == self.bad.test.as_ref()));
        if same_test == Some(false) { same_test } else { same(|run| run.seed.as_ref()) }
    }

    /// What makes the pair less telling than it looks.
    pub fn warnings(&self) -> Vec<String> {
        let (good, bad) = (stimulus(&self.good), stimulus(&self.bad));
        let what = if self.good.test == self.bad.test { "seeds" } else { "tests" };
        let pairing = match self.has_same_stimulus() {
            Some(true) => None,
            Some(false) => Some(format!(
                "THE {} DIFFER: the good run is {good}, the bad run {bad}. Other stimulus differs everywhere, so this diff means little.",
                what.to_uppercase()
            )),
            None => Some("A run does not state its seed. The diff means little unless both had the same.".to_owned()),
        };
        let verdicts = match (self.good.verdict, self.bad.verdict) {
            (Verdict::Pass, _) => None,
            (_, Verdict::Pass) => Some("The good run did not pass and the bad run did. The good one comes first."),
            _ => Some("The good run did not pass either."),
        };
        pairing.into_iter().chain(verdicts.map(str::to_owned)).collect()
    }

    /// How to get a fair pair with waveforms, unless this is one.
    pub fn reruns(&self, rules: &Rules) -> Option<Reruns> {
        (self.waves().is_none() || self.has_same_stimulus() == Some(false)).then(|| Reruns::of(&self.bad, rules))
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

    /// The first of [`RunPair::logs`] that differ, and the others. Like `txn::compare`, it waits for the thread pool.
    pub fn compare_logs(
        &self,
        options: &txn::Options,
        progress: &Progress,
    ) -> Result<Option<(LogDiff, OtherFiles)>, TxnError> {
        self.logs().compare(|files| {
            let diff = txn::compare(&open_logs(files, self.bad.time_unit, progress)?, options, progress)?;
            let agreement = Agreement::of_logs(&diff);
            Ok((diff, agreement))
        })
    }

    /// Runs that end differently differ somewhere, even if what was recorded of them agrees.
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

/// Whether a sidecar starts with routine messages, as against only metrics or a failure.
fn has_messages(sidecar: &Path) -> bool {
    crate::io::head(sidecar, 64 << 10).is_ok_and(|head| memchr::memmem::find(&head, b"\"INFO\"").is_some())
}

/// Opens two logs or sidecars for `txn::compare`, each with the unit of its bare times where its run tells that.
pub fn open_logs(paths: &[PathBuf; 2], given: Option<Timescale>, progress: &Progress) -> Result<[Log; 2], InputError> {
    let open = |path: &Path| -> Result<Log, InputError> {
        let source = Source::open(path, progress)?;
        let survey = if Layout::of(&source)? == Layout::Text { Survey::of(&source)? } else { Survey::default() };
        if !survey.has_bare_times || !path.is_file() {
            return Ok(Log { source, unit: given.or(survey.precision) });
        }
        let Run { sidecars, waves, .. } = run_of(path);
        let found = BareUnit::find(path, survey.precision, &UnitClues { given, sidecars, waves }, progress);
        Ok(Log { source, unit: found.map(|found| found.unit) })
    };
    let (good, bad) = rayon::join(|| open(&paths[0]), || open(&paths[1]));
    Ok([good?, bad?])
}
