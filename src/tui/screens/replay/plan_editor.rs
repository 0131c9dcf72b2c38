//! The plan that the Replay screen's panes show and edit, and its undo history.

use crate::replay::{Link, Plan};
use crate::rtl::DesignOptions;
use crate::session::planning::{Inferred, OpenPlan, PlanFile};
use crate::sim::Simulator;
use crate::tui::prelude::*;

/// The same default as in `dvlens replay run`.
const REPLAY_FOLDER: &str = "replay";

pub struct PlanEditor {
    pub open_plan: OpenPlan,
    /// The design as the user named it.
    pub design: DesignOptions,
    /// The same as it was typed, with its globs and any mistake.
    pub(super) typed_design: Option<String>,
    /// The options that a command would infer a plan from, and that plan.
    pub(super) inferred: Option<(DesignOptions, Arc<Plan>)>,
    undo: Vec<(Arc<Plan>, DesignOptions)>,
    /// The plan as it was opened, saved or discarded. Any other has unsaved edits.
    clean: Arc<Plan>,
    pub file: Option<PathBuf>,
    /// The plan that `file` holds, where that is known.
    pub(super) plan_in_file: Option<Arc<Plan>>,
    /// The file that the plan was read from or last saved in, for its comments.
    pub(super) origin: Option<Arc<PlanFile>>,
    /// `None` until the plan has been saved.
    pub saved_without_faults: Option<bool>,
    /// Whether the screen shows the result of a replay.
    pub has_result: bool,
    /// Where simulations write. `None` for the defaults.
    pub folder: Option<PathBuf>,
    pub typed_good_build: String,
    pub simulator: Simulator,
    /// The window that last came from the screen below.
    window_from_below: Option<Link>,
}

impl PlanEditor {
    /// `from` is given for an inferred plan, and `origin` for one that was read from a file.
    pub(super) fn new(
        open_plan: OpenPlan,
        design: DesignOptions,
        from: Option<DesignOptions>,
        origin: Option<PlanFile>,
    ) -> PlanEditor {
        PlanEditor {
            design,
            typed_design: None,
            inferred: from.map(|from| (from, open_plan.plan.clone())),
            undo: Vec::new(),
            clean: open_plan.plan.clone(),
            file: None,
            plan_in_file: None,
            origin: origin.map(Arc::new),
            saved_without_faults: None,
            has_result: false,
            folder: None,
            typed_good_build: String::new(),
            simulator: Simulator::Icarus,
            window_from_below: None,
            open_plan,
        }
    }

    /// The current sheet, if a pane's copy is out of date.
    pub fn changed_since(&self, copy: &OpenPlan) -> Option<&OpenPlan> {
        let is_same =
            Arc::ptr_eq(&self.open_plan.plan, &copy.plan) && Arc::ptr_eq(&self.open_plan.review, &copy.review);
        (!is_same).then_some(&self.open_plan)
    }

    /// A plan with targets is for a testbench, which brings its own RTL.
    pub(super) fn lacks_rtl(&self) -> bool {
        let plan = &self.open_plan.plan;
        !plan.design.names_rtl() && plan.ports.iter().all(|port| port.target.is_none())
    }

    pub fn replay_folder(&self) -> PathBuf {
        self.folder.clone().unwrap_or(REPLAY_FOLDER.into())
    }

    pub fn has_unsaved_edits(&self) -> bool {
        self.open_plan.plan != self.clean
    }

    pub fn has_work(&self) -> bool {
        self.has_unsaved_edits() || self.saved_without_faults.is_some() || self.has_result
    }

    pub(super) fn mark_clean(&mut self) {
        self.clean = self.open_plan.plan.clone();
    }

    /// An edit that fails leaves the plan as it was.
    pub fn try_edit<T>(&mut self, edit: impl FnOnce(&mut Plan) -> ActionResult<T>) -> ActionResult<T> {
        let mut plan = Plan::clone(&self.open_plan.plan);
        let result = edit(&mut plan)?;
        self.replace(plan);
        Ok(result)
    }

    pub fn edit(&mut self, edit: impl FnOnce(&mut Plan)) {
        let mut plan = Plan::clone(&self.open_plan.plan);
        edit(&mut plan);
        self.replace(plan);
    }

    pub(super) fn replace(&mut self, plan: Plan) {
        if plan != *self.open_plan.plan {
            self.undo.push((std::mem::replace(&mut self.open_plan.plan, Arc::new(plan)), self.design.clone()));
        }
    }

    pub(super) fn undo(&mut self) -> ActionResult {
        (self.open_plan.plan, self.design) = self.undo.pop().ok_or("there is nothing to undo")?;
        self.typed_design = None;
        Ok(())
    }

    /// Makes `chain` the plan's, with `link` inserted at `at`, and returns the link's row. The first link of a chain
    /// brings the reset that it needs.
    pub fn insert_link(&mut self, link: Link, mut chain: Vec<Link>, at: usize) -> ActionResult<usize> {
        let has_reset = self.open_plan.plan.resets().next().is_some();
        let links = match link {
            _ if !chain.is_empty() => vec![link],
            Link::Window { from, to } => self.open_plan.review.fragment(from, to).map_err(|cause| cause.to_string())?,
            Link::Idle { .. } | Link::Random { .. } if has_reset => vec![Link::Reset {}, link],
            _ => vec![link],
        };
        let last = at + links.len() - 1;
        chain.splice(at..at, links);
        self.edit(|plan| plan.chain = chain);
        Ok(last)
    }

    /// The window replaces a chain that the previous one made, and joins any other. Returns its row if it is new.
    pub fn add_window_from_below(&mut self, window: Link) -> ActionResult<Option<usize>> {
        if self.window_from_below == Some(window) {
            return Ok(None);
        }
        let (own, is_untouched) = (&self.open_plan.plan.chain, !self.has_work());
        let is_from_below = matches!(self.window_from_below, Some(Link::Window { from, to })
            if self.open_plan.review.fragment(from, to).is_ok_and(|made| made == *own));
        let chain = if is_from_below { Vec::new() } else { own.clone() };
        let end = chain.len();
        let row = self.insert_link(window, chain, end)?;
        self.window_from_below = Some(window);
        if is_untouched {
            self.mark_clean();
        }
        Ok(Some(row))
    }

    pub(super) fn take_inferred(&mut self, Inferred { open_plan, from, .. }: Inferred) {
        let old = std::mem::replace(&mut self.open_plan, open_plan);
        let design = std::mem::replace(&mut self.design, from.clone().unwrap_or_default());
        self.inferred = from.map(|from| (from, self.open_plan.plan.clone()));
        self.open_plan.inherit(&old.plan);
        self.undo.push((old.plan, design));
    }

    pub(super) fn mark_saved(&mut self, path: PathBuf, plan: Arc<Plan>, written: Option<PlanFile>) {
        (self.file, self.plan_in_file, self.clean) = (Some(path), Some(plan.clone()), plan);
        self.origin = written.map(Arc::new);
    }
}
