//! The details of one message, and the command that prints the pane.

use super::LogPane;
use crate::base::long_values::LongPair;
use crate::log::waiver::Waiver;
use crate::log::{LogRow, Repeats};
use crate::session::LogMessage;
use crate::tui::prelude::*;

impl LogPane {
    /// The waiver that applies to the message which starts on `row`.
    pub(super) fn waiver(&self, row: &LogRow) -> Option<&Waiver> {
        self.logs.as_ref()?.waiver(row)
    }

    /// `None` if no line is listed.
    pub fn selected_message(&self, timeline: &Timeline) -> ActionResult<Option<LogMessage>> {
        let Some(row) = self.rows.selected().or(self.is_loading().then_some(0)) else { return Ok(None) };
        let rows = self.message(row);
        let (first, log) = rows.first().zip(self.path(row)).ok_or("the log is still being read")?;
        Ok(Some(LogMessage {
            text: rows.iter().map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n"),
            comp: first.comp.clone(),
            source: rows.iter().find_map(|row| row.source.clone()),
            selected_line: self.page.get(&row).filter(|row| row.continues).map(|row| row.text.clone()),
            log: log.to_owned(),
            time: self.selected_time().filter(|_| self.shares_axis(timeline)),
        }))
    }

    pub(super) fn describe(&self, row: u32) -> Details {
        let (rows, first_row) = (self.message(row), self.first_row(row));
        let (Some(first), Some(path), Some(open)) = (rows.first(), self.path(row), self.open.ready()) else {
            return Vec::new();
        };
        let source = rows.iter().find_map(|row| row.source.as_ref()).map(|(file, line)| format!("{file}:{line}"));
        let width = first.fields.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(24);
        let fields: Vec<_> = first.fields.iter().map(|(name, value)| format!("{name:width$}  {value}")).collect();
        let repeats = self.rows.fold(first_row).map(|fold| {
            let until = open.index.time(fold.last).map(|time| format!(", the last at {}", self.time_text(time)));
            format!("{} more{}", grouped(&fold.repeats), until.unwrap_or_default())
        });
        let message = rows.iter().map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n");
        vec![
            ("at", format!("{}:{}", path.display(), first.line)),
            ("time", first.time.map(|time| self.time_text(time)).unwrap_or_default()),
            ("severity", first.sev.map(|sev| sev.to_string()).unwrap_or_default()),
            ("component", first.comp.clone()),
            ("id", first.id.clone()),
            ("source", source.unwrap_or_default()),
            ("values differ", LongPair::find(&message).map(|pair| pair.difference()).unwrap_or_default()),
            ("message", message),
            ("fields", fields.join("\n")),
            ("waiver", self.waiver(first).map(Waiver::label).unwrap_or_default()),
            ("repeats", repeats.unwrap_or_default()),
            ("as written", if first.raw == first.text { String::new() } else { first.raw.clone() }),
            ("note", open.notes().join("\n")),
        ]
    }

    pub(super) fn arguments(&self, cx: &Context) -> Option<Vec<OsString>> {
        let (open, timeline, policy) = (self.open.ready()?, &cx.timeline, &cx.request.waves.policy);
        let files = open.index.files();
        let (from, to) = self.cut().map(|cut| (timeline.argument(*cut.start()), timeline.argument(*cut.end()))).unzip();
        let bare_unit = open.bare_unit().filter(|_| self.cut().is_some() || files.len() > 1);
        let line =
            CommandLine::new("log").words(files.iter().map(|file| file.path())).words(self.settings.query.arguments());
        let line = line.option("from", from).option("to", to).option("time-unit", bare_unit.map(|found| found.unit));
        let counting = open.cycles().map(|_| policy.cycle_options()).unwrap_or_default();
        let line = line.option("clock", counting.clock).option("cycle", counting.cycle);
        Some(line.flag("fold", self.settings.repeats == Repeats::Folded).flag("follow", self.is_following()).0)
    }
}
