//! The fast path for the lines that make up nearly all of a dump: a time, or one change of known bits to a short id.
//!
//! It never reports an error, but stops at any line that it is not sure of. All of it is inlined into its caller, so
//! that it is compiled for the caller's instruction set.

use std::hint::select_unpredictable;

use super::ids::{DirectTable, SHORT_ID_BYTES};
use crate::io::byte_masks::{Digits, EACH, GROUP_BYTES, Group};
use crate::wave::PackedKind;
use crate::wave::playback::NetChange;

/// The most bytes that are read for one line: `b`, 64 digits, a space and an id, rounded up.
pub const LINE_REACH: usize = 128;

/// The positions of the line feeds in `text`, written into `buffer`.
#[inline(always)]
pub fn line_ends<'a>(text: &[u8], buffer: &'a mut Vec<u32>, line_feeds: impl Fn(&Group) -> u64) -> &'a [u32] {
    let mut lines = 0;
    for (index, group) in text.as_chunks().0.iter().enumerate() {
        if buffer.len() < lines + GROUP_BYTES {
            buffer.resize(2 * lines + GROUP_BYTES, 0);
        }
        let mut mask = line_feeds(group);
        let count = mask.count_ones() as usize;
        let mut write = |ends: &mut [u32]| {
            for end in ends {
                *end = (index * GROUP_BYTES) as u32 + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
        };
        // Writing a dozen ends whether or not there are so many avoids a branch that cannot be predicted.
        write(&mut buffer[lines..][..12]);
        if count > 12 {
            write(&mut buffer[lines..][12..count]);
        }
        lines += count;
    }
    &buffer[..lines]
}

/// Reads lines from `start` on into `out`, and says how many. Each change has the key of its id in place of a net.
///
/// [`resolve`] is a loop of its own, because one long chain of dependent steps per line leaves the processor waiting.
#[inline(always)]
pub fn read(
    padded: &[u8],
    mut start: usize,
    ends: &[u32],
    digits: impl Fn(&Group) -> Digits + Copy,
    out: &mut [NetChange],
) -> usize {
    let mut count = 0;
    for (&end, slot) in ends.iter().zip(out) {
        let Some(line) = padded[start..].first_chunk::<LINE_REACH>() else { break };
        let length = end as usize - start;
        let length = length.wrapping_sub(usize::from(line[length.wrapping_sub(1) % LINE_REACH] == b'\r'));
        let change = if line[0] == b'#' { time(line, length) } else { change(line, length, digits) };
        let Some(change) = change else { break };
        (*slot, start) = (change, end as usize + 1);
        count += 1;
    }
    count
}

/// Turns keys into nets and advances `now`. It stops at a change with an unknown id or too many bits, or at a time that
/// goes backwards. Returns how many changes were accepted.
#[inline(always)]
pub fn resolve(changes: &mut [NetChange], ids: &DirectTable, now: &mut u64) -> usize {
    let is_refused = |change: &mut NetChange| {
        if change.kind == PackedKind::Time {
            *now = change.word.max(*now);
            return *now > change.word;
        }
        let found = ids.net(change.net, 64 - change.word.trailing_zeros());
        found.map(|net| change.net = net).is_none()
    };
    changes.iter_mut().position(is_refused).unwrap_or(changes.len())
}

/// Reads `1!` or `b101 "#`, with no branch on which it is.
#[inline(always)]
fn change(line: &[u8; LINE_REACH], length: usize, digits: impl Fn(&Group) -> Digits) -> Option<NetChange> {
    let is_vector = line[0] == b'b';
    let first = usize::from(is_vector);
    let run = digits(line[first..].first_chunk()?);
    let count = select_unpredictable(is_vector, run.count.min(64), 1);

    let id_start = 2 * first + count as usize;
    let id_length = length.wrapping_sub(id_start);
    let is_separated = !is_vector | (line[first + count as usize] == b' ');
    if !((run.count > 0) & is_separated & (id_length.wrapping_sub(1) < SHORT_ID_BYTES)) {
        return None;
    }
    let key = DirectTable::key(*line[id_start..].first_chunk()?, id_length);
    Some(NetChange { net: key, kind: PackedKind::Binary, word: run.ones.wrapping_shl(64 - count) })
}

/// Reads `#` and up to 16 digits.
#[inline(always)]
fn time(line: &[u8; LINE_REACH], length: usize) -> Option<NetChange> {
    let word = match length {
        2..=9 => decimal(&line[1..], length - 1)?,
        10..=17 => decimal(&line[1..], length - 9)? * 100_000_000 + decimal(&line[length - 8..], 8)?,
        _ => return None,
    };
    Some(NetChange { net: 0, kind: PackedKind::Time, word })
}

/// The number in the first `count` bytes of `text`, which is from 1 to 8.
#[inline(always)]
fn decimal(text: &[u8], count: usize) -> Option<u64> {
    let digits = (u64::from_le_bytes(*text.first_chunk()?) ^ (EACH * u64::from(b'0'))) << (64 - 8 * count);
    let are_digits = (digits | digits.wrapping_add(EACH * 6)) & (EACH * 0xf0) == 0;
    // Each step joins neighbours: digits into pairs, pairs into fours, and fours into one number.
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    are_digits.then_some(fours.wrapping_mul(1 + (10_000 << 32)) >> 32)
}
