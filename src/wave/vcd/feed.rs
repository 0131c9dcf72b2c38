//! The blocks of a VCD in order, parsed in parallel and then checked against one another.

use rayon::prelude::*;

use super::parse::{BlockSummary, backwards};
use super::skim::Skim;
use super::tokens::VcdMode;
use super::{Vcd, VcdError};
use crate::io::Progress;
use crate::wave::file_change::FileSample;
use crate::wave::playback::ChangeBlock;
use crate::wave::value::evcd_ports::DrivingSides;
use crate::wave::{PackedKind, WaveError};

const RESUME_SAMPLE_BYTES: u64 = 4096;

/// Parses from some block to the end of the body.
pub struct VcdFeed<'a> {
    vcd: &'a Vcd,
    /// For each net, whether to keep its changes; `None` keeps all.
    wanted: Option<&'a [bool]>,
    progress: &'a Progress,
    next: u64,
    /// The combined summary of all blocks so far.
    pub(super) summary: BlockSummary,
}

/// The start of a block, from which a file that has grown can be parsed on.
pub struct ResumePoint {
    block: u64,
    offset: u64,
    mode: VcdMode,
    time: Option<u64>,
    text_before: FileSample,
}

impl ResumePoint {
    pub fn time(&self) -> u64 {
        self.time.unwrap_or(0)
    }
}

impl<'a> VcdFeed<'a> {
    pub fn new(vcd: &'a Vcd, wanted: &'a [bool], progress: &'a Progress) -> VcdFeed<'a> {
        VcdFeed::at_block(vcd, 0, VcdMode::Values, wanted, progress)
    }

    pub(super) fn at_block(
        vcd: &'a Vcd,
        next: u64,
        mode: VcdMode,
        wanted: &'a [bool],
        progress: &'a Progress,
    ) -> VcdFeed<'a> {
        progress.expect((vcd.block_count() - next) * vcd.block_bytes);
        let wanted = wanted.contains(&false).then_some(wanted);
        VcdFeed { vcd, wanted, progress, next, summary: BlockSummary { end_mode: mode, ..BlockSummary::default() } }
    }

    /// The point must be one that the file [can resume at](Vcd::can_resume_at).
    pub fn resume(vcd: &'a Vcd, point: &ResumePoint, wanted: &'a [bool], progress: &'a Progress) -> VcdFeed<'a> {
        let mut feed = VcdFeed::at_block(vcd, point.block, point.mode, wanted, progress);
        feed.summary.last_time = point.time;
        feed
    }

    /// Where the next block starts, or `None` at the end.
    pub fn resume_point(&self) -> Result<Option<ResumePoint>, WaveError> {
        let VcdFeed { vcd, next, summary, .. } = self;
        let offset = vcd.block_start(*next).map_err(|error| error.locate(&vcd.source))?;
        if offset == vcd.body.end {
            return Ok(None);
        }
        let text_before = FileSample::of(&vcd.source, offset.saturating_sub(RESUME_SAMPLE_BYTES)..offset)?;
        Ok(Some(ResumePoint { block: *next, offset, mode: summary.end_mode, time: summary.last_time, text_before }))
    }

    pub fn is_finished(&self) -> bool {
        self.next == self.vcd.block_count()
    }

    /// Fills as many of `blocks` as the file has left, and passes them on in order with the time reached.
    pub(super) fn parse_next(
        &mut self,
        mut blocks: Vec<ChangeBlock>,
        mut deliver: impl FnMut(ChangeBlock, u64),
    ) -> Result<(), VcdError> {
        blocks.truncate((self.vcd.block_count() - self.next) as usize);
        // A long comment or `$dumpoff` most likely continues into the next blocks.
        let (first, guess) = (self.next, self.summary.end_mode);
        let parse = |(index, block)| self.parse(first + index as u64, guess, block);
        let guessed: Vec<_> = blocks.par_iter_mut().with_max_len(1).enumerate().map(parse).collect();
        for (mut block, parsed) in blocks.into_iter().zip(guessed) {
            self.progress.advance(self.vcd.block_bytes)?;
            let mode = self.summary.end_mode;
            let summary = if mode == guess { parsed? } else { self.parse(self.next, mode, &mut block)? };
            self.summary.extend(summary)?;
            self.next += 1;
            deliver(block, self.summary.last_time.unwrap_or(0));
        }
        Ok(())
    }

    /// Returns the next blocks up to the end time, reusing the memory of `blocks`. An error comes last.
    pub fn fill(&mut self, blocks: Vec<ChangeBlock>) -> Vec<Result<ChangeBlock, WaveError>> {
        let (vcd, mut filled) = (self.vcd, Vec::new());
        // A time past the end means that time goes backwards later. Such blocks are dropped, so the reader reaches that
        // error.
        let outcome =
            self.parse_next(blocks, |block, time| filled.extend((time <= vcd.ending.time).then_some(Ok(block))));
        if let Err(error) = outcome.and_then(|()| self.check_ending()) {
            filled.push(Err(error.locate(&vcd.source)));
        }
        filled
    }

    /// The scan of the file's tail cannot see a command that was opened long before it.
    fn check_ending(&self) -> Result<(), VcdError> {
        let VcdFeed { vcd, summary, .. } = self;
        let modes = [summary.end_mode, vcd.ending.mode];
        let modes_agree = modes[0] == modes[1] || modes.into_iter().all(VcdMode::takes_values);
        let agrees = summary.last_time.unwrap_or(0) == vcd.ending.time && modes_agree;
        if agrees || !self.is_finished() {
            return Ok(());
        }
        let since = summary.last_time.unwrap_or(0);
        Err(VcdError::At(
            vcd.body.end,
            format!("a $comment or other command has no $end; the last reliable time is {since}"),
        ))
    }

    fn parse(&self, index: u64, mode: VcdMode, block: &mut ChangeBlock) -> Result<BlockSummary, VcdError> {
        let summary = self.vcd.parse(self.vcd.block_range(index)?, mode, block)?;
        if let Some(wanted) = self.wanted {
            block.changes.retain(|change| change.kind == PackedKind::Time || wanted[change.net as usize]);
            // If several times follow each other, only the last has changes.
            block.changes.dedup_by(|later, kept| {
                let both_are_times = later.kind == PackedKind::Time && kept.kind == PackedKind::Time;
                if both_are_times {
                    *kept = *later;
                }
                both_are_times
            });
        }
        Ok(summary)
    }
}

impl Vcd {
    /// Whether a point of this file, as it was before it grew, still starts a block after the same text.
    pub fn can_resume_at(&self, point: &ResumePoint) -> Result<bool, WaveError> {
        let offset = self.block_start(point.block).map_err(|error| error.locate(&self.source))?;
        Ok(offset == point.offset && offset < self.body.end && point.text_before.is_in(&self.source))
    }

