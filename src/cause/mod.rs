//! Ranks the differences between two runs by how likely each is to have caused the failure.
//!
//! `followed_signals` reads what fits in memory, and `mismatch_events` cuts each difference into events, one for each
//! pair of wrong values. An event's causes come from the RTL (`binding`, `fan_in`), or from timing and values
//! (`without_rtl`). `backtrace` passes weight back to the events that nothing explains, `scores` and `ranking` order
//! their nets, `driver_source` finds the assignment of each, and `propagation` shows what followed from it.
//! `quick_rank` handles the differences that are not analysed so closely.

mod backtrace;
mod binding;
mod both_runs;
mod driver_source;
mod fan_in;
mod followed_signals;
mod ignore_file;
mod inputs;
pub mod lines;
mod mismatch_events;
mod propagation;
mod quick_rank;
mod ranking;
mod scores;
mod without_rtl;

use std::path::PathBuf;

use rustc_hash::FxHashSet;

pub use ignore_file::{IgnoreList, dismiss};

use crate::compare::{Alignment, Comparison, Difference, MainClock, MatchId, Pair};
use crate::io::Progress;
use crate::rtl::Binding;
use crate::wave::{Value, WaveError};
use binding::PairBinding;
use fan_in::FanInTracer;
use followed_signals::FollowedSignals;
use mismatch_events::EventTable;
use ranking::Tier;

/// With no failure to start from, following more differences than this takes several times as long as finding them.
const MAX_DIFFERENCES_IF_HURRIED: usize = 400;

/// All times are in the pair's ticks, as the bad run counts them.
#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// Every difference, the likeliest cause first.
    pub suspects: Vec<Suspect>,
    /// How many of the first suspects may be the cause. The others follow from one of these, or did no harm.
    pub accused: usize,
    /// Where the bad run gains or loses cycles against the good one.
    pub drifts: Alignment,
    pub clock: Option<MainClock>,
    pub basis: Basis,
    pub failure: Option<u64>,
    /// Warnings on how far the ranking can be trusted.
    pub notes: Vec<String>,
    /// The comparison with its nets merged and named as the RTL connects them, if the RTL is known.
    pub refolded: Option<Comparison>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// Only the time and the values of each first difference were used.
    #[default]
    FirstDifferences,
    Intervals,
    Rtl,
}

#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Suspect {
    #[serde(skip)]
    pub id: MatchId,
    pub signal: String,
    pub aliases: Vec<String>,
    /// The position in the list, from 1. Tied suspects have the same rank.
    pub rank: usize,
    pub standing: SuspectStanding,
    /// The time of the difference that had most effect, which need not be the first.
    pub time: u64,
    pub good: Value,
    pub bad: Value,
    pub why: String,
    /// The signal's module if the RTL is known, or else its scope.
    pub module: String,
    /// The assignment that gave the value. It is null without the RTL, or if none is known to have run.
    pub source: Option<DriverSource>,
    /// The propagation path from the suspect towards the failure, in time order. It is empty far down the list.
    pub chain: Vec<PropagationStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SuspectStanding {
    /// An X that starts in the bad run.
    Unknown,
    /// The signal is still wrong when it is read, or at the failure.
    Open,
    /// An earlier difference explains it.
    Follows,
    /// The signal differs where the runs fall out of step.
    Drift,
    /// The signal matches again before it is read.
    Healed,
    Noise,
    /// The signal first differs after the failure.
    Later,
    Dismissed,
}

impl SuspectStanding {
    pub fn words(self) -> &'static str {
        match self {
            SuspectStanding::Unknown => "X from the bad run",
            SuspectStanding::Open => "still wrong when read",
            SuspectStanding::Follows => "follows another",
            SuspectStanding::Drift => "drift",
            SuspectStanding::Healed => "matches again before use",
            SuspectStanding::Noise => "noise",
            SuspectStanding::Later => "after the failure",
            SuspectStanding::Dismissed => "dismissed",
        }
    }
}

#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct PropagationStep {
    #[serde(skip)]
    pub id: MatchId,
    pub signal: String,
    pub time: u64,
    pub good: Value,
    pub bad: Value,
    /// How this step follows from the one before.
    pub note: String,
    pub source: Option<DriverSource>,
}

/// The assignment that gave a value.
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct DriverSource {
    pub file: PathBuf,
    pub line: u32,
    /// When it ran, which is earlier for a value that was held. If it is null, the line is the declaration of a signal
    /// that no assignment has changed.
    pub ran_at: Option<u64>,
    /// The dumped signals in its fan-in: operands first, then conditions.
    pub drivers: Vec<FanInSignal>,
}

#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct FanInSignal {
    #[serde(skip)]
    pub id: MatchId,
    pub signal: String,
    /// The value that the assignment read. For a register, that is the value just before the clock edge.
    pub good: Value,
    pub bad: Value,
}

