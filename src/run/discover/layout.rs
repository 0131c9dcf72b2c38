//! Decides which folders hold runs, and which only hold some files of the run above them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::left_out::{LeftOut, LeftOutReason};
use super::names::{self, FileKind};
use super::siblings;
use crate::run::identity::split_seed;
use crate::run::record::stand_in::FoundRecord;
use crate::run::verdict::evidence::FileEvidence;

#[derive(Default)]
pub struct Folder {
    pub path: PathBuf,
    pub files: Vec<FileEvidence>,
    pub children: Vec<Folder>,
    pub records: Vec<FoundRecord>,
    pub is_unfollowed_link: bool,
    /// This folder or one below it holds records.
    pub has_records: bool,
    /// This folder or one below it holds records or a framework's result files.
    pub has_results: bool,
}

/// The runs and the other files that were found in a folder and below it.
#[derive(Default)]
pub struct FolderContents {
    pub runs: Vec<RunFiles>,
    pub left_out: Vec<LeftOut>,
    /// The logs of regression scripts that report a failure.
    pub failing_summaries: Vec<FileEvidence>,
    /// The innermost folders that hold no run, each with its waveforms. Some are jobs that left no log.
    pub without_log: Vec<RunFiles>,
    /// The remaining folders without a log. Their waveforms may belong to the runs of a result file.
    pub waves: Vec<RunFiles>,
}

impl FolderContents {
    fn and(mut self, mut more: FolderContents) -> FolderContents {
        self.runs.append(&mut more.runs);
        self.left_out.append(&mut more.left_out);
        self.without_log.append(&mut more.without_log);
        self.failing_summaries.append(&mut more.failing_summaries);
        self.waves.append(&mut more.waves);
        self
    }
}

/// The files of one run, with the main one first.
pub struct RunFiles {
    /// The run's folder if no other run shares it, and otherwise its main file.
    pub path: PathBuf,
    pub files: Vec<FileEvidence>,
}

impl RunFiles {
    pub fn of(file: FileEvidence) -> RunFiles {
        RunFiles { path: file.path.clone(), files: vec![file] }
    }

    pub fn main(&self) -> &Path {
        self.files.first().map_or(&self.path, |file| &file.path)
    }
}

pub fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Whether a folder is named after a seed alone, and so was made for one run.
pub fn is_for_a_seed(folder: &Path) -> bool {
    split_seed(&name_of(folder)).is_some_and(|(test, _)| test.is_empty())
}

pub fn stem_of(file: &FileEvidence) -> String {
    names::stem(&name_of(&file.path)).to_owned()
}

/// The entry for the longest stem that `file`'s name starts with, as `dma.1` is for `dma.1.metrics.jsonl`.
pub fn entry_for_stem<'a, T>(stems: &'a FxHashMap<String, T>, file: &FileEvidence) -> Option<&'a T> {
    let name = name_of(&file.path);
    // `dma_2.log` is not part of `dma.log`, though `dma_agent.log` and `dma.2.vcd` may be.
    let ends_stem =
        |&(at, mark): &(usize, &str)| mark == "." || !name[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    name.rmatch_indices(['.', '_', '-']).filter(ends_stem).find_map(|(at, _)| stems.get(&name[..at]))
}

impl Folder {
    fn any(&self, test: &impl Fn(&FileEvidence) -> bool) -> bool {
        self.files.iter().any(test) || self.children.iter().any(|child| child.any(test))
    }

    pub fn empty_into(self, files: &mut Vec<FileEvidence>) {
        files.extend(self.files);
        self.children.into_iter().for_each(|child| child.empty_into(files));
    }

    /// Whether it is a folder such as `logs/`, with no runs further down.
    fn is_subfolder_of_a_run(&self) -> bool {
        names::is_subfolder_of_a_run(&name_of(&self.path))
            && self
                .children
                .iter()
                .all(|child| child.is_subfolder_of_a_run() || !child.any(&|file| file.shows_simulation()))
    }

    /// Moves the files of subfolders that are not runs into this folder, and returns the other subfolders.
    fn absorb(&mut self) -> Vec<Folder> {
        let (parts, others): (Vec<_>, Vec<_>) = self.children.drain(..).partition(Folder::is_subfolder_of_a_run);
        parts.into_iter().for_each(|part| part.empty_into(&mut self.files));
        // A log with a simulator's default name marks a run, even if the simulation never started or ended.
        let is_main_log = |file: &FileEvidence| {
            let has_default_name =
                matches!(file.kind, FileKind::Log | FileKind::Transcript) && names::is_default_name(&stem_of(file));
            file.holds_a_simulation()
                || has_default_name && (file.built && file.shows_a_problem() || file.precision.is_some())
        };
        let is_run = |child: &Folder| child.any(&is_main_log) || split_seed(&name_of(&child.path)).is_some();
        let has_run = self.files.iter().any(|file| file.holds_a_simulation() || file.kind == FileKind::Sidecar);
        let has_log = self.files.iter().any(FileEvidence::holds_a_simulation);
        if !has_run
            || others.iter().any(|child| {
                is_run(child)
                    || !has_log
                        && child.any(&|file| {
                            file.kind != FileKind::Wave && (file.kind != FileKind::Text || file.holds_a_simulation())
                        })
            })
        {
            return others;
        }
        others.into_iter().for_each(|other| other.empty_into(&mut self.files));
        Vec::new()
    }
}

