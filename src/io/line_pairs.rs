//! Finds which lines two versions of a file have in common.

use rustc_hash::FxHashMap;

/// For each of `own`, the index of the same line in `other`. It pairs the lines at both ends that are the same, then the
/// unique ones, and then the equal neighbours of paired ones.
pub fn paired_lines(own: &[&str], other: &[&str]) -> Vec<Option<usize>> {
    let mut places = FxHashMap::<&str, (usize, usize, usize)>::default();
    for (at, text) in other.iter().enumerate() {
        let place = places.entry(text).or_default();
        (place.0, place.1) = (at, place.1 + 1);
    }
    own.iter().for_each(|text| places.entry(text).or_default().2 += 1);
    let mut paired: Vec<_> =
        own.iter().map(|text| Some(places[text]).filter(|it| (it.1, it.2) == (1, 1)).map(|it| it.0)).collect();
    let is_same = |line: usize, at: &usize| other.get(*at) == Some(&own[line]);
    for line in 0..own.len() {
        let next = if line == 0 { Some(0) } else { paired[line - 1].map(|at| at + 1) };
        paired[line] = paired[line].or(next.filter(|at| is_same(line, at)));
    }
    for line in (0..own.len()).rev() {
        let below = paired.get(line + 1).copied().unwrap_or(Some(other.len()));
        paired[line] = paired[line].or(below.and_then(|at| at.checked_sub(1)).filter(|at| is_same(line, at)));
    }
    paired
}
