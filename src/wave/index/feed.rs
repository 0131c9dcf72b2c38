//! Merges the chunks of a few nets back into time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::ChangeIndex;
use super::chunk::ChunkReader;
use crate::io::Progress;
use crate::wave::hierarchy::marked;
use crate::wave::playback::{ChangeBlock, NetChange};
use crate::wave::{Cell, NetId, PackedKind, WaveError};

const BLOCK_CHANGES: usize = 16 << 10;

pub struct IndexFeed<'a> {
    index: &'a ChangeIndex,
    progress: &'a Progress,
    next_segment: usize,
    /// Each wanted net, with its reader and the value of its next change.
    nets: Vec<(NetId, ChunkReader, Cell)>,
    /// The time of each next change in the segment, and the net's place in `nets`.
    due: BinaryHeap<Reverse<(u64, usize)>>,
}

impl<'a> IndexFeed<'a> {
    pub fn new(index: &'a ChangeIndex, next_segment: usize, wanted: &[bool], progress: &'a Progress) -> IndexFeed<'a> {
        progress.expect((index.segments.len() - next_segment) as u64);
        let nets = marked(wanted).into_iter().map(|net| (net, ChunkReader::default(), Cell::ZERO)).collect();
        IndexFeed { index, progress, next_segment, nets, due: BinaryHeap::new() }
    }

    pub fn is_finished(&self) -> bool {
        self.due.is_empty() && self.next_segment == self.index.segments.len()
    }

    /// Returns the next block, reusing the memory of one of `blocks`.
    pub fn fill(&mut self, mut blocks: Vec<ChangeBlock>) -> Vec<Result<ChangeBlock, WaveError>> {
        let Some(mut block) = blocks.pop() else { return Vec::new() };
        vec![self.merge(&mut block).map(|()| block)]
    }

    fn enter_segment(&mut self) -> Result<(), WaveError> {
        for (place, (net, reader, next)) in self.nets.iter_mut().enumerate() {
            self.index.open(self.next_segment, *net, reader)?;
            if let Some((time, cell)) = reader.next() {
                *next = cell;
                self.due.push(Reverse((time, place)));
            }
        }
        self.next_segment += 1;
        Ok(self.progress.advance(1)?)
    }

    fn merge(&mut self, block: &mut ChangeBlock) -> Result<(), WaveError> {
        self.progress.check()?;
        block.changes.clear();
        block.spill.clear();
        let mut now = None;
        while block.changes.len() < BLOCK_CHANGES && !self.is_finished() {
            if self.due.is_empty() {
                self.enter_segment()?;
            }
            let Some(mut first) = self.due.peek_mut() else { continue };
            let Reverse((time, place)) = *first;
            if now.replace(time) != Some(time) {
                block.changes.push(NetChange { net: 0, kind: PackedKind::Time, word: time });
            }
            let (net, reader, next) = &mut self.nets[place];
            block.changes.push(NetChange::new(*net, next.view(reader.bytes()).store(&mut block.spill)));
            match reader.next() {
                Some((time, cell)) => (*first, *next) = (Reverse((time, place)), cell),
                None => _ = PeekMut::pop(first),
            }
        }
        Ok(())
    }
}
