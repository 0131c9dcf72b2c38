//! A private folder for another program to work in.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

const PREFIX: &str = "dvlens-work-";
const LOCK: &str = ".lock";
/// On a file system without locks, a folder older than this is considered abandoned.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// The folder is removed on drop. If the process is killed, the next workspace in the same parent removes it.
pub struct Workspace {
    /// This field is dropped first, because NFS cannot remove a folder that has an open file.
    _lock: File,
    folder: TempDir,
}

impl Workspace {
    pub fn within(parent: &Path) -> io::Result<Workspace> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
        // The lock file gets its name only after it is locked, so that no other process finds it unlocked.
        let unnamed = folder.path().join(".locking");
        let lock = File::create(&unnamed)?;
        if lock.try_lock().is_ok() {
            fs::rename(unnamed, folder.path().join(LOCK))?;
        }
        let others = fs::read_dir(parent).into_iter().flatten().flatten();
        // Another process may be cleaning up too, so a failed removal is not an error.
        others.filter(is_abandoned).for_each(|other| _ = fs::remove_dir_all(other.path()));
        Ok(Workspace { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn is_abandoned(entry: &fs::DirEntry) -> bool {
    let is_own = |found: &fs::Metadata| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
    let is_unused = |found: fs::Metadata| match File::options().write(true).open(entry.path().join(LOCK)) {
        Ok(lock) => lock.try_lock().is_ok(),
        Err(_) => found.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)),
    };
    entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
        && entry.metadata().ok().filter(is_own).is_some_and(is_unused)
}
