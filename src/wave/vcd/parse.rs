//! Turns one block of VCD text into changes.
//!
//! Nearly every line is one change of known bits to a short id, and those are taken without a branch on their
//! content. Any other line goes token by token, which accepts the whole format and finds every fault.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::Fault;
use super::header::Header;
use super::ids::{Direct, SHORT_ID_BYTES};
use super::masks::{self, GROUP_BYTES};
use super::tokens::{self, Mode, Tokens, quoted};
use crate::wave::hierarchy::Net;
use crate::wave::packed::{Cell, Kind};
use crate::wave::playback::{Block, Change};

/// How much a look at one line may read: `b`, 64 digits, a space and an id, rounded up.
const LINE_REACH: usize = 128;

#[derive(Default)]
pub struct Workspace {
    pub text: Vec<u8>,
    line_ends: Vec<u32>,
    /// For each group of the text, a bit per byte.
    ones: Vec<[u8; 8]>,
    binary: Vec<[u8; 8]>,
}

/// What is needed to check a block against its neighbours.
#[derive(Default)]
pub struct Summary {
    /// The first time, and its offset in the file.
    pub first_time: Option<(u64, u64)>,
    pub last_time: Option<u64>,
    pub end_mode: Mode,
    /// The offset of a last value that has no id.
    pub dangling: Option<u64>,
    /// Whether the first command is `$end`; `None` if there is no command.
    pub opens_with_end: Option<bool>,
}

pub fn backwards(offset: u64, from: u64, to: u64) -> Fault {
    Fault::At(offset, format!("time goes backwards, from {from} to {to}"))
}

/// Parses the workspace's text, which starts at `offset` in the file.
pub fn parse(
    header: &Header,
    workspace: &mut Workspace,
    offset: u64,
    mode: Mode,
    block: &mut Block,
) -> Result<Summary, Fault> {
    workspace.text.push(b'\n');
    let length = workspace.text.len();
    workspace.text.resize(length + 2 * LINE_REACH, b' ');
    let lines = workspace.classify();
    block.changes.clear();
    block.spill.clear();
    let summary = Summary { end_mode: mode, ..Summary::default() };
    let mut parser = Parser { header, text: &workspace.text[..length], offset, block, summary };
    let (mut start, mut line) = (0, 0);
    while line < lines {
        if parser.summary.end_mode == Mode::Values {
            let taken = workspace.take_plain_lines(header.ids.direct(), start, line..lines, &mut parser.block.changes);
            if taken > 0 {
                line += taken;
                start = workspace.line_ends[line - 1] as usize + 1;
            }
        }
        if line < lines {
            start = parser.tokens(start, workspace.line_ends[line] as usize)? + 1;
            // A change may have gone on into later lines.
            while line < lines && (workspace.line_ends[line] as usize) < start {
                line += 1;
            }
        }
    }
    Ok(parser.summary)
}

impl Workspace {
    /// Fills the bitmaps and the line ends, and returns the number of lines.
    fn classify(&mut self) -> usize {
        let groups = self.text.as_chunks::<GROUP_BYTES>().0;
        self.ones.resize(groups.len(), [0; 8]);
        self.binary.resize(groups.len(), [0; 8]);
        let mut lines = 0;
        for (index, (group, (ones, binary))) in
            groups.iter().zip(self.ones.iter_mut().zip(&mut self.binary)).enumerate()
        {
            let masks = masks::classify(group);
            (*ones, *binary) = (masks.ones.to_le_bytes(), masks.binary.to_le_bytes());
            if self.line_ends.len() < lines + GROUP_BYTES {
                self.line_ends.resize(2 * lines + GROUP_BYTES, 0);
            }
            // Writing a dozen ends whether or not there are so many avoids a branch that cannot be predicted.
            let mut line_feeds = masks.line_feeds;
            let mut write = |ends: &mut [u32]| {
                for end in ends {
                    *end = (index * GROUP_BYTES) as u32 + line_feeds.trailing_zeros();
                    line_feeds &= line_feeds.wrapping_sub(1);
                }
            };
            let count = masks.line_feeds.count_ones() as usize;
            write(&mut self.line_ends[lines..][..12]);
            if count > 12 {
                write(&mut self.line_ends[lines..][12..count]);
            }
            lines += count;
        }
        lines
    }

