//! One plan under edit: its panes, what can be undone, and the jobs that review, save and export it.

use std::path::PathBuf;
use std::sync::Arc;

use super::chain::Chain;
use super::mapping::Mapping;
use super::outcome::Outcome;
use super::roles::Roles;
use super::signals::Signals;
use crate::base::time::{Stamp, Time};
use crate::replay::shrink::Shrinking;
use crate::replay::{Link, Plan};
use crate::rtl::DesignOptions;
use crate::session::planning::{IfChanged, Inferred, PlanFile, Review, Sheet, Trial};
use crate::session::replaying::Draft;
use crate::sim::Simulator;
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::panes::{Pane, PaneId};
use crate::tui::theme::Role;

/// What the Replay screen is opened on.
#[derive(Clone, Default)]
pub struct Opening {
    /// A recording or a plan.
    pub path: PathBuf,
    pub design: DesignOptions,
    /// Where the plan is saved, if not where it was read from.
    pub out: Option<PathBuf>,
}

/// What a job of the editor's brings back.
pub enum News {
    Opened(Box<Editor>),
    Inferred(Inferred),
    Reviewed(Arc<Review>),
    Saved(Saved),
    Ran(Box<Trial>),
    Shrunk(Box<Shrinking>),
}

pub struct Saved {
    path: PathBuf,
    plan: Arc<Plan>,
    written: Option<PlanFile>,
    faults: Option<String>,
}

pub struct Editor {
    pub sheet: Sheet,
    pub signals: Signals,
    pub roles: Roles,
    pub mapping: Mapping,
    pub chain: Chain,
    pub outcome: Outcome,
    /// The design as the user named it.
    pub design: DesignOptions,
    /// The same as it was typed, with its globs and any mistake.
    pub typed_design: Option<String>,
    /// The options that a command would infer a plan from, and that plan.
    pub(super) inferred: Option<(DesignOptions, Arc<Plan>)>,
    undo: Vec<(Arc<Plan>, DesignOptions)>,
    /// A plan that is lost without harm: as it was opened, saved or given up.
    kept: Arc<Plan>,
    /// The plan that `file` holds, where that is known.
    pub(super) on_file: Option<Arc<Plan>>,
    pub file: Option<PathBuf>,
    /// The file that the plan was read from or last saved in, for its comments.
    origin: Option<Arc<PlanFile>>,
    /// Whether the plan that was last saved here has no faults. `None` until one is.
    pub saved_whole: Option<bool>,
    /// Whether whoever opened the screen waits for a plan, so that even an unchanged one is worth a question.
    pub is_awaited: bool,
    pub quits_when_saved: bool,
    is_done: bool,
    /// A file that the user has been told exists.
    pub replaceable: Option<PathBuf>,
    /// `None` for the usual ones.
    pub folder: Option<PathBuf>,
    /// How the good build differs, as it was last typed.
    pub typed_good_build: String,
    pub(super) simulator: Simulator,
    /// The window that the main screen last handed over.
    handed: Option<Link>,
}

pub(super) fn news(news: News) -> anyhow::Result<Loaded> {
    Ok(Loaded::Replay(Box::new(news)))
}

pub fn window(from: Time, to: Time) -> Link {
    Link::Window { from: Stamp::Absolute(from), to: Stamp::Absolute(to) }
}

impl Editor {
    pub fn open(Opening { path, design, out }: Opening, jobs: &mut Jobs) {
        jobs.start(Slot::Inference, move |progress| {
            let Inferred { sheet, from, notes } = Inferred::open(&path, &design, progress)?;
            let own_file = Draft::is_plan(&path).then_some(path);
            let origin = own_file.as_deref().and_then(PlanFile::read).map(Arc::new);
            news(News::Opened(Box::new(Editor {
                signals: Signals::new(&sheet),
                roles: Roles::new(&sheet),
                mapping: Mapping::new(&sheet),
                chain: Chain::new(&sheet),
                outcome: notes_on(&notes),
                inferred: from.map(|from| (from, sheet.plan.clone())),
                typed_design: None,
                undo: Vec::new(),
                kept: sheet.plan.clone(),
                on_file: origin.as_ref().filter(|_| out.is_none()).map(|origin| Arc::new(origin.plan.clone())),
                origin,
                design: if own_file.is_some() { sheet.plan.design.clone() } else { design },
                file: out.or(own_file),
                saved_whole: None,
                is_awaited: false,
                quits_when_saved: false,
                is_done: false,
                replaceable: None,
                folder: None,
                typed_good_build: String::new(),
                simulator: Simulator::Icarus,
                handed: None,
                sheet,
            })))
        });
    }

