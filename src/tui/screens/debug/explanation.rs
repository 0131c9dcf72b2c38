//! The selected run's explanation, as a list over the panes in which each line leads to its evidence.

use std::sync::Weak;

use crossterm::event::{MouseEvent, MouseEventKind};

use super::DebugScreen;
use crate::cause::lines::{FaultyLine, SearchEffort};
use crate::report::explain::markdown;
use crate::report::explain::page::{Page, PageLine, PageSize};
use crate::session::explain::words::Topic;
use crate::session::explain::{Explanation, Finding, Relevance, SignalRole};
use crate::session::{LogMessage, TransactionSource};
use crate::tui::overlays::draw_box;
use crate::tui::panes::divergence::{self, DivergencePane};
use crate::tui::panes::log::{self, LogPane};
use crate::tui::panes::metrics::{self, MetricsPane};
use crate::tui::panes::{buckets, traces, transactions};
use crate::tui::prelude::*;
use crate::tui::screens::draw_footer;
use crate::tui::screens::source::{self, Opening};

const TITLE: &str = "Explanation";
const WIDEST: u16 = 120;
const STILL_READING: &str = "the evidence is still being read";

#[derive(Default)]
pub struct ExplanationView {
    /// The session that it explains. New rules or a new ranking make another.
    session: Weak<Session>,
    explanation: Option<Explanation>,
    explaining: Task<Explanation>,
    /// The same again with edits tried, which runs while the first one is read.
    refining: Task<Explanation>,
    is_refined: bool,
    /// Whether it shows everything and scrolls, in place of what fits.
    is_full: bool,
    is_abridged: bool,
    lines: Vec<PageLine>,
    list: List,
    /// The size of the screen that `lines` were laid out for.
    size: Size,
    area: Rect,
}

pub fn show(screen: &mut Screen) -> ActionResult {
    screen.control(|debug: &mut DebugScreen, _, cx| {
        cx.session.run().ok_or("no run is selected")?;
        // A job that is still running has more to tell each time.
        let is_final = |view: &ExplanationView| view.explanation.as_ref().is_some_and(|found| !found.is_running());
        let kept = debug.explanation.take().filter(|view| is_final(view) && view.session.as_ptr() == &*cx.session);
        cx.show(*kept.unwrap_or_default())
    })
}

impl ExplanationView {
    fn inner(&self) -> Rect {
        self.area.inner(Margin::new(1, 1))
    }

    fn topic(&self) -> Option<Topic> {
        self.lines.get(self.list.selected()?)?.topic
    }

    fn finding(&self, topic: Option<Topic>) -> Option<&Finding> {
        let Topic::Event(nth) = topic? else { return None };
        Some(&self.explanation.as_ref()?.events[nth].finding)
    }

    fn faulty_lines(&self) -> &[FaultyLine] {
        self.explanation.as_ref().and_then(|found| found.lines.as_ref()).map_or(&[], |lines| &lines.search.statements)
    }

    /// The rank of the faulty line that the selected entry is about.
    fn rank(&self) -> Option<usize> {
        match self.topic()? {
            Topic::Line(nth) => Some(nth),
            Topic::Answer | Topic::Fix | Topic::Hop(_) | Topic::Symptom => Some(0),
            _ => None,
        }
    }

    fn open_lines(&self, rank: usize, cx: &mut Context) -> ActionResult {
        let line = self.faulty_lines().get(rank).filter(|_| rank > 0);
        source::open(Opening::Lines(line.map(|line| line.source.clone())), cx)
    }

    /// A line that the user has moved to stays selected, wherever it is ranked now.
    fn replace(&mut self, explanation: Explanation, size: Size) {
        let chosen = self.rank().filter(|&rank| rank > 0).map(|rank| self.faulty_lines()[rank].source.clone());
        self.explanation = Some(explanation);
        let rank = self.faulty_lines().iter().position(|line| Some(&line.source) == chosen.as_ref());
        self.lay_out_with(rank.map(Topic::Line).or(self.topic().filter(|_| chosen.is_none())), size);
    }

