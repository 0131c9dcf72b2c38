//! Reads and draws the curves.

use super::chart;
use super::{CHART_LINES, MetricsPane, NAME};
use crate::io::Warning;
use crate::metrics::{CurveSource, Diagnosis, Series, Slope, short_number};
use crate::tui::prelude::*;

impl Pane for MetricsPane {
    list_in!(list);

    fn run_changed(&mut self, cx: &mut Context) {
        *self = MetricsPane::default();
        let session = cx.session.clone();
        if session.run().is_none() {
            self.curves = Load::Missing("no run".to_owned());
        } else {
            let kind = JobKind::reading(NAME);
            self.reading = cx.jobs.start(kind, move |progress| Ok(session.curves(progress)?.clone()));
        }
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        let Some(result) = self.reading.take() else { return Ok(()) };
        if let Ok(curves) = &result {
            self.list = List::new(curves.series.len());
            // Message rates lie within the log, which knows whether their times have a unit.
            if let Some(end) = curves.end().filter(|_| curves.origin == CurveSource::MetricRecords) {
                cx.timeline.extend_to(end, Some(Timescale::NANOSECOND));
            }
        }
        self.curves = result.into();
        Ok(())
    }

    fn is_loading(&self) -> bool {
        self.reading.is_pending()
    }

    fn has_plot(&self) -> bool {
        true
    }

    fn applies(&self, cx: &Context) -> bool {
        !matches!(self.curves, Load::Missing(_)) || cx.session.run().is_some()
    }

    /// A log's own message rates only repeat its severity strip, unless they differ from those of passing runs.
    fn rows_when_unfocused(&self) -> Option<usize> {
        self.curves.ready().filter(|it| it.origin == CurveSource::LogMessages && it.departure.is_none()).map(|_| 0)
    }

    fn offers(&self, action: &str, _: &Context) -> bool {
        !matches!(action, "next-edge" | "step-forward") || self.list.len() > 0
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        self.curves.summary(|curves| {
            if curves.series.is_empty() {
                return vec!["no metrics: put a JSONL sidecar with metric records beside the log".to_owned()];
            }
            let noun = if curves.origin == CurveSource::MetricRecords { "curve" } else { "message rate" };
            let parts = [
                (curves.diagnosis == Diagnosis::Hang).then(|| "HANG".to_owned()),
                (curves.diagnosis == Diagnosis::SimulatorSlowdown).then(|| "SLOW SIMULATOR".to_owned()),
                Some(counted(curves.series.len(), noun)),
                (curves.passing_runs > 0).then(|| match curves.departure {
                    Some(time) => {
                        format!("leaves {} at {}", counted(curves.passing_runs, "passing run"), timeline.show(time))
                    }
                    None => format!("like {}", counted(curves.passing_runs, "passing run")),
                }),
                (!curves.warnings.is_empty()).then(|| counted(curves.warnings.len(), "note")),
            ];
            parts.into_iter().flatten().collect()
        })
    }

    fn caption(&self, _: &Timeline) -> Option<String> {
        let curves = self.curves.ready()?;
        (curves.diagnosis != Diagnosis::None || curves.departure.is_some()).then(|| curves.summary_as_printed())
    }

    fn draw_headings(&self, out: &mut LineWriter, columns: Columns) {
        out.skip(2).left("metric", columns.name - 1, Role::Faint).right("value", columns.values(), Role::Faint);
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, area: Rect, view: &RowView) {
        let Some(series) = self.series(row) else { return };
        let (widths, plot) = (view.columns, view.plot());
        // One value needs less room than two, so the name takes the rest.
        let unit = self.unit(series);
        let value_width = widths.value + unit.len() as u16;
        let name_width = widths.name + widths.values() - 1 - value_width;
        let mut out = view.label_writer(frame, area);
        let (curve, chart_line) = self.locate(row);
        if let Some(line) = chart_line {
            let (floor, ceiling) = chart::scale(series);
            let key = if line == 1 && series.has_band() { "░ passing runs" } else { "" };
            let label = [(0, ceiling), (CHART_LINES - 1, floor)].into_iter().find(|(at, _)| *at == line);
            let label = label.map_or("│".to_owned(), |(_, value)| format!("{} ┤", short_number(value)));
            out.skip(2).left(key, name_width.saturating_sub(3), Role::Faint);
            out.right(&label, out.room(), Role::Faint);
            return plot.draw(frame, area.y, chart::line(series, plot.axis, line));
        }
        let value = series.value_at(view.timeline.cursor());
        let value = value.map_or("-".to_owned(), |value| format!("{}{unit}", short_number(value)));
        out.put(if self.charted == Some(curve) { "▾" } else { "▸" }, Role::Faint);
        out.left(&clip_start(&series.name, name_width.saturating_sub(1)), name_width, Role::Text);
        out.right(&value, value_width, Role::Text);
        plot.draw(frame, area.y, chart::sparkline(series, plot.axis));
        view.note(frame, area, &change_point(series, view.timeline).unwrap_or_else(|| extent(series)));
    }

    fn text(&self, row: usize) -> String {
        self.series(row).map(|series| series.name.clone()).unwrap_or_default()
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Details {
        let (Some(series), Some(curves)) = (self.series(row), self.curves.ready()) else { return Vec::new() };
        let cursor = timeline.cursor();
        let sample = series.times().partition_point(|&time| time <= cursor).checked_sub(1);
        let band = sample.and_then(|nth| series.band_at(nth));
        vec![
            ("metric", series.name.clone()),
            ("type", series.mtype.clone()),
            ("at", timeline.show_with_cycle(cursor)),
            (
                "value",
                series.value_at(cursor).map_or("no sample".to_owned(), |value| format!("{value}{}", self.unit(series))),
            ),
            ("passing runs", band.map(span).unwrap_or_default()),
            ("change point", change_point(series, timeline).unwrap_or_default()),
            ("range", extent(series)),
            ("samples", series.times().len().to_string()),
            ("finding", curves.summary_as_printed()),
            ("note", Warning::lines(&curves.warnings)),
        ]
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        self.curves.ready().filter(|curves| !curves.series.is_empty()).map(|_| cx.session.metrics_command())
    }
}

impl MetricsPane {
    /// Bare times are held as nanoseconds, but all that is known of them is that they count ticks.
    fn unit(&self, series: &Series) -> &'static str {
        if self.curves.ready().is_some_and(|curves| curves.lacks_time_unit()) {
            series.unit_in_ticks()
        } else {
            series.unit
        }
    }
}

fn span((low, high): (f64, f64)) -> String {
    format!("{} to {}", short_number(low), short_number(high))
}

fn extent(series: &Series) -> String {
    series.extent().map(span).unwrap_or_default()
}

fn change_point(series: &Series, timeline: &Timeline) -> Option<String> {
    let words = match (series.has_band(), series.change_point?.slope) {
        (true, Slope::Up) => "above band",
        (true, Slope::Down) => "below band",
        (false, Slope::Up) => "rises",
        (false, Slope::Down) => "falls",
    };
    Some(format!("{words} at {}", timeline.show(series.change_point?.time)))
}
