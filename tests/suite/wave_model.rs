//! Random pairs of dumps, written in every awkward way, against a model that knows each value at each tick.

use std::fmt::Write;

use dvlens::diverge::{MatchId, Pair, Probes, Standing};
use dvlens::input::{Progress, Source};
use dvlens::wave::{Value, Wave};
use proptest::prelude::*;
use proptest::test_runner::TestRng;

use crate::support::seeded;

/// Ids that look like times, values and commands, and of every length that is looked up in its own way.
const IDS: [&str; 16] =
    ["!", "#", "$", "b", "#1", "#20", "b1", "r", "s!", "0", "1x", "$a", "~~~~", "n12345", "longer_than_8", "\"%"];

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Bits(usize),
    Real,
    Text,
    Event,
}

#[derive(Clone)]
enum Action {
    Write(usize, Value),
    DumpOff,
}

#[derive(Clone)]
struct Run {
    shapes: Vec<Shape>,
    /// Times never fall, but may repeat.
    steps: Vec<(u64, Vec<Action>)>,
}

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())]
    }

    fn value(&mut self, shape: Shape) -> Value {
        match shape {
            Shape::Bits(width) => {
                let alphabet = self.pick(&["01", "01", "01", "01", "0", "x", "01xz", "0uh"]).as_bytes();
                let (fill, filled) = (self.pick(b"000000xz"), self.pick(&[0, 0, width / 2, width - 1]));
                let digit = |index| char::from(if index < filled { fill } else { self.pick(alphabet) });
                Value::Bits((0..width).map(digit).collect())
            }
            Shape::Real => Value::Real(self.pick(&[0.0, 1.5, -2e-9])),
            Shape::Text => Value::Text(self.pick(&["", "IDLE", "#5", "$end"]).to_owned()),
            Shape::Event => Value::Bits("1".to_owned()),
        }
    }

    fn actions(&mut self, shapes: &[Shape]) -> Vec<Action> {
        let action = |dice: &mut Dice| match (dice.below(40), dice.below(shapes.len())) {
            (0, _) => Action::DumpOff,
            (_, signal) => Action::Write(signal, dice.value(shapes[signal])),
        };
        (0..self.below(4)).map(|_| action(self)).collect()
    }

    fn runs(&mut self) -> [Run; 2] {
        let shape = |dice: &mut Dice| match dice.below(12) {
            0 => Shape::Real,
            1 => Shape::Text,
            2 => Shape::Event,
            _ => Shape::Bits(dice.pick(&[1, 1, 1, 2, 3, 8, 9, 63, 64, 65, 130])),
        };
        let shapes: Vec<_> = (0..1 + self.below(6)).map(|_| shape(self)).collect();
        let mut time = 0;
        let step = |_| {
            time += self.pick(&[0, 1, 1, 3]);
            (time, self.actions(&shapes))
        };
        let good = Run { steps: (0..30).map(step).collect(), shapes: shapes.clone() };
        let mut bad = good.clone();
        for _ in 0..self.below(4) {
            let step = self.below(30).max(self.below(30));
            bad.steps[step].1 = self.actions(&shapes);
        }
        bad.steps.truncate(self.pick(&[30, 30, 30, 25]));
        [good, bad]
    }
}

impl Run {
    fn end(&self) -> u64 {
        self.steps.last().unwrap().0
    }

    fn value(&self, signal: usize, tick: u64) -> Value {
        let is_event = self.shapes[signal] == Shape::Event;
        let mut value = if is_event { Value::Bits("0".to_owned()) } else { Value::NotRecorded };
        let steps = self.steps.iter().filter(|step| if is_event { step.0 == tick } else { step.0 <= tick });
        for action in steps.flat_map(|step| &step.1) {
            match action {
                Action::Write(written, new) if *written == signal => value = new.clone(),
                Action::DumpOff if !is_event => value = Value::NotRecorded,
                _ => {}
            }
        }
        value
    }

