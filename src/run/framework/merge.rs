//! Makes one run of each test case, even if several files report it or several cases share a file.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{CaseOutcome, Framework};
use crate::run::discover::layout::{RunFiles, name_of, stem_of};
use crate::run::discover::left_out::{LeftOut, LeftOutReason};
use crate::run::discover::names::{self, FileKind};
use crate::run::identity::{agree, from_path};
use crate::run::verdict::evidence::{CauseRank, FileEvidence};

/// Reduces a name to its words, because punctuation and letter case differ between a report and a file name.
pub fn comparable(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && *word != "seed");
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The folder whose runs a file may report: its own, or the one above a folder such as `reports/`.
fn scope_of(file: &Path) -> &Path {
    let is_part =
        |folder: &Path| names::is_subfolder_of_a_run(&name_of(folder)) || names::is_for_reports(&name_of(folder));
    file.ancestors().skip(1).find(|folder| !is_part(folder)).unwrap_or(Path::new(""))
}

fn framework_of(file: &FileEvidence) -> Option<Framework> {
    file.case.as_ref().map(|case| case.framework)
}

/// Makes a group for each case that `group`'s files list.
fn split(RunFiles { path, mut files }: RunFiles) -> Vec<RunFiles> {
    let Some(lister) = files.iter().position(|file| !file.cases.is_empty()) else {
        return vec![RunFiles { path, files }];
    };
    let cases = files.remove(lister).cases;
    let is_any_bad =
        cases.iter().any(|case| !matches!(case.outcome(), Some(CaseOutcome::Passed | CaseOutcome::Skipped)));
    let own_part = |file: &FileEvidence, at: usize, case: &FileEvidence| {
        let same = file.cases.get(at).filter(|other| other.identity.stated().0 == case.identity.stated().0);
        let mut part = match same {
            Some(same) => same.clone(),
            None if file.cases.is_empty() => file.clone(),
            None => file.for_a_part(),
        };
        // A job's exit status applies only to the cases that did not pass.
        if case.outcome() == Some(CaseOutcome::Passed) && is_any_bad {
            part.failure.take_if(|failure| failure.rank() == CauseRank::Trailer);
            part.kill = None;
        }
        part
    };
    let group = |(at, case): (usize, &FileEvidence)| {
        let others = files.iter().map(|file| own_part(file, at, case));
        RunFiles { path: path.clone(), files: [case.clone()].into_iter().chain(others).collect() }
    };
    cases.iter().enumerate().map(group).collect()
}

/// A key under which a run is indexed.
#[derive(PartialEq, Eq, Hash)]
enum RunKey {
    Name(String),
    /// The name of its log or folder. A pytest case gives its name to every simulation that it starts.
    FileOrFolder(String),
    /// For the cases that pytest counted but did not name.
    AnyPytestCase,
}

fn names_of(file: &FileEvidence) -> Vec<String> {
    let (test, seed) = file.identity.stated();
    let (test_in_path, seed_in_path) = if file.case.is_none() { from_path(&file.path) } else { (None, None) };
    let (test, seed) = (test.or(test_in_path.as_deref()), seed.or(seed_in_path.as_deref()));
    let with_seed = test.zip(seed).map(|(test, seed)| format!("{test} {seed}"));
    let names =
        with_seed.into_iter().chain(test.map(str::to_owned)).chain(file.case.as_ref().map(|case| case.name.clone()));
    let mut names: Vec<_> = names.map(|name| comparable(&name)).filter(|name| !name.is_empty()).collect();
    names.dedup();
    names
}

/// pytest's console names a module from where it was started, and its report from the project's root.
fn may_be_one_bench(one: &FileEvidence, other: &FileEvidence) -> bool {
    let benches = one
        .identity
        .bench
        .as_ref()
        .zip(other.identity.bench.as_ref())
        .filter(|_| framework_of(one) == framework_of(other));
    benches.is_none_or(|(one, other)| one.ends_with(other) || other.ends_with(one))
}

