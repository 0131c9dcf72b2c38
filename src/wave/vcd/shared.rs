//! Skips the start that two dumps have in common, byte for byte.
//!
//! Comparing bytes is several times faster than parsing them. Values from the skipped part are read backwards, and
//! only as far as someone asks for them.

use std::cell::RefCell;
use std::collections::VecDeque;

use rayon::prelude::*;

use super::feed::{Feed, Scan};
use super::tokens::{self, Mode};
use super::{Fault, Vcd, read_range};
use crate::input::Progress;
use crate::wave::packed::Cell;
use crate::wave::playback::Block;
use crate::wave::{Kind, NetId, Packed, State, Wave, WaveError};

/// Longer than any command that has a meaning of its own.
const COMMAND_REACH: u64 = 16;

thread_local! {
    static TEXTS: RefCell<[Vec<u8>; 2]> = RefCell::default();
}

pub struct SharedStart<'a> {
    vcd: &'a Vcd,
    progress: &'a Progress,
    /// Each offset at which the mode changes, with the mode from there on.
    modes: Vec<(u64, Mode)>,
    /// The block with which reading resumes in both files, and the mode there.
    resume: (u64, Mode),
    /// The blocks before this one have not been parsed.
    unparsed: u64,
    /// Parsed blocks, latest first.
    queue: VecDeque<Result<Block, Fault>>,
    /// The values at `resume`, as far as they have been found.
    values: State,
}

impl<'a> SharedStart<'a> {
    /// `None` if there is nothing to skip. Reading resumes before the time step in which the files part, and before
    /// `latest`. The changes that come before the first time there belong to no particular time.
    pub fn find(waves: [&'a Wave; 2], latest: u64, progress: &'a Progress) -> Result<Option<Self>, WaveError> {
        let [vcd, twin] = waves.map(|wave| &wave.vcd);
        let (ours, theirs) = (&vcd.header, &twin.header);
        let same_meaning = (ours.timescale, ours.time_zero) == (theirs.timescale, theirs.time_zero)
            && vcd.block_bytes == twin.block_bytes
            && ours.hierarchy.nets == theirs.hierarchy.nets
            && ours.ids.same_as(&theirs.ids);
        if !same_meaning || ours.ids.mimics_command() {
            return Ok(None);
        }
        SharedStart::locate(vcd, twin, latest, progress).map_err(|fault| fault.locate(&vcd.source))
    }

    fn locate(vcd: &'a Vcd, twin: &Vcd, latest: u64, progress: &'a Progress) -> Result<Option<Self>, Fault> {
        let (length, modes) = common_length(vcd, twin, progress)?;
        let mut unparsed = length / vcd.block_bytes;
        while unparsed > 0 && vcd.block_start(unparsed)? >= vcd.body.start + length {
            unparsed -= 1;
        }
        let values = State::new(&vcd.header.hierarchy, Kind::Inherited);
        let resume = (unparsed, Mode::Values);
        let mut shared = SharedStart { vcd, progress, modes, resume, unparsed, queue: VecDeque::new(), values };
        let mut last_time = None;
        while let Some(block) = shared.earlier_block()? {
            shared.resume.0 -= 1;
            let mut times = block.changes.iter().rev().filter(|change| change.kind == Kind::Time);
            if times.any(|time| time.word < latest.min(*last_time.get_or_insert(time.word))) {
                break;
            }
        }
        shared.resume.1 = shared.mode_at(vcd.block_start(shared.resume.0)?);
        Ok((shared.resume.0 > 0).then_some(shared))
    }

    /// The rest of the changes of `wave`, which is one of the two.
    pub fn feed(&self, wave: &'a Wave, wanted: &'a [bool]) -> Feed<'a> {
        Feed::from_scan(Scan::new(&wave.vcd, self.resume.0, self.resume.1, wanted, self.progress))
    }

