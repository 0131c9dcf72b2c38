//! Uses records in place of logs, and counts a run once if both are found.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::run::discover::layout::name_of;
use crate::run::discover::names::{self, FileKind};
use crate::run::record::{self, RecordFile, anchored};
use crate::run::verdict::evidence::{FileEvidence, revision_of};
use crate::run::{ReadOptions, Run, Verdict, VerdictPatterns, identity};

const DAMAGED: &str = "its record is torn or empty";

/// A record file that was given or found.
pub struct FoundRecord {
    pub path: PathBuf,
    /// The canonical path of its folder.
    folder: PathBuf,
    content: RecordFile,
}

impl FoundRecord {
    /// Takes the records out of `files`, which have been read.
    pub fn among(files: &mut Vec<FileEvidence>) -> Vec<FoundRecord> {
        let records: Vec<_> = files.extract_if(.., |file| file.kind == FileKind::Record).collect();
        if records.is_empty() { Vec::new() } else { records.into_par_iter().map(FoundRecord::of).collect() }
    }

    fn of(FileEvidence { path, recorded, unread, flaw, .. }: FileEvidence) -> FoundRecord {
        let mut content = recorded
            .map_or(RecordFile { damage: unread.or(flaw.map(|flaw| flaw.text)), ..RecordFile::default() }, |read| {
                *read
            });
        let folder = anchored(path.parent().unwrap_or(&path));
        for batch in &mut content.batches {
            let Some(written_in) = batch.folder.take().filter(|written_in| *written_in != folder) else { continue };
            let runs = &mut content.runs[batch.runs.clone()];
            // The runs may have moved with the record, or the record may have been copied without them.
            let shared = written_in.iter().rev().zip(folder.iter().rev()).take_while(|(a, b)| a == b).count();
            let Some((from, to)) = written_in.ancestors().nth(shared).zip(folder.ancestors().nth(shared)) else {
                continue;
            };
            let moved = |file: &Path| rebased(file, from, to);
            let is_there = |file: &Path| moved(file).is_some_and(|file| file.exists());
            if runs.iter().any(|run| run.main_file().is_some_and(is_there) || shared > 0 && is_there(&run.path)) {
                runs.iter_mut().for_each(|run| run.move_files(moved));
            }
        }
        FoundRecord { path, folder, content }
    }

    /// Each run, and whether it was judged with all of `patterns`.
    fn runs<'a>(&'a self, patterns: &'a VerdictPatterns) -> impl Iterator<Item = (&'a Run, bool)> {
        self.content.by_batch().flat_map(|(batch, runs)| {
            let is_judged_alike = patterns.as_options().all(|option| batch.patterns.contains(&option))
                && patterns.waives_as(&batch.patterns);
            // A decision that was made since then affects only the undecided runs.
            let is_settled = |run: &Run| {
                run.undecided_line().is_some()
                    && run.raw_line().is_some_and(|line| patterns.decision_on(line).is_some())
            };
            runs.iter().map(move |run| (run, is_judged_alike && !is_settled(run)))
        })
    }

    /// The incomplete run that stands for a damaged record.
    fn lost_run(&self) -> Run {
        let (test, seed) = identity::from_path(&self.path);
        let revision = self.path.metadata().ok().map(|file| revision_of(&file));
        let is_for_its_folder = names::is_default_name(names::stem(&name_of(&self.path)));
        let path =
            self.path.parent().filter(|folder| is_for_its_folder && *folder != "").unwrap_or(&self.path).to_owned();
        Run { path, test, seed, revision, shortfall: Some(DAMAGED.to_owned()), ..Run::default() }
    }
}

fn rebased(file: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(record::joined(to, file.strip_prefix(from).ok()?))
}

fn files_of(run: &Run) -> impl Iterator<Item = &PathBuf> {
    run.logs.iter().chain(&run.sidecars).chain(&run.results)
}

/// Whether the log is unchanged since `run` was recorded.
fn is_current(run: &Run) -> bool {
    run.main_file().and_then(|file| file.metadata().ok()).is_some_and(|file| Some(revision_of(&file)) == run.revision)
}

/// Whether the `records` in a folder cover all the `files` beside them, so that those need not be read.
pub fn cover(records: &[FoundRecord], files: &[FileEvidence], patterns: &VerdictPatterns) -> bool {
    let Some(folder) = records.first().map(|record| &record.folder).filter(|_| !files.is_empty()) else { return false };
    let runs = records.iter().flat_map(|record| record.runs(patterns));
    let here =
        runs.filter(|(run, is_judged_alike)| *is_judged_alike && run.path.starts_with(folder) && is_current(run));
    let listed: FxHashSet<&PathBuf> = here.flat_map(|(run, _)| files_of(run)).collect();
    !listed.is_empty()
        && files.iter().all(|file| {
            file.kind == FileKind::Wave
                || file.not_a_run.is_some()
                || listed.contains(&folder.join(&*name_of(&file.path)))
        })
}

