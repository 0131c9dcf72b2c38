//! Draws one line of the waves: a name, the value at the cursor, and a strip.

use super::WavesPane;
use super::analog::AnalogPlot;
use super::outline::{Line, LinePart};
use crate::metrics::short_number;
use crate::session::{RowContent, RowSource, RowTraces};
use crate::tui::prelude::*;
use crate::tui::widgets::waveform::{Cover, Waveform, clip_pair, colour_role, cover, mark_differences, value_role};

/// Deeper rows are indented no further, so that their names keep some room.
const DEEPEST_INDENT: usize = 6;

impl WavesPane {
    pub(super) fn draw_line(&self, line: &Line, frame: &mut Buffer, area: Rect, view: &RowView) {
        let mut out = view.label_writer(frame, area);
        let indent = self.outline.depth(line.row).min(DEEPEST_INDENT) as u16;
        out.skip(indent);
        let name_room = view.columns.name.saturating_sub(indent + 1);
        let traces = self.traces(line.row);
        match line.part {
            LinePart::Own(0) => self.draw_name(line, name_room, &mut out),
            LinePart::Own(_) => {}
            LinePart::Reference => _ = out.skip(1).put("└ good", Role::Good),
        }
        out.skip(1);
        let Some(traces) = traces else { return self.draw_absence(line, frame, area, view) };
        let (plot, cursor, format) = (view.plot(), view.timeline.cursor(), self.format(line.row));
        let style = &self.row(line.row).style;
        let role = style.colour.map_or(if traces.good.is_some() { Role::Bad } else { Role::Good }, colour_role);
        let mut strip = match (line.part, style.analog) {
            (LinePart::Reference, _) => {
                let Some(good) = &traces.good else {
                    return write_over_plot("no reference run has it", frame, area, view);
                };
                let value = good.value_at(cursor);
                let [text, _] = clip_pair(
                    [format.text(&value), format.text(&traces.bad.value_at(cursor))],
                    out.room().max(1).into(),
                );
                out.right(&text, out.room(), value_role(&value, Role::Text));
                Waveform::from(good).strip(plot.axis, Role::Good, &format)
            }
            (LinePart::Own(nth), Some(height)) => {
                let numbers = self.store.numbers(self.row(line.row));
                let analog = numbers.map(|numbers| AnalogPlot::new(&(&traces.bad).into(), numbers, plot.axis));
                if nth == 0 {
                    self.draw_values(line.row, traces, cursor, &mut out);
                } else if let Some((least, most)) =
                    analog.as_ref().and_then(|it| it.range).filter(|_| nth + 1 == height)
                {
                    out.right(&format!("{} to {}", short_number(least), short_number(most)), out.room(), Role::Faint);
                }
                let mut strip = analog.map(|analog| analog.strip(nth, height, role)).unwrap_or_default();
                for (column, (_, own)) in (0..).zip(&mut strip).filter(|(_, (_, own))| *own == role) {
                    if cover(&traces.differences, traces.bad.scale, plot.axis.times(column)) != Cover::None {
                        *own = Role::Differs;
                    }
                }
                // The cursor would turn a block inside out.
                if let Some(cell) = plot.axis.column(cursor).and_then(|column| strip.get_mut(usize::from(column))) {
                    cell.0 = if cell.0 == ' ' || cell.0 == 'x' { cell.0 } else { '▇' };
                }
                strip
            }
            (LinePart::Own(_), None) => {
                self.draw_values(line.row, traces, cursor, &mut out);
                let mut strip = Waveform::from(&traces.bad).strip(plot.axis, role, &format);
                mark_differences(&mut strip, &traces.differences, traces.bad.scale, plot.axis);
                strip
            }
        };
        strip.resize(plot.axis.columns.into(), BLANK);
        plot.draw(frame, area.y, strip);
    }

    fn draw_name(&self, line: &Line, room: u16, out: &mut LineWriter) {
        let (row, name) = (&self.outline.rows[line.row], self.outline.short_name(line));
        let mark = match self.outline.has_inner_rows(line.row) {
            _ if row.is_ticked => "✓",
            true if !row.listed.is_folded => "▾",
            has_rows if has_rows || self.has_members(line.row) => "▸",
            _ => " ",
        };
        out.put(mark, if row.is_ticked { Role::Key } else { Role::Faint });
        let role = match self.content(line.row) {
            Some(RowContent::Traces(traces)) if !traces.differences.is_empty() => Role::Differs,
            Some(RowContent::Missing(_)) => Role::Faint,
            _ => row.listed.style.colour.map_or(Role::Text, colour_role),
        };
        match row.listed.source() {
            None => {
                out.put(&clip_start(name, out.room()), row.listed.style.colour.map_or(Role::Component, colour_role))
            }
            Some(RowSource::Signal(_)) if row.listed.style.label.is_none() => out.put(&clip_start(name, room), role),
            Some(_) => out.put(&clip_end(name, room), role),
        };
    }

    /// The value at the cursor, after the reference run's if that differs there and has no line of its own.
    fn draw_values(&self, index: usize, traces: &RowTraces, cursor: Time, out: &mut LineWriter) {
        let (format, bad, room) = (self.format(index), traces.bad.value_at(cursor), out.room().max(1));
        let good = traces.good.as_ref().filter(|_| traces.differs_at(cursor)).map(|good| good.value_at(cursor));
        let texts = [good.as_ref().unwrap_or(&bad), &bad].map(|value| format.text(value));
        match good {
            Some(good) if !self.row(index).style.shows_reference && room >= 5 => {
                let sign = if columns(&texts[0]).max(columns(&texts[1])) * 2 + 3 <= room { " ≠ " } else { "≠" };
                let [left, right] = clip_pair(texts, ((room - columns(sign)) / 2).into());
                out.right(&left, room.saturating_sub(columns(sign) + columns(&right)), value_role(&good, Role::Good));
                out.put(sign, Role::Differs).put(&right, value_role(&bad, Role::Text));
            }
            Some(_) => _ = out.right(&clip_pair(texts, room.into())[1], room, value_role(&bad, Role::Differs)),
            None if format.label(&bad).is_some() => _ = out.right(&texts[1], room, Role::Text),
            None => _ = out.right(&clip_pair(texts, room.into())[1], room, value_role(&bad, Role::Text)),
        }
    }

    /// Says why a row has no waveform.
    fn draw_absence(&self, line: &Line, frame: &mut Buffer, area: Rect, view: &RowView) {
        let (row, inner) = (self.row(line.row), self.outline.extent(line.row).len() - 1);
        let text = match self.content(line.row) {
            _ if line.part != LinePart::Own(0) => String::new(),
            Some(RowContent::Missing(why)) if row.signal_name().is_none() => why.replace('\n', " "),
            Some(RowContent::Missing(_)) => "missing in this run".to_owned(),
            Some(RowContent::LeftForLater) => "not dumped; working it out…".to_owned(),
            None if row.source().is_some() && !matches!(self.store.basis, Load::Missing(_)) => "reading…".to_owned(),
            _ if row.is_folded && inner > 0 => counted(inner, "row"),
            _ => String::new(),
        };
        let plot = view.plot();
        plot.draw(frame, area.y, vec![BLANK; plot.axis.columns.into()]);
        write_over_plot(&text, frame, area, view);
    }
}

fn write_over_plot(text: &str, frame: &mut Buffer, area: Rect, view: &RowView) {
    view.writer(frame, area)
        .skip((view.left + view.columns.plot_start()).saturating_sub(area.x))
        .put(text, Role::Faint);
}
