//! The reasons why a failure word may not report a failure: it is a name, negated, expected, data or a title.

use super::counts::EXPECTED;
use super::trouble::{CHECKERS, FailureWord, Judgement, Trouble, trouble_named};
use super::words::{LINKS, NOT, Word};
use crate::log::bytes::ByteParsing;

/// Before a failure word in the same phrase, these show that the failure is only a possibility.
const MODALS: &str = "should must may might will would can could if whether";
/// Before a noun such as `error`, these show that a test is about it.
const ACTIVITIES: &str = "expect expecting testing checking verifying starting running sending generating forcing \
    setting clearing enabling configuring simulating triggering inserting inject injecting";
/// Anywhere in the line, these show that the test caused the error on purpose.
const PROVOKED: &str =
    "injected injection intentional intentionally deliberate deliberately correctly properly ignored";
/// Errors that a design is built to detect.
const DESIGN_ERRORS: &str = "parity framing frame crc ecc overrun overflow underflow bus decode slave access alignment";
/// A key whose value is the design's data, as in `resp=ERROR` or `state: FAIL`.
const DATA_KEYS: &str = "resp response hresp bresp rresp state kind type mode op opcode severity level sev action";

impl FailureWord<'_, '_> {
    pub fn is_in_name(&self) -> bool {
        let (word, next) = (self.word(), self.next());
        let is_finding = matches!(self.trouble, Trouble::Fail | Trouble::Mismatch) && !word.is("fail");
        // As in `Data-mismatch at 4` and `Test failed.See the log`.
        let is_in_sentence = is_finding
            && (word.gap == b"-" && next.gap != b"-" && next.gap != b"/"
                || word.gap == b" " && next.gap == b"." && word.is("failed"));
        // As in `Data mis-matched` and `error[E01]: bad data`.
        let is_whole = self.first < self.last && word.gap != b"-" && next.gap != b"-" && word.is("mis miss")
            || self.first == 0 && next.gap == b"[" && self.words.at(2).gap.starts_with(b"]:") && !next.is_number();
        !is_in_sentence && !is_whole && (self.words.is_in_name(self.first) || self.words.is_in_name(self.last))
    }

    /// `None` unless the word is negated, as in `no parity errors` or `did not fail`.
    pub fn judge_if_negated(&self) -> Option<Judgement> {
        let (words, word, next) = (self.words, self.word(), self.next());
        if next.is("free") && !next.follows(":,") {
            return Some(Judgement::Harmless);
        }
        // A test may have been waiting for the error that it did not see.
        if next.is(NOT) && next.is_joined() && words.at(self.last + 2).is("seen found detected reached observed raised")
        {
            return Some(Judgement::Undecided);
        }
        let phrase =
            words.phrase_before(self.first).take(4).take_while(|word| !word.is("so but then before after until due"));
        let mut denials =
            phrase.enumerate().filter(|(_, word)| word.is("no without zero none nothing") || word.is(NOT));
        let Some((distance, denial)) = denials.next() else {
            return self.continues_a_denial().then_some(Judgement::Harmless);
        };
        let is_verb = word.is("failed timed");
        let is_of_tests =
            words.phrase_before(self.first).take(distance).any(|word| word.is_subject() || word.is_plural());
        let is_noted = next.is("detected found seen observed reported occurred");
        match denial {
            _ if denial.is(NOT) => (distance == 0).then_some(Judgement::Harmless),
            _ if denial.is("zero") => word.is_plural().then_some(Judgement::Harmless),
            _ if distance == 0 || word.is_plural() || is_noted || is_verb && is_of_tests => Some(Judgement::Harmless),
            // In `No response timeout` the denial may belong to the word between.
            _ if is_verb || word.is_capitals() && !denial.is_capitals() => None,
            _ if self.trouble == Trouble::Error => Some(Judgement::Harmless),
            _ => Some(Judgement::Undecided),
        }
    }

    /// Whether an earlier negation covers this word too, as in `no errors, mismatches or timeouts`.
    fn continues_a_denial(&self) -> bool {
        let before = self.words.all()[..self.first].iter().rev();
        let mut others =
            before.skip_while(|word| word.is("or nor") || word.is_plural() && trouble_named(**word).is_some());
        self.word().is_plural() && others.next().is_some_and(|word| word.is("no without"))
    }

    /// Whether it is the design's data, as in `resp=ERROR` or `IDLE -> ERROR`.
    pub fn is_value(&self) -> bool {
        let (word, key) = (self.word(), self.words.before(self.first, 1));
        let is_data_key = key.parts().next_back().is_some_and(|name| name.is(DATA_KEYS));
        let is_assigned = word.gap.trim_ascii() == b"=" && !key.is_subject() && !key.is_number();
        let is_next_state = word.gap.has("->") && self.trouble != Trouble::Fail && key.is_capitals();
        let is_quoted = word.gap.ends_with(b"'") || word.gap.ends_with(b"\"");
        let ends_phrase = !self.next().follows(":") && !self.next().is("at");
        (is_data_key && !word.follows("]") || is_assigned || is_next_state || is_quoted && !key.is_subject())
            && ends_phrase
    }

    /// Whether it is one of the signals that a monitor prints, and has no value yet, as in `clk=0 ERROR=x`.
    pub fn is_unknown_signal(&self) -> bool {
        let value = self.next();
        value.gap.trim_ascii() == b"="
            && !value.text.is_empty()
            && value.text.iter().all(|digit| b"xzXZ".contains(digit))
            && self.words.line.iter().filter(|&&byte| byte == b'=').count() > 1
    }

