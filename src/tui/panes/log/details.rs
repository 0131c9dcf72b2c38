//! All that is known of one message, and the command that prints the pane.

use std::ffi::OsString;

use super::state::Log;
use crate::base::time::grouped;
use crate::log::waiver::Waiver;
use crate::log::{Repeats, Row};
use crate::tui::timeline::Timeline;

impl Log {
    /// The waiver that applies to the message which starts on `row`.
    pub(super) fn waiver(&self, row: &Row) -> Option<&Waiver> {
        self.logs.as_ref()?.waiver(row)
    }

    pub(super) fn facts(&self, row: u32) -> Vec<(&'static str, String)> {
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
        vec![
            ("at", format!("{}:{}", path.display(), first.line)),
            ("time", first.time.map(|time| self.time_text(time)).unwrap_or_default()),
            ("severity", first.sev.map(|sev| sev.to_string()).unwrap_or_default()),
            ("component", first.comp.clone()),
            ("id", first.id.clone()),
            ("source", source.unwrap_or_default()),
            ("message", rows.iter().map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n")),
            ("fields", fields.join("\n")),
            ("waiver", self.waiver(first).map(Waiver::label).unwrap_or_default()),
            ("repeats", repeats.unwrap_or_default()),
            ("as written", if first.raw == first.text { String::new() } else { first.raw.clone() }),
            ("note", open.notes().join("\n")),
        ]
    }

    pub(super) fn arguments(&self, timeline: &Timeline) -> Option<Vec<OsString>> {
        let open = self.open.ready()?;
        let files = open.index.files();
        let mut options: Vec<String> = self.habits.query.arguments().collect();
        if let Some(window) = self.cut() {
            options.push(format!("--from={}", timeline.argument(*window.start())));
            options.push(format!("--to={}", timeline.argument(*window.end())));
        }
        let bare_unit = open.bare_unit().filter(|_| self.cut().is_some() || files.len() > 1);
        options.extend(bare_unit.map(|found| format!("--time-unit={}", found.unit)));
        options.extend((self.habits.repeats == Repeats::Folded).then(|| "--fold".to_owned()));
        options.extend(self.is_live().then(|| "--follow".to_owned()));
        let files = files.iter().map(|file| file.path().into());
        Some(["log".into()].into_iter().chain(files).chain(options.into_iter().map(Into::into)).collect())
    }
}
