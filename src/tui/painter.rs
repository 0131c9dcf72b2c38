//! Turns each frame into the few bytes that make it out of the one before.
//!
//! ratatui's own backend sends about three times as many, most of them colour codes between the cells of a plot. Here
//! rows that have moved are scrolled, and each colour is set once for all of its cells. Only VT102's controls are used.

use std::fmt::Write;
use std::ops::Range;

use crossterm::style::Colored;
use ratatui::backend::IntoCrossterm;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

use crate::report::fit::columns;

/// What a scroll and an erasure cost, in cells that could be written instead.
const SCROLL_COST: isize = 40;
const ERASE_COST: usize = 4;
/// The attributes that show on a space.
const LINES: Modifier = Modifier::REVERSED.union(Modifier::UNDERLINED).union(Modifier::CROSSED_OUT);
const ATTRIBUTES: [(Modifier, &str); 9] = [
    (Modifier::BOLD, "1"),
    (Modifier::DIM, "2"),
    (Modifier::ITALIC, "3"),
    (Modifier::UNDERLINED, "4"),
    (Modifier::SLOW_BLINK, "5"),
    (Modifier::RAPID_BLINK, "6"),
    (Modifier::REVERSED, "7"),
    (Modifier::HIDDEN, "8"),
    (Modifier::CROSSED_OUT, "9"),
];

/// Cells that look alike are equal, and the second half of a wide glyph has no symbol.
type Row = Vec<Cell>;

/// The default does not know what the terminal shows.
#[derive(Default)]
pub struct Painter {
    shown: Vec<Row>,
}

