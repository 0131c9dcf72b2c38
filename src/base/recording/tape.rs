//! The tape: a binary file of named channels' values over time, which `dvlens` writes and the plug-in plays.
//!
//! A header is followed by steps, each a delay and some changes, and then by a checksum. Numbers are LEB128. A compiled
//! simulation keeps its plug-in while tapes are made anew, so a new layout needs a new [`MAGIC`].

use std::io::{self, BufRead, Read, Write};

use crate::base::time::{Time, Timescale};
use crate::base::vector::Vector;

const MAGIC: &[u8; 8] = b"dvltape1";
const MAX_NAME_BYTES: u64 = 1 << 16;
/// The widest channel, in bits.
pub const MAX_WIDTH: u32 = 1 << 20;
/// The most bits in all channels together.
pub const MAX_TOTAL_WIDTH: u64 = 1 << 24;
/// The offset basis of FNV-1a.
const CHECKSUM_START: u64 = 0xcbf2_9ce4_8422_2325;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TapeChannel {
    pub name: String,
    pub width: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TapeHeader {
    pub tick: Timescale,
    pub channels: Vec<TapeChannel>,
}

impl TapeHeader {
    /// What the channels hold before the first step.
    fn unknown_values(&self) -> Vec<Vector> {
        self.channels.iter().map(|channel| Vector::unknown(channel.width)).collect()
    }
}

/// A position at which reading can start.
#[derive(Clone, Copy, Debug)]
pub struct SeekPoint {
    pub offset: u64,
    pub time: u64,
}

pub struct TapeWriter<W> {
    out: W,
    values: Vec<Vector>,
    /// The encoded changes of the current step, and their count.
    changes: (Vec<u8>, u64),
    bytes: Vec<u8>,
    time: u64,
    offset: u64,
    checksum: u64,
}

impl<W: Write> TapeWriter<W> {
    pub fn new(out: W, header: &TapeHeader) -> io::Result<TapeWriter<W>> {
        let mut bytes = MAGIC.to_vec();
        put(&mut bytes, header.tick.time(1).0 as u64);
        put(&mut bytes, header.channels.len() as u64);
        for TapeChannel { name, width } in &header.channels {
            put(&mut bytes, u64::from(*width));
            put(&mut bytes, name.len() as u64);
            bytes.extend(name.as_bytes());
        }
        let (values, changes) = (header.unknown_values(), Default::default());
        let mut writer = TapeWriter { out, values, changes, bytes, time: 0, offset: 0, checksum: CHECKSUM_START };
        writer.send().map(|()| writer)
    }

    /// How many bytes have been written.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn has_changes(&self) -> bool {
        self.changes.1 > 0
    }

    /// Adds a change to the next step, unless the channel already has that value.
    #[inline]
    pub fn set(&mut self, channel: usize, value: &Vector) {
        if self.values[channel] != *value {
            self.values[channel].clone_from(value);
            self.state(channel);
        }
    }

    fn state(&mut self, channel: usize) {
        let ((bytes, count), value) = (&mut self.changes, &self.values[channel]);
        let planes = if value.is_known() { 1 } else { 2 };
        put(bytes, (channel << 1 | (planes - 1)) as u64);
        value.words().iter().flat_map(|word| &word[..planes]).for_each(|&plane| put(bytes, plane.into()));
        *count += 1;
    }

    /// Writes the pending changes as a step. Steps may share a time, but time must not go backwards.
    pub fn step(&mut self, time: u64) -> io::Result<()> {
        // A count of 0 ends the tape.
        put(&mut self.bytes, std::mem::take(&mut self.changes.1) + 1);
        put(&mut self.bytes, time - std::mem::replace(&mut self.time, time));
        self.bytes.append(&mut self.changes.0);
        self.send()
    }

    /// Repeats every value in a step of its own, so that reading can start there.
    pub fn seek_point(&mut self) -> io::Result<SeekPoint> {
        let seek_point = SeekPoint { offset: self.offset, time: self.time };
        (0..self.values.len()).for_each(|channel| self.state(channel));
        self.step(self.time).map(|()| seek_point)
    }

    /// The tape ends at the time of its last step.
    pub fn finish(mut self) -> io::Result<W> {
        put(&mut self.bytes, 0);
        self.send()?;
        self.out.write_all(&self.checksum.to_le_bytes())?;
        self.out.flush().map(|()| self.out)
    }

    fn send(&mut self) -> io::Result<()> {
        self.checksum = add_to_checksum(self.checksum, &self.bytes);
        self.offset += self.bytes.len() as u64;
        self.out.write_all(&self.bytes).map(|()| self.bytes.clear())
    }
}