#[derive(Clone, Debug, Default)]
pub struct FailurePoint {
    /// The time of the first error, in the pair's ticks.
    pub time: Option<u64>,
    /// The first error's text, whose numbers point at the values that were wrong.
    pub message: String,
}

/// What is known besides the waveforms.
pub struct RankInputs<'a> {
    pub failure: &'a FailurePoint,
    /// The design, bound to the pair's bad run.
    pub rtl: Option<&'a Binding>,
    pub dut: Option<&'a str>,
    pub dismissed: &'a IgnoreList,
    /// The names that differ in a pair that passes on both builds.
    pub noise: &'a FxHashSet<String>,
    /// Whether many differences are only listed, if nothing says what failed.
    pub is_hurried: bool,
}

/// Why a difference is known to be harmless.
#[derive(Clone, Copy, PartialEq, Eq)]
enum KnownNoise {
    Dismissed,
    DiffersWhenPassing,
}

/// Verilator dumps the static variables of packages, and those of a class as `PACKAGE::CLASS`.
fn is_in_library(name: &str) -> bool {
    let outermost = name.strip_prefix("TOP.").unwrap_or(name).split(['.', ':']).next();
    matches!(outermost, Some("uvm_pkg" | "dvlens_pkg" | "dvlens_uvm_pkg" | "w2s_pkg"))
}

impl RankInputs<'_> {
    fn known_noise(&self, difference: &Difference) -> Option<KnownNoise> {
        if difference.names().any(|name| self.dismissed.matches(name)) || difference.names().all(is_in_library) {
            return Some(KnownNoise::Dismissed);
        }
        difference.names().any(|name| self.noise.contains(name)).then_some(KnownNoise::DiffersWhenPassing)
    }
}

pub(crate) fn rank_differences(
    pair: &Pair,
    comparison: &Comparison,
    inputs: &RankInputs,
    progress: &Progress,
) -> Result<Ranking, WaveError> {
    let mut ranking = Ranking { failure: inputs.failure.time, ..Ranking::default() };
    if comparison.differences.is_empty() {
        return Ok(ranking);
    }
    let binding = inputs.rtl.map(|rtl| PairBinding::new(rtl, pair, comparison, progress)).transpose()?;
    let has_failure = inputs.failure.time.is_some() || !inputs.failure.message.is_empty();
    let is_guided = has_failure || binding.is_some() || pair.named_clock().is_some();
    let mut followed = None;
    if is_guided || !inputs.is_hurried || comparison.differences.len() <= MAX_DIFFERENCES_IF_HURRIED {
        ranking.clock = pair.main_clock(comparison, progress)?;
        let failure = inputs.failure.time.unwrap_or(u64::MAX);
        followed = Some(FollowedSignals::read(pair, comparison, failure, binding.as_ref(), ranking.clock, progress)?);
    }
    ranking.refolded = binding.as_ref().zip(followed.as_ref()).map(|(binding, read)| binding.refold(comparison, read));
    let comparison = ranking.refolded.as_ref().unwrap_or(comparison);
    ranking.notes.extend(binding.iter().flat_map(|binding| binding.warnings(comparison)));
    ranking.notes.extend(inputs::warning(pair, comparison, binding.as_ref(), inputs));

    let mut scored = Vec::new();
    if let Some(mut followed) = followed {
        if let (Some(named), None) = (pair.named_clock(), ranking.clock) {
            ranking
                .notes
                .push(format!("{} is not periodic, so dvlens did not look for drift.", pair.bad().name(named)));
        }
        ranking.notes.append(&mut followed.notes);
        let table = EventTable::new(pair, comparison, followed, inputs, binding.as_ref(), ranking.clock, progress)?;
        ranking.basis = if binding.is_some() { Basis::Rtl } else { Basis::Intervals };
        let fan_in = binding.as_ref().map(|binding| FanInTracer::new(binding, &table));
        let trace = backtrace::Backtrace::trace(&table, fan_in.as_ref(), &inputs.failure.message, progress)?;
        scored = ranking::suspects(&table, &trace, fan_in.as_ref());
        ranking.drifts = table.alignment.clone();
    } else {
        ranking
            .notes
            .push("Ranked by first differences alone. Give --log or --at to analyse intervals and drift.".into());
    }
    let ranked: FxHashSet<_> = scored.iter().map(|each| each.suspect.id).collect();
    let rest = comparison.differences.iter().filter(|difference| !ranked.contains(&difference.id));
    scored.extend(rest.map(|difference| quick_rank::suspect(pair, difference, inputs)));
    ranking.accused = scored.iter().filter(|each| each.tier <= Tier::Rest(SuspectStanding::Open)).count();
    ranking.suspects = ranking::in_order(scored);
    Ok(ranking)
}
