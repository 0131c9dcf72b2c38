//! Finds a stretch of rows, or of cells in a row, that has moved since the last frame.

use std::ops::Range;

/// A row or a cell.
#[derive(Clone, Copy, Default)]
pub struct ShiftUnit {
    /// Hashes of what is shown there, and of what must be shown.
    pub old: u64,
    pub new: u64,
    /// The bytes that it takes to write the new over the old, and over a blank.
    pub over_old: isize,
    pub over_blank: isize,
}

/// Deleting `count` units at one place and inserting as many blank ones at another moves all that lies between.
#[derive(Clone, Copy)]
pub struct Shift {
    pub deleted: usize,
    pub inserted: usize,
    pub count: usize,
}

impl Shift {
    /// The shift that saves most bytes, if that is more than its own `cost`.
    pub fn best(units: &[ShiftUnit], cost: isize) -> Option<Shift> {
        if units.iter().map(|unit| unit.over_old).sum::<isize>() <= cost {
            return None;
        }
        let mut losses = vec![0];
        units.iter().for_each(|unit| losses.push(losses[losses.len() - 1] + unit.over_blank - unit.over_old));
        let loss_by_blanking = |range: Range<usize>| losses[range.end] - losses[range.start];
        let (mut most, mut best) = (cost, None);
        for (count, is_back) in (1..units.len() * 2 / 3).flat_map(|count| [(count, true), (count, false)]) {
            // The stretch that gains most from taking what lies `count` after it, or before it.
            let (mut first, mut gain) = (0, 0);
            for (at, (earlier, later)) in units.iter().zip(&units[count..]).enumerate() {
                let (to, from) = if is_back { (earlier, later) } else { (later, earlier) };
                if gain <= 0 {
                    (first, gain) = (at, 0);
                }
                gain += to.over_old - if to.new == from.old { 0 } else { to.over_blank };
                let (deleted, inserted) = if is_back { (first, at + 1) } else { (at + 1, first) };
                let saved = gain - loss_by_blanking(inserted..inserted + count).max(0);
                if saved > most {
                    (most, best) = (saved, Some(Shift { deleted, inserted, count }));
                }
            }
        }
        best
    }

    pub fn apply<T: Clone>(self, shown: &mut Vec<T>, blank: T) {
        shown.drain(self.deleted..self.deleted + self.count);
        shown.splice(self.inserted..self.inserted, std::iter::repeat_n(blank, self.count));
    }
}
