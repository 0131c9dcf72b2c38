//! Holds decompressed or piped text, first in memory and then in a temporary file. The file has no name, so nobody else
//! can open it, and it disappears however the process ends.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memmap2::Mmap;
use tempfile::{SpooledData, SpooledTempFile};

use super::source::SourceBytes;

/// Text larger than this moves to the file. The free disk space is checked at the same interval.
const IN_MEMORY: u64 = 16 << 20;
/// The temporary folder is shared, so a spool stops when it is this many times as large as the free space.
const MAX_SIZE_TO_FREE_SPACE: u64 = 4;

pub struct Spool {
    text: SpooledTempFile,
    len: u64,
}

impl Default for Spool {
    fn default() -> Spool {
        Spool { text: tempfile::spooled_tempfile(IN_MEMORY as usize), len: 0 }
    }
}

impl Spool {
    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn into_store(self) -> io::Result<SourceBytes> {
        match self.text.into_inner() {
            SpooledData::InMemory(bytes) => Ok(SourceBytes::Memory(bytes.into_inner())),
            SpooledData::OnDisk(file) => {
                #[allow(unsafe_code)]
                // SAFETY: the file has no name, so nothing else can change or truncate it.
                let map = unsafe { Mmap::map(&file) }?;
                Ok(SourceBytes::Spool(file, map))
            }
        }
    }
}

fn check_room(spooled: u64) -> io::Result<()> {
    // Some file systems report no size.
    let disk = rustix::fs::statvfs(tempfile::env::temp_dir()).ok().filter(|disk| disk.f_blocks > 0);
    if disk.is_some_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < spooled / MAX_SIZE_TO_FREE_SPACE) {
        return Err(io::Error::other("the disk is nearly full"));
    }
    Ok(())
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.text.write(bytes)?;
        self.len += count as u64;
        if self.len % IN_MEMORY < count as u64 {
            check_room(self.len)?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.text.flush()
    }
}

/// A spool that can be read while it grows, by any thread. Its file is made when it is first needed.
#[derive(Default)]
pub struct SharedSpool {
    file: OnceLock<File>,
    len: AtomicU64,
}

impl SharedSpool {
    /// Returns the offset of `bytes`.
    pub fn append(&self, bytes: &[u8]) -> io::Result<u64> {
        let file = match self.file.get() {
            Some(file) => file,
            None => tempfile::tempfile().map(|file| self.file.get_or_init(|| file))?,
        };
        let offset = self.len.fetch_add(bytes.len() as u64, Relaxed);
        check_room(offset)?;
        file.write_all_at(bytes, offset).map(|()| offset)
    }

    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.file.get().ok_or(io::ErrorKind::UnexpectedEof)?.read_exact_at(out, offset)
    }
}
