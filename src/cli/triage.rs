//! `dvlens triage`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::front::{self, OutputFormat, cannot_write};
use super::options::{RankingArgs, TriageArgs};
use super::{Conclusion, Front, plots};
use crate::base::text::printable;
use crate::config::LineDecision;
use crate::io::{OutputKind, destination, refuse_input};
use crate::report::triage as forms;
use crate::rules::parse_id;
use crate::run::Verdict;
use crate::session::{
    Bisection, BucketInFull, RankingEffort, Session, SessionError, TriageRequest, WaveOptions, bucket_with_id,
};
use crate::triage::{Presence, Triage, TriageOptions};

#[derive(clap::Args)]
pub struct Args {
    /// Regression trees, run folders, logs, sidecars or records
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    judging: TriageArgs,
    /// Add tonight's runs to the history
    #[arg(long, requires = "history")]
    record: bool,
    /// Show this bucket in full: why its runs are together, its proposals and its raw lines
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    bucket: Option<String>,
    /// Exit for `git bisect run`: 1 if this bucket is present, 0 if it is absent, 125 if the runs do not show which
    #[arg(long, value_name = "ID", value_parser = parse_id, conflicts_with_all = ["bucket", "record"])]
    bisect: Option<String>,
    /// Decide whether this bucket's undecided line is a failure, as ID=harmless or ID=failure. The choice is saved in
    /// your settings
    #[arg(long, value_name = "ID=DECISION", value_parser = parse_settlement)]
    settle: Vec<(String, LineDecision)>,
    /// List every file that looks like a log but is not a run, and why
    #[arg(long, conflicts_with_all = ["bucket", "bisect"])]
    left_out: bool,
    /// Also write the report as Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write each run as a JUnit test case
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the report as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also draw each failing run's curves to a PNG in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// Compare every failing run's waveform with its reference run's, to find buckets that have two causes
    #[arg(long, requires = "baseline")]
    suspects: bool,
    #[command(flatten)]
    ranking: RankingArgs,
}

/// Prints the warnings too. The result is never freed, which for a million runs would take longer than printing them.
pub fn read(session: &Session, suspects: RankingEffort) -> Result<&'static Triage, SessionError> {
    let request = TriageRequest { suspects, pair_two_runs: false };
    let doing =
        if suspects == RankingEffort::AllPairs { "reading runs and comparing waveforms" } else { "reading runs" };
    let triage = front::with_progress(doing, |progress| session.triage(&request, progress))?;
    triage.all_warnings().for_each(front::warn);
    Ok(Box::leak(Box::new(triage)))
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn grow_heap_in_steps(_: &TriageOptions) {}

/// glibc otherwise grows each thread's heap a page at a time, with a system call that stalls the other threads.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn grow_heap_in_steps(options: &TriageOptions) {
    use std::ffi::c_int;
    const M_TOP_PAD: c_int = -2;
    #[allow(unsafe_code)]
    // SAFETY: this is its signature in malloc.h, and it takes no pointer.
    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    // A list that is larger than the step goes back to the system when it is freed. That saves a third of the memory
    // for a million records, but each night of a history would have to ask for it again.
    mallopt(M_TOP_PAD, if options.history.is_some() { 64 << 20 } else { 1 << 20 });
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let mut options = args.judging.options()?;
    options.tonight.will_record = args.record;
    let waves = WaveOptions { ranking: args.ranking.options(), ..WaveOptions::default() };
    let effort = if args.suspects { RankingEffort::AllPairs } else { RankingEffort::Usual };
    let time_unit = options.reading.time_unit;
    grow_heap_in_steps(&options);
    let mut session = Session::of_paths(&args.paths, options, waves);
    if !args.settle.is_empty() {
        let saved =
            |id: &str, file: &Path| front::notify(format_args!("saved the decision on {id} in {}", file.display()));
        front::with_progress("reading runs", |progress| session.settle(&args.settle, progress, saved))?;
    }
    let triage = match (read(&session, effort), &args.bisect) {
        (Err(error), Some(id)) if session.nothing_ran(&error) => {
            return bisect(id, (Presence::Untestable, error.to_string()), front);
        }
        (triage, _) => triage?,
    };
    ensure_outputs_are_free(args, triage)?;
    if args.record {
        session.record(triage)?;
    }
    save(OutputKind::MarkdownReport, args.markdown.as_deref(), || Ok(forms::markdown::render(triage)))?;
    save(OutputKind::JunitReport, args.junit.as_deref(), || Ok(forms::junit::render(triage)?))?;
    save(OutputKind::HtmlReport, args.html.as_deref(), || Ok(plots::html_report(triage, time_unit)))?;
    if let Some(folder) = &args.plots {
        plots::write_files(folder, triage, time_unit)?;
    }
    match (&args.bisect, &args.bucket) {
        (Some(id), _) => bisect(id, triage.presence(id), front),
        (_, Some(id)) => show_bucket(id, triage, front),
        _ if args.left_out && front.format == OutputFormat::Text => {
            forms::text::write_left_out(&mut front.out, triage)?;
            conclusion(triage)
        }
        _ => show(triage, front),
    }
}

