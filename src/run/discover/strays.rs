//! Leaves out the logs that only the whole tree shows not to be runs: copies, console captures, summaries, and logs
//! with no sign of a simulation.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::companions::run_folder_of;
use super::copies::Originals;
use super::layout::{FolderContents, RunFiles, is_for_a_seed, name_of, stem_of};
use super::left_out::{LeftOut, LeftOutReason};
use super::names::{self, FileKind, words_of};
use super::siblings::without_numbers;
use crate::io;
use crate::log;
use crate::run::identity::split_seed;
use crate::run::verdict::evidence::FileEvidence;

/// How much of a file is searched for the names of other runs.
const SUMMARY_HEAD: u64 = 64 << 10;

fn main_of(group: &RunFiles) -> &FileEvidence {
    &group.files[0]
}

pub fn folder_of(file: &FileEvidence) -> &Path {
    file.path.parent().unwrap_or(Path::new(""))
}

/// Moves each group that `why` gives a reason for out of the runs.
fn leave_out(contents: &mut FolderContents, why: impl Fn(&RunFiles, &[RunFiles]) -> Option<LeftOutReason> + Sync) {
    let reasons: Vec<_> = contents.runs.par_iter().with_min_len(256).map(|group| why(group, &contents.runs)).collect();
    let mut reasons = reasons.into_iter();
    contents.runs.retain(|group| {
        let Some(reason) = reasons.next().flatten() else { return true };
        let logs = group.files.iter().filter(|file| file.kind != FileKind::Wave);
        contents.left_out.extend(logs.map(|file| LeftOut::of(file, reason)));
        false
    });
}

pub fn leave_out_strays(contents: &mut FolderContents) {
    // A folder named after a seed always holds a run. If it holds several, as `nightly/0102` does, the number is not a
    // seed.
    let is_doubtful = |group: &RunFiles| group.path == group.main() || !is_for_a_seed(folder_of(main_of(group)));
    if contents.runs.len() > 1 && contents.runs.iter().any(is_doubtful) {
        let originals = Originals::of(&contents.runs);
        leave_out(contents, |group, all| {
            (is_doubtful(group) && originals.has_original_of(group, all)).then_some(LeftOutReason::Copy)
        });
        let below = by_folder_above(&contents.runs);
        leave_out(contents, |group, all| {
            let others = || {
                below
                    .get(run_folder_of(group.main()))
                    .into_iter()
                    .flatten()
                    .map(|&at| &all[at])
                    .filter(|other| !std::ptr::eq(*other, group))
            };
            (is_doubtful(group) && repeats_a_run(group, others())).then_some(LeftOutReason::Console)
        });
        let naming = NamingPatterns::of(&contents.runs);
        leave_out(contents, |group, _| is_doubtful(group).then(|| naming.why_left_out(group))?);
    }
}

/// For each folder that holds a console capture, the indices of the runs in it and below it.
fn by_folder_above(runs: &[RunFiles]) -> FxHashMap<PathBuf, Vec<usize>> {
    let consoles = runs.iter().filter(|group| main_of(group).kind == FileKind::Transcript);
    let mut below: FxHashMap<_, Vec<_>> =
        consoles.map(|group| (run_folder_of(group.main()).to_owned(), Vec::new())).collect();
    for (at, group) in runs.iter().enumerate() {
        for folder in group.main().ancestors() {
            below.get_mut(folder).into_iter().for_each(|list| list.push(at));
        }
    }
    below
}

/// Whether `group` is a console capture that only repeats the log of one of the `others`.
fn repeats_a_run<'a>(group: &RunFiles, others: impl Iterator<Item = &'a RunFiles>) -> bool {
    let console = main_of(group);
    if console.kind != FileKind::Transcript || !console.simulated || !console.cases.is_empty() {
        return false;
    }
    let is_same_simulation = |other: &FileEvidence| {
        let (own, others) = (&console.identity, &other.identity);
        let is_named_alike = match own.stated().0 {
            Some(test) => others.stated().0 == Some(test),
            None => own.bench.is_some() && own.bench == others.bench && console.end == other.end,
        };
        console.simulations > 1
            || own.agrees_with(others) && (is_named_alike || own.started.is_none() || others.started.is_some())
    };
    let is_same = |other: &FileEvidence| {
        let ends_alike =
            console.any_failure().is_none_or(|own| other.any_failure().is_some_and(|others| own.msg == others.msg));
        ends_alike && is_same_simulation(other)
    };
    // One console capture does not repeat another, unless it ran several simulations.
    let is_own_log = |other: &&FileEvidence| {
        other.kind != FileKind::Transcript || console.simulations > 1 && folder_of(other) != folder_of(console)
    };
    others.map(main_of).filter(is_own_log).any(is_same)
}

/// The names and naming patterns of the tree's runs, against which a doubtful log is checked.
#[derive(Default)]
struct NamingPatterns {
    /// The names of the runs' tests, logs and folders.
    names: FxHashSet<String>,
    /// For the logs that show a simulation: their names without digits, and the first and last word of each name
    /// together with its folder.
    patterns: FxHashSet<String>,
    name_words: FxHashSet<(PathBuf, String)>,
    /// The number of such logs in each folder.
    per_folder: FxHashMap<PathBuf, usize>,
    /// For the logs that show no simulation, how many have each name once digits are removed.
    silent_patterns: FxHashMap<String, usize>,
    has_bad_run: bool,
    /// How many of the runs' logs start with a simulator's banner, and how many do not.
    with_banner: usize,
    without_banner: usize,
}

fn outer_words(file: &FileEvidence) -> Vec<(PathBuf, String)> {
    let stem = stem_of(file);
    [words_of(&stem).next(), words_of(&stem).next_back()]
        .into_iter()
        .flatten()
        .map(|word| (folder_of(file).to_owned(), word.to_owned()))
        .collect()
}

