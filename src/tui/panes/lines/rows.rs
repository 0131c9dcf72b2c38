//! Lays out the answer, and each line with its reason and its fix.

use super::LinesPane;
use crate::cause::lines::{FaultyLine, Fix};
use crate::session::explain::lines::diff_lines;
use crate::session::wording::short_place;
use crate::tui::prelude::*;

/// From this height of the screen on, every line shows its reason and its fix.
pub(super) const ROOMY_HEIGHT: u16 = 34;
/// The selection's mark, the rank and the share.
pub(super) const INDENT: u16 = 9;
const NARROWEST_TEXT: u16 = 20;

pub(super) struct LineRow {
    /// The rank of the line that it belongs to, from 0. The answer belongs to none.
    pub rank: Option<usize>,
    /// `None` for the row that names the line.
    pub text: Option<(String, Role)>,
}

/// A share that is neither nothing nor all is never rounded to that.
pub fn percent(share: f32) -> String {
    match share * 100.0 {
        ..0.5 => "<1%".to_owned(),
        percent @ ..100.0 => format!("{:.0}%", percent.min(99.0)),
        _ => "100%".to_owned(),
    }
}

impl LinesPane {
    /// The selected line stays where it is on the screen.
    pub(super) fn lay_out(&mut self) {
        let offset = self.list.selected().unwrap_or(0).saturating_sub(self.list.visible().start);
        let mut rows = self.opening_rows();
        for (rank, line) in self.lines().iter().enumerate() {
            rows.push(LineRow { rank: Some(rank), text: None });
            if self.is_roomy || rank == self.chosen {
                rows.extend(self.about(line).into_iter().map(|text| LineRow { rank: Some(rank), text: Some(text) }));
            }
        }
        self.rows = rows;
        self.list.set_len(self.rows.len());
        let first = self.rows_of_chosen().start;
        self.list.scroll(first.saturating_sub(offset) as isize - self.list.visible().start as isize);
        self.list.select(first);
    }

    pub(super) fn rows_of_chosen(&self) -> Range<usize> {
        let start = |rank| self.rows.partition_point(|row| row.rank < Some(rank));
        if self.lines().is_empty() { 0..0 } else { start(self.chosen)..start(self.chosen + 1) }
    }

    fn wrapped(&self, text: &str, indent: u16, role: Role) -> impl Iterator<Item = (String, Role)> + use<> {
        let lines = wrap(&printable(&text.replace('\n', " ")), self.width.saturating_sub(indent).max(NARROWEST_TEXT));
        lines.into_iter().filter(|line| !line.is_empty()).map(move |line| (line, role))
    }

    /// With no line to list, it also says what the search started from and what to do.
    fn opening_rows(&self) -> Vec<LineRow> {
        let mut texts = Vec::new();
        match (self.result(), &self.problem) {
            (Some(search), _) if !search.statements.is_empty() => texts.push((&search.answer, Role::Text)),
            (Some(search), _) => {
                texts.push((&search.answer, Role::Text));
                texts.extend(search.symptoms.iter().chain([&self.advice]).map(|text| (text, Role::Component)));
            }
            (None, Some(problem)) => texts.extend([(problem, Role::Warning), (&self.advice, Role::Component)]),
            (None, None) => {}
        }
        let lines = texts.into_iter().flat_map(|(text, role)| self.wrapped(text, 2, role));
        lines.map(|text| LineRow { rank: None, text: Some(text) }).collect()
    }

    fn about(&self, line: &FaultyLine) -> Vec<(String, Role)> {
        let mut texts: Vec<_> = self.wrapped(&line.why, INDENT, Role::Component).collect();
        let is_elsewhere = |fix: &&Fix| fix.file != line.source.file || fix.line.abs_diff(line.source.line) > 1;
        let place = line.fix.as_ref().filter(is_elsewhere).map(|fix| short_place(&fix.file, fix.line.into()));
        texts.extend(place.map(|place| (format!("The fix is at {place}:"), Role::Faint)));
        for changed in line.fix.iter().flat_map(diff_lines) {
            let role = match changed.as_bytes()[0] {
                b'-' => Role::Differs,
                b'+' => Role::Good,
                _ => Role::Faint,
            };
            let mut pieces = self.wrapped(&changed[2..], INDENT + 2, role);
            texts.extend(pieces.next().map(|(first, _)| (format!("{}{first}", &changed[..2]), role)));
            texts.extend(pieces.map(|(more, _)| (format!("  {more}"), role)));
        }
        let verdict = self.confirmation(line).zip(self.fix_standing(line));
        texts.extend(verdict.into_iter().flat_map(|(result, (_, role))| self.wrapped(&result.sentence, INDENT, role)));
        texts
    }
}
