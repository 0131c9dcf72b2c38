//! Judges each failure word in a line, such as `error` or `timed out`, by the words around it.

use super::counts::{ACTUAL, Count, EXPECTED};
use super::words::{LINKS, NOT, Word, Words};
use crate::log::bytes::ByteParsing;
use crate::log::message::Severity;

/// After a failure word, these make it the name of a feature or a test.
const FEATURES: &str = "test tests testing case cases scenario scenarios check checks checking detection injection \
    handling handler recovery response responses flag flags bit bits status register reg code codes signal interrupt \
    irq counter value values limit threshold tolerance margin rate ratio analysis report summary log message messages \
    condition conditions state mode type mask enable enabled disabled tracking coverage correction correcting set is \
    of period setting clear cleared sequence seq path safe";
/// Before `error` or `timeout`, these make it the testbench's own finding and not a feature of the design.
pub const CHECKERS: &str = "data compare comparison check checker assertion assert scoreboard verification test tests \
    simulation sim testbench tb watchdog global syntax runtime internal fatal total with of result output value";
/// After a timeout or an error, these show that it has happened.
const HAPPENED: &str = "reached expired exceeded elapsed hit occurred occured returned";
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
    /// The line says what went wrong, which a closing `TEST FAILED` or a count of errors does not.
    pub has_cause: bool,
    /// The word is used as a severity label, as in `ERROR: …` or `[FAIL]`.
    pub is_label: bool,
    /// The word is the line's verdict, as in `FAIL …` or `TEST FAILED`.
    pub is_verdict: bool,
}

#[derive(Clone, Copy)]
pub enum Judgement {
    Harmless,
    Undecided,
    Failure(StatedFailure),
}

impl Judgement {
    fn or_worse(self, other: Judgement) -> Judgement {
        match (self, other) {
            (Judgement::Failure(first), Judgement::Failure(second)) => Judgement::Failure(StatedFailure {
                // `FAILED with 3 errors` is still a closing verdict.
                has_cause: first.has_cause || second.has_cause && !first.is_verdict,
                is_label: first.is_label || second.is_label,
                is_verdict: first.is_verdict || second.is_verdict,
                trouble: if second.trouble == Trouble::Fail { Trouble::Fail } else { first.trouble },
            }),
            (Judgement::Failure(_), _) | (_, Judgement::Harmless) => self,
            _ => other,
        }
    }
}

pub fn trouble_named(word: Word) -> Option<Trouble> {
    let list = match word.text.first()?.to_ascii_lowercase() {
        b'e' if word.starts_with("ex") => ("exceeded", Trouble::Other),
        b'e' => ("error errors err errs errored erro errm", Trouble::Error),
        b'f' if word.starts_with("fat") => ("fatal fatals", Trouble::Error),
        b'f' => ("fail fails failed failure failures failing", Trouble::Fail),
        b'm' => (
            "mismatch mismatches mismatched miscompare miscompares miscompared missmatch missmatches",
            Trouble::Mismatch,
        ),
        b't' => ("timeout timeouts timedout", Trouble::Timeout),
        b'n' if word.is_capitals() => ("ng nok", Trouble::Other),
        b'a' | b'c' | b'h' => ("aborted aborting corrupted critical hang hangs hung", Trouble::Other),
        b'd' => ("deadlock deadlocked differ differs", Trouble::Other),
        b'i' | b's' | b'u' => {
            ("incomplete incorrect incorrectly stuck unexpected unexpectedly unsuccessful", Trouble::Other)
        }
        b'v' | b'w' => ("violation violations violated wrong", Trouble::Other),
        _ => return None,
    };
    word.is(list.0).then_some(list.1)
}

/// A failure word, or a phrase such as `timed out`, together with its line.
pub struct FailureWord<'a, 'b> {
    pub words: &'b Words<'a>,
    pub trouble: Trouble,
    pub first: usize,
    pub last: usize,
}

