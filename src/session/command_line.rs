//! The commands that print what the screen shows, so that the user can copy them.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::PathBuf;

use super::{RankOptions, Request, Session, SimulatorChoice};
use crate::compare::Pair;

/// The arguments of a dvlens command, without the program's name.
pub struct CommandLine(pub Vec<OsString>);

impl CommandLine {
    pub fn new(command: &str) -> CommandLine {
        CommandLine(vec![command.into()])
    }

    pub fn words(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> CommandLine {
        self.0.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Adds `--name=value` for each value, so that one which starts with a dash is not read as an option.
    pub fn option(self, name: &str, values: impl IntoIterator<Item = impl Display>) -> CommandLine {
        self.words(values.into_iter().map(|value| format!("--{name}={value}")))
    }

    /// Adds `--name path` for each path, so that a shell can complete it.
    pub fn path(self, name: &str, paths: impl IntoIterator<Item = impl AsRef<OsStr>>) -> CommandLine {
        paths.into_iter().fold(self, |line, path| line.words([format!("--{name}")]).words([path]))
    }

    pub fn flag(self, name: &str, is_set: bool) -> CommandLine {
        self.words(is_set.then(|| format!("--{name}")))
    }

    fn triage_options(self, request: &Request) -> CommandLine {
        let options = &request.triage;
        self.path("rules", request.rules_file())
            .path("baseline", &options.baseline)
            .path("history", &options.history)
            .option("night", &options.tonight.name)
            .option("time-unit", options.reading.time_unit)
            .words(options.reading.patterns.as_options())
            .path("waivers", options.reading.patterns.waivers.file())
    }

    fn wave_options(self, request: &Request) -> CommandLine {
        self.words(request.waves.policy.options()).words(request.waves.ranking.arguments())
    }
}

impl RankOptions {
    pub fn arguments(&self) -> Vec<OsString> {
        let line = CommandLine(self.design.arguments()).path("ignore-file", &self.ignore_file);
        let limit = self.lines.time_limit.map(|limit| format!("{}s", limit.as_secs_f64()));
        let line = line.option("expect", &self.lines.expected).option("search-time", limit);
        let line = match self.lines.confirm {
            Some(SimulatorChoice::Named(simulator)) => line.option("confirm", [simulator.name()]),
            other => line.flag("confirm", other.is_some()),
        };
        let line = line.option("good-commit", &self.lines.good_commit);
        line.flag("noise", self.noise.is_some()).words(self.noise.iter().flatten()).0
    }
}

impl Request {
    pub fn triage_command(&self, paths: &[PathBuf]) -> Vec<OsString> {
        CommandLine::new("triage").words(paths).triage_options(self).0
    }
}

impl Session {
    pub fn explain_command(&self) -> Vec<OsString> {
        let line = CommandLine::new("explain").words(self.run_path()).triage_options(&self.request);
        line.words(self.named_waves.iter().flat_map(|waves| waves.paths())).wave_options(&self.request).0
    }

    pub fn metrics_command(&self) -> Vec<OsString> {
        let line = CommandLine::new("metrics").words(self.run_path()).path("baseline", &self.request.triage.baseline);
        line.option("time-unit", self.request.triage.reading.time_unit).0
    }

    pub fn diff_command(&self, pair: &Pair) -> Vec<OsString> {
        let line = CommandLine::new("diff").words([pair.good().path(), pair.bad().path()]);
        line.wave_options(&self.request).path("log", self.run_path()).0
    }

    fn run_path(&self) -> Option<&PathBuf> {
        self.named_run.as_ref().map(|run| &run.path)
    }
}
