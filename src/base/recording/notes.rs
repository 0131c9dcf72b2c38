//! What the recorder observes besides values. It writes each note on its own line, as `$comment dvlens note … $end`.

use std::fmt;

pub const NOTE_COMMENT: &str = "$comment dvlens note ";

/// When an input changed relative to the edge of a one-bit input in the same time step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeOrder {
    /// It changed before any process that the edge woke could run.
    Before,
    /// It changed while those processes ran, so only some of them may have seen the new value.
    Racing,
    /// It changed after they had all run.
    After,
}

impl EdgeOrder {
    pub const ALL: [EdgeOrder; 3] = [EdgeOrder::Before, EdgeOrder::Racing, EdgeOrder::After];

    fn name(self) -> &'static str {
        ["before", "racing", "after"][self as usize]
    }
}

/// A note names ports without their instance's path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RecorderNote {
    /// Each of `inputs` has changed in this relation to an edge of `clock`, at least once.
    Order { relation: EdgeOrder, clock: String, inputs: Vec<String> },
    /// A port that cannot be recorded, such as a real.
    LeftOut(String),
    /// The first error that the simulation reported.
    Error(String),
}

impl RecorderNote {
    /// Reads the text after [`NOTE_COMMENT`]. Returns `None` for a kind of note that only a newer dvlens knows.
    pub fn parse(text: &str) -> Option<RecorderNote> {
        let words: Vec<_> = text.strip_suffix("$end")?.split_ascii_whitespace().map(str::to_owned).collect();
        let (kind, rest) = words.split_first()?;
        match kind.as_str() {
            "left-out" => Some(RecorderNote::LeftOut(rest.join(" "))),
            "error" => Some(RecorderNote::Error(rest.join(" "))),
            _ => {
                let relation = EdgeOrder::ALL.into_iter().find(|relation| relation.name() == kind)?;
                let (clock, inputs) = rest.split_first()?;
                Some(RecorderNote::Order { relation, clock: clock.clone(), inputs: inputs.to_vec() })
            }
        }
    }
}

impl fmt::Display for RecorderNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            RecorderNote::Order { relation, clock, inputs } => {
                format!("{} {clock} {}", relation.name(), inputs.join(" "))
            }
            RecorderNote::LeftOut(port) => format!("left-out {port}"),
            RecorderNote::Error(error) => format!("error {}", error.replace(char::is_control, " ")),
        };
        write!(f, "{NOTE_COMMENT}{} $end", inert(&text))
    }
}

/// Defuses `$end` within an identifier, where it would end a VCD command.
pub fn inert(name: &str) -> String {
    name.replace("$end", "$_end")
}
