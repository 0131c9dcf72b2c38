//! Groups the runs that did not pass by their fingerprints.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Run, label};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    New,
    Known,
}

#[derive(Clone, Debug)]
pub struct Bucket {
    /// The first eight hex digits of the fingerprint's SHA-1.
    pub id: String,
    pub title: String,
    pub fingerprint: String,
    /// `None` with no baseline.
    pub status: Option<Status>,
    /// Positions in [`Triage::runs`](super::Triage::runs).
    pub runs: Vec<usize>,
}

pub fn id_of(fingerprint: &str) -> String {
    sha1_smol::Sha1::from(fingerprint).digest().to_string()[..8].to_owned()
}

/// Largest first.
pub fn group(runs: &[Run]) -> Vec<Bucket> {
    let mut buckets = FxHashMap::default();
    for (at, run) in runs.iter().enumerate() {
        let (Some(id), Some(fingerprint), Some(label)) = (&run.bucket, run.fingerprint(), &run.label) else { continue };
        let new = || Bucket {
            id: id.clone(),
            title: label::title(label),
            fingerprint: fingerprint.to_owned(),
            status: None,
            runs: Vec::new(),
        };
        buckets.entry(id).or_insert_with(new).runs.push(at);
    }
    let mut buckets: Vec<Bucket> = buckets.into_values().collect();
    buckets.sort_by(|a, b| (Reverse(a.runs.len()), &a.id).cmp(&(Reverse(b.runs.len()), &b.id)));
    buckets
}
