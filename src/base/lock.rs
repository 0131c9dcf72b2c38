//! Keeps two simulations from writing one file or folder at once.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// A replay that was just cancelled needs a moment to let go.
const PATIENCE: Duration = Duration::from_secs(1);

/// Opens a file to write, with its content as it was. It stays locked until it is closed, or the process dies.
pub fn hold(path: &Path) -> io::Result<File> {
    let (file, start) = (File::options().write(true).create(true).truncate(false).open(path)?, Instant::now());
    // Everyone may write to /dev/null, and a file system without locks is no reason to stop.
    while file.metadata()?.is_file() && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        if start.elapsed() > PATIENCE {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "another simulation is writing there"));
        }
        std::thread::sleep(PATIENCE / 50);
    }
    Ok(file)
}

/// As [`hold`], and empties the file.
pub fn create(path: &Path) -> io::Result<File> {
    let file = hold(path)?;
    if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    Ok(file)
}
