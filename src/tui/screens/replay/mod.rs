//! The Replay screen: edits a plan for replaying a recording into the design, and runs it.

mod command;
mod plan_editor;
mod saving;

use super::layout;
use crate::base::time::Stamp;
use crate::replay::{Link, MatchedBy, Plan};
use crate::rtl::DesignOptions;
use crate::session::Request;
use crate::session::planning::{Inferred, PlanFile, Review};
use crate::session::replaying::DraftPlan;
use crate::tui::panes::chain::{self, ChainPane};
use crate::tui::panes::outcome::{self, OutcomePane};
use crate::tui::panes::{mapping, roles, signals};
use crate::tui::prelude::*;
pub use command::good_arguments;
pub use plan_editor::PlanEditor;
use saving::{AfterSaving, SavedPlan};

#[rustfmt::skip]
pub const SCREEN: ScreenKind = ScreenKind {
    name: "Replay",
    keymap_section: Some("replay"),
    title: "Replay",
    panes: &[&signals::PANE, &roles::PANE, &mapping::PANE, &chain::PANE, &outcome::PANE],
    actions: &[
        action("save-plan", "Save the plan", |s| saving::save(AfterSaving::Stay, s)),
        prompting("save-plan-as", "Save the plan under another name", |s| saving::save_as(AfterSaving::Stay, &mut s.cx)),
        prompting("export-testbench", "Write a testbench that needs only the RTL", saving::export),
        prompting("name-design", "Name the RTL and its defines, and infer the plan again", |s| ask_design(&mut s.cx)),
        prompting("name-folder", "Name the folder that a replay writes into", ask_folder),
        action("undo-edit", "Undo the last change to the plan", |s| s.cx.editor()?.undo()),
        action("go-to-failure", "Go to the time of the run's first error", super::time_actions::go_to_failure),
    ],
    hints: &[("run-icarus", "run"), ("save-plan", "save")],
    arrange,
    columns: Columns::with_one_value,
    is_resumed: true,
};

pub const DESIGN_ADVICE: &str = "rtl/*.sv  -f files.f  -I DIR  -D NAME  --module NAME  --param N=V";

/// From this width on, the signals and the ports that they map to each have a half that shows whole names.
const SIDE_BY_SIDE_WIDTH: u16 = 150;
const SIGNALS_AND_MAPPING: [usize; 2] = [0, 2];

fn arrange(area: Rect, panes: &[layout::Demand]) -> Vec<Rect> {
    match area.width >= SIDE_BY_SIDE_WIDTH && layout::is_tall(area) {
        true => layout::stacked_with_pair(area, panes, SIGNALS_AND_MAPPING, area.width * 9 / 20),
        false => layout::stacked_if_tall(area, panes),
    }
}

/// What the Replay screen is opened on.
#[derive(Clone, Default)]
pub struct Opening {
    /// A recording or a plan.
    pub path: PathBuf,
    pub design: DesignOptions,
    /// Where the plan is saved, if not where it was read from.
    pub out: Option<PathBuf>,
}

#[derive(Default)]
pub struct ReplayScreen {
    /// It also brings the notes on how the plan was inferred.
    opening: Task<(PlanEditor, Vec<String>)>,
    inferring: Task<Inferred>,
    reviewing: Task<Arc<Review>>,
    /// The plan that the last review was started for.
    reviewed: Option<Arc<Plan>>,
    saving: Task<SavedPlan>,
    exporting: Task<String>,
    after_saving: AfterSaving,
    /// Whether the user has saved or discarded the plan.
    is_settled: bool,
    /// Whether a marked window would be the one from the screen below.
    is_window_from_below: bool,
}

fn reading() -> JobKind {
    JobKind::reading(signals::NAME).on_stop(OnStop::Interrupt)
}

