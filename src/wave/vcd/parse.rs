//! Turns one block of VCD text into changes.
//!
//! Runs of ordinary lines go through `fast_path`. Any other line is read token by token, which accepts the whole format
//! and finds every error.

use super::VcdError;
use super::fast_path::{self, LINE_REACH};
use super::header::VcdHeader;
use super::tokens::{self, Tokens, VcdMode, quoted};
use crate::io::byte_masks::{self, Digits, Group};
use crate::wave::hierarchy::Net;
use crate::wave::playback::{ChangeBlock, NetChange};
use crate::wave::value::evcd_ports;
use crate::wave::value::packed::{Cell, PackedKind, is_digit};

#[derive(Default)]
pub struct ParseBuffers {
    pub text: Vec<u8>,
    line_ends: Vec<u32>,
}

/// What is needed to check a block against its neighbours.
#[derive(Default)]
pub struct BlockSummary {
    /// The first time, and its offset in the file.
    pub first_time: Option<(u64, u64)>,
    pub last_time: Option<u64>,
    pub end_mode: VcdMode,
    /// The offset of a last value that has no id.
    pub dangling: Option<u64>,
    /// An `$end` may close a comment that opened before the text, so only the times after it are certain.
    pub has_end: bool,
    pub has_time_after_end: bool,
    /// For each command that stops or starts dumping, the time before it if the text has one, and whether it starts.
    pub switches: Vec<(Option<u64>, bool)>,
    /// The times at which an event is listed, where the text has them.
    pub listings: Vec<Option<u64>>,
}

pub fn backwards(offset: u64, from: u64, to: u64) -> VcdError {
    VcdError::At(offset, format!("time goes backwards, from {from} to {to}"))
}

/// Parses the workspace's text, which starts at `offset` in the file.
pub fn parse(
    header: &VcdHeader,
    buffers: &mut ParseBuffers,
    offset: u64,
    mode: VcdMode,
    block: &mut ChangeBlock,
) -> Result<BlockSummary, VcdError> {
    let (mut parser, padded, line_ends) = BlockParser::new(header, buffers, offset, mode, block);
    #[cfg(target_arch = "x86_64")]
    if byte_masks::avx2::is_available() {
        #[allow(unsafe_code)]
        // SAFETY: the processor has the instructions, as just checked.
        return unsafe { parser.lines_with_avx2(padded, line_ends) }.map(|()| parser.summary);
    }
    parser.lines(padded, line_ends, byte_masks::line_feeds, byte_masks::digits).map(|()| parser.summary)
}

struct BlockParser<'a> {
    header: &'a VcdHeader,
    text: &'a [u8],
    offset: u64,
    block: &'a mut ChangeBlock,
    summary: BlockSummary,
}

