//! `dvlens metrics`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::Conclusion;
use super::front::{self, Front};
use super::options::VerdictArgs;
use crate::io::{OutputKind, refuse_input};
use crate::report::export::plot::{MOST_PANELS, PlotFile, PlotFormat};
use crate::report::metrics::{Glyphs, write_csv, write_text};
use crate::session::{MetricsRequest, Request, Session};
use crate::triage::TriageOptions;
use crate::tui::Charset;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, its log or a sidecar
    run: PathBuf,
    /// An earlier regression, whose passing runs of the same test give each metric's normal range
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Show only this curve, or this histogram's percentiles (repeatable)
    #[arg(long, value_name = "N")]
    name: Vec<String>,
    /// Print the samples as CSV, with a column for each curve
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print only the last time, in ns, at which a named curve is above zero
    #[arg(long, requires = "name", conflicts_with = "csv")]
    last_nonzero: bool,
    /// Also draw the curves to a .svg or .png file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    reading: VerdictArgs,
}

pub fn glyphs() -> Glyphs {
    match Charset::of_locale() {
        Charset::Unicode => Glyphs::UNICODE,
        Charset::Ascii => Glyphs::ASCII,
    }
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let format = |path: &Path| {
        PlotFormat::of(path).with_context(|| format!("{}: a plot's name must end in .svg or .png", path.display()))
    };
    let picture = args.plot.as_deref().map(|path| anyhow::Ok((path, format(path)?))).transpose()?;
    front::refuse_pipe(&args.run)?;
    let request = Request {
        triage: TriageOptions { baseline: args.baseline.clone(), ..args.reading.options()? },
        ..Request::default()
    };
    let session =
        front::with_progress("finding the run", |progress| Session::open_unjudged(&request, &args.run, progress))?;
    let metrics = front::with_progress("reading", |progress| {
        session.curves(progress)?.warnings.iter().for_each(front::warn);
        session.metrics(&MetricsRequest { names: args.name.clone() }, progress)
    })?;
    if let Some((path, format)) = picture {
        refuse_input(path, session.required_run()?.files())?;
        let most_panels = if args.name.is_empty() { MOST_PANELS } else { usize::MAX };
        let picture = PlotFile { title: &args.run.to_string_lossy(), metrics: &metrics, most_panels }.render(format)?;
        OutputKind::Plot.write(path, &picture).with_context(|| front::cannot_write(path))?;
    }
    if args.last_nonzero {
        let samples = metrics.series().flat_map(|series| series.samples());
        if let Some(last) = samples.filter(|&(_, value)| value > Some(0.0)).map(|(time, _)| time).max() {
            writeln!(front.out, "{}", last.ns_decimal())?;
        }
    } else if args.csv {
        write_csv(&mut front.out, &metrics)?;
    } else {
        front.print(&metrics, |out, metrics| write_text(out, metrics, glyphs()))?;
    }
    Ok(Conclusion::NothingWrong)
}
