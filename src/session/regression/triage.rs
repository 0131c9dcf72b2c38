//! Triages the session's runs, and scores the buckets against known causes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{RankingEffort, add_suspects, settle};
use crate::config::LineDecision;
use crate::io::Progress;
use crate::run::{self, RunError};
use crate::session::{Session, SessionError};
use crate::triage::score::{Score, read_labels};
use crate::triage::{self, Bucket, Triage};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TriageRequest {
    pub suspects: RankingEffort,
    /// Whether two paths are taken for a failing run and its reference run.
    pub pair_two_runs: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScoreRequest {
    /// A table that names each run's bug.
    pub labels: PathBuf,
}

#[derive(Serialize)]
pub struct ScoreReport {
    #[serde(flatten)]
    pub score: Score,
    #[serde(skip)]
    pub triage: Triage,
}

impl Session {
    pub fn triage(&self, request: &TriageRequest, progress: &Progress) -> Result<Triage, SessionError> {
        let mut triage = triage::triage(&self.request.paths, &self.request.triage, progress)?;
        if request.pair_two_runs && self.request.paths.len() == 2 {
            run::pair_two_runs(&mut triage.runs);
        }
        add_suspects(&mut triage, &self.request.waves, request.suspects, progress)?;
        Ok(triage)
    }

    /// Adds the runs of `triage` to its history, if it has one.
    pub fn record(&self, triage: &Triage) -> Result<(), SessionError> {
        if let Some(history) = triage.history.as_ref().filter(|_| !triage.runs.is_empty()) {
            history.record(&triage.runs, &self.request.triage)?;
        }
        Ok(())
    }

    /// Saves a decision on each bucket's undecided line, and tells `saved` the bucket's id and the file. The next triage
    /// obeys them.
    pub fn settle(
        &mut self,
        decisions: &[(String, LineDecision)],
        progress: &Progress,
        saved: impl Fn(&str, &Path),
    ) -> Result<(), SessionError> {
        let before = triage::triage(&self.request.paths, &self.request.triage, progress)?;
        let advice = "to change an earlier decision, edit [settled] in your settings.toml";
        for (id, decision) in decisions {
            let bucket =
                bucket_with_id(id, &before).map_err(|why| SessionError::refusal(format!("{advice}: {why}")))?;
            saved(id, &settle(&before, bucket, *decision, &mut self.request.triage.reading.patterns)?);
        }
        Ok(())
    }

    /// Whether `error` shows that the commit left no runs behind, as when its build fails. A missing baseline is the
    /// user's mistake instead.
    pub fn nothing_ran(&self, error: &SessionError) -> bool {
        match error {
            SessionError::Run(RunError::Missing { path, .. }) => self.request.paths.contains(path),
            SessionError::Run(RunError::NoRuns { paths, .. }) => *paths == self.request.paths,
            _ => false,
        }
    }

    /// The triage's warnings go to `warn` at once, since they may be why the labels then do not fit.
    pub fn score(
        &self,
        request: &ScoreRequest,
        progress: &Progress,
        warn: impl FnMut(&String),
    ) -> Result<ScoreReport, SessionError> {
        let [tree] = &self.request.paths[..] else { return Err(SessionError::refusal("name one regression to score")) };
        let labels = read_labels(&request.labels)?;
        let triage =
            self.triage(&TriageRequest { suspects: RankingEffort::OnlyForRules, pair_two_runs: false }, progress)?;
        triage.all_warnings().for_each(warn);
        Ok(ScoreReport { score: Score::of(&triage, tree, &labels, &request.labels)?, triage })
    }
}

pub fn bucket_with_id<'a>(id: &str, triage: &'a Triage) -> Result<&'a Bucket, SessionError> {
    let advice = "`dvlens triage` lists them, but other --rules can give other ids";
    let bucket = triage.every_bucket().find(|bucket| bucket.id == triage.rules.bucket_of(id));
    bucket.ok_or_else(|| SessionError::refusal(format!("no bucket has the id {id}; {advice}")))
}