    fn lay_out(&mut self, size: Size) {
        self.lay_out_with(self.topic(), size);
    }

    /// It covers all but the header and the footer, and first selects the faulty line or else the suspect.
    fn lay_out_with(&mut self, selected: Option<Topic>, size: Size) {
        let (width, most) = (size.width.min(WIDEST), size.height.saturating_sub(2));
        let room =
            PageSize { width: width.saturating_sub(3), height: (!self.is_full).then(|| most.saturating_sub(2).into()) };
        let page = self.explanation.as_ref().map(|explanation| Page::of(explanation, room));
        (self.lines, self.is_abridged) = page.map(|page| (page.lines, page.is_abridged)).unwrap_or_default();
        let preference = |line: &PageLine| match self.finding(line.topic) {
            _ if selected.is_some() && line.topic == selected => 0,
            _ if line.topic == Some(Topic::Line(0)) => 1,
            Some(finding) if finding.is_suspect() => 2,
            Some(_) => 3,
            None => 4,
        };
        let row = (0..self.lines.len()).min_by_key(|&row| preference(&self.lines[row]));
        self.list = List::new(self.lines.len());
        self.list.select(row.unwrap_or(0));
        let height = (self.lines.len().max(1) + 2).min(most.into()) as u16;
        (self.size, self.area) =
            (size, Rect { x: (size.width - width) / 2, y: 1 + (most - height) / 2, width, height });
    }

    /// Moves from entry to entry, each of which may have several lines.
    fn apply(&mut self, motion: Motion) {
        let before = self.list.selected().unwrap_or(0);
        self.list.apply(motion);
        let (now, is_start) = (self.list.selected().unwrap_or(0), |&row: &usize| self.lines[row].starts_entry());
        let ahead = (now..self.lines.len()).find(is_start).filter(|_| now > before);
        self.list.select(ahead.or_else(|| (0..self.lines.len().min(now + 1)).rfind(is_start)).unwrap_or(0));
    }

    fn source(&self) -> Option<FileLocation> {
        let explanation = self.explanation.as_ref()?;
        if let Some(line) = self.rank().and_then(|rank| self.faulty_lines().get(rank)) {
            let source = if let Some(Topic::Hop(nth)) = self.topic() { &line.path[nth].source } else { &line.source };
            return Some(FileLocation::new(&source.file, source.line));
        }
        let printed = |source: &Option<(String, u32)>, log: &Path| {
            source
                .as_ref()
                .map(|(file, line)| FileLocation { log: log.to_owned(), ..FileLocation::new(file.as_ref(), *line) })
        };
        let assigned = match self.finding(self.topic())? {
            Finding::Signal { role: SignalRole::Step(nth), .. } => {
                explanation.suspect()?.chain[*nth].source.as_ref()?
            }
            Finding::Signal { .. } => explanation.suspect()?.source.as_ref()?,
            Finding::Message { file, row, .. } => return printed(&row.source, file),
            Finding::Failure {} => {
                return explanation.run.first_error.as_ref().and_then(|it| printed(&it.source, &it.file));
            }
            _ => return None,
        };
        Some(FileLocation::new(&assigned.file, assigned.line))
    }

    fn edit_source(&self, Screen { panes, cx, .. }: &mut Screen) -> ActionResult {
        let is_signal = matches!(self.finding(self.topic()), Some(Finding::Signal { .. }));
        if is_signal && panes.get::<DivergencePane>()?.lacks_rtl(cx) {
            return divergence::ask_for_rtl(cx, show);
        }
        cx.emit(Effect::Edit(self.source().ok_or("no source line is known for this")?))
    }

