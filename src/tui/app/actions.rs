//! What each action does.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::choices::{Choice, Outcome};
use super::popup::Popup;
use super::prompt::Purpose;
use super::{App, Effect, Overlay};
use crate::portable::text::printable;
use crate::portable::time::Time;
use crate::tui::action::Action;
use crate::tui::panes::PaneId;
use crate::tui::panes::traces::Traces;
use crate::tui::panes::transactions::Transactions;
use crate::tui::timeline::{Direction, Timeline};

const LEAP_COLUMNS: u128 = 10;

impl App {
    pub(super) fn act(&mut self, action: Action) -> Option<Effect> {
        let tried = if self.focus.is_on_replay() { self.try_on_replay(action) } else { self.try_action(action) };
        tried.unwrap_or_else(|message| {
            self.tell(message);
            None
        })
    }

    /// The error is a message for the user.
    pub(super) fn try_action(&mut self, action: Action) -> Result<Option<Effect>, String> {
        let (cursor, columns) = (self.timeline.cursor(), self.columns().plot);
        match action {
            Action::Quit => return Ok(Some(Effect::Quit)),
            Action::Suspend => return Ok(Some(Effect::Suspend)),
            Action::Redraw => return Ok(Some(Effect::Redraw)),
            Action::ToggleMouse => return Ok(Some(Effect::ToggleMouse)),
            Action::EditSource if self.focus == PaneId::Divergence && self.transactions.is_none() => {
                return Ok(Some(Effect::Edit(self.divergence.source_place()?)));
            }
            Action::EditSource => return Ok(Some(Effect::Edit(self.log.source_place()?))),
            Action::EditLog => return Ok(Some(Effect::Edit(self.log.own_place()?))),
            Action::Copy => return Ok(Some(self.copy(self.pane(self.focus).text(self.selected_row()?)))),
            Action::CopyCommand => return Ok(Some(self.copy(self.command_line()?))),

            Action::CopyRerun => return Ok(Some(self.copy(self.buckets.rerun_command()?))),
            Action::EditRules => self.edit_rules()?,
            Action::Proposals => self.choose_proposal()?,
            Action::Merge => self.choose_merge()?,
            Action::Unmerge => self.unmerge()?,
            Action::Assign => self.ask_owner()?,
            Action::Undo => self.undo()?,

            Action::Help => self.overlay = Some(Overlay::Popup(Popup::help(&self.preferences.keymap, self.focus))),
            Action::Details => self.show_details()?,
            Action::Command => {
                self.open_prompt(Purpose::Command(super::choices::commands(&self.preferences.keymap, self.focus)))
            }
            Action::Search => self.open_prompt(Purpose::Search),
            Action::Filter => self.open_prompt(Purpose::Filter),
            Action::AddSignal => {
                self.open_prompt(Purpose::Signal(self.divergence.waves().ok_or("no waveform is open")?.clone()))
            }

            Action::CyclePane(direction) => self.cycle_pane(direction),
            Action::Focus(pane) if self.panes().contains(&pane) => self.focus = pane,
            Action::Focus(pane) => return Err(format!("{pane:?} is not on this screen")),
            Action::Maximise => self.maximised = !self.maximised,
            Action::Move(motion) => {
                self.pane_mut(self.focus).list_mut().apply(motion);
                self.selection_moved(self.focus);
            }
            Action::Open => self.open_row()?,
            Action::Leave => self.leave(),
            Action::Match(direction) => self.go_to_match(direction)?,

            Action::Explain => self.explain()?,
            Action::Pivot => self.pivot()?,
            Action::TurnFace => self.turn_face()?,
            Action::Story(_) | Action::ToggleOrder | Action::Dismiss | Action::Radix | Action::RemoveSignal
                if self.transactions.is_some() =>
            {
                return Err("this acts on signals; back returns to them".to_owned());
            }
            Action::Story(direction) => {
                self.divergence.walk_story(direction)?;
                self.focus = PaneId::Divergence;
                self.selection_moved(PaneId::Divergence);
            }
            Action::ToggleOrder => {
                let order = self.divergence.toggle_order(&mut self.jobs)?;
                self.tell(order);
            }
            Action::Dismiss => {
                let file = self.divergence.dismiss(&mut self.jobs)?;
                self.tell(format!("dismissed into {}; --ignore-file reads it next time", file.display()));
                self.request.waves.ranking.ignore_file = Some(file);
                self.forget_explanation();
            }
            Action::Radix => {
                let radix = self.divergence.cycle_radix()?;
                self.tell(radix.to_string());
            }
            Action::IgnoreTime => {
                self.transactions.as_mut().ok_or("no transactions are compared")?.toggle_time(&mut self.jobs)
            }
            Action::Export(viewer) => self.divergence.export(viewer, cursor, &mut self.jobs)?,
            Action::CopyTwinReruns => return Ok(Some(self.copy_reruns()?)),
            Action::Replay => self.open_replay()?,
            Action::Plan(_) => return Err("that acts on the Replay screen".to_owned()),

            Action::Step(direction) => self.scrub(|timeline| timeline.step(direction, 1, columns)),
            Action::Leap(direction) => self.scrub(|timeline| timeline.step(direction, LEAP_COLUMNS, columns)),
            Action::Edge(direction) if self.focus == PaneId::Metrics && self.traces.is_none() => {
                self.go_to(self.metrics.sample(cursor, direction)?)
            }
            Action::Edge(direction) => self.go_to(self.divergence.edge(cursor, direction)?),
            Action::Difference(direction) if self.transactions.is_some() => {
                self.transactions.iter_mut().try_for_each(|face| face.go_to_wrong(direction))?;
                self.selection_moved(PaneId::Divergence);
            }
            Action::Difference(direction) => self.go_to(self.divergence.interval_start(cursor, direction)?),
            Action::SignalToPart(direction) => {
                let time = self.divergence.signal_to_part(cursor, direction)?;
                self.go_to(time);
            }
            Action::Error(direction) => {
                self.log.go_to_error(direction)?;
                self.selection_moved(PaneId::Log);
            }
            Action::GoToFailure => {
                self.go_to(self.timeline.failure.unwrap_or(cursor));
                self.log.go_to_failure()?;
            }
            Action::ZoomIn => self.timeline.zoom_in(),
            Action::ZoomOut => self.timeline.zoom_out(),
            Action::ZoomToFit => self.scrub(|timeline| timeline.zoom_to_fit()),
            Action::Pan(direction) => self.scrub(|timeline| timeline.pan(direction)),
            Action::Mark => {
                self.timeline.mark();
                if !self.timeline.is_marking() && self.divergence.waves().is_some() && self.landing.is_none() {
                    self.tell(format!("{} replays this window", self.key_for(Action::Replay)));
                }
            }
            Action::ClearMark => drop(self.timeline.clear_mark()),

            Action::Severity => self.log.cycle_severity(&mut self.jobs),
            Action::ScrollSideways(direction) => self.log.scroll_sideways(direction),
            Action::RawLines => self.log.toggle_raw(),
            Action::NextFile => self.log.next_file(&mut self.jobs)?,
            Action::FoldRepeats => self.log.toggle_folding(&mut self.jobs),
            Action::ShowFields => self.log.toggle_fields(),
            Action::Transaction => {
                let id = self.log.selected_transaction().ok_or("this message names no transaction")?;
                self.log.show_transaction(&id, &mut self.jobs);
            }
            Action::FollowGrowth if self.log.is_live() => self.log.stop_live(&mut self.jobs),
            Action::FollowGrowth => {
                self.log.go_live();
                self.selection_moved(PaneId::Log);
            }
            Action::Bookmark => self.log.toggle_bookmark()?,
            Action::ListBookmarks => self.list_bookmarks()?,
            Action::NextBookmark(direction) => {
                self.log.go_to_bookmark(direction)?;
                self.selection_moved(PaneId::Log);
            }
            Action::GoToBookmark(nth) => {
                self.log.go_to_listed_bookmark(nth)?;
                self.selection_moved(PaneId::Log);
            }
            Action::RemoveSignal => self.divergence.remove_selected(),
            Action::Reload => self.read_subject(),
            Action::StopLoading => self.stop_loading(),
        }
        Ok(None)
    }

