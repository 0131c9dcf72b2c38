//! Four-state values, laid out as simulators pass them.

/// 32 bits as `[aval, bval]`, the layout of both VPI and DPI. A bit is 0 for (0, 0), 1 for (1, 0), z for (0, 1) and x
/// for (1, 1).
pub type Word = [u32; 2];

/// One four-state bit. Its number is `aval + 2 * bval`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bit {
    Zero,
    One,
    Floating,
    Unknown,
}

impl Bit {
    /// Reads a digit of a waveform. VHDL's weak levels count as levels, and any other digit is x.
    #[inline]
    pub fn of_digit(digit: u8) -> Bit {
        let (aval, bval) = (!matches!(digit, b'0' | b'l' | b'z'), !matches!(digit, b'0' | b'l' | b'1' | b'h'));
        Bit::of_planes(aval.into(), bval.into())
    }

    /// Bit number `index` of a value that is laid out like a [`Vector`].
    #[inline]
    pub fn at(words: &[Word], index: usize) -> Bit {
        let [aval, bval] = words[index / 32].map(|plane| plane >> (index % 32) & 1);
        Bit::of_planes(aval, bval)
    }

    #[inline]
    fn of_planes(aval: u32, bval: u32) -> Bit {
        [Bit::Zero, Bit::One, Bit::Floating, Bit::Unknown][(bval << 1 | aval) as usize]
    }

    /// Expands binary, octal or hex digits of `digit_width` bits each, least significant bit first. Underscores are
    /// skipped, and any other character that is not a digit gives `None`.
    pub fn expand(digits: &str, digit_width: usize) -> Option<Vec<Bit>> {
        let mut bits = Vec::with_capacity(digits.len() * digit_width);
        for digit in digits.chars().rev().filter(|&digit| digit != '_') {
            let (aval, bval) = match digit {
                'x' | 'X' | 'U' => (u32::MAX, 1),
                'z' | 'Z' => (0, 1),
                _ => (digit.to_digit(1 << digit_width)?, 0),
            };
            bits.extend((0..digit_width).map(|index| Bit::of_planes(aval >> index & 1, bval)));
        }
        Some(bits)
    }

    #[inline]
    pub fn digit(self) -> u8 {
        b"01zx"[self as usize]
    }

    #[inline]
    pub fn is_known(self) -> bool {
        matches!(self, Bit::Zero | Bit::One)
    }
}

/// A four-state value of any width. The lowest word comes first, and bits above the width are zero.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Vector {
    width: u32,
    words: Words,
}

/// Nearly every value fits 64 bits, and so needs no allocation. Words that it does not use are zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Words {
    Inline([Word; 2]),
    Allocated(Vec<Word>),
}

impl Clone for Vector {
    #[inline]
    fn clone(&self) -> Vector {
        Vector { width: self.width, words: self.words.clone() }
    }

    /// The derived `clone_from` would allocate at every change of a wide value.
    #[inline]
    fn clone_from(&mut self, other: &Vector) {
        self.width = other.width;
        match (&mut self.words, &other.words) {
            (Words::Allocated(own), Words::Allocated(theirs)) => own.clone_from(theirs),
            (own, theirs) => *own = theirs.clone(),
        }
    }
}

impl Vector {
    /// A value in which every word is `word`.
    #[inline]
    pub fn filled(width: u32, word: Word) -> Vector {
        let words = match width.div_ceil(32) {
            ..=2 => Words::Inline([[0; 2]; 2]),
            count => Words::Allocated(vec![[0; 2]; count as usize]),
        };
        let mut vector = Vector { width, words };
        vector.fill_with(|_| word);
        vector
    }

    #[inline]
    pub fn unknown(width: u32) -> Vector {
        Vector::filled(width, [u32::MAX; 2])
    }

    #[inline]
    pub fn number(width: u32, number: u64) -> Vector {
        let mut vector = Vector::filled(width, [0; 2]);
        vector.set_number(number);
        vector
    }

    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    #[inline]
    pub fn words(&self) -> &[Word] {
        match &self.words {
            Words::Inline(words) => &words[..self.width.div_ceil(32).min(2) as usize],
            Words::Allocated(words) => words,
        }
    }

    #[inline]
    fn words_mut(&mut self) -> &mut [Word] {
        match &mut self.words {
            Words::Inline(words) => &mut words[..self.width.div_ceil(32).min(2) as usize],
            Words::Allocated(words) => words,
        }
    }

    /// Sets each word to what `word` returns for its index.
    #[inline]
    pub fn fill_with(&mut self, mut word: impl FnMut(usize) -> Word) {
        let (unused, words) = (self.width.wrapping_neg() % 32, self.words_mut());
        words.iter_mut().enumerate().for_each(|(index, own)| *own = word(index));
        if let Some(last) = words.last_mut() {
            *last = last.map(|plane| plane & u32::MAX >> unused);
        }
    }

