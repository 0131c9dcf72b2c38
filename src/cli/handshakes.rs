//! `dvlens handshakes`.

use std::io::Write;
use std::path::PathBuf;

use regex::Regex;

use super::Conclusion;
use super::front::{self, Front, OutputFormat};
use crate::base::text::printable;
use crate::base::time::time_text;
use crate::compare::Edge;
use crate::io::Progress;
use crate::report::handshakes::write_text;
use crate::session::{HandshakeRequest, Session};

#[derive(clap::Args)]
pub struct Args {
    /// A waveform
    file: PathBuf,
    /// Print every transfer; with --json, as a sidecar's records
    #[arg(long)]
    list: bool,
    /// The clock for all handshakes [default: the clock nearest to each]
    #[arg(long, value_name = "NAME")]
    clock: Option<String>,
    /// The edge that transfers happen on: rising, falling or both
    #[arg(long, value_name = "EDGE", default_value = "rising")]
    edge: Edge,
    /// Leave out the signals whose names match this regular expression
    #[arg(long, value_name = "RE")]
    skip: Option<Regex>,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let session = Session::of_wave(&args.file);
    let request = HandshakeRequest { clock: args.clock.clone(), edge: Some(args.edge), skip: args.skip.clone() };
    let report = front::with_progress("reading", |progress| session.handshakes(&request, progress))?;
    report.warnings.iter().for_each(front::warn);
    if !args.list {
        front.print(&report, write_text)?;
        return Ok(Conclusion::NothingWrong);
    }
    let mut written = Ok(());
    // The listing itself shows progress.
    session.transfers(&report, args.edge, &Progress::default(), |transfer| {
        written = match front.format {
            OutputFormat::Json => transfer.write_record(report.timescale, &mut front.out),
            OutputFormat::Text => {
                let (time, name) = (time_text(report.timescale, transfer.time), printable(&transfer.interface.name));
                writeln!(front.out, "{time:>14}  {name}  {}", printable(transfer.text))
            }
        };
        front.flow_after(&written)
    })?;
    written?;
    Ok(Conclusion::NothingWrong)
}
