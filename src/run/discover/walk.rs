//! Walks one tree, and reads each file as it is found.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::layout::{Folder, name_of};
use super::listing::{FolderListing, Reached, list};
use super::names::{self, FileKind};
use crate::io::{Cancelled, Progress};
use crate::run::record::stand_in::{self, FoundRecord};
use crate::run::verdict::evidence::FileEvidence;
use crate::run::{ReadOptions, record};

/// How many folders deep a tree is searched. A deeper one is reported as a run that could not be read.
pub const DEEPEST_FOLDER: usize = 64;

/// What to do about the record files in a tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordFiles {
    Read,
    Skip,
}

pub struct Walk<'a> {
    pub top: &'a Path,
    pub records: RecordFiles,
    pub options: &'a ReadOptions,
    pub progress: &'a Progress,
}

pub fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

impl Walk<'_> {
    /// Links are followed last and in a fixed order, so that each folder is read once and always under the same name.
    pub fn tree(&self) -> Result<Folder, Cancelled> {
        let (mut tree, root) = (self.folder(self.top.to_owned(), 0)?, real_path(self.top));
        let mut walked = FxHashSet::from_iter([root.clone()]);
        loop {
            let mut links = Vec::new();
            take_links(&mut tree, 0, &mut links);
            if links.is_empty() {
                return Ok(tree);
            }
            // A link to a parent folder would bring in every other regression.
            let outward = links.into_par_iter().filter_map(|(link, depth)| {
                let target = real_path(&link.path);
                let leads_up = root.starts_with(&target) || real_path(link.path.parent()?).starts_with(&target);
                (!leads_up).then_some((target, link, depth))
            });
            let mut outward: Vec<_> = outward.collect();
            outward.sort_by_cached_key(|(target, ..)| target.components().count());
            outward.retain(|(target, ..)| !is_within(target, &walked) && walked.insert(target.clone()));
            outward
                .into_par_iter()
                .try_for_each(|(_, link, depth)| self.folder(link.path.clone(), depth).map(|folder| *link = folder))?;
        }
    }

    fn folder(&self, path: PathBuf, depth: usize) -> Result<Folder, Cancelled> {
        self.progress.check()?;
        let listed = match depth {
            ..=DEEPEST_FOLDER => list(&path).map_err(|cause| cause.to_string()),
            _ => Err(format!("lies deeper than the limit of {DEEPEST_FOLDER} folders")),
        };
        let FolderListing { mut files, folders } = listed.unwrap_or_else(|cause| FolderListing {
            files: vec![FileEvidence::unreadable(path.clone(), cause)],
            folders: Vec::new(),
        });
        let records = self.read(&path, &mut files)?;
        let child = |(path, reached)| match reached {
            Reached::Directly => self.folder(path, depth + 1),
            Reached::ByLink => Ok(Folder { path, is_unfollowed_link: true, ..Folder::default() }),
        };
        let children = if folders.is_empty() {
            Vec::new()
        } else {
            folders.into_par_iter().map(child).collect::<Result<_, _>>()?
        };
        Ok(Folder { path, files, children, records, ..Folder::default() })
    }

    /// Reads and removes the folder's records, and then reads the other files unless the records cover them.
    fn read(&self, folder: &Path, files: &mut Vec<FileEvidence>) -> Result<Vec<FoundRecord>, Cancelled> {
        let mut named: Vec<_> = files.extract_if(.., |file| file.kind == FileKind::Record).collect();
        // A history folder may lie inside the tree, and its nights are not tonight's runs.
        named.retain(|file| {
            self.records == RecordFiles::Read && (folder == self.top || !record::is_night_file(&file.path))
        });
        let mut records = self.read_all(&mut named)?;
        if stand_in::cover(&records, files, &self.options.patterns) {
            files.clear();
        }
        records.extend(self.read_all(files)?.into_iter().filter(|_| self.records == RecordFiles::Read));
        Ok(records)
    }

    fn read_all(&self, files: &mut Vec<FileEvidence>) -> Result<Vec<FoundRecord>, Cancelled> {
        let read = |file: &mut FileEvidence| file.read(&self.options.patterns, self.progress);
        match &mut files[..] {
            few @ ([] | [_]) => few.iter_mut().try_for_each(read),
            many => many.par_iter_mut().try_for_each(read),
        }?;
        Ok(FoundRecord::among(files))
    }
}

/// Gathers the links that have yet to be followed, each with its depth.
fn take_links<'a>(folder: &'a mut Folder, depth: usize, links: &mut Vec<(&'a mut Folder, usize)>) {
    if std::mem::take(&mut folder.is_unfollowed_link) {
        links.push((folder, depth));
    } else {
        folder.children.iter_mut().for_each(|child| take_links(child, depth + 1, links));
    }
}

/// Whether the walk of the `walked` folders reaches `target`. It does not if a skipped folder lies between them.
fn is_within(target: &Path, walked: &FxHashSet<PathBuf>) -> bool {
    let decides = |folder: &&Path| walked.contains(*folder) || names::is_tool_folder(&name_of(folder));
    target.ancestors().find(decides).is_some_and(|folder| walked.contains(folder))
}
