//! One interval of time in an FST: a table of its times, and a compressed chunk of changes for each net.

use std::borrow::Cow;
use std::ops::Range;

use super::compression::{Compression, checked_length, table};
use super::cursor::{FstCursor, NetEncoding};
use super::{Fst, FstError, SectionExtent, SectionLayout};
use crate::io::Progress;
use crate::wave::binary_fields::{ByteReader, Damage};
use crate::wave::limits::MAX_FST_BLOCK_TIMES;
use crate::wave::{Cell, NetId, PackedKind, WaveError};

/// Reading this much more costs about as much as one more read.
const BYTES_PER_READ: u64 = 4096;
/// The chunks of this many nets are read one by one in less time than the tables of any section.
const FEW_NETS: u64 = 64;
/// The most bytes that three varints take.
const FRAME_HEAD_BYTES: u64 = 30;
/// The most memory for the tables of one file's sections.
const MOST_KEPT_BYTES: usize = 64 << 20;
const BAD_INDEX: Damage = Damage::Corrupt("the index of a block does not fit its nets");

/// Where a chunk is in the file, so that it can be read after its section has been left.
#[derive(Clone, Copy)]
pub struct ChunkLocation {
    offset: u64,
    length: u32,
    compression: Compression,
}

/// Holds one section at a time, and none at first.
pub struct FstSection<'a> {
    fst: &'a Fst,
    /// How many of the caller's ticks make one tick of the file.
    scale: u64,
    wanted_count: u64,
    times: Cow<'a, [u64]>,
    /// The times at which dumping stops.
    stops: Vec<u64>,
    compression: Compression,
    /// Each net's chunk, counted from `offset`. Nets with the same changes share one.
    chunks: Cow<'a, [Range<u32>]>,
    /// The offset of the chunks in the file. It is `None` for the initial values, whose chunks are built here.
    offset: Option<u64>,
    /// All chunks, or nothing if so few are wanted that each is read on its own.
    body: Vec<u8>,
}

/// What a section needs before any chunk can be read. For a few nets, reading this is most of the work.
pub(super) struct SectionTables {
    times: Vec<u64>,
    compression: Compression,
    chunks: Vec<Range<u32>>,
    offset: u64,
    body_length: u64,
}

impl Fst {
    /// Keeps the tables of as many sections as fit, starting with the last, since that is where runs fail.
    pub(in crate::wave) fn keep_tables(&self, progress: &Progress) -> Result<(), WaveError> {
        let (mut kept, mut bytes) = (Vec::from_iter(self.extents.iter().map(|_| None)), 0);
        progress.expect(self.section_count() as u64);
        for index in (0..self.section_count()).rev() {
            let mut section = FstSection::new(self, 1, 0);
            section.load(index)?;
            progress.advance(1)?;
            bytes += size_of_val(&*section.times) + size_of_val(&*section.chunks);
            if bytes > MOST_KEPT_BYTES {
                break;
            }
            let FstSection { times, compression, chunks, offset, .. } = section;
            let body_length = chunks.iter().map(|chunk| u64::from(chunk.end)).max().unwrap_or(0);
            let (times, chunks) = (times.into_owned(), chunks.into_owned());
            kept[index] = offset.map(|offset| SectionTables { times, compression, chunks, offset, body_length });
        }
        self.kept_tables.get_or_init(|| kept);
        Ok(())
    }

    pub(in crate::wave) fn has_kept_tables(&self) -> bool {
        self.kept_tables.get().is_some()
    }
}

/// Empties a table, and keeps its memory if it has any of its own.
fn clear<T: Clone>(table: &mut Cow<[T]>) {
    match table {
        Cow::Owned(own) => own.clear(),
        Cow::Borrowed(_) => *table = Cow::default(),
    }
}

