//! `dvlens triage`.

use std::path::PathBuf;

use regex::bytes::Regex;

use super::front::{self, Format};
use super::{Finding, Front};
use crate::config::{ConfigError, Settings, line_pattern};
use crate::portable::time::Timescale;
use crate::report;
use crate::rules::Rules;
use crate::triage::{self, Options, Patterns, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// Regression trees, run folders, logs or sidecars
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    judging: Judging,
}

/// The options that the screen shares.
#[derive(Clone, Default, clap::Args)]
pub struct Judging {
    /// An earlier regression: marks buckets as new, known or fixed, and finds each failing run's good twin
    #[arg(long, value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    /// A rules.yaml with your own fingerprints, titles, merges and owners
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,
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
}

impl Judging {
    /// Patterns add to those in the settings, and a unit replaces theirs.
    pub fn options(&self, settings: &Settings) -> Result<Options, ConfigError> {
        let rules = self.rules.as_deref().map(Rules::load).transpose()?.unwrap_or_default().into();
        let patterns = Patterns {
            pass: [&settings.pass[..], &self.pass].concat(),
            fail: [&settings.fail[..], &self.fail].concat(),
            ignore: [&settings.ignore[..], &self.ignore].concat(),
        };
        Ok(Options {
            baseline: self.baseline.clone(),
            patterns,
            rules,
            time_unit: self.time_unit.or(settings.time_unit),
        })
    }
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    report(&args.paths, &args.judging, front)
}

pub fn report(paths: &[PathBuf], judging: &Judging, front: &mut Front) -> anyhow::Result<Finding> {
    let options = judging.options(&Settings::load()?)?;
    let triage = front::with_progress("reading runs", |progress| triage::triage(paths, &options, progress))?;
    triage.all_warnings().for_each(front::warn);
    match front.format {
        Format::Text => report::triage::write_text(&mut front.out, &triage),
        Format::Json => report::triage::write_json(&mut front.out, &triage),
    }?;
    let is_red = !triage.buckets.is_empty() || triage.running.iter().any(|run| run.verdict == Verdict::Fail);
    anyhow::ensure!(is_red || !triage.runs.is_empty(), "no run has ended yet");
    Ok(if is_red { Finding::FailuresOrDifferences } else { Finding::NothingWrong })
}
