//! Holds text that has no plain file of its own: in memory, and then in a temporary file that has no name, so that
//! nobody else can open it and nothing is left of it however the process ends.

use std::io::{self, Write};

use memmap2::Mmap;
use tempfile::{SpooledData, SpooledTempFile};

use super::source::Store;

/// Text past this size moves to the file. The room on its disk is looked at as often.
const IN_MEMORY: u64 = 16 << 20;
/// The temporary folder is shared, so a spool stops once it is this many times as large as the room that is left.
const GREED: u64 = 4;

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

    pub(super) fn into_store(self) -> io::Result<Store> {
        match self.text.into_inner() {
            SpooledData::InMemory(bytes) => Ok(Store::Memory(bytes.into_inner())),
            SpooledData::OnDisk(file) => {
                #[allow(unsafe_code)]
                // SAFETY: the file has no name, so nothing else can change or truncate it.
                let map = unsafe { Mmap::map(&file) }?;
                Ok(Store::Spool(file, map))
            }
        }
    }

    fn is_greedy(&self) -> bool {
        // Some file systems give no size at all.
        let disk = rustix::fs::statvfs(tempfile::env::temp_dir()).ok().filter(|disk| disk.f_blocks > 0);
        disk.is_some_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < self.len / GREED)
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.text.write(bytes)?;
        self.len += count as u64;
        if self.len % IN_MEMORY < count as u64 && self.is_greedy() {
            return Err(io::Error::other("it is nearly full"));
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.text.flush()
    }
}
