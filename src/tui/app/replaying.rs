//! What each action does on the Replay screen, and what becomes of its jobs' results.

use super::asking::Question;
use super::prompt::Purpose;
use super::screens::{Landing, Standing};
use super::{App, Effect};
use crate::base::text::counted;
use crate::replay::{Link, Matched, Port};
use crate::rtl::DesignOptions;
use crate::session::Side;
use crate::session::planning::{self, IfChanged, Ticked};
use crate::tui::action::Action;
use crate::tui::editor::Place;
use crate::tui::jobs::{Jobs, Slot};
use crate::tui::panes::{Pane, PaneId};
use crate::tui::replay::{Edit, Editor, News, window};
use crate::tui::widgets::list::Motion;
use crate::wave::SignalId;

const SIMULATING: [Slot; 2] = [Slot::Simulation, Slot::Shrinking];
const STILL_READING: &str = "the recording is still being read";

impl App {
    pub(super) fn editing(&mut self) -> Result<(&mut Editor, &mut Jobs), String> {
        Ok((self.editor.as_deref_mut().ok_or(STILL_READING)?, &mut self.jobs))
    }

    /// The key that asks for `action`, or else its name in the palette.
    pub(super) fn key_for(&self, action: Action) -> String {
        let name = || crate::tui::specs().find(|spec| spec.action == action).map(|spec| format!(":{}", spec.name));
        self.preferences.keymap.keys(self.focus, action).into_iter().next().or_else(name).unwrap_or_default()
    }

    pub(super) fn try_on_replay(&mut self, action: Action) -> Result<Option<Effect>, String> {
        let cursor = self.timeline.cursor();
        match action {
            Action::Plan(edit) => return self.try_edit(edit),
            Action::Open => return self.try_edit(Edit::opening(self.focus)),
            Action::Mark => return self.try_edit(Edit::Mark),
            Action::Search if self.focus == PaneId::Signals => return self.try_edit(Edit::Find),
            Action::Leave => self.leave_on_replay()?,
            Action::StopLoading => self.stop_on_replay(),
            Action::Edge(direction) => {
                let time = self.editing()?.0.chain.edge(cursor, direction)?;
                self.go_to(time);
            }
            Action::GoToFailure => self.go_to(self.timeline.failure.ok_or("no failure is known")?),
            Action::EditLog => {
                let trial = self.editing()?.0.outcome.trial.as_ref().ok_or("no replay has run yet")?;
                let (file, line) = (
                    trial.replayed.log.clone(),
                    trial.replayed.verdict.first_error.as_ref().and_then(|error| error.line).unwrap_or(1),
                );
                return Ok(Some(Effect::Edit(Place { file, line, log: ".".into() })));
            }
            _ if action.suits(self.focus) => return self.try_action(action),
            _ => return Err("that acts on the main screen".to_owned()),
        }
        Ok(None)
    }

