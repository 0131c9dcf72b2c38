//! Trace: the stops that led to the one that the Source pane shows. Its title is the path in one line.

use super::{Caret, short_name, value_text};
use crate::rtl::drivers::SignalValue;
use crate::session::{Stop, StopReason};
use crate::tui::prelude::*;
use crate::wave::Radix;

pub const NAME: &str = "Trace";
/// The title's own words and rules.
const TITLE_MARGIN: u16 = 13;

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<TrailPane>::default()),
    actions: &[
        action("focus-trace", "Focus Trace, which lists the path", |s| s.focus(NAME)),
        action("copy-trace", "Copy the path that has been traced", copy),
        when_focused("copy", copy),
        when_focused("open", |s| s.run("return-to-step")),
    ],
    hints: &[("open", "go back there"), ("copy", "copy the path")],
    weight: 1,
    focused_weight: 3,
};

#[derive(Clone)]
pub struct Visit {
    pub stop: Stop,
    /// The selection and the cursor with which the user left it.
    pub left_at: Option<(Caret, Time)>,
    /// It only follows the selection in the hierarchy, so the next such stop takes its place.
    pub is_preview: bool,
    /// Whether it goes on from the stop before it, and is not about some other signal.
    is_connected: bool,
}

#[derive(Default)]
pub struct TrailPane {
    /// The last is the one that is shown.
    visits: Vec<Visit>,
    /// The places in `visits` of those that followed a value. The others were only a look around.
    traced: Vec<usize>,
    is_next_connected: bool,
    list: List,
    width: u16,
    /// For writing times where no timeline is at hand.
    timeline: Timeline,
}

fn copy(screen: &mut Screen) -> ActionResult {
    let pane = screen.panes.get::<TrailPane>()?;
    let lines: Vec<_> = (0..pane.traced.len()).map(|row| pane.text(row)).collect();
    if lines.is_empty() {
        return Err("no value has been traced yet".to_owned());
    }
    screen.cx.copy(&lines.join("\n"))?;
    screen.cx.tell(format!("copied the path of {}", counted(lines.len(), "step")));
    Ok(())
}

fn ending(stop: &Stop) -> &'static str {
    match stop.reason {
        StopReason::Held => "held",
        StopReason::NeverAssigned => "never assigned",
        StopReason::Input => "input",
        StopReason::UnknownDriver => "driver unknown",
        StopReason::Origin => "origin",
        _ => "",
    }
}

impl TrailPane {
    pub fn last(&self) -> Option<&Visit> {
        self.visits.last()
    }

    /// The signals and values on the path, in order.
    pub fn passed(&self) -> Vec<SignalValue> {
        self.visits.iter().filter_map(|visit| Some(visit.stop.subject.as_ref()?.0.clone())).collect()
    }

    pub fn len(&self) -> usize {
        self.visits.len()
    }

    /// Whether the next stop goes on from the one that is shown.
    pub fn set_connected(&mut self, is_connected: bool) {
        self.is_next_connected = is_connected;
    }

    /// `left_at` is for the stop that was shown until now.
    pub fn extend(&mut self, left_at: Option<(Caret, Time)>, stops: Vec<Stop>, is_preview: bool) {
        if let Some(last) = self.visits.last_mut() {
            last.left_at = left_at;
        }
        self.visits.pop_if(|last| last.is_preview && is_preview);
        for (nth, stop) in stops.into_iter().enumerate() {
            // The screen opens at a driver without moving the cursor, and a first step may only move it there.
            let same = |last: &mut Visit| {
                let about = |stop: &Stop| stop.subject.as_ref().map(|(held, time)| (held.signal.clone(), *time));
                about(&stop).is_some() && (about(&last.stop), last.stop.line) == (about(&stop), stop.line)
            };
            let is_connected = self.visits.pop_if(same).map_or(nth > 0 || self.is_next_connected, |it| it.is_connected);
            self.visits.push(Visit { stop, left_at: None, is_preview, is_connected });
        }
        self.relist();
    }

