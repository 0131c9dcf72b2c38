//! Finds signals by fuzzy name.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use rayon::prelude::*;

use super::Waves;
use crate::input::{Cancelled, Progress};

const NAMES_PER_TASK: usize = 4096;

pub struct Picked {
    query: String,
    /// Best first.
    pub signals: Vec<u32>,
}

impl Picked {
    /// Each word of `query` must match. A query that extends the `earlier` one only tries its hits again.
    pub fn find(
        waves: &Waves,
        query: String,
        earlier: Option<&Picked>,
        progress: &Progress,
    ) -> Result<Picked, Cancelled> {
        let candidates = match earlier.filter(|earlier| query.starts_with(&earlier.query)) {
            Some(earlier) => earlier.signals.clone(),
            None => (0..waves.signal_count() as u32).collect(),
        };
        if query.is_empty() {
            return Ok(Picked { query, signals: candidates });
        }
        let matcher = SkimMatcherV2::default().ignore_case();
        let rank = |&signal: &u32| {
            let name = waves.name(signal);
            let score: i64 =
                query.split_whitespace().map(|word| matcher.fuzzy_match(&name, word)).sum::<Option<_>>()?;
            let is_whole_name = name.strip_suffix(&query).is_some_and(|scope| scope.is_empty() || scope.ends_with('.'));
            Some((Reverse((is_whole_name, score)), name.len(), signal))
        };
        let tasks = candidates
            .par_chunks(NAMES_PER_TASK)
            .map(|some| progress.check().map(|()| some.iter().filter_map(rank).collect()));
        let mut ranked = tasks.collect::<Result<Vec<Vec<_>>, _>>()?.concat();
        ranked.par_sort_unstable();
        Ok(Picked { query, signals: ranked.into_iter().map(|(.., signal)| signal).collect() })
    }
}
