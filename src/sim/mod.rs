//! What goes into a user's simulation: `sv/` and the plug-in, and the compiler arguments that add them.

mod flags;
mod kit;

pub use flags::{Methodology, Simulator};
pub use kit::{Kit, KitError};
