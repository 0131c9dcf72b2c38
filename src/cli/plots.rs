//! The plots of `dvlens triage`: a file for each failing run, and those in the HTML report.

use std::path::Path;

use anyhow::Context;
use rustc_hash::FxHashMap;

use super::front;
use crate::base::time::Timescale;
use crate::io::OutputKind;
use crate::metrics::Metrics;
use crate::report::export::plot::{MOST_PANELS, PlotFile, PlotFormat};
use crate::report::triage::html;
use crate::run::Run;
use crate::session::{MetricsReport, each_with_curves};
use crate::triage::Triage;

/// A run that cannot be read gets a warning instead of a plot.
fn draw<T: Send>(
    triage: &Triage,
    runs: &[&Run],
    unit: Option<Timescale>,
    draw: impl Fn(&Run, &Metrics) -> T + Sync,
) -> Vec<T> {
    let drawn = front::with_progress("plotting", |progress| each_with_curves(triage, runs, unit, progress, draw));
    drawn
        .into_iter()
        .filter_map(|drawn| drawn.map_err(|error| front::warn(format_args!("no plot: {error}"))).ok())
        .collect()
}

pub fn html_report(triage: &Triage, unit: Option<Timescale>) -> String {
    let plots =
        draw(triage, &html::plotted_runs(triage), unit, |run, metrics| (run.path.clone(), html::plot(run, metrics)));
    html::render(triage, &plots.into_iter().collect())
}

pub fn write_files(folder: &Path, triage: &Triage, unit: Option<Timescale>) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let (mut runs, mut names, mut uses) = (Vec::new(), FxHashMap::default(), FxHashMap::<String, u32>::default());
    for bucket in &triage.buckets {
        for run in triage.members(bucket) {
            let parts = [Some(&bucket.id), run.test.as_ref(), run.seed.as_ref()];
            let stem = parts.into_iter().flatten().map(|part| file_safe(part)).collect::<Vec<_>>().join("-");
            let nth = *uses.entry(stem.to_lowercase()).and_modify(|uses| *uses += 1).or_insert(1);
            names.insert(&run.path, if nth == 1 { format!("{stem}.png") } else { format!("{stem}.{nth}.png") });
            runs.push(run);
        }
    }
    let write = |run: &Run, metrics: &Metrics| {
        let (path, metrics) = (folder.join(&names[&run.path]), &MetricsReport::of(metrics));
        let png =
            PlotFile { title: &run.path.to_string_lossy(), metrics, most_panels: MOST_PANELS }.render(PlotFormat::Png);
        png.and_then(|png| OutputKind::Plot.write(&path, &png)).with_context(|| front::cannot_write(&path))
    };
    draw(triage, &runs, unit, write).into_iter().collect()
}

fn file_safe(name: &str) -> String {
    name.chars().take(80).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}
