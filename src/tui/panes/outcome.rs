//! Outcome: the verdict of the last replay, or why there is none.

use std::sync::Mutex;

use crate::replay::shrink::{self, GoodBuild, ShrinkProgress, Shrinking};
use crate::replay::{Outcome, PortMismatch};
use crate::report::replay::{ReplayReport, link_text};
use crate::report::shrink::{files_written, headline, remarks, status_line};
use crate::session::planning::Trial;
use crate::sim::Simulator;
use crate::tui::prelude::*;
use crate::tui::screens::comparison::{self, ComparisonScreen};
use crate::tui::screens::replay::{self, good_arguments};

pub const NAME: &str = "Outcome";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |cx| Some(Box::new(cx.plan.as_ref().map(|_| OutcomePane::default())?)),
    actions: &[
        action("focus-outcome", "Focus Outcome", |s| s.focus(NAME)),
        action("run-icarus", "Build the design alone and replay it on Icarus",
            |s| s.with_value(OutcomePane::run, Simulator::Icarus)),
        action("run-verilator", "Build the design alone and replay it on Verilator",
            |s| s.with_value(OutcomePane::run, Simulator::Verilator)),
        prompting("shrink", "Shrink the failure to a few cycles", |s| s.with(OutcomePane::ask_good_build)),
        action("compare-replay", "Compare the replay's waveform with its recording", |s| s.with(OutcomePane::compare)),
        action("edit-log", "Open the replay's log in $EDITOR", |s| s.with(OutcomePane::edit_log)),
        when_focused("open", |s| s.run("compare-replay")),
    ],
    hints: &[("shrink", "shrink"), ("export-testbench", "export"), ("compare-replay", "compare")],
    weight: 2,
    focused_weight: 4,
};

/// The same default as in `dvlens replay shrink`.
const SHRINK_FOLDER: &str = "repro";

struct Paragraph {
    text: String,
    role: Role,
    departure: Option<PortMismatch>,
}

#[derive(Default)]
pub struct OutcomePane {
    title: String,
    trial: Option<Trial>,
    /// Whether the plan has changed since the replay.
    is_stale: bool,
    running: Task<Trial>,
    shrinking: Task<Shrinking>,
    /// The arguments of the command that repeats the shrinking.
    command: Option<Vec<OsString>>,
    /// The progress of shrinking. It is drawn over the first rows, because it changes without an event.
    status: Option<Arc<Mutex<ShrinkProgress>>>,
    paragraphs: Vec<Paragraph>,
    /// The paragraphs wrapped to `width`, each line with the number of its paragraph.
    lines: Vec<(usize, String)>,
    width: u16,
    list: List,
}

impl OutcomePane {
    pub fn of_text(title: &str, text: &str, role: Role) -> OutcomePane {
        let mut outcome = OutcomePane { title: title.to_owned(), ..OutcomePane::default() };
        text.lines().for_each(|line| outcome.add(line, role, None));
        outcome
    }

    fn of_trial(title: &str, trial: Trial) -> OutcomePane {
        let (replayed, verdict) = (&trial.replayed, &trial.replayed.verdict);
        let report = ReplayReport::of_run(replayed);
        let role = match verdict.outcome() {
            outcome if outcome.is_success() => Role::Pass,
            Outcome::NonEquivalent | Outcome::NonEquivalentMissingSignals | Outcome::AssertionsFailed => Role::Error,
            _ => Role::Warning,
        };
        let mut outcome = OutcomePane::of_text(title, &report.headline(), role);
        outcome.add_departures(&verdict.departures, Role::Differs);
        outcome.add_departures(&verdict.fragment_departures, Role::Differs);
        let files = format!("Wrote {} and {}.", replayed.wave.display(), replayed.log.display());
        report.remarks().iter().for_each(|line| outcome.add(line, Role::Text, None));
        if !verdict.retimed.is_empty() {
            outcome.add("Roles marks those timings with `?`. Choosing one there confirms it.", Role::Text, None);
        }
        outcome.add(&files, Role::Faint, None);
        OutcomePane { trial: Some(trial), ..outcome }
    }

    fn of_shrinking(title: &str, shrinking: &Shrinking) -> OutcomePane {
        let repro = shrinking.repro.as_ref().ok();
        let role = repro.map_or(Role::Error, |repro| if repro.is_confirmed() { Role::Pass } else { Role::Warning });
        let mut outcome = OutcomePane::of_text(title, &headline(shrinking), role);
        remarks(shrinking)
            .iter()
            .flat_map(|remark| remark.lines())
            .for_each(|line| outcome.add(line, Role::Text, None));
        if let Some(repro) = repro {
            outcome.add(&files_written(repro), Role::Faint, None);
        }
        outcome
    }

