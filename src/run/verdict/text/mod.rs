//! Reads a text log block by block, and passes the lines that matter to `reader`. Reading stops at the first error that
//! names a cause.

mod findings;
mod message_above;
mod reader;

use std::cell::Cell;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use memchr::memrchr;

pub use self::findings::{LinePosition, UNDECIDED};
use self::reader::{Extent, VerdictReader};
use crate::io::{InputError, Progress, Source, byte_masks};
use crate::log::bytes::ByteParsing;
use crate::log::line::{content, split_first, uncoloured};
use crate::log::{self, Layout};
use crate::run::VerdictPatterns;
use crate::run::discover::names::FileKind;
use crate::run::discover::other_tools;
use crate::run::framework;
use crate::run::verdict::evidence::FileEvidence;

/// A block is large enough to need few system calls, and small enough to waste little after an early error.
const BLOCK: usize = 32 << 10;
/// A longer line is read in pieces.
const LONGEST_LINE: usize = 2 << 20;
/// After an error, this much of the end may still be read.
const TAIL: u64 = 8 << 10;
/// A `.txt` with no sign of a simulator this far in is taken for test vectors, and read no further.
const TEXT_HEAD: u64 = 1 << 20;
/// A write that NFS lost leaves a block of NUL bytes. A string that a testbench pads with NULs is shorter.
const HOLE: [u8; 1024] = [0; _];
/// The first line of the files that `dvlens_uvm_pkg` writes by severity or id.
const EXCERPT: &str = "dvlens: an excerpt of";

/// The one word that makes an info message matter.
const VERDICT_WORD: &str = "FAIL";
static FAILED: LazyLock<Finder> = LazyLock::new(|| Finder::new(VERDICT_WORD));

thread_local! {
    /// A block of text, and the offsets at which its lines end.
    static BUFFERS: Cell<(Vec<u8>, Vec<u32>)> = Cell::default();
}

/// Some whole lines of a log.
#[derive(Clone, Debug)]
pub struct LogSection {
    pub bytes: Range<u64>,
    /// Lines are numbered from 1.
    pub first_line: u64,
}

impl LogSection {
    pub fn all_of(source: &Source) -> LogSection {
        LogSection { bytes: 0..source.len(), first_line: 1 }
    }
}

/// Fills in `evidence`, unless the file turns out to be a sidecar.
pub fn read(
    source: &Source,
    patterns: &VerdictPatterns,
    progress: &Progress,
    evidence: &mut FileEvidence,
) -> Result<Layout, InputError> {
    let (layout, listed_by) = scan(source, &[LogSection::all_of(source)], Extent::Log, patterns, progress, evidence)?;
    if layout == Layout::Text {
        framework::split_log(source, listed_by, patterns, progress, evidence)?;
        evidence.is_from_other_tool =
            !evidence.simulated && !evidence.has_messages && other_tools::wrote(source, evidence)?;
    }
    Ok(layout)
}

/// Fills in `evidence` from the lines that belong to one test.
pub fn read_test(
    source: &Source,
    sections: &[LogSection],
    patterns: &VerdictPatterns,
    progress: &Progress,
    evidence: &mut FileEvidence,
) -> Result<(), InputError> {
    scan(source, sections, Extent::OneTest, patterns, progress, evidence).map(drop)
}

fn scan(
    source: &Source,
    sections: &[LogSection],
    extent: Extent,
    patterns: &VerdictPatterns,
    progress: &Progress,
    evidence: &mut FileEvidence,
) -> Result<(Layout, Option<framework::Framework>), InputError> {
    let (mut buffer, mut ends) = BUFFERS.take();
    let reader = VerdictReader::new(source, patterns, extent, evidence);
    let (mut scan, mut layout) = (BlockScan { source, extent, reader, lines: 0, held: (0, 0) }, Ok(Layout::Text));
    for section in sections {
        layout = layout.and_then(|_| scan.blocks(section, &mut buffer, &mut ends, progress));
    }
    let listed_by = scan.reader.finish(scan.lines);
    let (offset, count) = scan.held;
    let gathered = evidence.read_error_context(source, Layout::Text, (offset, &buffer[..count]));
    BUFFERS.set((buffer, ends));
    gathered.and(layout).map(|layout| (layout, listed_by))
}

/// A compiled simulation is often called `sim.out`, and contains every message that it could print. A real log can hold
/// NUL bytes too, so they count only if the file's name is doubtful.
fn is_program_or_data(head: &[u8], kind: FileKind) -> bool {
    head.starts_any(&["\x7fELF", "#! /"]) || matches!(kind, FileKind::JobOutput | FileKind::Text) && head.contains(&0)
}

