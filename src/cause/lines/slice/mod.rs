//! Goes backwards through a run, and finds what led to the wrong values and what led to right ones.
//!
//! `needs` holds the bits that later values depend on. `sweep` passes them back through each block that ran,
//! by way of its `statements`, their `expressions` and the operators' `operands`.
//! `guards` says what a decision keeps from being assigned. `evidence` is the result.

mod evidence;
mod expressions;
mod guards;
mod needs;
mod operands;
mod statements;
mod sweep;

pub use evidence::{Evidence, Hold, Hop, Origin, OriginCause, Probe, Sighting, Tally, VALUE_CLASSES, class_of_arm};
pub use guards::Guards;
pub use needs::{Lead, Needs, Side};
pub use sweep::{Seeds, sweep};
