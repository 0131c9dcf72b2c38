//! Compares the signals of two waveforms, and ranks the differences.

mod notes;
mod statements;

use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use notes::comparison_notes;

use super::{ComparedRuns, cut_notice};
use crate::base::time::time_text;
use crate::cause::lines::{FaultyLine, LineSearch, SearchEffort};
use crate::cause::{Basis, Ranking, Suspect};
use crate::compare::{
    Comparison, Difference, Drift, Edge, MatchId, NameMapping, Pair, ResolvedPolicy, Track, Unknowns,
};
use crate::io::Progress;
use crate::session::json::{ByName, GoodAndBad, LazyRows};
use crate::session::{RunPair, Session, SessionError};
use crate::wave::Value;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WaveDiffRequest {
    /// How many suspects and statements to list, if not all.
    pub top: Option<usize>,
    /// The signals for which to list every interval in which they differ.
    pub intervals: Vec<String>,
}

/// Two waveforms, compared signal by signal. Times count the `timescale`.
#[derive(Serialize, JsonSchema)]
pub struct WaveDiff<'a> {
    /// Whether both files hold the same signals, with the same values, to the same end.
    pub equal: bool,
    #[serde(flatten)]
    pub runs: ComparedRuns,
    /// The tick that both files share.
    timescale: Option<String>,
    compared_until: u64,
    compared_signals: usize,
    skipped_signals: usize,
    end_time: GoodAndBad<u64>,
    truncated: GoodAndBad<bool>,
    /// The top scopes that were matched up; null if the paths are the same.
    top_scopes: Option<GoodAndBad<&'a str>>,
    pub only_in_good: &'a [String],
    pub only_in_bad: &'a [String],
    pub resized: Vec<ResizedSignal>,
    pub unrecorded: Vec<UnrecordedSignal>,
    /// Signals with no value in either run. They are looked for only if no value differs.
    pub never_recorded: Vec<String>,
    /// When either run was under `$dumpoff`. It is looked for only if no value differs.
    dumping_off: Vec<DumpPause>,
    /// The remarks of the text report.
    pub notes: Vec<String>,
    policy: AppliedPolicy<'a>,
    /// The time of the failure, or the end of the comparison if that is earlier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<u64>,
    ranked_by: Basis,
    /// The time that the ranking used.
    failure_time: Option<u64>,
    /// The clock that the ranking used.
    clock: Option<RankingClock>,
    /// The likeliest cause first, up to `--top`.
    pub suspects: &'a [Suspect],
    /// The lines of RTL that may be at fault, the likeliest first, up to `--top`. It is empty without the RTL.
    statements: Vec<FaultyLine>,
    drifts: &'a [Drift],
    /// All of them, the earliest first.
    pub differences: &'a [Difference],
    /// For each signal of `--intervals`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intervals: Option<ByName<LazyRows<'a, Interval>>>,
    #[serde(skip)]
    pub pair: &'a Pair,
    #[serde(skip)]
    pub comparison: &'a Comparison,
    #[serde(skip)]
    pub ranking: &'a Ranking,
    #[serde(skip)]
    pub lines: Option<Arc<LineSearch>>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// A signal with its width in each run.
#[derive(Serialize, JsonSchema)]
pub struct ResizedSignal {
    pub signal: String,
    pub good: u32,
    pub bad: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct UnrecordedSignal {
    pub signal: String,
    /// The first time at which only one run recorded it.
    pub first: u64,
}

#[derive(Serialize, JsonSchema)]
struct DumpPause {
    from: u64,
    /// Null if dumping never resumes.
    to: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
struct RankingClock {
    signal: String,
    period: u64,
}

/// A stretch of time in which a signal differs, with its values at the start.
#[derive(Serialize, JsonSchema)]
pub struct Interval {
    pub first: u64,
    pub good: Value,
    pub bad: Value,
    /// When the signal matches again; null if it differs to the end.
    pub healed: Option<u64>,
}

/// The options that say what counts as a difference, as they were understood.
#[derive(Serialize, JsonSchema)]
struct AppliedPolicy<'a> {
    /// True for the default, under which every difference counts.
    exact: bool,
    clock: Option<String>,
    edge: Option<Edge>,
    tolerance: u64,
    offset: i64,
    from: u64,
    to: Option<u64>,
    epsilon: f64,
    x: Unknowns,
    x_until: Option<u64>,
    common: bool,
    map: &'a [NameMapping],
}

impl Session {
    pub fn diff_waves(&self, request: &WaveDiffRequest, progress: &Progress) -> Result<WaveDiff<'_>, SessionError> {
        let ids = |pair: &Pair| request.intervals.iter().map(|name| matched(pair, name)).collect::<Result<Vec<_>, _>>();
        let open = self.compared_waves(|pair| ids(pair).map(drop), progress)?;
        let (pair, ranked) = (open.compared()?.0, self.ranking(progress)?);
        let (comparison, ranking, ids) = (&*ranked.comparison, &*ranked.ranking, ids(pair)?);
        let until = comparison.compared_until;
        let tracks = ids.iter().zip(pair.tracks(&ids, progress)?);
        let intervals: Vec<_> = tracks.map(|(&id, track)| (pair.name(id), intervals_of(track, until))).collect();

