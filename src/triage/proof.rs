//! Decides whether the absence of a bucket proves that it is fixed.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::base::text::counted;
use crate::base::time::Time;
use crate::fingerprint::FailureKind;
use crate::run::{Run, Setup, Verdict, wording};

/// If the failing seeds were not rerun, a bucket is fixed once the passing runs rule out chance with this certainty.
const CERTAINTY: f64 = 0.95;

/// The hash of a seed, because a history holds millions of them. All runs without a seed have the same hash.
type Seed = u64;

fn seed_of(run: &Run) -> Seed {
    FxBuildHasher.hash_one(&run.seed)
}

/// How one test, on one bench and with one set of parameters, did on one night.
#[derive(Clone, Debug, Default)]
struct TestResults {
    /// Sorted.
    passed: Vec<Seed>,
    /// Each seed with the last time that its run reached, if that was read.
    not_passed: Vec<(Seed, Option<Time>)>,
    /// The masked texts of errors that came after a first error.
    later_errors: FxHashSet<String>,
}

/// How each test did on one night.
#[derive(Clone, Debug, Default)]
pub struct NightResults {
    by_name: FxHashMap<Option<String>, BTreeMap<Setup, TestResults>>,
    has_simulated: bool,
}

/// One test's failures in one bucket on one night.
#[derive(Clone, Debug)]
struct TestFailures {
    test: Option<String>,
    setup: Setup,
    /// Each seed with the time of its first error.
    seeds: Vec<(Seed, Option<Time>)>,
    /// How many runs the test had.
    runs: usize,
}

/// A bucket's failures on one night, which a later night must show to be gone.
#[derive(Clone, Debug, Default)]
pub struct BucketFailures {
    tests: Vec<TestFailures>,
    wordings: FxHashSet<String>,
}

/// What counts as having got past a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FixCriterion {
    Passes,
    /// In a bisection other bugs are present, so running past the time of the failure without it counts too.
    GetsFurther,
}

impl NightResults {
    pub fn of(runs: &[Run]) -> NightResults {
        let mut tests = NightResults { has_simulated: runs.iter().any(Run::was_simulated), ..NightResults::default() };
        let mut borrowed = FxHashMap::<(Option<&str>, &Setup), TestResults>::default();
        for run in runs {
            // A log of several tests that failed says nothing of those after the failure.
            let others =
                run.tests.iter().filter(|test| run.verdict == Verdict::Pass && run.test.as_ref() != Some(test));
            for test in [run.test.as_deref()].into_iter().chain(others.map(|test| Some(&**test))) {
                let results = borrowed.entry((test, run.setup())).or_default();
                if run.verdict == Verdict::Pass {
                    results.passed.push(seed_of(run));
                    continue;
                }
                // Time passes in a hang, but the test gets no further.
                let is_hang = run
                    .classification
                    .as_ref()
                    .is_some_and(|classification| classification.evidence.kind == FailureKind::Hang);
                let later = run.later.as_deref();
                results.not_passed.push((
                    seed_of(run),
                    later.and_then(|later| later.last_time).filter(|_| run.was_simulated() && !is_hang),
                ));
                results.later_errors.extend(later.into_iter().flat_map(|later| later.errors.clone()));
            }
        }
        for ((test, setup), mut results) in borrowed {
            results.passed.sort_unstable();
            tests.by_name.entry(test.map(str::to_owned)).or_default().insert(setup.clone(), results);
        }
        tests
    }

    fn results_of(&self, test: &Option<String>, setup: &Setup) -> Option<&TestResults> {
        let setups = self.by_name.get(test)?;
        setups.get(setup).or_else(|| setups.get(setup.counterpart(setups.keys())?))
    }
}