    /// Opens the Source screen at the selected line's signal or message, or else at the failure.
    fn open_source(&self, Screen { cx, .. }: &mut Screen) -> ActionResult {
        let (topic, explanation) = self.topic().zip(self.explanation.as_ref()).ok_or(STILL_READING)?;
        if let Some((Topic::Hop(nth), lines)) = Some(topic).zip(explanation.lines.as_ref()) {
            let hop = &lines.path()[nth];
            cx.timeline.move_to(lines.when(hop.time).time);
            return source::open(Opening::Signal(hop.held.signal.clone()), cx);
        }
        if let Some(rank) = self.rank().filter(|_| !self.faulty_lines().is_empty()) {
            return self.open_lines(rank, cx);
        }
        let event = if let Topic::Event(nth) = topic { explanation.events.get(nth) } else { None };
        let when = event.and_then(|event| event.when).filter(|when| when.is_bare != cx.timeline.has_unit());
        let message = |text: &str, comp: &str, source: &Option<(String, u32)>, log: &Path| {
            let (text, comp, source, log) = (text.to_owned(), comp.to_owned(), source.clone(), log.to_owned());
            Opening::Message(LogMessage { text, comp, source, log, ..LogMessage::default() }.into())
        };
        let (opening, time) = match (event.map(|event| &event.finding), &explanation.run.first_error) {
            (Some(Finding::Signal { signal, .. } | Finding::Stuck { ready: signal, .. }), _) => {
                (Opening::Signal(signal.clone()), None)
            }
            (Some(Finding::Message { file, row, .. }), _) => (message(&row.text, &row.comp, &row.source, file), None),
            (Some(Finding::Wrong { bad: Some(line), .. }), _) => (message(&line.text, "", &None, &line.file), None),
            (Some(Finding::Failure {}) | None, Some(error)) => {
                let comp = error.comp.as_deref().unwrap_or_default();
                (message(&error.msg, comp, &error.source, &error.file), cx.timeline.failure)
            }
            _ => (Opening::Design, None),
        };
        if let Some(time) = when.map(|when| when.time).or(time) {
            cx.timeline.move_to(time);
        }
        source::open(opening, cx)
    }

    fn open(&self, screen: &mut Screen) -> ActionResult<AfterKey> {
        match self.rank() {
            Some(_) => self.open_source(screen).map(|()| AfterKey::Close),
            None => screen.control(|debug, panes, cx| self.follow(debug, panes, cx)),
        }
    }

    /// Goes to the selected line's pane, or copies the command that it shows.
    fn follow(&self, debug: &mut DebugScreen, panes: &mut PaneSet, cx: &mut Context) -> ActionResult<AfterKey> {
        let (topic, explanation) = self.topic().zip(self.explanation.as_ref()).ok_or(STILL_READING)?;
        cx.focus = match topic {
            Topic::Run => log::NAME,
            Topic::Bucket => buckets::NAME,
            Topic::GoodRun if explanation.causes.is_some() => divergence::NAME,
            Topic::GoodRun => compare_logs(panes, cx)?,
            Topic::Event(nth) => {
                // What an earlier drill-down narrowed the panes to could hide the evidence.
                while debug.drill_down.go_back(panes, cx)? {}
                cx.timeline.clear_mark();
                panes.close_alternates();
                go_to_event(explanation, nth, panes, cx)?
            }
            Topic::Rerun if let Some(command) = explanation.rerun() => {
                return cx.copy(&command).map(|()| AfterKey::Stay);
            }
            _ => return Err("no pane shows more of this".to_owned()),
        };
        cx.tell(format!("{} returns to the explanation", cx.key_for("explain")));
        Ok(AfterKey::Close)
    }
}

/// A log that is being followed is newer than the session's.
fn with_newest_log(panes: &mut PaneSet, cx: &Context) -> Session {
    let log = panes.get::<LogPane>().ok().and_then(|pane| pane.open_log());
    log.map_or_else(|| Session::clone(&cx.session), |log| cx.session.with_log(log))
}

fn compare_logs(panes: &mut PaneSet, cx: &mut Context) -> ActionResult<&'static str> {
    cx.session.pair().ok_or("there is no reference run")?;
    transactions::show(TransactionSource::Logs, panes, cx);
    Ok(divergence::NAME)
}

fn open_chart(curve: &str, panes: &mut PaneSet) -> ActionResult<&'static str> {
    panes.get::<MetricsPane>()?.open_chart(curve)?;
    Ok(metrics::NAME)
}

