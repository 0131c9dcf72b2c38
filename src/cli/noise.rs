//! `dvlens noise`.

use std::path::PathBuf;

use super::front::{self, Format};
use super::triage::Reading;
use super::{Finding, Front};
use crate::config::Settings;
use crate::noise::{Measure, Noise};
use crate::report;

const TOP_IN_TEXT: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Regression trees, run folders, logs or sidecars
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to rank by
    #[arg(long, value_enum, default_value = "lines")]
    by: By,
    /// List this many ids and components [default: 10, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Lines,
    Bytes,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    args.paths.iter().try_for_each(|path| front::refuse_pipe(path))?;
    let options = args.reading.options(&Settings::load()?)?.reading;
    let by = match args.by {
        By::Lines => Measure::Lines,
        By::Bytes => Measure::Bytes,
    };
    let noise = front::with_progress("counting", |progress| Noise::of(&args.paths, &options, by, progress))?;
    noise.warnings.iter().for_each(front::warn);
    anyhow::ensure!(noise.total.lines > 0 || noise.warnings.is_empty(), "nothing could be counted");
    let waivers = &options.patterns.waivers;
    match front.format {
        Format::Text => report::noise::write_text(&mut front.out, &noise, waivers, args.top.unwrap_or(TOP_IN_TEXT)),
        Format::Json => report::noise::write_json(&mut front.out, &noise, waivers, args.top.unwrap_or(usize::MAX)),
    }?;
    Ok(Finding::NothingWrong)
}