impl<'a> BlockParser<'a> {
    /// Also returns the arguments for [`BlockParser::lines`].
    fn new(
        header: &'a VcdHeader,
        buffers: &'a mut ParseBuffers,
        offset: u64,
        mode: VcdMode,
        block: &'a mut ChangeBlock,
    ) -> (BlockParser<'a>, &'a [u8], &'a mut Vec<u32>) {
        let ParseBuffers { text: padded, line_ends } = buffers;
        padded.push(b'\n');
        let length = padded.len();
        padded.resize(length + LINE_REACH, b' ');
        block.changes.clear();
        block.spill.clear();
        block.drivers.clear();
        let summary = BlockSummary { end_mode: mode, ..BlockSummary::default() };
        (BlockParser { header, text: &padded[..length], offset, block, summary }, padded, line_ends)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn lines_with_avx2(&mut self, padded: &[u8], buffer: &mut Vec<u32>) -> Result<(), VcdError> {
        self.lines(padded, buffer, |group| byte_masks::avx2::line_feeds(group), |group| byte_masks::avx2::digits(group))
    }

    /// `padded` is the text followed by enough spaces that reading a line never passes its end. This function is
    /// inlined, so it is compiled once for each instruction set.
    #[inline(always)]
    fn lines(
        &mut self,
        padded: &[u8],
        buffer: &mut Vec<u32>,
        line_feeds: impl Fn(&Group) -> u64,
        digits: impl Fn(&Group) -> Digits + Copy,
    ) -> Result<(), VcdError> {
        let mut ends = fast_path::line_ends(padded, buffer, line_feeds);
        self.block.changes.reserve(ends.len());
        let mut run = [NetChange::new(0, Cell::ZERO); 128];
        // A run is cut short by an id that the direct table lacks. Damage::Short runs waste little if that is common.
        let (mut start, mut reach) = (0, run.len());
        while !ends.is_empty() {
            if self.summary.end_mode.takes_values() {
                let count = fast_path::read(padded, start, ends, digits, &mut run[..reach]);
                let taken = self.resolve(&mut run[..count]);
                let is_full = taken == reach;
                reach = if taken == 0 { 4 } else { (reach * 4).min(run.len()) };
                if taken > 0 {
                    self.block.changes.extend_from_slice(&run[..taken]);
                    (start, ends) = (ends[taken - 1] as usize + 1, &ends[taken..]);
                }
                if is_full {
                    continue;
                }
            }
            // A change may go on into later lines.
            while let Some(&end) = ends.split_off_first() {
                start = self.tokens(start, end as usize)?;
                if start == end as usize {
                    start += 1;
                    break;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn resolve(&mut self, run: &mut [NetChange]) -> usize {
        // A time that needs more handling is made to look as if it went backwards, so that the fast path stops at it.
        let is_routine = self.header.declared.time_shift() == 0
            && self.summary.has_end == self.summary.has_time_after_end
            && self.summary.end_mode == VcdMode::Values;
        let mut never = u64::MAX;
        let now = self.summary.last_time.as_mut().filter(|_| is_routine).unwrap_or(&mut never);
        fast_path::resolve(run, self.header.ids.direct(), now)
    }

    /// Parses the tokens that start from `start` up to `end`, and returns the position of the white space after them.
    #[inline(never)]
    fn tokens(&mut self, start: usize, end: usize) -> Result<usize, VcdError> {
        let mut tokens = Tokens::new(self.text, start);
        while let Some(token) = tokens.next_before(end) {
            let at = self.offset + (tokens.position - token.len()) as u64;
            if tokens::is_command(token) {
                self.summary.has_end |= token == b"$end";
                self.summary.end_mode = self.summary.end_mode.after(token);
                if matches!(self.summary.end_mode, VcdMode::Off | VcdMode::Listing) {
                    self.summary.switches.push((self.summary.last_time, self.summary.end_mode == VcdMode::Listing));
                }
            } else if self.summary.end_mode == VcdMode::Skipping {
                continue;
            } else if token[0] == b'#' {
                self.time(token, at)?;
            } else if self.summary.end_mode == VcdMode::Closing {
                continue;
            } else if token[0] == b'p' && self.header.is_extended {
                match [tokens.next(), tokens.next(), tokens.next()] {
                    [Some(zeros), Some(ones), Some(id)]
                        if tokens::is_strengths(zeros) && tokens::is_strengths(ones) =>
                    {
                        self.change(token, token, id).map_err(|cause| VcdError::At(at, cause))?;
                    }
                    [.., None] => self.summary.dangling = Some(at),
                    _ => return Err(VcdError::At(at, format!("{} lacks its two lists of strengths", quoted(token)))),
                }
            } else if !tokens::takes_id(token) {
                self.change(token, &token[..1], &token[1..]).map_err(|cause| VcdError::At(at, cause))?;
            } else if let Some(id) = tokens.next() {
                self.change(token, token, id).map_err(|cause| VcdError::At(at, cause))?;
            } else {
                self.summary.dangling = Some(at);
            }
        }
        Ok(tokens.position)
    }

    fn time(&mut self, token: &[u8], at: u64) -> Result<(), VcdError> {
        let time = whole_number(&token[1..])
            .and_then(|time| time.checked_add(self.header.declared.time_shift()))
            // The largest number stands for "after the end".
            .filter(|&time| time < u64::MAX)
            .ok_or_else(|| {
                VcdError::At(at, format!("{} is not a time: expected a whole number below 2^64", quoted(token)))
            })?;
        match self.summary.last_time.replace(time) {
            Some(last) if last > time => return Err(backwards(at, last, time)),
            Some(_) => {}
            None => self.summary.first_time = Some((time, at)),
        }
        self.summary.has_time_after_end |= self.summary.has_end;
        if self.summary.end_mode == VcdMode::Listing {
            self.summary.end_mode = VcdMode::Values;
        }
        self.block.changes.push(NetChange { net: 0, kind: PackedKind::Time, word: time });
        Ok(())
    }

    /// `value` is one digit, or the whole of `token`.
    fn change(&mut self, token: &[u8], value: &[u8], id: &[u8]) -> Result<(), String> {
        let malformed = || format!("{} is not a value, a time or a command", quoted(token));
        let spill = &mut self.block.spill;
        let (cell, bits) = match value {
            [b'r' | b'R', number @ ..] => {
                let number = str::from_utf8(number).ok().and_then(|number| number.parse().ok());
                (Cell::real(number.ok_or_else(malformed)?), None)
            }
            [b'p', states @ ..] => {
                let (cell, bits, drivers) =
                    evcd_ports::read(states, self.header.port_detail, spill).ok_or_else(malformed)?;
                let net = self.header.ids.get(id).filter(|_| self.summary.end_mode.takes_values());
                self.block.drivers.extend(net.map(|net| (net, drivers)));
                (cell, Some(bits))
            }
            [b's' | b'S', text @ ..] if text.contains(&b'\\') => (Cell::text(&tokens::unescaped(text), spill), None),
            [b's' | b'S', text @ ..] => (Cell::text(text, spill), None),
            [b'b' | b'B'] => return Err(malformed()),
            _ => {
                let digits = match value {
                    // PyMTL writes `b0b0101`.
                    [b'b', b'0', b'b', digits @ ..] if !digits.is_empty() => digits,
                    [b'b' | b'B', digits @ ..] => digits,
                    digit => digit,
                };
                let (cell, bits) = Cell::digits(digits, spill);
                if cell.kind == PackedKind::Digits && !digits.iter().all(|digit| is_digit(*digit)) {
                    return Err(malformed());
                }
                (cell, Some(bits))
            }
        };
        let net = self.header.ids.get(id).ok_or_else(|| match id {
            [] => format!("the value {} has no id", quoted(token)),
            _ => format!("the id {} was not declared by a $var", quoted(id)),
        })?;
        let cell = match (self.header.declared.hierarchy.nets[net as usize], bits) {
            (Net::Event, _) if cell == Cell::ONE && self.summary.end_mode == VcdMode::Values => {
                Cell::of(PackedKind::Fired)
            }
            (Net::Event, _) => {
                if cell == Cell::ONE && self.summary.end_mode == VcdMode::Listing {
                    self.summary.listings.push(self.summary.last_time);
                }
                return Ok(());
            }
            _ if self.summary.end_mode == VcdMode::Off => Cell::of(PackedKind::Unrecorded),
            (Net::Bits(width) | Net::Slice(width), Some(bits)) if bits > width as usize => {
                return Err(format!("the value has {bits} bits, but {} was declared with {width}", quoted(id)));
            }
            (Net::Slice(_), None) => return Err(format!("{} is part of a vector, and takes only bits", quoted(id))),
            _ => cell,
        };
        self.block.changes.push(NetChange::new(net, cell));
        Ok(())
    }
}

/// Takes `30`, and Migen's `30.0`.
#[inline]
fn whole_number(text: &[u8]) -> Option<u64> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_whole = match &text[digits..] {
        [] => true,
        [b'.', fraction @ ..] => fraction.iter().all(|&digit| digit == b'0'),
        _ => false,
    };
    let add = |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add(u64::from(digit - b'0'));
    if is_whole && digits > 0 { text[..digits].iter().try_fold(0, add) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::{Progress, Source};

    /// Changes of every length, of which some have a stray byte.
    fn lines(random: &mut fastrand::Rng) -> Vec<u8> {
        let mut text = Vec::new();
        for time in 0..40 {
            let digits: String = (0..random.usize(1..=70)).map(|_| ['0', '1'][random.usize(..2)]).collect();
            text.extend(format!("#{time}\nb{digits} w\n{}!\r\n", time % 2).bytes());
        }
        let place = random.usize(..2 * text.len());
        text.get_mut(place).into_iter().for_each(|byte| *byte = random.u8(..));
        text
    }

    #[test]
    fn the_processors_vector_code_plain_code_and_single_tokens_read_the_same() {
        let source = Source::from_bytes("run.vcd", "$var reg 70 w wide $end $var reg 1 ! bit $end #0\n");
        let (header, _) = super::super::header::read(&source, 0, &Progress::default()).ok().unwrap();
        for seed in 0..300 {
            let text = lines(&mut fastrand::Rng::with_seed(seed));
            let [chosen, plain, tokenwise] = [0, 1, 2].map(|way| {
                let (buffers, block) =
                    (&mut ParseBuffers { text: text.clone(), line_ends: vec![] }, &mut ChangeBlock::default());
                let outcome = if way == 0 {
                    parse(&header, buffers, 0, VcdMode::Values, block).map(drop)
                } else {
                    let (mut parser, padded, buffer) = BlockParser::new(&header, buffers, 0, VcdMode::Values, block);
                    match way {
                        1 => parser.lines(padded, buffer, byte_masks::line_feeds, byte_masks::digits),
                        _ => parser.tokens(0, text.len()).map(drop),
                    }
                };
                let changes: Vec<_> = block.changes.iter().map(|change| (change.net, change.cell())).collect();
                (changes, block.spill.clone(), outcome.map_err(|error| error.locate(&source).to_string()))
            });
            assert_eq!([&chosen, &plain], [&tokenwise; 2], "{seed}");
        }
    }
}
