//! Pairs two runs' files of one kind, and compares every pair: runs are equal only if all are.

use std::path::{Path, PathBuf};

use crate::base::time::Timescale;
use crate::compare::{Comparison, Pair};
use crate::session::SessionError;
use crate::txn::LogDiff;

/// Two runs' waveforms, or their logs and sidecars. Each pair has the good run's first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FilePairs {
    pub pairs: Vec<[PathBuf; 2]>,
    /// The files that have no counterpart in the other run.
    pub unpaired: Vec<PathBuf>,
}

/// How a pair of files compared. The pair that sorts first is the one to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    /// Logs differ. A sidecar holds what its log's verbosity leaves out, so the first such pair is shown and ends the
    /// search.
    LogsDiffer,
    /// Waveforms differ. The number is the time of the first difference, in femtoseconds.
    Differs(u128),
    /// Nothing differs, but not everything could be compared.
    Partial,
    Equal,
    /// Neither file holds anything of what was asked for.
    Empty,
}

/// The files besides the pair that is shown.
#[derive(Clone, Debug, Default)]
pub struct OtherFiles {
    /// Why the runs are not equal even if the pair that is shown is.
    pub doubts: Vec<String>,
    /// The bad run's files that equal the good run's.
    pub equal: Vec<PathBuf>,
    pub is_shown_pair_equal: bool,
}

impl FilePairs {
    pub fn one(pair: [PathBuf; 2]) -> FilePairs {
        FilePairs { pairs: vec![pair], unpaired: Vec::new() }
    }

    /// Pairs files with the same name first, then those that match up to the first dot, and then the rest in order.
    pub fn of(good: &[PathBuf], bad: &[PathBuf]) -> FilePairs {
        let shared_end =
            |one: &Path, other: &Path| one.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
        let similarity = |one: &Path, other: &Path| (shared_end(one, other), one.file_prefix() == other.file_prefix());
        let mut candidates: Vec<_> =
            (0..bad.len()).flat_map(|at| (0..good.len()).map(move |other| (at, other))).collect();
        candidates.sort_by_cached_key(|&(at, other)| std::cmp::Reverse(similarity(&bad[at], &good[other])));
        let (mut partners, mut is_taken) = (vec![None; bad.len()], vec![false; good.len()]);
        for (at, other) in candidates {
            if partners[at].is_none() && !is_taken[other] {
                (partners[at], is_taken[other]) = (Some(other), true);
            }
        }
        let mut files = FilePairs::default();
        for (file, other) in bad.iter().zip(partners) {
            match other {
                Some(other) => files.pairs.push([good[other].clone(), file.clone()]),
                None => files.unpaired.push(file.clone()),
            }
        }
        files
            .unpaired
            .extend(good.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken).map(|(file, _)| file.clone()));
        files
    }

    /// Returns the result of `compare` for the pair that differs first, and how the other pairs compare. It fails only
    /// if no pair can be compared.
    pub fn compare<T>(
        &self,
        mut compare: impl FnMut(&[PathBuf; 2]) -> Result<(Agreement, T), SessionError>,
    ) -> Result<(T, OtherFiles), SessionError> {
        let (mut shown, mut agreements, mut failures) = (None::<(T, Agreement, usize)>, Vec::new(), Vec::new());
        for (nth, pair) in self.pairs.iter().enumerate() {
            match compare(pair) {
                Ok((agreement, result)) => {
                    agreements.push((nth, agreement));
                    if shown.as_ref().is_none_or(|(_, best, _)| agreement < *best) {
                        shown = Some((result, agreement, nth));
                    }
                    if agreement == Agreement::LogsDiffer {
                        break;
                    }
                }
                Err(failure) => failures.push(failure),
            }
        }
        let Some((result, agreement, shown)) = shown else {
            let none = || SessionError::refusal("the two runs have no waveform, sidecar or log in common");
            return Err(failures.into_iter().next().unwrap_or_else(none));
        };
        let mut others = OtherFiles { is_shown_pair_equal: agreement == Agreement::Equal, ..OtherFiles::default() };
        for (nth, agreement) in agreements.into_iter().filter(|&(nth, _)| nth != shown) {
            let [good, bad] = self.pairs[nth].each_ref().map(|path| path.display());
            match agreement {
                Agreement::LogsDiffer | Agreement::Differs(_) => {
                    others.doubts.push(format!("{bad} also differs from {good}."))
                }
                Agreement::Partial => others.doubts.push(format!("{bad} could be compared with {good} only in part.")),
                Agreement::Equal => others.equal.push(self.pairs[nth][1].clone()),
                Agreement::Empty => {}
            }
        }
        others.doubts.extend(failures.iter().map(|failure| format!("Not compared: {failure}.")));
        let unpaired = self.unpaired.iter().map(|file| file.display());
        others.doubts.extend(unpaired.map(|file| format!("The other run has no counterpart of {file}.")));
        Ok((result, others))
    }
}

impl OtherFiles {
    /// Sentences on the other files, for a report on the file `shown`.
    pub fn notes(&self, shown: &Path) -> Vec<String> {
        let mut notes = self.doubts.clone();
        notes.extend(self.equal.iter().map(|file| format!("{} equals the good run's.", file.display())));
        if !notes.is_empty() {
            notes.insert(0, format!("This report is about {}.", shown.display()));
        }
        notes
    }
}

impl Agreement {
    pub fn of_waves(pair: &Pair, comparison: &Comparison) -> Agreement {
        let scale = pair.timescale().unwrap_or(Timescale::NANOSECOND);
        match comparison.differences.first() {
            Some(first) => Agreement::Differs(scale.time(first.first).0),
            None if comparison.equal => Agreement::Equal,
            None => Agreement::Partial,
        }
    }

    pub fn of_logs(diff: &LogDiff) -> Agreement {
        let is_empty =
            diff.doubts.is_empty() && diff.logs.iter().all(|log| log.transactions == 0 && log.fault.is_none());
        match diff.first_wrong {
            Some(_) => Agreement::LogsDiffer,
            None if diff.equal => Agreement::Equal,
            None if is_empty => Agreement::Empty,
            None => Agreement::Partial,
        }
    }
}
