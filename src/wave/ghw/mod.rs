//! GHDL's own format, which is written out as VCD text for the common reader.
//!
//! The file has tables of strings and `types`, then the `signals`, which are made of numbered scalars, and then the
//! `steps` in which scalars change.

mod signals;
mod steps;
mod types;

use super::WaveError;
use super::binary_fields::{ByteOrder, ByteReader, Damage};
use super::limits::MAX_GHW_HEADER_BYTES;
use super::vcd::generate_text;
use crate::io::{Progress, Source};
use signals::GhwSignals;
use steps::StepWriter;
use types::GhwTables;

const WINDOW_BYTES: usize = 256 << 10;
const GARBLED: Damage = Damage::Corrupt("it is damaged: a section is not as GHDL writes it");
const TOO_LARGE: Damage = Damage::Corrupt("its names and types take more than the limit of 512 MiB");

pub fn as_vcd(source: &Source, progress: &Progress) -> Result<Source, WaveError> {
    let mut window = Window { source, end: 0, bytes: Vec::new(), position: 0 };
    let (order, mut signals) = window.parse(read_header)?;
    let mut declarations = std::mem::take(&mut signals.declarations);
    let mut steps = StepWriter::new(order, signals);
    generate_text(source, progress, |text| {
        text.append(&mut declarations);
        window.parse(|bytes| steps.write_next(bytes, text))
    })
}

/// The part of the file that is in memory.
struct Window<'a> {
    source: &'a Source,
    /// The offset that follows `bytes`.
    end: u64,
    bytes: Vec<u8>,
    position: usize,
}

impl Window<'_> {
    /// The format has no record lengths, so `record` is retried on more bytes each time that it runs short.
    fn parse<T>(&mut self, mut record: impl FnMut(&mut ByteReader) -> Result<T, Damage>) -> Result<T, WaveError> {
        let cause = loop {
            let mut rest = ByteReader(&self.bytes[self.position..]);
            match record(&mut rest) {
                Ok(parsed) => {
                    self.position = self.bytes.len() - rest.0.len();
                    return Ok(parsed);
                }
                Err(Damage::Short) if self.bytes.len() - self.position > MAX_GHW_HEADER_BYTES => {
                    break TOO_LARGE.to_string();
                }
                Err(Damage::Short) if self.end < self.source.len() => self.widen()?,
                Err(Damage::Short) => {
                    let cut = "it has no end: the run was killed or is still going, or the file is cut short";
                    break self.source.damage().unwrap_or(cut).to_owned();
                }
                Err(damage) => break damage.to_string(),
            }
        };
        Err(WaveError::unusable(self.source.path(), format!("cannot read the GHW: {cause}")))
    }

    fn widen(&mut self) -> Result<(), WaveError> {
        self.bytes.drain(..std::mem::take(&mut self.position));
        let kept = self.bytes.len();
        self.bytes.resize(2 * kept + WINDOW_BYTES, 0);
        let count = self.source.read_at(self.end, &mut self.bytes[kept..])?;
        self.bytes.truncate(kept + count);
        self.end += count as u64;
        Ok(())
    }
}

fn read_header(bytes: &mut ByteReader) -> Result<(ByteOrder, GhwSignals), Damage> {
    let [.., 16, 0, version @ (0 | 1), order @ (1 | 2), _, _, 0] = bytes.array::<16>()? else {
        return Err(Damage::Corrupt("it is of an unknown version"));
    };
    let order = if order == 1 { ByteOrder::Little } else { ByteOrder::Big };
    let (mut tables, mut signals) = (GhwTables::new(order, version), GhwSignals::default());
    loop {
        match &bytes.array()? {
            b"STR\0" => tables.read_strings(bytes)?,
            b"TYP\0" => tables.read_types(bytes)?,
            // This section says which types are `bit` and the like, which their literals show as well.
            b"WKT\0" => {
                bytes.take(4)?;
                while bytes.byte()? != 0 {
                    bytes.varint()?;
                }
            }
            b"HIE\0" => signals = GhwSignals::read(bytes, &tables)?,
            b"EOH\0" => return Ok((order, signals)),
            _ => return Err(GARBLED),
        }
    }
}

fn expect(bytes: &mut ByteReader, mark: &[u8]) -> Result<(), Damage> {
    if bytes.take(mark.len() as u64)? == mark { Ok(()) } else { Err(GARBLED) }
}
