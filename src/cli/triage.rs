//! `dvlens triage`.

use std::fs::Metadata;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use regex::bytes::Regex;

use super::front::{self, Format};
use super::options::ranking::RankingArgs;
use super::{Finding, Front, plots};
use crate::base::text::printable;
use crate::base::time::Timescale;
use crate::config::{self, ConfigError, Decision, OutputKind, Settings, line_pattern};
use crate::log::waiver::Waivers;
use crate::report::{self, triage as forms};
use crate::rules::{Rules, parse_id};
use crate::run::{Patterns, Run, RunError, Verdict, Warnings};
use crate::session::{Effort, Request, WaveOptions, add_suspects, settle};
use crate::triage::{self, Bucket, Options, Presence, Tonight, Triage, night_name};

#[derive(clap::Args)]
pub struct Args {
    /// Regression trees, run folders, logs, sidecars or records
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    judging: Judging,
    /// Add tonight's runs to the history
    #[arg(long, requires = "history")]
    record: bool,
    /// Show this bucket in full: why its runs are together, its proposals and its raw lines
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    bucket: Option<String>,
    /// Exit for `git bisect run`: 1 if this bucket is present, 0 if it is absent, 125 if the runs cannot tell
    #[arg(long, value_name = "ID", value_parser = parse_id, conflicts_with_all = ["bucket", "record"])]
    bisect: Option<String>,
    /// Decide this bucket's undecided line for good, as ID=harmless or ID=failure; the choice is saved in your settings
    #[arg(long, value_name = "ID=DECISION", value_parser = parse_settlement)]
    settle: Vec<(String, Decision)>,
    /// List every file that looks like a log and is no run, and why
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
    /// Compare every failing run's waveform with its twin's, however many, to find buckets that hide two causes
    #[arg(long, requires = "baseline")]
    suspects: bool,
    #[command(flatten)]
    ranking: RankingArgs,
}

/// The options that the screen shares.
#[derive(Clone, Default, clap::Args)]
pub struct Judging {
    /// An earlier regression, or its records: marks buckets as new, known or fixed, and finds each failing run's good twin
    #[arg(long, value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    /// A folder of recorded nights: adds trends, and marks buckets as new, known or fixed if there is no baseline
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// Tonight's name in the history [default: today's date]
    #[arg(long, value_name = "NAME", value_parser = night_name, requires = "history")]
    pub night: Option<String>,
    /// A rules.yaml with your own fingerprints, titles, merges and owners
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

/// The options that decide a run's verdict.
#[derive(Clone, Default, clap::Args)]
pub struct Reading {
    /// The unit of times that a log prints as bare numbers, such as 1ps
    #[arg(long, value_name = "UNIT")]
    pub time_unit: Option<Timescale>,
    /// A line that matches shows that the run reached its end (repeatable)
    #[arg(long, value_name = "RE", value_parser = line_pattern)]
    pub pass: Vec<Regex>,
    /// A line that matches fails the run (repeatable)
    #[arg(long, value_name = "RE", value_parser = line_pattern)]
    pub fail: Vec<Regex>,
    /// A message that matches does not fail the run (repeatable)
    #[arg(long, value_name = "RE", value_parser = line_pattern)]
    pub ignore: Vec<Regex>,
    /// A file of waivers, which drop, demote, promote or rewrite messages
    #[arg(long, value_name = "FILE")]
    pub waivers: Option<PathBuf>,
    /// A warning from the running simulation fails the run
    #[arg(long)]
    pub warnings_fail: bool,
}

impl Reading {
    /// Those that the options and the settings come from.
    pub fn files(&self) -> Vec<PathBuf> {
        self.waivers.clone().into_iter().chain(Settings::path()).collect()
    }

