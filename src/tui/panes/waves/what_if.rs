//! The Waves pane's other view: each signal that one other value would change, below its recording.

use super::NAME;
use crate::session::{ChangedSignal, WhatIfReport, WhatIfRequest, shared_scope};
use crate::tui::prelude::*;
use crate::tui::widgets::waveform::{Waveform, clip_pair, mark_differences, value_role};
use crate::wave::{Radix, ValueFormat, split_path};

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| None,
    actions: &[
        when_focused("back", |s| s.panes.close_alternate(NAME)),
        when_focused("add-signal", add_to_rows),
        when_focused("radix", |s| s.with(WhatIfPane::cycle_radix)),
        when_focused("next-edge", |s| s.with_value(WhatIfPane::go_to_edge, Forward)),
        when_focused("previous-edge", |s| s.with_value(WhatIfPane::go_to_edge, Back)),
        when_focused("next-match", |s| s.with_value(WhatIfPane::go_to_match, Forward)),
        when_focused("previous-match", |s| s.with_value(WhatIfPane::go_to_match, Back)),
        when_focused("open", Screen::show_details),
        when_focused("step-back", |s| step(s, Back)),
        when_focused("step-forward", |s| step(s, Forward)),
    ],
    hints: &[("next-match", "difference"), ("add-signal", "keep"), ("zoom-in", "zoom"), ("radix", "radix")],
    weight: 3,
    focused_weight: 5,
};

/// Each signal has a line as it was recorded, and one as it would be.
const LINES_PER_SIGNAL: usize = 2;
/// The view opens on no more changes of any signal, so that their values can be read.
const MOST_CHANGES_ON_VIEW: usize = 6;

pub struct WhatIfPane {
    request: WhatIfRequest,
    /// The arguments of the command that prints it.
    command: Option<Vec<OsString>>,
    working: Task<WhatIfReport>,
    report: Load<WhatIfReport>,
    /// How many bytes at the start of every name go without saying.
    implied: usize,
    radix: Option<Radix>,
    list: List,
    /// The signal that was selected before the last move.
    settled: usize,
}

pub fn show(session: Arc<Session>, request: WhatIfRequest, panes: &mut PaneSet, cx: &mut Context) {
    let command = session.what_if_command(&request, &cx.timeline.argument(request.time));
    let asked = WhatIfRequest { signal: request.signal.clone(), value: request.value.clone(), time: request.time };
    let working = cx.jobs.start(JobKind::reading(NAME), move |progress| Ok(session.what_if_report(&asked, progress)?));
    let (report, implied, radix, list, settled) = Default::default();
    let pane = WhatIfPane { request, command, working, report, implied, radix, list, settled };
    panes.set_alternate(NAME, Some(Box::new(pane)));
    cx.focus = NAME;
}

fn step(screen: &mut Screen, direction: TimeDirection) -> ActionResult {
    screen.cx.timeline.step(direction, 1);
    Ok(())
}

fn add_to_rows(Screen { panes, cx, .. }: &mut Screen) -> ActionResult {
    let name = panes.get::<WhatIfPane>()?.selected()?.signal.clone();
    cx.tell(format!("{name} is among your rows; {} returns to them", cx.key_for("back")));
    panes.get::<super::WavesPane>()?.add(&[name], None, cx);
    Ok(())
}

impl WhatIfPane {
    fn changed(&self) -> &[ChangedSignal] {
        self.report.ready().map_or(&[], |report| &report.changed)
    }

    fn selected(&self) -> ActionResult<&ChangedSignal> {
        Ok(&self.changed()[self.list.selected().ok_or("no signal is listed")? / LINES_PER_SIGNAL])
    }

    fn format(&self, signal: &ChangedSignal) -> ValueFormat {
        ValueFormat { radix: self.radix, labels: signal.as_recorded.labels.clone(), mapping: None }
    }

    fn cycle_radix(&mut self, cx: &mut Context) -> ActionResult {
        self.radix = self.format(self.selected()?).next_radix();
        cx.tell(self.format(self.selected()?).words());
        Ok(())
    }

    /// A change on either line counts.
    fn go_to_edge(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let (signal, from) = (self.selected()?, cx.timeline.cursor());
        let edges = [&signal.as_recorded.bad, &signal.otherwise].into_iter().filter_map(|run| {
            direction.nearest(run.trace.times(), from, |&tick| run.scale.time(tick)).map(|&tick| run.scale.time(tick))
        });
        let nearest = edges.min_by_key(|time| time.0.abs_diff(from.0));
        cx.timeline.move_to(nearest.ok_or_else(|| format!("this signal has no {} change", direction.word()))?);
        Ok(())
    }

    /// Goes to the signal's next difference, wrapping around. After a search it goes to the next name that matches.
    fn go_to_match(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let signal = self.selected()?;
        if let Some(pattern) = &cx.search {
            let mut others = direction.round(self.settled, self.changed().len());
            let found = others.find(|&nth| pattern.is_match(self.changed()[nth].signal.as_bytes()));
            self.select(found.ok_or(format!("no row matches {pattern}"))?);
            return Ok(());
        }
        let start = |interval: &Range<u64>| signal.otherwise.scale.time(interval.start);
        let wrapped = if direction == Forward { signal.differences.first() } else { signal.differences.last() };
        let found = direction.nearest(&signal.differences, cx.timeline.cursor(), start).or(wrapped);
        cx.timeline.move_to(found.map(start).ok_or("this signal would not differ")?);
        Ok(())
    }

