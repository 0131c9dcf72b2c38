//! One run's files. A passing run's curves are kept once read, since many failing runs are laid beside them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::passing::Passing;
use super::rates::Rates;
use super::{Metrics, Origin, Series, read};
use crate::base::time::Timescale;
use crate::io::{InputError, Progress};

/// A run with more is read again each time, so that a hundred of them fit in memory.
const MOST_KEPT_SAMPLES: usize = 40_000;

#[derive(Default)]
pub struct RunFiles {
    pub(super) logs: Vec<PathBuf>,
    pub(super) sidecars: Vec<PathBuf>,
    records: OnceLock<Arc<Vec<Series>>>,
    log_rates: OnceLock<Arc<Rates>>,
    sidecar_rates: OnceLock<Arc<Rates>>,
}

/// No lock is held while reading, which runs on the same pool of threads as its callers.
fn kept<T>(
    place: &OnceLock<Arc<T>>,
    size: fn(&T) -> usize,
    read: impl FnOnce() -> Result<T, InputError>,
) -> Result<Arc<T>, InputError> {
    let found = place.get().cloned().map_or_else(|| read().map(Arc::new), Ok)?;
    if size(&found) <= MOST_KEPT_SAMPLES {
        place.get_or_init(|| found.clone());
    }
    Ok(found)
}

impl RunFiles {
    pub fn new(logs: &[PathBuf], sidecars: &[PathBuf]) -> RunFiles {
        RunFiles { logs: logs.to_vec(), sidecars: sidecars.to_vec(), ..RunFiles::default() }
    }

    /// This run's counterpart of each of another's curves. Its torn lines are only gaps in the band, and go unreported.
    pub(super) fn beside(
        &self,
        other: &Metrics,
        unit: Timescale,
        progress: &Progress,
    ) -> Result<Vec<Option<Passing>>, InputError> {
        let (curves, flaws) = (other.series.iter(), &mut Vec::new());
        let (files, place) = match other.origin {
            Origin::LogMessages => (&self.logs, &self.log_rates),
            Origin::SidecarMessages => (&self.sidecars, &self.sidecar_rates),
            Origin::MetricRecords => {
                let samples = |all: &Vec<Series>| all.iter().map(|series| series.times().len()).sum();
                let own = kept(&self.records, samples, || read::read(&self.sidecars, flaws, progress))?;
                let own: FxHashMap<&str, &Series> = own.iter().map(|series| (&*series.name, series)).collect();
                return Ok(curves.map(|series| Some(Passing::beside(series, own.get(&*series.name)?))).collect());
            }
        };
        let rates = kept(place, Rates::size, || Rates::read(files, unit, flaws, progress))?;
        Ok(curves
            .map(|series| (!rates.is_empty()).then(|| Passing::beside(series, &rates.named(&series.name))))
            .collect())
    }
}
