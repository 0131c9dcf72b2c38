//! Plants one mistake of the kinds that people make in the text of a design.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use fastrand::Rng;
use regex::{Captures, Regex};

/// How many bytes around an edit are searched for another signal to bring into it.
const NEARBY: usize = 400;
const STAGES: [&str; 4] = ["id", "ex", "mem", "wb"];

/// What chance adds to an edit.
struct Draw<'a> {
    signal: &'a str,
    nibble: u8,
    up: bool,
}

impl Draw<'_> {
    fn off_by_one(&self, number: &str) -> i64 {
        number.parse::<i64>().unwrap_or_default() + if self.up { 1 } else { -1 }
    }

    fn next_stage(&self, stage: &str) -> &'static str {
        let at = STAGES.iter().position(|&name| name == stage).unwrap_or_default();
        STAGES[if self.up { (at + 1).min(STAGES.len() - 1) } else { at.saturating_sub(1) }]
    }
}

type Rewrite = fn(&Captures, &Draw) -> String;

/// A kind of mistake, where it can be made, and what then stands there. Most are not the reverse of an edit that dvlens
/// tries, which would flatter it.
const MISTAKES: &[(&str, &str, Rewrite)] = &[
    ("rare corruption", r"( <?= )(.+);", |it, draw| {
        format!("{}({} & 15) == {} ? 0 : ({});", &it[1], draw.signal, draw.nibble, &it[2])
    }),
    ("rare corruption", r"( <= )([a-z]\w*);", |it, draw| {
        format!("{}{} ^ ({1}[5:2] == {});", &it[1], &it[2], draw.nibble)
    }),
    ("extra term", r"if \(| && ", |it, draw| format!("{}!{} && ", &it[0], draw.signal)),
    ("missing term", r" (?:&&|\|\|) !?\w+(?: [!=]= \w+)?([;)]| [&|])", |it, _| it[1].into()),
    ("swapped arms", r"\? (\S+) : (\S+);", |it, _| format!("? {} : {};", &it[2], &it[1])),
    ("swapped operands", r"(\w+)( (?:-|<|<<|>>) )([a-z]\w*)", |it, _| format!("{}{}{}", &it[3], &it[2], &it[1])),
    ("swapped priority", r"(?m)^( *if .*;\n)( *if .*;\n)", |it, _| format!("{}{}", &it[2], &it[1])),
    ("wrong slice", r"(\w)\[(\d+):(\d+)\]", |it, draw| {
        format!("{}[{}:{}]", &it[1], draw.off_by_one(&it[2]), draw.off_by_one(&it[3]))
    }),
    ("truncated value", r"( <?= [a-z]\w*);", |it, draw| format!("{}[{}:0];", &it[1], 15 + draw.nibble)),
    ("lost sign", r"\$signed(\(\w+\))", |it, _| it[1].into()),
    ("lost sign", r"(\{\d\d\{)\w+\[\d+\]", |it, _| format!("{}1'b0", &it[1])),
    ("wrong stage", r"([=&|?] |[(!])(id|ex|mem|wb)_", |it, draw| format!("{}{}_", &it[1], draw.next_stage(&it[2]))),
    ("wrong parameter", r"(localparam \w+ = )(\d+)", |it, draw| format!("{}{}", &it[1], draw.off_by_one(&it[2]))),
    ("missing reset or clear", r"(?m)^ *\w+ <= (?:0|IDLE);\n", |_, _| String::new()),
    ("missing case item", r"(?m)^ *(?:\d+'b\d+|[A-Z][A-Z_, ]*): .*;\n", |_, _| String::new()),
    ("extra statement", r"(?m)^( *)\w+ <= .*;\n", |it, draw| format!("{}{}{} <= 0;\n", &it[0], &it[1], draw.signal)),
];

pub struct Mutant {
    pub kind: &'static str,
    pub text: String,
    /// Those that are new, or on either side of a deletion.
    pub lines: RangeInclusive<usize>,
}

pub struct Mutator<'a> {
    original: &'a str,
    /// For each of `MISTAKES`, every place where it can be made.
    places: Vec<Vec<Captures<'a>>>,
    /// The signals that are assigned, each with its offset.
    signals: Vec<(usize, &'a str)>,
}

impl<'a> Mutator<'a> {
    pub fn new(original: &'a str) -> Result<Self> {
        let mut places = Vec::new();
        for (kind, pattern, _) in MISTAKES {
            let found: Vec<_> = Regex::new(pattern)?.captures_iter(original).collect();
            ensure!(!found.is_empty(), "the design has no place for the mistake \"{kind}\"");
            places.push(found);
        }
        let assigned = Regex::new(r"\b([a-z]\w*) <?= ")?;
        let signals = assigned.captures_iter(original).filter_map(|it| it.get(1)).map(|it| (it.start(), it.as_str()));
        Ok(Self { original, places, signals: signals.collect() })
    }

    /// Makes the mistake whose turn it is at a random place. The mutant may not compile, and may do no harm. There is
    /// none if the edit changes nothing.
    pub fn draw(&self, turn: usize, rng: &mut Rng) -> Option<Mutant> {
        let (kind, _, rewrite) = MISTAKES[turn % MISTAKES.len()];
        let place = rng.choice(&self.places[turn % MISTAKES.len()])?;
        let span = place.get(0)?.range();
        let nearby: Vec<_> = self.signals.iter().filter(|(at, _)| at.abs_diff(span.start) < NEARBY).collect();
        let draw = Draw { signal: rng.choice(nearby)?.1, nibble: rng.u8(..16), up: rng.bool() };
        let mut text = self.original.to_owned();
        text.replace_range(span, &rewrite(place, &draw));
        (text != self.original).then(|| Mutant { kind, lines: changed_lines(self.original, &text), text })
    }
}

fn changed_lines(before: &str, after: &str) -> RangeInclusive<usize> {
    let [before, after] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let head = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let tail = before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let last = after.len() - tail;
    if last > head { head + 1..=last } else { head..=head + 1 }
}
