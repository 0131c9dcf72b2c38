//! Turns each frame into the few bytes that change the previous frame into it.
//!
//! ratatui's own backend writes each changed cell, with a colour code wherever the colour changes. Here the terminal
//! moves what has scrolled or panned, and each colour is set once for all of its cells. A VT220 has all the controls.

mod shift;

use std::cmp::Ordering;
use std::fmt::Write;
use std::hash::BuildHasher;

use crossterm::style::Colored;
use ratatui::backend::IntoCrossterm;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use rustc_hash::FxBuildHasher;

use crate::report::fit::columns;
use shift::{Shift, ShiftUnit};

/// In bytes.
const SHIFT_COST: isize = 24;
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
type CellRow = Vec<Cell>;

/// The default does not know what the terminal shows.
#[derive(Default)]
pub struct Painter {
    shown: Vec<CellRow>,
}

impl Painter {
    /// Empty if nothing has changed.
    pub fn paint(&mut self, frame: &Buffer) -> String {
        let rows: Vec<CellRow> = frame.content.chunks(frame.area.width.max(1).into()).map(plain_row).collect();
        let mut output = StyledOutput::default();
        if !rows.iter().map(Vec::len).eq(self.shown.iter().map(Vec::len)) {
            output.out.push_str("\x1b[m\x1b[2J");
            self.shown = rows.iter().map(|row| vec![Cell::EMPTY; row.len()]).collect();
        }
        output.scroll(&mut self.shown, &rows);
        (0..rows.len()).for_each(|y| output.pan(y, &mut self.shown[y], &rows[y]));
        let mut pending: Vec<_> = (0..rows.len()).map(|y| output.plan_row(y, &self.shown[y], &rows[y])).collect();
        while let Some(&style) = pending.iter().flatten().flatten().next() {
            output.set_style(style);
            pending.iter_mut().enumerate().for_each(|(y, pending)| output.paint_row(y, &rows[y], pending));
        }
        output.set_style(CellStyle::default());
        self.shown = rows;
        output.out
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct CellStyle {
    fg: Color,
    bg: Color,
    modifier: Modifier,
}

impl CellStyle {
    fn of(cell: &Cell) -> CellStyle {
        CellStyle { fg: cell.fg, bg: cell.bg, modifier: cell.modifier }
    }

    /// The part of it that is visible on `symbol`.
    fn on(self, symbol: &str) -> CellStyle {
        if symbol == " " && !self.modifier.intersects(LINES) {
            CellStyle { bg: self.bg, ..CellStyle::default() }
        } else {
            self
        }
    }

    fn suits(self, cell: &Cell) -> bool {
        self.on(cell.symbol()) == CellStyle::of(cell)
    }
}

fn plain_row(cells: &[Cell]) -> CellRow {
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
        CellStyle { fg: cell.fg, bg: cell.bg, modifier: cell.modifier } = CellStyle::of(cell).on(cell.symbol());
    }
    row
}

fn cell_unit((old, new): (&Cell, &Cell)) -> ShiftUnit {
    let over_blank = if *new == Cell::EMPTY { 0 } else { new.symbol().len() as isize };
    let over_old = if old == new { 0 } else { over_blank.max(1) };
    ShiftUnit { old: FxBuildHasher.hash_one(old), new: FxBuildHasher.hash_one(new), over_old, over_blank }
}

fn row_unit((old, new): (&CellRow, &CellRow)) -> ShiftUnit {
    let add = |row: ShiftUnit, cell: ShiftUnit| ShiftUnit {
        old: FxBuildHasher.hash_one((row.old, cell.old)),
        new: FxBuildHasher.hash_one((row.new, cell.new)),
        over_old: row.over_old + cell.over_old,
        over_blank: row.over_blank + cell.over_blank,
    };
    old.iter().zip(new).map(cell_unit).fold(ShiftUnit::default(), add)
}

/// A frame starts and ends with the default style.
#[derive(Default)]
struct StyledOutput {
    out: String,
    style: CellStyle,
    /// The cursor's column and row, while they are certain.
    at: Option<(usize, usize)>,
}

impl StyledOutput {
    fn go_to(&mut self, x: usize, y: usize) {
        let along = |column: usize| match x.cmp(&column) {
            Ordering::Equal => String::new(),
            Ordering::Greater => format!("\x1b[{}C", x - column),
            Ordering::Less => format!("\x1b[{}D", column - x),
        };
        // In raw mode a line feed keeps the column.
        self.out += &match self.at.replace((x, y)) {
            Some((column, row)) if row == y => along(column),
            Some((_, row)) if row + 1 == y && x == 0 => "\r\n".to_owned(),
            Some((column, row)) if row + 1 == y => format!("\n{}", along(column)),
            _ => format!("\x1b[{};{}H", y + 1, x + 1),
        };
    }

