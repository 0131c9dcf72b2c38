//! Weighs each word of trouble in a line, such as `error` or `timed out`, by the words around it.

use super::counts::{ACTUAL, Count, EXPECTED};
use super::words::{LINKS, NOT, Word, Words};
use crate::log::bytes::Bytes;
use crate::log::message::Severity;

/// After a word of trouble, these make it the name of a feature or a test.
const FEATURES: &str = "test tests testing case cases scenario scenarios check checks checking detection injection \
    handling handler recovery response responses flag flags bit bits status register reg code codes signal interrupt \
    irq counter value values limit threshold tolerance margin rate ratio analysis report summary log message messages \
    condition conditions state mode type mask enable enabled disabled tracking coverage correction correcting set is \
    of period setting clear cleared sequence seq path safe";
/// Before `error` or `timeout`, these make it the testbench's own finding and not a feature of the design.
const CHECKERS: &str = "data compare comparison check checker assertion assert scoreboard verification test tests \
    simulation sim testbench tb watchdog global syntax runtime internal fatal total with of result output value";
/// Before a word of trouble in the same phrase, these show that it is planned or only possible.
const INTENTIONS: &str = "expect expected expecting should must may might will would can could if whether testing \
    checking verifying verify starting start running begin sending send generating generate forcing force setting \
    clearing clear enabling configuring simulating triggering inserting max maximum allowed corrected correctable";
/// Anywhere in the line, these show that the trouble was provoked.
const PROVOKED: &str = "inject injected injecting injection intentional intentionally deliberate deliberately \
    correctly properly successfully ignored";
/// A key whose value is the verdict, where `resp=ERROR` or `state: FAIL` is the design's data.
const DATA_KEYS: &str = "resp response hresp bresp rresp state kind type mode op opcode severity level sev action";
const LOWER_SEVERITIES: &str = "info information note debug dbg trace warning warn";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Error,
    Fail,
    Mismatch,
    Timeout,
    /// A word such as `wrong` or `violation`, which describes stimulus about as often as it reports a fault.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StatedFailure {
    pub trouble: Trouble,
    /// It says what went wrong, which a closing `TEST FAILED` or a count of errors does not.
    pub has_cause: bool,
    /// It stands as a severity does, as in `ERROR: …` or `[FAIL]`.
    pub is_label: bool,
    /// It is what the line is about, as in `FAIL …` or `TEST FAILED`.
    pub is_verdict: bool,
}

#[derive(Clone, Copy)]
pub enum Weight {
    Harmless,
    Undecided,
    Failure(StatedFailure),
}

impl Weight {
    fn or_worse(self, other: Weight) -> Weight {
        match (self, other) {
            (Weight::Failure(first), Weight::Failure(second)) => Weight::Failure(StatedFailure {
                // `FAILED with 3 errors` is still a closing verdict.
                has_cause: first.has_cause || second.has_cause && !first.is_verdict,
                is_label: first.is_label || second.is_label,
                is_verdict: first.is_verdict || second.is_verdict,
                ..first
            }),
            (Weight::Failure(_), _) | (_, Weight::Harmless) => self,
            _ => other,
        }
    }
}

fn trouble_named(word: Word) -> Option<Trouble> {
    let list = match word.text.first()?.to_ascii_lowercase() {
        b'e' => ("error errors err errs errored erro", Trouble::Error),
        b'f' if word.starts_with("fat") => ("fatal fatals", Trouble::Error),
        b'f' => ("fail fails failed failure failures failing", Trouble::Fail),
        b'm' => ("mismatch mismatches mismatched miscompare miscompares miscompared", Trouble::Mismatch),
        b't' => ("timeout timeouts timedout", Trouble::Timeout),
        b'n' if word.is_capitals() => ("ng nok", Trouble::Other),
        b'a' | b'c' | b'd' | b'h' => ("aborted aborting corrupted deadlock deadlocked hang hangs hung", Trouble::Other),
        b'i' | b's' | b'u' => ("incorrect incorrectly stuck unexpected unexpectedly unsuccessful", Trouble::Other),
        b'v' | b'w' => ("violation violations violated wrong", Trouble::Other),
        _ => return None,
    };
    word.is(list.0).then_some(list.1)
}

