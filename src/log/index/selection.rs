//! The rows of a merged index that a filter keeps or a search finds. When the files grow, only the new text is read.

use std::ops::{ControlFlow, Range};

use regex::bytes::Regex;

use super::LogIndex;
use super::columns::ResumePoint;
use super::merged::{FileRow, MergedIndex, MergedRow};
use crate::io::{InputError, Progress};
use crate::log::merge::summaries::{FilterMatch, SummaryOptions};
use crate::log::query::context::{ContextFilter, ContextOptions, ShownAs, ShownMessage};
use crate::log::{Filter, Layout, Query};

/// The results so far for one file, and where to resume.
struct PerFile<T> {
    layout: Layout,
    resume: ResumePoint,
    values: Vec<T>,
}

/// Pairs each file of `index` with its results, and resets those that are stale: a file that was empty may turn out to
/// be a sidecar.
fn per_file_results<'a, T>(
    all: &'a mut Vec<PerFile<T>>,
    index: &'a MergedIndex,
) -> impl Iterator<Item = (&'a mut PerFile<T>, &'a LogIndex)> {
    let valid = all.iter().zip(index.files()).take_while(|(per_file, file)| per_file.layout == file.layout).count();
    all.truncate(valid);
    let fresh = |file: &LogIndex| PerFile { layout: file.layout, resume: ResumePoint::default(), values: Vec::new() };
    all.extend(index.files()[valid..].iter().map(fresh));
    all.iter_mut().zip(index.files())
}

/// Caches whether each row of each file matches one filter.
#[derive(Default)]
pub struct MatchCache(Vec<PerFile<FilterMatch>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    pub row: u32,
    /// How many repeats follow, and the row of the last one.
    pub repeats: u64,
    pub last: u32,
}

/// All three lists are sorted by row.
#[derive(Default)]
pub struct Selection {
    pub rows: Vec<u32>,
    /// The rows that are shown only as context.
    pub context: Vec<u32>,
    pub folds: Vec<Fold>,
}

impl MatchCache {
    /// Every call must pass the same filter and shaping, and an index of the same files.
    pub fn select(
        &mut self,
        index: &MergedIndex,
        filter: &Filter,
        shaping: ContextOptions,
        progress: &Progress,
    ) -> Result<Selection, InputError> {
        let options = SummaryOptions { repeats: shaping.repeats, files: 1, render: &|_, _| {} };
        for (per_file, file) in per_file_results(&mut self.0, index) {
            let ResumePoint { mut position, row } = std::mem::replace(&mut per_file.resume, file.columns.resume);
            let query = Query { source: &file.source, layout: file.layout, filter, times: file.times() };
            per_file.values.truncate(row as usize);
            for span in query.summaries(&mut position, file.columns.end.offset, options, progress) {
                for summary in span?.messages {
                    per_file
                        .values
                        .extend(std::iter::repeat_n(summary.matched, summary.info.text_lines.max(1) as usize));
                }
            }
            // The lengths differ only if the file was rewritten after it was indexed.
            per_file.values.resize(file.len(), FilterMatch::default());
        }
        Ok(self.apply_context(index, filter, shaping))
    }

    fn apply_context(&self, index: &MergedIndex, filter: &Filter, shaping: ContextOptions) -> Selection {
        let (mut selection, mut context, mut row) = (Selection::default(), ContextFilter::new(shaping), 0);
        let mut keep = |ShownMessage { message, kept, repeats, .. }: ShownMessage<Range<u32>>| {
            if let Some((repeats, last)) = repeats {
                selection.folds.push(Fold { row: message.start, repeats, last: last.start });
            }
            selection.context.extend(message.clone().filter(|_| kept == ShownAs::AsContext));
            selection.rows.extend(message);
            ControlFlow::Continue(())
        };
        let matched = |spot: FileRow| self.0[spot.file as usize].values[spot.row as usize];
        while (row as usize) < index.len() {
            let MergedRow { shown, record } = index.merged_row(row);
            let rows = row..row + index.files()[shown.file as usize].columns.entry_length(shown.row);
            let matched = matched(shown).join(matched(record));
            let is_hit =
                matched.is_hit() && (!filter.bounds_time() || filter.admits_time(index.time(row).unwrap_or_default()));
            row = rows.end;
            _ = context.push(rows, matched.repeat_key, is_hit, &mut keep);
        }
        _ = context.flush(&mut keep);
        selection
    }
}

/// Caches the rows of each file that match one pattern.
#[derive(Default)]
pub struct Matches(Vec<PerFile<u32>>);

impl Matches {
    /// The merged rows that match in any copy. Every call must pass the same pattern, and an index of the same files.
    pub fn search(
        &mut self,
        index: &MergedIndex,
        pattern: &Regex,
        progress: &Progress,
    ) -> Result<Vec<u32>, InputError> {
        let mut rows = Vec::new();
        for (file, (per_file, own)) in (0..).zip(per_file_results(&mut self.0, index)) {
            let from = std::mem::replace(&mut per_file.resume, own.columns.resume);
            per_file.values.truncate(per_file.values.partition_point(|&row| row < from.row));
            per_file.values.extend(own.search_from(from.position, pattern, progress)?);
            rows.extend(per_file.values.iter().filter_map(|&row| index.row_of(FileRow { file, row })));
        }
        rows.sort();
        rows.dedup();
        Ok(rows)
    }
}
