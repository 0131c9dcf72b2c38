//! The rows of a merged index that a filter keeps or a search finds. When the files grow, only the new text is read.

use std::ops::{ControlFlow, Range};

use regex::bytes::Regex;

use super::LogIndex;
use super::columns::Resume;
use super::merged::{MergedIndex, Slot, Spot};
use crate::io::{InputError, Progress};
use crate::log::merge::summaries::{FilterMatch, SummaryOptions};
use crate::log::query::Query;
use crate::log::query::context::{Kept, Shaping, Shown, Sieve};
use crate::log::query::filter::Filter;
use crate::log::sniff::Layout;

/// What has been worked out from one file, and where to carry on.
struct Derived<T> {
    layout: Layout,
    resume: Resume,
    values: Vec<T>,
}

/// One for each file of `index`, keeping those that still hold. A file that was empty may turn out to be a sidecar.
fn derived_for<'a, T>(
    all: &'a mut Vec<Derived<T>>,
    index: &'a MergedIndex,
) -> impl Iterator<Item = (&'a mut Derived<T>, &'a LogIndex)> {
    let still_good = all.iter().zip(index.files()).take_while(|(derived, file)| derived.layout == file.layout).count();
    all.truncate(still_good);
    let fresh = |file: &LogIndex| Derived { layout: file.layout, resume: Resume::default(), values: Vec::new() };
    all.extend(index.files()[still_good..].iter().map(fresh));
    all.iter_mut().zip(index.files())
}

/// What one filter makes of each row of each file.
#[derive(Default)]
pub struct Grades(Vec<Derived<FilterMatch>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    pub row: u32,
    /// How many more like it follow, and the row of the last.
    pub repeats: u64,
    pub last: u32,
}

/// All three are in order of row.
#[derive(Default)]
pub struct Selection {
    pub rows: Vec<u32>,
    /// Those of the rows that are only context.
    pub context: Vec<u32>,
    pub folds: Vec<Fold>,
}

impl Grades {
    /// Give the same filter and shaping at every call, and an index of the same files.
    pub fn select(
        &mut self,
        index: &MergedIndex,
        filter: &Filter,
        shaping: Shaping,
        progress: &Progress,
    ) -> Result<Selection, InputError> {
        let options = SummaryOptions { repeats: shaping.repeats, files: 1, render: &|_, _| {} };
        for (derived, file) in derived_for(&mut self.0, index) {
            let Resume { mut position, row } = std::mem::replace(&mut derived.resume, file.columns.resume);
            let query = Query { source: &file.source, layout: file.layout, filter, unit: file.nominal_unit() };
            derived.values.truncate(row as usize);
            for span in query.summaries(&mut position, file.columns.end.offset, options, progress) {
                for summary in span?.messages {
                    derived.values.extend(std::iter::repeat_n(summary.matched, summary.text_lines.max(1) as usize));
                }
            }
            // They differ only if the file was written anew since it was indexed.
            derived.values.resize(file.len(), FilterMatch::default());
        }
        Ok(self.sift(index, filter, shaping))
    }

    fn sift(&self, index: &MergedIndex, filter: &Filter, shaping: Shaping) -> Selection {
        let (mut selection, mut sieve, mut row) = (Selection::default(), Sieve::new(shaping), 0);
        let mut keep = |Shown { message, kept, repeats, .. }: Shown<Range<u32>>| {
            selection.folds.extend(repeats.map(|(repeats, last)| Fold {
                row: message.start,
                repeats,
                last: last.start,
            }));
            selection.context.extend(message.clone().filter(|_| kept == Kept::AsContext));
            selection.rows.extend(message);
            ControlFlow::Continue(())
        };
        let matched = |spot: Spot| self.0[spot.file as usize].values[spot.row as usize];
        while (row as usize) < index.len() {
            let Slot { shown, record } = index.slot(row);
            let rows = row..row + index.files()[shown.file as usize].columns.entry_length(shown.row);
            let matched = matched(shown).join(matched(record));
            let is_hit =
                matched.is_hit() && (!filter.bounds_time() || filter.admits_time(index.time(row).unwrap_or_default()));
            row = rows.end;
            _ = if is_hit {
                sieve.hit(rows, matched.wording, &mut keep)
            } else {
                sieve.miss(rows, matched.wording, &mut keep)
            };
        }
        _ = sieve.flush(&mut keep);
        selection
    }
}

/// The rows of each file that one pattern is found in.
#[derive(Default)]
pub struct Matches(Vec<Derived<u32>>);

impl Matches {
    /// The merged rows that match in any copy. Give the same pattern at every call, and an index of the same files.
    pub fn search(
        &mut self,
        index: &MergedIndex,
        pattern: &Regex,
        progress: &Progress,
    ) -> Result<Vec<u32>, InputError> {
        let mut rows = Vec::new();
        for (file, (derived, own)) in (0..).zip(derived_for(&mut self.0, index)) {
            let from = std::mem::replace(&mut derived.resume, own.columns.resume);
            derived.values.truncate(derived.values.partition_point(|&row| row < from.row));
            derived.values.extend(own.search_from(from.position, pattern, progress)?);
            rows.extend(derived.values.iter().filter_map(|&row| index.row_of(Spot { file, row })));
        }
        rows.sort();
        rows.dedup();
        Ok(rows)
    }
}
