//! Finds the faulty line of the RTL, and shows what another value would have led to.

use std::sync::Arc;
use std::time::Duration;

use crate::base::time::Time;
use crate::cause::lines::{LineSearch, SearchEffort, WhatIf};
use crate::io::Progress;
use crate::session::{Session, SessionError, SimulatorChoice};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LineOptions {
    /// What the user says was wrong, as typed after `--expect`. It takes the place of the error's message.
    pub expected: Vec<String>,
    /// How long edits may be tried.
    pub time_limit: Option<Duration>,
    /// The last commit at which the test passed.
    pub good_commit: Option<String>,
    /// The simulator on which to try the first fixes. With none, no simulator runs.
    pub confirm: Option<SimulatorChoice>,
}

pub struct WhatIfRequest {
    pub signal: String,
    /// As the user typed it.
    pub value: String,
    pub time: Time,
}

impl Session {
    pub fn faulty_lines(&self, _: SearchEffort, progress: &Progress) -> Result<Arc<LineSearch>, SessionError> {
        let symptoms = self.symptoms(progress)?.symptoms.into_iter().map(|symptom| symptom.basis).collect();
        let mut search = LineSearch { symptoms, ..LineSearch::default() };
        self.confirm_fixes(&mut search, progress)?;
        Ok(Arc::new(search))
    }

    pub fn what_if(&self, _: &WhatIfRequest, _: &Progress) -> Result<WhatIf, SessionError> {
        Err(SessionError::refusal("not built yet"))
    }
}
