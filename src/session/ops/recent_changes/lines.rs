//! Compares a working file with the good commit, and finds the commit behind each difference.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ChangedLine;
use super::checkout::{Checkout, object_name};
use crate::io::line_pairs::paired_lines;
use crate::rtl::listing::SourceFile;
use crate::session::Blame;

/// The commits that touched one file, the oldest first, and the good commit's lines that each of them still has.
struct FileHistory<'a> {
    checkout: &'a Checkout<'a>,
    path: &'a Path,
    good_lines: &'a [&'a str],
    commits: Vec<String>,
    kept: FxHashMap<String, Vec<Option<usize>>>,
}

impl Checkout<'_> {
    /// `None` if the file is as it was, or is one that git ignores, such as a generated one.
    pub fn changed_lines(&self, file: &Path) -> Option<BTreeMap<u32, ChangedLine>> {
        let (path, bytes) = (file.strip_prefix(self.top).ok()?, std::fs::read(file).ok()?);
        let good = match self.good_files.get(path) {
            Some(hash) if *hash == blob_hash(&bytes) => return None,
            Some(hash) => self.git(&["cat-file", "blob"], hash.as_ref())?,
            None if self.git(&["check-ignore", "-q", "--"], path.as_os_str()).is_some() => return None,
            None => String::new(),
        };
        let text = String::from_utf8_lossy(&bytes);
        let (own, good_lines) = (bare_lines(&text), bare_lines(&good));
        if own == good_lines {
            return None;
        }
        let blame = Blame::of(&SourceFile::of_text(file, &text), self.progress);
        if blame.is_none() && self.git(&["cat-file", "-e"], &object_name("HEAD", path)).is_some() {
            // Git took too long, and the lines must not pass for uncommitted.
            return None;
        }
        let (paired, mut changed) = (paired_lines(&own, &good_lines), BTreeMap::new());
        for index in (0..own.len()).filter(|&index| paired[index].is_none() && !own[index].is_empty()) {
            let line = index as u32 + 1;
            let commit = blame.as_ref().and_then(|blame| blame.of_line(line)).map(|it| self.commits.get(&it.hash));
            // A line of an older commit came with a file that was renamed.
            if commit != Some(None) {
                changed.insert(line, ChangedLine { is_beside_deletion: false, commit: commit.flatten().cloned() });
            }
        }
        let mut history = None;
        for (deleted, neighbours) in deletions(&own, &good_lines, &paired) {
            let history = history.get_or_insert_with(|| FileHistory::of(self, path, &good_lines));
            let commit = history.deleter_of(deleted).and_then(|hash| self.commits.get(&hash));
            for index in neighbours.into_iter().flatten() {
                let beside = ChangedLine { is_beside_deletion: true, commit: commit.cloned() };
                changed.entry(index as u32 + 1).or_insert(beside);
            }
        }
        Some(changed)
    }
}

impl<'a> FileHistory<'a> {
    fn of(checkout: &'a Checkout, path: &'a Path, good_lines: &'a [&'a str]) -> FileHistory<'a> {
        let arguments = ["--literal-pathspecs", "rev-list", "--reverse", "--topo-order", &checkout.range, "--"];
        let commits = checkout.git(&arguments, path.as_os_str()).unwrap_or_default();
        let commits = commits.lines().map(str::to_owned).collect();
        FileHistory { checkout, path, good_lines, commits, kept: FxHashMap::default() }
    }

    /// The first commit that lacks the good commit's line with this index, or that has moved it.
    fn deleter_of(&mut self, line: usize) -> Option<String> {
        let FileHistory { checkout, path, good_lines, commits, kept } = self;
        let still_has_it = |commit: &String| {
            let kept = kept.entry(commit.clone()).or_insert_with(|| {
                let text = checkout.git(&["cat-file", "blob"], &object_name(commit, path)).unwrap_or_default();
                paired_lines(good_lines, &bare_lines(&text))
            });
            kept[line].is_some_and(|at| kept[line + 1..].iter().flatten().all(|&later| later >= at))
        };
        commits.get(commits.partition_point(still_has_it)).cloned()
    }
}

/// For each place that lost lines and got none instead: the index of one of them in `good`, and those of the nearest
/// lines of `own` above and below that are not blank.
fn deletions(own: &[&str], good: &[&str], paired: &[Option<usize>]) -> Vec<(usize, [Option<usize>; 2])> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    for index in 0..=own.len() {
        let from = if index == 0 { Some(0) } else { paired[index - 1].map(|at| at + 1) };
        let Some((from, to)) = from.zip(paired.get(index).copied().unwrap_or(Some(good.len()))) else { continue };
        if let Some(deleted) = (from..to).find(|&at| !good[at].is_empty()).filter(|&at| seen.insert(at)) {
            let has_text = |&at: &usize| !own[at].is_empty();
            found.push((deleted, [(0..index).rfind(has_text), (index..own.len()).find(has_text)]));
        }
    }
    found
}

/// Indentation and line ends change nothing in the design.
fn bare_lines(text: &str) -> Vec<&str> {
    text.trim_start_matches('\u{feff}').lines().map(str::trim).collect()
}

/// The name that git would give these bytes, which spares a question for each file that has not changed.
fn blob_hash(bytes: &[u8]) -> String {
    let mut hasher = sha1_smol::Sha1::from(format!("blob {}\0", bytes.len()));
    hasher.update(bytes);
    hasher.digest().to_string()
}
