//! `dvlens drivers`.

use std::path::PathBuf;

use crate::base::time::TypedTime;
use crate::cli::Conclusion;
use crate::cli::front::{self, Front};
use crate::cli::options::{CycleArgs, DesignArgs, resolve_times};
use crate::report::rtl::drivers::write_text;
use crate::session::{DriversRequest, Session};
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
    let request = DriversRequest { signal: args.signal.clone(), at, origin: args.origin };
    let report = front::with_progress("tracing", |progress| session.drivers(&request, progress))?;
    report.warnings.iter().for_each(front::warn);
    front.print(&report, |out, report| write_text(out, report, args.radix))?;
    Ok(Conclusion::clean_if(report.is_complete()))
}
