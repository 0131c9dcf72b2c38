//! Copies what comes through a pipe into a file, since the screen reads each input many times.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::io::{InputError, Progress, Source};

/// Replaces each pipe among `paths` with a copy. The copies last as long as the folders that are returned.
pub fn copy_pipes(paths: &mut [PathBuf], progress: &Progress) -> Result<Vec<TempDir>, InputError> {
    let is_pipe = |path: &&mut PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_fifo());
    // All are read first, so that nothing is left behind if the user gives up waiting.
    let pipes = paths.iter_mut().filter(is_pipe).map(|path| Source::open(path, progress).map(|text| (path, text)));
    let mut folders = Vec::new();
    for (path, text) in pipes.collect::<Result<Vec<_>, _>>()? {
        if let Some(damage) = text.damage() {
            return Err(InputError::Unreadable { path: path.clone(), cause: io::Error::other(damage) });
        }
        let (folder, file) = copy(path, &text).map_err(|cause| InputError::NoRoom { path: path.clone(), cause })?;
        *path = file;
        folders.push(folder);
    }
    Ok(folders)
}

/// Each copy has its own folder, so that no other file is mistaken for part of its run.
fn copy(pipe: &Path, text: &Source) -> io::Result<(TempDir, PathBuf)> {
    let folder =
        tempfile::Builder::new().prefix("dvlens-pipe-").permissions(Permissions::from_mode(0o700)).tempdir()?;
    let path = folder.path().join(pipe.file_name().unwrap_or_default());
    let mut file = File::create(&path)?;
    io::copy(&mut io::BufReader::with_capacity(1 << 20, text.reader(0)), &mut file)?;
    // Triage would mistake a recent log with no end for one that is still growing.
    file.set_modified(std::time::UNIX_EPOCH)?;
    Ok((folder, path))
}
