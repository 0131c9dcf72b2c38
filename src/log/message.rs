//! What a log line can be: the start of a message, or a marker of the run's progress.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::dialect::body;
use super::statement::Statement;
pub use crate::base::message_key::MessageKey;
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
pub enum MessageRole {
    /// A check or a tool found something wrong.
    Report,
    Assertion,
    /// The output of an assertion's action block. It belongs to the assertion just before it.
    Action,
    Build,
    Licence,
    Crash,
    /// An alert of a framework that lets a test expect alerts; see [`RunEvent::Reconciled`].
    Alert,
    /// Free text from the testbench that looks like an error.
    Prose,
    /// A line such as `Error: 0.02`. It is a measurement, unless a simulator's `Time:` line follows.
    Figure,
    /// A message that follows a failure and never gives its cause.
    Trailer,
    /// A problem with a waveform file or a script, which does not stop the simulation.
    Noise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunEvent<'a> {
    /// A compiler is running.
    Building,
    /// A simulator starts.
    Launched,
    /// Icarus starts to dump, which is its only sign of a start. Buffering can move the line to the end of the log.
    Dumping,
    /// A framework starts the named test, so the log must go on to give its result.
    Opened(&'a [u8]),
    /// Like `Opened`, for one of several tests that share one result.
    InSuite(&'a [u8]),
    /// The framework's verdict on that test.
    CasePassed,
    CaseFailed,
    /// The title of UVM's summary.
    Summary,
    /// A summary row that counts errors. The last row of UVM's summary counts fatal ones.
    Counted(Severity, u64),
    /// Questa's error count for one step. It may include errors of the previous vsim session.
    StepErrors(u64),
    /// The framework reached its own end.
    Concluded,
    /// The framework passed the test, so any alerts that it printed were expected.
    Reconciled,
    /// The simulator stopped normally.
    Finished,
    /// The simulation had no events left, which is how a deadlock ends too.
    Starved,
    /// The script runs the simulation with no time limit.
    Unbounded,
    /// The script quits the simulator, which never happens in a killed job.
    Quit,
    /// A tool reports failure without giving a cause.
    Failed,
    /// The testbench states a result in free text.
    Stated(Statement),
    /// A tool's banner or table, which says nothing about the result.
    Remark,
    /// An error of the shell, a library manager or a licence queue, after which a simulation may still run.
    Housekeeping,
    Killed {
        by: &'static str,
        why: &'a [u8],
    },
    Seed(&'a [u8]),
    /// The unit of bare times.
    Precision(&'a [u8]),
}

/// Whether a line belongs to the message above it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Continuation {
    Belongs,
    /// It does, unless it is a [`RunEvent`].
    Probably,
    /// It does if a line soon after it does.
    Maybe,
    Last,
    Outside,
}

/// Decides whether the next line belongs to a message, and may fill in the message's fields from it.
pub type Body = for<'a> fn(&mut Message<'a>, &'a [u8]) -> Continuation;

/// Fields are as printed, and empty where the tool prints none.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub sev: Severity,
    pub role: MessageRole,
    pub time: &'a [u8],
    pub id: &'a [u8],
    pub comp: &'a [u8],
    /// The most informative line, which is not always the first.
    pub text: &'a [u8],
    /// Text that starts with the source file and line that printed the message.
    pub place: &'a [u8],
    pub mark: Option<RunEvent<'a>>,
    pub(super) body: Body,
}

/// A source file and a line number, in any tool's punctuation.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    super::dialect::pattern(r#"^\s*"?(.+?\.\w+)"?(?: ?\(|:|, ?(?:line =? ?)?|,? +[Ll]ine:? | +)(\d+)"#)
});

impl<'a> Message<'a> {
    /// A message of one line.
    #[inline]
    pub(super) fn new(sev: Severity, role: MessageRole, text: &'a [u8]) -> Message<'a> {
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

impl<'a> MessageKey<'a> {
    #[inline]
    pub fn of(message: &Message<'a>) -> MessageKey<'a> {
        MessageKey {
            sev: message.sev,
            id: message.id.trim_ascii(),
            comp: message.comp,
            text: message.text.trim_ascii(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Line<'a> {
    Message(Message<'a>),
    Mark(RunEvent<'a>),
}

impl<'a> Line<'a> {
    pub fn mark(&self) -> Option<RunEvent<'a>> {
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

impl<'a> From<RunEvent<'a>> for Option<Line<'a>> {
    fn from(mark: RunEvent<'a>) -> Self {
        Some(Line::Mark(mark))
    }
}

/// A component's path without the root that every UVM component shares.
pub fn short_component(comp: &str) -> &str {
    comp.strip_prefix("uvm_test_top.").unwrap_or(comp)
}

/// As `component [id]`. Either may be empty.
pub fn sender_text(comp: &str, id: &str) -> String {
    if id.is_empty() { comp.to_owned() } else { format!("{comp} [{id}]").trim_start().to_owned() }
}
