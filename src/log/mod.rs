//! Simulator logs and JSON Lines sidecars: what each line says, queries over them, and an index for the screen.

pub(crate) mod bytes;
mod dialect;
mod entry;
mod filter;
mod index;
mod json;
pub mod line;
mod message;
mod query;
pub mod sidecar;
mod spans;
mod survey;
mod timeline;

pub(crate) use dialect::{is_routine, leading_time, pattern, verdict_in};
pub use entry::{Entry, each_entry, with_entry_at};
pub use filter::{Filter, Glob, Txn};
pub use index::{LogIndex, Row};
pub use message::{Claim, Line, Mark, Message, Role, Severity};
pub use query::{Hit, Query, Tally};
pub(crate) use spans::{Span, scan};
pub use survey::{Layout, Survey};

/// Bytes from a log as text; logs are not always UTF-8.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
