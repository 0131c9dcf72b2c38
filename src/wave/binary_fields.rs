//! The numbers and strings that binary formats are made of.

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Damage {
    #[error("a record runs past the end of its block")]
    Short,
    /// What is wrong with the file, as a clause for an error message.
    #[error("{0}")]
    Corrupt(&'static str),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ByteOrder {
    #[default]
    Little,
    Big,
}

impl ByteOrder {
    pub fn count(self, bytes: [u8; 4]) -> u32 {
        if self == ByteOrder::Little { u32::from_le_bytes(bytes) } else { u32::from_be_bytes(bytes) }
    }

    pub fn word(self, bytes: [u8; 8]) -> u64 {
        if self == ByteOrder::Little { u64::from_le_bytes(bytes) } else { u64::from_be_bytes(bytes) }
    }

    pub fn real(self, bytes: [u8; 8]) -> f64 {
        f64::from_bits(self.word(bytes))
    }
}

/// The bytes that have not been read yet.
#[derive(Clone, Copy)]
pub struct ByteReader<'a>(pub &'a [u8]);

impl<'a> ByteReader<'a> {
    #[inline]
    pub fn byte(&mut self) -> Result<u8, Damage> {
        self.0.split_off_first().copied().ok_or(Damage::Short)
    }

    #[inline]
    pub fn take(&mut self, count: u64) -> Result<&'a [u8], Damage> {
        self.0.split_off(..count as usize).ok_or(Damage::Short)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Damage> {
        self.take(N as u64)?.try_into().map_err(|_| Damage::Short)
    }

    pub fn word(&mut self) -> Result<u64, Damage> {
        self.array().map(u64::from_be_bytes)
    }

    /// Reads a LEB128 number: seven bits to a byte, the lowest first.
    #[inline]
    pub fn varint(&mut self) -> Result<u64, Damage> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Damage::Corrupt("a number is longer than 64 bits"))
    }

    pub fn signed_varint(&mut self) -> Result<i64, Damage> {
        let before = self.0.len();
        let number = self.varint()? as i64;
        let unused = 64usize.saturating_sub(7 * (before - self.0.len()));
        Ok(number << unused >> unused)
    }

    /// Reads up to a zero byte, and skips that.
    pub fn text(&mut self) -> Result<&'a [u8], Damage> {
        let text = self.take(memchr::memchr(0, self.0).ok_or(Damage::Short)? as u64)?;
        self.byte().map(|_| text)
    }
}
