//! Waveform files.
//!
//! A format's reader supplies a [`Hierarchy`] of names over numbered nets, and a feed of those nets' changes in time
//! order (see `playback`). There are two readers, for VCD and for FST; every other format is turned into one of these.
//! FST keeps each net apart, so work that needs no time order goes to it directly.

mod binary_fields;
mod clock_reset;
mod convert;
mod cycles;
mod dump_gaps;
mod dut;
mod error;
mod file_change;
mod format;
pub(crate) mod fst;
mod ghw;
mod hierarchy;
mod index;
pub mod limits;
mod lookup;
mod playback;
mod value;
mod vcd;

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

pub(crate) use clock_reset::{is_clock_name, is_reset_name, reset_level};
pub(crate) use convert::Portion;
pub use cycles::CycleOptions;
pub(crate) use cycles::{CycleSignal, PeriodicSignal};
pub(crate) use dut::{InstanceNames, is_dut_name};
pub use error::WaveError;
pub(crate) use file_change::FileChange;
pub use format::is_waveform;
pub(crate) use hierarchy::{Hierarchy, NetId, ScopeId, Select, SignalId};
pub(crate) use lookup::{dotted_path, outwards, path_ends_with, split_path};
pub use playback::excerpt::TraceExcerpt;
pub(crate) use playback::state::{State, VectorBuffer};
pub(crate) use playback::trace::Trace;
pub(crate) use playback::{Feed, Playhead, play};
pub use value::Value;
pub(crate) use value::enum_table::EnumTable;
pub use value::format::{Colour, ValueFormat};
pub use value::mapping::ValueMapping;
pub(crate) use value::packed::{Cell, Packed, PackedKind};
pub use value::radix::Radix;
pub(crate) use vcd::SkippedStart;

pub use crate::base::direction::Direction;
use crate::base::time::Timescale;
use crate::io::{Progress, Source};
use format::{NativeFormat, PathContent};
use hierarchy::builder::Declared;
use value::evcd_ports;

/// Small enough that a block and its changes stay in a core's own cache.
const BLOCK_BYTES: u64 = 96 << 10;
const VCD_BYTES_PER_FST_BYTE: u64 = 8;

/// An open waveform. It holds the names, and reads values from the file on demand.
pub struct Wave {
    path: PathBuf,
    /// The file's metadata when it was opened, or `None` for a pipe.
    opened: Option<Metadata>,
    /// The file that a converter produced from this one.
    converted: Option<PathBuf>,
    format: &'static str,
    reader: FormatReader,
    sample: file_change::FileSample,
    /// Only of a VCD.
    index: OnceLock<index::ChangeIndex>,
    wants_index: AtomicBool,
    name_index: OnceLock<lookup::NameIndex>,
}

enum FormatReader {
    Vcd(Box<vcd::Vcd>),
    Fst(Box<fst::Fst>),
}

/// Where and why a file stops early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Truncation {
    /// The last time in the file. Some of the changes at this time may be missing.
    pub time: u64,
    /// How many bytes of the file could be used.
    pub offset: u64,
    pub cause: String,
}

impl Wave {
    /// Reads the declarations and finds the end. A vendor's format goes through the converter in the user's settings.
    pub fn open(path: &Path, progress: &Progress) -> Result<Wave, WaveError> {
        Wave::open_portion(path, &Portion::default(), progress)
    }

    /// Like [`Wave::open`], but a converter may leave out what lies outside `portion`.
    pub(crate) fn open_portion(path: &Path, portion: &Portion, progress: &Progress) -> Result<Wave, WaveError> {
        match PathContent::of(path, progress)? {
            PathContent::Native(source) => Wave::from_source(*source, progress),
            PathContent::Vendor(vendor) => convert::open(path, vendor, portion, progress),
        }
    }

    /// Opens a format that needs no converter.
    pub fn from_source(source: Source, progress: &Progress) -> Result<Wave, WaveError> {
        Wave::with_block_size(source, BLOCK_BYTES, progress)
    }

