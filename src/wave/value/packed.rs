//! Values in the one form that all readers produce, so that equal values are equal bytes.
//!
//! The form leaves out the digits that extending to the left would restore, and so does not depend on a width.

use crate::wave::Value;

/// A cell's word keeps the length of spilled bytes in this many low bits, and their offset above them.
const LENGTH_BITS: u32 = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PackedKind {
    #[default]
    Unrecorded,
    /// Up to 64 known bits, mirrored: the least significant is the word's top bit. That is the order in which
    /// vector instructions read digits.
    Binary,
    AllX,
    AllZ,
    Real,
    /// More than 64 known bits, spilled eight to a byte from the least significant.
    Wide,
    /// Any other mix of digits, spilled as text.
    Digits,
    Text,
    /// Only in a state: whatever the net held where reading began.
    Inherited,
    /// Only in a feed: an event occurs.
    Fired,
    /// Only in a feed: the word is the time of the changes that follow.
    Time,
}

impl PackedKind {
    /// Whether the word is the whole value.
    #[inline]
    pub fn is_inline(self) -> bool {
        self <= PackedKind::Real
    }

    #[inline]
    fn is_spilled(self) -> bool {
        matches!(self, PackedKind::Wide | PackedKind::Digits | PackedKind::Text)
    }
}

/// A stored value. One that does not fit the word is spilled into bytes that the cell's owner keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    pub kind: PackedKind,
    pub word: u64,
}

/// A cell together with its spilled bytes.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Packed<'a> {
    pub kind: PackedKind,
    word: u64,
    bytes: &'a [u8],
}

impl PartialEq for Packed<'_> {
    /// The derived comparison calls `memcmp` on empty slices, whose dangling address stalls some processors.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.kind, self.word, self.bytes.len()) == (other.kind, other.word, other.bytes.len())
            && (self.bytes.is_empty() || self.bytes == other.bytes)
    }
}

impl std::hash::Hash for Packed<'_> {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.kind, self.word, self.bytes).hash(state);
    }
}

#[inline]
pub fn is_digit(byte: u8) -> bool {
    let letter = byte | 0x20;
    // This has no branch, so that a search can use vector instructions.
    b"xzuwlh".iter().fold((byte | 1 == b'1') | (byte == b'-'), |is_digit, &digit| is_digit | (letter == digit))
}

impl Cell {
    pub const ZERO: Cell = Cell::of(PackedKind::Binary);
    pub const ONE: Cell = Cell { kind: PackedKind::Binary, word: 1 << 63 };

    pub const fn of(kind: PackedKind) -> Cell {
        Cell { kind, word: 0 }
    }

    /// Whether the cell holds the whole of a recorded value.
    #[inline]
    pub fn is_short_value(self) -> bool {
        matches!(self.kind, PackedKind::Binary | PackedKind::AllX | PackedKind::AllZ | PackedKind::Real)
    }

    /// Compares two short values without a branch.
    #[inline]
    pub fn differs_from(self, other: Cell) -> bool {
        (self.word != other.word) | (self.kind != other.kind)
    }

    #[inline]
    pub fn number(number: u64) -> Cell {
        Cell { kind: PackedKind::Binary, word: number.reverse_bits() }
    }

    /// Packs `width` known bits, given eight to a byte from the most significant.
    pub fn packed_bits(bytes: &[u8], width: u32, spill: &mut Vec<u8>) -> Cell {
        let (start, unused) = (spill.len(), bytes.len() as u32 * 8 - width);
        let shifted = |at: usize| u16::from_be_bytes([if at > 0 { bytes[at - 1] } else { 0 }, bytes[at]]) >> unused;
        spill.extend((0..bytes.len()).rev().map(|at| shifted(at) as u8));
        Cell::trimmed(start, spill).0
    }

    pub fn real(number: f64) -> Cell {
        // Adding zero turns -0 into 0.
        Cell { kind: PackedKind::Real, word: if number.is_nan() { f64::NAN } else { number + 0.0 }.to_bits() }
    }

    pub fn text(text: &[u8], spill: &mut Vec<u8>) -> Cell {
        Packed { kind: PackedKind::Text, word: 0, bytes: text }.store(spill)
    }

    /// Packs one or more digits. Also returns how many are significant.
    pub fn digits(digits: &[u8], spill: &mut Vec<u8>) -> (Cell, usize) {
        let start = spill.len();
        if let [b'0' | b'1', ..] = digits
            && let Some(packed) = Cell::binary(digits, spill)
        {
            return packed;
        }
        spill.truncate(start);
        let first = digits[0].to_ascii_lowercase();
        let run = digits.iter().take_while(|digit| digit.to_ascii_lowercase() == first).count();
        let kept = match (first, digits.get(run)) {
            (b'x', None) => return (Cell::of(PackedKind::AllX), 1),
            (b'z', None) => return (Cell::of(PackedKind::AllZ), 1),
            (b'1', _) => digits,
            (b'0', Some(b'1')) => &digits[run..],
            _ => &digits[run - 1..],
        };
        spill.extend(kept.iter().map(u8::to_ascii_lowercase));
        (Cell::spilled(PackedKind::Digits, start, spill), kept.len())
    }