pub fn screen(Opening { path, design, out }: Opening, preferences: Rc<Preferences>) -> Screen {
    let mut request = Request { paths: vec![path.clone()], ..Request::default() };
    request.waves.ranking.design = design.clone();
    let mut cx = Context::new(request, preferences, signals::NAME);
    let opening = cx.jobs.start(reading(), move |progress| {
        let Inferred { open_plan, from, notes } = Inferred::open(&path, &design, progress)?;
        let own_file = DraftPlan::is_plan(&path).then_some(path);
        let design = if own_file.is_some() { open_plan.plan.design.clone() } else { design };
        let mut editor = PlanEditor::new(open_plan, design, from, own_file.as_deref().and_then(PlanFile::read));
        editor.plan_in_file = editor.origin.as_ref().filter(|_| out.is_none()).map(|file| Arc::new(file.plan.clone()));
        editor.file = out.or(own_file);
        Ok((editor, notes))
    });
    Screen::new(&SCREEN, ReplayScreen { opening, ..ReplayScreen::default() }, cx)
}

pub fn ask_design(cx: &mut Context) -> ActionResult {
    let editor = cx.editor()?;
    let text = editor.typed_design.clone().unwrap_or_else(|| editor.design.line());
    let prompt = Prompt::new("design: ", DESIGN_ADVICE, |screen, typed| {
        let (text, typed) = (Some(typed.to_owned()).filter(|text| !text.is_empty()), typed.to_owned());
        screen.control(|replay: &mut ReplayScreen, panes, cx| {
            replay.infer(text, move || DesignOptions::from_line(&typed), panes, cx)
        })
    });
    cx.show(prompt.with_text(format!("{text} ").trim_start()))
}

fn ask_folder(screen: &mut Screen) -> ActionResult {
    let folder = screen.cx.editor()?.folder.clone().unwrap_or_default();
    let prompt = Prompt::new("replay into: ", "a folder; empty for replay/ and repro/", |screen, typed| {
        screen.cx.editor().map(|editor| editor.folder = (!typed.is_empty()).then(|| typed.into()))
    });
    screen.cx.show(prompt.with_default(&folder.display().to_string()))
}

fn restore_draft(screen: &mut Screen, draft: &Path) -> ActionResult {
    let (plan, editor) = (Plan::load(draft).map_err(|error| error.to_string())?, screen.cx.editor()?);
    editor.replace(plan);
    editor.design = editor.open_plan.plan.design.clone();
    Ok(())
}

fn show_notes(notes: &[String], panes: &mut PaneSet) -> ActionResult {
    panes.get().map(|outcome| *outcome = OutcomePane::of_text("not run yet", &notes.join("\n"), Role::Warning))
}

impl ReplayScreen {
    /// `design` is called in the job, because it may expand globs.
    pub fn infer(
        &mut self,
        typed: Option<String>,
        design: impl FnOnce() -> ActionResult<DesignOptions> + Send + 'static,
        panes: &mut PaneSet,
        cx: &mut Context,
    ) -> ActionResult {
        panes.get::<OutcomePane>()?.ensure_idle(cx)?;
        cx.editor()?.typed_design = typed;
        let open_plan = cx.editor()?.open_plan.clone();
        let infer = move |progress: &_| Ok(open_plan.infer(design().map_err(anyhow::Error::msg)?, progress)?);
        self.inferring = cx.jobs.start(reading(), infer);
        Ok(())
    }

    /// The focus goes to the pane that most needs the user's attention.
    fn show_plan(
        &mut self,
        editor: PlanEditor,
        notes: &[String],
        panes: &mut PaneSet,
        cx: &mut Context,
    ) -> ActionResult {
        let (plan, has_faults) = (editor.open_plan.plan.clone(), editor.open_plan.review.fault_count() > 0);
        let is_unsure =
            plan.driven().next().is_none() || plan.ports.iter().any(|port| port.matched == MatchedBy::Guess);
        let lacks_rtl = editor.lacks_rtl();
        (cx.plan, self.reviewed) = (Some(editor), Some(plan));
        panes.update(cx);
        show_notes(notes, panes)?;
        cx.focus = if is_unsure { signals::NAME } else { chain::NAME };
        let result = self.take_window(panes, cx);
        if has_faults {
            cx.focus = mapping::NAME;
        }
        if !cx.offer_draft(restore_draft, |_| Ok(())) && !has_faults && lacks_rtl {
            cx.tell(format!("no RTL is named; {} names it", cx.key_for("name-design")));
        }
        result
    }

