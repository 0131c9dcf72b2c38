//! Sorts the files that lie side by side in one folder into runs.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Group, is_for_a_seed, name_of, owner, stem_of};
use super::names::{self, Kind};
use crate::run::verdict::evidence::{End, Evidence};

pub fn runs_among(mut files: Vec<Evidence>, folder: &Path) -> Vec<Group> {
    if matches!(&files[..], [only] if only.is_whole()) {
        return vec![Group { path: files[0].path.clone(), files }];
    }
    // The likeliest main log comes first, and every whole one before any that might join it.
    files.sort_by_key(|file| (!file.is_whole(), file.kind, !file.has_messages));
    let (mut found, mut rest) = (Found::default(), Vec::new());
    for file in files {
        match if file.is_whole() { found.place_whole(&file) } else { found.place_part(&file) } {
            Place::In(run) => found.runs[run].files.push(file),
            Place::Alone => found.start(file),
            Place::Unknown => rest.push(file),
        }
    }
    let mut runs = found.runs;
    match &mut runs[..] {
        [] => return without_simulation(rest, folder),
        [only] => only.files.append(&mut rest),
        _ => share_out(rest, &mut runs),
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

fn without_numbers(file: &Evidence) -> String {
    name_of(&file.path).replace(|c: char| c.is_ascii_digit(), "")
}

/// The runs so far, and the ways to look one up.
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

    /// A whole simulation is a run, unless it is a second copy of one, such as a capture of stdout.
    fn place_whole(&self, file: &Evidence) -> Place {
        let Some(first) = self.runs.first().map(|run| &run.files[0]) else { return Place::Alone };
        let own = test_and_seed(file);
        let agrees = |run: &usize| {
            let other = test_and_seed(&self.runs[*run].files[0]);
            [(&own.0, &other.0), (&own.1, &other.1)].iter().all(|(a, b)| a.is_none() || b.is_none() || a == b)
        };
        let same_run = own.0.as_ref().and(self.by_identity.get(&own).copied());
        if file.kind == first.kind && file.kind != Kind::Transcript {
            let has_default_name = |file| names::is_generic(&stem_of(file));
            let is_copy =
                own.1.is_some() && self.runs.len() == 1 && (has_default_name(file) || has_default_name(first));
            return same_run.filter(|_| is_copy && file.end == first.end).map_or(Place::Alone, Place::In);
        }
        let namesake = owner(&self.by_stem, file).copied().or((self.runs.len() == 1).then_some(0));
        match namesake.filter(agrees).or(same_run) {
            Some(run) => Place::In(run),
            None if own.0.is_some() || self.runs.len() == 1 => Place::Alone,
            None => Place::Unknown,
        }
    }

    /// Among several runs, a log that shows neither start nor end is one more, which was cut short.
    fn place_part(&self, file: &Evidence) -> Place {
        let has_peers = self.runs.len() > 1 || self.name_patterns.contains(&without_numbers(file));
        let could_be_run = file.kind == Kind::Log && has_peers && (!file.built || file.is_bad());
        match owner(&self.by_stem, file) {
            Some(_) if could_be_run && (file.identity.test.is_some() || file.is_empty) => Place::Alone,
            Some(&run) => Place::In(run),
            None if could_be_run => Place::Alone,
            None => Place::Unknown,
        }
    }
}

/// Places the files beside several runs that are named after none of them. Bad news is never dropped.
fn share_out(rest: Vec<Evidence>, runs: &mut Vec<Group>) {
    let is_unexplained = |run: &Group| run.files[0].end != End::Reached && !run.files.iter().any(Evidence::is_bad);
    let unexplained: Vec<usize> = (0..runs.len()).filter(|&run| is_unexplained(&runs[run])).collect();
    let any_failed = !unexplained.is_empty() || runs.iter().any(|run| run.files.iter().any(Evidence::is_bad));
    for file in rest.into_iter().filter(Evidence::is_bad) {
        match (file.kind, &unexplained[..]) {
            (Kind::JobOutput | Kind::Transcript, &[only]) if file.kill.is_some() => runs[only].files.push(file),
            (Kind::JobOutput | Kind::Transcript, _) if any_failed => {}
            _ => runs.push(Group::of(file)),
        }
    }
}

/// The runs of a folder in which no log holds a simulation's start or end.
fn without_simulation(files: Vec<Evidence>, folder: &Path) -> Vec<Group> {
    // Sidecars say which run they are from, and a bench's logs each hold a test's own failure.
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
        share_out(unowned, &mut runs);
        return runs;
    }
    // A clean build is no run, unless its folder was made for one.
    let is_for_a_seed = is_for_a_seed(folder);
    let makes_a_run = |file: &Evidence| match file.kind {
        _ if file.is_bad() || file.has_messages => true,
        Kind::Log | Kind::Transcript => {
            !file.built || is_for_a_seed || names::is_generic(&stem_of(file)) && file.kind == Kind::Log
        }
        Kind::BuildLog | Kind::JobOutput => is_for_a_seed,
        Kind::Sidecar => true,
        Kind::Text | Kind::Wave | Kind::Record => false,
    };
    if files.iter().any(makes_a_run) { vec![Group { path: files[0].path.clone(), files }] } else { Vec::new() }
}