impl Words<'_> {
    /// `severity` is that of the message whose text this is, if it is known to be one.
    pub fn judge_failure_words(&self, mut severity: Option<Severity>) -> Judgement {
        let (mut judgement, mut text_start) = (Judgement::Harmless, 0);
        for at in 0..self.len() {
            if let Some(lower) =
                self.severity_label(at).filter(|_| severity.is_none() && matches!(judgement, Judgement::Harmless))
            {
                (severity, text_start) = (Some(lower), at + 1);
            }
            let Some(failure_word) = self.failure_word_at(at) else { continue };
            judgement = judgement.or_worse(match severity {
                None => failure_word.judge(),
                Some(severity) => failure_word.judge_in_message(severity, text_start),
            });
        }
        let is_unequal =
            || severity.is_none() && !(0..self.len()).any(|at| self.is_pass(at)) && self.has_unequal_values();
        if matches!(judgement, Judgement::Harmless) && (is_unequal() || self.falls_short_of_passing()) {
            Judgement::Undecided
        } else {
            judgement
        }
    }

    /// The severity below error that the word at `at` gives the rest of the line, as in `[INFO]` or `DDR_WARNING:`.
    fn severity_label(&self, at: usize) -> Option<Severity> {
        let word = self.at(at);
        let name = word.parts().next_back().filter(|name| name.is(LOWER_SEVERITIES))?;
        // A block may be called `trace` or `tb_debug`.
        let is_plain = name.text == word.text && (!name.is("trace debug dbg") || self.at(at + 1).follows(":]"));
        let is_label = self.at(at + 1).follows(":]") || word.is_capitals() && self.modifier(at).is_none();
        let is_label = is_label && (is_plain || word.is_capitals() && !name.is("trace debug dbg"));
        is_label.then(|| if name.starts_with("warn") { Severity::Warning } else { Severity::Info })
    }

    fn failure_word_at(&self, at: usize) -> Option<FailureWord<'_, '_>> {
        let (word, next, third) = (self.at(at), self.at(at + 1), self.at(at + 2));
        let phrase = match next.gap {
            b" " | b"-" if word.is("time timed") && next.is("out") => Some((Trouble::Timeout, 1)),
            b"-" | b" " if word.is("mis miss") && next.starts_with("match") => Some((Trouble::Mismatch, 1)),
            b" " if word.is("watchdog") => [next, third]
                .iter()
                .position(|word| word.is("expired fired triggered"))
                .map(|at| (Trouble::Timeout, at + 1)),
            b" " if word.is("bad") && next.is("trap") => Some((Trouble::Fail, 1)),
            b" " if word.is(NOT) && next.is("match matched matching") => Some((Trouble::Mismatch, 1)),
            b" " if word.is(NOT) && next.is("pass passed") => Some((Trouble::Fail, 1)),
            b" " if word.is("not") && next.is("ok") && (self.opens_line(at) || third.is_number()) => {
                Some((Trouble::Fail, 1))
            }
            b" " if word.is("not") && next.is("all") => {
                self.all()[at..].iter().position(|word| word.is("pass passed")).map(|more| (Trouble::Fail, more))
            }
            b" " if word.is(NOT) && next.is("ok correct equal open complete completed finish finished") => {
                Some((Trouble::Other, 1))
            }
            b" " if word.is("unable") && next.is("to") => Some((Trouble::Other, 1)),
            b" " if word.is("test") && next.is("skipped") => Some((Trouble::Other, 1)),
            _ => None,
        };
        // In lower case and before a noun, `bad` nearly always describes stimulus.
        let is_bad = word.is("bad") && (!next.is_joined() || word.is_capitals());
        let (trouble, more) = phrase.or(is_bad.then_some((Trouble::Other, 0))).or_else(|| {
            let is_python = word.text == b"Traceback" && next.is("most")
                || word.text.len() > 9 && word.text.ends_with(b"Exception");
            Some((word.parts().rev().find_map(trouble_named).or(is_python.then_some(Trouble::Error))?, 0))
        })?;
        Some(FailureWord { words: self, trouble, first: at, last: at + more })
    }
}