    /// The same dice give the same text for as long as the runs are the same.
    fn text(&self, dice: &mut Dice) -> String {
        let (line_end, first_id) = (dice.pick(&["\n", "\n", "\r\n", " "]), dice.below(IDS.len()));
        let mut ids = (first_id..).map(|index| IDS[index % IDS.len()]);
        let mut text = "$timescale 1ns $end\n$scope module tb $end\n".to_owned();
        let mut nets = Vec::new();
        for (signal, shape) in self.shapes.iter().enumerate() {
            let pieces = match *shape {
                Shape::Bits(2) if dice.below(2) == 0 => vec![("wire 1", " [1]"), ("wire 1", " [0]")],
                Shape::Bits(_) => vec![("", "")],
                Shape::Real => vec![("real 1", "")],
                Shape::Text => vec![("string 0", "")],
                Shape::Event => vec![("event 1", "")],
            };
            nets.push(ids.by_ref().take(pieces.len()).collect::<Vec<_>>());
            for ((kind, select), id) in pieces.into_iter().zip(&nets[signal]) {
                match (kind, shape) {
                    ("", Shape::Bits(width)) => writeln!(text, "$var reg {width} {id} s{signal} $end").unwrap(),
                    _ => writeln!(text, "$var {kind} {id} s{signal}{select} $end").unwrap(),
                }
            }
        }
        text += "$upscope $end\n$enddefinitions $end\n";
        for (time, actions) in &self.steps {
            let mut lines = vec![format!("#{time}")];
            if dice.below(8) == 0 {
                lines.extend(
                    ["$comment", "#999", &format!("1{}", nets[0][0]), "$dumpoff b1", "#3", "$end"].map(String::from),
                );
            }
            for action in actions {
                match action {
                    Action::DumpOff => {
                        lines.push("$dumpoff".to_owned());
                        lines.extend(nets.iter().flatten().map(|id| format!("x{id}")));
                        lines.push("$end".to_owned());
                    }
                    Action::Write(signal, value) => lines.extend(changes(value, &nets[*signal], dice)),
                }
            }
            text.extend(lines.iter().flat_map(|line| [line, line_end]));
        }
        text
    }
}

fn changes(value: &Value, ids: &[&str], dice: &mut Dice) -> Vec<String> {
    let gap = dice.pick(&[" ", " ", " ", " ", "\n", " \t"]);
    match (value, ids) {
        (Value::Real(number), [id]) => vec![format!("r{number}{gap}{id}")],
        (Value::Text(text), [id]) => vec![format!("s{text}{gap}{id}")],
        (Value::Bits(digits), [id]) if digits.len() > 1 || dice.below(4) == 0 => {
            let mut digits = digits.as_str();
            let shortens = dice.below(3) > 0;
            while shortens && ["00", "01", "xx", "zz"].iter().any(|start| digits.starts_with(start)) {
                digits = &digits[1..];
            }
            let token = format!("b{digits}");
            vec![format!("{}{gap}{id}", if dice.below(8) == 0 { token.to_uppercase() } else { token })]
        }
        _ => value.bit_string().unwrap().chars().zip(ids).map(|(digit, id)| format!("{digit}{id}")).collect(),
    }
}

/// The intervals of difference, and whether the signal was ever recorded in one run alone.
fn expected_intervals([good, bad]: &[Run; 2], signal: usize, until: u64) -> (Vec<std::ops::Range<u64>>, bool) {
    let (mut intervals, mut is_open, mut is_one_sided) = (Vec::<std::ops::Range<u64>>::new(), false, false);
    for tick in 0..=until {
        let (ours, theirs) = (good.value(signal, tick), bad.value(signal, tick));
        let missing = [&ours, &theirs].iter().filter(|value| ***value == Value::NotRecorded).count();
        is_one_sided |= missing == 1;
        if missing == 0 && !std::mem::replace(&mut is_open, ours != theirs) && is_open {
            intervals.push(tick..tick);
        }
        if is_open {
            intervals.last_mut().unwrap().end = tick + 1;
        }
    }
    (intervals, is_one_sided)
}