impl Painter {
    /// Empty if nothing has changed.
    pub fn paint(&mut self, frame: &Buffer) -> String {
        let rows: Vec<Row> = frame.content.chunks(frame.area.width.max(1).into()).map(plain_row).collect();
        let mut brush = Brush::default();
        if !rows.iter().map(Vec::len).eq(self.shown.iter().map(Vec::len)) {
            brush.out.push_str("\x1b[m\x1b[2J");
            self.shown = rows.iter().map(|row| vec![Cell::EMPTY; row.len()]).collect();
        }
        if let Some((region, by)) = best_scroll(&self.shown, &rows) {
            brush.scroll(&mut self.shown, region, by);
        }
        let mut due: Vec<_> = (0..rows.len()).map(|y| brush.plan_row(y, &self.shown[y], &rows[y])).collect();
        while let Some(&ink) = due.iter().flatten().flatten().next() {
            brush.dip(ink);
            due.iter_mut().enumerate().for_each(|(y, due)| brush.paint_row(y, &rows[y], due));
        }
        brush.dip(Ink::default());
        self.shown = rows;
        brush.out
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Ink {
    fg: Color,
    bg: Color,
    modifier: Modifier,
}

impl Ink {
    fn of(cell: &Cell) -> Ink {
        Ink { fg: cell.fg, bg: cell.bg, modifier: cell.modifier }
    }

    /// What shows of it on `symbol`.
    fn on(self, symbol: &str) -> Ink {
        if symbol == " " && !self.modifier.intersects(LINES) { Ink { bg: self.bg, ..Ink::default() } } else { self }
    }

    fn suits(self, cell: &Cell) -> bool {
        self.on(cell.symbol()) == Ink::of(cell)
    }
}

fn plain_row(cells: &[Cell]) -> Row {
    let mut row = cells.to_vec();
    for x in 0..row.len() {
        if columns(row[x].symbol()) > 1 {
            // A box that is drawn over one half of the glyph takes the other too.
            match row.get(x + 1).map(Cell::symbol) {
                Some(" ") => row[x + 1] = row[x].clone().set_symbol("").clone(),
                _ => _ = row[x].set_char(' '),
            }
        }
        let cell = &mut row[x];
        Ink { fg: cell.fg, bg: cell.bg, modifier: cell.modifier } = Ink::of(cell).on(cell.symbol());
    }
    row
}

/// The rows to scroll, and how far up, if that saves anything.
fn best_scroll(old: &[Row], new: &[Row]) -> Option<(Range<usize>, isize)> {
    let changed = |(old, new): (&Row, &Row)| old.iter().zip(new).filter(|(old, new)| old != new).count() as isize;
    let changed: Vec<_> = old.iter().zip(new).map(changed).collect();
    let filled: Vec<_> = new.iter().map(|row| row.iter().filter(|&cell| *cell != Cell::EMPTY).count()).collect();
    let (height, mut most, mut best) = (new.len() as isize, SCROLL_COST, None);
    for by in (1..height).flat_map(|by| [by, -by]) {
        // The stretch of rows that together gain most from taking what lies `by` below them.
        let (mut first, mut gain) = (0, 0);
        for y in (-by).max(0) as usize..height.min(height - by) as usize {
            if gain <= 0 {
                (first, gain) = (y, 0);
            }
            gain += changed[y] - if new[y] == old[y.wrapping_add_signed(by)] { 0 } else { filled[y] as isize };
            if gain <= most {
                continue;
            }
            let region = first.wrapping_add_signed(by.min(0))..y + 1 + by.max(0) as usize;
            let emptied = region.clone().filter(|row| !(first..=y).contains(row));
            let net = gain - emptied.map(|row| (filled[row] as isize - changed[row]).max(0)).sum::<isize>();
            if net > most {
                (most, best) = (net, Some((region, by)));
            }
        }
    }
    best
}

/// A frame starts and ends with the default ink.
#[derive(Default)]
struct Brush {
    out: String,
    ink: Ink,
    /// The cursor's column and row, while they are certain.
    at: Option<(usize, usize)>,
}

impl Brush {
    fn go_to(&mut self, x: usize, y: usize) {
        _ = match self.at.replace((x, y)) {
            Some(at) if at == (x, y) => Ok(()),
            Some((column, row)) if row == y && column < x => write!(self.out, "\x1b[{}C", x - column),
            Some((_, row)) if row + 1 == y && x < 3 => write!(self.out, "\r\n{}", ["", "\x1b[C", "\x1b[2C"][x]),
            _ => write!(self.out, "\x1b[{};{}H", y + 1, x + 1),
        };
    }

    fn dip(&mut self, ink: Ink) {
        if std::mem::replace(&mut self.ink, ink) == ink {
            return;
        }
        let attributes = ATTRIBUTES.iter().filter(|(modifier, _)| ink.modifier.contains(*modifier));
        let fg = (ink.fg != Color::Reset).then(|| Colored::ForegroundColor(ink.fg.into_crossterm()).to_string());
        let bg = (ink.bg != Color::Reset).then(|| Colored::BackgroundColor(ink.bg.into_crossterm()).to_string());
        let codes = attributes.map(|(_, code)| *code).chain(fg.as_deref()).chain(bg.as_deref());
        _ = write!(self.out, "\x1b[0{}m", codes.flat_map(|code| [";", code]).collect::<String>());
    }

    /// Deletes lines at one end of the region and inserts as many at the other.
    fn scroll(&mut self, shown: &mut Vec<Row>, region: Range<usize>, by: isize) {
        let count = by.unsigned_abs();
        let (top, bottom) = (region.start, region.end - count);
        let (deleted, inserted) = if by > 0 { (top, bottom) } else { (bottom, top) };
        _ = write!(self.out, "\x1b[{}H\x1b[{count}M\x1b[{}H\x1b[{count}L", deleted + 1, inserted + 1);
        let blank = vec![Cell::EMPTY; shown[0].len()];
        shown.drain(deleted..deleted + count);
        shown.splice(inserted..inserted, std::iter::repeat_n(blank, count));
    }

    /// Erases the row's end if that is cheaper, and gives the ink of each other cell that has changed.
    fn plan_row(&mut self, y: usize, old: &Row, new: &Row) -> Vec<Option<Ink>> {
        let mut ink = Ink::default();
        let due = old.iter().zip(new).map(|(old, new)| {
            // A space goes with the word before it.
            ink = if ink.suits(new) { ink } else { Ink::of(new) };
            (old != new && !new.symbol().is_empty()).then_some(ink)
        });
        let mut due: Vec<_> = due.collect();
        let end = new.iter().rposition(|cell| *cell != Cell::EMPTY).map_or(0, |last| last + 1);
        if due[end..].iter().flatten().count() > ERASE_COST {
            self.go_to(end, y);
            self.out.push_str("\x1b[K");
            due[end..].fill(None);
        }
        due
    }

    /// Paints the cells that are due in the present ink.
    fn paint_row(&mut self, y: usize, row: &Row, due: &mut [Option<Ink>]) {
        for x in 0..row.len() {
            if due[x].take_if(|ink| *ink == self.ink).is_none() {
                continue;
            }
            // Over a short gap, writing is cheaper than moving. What another ink is still to paint may be spoilt.
            let filler = |x: usize| match row[x].symbol() {
                _ if due[x].is_some() => Some(" "),
                symbol => Some(symbol).filter(|symbol| symbol.len() == 1 && self.ink.suits(&row[x])),
            };
            let gap = self.at.filter(|&(column, row)| row == y && column < x && x - column < 4);
            match gap.and_then(|(column, _)| (column..x).map(filler).collect::<Option<String>>()) {
                Some(bridge) => self.out.push_str(&bridge),
                None => self.go_to(x, y),
            }
            let symbol = row[x].symbol();
            self.out.push_str(symbol);
            // Terminals disagree on wide and joined glyphs, and on where the cursor is after the last column.
            let is_simple = symbol.chars().count() == 1 && columns(symbol) == 1;
            self.at = Some((x + 1, y)).filter(|_| is_simple && x + 1 < row.len());
        }
    }
}
