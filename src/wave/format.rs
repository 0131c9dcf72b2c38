//! Recognises a waveform's format, by its first bytes wherever those are known.

use std::path::Path;

use memchr::memmem;

use super::WaveError;
use crate::config::VendorFormat;
use crate::io::{Progress, Source};

const HEAD_BYTES: usize = 4096;
const VCD_OPENERS: [&str; 8] =
    ["$date", "$version", "$timescale", "$comment", "$scope", "$var", "$timezero", "$attrbegin"];

/// The formats that need no converter.
pub enum NativeFormat {
    Vcd { start: usize },
    Fst,
    Ghw,
}

/// What a path holds.
pub enum PathContent {
    Native(Box<Source>),
    Vendor(VendorFormat),
}

/// Whether a file that starts with `head` is a waveform. A few hundred bytes are enough.
pub fn is_waveform(head: &[u8]) -> bool {
    NativeFormat::recognise(head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head)).is_some()
        || vendor_by_magic(head).is_some()
}

impl PathContent {
    pub fn of(path: &Path, progress: &Progress) -> Result<PathContent, WaveError> {
        let by_name = path.extension().and_then(|extension| VendorFormat::named(&extension.to_string_lossy()));
        if path.is_dir() && by_name == Some(VendorFormat::Shm) {
            return Ok(PathContent::Vendor(VendorFormat::Shm));
        }
        let source = Source::open(path, progress)?;
        let scratch = &mut Vec::new();
        let head = source.slice(0, HEAD_BYTES, scratch)?;
        let vendor =
            vendor_by_magic(head).or(by_name).filter(|_| !head.is_empty() && NativeFormat::recognise(head).is_none());
        Ok(vendor.map_or(PathContent::Native(Box::new(source)), PathContent::Vendor))
    }
}

impl NativeFormat {
    pub fn of(source: &Source) -> Result<NativeFormat, WaveError> {
        let scratch = &mut Vec::new();
        let head = source.slice(0, HEAD_BYTES, scratch)?;
        let cause = match (NativeFormat::recognise(head), source.damage()) {
            (Some(format), _) => return Ok(format),
            (None, Some(damage)) => damage,
            (None, None) if head.is_empty() => "the file is empty",
            (None, None) => "not a waveform: it is not an FST or a GHW, and a VCD starts with a command such as $date",
        };
        Err(WaveError::unusable(source.path(), cause))
    }

    fn recognise(head: &[u8]) -> Option<NativeFormat> {
        match head {
            // An FST starts with a header block of 329 bytes, or with the block that wraps a whole gzipped file.
            [0, 0, 0, 0, 0, 0, 0, 0x01, 0x49, ..] | [0xfe, 0, 0, 0, ..] => Some(NativeFormat::Fst),
            _ if head.starts_with(b"GHDLwave\n") => Some(NativeFormat::Ghw),
            _ => vcd_start(head).map(|start| NativeFormat::Vcd { start }),
        }
    }
}

fn vendor_by_magic(head: &[u8]) -> Option<VendorFormat> {
    let near_start = |magic: &[u8]| memmem::find(&head[..head.len().min(64)], magic).is_some() && head.contains(&0);
    if near_start(b"FSDB") || near_start(b"\x04\x03\x02\x01") {
        return Some(VendorFormat::Fsdb);
    }
    near_start(b"VCD+").then_some(VendorFormat::Vpd)
}

fn vcd_start(head: &[u8]) -> Option<usize> {
    // sigrok-cli can put a line such as `META samplerate: 1000` first.
    let title = if head.starts_with(b"META ") { memchr::memchr(b'\n', head)? } else { 0 };
    let text = head[title..].trim_ascii_start();
    let word = text.split(u8::is_ascii_whitespace).next()?;
    VCD_OPENERS.iter().any(|opener| opener.as_bytes() == word).then_some(head.len() - text.len())
}