fn check_pair(runs: &[Run; 2], texts: &[String; 2], block_bytes: u64, at: Option<u64>) {
    let progress = &Progress::default();
    let [good, bad] = texts.each_ref().map(|text| {
        Wave::with_block_size(Source::from_bytes("run.vcd", text.as_str()), block_bytes, progress).unwrap()
    });
    assert_eq!([good.end_time(), bad.end_time()], runs.each_ref().map(Run::end));
    let pair = Pair::new(good, bad, None).unwrap();
    let cycle = pair.bad().find("tb.s0");
    let comparison = pair.compare_with(Probes { at, cycle }, progress).unwrap();
    let until = runs[1].end();
    assert_eq!(comparison.compared_until, until);

    let ids: Vec<_> = (0..runs[0].shapes.len() as u32).map(MatchId).collect();
    let mut equal = runs[0].end() == until;
    for (signal, track) in pair.tracks(&ids, progress).unwrap().iter().enumerate() {
        let values = |tick| runs.each_ref().map(|run| run.value(signal, tick));
        for tick in 0..=until {
            assert_eq!([track.good.value_at(tick), track.bad.value_at(tick)], values(tick), "s{signal} at {tick}");
        }
        assert!((1..track.bad.times().len()).all(|index| track.bad.value(index) != track.bad.value(index - 1)));
        let (intervals, is_one_sided) = expected_intervals(runs, signal, until);
        assert_eq!(track.intervals, intervals);
        assert_eq!(comparison.unrecorded.iter().any(|gap| gap.id == ids[signal]), is_one_sided);
        equal &= intervals.is_empty() && !is_one_sided;

        let difference = comparison.differences.iter().find(|difference| difference.id == ids[signal]);
        assert_eq!(difference.map(|difference| difference.first), intervals.first().map(|first| first.start));
        let Some(difference) = difference else { continue };
        assert_eq!([difference.good.clone(), difference.bad.clone()], values(difference.first));
        assert_eq!(difference.healed, intervals.last().map(|last| last.end).filter(|&end| end <= until));
        let cycle_at = |tick| runs[1].value(0, tick).to_u64();
        assert_eq!(difference.first_cycle, cycle_at(difference.first));
        assert_eq!(difference.healed_cycle, difference.healed.and_then(cycle_at));
        let expected = at.map(|at| at.min(until)).map(|at| match intervals.iter().any(|span| span.contains(&at)) {
            true => (values(at), Standing::Open),
            false => (values(at), if at < difference.first { Standing::Later } else { Standing::Healed }),
        });
        assert_eq!(difference.at.clone().map(|moment| ([moment.good, moment.bad], moment.standing)), expected);
    }
    assert_eq!(comparison.equal, equal);
}

fn dice() -> impl Strategy<Value = TestRng> {
    Just(()).prop_perturb(|(), rng| rng)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_pair_compares_as_the_model_says_for_any_layout_block_size_and_thread_count(
        content in dice(),
        layouts in [dice(), dice()],
        is_laid_out_alike in prop::bool::weighted(0.6),
        block_bytes in prop::sample::select(vec![1, 7, 33, 200, 1 << 20]),
        threads in 1usize..4,
        at in prop::option::of(0u64..50),
    ) {
        let runs = Dice(content).runs();
        let text = |side: usize| runs[side].text(&mut Dice(layouts[if is_laid_out_alike { 0 } else { side }].clone()));
        let texts = [text(0), text(1)];
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| check_pair(&runs, &texts, block_bytes, at));
    }

    /// A damaged file may be refused or read, but in the same way however it is cut into blocks.
    #[test]
    fn damage_gives_the_same_outcome_for_any_block_size(
        content in dice(),
        place in any::<prop::sample::Index>(),
        damage in prop::sample::select(vec!["\0", "?", " ", "#", "#0 ", "b", " $comment ", " $dumpoff ", "$", "9"]),
        block_bytes in 1u64..60,
    ) {
        let mut dice = Dice(content);
        let mut text = dice.runs()[0].text(&mut dice);
        text.insert_str(place.index(text.len()), damage);
        let outcome = |block_bytes| {
            let progress = &Progress::default();
            let open = || Wave::with_block_size(Source::from_bytes("run.vcd", text.as_str()), block_bytes, progress);
            Pair::new(open()?, open()?, None)?.compare(progress).map(|comparison| comparison.equal)
        };
        prop_assert_eq!(outcome(block_bytes).unwrap_or(false), outcome(1 << 20).unwrap_or(false), "{}", text);
    }
}
