//! The commands that do what the Replay screen does.

use super::PlanEditor;
use crate::replay::shrink::GoodBuild;
use crate::replay::{Link, Port};
use crate::report::replay::word;
use crate::tui::prelude::*;

impl PlanEditor {
    /// The arguments of the command that runs the plan, or with no RTL exports it.
    pub fn command(&self) -> ActionResult<Vec<OsString>> {
        match self.open_plan.plan.design.names_rtl() {
            true => self.simulation_command("run", self.replay_folder()),
            false => self.arguments("export"),
        }
    }

    pub fn simulation_command(&self, verb: &str, folder: PathBuf) -> ActionResult<Vec<OsString>> {
        let simulator = format!("--sim={}", self.simulator.name());
        Ok([self.arguments(verb)?, vec![simulator.into(), "--out".into(), folder.into()]].concat())
    }

    fn arguments(&self, verb: &str) -> ActionResult<Vec<OsString>> {
        let file = self.file.as_ref().filter(|_| self.plan_in_file.as_ref() == Some(&self.open_plan.plan));
        let source = file.map(|file| vec![file.into()]).or_else(|| self.options());
        let source = source.ok_or("options cannot describe this plan; save it first")?;
        Ok([vec!["replay".into(), verb.into()], source].concat())
    }

    /// The options that describe this plan without a file. `None` if it differs too much from the inferred one.
    fn options(&self) -> Option<Vec<OsString>> {
        let ((design, inferred), plan) = (self.inferred.as_ref()?, &self.open_plan.plan);
        if plan.design != inferred.design || plan.ports.len() != inferred.ports.len() {
            return None;
        }
        let mut words = [vec![plan.recording.clone().into()], design.arguments()].concat();
        for (port, first) in plan.ports.iter().zip(&inferred.ports) {
            let Port { role, timing, first_edge, retimed, hold, evidence, .. } = port.clone();
            let settings = [
                ("role", (role != first.role).then(|| word(role))),
                // An option would confirm what only a search found, and the command searches again anyway.
                ("timing", timing.filter(|_| !retimed).map(word)),
                ("first-edge", first_edge.filter(|_| !retimed).map(|is_edge| is_edge.to_string())),
                ("hold", hold.clone()),
            ];
            let option = |(name, value): (_, Option<_>)| Some(format!("--{name}={}={}", port.name, value?).into());
            words.extend(settings.into_iter().filter_map(option));
            (*port == Port { role, timing, first_edge, retimed, hold, evidence, ..first.clone() }).then_some(())?;
        }
        match *plan.chain.as_slice() {
            [] => {}
            [.., Link::Window { from, to }] if self.open_plan.review.fragment(from, to).ok()? == plan.chain => {
                words.extend(
                    [("from", from), ("to", to)].map(|(name, at)| format!("--{name}={}", at.argument()).into()),
                );
            }
            _ => return None,
        }
        Some(words)
    }
}

/// The options of `replay shrink` that name this good build.
pub fn good_arguments(good: &GoodBuild) -> Vec<OsString> {
    let line = CommandLine(Vec::new()).path("good-rtl", &good.rtl).path("good-file-list", &good.file_lists);
    let line = line.path("good-include", &good.include_folders).path("good-define", &good.defines);
    line.path("good-undefine", &good.undefines).path("good-param", &good.params).0
}
