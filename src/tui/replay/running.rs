//! Runs and shrinks the editor's plan.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::command::good_arguments;
use super::editor::{Editor, News, news};
use super::outcome::Outcome;
use crate::replay::shrink::{self, GoodBuild, Shrinking, Status};
use crate::session::planning::Trial;
use crate::sim::Simulator;
use crate::triage;
use crate::tui::jobs::{Jobs, Slot};
use crate::tui::theme::Role;

/// As the commands have them.
pub(super) const REPLAY_FOLDER: &str = "replay";
const SHRINK_FOLDER: &str = "repro";

impl Editor {
    pub(super) fn folder_or(&self, usual: &str) -> PathBuf {
        self.folder.clone().unwrap_or(usual.into())
    }

    fn title(&self, doing: &str) -> String {
        format!("{doing} on {:?}", self.simulator)
    }

    pub fn run(&mut self, simulator: Simulator, judging: triage::Options, jobs: &mut Jobs) {
        let (sheet, folder) = (self.sheet.clone(), self.folder_or(REPLAY_FOLDER));
        jobs.start(Slot::Simulation, move |progress| {
            news(News::Ran(Box::new(sheet.run(simulator, &folder, &judging, progress)?)))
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
        jobs.start(Slot::Shrinking, move |progress| {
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
}
