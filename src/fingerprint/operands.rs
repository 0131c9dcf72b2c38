//! Finds the two values that a message compares, in any wording and order, among whatever else it prints.

use super::tokens::{Token, TokenClass};

pub(super) const EXPECTED: &[&str] = &[
    "exp",
    "expect",
    "expects",
    "expected",
    "expecting",
    "want",
    "wants",
    "wanted",
    "should",
    "ref",
    "reference",
    "model",
    "pred",
    "predict",
    "predicts",
    "predicted",
    "gold",
    "golden",
    "mirror",
    "mirrored",
    "required",
    "instead",
    "correct",
    "desired",
    "need",
    "needed",
    "shadow",
];
pub(super) const ACTUAL: &[&str] = &[
    "act", "actual", "got", "get", "obs", "observed", "returned", "received", "recv", "rcvd", "saw", "seen", "found",
    "dut", "rtl", "but", "was", "have", "real", "hw",
];
/// These name the actual value only when no word of `ACTUAL` does.
const READ: &[&str] = &["read", "rdata", "rd", "is", "has", "holds", "out", "output", "result", "rx"];
const ADDRESSES: &[&str] = &[
    "addr", "address", "adr", "pc", "offset", "awaddr", "araddr", "paddr", "haddr", "waddr", "raddr", "ptr", "target",
];
/// A value after one of these words is a location or a time, not a compared value.
const LOCATION_WORDS: &[&str] = &[
    "at", "@", "#", "[", "id", "tag", "txn", "time", "t", "cycle", "cyc", "seed", "idx", "index", "beat", "port",
    "lane", "byte", "word", "line", "set", "way", "after", "of", "from", "to", "pkt", "packet", "frame", "sample",
    "item", "seq", "ch", "channel",
];
/// These words mark counts and tags, in which single bits mean nothing.
const QUANTITIES: &[&str] = &[
    "count", "cnt", "cycles", "length", "len", "size", "latency", "depth", "level", "credits", "tag", "id", "bytes",
    "beats", "items",
];
const COMPARATORS: &[&str] = &["!=", "!==", "/=", "==", "===", "vs", "vs.", "<>", "not", ",not", "versus", "s/b"];
/// How many words may stand between a keyword and its value.
const REACH: usize = 4;

#[derive(Default)]
pub struct Operands<'a> {
    /// Expected and actual, or in either order where the message does not say.
    pub pair: Option<[String; 2]>,
    /// The pair are addresses or counts.
    pub is_quantity: bool,
    pub values: Vec<&'a str>,
    pub address: Option<&'a str>,
}

/// A value, or a list of them, and the tokens around it that may describe it.
pub(super) struct Operand<'a, 't> {
    pub items: Vec<&'a str>,
    line: usize,
    pub before: &'t [Token<'a>],
    pub after: &'t [Token<'a>],
}

impl<'a> Operand<'a, '_> {
    pub fn label(&self) -> Option<&Token<'a>> {
        self.before.iter().rev().find(|token| !token.is_any(&["=", ":", "(", "{", "'", "\"", "<"]))
    }

    fn is_address(&self) -> bool {
        self.label().is_some_and(|label| {
            label.has_part(ADDRESSES) || label.is_any(&["at", "@"]) && self.items[0].len() > 2 && !self.is_time()
        })
    }

    pub fn is_time(&self) -> bool {
        self.items[0].ends_with('s')
            || self.after.first().is_some_and(|unit| unit.is_any(&["ns", "ps", "us", "fs", "ms"]))
    }

    fn is_location_or_time(&self) -> bool {
        let is_list = self.items.len() > 1;
        self.is_time()
            || self.is_address()
            || !is_list && self.label().is_some_and(|label| label.is_any(LOCATION_WORDS) || label.has_part(&["id"]))
    }

    /// Whether the words before it on its line, or a unit after it, make it an address or a count.
    fn is_quantity(&self) -> bool {
        let on_its_line = self.before.iter().rev().take_while(|token| token.line == self.line);
        let unit = self.after.first().filter(|unit| unit.is_any(&["cycles", "bytes", "beats", "items"]));
        on_its_line.chain(unit.filter(|_| self.after.get(1).is_none_or(|next| next.text != "="))).any(names_quantity)
    }

    /// How many words back one of `keywords` stands. In `0067 (predicted)` it follows, and counts as furthest.
    pub fn distance_to(&self, keywords: &[&str]) -> Option<usize> {
        let words = self.before.iter().rev().filter(|token| token.class == TokenClass::Word);
        let nearest = words
            .take(REACH)
            .enumerate()
            .find(|(_, word)| word.has_part(EXPECTED) || word.has_part(ACTUAL) || word.has_part(keywords));
        let mut trailing = self.after.iter().skip_while(|token| token.text == "(");
        let follows = trailing.next().is_some_and(|word| word.has_part(keywords))
            && trailing.next().is_none_or(|mark| mark.is_any(&[")", ",", ".", ";"]));
        nearest.filter(|(_, word)| word.has_part(keywords)).map(|(distance, _)| distance).or(follows.then_some(REACH))
    }

    /// A score for how differently the two values are printed.
    fn format_distance(&self, other: &Operand) -> usize {
        let prefix = |text: &'_ str| text.starts_with("0x") || text.contains(['\'', '"']);
        let (own, theirs) = (self.items[0], other.items[0]);
        let lists = (self.items.len() > 1) != (other.items.len() > 1);
        usize::from(prefix(own) != prefix(theirs)) * 2 + usize::from(own.len() != theirs.len()) + usize::from(lists) * 2
    }
}

fn names_quantity(word: &Token) -> bool {
    word.has_part(ADDRESSES) || word.has_part(QUANTITIES) || word.text.ends_with("cnt")
}

