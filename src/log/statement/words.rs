//! Splits a line into words, and answers questions about how they stand to one another.

use crate::log::bytes::ByteParsing;

/// The rest of a longer line is data, such as a dump of a memory.
const MOST_WORDS: usize = 400;

/// Signs and Chinese words that testbenches print for their verdicts, with the English word for each.
const SIGNS: [(&str, &str); 15] = [
    ("✗", "FAIL"),
    ("✘", "FAIL"),
    ("❌", "FAIL"),
    ("✓", "PASS"),
    ("✔", "PASS"),
    ("✅", "PASS"),
    ("失败", "FAILED"),
    ("未通过", "FAILED"),
    ("不匹配", "mismatch"),
    ("错误", "error"),
    ("超时", "timeout"),
    ("通过", "PASSED"),
    ("测试", "test"),
    ("无", "no"),
    ("没有", "no"),
];

#[derive(Clone, Copy, Default)]
pub struct Word<'a> {
    /// Empty past either end of the line.
    pub text: &'a [u8],
    /// What stands between it and the word before.
    pub gap: &'a [u8],
}

impl Word<'_> {
    /// `list` is in lower case, with blanks between its words.
    pub fn is(&self, list: &str) -> bool {
        self.text.is_among(list)
    }

    pub fn is_number(&self) -> bool {
        self.text.first().is_some_and(u8::is_ascii_digit)
    }

    pub fn is_alphabetic(&self) -> bool {
        !self.text.is_empty() && !self.is_number()
    }

    pub fn is_capitals(&self) -> bool {
        self.is_alphabetic() && !self.text.iter().any(u8::is_ascii_lowercase)
    }

    pub fn starts_with(&self, start: &str) -> bool {
        self.text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()))
    }

    /// Whether only blanks separate it from the word before.
    pub fn is_joined(&self) -> bool {
        !self.text.is_empty() && self.gap.trim_ascii().is_empty()
    }

    /// Whether it stands in a new column of a table.
    pub fn is_in_new_column(&self) -> bool {
        self.gap.has_any(&["  ", "\t", "|"])
    }

    /// Whether one of `marks` stands between it and the word before. A row of equals signs is only a decoration.
    pub fn follows(&self, marks: &str) -> bool {
        self.gap.iter().any(|byte| marks.as_bytes().contains(byte) && (*byte != b'=' || !self.gap.has("==")))
    }

    /// The parts of a name such as `error_count` or `errorCount`.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = Word<'_>> {
        let is_one_part =
            |a: &u8, b: &u8| *a != b'_' && *b != b'_' && !(a.is_ascii_lowercase() && b.is_ascii_uppercase());
        self.text.chunk_by(is_one_part).filter(|part| *part != b"_").map(|text| Word { text, gap: b"" })
    }
}

pub struct Words<'a> {
    pub line: &'a [u8],
    words: Vec<Word<'a>>,
    /// What follows the last word.
    tail: &'a [u8],
}

