//! Random access to the rows of a run's files, in order of time and with each message once.

use std::ops::{ControlFlow, Range};

use super::{LogIndex, LogRow};
use crate::base::time::Time;
use crate::io::InputError;
use crate::log::merge::{MergeInfo, Mergeable, instant, merge};
use crate::log::{Layout, Severity};

/// A row of one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileRow {
    pub file: u32,
    pub row: u32,
}

#[derive(Clone, Copy)]
pub struct MergedRow {
    pub shown: FileRow,
    /// The message's sidecar record, or `shown` again if it has none.
    pub record: FileRow,
}

#[derive(Clone, Copy)]
struct MergeItem {
    spot: FileRow,
    rows: u32,
    info: MergeInfo,
}

impl Mergeable for MergeItem {
    fn info(&self) -> &MergeInfo {
        &self.info
    }
}

#[derive(Clone)]
pub struct MergedIndex {
    files: Vec<LogIndex>,
    /// This and `row_map` are empty for a single file, whose rows keep their numbers.
    merged_rows: Vec<MergedRow>,
    /// For each row of each file, the merged row that shows it or its copy.
    row_map: Vec<Vec<u32>>,
    /// The first rows of warnings, of errors and worse, and of fatal messages.
    by_severity: [Vec<u32>; 3],
}

impl MergedIndex {
    pub fn new(files: Vec<LogIndex>) -> MergedIndex {
        let count = files.len();
        let mut merged = MergedIndex {
            files,
            merged_rows: Vec::new(),
            row_map: vec![Vec::new(); count],
            by_severity: Default::default(),
        };
        merged.merge_from(&vec![0; count]);
        merged
    }

    /// Calls `grow` to update each file and return its first changed row, then merges again from there.
    pub fn grow(
        &mut self,
        mut grow: impl FnMut(usize, &mut LogIndex) -> Result<u32, InputError>,
    ) -> Result<(), InputError> {
        let changed =
            self.files.iter_mut().enumerate().map(|(at, file)| grow(at, file)).collect::<Result<Vec<_>, _>>()?;
        self.merge_from(&changed);
        Ok(())
    }

    fn merge_from(&mut self, changed: &[u32]) {
        let kept = if self.is_single() { changed[0] } else { self.unaffected(changed) };
        if !self.is_single() {
            self.merge_after(kept);
        }
        self.by_severity.iter_mut().for_each(|rows| rows.truncate(rows.partition_point(|&row| row < kept)));
        for row in kept..self.len() as u32 {
            let FileRow { file, row: own } = self.spot(row);
            let lists = match self.files[file as usize].columns.severity(own) {
                None | Some(Severity::Info) => continue,
                Some(Severity::Warning) => 0..1,
                Some(Severity::Error) => 1..2,
                Some(Severity::Fatal) => 1..3,
            };
            self.by_severity[lists].iter_mut().for_each(|rows| rows.push(row));
        }
    }

    /// How many merged rows come before the earliest time that has a new or changed row.
    fn unaffected(&self, changed: &[u32]) -> u32 {
        let stale = self.row_map.iter().zip(changed).flat_map(|(row_map, &first)| row_map.iter().skip(first as usize));
        let last_kept = |kept: u32| kept.checked_sub(1).map(|last| instant(self.time(last)));
        let stale = stale.min().copied();
        let grown = self.files.iter().zip(changed).filter(|&(file, &first)| (first as usize) < file.len());
        let instants = grown.map(|(file, &first)| instant(file.time(first as usize)));
        let earliest = instants.chain(stale.and_then(last_kept)).min();
        let mut kept = stale.unwrap_or(self.merged_rows.len() as u32);
        while earliest.is_some() && last_kept(kept) >= earliest {
            kept -= 1;
        }
        kept
    }

    fn merge_after(&mut self, kept: u32) {
        let MergedIndex { files, merged_rows, row_map, .. } = self;
        merged_rows.truncate(kept as usize);
        let mut streams = Vec::new();
        for ((file, index), row_map) in (0..).zip(files.iter()).zip(row_map.iter_mut()) {
            let first = row_map.iter().rposition(|&place| place < kept).map_or(0, |last| last + 1).min(index.len());
            row_map.resize(index.len(), 0);
            streams.push(merge_items(file, index, first as u32));
        }
        merge(streams, |copies| {
            let (first, MergeItem { spot, rows, .. }) = (merged_rows.len() as u32, copies[0]);
            let record = copies.last().filter(|last| last.info.text_lines == 0).map_or(spot, |last| last.spot);
            merged_rows.push(MergedRow { shown: spot, record });
            for row in spot.row + 1..spot.row + rows {
                let shown = FileRow { row, ..spot };
                merged_rows.push(MergedRow { shown, record: shown });
            }
            for MergeItem { spot, rows, .. } in copies {
                let own = &mut row_map[spot.file as usize][spot.row as usize..][..*rows as usize];
                own.iter_mut().zip(first..).for_each(|(place, row)| *place = row);
            }
            ControlFlow::Continue(())
        });
    }