    pub fn pane(&self, id: PaneId) -> &dyn Pane {
        match id {
            PaneId::Signals => &self.signals,
            PaneId::Roles => &self.roles,
            PaneId::Mapping => &self.mapping,
            PaneId::Chain => &self.chain,
            _ => &self.outcome,
        }
    }

    pub fn pane_mut(&mut self, id: PaneId) -> &mut dyn Pane {
        match id {
            PaneId::Signals => &mut self.signals,
            PaneId::Roles => &mut self.roles,
            PaneId::Mapping => &mut self.mapping,
            PaneId::Chain => &mut self.chain,
            _ => &mut self.outcome,
        }
    }

    /// What the header says of the plan.
    pub fn heading(&self) -> String {
        let design = &self.sheet.plan.design;
        let module = design.module.as_deref().unwrap_or("design");
        let rtl = if self.lacks_rtl() { ", no RTL" } else { "" };
        let state = if self.has_unsaved_edits() { " · unsaved" } else { "" };
        format!("{module} at {}{rtl}{state}", design.dut.as_deref().unwrap_or("no scope"))
    }

    /// A plan with targets is for a testbench, which brings its own.
    pub fn lacks_rtl(&self) -> bool {
        let plan = &self.sheet.plan;
        !plan.design.names_rtl() && plan.ports.iter().all(|port| port.target.is_none())
    }

    pub fn has_unsaved_edits(&self) -> bool {
        self.sheet.plan != self.kept
    }

    pub fn is_worked_on(&self) -> bool {
        self.has_unsaved_edits() || self.saved_whole.is_some() || self.outcome.trial.is_some()
    }

    pub fn give_up_edits(&mut self) {
        self.kept = self.sheet.plan.clone();
    }

    /// A change that fails leaves the plan as it was.
    pub fn change<T>(
        &mut self,
        jobs: &mut Jobs,
        edit: impl FnOnce(&mut Plan) -> Result<T, String>,
    ) -> Result<T, String> {
        let mut plan = Plan::clone(&self.sheet.plan);
        let result = edit(&mut plan)?;
        self.set(jobs, |own| *own = plan);
        Ok(result)
    }

    /// A change that cannot fail.
    pub fn set(&mut self, jobs: &mut Jobs, edit: impl FnOnce(&mut Plan)) {
        let mut plan = Plan::clone(&self.sheet.plan);
        edit(&mut plan);
        if plan != *self.sheet.plan {
            self.undo.push((std::mem::replace(&mut self.sheet.plan, Arc::new(plan)), self.design.clone()));
            self.review(jobs);
        }
    }

    pub fn restore(&mut self, plan: Plan, jobs: &mut Jobs) {
        self.set(jobs, |own| *own = plan);
        self.design = self.sheet.plan.design.clone();
    }

    pub fn undo(&mut self, jobs: &mut Jobs) -> Result<(), String> {
        (self.sheet.plan, self.design) = self.undo.pop().ok_or("nothing to undo")?;
        self.typed_design = None;
        self.review(jobs);
        Ok(())
    }

    fn review(&mut self, jobs: &mut Jobs) {
        let sheet = self.sheet.clone();
        jobs.start(Slot::Review, move |progress| news(News::Reviewed(sheet.reviewed(progress)?)));
        self.show();
    }

    pub(super) fn show(&mut self) {
        self.signals.show(&self.sheet);
        self.roles.show(&self.sheet);
        self.mapping.show(&self.sheet);
        self.chain.show(&self.sheet);
        let is_stale = self.outcome.trial.as_ref().is_some_and(|trial| trial.replayed.plan != *self.sheet.plan);
        self.outcome.title.truncate(1);
        self.outcome.title.extend(is_stale.then(|| "the plan has changed since".to_owned()));
    }

    /// After the selected link, or else at the end.
    pub fn add_link(&mut self, link: Link, jobs: &mut Jobs) -> Result<(), String> {
        let chain = self.sheet.plan.chain.clone();
        let at = self.chain.selected_link().map_or(chain.len(), |selected| selected + 1);
        self.insert(link, chain, at, jobs)
    }

