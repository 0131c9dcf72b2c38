//! Finds the lines of the design that have changed since the last good commit.
//!
//! `checkout` finds that commit in a checkout and its submodules, and `lines` compares one file with it.

mod checkout;
mod lines;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::base::text::printable;
use crate::io::{self, Progress, git};
use crate::log::sidecar::Record;
use crate::run::Run;
use crate::session::{Session, SessionError};
use checkout::{Checkout, GoodCommit};

/// A sidecar's header is among its first records.
const HEADER_BYTES: u64 = 64 << 10;
/// The runs of a baseline share one build, so only a few are read.
const MOST_BASELINE_RUNS: usize = 20;

#[derive(Default)]
pub struct RecentChanges {
    files: FxHashMap<PathBuf, BTreeMap<u32, ChangedLine>>,
}

/// It displays as a clause, such as `changed in 1a2b3c4 by Ann, "Widen the counter"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedLine {
    /// Whether the line itself is as it was, and lines next to it were deleted or moved.
    pub is_beside_deletion: bool,
    /// `None` if the change is not committed.
    pub commit: Option<CommitSummary>,
}

/// Its texts have no control characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitSummary {
    pub short_hash: String,
    pub author: String,
    pub subject: String,
}

impl RecentChanges {
    /// `file` is spelled as in the model, and `line` counts from 1 in the working tree.
    pub fn commit_of(&self, file: &Path, line: u32) -> Option<&ChangedLine> {
        self.files.get(file)?.get(&line)
    }

    pub fn is_empty(&self) -> bool {
        self.files.values().all(BTreeMap::is_empty)
    }
}

impl fmt::Display for ChangedLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_beside_deletion { "next to lines deleted" } else { "changed" })?;
        match &self.commit {
            Some(CommitSummary { short_hash, author, subject }) => {
                write!(f, " in {short_hash} by {author}, \"{subject}\"")
            }
            None => f.write_str(" and not committed"),
        }
    }
}

impl Session {
    /// It is empty unless the user named a good commit, or a good run recorded one that git knows.
    pub fn recent_changes(&self, progress: &Progress) -> Result<RecentChanges, SessionError> {
        let given = &self.request.waves.ranking.lines.good_commit;
        let Some(revision) = given.clone().or_else(|| self.recorded_good_commit()) else {
            return Ok(RecentChanges::default());
        };
        let model = self.model(progress)?;
        let mut checkouts = BTreeMap::<PathBuf, Vec<_>>::new();
        for file in model.files.iter().filter(|file| file.is_file()) {
            if let Ok(real) = file.canonicalize()
                && let Some(top) = git::checkout_around(&real).map(Path::to_owned)
            {
                checkouts.entry(top).or_default().push((file, real));
            }
        }
        // A name such as HEAD~3 means something in every checkout, so that of the top module is asked first.
        let top_files = model.tops().filter_map(|top| model.files.get(model.body(top).at.file as usize));
        let top_file = top_files.filter_map(|file| file.canonicalize().ok()).next();
        let first = top_file.as_deref().and_then(git::checkout_around);
        let good =
            GoodCommit::find(&revision, first.into_iter().chain(checkouts.keys().map(PathBuf::as_path)), progress);
        progress.check()?;
        let mut changes = RecentChanges::default();
        let Some(good) = good else {
            let why = match checkouts.keys().next() {
                _ if given.is_none() => return Ok(changes),
                Some(top) => format!("git finds no such commit in {}", first.unwrap_or(top).display()),
                None => "the RTL is not in a git checkout".to_owned(),
            };
            return Err(SessionError::refusal(format!("--good-commit {}: {why}", printable(&revision))));
        };
        for (top, files) in &checkouts {
            let Some(checkout) = Checkout::open(top, &good, progress) else { continue };
            for (file, real) in files {
                changes.files.extend(checkout.changed_lines(real).map(|lines| (PathBuf::clone(file), lines)));
            }
        }
        progress.check()?;
        Ok(changes)
    }

    fn recorded_good_commit(&self) -> Option<String> {
        let baseline = self.triage.baseline.iter().flatten().take(MOST_BASELINE_RUNS);
        self.pair().map(|pair| &pair.good).into_iter().chain(baseline).find_map(recorded_commit)
    }
}

/// The `rtl_hash` of a run, as `git rev-parse` or `git describe` printed it. A branch's name would have moved since.
fn recorded_commit(run: &Run) -> Option<String> {
    let head = io::head(run.sidecars.first()?, HEADER_BYTES).ok()?;
    let mut record = Record::default();
    let hash = head.split(|&byte| byte == b'\n').find_map(|line| {
        Some(record.read(line, 0)).filter(|&is_valid| is_valid)?;
        Some(record.text("rtl_hash")).filter(|hash| !hash.is_empty())
    })?;
    let hash = hash.trim().trim_end_matches("-dirty").rsplit("-g").next()?;
    hash.bytes().all(|digit| digit.is_ascii_hexdigit()).then(|| hash.to_owned())
}
