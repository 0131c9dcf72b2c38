//! A triage as one HTML file, with no script and nothing to fetch.

use std::path::PathBuf;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use rustc_hash::FxHashMap;

use super::{
    EXAMPLES, absent_buckets, badge, left_out_rows, location, percent, raw_lines, recent, remarks, run_summary, summary,
};
use crate::base::text::{counted, printable};
use crate::base::time::grouped;
use crate::fingerprint;
use crate::metrics::Metrics;
use crate::report::export::plot::PlotFile;
use crate::report::replay::word;
use crate::run::{Run, Verdict};
use crate::session::MetricsReport;
use crate::triage::{Bucket, History, Proposal, Trend, Triage};

/// These keep the page quick to open whatever the size of the regression.
const MOST_BUCKETS: usize = 1000;
const MOST_ROWS: usize = 50;
const MOST_PLOTS: usize = 60;
const MOST_PANELS: usize = 4;
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// By the run's path.
type Plots = FxHashMap<PathBuf, Markup>;

/// Each bucket's first example comes before any bucket's second.
pub fn plotted_runs(triage: &Triage) -> Vec<&Run> {
    let nth_of_each = |nth| triage.buckets.iter().filter_map(move |bucket| triage.members(bucket).nth(nth));
    (0..EXAMPLES).flat_map(nth_of_each).take(MOST_PLOTS).collect()
}

pub fn plot(run: &Run, metrics: &Metrics) -> Markup {
    PlotFile { title: &run.path.to_string_lossy(), metrics: &MetricsReport::of(metrics), most_panels: MOST_PANELS }
        .inline()
}

pub fn render(triage: &Triage, plots: &Plots) -> String {
    let (proposals, history) = (triage.proposals(), triage.history.as_ref());
    let title = history.map_or("Regression".to_owned(), |history| format!("Regression {}", history.tonight));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) ": " (summary(triage)) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { (title) }
                p.summary { (summary(triage)) }
                div.verdicts {
                    @for (verdict, class) in [(Verdict::Pass, "pass"), (Verdict::Fail, "fail"), (Verdict::Incomplete, "cut")] {
                        span class=(class) style={ "flex-grow:" (triage.count(verdict)) } {}
                    }
                }
                @if !triage.buckets.is_empty() { h2 { "Buckets" } }
                @for bucket in triage.buckets.iter().take(MOST_BUCKETS) {
                    details id=(bucket.id) {
                        summary.row { (row(bucket, history)) }
                        div.inside { (inside(triage, bucket, &proposals, plots)) }
                    }
                }
                (more(triage.buckets.len(), MOST_BUCKETS))
                @for (heading, buckets) in absent_buckets(triage) {
                    h2 { (heading) }
                    @for bucket in buckets.iter().take(MOST_BUCKETS) { div.row.gone { (row(bucket, history)) } }
                    (more(buckets.len(), MOST_BUCKETS))
                }
                (list("Still running", triage.running.iter().map(run_summary).collect()))
                (list("Left out", left_out_rows(triage)))
                (list("Warnings", triage.all_warnings().cloned().collect()))
                footer {
                    "dvlens " (env!("CARGO_PKG_VERSION")) ", default fingerprint version " (fingerprint::VERSION)
                    @if let Some(version) = triage.rules.version { ", rules version " (version) }
                    @if let Some(history) = history { ", " (counted(history.nights.len(), "earlier night")) }
                }
            }
        }
    };
    page.into_string()
}

fn more(count: usize, shown: usize) -> Markup {
    html! { @if count > shown { p.faint { "and " (grouped(&(count - shown))) " more" } } }
}

fn list(heading: &str, items: Vec<String>) -> Markup {
    html! {
        @if !items.is_empty() {
            h2 { (heading) }
            ul { @for item in items.iter().take(MOST_ROWS) { li { code { (printable(item)) } } } }
            (more(items.len(), MOST_ROWS))
        }
    }
}

fn row(bucket: &Bucket, history: Option<&History>) -> Markup {
    let so_far = format!("{} with those above", percent(bucket.cumulative_share));
    html! {
        span class={ "badge " (badge(bucket).to_lowercase()) } { (badge(bucket)) }
        code.faint { (bucket.id) }
        span.title {
            (printable(&bucket.title))
            @if let Some(owner) = &bucket.owner { " " span.owner { (printable(owner)) } }
            small { (printable(&remarks(bucket).join(" · "))) }
        }
        span.trend { @if let Some((past, history)) = bucket.past.as_ref().zip(history) { (trend(past, history)) } }
        @if !bucket.runs.is_empty() {
            span.hits { (grouped(&bucket.runs.len())) }
            span.share title=(so_far) style={ "--share:" (format!("{:.1}%", bucket.share * 100.0)) } { (percent(bucket.share)) }
        }
    }
}

fn trend(past: &Trend, history: &History) -> Markup {
    let names = history.nights.iter().map(|night| &night.name).chain([&history.tonight]);
    let most = recent(past).iter().copied().max().unwrap_or_default().max(1);
    html! {
        @for (name, &hits) in names.skip(past.hits.len() - recent(past).len()).zip(recent(past)) {
            i.none[hits == 0] title={ (printable(name)) ": " (counted(hits, "run")) } style={ "height:" (hits * 100 / most) "%" } {}
        }
    }
}

fn inside(triage: &Triage, bucket: &Bucket, proposals: &[Proposal], plots: &Plots) -> Markup {
    let others = || triage.members(bucket).skip(EXAMPLES).take(MOST_ROWS);
    html! {
        @for sentence in triage.why(bucket) { p { (printable(&sentence)) } }
        p.faint { "Fingerprint " code { (printable(&bucket.fingerprint)) } }
        @for proposal in proposals.iter().filter(|proposal| proposal.buckets.contains(&bucket.id)) {
            p.proposal { b { (word(proposal.effect)) } " " (printable(&proposal.why)) }
        }
        h3 { "Shortest failures" }
        @for run in triage.members(bucket).take(EXAMPLES) {
            p { (run_line(run)) }
            pre { @for line in raw_lines(run) { (printable(line)) "\n" } }
            @if let Some(command) = triage.rerun_command(run) { pre.command { (printable(&command)) } }
            @if let Some(plot) = plots.get(&run.path) { (plot) }
        }
        @if others().next().is_some() {
            h3 { "Other runs" }
            ul { @for run in others() { li { (run_line(run)) } } }
            (more(bucket.runs.len(), EXAMPLES + MOST_ROWS))
        }
    }
}

fn run_line(run: &Run) -> Markup {
    html! {
        b { (printable(run.test.as_deref().unwrap_or_default())) }
        @if let Some(seed) = &run.seed { " seed " (printable(seed)) }
        " " code.faint { (printable(&location(run))) }
        @if let Some(reference_run) = &run.reference_run { " passed in " code.faint { (printable(&reference_run.path.to_string_lossy())) } }
    }
}
