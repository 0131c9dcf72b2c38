//! Plans, tapes and the check of a replay, with no simulator.

use std::fmt::Write;

use dvlens::base::recording::tape::{self, TapeChannel, TapeHeader, TapeReader, TapeWriter};
use dvlens::base::time::{Stamp, Time, Timescale};
use dvlens::base::vector::Vector;
use dvlens::io::{Progress, Source};
use dvlens::replay::{Link, LogicStates, Outcome, Plan, ReplayError, Script, TargetSimulation, check, verilog};
use dvlens::session::replaying::DraftPlan;
use dvlens::wave::Wave;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Scratch, seeded};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/replay");

/// A block with a clock of 10 ns and a reset of three cycles. `values` gives its input and output in each cycle.
pub fn dump(writer: &str, cycles: usize, values: impl Fn(usize) -> [String; 2]) -> String {
    let mut text = format!(
        "$version {writer} $end $timescale 1ns $end $scope module dut $end $var wire 1 c tick_i $end
$var wire 1 r run_i $end $var wire 8 a a_i [7:0] $end $var wire 8 q q_o [7:0] $end $upscope $end $enddefinitions $end\n"
    );
    for cycle in 0..cycles {
        let ([a, q], start, run) = (values(cycle), cycle * 10, u8::from(cycle >= 3));
        writeln!(text, "#{start}\n{}c\n{run}r\nb{a} a\nb{q} q\n#{}\n0c", u8::from(cycle > 0), start + 5).unwrap();
    }
    text + &format!("#{}\n", cycles * 10)
}

pub fn counting(cycle: usize) -> [String; 2] {
    [cycle.saturating_sub(5), cycle.saturating_sub(6)].map(|number| format!("{:b}", number % 256))
}

fn with_output(at: impl Fn(usize) -> bool, output: &str) -> impl Fn(usize) -> [String; 2] {
    move |cycle| if at(cycle) { [counting(cycle)[0].clone(), output.to_owned()] } else { counting(cycle) }
}

fn judged(recording: &str, replayed: &str) -> (i32, Value) {
    let scratch = Scratch::new();
    scratch.write("recording.vcd", recording);
    scratch.write("replayed.vcd", replayed);
    let outcome = scratch.run(&["replay", "check", "recording.vcd", "replayed.vcd", "--json"]);
    (outcome.status, serde_json::from_str(&outcome.stdout).unwrap_or(json!(outcome.stderr)))
}

fn outcome(recording: &str, replayed: &str) -> (i32, String) {
    let (status, report) = judged(recording, replayed);
    (status, report["outcome"].as_str().unwrap().to_owned())
}

#[test]
fn only_a_full_match_exits_0() {
    let (good, bad) = (dump("Icarus", 40, counting), dump("Icarus", 40, with_output(|cycle| cycle == 20, "11111111")));
    let lacking = |text: &str| text.replace("run_i", "other");
    assert_eq!(outcome(&good, &good), (0, "equivalent".into()));
    assert_eq!(outcome(&good, &bad), (1, "non-equivalent".into()));
    assert_eq!(outcome(&good, &lacking(&good)), (1, "equivalent-missing-signals".into()));
    assert_eq!(outcome(&good, &lacking(&bad)), (1, "non-equivalent-missing-signals".into()));
    let first = &judged(&good, &bad).1["departures"][0];
    assert_eq!(
        (&first["port"], &first["time_ns"], &first["replayed"]),
        (&json!("q_o"), &json!(200), &json!("11111111"))
    );
}

#[test]
fn a_replay_that_stops_early_or_compares_nothing_is_never_equivalent() {
    let (good, unknown) = (dump("Icarus", 40, counting), dump("Icarus", 40, with_output(|_| true, "x")));
    let (status, report) = judged(&good, &dump("Icarus", 39, counting));
    assert_eq!((status, &report["outcome"], &report["finished"]), (1, &json!("non-equivalent"), &json!(false)));
    assert_eq!(outcome(&unknown, &unknown).1, "non-equivalent");
    assert_eq!(outcome(&unknown, &dump("Verilator", 40, counting)).1, "non-equivalent");
    assert_eq!(outcome(&good, &good.replace("q_o", "other")).1, "non-equivalent-missing-signals");
}

