//! The ignore file: signals that someone has dismissed as noise.

use std::path::Path;

use crate::base::glob::SignalGlobs;
use crate::config::{self, ConfigError};
use crate::io::{InputError, replace};
use crate::wave::dotted_path;

/// Names and globs, each of which matches a whole name or its last parts, in any letter case.
#[derive(Clone, Debug, Default)]
pub struct IgnoreList(SignalGlobs);

impl IgnoreList {
    pub fn load(path: &Path) -> Result<IgnoreList, ConfigError> {
        let mut globs = SignalGlobs::default();
        for line in config::read(path)?.split(['\n', '\r']) {
            let words = line.split(|c: char| c.is_whitespace() || c == ',' || c == ';');
            let words = words.take_while(|word| !word.starts_with('#') && !word.starts_with("//"));
            for name in words.map(plain_name).filter(|name| !name.is_empty()) {
                globs.add(&name);
            }
        }
        Ok(IgnoreList(globs))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(&dotted_path(name))
    }
}

/// A name as it is pasted from a viewer or a spreadsheet, without quotes or bit range and with dots between its scopes.
fn plain_name(word: &str) -> String {
    let word = word.trim_matches(['"', '\'']);
    let range = word.rsplit_once('[').filter(|(_, range)| range.contains(':') && !range.contains('.'));
    dotted_path(range.map_or(word, |(name, _)| name))
}

/// Adds `signal` to the ignore file at `path`, which is made if it is not there.
pub fn dismiss(path: &Path, signal: &str) -> Result<(), ConfigError> {
    let mut text = config::read_if_present(path)?.unwrap_or_default();
    // Writing the text back would change a file that is compressed or not UTF-8.
    if std::fs::read(path).is_ok_and(|old| old.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&old) != text.as_bytes()) {
        return Err(ConfigError::at(path, "", 0, "the file is not plain UTF-8 text, so add the name with an editor"));
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !text.is_empty() && !text.ends_with('\n') {
        text += line_end;
    }
    // A character that would end the name, or widen it to other signals, is matched as any one character.
    let is_special = |c: char| c.is_whitespace() || c.is_control() || ",;*:\"'".contains(c);
    text += &(signal.replace(is_special, "?") + line_end);
    Ok(replace(path, text.as_bytes()).map_err(|cause| InputError::Unreadable { path: path.to_owned(), cause })?)
}
