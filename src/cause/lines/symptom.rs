//! What is wrong at the failure, in terms of the design's signals.

use crate::base::vector::Vector;
use crate::rtl::eval::Part;

#[derive(Clone, Debug, PartialEq)]
pub struct Symptom {
    pub part: Part,
    /// The tick of the settled value that was wrong. For a monitor on a clock edge, it is the tick before that edge.
    pub time: u64,
    pub kind: SymptomKind,
    /// The levels that one-bit signals such as valid and ready have whenever the checker looks at `part`. With none, it
    /// is taken to look in every cycle.
    pub checked_when: Vec<(Part, bool)>,
    /// From 0 to 1: how sure it is that this is what failed.
    pub confidence: f32,
    /// A sentence that says what is wrong, and how that is known.
    pub basis: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SymptomKind {
    /// `expected` is as wide as the part, with an x for each bit that was not checked. It is `None` if all that is known is
    /// that the value was wrong.
    Wrong { expected: Option<Vector> },
    /// It has an x or a z where any level would do.
    Unknown,
    /// It should have changed again after this tick.
    Stopped { since: u64 },
}
