//! Names that someone may have meant, when the one they typed does not exist.

use rayon::prelude::*;

use crate::wave::{SignalId, Wave};

const MOST_SUGGESTIONS: usize = 5;
/// Only this much of a name is weighed, which bounds the cost of the edit distance.
const WEIGHED_BYTES: usize = 200;

impl Wave {
    /// The names nearest to `typed`, best first: the same leaf in another scope, a part of a leaf, or a slip of a few keys.
    pub fn close_names(&self, typed: &str) -> Vec<String> {
        let hierarchy = self.hierarchy();
        let typed = typed.replace('/', ".").to_lowercase();
        let leaf = typed.rsplit('.').next().and_then(|leaf| leaf.split('[').next()).unwrap_or_default();
        let rate = |signal: SignalId| {
            let own = hierarchy.leaf(signal).to_lowercase();
            let allowed = leaf.len().div_ceil(3);
            let slips = (own.len().abs_diff(leaf.len()) <= allowed).then(|| edit_distance(&own, leaf));
            let slips = slips.filter(|&slips| slips <= allowed).or_else(|| own.contains(leaf).then_some(allowed))?;
            let name = hierarchy.name(signal);
            Some((slips, edit_distance(&name.to_lowercase(), &typed), name))
        };
        let mut rated: Vec<_> =
            (0..self.signal_count() as u32).into_par_iter().map(SignalId).filter_map(rate).collect();
        rated.par_sort_unstable();
        rated.into_iter().take(MOST_SUGGESTIONS).map(|(_, _, name)| name).collect()
    }
}

fn edit_distance(a: &str, b: &str) -> usize {
    let [a, b] = [a, b].map(|text| &text[text.ceil_char_boundary(text.len().saturating_sub(WEIGHED_BYTES))..]);
    strsim::levenshtein(a, b)
}
