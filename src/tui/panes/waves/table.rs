//! The rows as a table, with a column for each and a line for each clock cycle.

use std::collections::VecDeque;

use super::WavesPane;
use super::outline::LinePart;
use crate::base::cycles::Cycles;
use crate::session::RowContent;
use crate::tui::prelude::*;
use crate::tui::widgets::waveform::{clip_pair, colour_role, value_role};
use crate::wave::Value;

const GAP: u16 = 2;
/// For mapped names, reals and text, whose length the row's width does not tell.
const USUAL_WIDTH: u16 = 10;
const WIDEST_HEADING: u16 = 14;
const WIDEST_VALUE: u16 = 32;

pub struct CycleTable {
    /// Line 0 is the time before the first edge.
    pub list: List,
    cycles: Arc<Cycles>,
    /// The line of the waves that is the leftmost column.
    first_column: usize,
    /// The widths of the cycle's number and of its time.
    margins: [u16; 2],
}

impl CycleTable {
    pub fn title(&self) -> String {
        format!(
            "at the end of each cycle{}",
            self.cycles.clock().map(|clock| format!(" of {clock}")).unwrap_or_default()
        )
    }

    pub fn sample_time(&self, line: usize) -> Time {
        *self.cycles.span(line as u64).end()
    }

    fn start(&self, line: usize) -> Time {
        *self.cycles.span(line as u64).start()
    }

    pub fn times_on_view(&self) -> RangeInclusive<Time> {
        let visible = self.list.visible();
        self.start(visible.start)..=self.sample_time(visible.end.saturating_sub(1))
    }

    pub fn move_cursor(&self, timeline: &mut Timeline) {
        timeline.move_to(self.start(self.list.selected().unwrap_or(0)));
    }

    fn number(&self, line: usize) -> String {
        self.cycles.number_at(self.sample_time(line)).map_or("?".to_owned(), |number| grouped(&number))
    }
}

impl WavesPane {
    pub(super) fn toggle_table(&mut self, cx: &mut Context) -> ActionResult {
        if self.table.take().is_none() {
            self.selected()?;
            let cycles = cx.timeline.require_cycles()?.clone();
            self.table = Some(CycleTable { list: List::default(), cycles, first_column: 0, margins: [0; 2] });
            cx.focus = super::NAME;
        }
        Ok(())
    }

    /// In the table, selects the next column. Otherwise it moves the cursor, as in any pane.
    pub(super) fn step(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        if self.table.is_none() {
            cx.timeline.step(direction, 1);
        } else if let Some(&line) =
            direction.nearest(&self.column_lines(0).collect::<Vec<_>>(), self.settled_line, |&line| line)
        {
            self.select_line(line);
        }
        Ok(())
    }

    /// Keeps the table on the cursor's cycle, and its selected column in sight.
    pub(super) fn follow_cursor(&mut self, cx: &Context) {
        let Some(mut table) = self.table.take().filter(|_| !self.is_empty()) else { return };
        table.cycles = cx.timeline.cycles().unwrap_or(&table.cycles).clone();
        let last = table.cycles.edge_count() as usize;
        table.list.set_len(last + 1);
        table.list.jump_to(table.cycles.edges_through(cx.timeline.cursor()) as usize);
        // The last cycle may start at a rounder time than those before it.
        let times = [last, last.saturating_sub(1), last / 3].map(|line| columns(&cx.timeline.show(table.start(line))));
        table.margins = [columns(&table.number(last)).max(5), times.into_iter().fold(4, u16::max)];
        let shown = self.table_columns(&table, self.width);
        table.first_column = shown.first().map_or(0, |&(line, _)| line);
        self.table = Some(table);
    }

