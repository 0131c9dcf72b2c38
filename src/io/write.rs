//! Writes files by rename, so that readers and a crash see the old file or the new one.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tempfile::NamedTempFile;

const TEMP_PREFIX: &str = ".dvlens-";
const TEMP_SUFFIX: &str = ".part";
/// A temporary file this old was left by a killed writer, even allowing for clock skew between machines.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 60 * 60);
/// Linux follows this many links.
const MOST_LINKS: usize = 40;

/// Replaces any file. For an output path that the user typed, use `OutputKind`, which checks the old file first.
///
/// A symbolic link is followed, and the old file's permissions and group are kept. A read-only file is refused.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(content))
}

/// Writes a file that only its owner can read. A folder that this creates is private too.
pub fn replace_privately(path: &Path, content: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.with_file_name(""))?;
    let mut temp = temp_beside(path, 0o600)?;
    temp.write_all(content)?;
    rename_into_place(temp, path)
}

/// Like [`replace`], for content too large to hold in memory.
pub fn replace_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &mut File| {
        let mut buffered = io::BufWriter::new(file);
        write(&mut buffered).and_then(|()| buffered.flush())
    };
    let old = match path.metadata() {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
        old => old.ok(),
    };
    if is_stream(path) {
        return fill(&mut File::options().append(true).open(path)?);
    }
    let path = destination(path);
    let mut temp = temp_beside(&path, old.as_ref().map_or(0o666, |_| 0o600))?;
    if let Some(old) = old {
        // A rename checks only the folder's permissions, so check the file's here.
        File::options().write(true).open(&path)?;
        // Only root can keep the owner, and only a member of the group can keep the group.
        fchown(&temp, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&temp, None, Some(old.gid()))).ok();
        temp.as_file().set_permissions(old.permissions())?;
    }
    fill(temp.as_file_mut())?;
    rename_into_place(temp, &path)
}

/// Whether `path` must be appended to. A rename would replace a pipe with a plain file, or replace the file that
/// `/dev/stdout` is redirected to.
pub(super) fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| !old.is_file()) || links_from(path).any(|step| is_descriptor(&step))
}

/// The file that writing to `path` replaces or creates.
pub fn destination(path: &Path) -> PathBuf {
    let end = links_from(path).last().unwrap_or_default();
    let in_real_folder = || Some(folder_of(&end).canonicalize().ok()?.join(end.file_name()?));
    in_real_folder().unwrap_or(end)
}

/// `path`, followed by each link target in turn. The last need not exist.
fn links_from(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS)
}

fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

fn temp_beside(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    // Clean each folder only once, or writing many files to it would take quadratic time.
    static CLEANED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let folder = folder_of(path);
    if CLEANED.lock().is_ok_and(|mut cleaned| cleaned.insert(folder.to_owned())) {
        remove_leftovers(folder);
    }
    let mut builder = tempfile::Builder::new();
    let temp =
        builder.prefix(TEMP_PREFIX).suffix(TEMP_SUFFIX).permissions(Permissions::from_mode(mode)).tempfile_in(folder);
    // The original error names the temporary file, which means nothing to the user.
    temp.map_err(|cause| io::Error::from(cause.kind()))
}

fn rename_into_place(temp: NamedTempFile, path: &Path) -> io::Result<()> {
    temp.as_file().sync_all()?;
    Ok(temp.persist(path).map(drop)?)
}

/// Removes the temporary files that killed writers left in `folder`, where permissions allow.
pub fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_temp = |name: &str| name.starts_with(TEMP_PREFIX) && name.ends_with(TEMP_SUFFIX);
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_str().is_some_and(is_temp) && age() > Some(ABANDONED_AFTER) {
            fs::remove_file(entry.path()).ok();
        }
    }
}
