//! Simulator logs and JSON Lines sidecars: what each line says, queries over them, and an index for the screen.

pub(crate) mod bytes;
mod columns;
mod cuts;
mod dialect;
mod entry;
mod excerpt;
mod filter;
mod follow;
mod gist;
mod index;
mod json;
mod likeness;
pub mod line;
mod merge;
mod merged;
mod message;
mod notes;
mod query;
mod selection;
pub mod sidecar;
mod sieve;
mod spans;
mod statement;
mod survey;
mod terms;
mod timeline;

pub use columns::Company;
pub use cuts::LONGEST_LINE_MIB;
pub(crate) use dialect::{is_routine, leading_time, pattern};
pub use entry::{Entry, each_entry, entry_end, with_entry_at};
pub use excerpt::{Copies, Excerpt, Noted};
pub use filter::Filter;
pub use follow::{Change, Tail, Writer, finished_end};
pub use gist::Gist;
pub use index::{LogIndex, Row};
pub use merged::{MergedIndex, Spot};
pub use message::{Line, Mark, Message, Role, Severity};
pub use notes::Position;
pub use query::{Hit, Query, Tally};
pub use selection::{Fold, Grades, Matches, Selection};
pub use sieve::{Kept, Repeats, Shaping, Shown};
pub(crate) use spans::{Span, Stretch, scan};
pub use statement::{Claim, StatedFailure, Statement, Trouble, count_in_column, statement_in, statement_in_message};
pub use survey::{Layout, Survey};
pub use terms::{Field, Glob, TXN_LABEL, Txn, Verbosity};

/// Bytes from a log as text; logs are not always UTF-8.
pub fn text(bytes: &[u8]) -> String {
    borrowed_text(bytes).into_owned()
}

pub fn borrowed_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    // The strict check is several times as fast, and nearly always passes.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}
