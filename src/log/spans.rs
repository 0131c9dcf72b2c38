//! Cuts a file into spans that hold whole entries, and works through them in parallel and in order.

use std::cell::Cell;
use std::ops::{ControlFlow, Range};

use rayon::prelude::*;

use super::line::{content, lines, recognise, split_first, uncoloured};
use super::message::{Line, Role};
use super::survey::Layout;
use crate::input::{InputError, Progress, Source};

/// Small enough to stay in a core's cache between the read and the scan.
const SPAN: u64 = 512 << 10;
/// How far a cut looks for the start of a message before it is given up.
const SHORT_REACH: usize = 16 << 10;
/// One cut in this many is never given up, so that a log with no messages is cut too. It looks much further, and so
/// only a message longer than that can be split.
const FORCED_EVERY: u64 = 16;
const LONG_REACH: usize = 1 << 20;
/// Spans in flight, which bounds memory whatever the size of the file.
const SPANS_PER_THREAD: usize = 16;
const MOST_SPANS: usize = 64;

thread_local! {
    static BUFFERS: Cell<(Vec<u8>, Vec<u8>)> = Cell::default();
}

pub struct Span<'a> {
    pub offset: u64,
    pub raw: &'a [u8],
    scratch: &'a mut Vec<u8>,
}

impl<'a> Span<'a> {
    pub fn uncoloured(self) -> &'a [u8] {
        uncoloured(self.raw, self.scratch)
    }
}

/// Runs `work` on every span, and hands the results to `collect` in file order until it breaks. The next spans are
/// worked on meanwhile.
pub fn scan<T: Send>(
    source: &Source,
    layout: Layout,
    progress: &Progress,
    work: impl Fn(Span) -> T + Sync,
    mut collect: impl FnMut(T) -> ControlFlow<()>,
) -> Result<(), InputError> {
    let mut waves = (Stretch { source, layout, range: 0..source.len() }).waves(1, progress, &work)?;
    let mut next = waves.next();
    while let Some(wave) = next.take() {
        let drain = || {
            let flow = wave.into_iter().try_for_each(|result| match result {
                Ok(part) => collect(part).map_break(Ok),
                Err(error) => ControlFlow::Break(Err(error)),
            });
            flow.break_value()
        };
        // A small file is not worth starting threads for.
        let end = match source.len() {
            ..=SPAN => drain(),
            _ => rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = waves.next());
                drain()
            }),
        };
        if let Some(end) = end {
            return end;
        }
    }
    Ok(())
}

/// Part of a file, which starts where an entry does.
pub struct Stretch<'a> {
    pub source: &'a Source,
    pub layout: Layout,
    pub range: Range<u64>,
}

impl<'a> Stretch<'a> {
    /// What `work` makes of each span, in file order. `readers` is how many files share the memory for reading ahead.
    pub fn map<T: Send, Work: Fn(Span) -> T + Sync>(
        self,
        readers: usize,
        progress: &'a Progress,
        work: Work,
    ) -> Result<impl Iterator<Item = Result<T, InputError>>, InputError> {
        Ok(self.waves(readers, progress, work)?.flatten())
    }

    /// The same, in the batches that are worked on together.
    fn waves<T: Send, Work: Fn(Span) -> T + Sync>(
        self,
        readers: usize,
        progress: &'a Progress,
        work: Work,
    ) -> Result<impl Iterator<Item = Vec<Result<T, InputError>>>, InputError> {
        progress.expect(self.range.end - self.range.start);
        let (source, mut spans) = (self.source, self.spans(progress)?.into_iter());
        let read = move |range: &Range<u64>| {
            let length = (range.end - range.start) as usize;
            let (mut bytes, mut scratch) = BUFFERS.take();
            bytes.resize(bytes.len().max(length), 0);
            source.read_at(range.start, &mut bytes[..length])?;
            let result = work(Span { offset: range.start, raw: &bytes[..length], scratch: &mut scratch });
            BUFFERS.set((bytes, scratch));
            progress.advance(length as u64)?;
            Ok(result)
        };
        let next_wave = move || match spans.len() {
            0 => None,
            // A small file is not worth starting threads for.
            1 => spans.next().map(|only| vec![read(&only)]),
            _ => {
                let width = (SPANS_PER_THREAD * rayon::current_num_threads()).min(MOST_SPANS).div_ceil(readers);
                let wave: Vec<_> = spans.by_ref().take(width).collect();
                Some(wave.par_iter().with_max_len(1).map(&read).collect())
            }
        };
        Ok(std::iter::from_fn(next_wave))
    }

    fn spans(&self, progress: &Progress) -> Result<Vec<Range<u64>>, InputError> {
        let Range { start, end } = self.range;
        let mut cuts = vec![start, end];
        if end - start > SPAN {
            let found = (start / SPAN + 1..end.div_ceil(SPAN)).into_par_iter().map(|nth| {
                progress.check()?;
                Ok(cut(self.source, self.layout, nth)?.filter(|&at| at < end))
            });
            cuts.extend(found.collect::<Result<Vec<_>, InputError>>()?.into_iter().flatten());
        }
        cuts.sort_unstable();
        cuts.dedup();
        Ok(cuts.windows(2).map(|pair| pair[0]..pair[1]).collect())
    }
}

/// Whether an entry starts on `line` whatever came before it.
pub fn starts_entry(line: &[u8], scratch: &mut Vec<u8>) -> bool {
    matches!(recognise(content(uncoloured(line, scratch))), Some(Line::Message(message)) if message.role != Role::Action)
}

/// The start of an entry near the `nth` multiple of [`SPAN`].
fn cut(source: &Source, layout: Layout, nth: u64) -> Result<Option<u64>, InputError> {
    let forced = nth.is_multiple_of(FORCED_EVERY);
    let (mut bytes, mut scratch, mut first_line) = (Vec::new(), Vec::new(), None);
    for reach in [1 << 10, if forced { LONG_REACH } else { SHORT_REACH }] {
        let window = source.slice(nth * SPAN, reach, &mut bytes)?;
        let whole = split_first(window).1;
        let base = nth * SPAN + (window.len() - whole.len()) as u64;
        let whole = &whole[..memchr::memrchr(b'\n', whole).map_or(0, |end| end + 1)];
        first_line = (!whole.is_empty()).then_some(base);
        if let Some((at, _)) =
            lines(whole).find(|(_, line)| layout == Layout::Sidecar || starts_entry(line, &mut scratch))
        {
            return Ok(Some(base + at as u64));
        }
    }
    Ok(first_line.filter(|_| forced))
}