    /// Takes lines such as `1!` and `b101 "#`, the first of which is at `start`, until one is of another form.
    /// Returns how many it took.
    fn take_plain_lines(&self, ids: &Direct, mut start: usize, lines: Range<usize>, out: &mut Vec<Change>) -> usize {
        let (ones, binary) = (self.ones.as_flattened(), self.binary.as_flattened());
        let bits_from = |bitmap: &[u8], at: usize| {
            bitmap[at / 8..].first_chunk().map_or(0, |bytes| (u128::from_le_bytes(*bytes) >> (at % 8)) as u64)
        };
        let before = out.len();
        for &end in &self.line_ends[lines] {
            let Some(line) = self.text[start..].first_chunk::<LINE_REACH>() else { break };
            let is_vector = line[0] == b'b';
            let first = usize::from(is_vector);
            let run = bits_from(binary, start + first).trailing_ones() as usize;
            let digits = select_unpredictable(is_vector, run, 1);
            let word = bits_from(ones, start + first).wrapping_shl(64 - digits as u32);

            let id_start = 2 * first + digits;
            let length = end as usize - start;
            let has_return = line[length.wrapping_sub(1) % LINE_REACH] == b'\r';
            let id_length = length.wrapping_sub(id_start + usize::from(has_return));
            let entry = ids.get(std::array::from_fn(|index| line[id_start + index]), id_length);

            let is_separated = !is_vector | (line[id_start - 1] == b' ');
            let is_short = id_length.wrapping_sub(1) < SHORT_ID_BYTES;
            if !((run > 0) & is_separated & is_short & entry.holds(64 - word.trailing_zeros())) {
                break;
            }
            out.push(Change { net: entry.net(), kind: Kind::Binary, word });
            start = end as usize + 1;
        }
        out.len() - before
    }
}

struct Parser<'a> {
    header: &'a Header,
    text: &'a [u8],
    offset: u64,
    block: &'a mut Block,
    summary: Summary,
}

impl Parser<'_> {
    /// Takes everything that starts from `start` up to `end`, and returns the position of the white space after it.
    fn tokens(&mut self, start: usize, end: usize) -> Result<usize, Fault> {
        let mut tokens = Tokens::new(self.text, start);
        while let Some(token) = tokens.next_before(end) {
            let at = self.offset + (tokens.position - token.len()) as u64;
            if tokens::is_command(token) {
                self.summary.opens_with_end.get_or_insert(token == b"$end");
                self.summary.end_mode = self.summary.end_mode.after(token);
            } else if self.summary.end_mode == Mode::Skipping {
                continue;
            } else if token[0] == b'#' {
                self.time(token, at)?;
            } else if !tokens::takes_id(token) {
                self.change(token, &token[..1], &token[1..]).map_err(|cause| Fault::At(at, cause))?;
            } else if let Some(id) = tokens.next() {
                self.change(token, token, id).map_err(|cause| Fault::At(at, cause))?;
            } else {
                self.summary.dangling = Some(at);
            }
        }
        Ok(tokens.position)
    }

    fn time(&mut self, token: &[u8], at: u64) -> Result<(), Fault> {
        let time = whole_number(&token[1..])
            .and_then(|time| time.checked_add_signed(self.header.time_zero.max(0)))
            // The largest number stands for "after the end".
            .filter(|&time| time < u64::MAX)
            .ok_or_else(|| {
                Fault::At(at, format!("{} is not a time: expected a whole number below 2^64", quoted(token)))
            })?;
        match self.summary.last_time.replace(time) {
            Some(last) if last > time => return Err(backwards(at, last, time)),
            Some(_) => {}
            None => self.summary.first_time = Some((time, at)),
        }
        self.block.changes.push(Change { net: 0, kind: Kind::Time, word: time });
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
                if cell.kind == Kind::Digits && !digits.iter().all(|digit| b"01xzXZuwlhUWLH-".contains(digit)) {
                    return Err(malformed());
                }
                (cell, Some(bits))
            }
        };
        let net = self.header.ids.get(id).ok_or_else(|| match id {
            [] => format!("the value {} has no id", quoted(token)),
            _ => format!("the id {} was not declared by a $var", quoted(id)),
        })?;
        let cell = match (self.header.hierarchy.nets[net as usize], bits) {
            (Net::Event, _) if cell == Cell::ONE && self.summary.end_mode == Mode::Values => Cell::of(Kind::Fired),
            (Net::Event, _) => return Ok(()),
            _ if self.summary.end_mode == Mode::Off => Cell::of(Kind::Unrecorded),
            (Net::Bits(width) | Net::Piece(width), Some(bits)) if bits > width as usize => {
                return Err(format!("the value has {bits} bits, but {} was declared with {width}", quoted(id)));
            }
            (Net::Piece(_), None) => return Err(format!("{} is part of a vector, and takes only bits", quoted(id))),
            _ => cell,
        };
        self.block.changes.push(Change::new(net, cell));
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
