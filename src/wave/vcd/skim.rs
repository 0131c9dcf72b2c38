//! Searches the text of a VCD without parsing it: for commands, for an id, or for where another file starts to differ.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;

use super::tokens::{self, VcdMode};
use super::{Vcd, VcdError, read_range};
use crate::io::Progress;
use crate::wave::value::packed::is_digit;

/// This is longer than any command that has a meaning of its own.
const COMMAND_REACH: u64 = 16;

thread_local! {
    static TEXTS: RefCell<[Vec<u8>; 2]> = RefCell::default();
}

/// What is known of the start of the changes.
#[derive(Default)]
pub struct Skim {
    pub length: u64,
    /// Each offset at which the mode changes, with the mode from there on.
    modes: Vec<(u64, VcdMode)>,
}

impl Skim {
    /// Skims for as long as `other`, if given, has the same bytes and `is_far_enough` returns false.
    pub fn new(
        vcd: &Vcd,
        other: Option<&Vcd>,
        progress: &Progress,
        is_far_enough: impl Fn(&Skim) -> Result<bool, VcdError>,
    ) -> Result<Skim, VcdError> {
        let limit = other.into_iter().chain([vcd]).map(|vcd| vcd.body.end - vcd.body.start).min().unwrap_or(0);
        let chunk_bytes = vcd.block_bytes;
        progress.expect(limit);
        let (mut skim, mut mode, mut batch) = (Skim::default(), VcdMode::Values, 2);
        'files: while skim.length < limit && !is_far_enough(&skim)? {
            let starts: Vec<_> = (skim.length..limit).step_by(chunk_bytes as usize).take(batch).collect();
            let look = |start: u64| commands_in_chunk(vcd, other, start, chunk_bytes.min(limit - start));
            for chunk in starts.into_par_iter().map(look).collect::<Vec<_>>() {
                let Some(commands) = chunk? else { break 'files };
                for (offset, command) in commands {
                    if mode.after(&command) != mode {
                        mode = mode.after(&command);
                        skim.modes.push((offset, mode));
                    }
                }
                progress.advance(chunk_bytes.min(limit - skim.length))?;
                skim.length = limit.min(skim.length + chunk_bytes);
            }
            // Batches grow, so that an early stop wastes little and a long run needs few rounds.
            batch = (batch * 2).min(256);
        }
        progress.advance(limit - skim.length)?;
        Ok(skim)
    }

    pub fn has_dumpoff(&self) -> bool {
        self.modes.iter().any(|&(_, mode)| mode == VcdMode::Off)
    }

    pub fn mode_at(&self, offset: u64) -> VcdMode {
        self.modes[..self.modes.partition_point(|change| change.0 < offset)]
            .last()
            .map_or(VcdMode::Values, |last| last.1)
    }

    /// How many blocks lie wholly within the skimmed text.
    pub fn block_count(&self, vcd: &Vcd) -> Result<u64, VcdError> {
        let mut count = self.length / vcd.block_bytes;
        while count > 0 && vcd.block_start(count)? >= vcd.body.start + self.length {
            count -= 1;
        }
        Ok(count)
    }
}

type Commands = Vec<(u64, Vec<u8>)>;

/// The commands that start within a chunk, or `None` if it differs between the files.
fn commands_in_chunk(vcd: &Vcd, other: Option<&Vcd>, start: u64, length: u64) -> Result<Option<Commands>, VcdError> {
    TEXTS.with_borrow_mut(|[ours, theirs]| {
        // The byte before shows whether a `$` starts its token. The header ensures that there is such a byte.
        let offset = vcd.body.start + start;
        read_range(&vcd.source, offset - 1..offset + length + COMMAND_REACH, ours)?;
        if let Some(other) = other {
            read_range(&other.source, other.body.start + start..other.body.start + start + length, theirs)?;
            if ours[1..][..length as usize] != theirs[..] {
                return Ok(None);
            }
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

/// Returns false only if the block at `range` has no change to any of `ids`.
pub fn may_change(vcd: &Vcd, range: Range<u64>, ids: &[Vec<u8>]) -> Result<bool, VcdError> {
    TEXTS.with_borrow_mut(|[text, _]| {
        read_range(&vcd.source, range.start - 2..range.end, text)?;
        text.push(b'\n');
        Ok(ids.iter().any(|id| may_hold_id(text, id)))
    })
}

/// Whether any token is `id`, or a digit followed by `id`. The first filter compiles to vector instructions.
fn may_hold_id(text: &[u8], id: &[u8]) -> bool {
    const WINDOW: usize = 512;
    let (count, middle, last) = (text.len().saturating_sub(id.len() + 2), id.len() / 2, id.len() - 1);
    (0..count).step_by(WINDOW).any(|start| {
        let length = WINDOW.min(count - start);
        let from = |offset: usize| &text[start + offset..][..length];
        let (far, near, after) = (from(0), from(1), from(3 + last));
        let (firsts, middles, lasts) = (from(2), from(2 + middle), from(2 + last));
        let (first, middle, last) = (id[0], id[middle], id[last]);
        let looks_alike = |at: usize| {
            ((far[at] <= b' ') | (near[at] <= b' '))
                & (firsts[at] == first)
                & (middles[at] == middle)
                & (lasts[at] == last)
                & (after[at] <= b' ')
        };
        let is_change = |at: usize| near[at] <= b' ' || is_digit(near[at]) && !ends_in_value(&text[..start + at]);
        let mut is_found = false;
        for at in 0..length {
            is_found |= looks_alike(at);
        }
        is_found && (0..length).any(|at| looks_alike(at) && is_change(at))
    })
}

/// Whether `text` surely ends in a value that takes an id, as `b01` does before the id `0!`. An id may look like such a
/// value too, so they are counted back to a token that is neither.
fn ends_in_value(text: &[u8]) -> bool {
    let mut earlier = text.rsplit(u8::is_ascii_whitespace).filter(|token| !token.is_empty()).enumerate();
    let other = earlier.find(|(_, token)| !tokens::takes_id(token));
    // The first token of the text may be the end of a longer one.
    other.is_some_and(|(count, token)| count % 2 == 1 && !tokens::is_strengths(token)) && earlier.next().is_some()
}
