//! Saves the plan, exports its testbench, and asks before quitting would lose it.

use super::ReplayScreen;
use crate::replay::Plan;
use crate::session::planning::{IfChanged, PlanFile, save_plan};
use crate::tui::prelude::*;

pub struct SavedPlan {
    path: PathBuf,
    plan: Arc<Plan>,
    written: Option<PlanFile>,
    faults: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum AfterSaving {
    #[default]
    Stay,
    Quit,
}

/// A file that exists, other than `own`, must be entered twice.
fn ask_file(
    label: &'static str,
    own: Option<PathBuf>,
    write: impl Fn(&mut ReplayScreen, PathBuf, &mut Context) -> ActionResult + 'static,
) -> Prompt {
    let mut warned_of = None;
    Prompt::new(label, "a file", move |screen, typed| {
        let path = PathBuf::from(typed);
        if typed.is_empty() {
            return Err("type the name of a file".to_owned());
        }
        if own.as_ref() != Some(&path) && path.exists() && warned_of.replace(path.clone()).as_ref() != Some(&path) {
            return Err(format!("{typed} exists; enter again replaces it"));
        }
        screen.control(|replay, _, cx| write(replay, path, cx))
    })
}

pub fn save_as(then: AfterSaving, cx: &mut Context) -> ActionResult {
    let own = cx.editor()?.file.clone();
    let default = own.as_ref().map_or("replay.toml".into(), |file| file.display().to_string());
    let save =
        move |replay: &mut ReplayScreen, path, cx: &mut Context| replay.save_in(path, IfChanged::Replace, then, cx);
    cx.show(ask_file("save the plan as: ", own, save).with_default(&default))
}

pub fn save(then: AfterSaving, screen: &mut Screen) -> ActionResult {
    match screen.cx.editor()?.file.clone() {
        Some(file) => {
            screen.control(|replay: &mut ReplayScreen, _, cx| replay.save_in(file, IfChanged::Refuse, then, cx))
        }
        None => save_as(then, &mut screen.cx),
    }
}

pub fn export(screen: &mut Screen) -> ActionResult {
    screen.cx.editor()?;
    screen.cx.show(ask_file("write the testbench to: ", None, ReplayScreen::export_to).with_default("replay.sv"))
}

impl ReplayScreen {
    /// Saves run one at a time, because each starts from what the last one wrote.
    fn save_in(&mut self, path: PathBuf, if_changed: IfChanged, then: AfterSaving, cx: &mut Context) -> ActionResult {
        if self.saving.is_pending() {
            return Err("the last save has not ended; try again in a moment".to_owned());
        }
        let editor = cx.editor()?;
        let (open_plan, origin) = (editor.open_plan.clone(), editor.origin.clone());
        self.after_saving = then;
        self.saving = cx.jobs.start(JobKind::QUIET.on_stop(OnStop::Finish), move |_| {
            // A plan with faults is saved too, so that it can be corrected later.
            save_plan(&open_plan.plan, &path, origin.as_deref(), if_changed)?;
            let faults = open_plan.plan.validate(open_plan.wave()).err().map(|faults| faults.to_string());
            Ok(SavedPlan { written: PlanFile::read(&path), faults, path, plan: open_plan.plan })
        });
        Ok(())
    }

    fn export_to(&mut self, path: PathBuf, cx: &mut Context) -> ActionResult {
        let open_plan = cx.editor()?.open_plan.clone();
        self.exporting = cx.jobs.start(JobKind::QUIET.on_stop(OnStop::Interrupt), move |progress| {
            let names: Vec<_> =
                open_plan.export(&path, progress)?.iter().map(|file| file.display().to_string()).collect();
            let module = open_plan.plan.design.module.as_ref().map_or("; compile it with -DREPLAY_MODULE=NAME", |_| "");
            Ok(format!("wrote {}{module}", names.join(" and ")))
        });
        Ok(())
    }

    pub(super) fn take_written(&mut self, cx: &mut Context) -> ActionResult {
        if let Some(message) = self.exporting.take() {
            cx.tell(message?);
        }
        let Some(SavedPlan { path, plan, written, faults }) = self.saving.take().transpose()? else { return Ok(()) };
        let remark = faults.as_ref().map(|faults| format!(", but {}", faults.replace('\n', "; ")));
        cx.tell(format!("saved {}{}", path.display(), remark.unwrap_or_default()));
        cx.editor()?.mark_saved(path, plan, written);
        cx.editor()?.saved_without_faults = Some(faults.is_none());
        self.is_settled = true;
        if self.after_saving == AfterSaving::Quit { cx.emit(Effect::Quit) } else { Ok(()) }
    }

    pub(super) fn ask_about_plan(&mut self, cx: &mut Context) -> bool {
        // Whoever ran `replay edit` waits for a plan, so even an unchanged one is worth a question.
        let is_awaited = !cx.has_screen_below && !self.is_settled;
        let Some(editor) = cx.plan.as_ref().filter(|editor| editor.has_unsaved_edits() || is_awaited) else {
            return false;
        };
        let file = editor.file.as_ref().map_or("a file".into(), |file| file.display().to_string());
        // If a save is under way, its end answers the question.
        self.after_saving = AfterSaving::Quit;
        let discard = |replay: &mut ReplayScreen, _: &mut _, cx: &mut Context| {
            replay.is_settled = true;
            cx.editor()?.mark_clean();
            cx.emit(Effect::Quit)
        };
        let stay = |replay: &mut ReplayScreen, _: &mut _, _: &mut _| {
            replay.after_saving = AfterSaving::Stay;
            Ok(())
        };
        let choices = vec![
            Choice::new("save", "", &format!("Save it to {file}, and quit"), |screen| save(AfterSaving::Quit, screen)),
            Choice::new("discard", "", "Quit without saving", move |screen| screen.control(discard)),
            Choice::new("stay", "", "Go on editing", move |screen| screen.control(stay)),
        ];
        cx.choose("The plan is not saved", choices).is_ok()
    }
}