pub struct TapeReader<R> {
    input: R,
    /// The time of the last step read.
    pub time: u64,
    pub values: Vec<Vector>,
    /// The channels that the last step changed.
    pub changed: Vec<usize>,
    /// The next step's time, and how many changes it has.
    next: Option<(u64, u64)>,
}

impl<R: BufRead> TapeReader<R> {
    pub fn open(mut input: R) -> io::Result<(TapeHeader, TapeReader<R>)> {
        let mut magic = [0; MAGIC.len()];
        if input.read_exact(&mut magic).is_err() || magic != *MAGIC {
            return Err(damage("it is not a tape of this version of dvlens"));
        }
        let tick =
            Timescale::new(Time(take(&mut input, u64::MAX)?.into())).ok_or_else(|| damage("it has no time unit"))?;
        let (count, mut bits_left) = (take(&mut input, MAX_TOTAL_WIDTH)?, MAX_TOTAL_WIDTH);
        let channel = |_| {
            let width = take(&mut input, bits_left.min(MAX_WIDTH.into()))? as u32;
            let length = take(&mut input, MAX_NAME_BYTES)?;
            bits_left -= u64::from(width);
            Ok(TapeChannel { name: io::read_to_string(input.by_ref().take(length))?, width })
        };
        let header = TapeHeader { tick, channels: (0..count).map(channel).collect::<io::Result<_>>()? };
        TapeReader::resume(input, &header, 0).map(|reader| (header, reader))
    }

    /// `input` must be at a [`SeekPoint`], whose time is `time`.
    pub fn resume(input: R, header: &TapeHeader, time: u64) -> io::Result<TapeReader<R>> {
        let mut reader = TapeReader { input, time, values: header.unknown_values(), changed: Vec::new(), next: None };
        reader.look_ahead().map(|()| reader)
    }

    /// Returns `None` after the last step.
    pub fn next_time(&self) -> Option<u64> {
        self.next.map(|(time, _)| time)
    }

    /// Reads a step, and returns whether there was one.
    pub fn advance(&mut self) -> io::Result<bool> {
        self.changed.clear();
        let Some((time, count)) = self.next else { return Ok(false) };
        self.time = time;
        for _ in 0..count {
            let tag = take(&mut self.input, u64::MAX)? as usize;
            let value =
                self.values.get_mut(tag >> 1).ok_or_else(|| damage("a change names a channel that does not exist"))?;
            let mut error = None;
            let mut plane = || take(&mut self.input, u32::MAX.into()).map_err(|cause| error = Some(cause)).unwrap_or(0);
            value.fill_with(|_| [plane() as u32, if tag & 1 == 1 { plane() as u32 } else { 0 }]);
            error.map_or(Ok(()), Err)?;
            self.changed.push(tag >> 1);
        }
        self.look_ahead().map(|()| true)
    }

    fn look_ahead(&mut self) -> io::Result<()> {
        self.next = match take(&mut self.input, u64::MAX)?.checked_sub(1) {
            Some(count) => Some((self.time + take(&mut self.input, u64::MAX - self.time)?, count)),
            None => None,
        };
        Ok(())
    }
}

/// Reads a whole tape of `length` bytes, and fails if its checksum is wrong.
pub fn verify(mut input: impl BufRead, length: u64) -> io::Result<()> {
    let (mut body, mut checksum) = (input.by_ref().take(length.saturating_sub(8)), CHECKSUM_START);
    while let bytes @ [_, ..] = body.fill_buf()? {
        let used = bytes.len();
        checksum = add_to_checksum(checksum, bytes);
        body.consume(used);
    }
    let mut stated = [0; 8];
    let is_whole = input.read_exact(&mut stated).is_ok() && u64::from_le_bytes(stated) == checksum;
    if is_whole { Ok(()) } else { Err(damage("it is damaged or cut short")) }
}

fn add_to_checksum(checksum: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(checksum, |sum, &byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn damage(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem)
}

#[inline]
fn put(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn take(input: &mut impl Read, most: u64) -> io::Result<u64> {
    let (mut number, mut byte) = (0, [0]);
    for shift in (0..u64::BITS).step_by(7) {
        input.read_exact(&mut byte)?;
        number |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 && number <= most {
            return Ok(number);
        }
    }
    Err(damage("a number is out of range"))
}
