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

/// Runs `work` on every span, and hands the results to `collect` in file order until it breaks.
pub fn scan<T: Send>(
    source: &Source,
    layout: Layout,
    progress: &Progress,
    work: impl Fn(Span) -> T + Sync,
    mut collect: impl FnMut(T) -> ControlFlow<()>,
) -> Result<(), InputError> {
    progress.expect(source.len());
    let read = |range: &Range<u64>| {
        let length = (range.end - range.start) as usize;
        let (mut bytes, mut scratch) = BUFFERS.take();
        bytes.resize(bytes.len().max(length), 0);
        source.read_at(range.start, &mut bytes[..length])?;
        let result = work(Span { offset: range.start, raw: &bytes[..length], scratch: &mut scratch });
        BUFFERS.set((bytes, scratch));
        progress.advance(length as u64)?;
        Ok(result)
    };
    let spans = spans(source, layout, progress)?;
    // A small file is not worth starting threads for.
    if let [only] = &spans[..] {
        return read(only).map(|result| _ = collect(result));
    }
    for wave in spans.chunks((SPANS_PER_THREAD * rayon::current_num_threads()).min(MOST_SPANS)) {
        let results: Result<Vec<T>, InputError> = wave.par_iter().with_max_len(1).map(read).collect();
        if results?.into_iter().try_for_each(&mut collect).is_break() {
            break;
        }
    }
    Ok(())
}

fn spans(source: &Source, layout: Layout, progress: &Progress) -> Result<Vec<Range<u64>>, InputError> {
    let mut cuts = vec![0];
    if source.len() > SPAN {
        let found = (1..source.len().div_ceil(SPAN)).into_par_iter().map(|nth| {
            progress.check()?;
            cut(source, layout, nth)
        });
        cuts.extend(found.collect::<Result<Vec<_>, InputError>>()?.into_iter().flatten());
    }
    cuts.push(source.len());
    cuts.sort_unstable();
    cuts.dedup();
    Ok(cuts.windows(2).map(|pair| pair[0]..pair[1]).collect())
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
        let mut starts_entry = |line: &[u8]| {
            layout == Layout::Sidecar
                || matches!(recognise(content(uncoloured(line, &mut scratch))),
                    Some(Line::Message(message)) if message.role != Role::Action)
        };
        if let Some((at, _)) = lines(whole).find(|(_, line)| starts_entry(line)) {
            return Ok(Some(base + at as u64));
        }
    }
    Ok(first_line.filter(|_| forced))
}