/// Returns the pane that shows the event.
fn go_to_event(
    explanation: &Explanation,
    nth: usize,
    panes: &mut PaneSet,
    cx: &mut Context,
) -> ActionResult<&'static str> {
    let event = &explanation.events[nth];
    if let Some(when) = event.when.filter(|when| when.is_bare != cx.timeline.has_unit()) {
        cx.timeline.move_to(when.time);
    }
    let mut go_to_line =
        |file: &Path, line| panes.get::<LogPane>()?.go_to_line(&(file.to_owned(), line), cx).map(|()| log::NAME);
    let signal = match &event.finding {
        Finding::Signal { signal, .. } | Finding::Stuck { ready: signal, .. } => Some(signal),
        Finding::Drift => explanation.suspect().map(|suspect| &suspect.signal),
        Finding::Wrong { .. } => return compare_logs(panes, cx),
        Finding::Stall { .. } => return traces::show(panes, cx).map(|()| metrics::NAME),
        Finding::ChangePoint { name } | Finding::Stop { stuck_queue: Some(name) } => return open_chart(name, panes),
        Finding::Stop { stuck_queue: None } => {
            return open_chart(&explanation.curves.as_ref().ok_or("there are no curves")?.series[0].name, panes);
        }
        Finding::Message { file, line, .. } => return go_to_line(file, *line),
        Finding::Failure {} => {
            let error = explanation.run.first_error.as_ref().ok_or("this run has no first error")?;
            return go_to_line(&error.file, error.line);
        }
    };
    let pane = panes.get::<DivergencePane>()?;
    pane.waves().ok_or("the waveforms are not open yet")?;
    pane.leave_path();
    if let Some(name) = signal {
        pane.add_by_name(name);
    }
    Ok(divergence::NAME)
}

impl Overlay for ExplanationView {
    fn update(&mut self, Screen { panes, cx, .. }: &mut Screen) -> AfterKey {
        if let Some(result) = self.explaining.take() {
            let Some(explanation) = cx.report(result) else { return AfterKey::Close };
            self.replace(explanation, cx.size);
        }
        if let Some(result) = self.refining.take() {
            self.is_refined = true;
            if let Some(explanation) = cx.report(result) {
                self.replace(explanation, cx.size);
            }
        }
        if !self.is_refined && !self.refining.is_pending() && !self.faulty_lines().is_empty() {
            let (session, kind) = (with_newest_log(panes, cx), JobKind::shown(TITLE, "trying edits"));
            self.refining =
                cx.jobs.start(kind, move |progress| Ok(session.explain_with(SearchEffort::TryEdits, progress)?));
        }
        // The panes finish first, since one may be adding to the ignore file.
        if self.explanation.is_none() && !self.explaining.is_pending() && !panes.any(Pane::is_loading) {
            let session = with_newest_log(panes, cx);
            self.session = Arc::downgrade(&cx.session);
            self.explaining = cx.jobs.start(JobKind::QUIET, move |progress| Ok(session.explain(progress)?));
        }
        if self.size != cx.size {
            self.lay_out(cx.size);
        }
        let rest = &self.lines[self.list.selected().map_or(0, |row| row + 1)..];
        self.list.reveal_below(rest.iter().take_while(|line| !line.starts_entry()).count());
        self.list.fit(self.inner().height.into());
        AfterKey::Stay
    }

    fn press(&mut self, key: Key, screen: &mut Screen) -> ActionResult<AfterKey> {
        let Lookup::Action(action) = screen.look_up(key) else { return Ok(AfterKey::Stay) };
        match action {
            _ if let Some(motion) = Motion::of_action(action) => self.apply(motion),
            "maximise" => {
                self.is_full = !self.is_full;
                self.lay_out(screen.cx.size);
            }
            "open" => return self.open(screen),
            "faulty-lines" if let Some(rank) = self.rank() => {
                return self.open_lines(rank, &mut screen.cx).map(|()| AfterKey::Close);
            }
            "copy" => {
                screen.cx.copy(&markdown::render(self.explanation.as_ref().ok_or(STILL_READING)?))?;
                screen.cx.tell("copied the explanation as Markdown");
            }
            "copy-command" => screen.cx.copy_command(&screen.cx.session.explain_command())?,
            "edit-source" => self.edit_source(screen)?,
            "open-source" => return self.open_source(screen).map(|()| AfterKey::Close),
            "replay" | "faulty-lines" => return screen.run(action).map(|()| AfterKey::Close),
            "suspend" | "redraw" => screen.run(action)?,
            _ => return Ok(AfterKey::Close),
        }
        Ok(AfterKey::Stay)
    }

