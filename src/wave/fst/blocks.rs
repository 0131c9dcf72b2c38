//! Opens an FST: walks its blocks, and reads all but those with changes.

use std::io::BufReader;
use std::ops::Range;

use super::compression::{Compression, checked_length};
use super::cursor::NetEncoding;
use super::{Fst, FstError, FstSection, SectionExtent, SectionLayout, names};
use crate::base::time::{Time, Timescale};
use crate::io::{Progress, Source};
use crate::wave::binary_fields::{ByteOrder, ByteReader, Damage};
use crate::wave::hierarchy::builder::{Declared, HierarchyBuilder};
use crate::wave::{Truncation, WaveError};

const HEADER_BYTES: u64 = 330;
const CHANGES: [u8; 2] = [1, 5];
const CHANGES_WITH_SIGNED_ALIASES: u8 = 8;
const BLACKOUTS: u8 = 2;
const GEOMETRY: u8 = 3;
const GZIP_HIERARCHY: u8 = 4;
const LZ4_HIERARCHY: u8 = 6;
const TWICE_LZ4_HIERARCHY: u8 = 7;
const WRAPPER: u8 = 254;
/// Marks a block while it is being written.
const UNFINISHED: u8 = 255;
/// The bytes of the tag, the block's length and the unpacked length.
const WRAPPER_HEAD_BYTES: u64 = 17;

/// What the blocks after the header hold.
#[derive(Default)]
struct Contents {
    hierarchy: Option<Vec<u8>>,
    net_count: Option<u64>,
    /// Where the last whole block ends.
    end: u64,
}

impl Fst {
    pub(in crate::wave) fn open(mut source: Source, progress: &Progress) -> Result<Fst, WaveError> {
        if source.damage().is_none() && source.slice(0, 1, &mut Vec::new())? == [WRAPPER] {
            let packed = BufReader::new(source.reader(WRAPPER_HEAD_BYTES));
            source = Source::unpack(source.path(), flate2::bufread::GzDecoder::new(packed), progress)?;
        }
        let mut fst = Fst {
            source,
            declared: Declared::default(),
            end_time: 0,
            truncation: None,
            order: ByteOrder::Little,
            encodings: Vec::new(),
            extents: Vec::new(),
            is_parameter: Vec::new(),
            stops: Vec::new(),
            switches: Vec::new(),
            listings: Vec::new(),
            kept_tables: Default::default(),
        };
        fst.read_all_but_changes(progress).map_err(|error| fst.with_path(error))?;
        fst.listings = fst.find_listings()?;
        Ok(fst)
    }

    /// The blocks that a writer has finished. It writes the header again when it closes the file.
    pub(in crate::wave) fn whole_blocks(&self) -> Range<u64> {
        HEADER_BYTES..self.truncation.as_ref().map_or(self.source.len(), |cut| cut.offset)
    }

    fn read_all_but_changes(&mut self, progress: &Progress) -> Result<(), FstError> {
        if let Some(damage) = self.source.damage() {
            return Err(FstError::Unusable(damage.to_owned()));
        }
        if self.source.len() < HEADER_BYTES {
            return Err(FstError::Unusable("the FST ends inside its header".to_owned()));
        }
        let stated_end = self.read_header()?;
        let contents = self.read_blocks()?;
        let last_time = self.extents.last().map_or(0, |last| last.end);
        // The geometry is the first thing that is written when the file is closed.
        let is_whole = contents.net_count.is_some() && contents.end == self.source.len();
        self.end_time = if is_whole { stated_end.max(last_time) } else { last_time };
        if !is_whole {
            let cause = "it was never closed, and lacks the changes that were still in memory".to_owned();
            self.truncation = Some(Truncation { time: last_time, offset: contents.end, cause });
        }
        let hierarchy = contents.hierarchy.map_or_else(|| self.hierarchy_beside(progress), Ok)?;
        let mut builder = HierarchyBuilder::new();
        let nets = names::read(&hierarchy, &mut builder).map_err(FstError::Unusable)?;
        (self.encodings, self.is_parameter) = (nets.encodings, nets.is_parameter);
        if contents.net_count.is_some_and(|count| count != self.encodings.len() as u64) {
            return Err(Damage::Corrupt("its hierarchy and its geometry disagree").into());
        }
        builder.finish(&mut self.declared);
        // Only the last switch at one time counts.
        let settled = self.switches.chunk_by(|one, next| one.0 == next.0).filter_map(<[_]>::last);
        self.stops = settled.filter(|(_, is_on)| !is_on).map(|&(time, _)| time).collect();
        Ok(())
    }

    /// A VCD marks values that are only listed with `$dumpvars` or `$dumpon`, but an FST does not. Icarus lists its
    /// events whenever it starts or resumes dumping.
    fn find_listings(&self) -> Result<Vec<u64>, WaveError> {
        if !self.declared.is_from_icarus() || !self.encodings.contains(&NetEncoding::Event) {
            return Ok(Vec::new());
        }
        let mut first = FstSection::new(self, 1, 0);
        first.load(1)?;
        let resumptions = self.switches.iter().filter(|(_, is_on)| *is_on).map(|&(time, _)| time);
        Ok(first.times().first().copied().into_iter().chain(resumptions).collect())
    }