#[test]
fn no_cut_of_a_replay_or_its_recording_hides_a_wrong_value() {
    let progress = &Progress::default();
    let open = |text: &str| Wave::from_source(Source::from_bytes("cut.vcd", text.as_bytes()), progress);
    let is_equivalent = |recording: &str, replayed: &str| {
        let DraftPlan { plan, wave, recorded_ports, .. } =
            DraftPlan::infer(open(recording)?, &Default::default(), progress)?;
        plan.validate(&wave)?;
        let verdict = check(&Script::new(&plan, &recorded_ports, progress)?, &mut open(replayed)?, None, progress)?;
        Ok::<_, ReplayError>((verdict.outcome() == Outcome::Equivalent).then_some(verdict.end))
    };
    let (good, bad) = (dump("Icarus", 12, counting), dump("Icarus", 12, with_output(|cycle| cycle == 9, "1010")));
    assert_eq!(is_equivalent(&good, &good).unwrap(), Some(Time::from_ns(120)));
    for length in 0..good.len() - 1 {
        assert!(!matches!(is_equivalent(&good, &good[..length]), Ok(Some(_))), "replay cut at {length}");
        // A cut between words leaves a whole recording of a shorter run.
        if let Ok(Some(end)) = is_equivalent(&good[..length], &bad) {
            assert!(end <= Time::from_ns(90), "recording cut at {length}");
        }
    }
}

#[test]
fn a_small_plan_that_asks_for_too_much_is_refused() {
    let scratch = Scratch::new();
    scratch.write("recording.vcd", dump("Icarus", 8000, counting));
    assert_eq!(scratch.run(&["replay", "plan", "recording.vcd", "--out", "plan.toml"]).status, 0);
    let plan = std::fs::read_to_string(scratch.path().join("plan.toml")).unwrap();
    let link = |kind: &str, fields: &str| format!("[[chain]]\nkind = '{kind}'\n{fields}\n");
    let wide = |n| format!("[[port]]\nname = 'w{n}'\ndirection = 'input'\nwidth = 1048576\ndrive = true\nhold = '0'\n");
    let patch = |n| format!("[[port.patch]]\nfrom = {n}\nto = {n}\nvalue = '0'\n");
    let patches = |count| wide(0).replace("1048576", "1") + &(0..count).map(patch).collect::<String>();
    for (more, limit) in [
        (link("idle", "cycles = 60000000").repeat(2), "100,000,000 idle and random cycles"),
        (link("idle", &format!("cycles = {}", i64::MAX)), "100,000,000 idle and random cycles"),
        (wide(0) + &link("random", "cycles = 30000\nseed = 1"), "4 GiB of values"),
        (patches(3000) + &link("window", "from = 0\nto = 80000").repeat(1000), "4 GiB of values"),
        (link("reset", "").repeat(10_001), "10,000 links"),
        (patches(10_001), "10,000 patches"),
        ((0..16).map(wide).collect(), "16,777,216 bits"),
    ] {
        scratch.write("large.toml", format!("{plan}\n{more}"));
        let refused = scratch.run(&["replay", "export", "large.toml"]);
        assert!(refused.status == 2 && refused.stderr.contains(&format!("limit of {limit}")), "{}", refused.stderr);
    }
    let late = scratch.run(&["replay", "plan", "plan.toml", "--from", "1ms"]);
    assert!(late.status == 2 && late.stderr.contains("there is no window from"), "{}", late.stderr);
}

#[test]
fn a_tape_that_declares_too_many_bits_is_refused() {
    // Channels of 2^20 bits, with no names and no steps.
    let tape = |count: u8| [&b"dvltape1\x01"[..], &[count], &b"\x80\x80\x40\x00".repeat(count.into()), &[0]].concat();
    assert_eq!([16, 17].map(|count| TapeReader::open(&tape(count)[..]).is_ok()), [true, false]);
}

#[test]
fn x_is_excused_only_where_a_simulator_lacks_it_or_before_the_reset() {
    let (icarus, verilator) = (dump("Icarus", 40, counting), dump("Generated by VerilatedVcd", 40, counting));
    let unknown =
        |cycles: std::ops::Range<usize>| dump("Icarus", 40, with_output(|cycle| cycles.contains(&cycle), "x"));
    assert_eq!(outcome(&unknown(20..22), &verilator).1, "equivalent");
    assert_eq!(outcome(&unknown(20..22), &icarus).1, "non-equivalent");
    assert_eq!(outcome(&unknown(0..1), &icarus).1, "equivalent");
    assert_eq!(outcome(&icarus, &unknown(0..1)).1, "non-equivalent");
    // The output is 0 until cycle 7.
    assert_eq!(outcome(&verilator, &unknown(0..7)).1, "equivalent");
    assert_eq!(outcome(&verilator, &unknown(0..8)).1, "non-equivalent");
    assert_eq!(outcome(&verilator, &unknown(5..6)).1, "non-equivalent");
}

