//! Outlines every source in some folders, and finds the file that each `include` means.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::{DirEntry, WalkDir};

use super::outline::{Outline, Role};
use super::vocabulary::is_named_like_verilog;
use super::{CompileJob, FileIdentity, setting_name};
use crate::io::InputError;

/// Files and folders below a folder that is named as a design.
pub const MAX_FOLDER_ENTRIES: usize = 500_000;
/// Simulators write copies of sources into these.
const BUILD_FOLDERS: [&str; 4] = ["obj_dir", "csrc", "xcelium.d", "INCA_libs"];
/// The compilers that dvlens runs define these themselves.
const COMPILER_MACROS: [&str; 6] =
    ["VERILATOR", "verilator", "VERILATOR_TIMING", "SYSTEMVERILOG", "__ICARUS__", "__slang__"];

pub(super) type FileId = usize;

/// How a file came to be in the index. Of two that define the same thing, the lesser counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FileOrigin {
    Named,
    /// The position of its folder among those that were named.
    Folder(usize),
    OnlyIncluded,
}

pub(super) struct IndexedFile {
    pub path: PathBuf,
    pub origin: FileOrigin,
    pub outline: Outline,
    /// For each name in an `include`, the file and the folder from which that name leads to it.
    pub included: FxHashMap<Box<str>, (FileId, PathBuf)>,
}

#[derive(Default)]
pub(super) struct Index {
    /// The files that were named come first, in their order.
    pub files: Vec<IndexedFile>,
    /// Every file in the folders, whatever it holds.
    pub by_name: FxHashMap<OsString, Vec<PathBuf>>,
    ids: FxHashMap<FileIdentity, FileId>,
}

impl Index {
    pub fn build(job: &CompileJob, folders: &[PathBuf]) -> Result<Index, InputError> {
        let mut index = Index::default();
        for file in &job.files {
            index.add(file, FileOrigin::Named);
        }
        let listings: Vec<_> = folders.par_iter().map(|folder| files_below(folder)).collect::<Result<_, _>>()?;
        for (position, listing) in listings.into_iter().enumerate() {
            for path in listing {
                if is_named_like_verilog(&path) {
                    index.add(&path, FileOrigin::Folder(position));
                }
                index.by_name.entry(path.file_name().unwrap_or_default().to_owned()).or_default().push(path);
            }
        }
        let mut outlined = 0;
        while outlined < index.files.len() {
            let fresh = outlined..index.files.len();
            index.files[fresh.clone()].par_iter_mut().for_each(|file| file.outline = Outline::of_file(&file.path));
            outlined = fresh.end;
            for file in fresh {
                index.resolve_includes(file, &job.include_folders);
            }
        }
        let in_files = index.files.iter().flat_map(|file| file.outline.names(Role::DefinesMacro));
        let given = job.defines.iter().map(|define| setting_name(define)).chain(COMPILER_MACROS);
        let macros: FxHashSet<Box<str>> = in_files.chain(given).map(Box::from).collect();
        for file in &mut index.files {
            file.outline.drop_dead_branches(|name| macros.contains(name));
        }
        Ok(index)
    }

    /// `None` if `path` is not a file.
    fn add(&mut self, path: &Path, origin: FileOrigin) -> Option<FileId> {
        let id = *self.ids.entry(FileIdentity::of(path)?).or_insert(self.files.len());
        if id == self.files.len() {
            let (outline, included) = Default::default();
            self.files.push(IndexedFile { path: path.to_owned(), origin, outline, included });
        }
        Some(id)
    }

    /// Looks beside the file, then in the include folders, and then anywhere in the folders of the design.
    fn resolve_includes(&mut self, file: FileId, include_folders: &[PathBuf]) {
        let names: Vec<Box<str>> = self.files[file].outline.names(Role::Includes).map(Box::from).collect();
        for name in names {
            let written = Path::new(&*name);
            let namesakes = written.file_name().and_then(|name| self.by_name.get(name)).into_iter().flatten();
            let elsewhere = namesakes.filter(|path| path.ends_with(written));
            let elsewhere = elsewhere.filter_map(|path| path.ancestors().nth(written.components().count()));
            let beside = self.files[file].path.parent().into_iter();
            let mut folders = beside.chain(include_folders.iter().map(PathBuf::as_path)).chain(elsewhere);
            if let Some(folder) = folders.find(|folder| folder.join(written).is_file()).map(Path::to_owned)
                && let Some(id) = self.add(&folder.join(written), FileOrigin::OnlyIncluded)
            {
                self.files[file].included.insert(name, (id, folder));
            }
        }
    }
}

/// The files of a folder come before those of its subfolders. What cannot be read is passed over, as is a link's loop.
fn files_below(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !name.ends_with(".daidir") && !BUILD_FOLDERS.contains(&&*name)
    };
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .sort_by(|a, b| (a.file_type().is_dir(), a.file_name()).cmp(&(b.file_type().is_dir(), b.file_name())));
    let entries: Vec<_> = walk.into_iter().filter_entry(is_wanted).flatten().take(MAX_FOLDER_ENTRIES + 1).collect();
    if entries.len() > MAX_FOLDER_ENTRIES {
        let problem =
            format!("it holds more than the limit of {MAX_FOLDER_ENTRIES} files; name the design's own folders");
        return Err(InputError::Unreadable { path: folder.to_owned(), cause: std::io::Error::other(problem) });
    }
    Ok(entries.into_iter().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path).collect())
}
