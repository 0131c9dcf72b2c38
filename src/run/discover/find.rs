//! Finds the runs and the records under the given paths, and lists each only once.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::companions::{Companions, run_folder_of};
use super::layout::{self, Folder, RunFiles};
use super::left_out::{LeftOut, LeftOutReason};
use super::names::{self, FileKind};
use super::walk::{RecordFiles, Walk, real_path};
use super::{missing, strays};
use crate::io::{Progress, Warning};
use crate::run::framework::{merge, vunit};
use crate::run::record::stand_in::FoundRecord;
use crate::run::verdict::evidence::FileEvidence;
use crate::run::{ReadOptions, RunError};

#[derive(Default)]
pub struct Discovered {
    pub groups: Vec<RunFiles>,
    pub records: Vec<FoundRecord>,
    pub left_out: Vec<LeftOut>,
    /// Messages about files that could not be read, whether or not they belong to a run.
    pub warnings: Vec<Warning>,
}

pub fn find(
    paths: &[PathBuf],
    records: RecordFiles,
    options: &ReadOptions,
    progress: &Progress,
) -> Result<Discovered, RunError> {
    let mut beside = FxHashMap::default();
    let mut jobs = Vec::new();
    for path in paths {
        let named = match (path.metadata(), names::kind_of(&layout::name_of(path))) {
            // A shell's wildcard matches broken links too.
            (Err(cause), _) if paths.len() > 1 && path.is_symlink() => {
                Some(RunFiles::of(FileEvidence::unreadable(path.clone(), cause)))
            }
            (Err(cause), _) => return Err(RunError::Missing { path: path.clone(), cause }),
            (Ok(found), _) if found.is_dir() => None,
            (_, Some(FileKind::Wave)) => continue,
            (_, Some(FileKind::Record)) => Some(RunFiles::of(FileEvidence::of_name(path.clone(), FileKind::Record))),
            _ => Some(
                beside.entry(run_folder_of(path)).or_insert_with_key(|home| Companions::in_folder(home)).group_of(path),
            ),
        };
        jobs.push((path, named));
    }
    let search = |(path, named): (&PathBuf, Option<RunFiles>)| match named {
        Some(group) => Discovered::of_named(path, group, options, progress),
        None => Ok(Discovered::of_tree(Walk { top: path, records, options, progress }.tree()?)),
    };
    let mut all = match <[_; 1]>::try_from(jobs) {
        Ok([only]) => search(only)?,
        Err(jobs) => Discovered::joined(jobs.into_par_iter().map(search).collect::<Result<_, _>>()?),
    };
    all.drop_links_to_runs();
    all.groups = merge::one_run_per_case(all.groups, &mut all.left_out);
    all.left_out.sort_by(|a, b| a.path.cmp(&b.path));
    if all.groups.is_empty() && all.records.is_empty() {
        let worst = all.left_out.iter().min_by_key(|file| (file.error.is_none(), file.reason));
        let left_out =
            worst.map(|file| format!("{} was left out, because {}", file.path.display(), file.reason.sentence()));
        return Err(RunError::NoRuns {
            paths: paths.to_vec(),
            unread: all.warnings.first().map(Warning::to_string).or(left_out),
        });
    }
    Ok(all)
}

impl Discovered {
    fn of_named(
        path: &Path,
        mut group: RunFiles,
        options: &ReadOptions,
        progress: &Progress,
    ) -> Result<Discovered, RunError> {
        for file in &mut group.files {
            if file.path == path {
                file.read_named(&options.patterns, progress)?
            } else {
                file.read(&options.patterns, progress)?
            }
        }
        let is_record = group.files.iter().any(|file| file.kind == FileKind::Record && file.path == path);
        let records = FoundRecord::among(&mut group.files);
        if is_record {
            return Ok(Discovered { records, ..Discovered::default() });
        }
        let warnings = group.files.iter().flat_map(FileEvidence::warnings).collect();
        vunit::read_results_of(&mut group.files[0]);
        Ok(Discovered { groups: vec![group], warnings, ..Discovered::default() })
    }

