//! Steps through the changes that one net has in one section.

use super::compression::Compression;
use crate::wave::binary_fields::{ByteOrder, ByteReader, Damage};
use crate::wave::hierarchy::Net;
use crate::wave::limits::MAX_TOKEN_BYTES;
use crate::wave::value::evcd_ports;
use crate::wave::value::packed::is_digit;
use crate::wave::{Cell, Packed, PackedKind};

/// The values of a single bit other than 0 and 1, in the order of their codes.
const ODD_DIGITS: &[u8; 8] = b"xzhuwl-?";
const NO_STEP: usize = usize::MAX;
const STRAY_DIGIT: Damage = Damage::Corrupt("a value contains a character that is not a digit");

/// How a net's values are stored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum NetEncoding {
    #[default]
    Bit,
    Event,
    Vector(u32),
    /// The states and the two lists of strengths of an extended VCD, with a space between them.
    Port(u32),
    Real,
    Text,
    /// A net that is declared with no bits. It is stored like a text.
    Empty,
}

impl NetEncoding {
    pub(super) fn net(self) -> Net {
        match self {
            NetEncoding::Bit => Net::Bits(1),
            NetEncoding::Event => Net::Event,
            NetEncoding::Vector(width) | NetEncoding::Port(width) => Net::Bits(width),
            NetEncoding::Real | NetEncoding::Text => Net::Unsized,
            NetEncoding::Empty => Net::Empty,
        }
    }

    /// The length of a value that is written out in full.
    pub(super) fn stored_length(self) -> u64 {
        match self {
            NetEncoding::Bit | NetEncoding::Event => 1,
            NetEncoding::Vector(width) => width.into(),
            NetEncoding::Port(width) => 3 * u64::from(width) + 2,
            NetEncoding::Real => 8,
            NetEncoding::Text | NetEncoding::Empty => 0,
        }
    }

    /// Appends the chunk that sets `value`, written out in full, at the first step.
    pub(super) fn write_chunk(self, value: &[u8], out: &mut Vec<u8>) {
        out.push(0);
        match (self, value) {
            (NetEncoding::Bit | NetEncoding::Event, &[digit @ (b'0' | b'1')]) => out.push((digit & 1) << 1),
            (NetEncoding::Bit | NetEncoding::Event, [digit]) => {
                let code = ODD_DIGITS.iter().position(|odd| odd.eq_ignore_ascii_case(digit)).unwrap_or(7);
                out.push((code as u8) << 1 | 1);
            }
            _ => out.extend([1].iter().chain(value)),
        }
    }
}

/// A position in one net's changes. It keeps the net's value from one chunk to the next.
#[derive(Default)]
pub struct FstCursor {
    encoding: NetEncoding,
    order: ByteOrder,
    changes: Vec<u8>,
    /// The offset just past `head`, the number that starts the next change.
    position: usize,
    head: u64,
    /// The index of the next change's time in the section's times.
    step: usize,
    step_count: usize,
    cell: Cell,
    spill: Vec<u8>,
    /// For an event, the latest time at which it was listed and did not fire.
    listed_at: Option<u64>,
}

impl FstCursor {
    pub(super) fn new(encoding: NetEncoding, order: ByteOrder) -> FstCursor {
        FstCursor { encoding, order, step: NO_STEP, ..FstCursor::default() }
    }

    #[inline]
    pub fn cell(&self) -> Cell {
        self.cell
    }

