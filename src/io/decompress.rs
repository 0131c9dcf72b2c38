//! The wrappers that text comes in, told apart by their first bytes.

use std::io::{self, BufRead, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// Enough bytes to recognise any wrapper.
pub const MAGIC_LENGTH: usize = 6;

#[derive(Clone, Copy, Debug)]
pub enum Wrapper {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    Utf16,
}

impl Wrapper {
    pub fn of(head: &[u8]) -> Option<Wrapper> {
        match head {
            [0x1f, 0x8b, ..] => Some(Wrapper::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Wrapper::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Wrapper::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Wrapper::Xz),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(Wrapper::Utf16),
            _ => None,
        }
    }

    /// Reads every member of `packed`, since appending to a compressed log adds one.
    pub fn unwrapped<'a>(wrapper: Option<Wrapper>, packed: impl BufRead + 'a) -> Box<dyn Read + 'a> {
        let Some(wrapper) = wrapper else { return Box::new(packed) };
        match wrapper {
            Wrapper::Gzip => Box::new(Members::new(packed, GzDecoder::new, GzDecoder::into_inner)),
            Wrapper::Zstd => Box::new(ZstdFrames { packed, frame: FrameDecoder::new(), failure: None }),
            Wrapper::Bzip2 => Box::new(Members::new(packed, BzDecoder::new, BzDecoder::into_inner)),
            Wrapper::Xz => Box::new(lzma_rust2::XzReader::new(packed, true)),
            Wrapper::Utf16 => Box::new(encoding_rs_io::DecodeReaderBytes::new(packed)),
        }
    }
}

/// The members of a file, one after another. Zeros may follow the last, as a tape or `dd conv=sync` leaves them: gzip
/// and bzip2 accept that, and the libraries' own readers do not.
struct Members<R, D> {
    current: Option<D>,
    open: fn(R) -> D,
    close: fn(D) -> R,
}

impl<R, D> Members<R, D> {
    fn new(packed: R, open: fn(R) -> D, close: fn(D) -> R) -> Members<R, D> {
        Members { current: Some(open(packed)), open, close }
    }
}

impl<R: BufRead, D: Read> Read for Members<R, D> {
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
                return Err(io::Error::other("more data follows a stretch of zeros"));
            }
        }
        Ok(0)
    }
}

/// ruzstd's own reader stops after one frame and leaves the checksum to its caller.
struct ZstdFrames<R> {
    packed: R,
    frame: FrameDecoder,
    failure: Option<io::Error>,
}

impl<R: BufRead> ZstdFrames<R> {
    /// Decodes a little more; false at the end of the input.
    fn step(&mut self) -> io::Result<bool> {
        if !self.frame.is_finished() {
            let one_block = BlockDecodingStrategy::UptoBlocks(1);
            return self.frame.decode_blocks(&mut self.packed, one_block).map(|_| true).map_err(io::Error::other);
        }
        if self.frame.get_checksum_from_data().is_some_and(|sum| Some(sum) != self.frame.get_calculated_checksum()) {
            return Err(io::Error::other("its checksum is wrong"));
        }
        if self.packed.fill_buf()?.is_empty() {
            return Ok(false);
        }
        match self.frame.reset(&mut self.packed) {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                io::copy(&mut (&mut self.packed).take(length.into()), &mut io::sink()).map(|_| true)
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
                    // The decoder holds back a window of text until its frame ends, so end it: an empty last
                    // block, and room for a checksum.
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