    /// A click selects an entry, and a second click follows it.
    fn point(&mut self, event: MouseEvent, screen: &mut Screen) -> ActionResult<AfterKey> {
        let (inner, at) = (self.inner(), Position::new(event.column, event.row));
        match event.kind {
            MouseEventKind::ScrollUp => self.apply(Motion::Up),
            MouseEventKind::ScrollDown => self.apply(Motion::Down),
            MouseEventKind::Down(_) if !self.area.contains(at) => return Ok(AfterKey::Close),
            MouseEventKind::Down(_) if inner.contains(at) => {
                let clicked = self.list.visible().nth(usize::from(at.y - inner.y));
                let clicked = clicked.filter(|&row| self.lines[row].topic.is_some());
                match clicked.and_then(|row| self.lines[..=row].iter().rposition(PageLine::starts_entry)) {
                    Some(row) if self.list.selected() != Some(row) => self.list.select(row),
                    Some(_) => return self.open(screen),
                    None => {}
                }
            }
            _ => {}
        }
        Ok(AfterKey::Stay)
    }

    fn closed(mut self: Box<Self>, screen: &mut Screen) {
        self.explaining.cancel();
        self.refining.cancel();
        screen.control(|debug: &mut DebugScreen, _, _| Ok(debug.explanation.replace(self))).ok();
    }

    fn draw(&self, frame: &mut Buffer, cx: &Context) {
        let activity = cx.jobs.activity(TITLE).map(|activity| format!(" · {activity}")).unwrap_or_default();
        draw_box(frame, cx.theme(), self.area, &format!("{TITLE}{activity}"));
        if self.explanation.is_none() {
            LineWriter::new(frame, cx.theme(), self.inner()).skip(1).put("reading the evidence…", Role::Warning);
        }
        for (row, area) in self.list.visible().zip(self.inner().rows()) {
            let line = &self.lines[row];
            let role = match (line.topic, self.finding(line.topic)) {
                (_, Some(Finding::Failure {})) => Role::Error,
                (Some(Topic::Answer | Topic::Line(0)), _) => Role::Differs,
                (Some(Topic::Fix), _) => Role::Good,
                (_, Some(Finding::Signal { role: SignalRole::Suspect, .. } | Finding::Wrong { .. })) => Role::Differs,
                (
                    _,
                    Some(
                        Finding::Stall { .. }
                        | Finding::Stop { .. }
                        | Finding::Stuck { .. }
                        | Finding::ChangePoint { .. },
                    ),
                )
                | (_, Some(Finding::Message { why: Relevance::Warning, .. }))
                | (Some(Topic::Missing | Topic::Caveat | Topic::Inconclusive), _) => Role::Warning,
                (_, Some(_)) => Role::Component,
                (Some(Topic::RuledOut), _) => Role::Pass,
                _ => Role::Key,
            };
            let mut out = LineWriter::new(frame, cx.theme(), area);
            out.mark_selection((self.list.selected() == Some(row)).then_some(Role::Selected));
            let text_role = if line.is_detail { Role::Faint } else { Role::Text };
            out.put(&line.time, Role::Faint).put(&line.label, role).put(&line.text, text_role);
        }
        let size = if self.is_full { Some("fit") } else { self.is_abridged.then_some("everything") };
        let mut hints = vec![("open", "go there"), ("open-source", "trace"), ("back", "close")];
        hints.extend(size.map(|label| ("maximise", label)));
        hints.extend([("edit-source", "source"), ("copy", "copy as Markdown")]);
        draw_footer(frame, cx, Footer::Hints(hints));
    }
}
