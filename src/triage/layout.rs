//! Decides which files make up each run.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{End, Evidence, Rank};
use super::identity::split_seed;
use super::names::{self, Kind};

pub struct Folder {
    pub path: PathBuf,
    pub files: Vec<Evidence>,
    pub children: Vec<Folder>,
}

/// The files of one run, with the main one first.
pub struct Group {
    /// The run's folder if it has one to itself, and else its main file.
    pub path: PathBuf,
    pub files: Vec<Evidence>,
}

impl Group {
    fn of(file: Evidence) -> Group {
        Group { path: file.path.clone(), files: vec![file] }
    }

    pub fn main(&self) -> &Path {
        self.files.first().map_or(&self.path, |file| &file.path)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.files.iter().flat_map(|file| file.unread.iter().chain(&file.flaw)).cloned()
    }
}

pub fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn stem_of(file: &Evidence) -> String {
    names::stem(&name_of(&file.path)).to_owned()
}

/// The entry for the longest stem that `file`'s name starts with, as `dma.1` is for `dma.1.metrics.jsonl`.
fn owner<'a, T>(stems: &'a FxHashMap<String, T>, file: &Evidence) -> Option<&'a T> {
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

    fn empty_into(self, files: &mut Vec<Evidence>) {
        files.extend(self.files);
        self.children.into_iter().for_each(|child| child.empty_into(files));
    }

    /// Whether it is a folder such as `logs/`, with no runs further down.
    fn is_part(&self) -> bool {
        names::is_part(&name_of(&self.path))
            && self
                .children
                .iter()
                .all(|child| child.is_part() || !child.any(&|file| file.is_whole() || file.has_messages))
    }

    /// Takes in the files of subfolders that are no runs themselves, and returns the other subfolders.
    fn absorb(&mut self) -> Vec<Folder> {
        let (parts, others): (Vec<_>, Vec<_>) = self.children.drain(..).partition(Folder::is_part);
        parts.into_iter().for_each(|part| part.empty_into(&mut self.files));
        let is_run = |child: &Folder| child.any(&Evidence::is_whole) || split_seed(&name_of(&child.path)).is_some();
        let has_run = self.files.iter().any(|file| file.is_whole() || file.kind == Kind::Sidecar);
        let has_log = self.files.iter().any(Evidence::is_whole);
        if !has_run
            || others.iter().any(|child| is_run(child) || !has_log && child.any(&|file| file.kind != Kind::Wave))
        {
            return others;
        }
        others.into_iter().for_each(|other| other.empty_into(&mut self.files));
        Vec::new()
    }
}

pub fn runs_in(mut folder: Folder) -> Vec<Group> {
    let below: Vec<Group> = folder.absorb().into_iter().flat_map(runs_in).collect();
    let mut files = folder.files;
    files.retain(|file| match file.kind {
        Kind::Text => file.simulated,
        Kind::Sidecar => file.has_messages || file.is_bad() || file.identity.run.is_some() || is_blank(file),
        _ => true,
    });
    if !below.is_empty() {
        // Above other runs lie the logs of whatever launched them, which repeat their verdicts.
        let has_cause = |file: &Evidence| file.failure.as_ref().is_some_and(|failure| failure.rank() == Rank::Cause);
        files.retain(|file| match file.kind {
            Kind::Log => file.simulated || has_cause(file) && !file.has_messages || file.unread.is_some(),
            Kind::Transcript | Kind::JobOutput => has_cause(file) && !file.has_messages && !file.simulated,
            Kind::BuildLog => file.is_bad(),
            Kind::Text | Kind::Sidecar | Kind::Wave => true,
        });
    }
    files.sort_by_key(|file| (!file.is_whole(), file.kind, !file.has_messages));
    let mut runs = side_by_side(files, &folder.path);
    if let ([only], []) = (&mut runs[..], &below[..]) {
        only.path = folder.path;
    }
    runs.extend(below);
    runs
}

fn is_blank(file: &Evidence) -> bool {
    file.flaw.is_some() || file.path.metadata().is_ok_and(|file| file.len() == 0)
}