    fn try_edit(&mut self, edit: Edit) -> Result<Option<Effect>, String> {
        let (editor, jobs) = self.editing()?;
        match edit {
            Edit::Run(_) | Edit::Shrink | Edit::NameDesign | Edit::ChooseInstance
                if jobs.is_any_running(&SIMULATING) =>
            {
                return Err(format!("a replay is running; {} stops it", self.key_for(Action::StopLoading)));
            }
            Edit::Run(_) | Edit::Shrink if !editor.sheet.plan.design.names_rtl() => {
                self.ask(Question::Design)?;
                self.tell("a replay needs the RTL; saving and exporting work without it");
            }
            Edit::Run(simulator) => {
                let judging = self.request.triage.clone();
                let (editor, jobs) = self.editing()?;
                editor.run(simulator, judging, jobs);
                self.focus = PaneId::Outcome;
            }
            Edit::Shrink => self.ask(Question::GoodBuild)?,
            Edit::Save | Edit::SaveAndQuit => {
                match editor.file.clone() {
                    Some(file) => editor.save(file, IfChanged::Refuse, jobs)?,
                    None => self.ask(Question::PlanFile)?,
                }
                self.editing()?.0.quits_when_saved = edit == Edit::SaveAndQuit;
            }
            Edit::DiscardAndQuit => {
                editor.give_up_edits();
                editor.is_awaited = false;
                return Ok(Some(Effect::Quit));
            }
            Edit::Stay => editor.quits_when_saved = false,
            Edit::SaveAs => self.ask(Question::PlanFile)?,
            Edit::Export => self.ask(Question::Testbench)?,
            Edit::NameDesign => self.ask(Question::Design)?,
            Edit::NameFolder => self.ask(Question::Folder)?,
            Edit::Undo => editor.undo(jobs)?,
            Edit::Compare => self.compare()?,

            Edit::Find => {
                self.focus = PaneId::Signals;
                self.ask(Question::Signals)?;
            }
            Edit::Tick if jobs.is_running(Slot::Picker) => return Err("the list is still changing".to_owned()),
            Edit::Tick => {
                let signals = editor.signals.selected_signals()?;
                editor.signals.list_mut().apply(Motion::Down);
                self.tick(&signals)?;
            }
            Edit::TickAll => {
                let signals = editor.signals.listed_signals();
                self.tick(&signals)?;
            }
            Edit::EnterScope => editor.signals.enter()?,
            Edit::ChooseInstance => {
                // Parameters belong to the module that they were given for.
                let params = if editor.design.module.is_some() { Vec::new() } else { editor.design.params.clone() };
                let dut = Some(editor.signals.selected_scope()?);
                let design = DesignOptions { dut, module: None, params, ..editor.design.clone() };
                editor.typed_design = None;
                editor.infer(|| Ok(design), jobs);
            }

            Edit::ChooseRole => self.choose_role()?,
            Edit::ChooseTiming => self.choose_timing()?,
            Edit::ConfirmRole => {
                let role = editor.roles.role(&editor.sheet.plan.ports[editor.roles.selected()?]).0;
                self.try_edit(Edit::SetRole(role))?;
                self.pane_mut(PaneId::Roles).list_mut().apply(Motion::Down);
            }
            Edit::SetRole(role) => {
                let review = editor.sheet.review.clone();
                self.change_input(|port| planning::set_role(port, role, review.hints.get(&port.name)))?;
            }
            Edit::SetTiming(None) => {
                self.change_input(|port| (port.timing, port.first_edge, port.retimed) = (None, None, false))?
            }
            Edit::SetTiming(timing) => self.change_input(|port| (port.timing, port.retimed) = (timing, false))?,
            Edit::SetFirstEdge(is_edge) => {
                self.change_input(|port| (port.first_edge, port.retimed) = (Some(is_edge), false))?
            }

            Edit::MapSignal => {
                let (waves, row) = (editor.sheet.waves.clone(), editor.mapping.selected()?);
                let name = editor.sheet.plan.ports[row].name.clone();
                self.open_prompt_with(Purpose::Signal(waves), &name);
                self.select_typed();
            }
            Edit::Drive => {
                let row = editor.mapping.selected()?;
                editor.change(jobs, |plan| planning::toggle_drive(plan, row))?;
            }
            Edit::Hold => self.ask(Question::Hold)?,
            Edit::Target => self.ask(Question::Target)?,
            Edit::Declare => self.ask(Question::Declaration)?,
            Edit::RemovePort => {
                let row = editor.mapping.selected()?;
                editor.set(jobs, |plan| _ = plan.ports.remove(row));
            }
            Edit::NextFault => {
                editor.mapping.go_to_fault(editor.mapping.selected()? + 1)?;
                self.focus = PaneId::Mapping;
            }

            Edit::Mark => {
                self.timeline.mark();
                self.focus = PaneId::Chain;
            }
            Edit::AddLink => self.ask(Question::NewLink)?,
            Edit::ChangeLink if editor.chain.selected_link().is_err() => self.ask(Question::NewLink)?,
            Edit::ChangeLink => self.ask(Question::Link)?,
            Edit::RemoveLink => {
                let link = editor.chain.selected_link()?;
                editor.set(jobs, |plan| _ = plan.chain.remove(link));
                editor.chain.list_mut().select(link.min(editor.sheet.plan.chain.len().saturating_sub(1)));
            }
            Edit::MoveLink(direction) => {
                let link = editor.chain.selected_link()?;
                let place = (direction.shift(link as u128, 1) as usize).min(editor.sheet.plan.chain.len() - 1);
                editor.set(jobs, |plan| plan.chain.swap(link, place));
                editor.chain.list_mut().select(place);
            }
        }
        Ok(None)
    }

