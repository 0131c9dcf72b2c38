//! Groups the files of one folder into runs.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Group, is_for_a_seed, name_of, owner, stem_of};
use super::left_out::{LeftOut, Reason};
use super::names::{self, Kind};
use crate::run::verdict::evidence::{End, Evidence};

pub fn runs_among(mut files: Vec<Evidence>, folder: &Path, left_out: &mut Vec<LeftOut>) -> Vec<Group> {
    if matches!(&files[..], [only] if only.is_whole()) {
        return vec![Group { path: files[0].path.clone(), files }];
    }
    // Logs that hold a whole simulation come first, so that the other files can join their runs.
    files.sort_by_key(|file| (!file.is_whole(), file.kind, !file.has_messages));
    let (mut found, mut rest) = (Found::default(), Vec::new());
    for file in files {
        let place = match () {
            () if (file.is_whole() || file.is_bad()) && found.is_of_another_simulation(&file) => Place::Alone,
            () if file.is_whole() => found.place_whole(&file),
            () => found.place_part(&file),
        };
        match place {
            Place::In(run) => found.runs[run].files.push(file),
            Place::Alone => found.start(file),
            Place::Unknown => rest.push(file),
        }
    }
    let mut runs = found.runs;
    match &mut runs[..] {
        [] => return without_simulation(rest, folder, left_out),
        [only] => only.files.append(&mut rest),
        _ => share_out(rest, &mut runs, left_out),
    }
    runs.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    runs
}

enum Place {
    In(usize),
    Alone,
    Unknown,
}

type TestAndSeed = (Option<String>, Option<String>);

fn test_and_seed(file: &Evidence) -> TestAndSeed {
    let name = |slot: &Option<(_, String)>| slot.as_ref().map(|named| named.1.clone());
    (name(&file.identity.test), name(&file.identity.seed))
}

pub fn without_numbers(file: &Evidence) -> String {
    name_of(&file.path).replace(|c: char| c.is_ascii_digit(), "")
}

/// The runs found so far, with indices for looking them up.
#[derive(Default)]
struct Found {
    runs: Vec<Group>,
    by_stem: FxHashMap<String, usize>,
    by_identity: FxHashMap<TestAndSeed, usize>,
    name_patterns: FxHashSet<String>,
}

impl Found {
    fn start(&mut self, file: Evidence) {
        self.by_stem.insert(stem_of(&file), self.runs.len());
        self.by_identity.entry(test_and_seed(&file)).or_insert(self.runs.len());
        self.name_patterns.insert(without_numbers(&file));
        self.runs.push(Group::of(file));
    }

    /// Two logs with default names are from the same simulation only if simulator and outcome both agree.
    fn is_of_another_simulation(&self, file: &Evidence) -> bool {
        let Some(simulator) = names::simulator_of(&stem_of(file)) else { return false };
        let differs = |other: &Evidence| {
            names::simulator_of(&stem_of(other))
                .is_some_and(|others| others != simulator || other.has_cause() != file.has_cause())
        };
        !self.runs.is_empty() && self.runs.iter().all(|run| differs(&run.files[0]))
    }

    /// A log with a whole simulation starts a run, unless it repeats another log, as a capture of stdout does.
    fn place_whole(&self, file: &Evidence) -> Place {
        let Some(first) = self.runs.first().map(|run| &run.files[0]) else { return Place::Alone };
        let own = test_and_seed(file);
        let agrees = |run: &usize| file.identity.agrees_with(&self.runs[*run].files[0].identity);
        let same_run = own.0.as_ref().and(self.by_identity.get(&own).copied()).filter(agrees);
        if file.kind == first.kind && file.kind != Kind::Transcript {
            let has_default_name = |file| names::is_generic(&stem_of(file));
            let is_copy =
                own.1.is_some() && self.runs.len() == 1 && (has_default_name(file) || has_default_name(first));
            return same_run.filter(|_| is_copy && file.end == first.end).map_or(Place::Alone, Place::In);
        }
        let namesake = owner(&self.by_stem, file).copied().or((self.runs.len() == 1).then_some(0));
        match namesake.filter(agrees).or(same_run) {
            Some(run) => Place::In(run),
            None if own.0.is_some() || self.runs.len() == 1 || file.kind != Kind::JobOutput && file.simulated => {
                Place::Alone
            }
            None => Place::Unknown,
        }
    }

