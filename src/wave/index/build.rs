//! Transposes a VCD into segments, in one pass and in bounded memory.

use std::sync::Arc;

use super::chunk::ChunkWriter;
use super::{ChangeIndex, Segment, SegmentBytes};
use crate::io::{Progress, SharedSpool};
use crate::wave::playback::ChangeBlock;
use crate::wave::vcd::{ResumePoint, Vcd, VcdFeed};
use crate::wave::{PackedKind, WaveError};

const BLOCKS_PER_BATCH: usize = 16;
/// A segment is full at the size of this many blocks of text, which is 6 MiB.
const BLOCKS_PER_SEGMENT: u64 = 64;
/// It is also full at one time for this many bytes of that size, so that a clock's chunk decodes in under 1 ms.
const BYTES_PER_TIME: usize = 100;
/// But it holds at least this much for each net, so that its table of chunks is the smaller part.
const LEAST_BYTES_PER_NET: usize = 16;

#[derive(Default)]
struct SegmentBuilder {
    chunks: Vec<ChunkWriter>,
    start: u64,
    now: u64,
    bytes: usize,
    times: usize,
}

impl SegmentBuilder {
    fn add(&mut self, block: &ChangeBlock) {
        for change in &block.changes {
            if change.kind == PackedKind::Time {
                (self.now, self.times) = (change.word, self.times + 1);
            } else {
                self.bytes += self.chunks[change.net as usize].push(self.now - self.start, change.cell(), &block.spill);
            }
        }
    }

    fn is_full(&self, full_size: usize) -> bool {
        self.bytes >= LEAST_BYTES_PER_NET * self.chunks.len()
            && self.bytes.max(self.times * BYTES_PER_TIME) >= full_size
    }

    /// Replaces `out` with the segment's bytes, returns its start, and begins the next one.
    fn finish(&mut self, out: &mut Vec<u8>) -> u64 {
        out.clear();
        let mut offset = Segment::OFFSET_BYTES * (self.chunks.len() + 1);
        out.reserve_exact(offset + self.bytes);
        for length in [0].into_iter().chain(self.chunks.iter().map(|chunk| chunk.bytes.len())) {
            offset += length;
            out.extend((offset as u32).to_le_bytes());
        }
        for chunk in &mut self.chunks {
            out.extend_from_slice(&chunk.bytes);
            chunk.restart();
        }
        (self.bytes, self.times) = (0, 0);
        std::mem::replace(&mut self.start, self.now)
    }
}

impl ChangeIndex {
    /// `earlier` is the index of the same file before it grew. Its full segments are shared and not read again.
    pub(super) fn build(
        vcd: &Vcd,
        earlier: Option<&ChangeIndex>,
        progress: &Progress,
    ) -> Result<ChangeIndex, WaveError> {
        let mut segments = Vec::new();
        let mut resumed: Option<&ResumePoint> = None;
        for segment in earlier.iter().flat_map(|earlier| &earlier.segments) {
            match &segment.bytes {
                SegmentBytes::Spooled { next, .. } if vcd.can_resume_at(next)? => resumed = Some(next),
                _ => break,
            }
            segments.push(segment.clone());
        }
        let spool = earlier.filter(|_| resumed.is_some()).map(|earlier| earlier.spool.clone());
        let spool: Arc<SharedSpool> = spool.unwrap_or_default();

        let net_count = vcd.header.declared.hierarchy.net_count();
        let (all, start) = (vec![true; net_count], resumed.map_or(0, ResumePoint::time));
        let mut feed = match resumed {
            Some(point) => VcdFeed::resume(vcd, point, &all, progress),
            None => VcdFeed::new(vcd, &all, progress),
        };
        let chunks = vec![ChunkWriter::default(); net_count];
        let mut builder = SegmentBuilder { chunks, start, now: start, ..SegmentBuilder::default() };
        let full_size = (vcd.block_bytes * BLOCKS_PER_SEGMENT) as usize;
        let (mut parsed, mut spent, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        while !(feed.is_finished() && parsed.is_empty()) {
            let after_parsed = feed.resume_point()?;
            // Each round is short, so that the pool soon serves whatever else the user asks for.
            let (fresh, added) = rayon::join(
                || {
                    spent.resize_with(BLOCKS_PER_BATCH, ChangeBlock::default);
                    feed.fill(std::mem::take(&mut spent))
                },
                || {
                    parsed.iter().for_each(|block| builder.add(block));
                    if let Some(next) = after_parsed.filter(|_| builder.is_full(full_size)) {
                        let start = builder.finish(&mut bytes);
                        let bytes = SegmentBytes::Spooled { offset: spool.append(&bytes)?, next };
                        segments.push(Arc::new(Segment { start, bytes }));
                    }
                    Ok(())
                },
            );
            added.map_err(|cause: std::io::Error| {
                let advice = "set TMPDIR to a folder with more space";
                WaveError::unusable(vcd.source.path(), format!("cannot write its index ({cause}); {advice}"))
            })?;
            spent = std::mem::replace(&mut parsed, fresh.into_iter().collect::<Result<_, _>>()?);
        }
        let mut last = Vec::new();
        let start = builder.finish(&mut last);
        segments.push(Arc::new(Segment { start, bytes: SegmentBytes::InMemory(last) }));
        Ok(ChangeIndex { path: vcd.source.path().to_owned(), segments, spool })
    }
}