/// Adds the recorded runs to the ended runs that were `read` from logs. `running` holds the runs that have not ended.
pub fn add(mut records: Vec<FoundRecord>, read: &mut Vec<Run>, running: &[Run], options: &ReadOptions) -> Vec<String> {
    record::drop_repeats(&mut records.iter_mut().map(|record| &mut record.content).collect::<Vec<_>>());
    let mut warnings: Vec<String> = records.iter().filter_map(|record| record.content.damage.clone()).collect();
    let homes: FxHashSet<PathBuf> = read.iter().chain(running).map(|run| home(&run.path)).collect();
    let is_lost = |record: &&FoundRecord| {
        let has_logs =
            || homes.contains(&home(&record.path)) || record.path.parent().is_some_and(|at| homes.contains(at));
        record.content.damage.is_some() && !(record.content.announced_runs <= 1 && has_logs())
    };
    let lost: Vec<Run> = records.iter().filter(is_lost).map(FoundRecord::lost_run).collect();
    if !read.is_empty() || !running.is_empty() {
        drop_duplicates(&mut records, read, running, &options.patterns);
    }
    if let Some(record) = records.iter().find(|record| record.runs(&options.patterns).any(|(_, is_alike)| !is_alike)) {
        let name = record.path.display();
        warnings
            .push(format!("{name}: --pass, --fail, --ignore, --waivers and --warnings-fail cannot change a record; give them to `dvlens reduce`"));
    }
    records.par_iter_mut().for_each(|FoundRecord { path, folder, content }| {
        let typed = path.parent().filter(|typed| typed.as_os_str() != "").unwrap_or(Path::new("."));
        for run in &mut content.runs {
            run.time_unit = options.time_unit.or(run.time_unit);
            if run.path.starts_with(&folder) {
                run.move_files(|file| rebased(file, folder, typed));
            }
        }
    });
    records.into_iter().for_each(|record| record::append(read, record.content.runs));
    read.extend(lost);
    warnings
}

/// What a run's path and its record's have in common: the folder, or the name without its endings.
fn home(path: &Path) -> PathBuf {
    let name = name_of(path);
    if names::kind_of(&name).is_some() { path.with_file_name(names::stem(&name)) } else { path.to_owned() }
}

/// If a run has both a record and logs, keeps the record unless the logs have changed.
fn drop_duplicates(records: &mut [FoundRecord], read: &mut Vec<Run>, running: &[Run], patterns: &VerdictPatterns) {
    let recorded: Vec<(&Run, bool)> = records.iter().flat_map(|record| record.runs(patterns)).collect();
    let mut by_place = FxHashMap::<&Path, Vec<usize>>::default();
    for (at, (run, _)) in recorded.iter().enumerate() {
        files_of(run).chain([&run.path]).for_each(|place| by_place.entry(place).or_default().push(at));
    }
    let mut is_outdated = vec![false; recorded.len()];
    let mut has_changed = |found: &Run| {
        let files: Vec<PathBuf> = files_of(found).map(|file| anchored(file)).collect();
        let (path, error_file) = (anchored(&found.path), found.first_error.as_ref().map(|error| anchored(&error.file)));
        let mut stands = false;
        for &at in files.iter().chain([&path]).filter_map(|place| by_place.get(&**place)).flatten() {
            let (run, is_judged_alike) = recorded[at];
            let is_listed = |file: &PathBuf| files_of(run).any(|listed| listed == file);
            let is_other_log = |file: &PathBuf| {
                let is_packed = run.main_file() == Some(&file.with_extension(""));
                let is_log = matches!(names::kind_of(&name_of(file)), Some(FileKind::Log | FileKind::Transcript));
                !is_listed(file) && (is_packed || is_log && found.shortfall.is_none())
            };
            // Without a log, the files are only what remained after the log was deleted.
            let has_log = run.main_file().is_some_and(|main| files.iter().any(|file| file == main))
                || files.first().is_some_and(is_other_log);
            let fails_since = run.verdict == Verdict::Pass && error_file.as_ref().is_some_and(|file| !is_listed(file));
            if !fails_since && (!has_log || is_judged_alike && is_current(run) && !files.iter().any(is_other_log)) {
                stands = true;
            } else if !has_log || identity::agree(&run.test, &found.test) && identity::agree(&run.seed, &found.seed) {
                is_outdated[at] = true;
            }
        }
        !stands
    };
    read.retain(&mut has_changed);
    running.iter().for_each(|run| _ = has_changed(run));
    let mut keeps = is_outdated.into_iter().map(|is_outdated| !is_outdated);
    records.iter_mut().for_each(|record| record.content.retain(&mut keeps));
}
