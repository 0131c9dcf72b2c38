//! One thing that the evidence shows. It serialises to the fields that its kind adds to an event.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::time::Time;
use crate::log::LogRow;
use crate::session::json::lossy;

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Finding {
    /// For `suspect`, `onset` and `chain`.
    Signal {
        signal: String,
        #[serde(skip)]
        role: SignalRole,
    },
    /// For `wrong-transaction`.
    Wrong {
        stream: String,
        good: Option<QuotedLine>,
        bad: Option<QuotedLine>,
    },
    /// For `stuck-handshake`.
    Stuck {
        valid: String,
        ready: String,
        cycles: u64,
    },
    /// For `metric`.
    ChangePoint {
        name: String,
    },
    /// For `completions-stop`.
    Stop {
        stuck_queue: Option<String>,
    },
    /// For `stalled`: the oldest transaction that never ends, and how many there are.
    Stall {
        txn: String,
        last_comp: String,
        count: usize,
        #[serde(skip)]
        last_id: String,
        #[serde(skip)]
        last_text: String,
    },
    /// For `message`.
    Message {
        #[schemars(with = "String", extend("enum" = ["warning", "same-transaction", "same-value", "last", "later-error"]))]
        why: Relevance,
        #[serde(serialize_with = "lossy")]
        file: PathBuf,
        line: u64,
        #[serde(skip)]
        row: Box<LogRow>,
    },
    // The first of the ranking's drifts. Like the first error, it adds no field.
    #[schemars(skip)]
    Drift,
    Failure {},
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SignalRole {
    /// The first suspect, where it does harm.
    Suspect,
    /// Where it first differs, if that is earlier.
    Onset,
    /// A later step of its chain.
    Step(usize),
}

#[derive(Serialize, JsonSchema)]
pub struct QuotedLine {
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    pub line: u64,
    pub text: String,
    #[serde(skip)]
    pub time: Option<Time>,
}

/// Why a message is shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relevance {
    /// It is the first warning of its kind, and the reference run, if there is one, does not have it.
    Warning,
    /// It is about the same transaction as the error.
    SameTransaction(#[serde(skip)] String),
    /// It is the last message before the error that has this value, given as the error prints it.
    SameValue(#[serde(skip)] String),
    /// It is one of the last messages before the error, or of a run that has no error.
    Last,
    /// It is the first later error of another kind. The number counts all later errors.
    LaterError(#[serde(skip)] usize),
}

impl Finding {
    pub fn kind(&self) -> &'static str {
        match self {
            Finding::Signal { role: SignalRole::Suspect, .. } => "suspect",
            Finding::Signal { role: SignalRole::Onset, .. } => "onset",
            Finding::Signal { role: SignalRole::Step(_), .. } => "chain",
            Finding::Wrong { .. } => "wrong-transaction",
            Finding::Stuck { .. } => "stuck-handshake",
            Finding::ChangePoint { .. } => "metric",
            Finding::Stop { .. } => "completions-stop",
            Finding::Stall { .. } => "stalled",
            Finding::Message { .. } => "message",
            Finding::Drift => "drift",
            Finding::Failure {} => "first-error",
        }
    }

    pub fn is_suspect(&self) -> bool {
        matches!(self, Finding::Signal { role: SignalRole::Suspect, .. })
    }
}
