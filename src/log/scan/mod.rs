//! Cuts a file into spans that hold whole entries, reads the spans in parallel, and delivers their results in order.

pub(super) mod cuts;
pub(super) mod entry;
pub(super) mod visit;

use std::cell::Cell;
use std::ops::{ControlFlow, Range};

use rayon::prelude::*;

use super::line::uncoloured;
use super::sidecar::refuse_unknown_version;
use super::sniff::Layout;
use crate::io::{InputError, Progress, Source};
use cuts::{SPAN, cut};

/// These limit the spans in flight, so that memory use does not grow with the file.
const SPANS_PER_THREAD: usize = 16;
const MOST_SPANS: usize = 64;

thread_local! {
    static BUFFERS: Cell<(Vec<u8>, Vec<u8>)> = Cell::default();
}

/// A part of a file that starts and ends between entries.
pub struct FileSpan<'a> {
    pub offset: u64,
    pub raw: &'a [u8],
    pub layout: Layout,
    scratch: &'a mut Vec<u8>,
}

impl<'a> FileSpan<'a> {
    pub fn uncoloured(self) -> &'a [u8] {
        uncoloured(self.raw, self.scratch)
    }
}

/// Runs `work` on every span, and passes the results to `collect` in file order until it breaks. The next spans are
/// read while `collect` runs.
pub fn scan<T: Send>(
    source: &Source,
    layout: Layout,
    progress: &Progress,
    work: impl Fn(FileSpan) -> T + Sync,
    mut collect: impl FnMut(T) -> ControlFlow<()>,
) -> Result<(), InputError> {
    let mut batches = (FileRange { source, layout, range: 0..source.len() }).batches(1, progress, &work);
    let mut next = batches.next();
    while let Some(batch) = next.take() {
        let drain = || {
            let flow = batch.into_iter().try_for_each(|result| match result {
                Ok(part) => collect(part).map_break(Ok),
                Err(error) => ControlFlow::Break(Err(error)),
            });
            flow.break_value()
        };
        // A small file is not worth starting threads for.
        let end = match source.len() {
            ..=SPAN => drain(),
            _ => rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = batches.next());
                drain()
            }),
        };
        if let Some(end) = end {
            return end;
        }
    }
    Ok(())
}

/// A range of a file. It must start where an entry starts.
pub struct FileRange<'a> {
    pub source: &'a Source,
    pub layout: Layout,
    pub range: Range<u64>,
}

impl<'a> FileRange<'a> {
    /// Runs `work` on each span, and yields the results in file order. `readers` files share the read-ahead memory.
    pub fn map<T: Send>(
        self,
        readers: usize,
        progress: &'a Progress,
        work: impl Fn(FileSpan) -> T + Sync,
    ) -> impl Iterator<Item = Result<T, InputError>> {
        self.batches(readers, progress, work).flatten()
    }

    /// Yields the results in batches, each of which is read in parallel.
    fn batches<T: Send>(
        mut self,
        readers: usize,
        progress: &'a Progress,
        work: impl Fn(FileSpan) -> T + Sync,
    ) -> impl Iterator<Item = Vec<Result<T, InputError>>> {
        let (source, layout, Range { start, end }) = (self.source, self.layout, self.range.clone());
        progress.expect(end - start);
        let read = move |range: &Range<u64>| {
            let length = (range.end - range.start) as usize;
            let (mut bytes, mut scratch) = BUFFERS.take();
            bytes.resize(bytes.len().max(length), 0);
            source.read_at(range.start, &mut bytes[..length])?;
            if layout == Layout::Sidecar {
                refuse_unknown_version(source, range.start, &bytes[..length])?;
            }
            let result = work(FileSpan { offset: range.start, raw: &bytes[..length], layout, scratch: &mut scratch });
            BUFFERS.set((bytes, scratch));
            progress.advance(length as u64)?;
            Ok(result)
        };
        let mut cut_numbers = if end - start > SPAN { start / SPAN + 1..end.div_ceil(SPAN) } else { 0..0 };
        std::iter::from_fn(move || {
            (!self.range.is_empty()).then(|| match self.take_spans(&mut cut_numbers, readers) {
                // A small file is not worth starting threads for.
                Ok(spans) if spans.len() == 1 => vec![read(&spans[0])],
                Ok(spans) => spans.par_iter().with_max_len(1).map(&read).collect(),
                Err(error) => {
                    self.range.start = end;
                    vec![Err(error)]
                }
            })
        })
    }

    /// Takes one batch of spans off the front of the range, by trying the next `cut_numbers`.
    fn take_spans(&mut self, cut_numbers: &mut Range<u64>, readers: usize) -> Result<Vec<Range<u64>>, InputError> {
        let mut cuts = Vec::new();
        if !cut_numbers.is_empty() {
            let width = (SPANS_PER_THREAD * rayon::current_num_threads()).min(MOST_SPANS).div_ceil(readers);
            let next: Vec<u64> = cut_numbers.take(width).collect();
            cuts = next.into_par_iter().with_min_len(4).map(|nth| cut(self.source, self.layout, nth)).collect();
        }
        cuts.extend(cut_numbers.is_empty().then_some(Ok(Some(self.range.end))));
        let mut spans = Vec::new();
        for cut in cuts {
            if let Some(at) = cut?.filter(|&at| self.range.start < at && at <= self.range.end) {
                spans.push(std::mem::replace(&mut self.range.start, at)..at);
            }
        }
        Ok(spans)
    }
}
