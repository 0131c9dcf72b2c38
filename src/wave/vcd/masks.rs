//! One bit for each byte of a text, so that a line of digits is read with a few shifts.

pub const GROUP_BYTES: usize = 64;

/// Bit `i` of each field describes byte `i` of a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Masks {
    pub line_feeds: u64,
    pub ones: u64,
    /// `0` or `1`.
    pub binary: u64,
}

#[cfg(target_arch = "x86_64")]
#[inline]
pub fn classify(group: &[u8; GROUP_BYTES]) -> Masks {
    use std::arch::x86_64::*;

    let mut masks = Masks::default();
    for (index, lane) in group.as_chunks::<16>().0.iter().enumerate() {
        #[allow(unsafe_code)]
        // SAFETY: every x86-64 processor has SSE2, and the load reads the 16 bytes of `lane` with no need of alignment.
        unsafe {
            let bytes = _mm_loadu_si128(lane.as_ptr().cast());
            let equal = |bytes, byte: u8| {
                u64::from(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8))) as u16) << (16 * index)
            };
            masks.line_feeds |= equal(bytes, b'\n');
            masks.ones |= equal(bytes, b'1');
            masks.binary |= equal(_mm_or_si128(bytes, _mm_set1_epi8(1)), b'1');
        }
    }
    masks
}

#[cfg(not(target_arch = "x86_64"))]
pub use classify_portably as classify;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline]
pub fn classify_portably(group: &[u8; GROUP_BYTES]) -> Masks {
    let mask = |test: fn(u8) -> bool| group.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(test(byte)));
    Masks {
        line_feeds: mask(|byte| byte == b'\n'),
        ones: mask(|byte| byte == b'1'),
        binary: mask(|byte| byte | 1 == b'1'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_and_portable_code_agree_on_every_byte_in_every_place() {
        for first in 0..=u8::MAX {
            let group = std::array::from_fn(|index| first.wrapping_add(index as u8));
            assert_eq!(classify(&group), classify_portably(&group));
        }
    }
}
