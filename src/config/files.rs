//! Finds, reads and replaces the files that people write.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::input::{InputError, Progress, Source};

const SIZE_LIMIT_MIB: u64 = 4;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("{}:{line}: {problem}", path.display())]
    Invalid { path: PathBuf, line: usize, problem: String },
}

impl ConfigError {
    /// A problem at byte `offset` of the file's `text`.
    pub fn at(path: &Path, text: &str, offset: usize, problem: impl Into<String>) -> ConfigError {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        ConfigError::Invalid { path: path.to_owned(), line, problem: problem.into() }
    }
}

/// `~/.config/dvlens` on Linux; `None` for a user with no home.
pub fn folder() -> Option<PathBuf> {
    directories::ProjectDirs::from("", "", "dvlens").map(|folders| folders.config_dir().to_owned())
}

/// The text of a file that a person wrote.
pub fn read(path: &Path) -> Result<String, ConfigError> {
    let source = Source::open(path, &Progress::default())?;
    if source.len() > SIZE_LIMIT_MIB << 20 {
        return Err(ConfigError::at(path, "", 0, format!("larger than the limit of {SIZE_LIMIT_MIB} MiB")));
    }
    Ok(String::from_utf8_lossy(source.slice(0, usize::MAX, &mut Vec::new())?).into_owned())
}

/// Whether both paths lead to one file that exists.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

pub fn read_if_present(path: &Path) -> Result<Option<String>, ConfigError> {
    path.exists().then(|| read(path)).transpose()
}

/// Writes by rename, so that readers and a crash see the old file or the new one. A link and the old file's permissions
/// are kept.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(content))
}

/// Writes by rename a file that only its owner can read, and makes its folder likewise.
pub fn replace_privately(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.with_file_name("");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

/// As [`replace`], for content too large to hold in memory.
pub fn replace_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &mut File| {
        let mut buffered = io::BufWriter::new(file);
        write(&mut buffered).and_then(|()| buffered.flush())
    };
    // A rename would put a plain file in the place of `/dev/null` or a pipe.
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        return fill(&mut File::create(path)?);
    }
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut builder = tempfile::Builder::new();
    let mut file = builder
        .prefix(".dvlens-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    fill(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}

pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, ConfigError> {
    toml::from_str(text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        let line = text.split('\n').nth(text.bytes().take(at).filter(|&byte| byte == b'\n').count());
        // Both come with text pasted from a web page, and the parser names neither.
        let cause = match line.unwrap_or_default() {
            line if line.contains('\u{a0}') => "; this line has a no-break space where TOML needs a plain one",
            line if line.starts_with("```") => "; remove the Markdown fence",
            _ => "",
        };
        ConfigError::at(path, text, at, format!("{}{cause}", error.message()))
    })
}
