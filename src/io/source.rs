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

use super::decompress::{MAGIC_LENGTH, Wrapper};
use super::{Cancelled, Progress, Spool};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const CHUNK: usize = 128 << 10;

/// The most text that is taken from a compressed file or a pipe.
pub const MOST_UNPACKED_GIB: u64 = 256;
/// How many times its size a compressed file may unpack to. Logs and dumps come to tens.
pub const MOST_EXPANSION: u64 = 1000;
/// Text up to this size may expand by any factor.
pub const ALWAYS_UNPACKED_MIB: u64 = 256;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: cannot unpack it into the temporary folder ({cause}); point TMPDIR at one with room", path.display())]
    NoRoom { path: PathBuf, cause: io::Error },
    #[error("{}: unpacks to more than the limit of {MOST_UNPACKED_GIB} GiB", path.display())]
    TooLarge { path: PathBuf },
    /// With the text up to the limit, which is marked as damaged.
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
pub(super) enum Store {
    File(File),
    Memory(Vec<u8>),
    Spool(File, Mmap),
}

impl Store {
    fn resident(&self) -> Option<&[u8]> {
        match self {
            Store::File(_) => None,
            Store::Memory(bytes) => Some(bytes),
            Store::Spool(_, map) => Some(map),
        }
    }
}

/// A file's text: decompressed, without a byte order mark, and as long as it was when opened.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    store: Store,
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
        let wrapper = Wrapper::of(&head);
        if wrapper.is_none() && metadata.is_file() {
            let source = Source::new(path, Store::File(file), metadata.len(), &head);
            return Ok(Source { metadata: Some(metadata), ..source });
        }
        progress.expect(metadata.len());
        let taken = &Cell::new(head.len() as u64);
        let packed = BufReader::with_capacity(CHUNK, head.as_slice().chain(Counted { file, taken, progress }));
        let is_too_dense = |len| len > ALWAYS_UNPACKED_MIB << 20 && len / MOST_EXPANSION > taken.get();
        let source = Source::drain(path, Wrapper::unwrapped(wrapper, packed), is_too_dense, progress)?;
        let source = Source { metadata: Some(metadata).filter(Metadata::is_file), ..source };
        if is_too_dense(source.len) { Err(InputError::TooDense(source.into())) } else { Ok(source) }
    }

    /// Text that is already in memory, under a name for messages.
    pub fn from_bytes(path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Source {
        Source::held(path.as_ref(), Store::Memory(bytes.into()))
    }

    /// What was written to `spool`, under a name for messages.
    pub fn from_spool(path: &Path, spool: Spool) -> Result<Source, InputError> {
        let store = spool.into_store().map_err(|cause| InputError::NoRoom { path: path.to_owned(), cause })?;
        Ok(Source::held(path, store))
    }

    fn held(path: &Path, store: Store) -> Source {
        let text = store.resident().unwrap_or_default();
        let (len, head) = (text.len() as u64, text[..text.len().min(MAGIC_LENGTH)].to_vec());
        Source::new(path, store, len, &head)
    }

    fn new(path: &Path, store: Store, len: u64, head: &[u8]) -> Source {
        let start = if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u64 } else { 0 };
        Source { path: path.to_owned(), store, start, len: len.saturating_sub(start), damage: None, metadata: None }
    }

    /// All that `text` gives, under a name for messages. Where it fails, that is the [`Source::damage`].
    pub fn unpack(path: &Path, text: impl Read, progress: &Progress) -> Result<Source, InputError> {
        Source::drain(path, text, |_| false, progress)
    }

    fn drain(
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

    /// For text that was made from all of `origin`, and so stops early if that does.
    pub fn with_damage_of(self, origin: &Source) -> Source {
        Source { damage: origin.damage.clone(), ..self }
    }

    /// If `later` is another file under the same name, takes in what this one gained before that, and says so.
    pub fn catch_up_if_replaced_by(&mut self, later: &Source) -> bool {
        let Store::File(file) = &self.store else { return false };
        let is_other = |own: &Metadata| later.metadata().is_some_and(|later| later.ino() != own.ino());
        let len = file.metadata().ok().filter(is_other).map(|own| own.len().saturating_sub(self.start));
        len.filter(|&len| len >= self.len).map(|len| self.len = len).is_some()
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

    /// Of the file as it was when opened; `None` for a pipe.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.metadata.as_ref()
    }

    /// Why the text stops early, for a compressed file that could not be read to its end.
    pub fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    /// Fills `out` from `offset` and returns the count, which is short only at the end. Use this for scans: unlike
    /// [`Source::slice`] it leaves nothing resident.
    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize, InputError> {
        let count = self.available(offset, out.len());
        let (at, out) = (self.start + offset.min(self.len), &mut out[..count]);
        match &self.store {
            Store::Memory(bytes) => out.copy_from_slice(&bytes[at as usize..][..count]),
            Store::File(file) | Store::Spool(file, _) => file.read_exact_at(out, at).map_err(|cause| {
                let cause = match cause.kind() {
                    io::ErrorKind::UnexpectedEof => io::Error::other("it shrank while it was being read"),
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
        if let Some(text) = self.store.resident() {
            return Ok(&text[at..][..count]);
        }
        scratch.resize(scratch.len().max(count), 0);
        self.read_at(offset, &mut scratch[..count])?;
        Ok(&scratch[..count])
    }

    /// The error for a `problem` with the line that holds `offset`.
    pub fn refusal(&self, offset: u64, problem: String) -> InputError {
        match self.line_at(offset) {
            Ok(line) => InputError::Refused { path: self.path.clone(), line, problem },
            Err(error) => error,
        }
    }

    /// The number of the line that holds `offset`. It reads all that comes before.
    pub fn line_at(&self, offset: u64) -> Result<u64, InputError> {
        let mut chunk = vec![0; CHUNK];
        (0..offset).step_by(CHUNK).try_fold(1, |line, start| {
            let count = self.read_at(start, &mut chunk[..(offset - start).min(CHUNK as u64) as usize])?;
            Ok(line + memchr::memchr_iter(b'\n', &chunk[..count]).count() as u64)
        })
    }

    /// The bytes from `offset` on.
    pub fn reader(&self, offset: u64) -> impl Read {
        Rest { source: self, offset }
    }

    fn available(&self, offset: u64, wanted: usize) -> usize {
        self.len.saturating_sub(offset).min(wanted as u64) as usize
    }
}

/// Up to `limit` bytes from the start of a file's text, without unpacking the rest.
pub fn head(path: &Path, limit: u64) -> Result<Vec<u8>, InputError> {
    let unreadable = |cause| InputError::Unreadable { path: path.to_owned(), cause };
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let text = Wrapper::unwrapped(Wrapper::of(file.fill_buf().map_err(unreadable)?), file);
    let mut head = Vec::new();
    // Damage is for whoever reads the whole file to report.
    text.take(limit).read_to_end(&mut head).ok();
    Ok(head)
}

struct Rest<'a> {
    source: &'a Source,
    offset: u64,
}

impl Read for Rest<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read_at(self.offset, out).map_err(io::Error::other)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// Reports the packed bytes as they are consumed, because the unpacked size is not known in advance.
struct Counted<'a> {
    file: File,
    taken: &'a Cell<u64>,
    progress: &'a Progress,
}

impl Read for Counted<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(out)?;
        self.taken.update(|taken| taken + count as u64);
        // The loop that unpacks notices a cancellation itself.
        self.progress.advance(count as u64).ok();
        Ok(count)
    }
}