/// The length of the word or number that `text` starts with, such as `error_count`, `0.25` or `8'hff`.
fn word_length(text: &[u8]) -> usize {
    let is_inside = |at: usize| match text[at] {
        b'.' => text[0].is_ascii_digit() && text.get(at + 1).is_some_and(u8::is_ascii_digit),
        b'\'' => text.get(at + 1).is_some_and(|next| *next == b't' || text[0].is_ascii_digit() && *next != b' '),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    if text[0].is_ascii_alphanumeric() { (1..text.len()).find(|&at| !is_inside(at)).unwrap_or(text.len()) } else { 0 }
}

impl<'a> Words<'a> {
    pub fn of(line: &'a [u8]) -> Words<'a> {
        let (mut words, mut gap_start, mut at) = (Vec::with_capacity(24), 0, 0);
        while at < line.len() && words.len() < MOST_WORDS {
            let rest = &line[at..];
            let (length, text) = match word_length(rest) {
                0 if rest[0].is_ascii() => (0, &b""[..]),
                0 => SIGNS
                    .iter()
                    .find(|(sign, _)| rest.starts(sign))
                    .map_or((0, &b""[..]), |(sign, word)| (sign.len(), word.as_bytes())),
                length => (length, &rest[..length]),
            };
            if length > 0 {
                words.push(Word { text, gap: &line[gap_start..at] });
                gap_start = at + length;
            }
            at += length.max(1);
        }
        Words { line, words, tail: &line[gap_start..at] }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn all(&self) -> &[Word<'a>] {
        &self.words
    }

    pub fn at(&self, at: usize) -> Word<'a> {
        let past_end = Word { text: b"", gap: if at == self.len() { self.tail } else { b"" } };
        self.words.get(at).copied().unwrap_or(past_end)
    }

    /// The word so many `steps` before the one at `at`.
    pub fn before(&self, at: usize, steps: usize) -> Word<'a> {
        at.checked_sub(steps).map(|at| self.at(at)).unwrap_or_default()
    }

    pub fn has(&self, list: &str) -> bool {
        self.words.iter().any(|word| word.is(list))
    }

    /// The words before the one at `at`, nearest first, up to the first punctuation.
    pub fn phrase_before(&self, at: usize) -> impl Iterator<Item = Word<'a>> {
        (1..=at).rev().take_while(|&at| self.at(at).is_joined()).map(|at| self.at(at - 1))
    }

    /// The word that qualifies the one at `at`, as `parity` does in `parity error`.
    pub fn modifier(&self, at: usize) -> Option<Word<'a>> {
        let is_time = |word: &Word| word.is_number() || word.is("fs ps ns us ms");
        self.phrase_before(at).next().filter(|word| !is_time(word) && !self.at(at).is_in_new_column())
    }

    /// Whether nothing but times and tags such as `[tb]` or `tb:` comes before the word at `at`.
    pub fn opens_line(&self, at: usize) -> bool {
        let is_tag = |at: usize| self.at(at + 1).follows("]:");
        let is_time = |word: Word| word.is_number() || word.is("fs ps ns us ms t time");
        (0..at).all(|at| is_time(self.at(at)) || is_tag(at))
    }

    /// Whether the word at `at` is part of a path, a hierarchical name, an option or a hyphenated term.
    pub fn is_in_name(&self, at: usize) -> bool {
        let (word, next) = (self.at(at), self.at(at + 1));
        let links = |gap: &[u8], other: Word| match gap {
            b"/" | b"\\" | b"::" | b"_" => other.is_alphabetic(),
            b"." => other.text.first().is_some_and(u8::is_ascii_lowercase) && !word.is_capitals(),
            b"-" => other.is_alphabetic() && !word.is_capitals() && !other.is("time out"),
            _ => false,
        };
        let is_option = match word.gap {
            [.., b'/' | b'\\' | b'$' | b'`'] => !word.gap.ends_with(b"//") && !self.before(at, 1).is_number(),
            [b'+' | b'-'] | [b'-', b'-'] => at == 0 && word.text[0].is_ascii_lowercase(),
            [.., b' ' | b'"', b'+' | b'-'] | [.., b' ', b'-', b'-'] => {
                word.text[0].is_ascii_lowercase() || next.gap == b"="
            }
            _ => false,
        };
        is_option
            || links(word.gap, self.before(at, 1))
            || links(next.gap, next)
            || next.gap == b"[" && word.text[0].is_ascii_lowercase()
    }
}

pub const NOT: &str = "not never didn't doesn't don't isn't wasn't hasn't cannot can't";
/// What a verdict on the whole run is about.
pub const SUBJECTS: &str = "test tests testcase testcases case cases testbench bench simulation sim regression \
    verification design dut tb checks result results status verdict";
/// Words that continue a sentence after a failure word. Any other word makes it a name such as `error flag`.
pub const LINKS: &str = "at in on for with after while during when to due because between from as and but or near \
    detected found occurred occured reached seen expired exceeded hit happened encountered waiting triggered again \
    expected exp got actual addr address seed successfully";

impl Word<'_> {
    /// Whether it is a word such as `test` or `status`, or a name such as `dma_test` or `test_result`.
    pub fn is_subject(&self) -> bool {
        let is_test = |part: Option<Word>| part.is_some_and(|part| part.is("test tb"));
        self.is(SUBJECTS) || is_test(self.parts().next()) || is_test(self.parts().next_back())
    }
}
