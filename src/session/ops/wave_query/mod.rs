//! Describes a waveform, lists its signals, reads their values or changes, or finds when a condition holds.

mod condition;
mod derived;
mod find;
mod members;
mod probes;
mod reading;
mod row_traces;
mod rows;
mod table;
mod what_if;

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::cycles::Cycles;
use crate::base::time::{Stamp, grouped, time_text};
use crate::io::Progress;
use crate::rtl::{Binding, DesignError};
use crate::session::error::check_window;
use crate::session::json::{ByName, LazyRows, parsed};
use crate::session::{Session, SessionError, Side, Waves};
use crate::wave::{EnumTable, Portion, SignalId, Trace, Value, Wave, WaveError};
pub(in crate::session) use condition::with_names;
use condition::{Condition, Purpose};
use find::{Found, MatchedInterval};
pub use members::TypedName;
pub(in crate::session) use members::split_range;
use probes::{Probe, Prober};
pub use row_traces::{RowTraces, RunTrace};
pub use rows::{Awaited, EnumNames, RowBasis, RowContent, RowSource, Undumped};
pub use table::CycleValues;
pub use what_if::{ChangedSignal, WhatIfReport};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WaveRequest {
    pub signals: Vec<String>,
    /// SystemVerilog expressions, which are read like signals.
    pub expressions: Vec<String>,
    /// A signal list or a GTKWave save file, whose rows are read too.
    pub signal_list: Option<PathBuf>,
    /// Asks for the values in each clock cycle, in place of the changes.
    pub table: bool,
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
    /// Limits the signals when none is named. The names in `find` and `expressions` are relative to it.
    pub scope: Option<String>,
    /// Asks for the times at which this SystemVerilog expression is true.
    pub find: Option<String>,
    /// Samples `find` just before each rising edge of this signal.
    pub clock: Option<String>,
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
    /// The enum member of each of the `values` that is one. The names come from the RTL or from an FST.
    pub labels: ByName<String>,
    /// For each signal that was named, starting with the change that is in force at `--from`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<ByName<LazyRows<'static, ValueChange>>>,
    /// With `--table`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<LazyRows<'static, CycleValues>>,
    /// With `--find`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Vec<MatchedInterval>>,
    /// With `--find`, the times at which the expression needs a value that was not dumped and cannot be worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecided: Option<Vec<MatchedInterval>>,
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
    /// The enum member, if the value is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

impl WaveReport {
    /// Whether `--find` has no match, but could not look at all times.
    pub fn is_undecided(&self) -> bool {
        self.matches
            .as_ref()
            .zip(self.undecided.as_ref())
            .is_some_and(|(found, left)| found.is_empty() && !left.is_empty())
    }

    pub fn wave(&self) -> &Wave {
        self.waves.wave(Side::Bad)
    }
}

/// The changes of a signal or an expression.
struct NamedTrace {
    name: String,
    trace: Trace,
    labels: Option<Arc<EnumTable>>,
}

impl NamedTrace {
    fn label(&self, value: &Value) -> Option<String> {
        self.labels.as_ref()?.label(value).map(str::to_owned)
    }
}

/// What a request needs from the session, apart from the waveform and the RTL.
#[derive(Default)]
struct Prepared {
    /// The rows of its list that this waveform has.
    listed: Vec<RowSource>,
    warnings: Vec<String>,
    cycles: Option<Arc<Cycles>>,
}

impl Session {
    pub fn query_wave(&self, request: &WaveRequest, progress: &Progress) -> Result<WaveReport, SessionError> {
        let mut prepared = Prepared::default();
        if let Some(path) = &request.signal_list {
            (prepared.listed, prepared.warnings) =
                self.row_basis(Awaited::Rtl, progress)?.readable_rows(path, progress)?;
        }
        prepared.cycles = request.table.then(|| self.cycles(progress).cloned()).transpose()?;
        let answer = |request, waves, binding, progress| answer(request, &prepared, waves, binding, progress);
        let names_rows = !(request.signals.is_empty() && request.expressions.is_empty() && prepared.listed.is_empty());
        let reads_values = names_rows || request.at.is_some() || request.find.is_some();
        if !reads_values || !self.design_options().names_rtl() {
            let [from, to] = [request.from, request.to].map(|stamp| stamp.and_then(Stamp::absolute));
            // A list and the clock have been read from the whole waveform.
            let is_open = request.signal_list.is_some() || request.table;
            let portion = if is_open { Portion::default() } else { Portion { scope: request.scope.clone(), from, to } };
            return answer(request, self.lone_wave(&portion, progress)?, None, progress);
        }
        let waves = self.bound_waves(progress)?;
        match self.binding(progress) {
            Ok(binding) => answer(request, waves, Some(binding), progress),
            // The design may only be a project's default, and the dumped signals do not need it.
            Err(SessionError::Design(problem @ (DesignError::NoInstance(_) | DesignError::Rejected(_)))) => {
                let warning = format!("the RTL is not used: {problem}");
                let report = answer(request, waves, None, progress);
                let mut report = report.map_err(|error| SessionError::refusal(format!("{warning}\n{error}")))?;
                report.warnings.push(warning);
                Ok(report)
            }
            Err(error) => Err(error),
        }
    }
}

fn answer(
    request: &WaveRequest,
    prepared: &Prepared,
    waves: Arc<Waves>,
    binding: Option<&Binding>,
    progress: &Progress,
) -> Result<WaveReport, SessionError> {
    let wave = waves.wave(Side::Bad);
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
        labels: ByName(Vec::new()),
        changes: None,
        cycles: None,
        matches: None,
        undecided: None,
        waves: waves.clone(),
        selected: Arc::default(),
        warnings: cut_notice(wave).into_iter().chain(prepared.warnings.clone()).collect(),
    };
    let tick_of = |stamp: Option<Stamp>| stamp.map(|stamp| wave.tick(stamp)).transpose();
    let (from, to) = (tick_of(request.from)?, tick_of(request.to)?);
    check_window(from, to)?;
    let window = from.unwrap_or(0)..=to.unwrap_or(u64::MAX);
    let mut prober = Prober::new(wave, binding);
    if let Some(expression) = &request.find {
        report.find(request, expression, window, &mut prober, progress)?;
        report.warnings.append(&mut prober.warnings);
        return Ok(report);
    }
    let (mut probes, computed) = named_rows(request, &prepared.listed, &mut prober, progress)?;
    let names_nothing = probes.is_empty() && computed.is_empty();
    let operands = computed.iter().flat_map(|(_, condition)| &condition.operands);
    report.selected =
        if names_nothing { unnamed(request, wave)?.into() } else { signals_of(probes.iter().chain(operands)) };
    if request.list.is_some() {
        let (waves, selected) = (waves.clone(), report.selected.clone());
        report.signals = Some(LazyRows::new(selected.len(), move |nth| {
            let wave = waves.wave(Side::Bad);
            ListedSignal { name: wave.name(selected[nth]), width: wave.width(selected[nth]) }
        }));
    } else if let Some(at) = tick_of(request.at)? {
        if names_nothing {
            probes = report.selected.iter().map(|&signal| prober.signal(signal)).collect();
        }
        report.read_values(probes, computed, at, &mut prober, progress)?;
    } else if names_nothing {
        wave.verify(progress)?;
    } else {
        // The last cycle ends after the window.
        let read = if request.table { *window.start()..=u64::MAX } else { window.clone() };
        let traces = prober.traces(&probes, &read, progress)?;
        let named = |(Probe { name, labels, .. }, trace)| NamedTrace { name, trace, labels };
        let mut all: Vec<_> = probes.into_iter().zip(traces).map(named).collect();
        for (name, condition) in computed {
            let operands = prober.traces(&condition.operands, &read, progress)?;
            let trace = derived::of_expression(&condition, &Vec::from_iter(&operands), progress)?;
            all.push(NamedTrace { name, trace, labels: None });
        }
        match &prepared.cycles {
            Some(cycles) => report.cycles = Some(table::by_cycle(all, cycles.clone(), &window)),
            None => {
                report.changes =
                    Some(ByName(all.into_iter().map(|it| (it.name.clone(), changes_within(it, &window))).collect()))
            }
        }
    }
    report.warnings.append(&mut prober.warnings);
    Ok(report)
}

