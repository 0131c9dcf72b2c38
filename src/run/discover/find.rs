//! Finds the runs and the records under the paths given, each once.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::companions::{Companions, home_of};
use super::layout::{self, Folder, Group};
use super::names::{self, Kind};
use super::walk::{Records, Walk, real_path};
use crate::input::Progress;
use crate::run::record::stand_in::Record;
use crate::run::verdict::evidence::Evidence;
use crate::run::{Options, RunError};

#[derive(Default)]
pub struct Discovered {
    pub groups: Vec<Group>,
    pub records: Vec<Record>,
    /// What could not be read, whether or not it is part of a run.
    pub warnings: Vec<String>,
}

pub fn find(
    paths: &[PathBuf],
    records: Records,
    options: &Options,
    progress: &Progress,
) -> Result<Discovered, RunError> {
    let mut beside = FxHashMap::default();
    let mut jobs = Vec::new();
    for path in paths {
        let named = match (path.metadata(), names::kind_of(&layout::name_of(path))) {
            // A shell's wildcard matches broken links too.
            (Err(cause), _) if paths.len() > 1 && path.is_symlink() => {
                Some(Group::of(Evidence::unreadable(path.clone(), cause)))
            }
            (Err(cause), _) => return Err(RunError::Missing { path: path.clone(), cause }),
            (Ok(found), _) if found.is_dir() => None,
            (_, Some(Kind::Wave)) => continue,
            (_, Some(Kind::Record)) => Some(Group::of(Evidence::of_name(path.clone(), Kind::Record))),
            _ => {
                Some(beside.entry(home_of(path)).or_insert_with_key(|home| Companions::in_folder(home)).group_of(path))
            }
        };
        jobs.push((path, named));
    }
    let search = |(path, named): (&PathBuf, Option<Group>)| match named {
        Some(group) => Discovered::of_named(path, group, options, progress),
        None => Ok(Discovered::of_tree(Walk { top: path, records, options, progress }.tree()?)),
    };
    let mut all = match <[_; 1]>::try_from(jobs) {
        Ok([only]) => search(only)?,
        Err(jobs) => Discovered::joined(jobs.into_par_iter().map(search).collect::<Result<_, _>>()?),
    };
    all.drop_links_to_runs();
    if all.groups.is_empty() && all.records.is_empty() {
        return Err(RunError::NoRuns { paths: paths.to_vec(), unread: all.warnings.into_iter().next() });
    }
    Ok(all)
}

impl Discovered {
    fn of_named(path: &Path, mut group: Group, options: &Options, progress: &Progress) -> Result<Discovered, RunError> {
        for file in &mut group.files {
            if file.path == path {
                file.read_named(&options.patterns, progress)?
            } else {
                file.read(&options.patterns, progress)?
            }
        }
        let is_record = group.files.iter().any(|file| file.kind == Kind::Record && file.path == path);
        let records = Record::among(&mut group.files);
        if is_record {
            return Ok(Discovered { records, ..Discovered::default() });
        }
        let warnings = group.files.iter().flat_map(Evidence::warnings).collect();
        Ok(Discovered { groups: vec![group], records: Vec::new(), warnings })
    }

    fn of_tree(mut tree: Folder) -> Discovered {
        let mut found = Discovered::default();
        found.take_from(&mut tree);
        Discovered { groups: layout::runs_in(tree), ..found }
    }

    fn take_from(&mut self, folder: &mut Folder) {
        let records_before = self.records.len();
        self.records.extend(std::mem::take(&mut folder.records));
        self.warnings.extend(folder.files.iter().flat_map(Evidence::warnings));
        folder.children.iter_mut().for_each(|child| self.take_from(child));
        folder.has_records = self.records.len() > records_before;
    }

    /// The paths may overlap.
    fn joined(each: Vec<Discovered>) -> Discovered {
        let (mut all, mut seen, mut said) = (Discovered::default(), FxHashSet::default(), FxHashSet::default());
        for Discovered { groups, records, warnings } in each {
            all.groups.extend(groups.into_iter().filter(|group| seen.insert(real_path(group.main()))));
            all.records.extend(records.into_iter().filter(|record| seen.insert(real_path(&record.path))));
            all.warnings.extend(warnings.into_iter().filter(|warning| said.insert(warning.clone())));
        }
        all
    }

    /// A link such as `failed/dma.log` to the log of a run that was found is no second run.
    fn drop_links_to_runs(&mut self) {
        let is_link = |group: &Group| group.files.first().is_some_and(|main| main.is_link);
        if self.groups.iter().any(is_link) {
            let direct = self.groups.par_iter().filter(|group| !is_link(group));
            let logs: FxHashSet<PathBuf> = direct.map(|group| real_path(group.main())).collect();
            let has_own_news = |group: &Group| group.files[1..].iter().any(Evidence::is_bad);
            self.groups
                .retain(|group| !is_link(group) || has_own_news(group) || !logs.contains(&real_path(group.main())));
        }
    }
}
