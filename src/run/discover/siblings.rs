//! Groups the files of one folder into runs.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{RunFiles, entry_for_stem, is_for_a_seed, name_of, stem_of};
use super::left_out::{LeftOut, LeftOutReason};
use super::names::{self, FileKind};
use crate::run::verdict::evidence::{FileEvidence, RunEnd};

pub fn runs_among(mut files: Vec<FileEvidence>, folder: &Path, left_out: &mut Vec<LeftOut>) -> Vec<RunFiles> {
    if matches!(&files[..], [only] if only.holds_a_simulation()) {
        return vec![RunFiles { path: files[0].path.clone(), files }];
    }
    // Logs that hold a whole simulation come first, so that the other files can join their runs.
    files.sort_by_key(|file| (!file.holds_a_simulation(), file.kind, !file.has_messages));
    let (mut found, mut rest) = (RunsInFolder::default(), Vec::new());
    for file in files {
        let place = match () {
            () if (file.holds_a_simulation() || file.shows_a_problem()) && found.is_of_another_simulation(&file) => {
                Membership::Alone
            }
            () if file.holds_a_simulation() => found.membership_of_whole_log(&file),
            () => found.membership_of_other_file(&file),
        };
        match place {
            Membership::In(run) => found.runs[run].files.push(file),
            Membership::Alone => found.start(file),
            Membership::Unknown => rest.push(file),
        }
    }
    let mut runs = found.runs;
    match &mut runs[..] {
        [] => return without_simulation(rest, folder, left_out),
        [only] => only.files.append(&mut rest),
        _ => assign_remaining_files(rest, &mut runs, left_out),
    }
    runs.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    runs
}

enum Membership {
    In(usize),
    Alone,
    Unknown,
}

type TestAndSeed = (Option<String>, Option<String>);

fn test_and_seed(file: &FileEvidence) -> TestAndSeed {
    let name = |slot: &Option<(_, String)>| slot.as_ref().map(|named| named.1.clone());
    (name(&file.identity.test), name(&file.identity.seed))
}

pub fn without_numbers(file: &FileEvidence) -> String {
    name_of(&file.path).replace(|c: char| c.is_ascii_digit(), "")
}

/// The runs found so far, with indices for looking them up.
#[derive(Default)]
struct RunsInFolder {
    runs: Vec<RunFiles>,
    by_stem: FxHashMap<String, usize>,
    by_identity: FxHashMap<TestAndSeed, usize>,
    name_patterns: FxHashSet<String>,
}

impl RunsInFolder {
    fn start(&mut self, file: FileEvidence) {
        self.by_stem.insert(stem_of(&file), self.runs.len());
        self.by_identity.entry(test_and_seed(&file)).or_insert(self.runs.len());
        self.name_patterns.insert(without_numbers(&file));
        self.runs.push(RunFiles::of(file));
    }

    /// Two logs with default names are from the same simulation only if simulator and outcome both agree.
    fn is_of_another_simulation(&self, file: &FileEvidence) -> bool {
        let Some(simulator) = names::simulator_of(&stem_of(file)) else { return false };
        let differs = |other: &FileEvidence| {
            names::simulator_of(&stem_of(other))
                .is_some_and(|others| others != simulator || other.has_cause() != file.has_cause())
        };
        !self.runs.is_empty() && self.runs.iter().all(|run| differs(&run.files[0]))
    }

    /// A log with a whole simulation starts a run, unless it repeats another log, as a capture of stdout does.
    fn membership_of_whole_log(&self, file: &FileEvidence) -> Membership {
        let Some(first) = self.runs.first().map(|run| &run.files[0]) else { return Membership::Alone };
        let own = test_and_seed(file);
        let agrees = |run: &usize| file.identity.agrees_with(&self.runs[*run].files[0].identity);
        let same_run = own.0.as_ref().and(self.by_identity.get(&own).copied()).filter(agrees);
        if file.kind == first.kind && file.kind != FileKind::Transcript {
            let has_default_name = |file| names::is_default_name(&stem_of(file));
            let is_copy =
                own.1.is_some() && self.runs.len() == 1 && (has_default_name(file) || has_default_name(first));
            return same_run.filter(|_| is_copy && file.end == first.end).map_or(Membership::Alone, Membership::In);
        }
        let namesake = entry_for_stem(&self.by_stem, file).copied().or((self.runs.len() == 1).then_some(0));
        match namesake.filter(agrees).or(same_run) {
            Some(run) => Membership::In(run),
            None if own.0.is_some() || self.runs.len() == 1 || file.kind != FileKind::JobOutput && file.simulated => {
                Membership::Alone
            }
            None => Membership::Unknown,
        }
    }

