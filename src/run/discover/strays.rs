//! Leaves out the logs that only the whole tree shows not to be runs: copies, console captures, summaries, and logs
//! with no sign of a simulation.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::companions::home_of;
use super::copies::Originals;
use super::layout::{Group, Sorted, is_for_a_seed, name_of, stem_of};
use super::left_out::{LeftOut, Reason};
use super::names::{self, Kind, words_of};
use super::siblings::without_numbers;
use crate::io;
use crate::log;
use crate::run::identity::split_seed;
use crate::run::verdict::evidence::Evidence;

/// How much of a file is searched for the names of other runs.
const SUMMARY_HEAD: u64 = 64 << 10;

fn main_of(group: &Group) -> &Evidence {
    &group.files[0]
}

pub fn folder_of(file: &Evidence) -> &Path {
    file.path.parent().unwrap_or(Path::new(""))
}

/// Moves each group that `why` gives a reason for out of the runs.
fn leave_out(sorted: &mut Sorted, why: impl Fn(&Group, &[Group]) -> Option<Reason> + Sync) {
    let reasons: Vec<_> = sorted.runs.par_iter().with_min_len(256).map(|group| why(group, &sorted.runs)).collect();
    let mut reasons = reasons.into_iter();
    sorted.runs.retain(|group| {
        let Some(reason) = reasons.next().flatten() else { return true };
        let logs = group.files.iter().filter(|file| file.kind != Kind::Wave);
        sorted.left_out.extend(logs.map(|file| LeftOut::of(file, reason)));
        false
    });
}

pub fn sort_out(sorted: &mut Sorted) {
    // A folder named after a seed always holds a run. If it holds several, as `nightly/0102` does, the number is not a
    // seed.
    let is_doubtful = |group: &Group| group.path == group.main() || !is_for_a_seed(folder_of(main_of(group)));
    if sorted.runs.len() > 1 && sorted.runs.iter().any(is_doubtful) {
        let originals = Originals::of(&sorted.runs);
        leave_out(sorted, |group, all| {
            (is_doubtful(group) && originals.has_one_of(group, all)).then_some(Reason::Copy)
        });
        let below = by_folder_above(&sorted.runs);
        leave_out(sorted, |group, all| {
            let others = || {
                below
                    .get(home_of(group.main()))
                    .into_iter()
                    .flatten()
                    .map(|&at| &all[at])
                    .filter(|other| !std::ptr::eq(*other, group))
            };
            (is_doubtful(group) && repeats_a_run(group, others())).then_some(Reason::Console)
        });
        let peers = Peers::of(&sorted.runs);
        leave_out(sorted, |group, _| is_doubtful(group).then(|| peers.why_no_run(group))?);
    }
}

/// For each folder that holds a console capture, the indices of the runs in it and below it.
fn by_folder_above(runs: &[Group]) -> FxHashMap<PathBuf, Vec<usize>> {
    let consoles = runs.iter().filter(|group| main_of(group).kind == Kind::Transcript);
    let mut below: FxHashMap<_, Vec<_>> =
        consoles.map(|group| (home_of(group.main()).to_owned(), Vec::new())).collect();
    for (at, group) in runs.iter().enumerate() {
        for folder in group.main().ancestors() {
            below.get_mut(folder).into_iter().for_each(|list| list.push(at));
        }
    }
    below
}

/// Whether `group` is a console capture that only repeats the log of one of the `others`.
fn repeats_a_run<'a>(group: &Group, others: impl Iterator<Item = &'a Group>) -> bool {
    let console = main_of(group);
    if console.kind != Kind::Transcript || !console.simulated || !console.cases.is_empty() {
        return false;
    }
    let is_same_simulation = |other: &Evidence| {
        let (own, others) = (&console.identity, &other.identity);
        let is_named_alike = match own.stated().0 {
            Some(test) => others.stated().0 == Some(test),
            None => own.bench.is_some() && own.bench == others.bench && console.end == other.end,
        };
        console.simulations > 1
            || own.agrees_with(others) && (is_named_alike || own.started.is_none() || others.started.is_some())
    };
    let is_same = |other: &Evidence| {
        let ends_alike =
            console.any_failure().is_none_or(|own| other.any_failure().is_some_and(|others| own.msg == others.msg));
        ends_alike && is_same_simulation(other)
    };
    // One console capture does not repeat another, unless it ran several simulations.
    let is_own_log = |other: &&Evidence| {
        other.kind != Kind::Transcript || console.simulations > 1 && folder_of(other) != folder_of(console)
    };
    others.map(main_of).filter(is_own_log).any(is_same)
}

