//! Finds and reads the files that people write.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::io::{InputError, Progress, Source};

/// Of rules, labels, settings and the like. Labels for 100,000 runs take a third of it.
pub const LARGEST_FILE_MIB: u64 = 32;
const FORMAT: u32 = 1;

/// The `format` key of a file that a person writes, which may be left out. Only one that this release reads is accepted.
#[derive(Default, serde::Deserialize)]
#[serde(try_from = "u32")]
pub struct Format;

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(format: u32) -> Result<Format, String> {
        let problem =
            || format!("this file is in format {format}, and this release reads format {FORMAT}; use a newer dvlens");
        (format <= FORMAT).then_some(Format).ok_or_else(problem)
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

/// `~/.config/dvlens` on Linux; `None` for a user with no home.
pub fn folder() -> Option<PathBuf> {
    directories::ProjectDirs::from("", "", "dvlens").map(|folders| folders.config_dir().to_owned())
}

/// The text of a file that a person wrote.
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

/// A broken link is present, so that it is reported.
pub fn read_if_present(path: &Path) -> Result<Option<String>, ConfigError> {
    path.symlink_metadata().is_ok().then(|| read(path)).transpose()
}

pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, ConfigError> {
    toml::from_str(text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        let line = text.split('\n').nth(text.bytes().take(at).filter(|&byte| byte == b'\n').count());
        ConfigError::at(path, text, at, format!("{}{}", error.message(), pasting_hint(line.unwrap_or_default())))
    })
}

/// What to add to a parser's complaint about `line`. Both come with text pasted from a web page, and no parser names them.
pub fn pasting_hint(line: &str) -> &'static str {
    match line {
        _ if line.contains('\u{a0}') => "; this line has a no-break space where a plain one is needed",
        _ if line.starts_with("```") => "; remove the Markdown fence",
        _ => "",
    }
}
