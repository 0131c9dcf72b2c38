//! Decides which folders hold runs, and which only hold some files of the run above them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::left_out::{LeftOut, Reason};
use super::names::{self, Kind};
use super::siblings;
use crate::run::identity::split_seed;
use crate::run::record::stand_in::Record;
use crate::run::verdict::evidence::Evidence;

#[derive(Default)]
pub struct Folder {
    pub path: PathBuf,
    pub files: Vec<Evidence>,
    pub children: Vec<Folder>,
    pub records: Vec<Record>,
    pub is_unfollowed_link: bool,
    /// This folder or one below it holds records.
    pub has_records: bool,
    /// This folder or one below it holds records or a framework's result files.
    pub has_results: bool,
}

/// The runs and the other files that were found in a folder and below it.
#[derive(Default)]
pub struct Sorted {
    pub runs: Vec<Group>,
    pub left_out: Vec<LeftOut>,
    /// The logs of regression scripts that report a failure.
    pub failing_summaries: Vec<Evidence>,
    /// The innermost folders that hold no run, each with its waveforms. Some are jobs that left no log.
    pub without_log: Vec<Group>,
    /// The remaining folders without a log. Their waveforms may belong to the runs of a result file.
    pub waves: Vec<Group>,
}

impl Sorted {
    fn and(mut self, mut more: Sorted) -> Sorted {
        self.runs.append(&mut more.runs);
        self.left_out.append(&mut more.left_out);
        self.without_log.append(&mut more.without_log);
        self.failing_summaries.append(&mut more.failing_summaries);
        self.waves.append(&mut more.waves);
        self
    }
}

/// The files of one run, with the main one first.
pub struct Group {
    /// The run's folder if no other run shares it, and otherwise its main file.
    pub path: PathBuf,
    pub files: Vec<Evidence>,
}

impl Group {
    pub fn of(file: Evidence) -> Group {
        Group { path: file.path.clone(), files: vec![file] }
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

pub fn stem_of(file: &Evidence) -> String {
    names::stem(&name_of(&file.path)).to_owned()
}

/// The entry for the longest stem that `file`'s name starts with, as `dma.1` is for `dma.1.metrics.jsonl`.
pub fn owner<'a, T>(stems: &'a FxHashMap<String, T>, file: &Evidence) -> Option<&'a T> {
    let name = name_of(&file.path);
    // `dma_2.log` is not part of `dma.log`, though `dma_agent.log` and `dma.2.vcd` may be.
    let ends_stem =
        |&(at, mark): &(usize, &str)| mark == "." || !name[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    name.rmatch_indices(['.', '_', '-']).filter(ends_stem).find_map(|(at, _)| stems.get(&name[..at]))
}

impl Folder {
    fn any(&self, test: &impl Fn(&Evidence) -> bool) -> bool {
        self.files.iter().any(test) || self.children.iter().any(|child| child.any(test))
    }

    pub fn empty_into(self, files: &mut Vec<Evidence>) {
        files.extend(self.files);
        self.children.into_iter().for_each(|child| child.empty_into(files));
    }

    /// Whether it is a folder such as `logs/`, with no runs further down.
    fn is_part(&self) -> bool {
        names::is_part(&name_of(&self.path))
            && self.children.iter().all(|child| child.is_part() || !child.any(&|file| file.shows_simulation()))
    }

