//! Keeps two simulations from writing one file or folder at once.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// How long to wait for a lock. A replay that was just cancelled takes a moment to release it.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// Opens and locks a file for writing, without truncating it. The lock ends when the file closes or the process dies.
pub fn hold(path: &Path) -> io::Result<File> {
    let (file, start) = (File::options().write(true).create(true).truncate(false).open(path)?, Instant::now());
    // Anyone may write to /dev/null, and a file system without locks is not an error.
    while file.metadata()?.is_file() && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        if start.elapsed() > LOCK_TIMEOUT {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "another simulation is writing there"));
        }
        std::thread::sleep(LOCK_TIMEOUT / 50);
    }
    Ok(file)
}

/// Like [`hold`], but truncates the file.
pub fn create(path: &Path) -> io::Result<File> {
    let file = hold(path)?;
    if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    Ok(file)
}
