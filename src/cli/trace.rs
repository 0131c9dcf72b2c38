//! `dvlens trace`.

use std::path::PathBuf;

use anyhow::Context;

use super::Conclusion;
use super::front::{self, Front, OutputFormat};
use super::metrics::glyphs;
use super::options::CycleArgs;
use crate::base::time::{Timescale, TypedTime};
use crate::config::Settings;
use crate::io::{OutputKind, refuse_input};
use crate::report::export::perfetto;
use crate::report::trace::{write_json, write_text};
use crate::session::{Request, Session, TraceReport, TraceRequest};
use crate::txn::timeline::Detail;

const TEXT_ROWS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, its log or a sidecar
    run: PathBuf,
    /// Show this transaction's hops as a waterfall
    #[arg(long, value_name = "ID", conflicts_with_all = ["from", "to", "top"])]
    txn: Option<String>,
    /// List the transactions that are in flight from this time on, such as 30us or 124cyc
    #[arg(long, value_name = "T")]
    from: Option<TypedTime>,
    /// List the transactions that are in flight up to and including this time
    #[arg(long, value_name = "T")]
    to: Option<TypedTime>,
    /// Rows in each list [default: 10, and all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Also write the transactions and the metrics for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
    /// The unit of times that a log prints as bare numbers, such as 1ps
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Timescale>,
    #[command(flatten)]
    cycles: CycleArgs,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    front::refuse_pipe(&args.run)?;
    let mut request = Request::default();
    request.triage.reading.time_unit = args.time_unit.or(Settings::load()?.time_unit);
    let session =
        front::with_progress("finding the run", |progress| Session::open_unjudged(&request, &args.run, progress))?;
    let session = session.with_cycle_options(args.cycles.options());
    let detail = if args.txn.is_some() || args.perfetto.is_some() { Detail::EveryHop } else { Detail::LastHop };
    let traces = front::with_progress("reading", |progress| session.traces(detail, progress))?;
    traces.warnings.iter().for_each(front::warn);
    let top = args.top.or((front.format == OutputFormat::Text).then_some(TEXT_ROWS));
    let request = TraceRequest { txn: args.txn.clone(), from: args.from, to: args.to, top };
    let report = front::with_progress("reading", |progress| session.trace(&request, progress))?;
    if let TraceReport::Overview(overview) = &report {
        overview.cycle_note.iter().for_each(front::notify);
    }
    if let Some(path) = &args.perfetto {
        refuse_input(path, session.required_run()?.files())?;
        front::with_progress("exporting", |progress| {
            let curves = session.curves(progress)?;
            OutputKind::PerfettoTrace
                .write_with(path, |file| perfetto::write(file, traces, report.selected(), curves, progress))
                .with_context(|| front::cannot_write(path))
        })?;
    }
    match front.format {
        OutputFormat::Text => write_text(&mut front.out, &report, glyphs()),
        OutputFormat::Json => write_json(&mut front.out, report),
    }?;
    Ok(Conclusion::NothingWrong)
}
