//! The pane's text: its title, a row's details, and the command that prints it.

use super::WavesPane;
use super::outline::LinePart;
use crate::session::signal_list::ListItem;
use crate::session::{RowContent, RowSource, RunTrace};
use crate::tui::prelude::*;

const MOST_INTERVALS: usize = 50;

impl WavesPane {
    /// A signal's path, an expression or a group's name.
    pub(super) fn full_name(&self, index: usize) -> &str {
        match &self.row(index).item {
            ListItem::Group(name)
            | ListItem::Wave(RowSource::Signal(name) | RowSource::Expression { text: name, .. }) => name,
        }
    }

    /// It has the selected row's whole name and value, for which its line may have no room.
    pub(super) fn title(&self, timeline: &Timeline) -> Vec<String> {
        if let Load::Missing(why) = &self.store.basis {
            return vec![why.clone()];
        }
        let Ok(index) = self.selected() else { return vec![self.advice.clone()] };
        let mut parts = Vec::from_iter(self.table.as_ref().map(|table| table.title()));
        let ticked = self.outline.rows.iter().filter(|row| row.is_ticked).count();
        parts.extend((ticked > 0).then(|| format!("{} ticked", grouped(&ticked))));
        let Some(traces) = self.traces(index).filter(|_| self.table.is_none()) else {
            parts.push(self.full_name(index).to_owned());
            return parts;
        };
        let (format, cursor) = (self.format(index), timeline.cursor());
        parts.push(format!("{} = {}", self.full_name(index), format.text(&traces.bad.value_at(cursor))));
        parts.extend(match &traces.good {
            Some(good) if traces.differs_at(cursor) => Some(format!("good {}", format.text(&good.value_at(cursor)))),
            None if self.is_pair() => Some("not compared".to_owned()),
            _ => None,
        });
        parts.extend(format.radix.map(|radix| radix.to_string()));
        parts.extend(self.store.basis.ready().filter(|basis| basis.is_realigned()).map(|_| "realigned".to_owned()));
        parts
    }

    pub(super) fn describe(&self, index: usize, at: Time, timeline: &Timeline) -> Details {
        let row = self.row(index);
        let mut details = match row.source() {
            None => vec![("group", self.full_name(index).to_owned())],
            Some(RowSource::Signal(name)) => vec![("signal", name.clone())],
            Some(RowSource::Expression { text, scope }) => vec![("expression", text.clone()), ("in", scope.clone())],
        };
        if let Some(RowContent::Missing(why)) = self.content(index) {
            details.push(("missing", why.clone()));
        }
        if let Some(path) = &row.style.mapping {
            let problem = self.store.mapping(path).and_then(|mapping| mapping.clone().err());
            details.push(("mapping", problem.unwrap_or_else(|| path.display().to_string())));
        }
        let Some(traces) = self.traces(index) else { return details };
        let (format, scale) = (self.format(index), traces.bad.scale);
        let value = |run: &RunTrace| {
            let value = run.value_at(at);
            let bits = value.bit_string().filter(|bits| bits.len() > 1).map(|bits| format!("  ({bits})"));
            format.text(&value) + &bits.unwrap_or_default()
        };
        let span = |from, to: Option<Time>| {
            format!("{} → {}", timeline.show(from), to.map_or("end".to_owned(), |to| timeline.show(to)))
        };
        details.extend([("at", timeline.show(at)), ("value", value(&traces.bad))]);
        details.extend(traces.good.as_ref().map(|good| ("good", value(good))));
        details.extend(traces.bad.span_at(at).map(|(from, to)| ("held", span(from, to))));
        let width = Some(traces.bad.trace.width() as usize).filter(|&width| width > 0);
        details.extend(width.map(|width| ("format", format!("{}, {}", counted(width, "bit"), format.words()))));
        details.push(("changes", grouped(&traces.bad.trace.times().len().saturating_sub(1))));
        let interval =
            |it: &Range<u64>| span(scale.time(it.start), (it.end <= traces.bad.end).then(|| scale.time(it.end)));
        let more = traces
            .differences
            .len()
            .checked_sub(MOST_INTERVALS + 1)
            .map(|more| format!("and {} more", grouped(&(more + 1))));
        let intervals: Vec<_> = traces.differences.iter().take(MOST_INTERVALS).map(interval).chain(more).collect();
        details.extend([("differs", intervals.join("\n")), ("note", traces.notes.join("\n"))]);
        details
    }

    /// It prints the rows on view that have values: at the cursor, in the marked window, or as the table.
    pub(super) fn arguments(&self, cx: &Context) -> Option<Vec<OsString>> {
        let (basis, selected, timeline) = (self.store.basis.ready()?, self.selected().ok()?, &cx.timeline);
        let lines = match &self.table {
            Some(table) => self.table_columns(table, self.width).into_iter().map(|(line, _)| line).collect(),
            None => Vec::from_iter(self.list.visible().filter(|&line| self.lines[line].part == LinePart::Own(0))),
        };
        let rows = lines.into_iter().map(|line| self.lines[line].row).filter(|&index| self.traces(index).is_some());
        let (mut names, mut expressions, mut expression_scope) = (Vec::new(), Vec::new(), None);
        for source in rows.filter_map(|index| self.row(index).source()) {
            match source {
                RowSource::Signal(name) => names.push(name),
                // The command has one scope. Only a list that was written by hand can have several.
                RowSource::Expression { text, scope } if *expression_scope.get_or_insert(scope) == scope => {
                    expressions.push(text)
                }
                RowSource::Expression { .. } => {}
            }
        }
        if names.is_empty() && expressions.is_empty() {
            return None;
        }
        let line = CommandLine::new("wave").words([basis.wave().path()]).flag("table", self.table.is_some());
        let line = match timeline.window().or_else(|| self.table.as_ref().map(|table| table.times_on_view())) {
            Some(window) => line
                .option("from", [timeline.argument(*window.start())])
                .option("to", [timeline.argument(*window.end())]),
            None => line.option("at", [timeline.argument(timeline.cursor())]),
        };
        let line = line.option("radix", self.row(selected).style.radix).words(cx.session.design_options().arguments());
        let line = line.option("expr", expressions).option("scope", expression_scope);
        // A dump can give a signal the name of an option.
        let end_of_options = names.iter().any(|name| name.starts_with('-')).then_some("--");
        Some(line.words(end_of_options).words(names).0)
    }
}