pub(super) fn operands<'a, 't>(tokens: &'t [Token<'a>]) -> Vec<Operand<'a, 't>> {
    let (mut found, mut start) = (Vec::<Operand>::new(), 0);
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.class == TokenClass::Value) {
        let (before, rest) = (&tokens[start..at], &tokens[at + 1..]);
        let after = &rest[..rest.iter().position(|token| token.class == TokenClass::Value).unwrap_or(rest.len())];
        let last = found.last_mut().filter(|last| last.before.last().is_none_or(|mark| mark.text != "#"));
        match (last, before) {
            (Some(list), [] | [Token { text: "," | ":" | "/", .. }])
                if !list.is_location_or_time() || before.is_empty() && list.items[0].len() == token.text.len() =>
            {
                list.items.push(token.text);
                list.after = after;
            }
            // `9 [0x9]` is one value written twice.
            (Some(same), [Token { text: "[" | "(", .. }])
                if after.first().is_some_and(|mark| mark.is_any(&["]", ")"])) =>
            {
                (same.items, same.after) = (vec![token.text], &after[1..]);
                start = at + 2;
                continue;
            }
            _ => found.push(Operand { items: vec![token.text], line: token.line, before, after }),
        }
        start = at + 1;
    }
    found
}

impl<'a> Operands<'a> {
    pub fn of(tokens: &[Token<'a>]) -> Operands<'a> {
        let all = operands(tokens);
        let compared = compared(&all);
        let is_compared = |at: usize| compared.is_some_and(|pair| pair.contains(&at));
        let address = all.iter().enumerate().find(|(at, operand)| operand.is_address() && !is_compared(*at));
        let mut found = Operands {
            values: all.iter().flat_map(|operand| operand.items.iter().copied()).collect(),
            address: address.map(|(_, operand)| operand.items[0]),
            ..Operands::default()
        };
        if let Some([expected, actual]) = compared.map(|pair| pair.map(|at| &all[at])) {
            found.pair = first_difference(&expected.items, &actual.items);
            // A message may also open with what it compares, as in `PC diverged after 9 steps`.
            let is_label =
                |word: &Token| all.iter().any(|operand| operand.label().is_some_and(|label| label.at == word.at));
            let mut subject =
                tokens.iter().filter(|token| token.class == TokenClass::Word).take(2).filter(|word| !is_label(word));
            found.is_quantity = expected.is_quantity() || actual.is_quantity() || subject.any(names_quantity);
        }
        found
    }
}

/// Lists of bytes are joined into 32-bit words, low byte first, so that they show the same error shape as a checker of
/// words. If every lane has a wrong byte, the bus is more likely one byte wide.
pub(super) fn first_difference(expected: &[&str], actual: &[&str]) -> Option<[String; 2]> {
    let differing = || (0..expected.len().min(actual.len())).filter(|&at| expected[at] != actual[at]);
    let first = differing().next()?;
    let lanes = differing().fold(0u8, |lanes, at| lanes | 1 << (at % 4));
    let word = |items: &[&str]| {
        let bytes = items[first - first % 4..]
            .iter()
            .take(4)
            .map(|item| item.rsplit(['x', 'h']).next().filter(|digits| digits.len() == 2));
        let bytes: Vec<&str> = bytes.rev().collect::<Option<_>>()?;
        Some(format!("0x{}", bytes.concat()))
    };
    let is_bytes = expected.len() == actual.len() && expected.len() >= 4 && lanes != 0b1111;
    let words = is_bytes.then(|| Some([word(expected)?, word(actual)?])).flatten();
    Some(words.unwrap_or_else(|| [expected[first].to_owned(), actual[first].to_owned()]))
}

/// The indices of the expected and the actual value.
pub(super) fn compared(all: &[Operand]) -> Option<[usize; 2]> {
    let nearest = |keywords: &[&str], beside: Option<usize>| {
        let marked = all.iter().enumerate().filter(|(at, _)| Some(*at) != beside).filter_map(|(at, operand)| {
            let distance = operand.distance_to(keywords)?;
            let format_distance = beside.map_or(0, |other| operand.format_distance(&all[other]));
            Some((distance > 0 && operand.is_location_or_time(), format_distance, distance, at))
        });
        marked.min().map(|(.., at)| at)
    };
    let plain = || (0..all.len()).filter(|&at| !all[at].is_location_or_time());
    let most_alike = |other: usize| {
        let candidates = plain().filter(|&at| at != other && all[at].format_distance(&all[other]) < 2);
        candidates.min_by_key(|&at| {
            (all[at].format_distance(&all[other]), all[at].distance_to(READ).is_none(), at.abs_diff(other))
        })
    };
    if let Some(expected) = nearest(EXPECTED, None) {
        return Some([expected, nearest(ACTUAL, Some(expected)).or_else(|| most_alike(expected))?]);
    }
    let is_comparison = |operand: &Operand| {
        let between: String = operand.before.iter().map(|token| token.text).collect();
        COMPARATORS.iter().any(|comparator| between.eq_ignore_ascii_case(comparator))
    };
    // In `a == b (9 vs 11)` the names of the operands look like values too.
    let comparisons = (1..all.len()).filter(|&at| is_comparison(&all[at]));
    if let Some(second) = comparisons.max_by_key(|&at| all[at].items[0].len()) {
        return Some([second - 1, second]);
    }
    // With no keyword at all, only two wide values of one format can be a pair.
    let is_wide = |&at: &usize| all[at].items[0].len() >= 4 || all[at].items.len() > 1;
    let actual = nearest(ACTUAL, None).or_else(|| plain().rfind(is_wide))?;
    most_alike(actual).filter(|&other| all[other].format_distance(&all[actual]) == 0).map(|other| [other, actual])
}
