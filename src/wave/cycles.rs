//! Reads a waveform's clock cycles, and finds how the testbench numbers them.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::Regex;

use super::{SignalId, Trace, Wave, WaveError, is_clock_name, is_reset_name};
use crate::base::cycles::{Counter, Cycles, Numbering, Ticks};
use crate::io::Progress;

/// How many signals are checked for a period, and how many of their changes are read for that.
const CLOCK_CANDIDATES: usize = 256;
const CANDIDATE_CHANGES: usize = 128 * CLOCK_CANDIDATES;
const MIN_CYCLES: usize = 6;
const COUNTER_CANDIDATES: usize = 8;
/// A narrower counter is more likely a part of the stimulus.
const MIN_COUNTER_BITS: u32 = 8;

static COUNTER: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?i-u)^(?:(?:tb|sim|clk|clock|cur|curr|n|num)_?)?(?:cyc|cycles?)(?:_?(?:cnt|count|counter|ctr|num|no))?(?:_[qr])?$";
    Regex::new(name).expect("a pattern in the source")
});

/// What the user has said about the cycles. The rest is found in the waveform.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CycleOptions {
    pub clock: Option<String>,
    /// A counter, or else a reset to count from: its name, or the word `reset`.
    pub cycle: Option<String>,
}

/// What `--cycle` names.
#[derive(Clone, Copy)]
pub(crate) enum CycleSignal {
    Counter(SignalId),
    Reset(SignalId),
}

/// A signal that toggles regularly, as a clock does.
pub(crate) struct PeriodicSignal {
    pub signal: SignalId,
    pub has_clock_name: bool,
    /// The time of one rising edge.
    pub rise: u64,
    pub period: u64,
}

impl Wave {
    pub(crate) fn cycle_signal(&self, name: &str) -> Result<CycleSignal, WaveError> {
        let refusal = |cause: String| WaveError::unusable(self.path(), cause);
        if name.eq_ignore_ascii_case("reset") && self.find(name).is_none() {
            let missing = |_| refusal("no reset found; give --cycle its name".to_owned());
            return self.reset(None).map(CycleSignal::Reset).map_err(missing);
        }
        let signal = self.signal(name)?;
        match self.width(signal) {
            1 if is_reset_name(self.hierarchy().leaf(signal)) => Ok(CycleSignal::Reset(signal)),
            1 => {
                Err(refusal(format!("--cycle needs a counter or a reset; if {name} is the clock, give it to --clock")))
            }
            _ => Ok(CycleSignal::Counter(signal)),
        }
    }

    /// Reads the clock and the counter in one pass.
    pub(crate) fn cycles(&self, options: &CycleOptions, progress: &Progress) -> Result<Cycles, WaveError> {
        let named = options.cycle.as_deref().map(|name| self.cycle_signal(name)).transpose()?;
        let clock = match options.clock.as_deref() {
            Some(name) => Some(self.clock(Some(name))?),
            None => self.clock(None).ok(),
        };
        let others = match named {
            Some(CycleSignal::Counter(signal) | CycleSignal::Reset(signal)) => vec![signal],
            // A counter that nobody named may well count another clock than the one that they did.
            None if options.clock.is_some() => Vec::new(),
            None => self.counter_candidates(),
        };
        let traces = self.traces(&[&others[..], clock.as_slice()].concat(), progress)?;
        let with_edges = |signal, trace: &Trace| {
            Some((self.name(signal), trace.edges_to(true).collect::<Ticks>())).filter(|(_, edges)| edges.count() > 0)
        };
        let mut clock = clock.and_then(|signal| with_edges(signal, traces.last()?));
        if let (Some(name), None) = (&options.clock, &clock) {
            return Err(WaveError::unusable(self.path(), format!("{name} never rises, so it has no cycles")));
        }
        if clock.is_none()
            && let Some(signal) = self.toggling_clock(progress)?
        {
            clock = with_edges(signal, &self.traces(&[signal], progress)?[0]);
        }
        let mut counters = others.iter().zip(&traces).map(|(&signal, trace)| counter(self.name(signal), trace));
        let numbering = match (named, &clock) {
            (Some(CycleSignal::Counter(_)), _) => counters.next().map(Numbering::Counter),
            (_, None) => return Err(WaveError::unusable(self.path(), "no clock found; name one with --clock NAME")),
            (Some(CycleSignal::Reset(reset)), _) => Some(self.counted_from(reset, &traces[0])?),
            (None, Some((_, edges))) => {
                let mut found = counters.zip(&others).filter_map(|(mut counter, &signal)| {
                    counter.is_guess = !self.has_counter_name(signal);
                    // An address may go up with every edge too, but seldom from zero.
                    let starts_well = !counter.is_guess || counter.lowest().is_some_and(|lowest| lowest <= 1);
                    (starts_well && counter.follows(edges)).then_some(counter)
                });
                found.next().map(Numbering::Counter)
            }
        };
        Ok(Cycles::new(self.timescale(), self.end_time(), clock, numbering.unwrap_or(Numbering::FromFirstEdge)))
    }