    /// Moves the cursor in some way, and lets the log follow.
    pub(super) fn scrub(&mut self, movement: impl FnOnce(&mut Timeline)) {
        let before = self.timeline.cursor();
        movement(&mut self.timeline);
        let cursor = self.timeline.cursor();
        if cursor != before && self.log_shares_clock() {
            self.log.follow(cursor);
        }
        self.transactions.iter_mut().filter(|_| cursor != before).for_each(|face| face.follow(cursor));
    }

    pub(super) fn go_to(&mut self, time: Time) {
        self.scrub(|timeline| timeline.move_to(time));
    }

    /// Bare numbers cannot be lined up with times that have a unit.
    pub(super) fn log_shares_clock(&self) -> bool {
        self.log.has_unit() == Some(self.timeline.has_unit())
    }

    pub(super) fn selection_moved(&mut self, pane: PaneId) {
        match pane {
            PaneId::Buckets => self.show_selected_run(),
            PaneId::Log => {
                if let Some(time) = self.log.selected_time().filter(|_| self.log_shares_clock()) {
                    self.timeline.move_to(time);
                }
            }
            PaneId::Metrics => {
                self.traces.as_ref().and_then(Traces::selected_time).into_iter().for_each(|time| self.go_to(time))
            }
            PaneId::Divergence => {
                let time =
                    self.transactions.as_ref().map_or_else(|| self.divergence.step_time(), Transactions::selected_time);
                // Set aside, since following the cursor would move its selection.
                let face = self.transactions.take();
                time.into_iter().for_each(|time| self.go_to(time));
                self.transactions = face;
            }
            _ => {}
        }
    }