    pub fn truncate(&mut self, count: usize) {
        self.visits.truncate(count);
        self.relist();
    }

    /// The place of the selected row among all visits.
    pub fn selected_visit(&self) -> Option<usize> {
        Some(self.traced[self.list.selected()?])
    }

    fn relist(&mut self) {
        self.traced = (0..self.visits.len()).filter(|&at| self.visits[at].stop.subject.is_some()).collect();
        self.list.set_len(self.traced.len());
        self.list.select(usize::MAX);
    }

    fn stop(&self, row: usize) -> &Stop {
        &self.visits[self.traced[row]].stop
    }

    /// Its time, its signal with the value, and its line.
    fn cells(&self, row: usize) -> [String; 3] {
        let stop = self.stop(row);
        let Some((held, asked)) = &stop.subject else { return Default::default() };
        let place = format!("{}:{}  {}", stop.file.file_name().unwrap_or_default().display(), stop.line, ending(stop));
        let value = format!("{} = {}", held.signal, value_text(held, Radix::Hex));
        [self.timeline.show(stop.time.unwrap_or(*asked)), value, place.trim_end().to_owned()]
    }
}

impl Pane for TrailPane {
    list_in!(list);

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        (self.width, self.timeline) = (cx.size.width, cx.timeline.clone());
        Ok(())
    }

    /// A name that is only passed on is given once. A long path keeps its start and its end.
    fn summary(&self, _: &Timeline) -> Vec<String> {
        let mut steps = Vec::<(&str, &str)>::new();
        for Visit { stop, is_connected, .. } in self.traced.iter().map(|&at| &self.visits[at]) {
            let name = stop.subject.as_ref().map_or("", |(held, _)| short_name(&held.signal, &stop.scope));
            let arrow = match stop.reason {
                _ if !is_connected => "; ",
                StopReason::Load => " → ",
                _ => " ← ",
            };
            steps.extend(steps.last().is_none_or(|last| last.1 != name).then_some((arrow, name)));
        }
        let Some(((_, first), later)) = steps.split_first() else { return Vec::new() };
        let ending = ending(self.stop(self.traced.len() - 1));
        let mut end = if ending.is_empty() { String::new() } else { format!(" ({ending})") };
        let room = self.width.saturating_sub(TITLE_MARGIN);
        for (nth, (arrow, name)) in later.iter().rev().enumerate() {
            let longer = format!("{arrow}{name}{end}");
            if nth > 0 && columns(first) + columns(" ← …") + columns(&longer) > room {
                end.insert_str(0, " ← …");
                break;
            }
            end = longer;
        }
        vec![clip_start(&format!("{first}{end}"), room).into_owned()]
    }

    fn applies(&self, _: &Context) -> bool {
        !self.traced.is_empty()
    }

    fn rows_when_unfocused(&self) -> Option<usize> {
        Some(0)
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        let ([time, value, place], mut out) = (self.cells(row), view.row_writer(frame, line));
        out.right(&time, 13, Role::Faint).skip(2);
        let room = (out.room() * 3 / 5).min(60);
        out.left(&clip_start(&value, room - 1), room, Role::Text).put(&place, Role::Component);
    }

    fn text(&self, row: usize) -> String {
        self.cells(row).join("  ")
    }

    fn signal(&self) -> Option<String> {
        Some(self.stop(self.list.selected()?).subject.as_ref()?.0.signal.clone())
    }

    fn details(&self, row: usize, _: &Timeline) -> Details {
        let ([time, value, _], stop) = (self.cells(row), self.stop(row));
        let line = format!("{}:{}", stop.file.display(), stop.line);
        vec![("time", time), ("signal", value), ("line", line), ("note", stop.remark.clone())]
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        let (held, time) = self.visits[*self.traced.first()?].stop.subject.as_ref()?;
        cx.session.drivers_command(&held.signal, &cx.timeline.argument(*time), true)
    }
}
