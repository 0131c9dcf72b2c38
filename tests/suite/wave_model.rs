//! Random pairs of dumps, written in every awkward way, against a model that knows each value at each tick.

use std::fmt::Write;

use dvlens::compare::{Edge, MatchId, Pair, Policy, Probes, StateAtFailure, Unknowns};
use dvlens::io::{Progress, Source};
use dvlens::wave::{Value, Wave};
use proptest::prelude::*;
use proptest::test_runner::TestRng;

use crate::fst_writer::{self, Packing, Step, Variable};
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

impl Dice {
    /// Long enough for an index of several segments.
    fn long_run(&mut self) -> Run {
        let [mut run, _] = self.runs();
        for _ in 0..150 {
            let step = (run.end() + self.pick(&[0, 1, 1, 3]), self.actions(&run.shapes));
            run.steps.push(step);
        }
        run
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

    /// An FST marks the end of dumping with x alone. So it cannot do that for a text, nor hold a true x at that time.
    fn fit_for_fst(&mut self) {
        let (has_text, steps) = (self.shapes.contains(&Shape::Text), self.steps.clone());
        let is_stop = |action: &Action| matches!(action, Action::DumpOff);
        for (time, actions) in &mut self.steps {
            let stops = steps.iter().any(|step| step.0 == *time && step.1.iter().any(is_stop));
            actions.retain(|action| match action {
                Action::DumpOff => !has_text,
                Action::Write(_, value) => !(stops && value.has_x()),
            });
        }
    }

    /// The same dice give the same sections.
    fn fst(&self, dice: &mut Dice) -> Vec<u8> {
        let (mut variables, mut nets) = (Vec::new(), Vec::new());
        for (signal, shape) in self.shapes.iter().enumerate() {
            let pieces = match *shape {
                Shape::Bits(2) if dice.below(2) == 0 => {
                    vec![(fst_writer::REG, 1, " [1]"), (fst_writer::REG, 1, " [0]")]
                }
                Shape::Bits(width) => vec![(fst_writer::REG, width, "")],
                Shape::Real => vec![(fst_writer::REAL, 0, "")],
                Shape::Text => vec![(fst_writer::STRING, 0, "")],
                Shape::Event => vec![(fst_writer::EVENT, 1, "")],
            };
            nets.push(variables.len()..variables.len() + pieces.len());
            let variable = |(kind, width, select)| Variable { kind, width, name: format!("s{signal}{select}") };
            variables.extend(pieces.into_iter().map(variable));
        }
        let (packing, section_length) = (dice.pick(&[Packing::Zlib, Packing::Lz4]), dice.pick(&[2, 5, 5, 40]));
        let step = |(time, actions): &(u64, Vec<Action>)| {
            let mut step = Step { time: *time, starts_section: dice.below(section_length) == 0, ..Step::default() };
            for action in actions {
                match action {
                    Action::Write(signal, Value::Bits(digits)) if nets[*signal].len() > 1 => {
                        step.changes
                            .extend(nets[*signal].clone().zip(digits.chars().map(|digit| Value::Bits(digit.into()))));
                    }
                    Action::Write(signal, value) => step.changes.push((nets[*signal].start, value.clone())),
                    Action::DumpOff => {
                        let unknown =
                            |width| if width == 0 { Value::Real(f64::NAN) } else { Value::Bits("x".repeat(width)) };
                        step.changes.extend(variables.iter().map(|variable| unknown(variable.width)).enumerate());
                        step.stops_dumping = true;
                    }
                }
            }
            step
        };
        fst_writer::write(&variables, &self.steps.iter().map(step).collect::<Vec<_>>(), packing).concat()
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

fn check_pair(runs: &[Run; 2], files: &[Vec<u8>; 2], block_bytes: u64, at: Option<u64>) {
    let progress = &Progress::default();
    let [good, bad] = files
        .each_ref()
        .map(|file| Wave::with_block_size(Source::from_bytes("run", file.as_slice()), block_bytes, progress).unwrap());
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
        let [_, alone] = pair.signals(ids[signal]);
        for tick in at.into_iter().chain([until]).map(|tick| tick.min(until)) {
            assert_eq!(
                pair.bad().values_at(&[alone], tick, progress).unwrap(),
                values(tick)[1..],
                "s{signal} at {tick}"
            );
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
            true => (values(at), StateAtFailure::Open),
            false => (values(at), if at < difference.first { StateAtFailure::Later } else { StateAtFailure::Healed }),
        });
        assert_eq!(difference.at.clone().map(|moment| ([moment.good, moment.bad], moment.standing)), expected);
    }
    check_equal(&runs[1], comparison.equal, equal, 0..=until);
}

/// `agree` says that no recorded value differs. That is equal if dumping never stops, and never if a value is missing.
fn check_equal(bad: &Run, is_called_equal: bool, agree: bool, ticks: std::ops::RangeInclusive<u64>) {
    let has_gap = |signal| {
        let recorded: Vec<_> = ticks.clone().map(|tick| bad.value(signal, tick) != Value::NotRecorded).collect();
        !recorded.contains(&true) || !recorded.is_sorted()
    };
    let stops = bad.steps.iter().flat_map(|step| &step.1).any(|action| matches!(action, Action::DumpOff));
    if !agree || (0..bad.shapes.len()).any(has_gap) {
        assert!(!is_called_equal);
    } else if !stops && bad.shapes.iter().any(|&shape| shape != Shape::Event) {
        assert!(is_called_equal);
    }
}

#[derive(Debug)]
struct Lenience {
    edge: Option<Edge>,
    tolerance: u64,
    offset: i64,
    from: u64,
    to: u64,
    epsilon: f64,
    unknowns: Unknowns,
    unknowns_until: u64,
}

impl Lenience {
    fn drawn(dice: &mut Dice) -> Lenience {
        Lenience {
            edge: dice.pick(&[None, None, Some(Edge::Rising), Some(Edge::Falling), Some(Edge::Both)]),
            tolerance: dice.pick(&[0, 0, 2, 4]),
            offset: dice.pick(&[0, 0, 1, 3, -1, -4]),
            from: dice.pick(&[0, 0, 5]),
            to: dice.pick(&[99, 99, 17]),
            epsilon: dice.pick(&[0.0, 1e-6]),
            unknowns: dice.pick(&[Unknowns::Differs, Unknowns::Zero, Unknowns::Any]),
            unknowns_until: dice.pick(&[99, 12]),
        }
    }

