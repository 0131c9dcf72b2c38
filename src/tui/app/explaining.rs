//! The selected run's explanation, as a list over the panes in which each line leads to its evidence.

use std::ffi::OsString;

use crossterm::event::{MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect, Size};

use super::popup::draw_box;
use super::prompt::Return;
use super::{App, Effect, Overlay};
use crate::report::explain::markdown;
use crate::report::explain::page::{Line, Page, Room};
use crate::report::explain::words::Topic;
use crate::session::explain::{AtHand, Event, Explanation, Finding, Relevance};
use crate::tui::action::Action;
use crate::tui::editor::Place;
use crate::tui::jobs::{Loaded, Slot};
use crate::tui::panes::PaneId;
use crate::tui::panes::transactions::{Origin, Transactions};
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::list::{List, Motion};
use crate::tui::widgets::pen::Pen;

const WIDEST: u16 = 120;

/// It is kept while the run stays selected, so that the user comes back to the same line.
#[derive(Default)]
pub struct Explained {
    /// `None` until it has been worked out.
    told: Option<Box<Explanation>>,
    /// Shows everything and scrolls, in place of what fits.
    is_full: bool,
    is_abridged: bool,
    lines: Vec<Line>,
    list: List,
    screen: Size,
    area: Rect,
}

impl Explained {
    fn inner(&self) -> Rect {
        self.area.inner(Margin::new(1, 1))
    }

    fn topic(&self) -> Option<Topic> {
        self.lines.get(self.list.selected()?)?.topic
    }

    /// Takes all but the header and the hint bar.
    pub fn fit(&mut self, screen: Size) {
        if std::mem::replace(&mut self.screen, screen) != screen {
            let (width, most) = (screen.width.min(WIDEST), screen.height.saturating_sub(2));
            let height = (!self.is_full).then(|| most.saturating_sub(2).into());
            let page = self.told.as_ref().map(|told| Page::of(told, Room { width: width.saturating_sub(3), height }));
            let is_suspect = |event: &Event| matches!(event.finding, Finding::Suspect);
            let suspect = self.told.as_ref().and_then(|told| told.events.iter().position(is_suspect));
            let selected = self.topic().unwrap_or(Topic::Event(suspect.unwrap_or(0)));
            (self.lines, self.is_abridged) = page.map(|page| (page.lines, page.is_abridged)).unwrap_or_default();
            self.list = List::new(self.lines.len());
            let row =
                |wanted: &dyn Fn(Topic) -> bool| self.lines.iter().position(|line| line.topic.is_some_and(wanted));
            let row = row(&|topic| topic == selected).or_else(|| row(&|topic| matches!(topic, Topic::Event(_))));
            self.list.select(row.unwrap_or(0));
            let height = (self.lines.len().max(1) + 2).min(most.into()) as u16;
            self.area = Rect { x: (screen.width - width) / 2, y: 1 + (most - height) / 2, width, height };
        }
        let rest = &self.lines[self.list.selected().map_or(0, |row| row + 1)..];
        self.list.reveal_below(rest.iter().take_while(|line| !line.starts_entry()).count());
        self.list.fit(self.inner().height.into());
    }

    fn lay_out_again(&mut self) {
        self.screen = Size::ZERO;
    }

    /// Goes from entry to entry.
    fn apply(&mut self, motion: Motion) {
        let before = self.list.selected().unwrap_or(0);
        self.list.apply(motion);
        let (now, is_start) = (self.list.selected().unwrap_or(0), |&row: &usize| self.lines[row].starts_entry());
        let ahead = (now..self.lines.len()).find(is_start).filter(|_| now > before);
        self.list.select(ahead.or_else(|| (0..self.lines.len().min(now + 1)).rfind(is_start)).unwrap_or(0));
    }

    pub fn draw(&self, frame: &mut Buffer, theme: &Theme) {
        draw_box(frame, theme, self.area, "Explanation");
        if self.told.is_none() {
            Pen::new(frame, theme, self.inner()).skip(1).put("reading the evidence…", Role::Warning);
        }
        for (row, area) in self.list.visible().zip(self.inner().rows()) {
            let line = &self.lines[row];
            let role = match line.topic {
                Some(Topic::Event(nth)) => {
                    self.told.as_ref().map_or(Role::Text, |told| role(&told.events[nth].finding))
                }
                Some(Topic::Missing | Topic::Caveat | Topic::Inconclusive) => Role::Warning,
                Some(Topic::RuledOut) => Role::Pass,
                _ => Role::Key,
            };
            let mut pen = Pen::new(frame, theme, area);
            pen.mark_selection((self.list.selected() == Some(row)).then_some(Role::Selected));
            let text_role = if line.is_detail { Role::Faint } else { Role::Text };
            pen.put(&line.time, Role::Faint).put(&line.label, role).put(&line.text, text_role);
        }
    }

