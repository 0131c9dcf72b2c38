//! Finds the number that counts a word such as `errors`, `failed` or `passed`.

use super::words::{SUBJECTS, Word, Words};
use crate::log::bytes::ByteParsing;

/// What may stand between the word and a number after it.
const COUNT_WORDS: &str = "count cnt counts rate total num number found detected seen reported is are was were";
/// What may follow a count, where any other word would make the number an operand or an address.
const AFTER_COUNT: &str =
    "of out pass passed passes fail failed fails total skip skipped warning warnings error errors";
/// A number after one of these names something, as in `Test 0 failed`.
const NUMBERED: &str = "test case testcase check vector id no number iteration step cycle time at addr address \
    index lane port channel bit reg packet transaction txn byte word slave master bank way set core entry row column output input sample frame";
/// The two sides of a comparison.
pub const EXPECTED: &str = "expected exp expect want wanted golden ref reference";
pub const ACTUAL: &str = "got actual act received obtained observed found";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Zero,
    Some,
    /// A number with a fraction, which measures and does not count.
    Measured,
}

impl Word<'_> {
    fn count(&self) -> Option<Count> {
        // A zero in any radix, such as `0x0` or `32'h0`.
        let digits = self.text.cut("'").map(|parts| parts.1.get(1..).unwrap_or_default()).or(self.text.after("0x"));
        if let Some(digits) = digits.filter(|_| self.is_number()) {
            return digits.iter().all(|byte| b"0_".contains(byte)).then_some(Count::Zero);
        }
        let is_decimal = self.is_number() && self.text.iter().all(|byte| byte.is_ascii_digit() || b".e".contains(byte));
        match is_decimal {
            false => self.is("none zero no false nil").then_some(Count::Zero),
            true if self.text.iter().all(|byte| b"0.".contains(byte)) => Some(Count::Zero),
            true if self.text.contains(&b'.') => Some(Count::Measured),
            true => Some(Count::Some),
        }
    }

    pub fn is_plural(&self) -> bool {
        self.text.last().is_some_and(|last| last.eq_ignore_ascii_case(&b's')) && !self.is("pass is was has as")
    }
}

