//! Gives a run its verdict from the evidence of all its files.

use std::sync::Arc;

use super::evidence::{CauseRank, FileEvidence, FirstError, RunEnd};
use crate::base::time::{Stamp, Time, Timescale};
use crate::log::MessageRole;
use crate::run::discover::layout::RunFiles;
use crate::run::discover::names::FileKind;
use crate::run::framework::{CaseOutcome, Framework};
use crate::run::identity::{self, Identity, NameSource, Setup};
use crate::run::{ReadOptions, Run, Verdict};

/// The index of the file that decided a verdict, and the deciding line.
type DecidingLine = (usize, Option<Box<FirstError>>);

impl Run {
    pub(in crate::run) fn judge(group: RunFiles, options: &ReadOptions) -> Run {
        let mut run = Run::unjudged(&group);
        run.identify(&group);
        let mut files = group.files;
        let unit = options.time_unit.or(files.iter().find_map(|file| file.precision));
        (run.time_unit, run.revision) = (unit, files.first().and_then(|file| file.revision));
        for (label, &count) in files.iter().flat_map(|file| &file.waived) {
            // A log and its sidecar hold the same messages.
            run.waived.entry(label.clone()).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        let (verdict, quoted) = run.decide(&mut files);
        if let Some((at, line)) = quoted {
            (run.first_error, run.error_context) = (line, files[at].error_context.take());
        }
        run.verdict = verdict;
        run.gather_fields(files);
        run
    }

    fn decide(&mut self, files: &mut [FileEvidence]) -> (Verdict, Option<DecidingLine>) {
        let was_simulated = files.iter().any(|file| file.end == RunEnd::Reached || file.has_messages);
        let counted = files.iter().enumerate().filter(|(_, file)| !(was_simulated && file.is_build_noise()));
        let failures = counted.filter_map(|(at, file)| Some((at, file.failure.as_deref()?)));
        let failure =
            failures.reduce(|known, other| if precedes(other.1, known.1, self.time_unit) { other } else { known });
        let kills = files.iter().enumerate().filter_map(|(at, file)| Some((at, file.kill.as_deref()?)));
        let kill = kills.min_by_key(|(_, kill)| kill.comp.as_deref() == Some("signal")).map(|(at, _)| at);
        // After a kill, a complaint from make or the scheduler about the exit status is only a consequence.
        if let Some((at, _)) = failure.filter(|(_, failure)| kill.is_none() || failure.rank() < CauseRank::Trailer) {
            return (Verdict::Fail, Some((at, files[at].failure.take())));
        }
        if let Some(at) = kill {
            return (Verdict::Incomplete, Some((at, files[at].kill.take())));
        }
        if let Some(why) = why_incomplete(files) {
            let is_open =
                |file: &FileEvidence| !matches!(file.end, RunEnd::Reached | RunEnd::Premature | RunEnd::OutOfEvents);
            self.may_be_running = files.iter().any(|file| file.is_recent) && files.iter().all(is_open);
            self.shortfall = Some(why.to_owned());
            return (Verdict::Incomplete, None);
        }
        let has_verdict = |file: &FileEvidence| {
            file.has_verdict
                || file.outcome().is_some()
                || file.kind == FileKind::Sidecar && file.end == RunEnd::Reached
        };
        let is_undecided = |file: &FileEvidence| {
            file.undecided.is_some() && (file.shows_simulation() || file.kind == FileKind::Log && !file.built)
        };
        match files.iter().position(is_undecided) {
            Some(at) if !files.iter().enumerate().any(|(other, file)| other != at && has_verdict(file)) => {
                (Verdict::Incomplete, Some((at, files[at].undecided.take())))
            }
            _ => (Verdict::Pass, None),
        }
    }

    /// A sidecar knows more about the same error than the log does, so its fields win.
    fn gather_fields(&mut self, files: Vec<FileEvidence>) {
        let Some(error) = &self.first_error else { return };
        let fields = &mut self.error_context.get_or_insert_default().fields;
        for file in files {
            let is_same_error =
                file.kind == FileKind::Sidecar && file.failure.is_some_and(|other| other.id == error.id);
            if let Some(better) = file.error_context.filter(|_| is_same_error) {
                let known = std::mem::replace(fields, better.fields);
                fields.fill_from(known);
            }
            fields.fill_from(file.identity.settings);
        }
    }

    fn identify(&mut self, group: &RunFiles) {
        let identities = || group.files.iter().map(|file| &file.identity);
        let best = |field: fn(&Identity) -> Option<&(NameSource, String)>| {
            identities().filter_map(field).min_by_key(|named| named.0).map(|named| named.1.clone())
        };
        (self.test, self.seed) = (best(|known| known.test.as_ref()), best(|known| known.seed.as_ref()));
        let [bench, parameters] = [|known: &Identity| known.bench.clone(), |known: &Identity| known.parameters.clone()]
            .map(|field| identities().find_map(field));
        self.setup = (bench.is_some() || parameters.is_some())
            .then(|| Arc::new(Setup { bench, parameters, location: Vec::new() }));
        self.states_test = self.test.is_some();
        self.tests = group.files.first().map(|file| file.identity.tests.clone()).unwrap_or_default();
        if self.test.is_some() && self.seed.is_some() {
            return;
        }
        let named = identities().find_map(|known| identity::split_seed(known.run.as_deref()?));
        let (test, seed) = match named.filter(|(test, _)| !test.is_empty() && *test != "run") {
            Some((test, seed)) => (Some(test.to_owned()), Some(seed.to_owned())),
            None => identity::from_path(group.main()),
        };
        // A number at the end of the test's own name is not a seed.
        let is_in_name = |seed: &String| {
            let (stated, spelt) = (self.test.as_deref().and_then(identity::split_seed), test.as_deref());
            stated.is_some_and(|(name, number)| Some(name) == spelt && number == seed)
        };
        self.seed = self.seed.take().or(seed.filter(|seed| !is_in_name(seed)));
        self.test = self.test.take().or(test);
    }
}

/// Whether `other`, from a later file of the run, explains its failure better than `known`.
fn precedes(other: &FirstError, known: &FirstError, unit: Option<Timescale>) -> bool {
    // A build or licence error comes before any simulation.
    let stage = |error: &FirstError| {
        (error.rank(), !matches!(error.role, MessageRole::Build | MessageRole::Licence), error.stamp.is_none())
    };
    if stage(other) != stage(known) {
        return stage(other) < stage(known);
    }
    let times = match (other.stamp, known.stamp, unit) {
        (Some(Stamp::Bare(other)), Some(Stamp::Bare(known)), _) => (Time(other), Time(known)),
        (Some(Stamp::Absolute(other)), Some(Stamp::Absolute(known)), _) => (other, known),
        (Some(other), Some(known), Some(unit)) => (other.resolve(unit), known.resolve(unit)),
        // Without a unit the two times cannot be compared, so the main log wins.
        _ => return false,
    };
    (times.0, other.role != MessageRole::Assertion) < (times.1, known.role != MessageRole::Assertion)
}

/// Why a run with no failure still did not pass.
fn why_incomplete(files: &[FileEvidence]) -> Option<&'static str> {
    let ends = || files.iter().map(|file| file.end);
    let main = ends().next().unwrap_or_default();
    // A script's report may describe another run of the same name, so it cannot pass a log that was cut short.
    let is_passed_by_framework = |at: usize, file: &FileEvidence| {
        file.case.as_ref().is_some_and(|case| {
            case.outcome == Some(CaseOutcome::Passed) && (at == 0 || case.framework != Framework::Junit)
        })
    };
    let sidecar_is = |end| files.iter().any(|file| file.kind == FileKind::Sidecar && file.end == end);
    if files.iter().any(|file| file.unread.is_some()) {
        Some("a file could not be read to its end")
    } else if files.iter().enumerate().any(|(at, file)| is_passed_by_framework(at, file)) {
        None
    } else if files[0].kind == FileKind::Missing {
        Some("the job left no log")
    } else if files.iter().all(|file| file.kind == FileKind::Results) {
        Some("the result file gives no result")
    } else if main == RunEnd::Premature || sidecar_is(RunEnd::Premature) {
        Some("the simulator stopped before the test concluded")
    } else if main == RunEnd::Reached || (main != RunEnd::Unconcluded && sidecar_is(RunEnd::Reached)) {
        None
    } else if main == RunEnd::OutOfEvents {
        Some("the simulation ran out of events with no $finish and no verdict")
    } else if main == RunEnd::Unknown
        && files.iter().any(|file| file.built)
        && !files.iter().any(FileEvidence::shows_simulation)
    {
        Some("built but never simulated")
    } else {
        Some("the log stops before the run ends")
    }
}
