//! Keeps an output from overwriting an input, or any file that dvlens did not create.
//!
//! In `triage --html */sim.log` the shell passes the first log to `--html`. That log is not among the inputs, so only
//! its content shows that it must be kept.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use regex::bytes::RegexBuilder;

use super::head;
use super::write::{is_stream, replace_with};

#[derive(Debug, thiserror::Error)]
pub enum OverwriteError {
    #[error("that would overwrite {}, which is one of the files that dvlens reads; choose another place", .0.display())]
    IsInput(PathBuf),
    #[error("refusing to overwrite {}, which dvlens did not create; choose another place", .0.display())]
    NotOurs(PathBuf),
}

fn inode(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Whether both paths lead to one existing file or folder, through any kind of link.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    inode(one).is_some_and(|one| inode(other) == Some(one))
}

/// Fails if `output` is one of `inputs` under any name. A stream such as `/dev/null` may be both.
pub fn refuse_input(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), OverwriteError> {
    let Some(target) = inode(output).filter(|_| output.is_file()) else { return Ok(()) };
    match inputs.into_iter().find(|input| inode(input.as_ref()) == Some(target)) {
        Some(input) => Err(OverwriteError::IsInput(input.as_ref().to_owned())),
        None => Ok(()),
    }
}

/// Every signature lies within this many bytes of a file's start.
const SIGNATURE_BYTES: u64 = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    HtmlReport,
    MarkdownReport,
    JunitReport,
    Plot,
    PerfettoTrace,
    GtkWaveFile,
    SurferFile,
    SignalList,
    Records,
    ManualPage,
}

impl OutputKind {
    /// The kind's name, and a pattern for the start of such a file. The pattern must also match what earlier releases
    /// wrote. It must not match other tools' files of the same format, such as cocotb's `results.xml`.
    fn name_and_signature(self) -> (&'static str, &'static str) {
        match self {
            OutputKind::HtmlReport => (
                "an HTML report",
                r#"<!DOCTYPE html><html lang="en"><head>.*content="default-src 'none'.*<title>Regression"#,
            ),
            OutputKind::MarkdownReport => ("a Markdown report", r"## [\d,]+ runs?: \d"),
            OutputKind::JunitReport => ("a JUnit report", r#"<\?xml [^>]*>\s*<testsuites name="dvlens""#),
            // A PNG is recognised by its header: 1,440 pixels wide, 8-bit RGBA, and no other chunk before the data.
            OutputKind::Plot => (
                "a plot",
                r#"<svg [^>]*role="img" width="960" [^>]*"DejaVu Sans Mono|\x89PNG.{8}IHDR\x00\x00\x05\xa0.{4}\x08\x06.{11}IDAT"#,
            ),
            OutputKind::PerfettoTrace => {
                ("a Perfetto trace", r#"\{"displayTimeUnit":"ns","traceEvents":\[\n[^\n]*"Transactions""#)
            }
            OutputKind::GtkWaveFile => ("a GTKWave save file", r"(?:\[dumpfile\] [^\n]*\n)?\[timestart\] \d+\n\*-"),
            OutputKind::SurferFile => {
                ("a Surfer command file", r"(?:(?:load_file|cursor_set|variable_add) [^\n]*\n)+[^\n]*\z|\n\z")
            }
            OutputKind::SignalList => ("a signal list", r"(?:\xef\xbb\xbf)?# A dvlens signal list"),
            OutputKind::Records => ("a file of run records", r#"\s*\{\s*"dvlens_records""#),
            OutputKind::ManualPage => ("a manual page", r"(?:\.[^\n]*\n)*\.TH dvlens"),
        }
    }

    /// Fails if writing to `path` would destroy a file of another kind. A stream or an empty file may be written to,
    /// except an empty log, which may belong to a job that died or has just started.
    pub fn check(self, path: &Path) -> io::Result<()> {
        let is_log = path.extension().is_some_and(|kind| kind == "log" || kind == "out" || kind == "err");
        if is_stream(path) || !path.metadata().is_ok_and(|old| old.len() > 0 || is_log) {
            return Ok(());
        }
        let (name, signature) = self.name_and_signature();
        let signature = RegexBuilder::new(&format!(r"\A(?s:{signature})")).unicode(false).build();
        let head = head(path, SIGNATURE_BYTES).map_err(io::Error::other)?;
        if signature.map_err(io::Error::other)?.is_match(&head) {
            return Ok(());
        }
        let refusal = format!(
            "the file is not {name} that dvlens created, and its content would be lost; remove it or choose another name"
        );
        Err(io::Error::new(io::ErrorKind::AlreadyExists, refusal))
    }

    pub fn write(self, path: &Path, content: &[u8]) -> io::Result<()> {
        self.write_with(path, |file| file.write_all(content))
    }

    /// Like [`OutputKind::write`], for content too large to hold in memory.
    pub fn write_with(self, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        self.check(path)?;
        replace_with(path, write)
    }
}