    /// Patterns add to those in the settings, and a unit replaces theirs.
    pub fn options(&self, settings: &Settings) -> Result<Options, ConfigError> {
        let patterns = Patterns {
            pass: [&settings.pass[..], &self.pass].concat(),
            fail: [&settings.fail[..], &self.fail].concat(),
            ignore: [&settings.ignore[..], &self.ignore].concat(),
            settled: settings.settled.clone(),
            waivers: self.waivers.as_deref().map(Waivers::load).transpose()?.unwrap_or_default().into(),
            warnings: if self.warnings_fail { Warnings::Fail } else { Warnings::Pass },
        };
        let reading = crate::run::Options { patterns, time_unit: self.time_unit.or(settings.time_unit) };
        Ok(Options { reading, ..Options::default() })
    }
}

impl Judging {
    pub fn options(&self, settings: &Settings) -> Result<Options, ConfigError> {
        Ok(Options {
            baseline: self.baseline.clone(),
            history: self.history.clone(),
            tonight: Tonight { name: self.night.clone(), will_record: false },
            rules: self.rules.as_deref().map(Rules::load).transpose()?.unwrap_or_default().into(),
            ..self.reading.options(settings)?
        })
    }
}

/// Prints the warnings too. The result is never freed, which for a million runs would take longer than printing them.
pub fn read(
    paths: &[PathBuf],
    options: &Options,
    waves: &WaveOptions,
    effort: Effort,
) -> anyhow::Result<&'static Triage> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    grow_heap_in_steps(options);
    let mut triage = front::with_progress("reading runs", |progress| triage::triage(paths, options, progress))?;
    front::with_progress("comparing waveforms", |progress| add_suspects(&mut triage, waves, effort, progress))?;
    triage.all_warnings().for_each(front::warn);
    Ok(Box::leak(Box::new(triage)))
}

/// glibc otherwise grows each thread's heap a page at a time, with a system call that stalls the other threads.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn grow_heap_in_steps(options: &Options) {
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

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let mut options = args.judging.options(&Settings::load()?)?;
    options.tonight.will_record = args.record;
    let waves = WaveOptions { ranking: args.ranking.options(), ..WaveOptions::default() };
    let effort = if args.suspects { Effort::AllPairs } else { Effort::Usual };
    if !args.settle.is_empty() {
        settle_lines(args, &mut options)?;
    }
    let triage = match (read(&args.paths, &options, &waves, effort), &args.bisect) {
        (Err(error), Some(id)) if error.downcast_ref().is_some_and(|error| nothing_ran(error, args)) => {
            return bisect(id, (Presence::Untestable, error.to_string()), front);
        }
        (triage, _) => triage?,
    };
    ensure_outputs_are_free(args, triage)?;
    if let Some(history) = triage.history.as_ref().filter(|_| args.record && !triage.runs.is_empty()) {
        history.record(&triage.runs, &options)?;
    }
    save(OutputKind::MarkdownReport, args.markdown.as_deref(), || Ok(forms::markdown::render(triage)))?;
    save(OutputKind::JunitReport, args.junit.as_deref(), || Ok(forms::junit::render(triage)?))?;
    save(OutputKind::HtmlReport, args.html.as_deref(), || Ok(plots::html_report(triage, options.reading.time_unit)))?;
    if let Some(folder) = &args.plots {
        plots::write_files(folder, triage, options.reading.time_unit)?;
    }
    match (&args.bisect, &args.bucket) {
        (Some(id), _) => bisect(id, triage.presence(id), front),
        (_, Some(id)) => show_bucket(id, triage, front),
        _ if args.left_out && front.format == Format::Text => {
            forms::text::write_left_out(&mut front.out, triage)?;
            finding(triage)
        }
        _ => show(triage, front),
    }
}

fn parse_settlement(text: &str) -> Result<(String, Decision), String> {
    let (id, decision) = text.split_once('=').ok_or("write it as ID=harmless or ID=failure")?;
    Ok((parse_id(id).map_err(|problem| problem.to_string())?, decision.parse()?))
}

fn settle_lines(args: &Args, options: &mut Options) -> anyhow::Result<()> {
    let before = front::with_progress("reading runs", |progress| triage::triage(&args.paths, options, progress))?;
    for (id, decision) in &args.settle {
        let file = settle(
            &before,
            bucket_with_id(id, &before)
                .context("to change an earlier decision, edit [settled] in your settings.toml")?,
            *decision,
            &mut options.reading.patterns,
        )?;
        front::complain(format_args!("saved the decision on {id} in {}", file.display()));
    }
    Ok(())
}

fn bucket_with_id<'a>(id: &str, triage: &'a Triage) -> anyhow::Result<&'a Bucket> {
    let bucket = triage.every_bucket().find(|bucket| bucket.id == triage.rules.bucket_of(id));
    bucket.with_context(|| format!("no bucket has the id {id}; was it shown under other --rules?"))
}