#[test]
fn an_output_that_changes_at_the_last_time_is_compared_there() {
    let start = dump("Icarus", 40, counting);
    let ending_with = |output: &str| format!("{start}1c\nb{output} q\n");
    let outcomes = ["101", "110"].map(|replayed| outcome(&ending_with("101"), &(ending_with(replayed) + "#401\n")).1);
    assert_eq!(outcomes, ["equivalent", "non-equivalent"]);
    // The recorded run may have stopped before its registers took that edge.
    assert_eq!(outcome(&format!("{start}1c\n"), &(ending_with("110") + "#401\n")).1, "equivalent");
}

#[test]
fn an_x_that_the_reset_excused_is_compared_again_after_it() {
    let unknown_until_cycle_6 = dump("Icarus", 40, with_output(|cycle| cycle < 6, "x"));
    let (_, report) = judged(&unknown_until_cycle_6, &dump("Icarus", 40, counting));
    assert_eq!((&report["outcome"], &report["departures"][0]["time_ns"]), (&json!("non-equivalent"), &json!(30)));
}

#[test]
fn the_report_counts_cycles_and_a_made_up_cycle_is_not_compared() {
    let (scratch, good) = (Scratch::new(), dump("Icarus", 40, counting));
    scratch.write("recording.vcd", &good);
    let whole = scratch.run(&["replay", "check", "recording.vcd", "recording.vcd"]).stdout;
    assert!(whole.starts_with("equivalent: every output is as recorded, over 39 cycles\n"), "{whole}");

    scratch.run(&["replay", "plan", "recording.vcd", "--out", "plan.toml"]);
    let plan = std::fs::read_to_string(scratch.path().join("plan.toml")).unwrap();
    scratch.write("plan.toml", plan + "[[chain]]\nkind = 'reset'\n[[chain]]\nkind = 'idle'\ncycles = 20\n");
    scratch.write("idle.vcd", dump("Icarus", 40, |_| counting(0)));
    let report = scratch.json(&["replay", "check", "plan.toml", "idle.vcd"]);
    let fields = ["outcome", "cycles_compared", "cycles_played"].map(|field| &report[field]);
    assert_eq!(json!(fields), json!(["partly-compared", 5, 25]));
}

#[test]
fn a_wrong_width_or_a_gap_in_the_dump_is_refused() {
    let good = dump("Icarus", 40, counting);
    let (status, message) = judged(&good, &good.replace("8 q q_o [7:0]", "9 q q_o [8:0]"));
    assert!(
        status == 2 && message.to_string().contains("port q_o: its width is 8, but in replayed.vcd it is 9"),
        "{message}"
    );
    let off = good.replace("#205\n", "#202\n$dumpoff xc xr bx a bx q $end\n#204\n$dumpon 1c 1r b0 a b0 q $end\n#205\n");
    let (status, message) = judged(&off, &good);
    assert!(status == 2 && message.to_string().contains("dumping was off from 202 ns to 204 ns"), "{message}");
}

#[test]
fn a_clock_and_a_reset_are_found_without_their_names() {
    let scratch = Scratch::new();
    scratch.write("recording.vcd", dump("Icarus", 80, counting));
    let plan = scratch.json(&["replay", "plan", "recording.vcd"]);
    let roles: Vec<_> = plan["port"].as_array().unwrap().iter().map(|port| port["role"].as_str()).collect();
    assert_eq!(roles, [Some("clock"), Some("reset-low"), None, None]);
}

#[test]
fn amending_a_plan_on_the_command_line_keeps_its_comments() {
    let scratch = Scratch::new();
    scratch.write("recording.vcd", dump("Icarus", 80, counting));
    scratch.json(&["replay", "plan", "recording.vcd", "-o", "plan.toml"]);
    let read = || std::fs::read_to_string(scratch.path().join("plan.toml")).unwrap();
    scratch.write("plan.toml", read().replacen("[[port]]", "# bug 418\n[[port]]", 1));
    scratch.json(&["replay", "plan", "plan.toml", "--timing", "a*=after", "-o", "plan.toml"]);
    assert!(read().contains("# bug 418\n[[port]]") && read().contains("timing = \"after\""), "{}", read());
}

