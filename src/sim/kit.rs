//! The built-in `sv/` and plug-in, and their copies on disk.

use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use crate::io::{OverwriteError, cache_folder, replace};

static SV: Dir = include_dir!("$CARGO_MANIFEST_DIR/sv");
static PLUG_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libdvlens.so"));

/// One library has two names, because Icarus loads only a `.vpi` and the other simulators link only a `.so`.
pub(super) const DPI_LIBRARY: &str = "libdvlens.so";
pub(super) const VPI_MODULE: &str = "dvlens.vpi";

#[derive(Debug, thiserror::Error)]
pub enum KitError {
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("there is no home folder to keep the simulator's files in; use `dvlens sim export DIR` and `--from DIR`")]
    NoHome,
    #[error("{0} does not hold this dvlens's plug-in; run `dvlens sim export {0}`")]
    NotExported(String),
    #[error(
        "a compile command cannot take the path {0:?}; export to a path with no special characters, and give it with `--from DIR`"
    )]
    AwkwardPath(PathBuf),
    #[error(transparent)]
    Overwrite(#[from] OverwriteError),
    #[error("Icarus cannot compile UVM")]
    UvmOnIcarus,
}

/// A folder that holds `sv/` and the plug-in.
pub struct Kit {
    pub(super) folder: PathBuf,
}

impl Kit {
    /// Writes by rename, because a running simulation has the plug-in mapped. A file that is up to date is not touched,
    /// so that nothing is rebuilt.
    pub fn export(folder: &Path) -> Result<Kit, KitError> {
        let failed = |path: &Path, cause| KitError::Write { path: path.to_owned(), cause };
        let folder = std::path::absolute(folder).map_err(|cause| failed(folder, cause))?;
        let mut files: Vec<_> = files().into_iter().map(|(name, content)| (folder.join(name), content)).collect();
        files.retain(|(path, content)| !holds(path, content));
        // An export writes the plug-in first, so the files in a folder without it are the user's.
        if let Some((path, _)) = files.iter().find(|(path, _)| path.exists() && !folder.join(DPI_LIBRARY).exists()) {
            return Err(OverwriteError::NotOurs(path.clone()).into());
        }
        for (path, content) in files {
            let made = std::fs::create_dir_all(path.parent().unwrap_or(&folder));
            made.and_then(|()| replace(&path, content)).map_err(|cause| failed(&path, cause))?;
        }
        Ok(Kit { folder })
    }

    /// An export in the user's cache, in a folder named after its content, so that simulations built with another
    /// version of dvlens keep their own plug-in.
    pub(crate) fn cached() -> Result<Kit, KitError> {
        let mut digest = sha1_smol::Sha1::new();
        for (name, content) in files() {
            digest.update(name.as_os_str().as_encoded_bytes());
            digest.update(content);
        }
        let version = format!("{}-{:.8}", env!("CARGO_PKG_VERSION"), digest.digest().to_string());
        Kit::export(&cache_folder().ok_or(KitError::NoHome)?.join("sim").join(version))
    }

    /// Opens an earlier export. Its `sv/` may have been edited.
    pub fn open(folder: &Path) -> Result<Kit, KitError> {
        let found = std::path::absolute(folder).ok().filter(|folder| holds(&folder.join(DPI_LIBRARY), PLUG_IN));
        found.map(|folder| Kit { folder }).ok_or_else(|| KitError::NotExported(folder.display().to_string()))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }
}

fn holds(path: &Path, content: &[u8]) -> bool {
    std::fs::read(path).is_ok_and(|found| found == content)
}

fn files() -> Vec<(PathBuf, &'static [u8])> {
    let mut files = vec![(DPI_LIBRARY.into(), PLUG_IN), (VPI_MODULE.into(), PLUG_IN)];
    let mut entries: Vec<_> = SV.entries().iter().collect();
    while let Some(entry) = entries.pop() {
        match entry {
            DirEntry::Dir(folder) => entries.extend(folder.entries()),
            DirEntry::File(file) => files.push((Path::new("sv").join(file.path()), file.contents())),
        }
    }
    files
}