    /// The size of the blocks that threads parse changes no result. Tests show that by making it tiny.
    pub fn with_block_size(source: Source, block_bytes: u64, progress: &Progress) -> Result<Wave, WaveError> {
        let (path, opened) = (source.path().to_owned(), source.metadata().cloned());
        let text = |source, start| vcd::Vcd::open(source, start, block_bytes.max(1), progress).map(Box::new);
        let (format, reader) = match NativeFormat::of(&source)? {
            NativeFormat::Vcd { start } => {
                let vcd = text(source, start as u64)?;
                (if vcd.header.is_extended { "evcd" } else { "vcd" }, FormatReader::Vcd(vcd))
            }
            NativeFormat::Fst => ("fst", FormatReader::Fst(Box::new(fst::Fst::open(source, progress)?))),
            NativeFormat::Ghw => ("ghw", FormatReader::Vcd(text(ghw::as_vcd(&source, progress)?, 0)?)),
        };
        let (sample, (index, wants_index, name_index)) = (reader.sample()?, Default::default());
        Ok(Wave { path, opened, converted: None, format, reader, sample, index, wants_index, name_index })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The size in bytes of VCD text. For an FST, this is an estimate.
    pub fn size(&self) -> u64 {
        match &self.reader {
            FormatReader::Vcd(vcd) => vcd.source.len(),
            FormatReader::Fst(fst) => fst.source.len() * VCD_BYTES_PER_FST_BYTE,
        }
    }

    /// The file that an open-source viewer can read: this one, or what the converter made of it.
    pub(crate) fn viewable_path(&self) -> &Path {
        self.converted.as_deref().unwrap_or(&self.path)
    }

    pub(crate) fn is_converted(&self) -> bool {
        !matches!(self.format, "vcd" | "evcd" | "fst" | "ghw")
    }

    /// The format's name in lower case, such as `vcd` or `fsdb`.
    pub fn format(&self) -> &'static str {
        self.format
    }

    /// The name and version of the program that wrote the file.
    pub(crate) fn writer(&self) -> Option<&str> {
        self.declared().writer.as_deref()
    }

    pub(crate) fn is_from_icarus(&self) -> bool {
        self.declared().is_from_icarus()
    }

    pub(crate) fn is_from_verilator(&self) -> bool {
        self.writer().is_some_and(|writer| writer.to_ascii_lowercase().contains("verilat"))
    }

    /// The notes of dvlens's own recorder, if it wrote the file.
    pub(crate) fn recorder_notes(&self) -> &[crate::base::recording::notes::RecorderNote] {
        &self.declared().recorder_notes
    }

    pub(crate) fn timescale(&self) -> Option<Timescale> {
        self.declared().timescale
    }

    pub fn end_time(&self) -> u64 {
        match &self.reader {
            FormatReader::Vcd(vcd) => vcd.ending.time,
            FormatReader::Fst(fst) => fst.end_time,
        }
    }

    pub fn truncation(&self) -> Option<&Truncation> {
        match &self.reader {
            FormatReader::Vcd(vcd) => vcd.ending.truncation.as_ref(),
            FormatReader::Fst(fst) => fst.truncation.as_ref(),
        }
    }

    /// The number of declarations. Aliases and the bits of a split vector each count.
    pub(crate) fn declaration_count(&self) -> usize {
        self.declared().count
    }

    pub fn signal_count(&self) -> usize {
        self.hierarchy().signal_count()
    }

    pub fn signals(&self) -> impl Iterator<Item = SignalId> + use<> {
        self.hierarchy().signal_ids()
    }

    /// The dotted path, without a bit range.
    pub fn name(&self, signal: SignalId) -> String {
        self.hierarchy().name(signal)
    }

    /// The width in bits, or 0 for a real or a text.
    pub fn width(&self, signal: SignalId) -> u32 {
        self.hierarchy().width(signal)
    }

    /// The changes of each of `signals`, from one pass over the file, or from its [index](Wave::build_index).
    pub fn traces(&self, signals: &[SignalId], progress: &Progress) -> Result<Vec<Trace>, WaveError> {
        self.scaled_traces(signals, 1, progress)
    }

