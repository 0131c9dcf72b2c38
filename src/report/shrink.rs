//! The progress and the result of shrinking a failure.

use std::borrow::Cow;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::replay::{explained, link_text};
use super::write_lines;
use crate::base::text::counted;
use crate::base::time::grouped;
use crate::replay::shrink::{
    Checker, Obstacle, Repro, ReproOutcome, ShrinkEnd, ShrinkProgress, ShrinkStage, Shrinking, TESTBENCH,
};
use crate::replay::{Outcome, Plan, ReplayVerdict};
use crate::session::json::Ns;

const SHOWN_LINKS: usize = 8;

pub fn status_line(status: &ShrinkProgress) -> String {
    let doing = match status.stage {
        ShrinkStage::Building => "building",
        ShrinkStage::Confirming => "replaying the whole recording",
        ShrinkStage::Guessing => "dropping the start",
        ShrinkStage::Dropping => "dropping cycles",
        ShrinkStage::Holding => "holding inputs",
        ShrinkStage::Simplifying => "simplifying values",
        ShrinkStage::Writing => "writing the repro",
    };
    let Some(best) = &status.best else { return doing.to_owned() };
    let (best, before) = (grouped(&best.cycles), grouped(&status.cycles_before));
    format!("{doing}: best {best} of {before} cycles, {}", counted(status.trials, "trial"))
}

fn departure(verdict: &ReplayVerdict) -> Option<String> {
    let first = verdict.departures.first()?;
    let (port, time, got, expected) = (&first.port, first.time, &first.got, &first.expected);
    Some(format!("The replay diverges from the recording at {time}, where {port} is {got} and not {expected}."))
}

pub fn obstacle_text(obstacle: &Obstacle, verdict: &ReplayVerdict) -> String {
    match obstacle {
        Obstacle::NoError if verdict.departures.is_empty() => "the replay logs no error; give the good \
            build (--good-rtl, --good-define, --good-undefine), a testbench that checks (--command), or a pattern for the failure's message (--fail)"
            .to_owned(),
        Obstacle::NoError => "the replay has no error; check the RTL, the defines and the parameters".to_owned(),
        Obstacle::NoDifference => "the replay has no error, and the good build has the same outputs".to_owned(),
        Obstacle::FailsAfterDeparting(failure) => format!(
            "the replay fails only after it has diverged from the recording ({}); --bucket {} shrinks that failure anyway",
            failure.message, failure.bucket
        ),
        Obstacle::OtherBucket(failure) => {
            format!("the replay's first failure is in bucket {}: {}", failure.bucket, failure.message)
        }
        Obstacle::GoodBuildFails(why) => format!("the good build does not pass this recording either: {why}"),
    }
}

pub fn headline(shrinking: &Shrinking) -> String {
    let repro = match &shrinking.repro {
        Ok(repro) => repro,
        Err(obstacle) => return format!("not reproduced: {}", obstacle_text(obstacle, &shrinking.verdict)),
    };
    let (before, after) = (grouped(&shrinking.cycles_before), counted(repro.best.cycles as usize, "cycle"));
    let confidence = if repro.is_confirmed() { "confirmed" } else { "unconfirmed" };
    format!("{confidence}: {before} cycles shrunk to {after} in {}", counted(shrinking.trials, "trial"))
}

fn stimulus(plan: &Plan) -> Vec<String> {
    let mut links: Vec<_> = plan.chain.iter().take(SHOWN_LINKS).map(link_text).collect();
    links.extend((plan.chain.len() > SHOWN_LINKS).then(|| format!("and {} more", plan.chain.len() - SHOWN_LINKS)));
    let held: Vec<_> = plan.driven().filter(|(_, port)| port.hold.is_some()).map(|(_, port)| &*port.name).collect();
    let held = (!held.is_empty()).then(|| format!("Held constant: {}.", held.join(", ")));
    [format!("Kept from the recording: {}.", links.join("; "))].into_iter().chain(held).collect()
}

