//! The questions of the Replay screen, and what their answers do.

use std::path::PathBuf;

use super::App;
use super::choices::{Choice, Outcome};
use super::prompt::Purpose;
use crate::base::text::counted;
use crate::replay::{Matched, Port, Role, Timing};
use crate::report::replay::{link_text, word};
use crate::session::planning::{IfChanged, design_text, parse_design, parse_good_build, parse_link};
use crate::tui::action::Action;
use crate::tui::jobs::Slot;
use crate::tui::panes::PaneId;
use crate::tui::replay::Edit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Signals,
    Design,
    GoodBuild,
    PlanFile,
    Testbench,
    Folder,
    Hold,
    Target,
    Declaration,
    NewLink,
    Link,
}

impl Question {
    /// The label before the text, and what to type.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Question::Signals => ("find: ", "letters of a name, or a glob such as *.axi_*; tab ticks"),
            Question::Design => ("design: ", "rtl/*.sv  -f files.f  -I DIR  -D NAME  --module NAME  --param N=V"),
            Question::GoodBuild => ("good build: ", "how it differs: -U BUG  -D FIX  fixed.sv; empty if there is none"),
            Question::PlanFile => ("save the plan as: ", "a file"),
            Question::Testbench => ("write the testbench to: ", "a file"),
            Question::Folder => ("replay into: ", "a folder; empty for replay/ and repro/"),
            Question::Hold => ("hold at: ", "a number such as 0 or 'h1f; empty plays the recording"),
            Question::Target => ("target: ", "the testbench's signal to drive, such as tb.bus.valid"),
            Question::Declaration => ("port: ", "its name in the RTL, and its width"),
            Question::NewLink => ("add: ", "4us..5us, reset, idle 20, or random 100 seed 7"),
            Question::Link => ("link: ", "4us..5us, reset, idle 20, or random 100 seed 7"),
        }
    }
}

fn choice(name: &str, is_current: bool, description: &str, edit: Edit) -> Choice {
    let columns = [name, if is_current { " (now)" } else { "" }, description].map(str::to_owned);
    Choice { columns, outcome: Outcome::Act(Action::Plan(edit)) }
}

impl App {
    /// The prompt starts with the answer that stands.
    pub(super) fn ask(&mut self, question: Question) -> Result<(), String> {
        let editor = self.editing()?.0;
        (editor.quits_when_saved, editor.replaceable) = (false, None);
        let port = || editor.mapping.selected().map(|row| &editor.sheet.plan.ports[row]);
        let standing = match question {
            Question::Signals => editor.signals.found().map(|found| found.query().to_owned()).unwrap_or_default(),
            Question::Design => {
                let text = editor.typed_design.clone().unwrap_or_else(|| design_text(&editor.design));
                if text.is_empty() { text } else { text + " " }
            }
            Question::GoodBuild => editor.typed_good_build.clone(),
            Question::PlanFile => editor.file.as_ref().map_or("replay.toml".into(), |file| file.display().to_string()),
            Question::Testbench => "replay.sv".to_owned(),
            Question::Folder => editor.folder.as_ref().map(|folder| folder.display().to_string()).unwrap_or_default(),
            Question::Hold if !port()?.drive => return Err(format!("{} is not driven", port()?.name)),
            Question::Hold => port()?.hold.clone().unwrap_or_default(),
            Question::Target => port()?.target.clone().unwrap_or_default(),
            Question::Declaration => format!("{} {}", port()?.name, port()?.width),
            Question::NewLink => String::new(),
            Question::Link => link_text(&editor.sheet.plan.chain[editor.chain.selected_link()?]),
        };
        self.open_prompt_with(Purpose::Plan(question), &standing);
        if !matches!(question, Question::Design | Question::Target | Question::Declaration) {
            self.select_typed();
        }
        Ok(())
    }

