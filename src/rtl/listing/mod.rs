//! Lines of source as one instance has them at one time: the value of each name, and which branches ran.
//!
//! `file` and `tokens` read the text, and `index` says what the model has on each line. `names` pairs the two,
//! `branches` follows one run of a process, and `lister` and `readings` put it all together for the lines in view.

mod branches;
mod file;
mod index;
mod lister;
mod names;
mod readings;
mod tokens;

use std::ops::Range;

pub use branches::Reach;
pub use file::{MAX_SOURCE_BYTES, SourceFile, as_shown};
pub use index::{BodyIndex, loop_block};
pub use lister::list_lines;
pub use tokens::{Token, TokenKind};

use super::drivers::{SignalValue, Site};
use super::eval::Part;
use super::model::{ExprId, InstanceId, Variable};

/// Whose values a file shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Viewpoint {
    pub instance: InstanceId,
    /// The pass of each generate loop, such as `g_lane[2].g_bit[0]`. Any other loop shows its first.
    pub block: String,
    /// An assignment in a procedural loop, whose pass is shown.
    pub anchor: Option<Site>,
    /// A name from another line, such as that of a condition, to list after the anchor's line.
    pub cause: Option<ExprId>,
}

#[derive(Clone, Default)]
pub struct ListedLine {
    pub reach: Reach,
    /// What follows the text: the names that a macro hides, or the condition that led here.
    pub suffix: String,
    /// From the left.
    pub names: Vec<ListedName>,
    /// The pass of the generate loops around it.
    pub block: String,
}

#[derive(Clone)]
pub struct ListedName {
    /// In bytes of the text and its suffix. It ends before the first select.
    pub span: Range<usize>,
    /// The full path, with the selects that apply at this time.
    pub path: String,
    pub meaning: Meaning,
    /// Whether the run passed it by, as the other arm of a `?:`.
    pub is_dead: bool,
    /// `None` for what has no value to show, such as an enum member or a whole memory.
    pub reading: Option<Reading>,
}

#[derive(Clone)]
pub enum Meaning {
    Signal(NamedBits),
    /// An instance, its module, or an interface.
    Instance(InstanceId),
    /// Its name is the path.
    Macro,
}

#[derive(Clone)]
pub struct NamedBits {
    pub part: Part,
    pub expr: Option<ExprId>,
    /// The time of the value that the line works with. A clock edge reads the one from just before.
    pub time: u64,
    /// The blocking assignment, earlier in the same run, whose value it read.
    pub given_by: Option<Site>,
    /// The port that it is connected to here.
    pub port: Option<Variable>,
    pub is_written: bool,
    /// False if an index is not known, so that `part` is all that it might select.
    pub is_exact: bool,
    /// A parameter or a local variable is in no waveform.
    pub has_history: bool,
}

#[derive(Clone)]
pub struct Reading {
    pub now: TimedValue,
    /// What a clocked block saw at its last edge, or for any other line the value just before now.
    pub before: Option<TimedValue>,
    /// Whether it is an `int`, which people count with.
    pub is_integer: bool,
    /// Whether it is the parameter of a state, whose name says more than its number.
    pub is_state: bool,
}

#[derive(Clone)]
pub struct TimedValue {
    pub held: SignalValue,
    /// `None` for a value that exists only within a run.
    pub time: Option<u64>,
    /// The reference run's value, where that is known to differ.
    pub reference: Option<SignalValue>,
}

impl Viewpoint {
    pub fn of(instance: InstanceId) -> Viewpoint {
        Viewpoint { instance, block: String::new(), anchor: None, cause: None }
    }
}
