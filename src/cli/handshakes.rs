//! `dvlens handshakes`.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use regex::Regex;

use super::Finding;
use super::front::{self, Format, Front};
use super::wave::{signal, warn_if_cut};
use crate::base::text::printable;
use crate::compare::Edge;
use crate::io::Progress;
use crate::report::handshakes::Table;
use crate::report::wave::time_text;
use crate::txn::{self, Handshakes, Sampling};
use crate::wave::Wave;

#[derive(clap::Args)]
pub struct Args {
    /// A waveform
    file: PathBuf,
    /// Print every transfer; with --json, as a sidecar's records
    #[arg(long)]
    list: bool,
    /// The clock of every handshake [default: the nearest to each]
    #[arg(long, value_name = "NAME")]
    clock: Option<String>,
    /// The edge that transfers happen on: rising, falling or both
    #[arg(long, value_name = "EDGE", default_value = "rising")]
    edge: Edge,
    /// Leave out the signals whose name this regular expression finds a match in
    #[arg(long, value_name = "RE")]
    skip: Option<Regex>,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let wave = &front::with_progress("opening", |progress| Wave::open(&args.file, progress))?;
    warn_if_cut(wave);
    let clock = args.clock.as_deref().map(|name| signal(wave, name)).transpose()?;
    let signals =
        wave.signals().filter(|&signal| !args.skip.as_ref().is_some_and(|skip| skip.is_match(&wave.name(signal))));
    let sampling = Sampling { clock, edge: args.edge };
    let handshakes = &front::with_progress("reading", |progress| Handshakes::of(wave, signals, sampling, progress))?;
    let table = Table { waves: [wave], handshakes };
    match front.format {
        _ if args.list => list(&table, args.edge, front)?,
        Format::Text => table.write_text(&mut front.out)?,
        Format::Json => table.write_json(&mut front.out)?,
    }
    Ok(Finding::NothingWrong)
}

fn list(&Table { waves: [wave], handshakes }: &Table<1>, edge: Edge, front: &mut Front) -> anyhow::Result<()> {
    let interfaces: Vec<_> = handshakes.interfaces.iter().map(|(interface, _)| interface.clone()).collect();
    let mut written = Ok(());
    // The listing itself shows progress.
    txn::transfers(wave, &interfaces, edge, &Progress::default(), |transfer| {
        written = match front.format {
            Format::Json => transfer.write_record(wave.timescale(), &mut front.out),
            Format::Text => {
                let (time, name) = (time_text(wave.timescale(), transfer.time), printable(&transfer.interface.name));
                writeln!(front.out, "{time:>14}  {name}  {}", printable(transfer.text))
            }
        };
        if written.is_err() || front.reader_left() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(written?)
}
