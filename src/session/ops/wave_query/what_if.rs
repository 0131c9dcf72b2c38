//! Puts what another value would have led to beside what was recorded.

use std::ffi::OsString;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::row_traces::{RowTraces, RunTrace};
use super::rows::{Awaited, RowContent, RowSource, Undumped};
use crate::base::time::{Time, Timescale};
use crate::io::Progress;
use crate::session::json::displayed;
use crate::session::{CommandLine, Session, SessionError, WhatIfRequest};
use crate::wave::Value;

/// What the design would have done with one value changed. Times count the `timescale`.
#[derive(Serialize, JsonSchema)]
pub struct WhatIfReport {
    #[serde(serialize_with = "displayed")]
    #[schemars(with = "Option<String>")]
    pub timescale: Option<Timescale>,
    pub signal: String,
    pub at: u64,
    /// How far the design was followed.
    pub until: u64,
    /// The result in a sentence.
    pub answer: String,
    /// Whether the failure would be gone. It is null if that cannot be told.
    pub cures: Option<bool>,
    /// The signal itself and the dumped signals that would change. The first to differ comes first.
    pub changed: Vec<ChangedSignal>,
    /// How many of the first 200 signals that would change are left out, since they were not dumped.
    pub not_listed: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct ChangedSignal {
    pub signal: String,
    /// When it would first differ.
    pub first: u64,
    /// Its value then in the waveform.
    pub recorded: Value,
    /// The value that it would have instead.
    pub value: Value,
    /// From when it would be as recorded again. It is null if it still differs at `until`.
    pub healed: Option<u64>,
    #[serde(skip)]
    pub(crate) as_recorded: Arc<RowTraces>,
    #[serde(skip)]
    pub(crate) otherwise: RunTrace,
    #[serde(skip)]
    pub(crate) differences: Vec<Range<u64>>,
}

impl Session {
    pub fn what_if_report(&self, request: &WhatIfRequest, progress: &Progress) -> Result<WhatIfReport, SessionError> {
        let (found, scale) = (self.what_if(request, progress)?, self.dump_scale(progress)?);
        let (basis, total, mut changed) = (self.row_basis(Awaited::Rtl, progress)?, found.changed.len(), Vec::new());
        let names: Vec<_> = found.changed.iter().map(|(name, _)| Some(name.as_str())).collect();
        let dumped = basis.wave().find_each(&names);
        // The first is the signal that was asked about. Working out any others over the whole run could take long.
        let listed = found.changed.into_iter().zip(dumped).enumerate().filter(|(nth, it)| *nth == 0 || it.1.is_some());
        let listed: Vec<_> = listed.map(|(_, (each, _))| each).collect();
        let sources: Vec<_> = listed.iter().map(|(name, _)| RowSource::Signal(name.clone())).collect();
        let not_listed = total - listed.len();
        for ((signal, trace), row) in listed.into_iter().zip(basis.rows(&sources, Undumped::WorkOut, progress)?) {
            progress.check()?;
            if let RowContent::Traces(as_recorded) = row {
                changed.extend(ChangedSignal::of(signal, as_recorded, RunTrace::new(trace.into(), scale, found.until)));
            }
        }
        Ok(WhatIfReport {
            timescale: basis.wave().timescale(),
            signal: request.signal.clone(),
            at: scale.ticks(request.time),
            until: found.until,
            answer: found.answer,
            cures: found.cures,
            changed,
            not_listed,
        })
    }

    /// `at` is the request's time as a command takes it.
    pub fn what_if_command(&self, request: &WhatIfRequest, at: &str) -> Option<Vec<OsString>> {
        let line = CommandLine(self.drivers_command(&request.signal, at, false)?).option("what-if", [&request.value]);
        let line = line.path("log", self.run().map(|run| &run.path));
        Some(line.option("expect", &self.request.waves.ranking.lines.expected).0)
    }
}

impl ChangedSignal {
    /// `None` if it never differs.
    fn of(signal: String, as_recorded: Arc<RowTraces>, otherwise: RunTrace) -> Option<ChangedSignal> {
        let differences = differences(&as_recorded.bad, &otherwise);
        let (first, last) = (differences.first()?.start, differences.last()?.end);
        let [recorded, value] = [&as_recorded.bad, &otherwise].map(|run| run.value_at(otherwise.scale.time(first)));
        let healed = (last <= otherwise.end).then_some(last);
        Some(ChangedSignal { signal, first, recorded, value, healed, as_recorded, otherwise, differences })
    }

    pub(crate) fn differs_at(&self, time: Time) -> bool {
        let tick = self.otherwise.scale.ticks(time);
        let next = self.differences.get(self.differences.partition_point(|interval| interval.end <= tick));
        next.is_some_and(|interval| interval.start <= tick)
    }
}

/// In the ticks of `other`, and from its first value to its end.
fn differences(recorded: &RunTrace, other: &RunTrace) -> Vec<Range<u64>> {
    let followed = other.trace.times().first().copied().unwrap_or(u64::MAX)..=other.end;
    let recorded_ticks = recorded.trace.times().iter().map(|&tick| other.scale.ticks(recorded.scale.time(tick)));
    let mut ticks: Vec<_> =
        recorded_ticks.chain(other.trace.times().iter().copied()).filter(|tick| followed.contains(tick)).collect();
    ticks.sort_unstable();
    ticks.dedup();
    let (mut intervals, mut since) = (Vec::new(), None);
    for tick in ticks {
        let [own, theirs] = [recorded, other].map(|run| run.value_at(other.scale.time(tick)));
        if own != theirs && own != Value::NotRecorded && theirs != Value::NotRecorded {
            since = since.or(Some(tick));
        } else if let Some(start) = since.take() {
            intervals.push(start..tick);
        }
    }
    intervals.extend(since.map(|start| start..other.end.saturating_add(1)));
    intervals
}
