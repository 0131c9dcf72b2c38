//! Tells what drove one signal at one time, and where its value began.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::time::{Stamp, Timescale, time_text};
use crate::io::Progress;
use crate::rtl::drivers::{DriverOutcome, Drivers, Origin, OriginKind, PathStep, Tracer};
use crate::rtl::eval::Part;
use crate::session::json::{displayed, parsed};
use crate::session::{Session, SessionError, Side};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DriversRequest {
    /// It may have selects and fields, and need not be dumped.
    pub signal: String,
    /// By default, the end of the waveform.
    #[serde(deserialize_with = "parsed")]
    pub at: Option<Stamp>,
    pub origin: bool,
}

/// What drove a signal. Times count the `timescale`.
#[derive(Serialize, JsonSchema)]
pub struct DriversReport {
    #[serde(serialize_with = "displayed")]
    #[schemars(with = "Option<String>")]
    pub timescale: Option<Timescale>,
    pub at: u64,
    #[serde(flatten)]
    pub drivers: Drivers,
    /// With `--origin`, the signals that the value came through, latest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Vec<PathStep>>,
    /// With `--origin`, the end of that path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl DriversReport {
    pub fn is_complete(&self) -> bool {
        self.drivers.outcome != DriverOutcome::Unknown
            && self.origin.as_ref().is_none_or(|origin| origin.kind != OriginKind::Unknown)
    }
}

impl Session {
    pub fn drivers(&self, request: &DriversRequest, progress: &Progress) -> Result<DriversReport, SessionError> {
        let (binding, waves) = (self.binding(progress)?, self.bound_waves(progress)?);
        let wave = waves.wave(Side::Bad);
        let selection = binding.resolve(wave, &request.signal)?;
        let part = Part { variable: selection.variable, low: selection.low, width: selection.width };
        let at = request.at.map_or(Ok(wave.end_time()), |at| wave.tick(at))?;
        if at > wave.end_time() {
            let end = time_text(wave.timescale(), wave.end_time());
            return Err(SessionError::refusal(format!("{} ends at {end}", wave.path().display())));
        }
        let model = binding.model();
        let first_error = model.errors.first().map(|error| model.error_text(error));
        let mut warnings = self.sources()?.warnings();
        warnings.extend(first_error.map(|error| format!("The RTL has errors, the first being {error}")));
        self.with_history(progress, |history| {
            let mut tracer = Tracer::new(history);
            let (path, origin) = request.origin.then(|| tracer.origin(part, at)).unzip();
            DriversReport { timescale: wave.timescale(), at, drivers: tracer.drivers(part, at), path, origin, warnings }
        })
    }
}
