//! Maps rows to times and back, storing a time only where it changes.

use crate::base::time::Time;

#[derive(Clone, Default)]
pub struct RowTimes {
    /// The first row of each group of rows that share a time.
    starts: Vec<u32>,
    times: Vec<Time>,
    /// Set only if times go backwards somewhere: the longest series of groups in which they do not. Searching that
    /// series keeps a stray timestamp, or a second short run in the file, from capturing the cursor.
    non_decreasing: Option<Vec<u32>>,
    span: Option<(Time, Time)>,
    /// How many groups at the start are known to be in order.
    sorted: usize,
}

impl RowTimes {
    #[inline]
    pub fn push(&mut self, row: u32, time: Time) {
        if self.times.last() != Some(&time) {
            self.starts.push(row);
            self.times.push(time);
        }
    }

    /// Appends the times of later rows, which are numbered from `first_row`.
    pub fn append(&mut self, later: &RowTimes, first_row: u32) {
        let repeats = usize::from(!later.times.is_empty() && later.times.first() == self.times.last());
        self.starts.extend(later.starts[repeats..].iter().map(|row| first_row + row));
        self.times.extend_from_slice(&later.times[repeats..]);
    }

    /// Forgets the rows from `row` on.
    pub fn truncate(&mut self, row: u32) {
        let kept = self.starts.partition_point(|&start| start < row);
        self.starts.truncate(kept);
        self.times.truncate(kept);
        self.sorted = self.sorted.min(kept);
    }

    /// Prepares for searches, after the last row has been added.
    pub fn finish(&mut self) {
        if self.times[self.sorted.saturating_sub(1)..].is_sorted() {
            (self.sorted, self.non_decreasing) = (self.times.len(), None);
            self.span = self.times.first().copied().zip(self.times.last().copied());
        } else {
            self.span = self.times.iter().min().copied().zip(self.times.iter().max().copied());
            self.non_decreasing = Some(longest_non_decreasing(&self.times));
        }
    }

    pub fn span(&self) -> Option<(Time, Time)> {
        self.span
    }

    pub fn time(&self, row: usize) -> Option<Time> {
        let group = self.starts.partition_point(|&start| start as usize <= row).checked_sub(1)?;
        Some(self.times[group])
    }

    /// The time of each row from `first` on. The iterator never ends.
    pub fn times_from(&self, first: u32) -> impl Iterator<Item = Option<Time>> {
        let mut started = self.starts.partition_point(|&start| start < first);
        (first..).map(move |row| {
            started += usize::from(self.starts.get(started) == Some(&row));
            self.times[..started].last().copied()
        })
    }

    /// The row after the last one at or before `time`, or `None` if there is no such row.
    pub fn end_of(&self, time: Time) -> Option<usize> {
        let next = match &self.non_decreasing {
            None => self.times.partition_point(|&own| own <= time),
            Some(non_decreasing) => {
                let reached = non_decreasing.partition_point(|&group| self.times[group as usize] <= time);
                non_decreasing[..reached].last().map_or(0, |&group| group as usize + 1)
            }
        };
        self.starts.get(next).map(|&row| row as usize)
    }
}

/// The positions of a longest non-decreasing subsequence, by patience sorting.
fn longest_non_decreasing(times: &[Time]) -> Vec<u32> {
    let mut ends: Vec<u32> = Vec::new();
    let mut before = Vec::with_capacity(times.len());
    for (at, time) in (0..).zip(times) {
        let fits = |&end: &u32| times[end as usize] <= *time;
        let length = if ends.last().is_none_or(fits) { ends.len() } else { ends.partition_point(fits) };
        before.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let mut indices: Vec<u32> = std::iter::successors(ends.last().copied(), |&at| before[at as usize]).collect();
    indices.reverse();
    indices
}
