//! Curves as a picture: a panel for each, with the passing band behind it and its change point marked.

use std::fmt::Write;
use std::io;
use std::ops::Range;
use std::path::Path;

use maud::{Markup, html};
use resvg::{tiny_skia, usvg};

use crate::base::text::counted;
use crate::base::time::Time;
use crate::metrics::{Series, short_number};
use crate::report::fit::{clip_start, wrap};
use crate::report::metrics::{change_point_text, columns};
use crate::report::printable_in_xml;
use crate::session::MetricsReport;

/// The most curves that are drawn, unless the user names more.
pub const MOST_PANELS: usize = 12;

const WIDTH: f64 = 960.0;
const MARGIN: f64 = 16.0;
const LEFT: f64 = 76.0;
const RIGHT: f64 = WIDTH - 32.0;
const LINE: f64 = 18.0;
/// Each panel has a row for its name above the curve.
const PANEL: f64 = 116.0;
const CURVE: f64 = 78.0;
/// Characters across the picture, in a font whose letters are all as wide.
const TEXT_COLUMNS: u16 = 124;
const PNG_SCALE: f32 = 1.5;

const INK: &str = "#1f2933";
const FAINT: &str = "#616e7c";
const RULE: &str = "#e4e7eb";
const BAND: &str = "#b7dfc6";
const RUN: &str = "#1f4e9e";
const CHANGE_POINT: &str = "#c2410c";

#[derive(Clone, Copy)]
pub enum PlotFormat {
    Svg,
    Png,
}

impl PlotFormat {
    pub fn of(path: &Path) -> Option<PlotFormat> {
        match &*path.extension()?.to_string_lossy().to_ascii_lowercase() {
            "svg" => Some(PlotFormat::Svg),
            "png" => Some(PlotFormat::Png),
            _ => None,
        }
    }
}

pub struct PlotFile<'a> {
    pub title: &'a str,
    pub metrics: &'a MetricsReport<'a>,
    pub most_panels: usize,
}

impl PlotFile<'_> {
    pub fn render(&self, format: PlotFormat) -> io::Result<Vec<u8>> {
        let svg = self.svg(Some("http://www.w3.org/2000/svg")).into_string();
        match format {
            PlotFormat::Svg => Ok(svg.into_bytes()),
            PlotFormat::Png => png(&svg),
        }
    }

    /// For an HTML page, where SVG needs no namespace.
    pub fn inline(&self) -> Markup {
        self.svg(None)
    }

    fn svg(&self, namespace: Option<&str>) -> Markup {
        let MetricsReport { summary, passing_runs, .. } = self.metrics;
        let series: Vec<_> = self.metrics.series().collect();
        let (shown, end) = (&series[..series.len().min(self.most_panels)], self.metrics.end().unwrap_or_default());
        let mut words = wrap(&printable_in_xml(summary), TEXT_COLUMNS);
        let band =
            (*passing_runs > 0).then(|| format!("Green: the range of {}.", counted(*passing_runs, "passing run")));
        let left_out = (shown.len() < series.len())
            .then(|| format!("Not drawn: {}.", counted(series.len() - shown.len(), "more curve")));
        let notes = band.into_iter().chain(left_out).collect::<Vec<_>>().join(" ");
        words.extend((!notes.is_empty()).then_some(notes));
        let top = MARGIN + LINE * (words.len() + 1) as f64;
        let bottom = top + PANEL * shown.len() as f64;
        let height = bottom + LINE + MARGIN;
        let axis = TimeAxis::to(end);
        html! {
            svg xmlns=[namespace] role="img" width=(WIDTH) height=(height) viewBox={ "0 0 " (WIDTH) " " (height) }
                font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12" fill=(INK) {
                rect width=(WIDTH) height=(height) fill="#fff" {}
                text x=(MARGIN) y=(MARGIN + 10.0) font-size="15" { (clip_start(&printable_in_xml(self.title), TEXT_COLUMNS * 12 / 15)) }
                @for (nth, line) in words.iter().enumerate() {
                    text x=(MARGIN) y=(MARGIN + 12.0 + LINE * (nth + 1) as f64) { (line) }
                }
                @for (nth, series) in shown.iter().enumerate() {
                    g transform={ "translate(0 " (top + PANEL * (nth + 1) as f64 - CURVE) ")" } { (panel(series, &axis)) }
                }
                @for (x, label) in &axis.ticks {
                    text x=(x) y=(bottom + LINE) text-anchor="middle" fill=(FAINT) { (label) }
                }
            }
        }
    }
}

/// The least of 1, 2 or 5 times a power of ten that is no less than `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&step| step >= rough).unwrap_or(10.0 * power)
}

fn tenths(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}

struct TimeAxis {
    end: Time,
    ticks: Vec<(f64, String)>,
}

