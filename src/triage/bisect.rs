//! Decides whether one bucket is present at a commit, for `git bisect run`.

use std::borrow::Cow;

use super::Triage;
use super::proof::{BucketFailures, FixCriterion, NightResults};
use super::trend::find_later_errors;
use crate::base::text::counted;
use crate::fingerprint::FailureKind;
use crate::io::Progress;
use crate::run::{Run, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    Absent,
    /// These runs show neither that it is present nor that it is absent.
    Untestable,
    /// The id may mean nothing under these rules, so its absence proves nothing.
    Unknown,
}

impl Triage {
    /// Also returns the reason, as a phrase.
    pub fn presence(&self, id: &str) -> (Presence, String) {
        let id = self.rules.bucket_of(id);
        let tonight = || self.runs.iter().chain(&self.running);
        let failed = self.runs.iter().chain(self.running.iter().filter(|run| run.verdict == Verdict::Fail));
        let hits = failed.filter(|run| run.bucket() == Some(id)).count();
        if hits > 0 {
            return (Presence::Present, format!("{} of {}", hits, counted(tonight().count(), "run")));
        }
        let earlier = self.failures_with(id);
        if earlier.is_none() && (self.baseline.is_some() || self.history.is_some()) {
            let why = "no failure in the baseline or the history has this id under these rules";
            return (Presence::Unknown, why.to_owned());
        }
        let tests: Vec<_> = earlier.iter().flat_map(|failures| failures.tests()).collect();
        let matters = |run: &&Run| tests.is_empty() || run.is_shared_build() || tests.contains(&run.test.as_deref());
        if let Some(run) = self.running.iter().find(matters) {
            return (Presence::Untestable, format!("{} is still running", run.path.display()));
        }
        let was_cut_off =
            |kind: FailureKind| !matches!(kind, FailureKind::Check | FailureKind::Assertion | FailureKind::Hang);
        let mut kinds =
            self.runs.iter().filter(matters).filter_map(|run| Some((run, run.classification.as_ref()?.evidence.kind)));
        if let Some((run, kind)) = kinds.find(|(_, kind)| was_cut_off(*kind)) {
            return (Presence::Untestable, format!("{} could not show it ({})", run.path.display(), kind.name()));
        }
        let runs = counted(self.runs.len(), "run");
        let mut proof = earlier.as_ref().map(|failures| failures.proof(FixCriterion::GetsFurther));
        if let Some(proof) = &mut proof {
            let mut runs = self.runs.clone();
            if let Err(stopped) = find_later_errors(&mut runs, earlier.as_deref().into_iter(), &Progress::default()) {
                return (Presence::Untestable, stopped.to_string());
            }
            proof.add(&NightResults::of(&runs));
        }
        let advice = "give a bad run as --baseline";
        match proof {
            Some(proof) if !proof.proves_a_fix() => (Presence::Untestable, proof.why_unproven()),
            _ if self.buckets.is_empty() => (Presence::Absent, format!("{runs} passed")),
            Some(_) => (Presence::Absent, format!("the failures among {runs} are in other buckets")),
            // Without rules an id depends only on the failure. With rules, another failure here may have had this id
            // before.
            None if self.rules.text.is_empty() => {
                (Presence::Untestable, format!("other failures among {runs} may hide it; {advice}"))
            }
            None => (
                Presence::Unknown,
                format!("other failures are here, and these rules may have changed its id; {advice}"),
            ),
        }
    }

    /// The bucket's runs in the baseline, or else on the last night that had it.
    fn failures_with(&self, id: &str) -> Option<Cow<'_, BucketFailures>> {
        let baseline = self.baseline.as_deref().unwrap_or_default();
        let mut own = baseline.iter().filter(|run| run.bucket() == Some(id)).peekable();
        if own.peek().is_some() {
            return Some(Cow::Owned(BucketFailures::of(own, &NightResults::of(baseline))));
        }
        let mut sightings = self.history.as_ref()?.nights.iter().rev().flat_map(|night| night.sightings.iter());
        Some(Cow::Borrowed(&sightings.find(|seen| seen.bucket.id == id)?.failures))
    }
}