/// An expression, with the text by which it is reported.
type Computed = (String, Condition);

/// The signals and the expressions that are asked for, each once.
fn named_rows(
    request: &WaveRequest,
    listed: &[RowSource],
    prober: &mut Prober,
    progress: &Progress,
) -> Result<(Vec<Probe>, Vec<Computed>), SessionError> {
    let mut probes = request.signals.iter().map(|name| prober.named(name)).collect::<Result<Vec<_>, _>>()?;
    let mut expressions = Vec::new();
    for source in listed {
        match source {
            RowSource::Signal(name) => probes.push(prober.named(name)?),
            RowSource::Expression { text, scope } => expressions.push((text, rows::prefix_of(scope))),
        }
    }
    for text in &request.expressions {
        expressions.push((text, expression_scope(request, prober)?));
    }
    let mut seen = HashSet::new();
    probes.retain(|probe| seen.insert(probe.name.clone()));
    expressions.retain(|&(text, _)| seen.insert(text.clone()));
    let compile = |(text, scope): (&String, String)| {
        Ok((text.clone(), Condition::compile(text, &scope, Purpose::Value, prober, progress)?))
    };
    Ok((probes, expressions.into_iter().map(compile).collect::<Result<_, SessionError>>()?))
}

/// How the names in the request's expressions start.
fn expression_scope(request: &WaveRequest, prober: &Prober) -> Result<String, WaveError> {
    let scope = request.scope.as_deref().or(prober.binding.map(Binding::scope));
    Ok(scope.map(|scope| prober.wave.scope_prefix(scope)).transpose()?.unwrap_or_default())
}

