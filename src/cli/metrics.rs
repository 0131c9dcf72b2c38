//! `dvlens metrics`.

use std::path::PathBuf;

use anyhow::ensure;

use super::Finding;
use super::front::{self, Format, Front};
use crate::metrics::Metrics;
use crate::report;
use crate::workbench::single_run;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, its log or a sidecar
    run: PathBuf,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let run = front::with_progress("finding the run", |progress| single_run(&args.run, progress))?;
    ensure!(
        !run.sidecars.is_empty(),
        "{}: this run has no sidecar, which is a .jsonl file beside its log",
        args.run.display()
    );
    let metrics = front::with_progress("reading", |progress| Metrics::read(&run.sidecars, progress))?;
    metrics.warnings.iter().for_each(front::warn);
    match front.format {
        Format::Text => report::metrics::write_text(&mut front.out, &metrics),
        Format::Json => report::metrics::write_json(&mut front.out, &metrics),
    }?;
    Ok(Finding::NothingWrong)
}
