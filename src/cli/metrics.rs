//! `dvlens metrics`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::Finding;
use super::front::{self, Format, Front};
use super::triage::{Reading, ensure_no_input};
use crate::config::{OutputKind, Settings};
use crate::metrics::Metrics;
use crate::report::export::plot::{self, MOST_PANELS, Plot};
use crate::report::metrics::{self as forms, Glyphs};
use crate::session::RunRecords;
use crate::triage::Options;
use crate::tui::Charset;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, its log or a sidecar
    run: PathBuf,
    /// An earlier regression, whose passing runs of the same test make the band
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
    reading: Reading,
}

pub fn glyphs() -> Glyphs {
    match Charset::of_locale() {
        Charset::Unicode => Glyphs::UNICODE,
        Charset::Ascii => Glyphs::ASCII,
    }
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let format = |path: &Path| {
        plot::Format::of(path).with_context(|| format!("{}: a plot's name must end in .svg or .png", path.display()))
    };
    let picture = args.plot.as_deref().map(|path| anyhow::Ok((path, format(path)?))).transpose()?;
    front::refuse_pipe(&args.run)?;
    let options = Options { baseline: args.baseline.clone(), ..args.reading.options(&Settings::load()?)? };
    let records = front::with_progress("finding the run", |progress| RunRecords::at(&args.run, &options, progress))?;
    let mut metrics = front::with_progress("reading", |progress| records.curves(progress))?;
    metrics.warnings.iter().for_each(front::warn);
    ensure!(
        !metrics.series.is_empty(),
        "{}: this run has no metric records, and no messages with a time",
        args.run.display()
    );
    choose(&mut metrics, &args.name)?;
    if let Some((path, format)) = picture {
        ensure_no_input(path, std::slice::from_ref(records.run()))?;
        let most_panels = if args.name.is_empty() { MOST_PANELS } else { usize::MAX };
        let picture = Plot { title: &args.run.to_string_lossy(), metrics: &metrics, most_panels }.render(format)?;
        OutputKind::Plot.write(path, &picture).with_context(|| format!("cannot write {}", path.display()))?;
    }
    match front.format {
        _ if args.last_nonzero => {
            let samples = metrics.series.iter().flat_map(|series| series.samples());
            let last = samples.filter(|&(_, value)| value > Some(0.0)).map(|(time, _)| time).max();
            last.map_or(Ok(()), |time| writeln!(front.out, "{}", time.ns_decimal()))
        }
        _ if args.csv => forms::write_csv(&mut front.out, &metrics),
        Format::Text => forms::write_text(&mut front.out, &metrics, glyphs()),
        Format::Json => forms::write_json(&mut front.out, &metrics),
    }?;
    Ok(Finding::NothingWrong)
}

/// Keeps the named curves, in the order named.
fn choose(metrics: &mut Metrics, names: &[String]) -> anyhow::Result<()> {
    for name in names {
        let likeness = |known: &str| strsim::jaro_winkler(&known.to_lowercase(), &name.to_lowercase());
        let known = metrics.series.iter().map(|series| &*series.name);
        let nearest = known.max_by(|one, other| likeness(one).total_cmp(&likeness(other))).unwrap_or_default();
        ensure!(
            metrics.series.iter().any(|series| series.is_called(name)),
            "no curve is called {name}; the nearest is {nearest}"
        );
    }
    if !names.is_empty() {
        metrics.series.retain(|series| names.iter().any(|name| series.is_called(name)));
        metrics.series.sort_by_key(|series| names.iter().position(|name| series.is_called(name)));
    }
    Ok(())
}
