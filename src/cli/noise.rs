//! `dvlens noise`.

use std::path::PathBuf;

use super::front::{self, OutputFormat};
use super::options::VerdictArgs;
use super::{Conclusion, Front};
use crate::noise::{Measure, Noise};
use crate::report::noise::{NoiseReport, write_text};

const TOP_IN_TEXT: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Regression trees, run folders, logs or sidecars
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to rank by
    #[arg(long, value_enum, default_value = "lines")]
    by: MeasureName,
    /// List this many ids and components [default: 10, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    reading: VerdictArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MeasureName {
    Lines,
    Bytes,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    args.paths.iter().try_for_each(|path| front::refuse_pipe(path))?;
    let options = args.reading.options()?.reading;
    let by = match args.by {
        MeasureName::Lines => Measure::Lines,
        MeasureName::Bytes => Measure::Bytes,
    };
    let noise = front::with_progress("counting", |progress| Noise::of(&args.paths, &options, by, progress))?;
    noise.warnings.iter().for_each(front::warn);
    anyhow::ensure!(noise.total.lines > 0 || noise.warnings.is_empty(), "nothing could be counted");
    // The text report says how many it leaves out, so it needs them all.
    let listed = args.top.filter(|_| front.format == OutputFormat::Json).unwrap_or(usize::MAX);
    let report = NoiseReport::of(&noise, &options.patterns.waivers, listed);
    front.print(&report, |out, report| write_text(out, report, args.top.unwrap_or(TOP_IN_TEXT)))?;
    Ok(Conclusion::NothingWrong)
}