        let mut others = open.others.clone();
        if !self.request.waves.policy.narrows() && open.others.is_shown_pair_equal {
            others.doubts.extend(self.compared_pair().and_then(RunPair::verdict_doubt));
        }
        let mut notes =
            [others.notes(pair.bad().path()), comparison_notes(pair), notes::gap_notes(pair, comparison)].concat();
        notes.extend(
            notes::x_advice(pair, comparison).into_iter().chain(open.failure_note.clone()).chain(ranked.notes()),
        );
        let mut warnings: Vec<_> = [pair.good(), pair.bad()].into_iter().filter_map(cut_notice).collect();
        if self.request.waves.at.is_some() && open.failure.time > Some(until) {
            let end = time_text(pair.timescale(), until);
            warnings.push(format!("--at is after {end}, the last time that both files cover, so that time is used"));
        }
        let lines =
            (ranking.basis == Basis::Rtl).then(|| self.faulty_lines(SearchEffort::TryEdits, progress)).transpose()?;
        let top = request.top.unwrap_or(usize::MAX);
        let statements = lines.as_ref().map(|lines| lines.statements_in(pair.bad().timescale(), pair.timescale(), top));
        let pause = |off: &Range<u64>| DumpPause { from: off.start, to: Some(off.end).filter(|&end| end < u64::MAX) };
        let resized =
            pair.resized().iter().map(|it| ResizedSignal { signal: pair.name(it.id), good: it.good, bad: it.bad });
        let unrecorded =
            comparison.unrecorded.iter().map(|it| UnrecordedSignal { signal: pair.name(it.id), first: it.first });
        Ok(WaveDiff {
            equal: comparison.equal && others.doubts.is_empty(),
            runs: self.compared_runs(),
            timescale: pair.timescale().map(|timescale| timescale.to_string()),
            compared_until: until,
            compared_signals: pair.signal_count(),
            skipped_signals: pair.skipped(),
            end_time: pair.end_times().into(),
            truncated: [pair.good(), pair.bad()].map(|wave| wave.truncation().is_some()).into(),
            top_scopes: pair.tops().map(|tops| tops.each_ref().map(String::as_str).into()),
            only_in_good: pair.only_in_good(),
            only_in_bad: pair.only_in_bad(),
            resized: resized.collect(),
            unrecorded: unrecorded.collect(),
            never_recorded: comparison.gaps.valueless.iter().map(|&id| pair.name(id)).collect(),
            dumping_off: comparison.gaps.pauses.iter().map(pause).collect(),
            notes,
            policy: AppliedPolicy::of(pair),
            at: open.failure.time.map(|at| at.min(until)),
            ranked_by: ranking.basis,
            failure_time: ranking.failure,
            clock: ranking.clock.map(|it| RankingClock { signal: pair.bad().name(it.signal), period: it.period }),
            suspects: &ranking.suspects[..ranking.suspects.len().min(top)],
            statements: statements.unwrap_or_default(),
            drifts: &ranking.drifts.0,
            differences: &comparison.differences,
            intervals: (!intervals.is_empty()).then_some(ByName(intervals)),
            pair,
            comparison,
            ranking,
            lines,
            warnings,
        })
    }
}

fn matched(pair: &Pair, name: &str) -> Result<MatchId, SessionError> {
    pair.find(name).ok_or_else(|| match pair.bad().signal(name) {
        Err(unknown) if pair.good().find(name).is_none() => unknown.into(),
        _ => SessionError::refusal(format!(
            "{name} is not compared: only one file has it, or --skip or --scope leaves it out"
        )),
    })
}

fn intervals_of<'a>(track: Track, compared_until: u64) -> LazyRows<'a, Interval> {
    LazyRows::new(track.intervals.len(), move |nth| {
        let Range { start, end } = track.intervals[nth];
        let healed = (end <= compared_until).then_some(end);
        Interval { first: start, good: track.good.value_at(start), bad: track.bad.value_at(start), healed }
    })
}

impl AppliedPolicy<'_> {
    fn of(pair: &Pair) -> AppliedPolicy<'_> {
        let ResolvedPolicy { common_only, sampling, tolerance, offset, from, to, epsilon, unknowns, unknowns_until } =
            *pair.terms();
        AppliedPolicy {
            exact: *pair.terms() == ResolvedPolicy::default(),
            clock: sampling.map(|(clock, _)| pair.bad().name(clock)),
            edge: sampling.map(|(_, edge)| edge),
            tolerance,
            offset,
            from,
            to,
            epsilon,
            x: unknowns,
            x_until: unknowns_until,
            common: common_only,
            map: pair.maps(),
        }
    }
}
