//! What one file says about its run.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error_context::ErrorContext;
use super::{sidecar, text};
use crate::base::time::{Stamp, Timescale};
use crate::config::ConfigError;
use crate::io::{Cancelled, InputError, Progress, Source, Warning};
use crate::log::{self, Layout, Message, MessageRole, Severity};
use crate::run::discover::left_out::LeftOutReason;
use crate::run::discover::names::FileKind;
use crate::run::framework::{self, TestCase};
use crate::run::identity::Identity;
use crate::run::record::{self, RecordFile};
use crate::run::{RunError, VerdictPatterns};

/// Only a log written within this time is watched for growth. A log that pauses for longer would seldom grow during a
/// short watch, and watching it would delay every triage that directly follows a regression.
const JUST_WRITTEN: Duration = Duration::from_secs(3);
/// Simulators buffer their output, so a job whose unfinished log is younger than this may well be running.
const RECENT: Duration = Duration::from_secs(15 * 60);
/// Only this much of an error's text is kept.
const LONGEST_MESSAGE: usize = 256 << 10;
/// This many bytes are enough to tell a renamed record file from a sidecar.
const RECORD_HEAD: usize = 64;

/// A run's first error. The fields hold the text as printed.
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct FirstError {
    #[serde(serialize_with = "serialize_lossy")]
    pub file: PathBuf,
    /// Lines are numbered from 1.
    pub line: u64,
    /// Where that line starts in the file's text.
    #[serde(skip)]
    pub offset: u64,
    /// `None` for a line that has no severity, such as a bench's `TEST FAILED`.
    pub sev: Option<Severity>,
    pub id: Option<String>,
    pub comp: Option<String>,
    pub msg: String,
    pub time: Option<String>,
    #[serde(skip)]
    pub stamp: Option<Stamp>,
    #[serde(skip)]
    pub role: MessageRole,
    /// The file and line that printed it.
    #[serde(skip)]
    pub source: Option<(String, u32)>,
}

/// JSON cannot hold a name that is not UTF-8, and one such name must not lose the report.
fn serialize_lossy<S: serde::Serializer>(path: &std::path::Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&path.to_string_lossy())
}

impl FirstError {
    pub(crate) fn of_line(file: &Path, line: u64, role: MessageRole, content: &[u8]) -> FirstError {
        let (time, text) = log::leading_time(content).unwrap_or((b"", content));
        FirstError {
            file: file.to_owned(),
            line,
            offset: 0,
            sev: None,
            id: None,
            comp: None,
            msg: message_text(text.trim_ascii()),
            time: non_empty_text(time),
            stamp: Stamp::parse_prefix(time).map(|parsed| parsed.0),
            role,
            source: None,
        }
    }

    pub(crate) fn of_message(file: &Path, line: u64, message: &Message) -> FirstError {
        FirstError {
            sev: Some(message.sev),
            id: non_empty_text(message.id),
            comp: non_empty_text(message.comp),
            msg: message_text(message.text),
            time: non_empty_text(message.time),
            stamp: message.stamp(),
            source: message.source(),
            ..FirstError::of_line(file, line, message.role, b"")
        }
    }

    /// How well the error explains a failure. The best rank wins, whatever the order in the log.
    pub(crate) fn rank(&self) -> CauseRank {
        match self.role {
            MessageRole::Prose => CauseRank::Prose,
            MessageRole::Trailer | MessageRole::Noise => CauseRank::Trailer,
            _ => CauseRank::Cause,
        }
    }
}

pub fn message_text(text: &[u8]) -> String {
    log::text(&text[..text.len().min(LONGEST_MESSAGE)])
}