    /// Moves the files of subfolders that are not runs into this folder, and returns the other subfolders.
    fn absorb(&mut self) -> Vec<Folder> {
        let (parts, others): (Vec<_>, Vec<_>) = self.children.drain(..).partition(Folder::is_part);
        parts.into_iter().for_each(|part| part.empty_into(&mut self.files));
        // A log with a simulator's default name marks a run, even if the simulation never started or ended.
        let is_main_log = |file: &Evidence| {
            let has_default_name =
                matches!(file.kind, Kind::Log | Kind::Transcript) && names::is_generic(&stem_of(file));
            file.is_whole() || has_default_name && (file.built && file.is_bad() || file.precision.is_some())
        };
        let is_run = |child: &Folder| child.any(&is_main_log) || split_seed(&name_of(&child.path)).is_some();
        let has_run = self.files.iter().any(|file| file.is_whole() || file.kind == Kind::Sidecar);
        let has_log = self.files.iter().any(Evidence::is_whole);
        if !has_run
            || others.iter().any(|child| {
                is_run(child)
                    || !has_log
                        && child.any(&|file| file.kind != Kind::Wave && (file.kind != Kind::Text || file.is_whole()))
            })
        {
            return others;
        }
        others.into_iter().for_each(|other| other.empty_into(&mut self.files));
        Vec::new()
    }
}

pub fn runs_in(mut folder: Folder) -> Sorted {
    let is_above_records = folder.children.iter().any(|child| child.has_records && !child.is_part());
    let others = folder.absorb();
    let is_innermost = others.is_empty() && !folder.has_results;
    let mut below = match others {
        few if few.len() < 16 => few.into_iter().map(runs_in).fold(Sorted::default(), Sorted::and),
        many => many.into_par_iter().map(runs_in).reduce(Sorted::default, Sorted::and),
    };
    let setting = Setting::of(&folder, &below.runs, is_above_records);
    let mut files = folder.files;
    let is_failing_summary = |file: &mut Evidence| {
        file.failure.is_some()
            && name_of(&file.path).contains(".log")
            && setting.why_left_out(file) == Some(Reason::Summary)
    };
    below.failing_summaries.extend(files.extract_if(.., is_failing_summary));
    files.retain(|file| {
        let reason = setting.why_left_out(file);
        below.left_out.extend(reason.filter(|_| file.looks_like_a_log()).map(|reason| LeftOut::of(file, reason)));
        reason.is_none()
    });
    if files.iter().all(|file| file.kind == Kind::Wave) {
        if is_innermost { &mut below.without_log } else { &mut below.waves }.push(Group { path: folder.path, files });
        return below;
    }
    let has_only_a_build = is_innermost && files.iter().all(|file| file.kind == Kind::BuildLog);
    let mut runs = siblings::runs_among(files, &folder.path, &mut below.left_out);
    if has_only_a_build && runs.is_empty() {
        below.without_log.push(Group { path: folder.path, files: Vec::new() });
        return below;
    }
    if let ([only], [], false) = (&mut runs[..], &below.runs[..], is_above_records) {
        only.path = folder.path;
    }
    runs.append(&mut below.runs);
    Sorted { runs, ..below }
}

/// Facts about a folder that decide which of its files are logs of runs.
struct Setting {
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

impl Setting {
    fn of(folder: &Folder, below: &[Group], is_above_records: bool) -> Setting {
        let has_proper_log = folder.files.iter().any(|file| file.kind != Kind::Text && file.is_whole());
        let is_above_runs = !below.is_empty() || is_above_records;
        let is_text_log = |file: &Evidence| {
            file.is_whole() && name_of(&file.path).contains(".txt") && !names::is_summary_name(&stem_of(file))
        };
        Setting {
            has_whole_log: folder.files.iter().any(Evidence::is_whole),
            needs_a_log: !has_proper_log && below.is_empty() && is_for_a_seed(&folder.path),
            has_only_text_logs: !has_proper_log && !is_above_runs && folder.files.iter().any(is_text_log),
            has_one_log: !is_above_runs
                && folder.files.iter().filter(|file| file.kind != Kind::Text && file.is_whole()).count() == 1,
            is_above_runs,
            is_all_clean_below: !is_above_records && !below.iter().flat_map(|run| &run.files).any(Evidence::is_bad),
        }
    }

    fn why_left_out(&self, file: &Evidence) -> Option<Reason> {
        let unless = |is_run: bool, reason| (!is_run).then_some(reason);
        match file.kind {
            _ if file.is_excerpt && self.has_whole_log => Some(Reason::Copy),
            _ if file.is_program && file.kind != Kind::Log => Some(Reason::NoSimulation),
            _ if file.is_other_tools => Some(Reason::OtherTool),
            Kind::Text if self.needs_a_log => {
                unless(file.is_whole() || file.has_messages || file.unread.is_some(), Reason::NoSimulation)
            }
            Kind::Text if self.has_one_log && file.failure.is_some() && names::is_status_file(&stem_of(file)) => None,
            Kind::Text if !file.simulated && names::is_summary_name(&stem_of(file)) => Some(Reason::Summary),
            Kind::Text => {
                let is_bench_output = self.has_only_text_logs && (file.is_whole() || file.failure.is_some());
                unless(
                    file.simulated || is_bench_output,
                    if file.is_whole() { Reason::Summary } else { Reason::NoSimulation },
                )
            }
            Kind::Sidecar => {
                unless(file.has_messages || file.is_bad() || file.flaw.is_some() || file.is_empty, Reason::NoSimulation)
            }
            _ if !self.is_above_runs => None,
            // A log above other runs comes from the script that built and launched them, and repeats their verdicts.
            Kind::Log => unless(file.is_whole() || file.has_messages || file.is_bad(), Reason::of_unsimulated(file)),
            // Vivado also writes each simulation's output to a log of its own.
            Kind::Transcript if stem_of(file) == "vivado" => Some(Reason::Console),
            Kind::Transcript if file.simulated => None,
            Kind::Transcript | Kind::JobOutput => {
                let is_news = file.has_cause() && (self.is_all_clean_below || !file.has_messages && !file.simulated);
                unless(
                    is_news || !file.cases.is_empty() || file.is_bad() && file.simulated && self.is_all_clean_below,
                    Reason::Console,
                )
            }
            Kind::BuildLog => unless(file.is_bad() || file.simulated, Reason::Build),
            Kind::Wave | Kind::Record | Kind::Results | Kind::Missing => None,
        }
    }
}
