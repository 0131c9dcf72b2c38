//! Gathers the samples of a run's sidecars into curves.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::Series;
use crate::input::{InputError, Progress, Source};
use crate::log::sidecar::{self, Record, Value};
use crate::portable::time::Time;

const PERCENTILES: [&str; 3] = ["p50", "p95", "p99"];

/// Curves in the order of their first samples.
#[derive(Default)]
pub struct Metrics {
    pub series: Vec<Series>,
    /// What could not be read.
    pub warnings: Vec<String>,
}

struct Curve {
    name: String,
    mtype: String,
    samples: Vec<(Time, Option<f64>)>,
}

#[derive(Default)]
struct Gathered {
    curves: Vec<Curve>,
    places: FxHashMap<String, usize>,
    unusable: u64,
}

impl Gathered {
    fn samples(&mut self, name: &str, mtype: &str) -> &mut Vec<(Time, Option<f64>)> {
        let place = self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.to_owned(), self.curves.len());
            self.curves.push(Curve { name: name.to_owned(), mtype: mtype.to_owned(), samples: Vec::new() });
            self.curves.len() - 1
        });
        &mut self.curves[place].samples
    }

    fn visit(&mut self, record: &Record) {
        if record.get("kind").is_none_or(|kind| *kind.bytes() != *b"metric") {
            return;
        }
        let (Some(time), Some(name), Some(value)) = (record.time(), record.get("name"), record.get("value")) else {
            self.unusable += 1;
            return;
        };
        let (name, mtype) = (name.text(), record.text("mtype"));
        let number = |value: Value| value.number().filter(|number| number.is_finite());
        if !value.0.starts_with(b"{") {
            return self.samples(&name, &mtype).push((time, number(value)));
        }
        for percentile in PERCENTILES {
            let field = value.fields().find(|(key, _)| *key == percentile.as_bytes());
            self.samples(&format!("{name}.{percentile}"), &mtype)
                .push((time, field.and_then(|(_, value)| number(value))));
        }
    }
}

impl Metrics {
    pub fn read(sidecars: &[PathBuf], progress: &Progress) -> Result<Metrics, InputError> {
        let (mut all, mut warnings) = (Gathered::default(), Vec::new());
        for path in sidecars {
            let source = Source::open(path, progress)?;
            let folded = sidecar::fold(&source, progress, Gathered::default, Gathered::visit)?;
            let unusable: u64 = folded.parts.iter().map(|part| part.unusable).sum();
            for curve in folded.parts.into_iter().flat_map(|part| part.curves) {
                all.samples(&curve.name, &curve.mtype).extend(curve.samples);
            }
            warnings.extend(source.damage().map(|damage| format!("{}: {damage}", path.display())));
            warnings.extend(sidecar::torn_warning(&source, folded.torn));
            warnings.extend(
                (unusable > 0)
                    .then(|| format!("{}: metric records with no ts, name or value: {unusable}", path.display())),
            );
        }
        let series = all.curves.into_iter().map(|curve| Series::new(curve.name, curve.mtype, curve.samples)).collect();
        Ok(Metrics { series, warnings })
    }

    /// When the last sample was taken.
    pub fn end(&self) -> Option<Time> {
        self.series.iter().filter_map(|series| series.times().last().copied()).max()
    }
}
