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
use super::recorded::{self, Record};
use super::{Options, Run, TriageError, history};
use crate::input::Progress;

#[derive(Default)]
pub struct Found {
    pub groups: Vec<Group>,
    pub records: Vec<Record>,
}

/// What to do about the record files in a tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Records {
    Read,
    Skip,
}

/// The runs under `paths`, each once, and the records.
pub fn find(paths: &[PathBuf], records: Records, options: &Options, progress: &Progress) -> Result<Found, TriageError> {
    let mut beside = FxHashMap::default();
    let mut jobs = Vec::new();
    for path in paths {
        let found = path.metadata().map_err(|cause| TriageError::Missing { path: path.clone(), cause })?;
        let home = home_of(path);
        let named = match names::kind_of(&layout::name_of(path)) {
            _ if found.is_dir() => None,
            Some(Kind::Wave) => continue,
            Some(Kind::Record) => Some(Group::of(Evidence::of_name(path.clone(), Kind::Record))),
            _ => Some(beside.entry(home).or_insert_with(|| companions(home)).group_of(path)),
        };
        jobs.push((path, named));
    }
    let search = |(path, named): (&PathBuf, Option<Group>)| match named {
        Some(mut group) => {
            group.files.iter_mut().try_for_each(|file| file.read(&options.patterns, progress))?;
            let is_record = group.files.iter().any(|file| file.kind == Kind::Record && file.path == *path);
            let records = Record::among(&mut group.files);
            Ok(if is_record {
                Found { groups: Vec::new(), records }
            } else {
                Found { groups: vec![group], records: Vec::new() }
            })
        }
        None => {
            let root = fs::canonicalize(path).unwrap_or_else(|_| path.clone());
            let (tree, records) = Walk { top: path, root, records, options, progress }.folder(path.clone(), &[])?;
            Ok(Found { groups: layout::runs_in(tree), records })
        }
    };
    let each: Vec<Found> = match <[_; 1]>::try_from(jobs) {
        Ok([only]) => vec![search(only)?],
        Err(jobs) => jobs.into_par_iter().map(search).collect::<Result<_, TriageError>>()?,
    };
    let mut all = Found::default();
    for found in each {
        all.groups.extend(found.groups);
        all.records.extend(found.records);
    }
    if paths.len() > 1 {
        let mut seen = FxHashSet::default();
        let mut is_first = |file: &Path| seen.insert(fs::canonicalize(file).unwrap_or_else(|_| file.to_owned()));
        all.groups.retain(|group| is_first(group.main()));
        all.records.retain(|record| is_first(&record.path));
    }
    if all.groups.is_empty() && all.records.is_empty() {
        return Err(TriageError::NoRuns(paths.to_vec()));
    }
    Ok(all)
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
            if names::is_wave_folder(&path) {
                listing.files.push(Evidence::of_name(path, Kind::Wave));
            } else if !names::is_tool_folder(&name) {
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
    top: &'a Path,
    /// `top`, with no links in it.
    root: PathBuf,
    records: Records,
    options: &'a Options,
    progress: &'a Progress,
}

impl Walk<'_> {
    /// `entered` holds where the links on the way here lead.
    fn folder(&self, path: PathBuf, entered: &[PathBuf]) -> Result<(Folder, Vec<Record>), TriageError> {
        self.progress.check()?;
        let Listing { mut files, folders } = list(&path).unwrap_or_else(|cause| {
            let unread = Some(format!("{}: {cause}", path.display()));
            Listing {
                files: vec![Evidence { unread, ..Evidence::of_name(path.clone(), Kind::Log) }],
                folders: Vec::new(),
            }
        });
        let mut records = self.read(&path, &mut files)?;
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
        let (children, below): (Vec<_>, Vec<_>) = children.collect::<Result<_, _>>()?;
        records.extend(below.into_iter().flatten());
        Ok((Folder { children, path, files, has_records: !records.is_empty() }, records))
    }

    /// Reads the records among a folder's files and takes them out, and then reads whatever they leave unsaid.
    fn read(&self, folder: &Path, files: &mut Vec<Evidence>) -> Result<Vec<Record>, TriageError> {
        let read_all = |files: &mut Vec<Evidence>| {
            let unread = files.par_iter_mut().filter(|file| file.unread.is_none());
            unread.try_for_each(|file| file.read(&self.options.patterns, self.progress)).map(|()| Record::among(files))
        };
        let mut named: Vec<_> = files.extract_if(.., |file| file.kind == Kind::Record).collect();
        // A history may well lie in the tree, and its nights are not tonight's runs.
        named.retain(|file| {
            self.records == Records::Read && (folder == self.top || !history::is_night_file(&file.path))
        });
        let mut records = if named.is_empty() { Vec::new() } else { read_all(&mut named)? };
        if recorded::cover(&records, files, &self.options.patterns) {
            files.clear();
        }
        records.extend(read_all(files)?.into_iter().filter(|_| self.records == Records::Read));
        Ok(records)
    }
}