    fn live_text(&self, row: usize) -> Option<String> {
        let status = self.status.as_ref()?.lock().ok()?;
        match row {
            0 => Some(status_line(&status)),
            1 => Some(status.best.as_ref()?.plan.chain.iter().map(link_text).collect::<Vec<_>>().join("; ")),
            _ => None,
        }
    }

    fn add(&mut self, text: &str, role: Role, departure: Option<PortMismatch>) {
        self.paragraphs.push(Paragraph { text: printable(text).into_owned(), role, departure });
    }

    fn add_departures(&mut self, departures: &[PortMismatch], role: Role) {
        let width = departures.iter().map(|each| usize::from(columns(&each.port))).max().unwrap_or(0);
        for each in departures {
            let PortMismatch { port, time, expected, got, count, .. } = each;
            let times = counted(*count as usize, "time");
            let text = format!("≠ {port:width$}  at {time}  recorded {expected}  replayed {got}  {times}");
            self.add(&text, role, Some(each.clone()));
        }
    }

    pub fn ensure_idle(&self, cx: &Context) -> ActionResult {
        let is_busy = self.running.is_pending() || self.shrinking.is_pending();
        if is_busy { Err(format!("a replay is running; {} stops it", cx.key_for("stop-loading"))) } else { Ok(()) }
    }

    /// Asks for the RTL, and returns false, if none is named.
    fn can_simulate(&self, cx: &mut Context) -> ActionResult<bool> {
        self.ensure_idle(cx)?;
        let has_rtl = cx.editor()?.open_plan.plan.design.names_rtl();
        if !has_rtl {
            replay::ask_design(cx)?;
            cx.tell("a replay needs the RTL; saving and exporting work without it");
        }
        Ok(has_rtl)
    }

    fn run(&mut self, simulator: Simulator, cx: &mut Context) -> ActionResult {
        if !self.can_simulate(cx)? {
            return Ok(());
        }
        let (options, editor) = (cx.request.triage.clone(), cx.editor()?);
        let (open_plan, file, folder) = (editor.open_plan.clone(), editor.file.clone(), editor.replay_folder());
        editor.simulator = simulator;
        *self = OutcomePane::of_text(&format!("replay on {simulator:?}"), "", Role::Text);
        let kind = JobKind::shown(NAME, "running").on_stop(OnStop::Interrupt);
        self.running = cx
            .jobs
            .start(kind, move |progress| Ok(open_plan.run(file.as_deref(), simulator, &folder, &options, progress)?));
        cx.focus = NAME;
        Ok(())
    }

    fn ask_good_build(&mut self, cx: &mut Context) -> ActionResult {
        if !self.can_simulate(cx)? {
            return Ok(());
        }
        let advice = "how it differs: -U BUG  -D FIX  fixed.sv; empty if there is none";
        let prompt = Prompt::new("good build: ", advice, |screen, typed| {
            let good = GoodBuild::from_line(typed)?;
            screen.cx.editor()?.typed_good_build = typed.to_owned();
            screen.with(|outcome: &mut OutcomePane, cx| outcome.shrink(good, cx))
        });
        let prompt = prompt.with_default(&cx.editor()?.typed_good_build);
        cx.show(prompt)
    }

    fn shrink(&mut self, good: GoodBuild, cx: &mut Context) -> ActionResult {
        let advice = format!("\n\n{} stops the search, and keeps the best result so far.", cx.key_for("stop-loading"));
        let (judging, editor) = (cx.request.triage.clone(), cx.editor()?);
        let (open_plan, folder) = (editor.open_plan.clone(), editor.folder.clone().unwrap_or(SHRINK_FOLDER.into()));
        *self = OutcomePane::of_text(&format!("shrink on {:?}", editor.simulator), &advice, Role::Faint);
        let command = editor.simulation_command("shrink", folder.clone()).ok();
        self.command = command.map(|words| [words, good_arguments(&good)].concat());
        let options = shrink::ShrinkOptions { good, judging, ..shrink::ShrinkOptions::new(editor.simulator, folder) };
        let status = self.status.insert(Arc::default()).clone();
        self.shrinking = cx.jobs.start(JobKind::QUIET.on_stop(OnStop::Interrupt), move |progress| {
            let mut show = |latest: &ShrinkProgress| _ = status.lock().map(|mut shown| shown.clone_from(latest));
            Ok(open_plan.shrink(&options, progress, &mut show)?)
        });
        cx.focus = NAME;
        Ok(())
    }

