//! Draws each signal's name and values beside its strip.

use super::{DivergencePane, NAME, SignalLine};
use crate::base::long_values::clip_pair;
use crate::session::OpenWaves;
use crate::tui::prelude::*;
use crate::tui::widgets::waveform::value_role;
use crate::wave::Value;

impl Pane for DivergencePane {
    list_in!(list);

    fn run_changed(&mut self, cx: &mut Context) {
        self.start_reading(cx);
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        self.follow_focus(cx);
        self.take_results(cx)
    }

    fn is_loading(&self) -> bool {
        self.tasks.reading.is_pending() || self.tasks.ranking.is_pending()
    }

    fn selection_moved(&mut self, cx: &mut Context) {
        self.go_to_difference(&mut cx.timeline);
    }

    fn offers(&self, action: &str, _: &Context) -> bool {
        let line = self.selected_line().ok();
        match action {
            "next-step" => {
                self.path.is_some() || line.and_then(|line| self.suspect(line)).is_some_and(|it| !it.chain.is_empty())
            }
            "next-difference" => line.is_some_and(|line| self.difference(line).is_some()),
            "edit-source" => line.is_some_and(|line| self.source(line).is_some()),
            "next-edge" => line.is_some(),
            "add-signal" => self.waves().is_some(),
            _ => true,
        }
    }

    fn request_visible(&mut self, jobs: &mut Jobs) {
        let Some(open) = self.waves.ready() else { return };
        let signals = |rows: Range<usize>| self.lines[rows].iter().map(|line| line.signal).collect();
        let drifts = self.drifts().clone();
        self.traces.request(&self.list, signals, &open.waves, &drifts, JobKind::reading(NAME), jobs);
    }

    fn has_plot(&self) -> bool {
        true
    }

    fn ruler_marks(&self) -> Vec<Time> {
        self.drifts().0.iter().map(|drift| self.time(drift.time)).collect()
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        self.waves.summary(|open| self.title(open, timeline))
    }

    fn caption(&self, timeline: &Timeline) -> Option<String> {
        self.reasoning(self.selected_line().ok()?, timeline)
    }

    fn draw_headings(&self, out: &mut LineWriter, columns: Columns) {
        out.skip(2).left("signal", columns.name - 1, Role::Faint);
        match self.waves().map(|waves| &**waves) {
            Some(Waves::Pair(_)) => out.right("good", columns.value, Role::Good).skip(3).put("bad", Role::Bad),
            _ => out.right("value", columns.values(), Role::Faint),
        };
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, view: &RowView) {
        let Some(open) = self.waves.ready() else { return };
        let (line, widths) = (self.lines[row], view.columns);
        let format = self.format(line);
        let mut out = view.label_writer(frame, area);
        match line.side {
            Some(Side::Good) => _ = out.skip(1).left("├ good", widths.name - 1, Role::Good),
            Some(Side::Bad) => _ = out.skip(1).left("└ bad", widths.name - 1, Role::Bad),
            None => self.draw_name(row, open, &mut out, widths.name - 1),
        }
        let values = [Side::Good, Side::Bad].map(|side| self.value(line, side, view.timeline));
        let lone = open.comparison.is_none().then_some(Side::Bad);
        match (line.side.or(lone), values) {
            (None, [Some(good), Some(bad)]) => {
                let in_time = view.timeline.cursor() <= self.time(open.compared_until());
                let (sign, role) = match good == bad {
                    _ if !in_time => ("   ", Role::Faint),
                    true => (" = ", Role::Faint),
                    false => (" ≠ ", Role::Differs),
                };
                let [left, right] = clip_pair([format.text(&good), format.text(&bad)], widths.value.into());
                let plain = if role == Role::Differs { Role::Text } else { Role::Faint };
                out.right(&left, widths.value, value_role(&good, plain)).put(sign, role);
                out.put(&right, value_role(&bad, plain));
            }
            (Some(side), [Some(good), Some(bad)]) => {
                let [left, right] = clip_pair([format.text(&good), format.text(&bad)], widths.values().into());
                let (text, value) = if side == Side::Good { (left, good) } else { (right, bad) };
                out.right(&text, widths.values(), value_role(&value, Role::Text));
            }
            _ => {}
        }
        let plot = view.plot();
        plot.draw(frame, area.y, self.strip(line, line.side.or(lone), open, plot.axis));
        let show = |tick| view.timeline.show(self.time(tick));
        let note = match (self.step(line), self.suspect(line).filter(|_| !self.by_time), self.difference(line)) {
            _ if line.side.is_some() => return,
            (Some(step), ..) => format!("at {}", show(step.time)),
            (_, Some(suspect), _) => suspect.standing.words().to_owned(),
            (.., Some(found)) => format!("{} → {}", show(found.first), found.healed.map_or("end".into(), show)),
            _ => return,
        };
        view.note(frame, area, &note);
    }

    fn text(&self, row: usize) -> String {
        self.waves().map(|waves| waves.name(self.lines[row].signal)).unwrap_or_default()
    }

    fn signal(&self) -> Option<String> {
        Some(self.waves()?.name(self.selected_line().ok()?.signal))
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Details {
        self.describe(row, timeline)
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        self.arguments(cx)
    }
}

impl DivergencePane {
    fn draw_name(&self, row: usize, open: &OpenWaves, out: &mut LineWriter, width: u16) {
        let (name, after) = (self.text(row), out.room().saturating_sub(width));
        let aliases = self.difference(self.lines[row]).map_or(0, |difference| difference.aliases.len());
        let more = if aliases > 0 { format!(" +{aliases}") } else { String::new() };
        let fold = match open.comparison {
            Some(_) if self.is_open(row) => "▾",
            Some(_) => "▸",
            None => " ",
        };
        let line = self.lines[row];
        let is_listed_suspect = line.suspect.is_some_and(|at| (at as usize) < self.ranking.accused);
        let ranked = self.suspect(line).filter(|_| is_listed_suspect);
        let rank = ranked.map(|suspect| format!("{} ", suspect.rank)).unwrap_or_default();
        let role = if line.suspect.is_none() || is_listed_suspect { Role::Text } else { Role::Faint };
        let room = width.saturating_sub(1 + columns(&rank) + columns(&more));
        let short = clip_start(name.strip_prefix(&open.scope).unwrap_or(&name), room);
        out.put(fold, Role::Faint).put(&rank, Role::Differs).put(&short, role).put(&more, Role::Faint);
        out.skip(out.room().saturating_sub(after) + 1);
    }

    /// `None` while the signal is loading. After the end of its dump a run has no value.
    pub(super) fn value(&self, line: SignalLine, side: Side, timeline: &Timeline) -> Option<Value> {
        let waves = self.waves()?;
        let trace = self.traces.get(line.signal)?.trace(side);
        let dumped = timeline.cursor() <= self.time(self.end(waves, side));
        Some(if dumped { trace.value_at(waves.scale().ticks(timeline.cursor())) } else { Value::NotRecorded })
    }
}
