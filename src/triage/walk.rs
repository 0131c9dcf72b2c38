//! Lists the files under the paths given, and reads each as it is found.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::companions::Companions;
use super::evidence::Evidence;
use super::layout::{self, Folder, Group};
use super::names::{self, Kind};
use super::{Options, Run, TriageError};
use crate::input::{Cancelled, Progress};

/// The runs under `paths`, each once.
pub fn find(paths: &[PathBuf], options: &Options, progress: &Progress) -> Result<Vec<Group>, TriageError> {
    let mut beside = FxHashMap::default();
    let mut jobs = Vec::new();
    for path in paths {
        let found = path.metadata().map_err(|cause| TriageError::Missing { path: path.clone(), cause })?;
        if !found.is_dir() && names::is_wave_name(path) {
            continue;
        }
        let home = home_of(path);
        jobs.push((
            path,
            (!found.is_dir()).then(|| beside.entry(home).or_insert_with(|| companions(home)).group_of(path)),
        ));
    }
    let search = |(path, named): (&PathBuf, Option<Group>)| match named {
        Some(mut group) => {
            group.files.iter_mut().try_for_each(|file| file.read(&options.patterns, progress))?;
            Ok(vec![group])
        }
        None => Ok(layout::runs_in(Walk::from(path, options, progress).folder(path.clone(), &[])?)),
    };
    let found: Vec<Vec<Group>> = match <[_; 1]>::try_from(jobs) {
        Ok([only]) => vec![search(only)?],
        Err(jobs) => jobs.into_par_iter().map(search).collect::<Result<_, Cancelled>>()?,
    };
    let mut groups: Vec<Group> = found.into_iter().flatten().collect();
    if paths.len() > 1 {
        let mut seen = FxHashSet::default();
        groups.retain(|group| seen.insert(fs::canonicalize(group.main()).unwrap_or_else(|_| group.main().to_owned())));
    }
    if groups.is_empty() {
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        return Err(TriageError::NoRuns(names.join(", ")));
    }
    Ok(groups)
}

/// The run that a log or sidecar belongs to, going by names alone. Nothing is read, so only its files are filled in.
pub fn run_of(file: &Path) -> Run {
    Run::unjudged(&companions(home_of(file)).group_of(file))
}

/// The folder of the run that `file` is in.
fn home_of(file: &Path) -> &Path {
    let folder = file.parent().unwrap_or(file);
    let is_part = folder.file_name().is_some_and(|name| names::is_part(&name.to_string_lossy()));
    folder.parent().filter(|_| is_part).unwrap_or(folder)
}

fn companions(home: &Path) -> Companions {
    let Listing { mut files, folders } = list(home).unwrap_or_default();
    for (folder, _) in folders.iter().filter(|(folder, _)| names::is_part(&layout::name_of(folder))) {
        files.extend(list(folder).unwrap_or_default().files);
    }
    Companions::new(files)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reached {
    Directly,
    ByLink,
}

#[derive(Default)]
struct Listing {
    files: Vec<Evidence>,
    folders: Vec<(PathBuf, Reached)>,
}

/// The files and folders that may belong to a run, by name. Pipes and devices are left out, since reading one can hang.
fn list(folder: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    let mut links = Vec::new();
    for entry in fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })? {
        let entry = entry?;
        let (name, own_type) = (entry.file_name(), entry.file_type()?);
        let (path, name) = (folder.join(&name), name.to_string_lossy());
        let target =
            if own_type.is_symlink() { path.metadata().ok().map(|file| file.file_type()) } else { Some(own_type) };
        if target.is_some_and(|target| target.is_dir()) {
            if !names::is_tool_folder(&name) {
                listing.folders.push((path, if own_type.is_symlink() { Reached::ByLink } else { Reached::Directly }));
            }
        } else if let Some(kind) = names::kind_of(&name)
            // A log whose link is broken has to be reported.
            && target.map_or(kind != Kind::Wave, |target| target.is_file())
        {
            if own_type.is_symlink() { &mut links } else { &mut listing.files }.push(Evidence::of_name(path, kind));
        }
    }
    // A link such as `latest.log` to a file beside it is no second file.
    let is_beside = |link: &Evidence| {
        let target = fs::canonicalize(&link.path).ok();
        target.is_some_and(|target| {
            target.parent() == fs::canonicalize(folder).ok().as_deref()
                && names::kind_of(&layout::name_of(&target)).is_some()
        })
    };
    listing.files.extend(links.into_iter().filter(|link| !is_beside(link)));
    listing.files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    listing.folders.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(listing)
}

struct Walk<'a> {
    root: PathBuf,
    options: &'a Options,
    progress: &'a Progress,
}

impl<'a> Walk<'a> {
    fn from(root: &Path, options: &'a Options, progress: &'a Progress) -> Walk<'a> {
        Walk { root: fs::canonicalize(root).unwrap_or_else(|_| root.to_owned()), options, progress }
    }

    /// `entered` holds where the links on the way here lead.
    fn folder(&self, path: PathBuf, entered: &[PathBuf]) -> Result<Folder, Cancelled> {
        self.progress.check()?;
        let Listing { mut files, folders } = list(&path).unwrap_or_else(|cause| {
            let unread = Some(format!("{}: {cause}", path.display()));
            Listing {
                files: vec![Evidence { unread, ..Evidence::of_name(path.clone(), Kind::Log) }],
                folders: Vec::new(),
            }
        });
        let read = |file: &mut Evidence| match file.unread {
            None => file.read(&self.options.patterns, self.progress),
            Some(_) => Ok(()),
        };
        files.par_iter_mut().try_for_each(read)?;
        let children = folders.into_par_iter().filter_map(|(child, reached)| {
            if reached == Reached::Directly {
                return Some(self.folder(child, entered));
            }
            // A link within the tree would count runs twice, and one to a folder above it would never end.
            let target = fs::canonicalize(&child).ok()?;
            let overlaps = |walked: &PathBuf| target.starts_with(walked) || walked.starts_with(&target);
            let is_new = !overlaps(&self.root) && !entered.iter().any(overlaps);
            is_new.then(|| self.folder(child, &[entered, std::slice::from_ref(&target)].concat()))
        });
        Ok(Folder { children: children.collect::<Result<_, _>>()?, path, files })
    }
}