/// A word of trouble, or a phrase such as `timed out`, in its line.
struct Mention<'a, 'b> {
    words: &'b Words<'a>,
    trouble: Trouble,
    first: usize,
    last: usize,
}

impl Words<'_> {
    /// `severity` is that of the message whose text this is, if it is known to be one.
    pub fn weigh_trouble(&self, mut severity: Option<Severity>) -> Weight {
        let (mut weight, mut text_start) = (Weight::Harmless, 0);
        for at in 0..self.len() {
            if let Some(lower) =
                self.severity_label(at).filter(|_| severity.is_none() && matches!(weight, Weight::Harmless))
            {
                (severity, text_start) = (Some(lower), at + 1);
            }
            let Some(mention) = self.mention_at(at) else { continue };
            weight = weight.or_worse(match severity {
                None => mention.weight(),
                Some(severity) => mention.weight_in_message(severity, text_start),
            });
        }
        let is_unequal = || !(0..self.len()).any(|at| self.is_pass(at)) && self.has_unequal_values();
        if matches!(weight, Weight::Harmless) && severity.is_none() && is_unequal() {
            Weight::Undecided
        } else {
            weight
        }
    }

    /// The severity below error that the word at `at` gives the rest of the line, as in `[INFO]` or `DDR_WARNING:`.
    fn severity_label(&self, at: usize) -> Option<Severity> {
        let word = self.at(at);
        let name = word.parts().next_back().filter(|name| name.is(LOWER_SEVERITIES))?;
        let is_label = self.at(at + 1).follows(":]") || word.is_capitals() && self.modifier(at).is_none();
        is_label.then(|| if name.starts_with("warn") { Severity::Warning } else { Severity::Info })
    }

    fn mention_at(&self, at: usize) -> Option<Mention<'_, '_>> {
        let (word, next) = (self.at(at), self.at(at + 1));
        let phrase = match next.gap {
            b" " | b"-" if word.is("time timed") && next.is("out") => Some(Trouble::Timeout),
            b" " if word.is("watchdog") && next.is("expired fired triggered") => Some(Trouble::Timeout),
            b" " if word.is(NOT) && next.is("match matched matching") => Some(Trouble::Mismatch),
            b" " if word.is(NOT) && next.is("pass passed") => Some(Trouble::Fail),
            b" " if word.is("not") && next.is("ok correct equal") => Some(Trouble::Other),
            _ => None,
        };
        // Before a noun, this word nearly always describes stimulus.
        if word.is("bad") && !next.is_joined() {
            return Some(Mention { words: self, trouble: Trouble::Other, first: at, last: at });
        }
        let is_python = |end: &[u8]| word.text.len() > end.len() && word.text.ends_with(end);
        let trouble = phrase.or_else(|| word.parts().rev().find_map(trouble_named)).or_else(|| {
            let is_traceback = word.text == b"Traceback" && next.is("most");
            (is_traceback || is_python(b"Error") || is_python(b"Exception")).then_some(Trouble::Error)
        })?;
        Some(Mention { words: self, trouble, first: at, last: at + usize::from(phrase.is_some()) })
    }
}

