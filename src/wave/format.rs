//! Tells waveform formats apart by their first bytes.

use memchr::memmem;

use super::WaveError;
use crate::input::Source;

const HEAD_BYTES: usize = 4096;
const VCD_OPENERS: [&str; 8] =
    ["$date", "$version", "$timescale", "$comment", "$scope", "$var", "$timezero", "$attrbegin"];

enum Format {
    Vcd { start: usize },
    Other { name: &'static str, advice: &'static str },
}

/// Whether a file that starts with `head` is a waveform, even of a format that [`super::Wave`] cannot open.
/// A few hundred bytes are enough.
pub fn is_waveform(head: &[u8]) -> bool {
    recognise(head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head)).is_some()
}

/// Where the VCD text starts.
pub fn require_vcd(source: &Source) -> Result<u64, WaveError> {
    let scratch = &mut Vec::new();
    let head = source.slice(0, HEAD_BYTES, scratch)?;
    let cause = match (recognise(head), source.damage()) {
        (Some(Format::Vcd { start }), _) => return Ok(start as u64),
        (Some(Format::Other { name, advice }), _) => format!("this is {name}, and dvlens reads only VCD; {advice}"),
        (None, Some(damage)) => damage.to_owned(),
        (None, None) if head.is_empty() => "the file is empty".to_owned(),
        (None, None) => "not a waveform: a VCD starts with a command such as $date or $timescale".to_owned(),
    };
    Err(WaveError::Unusable { path: source.path().to_owned(), cause })
}

fn recognise(head: &[u8]) -> Option<Format> {
    let other = |name, advice| Some(Format::Other { name, advice });
    let near_start = |mark: &[u8]| memmem::find(&head[..head.len().min(64)], mark).is_some() && head.contains(&0);
    match head {
        // A header block of 329 bytes, or the block that wraps a whole gzipped file.
        [0, 0, 0, 0, 0, 0, 0, 0x01, 0x49, ..] | [0xfe, 0, 0, 0, ..] => other("FST", "convert it with fst2vcd"),
        _ if head.starts_with(b"GHDLwave\n") => other("GHW", "run GHDL again with --vcd=FILE"),
        _ if near_start(b"FSDB") || near_start(b"\x04\x03\x02\x01") => other("FSDB", "convert it with fsdb2vcd"),
        _ if near_start(b"VCD+") => other("VPD", "convert it with vpd2vcd"),
        _ => vcd_start(head).map(|start| Format::Vcd { start }),
    }
}

fn vcd_start(head: &[u8]) -> Option<usize> {
    // sigrok-cli can put a line such as `META samplerate: 1000` first.
    let title = if head.starts_with(b"META ") { memchr::memchr(b'\n', head)? } else { 0 };
    let text = head[title..].trim_ascii_start();
    let word = text.split(u8::is_ascii_whitespace).next()?;
    VCD_OPENERS.iter().any(|opener| opener.as_bytes() == word).then_some(head.len() - text.len())
}
