//! Pairs of dumps whose first differences are known, and the races to find them and to read one value.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::Command;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use crate::race::{Race, Runner};
use crate::{Lab, words};

pub const PAIR: [&str; 2] = ["good.vcd", "bad.vcd"];
const PERIOD_PS: u64 = 10_000;
pub const NETS_IN_A_UNIT: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub name: &'static str,
    bytes: u64,
    nets: usize,
}

impl Size {
    pub const SMALL: Size = Size { name: "8mb", bytes: 8_000_000, nets: 1_500 };
    pub const LARGE: Size = Size { name: "1gb", bytes: 1_000_000_000, nets: 50_000 };
    /// A net has one and a half names.
    pub const WIDE: Size = Size { name: "million", bytes: 200_000_000, nets: 666_667 };
}

/// How the bad run differs from the good one.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Twelve nets, in the last twentieth.
    Late,
    /// Three nets in ten, each from somewhere in the first half.
    Widespread,
    /// As `Late`, and every net has another id, so the two files share no long run of bytes.
    Recoded,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Vcd,
    Fst,
}

impl Format {
    /// The name of `vcd` in this format, converting it if need be.
    pub fn file(self, lab: &Lab, vcd: &str) -> Result<String> {
        if self == Format::Vcd {
            return Ok(vcd.to_owned());
        }
        let fst = vcd.replace(".vcd", ".fst");
        ensure!(Command::new("vcd2fst").args([vcd, &fst]).current_dir(lab.folder).output()?.status.success());
        Ok(fst)
    }
}

/// The time at which each name first differs.
type FirstDifferences = BTreeMap<String, u64>;

#[derive(Clone)]
struct Net {
    code: Vec<u8>,
    width: u32,
    /// The most that one change can add: 1 for a counter, all ones for data.
    step_mask: u64,
    /// How far through the run the lowest bit starts to come out inverted.
    wrong_from: f64,
    /// Keeps the first value that it takes.
    is_constant: bool,
    value: u64,
    shown: Option<u64>,
    first_wrong: Option<u64>,
}

fn code(mut index: usize) -> Vec<u8> {
    let mut code = Vec::new();
    loop {
        code.push(b'!' + (index % 94) as u8);
        index /= 94;
        if index == 0 {
            return code;
        }
    }
}

fn scope(index: usize) -> String {
    format!("u_unit{}", index / NETS_IN_A_UNIT)
}

/// Every other net is also seen through a port.
fn names(index: usize) -> impl Iterator<Item = String> {
    [format!("state{index}_q"), format!("port{index}_o")].into_iter().take(1 + index % 2)
}

impl Net {
    fn new(index: usize, rng: &mut Rng) -> Net {
        let width = [1, 1, 1, 1, 1, 1, 2, 3, 4, 8, 12, 16, 32, 32, 32, 64][rng.usize(..16)];
        let step_mask = if rng.bool() { 1 } else { u64::MAX };
        // Code 0 is the clock's.
        Net {
            code: code(index + 1),
            width,
            step_mask,
            wrong_from: f64::MAX,
            is_constant: false,
            value: 0,
            shown: None,
            first_wrong: None,
        }
    }

    fn change(&mut self, rng: &mut Rng) {
        if self.is_constant && self.shown.is_some() {
            return;
        }
        let mask = u64::MAX >> (64 - self.width);
        self.value = self.value.wrapping_add((rng.u64(..) & self.step_mask & mask).max(1)) & mask;
    }

    fn show(&mut self, value: u64, text: &mut Vec<u8>) {
        if self.shown.replace(value) == Some(value) {
            return;
        }
        text.extend((self.width > 1).then_some(b'b'));
        text.extend((0..significant_bits(value)).rev().map(|bit| b'0' + (value >> bit & 1) as u8));
        text.extend((self.width > 1).then_some(b' '));
        text.extend(&self.code);
        text.push(b'\n');
    }
}

fn significant_bits(value: u64) -> u32 {
    (value | 1).ilog2() + 1
}

