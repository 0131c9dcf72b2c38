//! Rows of users' text in aligned columns.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::base::text::printable;

/// A wider cell pushes the rest of its own row along, so that one long name does not pad every row.
const WIDEST_COLUMN: usize = 200;

/// A heading that starts with `>` aligns its column to the right. A column with nothing in it is left out.
pub fn write_table<const N: usize>(
    out: &mut impl Write,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut table = vec![headings.map(|heading| heading.trim_start_matches('>').to_owned())];
    table.extend(rows.into_iter().map(|row| row.map(|cell| printable(&cell).into_owned())));
    let filled = (0..N).filter(|&column| table[1..].iter().any(|row| !row[column].is_empty()));
    let widest =
        |column: usize| table.iter().map(|row| row[column].width()).filter(|&width| width <= WIDEST_COLUMN).max();
    let widths: Vec<_> = filled.map(|column| (column, widest(column).unwrap_or(0))).collect();
    for row in &table {
        let mut line = String::new();
        for &(column, width) in &widths {
            let (cell, padding) = (&*row[column], " ".repeat(width.saturating_sub(row[column].width())));
            line.extend(if headings[column].starts_with('>') {
                [&padding, cell, "  "]
            } else {
                [cell, &padding, "  "]
            });
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
