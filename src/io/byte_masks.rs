//! Scans many bytes at once: with AVX2 where the processor has it, and otherwise eight bytes to a word.

pub const GROUP_BYTES: usize = 64;
pub type Group = [u8; GROUP_BYTES];

/// A one in each byte of a word.
pub const EACH: u64 = 0x0101_0101_0101_0101;

/// The run of `0` and `1` that a group starts with.
#[derive(Clone, Copy)]
pub struct Digits {
    pub count: u32,
    /// Bit `i` is digit `i`. Bits from `count` on mean nothing.
    pub ones: u64,
}

/// Bit `i` of the result is the low bit of byte `i`.
#[inline]
fn gather(low_bits: u64) -> u64 {
    (low_bits & EACH).wrapping_mul(0x0102_0408_1020_4080) >> 56
}

/// Bit `i` says whether byte `i` is a line feed.
#[inline]
pub fn line_feeds(group: &Group) -> u64 {
    group.as_chunks::<8>().0.iter().rev().fold(0, |mask, octet| {
        let other = u64::from_le_bytes(*octet) ^ (EACH * u64::from(b'\n'));
        let is_other = ((other & (EACH * 0x7f)) + EACH * 0x7f) | other;
        mask << 8 | gather(!is_other >> 7)
    })
}

#[inline]
pub fn digits(group: &Group) -> Digits {
    let mut digits = Digits { count: 0, ones: 0 };
    for octet in group.as_chunks::<8>().0 {
        let bits = u64::from_le_bytes(*octet) ^ (EACH * u64::from(b'0'));
        digits.ones |= gather(bits) << digits.count;
        digits.count += (bits & !EACH).trailing_zeros() / 8;
        if bits & !EACH != 0 {
            break;
        }
    }
    digits
}

/// Bit `i` says whether byte `i` is a quote or a backslash.
#[inline(always)]
pub fn string_stops(group: &Group) -> u64 {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE2, and each load reads exactly one quarter of `group`.
    unsafe {
        use std::arch::x86_64::*;
        group.as_chunks::<16>().0.iter().rev().fold(0, |mask, bytes| {
            let equal = |byte: u8| _mm_cmpeq_epi8(_mm_loadu_si128(bytes.as_ptr().cast()), _mm_set1_epi8(byte as i8));
            mask << 16 | _mm_movemask_epi8(_mm_or_si128(equal(b'"'), equal(b'\\'))) as u64
        })
    }
    #[cfg(not(target_arch = "x86_64"))]
    group.iter().rev().fold(0, |mask, byte| mask << 1 | u64::from(matches!(byte, b'"' | b'\\')))
}

/// Whether any byte of a short `text` is `wanted`. `wanted` must be branch-free, so that the loop vectorises.
#[inline(always)]
pub fn any_byte(text: &[u8], wanted: impl Fn(u8) -> bool) -> bool {
    let any = |group: &[u8]| group.iter().fold(false, |found, &byte| found | wanted(byte));
    // The last group overlaps the others, so that no odd bytes are left.
    if let Some(last) = text.last_chunk::<16>() {
        text.as_chunks::<16>().0.iter().fold(any(last), |found, group| found | any(group))
    } else if let Some((first, last)) = text.first_chunk::<8>().zip(text.last_chunk::<8>()) {
        any(first) | any(last)
    } else {
        any(text)
    }
}

/// The offset of each line feed in `text`, which must be shorter than 4 GiB. `scratch` holds the result.
pub fn line_ends<'a>(text: &[u8], scratch: &'a mut Vec<u32>) -> &'a [u32] {
    #[cfg(target_arch = "x86_64")]
    if avx2::is_available() {
        #[allow(unsafe_code)]
        // SAFETY: the processor has these instructions, as just checked.
        return unsafe { avx2::line_ends(text, scratch) };
    }
    list_line_ends(text, scratch, line_feeds)
}