pub fn non_empty_text(field: &[u8]) -> Option<String> {
    (!field.is_empty()).then(|| log::text(field))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CauseRank {
    Cause,
    Prose,
    Trailer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunEnd {
    /// Nothing shows a simulation starting or ending.
    #[default]
    Unknown,
    /// A simulator started, and nothing shows it ending.
    Missing,
    /// A framework started a test and never concluded it.
    Unconcluded,
    /// The simulator stopped in good order while the framework was still at work.
    Premature,
    /// The simulation ran out of events with no `$finish` and no verdict.
    OutOfEvents,
    Reached,
}

#[derive(Clone, Debug, Default)]
pub struct FileEvidence {
    pub path: PathBuf,
    pub kind: FileKind,
    pub failure: Option<Box<FirstError>>,
    /// The line on which a scheduler or a signal ended the job. Its `comp` names the sender.
    pub kill: Option<Box<FirstError>>,
    /// A line that may report a failure, and that no verdict in the file overrides.
    pub undecided: Option<Box<FirstError>>,
    /// The context of `failure`, or else of `kill` or `undecided`.
    pub error_context: Option<Box<ErrorContext>>,
    /// How many messages each waiver kept from failing the run.
    pub waived: BTreeMap<String, u64>,
    pub end: RunEnd,
    /// A simulator or a framework, rather than a script, marked a start or an end.
    pub simulated: bool,
    /// It holds messages from a running simulation, or the records of a sidecar.
    pub has_messages: bool,
    /// It holds lines with a time, or checks that passed, as a plain testbench prints them.
    pub has_bench_output: bool,
    /// A framework or the testbench says that the test passed, which a bare `$finish` does not.
    pub has_verdict: bool,
    /// A line gives an explicit verdict, such as `TEST FAILED`.
    pub has_test_verdict: bool,
    /// Its failure comes from a shell or a library manager, and matters only if nothing was simulated.
    pub has_only_noise: bool,
    /// Its banner or its name shows that a tool other than a simulator wrote it.
    pub is_from_other_tool: bool,
    /// The tests that a framework lists in it, each with its own evidence.
    pub cases: Vec<FileEvidence>,
    /// Set if this is the evidence of one such test.
    pub case: Option<Box<TestCase>>,
    /// A simulator announced itself, which Icarus, Verilator and GHDL do not.
    pub has_banner: bool,
    /// How many simulations were seen to start.
    pub simulations: u32,
    /// Set if its name alone shows that it is not a run.
    pub not_a_run: Option<LeftOutReason>,
    pub size: u64,
    /// It was written in the last few minutes.
    pub is_recent: bool,
    pub built: bool,
    pub is_empty: bool,
    /// It is a compiled program or data, and was not read.
    pub is_program: bool,
    pub is_link: bool,
    /// It only repeats some of a log's messages.
    pub is_excerpt: bool,
    pub identity: Identity,
    pub precision: Option<Timescale>,
    /// Why part of the file, which may hold an error, could not be read.
    pub unread: Option<String>,
    /// A problem with the file that cannot hide an error.
    pub flaw: Option<Warning>,
    /// Its size before it was read, if it had just been written.
    pub fresh_size: Option<u64>,
    pub revision: Option<u32>,
    /// What a file of [`FileKind::Record`] holds.
    pub recorded: Option<Box<RecordFile>>,
}

/// A number that changes whenever the file is written. Records store it, so the formula must never change.
pub fn revision_of(file: &Metadata) -> u32 {
    (file.mtime().wrapping_mul(1_000_000_007).wrapping_add(file.mtime_nsec()) as u64).wrapping_add(file.len()) as u32
}

impl FileEvidence {
    /// A file that has not been read.
    pub fn of_name(path: PathBuf, kind: FileKind) -> FileEvidence {
        FileEvidence { path, kind, ..FileEvidence::default() }
    }

    pub fn left_out(path: PathBuf, reason: LeftOutReason) -> FileEvidence {
        FileEvidence { not_a_run: Some(reason), ..FileEvidence::of_name(path, FileKind::JobOutput) }
    }

    pub fn unreadable(path: PathBuf, cause: impl Display) -> FileEvidence {
        FileEvidence {
            unread: Some(format!("{}: {cause}", path.display())),
            ..FileEvidence::of_name(path, FileKind::Log)
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.unread.clone().map(|text| Warning::unreadable(&self.path, text)).into_iter().chain(self.flaw.clone())
    }

    /// Reads the file. Any problem is noted in `unread`, so that it does not stop the triage.
    pub fn read(&mut self, patterns: &VerdictPatterns, progress: &Progress) -> Result<(), Cancelled> {
        match self.read_named(patterns, progress) {
            Err(RunError::Cancelled(cancelled)) => return Err(cancelled),
            Err(too_new) => self.unread = Some(too_new.to_string()),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Reads a file that the user named. A record in a newer format is an error.
    pub fn read_named(&mut self, patterns: &VerdictPatterns, progress: &Progress) -> Result<(), RunError> {
        // Listing the folder may already have shown that the file cannot be read.
        if self.kind == FileKind::Wave
            || self.not_a_run.is_some_and(LeftOutReason::needs_no_reading)
            || self.warnings().next().is_some()
        {
            return Ok(());
        }
        match self.scan(patterns, progress) {
            Err(ConfigError::Input(InputError::Cancelled(cancelled))) => return Err(cancelled.into()),
            Err(ConfigError::Input(error)) => self.unread = Some(error.to_string()),
            Err(too_new) => return Err(too_new.into()),
            Ok(()) => {}
        }
        Ok(())
    }

    fn scan(&mut self, patterns: &VerdictPatterns, progress: &Progress) -> Result<(), ConfigError> {
        let source = match Source::open(&self.path, progress) {
            // A run that prints the same line endlessly compresses this well, and its first error comes early.
            Err(InputError::TooDense(start)) => *start,
            opened => opened?,
        };
        if let Some(file) = source.metadata() {
            let age = file.modified().map_or(Duration::MAX, |written| written.elapsed().unwrap_or_default());
            (self.fresh_size, self.is_recent) = ((age < JUST_WRITTEN).then_some(file.len()), age < RECENT);
            self.revision = Some(revision_of(file));
        }
        (self.is_empty, self.size) = (source.is_empty(), source.len());
        self.unread = source.damage().map(|damage| format!("{}: {damage}", self.path.display()));
        if self.kind == FileKind::Results {
            framework::junit::read(&source, patterns, progress, self)?;
        } else if matches!(self.kind, FileKind::Sidecar | FileKind::Record)
            || text::read(&source, patterns, progress, self)? == Layout::Sidecar
        {
            if self.kind == FileKind::Record || record::is_record(source.slice(0, RECORD_HEAD, &mut Vec::new())?) {
                self.kind = FileKind::Record;
                self.recorded = Some(Box::new(RecordFile::read(&source, progress)?));
                return Ok(());
            }
            self.kind = FileKind::Sidecar;
            sidecar::read(&source, patterns, progress, self)?;
            self.read_error_context(&source, Layout::Sidecar, (0, &[]))?;
        }
        Ok(())
    }

    pub fn read_error_context(
        &mut self,
        source: &Source,
        layout: Layout,
        at_hand: (u64, &[u8]),
    ) -> Result<(), InputError> {
        if let Some(error) = self.failure.as_ref().or(self.kill.as_ref()).or(self.undecided.as_ref()) {
            self.error_context = Some(Box::new(ErrorContext::around(error, source, layout, at_hand)?));
        }
        Ok(())
    }

    /// Whether the file holds a simulation of its own, rather than the messages of one agent.
    pub fn holds_a_simulation(&self) -> bool {
        self.kind != FileKind::Sidecar
            && !self.is_excerpt
            && (self.simulated || self.end != RunEnd::Unknown || !self.cases.is_empty())
    }

    pub fn has_cause(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.rank() == CauseRank::Cause)
    }

    pub fn shows_a_problem(&self) -> bool {
        self.failure.is_some()
            || self.kill.is_some()
            || self.unread.is_some()
            || self.cases.iter().any(FileEvidence::shows_a_problem)
    }

    /// Whether its failure is only a complaint from a script or a build step, after which a simulation can still pass.
    pub fn is_build_noise(&self) -> bool {
        let is_in_own_words = self.failure.as_ref().is_some_and(|failure| failure.rank() == CauseRank::Prose);
        self.has_only_noise || self.kind == FileKind::BuildLog && !self.simulated && is_in_own_words
    }

    /// False for waveforms, test vectors, and other programs' JSON and XML.
    pub fn looks_like_a_log(&self) -> bool {
        match self.kind {
            _ if self.is_program => false,
            FileKind::Wave => false,
            FileKind::Text | FileKind::Sidecar | FileKind::Results => {
                self.holds_a_simulation() || self.has_messages || self.shows_a_problem()
            }
            _ => true,
        }
    }

    /// Whether anything in it comes from a simulator, a framework or a testbench.
    pub fn shows_simulation(&self) -> bool {
        self.holds_a_simulation()
            || self.has_messages
            || self.has_bench_output
            || self.precision.is_some()
            || self.identity.test.is_some()
    }

    /// Its first error, or that of one of its tests.
    pub fn any_failure(&self) -> Option<&FirstError> {
        self.failure.as_deref().or_else(|| self.cases.iter().find_map(FileEvidence::any_failure))
    }
}
