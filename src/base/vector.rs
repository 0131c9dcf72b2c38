//! Four-state values, laid out as simulators pass them.

/// 32 bits as `[aval, bval]`, the layout of both VPI and DPI. A bit is 0 for (0, 0), 1 for (1, 0), z for (0, 1) and x
/// for (1, 1).
pub type Word = [u32; 2];

/// The lowest word comes first, and bits above the width are zero.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Vector {
    width: u32,
    words: Vec<Word>,
}

impl Clone for Vector {
    fn clone(&self) -> Vector {
        Vector { width: self.width, words: self.words.clone() }
    }

    /// The derived form would allocate for every change.
    fn clone_from(&mut self, other: &Vector) {
        self.width = other.width;
        self.words.clone_from(&other.words);
    }
}

impl Vector {
    /// Every word the same.
    pub fn filled(width: u32, word: Word) -> Vector {
        let mut vector = Vector { width, words: vec![[0; 2]; width.div_ceil(32) as usize] };
        vector.fill_with(|_| word);
        vector
    }

    pub fn unknown(width: u32) -> Vector {
        Vector::filled(width, [u32::MAX; 2])
    }

    pub fn number(width: u32, number: u64) -> Vector {
        let mut vector = Vector::unknown(width);
        vector.set_number(number);
        vector
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn words(&self) -> &[Word] {
        &self.words
    }

    /// Sets each word, given its number.
    #[inline]
    pub fn fill_with(&mut self, mut word: impl FnMut(usize) -> Word) {
        self.words.iter_mut().enumerate().for_each(|(index, own)| *own = word(index));
        let unused = self.words.len() as u32 * 32 - self.width;
        if let Some(last) = self.words.last_mut() {
            *last = last.map(|plane| plane & u32::MAX >> unused);
        }
    }

    #[inline]
    pub fn set_number(&mut self, number: u64) {
        self.fill_with(|index| [number.unbounded_shr(32 * index as u32) as u32, 0]);
    }

    /// From a digit for each bit, most significant first. Any but `0`, `1` and `z` is x.
    pub fn set_digits(&mut self, digits: &[u8]) {
        let mut words = digits.rchunks(32);
        self.fill_with(|_| {
            let add = |[a, b]: Word, &digit: &u8| {
                [a << 1 | u32::from(!matches!(digit, b'0' | b'z')), b << 1 | u32::from(!matches!(digit, b'0' | b'1'))]
            };
            words.next().unwrap_or_default().iter().fold([0; 2], add)
        });
    }

    /// A digit for each bit, most significant first.
    pub fn digits(&self) -> String {
        let digit = |bit: u32| {
            let [a, b] = self.words[bit as usize / 32].map(|plane| (plane >> (bit % 32) & 1) as usize);
            ['0', '1', 'z', 'x'][a | b << 1]
        };
        (0..self.width).rev().map(digit).collect()
    }

    pub fn is_known(&self) -> bool {
        self.words.iter().all(|word| word[1] == 0)
    }

    /// Of the lowest bit, if that is 0 or 1.
    #[inline]
    pub fn level(&self) -> Option<bool> {
        self.words.first().filter(|word| word[1] & 1 == 0).map(|word| word[0] & 1 == 1)
    }

    /// Replaces this many bits of `whole`, from bit `offset` up.
    pub fn write_into(&self, whole: &mut [Word], offset: u32) {
        for (index, word) in self.words.iter().enumerate() {
            let (at, shift) = (offset as usize / 32 + index, offset % 32);
            let mask = u64::from(u32::MAX >> 32u32.saturating_sub(self.width - 32 * index as u32)) << shift;
            for (half, target) in whole[at..].iter_mut().take(2).enumerate() {
                let part = |bits: u64| (bits >> (32 * half)) as u32;
                *target = [0, 1].map(|plane| target[plane] & !part(mask) | part(u64::from(word[plane]) << shift));
            }
        }
    }
}