impl<'a> FstSection<'a> {
    pub fn new(fst: &'a Fst, scale: u64, wanted_count: usize) -> FstSection<'a> {
        FstSection {
            fst,
            scale,
            wanted_count: wanted_count as u64,
            times: Cow::default(),
            stops: Vec::new(),
            compression: Compression::default(),
            chunks: Cow::default(),
            offset: None,
            body: Vec::new(),
        }
    }

    /// Past the last section, there are no times and no changes.
    pub fn load(&mut self, index: usize) -> Result<(), WaveError> {
        clear(&mut self.times);
        clear(&mut self.chunks);
        let Some(extent) = self.fst.extents.get(index) else { return Ok(()) };
        match self.fst.kept_tables.get().and_then(|kept| kept[index].as_ref()) {
            Some(kept) if self.wanted_count <= FEW_NETS || self.wanted_count * BYTES_PER_READ < kept.body_length => {
                (self.times, self.chunks) = (Cow::from(&kept.times), Cow::from(&kept.chunks));
                (self.compression, self.offset) = (kept.compression, Some(kept.offset));
                self.body.clear();
            }
            _ => self.read(extent).map_err(|error| self.fst.with_path(error))?,
        }
        let stops = &self.fst.stops[self.fst.stops.partition_point(|&time| time < extent.start)..];
        self.stops = stops.iter().take_while(|&&time| time <= extent.end).map(|time| time * self.scale).collect();
        if self.scale != 1 {
            self.times.to_mut().iter_mut().for_each(|time| *time *= self.scale);
        }
        Ok(())
    }

    /// The times, in order. A time may repeat, here or as the first of the next section.
    pub fn times(&self) -> &[u64] {
        &self.times
    }

    fn read(&mut self, extent: &SectionExtent) -> Result<(), FstError> {
        let Range { start, end } = extent.bytes;
        let fst = self.fst;
        let before = |end: u64, length: u64| match end.checked_sub(length) {
            Some(from) if from >= start => fst.read(from..end),
            _ => Err(Damage::Short.into()),
        };
        let trailer = before(end, 24)?;
        let mut trailer = ByteReader(&trailer);
        let (length, stored, count) = (trailer.word()?, trailer.word()?, trailer.word()?);
        // Each time is one varint.
        if count > MAX_FST_BLOCK_TIMES || length > 10 * count {
            return Err(Damage::Corrupt("a block has more times than it says, or than the limit of 134,217,728").into());
        }
        self.read_times(&table(&before(end - 24, stored)?, length)?, count, extent)?;

        let head = fst.read(start..end.min(start + FRAME_HEAD_BYTES))?;
        let mut rest = ByteReader(&head);
        let (frame_length, frame_stored, _nets) = (rest.varint()?, rest.varint()?, rest.varint()?);
        let frame_start = start + (head.len() - rest.0.len()) as u64;
        let frame_end =
            frame_start.checked_add(frame_stored).filter(|&frame_end| frame_end < end).ok_or(Damage::Short)?;
        if extent.layout == SectionLayout::StartingValues {
            if frame_length > fst.encodings.iter().map(|encoding| encoding.stored_length()).sum() {
                return Err(Damage::Corrupt("it starts with more values than it has nets").into());
            }
            return Ok(self.read_frame(&table(&fst.read(frame_start..frame_end)?, frame_length)?, extent.start)?);
        }

        let head = fst.read(frame_end..end.min(frame_end + FRAME_HEAD_BYTES))?;
        let mut rest = ByteReader(&head);
        rest.varint()?;
        let offset = frame_end + (head.len() - rest.0.len()) as u64;
        self.compression = match rest.byte()? {
            b'4' => Compression::Lz4,
            b'F' => Compression::FastLz,
            _ => Compression::Zlib,
        };
        let index_end = (end - 24 - stored).saturating_sub(8);
        let index = before(index_end, ByteReader(&before(index_end + 8, 8)?).word()?)?;
        let body_length = (index_end - index.len() as u64).checked_sub(offset).ok_or(Damage::Short)?;
        self.read_index(ByteReader(&index), extent.layout, body_length.try_into().map_err(|_| BAD_INDEX)?)?;
        self.offset = Some(offset);
        let reads_all = self.wanted_count * BYTES_PER_READ >= body_length;
        self.body.resize(if reads_all { body_length as usize } else { 0 }, 0);
        fst.source.read_at(offset, &mut self.body)?;
        if reads_all {
            // A chunk is unpacked once for each net that shares it.
            let stated = |net| ByteReader(self.body.get(self.range(net))?).varint().ok();
            checked_length((0..self.chunks.len() as NetId).filter_map(stated).fold(0, u64::saturating_add))?;
        }
        Ok(())
    }

    fn read_times(&mut self, table: &[u8], count: u64, extent: &SectionExtent) -> Result<(), Damage> {
        let (mut table, mut time) = (ByteReader(table), self.fst.declared.time_shift());
        let times = self.times.to_mut();
        for _ in 0..count {
            time = time.saturating_add(table.varint()?);
            times.push(time);
        }
        let is_in_order = self.times.first().is_none_or(|&first| first >= extent.start);
        if is_in_order && (time <= extent.end || extent.layout == SectionLayout::StartingValues) {
            return Ok(());
        }
        Err(Damage::Corrupt("time goes backwards"))
    }

    /// The frame holds what was written before the first time, and x for every other net. Such an x is not a value if
    /// changes follow at once, or if only parameters were written, as Icarus does before it starts to dump.
    fn read_frame(&mut self, frame: &[u8], start: u64) -> Result<(), Damage> {
        let is_followed_at_once = self.times.first() == Some(&start);
        (self.times, self.offset) = (vec![start].into(), None);
        self.body.clear();
        let (mut frame, mut values) = (ByteReader(frame), Vec::with_capacity(self.fst.encodings.len()));
        for &encoding in &self.fst.encodings {
            // Nets may be added after the first section has begun.
            let value = if frame.0.is_empty() { &[] } else { frame.take(encoding.stored_length())? };
            let is_blank = match (encoding, value.try_into()) {
                (NetEncoding::Real, Ok(bytes)) => self.fst.order.real(bytes).is_nan(),
                _ => value.iter().all(|&digit| digit == b'x'),
            };
            values.push((value, is_blank));
        }
        let mut written = values.iter().zip(&self.fst.is_parameter).filter(|((_, is_blank), _)| !is_blank).peekable();
        let has_only_parameters = written.peek().is_some() && written.all(|(_, &is_parameter)| is_parameter);
        for (&encoding, (value, is_blank)) in self.fst.encodings.iter().zip(values) {
            let from = self.body.len();
            if !(value.is_empty() || is_blank && (is_followed_at_once || has_only_parameters)) {
                encoding.write_chunk(value, &mut self.body);
            }
            self.chunks.to_mut().push(from as u32..self.body.len().try_into().map_err(|_| BAD_INDEX)?);
        }
        Ok(())
    }

    /// An entry is a run of nets without changes, the distance from the last chunk, or a net whose chunk is shared.
    fn read_index(&mut self, mut index: ByteReader, layout: SectionLayout, body_length: u32) -> Result<(), Damage> {
        let (net_count, chunks) = (self.fst.encodings.len(), self.chunks.to_mut());
        let (mut sharers, mut shared, mut last, mut position) = (Vec::new(), 0, None, 0u32);
        while let Some(&first) = index.0.first() {
            let net = chunks.len();
            let entry = match layout {
                SectionLayout::SignedAliases if first & 1 == 1 => index.signed_varint()? >> 1,
                SectionLayout::Plain if first == 0 => {
                    index.byte().and_then(|_| index.varint()).map(|net| net as i64)?.wrapping_neg()
                }
                _ if first & 1 == 1 => (index.varint()? >> 1) as i64,
                _ => {
                    let count = (index.varint()? >> 1) as usize;
                    chunks.resize(Some(net + count).filter(|&end| end <= net_count).ok_or(BAD_INDEX)?, 0..0);
                    continue;
                }
            };
            if entry > 0 {
                position = u32::try_from(entry).ok().and_then(|step| position.checked_add(step)).ok_or(BAD_INDEX)?;
                if let Some(last) = last.replace(net) {
                    chunks[last].end = position;
                }
                chunks.push(position..body_length);
            } else {
                // Zero repeats the last shared net.
                shared = if entry < 0 { entry.unsigned_abs() as usize } else { shared };
                sharers.push((net, shared.wrapping_sub(1)));
                chunks.push(0..0);
            }
        }
        if position > body_length || chunks.len() > net_count {
            return Err(BAD_INDEX);
        }
        for (net, owner) in sharers {
            chunks[net] = chunks.get(owner).ok_or(BAD_INDEX)?.clone();
        }
        Ok(())
    }

    #[inline]
    fn range(&self, net: NetId) -> Range<usize> {
        self.chunks.get(net as usize).map_or(0..0, |chunk| chunk.start as usize..chunk.end as usize)
    }

    #[inline]
    pub fn has_changes(&self, net: NetId) -> bool {
        !self.range(net).is_empty()
    }

    fn chunk<'b>(&'b self, net: NetId, scratch: &'b mut Vec<u8>) -> Result<&'b [u8], WaveError> {
        let range = self.range(net);
        match (self.body.get(range.clone()), self.offset) {
            (None, Some(offset)) => Ok(self.fst.source.slice(offset + range.start as u64, range.len(), scratch)?),
            (held, _) => Ok(held.unwrap_or_default()),
        }
    }

    /// Puts `cursor` before the first change that `net` has here.
    pub fn rewind(&self, net: NetId, cursor: &mut FstCursor) -> Result<(), WaveError> {
        let loaded = cursor.load(self.chunk(net, &mut Vec::new())?, self.compression, self.times.len());
        loaded.map_err(|damage| self.fst.with_path(damage))
    }

    /// The time of the cursor's next change, or `u64::MAX` if it has no more here.
    #[inline(always)]
    pub fn next_time(&self, cursor: &FstCursor) -> u64 {
        self.times.get(cursor.step()).copied().unwrap_or(u64::MAX)
    }

    /// Applies the change at [`FstSection::next_time`].
    #[inline(always)]
    pub fn advance(&self, cursor: &mut FstCursor) -> Result<(), WaveError> {
        let step = cursor.step();
        cursor.advance().map_err(|damage| self.fst.with_path(damage))?;
        // As in a VCD, the x that is written when dumping stops is not a value.
        if !self.stops.is_empty()
            && (cursor.cell().kind == PackedKind::AllX || cursor.cell() == Cell::real(f64::NAN))
            && self.stops.binary_search(&self.times[step]).is_ok()
        {
            cursor.forget();
        }
        if cursor.is_event() && self.offset.is_some() {
            self.skip_listed_event(self.times[step], cursor);
        }
        Ok(())
    }

    #[inline(never)]
    fn skip_listed_event(&self, time: u64, cursor: &mut FstCursor) {
        if self.fst.listings.binary_search(&(time / self.scale)).is_ok() {
            cursor.skip_listed_event(time);
        }
    }

    /// Whether identical chunks in both sections stand for identical changes.
    pub fn reads_like(&self, other: &FstSection) -> bool {
        (self.compression, self.fst.order, &self.times) == (other.compression, other.fst.order, &other.times)
            && self.stops.is_empty()
            && other.stops.is_empty()
    }

    /// Locates the chunk of `net`, if `counterpart` has the same chunk in `other`. The sections must read alike.
    pub fn shared_chunk(
        &self,
        net: NetId,
        other: &FstSection,
        counterpart: NetId,
    ) -> Result<Option<ChunkLocation>, WaveError> {
        let (range, Some(offset)) = (self.range(net), self.offset) else { return Ok(None) };
        let is_shared = range.len() == other.range(counterpart).len()
            && self.fst.encodings[net as usize] == other.fst.encodings[counterpart as usize]
            && self.chunk(net, &mut Vec::new())? == other.chunk(counterpart, &mut Vec::new())?;
        let location = ChunkLocation {
            offset: offset + range.start as u64,
            length: range.len() as u32,
            compression: self.compression,
        };
        Ok(is_shared.then_some(location))
    }

    /// Gives each cursor the value that a shared chunk of this file ends with.
    pub fn recall(&self, location: ChunkLocation, cursors: &mut [FstCursor]) -> Result<(), WaveError> {
        let scratch = &mut Vec::new();
        let chunk = self.fst.source.slice(location.offset, location.length as usize, scratch)?;
        let run_through = |cursor: &mut FstCursor| -> Result<(), Damage> {
            cursor.load(chunk, location.compression, u32::MAX as usize)?;
            while !cursor.is_done() {
                cursor.advance()?;
            }
            Ok(())
        };
        cursors.iter_mut().try_for_each(run_through).map_err(|damage| self.fst.with_path(damage))
    }
}