    #[inline]
    pub fn set_number(&mut self, number: u64) {
        self.fill_with(|index| [number.unbounded_shr(32 * index as u32) as u32, 0]);
    }

    /// Reads `12`, `0x1f`, `'h1f`, `4'b10xz`, `x` or `z`. Returns `None` for other text, or a value that does not fit.
    pub fn parse(text: &str, width: u32) -> Option<Vector> {
        let text = text.trim().to_ascii_lowercase().replace('_', "");
        let (radix, digits) = match text.split_once('\'') {
            Some((size, rest)) if size.bytes().all(|byte| byte.is_ascii_digit()) => rest.split_at_checked(1)?,
            _ if text.starts_with("0x") => ("h", &text[2..]),
            _ if text.starts_with("0b") => ("b", &text[2..]),
            _ => (if text == "x" || text == "z" { "b" } else { "d" }, text.as_str()),
        };
        let mut bits = match radix {
            "b" => Bit::expand(digits, 1)?,
            "o" => Bit::expand(digits, 3)?,
            "h" => Bit::expand(digits, 4)?,
            "d" => Bit::expand(&format!("{:b}", digits.parse::<u128>().ok()?), 1)?,
            _ => return None,
        };
        let padding = bits.last().map(|&top| if top == Bit::One { Bit::Zero } else { top })?;
        let fits = bits.iter().skip(width as usize).all(|&bit| bit == padding);
        bits.resize(width as usize, padding);
        fits.then(|| Vector::of_digits(&bits.iter().rev().map(|bit| bit.digit()).collect::<Vec<_>>()))
    }

    /// Takes one digit for each bit, most significant first.
    pub fn of_digits(digits: &[u8]) -> Vector {
        let mut vector = Vector::unknown(digits.len() as u32);
        vector.set_digits(digits);
        vector
    }

    /// Takes one digit for each bit, most significant first.
    pub fn set_digits(&mut self, digits: &[u8]) {
        let mut words = digits.rchunks(32);
        let append = |[aval, bval]: Word, &digit: &u8| {
            let bit = Bit::of_digit(digit) as u32;
            [aval << 1 | bit & 1, bval << 1 | bit >> 1]
        };
        self.fill_with(|_| words.next().unwrap_or_default().iter().fold([0; 2], append));
    }

    /// Replaces each x and z by 0, as a two-state simulator does.
    pub fn clear_unknown_bits(&mut self) {
        for [aval, bval] in self.words_mut() {
            *aval &= !std::mem::take(bval);
        }
    }

    /// One digit for each bit, most significant first.
    pub fn digits(&self) -> String {
        (0..self.width as usize).rev().map(|index| char::from(Bit::at(self.words(), index).digit())).collect()
    }

    #[inline]
    pub fn is_known(&self) -> bool {
        self.words().iter().all(|word| word[1] == 0)
    }

    /// The level of the lowest bit, if it is 0 or 1.
    #[inline]
    pub fn level(&self) -> Option<bool> {
        self.words().first().filter(|word| word[1] & 1 == 0).map(|word| word[0] & 1 == 1)
    }

    /// Copies this value into `whole`, starting at bit `offset`.
    pub fn write_into(&self, whole: &mut [Word], offset: u32) {
        for (index, word) in self.words().iter().enumerate() {
            let (at, shift) = (offset as usize / 32 + index, offset % 32);
            let mask = u64::from(u32::MAX >> 32u32.saturating_sub(self.width - 32 * index as u32)) << shift;
            for (half, target) in whole[at..].iter_mut().take(2).enumerate() {
                let part = |bits: u64| (bits >> (32 * half)) as u32;
                *target = [0, 1].map(|plane| target[plane] & !part(mask) | part(u64::from(word[plane]) << shift));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_the_same_whatever_width_it_had_before() {
        let widths = [0u32, 1, 32, 33, 64, 65, 200];
        for (before, width) in widths.into_iter().flat_map(|before| widths.map(|width| (before, width))) {
            let digits: String = "1x0z".chars().cycle().take(width as usize).collect();
            let (mut copy, original) = (Vector::unknown(before), Vector::of_digits(digits.as_bytes()));
            copy.clone_from(&original);
            assert_eq!((copy.digits(), copy.words().len()), (digits, width.div_ceil(32) as usize));
            copy.set_number(u64::MAX);
            assert_eq!(copy, Vector::number(width, u64::MAX));
            assert_eq!(copy.digits().matches('1').count(), width.min(64) as usize);
        }
    }
}
