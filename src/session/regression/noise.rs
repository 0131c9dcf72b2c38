//! Measures which messages fill the logs of the session's runs.

use serde::Deserialize;

use crate::io::Progress;
use crate::noise::{Measure, NoiseReport};
use crate::session::{Session, SessionError};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoiseRequest {
    pub by: Measure,
    /// Lists only this many ids and components.
    pub top: Option<usize>,
}

impl Session {
    pub fn noise(&self, request: &NoiseRequest, progress: &Progress) -> Result<NoiseReport, SessionError> {
        let mut report = NoiseReport::of(&self.request.paths, &self.request.triage.reading, request.by, progress)?;
        if let Some(top) = request.top {
            report.ids.truncate(top);
            report.components.truncate(top);
        }
        Ok(report)
    }
}
