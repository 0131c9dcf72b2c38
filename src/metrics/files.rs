//! One run's files. A passing run's curves are cached, because many failing runs are compared with them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::baseline::PassingCurve;
use super::message_rates::MessageRates;
use super::{CurveSource, Metrics, Series, read};
use crate::base::time::Timescale;
use crate::io::{InputError, Progress};

/// A run with more samples is not cached, so that a hundred runs fit in memory.
const MAX_CACHED_SAMPLES: usize = 40_000;

#[derive(Default)]
pub struct RunFiles {
    pub(super) logs: Vec<PathBuf>,
    pub(super) sidecars: Vec<PathBuf>,
    records: OnceLock<Arc<Vec<Series>>>,
    log_rates: OnceLock<Arc<MessageRates>>,
    sidecar_rates: OnceLock<Arc<MessageRates>>,
}

/// No lock is held during `read`, because it runs on the same thread pool as its callers.
fn cached<T>(
    cache: &OnceLock<Arc<T>>,
    size: fn(&T) -> usize,
    read: impl FnOnce() -> Result<T, InputError>,
) -> Result<Arc<T>, InputError> {
    let found = cache.get().cloned().map_or_else(|| read().map(Arc::new), Ok)?;
    if size(&found) <= MAX_CACHED_SAMPLES {
        cache.get_or_init(|| found.clone());
    }
    Ok(found)
}

impl RunFiles {
    pub fn new(logs: &[PathBuf], sidecars: &[PathBuf]) -> RunFiles {
        RunFiles { logs: logs.to_vec(), sidecars: sidecars.to_vec(), ..RunFiles::default() }
    }

    /// Resamples this run's curves to match each of `other`'s. Invalid lines only leave gaps in the band, so they are
    /// not reported.
    pub(super) fn beside(
        &self,
        other: &Metrics,
        unit: Timescale,
        progress: &Progress,
    ) -> Result<Vec<Option<PassingCurve>>, InputError> {
        let (curves, ignored_warnings) = (other.series.iter(), &mut Vec::new());
        let (files, cache) = match other.origin {
            CurveSource::LogMessages => (&self.logs, &self.log_rates),
            CurveSource::SidecarMessages => (&self.sidecars, &self.sidecar_rates),
            CurveSource::MetricRecords => {
                let samples = |all: &Vec<Series>| all.iter().map(|series| series.times().len()).sum();
                let own = cached(&self.records, samples, || read::read(&self.sidecars, ignored_warnings, progress))?;
                let own: FxHashMap<&str, &Series> = own.iter().map(|series| (&*series.name, series)).collect();
                return Ok(curves.map(|series| Some(PassingCurve::beside(series, own.get(&*series.name)?))).collect());
            }
        };
        let rates = cached(cache, MessageRates::size, || MessageRates::read(files, unit, ignored_warnings, progress))?;
        Ok(curves
            .map(|series| (!rates.is_empty()).then(|| PassingCurve::beside(series, &rates.named(&series.name))))
            .collect())
    }
}