/// The runs among the files of one folder, which are sorted with the likeliest main log first.
fn side_by_side(files: Vec<Evidence>, folder: &Path) -> Vec<Group> {
    let (mut runs, mut rest) = (Vec::<Group>::new(), Vec::new());
    let mut stems = FxHashMap::default();
    let mut known = FxHashMap::default();
    let mut patterns = FxHashSet::default();
    let without_numbers = |file: &Evidence| name_of(&file.path).replace(|c: char| c.is_ascii_digit(), "");
    let best = files.first().map(|file| file.kind);
    for file in files {
        let name = |slot: &Option<(_, String)>| slot.as_ref().map(|named| named.1.clone());
        let identity = (name(&file.identity.test), name(&file.identity.seed));
        let namesake = owner(&stems, &file).copied();
        // A capture of stdout repeats the simulator's own log, unless it names another test or seed.
        let is_capture = Some(file.kind) != best || file.kind == Kind::Transcript && !runs.is_empty();
        let original = known.get(&identity).filter(|_| is_capture || identity.0.is_some() && identity.1.is_some());
        let is_anonymous = identity.0.is_none() || runs.len() == 1 && runs[0].files[0].identity.test.is_none();
        let (joins, stands_alone) = if file.is_whole() {
            let is_twin_name = namesake.is_some_and(|run: usize| {
                is_capture
                    || runs[run].main().parent() == file.path.parent() && stem_of(&runs[run].files[0]) == stem_of(&file)
            });
            let is_sole_copy = is_capture
                && runs.len() == 1
                && known.keys().any(|main: &(_, _)| is_anonymous || main.0 == identity.0 && identity.1.is_none());
            let copy_of =
                original.copied().filter(|_| is_capture || runs.len() == 1 && names::is_generic(&stem_of(&file)));
            (
                namesake.filter(|_| is_twin_name).or(copy_of).or(is_sole_copy.then_some(0)),
                !is_capture || identity.0.is_some(),
            )
        } else {
            // Among several runs, a log with nothing in it is one more that was cut short.
            let is_sibling = file.kind == Kind::Log && (runs.len() > 1 || patterns.contains(&without_numbers(&file)));
            let is_peer = is_sibling && !file.built && namesake.is_some() && stem_of(&file).contains("test");
            (namesake.filter(|_| !is_peer), is_sibling && (!file.built || file.is_bad()))
        };
        match joins {
            Some(run) => runs[run].files.push(file),
            None if stands_alone || runs.is_empty() && file.is_whole() => {
                stems.insert(stem_of(&file), runs.len());
                known.entry(identity).or_insert(runs.len());
                patterns.insert(without_numbers(&file));
                runs.push(Group::of(file));
            }
            None => rest.push(file),
        }
    }
    match &mut runs[..] {
        [] => return without_simulation(rest, folder),
        [only] => only.files.append(&mut rest),
        _ => share_out(rest, &mut runs),
    }
    runs.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    runs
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
    let is_for_a_seed = split_seed(&name_of(folder)).is_some_and(|(test, _)| test.is_empty());
    let makes_a_run = |file: &Evidence| match file.kind {
        _ if file.is_bad() || file.has_messages => true,
        Kind::Log | Kind::Transcript => {
            !file.built || is_for_a_seed || names::is_generic(&stem_of(file)) && file.kind == Kind::Log
        }
        Kind::BuildLog | Kind::JobOutput => is_for_a_seed,
        Kind::Sidecar => true,
        Kind::Text | Kind::Wave => false,
    };
    if files.iter().any(makes_a_run) { vec![Group { path: files[0].path.clone(), files }] } else { Vec::new() }
}

/// The files around one that is named by itself, none of them read yet.
pub struct Companions {
    files: Vec<Evidence>,
    /// For each stem of a log, or of a sidecar where there are no logs, the files that go with it.
    by_stem: FxHashMap<String, Vec<usize>>,
}

impl Companions {
    pub fn new(files: Vec<Evidence>) -> Companions {
        let kinds = [Kind::Log, Kind::Transcript, Kind::JobOutput, Kind::Sidecar];
        let main = kinds.into_iter().find(|&kind| files.iter().any(|file| file.kind == kind));
        let mains = files.iter().filter(|file| Some(file.kind) == main);
        let stems: FxHashMap<String, String> = mains.map(|file| (stem_of(file), stem_of(file))).collect();
        let only = stems.keys().next().filter(|_| stems.len() == 1);
        let mut by_stem = FxHashMap::<String, Vec<usize>>::default();
        for (at, file) in files.iter().enumerate() {
            let belongs = matches!(file.kind, Kind::Sidecar | Kind::Wave) || Some(file.kind) == main;
            if let Some(stem) = owner(&stems, file).or(only).filter(|_| belongs) {
                by_stem.entry(stem.clone()).or_default().push(at);
            }
        }
        Companions { files, by_stem }
    }

    /// A log comes with its sidecars and waves, and a sidecar with its log and waves.
    pub fn group_of(&self, path: &Path) -> Group {
        let kind = names::kind_of(&name_of(path)).filter(|&kind| kind == Kind::Sidecar).unwrap_or_default();
        let named = Evidence::of_name(path.to_owned(), kind);
        let only = self.by_stem.values().next().filter(|_| self.by_stem.len() == 1);
        let is_listed = |list: &&Vec<usize>| list.iter().any(|&at| self.files[at].path.file_name() == path.file_name());
        let list = owner(&self.by_stem, &named).or(only).filter(is_listed);
        let others = list.into_iter().flatten().map(|&at| &self.files[at]);
        let others = others.filter(|file| file.path.file_name() != path.file_name() && file.kind != kind);
        let mut group = Group::of(named);
        group.files.extend(others.map(|file| Evidence::of_name(file.path.clone(), file.kind)));
        group.files.sort_by_key(|file| file.kind);
        group
    }
}