impl WaveReport {
    fn read_values(
        &mut self,
        probes: Vec<Probe>,
        computed: Vec<Computed>,
        at: u64,
        prober: &mut Prober,
        progress: &Progress,
    ) -> Result<(), SessionError> {
        let wave = prober.wave;
        if at > wave.end_time() {
            let end = time_text(wave.timescale(), wave.end_time());
            self.warnings.push(format!("{} ends at {end}; these are its last values", wave.path().display()));
        }
        let at = *self.at.insert(at.min(wave.end_time()));
        let values = prober.values_at(&probes, at, progress)?;
        for (probe, value) in probes.into_iter().zip(values) {
            self.labels.0.extend(probe.label(&value).map(|label| (probe.name.clone(), label)));
            self.values.0.push((probe.name, value));
        }
        for (text, condition) in computed {
            let value = condition.value(&prober.values_at(&condition.operands, at, progress)?);
            self.values.0.push((text, value.map_err(|unknown| Purpose::Value.unevaluated(&unknown))?));
        }
        Ok(())
    }

    fn find(
        &mut self,
        request: &WaveRequest,
        expression: &str,
        window: RangeInclusive<u64>,
        prober: &mut Prober,
        progress: &Progress,
    ) -> Result<(), SessionError> {
        let scope = expression_scope(request, prober)?;
        let condition = Condition::compile(expression, &scope, Purpose::Find, prober, progress)?;
        let clock = request.clock.as_deref().map(|clock| prober.named_within(&scope, clock)).transpose()?;
        if let Some(clock) = clock.as_ref().filter(|clock| clock.width != 1) {
            return Err(SessionError::refusal(format!("{} cannot be a clock, as it is not one bit", clock.name)));
        }
        self.selected = signals_of(clock.iter().chain(&condition.operands));
        let window = *window.start()..=self.end_time.min(*window.end());
        let found = match window.is_empty() {
            true => Found::default(),
            false => find::find(prober, &condition, clock.as_ref(), window, progress)?,
        };
        (self.matches, self.undecided) = (Some(found.matches), Some(found.undecided));
        Ok(())
    }
}

/// The dumped signals that hold the probes, each once.
fn signals_of<'a>(probes: impl IntoIterator<Item = &'a Probe>) -> Arc<[SignalId]> {
    let mut seen = HashSet::new();
    probes.into_iter().flat_map(Probe::signals).filter(|&signal| seen.insert(signal)).collect()
}

/// All the signals that the scope and the pattern leave.
fn unnamed(request: &WaveRequest, wave: &Wave) -> Result<Vec<SignalId>, WaveError> {
    let mut signals = match &request.scope {
        Some(scope) => wave.signals_in(scope)?,
        None => wave.signals().collect(),
    };
    signals.retain(|&signal| request.list.as_ref().is_none_or(|pattern| pattern.is_match(&wave.name(signal))));
    Ok(signals)
}

/// The changes in `window`, led by the one that is in force when it opens.
fn changes_within(named: NamedTrace, window: &RangeInclusive<u64>) -> LazyRows<'static, ValueChange> {
    let first = named.trace.index_at(*window.start()).unwrap_or(0);
    let end = named.trace.index_at(*window.end()).map_or(0, |last| last + 1);
    LazyRows::new(end - first, move |nth| {
        let value = named.trace.value(first + nth);
        ValueChange { time: named.trace.times()[first + nth], label: named.label(&value), value }
    })
}

/// A sentence on where and why the file stops, if it is truncated.
pub fn cut_notice(wave: &Wave) -> Option<String> {
    wave.truncation().map(|cut| {
        let (time, offset) = (time_text(wave.timescale(), cut.time), grouped(&cut.offset));
        format!("{} is cut short at {time}, after {offset} bytes: {}", wave.path().display(), cut.cause)
    })
}
