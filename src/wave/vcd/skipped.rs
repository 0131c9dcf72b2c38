//! Skips the start of a VCD: what it has in common with the other run's file, or what comes before a time.
//!
//! Skimming is several times faster than parsing. Values from the skipped text are read backwards, and only on demand.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::feed::VcdFeed;
use super::skim::{Skim, may_change};
use super::tokens::VcdMode;
use super::{Vcd, VcdError};
use crate::io::Progress;
use crate::wave::playback::ChangeBlock;
use crate::wave::value::packed::Cell;
use crate::wave::{self, NetId, Packed, PackedKind, State, WaveError};

/// Searching a block for more ids than this takes longer than parsing it.
const MAX_SOUGHT_IDS: usize = 4;
/// A shorter file is simply parsed, which is fast and also finds its errors.
const MIN_BLOCKS_TO_SKIM: u64 = 16;

pub struct SkippedStart<'a> {
    vcd: &'a Vcd,
    progress: &'a Progress,
    skim: Skim,
    /// The block with which reading resumes, and the mode there.
    resume: (u64, VcdMode),
    /// The blocks before this one have not been parsed.
    unparsed: u64,
    /// The ids of all nets that will be asked for, if they are few.
    sought: Option<Vec<Vec<u8>>>,
    /// Parsed blocks, latest first.
    queue: VecDeque<Result<ChangeBlock, VcdError>>,
    /// The values at `resume`, as far as they have been found.
    values: State,
}

impl<'a> SkippedStart<'a> {
    /// Returns `None` if there is nothing to skip. Reading resumes before the time step in which the files diverge, and
    /// before `latest`. The changes before the first time there belong to no particular time.
    pub fn shared_by(files: [&'a Vcd; 2], latest: u64, progress: &'a Progress) -> Result<Option<Self>, WaveError> {
        let [vcd, other] = files;
        let (ours, theirs) = (&vcd.header.declared, &other.header.declared);
        let same_meaning = (ours.timescale, ours.time_zero) == (theirs.timescale, theirs.time_zero)
            && (vcd.block_bytes, vcd.header.is_extended) == (other.block_bytes, other.header.is_extended)
            && ours.hierarchy.nets == theirs.hierarchy.nets
            && vcd.header.ids.same_as(&other.header.ids);
        if !same_meaning || vcd.header.ids.mimics_command() {
            return Ok(None);
        }
        let skim = Skim::new(vcd, Some(other), progress, |_| Ok(false));
        skim.and_then(|skim| SkippedStart::new(vcd, skim, latest, progress)).map_err(|error| error.locate(&vcd.source))
    }

    /// Reading resumes shortly before `tick`. Only the `wanted` nets may be asked for.
    pub fn before(
        vcd: &'a Vcd,
        tick: u64,
        wanted: &[NetId],
        progress: &'a Progress,
    ) -> Result<Option<Self>, WaveError> {
        if vcd.header.ids.mimics_command() || vcd.block_count() < MIN_BLOCKS_TO_SKIM {
            return Ok(None);
        }
        let reaches_tick = |skim: &Skim| {
            let Some(last) = skim.block_count(vcd)?.checked_sub(1) else { return Ok(false) };
            let range = vcd.block_range(last)?;
            Ok(vcd.parse(range.clone(), skim.mode_at(range.start), &mut ChangeBlock::default())?.last_time
                >= Some(tick))
        };
        let skipped =
            Skim::new(vcd, None, progress, reaches_tick).and_then(|skim| SkippedStart::new(vcd, skim, tick, progress));
        let sought =
            (wanted.len() <= MAX_SOUGHT_IDS).then(|| wanted.iter().map(|&net| vcd.header.ids.code_of(net)).collect());
        Ok(skipped.map_err(|error| error.locate(&vcd.source))?.map(|skipped| SkippedStart { sought, ..skipped }))
    }

    fn new(vcd: &'a Vcd, skim: Skim, latest: u64, progress: &'a Progress) -> Result<Option<Self>, VcdError> {
        let unparsed = skim.block_count(vcd)?;
        let values = State::new(&vcd.header.declared.hierarchy, PackedKind::Inherited);
        let (resume, queue) = ((unparsed, VcdMode::Values), VecDeque::new());
        let mut skipped = SkippedStart { vcd, progress, skim, resume, unparsed, sought: None, queue, values };
        let mut last_time = None;
        while let Some(block) = skipped.earlier_block()? {
            skipped.resume.0 -= 1;
            let mut times = block.changes.iter().rev().filter(|change| change.kind == PackedKind::Time);
            if times.any(|time| time.word < latest.min(*last_time.get_or_insert(time.word))) {
                break;
            }
        }
        skipped.resume.1 = skipped.skim.mode_at(vcd.block_start(skipped.resume.0)?);
        Ok((skipped.resume.0 > 0).then_some(skipped))
    }

    /// The remaining changes of `vcd`, which is either of the two files.
    pub fn feed(&self, vcd: &'a Vcd, wanted: &'a [bool]) -> wave::Feed<'a> {
        wave::Feed::Vcd(VcdFeed::at_block(vcd, self.resume.0, self.resume.1, wanted, self.progress))
    }

    /// Fills in those of `nets` that were last written in the skipped start.
    pub fn recall(&mut self, state: &mut State, nets: &[NetId]) -> Result<(), WaveError> {
        for &net in nets {
            if state.cell(net).kind == PackedKind::Inherited {
                state.set(net, self.value(net)?);
            }
        }
        Ok(())
    }

    fn value(&mut self, net: NetId) -> Result<Packed<'_>, WaveError> {
        while self.values.cell(net).kind == PackedKind::Inherited {
            let Some(block) = self.earlier_block().map_err(|error| error.locate(&self.vcd.source))? else {
                return Ok(Cell::of(PackedKind::Unrecorded).view(&[]));
            };
            for change in block.changes.iter().rev() {
                if change.kind != PackedKind::Time && self.values.cell(change.net).kind == PackedKind::Inherited {
                    self.values.set(change.net, change.cell().view(&block.spill));
                }
            }
        }
        Ok(self.values.net(net))
    }

    fn earlier_block(&mut self) -> Result<Option<ChangeBlock>, VcdError> {
        if self.queue.is_empty() {
            self.progress.check()?;
            let per_thread = if self.sought.is_some() { 16 } else { 2 };
            let first = self.unparsed.saturating_sub(rayon::current_num_threads().min(16) as u64 * per_thread);
            let indices: Vec<_> = (first..self.unparsed).rev().collect();
            let parse = |index| {
                let (range, mut block) = (self.vcd.block_range(index)?, ChangeBlock::default());
                if self.sought.as_ref().map_or(Ok(true), |ids| may_change(self.vcd, range.clone(), ids))? {
                    self.vcd.parse(range.clone(), self.skim.mode_at(range.start), &mut block)?;
                }
                Ok(block)
            };
            self.queue = indices.into_par_iter().map(parse).collect();
            self.unparsed = first;
        }
        self.queue.pop_front().transpose()
    }
}