    fn of_tree(mut tree: Folder) -> Discovered {
        let mut found = Discovered::default();
        vunit::read_results(&mut tree);
        found.take_from(&mut tree);
        let mut contents = layout::runs_in(tree);
        strays::leave_out_strays(&mut contents);
        missing::add_jobs_without_logs(&mut contents);
        let waves: FxHashMap<_, _> = contents.waves.into_iter().map(|folder| (folder.path, folder.files)).collect();
        for report in &mut found.groups {
            let beside = report.main().ancestors().skip(1).take(2).find_map(|folder| waves.get(folder));
            report.files.extend(beside.into_iter().flatten().cloned());
        }
        contents.runs.append(&mut found.groups);
        // A script's summary may report a failure that left no log.
        let is_all_clean = found.records.is_empty()
            && !contents.runs.iter().flat_map(|run| &run.files).any(FileEvidence::shows_a_problem);
        for summary in contents.failing_summaries {
            if is_all_clean {
                contents.runs.push(RunFiles::of(summary));
            } else {
                found.left_out.push(LeftOut::of(&summary, LeftOutReason::Summary));
            }
        }
        found.left_out.append(&mut contents.left_out);
        Discovered { groups: contents.runs, ..found }
    }

    /// Removes the files that play no part in grouping logs into runs: records, result files, backups and other tools'
    /// logs.
    fn take_from(&mut self, folder: &mut Folder) {
        let reported_before = self.records.len() + self.groups.len();
        folder.has_records = !folder.records.is_empty();
        self.records.extend(std::mem::take(&mut folder.records));
        self.leave_out_backups(folder);
        for file in
            folder.files.iter_mut().filter(|file| file.not_a_run == Some(LeftOutReason::OtherTool) && file.simulated)
        {
            (file.not_a_run, file.kind) = (None, FileKind::Log);
        }
        for file in folder.files.extract_if(.., |file| file.not_a_run.is_some() || file.kind == FileKind::Results) {
            match file.not_a_run {
                Some(reason) => self.left_out.push(LeftOut::of(&file, reason)),
                None if file.cases.is_empty() && file.unread.is_none() => {}
                None => {
                    self.warnings.extend(file.warnings());
                    self.groups.push(RunFiles::of(file));
                }
            }
        }
        self.warnings.extend(folder.files.iter().flat_map(FileEvidence::warnings));
        let records_before = self.records.len();
        folder.children.iter_mut().for_each(|child| self.take_from(child));
        folder.has_results = self.records.len() + self.groups.len() > reported_before;
        folder.has_records |= self.records.len() > records_before;
    }

    /// dvsim moves each earlier attempt to a folder named after its time, beside `latest`.
    fn leave_out_backups(&mut self, folder: &mut Folder) {
        let has_latest = folder.children.iter().any(|child| child.path.ends_with("latest") && !child.path.is_symlink());
        let here = &folder.path;
        let is_backup = |child: &mut Folder| {
            let name = layout::name_of(&child.path);
            names::is_backup_folder(&name, |sibling| here.join(sibling).is_dir())
                || has_latest && name.bytes().filter(u8::is_ascii_digit).count() >= 12
        };
        let mut files = Vec::new();
        folder.children.extract_if(.., is_backup).for_each(|backup| backup.empty_into(&mut files));
        let logs = files.iter().filter(|file| file.looks_like_a_log());
        self.left_out.extend(logs.map(|file| LeftOut::of(file, LeftOutReason::Backup)));
    }

    /// Joins the results of several paths, which may overlap.
    fn joined(each: Vec<Discovered>) -> Discovered {
        let (mut all, mut seen, mut said) = (Discovered::default(), FxHashSet::default(), FxHashSet::default());
        for Discovered { groups, records, left_out, warnings } in each {
            all.groups.extend(groups.into_iter().filter(|group| seen.insert(real_path(group.main()))));
            all.left_out.extend(left_out);
            all.records.extend(records.into_iter().filter(|record| seen.insert(real_path(&record.path))));
            all.warnings.extend(warnings.into_iter().filter(|warning| said.insert(warning.clone())));
        }
        // A file that one path leaves out may be a run under another path.
        all.left_out.retain(|file| seen.insert(real_path(&file.path)));
        all
    }

    /// A link such as `failed/dma.log` to another run's log is not a second run.
    fn drop_links_to_runs(&mut self) {
        let is_link = |group: &RunFiles| group.files.first().is_some_and(|main| main.is_link);
        if self.groups.iter().any(is_link) {
            let direct = self.groups.par_iter().filter(|group| !is_link(group));
            let logs: FxHashSet<PathBuf> = direct.map(|group| real_path(group.main())).collect();
            let has_own_problem = |group: &RunFiles| group.files[1..].iter().any(FileEvidence::shows_a_problem);
            let is_second = |group: &mut RunFiles| {
                is_link(group) && !has_own_problem(group) && logs.contains(&real_path(group.main()))
            };
            self.left_out.extend(
                self.groups.extract_if(.., is_second).map(|link| LeftOut::of(&link.files[0], LeftOutReason::Copy)),
            );
        }
    }
}
