//! Lists the entries of one folder that may belong to a run, judging by names and file types alone.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use super::layout::{is_for_a_seed, name_of};
use super::left_out::LeftOutReason;
use super::names::{self, FileKind};
use crate::run::framework::vunit;
use crate::run::identity::split_seed;
use crate::run::record::joined;
use crate::run::verdict::evidence::FileEvidence;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reached {
    Directly,
    ByLink,
}

/// The entries are sorted by name, and no file has been read yet.
#[derive(Default)]
pub struct FolderListing {
    pub files: Vec<FileEvidence>,
    pub folders: Vec<(PathBuf, Reached)>,
}

pub fn list(folder: &Path) -> io::Result<FolderListing> {
    // Most folders hold one log, and a vector's default capacity of four adds up over a large tree.
    let (mut listing, mut broken) = (FolderListing { files: Vec::with_capacity(1), folders: Vec::new() }, Vec::new());
    for entry in fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })? {
        let entry = entry?;
        let (name, own_type) = (entry.file_name(), entry.file_type()?);
        let (path, name, is_link) = (joined(folder, &name), name.to_string_lossy(), own_type.is_symlink());
        let target = if is_link { path.metadata().map(|file| file.file_type()) } else { Ok(own_type) };
        if target.as_ref().is_ok_and(FileType::is_dir) {
            if names::is_wave_folder(&path) {
                listing.files.push(FileEvidence::of_name(path, FileKind::Wave));
            } else if !names::is_tool_folder(&name) {
                listing.folders.push((path, if is_link { Reached::ByLink } else { Reached::Directly }));
            } else if !name.starts_with('.') && name != "__pycache__" {
                listing.files.push(FileEvidence::left_out(path, LeftOutReason::ToolFolder));
            }
            continue;
        }
        let is_vunits = || [vunit::LOG, vunit::COLOURED_LOG].contains(&&*name) && vunit::is_test_folder(folder);
        let is_file = target.as_ref().is_ok_and(FileType::is_file);
        match (names::kind_of(&name), target) {
            (Some(_), _) if is_file && is_vunits() => listing.files.push(match &*name {
                vunit::LOG => FileEvidence::of_name(path, FileKind::Log),
                _ => FileEvidence::left_out(path, LeftOutReason::Copy),
            }),
            (None, _) if is_file && let Some(reason) = names::why_left_out(&name) => {
                listing.files.push(FileEvidence::left_out(path, reason));
            }
            (Some(_), _) if is_link && leads_to_sibling(&path, folder) => {}
            (Some(kind), Ok(target)) if target.is_file() => {
                listing.files.push(FileEvidence { is_link, ..FileEvidence::of_name(path, kind) });
            }
            (Some(FileKind::Wave | FileKind::Results), _) => {}
            // Reading a pipe or a device might never end.
            (Some(kind), Ok(_)) => {
                let flaw = Some(format!("{}: is a pipe or a device, and was not read", path.display()).into());
                listing.files.push(FileEvidence { flaw, is_empty: true, ..FileEvidence::of_name(path, kind) });
            }
            (Some(kind), Err(cause)) => {
                listing.files.push(FileEvidence { kind, ..FileEvidence::unreadable(path, cause) })
            }
            (None, Err(cause)) if !names::is_tool_folder(&name) && !names::is_subfolder_of_a_run(&name) => {
                broken.push((path, cause))
            }
            (None, _) => {}
        }
    }
    listing.add_broken_links(broken);
    listing.files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    listing.folders.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(listing)
}

/// A link such as `latest.log` to a file in the same folder is not a second file.
fn leads_to_sibling(link: &Path, folder: &Path) -> bool {
    fs::canonicalize(link).is_ok_and(|target| {
        target.parent() == Path::new(".").join(folder).canonicalize().ok().as_deref()
            && names::kind_of(&name_of(&target)).is_some()
    })
}

impl FolderListing {
    /// A broken link beside a log points to a program or a library, and is ignored. Elsewhere it may have pointed to
    /// runs, so one that is named like a run becomes an unreadable run, and any other gives a warning.
    fn add_broken_links(&mut self, broken: Vec<(PathBuf, io::Error)>) {
        if broken.is_empty() || self.files.iter().any(|file| matches!(file.kind, FileKind::Log | FileKind::Sidecar)) {
            return;
        }
        let has_seed = |path: &Path| split_seed(&name_of(path)).is_some();
        let is_among_runs = self.folders.iter().any(|(folder, _)| has_seed(folder));
        for (link, cause) in broken {
            if is_for_a_seed(&link) || is_among_runs && has_seed(&link) {
                self.folders.push((link, Reached::Directly));
            } else {
                let flaw = Some(format!("{}: cannot follow this link: {cause}", link.display()).into());
                self.files.push(FileEvidence { flaw, ..FileEvidence::of_name(link, FileKind::Text) });
            }
        }
    }
}