    /// Returns the end time that the header states.
    fn read_header(&mut self) -> Result<u64, FstError> {
        let header = self.read(0..HEADER_BYTES)?;
        let mut header = ByteReader(&header);
        let (_tag_and_length, _start, end, euler) = (header.take(9)?, header.word()?, header.word()?, header.array()?);
        let is_order = |order: &ByteOrder| order.real(euler) == std::f64::consts::E;
        self.order = [ByteOrder::Little, ByteOrder::Big]
            .into_iter()
            .find(is_order)
            .ok_or(Damage::Corrupt("its header is corrupt"))?;
        let (_counts, exponent, writer) = (header.take(40)?, header.byte()? as i8, header.take(128)?);
        let (_date_and_language, time_zero) = (header.take(120)?, header.word()? as i64);

        let femtoseconds = u32::try_from(i32::from(exponent) + 15).ok().and_then(|power| 10u128.checked_pow(power));
        let timescale = femtoseconds.and_then(|length| Timescale::new(Time(length)));
        let out_of_range = || FstError::Unusable(format!("a timescale of 1e{exponent} s is out of range"));
        let writer = String::from_utf8_lossy(writer.split(|&byte| byte == 0).next().unwrap_or_default());
        self.declared.timescale = Some(timescale.ok_or_else(out_of_range)?);
        self.declared.writer = Some(writer.trim().to_owned()).filter(|writer| !writer.is_empty());
        self.declared.time_zero = time_zero;
        Ok(self.shifted(end)?)
    }

    fn shifted(&self, time: u64) -> Result<u64, Damage> {
        let time = time.saturating_add(self.declared.time_shift());
        if time < u64::MAX { Ok(time) } else { Err(Damage::Corrupt("a time does not fit 64 bits")) }
    }

    fn read_blocks(&mut self) -> Result<Contents, FstError> {
        let mut contents = Contents { end: HEADER_BYTES, ..Contents::default() };
        while contents.end + 9 <= self.source.len() {
            let head = self.read(contents.end..contents.end + 9)?;
            let (tag, length) = (head[0], ByteReader(&head[1..]).word()?);
            let block = contents.end + 9..(contents.end + 1).saturating_add(length);
            if tag == UNFINISHED || length < 8 || block.end > self.source.len() {
                break;
            }
            contents.end = block.end;
            match tag {
                _ if CHANGES.contains(&tag) => self.add_section(block, SectionLayout::Plain)?,
                CHANGES_WITH_SIGNED_ALIASES => self.add_section(block, SectionLayout::SignedAliases)?,
                BLACKOUTS => self.switches = self.read_switches(ByteReader(&self.read(block)?))?,
                GEOMETRY => contents.net_count = Some(ByteReader(&self.read(block.start + 8..block.end)?).word()?),
                GZIP_HIERARCHY | LZ4_HIERARCHY | TWICE_LZ4_HIERARCHY => {
                    contents.hierarchy = Some(unpack_hierarchy(tag, ByteReader(&self.read(block)?))?);
                }
                _ => return Err(Damage::Corrupt("it holds an unknown kind of block").into()),
            }
        }
        Ok(contents)
    }

    fn add_section(&mut self, block: Range<u64>, layout: SectionLayout) -> Result<(), FstError> {
        // The block starts with its two times and the memory that its changes need.
        let bytes = block.start + 24..block.end;
        let head = self.read(block.start..bytes.start.min(block.end))?;
        let mut head = ByteReader(&head);
        let (start, end, _memory) = (self.shifted(head.word()?)?, self.shifted(head.word()?)?, head.word()?);
        if self.extents.is_empty() {
            self.extents.push(SectionExtent {
                bytes: bytes.clone(),
                start,
                end: start,
                layout: SectionLayout::StartingValues,
            });
        }
        if end < start || self.extents.last().is_some_and(|last| start < last.end) {
            return Err(Damage::Corrupt("time goes backwards").into());
        }
        self.extents.push(SectionExtent { bytes, start, end, layout });
        Ok(())
    }

    fn read_switches(&self, mut block: ByteReader) -> Result<Vec<(u64, bool)>, Damage> {
        let (mut switches, mut time) = (Vec::new(), self.declared.time_shift());
        for _ in 0..block.varint()? {
            let is_on = block.byte()? != 0;
            time = time.saturating_add(block.varint()?);
            switches.push((time, is_on));
        }
        Ok(switches)
    }

    /// Most writers keep the names in a file of their own until they close the dump.
    fn hierarchy_beside(&self, progress: &Progress) -> Result<Vec<u8>, FstError> {
        let path = self.source.path().with_added_extension("hier");
        if !path.is_file() {
            return Err(FstError::Unusable(format!(
                "the FST has no signal names, which are written last: the run was killed or is still going, or the \
                 file is cut short. It can be read only with its {} beside it",
                path.file_name().unwrap_or_default().display()
            )));
        }
        let names = Source::open(&path, progress)?;
        Ok(names.slice(0, checked_length(names.len())?, &mut Vec::new())?.to_vec())
    }
}

fn unpack_hierarchy(tag: u8, mut block: ByteReader) -> Result<Vec<u8>, Damage> {
    let length = block.word()?;
    match tag {
        GZIP_HIERARCHY => Compression::Gzip.unpack(block.0, length),
        LZ4_HIERARCHY => Compression::Lz4.unpack(block.0, length),
        _ => {
            let halfway = block.varint()?;
            Compression::Lz4.unpack(&Compression::Lz4.unpack(block.0, halfway)?, length)
        }
    }
}
