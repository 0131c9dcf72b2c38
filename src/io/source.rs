//! One input file as plain bytes that any thread can read at any offset.
//!
//! Users' files are read with `pread` and never mapped: a rerun truncates `sim.log`, and touching a truncated
//! mapping kills the process.

use std::cell::Cell;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::decompress::{Encoding, MAGIC_LENGTH};
use super::{Cancelled, Progress, Spool};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const CHUNK: usize = 128 << 10;

/// The limit on the text read from a compressed file or a pipe.
pub const MOST_UNPACKED_GIB: u64 = 256;
/// The limit on a file's compression ratio. Real logs and waveforms stay below 100.
pub const MOST_EXPANSION: u64 = 1000;
/// Text up to this size may have any compression ratio.
pub const ALWAYS_UNPACKED_MIB: u64 = 256;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: cannot unpack it into the temporary folder ({cause}); set TMPDIR to a folder with more space", path.display())]
    NoRoom { path: PathBuf, cause: io::Error },
    #[error("{}: unpacks to more than the limit of {MOST_UNPACKED_GIB} GiB", path.display())]
    TooLarge { path: PathBuf },
    /// Holds the text up to the limit, marked as damaged.
    #[error("{}: {}", .0.path.display(), too_dense())]
    TooDense(Box<Source>),
    #[error("{}:{line}: {problem}", path.display())]
    Refused { path: PathBuf, line: u64, problem: String },
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

fn too_dense() -> String {
    format!("unpacks to more than the limit of {MOST_EXPANSION} times its size; unpack it first")
}

#[derive(Debug)]
pub(super) enum SourceBytes {
    File(File),
    Memory(Vec<u8>),
    Spool(File, Mmap),
}

impl SourceBytes {
    fn in_memory(&self) -> Option<&[u8]> {
        match self {
            SourceBytes::File(_) => None,
            SourceBytes::Memory(bytes) => Some(bytes),
            SourceBytes::Spool(_, map) => Some(map),
        }
    }
}

/// A file's text, decompressed and without a byte order mark. Its length is fixed when it is opened.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    store: SourceBytes,
    start: u64,
    len: u64,
    damage: Option<String>,
    metadata: Option<Metadata>,
}

impl Source {
    pub fn open(path: &Path, progress: &Progress) -> Result<Source, InputError> {
        let unreadable = |cause| InputError::Unreadable { path: path.to_owned(), cause };
        let file = File::open(path).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        let mut head = Vec::with_capacity(MAGIC_LENGTH);
        (&file).take(MAGIC_LENGTH as u64).read_to_end(&mut head).map_err(unreadable)?;
        let encoding = Encoding::of(&head);
        if encoding.is_none() && metadata.is_file() {
            let source = Source::new(path, SourceBytes::File(file), metadata.len(), &head);
            return Ok(Source { metadata: Some(metadata), ..source });
        }
        progress.expect(metadata.len());
        let consumed = &Cell::new(head.len() as u64);
        let compressed =
            BufReader::with_capacity(CHUNK, head.as_slice().chain(CountingReader { file, consumed, progress }));
        let is_too_dense = |len| len > ALWAYS_UNPACKED_MIB << 20 && len / MOST_EXPANSION > consumed.get();
        let source = Source::spool_all(path, Encoding::decode(encoding, compressed), is_too_dense, progress)?;
        let source = Source { metadata: Some(metadata).filter(Metadata::is_file), ..source };
        if is_too_dense(source.len) { Err(InputError::TooDense(source.into())) } else { Ok(source) }
    }

    /// Wraps text that is already in memory. `path` is used only in messages.
    pub fn from_bytes(path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Source {
        Source::from_store(path.as_ref(), SourceBytes::Memory(bytes.into()))
    }

    /// Wraps what was written to `spool`. `path` is used only in messages.
    pub fn from_spool(path: &Path, spool: Spool) -> Result<Source, InputError> {
        let store = spool.into_store().map_err(|cause| InputError::NoRoom { path: path.to_owned(), cause })?;
        Ok(Source::from_store(path, store))
    }

    fn from_store(path: &Path, store: SourceBytes) -> Source {
        let text = store.in_memory().unwrap_or_default();
        let (len, head) = (text.len() as u64, text[..text.len().min(MAGIC_LENGTH)].to_vec());
        Source::new(path, store, len, &head)
    }

    fn new(path: &Path, store: SourceBytes, len: u64, head: &[u8]) -> Source {
        let start = if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u64 } else { 0 };
        Source { path: path.to_owned(), store, start, len: len.saturating_sub(start), damage: None, metadata: None }
    }

    /// Reads all of `text`. A read error ends it early, and is kept as the [`Source::damage`].
    pub fn unpack(path: &Path, text: impl Read, progress: &Progress) -> Result<Source, InputError> {
        Source::spool_all(path, text, |_| false, progress)
    }