    /// Whether it stands in quoted source code or an echoed command: in a string, in a comment, or as a name.
    pub fn is_quoted_code(&self) -> bool {
        let (words, word) = (self.words, self.word());
        let gaps = || words.all()[..=self.first].iter().map(|word| word.gap);
        let quotes = gaps().flatten().filter(|&&byte| byte == b'"').count();
        let is_in_string = quotes % 2 == 1 && gaps().any(|gap| gap.has_any(&["(\"", "( \""]));
        let is_statement =
            words.line.trim_ascii_end().ends_with(b";") && words.has("logic wire reg input output assign if");
        let is_identifier = word.is("error err timeout") && !self.is_label() && !word.is_capitals();
        is_in_string
            || is_identifier && (is_statement || gaps().any(|gap| gap.has("// ")))
            || words.phrase_before(self.first).any(|word| word.text == b"echo" && word.gap.has_any(&["||", "&&"]))
    }

    /// Whether the line names the columns of a table.
    pub fn is_heading_of_table(&self) -> bool {
        let words = self.words;
        let columns = words.all().iter().skip(1).filter(|word| word.is_in_new_column()).count() + 1;
        let is_column_name = self.trouble != Trouble::Fail || words.has("pass passed passes passing");
        // A row ends in its verdict, where a heading has each word in the style of its first.
        let is_like_first = self.word().text[0].is_ascii_uppercase() && words.at(0).text[0].is_ascii_uppercase();
        let may_be_verdict = self.next().text.is_empty()
            && (!is_like_first || self.word().is_capitals() && columns < 4 && self.trouble != Trouble::Fail);
        is_column_name
            && columns >= 3
            && !may_be_verdict
            && !self.is_label()
            && !words.line.iter().any(|byte| byte.is_ascii_digit() || *byte == b'=')
    }

    /// Whether the line is the title of a test, such as `Test 4: parity error`.
    pub fn is_title(&self) -> bool {
        let words = self.words;
        let is_test = |at: usize| {
            let (word, next) = (words.at(at), words.at(at + 1));
            let letters = word.text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
            Word { text: &word.text[..letters], ..word }.is("test testcase tc case scenario phase step")
                && (letters < word.text.len() || !next.is_joined() || next.is_number())
        };
        let is_of_design = words.modifier(self.first).is_some_and(|word| word.is(DESIGN_ERRORS));
        self.trouble != Trouble::Mismatch && (is_of_design || self.qualifies_next()) && (0..self.first).any(is_test)
    }

    /// Whether it counts errors that were wanted, as in `expected errors: 3` or `2 errors injected`.
    pub fn is_planned_count(&self) -> bool {
        let planned = "expected injected corrected correctable allowed max maximum";
        self.words.phrase_before(self.first).take(2).any(|word| word.is(planned))
            || self.next().is(planned) && self.next().is_joined()
    }

    fn is_planned(&self) -> bool {
        let (words, next) = (self.words, self.next());
        let phrase = || words.phrase_before(self.first).take_while(|word| !word.is_number());
        let is_noun = matches!(self.trouble, Trouble::Error | Trouble::Timeout) && self.first == self.last
            || self.word().is("failure failures violation");
        let is_of_checker = words.modifier(self.first).is_some_and(|word| word.is(CHECKERS));
        let is_about = is_noun && !is_of_checker && !next.is("at") && phrase().any(|word| word.is(ACTIVITIES));
        // As in `Send a bad frame (wrong parity)`.
        let describes_stimulus = self.trouble == Trouble::Other
            && self.qualifies_next()
            && words.at(0).is("send sending drive driving inject injecting")
            && !words.line.contains(&b':');
        phrase().any(|word| word.is(MODALS)) && !self.word().is("failed") && !words.has("but got")
            || describes_stimulus
            || is_about
            || self.qualifies_next() && phrase().any(|word| word.is(ACTIVITIES))
            || is_noun
                && words.modifier(self.first).is_some_and(|word| word.is("expected"))
                && !words.has("but")
                && !words.has(NOT)
            || next.is("expected") && words.at(self.last + 2).text.is_empty()
            || !words.has(NOT) && words.has(PROVOKED) && !self.word().is("failed")
    }

    /// Whether the line shows that the error was expected, or that the check for it passed.
    pub fn is_expected(&self) -> bool {
        let (words, word) = (self.words, self.word());
        let as_expected =
            (self.last + 1..words.len()).find(|&at| words.at(at).is("as") && words.at(at + 1).is("expected"));
        let is_severity =
            self.is_label() && words.modifier(self.first).is_none() || word.is("fail failed") && word.is_capitals();
        let passes = |at: usize| words.is_pass(at) && !words.at(at).is("ok") && !words.before(at, 1).is(EXPECTED);
        if is_severity {
            let only_passes = passes(self.last + 1) && self.last + 2 == words.len();
            return as_expected == Some(self.last + 1)
                || self.trouble != Trouble::Fail
                    && (only_passes || words.opens_with_pass() && !words.opens_line(self.first));
        }
        // `Write passed, read mismatch` is about two checks, and `Parity error test: PASSED` about one.
        let ends_in_pass =
            self.trouble != Trouble::Fail && !self.next().is(LINKS) && (self.last + 1..words.len()).any(passes);
        let is_behind_label =
            words.opens_with_pass() && !words.all()[..=self.first].iter().any(|word| word.follows(",;"));
        let passes_anyway = self.trouble == Trouble::Error && words.has("detected") && (0..words.len()).any(passes);
        as_expected.is_some() && !words.has(NOT)
            || ends_in_pass
            || is_behind_label
            || passes_anyway
            || self.is_planned()
    }
}