    pub(super) fn answer(&mut self, question: Question, typed: &str) -> Result<(), String> {
        let text = Some(typed.to_owned()).filter(|text| !text.is_empty());
        let stop = self.key_for(Action::StopLoading);
        let (editor, jobs) = (self.editor.as_mut().ok_or("no plan is open")?, &mut self.jobs);
        match question {
            Question::Signals if typed.is_empty() => _ = editor.signals.clear_search(),
            Question::Signals => {}
            Question::Design => {
                editor.typed_design = text.clone();
                editor.infer(move || parse_design(&text.unwrap_or_default()), jobs);
            }
            Question::GoodBuild => {
                let advice = format!("{stop} stops the search, and keeps the best so far.");
                editor.shrink(parse_good_build(typed)?, self.request.triage.clone(), &advice, jobs);
                (editor.typed_good_build, self.focus) = (typed.to_owned(), PaneId::Outcome);
            }
            Question::PlanFile | Question::Testbench => {
                let path = PathBuf::from(text.ok_or("type the name of a file")?);
                let is_own = question == Question::PlanFile && editor.file.as_ref() == Some(&path);
                if !is_own && path.exists() && editor.replaceable.replace(path.clone()).as_ref() != Some(&path) {
                    return Err(format!("{typed} exists; enter again replaces it"));
                }
                match question {
                    Question::PlanFile => editor.save(path, IfChanged::Replace, jobs)?,
                    _ => editor.export(path, jobs),
                }
            }
            Question::Folder => editor.folder = text.map(PathBuf::from),
            Question::Hold => self.change_port(|port| {
                (port.hold, port.patches) = (text, Vec::new());
                let fits = port.hold.is_none() || port.held().is_some();
                fits.then_some(()).ok_or(format!("that is no number of {}", counted(port.width as usize, "bit")))
            })?,
            Question::Target => {
                let row = editor.mapping.selected()?;
                editor.set(jobs, |plan| plan.ports[row].target = text);
            }
            Question::Declaration => self.change_port(|port| {
                let (name, width) = typed.rsplit_once(' ').unwrap_or((typed, ""));
                let width = width.parse().map_err(|_| "type a name and a width, such as data_i 32")?;
                (port.name, port.width, port.matched) = (name.trim().to_owned(), width, Matched::User);
                Ok(())
            })?,
            Question::NewLink => {
                editor.add_link(parse_link(typed)?, jobs)?;
                self.focus = PaneId::Chain;
            }
            Question::Link => {
                let (row, link) = (editor.chain.selected_link()?, parse_link(typed)?);
                editor.set(jobs, |plan| plan.chain[row] = link);
            }
        }
        Ok(())
    }

    /// The one that is selected in Mapping.
    fn change_port(&mut self, edit: impl FnOnce(&mut Port) -> Result<(), String>) -> Result<(), String> {
        let (editor, jobs) = self.editing()?;
        let row = editor.mapping.selected()?;
        editor.change(jobs, |plan| edit(&mut plan.ports[row]))
    }

    fn selected_input(&mut self) -> Result<Port, String> {
        let editor = self.editing()?.0;
        Ok(editor.sheet.plan.ports[editor.roles.selected()?].clone())
    }

    pub(super) fn choose_role(&mut self) -> Result<(), String> {
        let port = self.selected_input()?;
        if port.width != 1 && port.role == Role::Data {
            return Err("only an input of one bit can be a clock or a reset".to_owned());
        }
        let roles = [
            (Role::Clock, "Windows are cut on its edges, and it runs in made-up cycles"),
            (Role::ResetLow, "Resets the design while it is 0"),
            (Role::ResetHigh, "Resets the design while it is 1"),
            (Role::Data, "Any other input"),
        ];
        let choices = roles.map(|(role, meaning)| choice(&word(role), port.role == role, meaning, Edit::SetRole(role)));
        self.open_prompt(Purpose::Choose(format!("Role of {}", port.name), choices.into()));
        Ok(())
    }

    pub(super) fn choose_timing(&mut self) -> Result<(), String> {
        let port = self.selected_input()?;
        let timings = [
            (None, "By its role, unless a replay finds a better one"),
            (Some(Timing::Before), "The edge at the same time finds the new value"),
            (Some(Timing::Edge), "It is that edge"),
            (Some(Timing::After), "Together with the registers that the edge clocks"),
            (Some(Timing::LateEdge), "It is a clock that those registers make"),
            (Some(Timing::Last), "After every clock"),
        ];
        let timings = timings.map(|(timing, meaning)| {
            choice(
                &timing.map_or("automatic".to_owned(), word),
                port.timing == timing,
                meaning,
                Edit::SetTiming(timing),
            )
        });
        let starts = [
            ("start-edge", true, "Its first value is an edge at time zero"),
            ("start-flat", false, "It has that value from the start"),
        ];
        let starts = starts.map(|(name, is_edge, meaning)| {
            choice(name, port.first_edge == Some(is_edge), meaning, Edit::SetFirstEdge(is_edge))
        });
        let choices = timings.into_iter().chain(starts.into_iter().filter(|_| port.width == 1)).collect();
        self.open_prompt(Purpose::Choose(format!("When {} changes", port.name), choices));
        Ok(())
    }

    /// False if quitting loses nothing.
    pub(super) fn ask_about_plan(&mut self) -> bool {
        let Some(editor) = self.editor.as_mut().filter(|editor| editor.has_unsaved_edits() || editor.is_awaited) else {
            return false;
        };
        let file = editor.file.as_ref().map_or("a file".into(), |file| file.display().to_string());
        editor.quits_when_saved = self.jobs.is_running(Slot::Save);
        let choices = vec![
            choice("save", false, &format!("Save it to {file}, and quit"), Edit::SaveAndQuit),
            choice("discard", false, "Quit without saving", Edit::DiscardAndQuit),
            choice("stay", false, "Go on editing", Edit::Stay),
        ];
        self.open_prompt(Purpose::Choose("The plan is not saved".to_owned(), choices));
        true
    }
}
