//! The options that decide each run's verdict and bucket.

use std::path::PathBuf;

use regex::bytes::Regex;

use super::project;
use crate::base::time::Timescale;
use crate::config::{ConfigError, Settings, line_pattern};
use crate::log::waiver::Waivers;
use crate::rules::Rules;
use crate::run::{VerdictPatterns, Warnings};
use crate::triage::{Tonight, TriageOptions, night_name};

/// The options that `triage`, `explain`, `score` and the screen share.
#[derive(Clone, Default, clap::Args)]
pub struct TriageArgs {
    /// An earlier regression or its records, used to mark buckets as new, known or fixed and to find reference runs
    #[arg(long, value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    /// A folder of recorded nights, used for trends, and to mark buckets as new, known or fixed if there is no baseline
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// Tonight's name in the history [default: today's date]
    #[arg(long, value_name = "NAME", value_parser = night_name, requires = "history")]
    pub night: Option<String>,
    /// A rules.yaml with your own fingerprints, titles, merges and owners
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,
    #[command(flatten)]
    pub reading: VerdictArgs,
}

/// The options that decide a run's verdict.
#[derive(Clone, Default, clap::Args)]
pub struct VerdictArgs {
    /// The unit of times that a log prints as bare numbers, such as 1ps
    #[arg(long, value_name = "UNIT")]
    pub time_unit: Option<Timescale>,
    /// A line that matches shows that the run finished (repeatable)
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

impl VerdictArgs {
    /// The waiver file and the settings file, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        self.waivers.clone().into_iter().chain(Settings::path()).collect()
    }

    /// Patterns add to those in the settings, and a unit replaces theirs.
    pub fn options(&self) -> Result<TriageOptions, ConfigError> {
        let settings = Settings::load()?;
        let patterns = VerdictPatterns {
            pass: [&settings.pass[..], &self.pass].concat(),
            fail: [&settings.fail[..], &self.fail].concat(),
            ignore: [&settings.ignore[..], &self.ignore].concat(),
            settled: settings.settled,
            waivers: self.waivers.as_deref().map(Waivers::load).transpose()?.unwrap_or_default().into(),
            warnings: if self.warnings_fail { Warnings::Fail } else { Warnings::Pass },
        };
        let reading = crate::run::ReadOptions { patterns, time_unit: self.time_unit.or(settings.time_unit) };
        let default_reruns = project::in_use().map(|project| project.reruns.clone()).unwrap_or_default();
        Ok(TriageOptions { reading, default_reruns, ..TriageOptions::default() })
    }
}

impl TriageArgs {
    pub fn options(&self) -> Result<TriageOptions, ConfigError> {
        Ok(TriageOptions {
            baseline: self.baseline.clone(),
            history: self.history.clone(),
            tonight: Tonight { name: self.night.clone(), will_record: false },
            rules: self.rules.as_deref().map(Rules::load).transpose()?.unwrap_or_default().into(),
            ..self.reading.options()?
        })
    }
}
