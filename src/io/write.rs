//! Writes files by rename, so that readers and a crash see the old file or the new one.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tempfile::NamedTempFile;

const DRAFT_PREFIX: &str = ".dvlens-";
const DRAFT_SUFFIX: &str = ".part";
/// A draft that has not been written to for this long is a killed writer's, even between machines whose clocks differ.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 60 * 60);
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// It replaces any file, so a name that the user typed for an output goes through `OutputKind`.
///
/// A link, and the old file's permissions and group, are kept. A read-only file is refused.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(content))
}

/// Writes a file that only its owner can read, and makes its folder likewise.
pub fn replace_privately(path: &Path, content: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.with_file_name(""))?;
    let mut draft = draft_beside(path, 0o600)?;
    draft.write_all(content)?;
    publish(draft, path)
}

/// As [`replace`], for content too large to hold in memory.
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
    let mut draft = draft_beside(&path, old.as_ref().map_or(0o666, |_| 0o600))?;
    if let Some(old) = old {
        // A rename asks only the folder's leave.
        File::options().write(true).open(&path)?;
        // Only root can keep the owner, and only a member the group.
        fchown(&draft, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&draft, None, Some(old.gid()))).ok();
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file_mut())?;
    publish(draft, &path)
}

/// Whether `path` is added to and not replaced. A rename would put a plain file in the place of a pipe, or replace the
/// file that `/dev/stdout` is adding to.
pub(super) fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| !old.is_file()) || links_from(path).any(|step| is_descriptor(&step))
}

/// The file that writing to `path` replaces or makes.
pub fn destination(path: &Path) -> PathBuf {
    let end = links_from(path).last().unwrap_or_default();
    let in_real_folder = || Some(folder_of(&end).canonicalize().ok()?.join(end.file_name()?));
    in_real_folder().unwrap_or(end)
}

/// `path`, and each path that it leads to in turn. The last need not exist.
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

fn draft_beside(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    // Once for each folder, or writing many files to one would take the square of their number.
    static TIDIED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let folder = folder_of(path);
    if TIDIED.lock().is_ok_and(|mut tidied| tidied.insert(folder.to_owned())) {
        remove_leftovers(folder);
    }
    let mut builder = tempfile::Builder::new();
    let draft =
        builder.prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX).permissions(Permissions::from_mode(mode)).tempfile_in(folder);
    // Its message names the draft, which the user never asked for.
    draft.map_err(|cause| io::Error::from(cause.kind()))
}

fn publish(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

/// Removes the drafts that killed writers left in `folder`, as far as it may.
pub fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_draft = |name: &str| name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX);
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_str().is_some_and(is_draft) && age() > Some(ABANDONED_AFTER) {
            fs::remove_file(entry.path()).ok();
        }
    }
}
