//! One input file as plain bytes that any thread can read at any offset.
//!
//! Users' files are read with `pread` and never mapped: a rerun truncates `sim.log`, and touching a truncated
//! mapping kills the process.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::decode::{MAGIC_LENGTH, Wrapper};
use super::{Cancelled, Progress};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// Unpacked text past this size moves from memory to a temporary file.
const IN_MEMORY_LIMIT: usize = 16 << 20;
const UNPACKED_LIMIT_GIB: u64 = 256;
const CHUNK: usize = 128 << 10;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: cannot unpack it into the temporary folder ({cause}); point TMPDIR at one with room", path.display())]
    NoRoom { path: PathBuf, cause: io::Error },
    #[error("{}: unpacks to more than the limit of {UNPACKED_LIMIT_GIB} GiB", path.display())]
    TooLarge { path: PathBuf },
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

#[derive(Debug)]
enum Store {
    File(File),
    Memory(Vec<u8>),
    Spool(File, Mmap),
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
            let source = Source::new(path, Store::File(file), metadata.len(), &head, None);
            return Ok(Source { metadata: Some(metadata), ..source });
        }
        progress.expect(metadata.len());
        let packed = BufReader::with_capacity(CHUNK, head.as_slice().chain(Counted { file, progress }));
        let source = match wrapper {
            Some(wrapper) => Source::unpack(path, wrapper.unwrap(packed), progress),
            None => Source::unpack(path, packed, progress),
        }?;
        Ok(Source { metadata: Some(metadata).filter(Metadata::is_file), ..source })
    }

    /// Text that is already in memory, under a name for messages.
    pub fn from_bytes(path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Source {
        let bytes = bytes.into();
        let (len, head) = (bytes.len() as u64, bytes[..bytes.len().min(MAGIC_LENGTH)].to_vec());
        Source::new(path.as_ref(), Store::Memory(bytes), len, &head, None)
    }

    fn new(path: &Path, store: Store, len: u64, head: &[u8], damage: Option<String>) -> Source {
        let start = if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u64 } else { 0 };
        Source { path: path.to_owned(), store, start, len: len.saturating_sub(start), damage, metadata: None }
    }

    /// All that `text` gives, under a name for messages. Where it fails, that is the [`Source::damage`].
    pub fn unpack(path: &Path, mut text: impl Read, progress: &Progress) -> Result<Source, InputError> {
        let no_room = |cause| InputError::NoRoom { path: path.to_owned(), cause };
        let mut spool = tempfile::spooled_tempfile(IN_MEMORY_LIMIT);
        let (mut chunk, mut head, mut len) = (vec![0; CHUNK], Vec::new(), 0);
        let damage = loop {
            progress.check()?;
            let bytes = match text.read(&mut chunk) {
                Ok(0) => break None,
                Ok(count) => &chunk[..count],
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => break Some(format!("the compressed data is cut short or damaged: {cause}")),
            };
            head.extend(bytes.iter().take(MAGIC_LENGTH - head.len()));
            spool.write_all(bytes).map_err(no_room)?;
            len += bytes.len() as u64;
            if len > UNPACKED_LIMIT_GIB << 30 {
                return Err(InputError::TooLarge { path: path.to_owned() });
            }
        };
        let store = match spool.into_inner() {
            tempfile::SpooledData::InMemory(bytes) => Store::Memory(bytes.into_inner()),
            tempfile::SpooledData::OnDisk(file) => {
                #[allow(unsafe_code)]
                // SAFETY: the file has no name, so nothing else can change or truncate it.
                let map = unsafe { Mmap::map(&file) }.map_err(no_room)?;
                Store::Spool(file, map)
            }
        };
        Ok(Source::new(path, store, len, &head, damage))
    }

    /// For text that was made from all of `origin`, and so stops early if that does.
    pub fn with_damage_of(self, origin: &Source) -> Source {
        Source { damage: origin.damage.clone(), ..self }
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
        match &self.store {
            Store::Memory(bytes) => Ok(&bytes[at..][..count]),
            Store::Spool(_, map) => Ok(&map[at..][..count]),
            Store::File(_) => {
                scratch.resize(scratch.len().max(count), 0);
                self.read_at(offset, &mut scratch[..count])?;
                Ok(&scratch[..count])
            }
        }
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
    let text = match Wrapper::of(file.fill_buf().map_err(unreadable)?) {
        Some(wrapper) => wrapper.unwrap(file),
        None => Box::new(file),
    };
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
    progress: &'a Progress,
}

impl Read for Counted<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(out)?;
        // The loop that unpacks notices a cancellation itself.
        self.progress.advance(count as u64).ok();
        Ok(count)
    }
}