    fn take_inferred(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        match self.inferring.take() {
            Some(Ok(inferred)) => {
                show_notes(&inferred.notes, panes)?;
                cx.editor()?.take_inferred(inferred);
                let inputs = counted(cx.editor()?.open_plan.plan.driven().count(), "input");
                cx.tell(format!("inferred {inputs}; {} undoes that", cx.key_for("undo-edit")));
            }
            Some(Err(why)) => {
                *panes.get()? = OutcomePane::of_text("the design is unchanged", &why, Role::Error);
                cx.focus = outcome::NAME;
            }
            None => {}
        }
        Ok(())
    }

    /// A window joins the chain as soon as it has both ends, however it was marked.
    fn take_window(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let waves = cx.editor()?.open_plan.waves.clone();
        cx.timeline.extend_to(waves.scale().time(waves.end(Side::Bad)), waves.timescale());
        let is_from_below = std::mem::take(&mut self.is_window_from_below);
        let Some(marked) = cx.timeline.window().filter(|_| !cx.timeline.is_marking()) else { return Ok(()) };
        let window = Link::Window { from: Stamp::Absolute(*marked.start()), to: Stamp::Absolute(*marked.end()) };
        cx.timeline.clear_mark();
        cx.focus = chain::NAME;
        let chain = panes.get::<ChainPane>()?;
        if is_from_below { chain.add_window_from_below(window, cx) } else { chain.add_link(window, cx) }
    }

    /// Checks each new state of the plan against the recording.
    fn review(&mut self, cx: &mut Context) -> ActionResult {
        let open_plan = cx.editor()?.open_plan.clone();
        if !self.reviewed.replace(open_plan.plan.clone()).is_some_and(|last| Arc::ptr_eq(&last, &open_plan.plan)) {
            let kind = JobKind::shown(mapping::NAME, "checking").on_stop(OnStop::CancelUnlessByUser);
            self.reviewing = cx.jobs.start(kind, move |progress| Ok(open_plan.reviewed(progress)?));
        }
        if let Some(review) = self.reviewing.take() {
            cx.editor()?.open_plan.review = review?;
        }
        Ok(())
    }
}

impl Controller for ReplayScreen {
    fn heading(&self, cx: &Context) -> String {
        let Some(editor) = &cx.plan else { return String::new() };
        let design = &editor.open_plan.plan.design;
        let module = design.module.as_deref().unwrap_or("design");
        let rtl = if editor.lacks_rtl() { ", no RTL" } else { "" };
        let state = if editor.has_unsaved_edits() { " · unsaved" } else { "" };
        format!("{module} at {}{rtl}{state}", design.dut.as_deref().unwrap_or("no scope"))
    }

    fn update(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        match self.opening.take() {
            Some(Ok((editor, notes))) => self.show_plan(editor, &notes, panes, cx)?,
            Some(Err(why)) => cx.navigate(Navigation::Fail(why))?,
            None => {}
        }
        if cx.plan.is_none() {
            return Ok(());
        }
        let results =
            [self.take_inferred(panes, cx), self.take_window(panes, cx), self.review(cx), self.take_written(cx)];
        results.into_iter().try_for_each(|result| result.map_err(|why| why.replace('\n', "; ")))
    }

    fn offers(&self, action: &str, _: &PaneSet, cx: &Context) -> bool {
        cx.plan.is_some() || !matches!(action, "run-icarus" | "save-plan")
    }

    fn back(&mut self, _: &mut PaneSet, cx: &mut Context) -> ActionResult {
        if cx.has_screen_below { cx.navigate(Navigation::Back) } else { Err(format!("{} quits", cx.key_for("quit"))) }
    }

    /// A replay's log is judged by the same rules as the runs below.
    fn open_over(&mut self, below: &Context, cx: &mut Context) {
        cx.request.triage.rules = below.request.triage.rules.clone();
        cx.request.triage.reading.patterns = below.request.triage.reading.patterns.clone();
        let (own, policy) = (&mut cx.request.waves.policy, &below.request.waves.policy);
        (own.clock, own.cycle) = (policy.clock.clone(), policy.cycle.clone());
        (cx.timeline, self.is_window_from_below) = (below.timeline.clone(), true);
    }

    fn ask_before_quitting(&mut self, cx: &mut Context) -> bool {
        self.ask_about_plan(cx)
    }
}