    #[inline]
    pub fn value(&self) -> Packed<'_> {
        self.cell.view(&self.spill)
    }

    /// The index of the next change's time, or `NO_STEP` once the chunk is used up.
    #[inline]
    pub(super) fn step(&self) -> usize {
        self.step
    }

    pub fn is_done(&self) -> bool {
        self.step == NO_STEP
    }

    pub(super) fn unpacked_length(&self) -> usize {
        self.changes.len()
    }

    pub(super) fn forget(&mut self) {
        self.cell = Cell::of(PackedKind::Unrecorded);
    }

    #[inline]
    pub(super) fn is_event(&self) -> bool {
        self.encoding == NetEncoding::Event
    }

    /// Drops the change of an event that was just read, if it is the first at `time`, when the writer listed every net.
    pub(super) fn skip_listed_event(&mut self, time: u64) {
        if self.listed_at.replace(time) != Some(time) {
            self.forget();
        }
    }

    /// Moves to the start of `chunk`, which is empty if the net does not change in the section.
    pub(super) fn load(&mut self, chunk: &[u8], compression: Compression, step_count: usize) -> Result<(), Damage> {
        let mut chunk = ByteReader(chunk);
        self.changes = match if chunk.0.is_empty() { 0 } else { chunk.varint()? } {
            0 => chunk.0.to_vec(),
            length => compression.unpack(chunk.0, length)?,
        };
        (self.step, self.step_count) = (0, step_count);
        self.read_head(0)
    }

    #[inline(always)]
    fn read_head(&mut self, position: usize) -> Result<(), Damage> {
        let mut rest = ByteReader(&self.changes[position..]);
        if rest.0.is_empty() {
            // Otherwise each net would keep the memory of its busiest section.
            (self.step, self.changes) = (NO_STEP, Vec::new());
            return Ok(());
        }
        self.head = rest.varint()?;
        self.position = self.changes.len() - rest.0.len();
        // A single bit keeps its value in the low bits of the head.
        let value_bits =
            if matches!(self.encoding, NetEncoding::Bit | NetEncoding::Event) { 2 << (self.head & 1) } else { 1 };
        self.step += (self.head >> value_bits) as usize;
        if self.step < self.step_count {
            Ok(())
        } else {
            Err(Damage::Corrupt("a change lies past the last time of its block"))
        }
    }

    /// Reads the next value. There must be one.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> Result<(), Damage> {
        let is_binary = self.head & 1 == 0;
        let length = match (self.encoding, self.changes[self.position..].first_chunk()) {
            (NetEncoding::Bit | NetEncoding::Event, _) if is_binary => {
                self.cell = Cell { kind: PackedKind::Binary, word: self.head >> 1 << 63 };
                0
            }
            (NetEncoding::Vector(width @ ..=64), Some(&octet)) if is_binary => {
                self.cell = Cell::number(u64::from_be_bytes(octet) >> (64 - width));
                width.div_ceil(8) as usize
            }
            _ => self.read_any_value()?,
        };
        self.read_head(self.position + length)
    }

    /// Returns how many bytes the value took.
    #[inline(never)]
    fn read_any_value(&mut self) -> Result<usize, Damage> {
        let (mut rest, spill) = (ByteReader(&self.changes[self.position..]), &mut self.spill);
        let (is_binary, length) = (self.head & 1 == 0, self.encoding.stored_length());
        spill.clear();
        self.cell = match self.encoding {
            NetEncoding::Bit | NetEncoding::Event => {
                Cell::digits(&[ODD_DIGITS[(self.head >> 1) as usize % 8]], spill).0
            }
            NetEncoding::Vector(width) if is_binary => Cell::packed_bits(rest.take(length.div_ceil(8))?, width, spill),
            NetEncoding::Vector(_) => {
                let digits = rest.take(length)?;
                let (cell, _) = Cell::digits(digits, spill);
                if cell.kind == PackedKind::Digits && !digits.iter().all(|&digit| is_digit(digit)) {
                    return Err(STRAY_DIGIT);
                }
                cell
            }
            NetEncoding::Port(width) => {
                let states = &rest.take(length)?[..width as usize];
                evcd_ports::read(states, evcd_ports::PortDetail::Level, spill).ok_or(STRAY_DIGIT)?.0
            }
            NetEncoding::Real => {
                // The writer packs even a real whose eight bytes happen to be the letters 0 and 1.
                let bits = if is_binary { Some(rest.byte()?) } else { None };
                let unpacked = bits.map(|bits| std::array::from_fn(|index| b'0' | (bits >> (7 - index)) & 1));
                Cell::real(self.order.real(unpacked.map_or_else(|| rest.array(), Ok)?))
            }
            NetEncoding::Text | NetEncoding::Empty => match rest.varint()? {
                length if length <= MAX_TOKEN_BYTES as u64 => Cell::text(rest.take(length)?, spill),
                _ => return Err(Damage::Corrupt("a string value is longer than the limit of 4 MiB")),
            },
        };
        Ok(self.changes.len() - self.position - rest.0.len())
    }
}
