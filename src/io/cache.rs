//! A private folder of results that are slow to compute. The least recently used entries are evicted.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Workspace, replace_privately};

#[derive(Clone, Copy)]
pub enum CacheLimit {
    Bytes(u64),
    Entries(u64),
}

pub struct DiskCache {
    folder: PathBuf,
    limit: CacheLimit,
}

/// `~/.cache/dvlens` on Linux, or `None` for a user with no home folder.
pub fn cache_folder() -> Option<PathBuf> {
    directories::ProjectDirs::from("", "", "dvlens").map(|folders| folders.cache_dir().to_owned())
}

impl DiskCache {
    /// Creates the folder if needed. RTL and waveforms are confidential, so a folder that others can read is refused.
    pub fn open(folder: &Path, limit: CacheLimit) -> io::Result<DiskCache> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // In a shared folder such as /tmp, another user may have taken the name first.
        let found = folder.symlink_metadata()?;
        if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() || found.mode() & 0o077 != 0 {
            return Err(io::Error::other("it is not yours alone"));
        }
        Ok(DiskCache { folder: std::path::absolute(folder)?, limit })
    }

    /// The path of the entry for `key`, which need not exist.
    pub fn entry(&self, key: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", sha1_smol::Sha1::from(key).digest()))
    }

    /// Marks an entry as just used. Returns whether it exists.
    pub fn touch(&self, entry: &Path) -> bool {
        File::open(entry).and_then(|file| file.set_modified(SystemTime::now())).is_ok()
    }

    /// A folder on the cache's file system, in which another program can write a file for [`DiskCache::keep`].
    pub fn workspace(&self) -> io::Result<Workspace> {
        Workspace::within(&self.folder)
    }

    /// Moves `file` to `entry`, unless it is larger than the whole cache.
    pub fn keep(&self, file: &Path, entry: &Path) -> io::Result<()> {
        if self.make_room(file.metadata()?.len())? {
            File::open(file)?.sync_all()?;
            fs::rename(file, entry)?;
        }
        Ok(())
    }

    /// Writes `content` to `entry`, unless it is larger than the whole cache.
    pub fn store(&self, entry: &Path, content: &[u8]) -> io::Result<()> {
        if self.make_room(content.len() as u64)? { replace_privately(entry, content) } else { Ok(()) }
    }

    /// Evicts entries until one of `size` bytes fits. Returns false if it never can. Open files stay readable.
    fn make_room(&self, size: u64) -> io::Result<bool> {
        let (limit, cost): (u64, fn(u64) -> u64) = match self.limit {
            CacheLimit::Bytes(bytes) => (bytes, |size| size),
            CacheLimit::Entries(count) => (count, |_| 1),
        };
        let Some(mut room) = limit.checked_sub(cost(size)) else { return Ok(false) };
        let describe = |entry: fs::DirEntry| {
            let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((Reverse(file.modified().ok()?), entry.path(), file.len()))
        };
        let mut newest_first: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        newest_first.sort();
        for (_, path, size) in newest_first {
            match room.checked_sub(cost(size)) {
                Some(left) => room = left,
                // Another process may be evicting too, so a failed removal is not an error.
                None => _ = fs::remove_file(path),
            }
        }
        Ok(true)
    }
}