pub fn runs_in(mut folder: Folder) -> FolderContents {
    let is_above_records = folder.children.iter().any(|child| child.has_records && !child.is_subfolder_of_a_run());
    let others = folder.absorb();
    let is_innermost = others.is_empty() && !folder.has_results;
    let mut below = match others {
        few if few.len() < 16 => few.into_iter().map(runs_in).fold(FolderContents::default(), FolderContents::and),
        many => many.into_par_iter().map(runs_in).reduce(FolderContents::default, FolderContents::and),
    };
    let facts = FolderFacts::of(&folder, &below.runs, is_above_records);
    let mut files = folder.files;
    let is_failing_summary = |file: &mut FileEvidence| {
        file.failure.is_some()
            && name_of(&file.path).contains(".log")
            && facts.why_left_out(file) == Some(LeftOutReason::Summary)
    };
    below.failing_summaries.extend(files.extract_if(.., is_failing_summary));
    files.retain(|file| {
        let reason = facts.why_left_out(file);
        below.left_out.extend(reason.filter(|_| file.looks_like_a_log()).map(|reason| LeftOut::of(file, reason)));
        reason.is_none()
    });
    if files.iter().all(|file| file.kind == FileKind::Wave) {
        if is_innermost { &mut below.without_log } else { &mut below.waves }
            .push(RunFiles { path: folder.path, files });
        return below;
    }
    let has_only_a_build = is_innermost && files.iter().all(|file| file.kind == FileKind::BuildLog);
    let mut runs = siblings::runs_among(files, &folder.path, &mut below.left_out);
    if has_only_a_build && runs.is_empty() {
        below.without_log.push(RunFiles { path: folder.path, files: Vec::new() });
        return below;
    }
    if let ([only], [], false) = (&mut runs[..], &below.runs[..], is_above_records) {
        only.path = folder.path;
    }
    runs.append(&mut below.runs);
    FolderContents { runs, ..below }
}

/// Facts about a folder that decide which of its files are logs of runs.
struct FolderFacts {
    has_whole_log: bool,
    /// The folder was made for one run, but holds no `.log` file with a simulation in it.
    needs_a_log: bool,
    /// Its testbenches print to `.txt` files.
    has_only_text_logs: bool,
    /// The folder holds one simulation, and there are none below it.
    has_one_log: bool,
    is_above_runs: bool,
    is_all_clean_below: bool,
}

impl FolderFacts {
    fn of(folder: &Folder, below: &[RunFiles], is_above_records: bool) -> FolderFacts {
        let has_proper_log = folder.files.iter().any(|file| file.kind != FileKind::Text && file.holds_a_simulation());
        let is_above_runs = !below.is_empty() || is_above_records;
        let is_text_log = |file: &FileEvidence| {
            file.holds_a_simulation() && name_of(&file.path).contains(".txt") && !names::is_summary_name(&stem_of(file))
        };
        FolderFacts {
            has_whole_log: folder.files.iter().any(FileEvidence::holds_a_simulation),
            needs_a_log: !has_proper_log && below.is_empty() && is_for_a_seed(&folder.path),
            has_only_text_logs: !has_proper_log && !is_above_runs && folder.files.iter().any(is_text_log),
            has_one_log: !is_above_runs
                && folder.files.iter().filter(|file| file.kind != FileKind::Text && file.holds_a_simulation()).count()
                    == 1,
            is_above_runs,
            is_all_clean_below: !is_above_records
                && !below.iter().flat_map(|run| &run.files).any(FileEvidence::shows_a_problem),
        }
    }

    fn why_left_out(&self, file: &FileEvidence) -> Option<LeftOutReason> {
        let unless = |is_run: bool, reason| (!is_run).then_some(reason);
        match file.kind {
            _ if file.is_excerpt && self.has_whole_log => Some(LeftOutReason::Copy),
            _ if file.is_program && file.kind != FileKind::Log => Some(LeftOutReason::NoSimulation),
            _ if file.is_from_other_tool => Some(LeftOutReason::OtherTool),
            FileKind::Text if self.needs_a_log => unless(
                file.holds_a_simulation() || file.has_messages || file.unread.is_some(),
                LeftOutReason::NoSimulation,
            ),
            FileKind::Text if self.has_one_log && file.failure.is_some() && names::is_status_file(&stem_of(file)) => {
                None
            }
            FileKind::Text if !file.simulated && names::is_summary_name(&stem_of(file)) => Some(LeftOutReason::Summary),
            FileKind::Text => {
                let is_bench_output = self.has_only_text_logs && (file.holds_a_simulation() || file.failure.is_some());
                unless(
                    file.simulated || is_bench_output,
                    if file.holds_a_simulation() { LeftOutReason::Summary } else { LeftOutReason::NoSimulation },
                )
            }
            FileKind::Sidecar => unless(
                file.has_messages || file.shows_a_problem() || file.flaw.is_some() || file.is_empty,
                LeftOutReason::NoSimulation,
            ),
            _ if !self.is_above_runs => None,
            // A log above other runs comes from the script that built and launched them, and repeats their verdicts.
            FileKind::Log => unless(
                file.holds_a_simulation() || file.has_messages || file.shows_a_problem(),
                LeftOutReason::of_unsimulated(file),
            ),
            // Vivado also writes each simulation's output to a log of its own.
            FileKind::Transcript if stem_of(file) == "vivado" => Some(LeftOutReason::Console),
            FileKind::Transcript if file.simulated => None,
            FileKind::Transcript | FileKind::JobOutput => {
                let is_only_report =
                    file.has_cause() && (self.is_all_clean_below || !file.has_messages && !file.simulated);
                unless(
                    is_only_report
                        || !file.cases.is_empty()
                        || file.shows_a_problem() && file.simulated && self.is_all_clean_below,
                    LeftOutReason::Console,
                )
            }
            FileKind::BuildLog => unless(file.shows_a_problem() || file.simulated, LeftOutReason::Build),
            FileKind::Wave | FileKind::Record | FileKind::Results | FileKind::Missing => None,
        }
    }
}
