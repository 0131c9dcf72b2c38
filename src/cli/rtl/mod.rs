//! `dvlens rtl`, and beside it the other command that needs the RTL.

pub mod drivers;

use std::path::PathBuf;

use super::Conclusion;
use super::front::{self, Front};
use super::options::DesignArgs;
use crate::report::rtl::write_text;
use crate::session::{DesignRequest, Session};

#[derive(clap::Args)]
pub struct Args {
    /// Also find the design in this waveform, and list the dumped signals that the RTL lacks
    #[arg(long, value_name = "DUMP")]
    wave: Option<PathBuf>,
    /// Check a sample of the dumped values against what their drivers compute, to catch RTL that was not simulated
    #[arg(long, requires = "wave")]
    verify: bool,
    #[command(flatten)]
    design: DesignArgs,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let session = Session::of_design(args.design.options(), args.wave.as_deref());
    let request = DesignRequest { verify: args.verify };
    let summary = front::with_progress("loading", |progress| session.summarise_design(&request, progress))?;
    front.print(&summary, write_text)?;
    Ok(Conclusion::clean_if(summary.is_clean()))
}
