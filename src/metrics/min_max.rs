//! A list of values that finds the minimum and maximum of any range without visiting every value.

use std::ops::Range;

/// How many values each stored minimum and maximum covers.
const BLOCK: usize = 128;

/// NaN stands for a gap. `f64::min` and `f64::max` ignore it.
pub struct MinMaxTree {
    pub values: Vec<f64>,
    /// The extremes of each block of values, then of each block of those, and so on.
    tiers: Vec<Vec<(f64, f64)>>,
}

fn widest(extremes: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    extremes.fold((f64::NAN, f64::NAN), |(low, high), next| (low.min(next.0), high.max(next.1)))
}

pub fn extremes(values: &[f64]) -> (f64, f64) {
    widest(values.iter().map(|&value| (value, value)))
}

pub fn present(value: f64) -> Option<f64> {
    Some(value).filter(|value| !value.is_nan())
}

/// The median, ignoring gaps. Of two middle values it takes the higher.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().filter_map(present).collect();
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

impl MinMaxTree {
    pub fn new(values: Vec<f64>) -> MinMaxTree {
        let mut tiers: Vec<Vec<_>> = vec![values.chunks(BLOCK).map(extremes).collect()];
        while let Some(top) = tiers.last().filter(|top| top.len() > BLOCK) {
            tiers.push(top.chunks(BLOCK).map(|block| widest(block.iter().copied())).collect());
        }
        MinMaxTree { values, tiers }
    }

    pub fn extent(&self, indices: Range<usize>) -> Option<(f64, f64)> {
        let (low, high) = self.in_tier(0, indices);
        present(low).zip(present(high))
    }

    fn in_tier(&self, depth: usize, Range { start, end }: Range<usize>) -> (f64, f64) {
        let each = |indices: Range<usize>| match depth {
            0 => extremes(&self.values[indices]),
            _ => widest(self.tiers[depth - 1][indices].iter().copied()),
        };
        let blocks = start.div_ceil(BLOCK)..end / BLOCK;
        if blocks.is_empty() || depth == self.tiers.len() {
            return each(start..end);
        }
        let edges = [each(start..blocks.start * BLOCK), each(blocks.end * BLOCK..end)];
        widest(edges.into_iter().chain([self.in_tier(depth + 1, blocks)]))
    }
}