impl NamingPatterns {
    fn of(runs: &[RunFiles]) -> NamingPatterns {
        let mut naming = NamingPatterns::default();
        for group in runs {
            let (file, stem) = (main_of(group), stem_of(main_of(group)));
            if !group.files.iter().any(FileEvidence::shows_simulation) {
                *naming.silent_patterns.entry(without_numbers(file)).or_default() += 1;
                continue;
            }
            if !file.simulated && names::is_summary_name(&stem) {
                continue;
            }
            let name =
                if names::is_default_name(&stem) { name_of(run_folder_of(&file.path)).into_owned() } else { stem };
            let without_seed = split_seed(&name).map(|(test, _)| test.to_owned());
            let names = [Some(name), without_seed, file.identity.stated().0.map(str::to_owned)];
            // A short word such as `add` is as likely to be part of a message.
            naming
                .names
                .extend(names.into_iter().flatten().filter(|name| name.len() > 3 && name.parse::<u64>().is_err()));
            naming.patterns.insert(without_numbers(file));
            naming.name_words.extend(outer_words(file));
            *naming.per_folder.entry(folder_of(file).to_owned()).or_default() += 1;
            let has_banner =
                file.has_banner || file.precision.is_some() || file.built || file.identity.started.is_some();
            naming.with_banner += usize::from(has_banner);
            naming.without_banner += usize::from(!has_banner && file.kind != FileKind::Text);
            naming.has_bad_run |= file.simulated && group.files.iter().any(FileEvidence::shows_a_problem);
        }
        naming
    }

    /// If nearly every log starts with a simulator's banner, a log without one comes from another program.
    fn all_have_banners(&self) -> bool {
        self.with_banner > 4 * self.without_banner
    }

    fn why_left_out(&self, group: &RunFiles) -> Option<LeftOutReason> {
        let file = main_of(group);
        if self.patterns.is_empty()
            || file.simulated
            || file.has_messages
            || file.unread.is_some()
            || file.kind == FileKind::Sidecar
        {
            return None;
        }
        // A summary that reports a failure is kept as a run if no other run shows a failure.
        if (self.has_bad_run || !file.shows_a_problem()) && self.is_summary(file) {
            return Some(LeftOutReason::Summary);
        }
        let lacks_banner = self.all_have_banners();
        let is_trace = names::is_instruction_trace(&stem_of(file)) && !file.holds_a_simulation();
        if (lacks_banner && file.kind == FileKind::Text || is_trace)
            && !group.files.iter().any(FileEvidence::shows_a_problem)
        {
            return Some(LeftOutReason::NoSimulation);
        }
        let is_beside_plain_runs = !lacks_banner && self.per_folder.contains_key(folder_of(file));
        let is_bad = |file: &FileEvidence| {
            file.shows_a_problem() && (is_beside_plain_runs || file.has_cause() || file.failure.is_none() || file.built)
        };
        let has_a_sign = group.files.iter().any(|file| {
            file.shows_simulation()
                || is_bad(file)
                || file.kind == FileKind::Wave
                || file.shows_a_problem() && self.looks_like_a_run(file)
        });
        (!has_a_sign && !self.looks_like_a_run(file)).then(|| LeftOutReason::of_unsimulated(file))
    }

    /// Whether the file names other runs and gives their verdicts.
    fn is_summary(&self, file: &FileEvidence) -> bool {
        let Ok(head) = io::head(&file.path, SUMMARY_HEAD) else { return false };
        let (head, stem, folder) = (log::text(&head), stem_of(file), name_of(folder_of(file)));
        let is_own = |name: &str| stem.contains(name) || folder.contains(name);
        let mut named = FxHashSet::default();
        for line in head.lines().filter(|line| log::statement_in(line.as_bytes()).is_some()) {
            let words = line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
            named.extend(words.filter(|word| self.names.contains(*word) && !is_own(word)));
        }
        // A bench may print that a step called `reset` passed, and a test may be called that too.
        let is_about_many = named.len() >= 2 && named.len() * 2 >= self.per_folder.values().sum::<usize>().min(8);
        is_about_many || names::is_summary_name(&stem) && !file.is_empty
    }

    /// Whether a log with no sign of a simulation is named or placed like the others, and so is a run that was cut
    /// short.
    fn looks_like_a_run(&self, file: &FileEvidence) -> bool {
        let (stem, beside) = (stem_of(file), self.per_folder.get(folder_of(file)).copied().unwrap_or_default());
        let is_among_logs = beside > 0
            && (file.is_empty
                || !self.all_have_banners() && !names::is_side_file(&stem)
                || ["log", "logs"].contains(&&*name_of(folder_of(file))));
        let has_a_runs_name = names::is_default_name(&stem)
            || words_of(&stem).any(|word| ["test", "tb", "sim"].contains(&word))
            || !name_of(folder_of(file)).is_empty() && stem.starts_with(&*name_of(folder_of(file)))
            || outer_words(file).iter().any(|word| self.name_words.contains(word));
        // Many logs named like `try_3_generate.log`, none with a simulation in it, come from another step of the flow.
        let is_of_another_step = !file.is_empty
            && self.silent_patterns.get(&without_numbers(file)).is_some_and(|&count| count > 2)
            && stem.contains(|c: char| c.is_ascii_digit())
            && stem.ends_with(char::is_alphabetic);
        (file.kind != FileKind::Transcript
            || !self.all_have_banners() && self.patterns.contains(&without_numbers(file)))
            && (self.patterns.contains(&without_numbers(file))
                || !is_of_another_step && (is_among_logs || has_a_runs_name))
    }
}