impl TimeAxis {
    fn to(end: Time) -> TimeAxis {
        let mut axis = TimeAxis { end: end.max(Time(1)), ticks: Vec::new() };
        let step = round_step(axis.end.0 as f64 / 9.0).max(1.0);
        let units = ["fs", "ps", "ns", "µs", "ms", "s"];
        let power = (axis.end.0.ilog10() as usize / 3).min(units.len() - 1);
        for at in (0..=(axis.end.0 as f64 / step) as u32).map(|nth| f64::from(nth) * step) {
            let label = format!("{} {}", short_number(at / 1000f64.powi(power as i32)), units[power]);
            axis.ticks.push((axis.x(Time(at as u128)), label));
        }
        axis
    }

    fn x(&self, time: Time) -> f64 {
        tenths(LEFT + (RIGHT - LEFT) * time.0 as f64 / self.end.0 as f64)
    }

    /// Unbroken runs of x, low and high: one for each sample, or for each pixel where samples are closer than that.
    fn strokes(&self, series: &Series, over: impl Fn(Range<Time>) -> Option<(f64, f64)>) -> Vec<Vec<(f64, f64, f64)>> {
        let (mut strokes, times) = (vec![Vec::new()], series.times());
        for column in columns(self.end, (RIGHT - LEFT) as usize) {
            let first = times.get(times.partition_point(|&time| time < column.start));
            let Some(&first) = first.filter(|time| column.contains(time)) else { continue };
            match (over(column), strokes.last_mut()) {
                (Some((low, high)), Some(stroke)) => stroke.push((self.x(first), low, high)),
                _ => strokes.push(Vec::new()),
            }
        }
        strokes.retain(|stroke| !stroke.is_empty());
        strokes
    }
}

fn panel(series: &Series, axis: &TimeAxis) -> Markup {
    let (low, high) = series.extent_with_band().unwrap_or_default();
    let (low, high) = (low.min(0.0), if high > low.min(0.0) { high } else { low.min(0.0) + 1.0 });
    let step = round_step(high / 3.0 - low / 3.0);
    let y = |value: f64| tenths(CURVE * (high / 2.0 - value / 2.0) / (high / 2.0 - low / 2.0));
    let ticks = (0..=3).map(|nth| ((low / step).ceil() + f64::from(nth)) * step).filter(|&value| value <= high);
    let path = |outlines: &mut dyn Iterator<Item = Vec<(f64, f64)>>| {
        let mut path = String::new();
        for mut points in outlines {
            points.dedup();
            // The step of no length gives a lone sample its dot.
            for (nth, &(x, value)) in points.iter().enumerate() {
                let (start, end) = if nth == 0 { ("M", "h0") } else { ("L", "") };
                write!(path, "{start}{x} {}{end}", y(value)).ok();
            }
        }
        path
    };
    let band = path(&mut axis.strokes(series, |times| series.band(times)).into_iter().map(|stroke| {
        let highs = stroke.iter().map(|&(x, _, high)| (x, high));
        highs.chain(stroke.iter().rev().map(|&(x, low, _)| (x, low))).collect()
    }));
    let strokes = axis.strokes(series, |times| series.range(times)).into_iter();
    let curve =
        path(&mut strokes.map(|stroke| stroke.into_iter().flat_map(|(x, low, high)| [(x, low), (x, high)]).collect()));
    // A dense curve fills its whole range, and the band must show through.
    let opacity = if series.times().len() as f64 > (RIGHT - LEFT) / 2.0 { 0.6 } else { 1.0 };
    html! {
        text x=(LEFT) y="-10" { (clip_start(&printable_in_xml(&series.name), 72)) " " tspan fill=(FAINT) { (series.unit.replace('u', "µ")) } }
        @for (x, _) in &axis.ticks { line x1=(x) x2=(x) y2=(CURVE) stroke=(RULE) {} }
        @for value in ticks {
            line x1=(LEFT) x2=(RIGHT) y1=(y(value)) y2=(y(value)) stroke=(RULE) {}
            text x=(LEFT - 8.0) y=(y(value) + 4.0) text-anchor="end" fill=(FAINT) { (short_number(value)) }
        }
        @if !band.is_empty() { path.band d=(band) fill=(BAND) stroke=(BAND) stroke-width="3" stroke-linejoin="round" {} }
        path.curve d=(curve) fill="none" stroke=(RUN) stroke-opacity=(opacity) stroke-width="1.6" stroke-linejoin="round" stroke-linecap="round" {}
        @if let Some(change_point) = series.change_point {
            line.bend x1=(axis.x(change_point.time)) x2=(axis.x(change_point.time)) y1="-4" y2=(CURVE) stroke=(CHANGE_POINT) stroke-width="1.5" stroke-dasharray="4 3" {}
            text x=(RIGHT) y="-10" text-anchor="end" fill=(CHANGE_POINT) { (change_point_text(series)) }
        }
    }
}

/// The font is built in, since a farm's hosts often have none.
fn png(svg: &str) -> io::Result<Vec<u8>> {
    let font = usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_data(dejavu::sans_mono::regular().to_vec());
        fonts
    });
    let resolvers = usvg::Resolvers { font: &font, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(io::Error::other)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|length| (length * PNG_SCALE) as u32);
    let mut pixels =
        tiny_skia::Pixmap::new(width, height).ok_or_else(|| io::Error::other("the picture is too large"))?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE), &mut pixels.as_mut());
    pixels.encode_png().map_err(io::Error::other)
}
