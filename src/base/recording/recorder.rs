//! Writes a design's ports as a VCD, from samples of all of them in one vector.
//!
//! A time step gets the last value that each port took in it. A clock's edges are left out while it is periodic (see
//! `clock`), and the order of the inputs within a step is noted (see `order`).

use std::io::{self, Write};
use std::ops::Range;

use super::bench::{RecordedBench, RecordedPort};
use super::clock::{CLOCK_COMMENT, ClockPattern, MAX_UNWRITTEN_EDGES, RECORDING_MARK};
use super::notes::{RecorderNote, inert};
use super::order::{OrderLearner, RoundMarker};
use crate::base::vector::{Bit, Word};

/// After this many regular edges, a comment replaces a clock's further edges.
const REGULAR_EDGES: u32 = 16;
/// A signal that is not periodic within its first edges is data, and keeps all of them.
const MAX_IRREGULAR_EDGES: u32 = 64;
const BUFFER_BYTES: usize = 64 << 10;
static DIGITS_OF_BYTE: [[u8; 8]; 256] = {
    let (mut table, mut place) = ([[b'0'; 8]; 256], 0);
    while place < 8 * 256 {
        table[place / 8][7 - place % 8] += (place / 8) as u8 >> (place % 8) & 1;
        place += 1;
    }
    table
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clocks {
    #[default]
    AsComments,
    AsEdges,
}

struct PortColumn {
    id: String,
    low_bit: usize,
    width: usize,
    timing: Option<ClockTiming>,
}

/// What has been learned about the timing of a one-bit input.
#[derive(Default)]
struct ClockTiming {
    last_edge: u64,
    /// How long it last stayed at 0, and at 1.
    held: [u64; 2],
    in_step: u32,
    edges: u32,
    is_clock: bool,
    left_out: Option<ClockPattern>,
}

pub struct Recorder<W> {
    out: W,
    /// Whole time steps that are not yet written.
    text: Vec<u8>,
    columns: Vec<PortColumn>,
    column_of_bit: Vec<u32>,
    /// The ports whose edges are being omitted.
    running: Vec<usize>,
    now: u64,
    sampled: Vec<Word>,
    /// The values that have been written. It is empty before the first step.
    recorded: Vec<Word>,
    /// The values at the last [`RoundMarker`], or at the end of the last step.
    ordered: Vec<Word>,
    order: OrderLearner,
    written_time: Option<u64>,
    unwritten_edges: u32,
}

impl<W: Write> Recorder<W> {
    /// In a sample, the first port takes the lowest bits.
    pub fn new(out: W, bench: &RecordedBench, clocks: Clocks) -> io::Result<Self> {
        let (mut text, RecordedBench { simulator, tick, instance, ports, left_out, .. }) = (Vec::new(), bench);
        writeln!(text, "{RECORDING_MARK}\n$version dvlens in {simulator} $end\n$timescale {tick} $end")?;
        let (mut columns, mut column_of_bit) = (Vec::new(), Vec::new());
        within(&mut text, instance, |text| {
            for (index, port) in ports.iter().enumerate() {
                let id = identifier(index);
                declare(text, port, &id)?;
                let may_be_clock = clocks == Clocks::AsComments && port.may_be_clock();
                let timing = may_be_clock.then(ClockTiming::default);
                columns.push(PortColumn { id, low_bit: column_of_bit.len(), width: port.width as usize, timing });
                column_of_bit.resize(column_of_bit.len() + port.width as usize, index as u32);
            }
            Ok(())
        })?;
        writeln!(text, "$enddefinitions $end")?;
        let sampled = vec![[u32::MAX; 2]; column_of_bit.len().div_ceil(32)];
        let (running, recorded, now, written_time, unwritten_edges) = Default::default();
        let (ordered, order) = (sampled.clone(), OrderLearner::new(ports));
        let mut recorder = Recorder {
            out,
            text,
            columns,
            column_of_bit,
            running,
            now,
            sampled,
            recorded,
            ordered,
            order,
            written_time,
            unwritten_edges,
        };
        left_out.iter().try_for_each(|port| recorder.note(&RecorderNote::LeftOut(port.clone())))?;
        recorder.flush().map(|()| recorder)
    }

    /// Returns the buffer for the ports' values at `time`. Time must not go backwards.
    pub fn sample(&mut self, time: u64) -> io::Result<&mut [Word]> {
        if time > self.now {
            self.end_step()?;
            self.now = time;
        }
        Ok(&mut self.sampled)
    }

    /// Reports that the simulator reached `marker` within the last sample's time step.
    pub fn pass(&mut self, marker: RoundMarker) {
        self.order_changes();
        self.order.pass(marker);
    }

    pub fn note(&mut self, note: &RecorderNote) -> io::Result<()> {
        writeln!(self.text, "{note}")
    }

    fn order_changes(&mut self) {
        let mut bit = 0;
        while let Some(column) = self.next_change(&self.ordered, &mut bit) {
            self.order.change(column);
        }
        self.ordered.copy_from_slice(&self.sampled);
    }

    /// Finds the first port from `bit` on whose sample differs from `old`, and moves `bit` past it.
    #[inline]
    fn next_change(&self, old: &[Word], bit: &mut usize) -> Option<usize> {
        while *bit < self.column_of_bit.len() {
            let (old, new) = (old[*bit / 32], self.sampled[*bit / 32]);
            let changed = ((old[0] ^ new[0]) | (old[1] ^ new[1])) >> (*bit % 32);
            if changed != 0 {
                // The bits above the last port belong to none.
                let column = *self.column_of_bit.get(*bit + changed.trailing_zeros() as usize)? as usize;
                *bit = self.columns[column].low_bit + self.columns[column].width;
                return Some(column);
            }
            *bit = (*bit | 31) + 1;
        }
        None
    }

    /// Ends the recording at the time of the last sample.
    pub fn close(mut self) -> io::Result<()> {
        self.end_step()?;
        self.write_time();
        self.flush()
    }

    fn end_step(&mut self) -> io::Result<()> {
        self.order_changes();
        if self.recorded.is_empty() {
            self.order.skip_step();
            self.text.extend(b"#0\n$dumpvars\n");
            (0..self.columns.len()).for_each(|column| self.write_value(column));
            self.text.extend(b"$end\n");
            self.written_time = Some(0);
        } else {
            self.follow_clocks()?;
            self.write_changes()?;
            self.order.end_step().iter().try_for_each(|note| self.note(note))?;
        }
        self.recorded.clone_from(&self.sampled);
        if self.unwritten_edges >= MAX_UNWRITTEN_EDGES {
            self.write_time();
        }
        if self.text.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Counts each predicted edge as recorded, and ends the pattern of a clock that did anything else.
    fn follow_clocks(&mut self) -> io::Result<()> {
        for index in (0..self.running.len()).rev() {
            let PortColumn { id, low_bit, timing: Some(timing), .. } = &mut self.columns[self.running[index]] else {
                continue;
            };
            let Some(pattern) = &mut timing.left_out else { continue };
            let (before, after) = (digit(&self.recorded, *low_bit), digit(&self.sampled, *low_bit));
            if self.now == pattern.next && after == b'0' + u8::from(pattern.rises) {
                pattern.advance();
                timing.last_edge = self.now;
                self.recorded[*low_bit / 32][0] ^= 1 << (*low_bit % 32);
                self.unwritten_edges += 1;
            } else if self.now >= pattern.next || before != after {
                writeln!(self.text, "{CLOCK_COMMENT}{id} until {} $end", pattern.next)?;
                (timing.left_out, timing.in_step) = (None, 0);
                self.running.swap_remove(index);
            }
        }
        Ok(())
    }

    fn write_changes(&mut self) -> io::Result<()> {
        let mut bit = 0;
        while let Some(column) = self.next_change(&self.recorded, &mut bit) {
            self.write_time();
            self.write_value(column);
            self.learn_timing(column)?;
        }
        Ok(())
    }

    fn learn_timing(&mut self, index: usize) -> io::Result<()> {
        let column = &mut self.columns[index];
        let Some(timing) = &mut column.timing else { return Ok(()) };
        let edge = [&self.recorded, &self.sampled].map(|words| digit(words, column.low_bit));
        let (held, was_high) = (self.now - timing.last_edge, edge[0] == b'1');
        let is_in_step = matches!(&edge, b"01" | b"10") && timing.held[usize::from(was_high)] == held;
        timing.in_step = if is_in_step { timing.in_step + 1 } else { 0 };
        (timing.held[usize::from(was_high)], timing.last_edge) = (held, self.now);
        timing.edges = timing.edges.saturating_add(1);
        if timing.in_step == REGULAR_EDGES {
            let mut pattern =
                ClockPattern { next: self.now, rises: !was_high, high: timing.held[1], low: timing.held[0] };
            pattern.advance();
            writeln!(self.text, "{CLOCK_COMMENT}{} {pattern} $end", column.id)?;
            (timing.left_out, timing.is_clock) = (Some(pattern), true);
            self.running.push(index);
        } else if timing.edges == MAX_IRREGULAR_EDGES && !timing.is_clock {
            column.timing = None;
        }
        Ok(())
    }

    fn write_time(&mut self) {
        if self.written_time.replace(self.now) != Some(self.now) {
            writeln!(self.text, "#{}", self.now).ok();
        }
        self.unwritten_edges = 0;
    }

    fn write_value(&mut self, column: usize) {
        let PortColumn { id, low_bit, width, .. } = &self.columns[column];
        if *width == 1 {
            self.text.push(digit(&self.sampled, *low_bit));
        } else {
            self.text.push(b'b');
            write_digits(&mut self.text, &self.sampled, *low_bit..low_bit + width);
            self.text.push(b' ');
        }
        id.bytes().chain([b'\n']).for_each(|byte| self.text.push(byte));
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.out.write_all(&self.text);
        self.text.clear();
        written
    }
}

fn digit(words: &[Word], bit: usize) -> u8 {
    Bit::at(words, bit).digit()
}

/// Appends the digits of `bits`, the highest first.
#[inline]
fn write_digits(text: &mut Vec<u8>, words: &[Word], bits: Range<usize>) {
    let mut top = bits.end;
    while top > bits.start {
        let bottom = ((top - 1) & !31).max(bits.start);
        let ([value, unknown], end) = (words[bottom / 32], text.len() + top - bottom);
        if unknown == 0 {
            // It is faster to copy eight digits at a time and truncate than to copy an odd number.
            let mut rest = value << (top.wrapping_neg() % 32);
            while text.len() < end {
                text.extend_from_slice(&DIGITS_OF_BYTE[(rest >> 24) as usize]);
                rest <<= 8;
            }
            text.truncate(end);
        } else {
            text.extend((bottom..top).rev().map(|bit| digit(words, bit)));
        }
        top = bottom;
    }
}

/// An id code has only letters, so that it cannot be mistaken for a command or a time.
fn identifier(index: usize) -> String {
    let places = std::iter::successors(Some(index), |rest| (rest / 26).checked_sub(1));
    places.map(|place| char::from(b'a' + (place % 26) as u8)).collect()
}

fn within(text: &mut Vec<u8>, path: &str, body: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
    let scopes = || path.split('.').filter(|scope| !scope.is_empty());
    scopes().try_for_each(|scope| writeln!(text, "$scope module {} $end", inert(scope)))?;
    body(text)?;
    scopes().try_for_each(|_| writeln!(text, "$upscope $end"))
}

fn declare(text: &mut Vec<u8>, port: &RecordedPort, id: &str) -> io::Result<()> {
    let (scope, leaf) = port.name.rsplit_once('.').unwrap_or(("", &port.name));
    // Without a range, the element of an array would read as one bit of a vector.
    let range = if port.width > 1 || leaf.ends_with(']') { format!(" [{}:0]", port.width - 1) } else { String::new() };
    within(text, scope, |text| {
        writeln!(text, "$comment dvlens port {} {} $end", port.direction, inert(&port.connection))?;
        writeln!(text, "$var wire {} {id} {}{range} $end", port.width, inert(leaf))
    })
}