    /// The actions that the hint bar offers, with their words.
    pub fn hints(&self) -> Vec<(Action, &'static str)> {
        let size = if self.is_full { Some("fit") } else { self.is_abridged.then_some("everything") };
        let mut hints = vec![(Action::Open, "go there"), (Action::Leave, "close")];
        hints.extend(size.map(|word| (Action::Maximise, word)));
        hints.extend([(Action::EditSource, "source"), (Action::Copy, "copy as Markdown")]);
        hints
    }

    fn finding(&self) -> Option<&Finding> {
        let Topic::Event(nth) = self.topic()? else { return None };
        Some(&self.told.as_ref()?.events[nth].finding)
    }

    fn is_on_signal(&self) -> bool {
        matches!(self.finding(), Some(Finding::Suspect | Finding::Onset | Finding::Step(_)))
    }

    fn source(&self) -> Option<Place> {
        let told = self.told.as_ref()?;
        let suspect = told.causes.as_ref().and_then(|causes| causes.accused().first());
        let printed = |(file, line): &(String, u32), log: &std::path::PathBuf| Place {
            file: file.into(),
            line: (*line).into(),
            log: log.clone(),
        };
        let assigned = match self.finding()? {
            Finding::Suspect | Finding::Onset => suspect?.source.as_ref()?,
            Finding::Step(nth) => suspect?.chain[*nth].source.as_ref()?,
            Finding::Message(_, quote) => return Some(printed(quote.row.source.as_ref()?, &quote.file)),
            Finding::Failure => {
                return told
                    .run
                    .first_error
                    .as_ref()
                    .and_then(|error| Some(printed(error.source.as_ref()?, &error.file)));
            }
            _ => return None,
        };
        Some(Place { file: assigned.file.clone(), line: assigned.line.into(), log: ".".into() })
    }
}

fn role(finding: &Finding) -> Role {
    match finding {
        Finding::Failure => Role::Error,
        Finding::Suspect | Finding::Wrong(_) => Role::Differs,
        Finding::Message(Relevance::Warning, _)
        | Finding::Stall(_)
        | Finding::Stop
        | Finding::Stuck(_)
        | Finding::Bend => Role::Warning,
        Finding::Onset | Finding::Step(_) | Finding::Drift | Finding::Message(..) => Role::Component,
    }
}

impl App {
    pub(super) fn explain(&mut self) -> Result<(), String> {
        self.buckets.selected_run().ok_or("no run is selected")?;
        // A running job has more to tell each time.
        if self.explained.told.as_ref().is_some_and(|told| told.is_running()) {
            self.explained = Explained::default();
        }
        self.overlay = Some(Overlay::Explanation);
        Ok(())
    }

    /// Waits for the panes to read the log and rank the waveforms, so that neither is done twice.
    pub(super) fn request_explanation(&mut self) {
        let is_wanted = matches!(self.overlay, Some(Overlay::Explanation)) && self.explained.told.is_none();
        if !is_wanted || self.jobs.is_any_running(&[Slot::Explanation, Slot::Log, Slot::Waves, Slot::Ranking]) {
            return;
        }
        let Some((run, triage)) = self.buckets.selected_run().zip(self.buckets.triage()) else {
            return self.close_overlay();
        };
        let (run, triage, request) = (run.clone(), triage.clone(), self.request.clone());
        let at_hand =
            AtHand { named_waves: self.named_waves.clone(), waves: self.divergence.at_hand(), log: self.log.at_hand() };
        self.jobs.start(Slot::Explanation, move |progress| {
            Ok(Loaded::Explanation(Box::new(Explanation::of(triage, &run, &request, at_hand, progress)?)))
        });
    }

    pub(super) fn explained(&mut self, told: Box<Explanation>) {
        self.explained = Explained { told: Some(told), ..Explained::default() };
    }

    /// The run, its bucket or its ranking has changed. An explanation on view is made again.
    pub(super) fn forget_explanation(&mut self) {
        self.jobs.cancel(Slot::Explanation);
        self.explained = Explained::default();
    }

    pub(super) fn act_in_explanation(&mut self, action: Action) -> Result<Option<Effect>, String> {
        let told = self.explained.told.as_ref().ok_or("the evidence is still being read");
        match action {
            Action::Move(motion) => self.explained.apply(motion),
            Action::Maximise => {
                self.explained.is_full = !self.explained.is_full;
                self.explained.lay_out_again();
            }
            Action::Open => return self.follow_explanation(),
            Action::Copy => {
                let effect = self.copy(markdown::render(told?));
                self.tell("copied the explanation as Markdown");
                return Ok(Some(effect));
            }
            Action::CopyCommand => {
                let mut words = self.request.triage_command(std::slice::from_ref(&told?.run.path));
                words[0] = "explain".into();
                words.extend(self.named_waves.iter().flat_map(|waves| waves.paths()).map(OsString::from));
                words.extend(self.request.waves.policy.options().into_iter().map(OsString::from));
                words.extend(self.request.waves.ranking.arguments());
                return self.copy_command(&words).map(Some);
            }
            Action::EditSource if self.divergence.lacks_rtl() && self.explained.is_on_signal() => {
                self.ask_for_rtl(Return::ToExplanation)
            }
            Action::EditSource => {
                return Ok(Some(Effect::Edit(self.explained.source().ok_or("no source line is known for this")?)));
            }
            Action::Replay => {
                self.close_overlay();
                self.open_replay()?;
            }
            Action::Suspend | Action::Redraw => return Ok(self.act(action)),
            _ => self.close_overlay(),
        }
        Ok(None)
    }

