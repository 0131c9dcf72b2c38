//! What the recorder observes besides values. It writes each note on its own line, as `$comment dvlens note … $end`.

use std::fmt;

pub const NOTE_COMMENT: &str = "$comment dvlens note ";

/// When an input changed relative to the edge of a one-bit input in the same time step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It changed before any process that the edge woke could run.
    Before,
    /// It changed while those processes ran, so only some of them may have seen the new value.
    Racing,
    /// It changed after they had all run.
    After,
}

impl Relation {
    pub const ALL: [Relation; 3] = [Relation::Before, Relation::Racing, Relation::After];

    fn name(self) -> &'static str {
        ["before", "racing", "after"][self as usize]
    }
}

/// A note names ports without their instance's path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// Each of `inputs` has changed in this relation to an edge of `clock`, at least once.
    Order { relation: Relation, clock: String, inputs: Vec<String> },
    /// A port that cannot be recorded, such as a real.
    LeftOut(String),
    /// The first error that the simulation reported.
    Error(String),
}

impl Note {
    /// Reads the text after [`NOTE_COMMENT`]. Returns `None` for a kind of note that only a newer dvlens knows.
    pub fn parse(text: &str) -> Option<Note> {
        let words: Vec<_> = text.strip_suffix("$end")?.split_ascii_whitespace().map(str::to_owned).collect();
        let (kind, rest) = words.split_first()?;
        match kind.as_str() {
            "left-out" => Some(Note::LeftOut(rest.join(" "))),
            "error" => Some(Note::Error(rest.join(" "))),
            _ => {
                let relation = Relation::ALL.into_iter().find(|relation| relation.name() == kind)?;
                let (clock, inputs) = rest.split_first()?;
                Some(Note::Order { relation, clock: clock.clone(), inputs: inputs.to_vec() })
            }
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Note::Order { relation, clock, inputs } => format!("{} {clock} {}", relation.name(), inputs.join(" ")),
            Note::LeftOut(port) => format!("left-out {port}"),
            Note::Error(error) => format!("error {}", error.replace(char::is_control, " ")),
        };
        write!(f, "{NOTE_COMMENT}{} $end", inert(&text))
    }
}

/// Defuses `$end` within an identifier, where it would end a VCD command.
pub fn inert(name: &str) -> String {
    name.replace("$end", "$_end")
}