fn write_header(out: &mut impl Write, nets: &[Net]) -> io::Result<()> {
    writeln!(out, "$timescale 1ps $end\n$scope module tb $end\n$var wire 1 ! clk $end")?;
    for (unit, members) in nets.chunks(NETS_IN_A_UNIT).enumerate() {
        let first = unit * NETS_IN_A_UNIT;
        writeln!(out, "$scope module {} $end", scope(first))?;
        for (index, net) in (first..).zip(members) {
            let range = if net.width > 1 { format!(" [{}:0]", net.width - 1) } else { String::new() };
            for name in names(index) {
                writeln!(out, "$var wire {} {} {name}{range} $end", net.width, String::from_utf8_lossy(&net.code))?;
            }
        }
        writeln!(out, "$upscope $end")?;
    }
    writeln!(out, "$upscope $end\n$enddefinitions $end\n#0\n$dumpvars\n0!")?;
    for net in nets {
        out.write_all(&[if net.width > 1 { &b"bx "[..] } else { b"x" }, &net.code, b"\n"].concat())?;
    }
    writeln!(out, "$end")
}

/// Runs the design for about `bytes` of text, and returns its last cycle's time.
/// The draws and the length depend on neither ids nor faults.
fn simulate(out: &mut impl Write, nets: &mut [Net], bytes: u64, mut rng: Rng) -> io::Result<u64> {
    write_header(out, nets)?;
    // A busy net is listed many times, and so is hit more often by the random strides below.
    let lottery: Vec<usize> =
        (0..nets.len()).flat_map(|index| std::iter::repeat_n(index, [1, 1, 1, 2, 15][rng.usize(..5)])).collect();
    let (mut written, mut time, mut text) = (0, 0, Vec::new());
    while written < bytes {
        time += PERIOD_PS;
        let progress = written as f64 / bytes as f64;
        write!(text, "#{time}\n1!\n")?;
        let mut at = rng.usize(..200);
        while let Some(net) = lottery.get(at).map(|&index| &mut nets[index]) {
            net.change(&mut rng);
            let wrong = progress >= net.wrong_from;
            if wrong {
                net.first_wrong.get_or_insert(time);
            }
            net.show(net.value ^ u64::from(wrong), &mut text);
            written += u64::from(significant_bits(net.value)) + 5;
            // At least a busy net's entries, so that none changes twice at one time.
            at += rng.usize(15..400);
        }
        write!(text, "#{}\n0!\n", time + PERIOD_PS / 2)?;
        written += 28;
        out.write_all(&text)?;
        text.clear();
    }
    Ok(time)
}

pub fn generate_pair(lab: &Lab, size: Size, shape: Shape) -> Result<FirstDifferences> {
    let mut rng = lab.rng();
    let mut good: Vec<Net> = (0..size.nets).map(|index| Net::new(index, &mut rng)).collect();
    let mut bad = good.clone();

    let mut order: Vec<usize> = (0..size.nets).collect();
    rng.shuffle(&mut order);
    let (victims, earliest, spread) =
        if shape == Shape::Widespread { (size.nets * 3 / 10, 0.02, 0.48) } else { (12, 0.95, 0.03) };
    for &index in &order[..victims] {
        bad[index].wrong_from = earliest + spread * rng.f64();
    }
    if shape == Shape::Recoded {
        bad.iter_mut().zip(order).for_each(|(net, other)| net.code = good[other].code.clone());
    }

    let write = |name, nets| lab.generate(name, |out| simulate(out, nets, lab.scaled(size.bytes), rng.clone()));
    let (wrote_good, wrote_bad) = rayon::join(|| write(PAIR[0], &mut good), || write(PAIR[1], &mut bad));
    wrote_good.and(wrote_bad)?;

    let wrong = bad.iter().enumerate().filter_map(|(index, net)| Some((index, net.first_wrong?)));
    let named = |(index, time)| names(index).map(move |name| (format!("tb.{}.{name}", scope(index)), time));
    Ok(wrong.flat_map(named).collect())
}

