//! Value Change Dump, the text format of IEEE 1364, and its extended form for ports.
//!
//! The changes are cut into blocks that threads parse on their own. A cut always falls between two changes, but may
//! fall inside a `$comment` or `$dumpoff`; whoever puts blocks in order checks for that.

mod clock_edges;
mod fast_path;
mod feed;
mod generated;
mod header;
mod ids;
mod parse;
mod skim;
mod skipped;
mod tail;
mod tokens;

use std::cell::RefCell;
use std::ops::Range;

pub use feed::{ResumePoint, VcdFeed};
pub use generated::generate_text;
pub use skipped::SkippedStart;
pub use tokens::Tokens;

use super::WaveError;
use super::limits::MAX_TOKEN_BYTES;
use super::playback::ChangeBlock;
use crate::io::{Progress, Source};
use parse::BlockSummary;
use tokens::VcdMode;

pub struct Vcd {
    pub source: Source,
    pub header: header::VcdHeader,
    pub ending: tail::VcdEnding,
    /// The byte range of the changes, without a truncated last one.
    body: Range<u64>,
    pub(super) block_bytes: u64,
}

/// An error and its offset. Finding the line means reading the file again, so that waits until the error is certain.
enum VcdError {
    At(u64, String),
    Other(WaveError),
}

impl<E: Into<WaveError>> From<E> for VcdError {
    fn from(error: E) -> VcdError {
        VcdError::Other(error.into())
    }
}

impl VcdError {
    fn too_long(offset: u64) -> VcdError {
        VcdError::At(offset, format!("a token or command is longer than the limit of {} MiB", MAX_TOKEN_BYTES >> 20))
    }

    fn locate(self, source: &Source) -> WaveError {
        match self {
            VcdError::Other(error) => error,
            VcdError::At(offset, cause) => match source.line_at(offset) {
                Ok(line) => WaveError::Broken { path: source.path().to_owned(), line, cause },
                Err(error) => error.into(),
            },
        }
    }
}

/// Replaces `out` with the bytes of `range`.
fn read_range(source: &Source, range: Range<u64>, out: &mut Vec<u8>) -> Result<(), VcdError> {
    out.resize((range.end - range.start) as usize, 0);
    let count = source.read_at(range.start, out)?;
    out.truncate(count);
    Ok(())
}

thread_local! {
    /// The buffers are kept per thread and not per block, so that they stay in that core's cache.
    static BUFFERS: RefCell<parse::ParseBuffers> = RefCell::default();
}

impl Vcd {
    pub fn open(source: Source, start: u64, block_bytes: u64, progress: &Progress) -> Result<Vcd, WaveError> {
        let (source, notes) = clock_edges::with_clock_edges(source, progress)?;
        let (mut header, body_start) = header::read(&source, start, progress).map_err(|error| error.locate(&source))?;
        header.declared.recorder_notes = notes;
        let body = body_start..source.len();
        let mut vcd = Vcd { source, header, ending: tail::VcdEnding::default(), body, block_bytes };
        tail::read(&mut vcd, progress).map_err(|error| error.locate(&vcd.source))?;
        Ok(vcd)
    }

    fn block_count(&self) -> u64 {
        (self.body.end - self.body.start).div_ceil(self.block_bytes)
    }

    /// A block starts after the first whole token in its share of the file that cannot be a value awaiting its id.
    /// Whatever that token is, even an id that looks like a time, no change goes on past it.
    fn block_start(&self, index: u64) -> Result<u64, VcdError> {
        let share = self.body.start + index * self.block_bytes;
        if index == 0 || share >= self.body.end {
            return Ok(share.min(self.body.end));
        }
        let mut text = Vec::new();
        for reach in [256, 16 << 10, MAX_TOKEN_BYTES as u64] {
            let end = self.body.end.min(share + reach);
            read_range(&self.source, share..end, &mut text)?;
            let mut tokens = Tokens::new(&text, tokens::token_end(&text, 0));
            let goes_on = |token| tokens::takes_id(token) || self.header.is_extended && tokens::is_part_of_port(token);
            if tokens.any(|token| !goes_on(token)) && tokens.position < text.len() {
                return Ok(share + tokens.position as u64);
            }
            if end == self.body.end {
                return Ok(end);
            }
        }
        Err(VcdError::too_long(share))
    }

    fn block_range(&self, index: u64) -> Result<Range<u64>, VcdError> {
        Ok(self.block_start(index)?..self.block_start(index + 1)?)
    }

    /// Parses `range`, which starts in `mode`, into `block`.
    fn parse(&self, range: Range<u64>, mode: VcdMode, block: &mut ChangeBlock) -> Result<BlockSummary, VcdError> {
        BUFFERS.with_borrow_mut(|buffers| {
            read_range(&self.source, range.clone(), &mut buffers.text)?;
            parse::parse(&self.header, buffers, range.start, mode, block)
        })
    }
}