/// The names and naming patterns of the tree's runs, against which a doubtful log is checked.
#[derive(Default)]
struct Peers {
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

fn outer_words(file: &Evidence) -> Vec<(PathBuf, String)> {
    let stem = stem_of(file);
    [words_of(&stem).next(), words_of(&stem).next_back()]
        .into_iter()
        .flatten()
        .map(|word| (folder_of(file).to_owned(), word.to_owned()))
        .collect()
}

impl Peers {
    fn of(runs: &[Group]) -> Peers {
        let mut peers = Peers::default();
        for group in runs {
            let (file, stem) = (main_of(group), stem_of(main_of(group)));
            if !group.files.iter().any(Evidence::shows_simulation) {
                *peers.silent_patterns.entry(without_numbers(file)).or_default() += 1;
                continue;
            }
            if !file.simulated && names::is_summary_name(&stem) {
                continue;
            }
            let name = if names::is_generic(&stem) { name_of(home_of(&file.path)).into_owned() } else { stem };
            let without_seed = split_seed(&name).map(|(test, _)| test.to_owned());
            let names = [Some(name), without_seed, file.identity.stated().0.map(str::to_owned)];
            // A short word such as `add` is as likely to be part of a message.
            peers
                .names
                .extend(names.into_iter().flatten().filter(|name| name.len() > 3 && name.parse::<u64>().is_err()));
            peers.patterns.insert(without_numbers(file));
            peers.name_words.extend(outer_words(file));
            *peers.per_folder.entry(folder_of(file).to_owned()).or_default() += 1;
            let has_banner =
                file.has_banner || file.precision.is_some() || file.built || file.identity.started.is_some();
            peers.with_banner += usize::from(has_banner);
            peers.without_banner += usize::from(!has_banner && file.kind != Kind::Text);
            peers.has_bad_run |= file.simulated && group.files.iter().any(Evidence::is_bad);
        }
        peers
    }

    /// If nearly every log starts with a simulator's banner, a log without one comes from another program.
    fn all_have_banners(&self) -> bool {
        self.with_banner > 4 * self.without_banner
    }

    fn why_no_run(&self, group: &Group) -> Option<Reason> {
        let file = main_of(group);
        if self.patterns.is_empty()
            || file.simulated
            || file.has_messages
            || file.unread.is_some()
            || file.kind == Kind::Sidecar
        {
            return None;
        }
        // A summary that reports a failure is kept as a run if no other run shows a failure.
        if (self.has_bad_run || !file.is_bad()) && self.is_summary(file) {
            return Some(Reason::Summary);
        }
        let lacks_banner = self.all_have_banners();
        let is_trace = names::is_instruction_trace(&stem_of(file)) && !file.is_whole();
        if (lacks_banner && file.kind == Kind::Text || is_trace) && !group.files.iter().any(Evidence::is_bad) {
            return Some(Reason::NoSimulation);
        }
        let is_beside_plain_runs = !lacks_banner && self.per_folder.contains_key(folder_of(file));
        let is_bad = |file: &Evidence| {
            file.is_bad() && (is_beside_plain_runs || file.has_cause() || file.failure.is_none() || file.built)
        };
        let has_a_sign = group.files.iter().any(|file| {
            file.shows_simulation() || is_bad(file) || file.kind == Kind::Wave || file.is_bad() && self.look_like(file)
        });
        (!has_a_sign && !self.look_like(file)).then(|| Reason::of_unsimulated(file))
    }

    /// Whether the file names other runs and gives their verdicts.
    fn is_summary(&self, file: &Evidence) -> bool {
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
    fn look_like(&self, file: &Evidence) -> bool {
        let (stem, beside) = (stem_of(file), self.per_folder.get(folder_of(file)).copied().unwrap_or_default());
        let is_among_logs = beside > 0
            && (file.is_empty
                || !self.all_have_banners() && !names::is_side_file(&stem)
                || ["log", "logs"].contains(&&*name_of(folder_of(file))));
        let has_a_runs_name = names::is_generic(&stem)
            || words_of(&stem).any(|word| ["test", "tb", "sim"].contains(&word))
            || !name_of(folder_of(file)).is_empty() && stem.starts_with(&*name_of(folder_of(file)))
            || outer_words(file).iter().any(|word| self.name_words.contains(word));
        // Many logs named like `try_3_generate.log`, none with a simulation in it, come from another step of the flow.
        let is_of_another_step = !file.is_empty
            && self.silent_patterns.get(&without_numbers(file)).is_some_and(|&count| count > 2)
            && stem.contains(|c: char| c.is_ascii_digit())
            && stem.ends_with(char::is_alphabetic);
        (file.kind != Kind::Transcript || !self.all_have_banners() && self.patterns.contains(&without_numbers(file)))
            && (self.patterns.contains(&without_numbers(file))
                || !is_of_another_step && (is_among_logs || has_a_runs_name))
    }
}