#[inline(always)]
fn list_line_ends<'a>(text: &[u8], scratch: &'a mut Vec<u32>, line_feeds: impl Fn(&Group) -> u64) -> &'a [u32] {
    let (groups, rest) = text.as_chunks();
    let (mut last, mut count) = ([0; GROUP_BYTES], 0);
    last[..rest.len()].copy_from_slice(rest);
    scratch.resize(scratch.len().max(text.len() + 1), 0);
    let mut list = |nth: usize, group: &Group| {
        let mut mask = line_feeds(group);
        // A branch on whether a group has a line feed would be mispredicted, so an offset is always stored.
        loop {
            scratch[count] = (nth * GROUP_BYTES) as u32 + mask.trailing_zeros();
            count += usize::from(mask != 0);
            mask &= mask.wrapping_sub(1);
            if mask == 0 {
                break;
            }
        }
    };
    groups.iter().enumerate().for_each(|(nth, group)| list(nth, group));
    list(groups.len(), &last);
    &scratch[..count]
}

#[cfg(target_arch = "x86_64")]
pub mod avx2 {
    use std::arch::x86_64::*;

    use super::{Digits, Group};

    /// Whether functions marked with AVX2, BMI and POPCNT may be called.
    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
    }

    /// Bit `i` says whether byte `i`, with the bits of `ignored` set, is `byte`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn equal(group: &Group, ignored: u8, byte: u8) -> u64 {
        let half = |bytes: &[u8; 32]| {
            #[allow(unsafe_code)]
            // SAFETY: the load reads exactly the 32 bytes of `bytes`, and needs no alignment.
            let bytes = unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) };
            let bytes = _mm256_or_si256(bytes, _mm256_set1_epi8(ignored as i8));
            u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8))) as u32)
        };
        let halves = group.as_chunks().0;
        half(&halves[0]) | half(&halves[1]) << 32
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn line_feeds(group: &Group) -> u64 {
        equal(group, 0, b'\n')
    }

    #[target_feature(enable = "avx2,bmi1")]
    pub fn line_ends<'a>(text: &[u8], scratch: &'a mut Vec<u32>) -> &'a [u32] {
        super::list_line_ends(text, scratch, |group| line_feeds(group))
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi1")]
    pub fn digits(group: &Group) -> Digits {
        Digits { count: equal(group, 1, b'1').trailing_ones(), ones: equal(group, 0, b'1') }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries every byte value at every position in a run of digits.
    fn agree_with_a_byte_loop(line_feeds: impl Fn(&Group) -> u64, digits: impl Fn(&Group) -> Digits) {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..GROUP_BYTES).map(move |place| (byte, place))) {
            let mut group = std::array::from_fn(|index| b"0110100"[(index + usize::from(byte)) % 7]);
            group[place] = byte;
            assert_eq!(line_feeds(&group), u64::from(byte == b'\n') << place);
            let Digits { count, ones } = digits(&group);
            assert_eq!(count as usize, group.iter().take_while(|byte| b"01".contains(byte)).count());
            assert!((0..count as usize).all(|index| (ones >> index & 1 == 1) == (group[index] == b'1')));
        }
    }

    #[test]
    fn line_ends_are_listed_for_text_of_any_length() {
        let (text, mut scratch) = ([&b"\n\n"[..], &[b'a'; 140], &[b'\n'; 70], b"b\nc"].concat(), Vec::new());
        for length in 0..=text.len() {
            let wanted: Vec<_> = (0..length as u32).filter(|&at| text[at as usize] == b'\n').collect();
            assert_eq!(line_ends(&text[..length], &mut scratch), wanted);
            assert_eq!(list_line_ends(&text[..length], &mut scratch, line_feeds), wanted);
        }
    }

    #[test]
    fn string_stops_agree_with_a_byte_loop() {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..GROUP_BYTES).map(move |place| (byte, place))) {
            let group = std::array::from_fn(|index| if index == place { byte } else { b'a' });
            assert_eq!(string_stops(&group), u64::from(matches!(byte, b'"' | b'\\')) << place);
        }
    }

    #[test]
    fn portable_code_finds_line_feeds_and_digits() {
        agree_with_a_byte_loop(line_feeds, digits);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    fn vector_code_finds_line_feeds_and_digits() {
        assert!(avx2::is_available(), "this test needs a processor with AVX2");
        // SAFETY: the processor has these instructions, as just checked.
        unsafe { agree_with_a_byte_loop(|group| avx2::line_feeds(group), |group| avx2::digits(group)) }
    }
}
