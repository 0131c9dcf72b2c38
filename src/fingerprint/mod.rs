//! The default fingerprint: what stays the same when one bug fails on another seed, judged from one run alone.

mod component;
mod hang;
mod number;
mod operands;
mod printed;
mod shape;
mod tokens;
mod wording;

pub use component::{LibraryRoots, component, cut_at_library, environment};
pub use hang::{Blocked, is_sequence_name};
pub use number::likely_radix;
pub use printed::{PairOrder, PrintedFacts, PrintedPair, PrintedValue};
pub use shape::ErrorShape;
pub use tokens::parts as name_parts;
pub use wording::{common_wording, masked_words};

use operands::Operands;
use tokens::tokens;

/// Raise this whenever a change gives some failure another fingerprint, and so another bucket id.
pub const VERSION: u32 = 1;

/// What ended a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FailureKind {
    #[default]
    Check,
    Assertion,
    Hang,
    Compile,
    Crash,
    Licence,
    /// Ended by the scheduler for a reason of its own, such as preemption or a memory limit.
    Killed,
    /// Ended by a time limit or by a signal from an unknown sender, as a hung simulation is.
    #[serde(rename = "killed")]
    #[schemars(skip)]
    Terminated,
    /// A missing program, a full disk or the like.
    Host,
    Incomplete,
}

impl FailureKind {
    /// Whether the fault lies with the farm, and not with the design or its testbench.
    pub fn is_infrastructure(self) -> bool {
        matches!(self, FailureKind::Licence | FailureKind::Killed | FailureKind::Host)
    }

    pub fn name(self) -> &'static str {
        match self {
            FailureKind::Check => "check",
            FailureKind::Assertion => "assertion",
            FailureKind::Hang => "hang",
            FailureKind::Compile => "compile",
            FailureKind::Crash => "crash",
            FailureKind::Licence => "licence",
            FailureKind::Killed | FailureKind::Terminated => "killed",
            FailureKind::Host => "host",
            FailureKind::Incomplete => "incomplete",
        }
    }
}

/// A failure as its run reported it.
#[derive(Clone, Copy, Default)]
pub struct Symptom<'a> {
    /// The kind that the message's format shows. Hangs and host faults are recognised here, from its words.
    pub kind: FailureKind,
    pub id: &'a str,
    /// From [`component`].
    pub comp: &'a str,
    /// Its headline, and any further lines.
    pub text: &'a str,
    /// The next few errors' headlines.
    pub echoes: &'a [String],
    /// The source file that it names.
    pub file: &'a str,
    /// The innermost sequence, if the failure itself names one.
    pub sequence: Option<&'a str>,
    /// The last sequence that the log mentions before it.
    pub last_sequence: Option<&'a str>,
    pub test: Option<&'a str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    pub text: String,
    pub kind: FailureKind,
    /// How a value is wrong, if that is part of `text`.
    pub shape: Option<ErrorShape>,
    /// Whether `text` leaves out the checker and its message, so that several checkers can share it.
    pub is_by_shape_alone: bool,
    pub blocked: Option<Blocked>,
    /// The address that the message names, as written.
    pub address: Option<String>,
}

const HOST_FAULTS: [&str; 10] = [
    "command not found",
    "unable to locate command",
    "no space left",
    "disk quota exceeded",
    "stale file handle",
    "stale nfs",
    "out of memory",
    "cannot allocate memory",
    "error while loading shared libraries",
    "too many open files",
];

/// How `timeout`, Slurm, LSF, PBS and Grid Engine say that a job ran out of time, and how Questa says that it was signalled.
const TIME_LIMITS: [&str; 7] = ["time limit", "runlimit", "cpulimit", "walltime", "cput", "h_rt", "interrupted"];

/// The first line that has a letter or a digit.
pub fn headline(text: &str) -> &str {
    text.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or(text).trim()
}

impl Fingerprint {
    pub fn of(symptom: &Symptom) -> Fingerprint {
        let Symptom { comp, text, .. } = *symptom;
        let operands = Operands::of(&tokens(text));
        let mut found = Fingerprint {
            kind: kind_of(symptom, &operands),
            address: operands.address.map(str::to_owned),
            ..Fingerprint::default()
        };
        let (kind, place) = (found.kind.name(), environment(comp));
        let words = masked_words(headline(text), symptom.test);
        // The digits in an id matter, unless the id only repeats the instance's name.
        let as_instance = component(symptom.id, &[]);
        let id = if comp.ends_with(&as_instance) { &as_instance } else { symptom.id };
        found.text = match found.kind {
            FailureKind::Check | FailureKind::Assertion => {
                // If the first error does not show how the value is wrong, the next checker's error may.
                let mut echoes = symptom.echoes.iter().filter(|_| operands.pair.is_some());
                let echoed = || {
                    echoes.find_map(|echo| {
                        ErrorShape::of(&Operands::of(&tokens(echo))).filter(|shape| shape.is_distinctive())
                    })
                };
                found.shape = ErrorShape::of(&operands).or_else(echoed);
                found.is_by_shape_alone = place.is_some() && found.shape.is_some_and(|shape| shape.is_distinctive());
                match (&found.shape, place) {
                    (Some(shape), Some(place)) if found.is_by_shape_alone => format!("value|{place}|{shape}"),
                    (Some(shape), _) => format!("{id}|{comp}|{words}|{shape}"),
                    (None, _) => format!("{id}|{comp}|{words}"),
                }
            }
            FailureKind::Hang => {
                found.blocked = hang::blocked(symptom);
                format!(
                    "{kind}|{}|{}",
                    place.unwrap_or_default(),
                    found.blocked.as_ref().map(Blocked::to_string).unwrap_or_default()
                )
            }
            // The same error in two files is two mistakes. Line numbers are left out, because they move with every
            // edit.
            FailureKind::Compile => {
                format!("{kind}|{id}|{}|{words}", symptom.file.rsplit(['/', '\\']).next().unwrap_or_default())
            }
            // One licence outage gives a different message for each feature and server.
            FailureKind::Licence => kind.to_owned(),
            FailureKind::Crash
            | FailureKind::Killed
            | FailureKind::Terminated
            | FailureKind::Host
            | FailureKind::Incomplete => {
                format!("{kind}|{comp}|{words}")
            }
        };
        found
    }
}

fn kind_of(symptom: &Symptom, operands: &Operands) -> FailureKind {
    let line = headline(symptom.text).to_ascii_lowercase();
    // A testbench's own components may well report that a modelled memory is full.
    let is_from_host = environment(symptom.comp).is_none() && HOST_FAULTS.iter().any(|fault| line.contains(fault));
    match symptom.kind {
        FailureKind::Check | FailureKind::Compile | FailureKind::Crash if is_from_host => FailureKind::Host,
        FailureKind::Check | FailureKind::Assertion if hang::is_hang(symptom, &line, operands) => FailureKind::Hang,
        // Questa names this signal only when it stops a compilation, in which no design can hang.
        FailureKind::Killed if line == "sigint" => FailureKind::Killed,
        FailureKind::Killed if symptom.comp == "signal" || TIME_LIMITS.iter().any(|limit| line.contains(limit)) => {
            FailureKind::Terminated
        }
        kind => kind,
    }
}
