//! The commands that do what the Replay screen does.

use std::ffi::OsString;
use std::path::PathBuf;

use super::editor::Editor;
use super::running::REPLAY_FOLDER;
use crate::replay::shrink::GoodBuild;
use crate::replay::{Link, Port};
use crate::report::replay::word;

impl Editor {
    /// The arguments of the command that runs the plan, or with no RTL exports it.
    pub fn command(&self) -> Result<Vec<OsString>, String> {
        match self.sheet.plan.design.names_rtl() {
            true => self.simulating("run", self.folder_or(REPLAY_FOLDER)),
            false => self.arguments("export"),
        }
    }

    pub(super) fn simulating(&self, verb: &str, folder: PathBuf) -> Result<Vec<OsString>, String> {
        let simulator = format!("--sim={:?}", self.simulator).to_lowercase();
        Ok([self.arguments(verb)?, vec![simulator.into(), "--out".into(), folder.into()]].concat())
    }

    fn arguments(&self, verb: &str) -> Result<Vec<OsString>, String> {
        let file = self.file.as_ref().filter(|_| self.on_file.as_ref() == Some(&self.sheet.plan));
        let source = file.map(|file| vec![file.into()]).or_else(|| self.options());
        let source = source.ok_or("options cannot say all that this plan does; save it first")?;
        Ok([vec!["replay".into(), verb.into()], source].concat())
    }

    /// What gives a command this plan with no file. `None` if options cannot say how it differs from the inferred one.
    fn options(&self) -> Option<Vec<OsString>> {
        let ((design, inferred), plan) = (self.inferred.as_ref()?, &self.sheet.plan);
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
            [.., Link::Window { from, to }] if self.sheet.review.fragment(from, to).ok()? == plan.chain => {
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
    let paths = [("rtl", &good.rtl), ("file-list", &good.file_lists), ("include", &good.include_folders)];
    let paths = paths.into_iter().flat_map(|(name, paths)| paths.iter().map(move |path| (name, path.into())));
    let texts = [("define", &good.defines), ("undefine", &good.undefines), ("param", &good.params)];
    let texts = texts.into_iter().flat_map(|(name, texts)| texts.iter().map(move |text| (name, text.into())));
    paths.chain(texts).flat_map(|(name, value)| [format!("--good-{name}").into(), value]).collect()
}