    fn set_style(&mut self, style: CellStyle) {
        if std::mem::replace(&mut self.style, style) == style {
            return;
        }
        let attributes = ATTRIBUTES.iter().filter(|(modifier, _)| style.modifier.contains(*modifier));
        let fg = (style.fg != Color::Reset).then(|| Colored::ForegroundColor(style.fg.into_crossterm()).to_string());
        let bg = (style.bg != Color::Reset).then(|| Colored::BackgroundColor(style.bg.into_crossterm()).to_string());
        let codes = attributes.map(|(_, code)| *code).chain(fg.as_deref()).chain(bg.as_deref());
        _ = write!(self.out, "\x1b[0{}m", codes.flat_map(|code| [";", code]).collect::<String>());
    }

    fn scroll(&mut self, shown: &mut Vec<CellRow>, rows: &[CellRow]) {
        let units: Vec<_> = shown.iter().zip(rows).map(row_unit).collect();
        if let Some(shift @ Shift { deleted, inserted, count }) = Shift::best(&units, SHIFT_COST) {
            _ = write!(self.out, "\x1b[{}H\x1b[{count}M\x1b[{}H\x1b[{count}L", deleted + 1, inserted + 1);
            shift.apply(shown, vec![Cell::EMPTY; rows[0].len()]);
        }
    }

    fn pan(&mut self, y: usize, shown: &mut CellRow, row: &CellRow) {
        // Terminals disagree on what is left of a wide glyph that is cut in two.
        if shown == row || shown.iter().any(|cell| cell.symbol().is_empty()) {
            return;
        }
        let units: Vec<_> = shown.iter().zip(row).map(cell_unit).collect();
        if let Some(shift @ Shift { deleted, inserted, count }) = Shift::best(&units, SHIFT_COST) {
            for (x, control) in [(deleted, 'P'), (inserted, '@')] {
                self.go_to(x, y);
                _ = write!(self.out, "\x1b[{count}{control}");
            }
            shift.apply(shown, Cell::EMPTY);
        }
    }

    /// Erases the row's end if that is cheaper, and gives the style of each other cell that has changed.
    fn plan_row(&mut self, y: usize, old: &CellRow, new: &CellRow) -> Vec<Option<CellStyle>> {
        let mut style = CellStyle::default();
        let pending = old.iter().zip(new).map(|(old, new)| {
            // A space goes with the word before it.
            style = if style.suits(new) { style } else { CellStyle::of(new) };
            (old != new && !new.symbol().is_empty()).then_some(style)
        });
        let mut pending: Vec<_> = pending.collect();
        let end = new.iter().rposition(|cell| *cell != Cell::EMPTY).map_or(0, |last| last + 1);
        if pending[end..].iter().flatten().count() > ERASE_COST {
            self.go_to(end, y);
            self.out.push_str("\x1b[K");
            pending[end..].fill(None);
        }
        pending
    }

    /// Paints the cells that are pending in the current style.
    fn paint_row(&mut self, y: usize, row: &CellRow, pending: &mut [Option<CellStyle>]) {
        for x in 0..row.len() {
            if pending[x].take_if(|style| *style == self.style).is_none() {
                continue;
            }
            // Over a short gap, writing is cheaper than moving. Cells that another style will paint may be overwritten.
            let filler = |x: usize| match row[x].symbol() {
                _ if pending[x].is_some() => Some(" "),
                symbol => Some(symbol).filter(|symbol| symbol.len() == 1 && self.style.suits(&row[x])),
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