    /// For each net, who drives it at any time.
    pub fn drivers(&self, progress: &Progress) -> Result<Vec<DrivingSides>, WaveError> {
        let mut drivers = vec![0; self.header.declared.hierarchy.net_count()];
        self.scan_all(progress, |block| block.drivers.iter().for_each(|&(net, more)| drivers[net as usize] |= more))?;
        Ok(drivers)
    }

    /// Each time at which dumping is switched, and whether it is on from then. Few files have a `$dumpoff`, which a
    /// skim shows without parsing.
    pub fn switches(&self, progress: &Progress) -> Result<Vec<(u64, bool)>, WaveError> {
        let skim = Skim::new(self, None, progress, |_| Ok(false)).map_err(|error| error.locate(&self.source))?;
        if !skim.has_dumpoff() && !self.header.ids.mimics_command() {
            return Ok(Vec::new());
        }
        let switches = self.scan_all(progress, |_| {})?.switches;
        Ok(switches.into_iter().map(|(time, is_on)| (time.unwrap_or(0), is_on)).collect())
    }

    /// The times at which a `$dumpvars` or the like lists an event.
    pub fn listings(&self, progress: &Progress) -> Result<Vec<u64>, WaveError> {
        Ok(self.scan_all(progress, |_| {})?.listings.into_iter().flatten().collect())
    }

    /// Parses the whole file, and keeps none of its changes.
    fn scan_all(&self, progress: &Progress, mut visit: impl FnMut(ChangeBlock)) -> Result<BlockSummary, WaveError> {
        let wanted = vec![false; self.header.declared.hierarchy.net_count()];
        let mut scan = VcdFeed::new(self, &wanted, progress);
        while !scan.is_finished() {
            let blocks = (0..16).map(|_| ChangeBlock::default()).collect();
            scan.parse_next(blocks, |block, _| visit(block)).map_err(|error| error.locate(&self.source))?;
        }
        Ok(scan.summary)
    }
}

impl BlockSummary {
    /// Adds the text that comes next.
    pub(super) fn extend(&mut self, next: BlockSummary) -> Result<(), VcdError> {
        if let (Some(last), Some((first, offset))) = (self.last_time, next.first_time)
            && first < last
        {
            return Err(backwards(offset, last, first));
        }
        let mut switches = std::mem::take(&mut self.switches);
        for (time, is_on) in next.switches {
            // Otherwise each `$dumpall` would be kept.
            if switches.last().is_none_or(|last| last.1 != is_on) {
                switches.push((time.or(self.last_time), is_on));
            }
        }
        let mut listings = std::mem::take(&mut self.listings);
        listings.extend(next.listings.chunk_by(|one, other| one == other).map(|same| same[0].or(self.last_time)));
        *self = BlockSummary {
            switches,
            listings,
            first_time: self.first_time.or(next.first_time),
            last_time: next.last_time.or(self.last_time),
            end_mode: next.end_mode,
            dangling: self.dangling.or(next.dangling),
            has_end: self.has_end || next.has_end,
            has_time_after_end: self.has_time_after_end
                || next.has_time_after_end
                || (self.has_end && next.last_time.is_some()),
        };
        Ok(())
    }
}
