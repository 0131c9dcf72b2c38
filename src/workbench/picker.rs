//! Finds signals by fuzzy name, or by glob.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use globset::{GlobBuilder, GlobMatcher};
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
        let candidates = match earlier.filter(|earlier| query.starts_with(&earlier.query) && !is_glob(&query)) {
            Some(earlier) => earlier.signals.clone(),
            None => (0..waves.signal_count() as u32).collect(),
        };
        if query.is_empty() {
            return Ok(Picked { query, signals: candidates });
        }
        let (matcher, glob) = (SkimMatcherV2::default().ignore_case(), glob(&query));
        let rank = |&signal: &u32| {
            let name = waves.name(signal);
            if let Some(glob) = &glob {
                return glob.is_match(&name).then_some((Reverse((false, 0)), 0, signal));
            }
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

    pub fn query(&self) -> &str {
        &self.query
    }
}

fn is_glob(query: &str) -> bool {
    query.contains(['*', '?'])
}

/// It may leave out the scopes at the top. Brackets belong to the names of an array's elements.
fn glob(query: &str) -> Option<GlobMatcher> {
    let own = is_glob(query).then(|| query.replace('[', "\\[").replace(']', "\\]"))?;
    let glob = GlobBuilder::new(&format!("{{,*.}}{own}")).empty_alternates(true).case_insensitive(true).build();
    glob.ok().map(|glob| glob.compile_matcher())
}
