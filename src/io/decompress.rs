//! Recognises compression formats and UTF-16 by their first bytes, and decodes them.

use std::io::{self, BufRead, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// Enough bytes to recognise any encoding.
pub const MAGIC_LENGTH: usize = 6;

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    Utf16,
}

impl Encoding {
    pub fn of(head: &[u8]) -> Option<Encoding> {
        match head {
            [0x1f, 0x8b, ..] => Some(Encoding::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Encoding::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Encoding::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Encoding::Xz),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(Encoding::Utf16),
            _ => None,
        }
    }

    /// Reads every member of `compressed`, since appending to a compressed log adds one.
    pub fn decode<'a>(encoding: Option<Encoding>, compressed: impl BufRead + 'a) -> Box<dyn Read + 'a> {
        match encoding {
            None => Box::new(compressed),
            Some(Encoding::Gzip) => Box::new(MemberReader::new(compressed, GzDecoder::new, GzDecoder::into_inner)),
            Some(Encoding::Zstd) => Box::new(ZstdFrames { compressed, frame: FrameDecoder::new(), failure: None }),
            Some(Encoding::Bzip2) => Box::new(MemberReader::new(compressed, BzDecoder::new, BzDecoder::into_inner)),
            Some(Encoding::Xz) => Box::new(lzma_rust2::XzReader::new(compressed, true)),
            Some(Encoding::Utf16) => Box::new(encoding_rs_io::DecodeReaderBytes::new(compressed)),
        }
    }
}

/// Reads the members of a gzip or bzip2 file in turn. A tape or `dd conv=sync` leaves zeros after the last member. The
/// gzip and bzip2 programs accept those, but the libraries' own readers do not.
struct MemberReader<R, D> {
    current: Option<D>,
    open: fn(R) -> D,
    close: fn(D) -> R,
}

impl<R, D> MemberReader<R, D> {
    fn new(compressed: R, open: fn(R) -> D, close: fn(D) -> R) -> MemberReader<R, D> {
        MemberReader { current: Some(open(compressed)), open, close }
    }
}

impl<R: BufRead, D: Read> Read for MemberReader<R, D> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.current {
            let count = member.read(out)?;
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            let Some(mut rest) = self.current.take().map(self.close) else { break };
            if rest.fill_buf()?.first().is_some_and(|&byte| byte != 0) {
                self.current = Some((self.open)(rest));
            } else if rest.bytes().find(|byte| !matches!(byte, Ok(0))).transpose()?.is_some() {
                return Err(io::Error::other("more data follows the zero padding"));
            }
        }
        Ok(0)
    }
}

/// ruzstd's own reader stops after one frame and leaves the checksum to its caller.
struct ZstdFrames<R> {
    compressed: R,
    frame: FrameDecoder,
    failure: Option<io::Error>,
}

impl<R: BufRead> ZstdFrames<R> {
    /// Decodes one more block or header. Returns false at the end of the input.
    fn step(&mut self) -> io::Result<bool> {
        if !self.frame.is_finished() {
            let one_block = BlockDecodingStrategy::UptoBlocks(1);
            return self.frame.decode_blocks(&mut self.compressed, one_block).map(|_| true).map_err(io::Error::other);
        }
        if self.frame.get_checksum_from_data().is_some_and(|sum| Some(sum) != self.frame.get_calculated_checksum()) {
            return Err(io::Error::other("the checksum is wrong"));
        }
        if self.compressed.fill_buf()?.is_empty() {
            return Ok(false);
        }
        match self.frame.reset(&mut self.compressed) {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                io::copy(&mut (&mut self.compressed).take(length.into()), &mut io::sink()).map(|_| true)
            }
            started => started.map(|()| true).map_err(io::Error::other),
        }
    }
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if let Some(failure) = self.failure.take() {
                return Err(failure);
            }
            match self.step() {
                Ok(true) => {}
                Ok(false) => return Ok(0),
                Err(failure) => {
                    // The decoder holds back a window of text until its frame ends. So end the frame with an empty last
                    // block and space for a checksum.
                    let ending: &[u8] = &[1, 0, 0, 0, 0, 0, 0];
                    if !self.frame.is_finished() {
                        self.frame.decode_blocks(ending, BlockDecodingStrategy::All).ok();
                    }
                    self.failure = Some(failure);
                }
            }
        }
        self.frame.read(out)
    }
}