    fn take_results(&mut self, cx: &mut Context) -> ActionResult {
        let editor = cx.editor()?;
        if let Some(trial) = self.running.take().transpose()? {
            // The plan takes over the timings that the replay found, unless it has been edited meanwhile.
            if trial.review.plan == editor.open_plan.plan {
                editor.edit(|plan| plan.clone_from(&trial.replayed.plan));
            }
            *self = OutcomePane::of_trial(&self.title, trial);
        }
        if let Some(shrinking) = self.shrinking.take().transpose()? {
            if let Ok(repro) = &shrinking.repro {
                editor.edit(|plan| plan.clone_from(&repro.best.plan));
            }
            *self = OutcomePane { command: self.command.take(), ..OutcomePane::of_shrinking(&self.title, &shrinking) };
        }
        editor.has_result = self.trial.is_some();
        self.is_stale = self.trial.as_ref().is_some_and(|trial| trial.replayed.plan != *editor.open_plan.plan);
        Ok(())
    }

    fn trial(&self) -> ActionResult<&Trial> {
        Ok(self.trial.as_ref().ok_or("no replay has run yet")?)
    }

    fn edit_log(&mut self, cx: &mut Context) -> ActionResult {
        let replayed = &self.trial()?.replayed;
        let line = replayed.verdict.first_error.as_ref().and_then(|error| error.line);
        cx.emit(Effect::Edit(FileLocation::new(&replayed.log, line.unwrap_or(1))))
    }

    fn compare(&mut self, cx: &mut Context) -> ActionResult {
        let (trial, departure) = (self.trial()?, self.departure());
        let part = trial.part(departure).ok_or("no part of this replay comes from the recording")?;
        let shift = match part.recorded.as_ref().map_or(part.start, |recorded| recorded.start) {
            recorded if recorded > part.start => format!(" -{}", recorded.saturating_sub(part.start)),
            recorded if recorded < part.start => format!(" +{}", part.start.saturating_sub(recorded)),
            _ => String::new(),
        };
        let controller = ComparisonScreen {
            legend: format!("good: recording{shift} · bad: replay"),
            signal: departure.map(|first| format!("{}.{}", trial.dut, first.port)),
            time: departure.map_or(part.start, |first| first.time),
        };
        comparison::open(trial.comparison(part), controller, cx)
    }

    fn paragraph(&self, row: usize) -> &Paragraph {
        &self.paragraphs[self.lines[row].0]
    }

    /// The selected mismatch, or else the first.
    fn departure(&self) -> Option<&PortMismatch> {
        let selected = self.list.selected().map(|row| self.paragraph(row));
        selected.into_iter().chain(&self.paragraphs).find_map(|paragraph| paragraph.departure.as_ref())
    }
}

impl Pane for OutcomePane {
    list_in!(list);

    fn offers(&self, action: &str, _: &Context) -> bool {
        action != "compare-replay" || self.trial.is_some()
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        if let Err(why) = self.take_results(cx) {
            *self = OutcomePane::of_text("no verdict", &why, Role::Error);
        }
        if std::mem::replace(&mut self.width, cx.size.width) != cx.size.width {
            let lines = |(at, paragraph): (usize, &Paragraph)| {
                wrap(&paragraph.text, self.width.saturating_sub(2)).into_iter().map(move |line| (at, line))
            };
            self.lines = self.paragraphs.iter().enumerate().flat_map(lines).collect();
            self.list.set_len(self.lines.len());
        }
        Ok(())
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        vec![self.title.clone(), if self.is_stale { "the plan has changed since" } else { "" }.to_owned()]
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        match self.live_text(row) {
            Some(text) => view.row_writer(frame, line).put(&text, Role::Text),
            None => view.row_writer(frame, line).put(&self.lines[row].1, self.paragraph(row).role),
        };
    }

    fn text(&self, row: usize) -> String {
        self.live_text(row).unwrap_or_else(|| self.paragraph(row).text.clone())
    }

    fn command(&self, _: &Context) -> Option<Vec<OsString>> {
        self.command.clone()
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Details {
        let Some(departure) = &self.paragraph(row).departure else { return vec![("note", self.text(row))] };
        vec![
            ("port", departure.port.clone()),
            ("in the replay", timeline.show(departure.time)),
            ("in the recording", departure.recorded_time.map(|time| timeline.show(time)).unwrap_or_default()),
            ("recorded", departure.expected.to_string()),
            ("replayed", departure.got.to_string()),
        ]
    }
}
