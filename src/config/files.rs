//! Finds and reads the files that users write by hand.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::io::{InputError, Progress, Source};

/// The size limit for rules, labels and settings. Labels for 100,000 runs take a third of it.
pub const LARGEST_FILE_MIB: u64 = 32;
const FORMAT: u32 = 1;

/// The optional `format` key of such a file. A format newer than this release is refused.
#[derive(Default, serde::Deserialize)]
#[serde(try_from = "u32")]
pub struct FormatVersion;

impl TryFrom<u32> for FormatVersion {
    type Error = String;

    fn try_from(format: u32) -> Result<FormatVersion, String> {
        if format > FORMAT {
            return Err(format!(
                "this file is in format {format}, and this release reads format {FORMAT}; use a newer dvlens"
            ));
        }
        Ok(FormatVersion)
    }
}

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

/// `~/.config/dvlens` on Linux, or `None` for a user with no home folder.
pub fn folder() -> Option<PathBuf> {
    directories::ProjectDirs::from("", "", "dvlens").map(|folders| folders.config_dir().to_owned())
}

/// Reads a file that a user wrote.
pub fn read(path: &Path) -> Result<String, ConfigError> {
    let source = Source::open(path, &Progress::default())?;
    if source.len() > LARGEST_FILE_MIB << 20 {
        return Err(ConfigError::at(path, "", 0, format!("larger than the limit of {LARGEST_FILE_MIB} MiB")));
    }
    if let Some(damage) = source.damage() {
        return Err(ConfigError::at(path, "", 0, damage));
    }
    Ok(String::from_utf8_lossy(source.slice(0, usize::MAX, &mut Vec::new())?).into_owned())
}

/// Returns `None` if there is no such file. A broken link is an error.
pub fn read_if_present(path: &Path) -> Result<Option<String>, ConfigError> {
    path.symlink_metadata().is_ok().then(|| read(path)).transpose()
}

/// The trimmed lines of such a file with their numbers, whether they end in LF, CRLF or CR.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim))
}

pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, ConfigError> {
    toml::from_str(text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        let line = text.split('\n').nth(text.bytes().take(at).filter(|&byte| byte == b'\n').count());
        ConfigError::at(path, text, at, format!("{}{}", error.message(), pasting_hint(line.unwrap_or_default())))
    })
}

/// A hint to append to a parse error on `line`. It names faults of text pasted from a web page, which parsers do not.
pub fn pasting_hint(line: &str) -> &'static str {
    match line {
        _ if line.contains('\u{a0}') => "; this line has a no-break space where a plain one is needed",
        _ if line.starts_with("```") => "; remove the Markdown fence",
        _ => "",
    }
}