    /// The one that is selected in Roles.
    fn change_input(&mut self, edit: impl FnOnce(&mut Port)) -> Result<(), String> {
        let (editor, jobs) = self.editing()?;
        let row = editor.roles.selected()?;
        editor.set(jobs, |plan| edit(&mut plan.ports[row]));
        Ok(())
    }

    /// The port that is selected in Mapping gets it.
    pub(super) fn map_signal(&mut self, signal: SignalId) -> Result<(), String> {
        let (editor, jobs) = self.editing()?;
        let (row, name) = (editor.mapping.selected()?, Some(editor.sheet.wave().name(signal)));
        editor.set(jobs, |plan| {
            let port = &mut plan.ports[row];
            port.matched = if port.recorded == name { port.matched } else { Matched::User };
            (port.recorded, port.hold) = (name, None);
        });
        Ok(())
    }

    fn tick(&mut self, signals: &[SignalId]) -> Result<(), String> {
        let (editor, jobs) = self.editing()?;
        let waves = editor.sheet.waves.clone();
        let message = match editor.change(jobs, |plan| planning::tick(plan, waves.wave(Side::Bad), signals))? {
            _ if signals.len() == 1 => return Ok(()),
            Ticked::On { count, passed_over: 0 } => format!("ticked {}", counted(count, "signal")),
            Ticked::On { count, passed_over } => {
                format!("ticked {}; no input of the design: {passed_over}", counted(count, "signal"))
            }
            Ticked::Off(count) => format!("unticked {}", counted(count, "signal")),
        };
        self.tell(message);
        Ok(())
    }

    fn compare(&mut self) -> Result<(), String> {
        let back = self.key_for(Action::Leave);
        let outcome = &self.editor.as_ref().ok_or(STILL_READING)?.outcome;
        let (trial, departure) = (outcome.trial.as_ref().ok_or("no replay has run yet")?, outcome.departure());
        let part = trial.part(departure).ok_or("no part of this replay comes from the recording")?;
        let shift = match part.recorded.as_ref().map_or(part.start, |recorded| recorded.start) {
            recorded if recorded > part.start => format!(" -{}", recorded.saturating_sub(part.start)),
            recorded if recorded < part.start => format!(" +{}", part.start.saturating_sub(recorded)),
            _ => String::new(),
        };
        let landing = Landing {
            legend: format!("good: recording{shift} · bad: replay"),
            signal: departure.map(|first| format!("{}.{}", trial.dut, first.port)),
            time: departure.map_or(part.start, |first| first.time),
        };
        self.open_comparison(trial.comparison(part), landing);
        self.tell(format!("times are those of the replay; {back} goes back"));
        Ok(())
    }

    /// Undoes one thing, and with none left goes back to the main screen.
    fn leave_on_replay(&mut self) -> Result<(), String> {
        let is_undone = self.timeline.clear_mark()
            || self.focus == PaneId::Signals
                && self.editor.as_mut().is_some_and(|editor| editor.signals.clear_search())
            || std::mem::take(&mut self.maximised);
        (is_undone || self.go_back()).then_some(()).ok_or_else(|| format!("{} quits", self.key_for(Action::Quit)))
    }