    /// The declared range of a vector.
    pub fn select(&self, signal: SignalId) -> Option<Select> {
        self.hierarchy().signals[signal.0 as usize].select
    }

    /// The direction of each signal that is known to be a port. An FST and a dvlens recording declare directions. An
    /// extended VCD shows them only in who drives each value, so it is read to its end.
    pub fn directions(&self, progress: &Progress) -> Result<Vec<Option<Direction>>, WaveError> {
        let hierarchy = self.hierarchy();
        let Some(vcd) = self.vcd().filter(|vcd| vcd.header.is_extended) else {
            return Ok(hierarchy.signals.iter().map(|signal| signal.direction).collect());
        };
        let drivers = vcd.drivers(progress)?;
        let add = |so_far, &net: &NetId| so_far | drivers[net as usize];
        Ok(self.signals().map(|signal| evcd_ports::direction(hierarchy.parts(signal).iter().fold(0, add))).collect())
    }

    /// Makes a bit of an extended VCD that only the design drives read as `l`, `h` or `w`. Returns whether the file is
    /// one.
    pub(crate) fn show_driving_side(&mut self) -> bool {
        let FormatReader::Vcd(vcd) = &mut self.reader else { return false };
        vcd.header.port_detail = evcd_ports::PortDetail::LevelAndSide;
        vcd.header.is_extended
    }

    /// An FST does not distinguish an event that is only listed from one that fires. If `other` is a VCD from the same
    /// simulator, or the one that this FST was converted from, its listings are used.
    pub(crate) fn list_events_like(&mut self, other: &Wave, progress: &Progress) -> Result<(), WaveError> {
        let is_akin = self.timescale() == other.timescale()
            && (other.writer().is_none() || self.writer() == other.writer())
            && !self.is_from_verilator();
        let has_events = self.hierarchy().nets.contains(&hierarchy::Net::Event);
        if let (FormatReader::Fst(fst), Some(vcd)) = (&mut self.reader, other.vcd())
            && is_akin
            && has_events
        {
            fst.listings.extend(vcd.listings(progress)?);
            fst.listings.sort_unstable();
        }
        Ok(())
    }

    pub(crate) fn vcd(&self) -> Option<&vcd::Vcd> {
        if let FormatReader::Vcd(vcd) = &self.reader { Some(vcd) } else { None }
    }

    pub(crate) fn fst(&self) -> Option<&fst::Fst> {
        if let FormatReader::Fst(fst) = &self.reader { Some(fst) } else { None }
    }

    fn declared(&self) -> &Declared {
        match &self.reader {
            FormatReader::Vcd(vcd) => &vcd.header.declared,
            FormatReader::Fst(fst) => &fst.declared,
        }
    }

    pub(crate) fn hierarchy(&self) -> &Hierarchy {
        &self.declared().hierarchy
    }

    pub(crate) fn hierarchy_mut(&mut self) -> &mut Hierarchy {
        match &mut self.reader {
            FormatReader::Vcd(vcd) => &mut vcd.header.declared.hierarchy,
            FormatReader::Fst(fst) => &mut fst.declared.hierarchy,
        }
    }

    /// A time as the file has it, before its `$timezero` was added.
    pub(crate) fn written_time(&self, tick: u64) -> u64 {
        tick.saturating_sub(self.declared().time_shift())
    }

    /// How many ticks of the file lie before its time zero. They cannot be subtracted, because times are unsigned.
    pub(crate) fn lead_in(&self) -> u64 {
        self.declared().time_zero.min(0).unsigned_abs()
    }

    /// The changes of the `wanted` nets, from the start.
    pub(crate) fn feed<'a>(&'a self, wanted: &'a [bool], progress: &'a Progress) -> Feed<'a> {
        match &self.reader {
            _ if let Some(index) = self.index_for(wanted) => {
                Feed::Index(index::IndexFeed::new(index, 0, wanted, progress))
            }
            FormatReader::Vcd(vcd) => Feed::Vcd(vcd::VcdFeed::new(vcd, wanted, progress)),
            FormatReader::Fst(fst) => Feed::Fst(Box::new(fst::FstFeed::new(fst, 0, wanted, progress))),
        }
    }
}
