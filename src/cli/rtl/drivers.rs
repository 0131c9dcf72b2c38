//! `dvlens drivers`.

use std::path::PathBuf;

use crate::base::time::{Stamp, TypedTime};
use crate::cli::Conclusion;
use crate::cli::front::{self, Front};
use crate::cli::options::{CycleArgs, DesignArgs, resolve_times};
use crate::report::rtl::drivers::write_text;
use crate::report::rtl::what_if;
use crate::run;
use crate::session::{DriversRequest, LineOptions, RankOptions, Session, Side, WhatIfRequest};
use crate::wave::Radix;

#[derive(clap::Args)]
pub struct Args {
    /// A waveform of the design
    #[arg(value_name = "DUMP")]
    file: PathBuf,
    /// A signal, a struct field, a slice or a memory word, such as tb.dut.mem[3]; it need not be dumped
    signal: String,
    /// The time of the value, such as 30us or 124cyc [default: the end of the waveform]
    #[arg(long, value_name = "T")]
    at: Option<TypedTime>,
    /// Follow an X, or a value that was only copied, back to where it began
    #[arg(long)]
    origin: bool,
    /// Show what the design would have done if the signal had this value at that time, such as 1 or 0x69
    #[arg(long, value_name = "VALUE", requires = "at", conflicts_with = "origin")]
    what_if: Option<String>,
    /// With --what-if, the run's log, to tell whether its first error would be gone
    #[arg(long, value_name = "FILE", requires = "what_if")]
    log: Option<PathBuf>,
    /// With --what-if, a value that should have been there, in place of the log's error (repeatable)
    #[arg(long, value_name = "SIGNAL=VALUE@TIME", requires = "what_if")]
    expect: Vec<String>,
    /// Print vectors as hex, binary, signed, unsigned or ascii; JSON always has bits
    #[arg(long, value_name = "RADIX", default_value_t)]
    radix: Radix,
    #[command(flatten)]
    cycles: CycleArgs,
    #[command(flatten)]
    design: DesignArgs,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let session = Session::of_design(args.design.options(), Some(&args.file)).with_cycle_options(args.cycles.options());
    let at = resolve_times(&session, [args.at, None, None])?.at;
    if let Some((value, at)) = args.what_if.clone().zip(at) {
        return print_what_if(session, value, at, args, front);
    }
    let request = DriversRequest { signal: args.signal.clone(), at, origin: args.origin };
    let report = front::with_progress("tracing", |progress| session.drivers(&request, progress))?;
    report.warnings.iter().for_each(front::warn);
    front.print(&report, |out, report| write_text(out, report, args.radix))?;
    Ok(Conclusion::clean_if(report.is_complete()))
}

fn print_what_if(
    mut session: Session,
    value: String,
    at: Stamp,
    args: &Args,
    front: &mut Front,
) -> anyhow::Result<Conclusion> {
    if let Some(log) = &args.log {
        let read = |progress: &_| run::open(log, &run::ReadOptions::default(), progress);
        session = session.with_run(front::with_progress("reading the log", read)?);
    }
    let lines = LineOptions { expected: args.expect.clone(), ..LineOptions::default() };
    let session = session.reranked(RankOptions { design: args.design.options(), lines, ..RankOptions::default() });
    let report = front::with_progress("evaluating", |progress| {
        let tick = session.bound_waves(progress)?.wave(Side::Bad).tick(at)?;
        let time = session.dump_scale(progress)?.time(tick);
        session.what_if_report(&WhatIfRequest { signal: args.signal.clone(), value, time }, progress)
    })?;
    front.print(&report, |out, report| what_if::write_text(out, report, args.radix))?;
    Ok(Conclusion::clean_if(true))
}
