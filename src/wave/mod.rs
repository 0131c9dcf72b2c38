//! Waveform files.
//!
//! A format's reader supplies a [`Hierarchy`] of names over numbered nets, and a feed of those nets' changes in time
//! order. Everything else, from one value to a whole comparison, is a consumer of that feed (see `playback`).

mod declare;
mod error;
mod format;
mod hierarchy;
mod packed;
mod playback;
mod roles;
mod state;
mod steps;
mod suggest;
mod trace;
mod value;
mod vcd;

use std::ops::ControlFlow;
use std::path::Path;

pub use error::WaveError;
pub use format::is_waveform;
pub use hierarchy::SignalId;
pub(crate) use hierarchy::{Hierarchy, NetId, ScopeId};
pub(crate) use packed::{Cell, Kind, Packed};
pub(crate) use playback::{Playhead, play};
pub(crate) use roles::{is_clock_name, is_reset_name};
pub(crate) use state::{Assembly, State};
pub use trace::Trace;
pub use value::Value;
pub(crate) use vcd::{Feed, SharedStart};

use crate::input::{Progress, Source};
use crate::portable::time::Timescale;

/// Small enough that a block and its changes stay in a core's own cache.
const BLOCK_BYTES: u64 = 96 << 10;

/// An open waveform. It holds the names; values are read from the file when asked for.
pub struct Wave {
    vcd: vcd::Vcd,
}

/// Where and why a file stops early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Truncation {
    /// The last time in the file. Some of the changes at this time may be missing.
    pub time: u64,
    /// How many bytes of the text could be used.
    pub offset: u64,
    pub cause: String,
}

impl Wave {
    /// Reads the declarations and the last few changes.
    pub fn open(path: &Path, progress: &Progress) -> Result<Wave, WaveError> {
        Wave::from_source(Source::open(path, progress)?, progress)
    }

    pub fn from_source(source: Source, progress: &Progress) -> Result<Wave, WaveError> {
        Wave::with_block_size(source, BLOCK_BYTES, progress)
    }

    /// The size of the pieces that threads share out changes no result, which tests show by making it tiny.
    pub fn with_block_size(source: Source, block_bytes: u64, progress: &Progress) -> Result<Wave, WaveError> {
        let start = format::require_vcd(&source)?;
        Ok(Wave { vcd: vcd::Vcd::open(source, start, block_bytes.max(1), progress)? })
    }

    pub fn path(&self) -> &Path {
        self.vcd.source.path()
    }

    /// In bytes, once unpacked.
    pub fn size(&self) -> u64 {
        self.vcd.source.len()
    }

    pub fn format(&self) -> &'static str {
        "vcd"
    }

    /// The program that wrote the file, in its own words.
    pub fn writer(&self) -> Option<&str> {
        self.vcd.header.writer.as_deref()
    }

    pub fn timescale(&self) -> Option<Timescale> {
        self.vcd.header.timescale
    }

    pub fn end_time(&self) -> u64 {
        self.vcd.ending.time
    }

    pub fn truncation(&self) -> Option<&Truncation> {
        self.vcd.ending.truncation.as_ref()
    }

    /// Declarations as written: aliases and the bits of a split vector each count.
    pub fn declaration_count(&self) -> usize {
        self.vcd.header.declarations
    }

    pub fn signal_count(&self) -> usize {
        self.hierarchy().signal_count()
    }

    pub fn signals(&self) -> impl Iterator<Item = SignalId> + use<> {
        (0..self.signal_count() as u32).map(SignalId)
    }

    /// The dotted path, without a bit range.
    pub fn name(&self, signal: SignalId) -> String {
        self.hierarchy().name(signal)
    }

    /// In bits; 0 for a real or a text.
    pub fn width(&self, signal: SignalId) -> u32 {
        self.hierarchy().width(signal)
    }

    pub fn find(&self, name: &str) -> Option<SignalId> {
        self.hierarchy().find(name)
    }

    /// The changes of each of `signals`, from one pass over the file.
    pub fn traces(&self, signals: &[SignalId], progress: &Progress) -> Result<Vec<Trace>, WaveError> {
        self.scaled_traces(signals, 1, progress)
    }

    /// The values that `signals` have settled to at `tick`. The file is read only that far.
    pub fn values_at(&self, signals: &[SignalId], tick: u64, progress: &Progress) -> Result<Vec<Value>, WaveError> {
        let hierarchy = self.hierarchy();
        let wanted = hierarchy.nets_of(signals.iter().copied());
        let mut heads = [Playhead::new(hierarchy, 1, Kind::Unrecorded)];
        play([self.feed(&wanted, progress)], &mut heads, |[head]| {
            while head.now() <= tick.min(self.end_time()) {
                if !head.step()? {
                    return Ok(ControlFlow::Continue(()));
                }
                head.touched.clear();
            }
            Ok(ControlFlow::Break(()))
        })?;
        Ok(signals.iter().map(|&signal| heads[0].state.value(hierarchy, signal)).collect())
    }

    /// Reads the whole file, and fails at its first fault.
    pub fn verify(&self, progress: &Progress) -> Result<(), WaveError> {
        self.values_at(&[], u64::MAX, progress).map(drop)
    }

    pub(crate) fn hierarchy(&self) -> &Hierarchy {
        &self.vcd.header.hierarchy
    }

    pub(crate) fn hierarchy_mut(&mut self) -> &mut Hierarchy {
        &mut self.vcd.header.hierarchy
    }

    /// How many ticks of the file lie before its time zero. They cannot be subtracted, as times have no sign.
    pub(crate) fn lead_in(&self) -> u64 {
        self.vcd.header.time_zero.min(0).unsigned_abs()
    }

    /// The changes of the `wanted` nets, from the start.
    pub(crate) fn feed<'a>(&'a self, wanted: &'a [bool], progress: &'a Progress) -> Feed<'a> {
        Feed::new(&self.vcd, wanted, progress)
    }
}