    fn select(&mut self, nth: usize) {
        self.settled = nth.min(self.changed().len().saturating_sub(1));
        self.list.select(self.settled * LINES_PER_SIGNAL);
        self.list.reveal_below(LINES_PER_SIGNAL - 1);
    }

    fn show_report(&mut self, report: WhatIfReport, cx: &mut Context) {
        self.implied = shared_scope(report.changed.iter().map(|each| &each.signal)).len();
        self.list = List::new(report.changed.len() * LINES_PER_SIGNAL);
        let ends = report.changed.iter().map(|it| it.otherwise.scale.time(it.healed.unwrap_or(report.until)));
        if let Some(last) = ends.max() {
            cx.timeline.move_to(self.request.time);
            let runs = report.changed.iter().map(|each| &each.otherwise);
            let crowded = runs.filter_map(|run| Some(run.scale.time(*run.trace.times().get(MOST_CHANGES_ON_VIEW)?)));
            cx.timeline.zoom_to(self.request.time..crowded.fold(last, Time::min));
        } else {
            cx.tell(report.answer.clone());
        }
        self.report = Load::Ready(report);
    }
}

impl Pane for WhatIfPane {
    list_in!(list);

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        match self.working.take() {
            Some(Ok(report)) => self.show_report(report, cx),
            Some(Err(why)) => {
                self.report = Load::Missing(format!("{} returns to your rows", cx.key_for("back")));
                return Err(why.replace('\n', " "));
            }
            None => {}
        }
        Ok(())
    }

    fn selection_moved(&mut self, _: &mut Context) {
        let line = self.list.selected().unwrap_or(0);
        let steps_down = line == self.settled * LINES_PER_SIGNAL + 1;
        self.select(line / LINES_PER_SIGNAL + usize::from(steps_down));
    }

    fn refusal(&self, action: &str, cx: &Context) -> Option<String> {
        let is_in = |kind: &PaneKind| kind.actions.iter().any(|own| own.name == action);
        let acts_on_rows = is_in(&super::PANE) && !is_in(&PANE) && action != "focus-waves";
        acts_on_rows.then(|| format!("this acts on your own rows; {} returns to them", cx.key_for("back")))
    }

    /// These work too, but the footer has no room for them beside its own.
    fn offers(&self, action: &str, _: &Context) -> bool {
        !matches!(action, "origin" | "loads" | "faulty-lines")
    }

    fn has_plot(&self) -> bool {
        true
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        let WhatIfRequest { signal, value, time } = &self.request;
        let question = format!("what if {} = {value} at {}", split_path(signal).1, timeline.show(*time));
        let result = self.report.summary(|report| match report.cures {
            Some(true) => vec!["cures the failure".to_owned()],
            Some(false) => vec!["does not cure the failure".to_owned()],
            None => Vec::new(),
        });
        [vec![question], result].concat()
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        self.report.ready().map(|report| report.answer.clone())
    }

    fn draw_headings(&self, out: &mut LineWriter, columns: Columns) {
        out.skip(2).put("signal", Role::Faint).right("value", columns.plot_start().saturating_sub(9), Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, view: &RowView) {
        let (signal, cursor, plot) = (&self.changed()[row / LINES_PER_SIGNAL], view.timeline.cursor(), view.plot());
        let (format, differs) = (self.format(signal), signal.differs_at(cursor));
        let (runs, side) = ([&signal.as_recorded.bad, &signal.otherwise], row % LINES_PER_SIGNAL);
        let mut out = view.label_writer(frame, area);
        match side {
            0 => out.skip(1).put(&clip_start(&signal.signal[self.implied..], view.columns.name - 1), Role::Text),
            _ => out.skip(1).put("└ what if", Role::Good),
        };
        let values = runs.map(|run| run.value_at(cursor));
        if side == 0 || values[side] != crate::wave::Value::NotRecorded {
            let room = out.skip(1).room().max(1);
            let texts = clip_pair([format.text(&values[0]), format.text(&values[1])], room.into());
            let role = if differs && side > 0 { Role::Differs } else { Role::Text };
            out.right(&texts[side], room, value_role(&values[side], role));
        }
        let mut strip = Waveform::from(runs[side]).strip(plot.axis, [Role::Bad, Role::Good][side], &format);
        if side > 0 {
            mark_differences(&mut strip, &signal.differences, signal.otherwise.scale, plot.axis);
        }
        plot.draw(frame, area.y, strip);
    }

    fn text(&self, row: usize) -> String {
        self.changed()[row / LINES_PER_SIGNAL].signal.clone()
    }

    fn signal(&self) -> Option<String> {
        Some(self.selected().ok()?.signal.clone())
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Details {
        let signal = &self.changed()[row / LINES_PER_SIGNAL];
        let (format, show) = (self.format(signal), |tick| timeline.show(signal.otherwise.scale.time(tick)));
        vec![
            ("signal", signal.signal.clone()),
            ("differs at", show(signal.first)),
            ("recorded", format.text(&signal.recorded)),
            ("what if", format.text(&signal.value)),
            ("matches again", signal.healed.map(show).unwrap_or_default()),
            ("followed to", show(signal.otherwise.end)),
            ("result", self.caption(timeline).unwrap_or_default()),
        ]
    }

    fn command(&self, _: &Context) -> Option<Vec<OsString>> {
        self.command.clone()
    }
}
