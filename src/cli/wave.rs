//! `dvlens wave`.

use std::path::PathBuf;

use anyhow::ensure;
use regex::Regex;

use super::Conclusion;
use super::front::{self, Front};
use super::options::{DesignArgs, ViewerArgs, resolve_times};
use crate::base::time::TypedTime;
use crate::compare::Policy;
use crate::report::export::viewer::View;
use crate::report::wave::write_text;
use crate::session::signal_list::list_path;
use crate::session::{ResolvedTimes, Session, WaveOptions, WaveRequest};
use crate::wave::{CycleOptions, Radix};

#[derive(clap::Args, Default)]
#[command(group(clap::ArgGroup::new("timed").args(["signals", "expr", "signal_list", "find"]).multiple(true)))]
#[command(group(clap::ArgGroup::new("rows").args(["signals", "expr", "signal_list"]).multiple(true).conflicts_with_all(["find", "list"])))]
pub struct Args {
    /// A VCD, EVCD, FST or GHW file; or FSDB, VPD, WLF or SHM, given a converter in the settings
    file: PathBuf,
    /// Print the changes of these signals, such as tb.dut.count or tb.dut.count[3:0]. With the RTL, also of fields and of words that were not dumped
    #[arg(value_name = "SIGNAL")]
    signals: Vec<String>,
    /// Print the value of a SystemVerilog expression like that of a signal, such as 'wr_ptr - rd_ptr'. Repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    expr: Vec<String>,
    /// Print the rows of a signal list, given by its name or path, or of a GTKWave save file
    #[arg(long = "signals", value_name = "LIST")]
    signal_list: Option<PathBuf>,
    /// Print a table of the values at the end of each clock cycle
    #[arg(long, requires = "rows", conflicts_with = "at")]
    table: bool,
    /// Print only the values at this time, such as 30us or 124cyc. If no signal is named, print them all
    #[arg(long, value_name = "T", conflicts_with_all = ["from", "to"])]
    at: Option<TypedTime>,
    /// Print changes or matches from this time on
    #[arg(long, value_name = "T", requires = "timed")]
    from: Option<TypedTime>,
    /// Print changes or matches up to this time
    #[arg(long, value_name = "T", requires = "timed")]
    to: Option<TypedTime>,
    /// List the signals' names and widths: all, or those that match a regular expression
    #[arg(long, value_name = "RE", num_args = 0..=1, default_missing_value = "", conflicts_with_all = ["signals", "at"])]
    list: Option<Regex>,
    /// Print the times at which a SystemVerilog expression is true, such as 'valid && state == SEND'
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, conflicts_with_all = ["at", "list"])]
    find: Option<String>,
    /// Sample --find just before each rising edge of this signal, and count cycles by it
    #[arg(long, value_name = "NAME")]
    clock: Option<String>,
    /// The counter that numbers the cycles, or `reset` to count from its release
    #[arg(long, value_name = "NAME")]
    cycle: Option<String>,
    /// If no signal is named, use only those in this scope, such as tb.dut. The names in --find and --expr start there. A converter then converts only this scope
    #[arg(long, value_name = "PATH")]
    scope: Option<String>,
    /// Print vectors as hex, binary, signed, unsigned, ascii, octal, float, bfloat16, fixed:N or ufixed:N; JSON always has bits
    #[arg(long, value_name = "RADIX", default_value_t)]
    radix: Radix,
    #[command(flatten)]
    viewers: ViewerArgs,
    #[command(flatten)]
    design: DesignArgs,
}

impl Args {
    pub fn new(file: PathBuf, WaveOptions { policy, signal_list, .. }: &WaveOptions) -> Args {
        let Policy { scope, from, to, clock, cycle, .. } = policy.clone();
        let (clock, cycle) = if any_cycle(&[from, to]) { (clock, cycle) } else { (None, None) };
        Args { file, scope, from, to, clock, cycle, signal_list: signal_list.clone(), ..Args::default() }
    }
}

fn any_cycle(times: &[Option<TypedTime>]) -> bool {
    times.iter().flatten().any(|typed| typed.cycle().is_some())
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let typed = [args.at, args.from, args.to];
    ensure!(
        any_cycle(&typed) || args.table || args.cycle.is_none() && (args.clock.is_none() || args.find.is_some()),
        "--clock and --cycle apply to a time in cycles, such as --at 124cyc, and to --table, and --clock also to --find"
    );
    let session = Session::of_design(args.design.options(), Some(&args.file))
        .with_cycle_options(CycleOptions { clock: args.clock.clone(), cycle: args.cycle.clone() });
    let ResolvedTimes { at, from, to, .. } = resolve_times(&session, typed)?;
    let mut request = WaveRequest {
        signals: args.signals.clone(),
        expressions: args.expr.clone(),
        signal_list: args.signal_list.as_deref().map(list_path),
        table: args.table,
        at,
        from,
        to,
        list: args.list.clone(),
        scope: args.scope.clone(),
        find: args.find.clone(),
        clock: args.clock.clone(),
    };
    let query =
        |request: &WaveRequest| front::with_progress("reading", |progress| session.query_wave(request, progress));
    let mut report = query(&request)?;
    // Only `dvlens FILE` can give a window and no signal, and there it applies to them all.
    if report.changes.is_none() && !request.table && request.find.is_none() && from.or(to).is_some() {
        request.signals = report.selected.iter().map(|&signal| report.wave().name(signal)).collect();
        report = query(&request)?;
    }
    report.warnings.iter().for_each(front::warn);
    if args.viewers.are_given() {
        let cursor = at.or(from).map(|stamp| report.wave().tick(stamp)).transpose()?;
        let cursor = report.matches.iter().flatten().map(|found| found.from).next().or(cursor);
        let view = View { wave: report.wave(), signals: report.selected.to_vec(), cursor };
        args.viewers.write(|viewer, path| Ok(vec![viewer.export(&view, path)?]))?;
    }
    front.print(&report, |out, report| write_text(out, report, args.radix))?;
    Ok(Conclusion::clean_if(!report.is_undecided()))
}
