//! Finds which of the design's signals were wrong at the failure.

use crate::cause::lines::Symptom;
use crate::io::Progress;
use crate::session::{Session, SessionError};

#[derive(Default)]
pub struct Symptoms {
    /// The surest comes first.
    pub symptoms: Vec<Symptom>,
    /// The tick of the failure in the failing run's waveform, if the log tells it.
    pub failure: Option<u64>,
    /// If the design gave what the message expects, a sentence that says so.
    pub checker_doubt: Option<String>,
    /// With no symptom, why none was found.
    pub problem: Option<String>,
}

impl Session {
    pub fn symptoms(&self, _: &Progress) -> Result<Symptoms, SessionError> {
        Ok(Symptoms::default())
    }
}
