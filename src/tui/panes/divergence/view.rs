//! Draws each signal's name and values beside its strip.

use std::ffi::OsString;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::state::{Divergence, Line};
use crate::base::time::Time;
use crate::session::{OpenWaves, Side, Waves};
use crate::tui::layout::Columns;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::Timeline;
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::{Pen, clip_start, columns};
use crate::tui::widgets::waveform::{clip_pair, value_role};
use crate::wave::Value;

impl Pane for Divergence {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn has_plot(&self) -> bool {
        true
    }

    fn marks(&self) -> Vec<Time> {
        self.drift_times()
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        self.waves.summary(|open| self.title(open, timeline))
    }

    fn caption(&self, timeline: &Timeline) -> Option<String> {
        self.reasoning(self.selected_line().ok()?, timeline)
    }

    fn draw_headings(&self, pen: &mut Pen, columns: Columns) {
        pen.skip(2).left("signal", columns.name - 1, Role::Faint);
        match self.waves().map(|waves| &**waves) {
            Some(Waves::Pair(_)) => pen.right("good", columns.value, Role::Good).skip(3).put("bad", Role::Bad),
            _ => pen.right("value", columns.values(), Role::Faint),
        };
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, look: &Look) {
        let Some(open) = self.waves.ready() else { return };
        let (line, widths) = (self.lines[row], look.columns);
        let radix = self.radix(line);
        let mut pen = look.label_pen(frame, area);
        match line.side {
            Some(Side::Good) => pen.skip(1).left("├ good", widths.name - 1, Role::Good),
            Some(Side::Bad) => pen.skip(1).left("└ bad", widths.name - 1, Role::Bad),
            None => self.draw_name(row, open, &mut pen, widths.name - 1).skip(1),
        };
        let values = [Side::Good, Side::Bad].map(|side| self.value(line, side, look.timeline));
        let lone = open.comparison.is_none().then_some(Side::Bad);
        match (line.side.or(lone), values) {
            (None, [Some(good), Some(bad)]) => {
                let in_time = look.timeline.cursor() <= self.time(open.compared_until());
                let (sign, role) = match good == bad {
                    _ if !in_time => ("   ", Role::Faint),
                    true => (" = ", Role::Faint),
                    false => (" ≠ ", Role::Differs),
                };
                let [left, right] = clip_pair([good.show(radix), bad.show(radix)], widths.value.into());
                let plain = if role == Role::Differs { Role::Text } else { Role::Faint };
                pen.right(&left, widths.value, value_role(&good, plain)).put(sign, role);
                pen.put(&right, value_role(&bad, plain));
            }
            (Some(side), [Some(good), Some(bad)]) => {
                let [left, right] = clip_pair([good.show(radix), bad.show(radix)], widths.values().into());
                let (text, value) = if side == Side::Good { (left, good) } else { (right, bad) };
                pen.right(&text, widths.values(), value_role(&value, Role::Text));
            }
            _ => {}
        }
        let plot = look.plot();
        plot.draw(frame, area.y, self.strip(line, line.side.or(lone), open, plot.axis));
        let show = |tick| look.timeline.show(self.time(tick));
        let note = match (self.step(line), self.suspect(line).filter(|_| !self.by_time), self.difference(line)) {
            _ if line.side.is_some() => return,
            (Some(step), ..) => format!("at {}", show(step.time)),
            (_, Some(suspect), _) => suspect.standing.words().to_owned(),
            (.., Some(found)) => format!("{} → {}", show(found.first), found.healed.map_or("end".into(), show)),
            _ => return,
        };
        look.note(frame, area, &note);
    }

    fn text(&self, row: usize) -> String {
        self.waves().map(|waves| waves.name(self.lines[row].signal)).unwrap_or_default()
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Vec<(&'static str, String)> {
        self.facts(row, timeline)
    }

    fn command(&self, timeline: &Timeline) -> Option<Vec<OsString>> {
        self.arguments(timeline)
    }
}

impl Divergence {
    fn draw_name<'a, 'b>(&self, row: usize, open: &OpenWaves, pen: &'a mut Pen<'b>, width: u16) -> &'a mut Pen<'b> {
        let (name, after) = (self.text(row), pen.room().saturating_sub(width));
        let aliases = self.difference(self.lines[row]).map_or(0, |difference| difference.aliases.len());
        let more = if aliases > 0 { format!(" +{aliases}") } else { String::new() };
        let fold = match open.comparison {
            Some(_) if self.is_open(row) => "▾",
            Some(_) => "▸",
            None => " ",
        };
        let line = self.lines[row];
        let is_accused = line.suspect.is_some_and(|at| (at as usize) < self.ranking.accused);
        let rank =
            self.suspect(line).filter(|_| is_accused).map(|suspect| format!("{} ", suspect.rank)).unwrap_or_default();
        let role = if line.suspect.is_none() || is_accused { Role::Text } else { Role::Faint };
        let room = width.saturating_sub(1 + columns(&rank) + columns(&more));
        let short = clip_start(name.strip_prefix(&open.scope).unwrap_or(&name), room);
        pen.put(fold, Role::Faint).put(&rank, Role::Differs).put(&short, role).put(&more, Role::Faint);
        pen.skip(pen.room().saturating_sub(after))
    }

    /// `None` while the signal is loading. Past the end of its dump a side has no value.
    pub(super) fn value(&self, line: Line, side: Side, timeline: &Timeline) -> Option<Value> {
        let waves = self.waves()?;
        let trace = self.lanes.get(line.signal)?.trace(side);
        let dumped = timeline.cursor() <= self.time(self.end(waves, side));
        Some(if dumped { trace.value_at(waves.scale().ticks(timeline.cursor())) } else { Value::NotRecorded })
    }
}
