//! Saves a plan over the file that it came from, or beside it, and keeps the user's comments.

use std::path::{Path, PathBuf};

use super::rewrite::rewritten;
use crate::config;
use crate::replay::{Guard, Plan, ReplayError, ReplayOutput};

/// A plan's file as it was last read or written.
pub struct PlanFile {
    path: PathBuf,
    text: String,
    pub plan: Plan,
}

/// What to do if someone else has changed the plan's own file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfChanged {
    Refuse,
    Replace,
}

impl PlanFile {
    /// `None` if there is no plan there.
    pub fn read(path: &Path) -> Option<PlanFile> {
        let text = path.is_file().then(|| config::read(path))?.ok()?;
        Some(PlanFile { path: path.to_owned(), text, plan: Plan::load(path).ok()? })
    }
}

/// Keeps the comments of the plan that it replaces, or else those of `origin`.
pub fn save_plan(
    plan: &Plan,
    path: &Path,
    origin: Option<&PlanFile>,
    if_changed: IfChanged,
) -> Result<(), ReplayError> {
    Guard::of(plan).allow(path, ReplayOutput::Plan)?;
    let present = PlanFile::read(path);
    let has_changed = |origin: &PlanFile| {
        origin.path == path && path.exists() && present.as_ref().is_none_or(|now| now.plan != origin.plan)
    };
    if if_changed == IfChanged::Refuse && origin.is_some_and(has_changed) {
        let name = path.file_name().unwrap_or_default().display();
        let problem = format!("{name} has changed on disk; :save-plan-as can replace it, or take another name");
        return Err(ReplayError::Plan(problem));
    }
    let mut text = plan.text_at(path)?;
    if let Some(own) = present.as_ref().or(origin) {
        let merged = rewritten(&own.text, &own.plan.text_at(&own.path)?, &text);
        text = merged.map_err(|cause| ReplayError::Plan(cause.to_string()))?;
    }
    crate::io::replace(path, text.as_bytes()).map_err(ReplayError::at(path))
}