#[test]
fn a_plan_of_version_1_opens_whole_as_it_was_saved_and_as_an_editor_leaves_it() {
    let (scratch, text) = (Scratch::new(), std::fs::read_to_string(format!("{FIXTURES}/version-1.toml")).unwrap());
    let plan = Plan::load(&scratch.write("plan.toml", &text)).unwrap();
    plan.save(&scratch.path().join("again.toml")).unwrap();
    let tables = [&text, &std::fs::read_to_string(scratch.path().join("again.toml")).unwrap()];
    assert_eq!(tables[0].parse::<toml::Table>().unwrap(), tables[1].parse::<toml::Table>().unwrap());
    let edited = format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"));
    assert_eq!(Plan::load(&scratch.write("edited.toml", edited)).unwrap(), plan);
    for (wrong, message) in [
        ("version = 2", "plan.toml:2: this dvlens reads plans of version 1"),
        ("version = 1\nclock = 1", "plan.toml:3: unknown field `clock`"),
    ] {
        let error =
            Plan::load(&scratch.write("plan.toml", text.replace("version = 1", wrong))).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_plan_names_every_port_that_cannot_be_played() {
    let scratch = Scratch::new();
    scratch.write("recording.vcd", dump("Icarus", 40, counting));
    assert_eq!(scratch.run(&["replay", "plan", "recording.vcd", "--out", "plan.toml"]).status, 0);
    let plan = std::fs::read_to_string(scratch.path().join("plan.toml")).unwrap();
    scratch.write("plan.toml", plan.replace("dut.run_i", "dut.rnu_i").replacen("width = 8", "width = 7", 1));
    let outcome = scratch.run(&["replay", "export", "plan.toml"]);
    assert_eq!(outcome.status, 2);
    assert!(
        outcome.stderr.contains("port run_i: the recording has no signal dut.rnu_i; dut.run_i is close"),
        "{}",
        outcome.stderr
    );
    assert!(outcome.stderr.contains("port a_i: its width is 7, but that of dut.a_i is 8"), "{}", outcome.stderr);
}

fn vector(digits: &str) -> Vector {
    let mut value = Vector::unknown(digits.len() as u32);
    value.set_digits(digits.as_bytes());
    value
}

/// The value of `a_i` that each rising edge finds.
fn sampled(plan: &Plan, draft: &DraftPlan) -> Vec<u32> {
    let (mut bytes, mut found, mut was_high) = (Vec::new(), Vec::new(), false);
    let script = Script::new(plan, &draft.recorded_ports, &Progress::default()).unwrap();
    script.write_tape(TargetSimulation { states: LogicStates::Four, tick: Timescale::NANOSECOND }, &mut bytes).unwrap();
    let (_, mut tape) = TapeReader::open(&bytes[..]).unwrap();
    while tape.advance().unwrap() {
        let is_high = tape.values[0].level() == Some(true);
        if !std::mem::replace(&mut was_high, is_high) && is_high {
            assert_eq!((tape.time % 10, &tape.changed[..]), (0, &[0][..]));
            found.push(tape.values[2].words()[0][0]);
        }
    }
    found
}

#[test]
fn each_edge_of_a_chain_finds_what_an_edge_of_the_recording_found() {
    // Long enough that the recorded ports have seek points to start from.
    const CYCLES: u64 = 20_000;
    let scratch = Scratch::new();
    let path = scratch.write("recording.vcd", dump("Icarus", CYCLES as usize, counting));
    let draft = DraftPlan::open(&path, &Default::default(), &Progress::default()).unwrap();
    let stretches = prop::collection::vec((10..(CYCLES - 9) * 10, 0..60u64, 0..3u64), 1..6);
    proptest!(seeded(48), |(stretches in stretches)| {
        let (mut plan, mut expected) = (draft.plan.clone(), vec![0; 6]);
        plan.chain.push(Link::Reset {});
        for (from, length, idle) in stretches {
            let [first, last] = [from, from + length].map(|time| Stamp::Absolute(Time::from_ns(time)));
            plan.chain.extend([Link::Window { from: first, to: last }, Link::Idle { cycles: idle }]);
            expected.extend((from / 10..=(from + length) / 10).map(|cycle| cycle.saturating_sub(5) as u32 % 256));
            expected.extend((0..idle).map(|_| 0));
        }
        expected.pop();
        prop_assert_eq!(sampled(&plan, &draft), expected);
    });
    let random = |seed| {
        sampled(
            &{
                let mut plan = draft.plan.clone();
                plan.chain.push(Link::Random { cycles: 4, seed });
                plan
            },
            &draft,
        )
    };
    // The low bytes of SplitMix64's published first values for this seed.
    assert_eq!(
        random(1234567),
        [0, 6457827717110365317u64, 3203168211198807973, 9817491932198370423].map(|value| value as u8 as u32)
    );
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_tape_gives_back_what_was_written_and_any_damage_is_found(
        steps in prop::collection::vec((0..1000u64, "[01]", "[01xz]{33}", "[01]{70}"), 1..12),
        flipped: prop::sample::Index,
    ) {
        let channels = [1, 33, 70].map(|width| TapeChannel { name: format!("p{width}"), width }).to_vec();
        let header = TapeHeader { tick: Timescale::NANOSECOND, channels };
        let (mut writer, mut time, mut expected) = (TapeWriter::new(Vec::new(), &header).unwrap(), 0, Vec::new());
        for (delay, a, b, c) in steps {
            time += delay;
            [&a, &b, &c].into_iter().enumerate().for_each(|(channel, digits)| writer.set(channel, &vector(digits)));
            writer.step(time).unwrap();
            expected.push((time, vec![a, b, c]));
        }
        let mut bytes = writer.finish().unwrap();
        let (read, mut reader) = TapeReader::open(&bytes[..]).unwrap();
        let step = || reader.advance().unwrap().then(|| (reader.time, reader.values.iter().map(Vector::digits).collect()));
        prop_assert_eq!((read, std::iter::from_fn(step).collect::<Vec<_>>()), (header, expected));
        for length in 0..=bytes.len() {
            prop_assert_eq!(tape::verify(&bytes[..length], length as u64).is_ok(), length == bytes.len());
        }
        *flipped.get_mut(&mut bytes) ^= 0x10;
        prop_assert!(tape::verify(&bytes[..], bytes.len() as u64).is_err());
    }

    #[test]
    fn vectors_pack_side_by_side_and_their_literals_read_back(parts in prop::collection::vec("[01]{1,80}|[01xz]{1,80}", 1..6)) {
        let whole = parts.iter().rev().cloned().collect::<String>();
        let (mut words, mut offset) = (Vector::unknown(whole.len() as u32).words().to_vec(), 0);
        for value in parts.iter().map(|digits| vector(digits)) {
            value.write_into(&mut words, offset);
            offset += value.width();
            prop_assert_eq!(Vector::parse(&verilog::literal(&value), value.width()), Some(value));
        }
        prop_assert_eq!(words, vector(&whole).words().to_vec());
    }

    #[test]
    fn one_changed_value_is_found_at_its_time_in_any_timescale(cycle in 0..39usize, is_finer: bool) {
        let mut replayed = dump("Icarus", 40, with_output(|each| each == cycle, "11111111"));
        if is_finer {
            let finer = |line: &str| format!("{line}{}\n", if line.starts_with('#') { "000" } else { "" });
            replayed = replayed.replace("1ns", "1ps").lines().map(finer).collect();
        }
        let (_, report) = judged(&dump("Icarus", 40, counting), &replayed);
        prop_assert_eq!(report["departures"].as_array().unwrap().len(), 1);
        prop_assert_eq!(&report["departures"][0]["time_ns"], &json!(cycle * 10));
    }
}

#[test]
fn a_tape_for_a_coarser_simulation_warns_of_lost_precision() {
    let scratch = Scratch::new();
    let path = scratch.write("recording.vcd", dump("Icarus", 40, counting));
    let draft = DraftPlan::open(&path, &Default::default(), &Progress::default()).unwrap();
    let script = Script::new(&draft.plan, &draft.recorded_ports, &Progress::default()).unwrap();
    let warning = |tick: &str| {
        script.save_tape(
            TargetSimulation { states: LogicStates::Two, tick: tick.parse().unwrap() },
            &scratch.path().join("tape"),
        )
    };
    assert_eq!(warning("1fs").unwrap(), None);
    assert_eq!(warning("10ns").unwrap().unwrap(), "39 times of the recording had to be rounded to a precision of 10ns");
}
