//! A VCD's changes, sorted by net, so that reading a signal costs only its own changes.
//!
//! The screen builds the index in the background, and the usual calls use it once it is there. It is a series of
//! segments, each for an interval of time, in an unnamed temporary file. A segment has a table of offsets and then a
//! chunk for each net, so memory holds nothing for each net. An FST is already laid out like this; for one, only the
//! tables of its sections are kept.

mod build;
mod chunk;
mod feed;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

pub use feed::IndexFeed;

use super::hierarchy::Net;
use super::lookup::NameIndex;
use super::vcd::ResumePoint;
use super::{Cell, FormatReader, Hierarchy, NetId, PackedKind, State, Trace, Wave, WaveError};
use crate::io::{Progress, SharedSpool};
use chunk::ChunkReader;

/// For more nets than this, parsing the text again is faster than merging their chunks into time order.
const MOST_MERGED_NETS: usize = 4096;

pub struct ChangeIndex {
    path: PathBuf,
    /// In time order, and never empty. A time step may be split between neighbours.
    segments: Vec<Arc<Segment>>,
    spool: Arc<SharedSpool>,
}

struct Segment {
    start: u64,
    bytes: SegmentBytes,
}

enum SegmentBytes {
    /// `next` is where the following segment starts in the text.
    Spooled { offset: u64, next: ResumePoint },
    /// The last segment is not spooled, because it is built again when the file grows.
    InMemory(Vec<u8>),
}

impl Segment {
    const OFFSET_BYTES: usize = 4;
}

impl ChangeIndex {
    fn read(&self, segment: &Segment, at: usize, out: &mut [u8]) -> Result<(), WaveError> {
        match &segment.bytes {
            SegmentBytes::InMemory(bytes) => out.copy_from_slice(&bytes[at..][..out.len()]),
            SegmentBytes::Spooled { offset, .. } => {
                let failed = |cause| WaveError::unusable(&self.path, format!("cannot read its index: {cause}"));
                self.spool.read_at(offset + at as u64, out).map_err(failed)?;
            }
        }
        Ok(())
    }

    /// Puts `reader` before the first change that `net` has in a segment.
    fn open(&self, segment: usize, net: NetId, reader: &mut ChunkReader) -> Result<(), WaveError> {
        let (segment, mut ends) = (&self.segments[segment], [[0; Segment::OFFSET_BYTES]; 2]);
        self.read(segment, net as usize * Segment::OFFSET_BYTES, ends.as_flattened_mut())?;
        let [start, end] = ends.map(|offset| u32::from_le_bytes(offset) as usize);
        self.read(segment, start, reader.restart(segment.start, end - start))
    }

    /// When each segment starts.
    pub(super) fn starts(&self) -> impl Iterator<Item = u64> {
        self.segments.iter().map(|segment| segment.start)
    }

    /// The changes that `net`, which is no event, has in some segments.
    pub(super) fn trace(&self, net: NetId, width: u32, segments: Range<usize>, scale: u64) -> Result<Trace, WaveError> {
        let (mut trace, mut reader) = (Trace::new(width), ChunkReader::default());
        // A change is held back until time moves on, since only the last at one time counts.
        let (mut now, mut held, mut held_spill) = (0, Cell::of(PackedKind::Unrecorded), Vec::new());
        for segment in segments {
            self.open(segment, net, &mut reader)?;
            while let Some((time, cell)) = reader.next() {
                if time > now {
                    trace.note(std::mem::replace(&mut now, time) * scale, held.view(&held_spill));
                }
                held_spill.clear();
                held = cell.view(reader.bytes()).store(&mut held_spill);
            }
        }
        trace.note(now * scale, held.view(&held_spill));
        Ok(trace)
    }

    /// The last segment that starts before `tick`, and the values of `nets` before it.
    pub(super) fn seek(&self, hierarchy: &Hierarchy, nets: &[NetId], tick: u64) -> Result<(usize, State), WaveError> {
        let segment = self.segments.partition_point(|segment| segment.start < tick).saturating_sub(1);
        Ok((segment, self.state_within(segment, hierarchy, nets, tick)?))
    }

    pub(super) fn state_at(&self, hierarchy: &Hierarchy, nets: &[NetId], tick: u64) -> Result<State, WaveError> {
        self.state_within(self.segments.partition_point(|segment| segment.start <= tick), hierarchy, nets, tick)
    }

    /// The first `count` segments are read backwards, until each net has had a change up to `tick`.
    fn state_within(&self, count: usize, hierarchy: &Hierarchy, nets: &[NetId], tick: u64) -> Result<State, WaveError> {
        let last_change = |reader: &mut ChunkReader, &net: &NetId| -> Result<_, WaveError> {
            for segment in (0..count).rev() {
                self.open(segment, net, reader)?;
                if let Some((time, cell)) = reader.by_ref().take_while(|&(time, _)| time <= tick).last() {
                    let mut spill = Vec::new();
                    return Ok(Some((time, cell.view(reader.bytes()).store(&mut spill), spill)));
                }
            }
            Ok(None)
        };
        let found = nets.par_iter().with_min_len(64).map_init(ChunkReader::default, last_change);
        let mut state = State::new(hierarchy, PackedKind::Unrecorded);
        for (&net, change) in nets.iter().zip(found.collect::<Result<Vec<_>, _>>()?) {
            match (hierarchy.nets[net as usize], change) {
                (Net::Event, Some((time, ..))) if time == tick => state.cells[net as usize] = Cell::ONE,
                (Net::Event, _) | (_, None) => {}
                (_, Some((_, cell, spill))) => state.set(net, cell.view(&spill)),
            }
        }
        Ok(state)
    }
}

impl Wave {
    /// Reads the whole file once, after which any signal is quick to read. Other threads may read meanwhile. If this
    /// file is `earlier` with more at its end, little more than the new part is read.
    pub fn build_index(&self, earlier: Option<&Wave>, progress: &Progress) -> Result<(), WaveError> {
        self.wants_index.store(true, Relaxed);
        self.name_index.get_or_init(|| NameIndex::of(self.hierarchy()));
        match &self.reader {
            _ if self.is_indexed() => Ok(()),
            FormatReader::Fst(fst) => self.unless_rewritten(fst.keep_tables(progress)),
            FormatReader::Vcd(vcd) => {
                let earlier = earlier
                    .filter(|earlier| self.continues_without_pause(earlier))
                    .and_then(|earlier| earlier.index.get());
                let index = self.unless_rewritten(ChangeIndex::build(vcd, earlier, progress))?;
                self.index.get_or_init(|| index);
                Ok(())
            }
        }
    }

    pub fn is_indexed(&self) -> bool {
        self.index.get().is_some() || self.fst().is_some_and(|fst| fst.has_kept_tables())
    }

    /// Whether an index has been asked for, so that reading ahead will soon be of no use.
    pub(crate) fn wants_index(&self) -> bool {
        self.wants_index.load(Relaxed)
    }

    /// The index, if there is one and it is the faster way to play the `wanted` nets.
    pub(super) fn index_for(&self, wanted: &[bool]) -> Option<&ChangeIndex> {
        self.index.get().filter(|_| wanted.iter().filter(|&&is_wanted| is_wanted).count() <= MOST_MERGED_NETS)
    }
}
