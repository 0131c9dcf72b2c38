//! Holds decompressed or piped text, first in memory and then in a temporary file. The file has no name, so nobody else
//! can open it, and it disappears however the process ends.

use std::io::{self, Write};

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

    fn is_disk_nearly_full(&self) -> bool {
        // Some file systems report no size.
        let disk = rustix::fs::statvfs(tempfile::env::temp_dir()).ok().filter(|disk| disk.f_blocks > 0);
        disk.is_some_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < self.len / MAX_SIZE_TO_FREE_SPACE)
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.text.write(bytes)?;
        self.len += count as u64;
        if self.len % IN_MEMORY < count as u64 && self.is_disk_nearly_full() {
            return Err(io::Error::other("the disk is nearly full"));
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.text.flush()
    }
}