    /// Among logs named after their tests, a log with no start and no end is another run that was cut short.
    fn membership_of_other_file(&self, file: &FileEvidence) -> Membership {
        let Some(first) = self.runs.first().map(|run| &run.files[0]) else { return Membership::Unknown };
        let is_plain_test =
            !file.has_messages && !names::is_side_file(&stem_of(file)) && !names::is_default_name(&stem_of(file));
        let is_silent_test = is_plain_test && !file.shows_a_problem();
        let is_named_after_test =
            !names::is_default_name(&stem_of(first)) && !first.path.parent().is_some_and(is_for_a_seed);
        let has_pattern = self.name_patterns.contains(&without_numbers(file));
        let has_peers = self.runs.len() > 1 || has_pattern || is_plain_test && !file.built && is_named_after_test;
        let is_their_kind = file.kind == FileKind::Log
            || file.kind == FileKind::JobOutput && first.kind == file.kind && (has_pattern || is_silent_test);
        let could_be_run = is_their_kind && has_peers && (!file.built || file.shows_a_problem());
        let extends_a_name =
            |run: usize| name_of(&file.path)[stem_of(&self.runs[run].files[0]).len()..].starts_with(['_', '-']);
        match entry_for_stem(&self.by_stem, file) {
            None if file.kind == FileKind::Text && file.failure.is_some() && first.kind == FileKind::Text => {
                Membership::Alone
            }
            Some(&run)
                if could_be_run
                    && (file.identity.test.is_some()
                        || file.is_empty
                        || is_silent_test && !first.has_banner && extends_a_name(run)) =>
            {
                Membership::Alone
            }
            Some(&run) => Membership::In(run),
            None if could_be_run => Membership::Alone,
            None => Membership::Unknown,
        }
    }
}

/// Assigns the files that are named after none of the folder's runs. A file with an error is never dropped.
fn assign_remaining_files(rest: Vec<FileEvidence>, runs: &mut Vec<RunFiles>, left_out: &mut Vec<LeftOut>) {
    let is_unexplained =
        |run: &RunFiles| run.files[0].end != RunEnd::Reached && !run.files.iter().any(FileEvidence::shows_a_problem);
    let unexplained: Vec<usize> = (0..runs.len()).filter(|&run| is_unexplained(&runs[run])).collect();
    let any_failed =
        !unexplained.is_empty() || runs.iter().any(|run| run.files.iter().any(FileEvidence::shows_a_problem));
    for file in rest.into_iter().filter(|file| file.kind != FileKind::Wave) {
        match (file.kind, &unexplained[..]) {
            _ if !file.cases.is_empty() => runs.push(RunFiles::of(file)),
            _ if !file.shows_a_problem() => left_out.push(LeftOut::of(&file, LeftOutReason::of_unsimulated(&file))),
            (FileKind::JobOutput | FileKind::Transcript, &[only]) if file.kill.is_some() => runs[only].files.push(file),
            (FileKind::JobOutput | FileKind::Transcript, _)
                if any_failed && (file.kill.is_none() || !unexplained.is_empty()) =>
            {
                left_out.push(LeftOut::of(&file, LeftOutReason::Console))
            }
            _ if file.is_build_noise() && !any_failed => left_out.push(LeftOut::of(&file, LeftOutReason::Build)),
            _ => runs.push(RunFiles::of(file)),
        }
    }
}

/// The runs of a folder in which no log holds a simulation's start or end.
fn without_simulation(files: Vec<FileEvidence>, folder: &Path, left_out: &mut Vec<LeftOut>) -> Vec<RunFiles> {
    // A sidecar names its run, and a plain testbench log with a failure is a run of its own.
    let name = |file: &FileEvidence| match file.kind {
        FileKind::Sidecar => file.identity.run.clone(),
        FileKind::Log if !file.has_messages && (file.failure.is_some() || file.identity.test.is_some()) => {
            Some(stem_of(file))
        }
        _ => None,
    };
    let distinct =
        |kind| files.iter().filter(|file| file.kind == kind).filter_map(name).collect::<FxHashSet<_>>().len();
    if let Some(kind) = [FileKind::Log, FileKind::Sidecar].into_iter().find(|&kind| distinct(kind) > 1) {
        let (named, rest): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.kind == kind);
        let (mut runs, mut by_name, mut stems) = (Vec::<RunFiles>::new(), FxHashMap::default(), FxHashMap::default());
        for file in named {
            let run = *by_name.entry(name(&file).unwrap_or_else(|| stem_of(&file))).or_insert(runs.len());
            stems.insert(stem_of(&file), run);
            match runs.get_mut(run) {
                Some(run) => run.files.push(file),
                None => runs.push(RunFiles::of(file)),
            }
        }
        let mut unowned = Vec::new();
        for file in rest {
            entry_for_stem(&stems, &file).map_or(&mut unowned, |&run| &mut runs[run].files).push(file);
        }
        assign_remaining_files(unowned, &mut runs, left_out);
        return runs;
    }
    // A clean build log is not a run, unless its folder was made for one run.
    let is_for_a_seed = is_for_a_seed(folder);
    let makes_a_run = |file: &FileEvidence| match file.kind {
        _ if file.shows_a_problem() || file.has_messages => true,
        FileKind::Log | FileKind::Transcript => {
            !file.built || is_for_a_seed || names::is_default_name(&stem_of(file)) && file.kind == FileKind::Log
        }
        FileKind::BuildLog => is_for_a_seed,
        FileKind::JobOutput => {
            is_for_a_seed || !file.built && name_of(&file.path).split('.').next().is_some_and(names::is_default_name)
        }
        FileKind::Sidecar => true,
        FileKind::Text | FileKind::Wave | FileKind::Record | FileKind::Results | FileKind::Missing => false,
    };
    if files.iter().any(makes_a_run) {
        return vec![RunFiles { path: files[0].path.clone(), files }];
    }
    let logs = files.iter().filter(|file| file.kind != FileKind::Wave);
    left_out.extend(logs.map(|file| LeftOut::of(file, LeftOutReason::of_unsimulated(file))));
    Vec::new()
}