    /// Returns `None` if a digit is neither 0 nor 1.
    fn binary(digits: &[u8], spill: &mut Vec<u8>) -> Option<(Cell, usize)> {
        const LOW_BITS: u64 = 0x0101_0101_0101_0101;
        let start = spill.len();
        let (head, octets) = digits.as_rchunks::<8>();
        let mut padded = [b'0'; 8];
        padded[8 - head.len()..].copy_from_slice(head);
        let mut stray = 0;
        spill.extend(octets.iter().rev().chain([&padded]).map(|octet| {
            let bits = u64::from_le_bytes(*octet) ^ (LOW_BITS * u64::from(b'0'));
            stray |= bits & !LOW_BITS;
            // The product gathers the low bit of each byte in its top byte, first digit highest.
            (bits.wrapping_mul(0x8040_2010_0804_0201) >> 56) as u8
        }));
        (stray == 0).then(|| Cell::trimmed(start, spill))
    }

    /// Packs the known bits at the end of `spill`, least significant first. Also returns how many are significant.
    fn trimmed(start: usize, spill: &mut Vec<u8>) -> (Cell, usize) {
        let length = spill[start..].iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        spill.truncate(start + length);
        if length > 8 {
            let significant = length * 8 - spill[start + length - 1].leading_zeros() as usize;
            return (Cell::spilled(PackedKind::Wide, start, spill), significant);
        }
        let number = spill.drain(start..).rev().fold(0u64, |number, byte| number << 8 | u64::from(byte));
        (Cell::number(number), 64 - number.leading_zeros() as usize)
    }

    /// The value that is spilled from `start` to the end of `spill`.
    pub(in crate::wave) fn spilled(kind: PackedKind, start: usize, spill: &[u8]) -> Cell {
        Cell { kind, word: (start as u64) << LENGTH_BITS | (spill.len() - start) as u64 }
    }

    #[inline]
    pub fn view(self, spill: &[u8]) -> Packed<'_> {
        if !self.kind.is_spilled() {
            return Packed { kind: self.kind, word: self.word, bytes: &[] };
        }
        let (start, length) = (self.word >> LENGTH_BITS, self.word % (1 << LENGTH_BITS));
        Packed { kind: self.kind, word: 0, bytes: &spill[start as usize..][..length as usize] }
    }
}

impl<'a> Packed<'a> {
    /// They are empty for a value that fits a cell.
    pub(in crate::wave) fn spilled_bytes(self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub fn store(self, spill: &mut Vec<u8>) -> Cell {
        if !self.kind.is_spilled() {
            return Cell { kind: self.kind, word: self.word };
        }
        let start = spill.len();
        spill.extend_from_slice(self.bytes);
        Cell::spilled(self.kind, start, spill)
    }

    /// The value, if it is up to 64 known bits.
    #[inline]
    pub fn number(self) -> Option<u64> {
        self.short_bits().filter(|_| self.kind == PackedKind::Binary)
    }

    /// Like [`Packed::number`], but also gives the bits of a real.
    #[inline]
    pub fn short_bits(self) -> Option<u64> {
        match self.kind {
            PackedKind::Binary => Some(self.word.reverse_bits()),
            PackedKind::Real => Some(self.word),
            _ => None,
        }
    }

    /// Appends the value as at least `width` digits, and at least one.
    pub fn write_digits(self, width: u32, out: &mut Vec<u8>) {
        let width = width.max(1) as usize;
        let mut binary = |bytes: &[u8], significant: usize| {
            let bit = |index: usize| bytes.get(index / 8).map_or(0, |byte| byte >> (index % 8) & 1);
            out.extend((0..width.max(significant)).rev().map(|index| b'0' + bit(index)));
        };
        let kept: &[u8] = match self.kind {
            PackedKind::Binary => {
                return binary(&self.word.reverse_bits().to_le_bytes(), 64 - self.word.trailing_zeros() as usize);
            }
            PackedKind::Wide => {
                let unused = self.bytes.last().map_or(0, |byte| byte.leading_zeros() as usize);
                return binary(self.bytes, self.bytes.len() * 8 - unused);
            }
            PackedKind::AllX => b"x",
            PackedKind::AllZ => b"z",
            PackedKind::Digits => self.bytes,
            _ => b"?",
        };
        let padding = if kept[0] == b'1' { b'0' } else { kept[0] };
        out.resize(out.len() + width.saturating_sub(kept.len()), padding);
        out.extend_from_slice(kept);
    }

    pub fn to_value(self, width: u32) -> Value {
        match self.kind {
            PackedKind::Binary | PackedKind::AllX | PackedKind::AllZ | PackedKind::Wide | PackedKind::Digits => {
                let mut digits = Vec::new();
                self.write_digits(width, &mut digits);
                Value::Bits(digits.into_iter().map(char::from).collect())
            }
            PackedKind::Real => Value::Real(f64::from_bits(self.word)),
            PackedKind::Text => Value::Text(String::from_utf8_lossy(self.bytes).into_owned()),
            PackedKind::Unrecorded | PackedKind::Inherited | PackedKind::Fired | PackedKind::Time => Value::NotRecorded,
        }
    }
}
