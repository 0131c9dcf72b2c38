//! Reads simulator logs and JSON Lines sidecars: what each line means, queries over them, and an index for the screen.

pub(crate) mod bytes;
mod cycle_numbers;
mod dialect;
mod follow;
mod index;
mod interner;
mod json;
pub mod line;
mod merge;
mod message;
mod numbers;
mod query;
mod scan;
pub mod sidecar;
mod sniff;
mod statement;
mod time_unit;
pub mod waiver;

pub(crate) use cycle_numbers::CycleTally;
pub use cycle_numbers::cycle_in;
pub(crate) use dialect::{SUMMARY_ID, is_routine, leading_time, pattern};
pub use follow::{FileGrowth, LogFile, WriterState, finished_end};
pub use index::columns::IndexUse;
pub use index::merged::{FileRow, MergedIndex};
pub use index::selection::{Fold, MatchCache, Matches, Selection};
pub use index::{LogIndex, LogRow};
pub(crate) use interner::Interner;
pub use message::{Line, Message, MessageKey, MessageRole, RunEvent, Severity, sender_text, short_component};
pub(crate) use numbers::{NumberBase, PrintedNumber, numbers_in};
pub use query::context::{ContextOptions, Repeats, ShownAs, ShownMessage};
pub(crate) use query::excerpt::{Excerpt, MessageCopies};
pub use query::filter::{Filter, multi_line_regex};
pub use query::filter_values::{Field, Glob, TXN_LABEL, TxnFilter, Verbosity};
pub(crate) use query::{Query, QueryCounts};
pub use scan::cuts::LONGEST_LINE_MIB;
pub(crate) use scan::entry::{Entry, each_entry, entry_end, with_entry_at};
pub(crate) use scan::visit::{Hit, Position};
pub(crate) use scan::{FileRange, FileSpan, scan};
pub(crate) use sniff::Layout;
pub use statement::{
    PassClaim, StatedFailure, Statement, Trouble, count_in_column, statement_in, statement_in_message,
};
pub use time_unit::{BareUnit, LogClock, MissingUnit, TimeReading, UnitHints, UnitOrigin};

/// Converts bytes from a log to text. Logs are not always valid UTF-8.
pub fn text(bytes: &[u8]) -> String {
    borrowed_text(bytes).into_owned()
}

pub fn borrowed_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    // The strict check is several times as fast, and nearly always passes.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}