#[derive(Default)]
struct MergedRuns {
    /// `None` for a group that has been merged into another.
    groups: Vec<Option<RunFiles>>,
    /// For each group, the last file that reported it. A file reports a run once.
    reported_by: Vec<usize>,
    /// The folders that hold a file with cases.
    scopes: FxHashSet<PathBuf>,
    index: FxHashMap<(PathBuf, RunKey), Vec<usize>>,
}

impl MergedRuns {
    fn add(&mut self, group: RunFiles, file: usize) {
        let (main, at) = (&group.files[0], self.groups.len());
        for scope in main.path.ancestors().filter(|folder| self.scopes.contains(*folder)) {
            let folder = main.path.parent().map(name_of).unwrap_or_default();
            let places = [comparable(&stem_of(main)), comparable(&folder)].map(RunKey::FileOrFolder);
            let is_pytest = (framework_of(main) == Some(Framework::Pytest)).then_some(RunKey::AnyPytestCase);
            for key in names_of(main).into_iter().map(RunKey::Name).chain(places).chain(is_pytest) {
                self.index.entry((scope.to_owned(), key)).or_default().push(at);
            }
        }
        self.groups.push(Some(group));
        self.reported_by.push(file);
    }

    /// The earlier groups that describe the same run as `case`, which comes from file number `file`.
    fn reported_in(&self, case: &FileEvidence, file: usize) -> Vec<usize> {
        let (scope, is_pytest) = (scope_of(&case.path), framework_of(case) == Some(Framework::Pytest));
        let is_same = |at: &usize| {
            let Some(group) = self.groups[*at].as_ref().filter(|_| self.reported_by[*at] != file) else { return false };
            // Two logs, or two result files, in the same folder are from different simulations.
            let is_its_peer = |other: &FileEvidence| {
                let is_same_form = (other.kind == FileKind::Results) == (case.kind == FileKind::Results);
                framework_of(other) == framework_of(case)
                    && is_same_form
                    && scope_of(&other.path) == scope
                    && is_per_case(other) == is_per_case(case)
            };
            let main = &group.files[0];
            may_be_one_bench(main, case)
                && agree(&main.identity.stated().1, &case.identity.stated().1)
                && !group.files.iter().any(is_its_peer)
        };
        let with = |key| self.index.get(&(scope.to_owned(), key)).into_iter().flatten().copied().filter(is_same);
        let ends_alike = |at: &usize| {
            self.groups[*at]
                .iter()
                .any(|group| group.files.iter().any(FileEvidence::shows_a_problem) == case.shows_a_problem())
        };
        let best = |key| {
            let mut candidates = with(key).peekable();
            let first = candidates.peek().copied();
            candidates.find(ends_alike).or(first)
        };
        let names = names_of(case);
        if names.is_empty() {
            return with(RunKey::AnyPytestCase)
                .find(ends_alike)
                .filter(|_| is_pytest && case.outcome().is_some())
                .into_iter()
                .collect();
        }
        let is_cocotb =
            |at: &usize| self.groups[*at].iter().any(|group| framework_of(&group.files[0]) == Some(Framework::Cocotb));
        let folder = case.path.parent().filter(|_| is_per_case(case)).map(|folder| comparable(&name_of(folder)));
        let places = names.iter().cloned().chain(folder).filter(|_| is_pytest);
        let mut found: Vec<usize> =
            places.flat_map(|place| with(RunKey::FileOrFolder(place))).filter(is_cocotb).collect();
        found.extend(names.iter().find_map(|name| best(RunKey::Name(name.clone()))));
        if found.is_empty() && framework_of(case) != Some(Framework::Cocotb) {
            found.extend(names.iter().find_map(|name| best(RunKey::FileOrFolder(name.clone()))));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn join(&mut self, mut group: RunFiles, file: usize) {
        let same = self.reported_in(&group.files[0], file);
        let Some((&first, others)) = same.split_first() else { return self.add(group, file) };
        let absorbed: Vec<_> = others.iter().filter_map(|&at| self.groups[at].take()).collect();
        let Some(known) = &mut self.groups[first] else { return };
        // The run takes the name of the pytest case that launched it.
        if framework_of(&group.files[0]) == Some(Framework::Pytest) && group.files[0].identity.test.is_some() {
            let (named, main) = (&group.files[0].identity, &mut known.files[0].identity);
            (main.test, main.bench) = (named.test.clone(), named.bench.clone().or(main.bench.take()));
        }
        known.files.extend(absorbed.into_iter().flat_map(|other| other.files));
        // Waveforms beside a report on many cases do not belong to this one.
        group
            .files
            .retain(|file| file.kind != FileKind::Wave || scope_of(&file.path) == scope_of(&known.files[0].path));
        known.files.append(&mut group.files);
        self.reported_by[first] = file;
        if framework_of(&known.files[known.files.len() - 1]) == Some(Framework::Pytest)
            && framework_of(&known.files[0]) != Some(Framework::Pytest)
        {
            self.index_as_pytest_case(first);
        }
    }

    /// Indexes a run under its pytest case's name, so that pytest's next report finds it.
    fn index_as_pytest_case(&mut self, at: usize) {
        let Some(main) = self.groups[at].as_ref().map(|group| &group.files[0]) else { return };
        for scope in main.path.ancestors().filter(|folder| self.scopes.contains(*folder)) {
            for key in names_of(main).into_iter().map(RunKey::Name).chain([RunKey::AnyPytestCase]) {
                self.index.entry((scope.to_owned(), key)).or_default().push(at);
            }
        }
    }
}

/// Whether it is the result file that cocotb's runner writes for one pytest case.
fn is_per_case(file: &FileEvidence) -> bool {
    super::junit::pytest_case_of(&file.path).is_some()
}

/// Each of `groups` is either a log with its sidecars and waveforms, or a single result file.
pub fn one_run_per_case(groups: Vec<RunFiles>, left_out: &mut Vec<LeftOut>) -> Vec<RunFiles> {
    let lister = |group: &RunFiles| group.files.iter().position(|file| !file.cases.is_empty());
    if groups.iter().all(|group| lister(group).is_none()) {
        return groups;
    }
    let (mut listing, plain): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| lister(group).is_some());
    // The files closest to a simulation come first, so that the runs exist by the time a summary is read.
    listing.sort_by_cached_key(|group| {
        let case = &group.files[lister(group).unwrap_or_default()].cases[0];
        let (is_pytest, is_xml) = (framework_of(case) == Some(Framework::Pytest), case.kind == FileKind::Results);
        (is_pytest, Reverse(scope_of(&case.path).components().count()), !is_per_case(case), is_xml != is_pytest)
    });
    let mut runs = MergedRuns {
        scopes: listing.iter().map(|group| scope_of(group.main()).to_owned()).collect(),
        ..MergedRuns::default()
    };
    plain.into_iter().for_each(|group| runs.add(group, usize::MAX));
    for (file, group) in listing.into_iter().enumerate() {
        split(group).into_iter().for_each(|case| runs.join(case, file));
    }
    let mut groups: Vec<RunFiles> = runs.groups.into_iter().flatten().collect();
    let is_skipped = |group: &mut RunFiles| {
        let outcomes = || group.files.iter().filter(|file| file.case.is_some()).map(FileEvidence::outcome);
        group.files[0].case.is_some() && outcomes().all(|outcome| outcome == Some(CaseOutcome::Skipped))
    };
    for group in groups.extract_if(.., is_skipped) {
        let test = group.files[0].identity.stated().0.map(str::to_owned);
        left_out.push(LeftOut { test, ..LeftOut::of(&group.files[0], LeftOutReason::Skipped) });
    }
    groups
}
