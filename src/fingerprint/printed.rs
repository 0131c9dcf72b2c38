//! What a message says about values: which it compares, and what it calls the others.

use super::operands::{ACTUAL, EXPECTED, Operand, Operands, compared, first_difference, operands};
use super::tokens::{Token, TokenClass, has_part, parts, tokens};
use super::{Symptom, hang, headline};

/// Words before a value that do not say what it is a value of.
const LINKS: &[&str] = &["is", "at", "of", "to", "be", "as", "for", "and", "with", "value", "not", "vs", "state"];
const EARLIER: &[&str] = &["was", "from", "old", "prev", "previous", "before"];
const LATER: &[&str] = &["now", "to", "new", "current", "cur"];
const SENT: &[&str] = &["wrote", "written", "sent", "stored", "pushed", "drove"];
const MOST_PAIRS: usize = 4;

/// Values are as printed. A name such as `IDLE` counts as one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PrintedPair {
    /// What the message calls this pair, if it prints several.
    pub subject: Option<String>,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub order: PairOrder,
}

/// How sure it is which of the two is the expected one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PairOrder {
    #[default]
    Stated,
    /// By custom the actual value is on the left of `==`.
    Customary,
    Open,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintedValue {
    /// The word before it. It may be empty.
    pub label: String,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct PrintedFacts {
    /// The values that should have been equal and are not.
    pub pairs: Vec<PrintedPair>,
    /// The other values, apart from times.
    pub values: Vec<PrintedValue>,
    /// The pairs are numbers of clock cycles, which no signal need hold.
    pub counts_cycles: bool,
    pub is_hang: bool,
}

impl PrintedFacts {
    pub fn of(symptom: &Symptom) -> PrintedFacts {
        let tokens = tokens(symptom.text);
        let is_hang = hang::is_hang(symptom, &headline(symptom.text).to_ascii_lowercase(), &Operands::of(&tokens));
        let (mut facts, mut rest) = (PrintedFacts { is_hang, ..PrintedFacts::default() }, operands(&tokens));
        rest.retain(|operand| !operand.is_time());
        if !facts.take_change(&mut rest) && !facts.take_namesakes(&mut rest) {
            facts.take_compared(&mut rest);
        }
        if facts.pairs.is_empty() {
            facts.pairs.extend(named_pair(&tokens));
        }
        if facts.pairs.is_empty() {
            facts.take_statement(&mut rest);
        }
        facts.values.extend(rest.iter().map(labelled));
        facts
    }

    /// A value that should have been held: `was 0x10, now 0x14`.
    fn take_change(&mut self, rest: &mut Vec<Operand>) -> bool {
        let is_after = |operand: &Operand, words| operand.label().is_some_and(|label| label.has_part(words));
        let is_change = |two: &[Operand]| is_after(&two[0], EARLIER) && is_after(&two[1], LATER);
        let has_expected = rest.iter().any(|operand| operand.distance_to(EXPECTED).is_some());
        let Some(at) = rest.windows(2).position(is_change).filter(|_| !has_expected) else { return false };
        self.add(&rest[at], &rest[at + 1], None, PairOrder::Stated);
        rest.drain(at..at + 2);
        true
    }

    /// Two records, field by field: `expected addr=4 data=7, got addr=4 data=9`, or `sum=3 exp_sum=4`.
    fn take_namesakes(&mut self, rest: &mut Vec<Operand>) -> bool {
        let side_of =
            |word: &Token| (word.has_part(EXPECTED) || word.has_part(ACTUAL)).then(|| word.has_part(EXPECTED));
        let (mut heading, mut fields) = (None, Vec::new());
        for operand in rest.iter() {
            let label = operand.label().filter(|label| label.class == TokenClass::Word);
            let leading = operand.before.iter().filter(|word| label.is_none_or(|label| label.at != word.at));
            heading = leading.rev().find_map(side_of).or(heading);
            fields.push((
                label.map(|label| field_name(label.text)).unwrap_or_default(),
                label.and_then(side_of).or(heading),
            ));
        }
        let mut taken = Vec::new();
        for (first, (name, side)) in fields.iter().enumerate().filter(|(_, (name, _))| !name.is_empty()) {
            let is_partner = |&second: &usize| fields[second].0 == *name && fields[second].1 != *side;
            let Some(second) = (first + 1..fields.len()).find(is_partner) else { continue };
            let is_expected = side.unwrap_or(fields[second].1 == Some(false));
            let [expected, actual] = if is_expected { [first, second] } else { [second, first] };
            self.add(&rest[expected], &rest[actual], Some(name.clone()), PairOrder::Stated);
            taken.extend([first, second]);
        }
        if self.pairs.is_empty() {
            self.values.clear();
            return false;
        }
        remove(rest, &taken);
        true
    }

    fn take_compared(&mut self, rest: &mut Vec<Operand>) {
        let says_expected = |operand: &Operand| operand.distance_to(EXPECTED).is_some();
        for round in 0..MOST_PAIRS {
            if round > 0 && !rest.iter().any(says_expected) {
                return;
            }
            let Some([expected, actual]) = compared(rest) else { break };
            let label =
                rest[actual].label().filter(|_| rest[actual].before.last().is_some_and(|mark| mark.text == "="));
            let subject = label.map(|label| field_name(label.text)).filter(|name| !name.is_empty());
            let is_sent = |at: usize| rest[at].before.iter().any(|word| word.is_any(SENT));
            let is_named = |at: usize| rest[at].before.last().is_some_and(|mark| mark.text == "=");
            let (pair, order) = match [expected, actual] {
                pair if says_expected(&rest[expected]) => (pair, PairOrder::Stated),
                [left, right] if is_compared(&rest[right]) => ([right, left], PairOrder::Customary),
                [one, other] if is_sent(one) != is_sent(other) => {
                    (if is_sent(one) { [one, other] } else { [other, one] }, PairOrder::Stated)
                }
                // Two values with names of their own, as in `addr=0x10fc data=0x0027`, are not compared.
                [one, other] if is_named(one) && is_named(other) => return,
                pair => (pair, PairOrder::Open),
            };
            self.add(&rest[pair[0]], &rest[pair[1]], subject, order);
            remove(rest, &pair);
        }
        let is_denied =
            |operand: &Operand| operand.before.iter().any(|word| word.is_any(&["not", "t", "no", "nothing"]));
        let alone = rest.iter().position(|operand| says_expected(operand) && !is_denied(operand));
        let Some(alone) = alone.filter(|_| self.pairs.is_empty()) else { return };
        let expected = rest.remove(alone);
        // In `went to 0x109c, should be 0x100c` the actual value looks like a place.
        match rest
            .iter()
            .rposition(|other| other.items[0].len() == expected.items[0].len() && other.items[0].len() >= 4)
        {
            Some(actual) => self.add(&expected, &rest.remove(actual), None, PairOrder::Stated),
            None => {
                self.pairs.push(PrintedPair { expected: Some(expected.items[0].to_owned()), ..PrintedPair::default() })
            }
        }
    }

    /// A value that is stated to be wrong, as in `tlast is 0`.
    fn take_statement(&mut self, rest: &mut Vec<Operand>) {
        let subject = |operand: &Operand| match operand.before {
            [.., name, verb] if verb.is_any(&["is", "was"]) && name.class == TokenClass::Word => {
                Some(name.text.to_lowercase())
            }
            _ => None,
        };
        if let Some(at) = rest.iter().position(|operand| subject(operand).is_some()) {
            let stated = rest.remove(at);
            self.pairs.push(PrintedPair {
                subject: subject(&stated),
                actual: Some(stated.items[0].to_owned()),
                ..PrintedPair::default()
            });
        }
    }

    fn add(&mut self, expected: &Operand, actual: &Operand, subject: Option<String>, order: PairOrder) {
        let Some(joined) = first_difference(&expected.items, &actual.items) else {
            return self.values.push(labelled(actual));
        };
        let is_cycles =
            |operand: &Operand| operand.after.first().is_some_and(|unit| unit.is_any(&["cycles", "clocks"]));
        self.counts_cycles |= is_cycles(expected) || is_cycles(actual);
        // A list of bytes may have come over a bus of bytes or of words.
        let differing = expected.items.iter().zip(&actual.items).find(|(one, other)| one != other);
        let item = differing.map(|(one, other)| [one.to_string(), other.to_string()]).filter(|item| *item != joined);
        for [expected, actual] in item.into_iter().chain([joined]) {
            let (expected, actual) = (Some(expected), Some(actual));
            self.pairs.push(PrintedPair { subject: subject.clone(), expected, actual, order });
        }
    }
}

/// Whether `==` or `!=` comes before it.
fn is_compared(operand: &Operand) -> bool {
    matches!(operand.before, [.., mark, _] if mark.is_any(&["=", "!", "/"]))
}

fn remove(rest: &mut Vec<Operand>, taken: &[usize]) {
    let mut positions = 0..;
    rest.retain(|_| positions.next().is_some_and(|at| !taken.contains(&at)));
}

fn labelled(operand: &Operand) -> PrintedValue {
    let label = operand.label().filter(|label| label.class == TokenClass::Word).map_or("", |label| label.text);
    PrintedValue { label: label.to_owned(), text: operand.items[0].to_owned() }
}

/// `sum` for `exp_sum`, and nothing for `expected`.
fn field_name(label: &str) -> String {
    let is_own = |part: &&str| ![EXPECTED, ACTUAL, LINKS].iter().any(|words| has_part(part, words));
    parts(label).filter(is_own).collect::<Vec<_>>().join("_").to_lowercase()
}

/// Names of states or opcodes, as in `expected IDLE, got BUSY`.
fn named_pair(tokens: &[Token]) -> Option<PrintedPair> {
    let words: Vec<_> = tokens.iter().filter(|token| token.class == TokenClass::Word).collect();
    let after = |keywords: &[&str]| {
        let mut starts = (0..words.len()).filter(|&at| words[at].is_any(keywords));
        starts.find_map(|at| {
            let name = words[at + 1..].iter().find(|word| !word.is_any(LINKS))?;
            (name.text.contains(char::is_uppercase) && !name.is_any(ACTUAL)).then(|| name.text.to_owned())
        })
    };
    let (expected, actual) = (after(EXPECTED)?, after(ACTUAL).or_else(|| after(&["is", "in", "state"])));
    let actual = actual.filter(|actual| *actual != expected);
    Some(PrintedPair { expected: Some(expected), actual, ..PrintedPair::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let facts = PrintedFacts::of(&Symptom { text, ..Symptom::default() });
        let pairs = facts.pairs.iter().map(|pair| {
            let [subject, expected, actual] =
                [&pair.subject, &pair.expected, &pair.actual].map(|it| it.as_deref().unwrap_or("-"));
            format!("{subject}:{expected}{}{actual}", if pair.order == PairOrder::Open { "|" } else { ">" })
        });
        let values = facts.values.iter().map(|value| format!("{}={}", value.label, value.text));
        pairs.chain(values).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn compared_values_are_told_from_the_others_in_any_wording() {
        for (text, facts) in [
            ("rdata mismatch: expected 0x5a, got 0xa5", "-:0x5a>0xa5"),
            (
                "store 6 data mismatch at addr=0x108c: expected=0xe0dd actual=0xff57",
                "-:0xe0dd>0xff57 store=6 addr=0x108c",
            ),
            ("expected addr=4 data=7, got addr=4 data=9", "data:7>9 addr=4"),
            ("sum=3 exp_sum=4", "sum:4>3"),
            ("sum=3 (exp 3) carry=1 (exp 0)", "carry:0>1 sum=3"),
            ("address changed while waiting, was 0x10 now 0x14", "-:0x10>0x14"),
            ("assert 3 == 5", "-:5>3"),
            ("reads back 0x00000000, wrote 0xb32f1b33", "-:0xb32f1b33>0x00000000"),
            ("store went to 0000109c, should be 0000100c", "-:0000100c>0000109c"),
            ("frame 3 is short: tlast is 0", "tlast:->0 frame=3"),
            ("unknown bits on bus, addr=0x000010fc data=0xxxxxxxxx", "addr=0x000010fc data=0xxxxxxxxx"),
            ("level should be 5", "-:5>-"),
            ("state is BUSY, expected IDLE", "-:IDLE>BUSY"),
        ] {
            assert_eq!(read(text), facts, "{text}");
        }
    }
}
