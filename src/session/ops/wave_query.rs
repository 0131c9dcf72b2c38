//! Describes a waveform, lists its signals, or reads their values or changes.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::time::{Stamp, grouped, time_text};
use crate::io::Progress;
use crate::session::error::check_window;
use crate::session::json::{ByName, LazyRows, parsed};
use crate::session::{Session, SessionError, Side, Waves};
use crate::wave::{Portion, SignalId, Trace, Value, Wave};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WaveRequest {
    pub signals: Vec<String>,
    /// Asks for the values at this time, in place of the changes.
    #[serde(deserialize_with = "parsed")]
    pub at: Option<Stamp>,
    #[serde(deserialize_with = "parsed")]
    pub from: Option<Stamp>,
    #[serde(deserialize_with = "parsed")]
    pub to: Option<Stamp>,
    /// Asks for the names that match.
    #[serde(deserialize_with = "parsed")]
    pub list: Option<Regex>,
    /// Limits the signals when none is named.
    pub scope: Option<String>,
}

/// One waveform. Times count the `timescale`.
#[derive(Serialize, JsonSchema)]
pub struct WaveReport {
    /// Such as `vcd`.
    pub format: String,
    /// The program that wrote it, if the file says.
    pub writer: Option<String>,
    pub timescale: Option<String>,
    /// How many declarations it has. Aliases and split bits each count.
    pub vars: usize,
    pub signal_count: usize,
    pub end_time: u64,
    pub truncated: bool,
    /// With `--list`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signals: Option<LazyRows<'static, ListedSignal>>,
    /// With `--at`, the time of the `values`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<u64>,
    pub values: ByName<Value>,
    /// For each signal that was named, starting with the change that is in force at `--from`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<ByName<LazyRows<'static, ValueChange>>>,
    #[serde(skip)]
    waves: Arc<Waves>,
    #[serde(skip)]
    pub selected: Arc<[SignalId]>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedSignal {
    pub name: String,
    /// It is 0 for a real or a string.
    pub width: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct ValueChange {
    pub time: u64,
    pub value: Value,
}

impl WaveReport {
    pub fn wave(&self) -> &Wave {
        self.waves.wave(Side::Bad)
    }
}

impl Session {
    pub fn query_wave(&self, request: &WaveRequest, progress: &Progress) -> Result<WaveReport, SessionError> {
        let [from, to] = [request.from, request.to].map(|stamp| stamp.and_then(Stamp::absolute));
        let waves = self.lone_wave(&Portion { scope: request.scope.clone(), from, to }, progress)?;
        let wave = waves.wave(Side::Bad);
        let selected: Arc<[SignalId]> = select(request, wave)?.into();
        let mut report = WaveReport {
            format: wave.format().to_owned(),
            writer: wave.writer().map(str::to_owned),
            timescale: wave.timescale().map(|timescale| timescale.to_string()),
            vars: wave.declaration_count(),
            signal_count: wave.signal_count(),
            end_time: wave.end_time(),
            truncated: wave.truncation().is_some(),
            signals: None,
            at: None,
            values: ByName(Vec::new()),
            changes: None,
            waves: waves.clone(),
            selected: selected.clone(),
            warnings: Vec::from_iter(cut_notice(wave)),
        };
        let names = report.selected.iter().map(|&signal| wave.name(signal));
        let tick_of = |stamp: Option<Stamp>| stamp.map(|stamp| wave.tick(stamp)).transpose();
        if request.list.is_some() {
            let waves = waves.clone();
            report.signals = Some(LazyRows::new(selected.len(), move |nth| {
                let wave = waves.wave(Side::Bad);
                ListedSignal { name: wave.name(selected[nth]), width: wave.width(selected[nth]) }
            }));
        } else if let Some(at) = tick_of(request.at)? {
            if at > wave.end_time() {
                let end = time_text(wave.timescale(), wave.end_time());
                report.warnings.push(format!("{} ends at {end}; these are its last values", wave.path().display()));
            }
            report.at = Some(at.min(wave.end_time()));
            report.values = ByName(names.zip(wave.values_at(&selected, at, progress)?).collect());
        } else if request.signals.is_empty() {
            wave.verify(progress)?;
        } else {
            let (from, to) = (tick_of(request.from)?, tick_of(request.to)?);
            check_window(from, to)?;
            let window = from.unwrap_or(0)..=to.unwrap_or(u64::MAX);
            let changes = wave.traces(&selected, progress)?.into_iter().map(|trace| changes_within(trace, &window));
            report.changes = Some(ByName(names.zip(changes).collect()));
        }
        Ok(report)
    }
}

/// The signals that were named, each once, or else all that the scope and the pattern leave.
fn select(request: &WaveRequest, wave: &Wave) -> Result<Vec<SignalId>, SessionError> {
    let mut signals = request.signals.iter().map(|name| wave.signal(name)).collect::<Result<Vec<_>, _>>()?;
    let mut seen = HashSet::new();
    signals.retain(|&signal| seen.insert(signal));
    if signals.is_empty() {
        signals = match &request.scope {
            Some(scope) => wave.signals_in(scope)?,
            None => wave.signals().collect(),
        };
        signals.retain(|&signal| request.list.as_ref().is_none_or(|pattern| pattern.is_match(&wave.name(signal))));
    }
    Ok(signals)
}

/// The changes in `window`, led by the one that is in force when it opens.
fn changes_within(trace: Trace, window: &RangeInclusive<u64>) -> LazyRows<'static, ValueChange> {
    let first = trace.index_at(*window.start()).unwrap_or(0);
    let end = trace.index_at(*window.end()).map_or(0, |last| last + 1);
    LazyRows::new(end - first, move |nth| ValueChange {
        time: trace.times()[first + nth],
        value: trace.value(first + nth),
    })
}

/// A sentence on where and why the file stops, if it is truncated.
pub fn cut_notice(wave: &Wave) -> Option<String> {
    wave.truncation().map(|cut| {
        let (time, offset) = (time_text(wave.timescale(), cut.time), grouped(&cut.offset));
        format!("{} is cut short at {time}, after {offset} bytes: {}", wave.path().display(), cut.cause)
    })
}
