//! Bytes from users' files, which are only ever read.

mod decode;
pub(crate) mod masks;
mod progress;
mod source;

pub use progress::{Cancelled, Progress};
pub use source::{InputError, Source, head};