    fn has_counter_name(&self, signal: SignalId) -> bool {
        self.width(signal) >= MIN_COUNTER_BITS && COUNTER.is_match(self.hierarchy().leaf(signal))
    }

    /// The signals that are named like a cycle counter, and then those as wide as an `int` or a `longint`. Only the
    /// testbench's own count, since a design's cycle counter seldom numbers the lines of the log.
    fn counter_candidates(&self) -> Vec<SignalId> {
        let hierarchy = self.hierarchy();
        let scopes = hierarchy.scopes();
        let is_outer = |signal| {
            let parent = scopes[hierarchy.scope_of(signal) as usize].parent;
            let above = &scopes[parent as usize];
            parent == 0 || above.parent == 0 && &*above.name == "TOP"
        };
        let outer = self.signals().filter(|&signal| is_outer(signal));
        let (named, mut others): (Vec<_>, Vec<_>) = outer.partition(|&signal| self.has_counter_name(signal));
        others.retain(|&signal| matches!(self.width(signal), 32 | 64));
        named.into_iter().chain(others).take(COUNTER_CANDIDATES).collect()
    }

    /// The fastest signal that toggles regularly at the start of the file, or the fastest that is named like a clock.
    fn toggling_clock(&self, progress: &Progress) -> Result<Option<SignalId>, WaveError> {
        let periodic = self.periodic_signals(None, 1, progress)?.into_iter();
        Ok(periodic.map(|each| (!each.has_clock_name, each.period, each.signal)).min().map(|(.., signal)| signal))
    }

    /// Checks `only` one signal, or else the likeliest clocks, at the start of the file. Times are multiplied by `scale`.
    pub(crate) fn periodic_signals(
        &self,
        only: Option<SignalId>,
        scale: u64,
        progress: &Progress,
    ) -> Result<Vec<PeriodicSignal>, WaveError> {
        let signals = only.map_or_else(|| self.clock_candidates(CLOCK_CANDIDATES), |only| vec![only]);
        let (mut traces, mut left) = (vec![Trace::new(1); signals.len()], CANDIDATE_CHANGES);
        self.watch(&signals, scale, progress, |index, time, value| {
            let before = traces[index].times().len();
            traces[index].note(time, value);
            left -= traces[index].times().len() - before;
            if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let periodic = signals.into_iter().zip(&traces).filter_map(|(signal, trace)| {
            let (rise, period) = regular_period(trace)?;
            Some(PeriodicSignal { signal, has_clock_name: is_clock_name(self.hierarchy().leaf(signal)), rise, period })
        });
        Ok(periodic.collect())
    }

    fn counted_from(&self, reset: SignalId, trace: &Trace) -> Result<Numbering, WaveError> {
        let name = self.name(reset);
        match trace.edges_to(!self.active_level(reset)).next() {
            Some(release) => Ok(Numbering::FromReset { name, release }),
            None => Err(WaveError::unusable(self.path(), format!("{name} is never released, so no cycle follows it"))),
        }
    }
}

fn counter(name: String, trace: &Trace) -> Counter {
    // A counter that starts at -1 has not begun to count.
    let minus_one = u64::MAX >> 64u32.saturating_sub(trace.width()).min(63);
    let value = |at| trace.packed(Some(at)).number().filter(|&number| at > 1 || number != minus_one);
    Counter::new(name, trace.times().iter().enumerate().map(|(at, &tick)| (tick, value(at))))
}

impl Trace {
    /// When one bit goes to `level` from the other level.
    pub(crate) fn edges_to(&self, level: bool) -> impl Iterator<Item = u64> {
        let is = |index, level| self.packed(Some(index)).level() == Some(level);
        (1..self.times().len()).filter(move |&at| is(at - 1, !level) && is(at, level)).map(|at| self.times()[at])
    }
}

/// Returns the time of one rising edge and the usual period, if the signal is periodic.
fn regular_period(trace: &Trace) -> Option<(u64, u64)> {
    let rises: Vec<_> = trace.edges_to(true).collect();
    let mut gaps: Vec<_> = rises.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable();
    let period = *gaps.get(gaps.len() / 2)?;
    let usual = gaps.iter().filter(|&&gap| gap == period).count();
    (usual >= MIN_CYCLES && usual * 4 >= gaps.len() * 3).then(|| (rises[rises.len() / 2], period))
}