    /// Among logs named after their tests, a log with no start and no end is another run that was cut short.
    fn place_part(&self, file: &Evidence) -> Place {
        let Some(first) = self.runs.first().map(|run| &run.files[0]) else { return Place::Unknown };
        let is_plain_test =
            !file.has_messages && !names::is_side_file(&stem_of(file)) && !names::is_generic(&stem_of(file));
        let is_silent_test = is_plain_test && !file.is_bad();
        let is_named_after_test =
            !names::is_generic(&stem_of(first)) && !first.path.parent().is_some_and(is_for_a_seed);
        let has_pattern = self.name_patterns.contains(&without_numbers(file));
        let has_peers = self.runs.len() > 1 || has_pattern || is_plain_test && !file.built && is_named_after_test;
        let is_their_kind = file.kind == Kind::Log
            || file.kind == Kind::JobOutput && first.kind == file.kind && (has_pattern || is_silent_test);
        let could_be_run = is_their_kind && has_peers && (!file.built || file.is_bad());
        let extends_a_name =
            |run: usize| name_of(&file.path)[stem_of(&self.runs[run].files[0]).len()..].starts_with(['_', '-']);
        match owner(&self.by_stem, file) {
            None if file.kind == Kind::Text && file.failure.is_some() && first.kind == Kind::Text => Place::Alone,
            Some(&run)
                if could_be_run
                    && (file.identity.test.is_some()
                        || file.is_empty
                        || is_silent_test && !first.has_banner && extends_a_name(run)) =>
            {
                Place::Alone
            }
            Some(&run) => Place::In(run),
            None if could_be_run => Place::Alone,
            None => Place::Unknown,
        }
    }
}

/// Assigns the files that are named after none of the folder's runs. A file with an error is never dropped.
fn share_out(rest: Vec<Evidence>, runs: &mut Vec<Group>, left_out: &mut Vec<LeftOut>) {
    let is_unexplained = |run: &Group| run.files[0].end != End::Reached && !run.files.iter().any(Evidence::is_bad);
    let unexplained: Vec<usize> = (0..runs.len()).filter(|&run| is_unexplained(&runs[run])).collect();
    let any_failed = !unexplained.is_empty() || runs.iter().any(|run| run.files.iter().any(Evidence::is_bad));
    for file in rest.into_iter().filter(|file| file.kind != Kind::Wave) {
        match (file.kind, &unexplained[..]) {
            _ if !file.cases.is_empty() => runs.push(Group::of(file)),
            _ if !file.is_bad() => left_out.push(LeftOut::of(&file, Reason::of_unsimulated(&file))),
            (Kind::JobOutput | Kind::Transcript, &[only]) if file.kill.is_some() => runs[only].files.push(file),
            (Kind::JobOutput | Kind::Transcript, _)
                if any_failed && (file.kill.is_none() || !unexplained.is_empty()) =>
            {
                left_out.push(LeftOut::of(&file, Reason::Console))
            }
            _ if file.is_build_noise() && !any_failed => left_out.push(LeftOut::of(&file, Reason::Build)),
            _ => runs.push(Group::of(file)),
        }
    }
}

/// The runs of a folder in which no log holds a simulation's start or end.
fn without_simulation(files: Vec<Evidence>, folder: &Path, left_out: &mut Vec<LeftOut>) -> Vec<Group> {
    // A sidecar names its run, and a plain testbench log with a failure is a run of its own.
    let name = |file: &Evidence| match file.kind {
        Kind::Sidecar => file.identity.run.clone(),
        Kind::Log if !file.has_messages && (file.failure.is_some() || file.identity.test.is_some()) => {
            Some(stem_of(file))
        }
        _ => None,
    };
    let distinct =
        |kind| files.iter().filter(|file| file.kind == kind).filter_map(name).collect::<FxHashSet<_>>().len();
    if let Some(kind) = [Kind::Log, Kind::Sidecar].into_iter().find(|&kind| distinct(kind) > 1) {
        let (named, rest): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.kind == kind);
        let (mut runs, mut by_name, mut stems) = (Vec::<Group>::new(), FxHashMap::default(), FxHashMap::default());
        for file in named {
            let run = *by_name.entry(name(&file).unwrap_or_else(|| stem_of(&file))).or_insert(runs.len());
            stems.insert(stem_of(&file), run);
            match runs.get_mut(run) {
                Some(run) => run.files.push(file),
                None => runs.push(Group::of(file)),
            }
        }
        let mut unowned = Vec::new();
        for file in rest {
            owner(&stems, &file).map_or(&mut unowned, |&run| &mut runs[run].files).push(file);
        }
        share_out(unowned, &mut runs, left_out);
        return runs;
    }
    // A clean build log is not a run, unless its folder was made for one run.
    let is_for_a_seed = is_for_a_seed(folder);
    let makes_a_run = |file: &Evidence| match file.kind {
        _ if file.is_bad() || file.has_messages => true,
        Kind::Log | Kind::Transcript => {
            !file.built || is_for_a_seed || names::is_generic(&stem_of(file)) && file.kind == Kind::Log
        }
        Kind::BuildLog => is_for_a_seed,
        Kind::JobOutput => {
            is_for_a_seed || !file.built && name_of(&file.path).split('.').next().is_some_and(names::is_generic)
        }
        Kind::Sidecar => true,
        Kind::Text | Kind::Wave | Kind::Record | Kind::Results | Kind::Missing => false,
    };
    if files.iter().any(makes_a_run) {
        return vec![Group { path: files[0].path.clone(), files }];
    }
    let logs = files.iter().filter(|file| file.kind != Kind::Wave);
    left_out.extend(logs.map(|file| LeftOut::of(file, Reason::of_unsimulated(file))));
    Vec::new()
}
