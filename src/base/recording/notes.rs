//! What the recorder knows beyond the values, which it writes as `$comment dvlens note … $end`, each on a line.

use std::fmt;

pub const NOTE_COMMENT: &str = "$comment dvlens note ";

/// When an input changed, in an instant in which a one-bit input changed too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// Before any process that the edge woke could run.
    Before,
    /// While those processes ran, so that only some may have seen the new value.
    Racing,
    /// After they all had run.
    After,
}

impl Relation {
    pub const ALL: [Relation; 3] = [Relation::Before, Relation::Racing, Relation::After];

    fn name(self) -> &'static str {
        ["before", "racing", "after"][self as usize]
    }
}

/// Ports are named as in their instance.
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
    /// From what follows [`NOTE_COMMENT`]. `None` for a kind of note that a later dvlens writes.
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

/// An identifier can hold the word that ends a command of a VCD.
pub fn inert(name: &str) -> String {
    name.replace("$end", "$_end")
}