/// Writes one run, and returns its file's name.
pub fn generate_one(lab: &Lab, size: Size, format: Format) -> Result<String> {
    let mut rng = lab.rng();
    let mut nets: Vec<Net> = (0..size.nets).map(|index| Net::new(index, &mut rng)).collect();
    lab.generate(PAIR[1], |out| simulate(out, &mut nets, lab.scaled(size.bytes), rng))?;
    format.file(lab, PAIR[1])
}

fn read_ours(printed: &str) -> Option<FirstDifferences> {
    let report: Value = serde_json::from_str(printed).ok()?;
    let mut found = FirstDifferences::new();
    for difference in report["differences"].as_array()? {
        for name in difference["aliases"].as_array()?.iter().chain([&difference["signal"]]) {
            found.insert(name.as_str()?.to_owned(), difference["first"].as_u64()?);
        }
    }
    Some(found)
}

fn read_peers(printed: &str) -> Option<FirstDifferences> {
    let row = |line: &str| line.split_once(' ').and_then(|(name, time)| Some((name.to_owned(), time.parse().ok()?)));
    printed.lines().map(row).collect()
}

/// What dvlens is told of the failure. The peer's job is the same either way.
#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    Unstated,
    /// It comes with the last difference, so intervals are judged and drift is looked for.
    Timed,
}

pub fn race(lab: &Lab, size: Size, shape: Shape, format: Format, failure: Failure) -> Result<Vec<String>> {
    let answer = generate_pair(lab, size, shape)?;
    let (good, bad) = (&format.file(lab, PAIR[0])?, &format.file(lab, PAIR[1])?);
    let peer = words(&[&std::env::current_exe()?.to_string_lossy(), "--wellen", good, bad]);
    let mut command = lab.dvlens(&["diff", good, bad, "--json"])?;
    command.extend(answer.values().max().filter(|_| failure == Failure::Timed).map(|last| format!("--at={last}ps")));
    Race {
        ours: Runner { name: "dvlens", command, read_answer: read_ours },
        peer: Runner { name: "wellen", command: peer, read_answer: read_peers },
        answer,
        target_ratio: match (size, shape, format) {
            (Size::SMALL, ..) => 3.0,
            (Size::WIDE, ..) => 2.0,
            (_, Shape::Late, _) | (_, Shape::Recoded, Format::Fst) => 20.0,
            _ => 6.0,
        },
        target_mib: (size != Size::WIDE).then_some(256),
    }
    .run(lab)
}

/// Which net to read at the end of the run.
#[derive(Clone, Copy)]
pub enum Sought {
    Busy,
    /// It changes once, at the start.
    Quiet,
}

pub fn race_for_a_value(lab: &Lab, sought: Sought, format: Format) -> Result<Vec<String>> {
    let mut rng = lab.rng();
    let mut nets: Vec<Net> = (0..Size::LARGE.nets).map(|index| Net::new(index, &mut rng)).collect();
    let index = nets.iter().position(|net| net.width == 32).unwrap_or(0);
    nets[index].is_constant = matches!(sought, Sought::Quiet);
    let end = lab.generate(PAIR[0], |out| simulate(out, &mut nets, lab.scaled(Size::LARGE.bytes), rng))?;
    let (file, at) = (&format.file(lab, PAIR[0])?, &format!("{end}ps"));
    let name = &format!("tb.{}.state{index}_q", scope(index));
    // Both end their output with the value in hex, wavepeek after `32'h`.
    let read_answer = |printed: &str| u64::from_str_radix(printed.trim_end().rsplit([' ', 'h']).next()?, 16).ok();
    let peer = words(&["wavepeek", "value", "--waves", file, "--at", at, "--signals", name]);
    Race {
        ours: Runner { name: "dvlens", command: lab.dvlens(&["wave", file, name, "--at", at])?, read_answer },
        peer: Runner { name: "wavepeek", command: peer, read_answer },
        answer: nets[index].value,
        target_ratio: if format == Format::Vcd { 10.0 } else { 2.0 },
        target_mib: Some(256),
    }
    .run(lab)
}
