//! A run's stalled transactions and slowest hops, or every hop of one transaction.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::time::{Stamp, Time, TypedTime};
use crate::io::Progress;
use crate::session::error::check_window;
use crate::session::json::{LazyRows, Ns, as_text, lossy, parsed};
use crate::session::{ResolvedTimes, Session, SessionError};
use crate::txn::timeline::{Detail, Hop, Stage, Traces, Transaction, Txn};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TraceRequest {
    /// Asks for the hops of this transaction.
    pub txn: Option<String>,
    /// With `to`, asks for the transactions that are in flight in a window.
    #[serde(deserialize_with = "parsed")]
    pub from: Option<TypedTime>,
    #[serde(deserialize_with = "parsed")]
    pub to: Option<TypedTime>,
    /// The most rows of each list.
    pub top: Option<usize>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum TraceReport<'a> {
    Overview(TraceOverview<'a>),
    Waterfall(Waterfall<'a>),
}

#[derive(Serialize, JsonSchema)]
pub struct TraceOverview<'a> {
    /// How many there are.
    pub transactions: usize,
    /// The components at which transactions end.
    pub ends_at: Vec<&'a str>,
    pub stalled_count: usize,
    pub slowest: Vec<SlowHop<'a>>,
    /// The oldest first.
    pub stalled: LazyRows<'a, TransactionSummary>,
    /// Those that are in flight between `--from` and `--to`; null without either.
    pub in_window: Option<LazyRows<'a, TransactionSummary>>,
    /// All that are in the window, however few are listed.
    #[serde(skip)]
    pub selected: Option<Vec<Txn>>,
    /// Where a cycle that was typed lies.
    #[serde(skip)]
    pub cycle_note: Option<String>,
}

/// All steps from one component and message id to another.
#[derive(Serialize, JsonSchema)]
pub struct SlowHop<'a> {
    pub from_comp: &'a str,
    pub from_id: &'a str,
    pub to_comp: &'a str,
    pub to_id: &'a str,
    pub count: u64,
    pub mean_ns: Ns,
    pub longest_ns: Ns,
    /// The transaction that took longest.
    pub txn: String,
    /// When that transaction began the step.
    start_ns: Ns,
}

/// A transaction and its last hop.
#[derive(Serialize, JsonSchema)]
pub struct TransactionSummary {
    pub txn: String,
    pub stalled: bool,
    hops: u32,
    pub first_ns: Ns,
    pub last_ns: Ns,
    #[serde(serialize_with = "as_text")]
    pub last_comp: Arc<str>,
    #[serde(serialize_with = "as_text")]
    pub last_id: Arc<str>,
    pub last_msg: String,
    #[serde(serialize_with = "lossy")]
    file: Arc<Path>,
    line: u64,
}

/// The hops of the transaction that `--txn` names.
#[derive(Serialize, JsonSchema)]
pub struct Waterfall<'a> {
    pub txn: String,
    pub hops: Vec<WaterfallHop>,
    /// This transaction if it is stalled, and else empty.
    pub stalled: LazyRows<'a, TransactionSummary>,
    #[serde(skip)]
    pub selected: Txn,
    #[serde(skip)]
    pub lifetime: (Time, Time),
}

#[derive(Serialize, JsonSchema)]
pub struct WaterfallHop {
    pub ts: Ns,
    #[serde(serialize_with = "as_text")]
    pub comp: Arc<str>,
    #[serde(serialize_with = "as_text")]
    pub id: Arc<str>,
    pub msg: String,
    #[serde(serialize_with = "lossy")]
    pub file: Arc<Path>,
    pub line: u64,
}

impl Session {
    pub fn trace(&self, request: &TraceRequest, progress: &Progress) -> Result<TraceReport<'_>, SessionError> {
        let traces = self.traces(if request.txn.is_some() { Detail::EveryHop } else { Detail::LastHop }, progress)?;
        if let Some(id) = &request.txn {
            let path = self.required_run()?.path.display();
            let txn = traces
                .find(id)
                .ok_or_else(|| SessionError::refusal(format!("{path}: no transaction has the id {id}")))?;
            let row = |Hop { time, stage: Stage { comp, id }, msg, file, line }| WaterfallHop {
                ts: Ns(time),
                comp,
                id,
                msg,
                file,
                line,
            };
            return Ok(TraceReport::Waterfall(Waterfall {
                txn: traces.id(txn),
                hops: traces.hops(txn, progress).map(|hop| hop.map(row)).collect::<Result<_, _>>()?,
                stalled: summaries(traces, Vec::from_iter(traces.is_stalled(txn).then_some(txn))),
                selected: txn,
                lifetime: traces.lifetime(txn).into_inner(),
            }));
        }
        let is_bounded_text = traces.is_from_text() && request.from.or(request.to).is_some();
        let clock = is_bounded_text.then(|| self.main_log_clock(progress)).transpose()?.unwrap_or_default();
        let window = ResolvedTimes::in_log([request.from, request.to], &clock, || self.cycles(progress).cloned())?;
        let unit = if clock.cycles.is_some() { clock.typed_unit() } else { traces.unit() };
        let [from, to] = [window.from, window.to].map(|bound| bound.map(|bound: Stamp| bound.resolve(unit)));
        check_window(from, to)?;
        let selected =
            from.or(to).map(|_| traces.overlapping(&(from.unwrap_or_default()..=to.unwrap_or(Time(u128::MAX)))));
        let top = request.top.unwrap_or(usize::MAX);
        let listed = |txns: &[Txn]| summaries(traces, txns[..txns.len().min(top)].to_vec());
        let slowest = traces.slowest.iter().take(top).map(|leg| SlowHop {
            from_comp: &leg.from.comp,
            from_id: &leg.from.id,
            to_comp: &leg.to.comp,
            to_id: &leg.to.id,
            count: leg.count,
            mean_ns: Ns(leg.mean),
            longest_ns: Ns(leg.longest),
            txn: traces.id(leg.txn),
            start_ns: Ns(leg.start),
        });
        Ok(TraceReport::Overview(TraceOverview {
            transactions: traces.len(),
            ends_at: traces.ends_at.iter().map(|comp| &**comp).collect(),
            stalled_count: traces.stalled.len(),
            slowest: slowest.collect(),
            stalled: listed(&traces.stalled),
            in_window: selected.as_deref().map(listed),
            selected,
            cycle_note: window.note,
        }))
    }
}

impl TraceReport<'_> {
    /// The transactions that the request picked out, if it picked any.
    pub fn selected(&self) -> Option<&[Txn]> {
        match self {
            TraceReport::Overview(overview) => overview.selected.as_deref(),
            TraceReport::Waterfall(waterfall) => Some(std::slice::from_ref(&waterfall.selected)),
        }
    }
}

fn summaries(traces: &Traces, txns: Vec<Txn>) -> LazyRows<'_, TransactionSummary> {
    let summary = |Transaction { id, first, last, hops, stalled, .. }| TransactionSummary {
        txn: id,
        stalled,
        hops,
        first_ns: Ns(first),
        last_ns: Ns(last.time),
        last_comp: last.stage.comp,
        last_id: last.stage.id,
        last_msg: last.msg,
        file: last.file,
        line: last.line,
    };
    LazyRows::from_file(txns.len(), move |rows| {
        traces.describe(&txns[rows], &Progress::default()).map(|found| found.map(summary)).collect()
    })
}
