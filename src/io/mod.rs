//! Bytes from users' files, which are only ever read.

pub(crate) mod byte_masks;
mod decompress;
mod process;
mod progress;
mod source;
mod spool;

pub use process::ProcessGroup;
pub use progress::{Cancelled, Progress};
pub use source::{ALWAYS_UNPACKED_MIB, InputError, MOST_EXPANSION, MOST_UNPACKED_GIB, Source, head};
pub use spool::Spool;
