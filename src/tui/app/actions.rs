//! What each action does.

use super::choices::{Choice, Outcome};
use super::popup::Popup;
use super::prompt::{Purpose, Return};
use super::{App, Effect, Overlay};
use crate::base::time::Time;
use crate::session::planning::{design_text, parse_design};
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
        let cursor = self.timeline.cursor();
        match action {
            Action::Quit => return Ok(Some(Effect::Quit)),
            Action::Suspend => return Ok(Some(Effect::Suspend)),
            Action::Redraw => return Ok(Some(Effect::Redraw)),
            Action::ToggleMouse => return Ok(Some(Effect::ToggleMouse)),
            Action::EditSource if self.focus == PaneId::Divergence && self.transactions.is_none() => {
                if self.divergence.lacks_rtl() {
                    self.ask_for_rtl(Return::ToPanes);
                    return Ok(None);
                }
                return Ok(Some(Effect::Edit(self.divergence.source_place()?)));
            }
            Action::EditSource => return Ok(Some(Effect::Edit(self.log.source_place()?))),
            Action::EditLog => return Ok(Some(Effect::Edit(self.log.own_place()?))),
            Action::Copy => return Ok(Some(self.copy(self.pane(self.focus).text(self.selected_row()?)))),
            Action::CopyCommand => return self.copy_pane_command().map(Some),

            Action::CopyRerun => return Ok(Some(self.copy(self.buckets.rerun_command()?))),
            Action::EditRules => self.edit_rules()?,
            Action::Proposals => self.choose_proposal()?,
            Action::Merge => self.choose_merge()?,
            Action::Unmerge => self.unmerge()?,
            Action::Settle => self.ask_decision()?,
            Action::Settled(decision) => self.decide(decision)?,
            Action::Assign => self.ask_owner()?,
            Action::Undo => self.undo()?,
            Action::Recover(recovery) => self.recover(recovery).map_err(|error| format!("{error:#}"))?,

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
            Action::NameRtl => self.ask_for_rtl(Return::ToPanes),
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

            Action::Step(direction) => self.scrub(|timeline| timeline.step(direction, 1)),
            Action::Leap(direction) => self.scrub(|timeline| timeline.step(direction, LEAP_COLUMNS)),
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

    pub(super) fn ask_for_rtl(&mut self, afterwards: Return) {
        let standing = design_text(&self.request.waves.ranking.design);
        self.open_prompt_with(Purpose::Rtl(afterwards), &standing);
        self.message = standing.is_empty().then(|| "name the RTL, and each suspect gets its source line".to_owned());
    }

    /// It serves every run from here on.
    pub(super) fn name_rtl(&mut self, typed: &str) -> Result<(), String> {
        self.request.waves.ranking.design = parse_design(typed)?;
        self.divergence.rank_by(self.request.waves.ranking.design.clone(), &mut self.jobs);
        self.close_idle_screens();
        self.forget_explanation();
        Ok(())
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
        } else if self.focus == PaneId::Divergence && self.transactions.is_none() {
            return self.divergence.search(pattern, direction, &mut self.jobs);
        } else {
            let (from, pane) = (self.selected_row()?, self.pane(self.focus));
            let row = direction.round(from, pane.list().len()).find(|&row| pattern.is_match(pane.text(row).as_bytes()));
            self.pane_mut(self.focus).list_mut().jump_to(row.ok_or(format!("no row matches {pattern}"))?);
        }
        self.selection_moved(self.focus);
        Ok(())
    }
}
