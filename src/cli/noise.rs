//! `dvlens noise`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::front::{self, OutputFormat};
use super::options::VerdictArgs;
use super::{Conclusion, Front};
use crate::noise::Measure;
use crate::report::noise::write_text;
use crate::session::{NoiseRequest, Session};

const TOP_IN_TEXT: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Regression trees, run folders, logs or sidecars
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to rank by
    #[arg(long, value_parser = measure_parser(), default_value = "lines")]
    by: Measure,
    /// List this many ids and components [default: 10, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    reading: VerdictArgs,
}

fn measure_parser() -> impl TypedValueParser<Value = Measure> {
    PossibleValuesParser::new(["lines", "bytes"])
        .map(|name| if name == "bytes" { Measure::Bytes } else { Measure::Lines })
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    args.paths.iter().try_for_each(|path| front::refuse_pipe(path))?;
    let session = Session::of_paths(&args.paths, args.reading.options()?, Default::default());
    // The text report says how many it leaves out, so it needs them all.
    let request = NoiseRequest { by: args.by, top: args.top.filter(|_| front.format == OutputFormat::Json) };
    let report = front::with_progress("counting", |progress| session.noise(&request, progress))?;
    report.warnings.iter().for_each(front::warn);
    anyhow::ensure!(report.total.lines > 0 || report.warnings.is_empty(), "nothing could be counted");
    front.print(&report, |out, report| write_text(out, report, args.top.unwrap_or(TOP_IN_TEXT)))?;
    Ok(Conclusion::NothingWrong)
}