pub fn report(paths: &[PathBuf], request: &Request, front: &mut Front) -> anyhow::Result<Finding> {
    show(read(paths, &request.triage, &request.waves, Effort::Usual)?, front)
}

fn show(triage: &Triage, front: &mut Front) -> anyhow::Result<Finding> {
    match front.format {
        Format::Text => forms::text::write(&mut front.out, triage),
        Format::Json => forms::json::write(&mut front.out, triage),
    }?;
    finding(triage)
}

fn finding(triage: &Triage) -> anyhow::Result<Finding> {
    let is_red = !triage.buckets.is_empty()
        || triage.running.iter().any(|run| run.verdict == Verdict::Fail)
        || triage.left_out.iter().any(|file| file.reports_a_failed_run());
    ensure!(is_red || !triage.runs.is_empty(), "no run has ended yet");
    Ok(if is_red { Finding::FailuresOrDifferences } else { Finding::NothingWrong })
}

fn show_bucket(id: &str, triage: &Triage, front: &mut Front) -> anyhow::Result<Finding> {
    let bucket = bucket_with_id(id, triage)?;
    match front.format {
        Format::Text => forms::text::write_bucket(&mut front.out, triage, bucket),
        Format::Json => forms::json::write_bucket(&mut front.out, triage, bucket),
    }?;
    Ok(if bucket.runs.is_empty() { Finding::NothingWrong } else { Finding::FailuresOrDifferences })
}

/// Whether the commit left no runs behind, as when its build fails. A missing baseline is the user's mistake instead.
fn nothing_ran(error: &RunError, args: &Args) -> bool {
    match error {
        RunError::Missing { path, .. } => args.paths.contains(path),
        RunError::NoRuns { paths, .. } => *paths == args.paths,
        _ => false,
    }
}

fn bisect(id: &str, (presence, why): (Presence, String), front: &mut Front) -> anyhow::Result<Finding> {
    let (word, finding) = match presence {
        Presence::Present => ("present", Finding::FailuresOrDifferences),
        Presence::Absent => ("absent", Finding::NothingWrong),
        Presence::Untestable => ("untestable", Finding::Untestable),
        Presence::Unknown => anyhow::bail!("cannot tell whether {id} is absent: {why}"),
    };
    match front.format {
        Format::Text => writeln!(front.out, "{id} is {word}: {}", printable(&why)),
        Format::Json => {
            report::write_json(&mut front.out, &serde_json::json!({"id": id, "presence": word, "why": why}))
        }
    }?;
    Ok(finding)
}

fn save(kind: OutputKind, path: Option<&Path>, render: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<()> {
    let Some(path) = path else { return Ok(()) };
    kind.write(path, render()?.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

/// Before anything is written.
fn ensure_outputs_are_free(args: &Args, triage: &Triage) -> anyhow::Result<()> {
    let (Judging { rules, reading, .. }, mut taken) = (&args.judging, Vec::new());
    let reports = [
        (OutputKind::MarkdownReport, &args.markdown),
        (OutputKind::JunitReport, &args.junit),
        (OutputKind::HtmlReport, &args.html),
    ];
    for (kind, out) in reports {
        let Some(out) = out else { continue };
        let file = config::destination(out);
        // Looking at a million files over NFS would take minutes.
        let alike = triage.inputs().filter(|input| [out.extension(), file.extension()].contains(&input.extension()));
        ensure_not_among(out, alike.chain(rules).chain(&reading.files()))?;
        kind.check(out).with_context(|| format!("cannot write {}", out.display()))?;
        let file = Some(file).filter(|_| out.is_file() || !out.exists());
        ensure!(file.is_none() || !taken.contains(&file), "two reports would be written to {}", out.display());
        taken.push(file);
    }
    Ok(())
}

pub fn ensure_no_input(out: &Path, runs: &[Run]) -> anyhow::Result<()> {
    ensure_not_among(out, runs.iter().flat_map(Run::files))
}

/// Inputs are only ever read.
pub fn ensure_not_among<'a>(out: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> anyhow::Result<()> {
    let inode = |path: &Path| path.metadata().ok().filter(Metadata::is_file).map(|file| (file.dev(), file.ino()));
    let target = inode(out);
    let is_input = target.is_some() && inputs.any(|input| inode(input) == target);
    ensure!(!is_input, "{} is one of the files that dvlens reads here; write somewhere else", out.display());
    Ok(())
}
