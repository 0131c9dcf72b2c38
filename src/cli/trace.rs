//! `dvlens trace`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::Finding;
use super::front::{self, Format, Front};
use super::metrics::glyphs;
use super::triage::ensure_no_input;
use crate::base::time::{Stamp, Time, Timescale};
use crate::config::{OutputKind, Settings};
use crate::report::export::perfetto;
use crate::report::trace::{Overview, write_hops_json, write_waterfall};
use crate::session::RunRecords;
use crate::triage::Options;
use crate::txn::timeline::{Detail, Traces, Txn};

const TEXT_ROWS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, its log or a sidecar
    run: PathBuf,
    /// Show this transaction's hops as a waterfall
    #[arg(long, value_name = "ID", conflicts_with_all = ["from", "to", "top"])]
    txn: Option<String>,
    /// List the transactions under way from this time on, such as 30us
    #[arg(long, value_name = "T")]
    from: Option<Stamp>,
    /// List those under way up to and including this time
    #[arg(long, value_name = "T")]
    to: Option<Stamp>,
    /// Rows in each list [default: 10, and all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Also write the transactions and the metrics for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
    /// The unit of times that the log prints as bare numbers, such as 1ps
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Timescale>,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    front::refuse_pipe(&args.run)?;
    let mut options = Options::default();
    options.reading.time_unit = args.time_unit.or(Settings::load()?.time_unit);
    let records = front::with_progress("finding the run", |progress| RunRecords::at(&args.run, &options, progress))?;
    let detail = if args.txn.is_some() || args.perfetto.is_some() { Detail::EveryHop } else { Detail::LastHop };
    let traces = &front::with_progress("reading", |progress| records.traces(detail, progress))?;
    traces.warnings.iter().for_each(front::warn);
    let [from, to] = [args.from, args.to].map(|bound| bound.map(|bound| bound.resolve(traces.unit())));
    let window = from.or(to).map(|_| from.unwrap_or_default()..=to.unwrap_or(Time(u128::MAX)));
    ensure!(window.as_ref().is_none_or(|window| !window.is_empty()), "--from is later than --to");
    let in_window = window.map(|window| traces.overlapping(&window));
    let find = |id: &String| {
        traces.find(id).with_context(|| format!("{}: no transaction has the id {id}", args.run.display()))
    };
    let txn = args.txn.as_ref().map(find).transpose()?;
    if let Some(path) = &args.perfetto {
        export(path, &records, traces, txn.as_ref().map(std::slice::from_ref).or(in_window.as_deref()))?;
    }
    let overview = |rows| Overview { traces, in_window: in_window.as_deref(), top: args.top.unwrap_or(rows) };
    let hops =
        |txn| front::with_progress("reading", |progress| traces.hops(txn, progress).collect::<Result<Vec<_>, _>>());
    match (txn, front.format) {
        (None, Format::Text) => overview(TEXT_ROWS).write_text(&mut front.out),
        (None, Format::Json) => overview(usize::MAX).write_json(&mut front.out),
        (Some(txn), Format::Text) => write_waterfall(&mut front.out, traces, txn, &hops(txn)?, glyphs()),
        (Some(txn), Format::Json) => write_hops_json(&mut front.out, traces, txn, &hops(txn)?),
    }?;
    Ok(Finding::NothingWrong)
}

fn export(path: &Path, records: &RunRecords, traces: &Traces, only: Option<&[Txn]>) -> anyhow::Result<()> {
    ensure_no_input(path, std::slice::from_ref(records.run()))?;
    front::with_progress("exporting", |progress| {
        let metrics = records.curves(progress)?;
        OutputKind::PerfettoTrace
            .write_with(path, |file| perfetto::write(file, traces, only, &metrics, progress))
            .with_context(|| format!("cannot write {}", path.display()))
    })
}