    /// A simulation is waited for, so that the next does not start in the same folder while it ends.
    fn stop_on_replay(&mut self) {
        self.jobs.cancel(Slot::Picker);
        [Slot::Inference, Slot::Export].into_iter().chain(SIMULATING).for_each(|slot| self.jobs.interrupt(slot));
    }

    /// The window that was marked on the main screen becomes the fragment.
    pub(super) fn take_over_window(&mut self) {
        if let Some(editor) = &self.editor {
            let waves = editor.sheet.waves.clone();
            self.cover(waves.scale().time(waves.end(Side::Bad)), waves.timescale());
            self.take_window(Editor::hand_over);
        }
    }

    fn take_window(&mut self, take: fn(&mut Editor, Link, &mut Jobs) -> Result<(), String>) {
        let marked = self.timeline.window().filter(|_| !self.timeline.is_marking());
        let Some((editor, marked)) = self.editor.as_mut().zip(marked) else { return };
        self.timeline.clear_mark();
        self.focus = PaneId::Chain;
        if let Err(problem) = take(editor, window(*marked.start(), *marked.end()), &mut self.jobs) {
            self.tell(problem);
        }
    }

    /// A window joins the chain as soon as it has both ends, however it was marked.
    pub(super) fn settle_editor(&mut self) {
        self.take_window(Editor::add_link);
        self.editor.iter_mut().for_each(|editor| editor.outcome.fit(self.size.width));
    }

    pub(super) fn take_in_news(&mut self, news: News) {
        let Some(editor) = &mut self.editor else {
            if let News::Opened(editor) = news {
                self.show_editor(editor);
            }
            return;
        };
        match news {
            News::Opened(_) => {}
            News::Inferred(inferred) => {
                editor.inferred(inferred, &mut self.jobs);
                let inputs = counted(editor.sheet.plan.driven().count(), "input");
                self.message =
                    Some(format!("inferred {inputs}; {} undoes that", self.key_for(Action::Plan(Edit::Undo))));
            }
            News::Reviewed(review) => editor.reviewed(review),
            News::Saved(saved) => self.message = Some(editor.saved(saved)),
            News::Ran(trial) => editor.ran(*trial, &mut self.jobs),
            News::Shrunk(shrinking) => editor.shrunk(&shrinking, &mut self.jobs),
        }
    }

    /// The focus goes to what most needs a look.
    fn show_editor(&mut self, editor: Box<Editor>) {
        let plan = &editor.sheet.plan;
        let is_unsure = plan.driven().next().is_none() || plan.ports.iter().any(|port| port.matched == Matched::Guess);
        let (has_faults, lacks_rtl) = (editor.sheet.review.fault_count() > 0, editor.lacks_rtl());
        self.editor.insert(editor).is_awaited = self.standing == Standing::First;
        self.focus = if is_unsure { PaneId::Signals } else { PaneId::Chain };
        self.take_over_window();
        if has_faults {
            self.focus = PaneId::Mapping;
        } else if lacks_rtl {
            self.message = Some(format!("no RTL is named; {} names it", self.key_for(Action::Plan(Edit::NameDesign))));
        }
        if self.offer_lost_edits() {
            self.message = None;
        }
    }

    pub(super) fn give_up_on_replay(&mut self, slot: Slot, why: String) {
        self.editor.iter_mut().for_each(|editor| editor.quits_when_saved &= slot != Slot::Save);
        match (slot, &mut self.editor) {
            (Slot::Simulation | Slot::Shrinking, Some(editor)) => editor.failed("no verdict", &why),
            (Slot::Inference, Some(editor)) => {
                editor.failed("the design is unchanged", &why);
                self.focus = PaneId::Outcome;
            }
            _ => self.message = Some(why.replace('\n', "; ")),
        }
    }
}
