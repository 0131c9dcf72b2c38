//! The ways in which the parts of an FST are compressed.

use std::cell::RefCell;
use std::io::Read;

use flate2::{Decompress, FlushDecompress, Status};

use crate::wave::binary_fields::{ByteReader, Damage};
use crate::wave::limits::MAX_FST_BLOCK_BYTES;

const GARBLED: Damage = Damage::Corrupt("compressed data is corrupt");

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    Zlib,
    Gzip,
    Lz4,
    FastLz,
}

thread_local! {
    /// Creating a decompressor costs more than unpacking a small chunk.
    static INFLATER: RefCell<Decompress> = RefCell::new(Decompress::new(true));
}

impl Compression {
    /// Unpacks exactly `length` bytes.
    pub fn unpack(self, packed: &[u8], length: u64) -> Result<Vec<u8>, Damage> {
        // No data compresses better than this, so a larger length is damage and must not be allocated.
        let best_ratio = if matches!(self, Compression::Zlib | Compression::Gzip) { 1032 } else { 256 };
        if checked_length(length)? > packed.len() * best_ratio {
            return Err(GARBLED);
        }
        // Zeroed pages take no memory until they are written, so a false length costs none.
        let mut unpacked = vec![0; length as usize];
        let out = &mut unpacked;
        let is_sound = match self {
            Compression::Lz4 => lz4_flex::block::decompress_into(packed, out).is_ok_and(|count| count == out.len()),
            Compression::Zlib => INFLATER.with_borrow_mut(|inflater| {
                inflater.reset(true);
                let status = inflater.decompress(packed, out, FlushDecompress::Finish);
                matches!(status, Ok(Status::StreamEnd)) && inflater.total_out() == length
            }),
            Compression::Gzip => {
                let mut text = flate2::bufread::GzDecoder::new(packed);
                // The checksum is verified only when the end is reached.
                text.read_exact(out).is_ok() && matches!(text.read(&mut [0]), Ok(0))
            }
            Compression::FastLz => fast_lz(ByteReader(packed), length as usize, out).is_ok(),
        };
        if is_sound { Ok(unpacked) } else { Err(GARBLED) }
    }
}

pub fn checked_length(length: u64) -> Result<usize, Damage> {
    let too_large = Damage::Corrupt("a block unpacks to more than the limit of 2 GiB");
    if length <= MAX_FST_BLOCK_BYTES { Ok(length as usize) } else { Err(too_large) }
}

/// A table is stored as it is where zlib would not shrink it.
pub fn table(stored: &[u8], length: u64) -> Result<Vec<u8>, Damage> {
    if stored.len() as u64 == length { Ok(stored.to_vec()) } else { Compression::Zlib.unpack(stored, length) }
}

/// Unpacks FastLZ. The top three bits of an instruction are zero for literal bytes, or else the length of an earlier
/// run to repeat. The first instruction is always literal, and its top bits say whether lengths and distances can be
/// extended.
fn fast_lz(mut packed: ByteReader, length: usize, out: &mut Vec<u8>) -> Result<(), Damage> {
    const FAR: usize = 0x1fff;
    out.clear();
    let first = packed.byte()?;
    let (is_extended, mut instruction) = (first >> 5 == 1, first & 0x1f);
    loop {
        let (mut count, low) = (usize::from(instruction >> 5), instruction & 0x1f);
        if count == 0 {
            out.extend_from_slice(packed.take(u64::from(low) + 1)?);
        } else {
            let mut goes_on = count == 7;
            while goes_on {
                let more = packed.byte()?;
                count += usize::from(more);
                goes_on = is_extended && more == u8::MAX;
            }
            let mut distance = usize::from(u16::from_be_bytes([low, packed.byte()?]));
            if is_extended && distance == FAR {
                distance += usize::from(u16::from_be_bytes(packed.array()?));
            }
            let start = out.len().checked_sub(distance + 1).ok_or(GARBLED)?;
            if out.len() + count > length {
                return Err(GARBLED);
            }
            (start..start + count + 2).for_each(|at| out.push(out[at]));
        }
        match packed.byte() {
            Ok(next) if out.len() < length => instruction = next,
            Err(_) if out.len() == length => return Ok(()),
            _ => return Err(GARBLED),
        }
    }
}
