//! Results as text, HTML, JUnit and plots, and the schema of their JSON.

pub(crate) mod compared_runs;
pub(crate) mod diff;
pub(crate) mod explain;
pub mod export;
pub(crate) mod fit;
pub(crate) mod handshakes;
pub(crate) mod json;
pub(crate) mod log;
pub(crate) mod metrics;
pub(crate) mod noise;
pub(crate) mod replay;
pub(crate) mod rtl;
mod schema;
pub(crate) mod score;
pub(crate) mod shrink;
mod suspects;
mod table;
pub(crate) mod trace;
pub(crate) mod transactions;
pub(crate) mod triage;
pub(crate) mod wave;

use std::io::{self, Write};

pub use schema::schema;
use table::write_table;

use crate::base::text::printable;
use crate::base::time::grouped;

/// Writes each on a line of its own, with any control characters escaped.
pub(crate) fn write_lines(out: &mut impl Write, lines: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
    lines.into_iter().try_for_each(|line| writeln!(out, "{}", printable(line.as_ref())))
}

/// The first `most` items, indented, and then how many are left out.
fn first_items(items: &[String], most: usize) -> impl Iterator<Item = String> {
    let more = items.len().checked_sub(most).filter(|&more| more > 0);
    let rest = more.map(|more| format!("  and {} more, which --json lists", grouped(&more)));
    items.iter().take(most).map(|item| format!("  {item}")).chain(rest)
}

/// The same as [`printable`] for XML, which also cannot hold the last two characters of Unicode's first plane.
fn printable_in_xml(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