    fn spool_all(
        path: &Path,
        mut text: impl Read,
        is_too_dense: impl Fn(u64) -> bool,
        progress: &Progress,
    ) -> Result<Source, InputError> {
        let (mut spool, mut chunk) = (Spool::default(), vec![0; CHUNK]);
        let damage = loop {
            progress.check()?;
            let bytes = match text.read(&mut chunk) {
                Ok(0) => break None,
                Ok(count) => &chunk[..count],
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => break Some(format!("the compressed data is cut short or damaged: {cause}")),
            };
            spool.write_all(bytes).map_err(|cause| InputError::NoRoom { path: path.to_owned(), cause })?;
            if spool.len() > MOST_UNPACKED_GIB << 30 {
                return Err(InputError::TooLarge { path: path.to_owned() });
            }
            if is_too_dense(spool.len()) {
                break Some(too_dense());
            }
        };
        Ok(Source { damage, ..Source::from_spool(path, spool)? })
    }

    /// Copies the damage of `origin`, for text that was derived from it.
    pub fn with_damage_of(self, origin: &Source) -> Source {
        Source { damage: origin.damage.clone(), ..self }
    }

    /// If `later` has replaced this file under the same name, extends this source to the old file's final length.
    /// Returns whether it did.
    pub fn catch_up_if_replaced_by(&mut self, later: &Source) -> bool {
        let SourceBytes::File(file) = &self.store else { return false };
        let is_other = |own: &Metadata| later.metadata().is_some_and(|later| later.ino() != own.ino());
        let len = file.metadata().ok().filter(is_other).map(|own| own.len().saturating_sub(self.start));
        let Some(len) = len.filter(|&len| len >= self.len) else { return false };
        self.len = len;
        true
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The file's metadata when it was opened, or `None` for a pipe.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.metadata.as_ref()
    }

    /// Whether each read goes to the user's file, and not to an unpacked copy.
    pub fn is_read_in_place(&self) -> bool {
        matches!(self.store, SourceBytes::File(_))
    }

    /// The reason why a compressed file could not be read to its end.
    pub fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    /// Fills `out` from `offset` and returns the count, which is short only at the end. Use this for scans: unlike
    /// [`Source::slice`] it leaves nothing resident.
    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize, InputError> {
        let count = self.available(offset, out.len());
        let (at, out) = (self.start + offset.min(self.len), &mut out[..count]);
        match &self.store {
            SourceBytes::Memory(bytes) => out.copy_from_slice(&bytes[at as usize..][..count]),
            SourceBytes::File(file) | SourceBytes::Spool(file, _) => file.read_exact_at(out, at).map_err(|cause| {
                let cause = match cause.kind() {
                    io::ErrorKind::UnexpectedEof => io::Error::other("the file shrank while it was being read"),
                    _ => cause,
                };
                InputError::Unreadable { path: self.path.clone(), cause }
            })?,
        }
        Ok(count)
    }

    /// Up to `length` bytes from `offset`, borrowed where they are in memory and else read into `scratch`.
    pub fn slice<'a>(&'a self, offset: u64, length: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8], InputError> {
        let count = self.available(offset, length);
        let at = (self.start + offset.min(self.len)) as usize;
        if let Some(text) = self.store.in_memory() {
            return Ok(&text[at..][..count]);
        }
        scratch.resize(scratch.len().max(count), 0);
        self.read_at(offset, &mut scratch[..count])?;
        Ok(&scratch[..count])
    }

    /// Builds an error that names the line at `offset`.
    pub fn refusal(&self, offset: u64, problem: String) -> InputError {
        match self.line_at(offset) {
            Ok(line) => InputError::Refused { path: self.path.clone(), line, problem },
            Err(error) => error,
        }
    }

    /// The number of the line at `offset`. This reads all the text before it.
    pub fn line_at(&self, offset: u64) -> Result<u64, InputError> {
        let mut chunk = vec![0; CHUNK];
        (0..offset).step_by(CHUNK).try_fold(1, |line, start| {
            let count = self.read_at(start, &mut chunk[..(offset - start).min(CHUNK as u64) as usize])?;
            Ok(line + memchr::memchr_iter(b'\n', &chunk[..count]).count() as u64)
        })
    }

    /// The bytes from `offset` on.
    pub fn reader(&self, offset: u64) -> impl Read {
        SourceReader { source: self, offset }
    }

    fn available(&self, offset: u64, wanted: usize) -> usize {
        self.len.saturating_sub(offset).min(wanted as u64) as usize
    }
}

/// Up to `limit` bytes from the start of a file's text, without unpacking the rest.
pub fn head(path: &Path, limit: u64) -> Result<Vec<u8>, InputError> {
    let unreadable = |cause| InputError::Unreadable { path: path.to_owned(), cause };
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let text = Encoding::decode(Encoding::of(file.fill_buf().map_err(unreadable)?), file);
    let mut head = Vec::new();
    // The code that reads the whole file reports any damage.
    text.take(limit).read_to_end(&mut head).ok();
    Ok(head)
}

struct SourceReader<'a> {
    source: &'a Source,
    offset: u64,
}

impl Read for SourceReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read_at(self.offset, out).map_err(io::Error::other)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// Reports progress in compressed bytes, because the decompressed size is not known in advance.
struct CountingReader<'a> {
    file: File,
    consumed: &'a Cell<u64>,
    progress: &'a Progress,
}

impl Read for CountingReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(out)?;
        self.consumed.update(|consumed| consumed + count as u64);
        // The decompression loop checks for cancellation itself.
        self.progress.advance(count as u64).ok();
        Ok(count)
    }
}