    fn selected_row(&self) -> Result<usize, String> {
        Ok(self.pane(self.focus).list().selected().ok_or("this pane is empty")?)
    }

    /// Passes over panes that have nothing to show.
    fn cycle_pane(&mut self, direction: Direction) {
        let panes = self.panes();
        let step = if direction == Direction::Forward { 1 } else { panes.len() - 1 };
        let here = panes.iter().position(|&id| id == self.focus).unwrap_or(0);
        let mut others = (1..panes.len()).map(|turn| panes[(here + turn * step) % panes.len()]);
        let in_use = |&id: &PaneId| match self.pane(id) {
            pane if id.is_on_replay() => pane.list().len() > 0,
            pane => pane.command(&self.timeline).is_some() || self.jobs.activity(id).is_some(),
        };
        self.focus = others.find(in_use).unwrap_or(self.focus);
    }

    fn open_row(&mut self) -> Result<(), String> {
        match self.focus {
            PaneId::Buckets if self.buckets.enter() => self.show_selected_run(),
            PaneId::Buckets if self.buckets.selected_run().is_some() => self.focus = PaneId::Log,
            PaneId::Metrics
                if self.traces.as_mut().map_or_else(|| self.metrics.toggle_chart(), Traces::toggle_open) => {}
            PaneId::Divergence if self.transactions.is_none() && self.divergence.toggle_open() => {}
            _ => self.show_details()?,
        }
        Ok(())
    }

    /// Undoes one thing, the most recent kind first.
    fn leave(&mut self) {
        if self.timeline.is_marking() {
            self.timeline.clear_mark();
        } else if self.search.take().is_some() {
            self.log.clear_search(&mut self.jobs);
        } else if self.maximised {
            self.maximised = false;
        } else if self.focus == PaneId::Buckets {
            self.buckets.leave();
        } else if !(self.divergence.leave_story()
            || self.retrace()
            || self.leave_face()
            || self.log.clear_filter(&mut self.jobs)
            || self.timeline.clear_mark()
            || self.go_back())
            && self.buckets.selected_run().is_some()
        {
            self.focus = PaneId::Buckets;
        }
    }

    fn list_bookmarks(&mut self) -> Result<(), String> {
        let choice = |(nth, (line, text)): (usize, (u64, String))| Choice {
            columns: [line.to_string(), String::new(), text],
            outcome: Outcome::Act(Action::GoToBookmark(nth)),
        };
        let choices: Vec<_> = self.log.bookmark_list().into_iter().enumerate().map(choice).collect();
        choices.first().ok_or("no line is bookmarked")?;
        self.open_prompt(Purpose::Choose("Bookmarks".to_owned(), choices));
        Ok(())
    }

    fn show_details(&mut self) -> Result<(), String> {
        let facts = self.pane(self.focus).details(self.selected_row()?, &self.timeline);
        self.overlay = Some(Overlay::Popup(Popup::facts(facts)));
        Ok(())
    }

    /// Goes round at either end.
    pub(super) fn go_to_match(&mut self, direction: Direction) -> Result<(), String> {
        let pattern = self.search.clone().ok_or("nothing has been searched for")?;
        if self.focus == PaneId::Log {
            self.log.go_to_match(&pattern, direction, &mut self.jobs)?;
        } else {
            let (from, pane) = (self.selected_row()?, self.pane(self.focus));
            let count = pane.list().len();
            let mut rows =
                (1..=count).map(|turn| direction.shift((from + count) as u128, turn as u128) as usize % count);
            let row = rows.find(|&row| pattern.is_match(pane.text(row).as_bytes()));
            self.pane_mut(self.focus).list_mut().jump_to(row.ok_or(format!("no row matches {pattern}"))?);
        }
        self.selection_moved(self.focus);
        Ok(())
    }

    /// The clipboard usually ends up in a shell, so it gets no control characters either.
    pub(super) fn copy(&mut self, text: String) -> Effect {
        let lines: Vec<_> = text.lines().map(printable).collect();
        self.tell(format!("copied: {}", lines.join(" ")));
        Effect::Copy(lines.join("\n"))
    }

    fn command_line(&self) -> Result<String, String> {
        match self.pane(self.focus).command(&self.timeline) {
            Some(words) => command_text(&words),
            None => command_text(&self.editor.as_ref().ok_or("this pane is empty")?.command()?),
        }
    }
}

pub(super) fn command_text(words: &[OsString]) -> Result<String, String> {
    let quoted = shlex::bytes::try_join(words.iter().map(|word| word.as_bytes())).map_err(|error| error.to_string())?;
    Ok(format!("dvlens {}", String::from_utf8_lossy(&quoted)))
}