    fn is_single(&self) -> bool {
        self.files.len() == 1
    }

    pub fn files(&self) -> &[LogIndex] {
        &self.files
    }

    pub fn len(&self) -> usize {
        if self.is_single() { self.files[0].len() } else { self.merged_rows.len() }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn merged_row(&self, row: u32) -> MergedRow {
        let own = FileRow { file: 0, row };
        if self.is_single() { MergedRow { shown: own, record: own } } else { self.merged_rows[row as usize] }
    }

    /// The file and row behind merged row `row`. Unlike `row`, this stays the same when the files grow.
    #[inline]
    pub fn spot(&self, row: u32) -> FileRow {
        self.merged_row(row).shown
    }

    /// The merged row that shows `spot`, or its copy.
    pub fn row_of(&self, FileRow { file, row }: FileRow) -> Option<u32> {
        if self.is_single() {
            return (file == 0 && (row as usize) < self.len()).then_some(row);
        }
        self.row_map.get(file as usize)?.get(row as usize).copied()
    }

    /// The merged row for a file's `line`, which counts from 1.
    pub fn row_of_line(&self, path: &std::path::Path, line: u64) -> Option<u32> {
        let (file, index) = (0..).zip(&self.files).find(|(_, index)| index.path() == path)?;
        self.row_of(FileRow { file, row: index.row_of_line(line) as u32 })
    }

    pub fn time(&self, row: u32) -> Option<Time> {
        let FileRow { file, row } = self.spot(row);
        self.files[file as usize].time(row as usize)
    }

    /// The earliest and the latest time.
    pub fn time_span(&self) -> Option<(Time, Time)> {
        self.files.iter().filter_map(LogIndex::time_span).reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)))
    }

    /// How many rows there are up to the last one at or before `time`.
    pub fn rows_through(&self, time: Time) -> u32 {
        let through = |(file, index): (u32, &LogIndex)| {
            let own = index.columns.times.end_of(time).unwrap_or(index.len()).checked_sub(1)?;
            Some(self.row_of(FileRow { file, row: own as u32 })? + 1)
        };
        (0..).zip(&self.files).filter_map(through).max().unwrap_or(0)
    }

    /// The first rows of error and fatal messages.
    pub fn errors(&self) -> &[u32] {
        &self.by_severity[1]
    }

    /// The worst severity above info among `rows`.
    pub fn worst(&self, rows: Range<u32>) -> Option<Severity> {
        let has_one = |list: &[u32]| {
            list.get(list.partition_point(|&row| row < rows.start)).is_some_and(|row| rows.contains(row))
        };
        let lists = [Severity::Warning, Severity::Error, Severity::Fatal].into_iter().zip(&self.by_severity);
        lists.filter(|(_, list)| has_one(list)).map(|(sev, _)| sev).max()
    }

    /// Reads a row from its file. A log's line comes with the fields of its record.
    pub fn read(&self, row: u32) -> Result<LogRow, InputError> {
        let read = |spot: FileRow| self.files[spot.file as usize].read_row(spot.row as usize);
        let MergedRow { shown, record } = self.merged_row(row);
        let row = read(shown)?;
        Ok(if record == shown { row } else { LogRow { fields: read(record)?.fields, ..row } })
    }
}

/// The entries of one file from row `first` on.
fn merge_items(file: u32, index: &LogIndex, first: u32) -> impl Iterator<Item = MergeItem> {
    let (columns, mut next) = (&index.columns, first);
    (first..index.len() as u32).zip(columns.times.times_from(first)).filter_map(move |(row, time)| {
        let rows = (row == next).then(|| columns.entry_length(row))?;
        next += rows;
        let text_lines = if index.layout == Layout::Text { rows } else { 0 };
        let key = columns.keys.get(row as usize).copied().flatten();
        Some(MergeItem { spot: FileRow { file, row }, rows, info: MergeInfo { time, key, text_lines } })
    })
}
