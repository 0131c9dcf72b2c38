//! What goes into a user's simulation: `sv/` and the plug-in, and the compiler arguments that add them.

mod flags;
mod kit;

pub(crate) use flags::Methodology;
pub use flags::Simulator;
pub(crate) use kit::{Kit, KitError};