impl<'a> Mention<'a, '_> {
    fn word(&self) -> Word<'a> {
        self.words.at(self.first)
    }

    fn next(&self) -> Word<'a> {
        self.words.at(self.last + 1)
    }

    fn failure(&self) -> Weight {
        let (words, word, next) = (self.words, self.word(), self.next());
        let has_subject = self.trouble == Trouble::Fail && words.subject_of(self.first).is_some();
        let says_more = |at: usize| words.at(at).is_alphabetic() && words.mention_at(at).is_none();
        let has_cause = match self.trouble {
            _ if word.is("traceback") => false,
            Trouble::Fail if has_subject => next.gap.starts_any(&[":", " -"]) && !next.text.is_empty(),
            Trouble::Fail | Trouble::Error => (0..words.len()).any(says_more),
            _ => true,
        };
        let is_shouted_first = word.is_capitals() && words.opens_line(self.first);
        let is_verdict = match self.trouble {
            Trouble::Fail => has_subject || is_shouted_first,
            Trouble::Mismatch => is_shouted_first && self.is_label(),
            Trouble::Timeout => is_shouted_first || words.modifier(self.first).is_some_and(|word| word.is_subject()),
            Trouble::Error | Trouble::Other => false,
        };
        Weight::Failure(StatedFailure { trouble: self.trouble, has_cause, is_label: self.is_label(), is_verdict })
    }

    /// A count says that something failed, but not what.
    fn counted_failure(&self) -> Weight {
        let is_verdict = self.trouble == Trouble::Fail || self.words.opens_line(self.first);
        Weight::Failure(StatedFailure { trouble: self.trouble, has_cause: false, is_label: true, is_verdict })
    }

    fn is_label(&self) -> bool {
        let (word, next) = (self.word(), self.next());
        let is_set_off = next.follows(":!@*]>") && !next.follows("=") && !next.gap.has("->") || next.gap.starts(" - ");
        word.is("traceback") || is_set_off && (word.is_capitals() || self.words.modifier(self.first).is_none())
    }

    /// Whether the next word makes this one an adjective, as in `error flag`.
    fn qualifies_next(&self) -> bool {
        let next = self.next();
        let is_key = self.words.at(self.last + 2).gap.trim_ascii().starts("=");
        next.is_joined() && next.is_alphabetic() && !next.is(LINKS) && !next.is_in_new_column() && !is_key
    }

    /// In a message of lower severity only a verdict counts: `TEST FAILED`, a count of failures, or `FAIL` as its first word.
    fn weight_in_message(&self, severity: Severity, text_start: usize) -> Weight {
        let Weight::Failure(failure) = self.weight() else { return Weight::Harmless };
        let is_shouted_first =
            self.word().is_capitals() && (self.first == text_start || self.words.opens_line(self.first));
        let is_info = severity == Severity::Info;
        match self.trouble {
            Trouble::Fail if failure.is_verdict && (is_info || self.words.subject_of(self.first).is_some()) => {
                Weight::Failure(failure)
            }
            Trouble::Fail if is_info && is_shouted_first => Weight::Failure(failure),
            Trouble::Error | Trouble::Mismatch if is_info && is_shouted_first && failure.is_label => Weight::Undecided,
            _ => Weight::Harmless,
        }
    }

    fn weight(&self) -> Weight {
        let words = self.words;
        if words.is_in_name(self.first)
            || words.is_in_name(self.last)
            || self.is_quoted_code()
            || self.is_heading_of_table()
        {
            return Weight::Harmless;
        }
        if self.first == self.last && trouble_named(self.word()).is_none() && !self.word().is("bad") {
            return self.weight_of_name();
        }
        if words.is_negated(self.first) {
            return Weight::Harmless;
        }
        match words.count_of(self.last) {
            Some(count) => self.weight_of_count(count),
            None if self.is_foreseen() => Weight::Harmless,
            None if self.is_value() => Weight::Undecided,
            None => self.weight_in_sentence(),
        }
    }

    /// For a word such as `TEST_FAILED`, `error_count` or `KeyError`.
    fn weight_of_name(&self) -> Weight {
        let (words, word, next) = (self.words, self.word(), self.next());
        let is_counter = word
            .parts()
            .any(|part| part.is("count cnt num total n") || part.is_plural() && trouble_named(part).is_some());
        let ends_in_trouble = word.parts().next_back().is_some_and(|last| trouble_named(last).is_some());
        let is_severity =
            !word.text.contains(&b'_') || word.is_capitals() && ends_in_trouble && self.trouble != Trouble::Other;
        match words.count_of(self.last) {
            Some(Count::Some) if is_counter && !word.parts().any(|part| part.is(INTENTIONS) || part.is("exp")) => {
                let is_of_checks = matches!(self.trouble, Trouble::Fail | Trouble::Mismatch);
                if is_of_checks { self.counted_failure() } else { Weight::Undecided }
            }
            Some(_) => Weight::Harmless,
            None if !is_severity || word.gap.has("=") || next.follows("=") || self.is_foreseen() => Weight::Harmless,
            None if word.is("traceback") || self.trouble == Trouble::Fail && word.is_subject() => self.failure(),
            None if words.modifier(self.first).is_some() || self.is_value() => Weight::Harmless,
            None if self.is_label() && next.is_alphabetic() && !words.is_pass(self.last + 1) => self.failure(),
            None if self.is_label() || next.is(LINKS) || words.len() == 1 => Weight::Undecided,
            None => Weight::Harmless,
        }
    }

    fn weight_of_count(&self, count: Count) -> Weight {
        let (words, word) = (self.words, self.word());
        let is_setting = self.next().follows("=") || self.next().is(FEATURES) && !self.next().is_subject();
        let modifier = words.modifier(self.first).filter(|word| !word.is(CHECKERS) && !word.is_plural());
        match (count, self.trouble) {
            (Count::Zero, _) => Weight::Harmless,
            _ if self.is_planned() => Weight::Harmless,
            (_, Trouble::Fail) if !word.is("fail failure") || word.is_capitals() || words.has("pass passed") => {
                self.counted_failure()
            }
            (Count::Measured, _) => Weight::Harmless,
            (_, Trouble::Mismatch) if word.is_plural() || !self.next().follows("=") => self.counted_failure(),
            (_, Trouble::Error) if modifier.is_none() && (word.is_plural() || !is_setting) => {
                let is_count = word.is_plural() || !self.next().is_number() || word.is_capitals();
                if is_count { self.counted_failure() } else { Weight::Undecided }
            }
            (_, Trouble::Timeout) if word.is_plural() && modifier.is_none() => self.counted_failure(),
            // A setting, or one of the signals that a monitor prints.
            (_, Trouble::Timeout) if is_setting || !word.is_capitals() => Weight::Harmless,
            _ if !word.is_plural()
                && (modifier.is_some() || words.line.iter().filter(|&&byte| byte == b'=').count() > 1) =>
            {
                if self.trouble == Trouble::Error { Weight::Harmless } else { Weight::Undecided }
            }
            _ => Weight::Undecided,
        }
    }

    fn weight_in_sentence(&self) -> Weight {
        let (words, word, next) = (self.words, self.word(), self.next());
        let modifier = words.modifier(self.first);
        let is_shouted = word.is_capitals() && words.line.iter().any(u8::is_ascii_lowercase);
        let compares =
            (words.has(EXPECTED) || words.has("must should")) && (words.has(ACTUAL) || words.has("but read"));
        let is_verb =
            self.first < self.last && !word.is("time") || word.is("failed fails mismatched miscompared errored");
        if self.qualifies_next() && !(is_verb && (modifier.is_some() || !next.is_plural() && !self.is_title())) {
            let is_tag = word.is_capitals() && modifier.is_none() && (self.trouble == Trouble::Fail || is_shouted);
            let names_an_action = next.text.ends_with(b"ing") && modifier.is_none();
            return match self.trouble {
                _ if is_tag && !(next.is_capitals() && next.is(FEATURES)) || compares => self.failure(),
                Trouble::Fail if next.is_subject() => Weight::Undecided,
                Trouble::Other if !self.is_title() && !next.is_subject() => Weight::Undecided,
                _ if next.is(FEATURES) || word.is("time") || self.is_title() => Weight::Harmless,
                Trouble::Mismatch => self.failure(),
                Trouble::Error if names_an_action || word.is("fatal") => self.failure(),
                _ => Weight::Undecided,
            };
        }
        // The name of a field, in a table of fields and values.
        if self.first == 0 && next.is_in_new_column() && word.text[0].is_ascii_lowercase() && !is_verb {
            return Weight::Harmless;
        }
        let is_explained = next.follows(":") && !words.at(self.last + 2).text.is_empty();
        let is_own = modifier.is_none_or(|word| word.is(CHECKERS)) || is_shouted || is_explained;
        let is_heading = next.text.is_empty() && next.follows(":");
        match self.trouble {
            _ if compares => self.failure(),
            _ if word.is_plural()
                && !is_verb
                && !next.is(LINKS)
                && modifier.is_none_or(|word| !word.is("with had")) =>
            {
                if self.is_title() {
                    Weight::Harmless
                } else {
                    Weight::Undecided
                }
            }
            Trouble::Fail if is_verb || word.is_capitals() => self.failure(),
            _ if self.is_title() && !is_shouted && !is_explained && !next.is(LINKS) => Weight::Harmless,
            Trouble::Other if self.is_label() && word.is_capitals() => self.failure(),
            Trouble::Other => Weight::Undecided,
            Trouble::Mismatch => self.failure(),
            _ if is_own && (word.is_capitals() || !is_heading) || is_verb => self.failure(),
            _ => Weight::Undecided,
        }
    }

    /// Whether it is the design's data, as in `resp=ERROR` or `state -> FAIL`.
    fn is_value(&self) -> bool {
        let (word, key) = (self.word(), self.words.before(self.first, 1));
        let is_data_key = key.parts().next_back().is_some_and(|name| name.is(DATA_KEYS));
        let is_assigned = word.gap.trim_ascii() == b"=" && !key.is_subject() && !key.is_number();
        let is_quoted = word.gap.ends_with(b"'") || word.gap.ends_with(b"\"");
        let ends_phrase = !self.next().follows(":") && !self.next().is("at");
        (is_data_key && !word.follows("]") || is_assigned || is_quoted && !key.is_subject()) && ends_phrase
    }

    /// Whether it stands in quoted source code: in a string, in a comment, or as a name in a statement.
    fn is_quoted_code(&self) -> bool {
        let follows = |marks: &[&str]| self.words.all()[..=self.first].iter().any(|word| word.gap.has_any(marks));
        let is_code = follows(&["// "]) || self.words.line.trim_ascii_end().ends_with(b";");
        follows(&["(\"", "( \""])
            || is_code && self.word().is("error err timeout") && !self.is_label() && !self.word().is_capitals()
    }

    /// Whether the line names the columns of a table.
    fn is_heading_of_table(&self) -> bool {
        let words = self.words;
        let columns = words.all().iter().skip(1).filter(|word| word.is_in_new_column()).count() + 1;
        let is_column_name = self.trouble != Trouble::Fail || words.has("pass passed passes passing");
        let is_last = self.next().text.is_empty() && self.word().is_capitals() && columns < 4;
        is_column_name
            && columns >= 3
            && !is_last
            && !self.is_label()
            && !words.line.iter().any(|byte| byte.is_ascii_digit() || *byte == b'=')
    }

    /// Whether the line is the title of a test, such as `Test 4: parity error`.
    fn is_title(&self) -> bool {
        let words = self.words;
        let is_test = |at: usize| {
            let word = words.at(at);
            let stem = Word {
                text: &word.text[..word.text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()],
                ..word
            };
            stem.is("test testcase tc case scenario phase step")
                && (stem.text.len() < word.text.len() || !words.at(at + 1).is_joined() || words.at(at + 1).is_number())
        };
        let has_name = words.modifier(self.first).is_some() || self.qualifies_next();
        has_name && (0..self.first).any(is_test)
    }

    fn is_planned(&self) -> bool {
        let words = self.words;
        let mut phrase =
            words.phrase_before(self.first).take_while(|word| !word.is_number() || self.word().is_plural());
        let is_denied = words.has(NOT);
        phrase.any(|word| word.is(INTENTIONS)) && !words.has("but got")
            || self.next().is("expected allowed corrected") && words.at(self.last + 2).text.is_empty()
            || !is_denied && words.has(PROVOKED) && !self.word().is("failed")
    }

    /// Whether the line shows that the trouble was wanted, or that the check of it passed.
    fn is_foreseen(&self) -> bool {
        let (words, word) = (self.words, self.word());
        let as_expected =
            (self.last + 1..words.len()).find(|&at| words.at(at).is("as") && words.at(at + 1).is("expected"));
        let is_severity =
            self.is_label() && words.modifier(self.first).is_none() || word.is("fail failed") && word.is_capitals();
        let passes = |at: usize| words.is_pass(at) && !words.before(at, 1).is(EXPECTED);
        if is_severity {
            let only_passes = passes(self.last + 1) && self.last + 2 == words.len() && self.trouble != Trouble::Fail;
            return as_expected == Some(self.last + 1)
                || only_passes
                || self.trouble != Trouble::Fail && (0..self.first).any(|at| passes(at) && words.opens_line(at));
        }
        let has_pass =
            if self.trouble == Trouble::Fail { words.opens_with_pass() } else { (0..words.len()).any(passes) };
        as_expected.is_some() && !words.has(NOT) || has_pass || self.is_planned()
    }
}
