//! Fast Signal Trace, GTKWave's binary format.
//!
//! The file is a sequence of blocks. Those with changes, called sections here, each cover an interval of time and store
//! every net's changes separately. So one net is cheap to read, and all nets in time order are not. The hierarchy comes
//! last.

mod blocks;
mod compression;
mod cursor;
mod feed;
mod names;
mod section;

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

pub use cursor::FstCursor;
pub use feed::FstFeed;
pub use section::{ChunkLocation, FstSection};

use super::binary_fields::{ByteOrder, Damage};
use super::hierarchy::builder::Declared;
use super::{Cell, NetId, PackedKind, State, Truncation, WaveError};
use crate::io::{InputError, Progress, Source};
use cursor::NetEncoding;

pub struct Fst {
    pub(super) source: Source,
    pub(super) declared: Declared,
    pub(super) end_time: u64,
    pub(super) truncation: Option<Truncation>,
    order: ByteOrder,
    encodings: Vec<NetEncoding>,
    is_parameter: Vec<bool>,
    /// The first extent stands for the initial values of the second.
    extents: Vec<SectionExtent>,
    /// The times at which dumping stops, in order.
    stops: Vec<u64>,
    /// Each time at which dumping is switched, and whether it is on from then.
    pub(super) switches: Vec<(u64, bool)>,
    /// The times, in order, at which every net is listed, so that an event looks as if it fired.
    pub(super) listings: Vec<u64>,
    /// For each section, its tables if there was room for them. Only the screen keeps any.
    kept_tables: OnceLock<Vec<Option<section::SectionTables>>>,
}

/// Where a section is in the file and in time.
struct SectionExtent {
    bytes: Range<u64>,
    start: u64,
    end: u64,
    layout: SectionLayout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SectionLayout {
    StartingValues,
    Plain,
    SignedAliases,
}

enum FstError {
    Unusable(String),
    Other(WaveError),
}

impl From<Damage> for FstError {
    fn from(damage: Damage) -> FstError {
        FstError::Unusable(damage.into())
    }
}

impl From<InputError> for FstError {
    fn from(error: InputError) -> FstError {
        FstError::Other(error.into())
    }
}

impl Fst {
    #[cold]
    fn with_path(&self, error: impl Into<FstError>) -> WaveError {
        match error.into() {
            FstError::Unusable(cause) => WaveError::unusable(self.source.path(), cause),
            FstError::Other(error) => error,
        }
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, FstError> {
        if range.end > self.source.len() || range.start > range.end {
            return Err(Damage::Short.into());
        }
        let mut bytes = vec![0; compression::checked_length(range.end - range.start)?];
        self.source.read_at(range.start, &mut bytes)?;
        Ok(bytes)
    }

    pub fn section_count(&self) -> usize {
        self.extents.len()
    }

    pub(super) fn section_starts(&self) -> impl Iterator<Item = u64> {
        self.extents.iter().map(|extent| extent.start)
    }

    pub fn cursor(&self, net: NetId) -> FstCursor {
        FstCursor::new(self.encodings[net as usize], self.order)
    }

    /// Calls `visit` with each of some sections in turn.
    pub(super) fn each_section(
        &self,
        mut section: FstSection,
        mut indices: Range<usize>,
        progress: &Progress,
        mut visit: impl FnMut(&FstSection) -> Result<(), WaveError>,
    ) -> Result<(), WaveError> {
        progress.expect(indices.len() as u64);
        indices.try_for_each(|index| {
            section.load(index)?;
            visit(&section)?;
            Ok(progress.advance(1)?)
        })
    }

    pub(super) fn verify(&self, progress: &Progress) -> Result<(), WaveError> {
        self.each_section(
            FstSection::new(self, 1, self.encodings.len()),
            0..self.section_count(),
            progress,
            |section| {
                (0..self.encodings.len() as NetId).into_par_iter().try_for_each(|net| {
                    let cursor = &mut self.cursor(net);
                    section.rewind(net, cursor)?;
                    while !cursor.is_done() {
                        section.advance(cursor)?;
                    }
                    Ok(())
                })
            },
        )
    }

    /// The last section that starts before `tick`, and the values of `nets` before it.
    pub(super) fn seek(&self, nets: Vec<NetId>, tick: u64, progress: &Progress) -> Result<(usize, State), WaveError> {
        let section = self.extents.partition_point(|extent| extent.start < tick).saturating_sub(1);
        Ok((section, self.state_within(&self.extents[..section], nets, tick, progress)?))
    }

    pub(super) fn state_at(&self, nets: Vec<NetId>, tick: u64, progress: &Progress) -> Result<State, WaveError> {
        self.state_within(&self.extents, nets, tick, progress)
    }

    /// The first `extents` are read backwards from `tick`, until each of the `missing` nets has a value.
    fn state_within(
        &self,
        extents: &[SectionExtent],
        mut missing: Vec<NetId>,
        tick: u64,
        progress: &Progress,
    ) -> Result<State, WaveError> {
        let mut state = State::new(&self.declared.hierarchy, PackedKind::Unrecorded);
        let mut section = FstSection::new(self, 1, missing.len());
        let is_event = |net: NetId| self.encodings[net as usize] == NetEncoding::Event;
        for (index, extent) in extents.iter().enumerate().rev().filter(|(_, extent)| extent.start <= tick) {
            missing.retain(|&net| !is_event(net) || extent.end >= tick);
            if missing.is_empty() {
                break;
            }
            progress.check()?;
            section.load(index)?;
            let look_up = |&net: &NetId| -> Result<_, WaveError> {
                let (mut cursor, mut spill, mut is_found) = (self.cursor(net), Vec::new(), false);
                section.rewind(net, &mut cursor)?;
                while let time = section.next_time(&cursor)
                    && time <= tick
                {
                    section.advance(&mut cursor)?;
                    is_found |= !is_event(net) || (time, cursor.cell()) == (tick, Cell::ONE);
                }
                let cell = if is_event(net) { Cell::ONE } else { cursor.value().store(&mut spill) };
                Ok(is_found.then_some((cell, spill)))
            };
            let found: Vec<_> = missing.par_iter().with_min_len(64).map(look_up).collect::<Result<_, _>>()?;
            for (net, value) in std::mem::take(&mut missing).into_iter().zip(found) {
                match value {
                    Some((cell, spill)) => state.set(net, cell.view(&spill)),
                    None => missing.push(net),
                }
            }
        }
        Ok(state)
    }
}
