//! The changes of one net within one segment, as bytes.
//!
//! A change starts with a tag. Its high four bits count the bytes of the time since the last change, and are zero if
//! that time repeats, as a clock's does. Its low four bits say what value follows.

use crate::wave::{Cell, PackedKind};

/// Tags from 2 to 9 are followed by that many bytes of known bits, less one.
const ZERO: u8 = 0;
const ONE: u8 = 1;
const BARE_KINDS: [PackedKind; 4] = [PackedKind::AllX, PackedKind::AllZ, PackedKind::Unrecorded, PackedKind::Fired];
const FIRST_BARE: u8 = 10;
const REAL: u8 = 14;
/// One of [`SPILLED_KINDS`], a length and the bytes follow.
const SPILLED: u8 = 15;
const SPILLED_KINDS: [PackedKind; 3] = [PackedKind::Wide, PackedKind::Digits, PackedKind::Text];
/// Numbers are read eight bytes at a time, so a reader needs this many after the last change.
const PADDING: usize = 8;

#[derive(Clone, Default)]
pub struct ChunkWriter {
    pub bytes: Vec<u8>,
    /// Counted from the start of the segment.
    time: u64,
    step: u64,
}

impl ChunkWriter {
    /// Returns how many bytes the change took.
    #[inline]
    pub fn push(&mut self, time: u64, cell: Cell, spill: &[u8]) -> usize {
        let (start, step) = (self.bytes.len(), time - self.time);
        let step_bytes = if step == self.step { 0 } else { 8 - (step | 1).leading_zeros() as usize / 8 };
        (self.time, self.step) = (time, step);
        let position = |kinds: &[PackedKind]| kinds.iter().position(|&kind| kind == cell.kind).map(|at| at as u8);
        let (code, word, word_bytes) = match cell.kind {
            PackedKind::Binary if cell.word << 1 == 0 => ((cell.word >> 63) as u8, 0, 0),
            PackedKind::Binary => {
                let count = 8 - cell.word.trailing_zeros() as usize / 8;
                (count as u8 + 1, cell.word, count)
            }
            PackedKind::Real => (REAL, cell.word, 8),
            _ => position(&BARE_KINDS).map_or((SPILLED, 0, 0), |at| (FIRST_BARE + at, 0, 0)),
        };
        // Writing whole words and cutting them back is faster than copying a varying number of bytes.
        self.bytes.reserve(17);
        self.bytes.push((step_bytes as u8) << 4 | code);
        self.bytes.extend_from_slice(&step.to_le_bytes());
        self.bytes.truncate(start + 1 + step_bytes);
        self.bytes.extend_from_slice(&word.to_be_bytes());
        self.bytes.truncate(start + 1 + step_bytes + word_bytes);
        if code == SPILLED {
            let spilled = cell.view(spill).spilled_bytes();
            self.bytes.extend(position(&SPILLED_KINDS));
            self.bytes.extend((spilled.len() as u32).to_le_bytes());
            self.bytes.extend_from_slice(spilled);
        }
        self.bytes.len() - start
    }

    /// Starts the next segment, and keeps the memory that the last one needed.
    pub fn restart(&mut self) {
        self.bytes.shrink_to(2 * self.bytes.len());
        self.bytes.clear();
        (self.time, self.step) = (0, 0);
    }
}

/// Yields the time and the value of each change. Long values are spilled into [`ChunkReader::bytes`].
#[derive(Default)]
pub struct ChunkReader {
    bytes: Vec<u8>,
    position: usize,
    end: usize,
    time: u64,
    step: u64,
}

impl ChunkReader {
    /// Moves to a chunk of a segment that begins at `start`, and returns the room for its bytes.
    pub fn restart(&mut self, start: u64, length: usize) -> &mut [u8] {
        (self.position, self.end, self.time, self.step) = (0, length, start, 0);
        self.bytes.resize(self.bytes.len().max(length + PADDING), 0);
        &mut self.bytes[..length]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The next eight bytes, of which only `count` are passed.
    #[inline]
    fn take(&mut self, count: usize) -> [u8; 8] {
        let word = self.bytes[self.position..].first_chunk().copied().unwrap_or_default();
        self.position += count;
        word
    }
}

impl Iterator for ChunkReader {
    type Item = (u64, Cell);

    #[inline]
    fn next(&mut self) -> Option<(u64, Cell)> {
        let tag = *self.bytes[..self.end].get(self.position)?;
        self.position += 1;
        if let count @ 1.. = usize::from(tag >> 4) {
            self.step = u64::from_le_bytes(self.take(count)) & u64::MAX >> (64 - 8 * count);
        }
        self.time += self.step;
        let cell = match tag & 15 {
            code @ (ZERO | ONE) => Cell { kind: PackedKind::Binary, word: u64::from(code) << 63 },
            code @ ..FIRST_BARE => {
                let count = usize::from(code) - 1;
                let word = u64::from_be_bytes(self.take(count)) & u64::MAX << (64 - 8 * count);
                Cell { kind: PackedKind::Binary, word }
            }
            code @ ..REAL => Cell::of(BARE_KINDS[usize::from(code - FIRST_BARE)]),
            REAL => Cell { kind: PackedKind::Real, word: u64::from_be_bytes(self.take(8)) },
            _ => {
                let [kind, a, b, c, d, ..] = self.take(5);
                let start = self.position;
                self.position += u32::from_le_bytes([a, b, c, d]) as usize;
                Cell::spilled(SPILLED_KINDS[usize::from(kind)], start, &self.bytes[..self.position])
            }
        };
        Some((self.time, cell))
    }
}