    fn policy(&self) -> Policy {
        let stamp = |ticks: u64| ticks.to_string().parse().ok();
        Policy {
            clock: Some("tb.s0".to_owned()),
            edge: self.edge,
            tolerance: stamp(self.tolerance),
            offset: self.offset.to_string().parse().ok(),
            from: stamp(self.from),
            to: stamp(self.to),
            epsilon: Some(self.epsilon),
            unknowns: Some(self.unknowns),
            unknowns_until: self.unknowns_until.to_string().parse().ok(),
            ..Policy::default()
        }
    }

    fn agree(&self, values: &[Value; 2], tick: u64) -> bool {
        let unknown = |digit: char| "xzu".contains(digit) && tick < self.unknowns_until;
        let bits_agree = |(a, b): (char, char)| match self.unknowns {
            Unknowns::Differs => a == b,
            Unknowns::Zero => [a, b].iter().all(|&digit| digit == '0' || unknown(digit)) || a == b,
            Unknowns::Any => a == b || unknown(a) || unknown(b),
        };
        match values {
            [Value::Bits(a), Value::Bits(b)] => a.chars().zip(b.chars()).all(bits_agree),
            [Value::Real(a), Value::Real(b)] => (a - b).abs() <= self.epsilon,
            [a, b] => a == b,
        }
    }
}

/// Works tick by tick: finds each stretch that differs, and then asks whether it counts.
fn check_policy(runs: &[Run; 2], texts: &[String; 2], terms: &Lenience, block_bytes: u64, at: u64) {
    let progress = &Progress::default();
    let [good, bad] = texts.each_ref().map(|text| {
        Wave::with_block_size(Source::from_bytes("run.vcd", text.as_str()), block_bytes, progress).unwrap()
    });
    let pair = Pair::under(good, bad, &terms.policy(), progress).unwrap();
    let good_end = runs[0].end().saturating_add_signed(terms.offset);
    let (from, until) = (terms.from.max(terms.offset.max(0) as u64), good_end.min(runs[1].end()).min(terms.to));
    let is_edge = |tick: u64| match [tick - 1, tick].map(|tick| runs[1].value(0, tick).to_u64()) {
        [Some(0), Some(1)] => terms.edge != Some(Edge::Falling),
        [Some(1), Some(0)] => terms.edge != Some(Edge::Rising),
        _ => false,
    };
    let comparison = pair.compare_with(Probes { at: Some(at), cycle: pair.bad().find("tb.s0") }, progress);
    if terms.edge.is_some() && !(from + 1..=until).any(is_edge) {
        return assert!(comparison.is_err(), "no edge, so nothing was compared");
    }
    let (comparison, at) = (comparison.unwrap(), at.min(until));
    let ids: Vec<_> = (0..runs[0].shapes.len() as u32).map(MatchId).collect();
    let mut equal = good_end == runs[1].end() || terms.to == until;
    for (signal, track) in pair.tracks(&ids, progress).unwrap().iter().enumerate() {
        let values =
            |tick: u64| [runs[0].value(signal, tick.saturating_add_signed(-terms.offset)), runs[1].value(signal, tick)];
        let missing = |tick| values(tick).iter().filter(|value| **value == Value::NotRecorded).count();
        let differs = |tick| missing(tick) == 0 && !terms.agree(&values(tick), tick);
        let is_seen = |tick| differs(tick) && (terms.edge.is_none() || (tick < until && is_edge(tick + 1)));
        let (mut expected, mut next) = (Vec::new(), from);
        while let Some(seen) = (next..=until).find(|&tick| is_seen(tick)) {
            let start =
                (next..=seen).rev().take_while(|&tick| differs(tick) && values(tick) == values(seen)).last().unwrap();
            next = (seen..=until).find(|&tick| missing(tick) == 0 && !differs(tick)).unwrap_or(until + 1);
            expected.extend((next > until || next - start >= terms.tolerance).then_some(start..next));
        }
        assert_eq!(track.intervals, expected, "s{signal} under {terms:?}");
        assert!((from..=until).all(|tick| [track.good.value_at(tick), track.bad.value_at(tick)] == values(tick)));
        equal &= expected.is_empty() && !(from..=until).any(|tick| missing(tick) == 1);

        let found = comparison.differences.iter().find(|difference| difference.id == ids[signal]);
        assert_eq!(found.map(|found| found.first), expected.first().map(|first| first.start), "{terms:?}");
        let Some(found) = found else { continue };
        assert_eq!([found.good.clone(), found.bad.clone()], values(found.first));
        assert_eq!(found.healed, expected.last().map(|last| last.end).filter(|&end| end <= until));
        assert_eq!(found.first_cycle, runs[1].value(0, found.first).to_u64());
        let moment = found.at.clone().unwrap();
        assert_eq!(moment.standing == StateAtFailure::Open, expected.iter().any(|span| span.contains(&at)));
        assert!(at < from || [moment.good, moment.bad] == values(at));
    }
    assert_eq!(comparison.compared_until, until, "{terms:?}");
    check_equal(&runs[1], comparison.equal, equal, from..=until);
}

/// Shows that the test's writer and dvlens do not share a misreading of the format.
fn check_against_wellen(fst: &[u8]) {
    let progress = &Progress::default();
    let ours = Wave::from_source(Source::from_bytes("run.fst", fst), progress).unwrap();
    let mut theirs = wellen::simple::read_from_reader(std::io::Cursor::new(fst.to_vec())).unwrap();
    for signal in ours.signals() {
        let hierarchy = theirs.hierarchy();
        let var = &hierarchy[hierarchy.lookup_var(&["tb"], &ours.name(signal)[3..]).unwrap()];
        let (reference, is_event) = (var.signal_ref(), var.var_type() == wellen::VarType::Event);
        // wellen joins the bits of a split vector by rules of its own.
        if is_event || hierarchy.is_derived_signal(reference) {
            continue;
        }
        theirs.load_signals(&[reference]);
        let changes = theirs.get_signal(reference).unwrap().iter_changes();
        let settled: std::collections::BTreeMap<_, _> =
            changes.map(|(step, value)| (theirs.time_table()[step as usize], value)).collect();
        let trace = ours.traces(&[signal], progress).unwrap().remove(0);
        for tick in 0..=ours.end_time() {
            let expected = settled.range(..=tick).next_back().map(|(_, value)| match value {
                wellen::SignalValueRef::Real(number) => Value::Real(*number),
                wellen::SignalValueRef::String(text) => Value::Text((*text).to_owned()),
                bits => Value::Bits(bits.to_bit_string().unwrap()),
            });
            // wellen has no notion of a value that is not recorded.
            match trace.value_at(tick) {
                Value::NotRecorded => assert!(expected.is_none_or(|value| value.to_string().contains(['x', 'N']))),
                value => assert_eq!(Some(value), expected, "{} at {tick}", ours.name(signal)),
            }
        }
    }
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
        threads in prop::sample::select(vec![1, 2, 7]),
        at in prop::option::of(0u64..50),
    ) {
        let runs = Dice(content).runs();
        let text = |side: usize| runs[side].text(&mut Dice(layouts[if is_laid_out_alike { 0 } else { side }].clone()));
        let texts = [text(0), text(1)].map(String::into_bytes);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| check_pair(&runs, &texts, block_bytes, at));
    }

    #[test]
    fn a_policy_gives_the_comparison_and_the_tracks_that_the_model_says(
        content in dice(),
        block_bytes in prop::sample::select(vec![1, 33, 1 << 20]),
        at in 0u64..50,
    ) {
        let mut dice = Dice(content);
        let mut runs = dice.runs();
        // The first signal becomes a clock.
        for run in &mut runs {
            run.shapes[0] = Shape::Bits(1);
            for (time, actions) in &mut run.steps {
                actions.retain(|action| !matches!(action, Action::Write(0, _)));
                actions.push(Action::Write(0, Value::Bits((*time / 3 % 2).to_string())));
            }
        }
        let texts = runs.each_ref().map(|run| run.text(&mut dice));
        check_policy(&runs, &texts, &Lenience::drawn(&mut dice), block_bytes, at);
    }

    #[test]
    fn fsts_compare_as_the_model_says_with_each_other_and_with_vcd_however_they_are_cut_into_sections(
        content in dice(),
        layouts in [dice(), dice()],
        is_laid_out_alike in prop::bool::weighted(0.5),
        side_in_vcd in prop::option::weighted(0.25, 0usize..2),
        at in prop::option::of(0u64..50),
    ) {
        let mut runs = Dice(content).runs();
        runs.iter_mut().for_each(Run::fit_for_fst);
        let files = [0, 1].map(|side| {
            let dice = &mut Dice(layouts[if is_laid_out_alike { 0 } else { side }].clone());
            if side_in_vcd == Some(side) { runs[side].text(dice).into_bytes() } else { runs[side].fst(dice) }
        });
        check_pair(&runs, &files, 33, at);
        check_excerpt(&files, at.unwrap_or(0));
    }

    #[test]
    fn an_fst_reads_as_wellen_reads_it(content in dice()) {
        let mut dice = Dice(content);
        let [mut run, _] = dice.runs();
        run.fit_for_fst();
        check_against_wellen(&run.fst(&mut dice));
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

/// Reading that starts late gives the values that reading from the start does.
fn check_excerpt(files: &[Vec<u8>; 2], start: u64) {
    let progress = &Progress::default();
    let [good, bad] = files.clone().map(|file| Wave::from_source(Source::from_bytes("run", file), progress).unwrap());
    let pair = Pair::new(good, bad, None).unwrap();
    let ids: Vec<_> = (0..pair.signal_count() as u32).map(dvlens::compare::MatchId).collect();
    let reach =
        dvlens::compare::ExcerptRange { start, end: u64::MAX, witnesses: 0, anchors: &[start], changes: 1 << 20 };
    let excerpt = pair.excerpt(&ids, &[], reach, progress).unwrap();
    for (part, whole) in excerpt.tracks.iter().zip(pair.tracks(&ids, progress).unwrap()) {
        for time in excerpt.span().take(200) {
            let values = |track: &dvlens::compare::Track| {
                format!("{:?}", [&track.good, &track.bad].map(|trace| trace.value_at(time)))
            };
            assert_eq!(values(part), values(&whole), "at {time}, from {start}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn an_index_gives_what_the_plain_reader_does_also_when_the_file_has_grown(
        content in dice(),
        block_bytes in prop::sample::select(vec![1, 2, 7, 1 << 20]),
        cut in any::<prop::sample::Index>(),
        is_fst in prop::bool::weighted(0.25),
    ) {
        let mut dice = Dice(content);
        let mut run = dice.long_run();
        if is_fst {
            run.fit_for_fst();
        }
        let file = if is_fst { run.fst(&mut dice) } else { run.text(&mut dice).into_bytes() };
        let progress = &Progress::default();
        let open = |bytes: &[u8]| Wave::with_block_size(Source::from_bytes("run", bytes), block_bytes, progress);
        // The start of a file may lack its header, or end inside a comment that hides its last time.
        let earlier = open(&file[..cut.index(file.len())]).ok().filter(|wave| wave.build_index(None, progress).is_ok());
        let [plain, indexed] = [(); 2].map(|()| open(&file).unwrap());
        prop_assert!(earlier.as_ref().is_none_or(|earlier| indexed.continues(earlier)));
        indexed.build_index(earlier.as_ref(), progress).unwrap();
        check_index(plain, indexed, cut.index(run.end() as usize + 1) as u64);
    }
}

fn check_index(plain: Wave, indexed: Wave, start: u64) {
    let (progress, signals) = (&Progress::default(), plain.signals().collect::<Vec<_>>());
    assert!(indexed.is_indexed() && !plain.is_indexed());
    assert!(signals.iter().all(|&signal| indexed.find(&plain.name(signal).replace('.', "/")) == Some(signal)));
    assert_eq!(indexed.find("tb.s"), None);
    let [expected, traces] = [&plain, &indexed].map(|wave| wave.traces(&signals, progress).unwrap());
    assert_eq!(format!("{traces:?}"), format!("{expected:?}"));
    for tick in (start % 11..plain.end_time()).step_by(11).chain([plain.end_time()]) {
        let values: Vec<_> = expected.iter().map(|trace| trace.value_at(tick)).collect();
        assert_eq!(indexed.values_at(&signals, tick, progress).unwrap(), values, "at {tick}");
        for (&signal, whole) in signals.iter().zip(&expected) {
            let near = indexed.trace_near(signal, tick, progress).unwrap();
            assert!(near.covers.contains(&tick));
            for time in [near.covers.start, tick, (near.covers.end - 1).min(plain.end_time())] {
                let [found, wanted] = [&near.trace, whole]
                    .map(|trace| (trace.value_at(time), trace.times().iter().rfind(|&&change| change <= time)));
                assert_eq!(found, wanted, "at {time}, near {tick}");
            }
        }
    }
    // An excerpt is played in time order from its start.
    let pair = Pair::new(plain, indexed, None).unwrap();
    let ids: Vec<_> = (0..signals.len() as u32).map(MatchId).collect();
    let reach =
        dvlens::compare::ExcerptRange { start, end: u64::MAX, witnesses: 0, anchors: &[start], changes: 1 << 20 };
    let excerpt = pair.excerpt(&ids, &[], reach, progress).unwrap();
    for (track, whole) in excerpt.tracks.iter().zip(&expected) {
        for time in excerpt.span().take(300) {
            assert_eq!(track.bad.value_at(time), whole.value_at(time), "at {time}, from {start}");
        }
    }
}