    /// A click selects an entry, and a second one goes there.
    pub(super) fn point_in_explanation(&mut self, event: MouseEvent) {
        let (inner, at) = (self.explained.inner(), Position::new(event.column, event.row));
        match event.kind {
            MouseEventKind::ScrollUp => self.explained.apply(Motion::Up),
            MouseEventKind::ScrollDown => self.explained.apply(Motion::Down),
            MouseEventKind::Down(_) if !self.explained.area.contains(at) => self.close_overlay(),
            MouseEventKind::Down(_) if inner.contains(at) => {
                let Explained { lines, list, .. } = &mut self.explained;
                let clicked = list.visible().nth(usize::from(at.y - inner.y)).filter(|&row| lines[row].topic.is_some());
                match clicked.and_then(|row| lines[..=row].iter().rposition(Line::starts_entry)) {
                    Some(row) if list.selected() != Some(row) => list.select(row),
                    // A click cannot reach the clipboard.
                    Some(row) if lines[row].topic != Some(Topic::Rerun) => {
                        self.follow_explanation().err().into_iter().for_each(|message| self.tell(message))
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// Goes to the selected line's pane, or copies the command that it shows.
    fn follow_explanation(&mut self) -> Result<Option<Effect>, String> {
        let topic = self.explained.topic().ok_or("the evidence is still being read")?;
        let Some(told) = self.explained.told.take() else { return Ok(None) };
        let pane = match topic {
            Topic::Run => Ok(PaneId::Log),
            Topic::Bucket => Ok(PaneId::Buckets),
            Topic::GoodRun if told.causes.is_some() => Ok(PaneId::Divergence),
            Topic::GoodRun => self.show_logs_side_by_side(),
            Topic::Event(nth) => self.go_to_event(&told, nth),
            Topic::RuledOut | Topic::Inconclusive | Topic::Missing | Topic::Caveat | Topic::Rerun => {
                Err("no pane shows more of this".to_owned())
            }
        };
        let command = told.rerun().filter(|_| topic == Topic::Rerun);
        self.explained.told = Some(told);
        if let Some(command) = command {
            return Ok(Some(self.copy(command)));
        }
        self.focus = pane?;
        self.close_overlay();
        self.tell(format!("{} returns to the explanation", self.key_for(Action::Explain)));
        Ok(None)
    }

    fn show_logs_side_by_side(&mut self) -> Result<PaneId, String> {
        let pair = self.run_pair().ok_or("there is no good run")?;
        self.transactions = Some(Transactions::open(Origin::Logs(pair.into()), &mut self.jobs));
        Ok(PaneId::Divergence)
    }

    fn go_to_event(&mut self, told: &Explanation, nth: usize) -> Result<PaneId, String> {
        // What an earlier walk narrowed the panes to could hide the evidence.
        while self.retrace() {}
        self.timeline.clear_mark();
        (self.traces, self.transactions) = (None, None);
        let event = &told.events[nth];
        if let Some(when) = event.when.filter(|when| when.is_bare != self.timeline.has_unit()) {
            self.go_to(when.time);
        }
        let suspect = told.causes.as_ref().and_then(|causes| causes.accused().first());
        let signal = match &event.finding {
            Finding::Suspect | Finding::Onset | Finding::Drift => suspect.map(|suspect| &suspect.signal),
            Finding::Step(nth) => suspect.map(|suspect| &suspect.chain[*nth].signal),
            Finding::Stuck(stuck) => Some(&stuck.ready),
            Finding::Wrong(_) => return self.show_logs_side_by_side(),
            Finding::Stall(_) => return self.show_traces().map(|()| PaneId::Metrics),
            Finding::Bend | Finding::Stop => {
                let curves = told.curves.as_ref().ok_or("there are no curves")?;
                let queue = curves.stuck_queue.as_ref().filter(|_| matches!(event.finding, Finding::Stop));
                return self.metrics.chart(queue.unwrap_or(&curves.series[0].name)).map(|()| PaneId::Metrics);
            }
            Finding::Message(_, quote) => {
                return self
                    .log
                    .go_to_line(&(quote.file.clone(), quote.row.line), &mut self.jobs)
                    .map(|()| PaneId::Log);
            }
            Finding::Failure => {
                let error = told.run.first_error.as_ref().ok_or("this run has no first error")?;
                return self.log.go_to_line(&(error.file.clone(), error.line), &mut self.jobs).map(|()| PaneId::Log);
            }
        };
        let waves = self.divergence.waves().ok_or("the waveforms are not open yet")?.clone();
        self.divergence.leave_story();
        signal.and_then(|name| waves.find(name)).into_iter().for_each(|signal| self.divergence.add(signal));
        Ok(PaneId::Divergence)
    }
}
