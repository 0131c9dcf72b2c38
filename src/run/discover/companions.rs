//! Finds the files that belong with a log or sidecar given on the command line, by their names alone.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::layout::{RunFiles, entry_for_stem, name_of, stem_of};
use super::listing::{FolderListing, list};
use super::names::{self, FileKind};
use crate::run::Run;
use crate::run::verdict::evidence::FileEvidence;

/// The run that a log or sidecar belongs to. No file is read, so only the run's paths are filled in.
pub fn run_of(file: &Path) -> Run {
    Run::unjudged(&Companions::in_folder(run_folder_of(file)).group_of(file))
}

/// The folder of the run that `file` is in.
pub fn run_folder_of(file: &Path) -> &Path {
    let folder = file.parent().unwrap_or(file);
    folder.parent().filter(|_| names::is_subfolder_of_a_run(&name_of(folder))).unwrap_or(folder)
}

/// The unread files in the folder of a file that was given on the command line.
pub struct Companions {
    files: Vec<FileEvidence>,
    /// The files that belong to each log, by the log's stem. Where there is no log, sidecars take that role.
    by_stem: FxHashMap<String, Vec<usize>>,
}

impl Companions {
    pub fn in_folder(home: &Path) -> Companions {
        let FolderListing { mut files, folders } = list(home).unwrap_or_default();
        for (folder, _) in folders.iter().filter(|(folder, _)| names::is_subfolder_of_a_run(&name_of(folder))) {
            files.extend(list(folder).unwrap_or_default().files);
        }
        // A pipe or a device is read only if the user names it.
        files.retain(|file| file.flaw.is_none() && file.not_a_run.is_none());
        let kinds = [FileKind::Log, FileKind::Transcript, FileKind::JobOutput, FileKind::Sidecar];
        let main = kinds.into_iter().find(|&kind| files.iter().any(|file| file.kind == kind));
        let mains = files.iter().filter(|file| Some(file.kind) == main);
        let stems: FxHashMap<String, String> = mains.map(|file| (stem_of(file), stem_of(file))).collect();
        let only = stems.keys().next().filter(|_| stems.len() == 1);
        let mut by_stem = FxHashMap::<String, Vec<usize>>::default();
        for (at, file) in files.iter().enumerate() {
            let belongs = matches!(file.kind, FileKind::Sidecar | FileKind::Wave) || Some(file.kind) == main;
            if let Some(stem) = entry_for_stem(&stems, file).or(only).filter(|_| belongs) {
                by_stem.entry(stem.clone()).or_default().push(at);
            }
        }
        Companions { files, by_stem }
    }

    /// A log comes with its sidecars and waves, and a sidecar with its log and waves.
    pub fn group_of(&self, path: &Path) -> RunFiles {
        let kind = names::kind_of(&name_of(path))
            .filter(|&kind| matches!(kind, FileKind::Sidecar | FileKind::Results))
            .unwrap_or_default();
        let named = FileEvidence::of_name(path.to_owned(), kind);
        let only = self.by_stem.values().next().filter(|_| self.by_stem.len() == 1);
        let is_listed = |list: &&Vec<usize>| list.iter().any(|&at| self.files[at].path.file_name() == path.file_name());
        let list = entry_for_stem(&self.by_stem, &named).or(only).filter(is_listed);
        let others = list.into_iter().flatten().map(|&at| &self.files[at]);
        let others = others.filter(|file| file.path.file_name() != path.file_name() && file.kind != kind);
        let mut group = RunFiles::of(named);
        group.files.extend(others.map(|file| FileEvidence::of_name(file.path.clone(), file.kind)));
        group.files.sort_by_key(|file| file.kind);
        group
    }
}