impl BucketFailures {
    /// `runs` are the bucket's, and `night` is how all tests did then.
    pub fn of<'a>(runs: impl Iterator<Item = &'a Run>, night: &NightResults) -> BucketFailures {
        let (mut by_test, mut messages) = (BTreeMap::<_, Vec<_>>::new(), FxHashMap::default());
        for run in runs.filter(|run| !run.is_shared_build()) {
            by_test.entry((&run.test, run.setup())).or_default().push((seed_of(run), run.failure_time()));
            // Runs that share a label have the same words, and masking each would slow a long history.
            if let Some((error, classification)) = run.first_error.as_ref().zip(run.classification.as_ref()) {
                messages.entry(&classification.label).or_insert((&error.msg, run));
            }
        }
        let hits = |((test, setup), seeds): ((&Option<String>, &Setup), Vec<_>)| {
            let runs =
                night.results_of(test, setup).map_or(0, |results| results.passed.len() + results.not_passed.len());
            TestFailures { test: test.clone(), setup: setup.clone(), runs: runs.max(seeds.len()), seeds }
        };
        let wordings = messages.into_values().map(|(message, run)| wording(message, run)).collect();
        BucketFailures { tests: by_test.into_iter().map(hits).collect(), wordings }
    }

    pub fn tests(&self) -> impl Iterator<Item = Option<&str>> {
        self.tests.iter().map(|hits| hits.test.as_deref())
    }

    pub fn wordings(&self) -> impl Iterator<Item = &str> {
        self.wordings.iter().map(String::as_str)
    }

    pub fn proof(&self, criterion: FixCriterion) -> FixEvidence<'_> {
        let tests = self.tests.iter().map(|hits| TestEvidence { hits, open: hits.seeds.clone(), passes: 0 }).collect();
        FixEvidence { failures: self, criterion, tests, has_simulated: false, objection: None }
    }
}

/// The evidence so far that one test no longer fails in this way.
struct TestEvidence<'a> {
    hits: &'a TestFailures,
    /// The seeds that failed, and have not passed since.
    open: Vec<(Seed, Option<Time>)>,
    passes: usize,
}

impl TestEvidence<'_> {
    /// Fisher's exact test: the chance that every failure fell in the earlier runs, if the bug were still as likely.
    fn chance(&self) -> f64 {
        let (hits, runs) = (self.hits.seeds.len(), self.hits.runs);
        (0..hits).map(|nth| (runs - nth) as f64 / (runs + self.passes - nth) as f64).product()
    }

    fn name(&self) -> &str {
        self.hits.test.as_deref().unwrap_or("its test")
    }
}

/// The evidence for a fix from the nights since a bucket was last seen.
pub struct FixEvidence<'a> {
    failures: &'a BucketFailures,
    criterion: FixCriterion,
    tests: Vec<TestEvidence<'a>>,
    has_simulated: bool,
    /// The test that speaks against a fix in the latest night, and the reason.
    objection: Option<(usize, &'static str)>,
}

impl FixEvidence<'_> {
    /// Adds one more night on which the bucket was not seen.
    pub fn add(&mut self, night: &NightResults) {
        (self.has_simulated, self.objection) = (self.has_simulated || night.has_simulated, None);
        for (at, test) in self.tests.iter_mut().enumerate() {
            let Some(results) = night.results_of(&test.hits.test, &test.hits.setup) else { continue };
            if !results.later_errors.is_disjoint(&self.failures.wordings) {
                self.objection = Some((at, "still has this error, after another one"));
                (test.open, test.passes) = (test.hits.seeds.clone(), 0);
                continue;
            }
            test.passes += results.passed.len();
            test.open.retain(|&(seed, failed_at)| {
                let gets_further = |now: Option<Time>| {
                    self.criterion == FixCriterion::GetsFurther && failed_at.is_some() && now > failed_at
                };
                let mut reruns = results.not_passed.iter().filter(|(other, _)| *other == seed).peekable();
                if reruns.peek().is_none() {
                    return results.passed.binary_search(&seed).is_err();
                }
                let stops_short = !reruns.all(|&(_, now)| gets_further(now));
                self.objection = self.objection.or(stops_short.then_some((at, "did not pass with a seed that failed")));
                stops_short
            });
        }
    }

    fn open_tests(&self) -> impl Iterator<Item = &TestEvidence<'_>> {
        self.tests.iter().filter(|test| !test.open.is_empty())
    }

    pub fn proves_a_fix(&self) -> bool {
        let is_no_chance = || {
            self.open_tests().all(|test| test.passes > 0)
                && self.open_tests().map(TestEvidence::chance).product::<f64>() <= 1.0 - CERTAINTY
        };
        self.has_simulated && self.objection.is_none() && (self.open_tests().next().is_none() || is_no_chance())
    }

    /// Why the fix is not proven, as a phrase.
    pub fn why_unproven(&self) -> String {
        match (self.objection, self.open_tests().min_by_key(|test| test.passes)) {
            (Some((at, objection)), _) => format!("{} {objection}", self.tests[at].name()),
            (None, Some(test)) if test.passes == 0 => format!("{} has not passed since", test.name()),
            (None, Some(_)) => {
                let passes = counted(self.open_tests().map(|test| test.passes).sum(), "other passing run");
                format!("the seeds that failed were not rerun, and {passes} could be chance")
            }
            (None, None) => "nothing was simulated".to_owned(),
        }
    }
}