    /// The lines from `first` on that are columns of the table. Groups and arrays have no values, and are not.
    fn column_lines(&self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.lines.len()).filter(|&line| {
            let (row, part) = (self.lines[line].row, self.lines[line].part);
            part == LinePart::Own(0)
                && self.row(row).source().is_some()
                && !matches!(self.content(row), Some(RowContent::Container))
        })
    }

    /// The columns that fit, as lines of the waves with their widths. The selected one is among them, however wide.
    pub(super) fn table_columns(&self, table: &CycleTable, width: u16) -> Vec<(usize, u16)> {
        let room = width.saturating_sub(1 + table.margins[0] + GAP + table.margins[1] + GAP);
        let first = table.first_column.clamp(self.settled_line.saturating_sub(room.into()), self.settled_line);
        let (mut shown, mut used) = (VecDeque::<(usize, u16)>::new(), 0);
        for line in self.column_lines(first) {
            let width = self.column_width(line).min(room.saturating_sub(GAP)).max(1);
            while used + GAP + width > room
                && line <= self.settled_line
                && let Some((_, dropped)) = shown.pop_front()
            {
                used -= GAP + dropped;
            }
            if used + GAP + width > room && !shown.is_empty() {
                break;
            }
            shown.push_back((line, width));
            used += GAP + width;
        }
        shown.into()
    }

    fn column_width(&self, line: usize) -> u16 {
        let (index, heading) = (self.lines[line].row, columns(self.outline.short_name(&self.lines[line])));
        let Some(traces) = self.traces(index) else { return heading.clamp(1, WIDEST_HEADING) };
        let (format, bits) = (self.format(index), traces.bad.trace.width().min(8 * u32::from(WIDEST_VALUE)) as usize);
        // Among these is the longest text of each radix, or one near it.
        let samples = [
            "1".repeat(bits),
            "1".to_owned() + &"0".repeat(bits.saturating_sub(1)),
            "01".repeat(bits)[..bits].to_owned(),
        ];
        let widest = samples
            .map(|bits| columns(&Value::Bits(bits).show(format.radix.unwrap_or_default())))
            .into_iter()
            .fold(1, u16::max);
        let value = match format.labels.as_ref().filter(|_| format.radix.is_none()) {
            _ if bits == 0 || format.mapping.is_some() => widest.max(USUAL_WIDTH),
            Some(labels) => labels.names().map(columns).fold(widest, u16::max),
            None => widest,
        };
        let both = if traces.differences.is_empty() { value } else { 2 * value.min(WIDEST_VALUE) + 1 };
        both.min(WIDEST_VALUE).max(heading.min(WIDEST_HEADING))
    }

    pub(super) fn draw_table_headings(&self, table: &CycleTable, out: &mut LineWriter) {
        let shown = self.table_columns(table, out.room());
        out.skip(1).right("cycle", table.margins[0], Role::Faint).skip(GAP).right(
            "time",
            table.margins[1],
            Role::Faint,
        );
        let (first, last) = (shown.first().map_or(0, |it| it.0), shown.last().map_or(0, |it| it.0));
        // An ellipsis stands for the columns that are out of sight.
        let more = |has_more| if has_more { "…" } else { "" };
        out.right(more(self.column_lines(0).next() != Some(first)), GAP, Role::Key);
        for (line, width) in shown {
            let colour = self.row(self.lines[line].row).style.colour.map_or(Role::Faint, colour_role);
            let name = clip_start(self.outline.short_name(&self.lines[line]), width);
            out.skip(if line == first { 0 } else { GAP }).right(
                &name,
                width,
                if line == self.settled_line { Role::Match } else { colour },
            );
        }
        out.right(more(self.column_lines(last + 1).next().is_some()), GAP, Role::Key);
    }

    /// A value that has not changed since the cycle before is faint.
    pub(super) fn draw_cycle(&self, table: &CycleTable, cycle: usize, frame: &mut Buffer, area: Rect, view: &RowView) {
        let (mut out, at) = (view.row_writer(frame, area), table.sample_time(cycle));
        out.right(&table.number(cycle), table.margins[0], Role::Text).skip(GAP);
        out.right(&view.timeline.show(table.start(cycle)), table.margins[1], Role::Faint);
        for (line, width) in self.table_columns(table, area.width) {
            let index = self.lines[line].row;
            let Some(traces) = self.traces(index) else {
                out.skip(GAP).right(
                    if let Some(RowContent::Missing(_)) = self.content(index) { "-" } else { "…" },
                    width,
                    Role::Faint,
                );
                continue;
            };
            let (format, value) = (self.format(index), traces.bad.value_at(at));
            let is_new =
                cycle.checked_sub(1).is_none_or(|before| traces.bad.value_at(table.sample_time(before)) != value);
            let (text, role) = match traces.good.as_ref().filter(|_| traces.differs_at(at)) {
                Some(good) => {
                    let texts = [format.text(&good.value_at(at)), format.text(&value)];
                    (clip_pair(texts, usize::from(width.saturating_sub(1) / 2).max(1)).join("≠"), Role::Differs)
                }
                None => (format.text(&value), value_role(&value, if is_new { Role::Text } else { Role::Faint })),
            };
            out.skip(GAP).right(&text, width, role);
        }
    }

    /// As it is copied, with every column that has been read.
    pub(super) fn cycle_text(&self, table: &CycleTable, cycle: usize) -> String {
        let cell = |line: usize| {
            let index = self.lines[line].row;
            let value = self.format(index).text(&self.traces(index)?.bad.value_at(table.sample_time(cycle)));
            Some(format!(" {}={value}", self.outline.short_name(&self.lines[line])))
        };
        let cells: String = self.column_lines(0).filter_map(cell).collect();
        format!("cycle {}:{cells}", table.number(cycle))
    }
}
