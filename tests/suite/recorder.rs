//! A recording, with its clocks as comments, reads back as exactly what was sampled.

use dvlens::base::recording::bench::{RecordedBench, RecordedPort};
use dvlens::base::recording::recorder::{Clocks, Recorder};
use dvlens::base::time::Timescale;
use dvlens::base::vector::Vector;
use dvlens::io::{Progress, Source};
use dvlens::wave::{Direction, Wave};
use proptest::prelude::*;

use crate::support::{Scratch, seeded};

const PORTS: [(&str, &str, u32); 5] = [
    ("clk", "input", 1),
    ("bus.data", "input", 37),
    ("slow", "input", 1),
    ("lanes[1]", "output", 1),
    ("pad", "inout", 3),
];

/// A time, a port, and its digits.
type Change = (u64, usize, String);

fn record(changes: &[Change], end: u64, clocks: Clocks) -> Vec<u8> {
    let port = |&(name, direction, width): &(&str, &str, u32)| RecordedPort {
        name: name.into(),
        direction: Direction::named(direction.as_bytes()).unwrap(),
        width,
        connection: format!("tb.{name} $end"),
    };
    let mut text = Vec::new();
    let [simulator, instance, module] = ["Icarus", "tb.dut", "block"].map(String::from);
    let bench = RecordedBench {
        simulator,
        tick: Timescale::NANOSECOND,
        instance,
        module,
        ports: PORTS.iter().map(port).collect(),
        left_out: Vec::new(),
    };
    let mut recorder = Recorder::new(&mut text, &bench, clocks).unwrap();
    for (time, port, digits) in changes {
        let mut value = Vector::unknown(PORTS[*port].2);
        value.set_digits(digits.as_bytes());
        value.write_into(recorder.sample(*time).unwrap(), PORTS[..*port].iter().map(|port| port.2).sum());
    }
    recorder.sample(end).unwrap();
    recorder.close().unwrap();
    text
}

fn open(text: &[u8]) -> Result<Wave, dvlens::wave::WaveError> {
    Wave::from_source(Source::from_bytes("rec.vcd", text), &Progress::default())
}

/// Holds `wave` against `changes`, at every time before `end`.
fn assert_holds(wave: &Wave, changes: &[Change], end: u64) {
    let signals: Vec<_> = PORTS.iter().map(|port| wave.find(&format!("tb.dut.{}", port.0)).unwrap()).collect();
    let traces = wave.traces(&signals, &Progress::default()).unwrap();
    let mut values: Vec<_> = PORTS.iter().map(|port| "x".repeat(port.2 as usize)).collect();
    let mut changes = changes.iter().peekable();
    for time in 0..end {
        while let Some((_, port, digits)) = changes.next_if(|change| change.0 == time) {
            values[*port].clone_from(digits);
        }
        let read: Vec<_> = traces.iter().map(|trace| trace.value_at(time).bit_string().unwrap().to_owned()).collect();
        assert_eq!(read, values, "at {time}");
    }
}

/// Two clocks that stop, change their pace and go unknown, among random data.
fn stimulus(seed: u64, end: u64) -> Vec<Change> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut changes = Vec::new();
    for port in [0, 2] {
        let mut time = random.u64(0..3);
        while time < end {
            let held = [random.u64(1..4), random.u64(1..4)];
            for edge in 0..random.usize(10..70) {
                changes.push((time, port, (edge % 2).to_string()));
                time += held[edge % 2];
            }
            time = time + random.u64(0..6) - 1;
            changes.extend(random.bool().then(|| (time, port, random.choice(["x", "z", "0"]).unwrap().to_owned())));
        }
    }
    for _ in 0..end / 8 {
        let (port, digits) = (random.choice([1, 3, 4]).unwrap(), random.choice(["01", "01xz"]).unwrap());
        let value = (0..PORTS[port].2).map(|_| char::from(random.choice(digits.bytes()).unwrap())).collect();
        changes.push((random.u64(0..end), port, value));
    }
    changes.retain(|change| change.0 <= end);
    changes.sort_by_key(|change| change.0);
    changes
}

fn steady_clock(edges: u64) -> Vec<Change> {
    (0..edges).map(|edge| (edge * 5, 0, (edge % 2).to_string())).collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn gated_and_changing_clocks_lose_no_edge(seed: u64, end in 200..700u64) {
        let changes = stimulus(seed, end);
        let wave = open(&record(&changes, end, Clocks::AsComments)).unwrap();
        prop_assert_eq!((wave.end_time(), wave.truncation()), (end, None));
        assert_holds(&wave, &changes, end + 1);
    }
}

#[test]
fn a_recording_cut_anywhere_is_right_as_far_as_it_goes() {
    let changes = stimulus(3, 240);
    let text = record(&changes, 240, Clocks::AsComments);
    assert!(String::from_utf8_lossy(&text).contains(" until "));
    let body = String::from_utf8_lossy(&text).find("#0\n").unwrap();
    for length in 0..text.len() {
        match open(&text[..length]) {
            Ok(wave) => assert_holds(&wave, &changes, wave.end_time()),
            Err(error) => assert!(length < body, "{length}: {error}"),
        }
    }
}

#[test]
fn a_steady_clock_takes_next_to_no_room_and_other_readers_accept_the_file() {
    let changes = steady_clock(100_000);
    let text = record(&changes, 499_999, Clocks::AsComments);
    assert!(text.len() < 1200 && record(&changes, 499_999, Clocks::AsEdges).len() > 1_000_000);
    assert_holds(&open(&text).unwrap(), &changes, 500_000);

    let scratch = Scratch::new();
    let other = wellen::simple::read(scratch.write("rec.vcd", &text)).unwrap();
    assert_eq!(other.time_table().last(), Some(&499_999));
}

#[test]
fn directions_come_from_the_comments() {
    let wave = open(&record(&[], 1, Clocks::AsComments)).unwrap();
    let [input, output, inout] = [Direction::Input, Direction::Output, Direction::Inout].map(Some);
    assert_eq!(wave.directions(&Progress::default()).unwrap(), [input, input, input, output, inout]);
}

#[test]
fn a_recording_saved_with_crlf_equals_one_with_every_edge() {
    let (scratch, changes) = (Scratch::new(), stimulus(5, 500));
    scratch.write("a.vcd", String::from_utf8(record(&changes, 500, Clocks::AsComments)).unwrap().replace('\n', "\r\n"));
    scratch.write("b.vcd", record(&changes, 500, Clocks::AsEdges));
    assert_eq!(scratch.json(&["diff", "a.vcd", "b.vcd"])["equal"], true);
}

#[test]
fn damage_is_refused_with_its_line() {
    let text = String::from_utf8(record(&steady_clock(100), 499, Clocks::AsComments)).unwrap();
    for (sound, damaged) in [("period 10 high 5", "period 5 high 5"), ("#499", "#49900000000000")] {
        let line = 1 + text.lines().position(|line| line.contains(sound)).unwrap();
        let error = open(text.replace(sound, damaged).as_bytes()).err().unwrap().to_string();
        assert!(error.starts_with(&format!("rec.vcd:{line}: ")), "{error}");
    }
}
