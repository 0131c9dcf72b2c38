//! Turns lines into rows: a long line is wrapped, and its values go under their names or beside it.
//!
//! Only the page's lines are laid out. Every other line counts as one row.

use super::values::{ValueLabel, label};
use crate::report::fit::fitting;
use crate::rtl::listing::{ListedLine, ListedName, Reach};
use crate::session::SourcePage;
use crate::tui::prelude::*;
use crate::wave::Radix;

/// The selection's mark, the stop's, a blank, the mark of a line that ran, and another blank.
const GUTTER_MARKS: u16 = 5;
const WRAPPED_INDENT: u16 = 4;
const NARROWEST_TEXT: u16 = 16;

pub(super) struct SourceRow {
    pub line: u32,
    /// The bytes of the line and its suffix that it shows. A row of values has none.
    pub text: Range<usize>,
    pub indent: u16,
    /// Each with its column, and its name's place among the line's names.
    pub labels: Vec<(u16, usize, ValueLabel)>,
}

#[derive(Default)]
pub(super) struct SourceRows {
    lines: Range<u32>,
    line_count: u32,
    rows: Vec<SourceRow>,
}

pub(super) fn number_width(line_count: u32) -> u16 {
    line_count.max(10).ilog10() as u16 + 1
}

pub(super) fn width_of(label: &ValueLabel) -> u16 {
    label.iter().map(|(text, _)| columns(text)).sum()
}

impl SourceRows {
    pub fn of(page: &SourcePage, width: u16, radix: Radix) -> SourceRows {
        let (line_count, nothing) = (page.file.line_count(), ListedLine::default());
        let room = width.saturating_sub(number_width(line_count) + GUTTER_MARKS).max(NARROWEST_TEXT);
        let lines = page.lines.start.min(line_count + 1)..page.lines.end.min(line_count + 1);
        let rows = lines.clone().flat_map(|line| {
            let listed = page.line(line).unwrap_or(&nothing);
            rows_of(line, &format!("{}{}", page.file.text(line), listed.suffix), listed, room, radix)
        });
        SourceRows { rows: rows.collect(), lines, line_count }
    }

    fn rows_above(&self) -> usize {
        self.lines.start.saturating_sub(1) as usize
    }

    pub fn len(&self) -> usize {
        self.line_count as usize - self.lines.len() + self.rows.len()
    }

    /// `None` for a row outside the page.
    pub fn get(&self, row: usize) -> Option<&SourceRow> {
        self.rows.get(row.checked_sub(self.rows_above())?)
    }

    pub fn line_at(&self, row: usize) -> u32 {
        match self.get(row) {
            Some(own) => own.line,
            None if row < self.rows_above() => row as u32 + 1,
            None => (row + self.lines.len() - self.rows.len()) as u32 + 1,
        }
    }

    pub fn of_line(&self, line: u32) -> Range<usize> {
        let start_of = |line: u32| match line {
            _ if line <= self.lines.start => line.saturating_sub(1) as usize,
            _ if line >= self.lines.end => line as usize - 1 - self.lines.len() + self.rows.len(),
            _ => self.rows_above() + self.rows.partition_point(|row| row.line < line),
        };
        start_of(line)..start_of(line + 1).max(start_of(line) + 1)
    }
}

/// A line with one value, or a dead one, saves a row by having its values after it. They are named there, unless the
/// line ends in their name.
fn beside(text: &str, labels: &[(usize, &ListedName, ValueLabel)], room: u16) -> Option<Vec<(u16, usize, ValueLabel)>> {
    let (mut column, mut placed) = (columns(text), Vec::<(u16, usize, ValueLabel)>::new());
    for (nth, (at, name, label)) in labels.iter().enumerate() {
        let (own, after) = (&text[name.span.clone()], &text[name.span.end..]);
        if after.starts_with('[') && labels.len() > 1 {
            return None;
        }
        if labels[..nth].iter().any(|(_, earlier, value)| earlier.path == name.path && value == label) {
            continue;
        }
        // After a condition such as `(!empty)`, a bare value would read as the condition's.
        let is_alone = labels.len() == 1 && !text[..name.span.start].contains(['!', '~', '=', '&', '|', '^', '<', '>']);
        let is_last = is_alone && after.trim_matches([' ', ',', ';', ')']).is_empty();
        let selects = after.strip_prefix('[').and_then(|rest| after.get(..rest.find(']')? + 2)).unwrap_or_default();
        let heading = if is_last { "= ".to_owned() } else { format!("{own}{selects}=") };
        let named = [vec![(heading, Role::Faint)], label.clone()].concat();
        let start = column + 2;
        column = start + width_of(&named);
        placed.push((start, *at, named));
    }
    (column <= room).then_some(placed)
}

fn rows_of(line: u32, text: &str, listed: &ListedLine, room: u16, radix: Radix) -> Vec<SourceRow> {
    let valued = listed.names.iter().enumerate().filter_map(|(at, name)| {
        Some((at, name, label(name.reading.as_ref().filter(|reading| !reading.is_state)?, radix)))
    });
    let labels: Vec<_> = valued.collect();
    if (labels.len() == 1 || listed.reach == Reach::Dead)
        && let Some(labels) = beside(text, &labels, room)
    {
        return vec![SourceRow { line, text: 0..text.len(), indent: 0, labels }];
    }
    let mut labels = labels.into_iter().peekable();
    let own_indent = columns(&text[..text.len() - text.trim_start().len()]);
    let (mut rows, mut start) = (Vec::new(), 0);
    loop {
        let indent = if start == 0 { 0 } else { (own_indent + WRAPPED_INDENT).min(room / 3) };
        let end = start + wrap_point(&text[start..], room - indent);
        rows.push(SourceRow { line, text: start..end, indent, labels: Vec::new() });
        let first_value_row = rows.len();
        while let Some((at, name, label)) = labels.next_if(|(_, name, _)| name.span.start < end) {
            let under = indent + columns(&text[start..name.span.start]);
            let own = under.min(room.saturating_sub(width_of(&label)));
            let free_from =
                |row: &SourceRow| row.labels.last().map_or(0, |(column, _, last)| column + width_of(last) + 1);
            // A value may start anywhere under its name. Further right it would seem to belong to the next.
            let fits = |row: &SourceRow| {
                let column = free_from(row).max(own);
                column < under + columns(&text[name.span.clone()]) && column + width_of(&label) <= room
            };
            let row = (first_value_row..rows.len()).find(|&row| fits(&rows[row])).unwrap_or_else(|| {
                rows.push(SourceRow { line, text: 0..0, indent: 0, labels: Vec::new() });
                rows.len() - 1
            });
            let column = free_from(&rows[row]).max(own);
            rows[row].labels.push((column, at, label));
        }
        start = end + text[end..].len() - text[end..].trim_start().len();
        if start == text.len() {
            return rows;
        }
    }
}

/// How many bytes go on the first row. It breaks after a blank or a comma if there is one in its second half.
fn wrap_point(text: &str, room: u16) -> usize {
    let most = fitting(text.chars(), room).max(text.ceil_char_boundary(1));
    let after_gap = text[..most].rfind([' ', ',']).map(|gap| gap + 1);
    after_gap.filter(|&end| most < text.len() && end > most / 2).unwrap_or(most)
}