    /// The value of `net`, in both files, where reading resumed.
    pub fn value(&mut self, net: NetId) -> Result<Packed<'_>, WaveError> {
        while self.values.cell(net).kind == Kind::Inherited {
            let Some(block) = self.earlier_block().map_err(|fault| fault.locate(&self.vcd.source))? else {
                return Ok(Cell::of(Kind::Unrecorded).view(&[]));
            };
            for change in block.changes.iter().rev() {
                if change.kind != Kind::Time && self.values.cell(change.net).kind == Kind::Inherited {
                    self.values.set(change.net, change.cell().view(&block.spill));
                }
            }
        }
        Ok(self.values.net(net))
    }

    fn earlier_block(&mut self) -> Result<Option<Block>, Fault> {
        if self.queue.is_empty() {
            self.progress.check()?;
            let first = self.unparsed.saturating_sub((rayon::current_num_threads() as u64 * 2).min(32));
            let indices: Vec<_> = (first..self.unparsed).rev().collect();
            let parse = |index| {
                let (range, mut block) = (self.vcd.block_range(index)?, Block::default());
                self.vcd.parse(range.clone(), self.mode_at(range.start), &mut block).map(|_| block)
            };
            self.queue = indices.into_par_iter().map(parse).collect();
            self.unparsed = first;
        }
        self.queue.pop_front().transpose()
    }

    fn mode_at(&self, offset: u64) -> Mode {
        self.modes[..self.modes.partition_point(|change| change.0 < offset)].last().map_or(Mode::Values, |last| last.1)
    }
}

/// How many bytes of the changes are the same in both files, and where the mode changes within them.
fn common_length(vcd: &Vcd, twin: &Vcd, progress: &Progress) -> Result<(u64, Vec<(u64, Mode)>), Fault> {
    let limit = (vcd.body.end - vcd.body.start).min(twin.body.end - twin.body.start);
    let chunk_bytes = vcd.block_bytes;
    progress.expect(limit);
    let (mut modes, mut mode) = (Vec::new(), Mode::Values);
    let (mut length, mut batch) = (0, 2);
    'files: while length < limit {
        let starts: Vec<_> = (length..limit).step_by(chunk_bytes as usize).take(batch).collect();
        let compare = |start: u64| compare_chunk(vcd, twin, start, chunk_bytes.min(limit - start));
        for chunk in starts.into_par_iter().map(compare).collect::<Vec<_>>() {
            let Some(commands) = chunk? else { break 'files };
            for (offset, command) in commands {
                if mode.after(&command) != mode {
                    mode = mode.after(&command);
                    modes.push((offset, mode));
                }
            }
            progress.advance(chunk_bytes.min(limit - length))?;
            length = limit.min(length + chunk_bytes);
        }
        // Files that part early waste little, and long runs need few rounds.
        batch = (batch * 2).min(256);
    }
    progress.advance(limit - length)?;
    Ok((length, modes))
}

type Commands = Vec<(u64, Vec<u8>)>;

/// The commands that start within a chunk, or `None` if it differs between the files.
fn compare_chunk(vcd: &Vcd, twin: &Vcd, start: u64, length: u64) -> Result<Option<Commands>, Fault> {
    TEXTS.with_borrow_mut(|[ours, theirs]| {
        // One byte before shows whether a `$` starts its token; the header ensures that there is one.
        let offset = vcd.body.start + start;
        read_range(&vcd.source, offset - 1..offset + length + COMMAND_REACH, ours)?;
        read_range(&twin.source, twin.body.start + start..twin.body.start + start + length, theirs)?;
        if ours[1..][..length as usize] != theirs[..] {
            return Ok(None);
        }
        let mut commands = Vec::new();
        if may_hold_command(ours) {
            for at in memchr::memchr_iter(b'$', &ours[1..][..length as usize]) {
                if ours[at].is_ascii_whitespace() && tokens::is_command(&ours[at + 1..]) {
                    commands.push((offset + at as u64, ours[at + 1..tokens::token_end(ours, at + 1)].to_vec()));
                }
            }
        }
        Ok(Some(commands))
    })
}

/// [`tokens::is_command`] at every byte, in a form that compiles to vector instructions. Ids are full of `$`, so a
/// search for that alone would stop all the time.
fn may_hold_command(text: &[u8]) -> bool {
    let Some(count) = text.len().checked_sub(3) else { return false };
    let [signs, a, b, c] = [0, 1, 2, 3].map(|start| &text[start..][..count]);
    let mut most = 0;
    for at in 0..count {
        most = u8::from(signs[at] == b'$').wrapping_neg().min(a[at]).min(b[at]).min(c[at]).max(most);
    }
    most >= b'a'
}
