//! Writes a result as one line of JSON.

use std::io::{self, Write};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::session::json::LazyRows;

/// It is raised when a documented field changes its meaning. Adding a field does not raise it.
const JSON_VERSION: u32 = 1;
/// How many batches of rows are rendered in parallel before any is written.
const BATCHES_AT_ONCE: usize = 32;
const USUAL_ROW_BYTES: usize = 768;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}")]
pub(super) struct Versioned<T> {
    json_version: u32,
    #[serde(flatten)]
    result: T,
}

/// `result` must serialise as an object.
pub fn write(out: &mut impl Write, result: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, &Versioned { json_version: JSON_VERSION, result })?;
    writeln!(out)
}

/// Writes the same as [`write`], but renders long lists on all threads. The caller takes those lists out of `result`,
/// and names their fields in the order in which they come.
pub(super) fn write_with_rows<'a, T: Serialize>(
    out: &mut impl Write,
    result: &impl Serialize,
    lists: impl IntoIterator<Item = (&'a str, LazyRows<'a, T>)>,
) -> io::Result<()> {
    let mut text = Vec::new();
    write(&mut text, result)?;
    let mut rest = &text[..];
    for (field, rows) in lists {
        let opening = format!("\"{field}\":[");
        let start = memchr::memmem::find(rest, format!("{opening}]").as_bytes());
        let (before, after) =
            rest.split_at(start.ok_or_else(|| io::Error::other("a list is missing"))? + opening.len());
        out.write_all(before)?;
        write_rows(out, &rows)?;
        rest = after;
    }
    out.write_all(rest)
}

fn write_rows<T: Serialize>(out: &mut impl Write, rows: &LazyRows<T>) -> io::Result<()> {
    let render = |nth: usize| {
        let batch = rows.batch(nth)?;
        let mut text = Vec::with_capacity(batch.len() * USUAL_ROW_BYTES);
        for row in &batch {
            text.push(b',');
            serde_json::to_writer(&mut text, row)?;
        }
        Ok(text)
    };
    let mut leading_comma = 1;
    for first in (0..rows.batch_count()).step_by(BATCHES_AT_ONCE) {
        let batches = first..rows.batch_count().min(first + BATCHES_AT_ONCE);
        for text in batches.into_par_iter().map(render).collect::<io::Result<Vec<_>>>()? {
            out.write_all(&text[std::mem::take(&mut leading_comma)..])?;
        }
    }
    Ok(())
}
