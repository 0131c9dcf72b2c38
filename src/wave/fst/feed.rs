//! Merges the changes of an FST's nets into time order, a slice of a section at a time.

use rayon::prelude::*;

use super::cursor::NetEncoding;
use super::{Fst, FstCursor, FstSection};
use crate::io::Progress;
use crate::wave::hierarchy::marked;
use crate::wave::playback::{ChangeBlock, NetChange};
use crate::wave::{Cell, NetId, PackedKind, WaveError};

/// A block holds about this many changes, or more if there are many nets to go through for each block.
const BLOCK_CHANGES: usize = 48 << 10;
const TYPICAL_CHANGE_BYTES: usize = 3;

pub struct FstFeed<'a> {
    fst: &'a Fst,
    progress: &'a Progress,
    wanted: Vec<NetId>,
    section: FstSection<'a>,
    next_section: usize,
    /// The cursors of the nets that have changes left in the section.
    cursors: Vec<(NetId, FstCursor)>,
    /// The first step that has not been delivered.
    step: usize,
    /// The changes of each step of a slice.
    steps: Vec<Vec<NetChange>>,
}

impl<'a> FstFeed<'a> {
    pub fn new(fst: &'a Fst, next_section: usize, wanted: &[bool], progress: &'a Progress) -> FstFeed<'a> {
        progress.expect(fst.extents.get(next_section).map_or(0, |first| fst.source.len() - first.bytes.start));
        let wanted = marked(wanted);
        let (section, cursors, steps) = (FstSection::new(fst, 1, wanted.len()), Vec::new(), Vec::new());
        FstFeed { fst, progress, wanted, section, next_section, cursors, step: 0, steps }
    }

    pub fn is_finished(&self) -> bool {
        self.cursors.is_empty() && self.next_section == self.fst.section_count()
    }

    /// Returns the next block, reusing the memory of one of `blocks`.
    pub fn fill(&mut self, mut blocks: Vec<ChangeBlock>) -> Vec<Result<ChangeBlock, WaveError>> {
        let Some(mut block) = blocks.pop() else { return Vec::new() };
        vec![self.merge_slice(&mut block).map(|()| block)]
    }

    fn enter_section(&mut self) -> Result<(), WaveError> {
        let FstFeed { fst, section, .. } = self;
        section.load(self.next_section)?;
        let open = |&net: &NetId| {
            let mut cursor = fst.cursor(net);
            section.rewind(net, &mut cursor).map(|()| (net, cursor))
        };
        self.cursors =
            self.wanted.par_iter().filter(|&&net| section.has_changes(net)).map(open).collect::<Result<_, _>>()?;
        let bytes = &fst.extents[self.next_section].bytes;
        self.progress.advance(if self.next_section == 0 { 0 } else { bytes.end - bytes.start })?;
        (self.next_section, self.step) = (self.next_section + 1, 0);

        let changes =
            self.cursors.iter().map(|(_, cursor)| cursor.unpacked_length()).sum::<usize>() / TYPICAL_CHANGE_BYTES;
        let slices = changes.div_ceil(BLOCK_CHANGES.max(2 * self.cursors.len())).max(1);
        self.steps.resize(section.times().len().div_ceil(slices).clamp(1, BLOCK_CHANGES), Vec::new());
        Ok(())
    }

    fn merge_slice(&mut self, block: &mut ChangeBlock) -> Result<(), WaveError> {
        self.progress.check()?;
        if self.cursors.is_empty() {
            self.enter_section()?;
        }
        block.changes.clear();
        block.spill.clear();
        for (net, cursor) in &mut self.cursors {
            let is_event = self.fst.encodings[*net as usize] == NetEncoding::Event;
            while let Some(changes) = self.steps.get_mut(cursor.step() - self.step) {
                self.section.advance(cursor)?;
                if !is_event {
                    changes.push(NetChange::new(*net, cursor.value().store(&mut block.spill)));
                } else if cursor.cell() == Cell::ONE {
                    changes.push(NetChange::new(*net, Cell::of(PackedKind::Fired)));
                }
            }
        }
        self.cursors.retain(|(_, cursor)| !cursor.is_done());
        for (changes, &time) in self.steps.iter_mut().zip(&self.section.times()[self.step..]) {
            if !changes.is_empty() {
                block.changes.push(NetChange { net: 0, kind: PackedKind::Time, word: time });
                block.changes.append(changes);
            }
        }
        self.step += self.steps.len();
        Ok(())
    }
}