fn confidence(repro: &Repro) -> Vec<String> {
    let end = match repro.end {
        ShrinkEnd::Finished => None,
        ShrinkEnd::OutOfTrials => Some("The search ran out of trials; shrink the plan again, or raise --trials."),
        ShrinkEnd::Stopped => Some("The search was stopped, and this is the best so far; shrink the plan to go on."),
    };
    let good = match repro.passes_on_good_build {
        true => "The good build passes it.",
        false => "No good build was given, so the failure could be due to inputs that the design need not accept.",
    };
    let proof = match &repro.proof {
        ReproOutcome::Fails => format!("{TESTBENCH} was built with the RTL alone, and fails."),
        ReproOutcome::DoesNotFail(why) => format!("{TESTBENCH} does not show the failure with the RTL alone: {why}"),
        ReproOutcome::NotTried => format!("{TESTBENCH} has not been run."),
    };
    let unfaithful = "The recorded run may have failed differently; --bucket ID says which failure it had.";
    end.into_iter()
        .chain([good])
        .chain((!repro.is_recorded_failure).then_some(unfaithful))
        .map(str::to_owned)
        .chain([proof])
        .collect()
}

/// The lines that follow the headline.
pub fn remarks(shrinking: &Shrinking) -> Vec<String> {
    let mut lines = Vec::new();
    if let Ok(repro) = &shrinking.repro {
        let failure = &repro.failure;
        let source = failure.source.as_ref().map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
        lines.push(format!("Bucket {}: {}{source}", failure.bucket, failure.message));
        lines.extend(repro.failing_cycle.map(|cycle| format!("The recording fails in cycle {}.", grouped(&cycle))));
        lines.extend(stimulus(&repro.best.plan).into_iter().chain(confidence(repro)));
    }
    lines.extend(departure(&shrinking.verdict));
    lines.extend(shrinking.verdict.doubts().into_iter().flat_map(explained));
    lines
}

pub fn files_written(repro: &Repro) -> String {
    let files: Vec<_> = repro.files.iter().map(|file| file.to_string_lossy()).collect();
    format!("Wrote {}.", files.join(", "))
}

pub fn write_text(out: &mut impl Write, shrinking: &Shrinking) -> io::Result<()> {
    let files = shrinking.repro.as_ref().ok().map(files_written);
    let lines = [headline(shrinking)].into_iter().chain(remarks(shrinking)).chain(files);
    write_lines(out, lines.collect::<Vec<_>>().iter().flat_map(|text| text.lines()))
}

#[derive(Serialize, JsonSchema)]
pub struct ShrinkReport<'a> {
    /// How the whole replay compares with the recording, up to the failure.
    outcome: Outcome,
    /// Whether there was a failure to shrink.
    reproduced: bool,
    /// Why there was none.
    reason: Option<String>,
    departure: Option<FirstDeparture<'a>>,
    /// Rising edges of the fastest clock. With no clock, the times at which an input changes.
    cycles_before: u64,
    cycles_after: Option<u64>,
    /// The cycle in which the recording fails, if the log shows it.
    failing_cycle: Option<usize>,
    bucket: Option<&'a str>,
    message: Option<&'a str>,
    checker: Option<Checker>,
    /// How many candidates were simulated.
    trials: usize,
    /// Whether a good build passes the result, and the failure is known to be the recorded one.
    confirmed: bool,
    /// Whether `repro.sv` failed with only the RTL; null if it was not run.
    repro_fails: Option<bool>,
    end: Option<ShrinkEnd>,
    /// What was written.
    files: Vec<Cow<'a, str>>,
}

#[derive(Serialize, JsonSchema)]
struct FirstDeparture<'a> {
    port: &'a str,
    time_ns: Ns,
}

impl ShrinkReport<'_> {
    pub fn of(shrinking: &Shrinking) -> ShrinkReport<'_> {
        let (repro, verdict) = (shrinking.repro.as_ref().ok(), &shrinking.verdict);
        ShrinkReport {
            outcome: verdict.outcome(),
            reproduced: repro.is_some(),
            reason: shrinking.repro.as_ref().err().map(|obstacle| obstacle_text(obstacle, verdict)),
            departure: verdict.departures.first().map(|it| FirstDeparture { port: &it.port, time_ns: Ns(it.time) }),
            cycles_before: shrinking.cycles_before,
            cycles_after: repro.map(|repro| repro.best.cycles),
            failing_cycle: repro.and_then(|repro| repro.failing_cycle),
            bucket: repro.map(|repro| &*repro.failure.bucket),
            message: repro.map(|repro| &*repro.failure.message),
            checker: repro.map(|repro| repro.failure.checker),
            trials: shrinking.trials,
            confirmed: repro.is_some_and(Repro::is_confirmed),
            repro_fails: repro
                .filter(|repro| repro.proof != ReproOutcome::NotTried)
                .map(|repro| repro.proof == ReproOutcome::Fails),
            end: repro.map(|repro| repro.end),
            files: repro.iter().flat_map(|repro| &repro.files).map(|file| file.to_string_lossy()).collect(),
        }
    }
}
