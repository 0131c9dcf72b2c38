//! Runs and shrinks the editor's plan, and gives the commands that do the same.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::editor::{Editor, News, news};
use super::outcome::Outcome;
use crate::replay::shrink::{self, GoodBuild, Shrinking, Status};
use crate::sim::Simulator;
use crate::triage;
use crate::tui::jobs::{Jobs, Slot};
use crate::tui::theme::Role;
use crate::workbench::planning::{Trial, good_arguments};

/// As the commands have them.
const REPLAY_FOLDER: &str = "replay";
const SHRINK_FOLDER: &str = "repro";

impl Editor {
    fn folder_or(&self, usual: &str) -> PathBuf {
        self.folder.clone().unwrap_or(usual.into())
    }

    fn title(&self, doing: &str) -> String {
        format!("{doing} on {:?}", self.simulator)
    }

    pub fn run(&mut self, simulator: Simulator, jobs: &mut Jobs) {
        let (sheet, folder) = (self.sheet.clone(), self.folder_or(REPLAY_FOLDER));
        jobs.start(Slot::Simulation, move |progress| {
            news(News::Ran(Box::new(sheet.run(simulator, &folder, progress)?)))
        });
        self.simulator = simulator;
        self.outcome = Outcome::of_text(&self.title("replay"), "", Role::Text);
    }

    /// The plan takes over the timings that the replay found, unless it has changed meanwhile.
    pub fn ran(&mut self, trial: Trial, jobs: &mut Jobs) {
        if trial.review.plan == self.sheet.plan {
            self.set(jobs, |plan| plan.clone_from(&trial.replayed.plan));
        }
        self.outcome = Outcome::of_trial(&self.title("replay"), trial);
        self.show();
    }

    /// `advice` is shown while the search runs.
    pub fn shrink(&mut self, good: GoodBuild, judging: triage::Options, advice: &str, jobs: &mut Jobs) {
        let (sheet, status) = (self.sheet.clone(), Arc::new(Mutex::new(Status::default())));
        let folder = self.folder_or(SHRINK_FOLDER);
        self.outcome = Outcome::of_search(&self.title("shrink"), status.clone(), advice);
        let command = self.simulating("shrink", folder.clone()).ok();
        self.outcome.command = command.map(|words| [words, good_arguments(&good)].concat());
        let options = shrink::Options { good, judging, ..shrink::Options::new(self.simulator, folder) };
        jobs.start(Slot::Simulation, move |progress| {
            let mut tell = |now: &Status| status.lock().into_iter().for_each(|mut shown| shown.clone_from(now));
            news(News::Shrunk(Box::new(sheet.shrink(&options, progress, &mut tell)?)))
        });
    }

    pub fn shrunk(&mut self, shrinking: &Shrinking, jobs: &mut Jobs) {
        if let Ok(repro) = &shrinking.repro {
            self.set(jobs, |plan| plan.clone_from(&repro.best.plan));
        }
        let command = self.outcome.command.take();
        self.outcome = Outcome::of_shrinking(&self.title("shrink"), shrinking);
        self.outcome.command = command;
    }

    pub fn failed(&mut self, what: &str, why: &str) {
        self.outcome = Outcome::of_text(what, why, Role::Error);
    }

    /// The arguments of the command that runs the plan, or with no RTL exports it.
    pub fn command(&self) -> Result<Vec<OsString>, String> {
        match self.sheet.plan.design.names_rtl() {
            true => self.simulating("run", self.folder_or(REPLAY_FOLDER)),
            false => self.arguments("export"),
        }
    }

    fn simulating(&self, verb: &str, folder: PathBuf) -> Result<Vec<OsString>, String> {
        let simulator = format!("--sim={:?}", self.simulator).to_lowercase();
        Ok([self.arguments(verb)?, vec![simulator.into(), "--out".into(), folder.into()]].concat())
    }

    fn arguments(&self, verb: &str) -> Result<Vec<OsString>, String> {
        let file = self.file.as_ref().filter(|_| self.on_file.as_ref() == Some(&self.sheet.plan));
        let options = || self.inferred.as_ref().and_then(|(design, plan)| self.sheet.arguments(design, plan));
        let source = file.map(|file| vec![file.into()]).or_else(options);
        let source = source.ok_or("options cannot say all that this plan does; save it first")?;
        Ok([vec!["replay".into(), verb.into()], source].concat())
    }
}
