//! What a line of a log can be: the start of a message, or a mark of how far the run has come.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::dialect::body;
use super::statement::Statement;
pub use crate::base::severity::Severity;
use crate::base::time::Stamp;

impl schemars::JsonSchema for Severity {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Severity".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"enum": ["INFO", "WARNING", "ERROR", "FATAL"]})
    }
}

impl serde::Serialize for Severity {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// What an error means for the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A check or a tool found something wrong.
    Report,
    Assertion,
    /// What an assertion's action block prints. It is part of an assertion that comes just before it.
    Action,
    Build,
    Licence,
    Crash,
    /// Counted by a framework that lets a test expect it; see [`Mark::Reconciled`].
    Alert,
    /// A bench's own words, which only look like an error.
    Prose,
    /// A line such as `Error: 0.02`, which is a bench measuring unless a simulator's `Time:` line follows.
    Figure,
    /// Follows a failure and never explains it.
    Trailer,
    /// Trouble with a wave file or a script, which the simulation survives.
    Noise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark<'a> {
    /// A compiler is at work.
    Building,
    /// A simulator starts.
    Launched,
    /// Icarus starts to dump, which is its only sign of a start. Buffering can move the line to the end of the log.
    Dumping,
    /// A framework starts the named test, and now owes a conclusion.
    Opened(&'a [u8]),
    /// As `Opened`, for one of several tests that share a conclusion.
    InSuite(&'a [u8]),
    /// The framework's verdict on that test.
    CasePassed,
    CaseFailed,
    /// The title of UVM's summary.
    Summary,
    /// A row that counts errors; the last row of UVM's summary counts fatal ones.
    Counted(Severity, u64),
    /// Questa's count for one step, which may be left over from the session before.
    StepErrors(u64),
    /// The framework reached its own end.
    Concluded,
    /// The framework passed the test, having expected any alerts that it printed.
    Reconciled,
    /// The simulator stopped in good order.
    Finished,
    /// The simulation had no events left, which is how a deadlock ends too.
    Starved,
    /// The script runs the simulation for as long as it has anything to do.
    Unbounded,
    /// The script leaves the simulator, which a killed job never gets to do.
    Quit,
    /// A tool's verdict, which gives no cause.
    Failed,
    /// What a testbench says in its own words.
    Stated(Statement),
    /// A tool's banner or table, whose words say nothing about the run.
    Remark,
    /// An error of the shell, a library manager or a licence queue, after which a simulation may still run.
    Housekeeping,
    Killed {
        by: &'static str,
        why: &'a [u8],
    },
    Seed(&'a [u8]),
    /// The unit of times printed without one.
    Precision(&'a [u8]),
}

/// Whether a line belongs to the message above it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Belongs,
    /// It does, unless it is a [`Mark`].
    Probably,
    /// It does if a line soon after it does.
    Maybe,
    Last,
    Outside,
}

/// Offers a message the next line, from which it may take fields.
pub type Body = for<'a> fn(&mut Message<'a>, &'a [u8]) -> Step;

/// Fields are as printed, and empty where the tool prints none.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub sev: Severity,
    pub role: Role,
    pub time: &'a [u8],
    pub id: &'a [u8],
    pub comp: &'a [u8],
    /// The one line that says most, which is not always the first.
    pub text: &'a [u8],
    /// Starts with the file and line that printed the message.
    pub place: &'a [u8],
    pub mark: Option<Mark<'a>>,
    pub(super) body: Body,
}

/// A source file and a line number, in any tool's punctuation.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    super::dialect::pattern(r#"^\s*"?(.+?\.\w+)"?(?: ?\(|:|, ?(?:line =? ?)?|,? +[Ll]ine:? | +)(\d+)"#)
});

impl<'a> Message<'a> {
    /// A message of one line.
    #[inline]
    pub(super) fn new(sev: Severity, role: Role, text: &'a [u8]) -> Message<'a> {
        Message { sev, role, time: b"", id: b"", comp: b"", text, place: b"", mark: None, body: body::none }
    }

    #[inline]
    pub fn stamp(&self) -> Option<Stamp> {
        Stamp::parse_prefix(self.time).map(|parsed| parsed.0)
    }

    pub fn source(&self) -> Option<(String, u32)> {
        let found = PLACE.captures(self.place)?;
        Some((super::text(&found[1]), super::text(&found[2]).parse().ok()?))
    }
}

#[derive(Clone, Copy)]
pub enum Line<'a> {
    Message(Message<'a>),
    Mark(Mark<'a>),
}

impl<'a> Line<'a> {
    pub fn mark(&self) -> Option<Mark<'a>> {
        match self {
            Line::Message(message) => message.mark,
            Line::Mark(mark) => Some(*mark),
        }
    }
}

impl<'a> From<Message<'a>> for Option<Line<'a>> {
    #[inline]
    fn from(message: Message<'a>) -> Self {
        Some(Line::Message(message))
    }
}

impl<'a> From<Mark<'a>> for Option<Line<'a>> {
    fn from(mark: Mark<'a>) -> Self {
        Some(Line::Mark(mark))
    }
}