impl Words<'_> {
    /// The count of the word at `at`, as in `Errors: 3`, `failed tests = 0` or `2 of 9 checks failed`.
    pub fn count_of(&self, at: usize) -> Option<Count> {
        let is_plural = self.at(at).is_plural() || self.at(at + 1).gap == b"(" && self.at(at + 1).is("s");
        // In `FAIL: 0, expected 1` the number is a value.
        if !is_plural && self.has(EXPECTED) && self.at(at).parts().count() == 1 {
            return None;
        }
        let (before, after) = (self.count_before(at, is_plural), self.count_after(at, is_plural));
        match after {
            Some((count, is_labelled)) if is_labelled || before.is_none() || self.has_counts_after() => Some(count),
            _ => before,
        }
    }

    /// Whether the line reads `PASS 10 FAIL 0`, as against `10 PASS 0 FAIL`.
    fn has_counts_after(&self) -> bool {
        self.before(self.len(), 1).is_number()
    }

    /// With whether a colon or an equals sign stands before it.
    fn count_after(&self, at: usize, is_plural: bool) -> Option<(Count, bool)> {
        let is_filler = |word: Word| {
            let is_noun = word.is(COUNT_WORDS) || word.is(SUBJECTS) || word.is_plural() || word.is("s case check");
            is_noun && !word.follows(":=,]") && (!word.follows("(") || word.is("s"))
        };
        let place = (at + 1..at + 5).find(|&place| !is_filler(self.at(place)))?;
        let (number, next) = (self.at(place), self.at(place + 1));
        let is_labelled = number.follows(":=");
        let count = number.count().filter(|_| is_labelled || number.is_number())?;
        let is_beside_counts = || self.all().iter().filter(|word| word.is(AFTER_COUNT)).count() > 1;
        let is_introduced = is_labelled
            || self.at(at).is("failed passed")
                && self.modifier(at).is_none()
                && (number.is_in_new_column() || next.text.is_empty())
            || !number.follows(",@#[(") && (is_plural || place > at + 1 && !self.at(place - 1).is_subject())
            || number.follows("(|") && is_plural
            || number.follows("-") && next.text.is_empty()
            || !number.follows(",@#[") && (next.is("of out") || next.gap == b"/" || is_beside_counts());
        let is_whole = next.text.is_empty()
            || number.gap == b"="
            || next.is_in_new_column() && next.is_number()
            || next.follows(",;/(|%)]") && !next.follows("=")
            || next.is_in_new_column() && next.is_alphabetic() && (is_plural || is_beside_counts())
            || next.is_joined() && (next.is(AFTER_COUNT) || is_plural && number.is_number())
            || next.is_joined() && self.at(place + 2).follows(":=") && (number.follows("=") || is_beside_counts())
            || count == Count::Measured && self.at(place + 2).text.is_empty();
        (is_introduced && is_whole).then_some((count, is_labelled))
    }

    fn count_before(&self, at: usize, is_plural: bool) -> Option<Count> {
        let next = self.at(at + 1);
        // In `100 ERROR: no ack` the number is the time.
        let is_label = next.follows(":]") || next.is_joined() && next.is_alphabetic() && self.at(at).is_capitals();
        if is_label && !is_plural && !next.is("out of and found detected") {
            return None;
        }
        let distance = self.phrase_before(at).take(4).position(|word| word.is_number())?;
        let has_plural_noun = self.phrase_before(at).take(distance).any(|word| word.is_plural() || word.is_subject());
        let mut place = at - 1 - distance;
        if distance > 0 && !is_plural && !has_plural_noun {
            return None;
        }
        // In `0 of 9` and `0/9` the first number counts.
        let steps = if self.at(place).gap == b"/" { 1 } else { 2 + usize::from(self.before(place, 2).is("out")) };
        let is_share = (steps == 1 || self.before(place, 1).is("of")) && self.before(place, steps).is_number();
        place -= if is_share { steps } else { 0 };
        let (number, previous) = (self.at(place), self.before(place, 1));
        let names_something = number.follows("#@") || previous.is(NUMBERED) && !number.follows(",;:");
        // In a row of values such as `1 0 FAIL` or `sum=0 FAIL`, none is a count.
        let starts_clause =
            place == 0 && !self.at(place + 1).is_in_new_column() && (self.len() > 2 || !self.at(at).is_capitals())
                || number.follows(",;(/:") && !self.line.contains(&b'=')
                || previous.is("with total and pass passed");
        let is_count = !names_something && (is_plural || has_plural_noun || is_share || starts_clause);
        number.count().filter(|_| is_count)
    }

    /// The two numbers of a share such as `9/10` or `9 out of 10` that starts at `at`.
    fn share_at(&self, at: usize) -> Option<(u64, u64)> {
        let total = (at + 1..at + 4).map(|at| self.at(at)).find(|word| !word.is("out of"))?;
        let is_share = self.at(at + 1).gap.trim_ascii() == b"/" || self.at(at + 1).is("out of");
        let number = |word: Word| str::from_utf8(word.text).ok()?.parse().ok();
        number(self.at(at)).zip(number(total)).filter(|_| is_share)
    }

    /// The share that stands next to the word at `at`.
    pub fn share_of(&self, at: usize) -> Option<(u64, u64)> {
        let before = (at.saturating_sub(6)..at).filter(|&start| !(start + 2..=at).any(|at| self.at(at).follows(",;]")));
        before.chain([at + 1]).find_map(|start| self.share_at(start))
    }

    /// Whether the line says that more is to come, as `[2/5]` does.
    pub fn shows_progress(&self) -> bool {
        (0..self.len()).filter_map(|at| self.share_at(at)).any(|(done, total)| 0 < done && done < total)
    }

    /// Whether the line counts fewer passes than tests, or none.
    pub fn falls_short_of_passing(&self) -> bool {
        let falls_short = |at: usize| match self.share_of(at) {
            Some((passes, total)) => passes < total,
            None => self.at(at).is("passed") && self.count_of(at) == Some(Count::Zero),
        };
        (0..self.len()).any(|at| self.at(at).is("pass passed") && falls_short(at))
    }

    /// Whether the line gives an expected and an actual value that are not the same, as in `exp=3 got=4`.
    pub fn has_unequal_values(&self) -> bool {
        let value_at = |at: usize| {
            let text = self.at(at).text.to_ascii_lowercase();
            let sized = text.cut("'").and_then(|(_, digits)| digits.split_first());
            let (radix, digits) = sized.or(text.after("0x").map(|digits| (&b'h', digits))).unwrap_or((&b' ', &text));
            let is_value =
                !digits.is_empty() && digits.iter().all(|byte| byte.is_ascii_hexdigit() || b"xz_".contains(byte));
            // The same value may be printed in two radixes.
            let digits: Vec<u8> = digits.iter().copied().skip_while(|&digit| digit == b'0').collect();
            (is_value && !self.at(at + 1).follows("(=")).then_some((*radix, digits))
        };
        let value = |lists: &[&str]| {
            let is_label = |at: &usize| self.at(*at).parts().any(|part| lists.iter().any(|list| part.is(list)));
            (0..self.len()).filter(is_label).find_map(|at| {
                let is_filler = self.at(at + 1).is("value data result");
                value_at(at + 1 + usize::from(is_filler))
            })
        };
        let values = value(&[EXPECTED]).zip(value(&[ACTUAL]).or_else(|| value(&["read was result"])));
        values.is_some_and(|(expected, actual)| expected.0 == actual.0 && expected.1 != actual.1)
    }

    /// In the heading of a table of counts, how many columns from the right its failures stand.
    pub fn column_of_failures(&self) -> Option<usize> {
        let is_heading =
            self.has("pass passed passing") && self.all().iter().all(|word| !word.is_number() && !word.follows(":/"));
        let column =
            self.all().iter().rev().position(|word| word.is("fail failed failing failures") && word.is_in_new_column());
        column.filter(|_| is_heading)
    }
}

/// The count that a row has in the column so many from the right, if the line is such a row.
pub fn count_in_column(row: &[u8], column: usize) -> Option<u64> {
    let words = Words::of(row);
    let cells = words.all().get(words.len().checked_sub(column + 1)?..)?;
    cells.iter().all(Word::is_number).then(|| cells[0].text.count())?
}