fn parse_settlement(text: &str) -> Result<(String, LineDecision), String> {
    let (id, decision) = text.split_once('=').ok_or("write it as ID=harmless or ID=failure")?;
    Ok((parse_id(id).map_err(|problem| problem.to_string())?, decision.parse()?))
}

pub fn show(triage: &Triage, front: &mut Front) -> anyhow::Result<Conclusion> {
    match front.format {
        OutputFormat::Text => forms::text::write(&mut front.out, triage),
        OutputFormat::Json => forms::write_json(&mut front.out, triage),
    }?;
    conclusion(triage)
}

fn conclusion(triage: &Triage) -> anyhow::Result<Conclusion> {
    let is_red = !triage.buckets.is_empty()
        || triage.running.iter().any(|run| run.verdict == Verdict::Fail)
        || triage.left_out.iter().any(|file| file.reports_a_failed_run());
    ensure!(is_red || !triage.runs.is_empty(), "no run has ended yet");
    Ok(Conclusion::clean_if(!is_red))
}

fn show_bucket(id: &str, triage: &Triage, front: &mut Front) -> anyhow::Result<Conclusion> {
    let bucket = bucket_with_id(id, triage)?;
    front.print(&BucketInFull::of(bucket, triage), |out, _| forms::text::write_bucket(out, triage, bucket))?;
    Ok(Conclusion::clean_if(bucket.runs.is_empty()))
}

fn bisect(id: &str, (presence, why): (Presence, String), front: &mut Front) -> anyhow::Result<Conclusion> {
    let (word, conclusion) = match presence {
        Presence::Present => ("present", Conclusion::FailuresOrDifferences),
        Presence::Absent => ("absent", Conclusion::NothingWrong),
        Presence::Untestable => ("untestable", Conclusion::Untestable),
        Presence::Unknown => anyhow::bail!("cannot tell whether {id} is absent: {why}"),
    };
    let result = Bisection { id, presence: word, why: &why };
    front.print(&result, |out, _| writeln!(out, "{id} is {word}: {}", printable(&why)))?;
    Ok(conclusion)
}

fn save(kind: OutputKind, path: Option<&Path>, render: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<()> {
    let Some(path) = path else { return Ok(()) };
    kind.write(path, render()?.as_bytes()).with_context(|| cannot_write(path))
}

/// Checks every report's path before any is written.
fn ensure_outputs_are_free(args: &Args, triage: &Triage) -> anyhow::Result<()> {
    let (TriageArgs { rules, reading, .. }, mut taken) = (&args.judging, Vec::new());
    let reports = [
        (OutputKind::MarkdownReport, &args.markdown),
        (OutputKind::JunitReport, &args.junit),
        (OutputKind::HtmlReport, &args.html),
    ];
    for (kind, out) in reports {
        let Some(out) = out else { continue };
        let file = destination(out);
        // Looking at a million files over NFS would take minutes.
        let alike = triage.inputs().filter(|input| [out.extension(), file.extension()].contains(&input.extension()));
        refuse_input(out, alike.chain(rules).chain(&reading.files())).with_context(|| cannot_write(out))?;
        kind.check(out).with_context(|| cannot_write(out))?;
        let file = Some(file).filter(|_| out.is_file() || !out.exists());
        ensure!(file.is_none() || !taken.contains(&file), "two reports would be written to {}", out.display());
        taken.push(file);
    }
    Ok(())
}