/// Nearly half the lines of a printed UVM object are rows of dashes.
fn is_rule(line: &[u8]) -> bool {
    let line = content(line);
    line.starts("--------") && line[1..] == line[..line.len() - 1]
}

struct BlockScan<'a> {
    source: &'a Source,
    extent: Extent,
    reader: VerdictReader<'a>,
    lines: u64,
    /// The offset and length of what the buffer holds.
    held: (u64, usize),
}

impl BlockScan<'_> {
    fn blocks(
        &mut self,
        section: &LogSection,
        buffer: &mut Vec<u8>,
        ends: &mut Vec<u32>,
        progress: &Progress,
    ) -> Result<Layout, InputError> {
        let (mut offset, mut size, length) = (section.bytes.start, BLOCK, section.bytes.end);
        self.lines = section.first_line - 1;
        progress.expect(length - offset);
        while offset < length {
            buffer.resize(buffer.len().max(size), 0);
            self.held = (offset, 0);
            self.held.1 = self.source.read_at(offset, &mut buffer[..size.min((length - offset) as usize)])?;
            let block = &buffer[..self.held.1];
            if offset == 0 && self.extent == Extent::Log {
                if Layout::of_head(block) == Layout::Sidecar {
                    return Ok(Layout::Sidecar);
                }
                if is_program_or_data(block, self.reader.evidence.kind) {
                    self.reader.evidence.is_program = true;
                    break;
                }
                self.reader.evidence.is_excerpt = block.starts(EXCERPT);
                Layout::refuse_bare_returns(self.source, block)?;
            }
            let whole = match memrchr(b'\n', block) {
                _ if offset + block.len() as u64 == length => block,
                Some(last) => &block[..=last],
                None if size >= LONGEST_LINE => block,
                None => {
                    size *= 4;
                    continue;
                }
            };
            let mut next = offset + self.block(whole, byte_masks::line_ends(whole, ends), offset)? as u64;
            let FileEvidence { kind, simulated, has_messages, .. } = *self.reader.evidence;
            if kind == FileKind::Text && self.extent == Extent::Log && next > TEXT_HEAD && !simulated && !has_messages {
                next = length;
            } else if self.reader.is_settled() {
                next = if self.reader.wants_tail() { next.max(length.saturating_sub(TAIL)) } else { length };
            }
            // The rest of a long line has the same number.
            self.lines -= u64::from(!whole.ends_with(b"\n") && next < length);
            progress.advance(next - offset)?;
            (offset, size) = (next, BLOCK);
        }
        Ok(Layout::Text)
    }

    /// Returns the number of bytes read, which is less than the block if the cause was found.
    fn block(&mut self, block: &[u8], ends: &[u32], offset: u64) -> Result<usize, InputError> {
        let was_settled = self.reader.is_settled();
        let failed_from = |start: usize| FAILED.find(&block[start..]).map_or(usize::MAX, |at| start + at);
        let (mut start, mut failed_at, mut scratch) = (0, failed_from(0), Vec::new());
        let (mut reads_all, mut number) = (self.reader.wants_every_line(), self.lines);
        let unterminated = (!block.ends_with(b"\n")).then_some(block.len());
        for end in ends.iter().map(|&end| end as usize).chain(unterminated) {
            let line = &block[start..end];
            number += 1;
            if line.len() >= HOLE.len() && !was_settled {
                self.look_for_hole(line, number);
            }
            let may_skip = !reads_all && failed_at >= end;
            if may_skip && log::is_routine(line) {
                self.reader.skip_routine_lines();
            } else if !(may_skip && (is_rule(line) || self.reader.is_in_printed_object(line))) {
                let at = LinePosition { line: number, offset: offset + start as u64, is_cut: end == block.len() };
                self.reader.line(content(split_first(uncoloured(line, &mut scratch)).0), at)?;
                if self.reader.is_settled() != was_settled {
                    self.lines = number;
                    return Ok(block.len().min(end + 1));
                }
                reads_all = self.reader.wants_every_line();
                if failed_at < end {
                    failed_at = failed_from(end);
                }
            }
            start = end + 1;
        }
        self.lines = number;
        Ok(block.len())
    }

    #[cold]
    fn look_for_hole(&mut self, line: &[u8], number: u64) {
        if line.contains(&0) && memmem::find(line, &HOLE).is_some() {
            let place = format!("{}:{number}", self.source.path().display());
            self.reader
                .evidence
                .unread
                .get_or_insert(format!("{place}: text was lost here, and NUL bytes stand for it"));
        }
    }
}
