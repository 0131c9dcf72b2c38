//! Whether one bucket is present at a commit, for `git bisect run`.

use super::Triage;
use crate::fingerprint::Kind;
use crate::portable::text::counted;
use crate::run::{Run, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    Absent,
    /// These runs cannot show either.
    Untestable,
    /// The id may mean nothing under these rules, so its absence proves nothing.
    Unknown,
}

impl Triage {
    /// With the reason, as a phrase.
    pub fn presence(&self, id: &str) -> (Presence, String) {
        let id = self.rules.bucket_of(id);
        let tonight = || self.runs.iter().chain(&self.running);
        let failed = self.runs.iter().chain(self.running.iter().filter(|run| run.verdict == Verdict::Fail));
        let hits = failed.filter(|run| run.bucket() == Some(id)).count();
        if hits > 0 {
            return (Presence::Present, format!("{} of {}", hits, counted(tonight().count(), "run")));
        }
        let tests = self.tests_that_showed(id);
        let has_reference = self.baseline.is_some() || self.history.is_some();
        if tests.is_none() && has_reference {
            let why = "no failure in the baseline or the history has this id under these rules";
            return (Presence::Unknown, why.to_owned());
        }
        let tests = tests.unwrap_or_default();
        let matters = |run: &&Run| tests.is_empty() || run.is_shared_build() || tests.contains(&run.test.as_deref());
        if let Some(run) = self.running.iter().find(matters) {
            return (Presence::Untestable, format!("{} is still running", run.path.display()));
        }
        let was_cut_off = |kind: Kind| !matches!(kind, Kind::Check | Kind::Assertion | Kind::Hang);
        let mut kinds =
            self.runs.iter().filter(matters).filter_map(|run| Some((run, run.place.as_ref()?.evidence.kind)));
        if let Some((run, kind)) = kinds.find(|(_, kind)| was_cut_off(*kind)) {
            return (Presence::Untestable, format!("{} could not show it ({})", run.path.display(), kind.name()));
        }
        let ran = |test: &Option<&str>| self.runs.iter().flat_map(Run::test_names).any(|name| name == *test);
        if let Some(test) = tests.iter().find(|test| !ran(test)) {
            return (Presence::Untestable, format!("{} did not run", test.unwrap_or("its test")));
        }
        let runs = counted(self.runs.len(), "run");
        match self.buckets.len() {
            0 => (Presence::Absent, format!("{runs} passed")),
            _ if has_reference => (Presence::Absent, format!("the failures among {runs} are in other buckets")),
            // Without rules an id depends on the failure alone. With them, it may be this failure's under other rules.
            _ if self.rules.text.is_empty() => (
                Presence::Absent,
                format!(
                    "the failures among {runs} have other ids; give a bad run as --baseline to have this id checked"
                ),
            ),
            _ => (
                Presence::Unknown,
                "other failures are here, and these rules may have changed its id; give a bad run as --baseline"
                    .to_owned(),
            ),
        }
    }

    /// The tests in which the baseline, or else the last night with this bucket, hit it.
    fn tests_that_showed(&self, id: &str) -> Option<Vec<Option<&str>>> {
        let mut own = self.baseline.iter().flatten().filter(|run| run.bucket() == Some(id)).peekable();
        if own.peek().is_some() {
            let mut tests: Vec<_> = own.filter(|run| !run.is_shared_build()).map(|run| run.test.as_deref()).collect();
            tests.sort_unstable();
            tests.dedup();
            return Some(tests);
        }
        let mut sightings = self.history.as_ref()?.nights.iter().rev().flat_map(|night| night.sightings.iter());
        Some(sightings.find(|seen| seen.bucket.id == id)?.tests.iter().map(Option::as_deref).collect())
    }
}
