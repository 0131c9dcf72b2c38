//! Turns a path as it is written in a list into files: variables, the home folder and globs.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use glob::{MatchOptions, Pattern};
use regex::{Captures, Regex};

use crate::io::with_home;

/// As a shell, Make or Tcl writes it.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:(?:::)?env\((\w+)\)|(\w+)|\{(\w+)\}|\((\w+)\))").expect("a valid pattern"));

/// The error is a sentence that names the variable that is not set.
pub(in crate::rtl) fn with_variables(written: &str) -> Result<String, String> {
    let mut unset = None;
    let expanded = VARIABLE.replace_all(written, |variable: &Captures| {
        let (_, [name]) = variable.extract();
        std::env::var(name).inspect_err(|_| unset = Some(name.to_owned())).unwrap_or_default()
    });
    match unset {
        Some(name) => Err(format!("{written} needs the environment variable {name}, which is not set")),
        None => Ok(expanded.into_owned()),
    }
}

/// What `path` names from `folder`: itself if it exists, or else what it matches as a glob, sorted as a shell sorts.
pub(in crate::rtl) fn matching(folder: &Path, path: &Path) -> Vec<PathBuf> {
    let whole = folder.join(path);
    if whole.exists() {
        return vec![whole];
    }
    if !path.to_string_lossy().contains(['*', '?', '[']) {
        return Vec::new();
    }
    let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(path);
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten().flatten().collect()
}

/// The same for a path with variables, in a file of `folder`. If it names nothing it is kept, so that whatever opens it
/// says so.
pub fn expand_path(folder: &Path, written: &Path) -> Vec<PathBuf> {
    let text = written.to_string_lossy();
    let path = with_home(&with_variables(&text).unwrap_or_else(|_| text.to_string()));
    Some(matching(folder, &path)).filter(|found| !found.is_empty()).unwrap_or_else(|| vec![folder.join(path)])
}

/// The same path without the folders that a `..` leaves again. Other links stay, since one such as `latest` may move.
pub fn without_detours(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        let can_leave = || plain.file_name().is_some() && plain.symlink_metadata().is_ok_and(|found| found.is_dir());
        match component {
            Component::ParentDir if can_leave() => _ = plain.pop(),
            _ => plain.push(component),
        }
    }
    if plain.as_os_str().is_empty() { ".".into() } else { plain }
}