    /// The first link of a chain brings the reset that it needs.
    fn insert(&mut self, link: Link, mut chain: Vec<Link>, at: usize, jobs: &mut Jobs) -> Result<(), String> {
        let has_reset = self.sheet.plan.resets().next().is_some();
        let links = match link {
            _ if !chain.is_empty() => vec![link],
            Link::Window { from, to } => self.sheet.review.fragment(from, to).map_err(|cause| cause.to_string())?,
            Link::Idle { .. } | Link::Random { .. } if has_reset => vec![Link::Reset {}, link],
            _ => vec![link],
        };
        let last = at + links.len() - 1;
        chain.splice(at..at, links);
        self.set(jobs, |plan| plan.chain = chain);
        self.chain.list_mut().jump_to(last);
        Ok(())
    }

    /// The main screen's marked window. It replaces the chain that the last one made, and joins any other.
    pub fn hand_over(&mut self, window: Link, jobs: &mut Jobs) -> Result<(), String> {
        if self.handed == Some(window) {
            return Ok(());
        }
        let (own, is_untouched) = (&self.sheet.plan.chain, !self.is_worked_on());
        let made = |last| match last {
            Link::Window { from, to } => self.sheet.review.fragment(from, to).ok(),
            _ => None,
        };
        let chain = if self.handed.and_then(made).as_ref() == Some(own) { Vec::new() } else { own.clone() };
        let end = chain.len();
        self.insert(window, chain, end, jobs)?;
        self.handed = Some(window);
        if is_untouched {
            self.give_up_edits();
        }
        Ok(())
    }

    pub fn infer(&self, design: impl FnOnce() -> Result<DesignOptions, String> + Send + 'static, jobs: &mut Jobs) {
        let sheet = self.sheet.clone();
        jobs.start(Slot::Inference, move |progress| {
            news(News::Inferred(sheet.infer(design().map_err(anyhow::Error::msg)?, progress)?))
        });
    }

    pub fn inferred(&mut self, Inferred { sheet, from, notes }: Inferred, jobs: &mut Jobs) {
        let old = std::mem::replace(&mut self.sheet, sheet);
        let design = std::mem::replace(&mut self.design, from.clone().unwrap_or_default());
        self.inferred = from.map(|from| (from, self.sheet.plan.clone()));
        self.sheet.inherit(&old.plan);
        self.undo.push((old.plan, design));
        // The recording was read again, and may have changed.
        jobs.cancel(Slot::Picker);
        self.chain.lanes.forget(jobs);
        (self.signals, self.mapping) = (Signals::new(&self.sheet), Mapping::new(&self.sheet));
        self.outcome = notes_on(&notes);
        self.review(jobs);
    }

    pub fn reviewed(&mut self, review: Arc<Review>) {
        self.sheet.review = review;
        self.show();
    }

    /// One at a time, since each starts from what the last one wrote.
    pub fn save(&self, path: PathBuf, if_changed: IfChanged, jobs: &mut Jobs) -> Result<(), String> {
        if jobs.is_running(Slot::Save) {
            return Err("the last save has not ended; try again in a moment".to_owned());
        }
        let (sheet, origin) = (self.sheet.clone(), self.origin.clone());
        jobs.start(Slot::Save, move |_| {
            let faults = sheet.save(&path, origin.as_deref(), if_changed)?;
            news(News::Saved(Saved { written: PlanFile::read(&path), faults, path, plan: sheet.plan }))
        });
        Ok(())
    }

    /// Gives a message for the user.
    pub fn saved(&mut self, Saved { path, plan, written, faults }: Saved) -> String {
        let remark = faults.as_ref().map(|faults| format!(", but {}", faults.replace('\n', "; ")));
        let message = format!("saved {}{}", path.display(), remark.unwrap_or_default());
        (self.file, self.on_file, self.kept) = (Some(path), Some(plan.clone()), plan);
        self.origin = written.map(Arc::new);
        (self.saved_whole, self.is_awaited) = (Some(faults.is_none()), false);
        self.is_done = std::mem::take(&mut self.quits_when_saved);
        message
    }

    pub fn take_wish_to_quit(&mut self) -> bool {
        std::mem::take(&mut self.is_done)
    }

    pub fn export(&self, path: PathBuf, jobs: &mut Jobs) {
        let sheet = self.sheet.clone();
        jobs.start(Slot::Export, move |progress| {
            let names: Vec<_> = sheet.export(&path, progress)?.iter().map(|file| file.display().to_string()).collect();
            let module = sheet.plan.design.module.as_ref().map_or("; compile it with -DREPLAY_MODULE=NAME", |_| "");
            Ok(Loaded::Message(format!("wrote {}{module}", names.join(" and "))))
        });
    }
}

fn notes_on(notes: &[String]) -> Outcome {
    Outcome::of_text("not run yet", &notes.join("\n"), Role::Warning)
}