impl<'a> FailureWord<'a, '_> {
    pub fn word(&self) -> Word<'a> {
        self.words.at(self.first)
    }

    pub fn next(&self) -> Word<'a> {
        self.words.at(self.last + 1)
    }

    fn failure(&self) -> Judgement {
        let (words, word, next) = (self.words, self.word(), self.next());
        let has_subject = self.trouble == Trouble::Fail && words.subject_of(self.first).is_some();
        let says_more = |at: usize| words.at(at).is_alphabetic() && words.failure_word_at(at).is_none();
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
        Judgement::Failure(StatedFailure { trouble: self.trouble, has_cause, is_label: self.is_label(), is_verdict })
    }

    /// A count says that something failed, but not what.
    fn counted_failure(&self) -> Judgement {
        let is_verdict = self.trouble == Trouble::Fail || self.words.opens_line(self.first);
        Judgement::Failure(StatedFailure { trouble: self.trouble, has_cause: false, is_label: true, is_verdict })
    }

    pub fn is_label(&self) -> bool {
        let (word, next) = (self.word(), self.next());
        let is_set_off = next.follows(":!@*]>") && !next.follows("=") && !next.gap.has("->") || next.gap.starts(" - ");
        word.is("traceback") || is_set_off && (word.is_capitals() || self.words.modifier(self.first).is_none())
    }

    /// Whether the next word makes this one an adjective, as in `error flag`.
    pub fn qualifies_next(&self) -> bool {
        let next = self.next();
        let is_key = self.words.at(self.last + 2).gap.trim_ascii() == b"=";
        next.is_joined() && next.is_alphabetic() && !next.is(LINKS) && !next.is_in_new_column() && !is_key
    }

    /// In a message of lower severity only a verdict counts: `TEST FAILED`, a count of failures, or `FAIL` as its first word.
    fn judge_in_message(&self, severity: Severity, text_start: usize) -> Judgement {
        let Judgement::Failure(failure) = self.judge() else { return Judgement::Harmless };
        let is_shouted_first =
            self.word().is_capitals() && (self.first == text_start || self.words.opens_line(self.first));
        let is_info = severity == Severity::Info;
        match self.trouble {
            Trouble::Fail if failure.is_verdict && (is_info || self.words.subject_of(self.first).is_some()) => {
                Judgement::Failure(failure)
            }
            Trouble::Fail
                if is_info && (is_shouted_first || self.word().is_capitals() && self.next().text.is_empty()) =>
            {
                Judgement::Failure(failure)
            }
            Trouble::Error if self.starts_a_simulators_message() => Judgement::Failure(failure),
            // A label, a count of errors or a watchdog's words.
            _ if is_info
                && (failure.is_verdict || failure.is_label && (self.first == text_start || !failure.has_cause)) =>
            {
                Judgement::Undecided
            }
            _ => Judgement::Harmless,
        }
    }

    /// As in `INFO: tick ERROR: dut.sv:28: overflow`, where a `$write` left its line open.
    fn starts_a_simulators_message(&self) -> bool {
        let words = self.words;
        let is_source_line =
            |at: usize| words.at(at).is("v sv svh") && words.at(at + 1).gap == b":" && words.at(at + 2).follows(":");
        self.word().is_capitals() && self.next().follows(":") && (self.last + 1..words.len()).any(is_source_line)
    }

    fn judge(&self) -> Judgement {
        let words = self.words;
        if self.is_in_name() || self.is_quoted_code() || self.is_heading_of_table() {
            return Judgement::Harmless;
        }
        if self.first == self.last && trouble_named(self.word()).is_none() && !self.word().is("bad") {
            return self.judge_as_name();
        }
        if let Some(judgement) = self.judge_if_negated() {
            return judgement;
        }
        match words.count_of(self.last) {
            Some(count) => self.judge_as_count(count),
            None if self.is_expected() || self.is_unknown_signal() => Judgement::Harmless,
            None if self.is_value() || words.line.trim_ascii_end().ends_with(b"(expected)") => Judgement::Undecided,
            None => self.judge_in_sentence(),
        }
    }

    /// For a word such as `TEST_FAILED`, `error_count` or `KeyError`.
    fn judge_as_name(&self) -> Judgement {
        let (words, word, next) = (self.words, self.word(), self.next());
        let is_counter = word
            .parts()
            .any(|part| part.is("count cnt num total n") || part.is_plural() && trouble_named(part).is_some());
        let ends_in_trouble = word.parts().next_back().is_some_and(|last| trouble_named(last).is_some());
        let is_exception = !word.text.contains(&b'_') && word.text[0].is_ascii_uppercase();
        // As in `sendingERROR: no ack`, where a `$write` left its line open.
        if next.gap.starts(": ")
            && !next.is_number()
            && !word.text.contains(&b'_')
            && word.parts().next_back().is_some_and(|last| last.text == b"ERROR")
        {
            return self.failure();
        }
        let is_shouted = word.is_capitals() && (ends_in_trouble || word.parts().any(|part| part.is("errm")));
        let is_severity = (is_exception || is_shouted) && self.trouble != Trouble::Other;
        match words.count_of(self.last) {
            Some(Count::Some)
                if is_counter && !word.parts().any(|part| part.is("exp expected max injected corrected")) =>
            {
                let is_of_checks = matches!(self.trouble, Trouble::Fail | Trouble::Mismatch);
                if is_of_checks { self.counted_failure() } else { Judgement::Undecided }
            }
            Some(_) => Judgement::Harmless,
            None if !is_severity || word.gap.has("=") || next.follows("=") || self.is_expected() => Judgement::Harmless,
            None if word.is("traceback") || self.trouble == Trouble::Fail && word.is_subject() => self.failure(),
            None if words.modifier(self.first).is_some() || self.is_value() => Judgement::Harmless,
            None if self.is_label() && next.is_alphabetic() && !words.is_pass(self.last + 1) => self.failure(),
            None if self.is_label()
                || next.is(LINKS)
                || words.opens_line(self.first) && word.is_capitals() && next.follows(".")
                || words.len() == 1 =>
            {
                Judgement::Undecided
            }
            None => Judgement::Harmless,
        }
    }

    fn judge_as_count(&self, count: Count) -> Judgement {
        let (words, word) = (self.words, self.word());
        let is_setting = self.next().follows("=") || self.next().is(FEATURES) && !self.next().is_subject();
        let modifier = words.modifier(self.first).filter(|word| !word.is(CHECKERS) && !word.is_plural());
        match (count, self.trouble) {
            (Count::Zero, _) => Judgement::Harmless,
            _ if self.is_planned_count() => Judgement::Harmless,
            (_, Trouble::Fail) if !word.is("fail failure") || word.is_capitals() || words.has("pass passed") => {
                self.counted_failure()
            }
            (Count::Measured, _) => Judgement::Harmless,
            (_, Trouble::Mismatch) if word.is_plural() || !self.next().follows("=") => self.counted_failure(),
            (_, Trouble::Error) if modifier.is_none() && (word.is_plural() || !is_setting) => {
                let is_count = word.is_plural() || !self.next().is_number() || word.is_capitals();
                if is_count { self.counted_failure() } else { Judgement::Undecided }
            }
            (_, Trouble::Timeout) if word.is_plural() && modifier.is_none() => self.counted_failure(),
            // A setting, or one of the signals that a monitor prints.
            (_, Trouble::Timeout) if is_setting || !word.is_capitals() => Judgement::Harmless,
            _ if !word.is_plural()
                && (modifier.is_some() || words.line.iter().filter(|&&byte| byte == b'=').count() > 1) =>
            {
                if self.trouble == Trouble::Error { Judgement::Harmless } else { Judgement::Undecided }
            }
            _ => Judgement::Undecided,
        }
    }

    fn judge_in_sentence(&self) -> Judgement {
        let (words, word, next) = (self.words, self.word(), self.next());
        let modifier = words.modifier(self.first);
        let is_shouted = word.is_capitals() && words.line.iter().any(u8::is_ascii_lowercase);
        let compares =
            (words.has(EXPECTED) || words.has("must should")) && (words.has(ACTUAL) || words.has("but read"));
        let is_verb =
            self.first < self.last && !word.is("time") || word.is("failed fails mismatched miscompared errored");
        let has_happened = words.all()[self.last + 1..].iter().any(|word| word.is(HAPPENED));
        // A setting, or the shell's command of that name.
        if word.is("timeout") && next.is_number() && !has_happened && !word.is_capitals() && !next.follows("@") {
            return if next.follows(":") { Judgement::Undecided } else { Judgement::Harmless };
        }
        if self.qualifies_next() && !(is_verb && (modifier.is_some() || !next.is_plural() && !self.is_title())) {
            let is_tag = word.is_capitals() && modifier.is_none() && (self.trouble == Trouble::Fail || is_shouted);
            let names_an_action = next.text.ends_with(b"ing") && modifier.is_none();
            return match self.trouble {
                _ if is_tag && !(next.is_capitals() && next.is(FEATURES)) || compares => self.failure(),
                Trouble::Fail if next.is_subject() => Judgement::Undecided,
                Trouble::Other if !self.is_title() && !next.is_subject() => Judgement::Undecided,
                Trouble::Timeout if has_happened && modifier.is_none() => self.failure(),
                _ if has_happened
                    || words.at(self.last + 2).is_number() && modifier.is_none() && self.trouble == Trouble::Error =>
                {
                    Judgement::Undecided
                }
                _ if next.is(FEATURES) || word.is("time") || self.is_title() => Judgement::Harmless,
                Trouble::Mismatch => self.failure(),
                Trouble::Error if names_an_action || word.is("fatal") => self.failure(),
                _ => Judgement::Undecided,
            };
        }
        // The name of a field, in a table of fields and values.
        if self.first == 0 && next.is_in_new_column() && word.text[0].is_ascii_lowercase() && !is_verb {
            return Judgement::Harmless;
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
                    Judgement::Harmless
                } else {
                    Judgement::Undecided
                }
            }
            Trouble::Fail if is_verb || word.is_capitals() => self.failure(),
            _ if self.is_title() && !is_shouted && !is_explained && !next.is(LINKS) => Judgement::Harmless,
            Trouble::Other if self.is_label() && word.is_capitals() && !word.is("incomplete") => self.failure(),
            Trouble::Other => Judgement::Undecided,
            Trouble::Mismatch => self.failure(),
            _ if is_own && (word.is_capitals() || !is_heading) || is_verb => self.failure(),
            _ => Judgement::Undecided,
        }
    }
}
