//! Keeps what converters made, in a folder that only the user can read, and drops what was used longest ago.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::config::{Conversion, Workspace};

pub struct Cache {
    folder: PathBuf,
    limit: u64,
}

impl Cache {
    pub fn open(conversion: &Conversion) -> Result<Cache, String> {
        let user = rustix::process::geteuid().as_raw();
        // Not in the home folder, which often has a quota.
        let parent = conversion.cache.clone().unwrap_or_else(std::env::temp_dir);
        let folder = parent.join(format!("dvlens-converted-{user}"));
        let make = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            // In a shared folder, someone else may have taken the name first.
            let found = folder.symlink_metadata()?;
            if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
                return Err(io::Error::other("it is not yours alone"));
            }
            std::path::absolute(&folder)
        };
        let advice = "set `cache` under [convert] in the settings";
        let folder = make()
            .map_err(|cause| format!("cannot keep its conversion in {} ({cause}); {advice}", folder.display()))?;
        Ok(Cache { folder, limit: conversion.cache_mib.saturating_mul(1 << 20) })
    }

    /// Where the result for `key` is, or would be.
    pub fn entry(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{}.vcd", sha1_smol::Sha1::from(key).digest()))
    }

    /// Marks an entry as just used, and says whether it is there.
    pub fn touch(&self, entry: &Path) -> bool {
        File::open(entry).and_then(|file| file.set_modified(SystemTime::now())).is_ok()
    }

    pub fn workspace(&self) -> io::Result<Workspace> {
        Workspace::within(&self.folder)
    }

    /// Moves `file` from a workspace to `entry`, unless it alone is past the limit. Files that are open stay readable.
    pub fn keep(&self, file: &Path, entry: &Path) -> io::Result<()> {
        let Some(mut room) = self.limit.checked_sub(file.metadata()?.len()) else { return Ok(()) };
        let described = |found: io::Result<fs::DirEntry>| {
            let (found, metadata) = found.and_then(|found| Ok((found.path(), found.metadata()?))).ok()?;
            metadata.is_file().then_some((Reverse(metadata.modified().ok()?), found, metadata.len()))
        };
        let mut others: Vec<_> = fs::read_dir(&self.folder)?.filter_map(described).collect();
        others.sort();
        // Another process may be clearing up too, so a removal that fails is no fault.
        for (_, path, length) in others {
            match room.checked_sub(length) {
                Some(left) => room = left,
                None => _ = fs::remove_file(path),
            }
        }
        File::open(file)?.sync_all()?;
        fs::rename(file, entry)
    }
}
