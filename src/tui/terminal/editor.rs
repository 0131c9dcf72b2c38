//! Opens a line of a file in the user's editor.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail};

use crate::session::locate_source;

/// A line of a file, as a log or the RTL names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileLocation {
    pub file: PathBuf,
    pub line: u64,
    /// The log that named it.
    pub log: PathBuf,
}

impl FileLocation {
    /// For a file that no log has named.
    pub fn new(file: &Path, line: impl Into<u64>) -> FileLocation {
        FileLocation { file: file.to_owned(), line: line.into(), log: ".".into() }
    }

    fn find(&self) -> anyhow::Result<PathBuf> {
        locate_source(&self.file, &self.log).with_context(|| {
            format!("{} was not found in a folder above the log or in the current folder", self.file.display())
        })
    }
}

/// The path is absolute and goes to no shell, so a name from a log can be neither an option nor a command.
pub fn command(location: &FileLocation) -> anyhow::Result<Command> {
    let file = location.find()?;
    let setting = ["VISUAL", "EDITOR"].into_iter().find_map(|name| std::env::var(name).ok().filter(|s| !s.is_empty()));
    let setting = setting.unwrap_or_else(|| "vi".to_owned());
    let words = shlex::split(&setting).unwrap_or_default();
    let [program, options @ ..] = words.as_slice() else { bail!("$EDITOR is not a command: {setting}") };
    let mut with_line = file.clone().into_os_string();
    with_line.push(format!(":{}", location.line));
    let mut command = Command::new(program);
    command.args(options);
    match Path::new(program).file_name().and_then(|name| name.to_str()) {
        Some("code" | "codium") => command.arg("--goto").arg(with_line),
        Some("subl" | "zed" | "hx") => command.arg(with_line),
        _ => command.arg(format!("+{}", location.line)).arg(file),
    };
    Ok(command)
}
