//! Outcome: the verdict of the last replay, or why there is none.

use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::base::text::{counted, printable};
use crate::replay::shrink::{Shrinking, Status};
use crate::replay::{Departure, Outcome as Judged};
use crate::report::fit::wrap;
use crate::report::replay::{Report, link_text};
use crate::report::shrink::{headline, remarks, status_line};
use crate::session::planning::Trial;
use crate::tui::panes::{Look, Pane};
use crate::tui::theme::Role;
use crate::tui::timeline::Timeline;
use crate::tui::widgets::list::List;
use crate::tui::widgets::pen::columns;

struct Entry {
    text: String,
    role: Role,
    departure: Option<Departure>,
}

#[derive(Default)]
pub struct Outcome {
    pub title: Vec<String>,
    pub trial: Option<Trial>,
    /// The arguments of the command that shrinks as this did.
    pub command: Option<Vec<OsString>>,
    /// Of a search under way. It is drawn over the first rows, since it changes with no event.
    status: Option<Arc<Mutex<Status>>>,
    entries: Vec<Entry>,
    /// The entries wrapped to `width`, each line with the number of its entry.
    lines: Vec<(usize, String)>,
    width: u16,
    list: List,
}

impl Outcome {
    pub fn of_text(title: &str, text: &str, role: Role) -> Outcome {
        let mut outcome = Outcome { title: vec![title.to_owned()], ..Outcome::default() };
        text.lines().for_each(|line| outcome.add(line, role, None));
        outcome
    }

    pub fn of_trial(title: &str, trial: Trial) -> Outcome {
        let (replayed, verdict) = (&trial.replayed, &trial.replayed.verdict);
        let report = Report::of_run(replayed);
        let role = match verdict.outcome() {
            outcome if outcome.is_success() => Role::Pass,
            Judged::NonEquivalent | Judged::NonEquivalentMissingSignals | Judged::AssertionsFailed => Role::Error,
            _ => Role::Warning,
        };
        let mut outcome = Outcome::of_text(title, &report.headline(), role);
        outcome.add_departures(&verdict.departures, Role::Differs);
        outcome.add_departures(&verdict.fragment_departures, Role::Differs);
        let files = format!("Wrote {} and {}.", replayed.wave.display(), replayed.log.display());
        report.remarks().iter().for_each(|line| outcome.add(line, Role::Text, None));
        if !verdict.retimed.is_empty() {
            outcome.add("Roles marks those timings with `?`. Choosing one there confirms it.", Role::Text, None);
        }
        outcome.add(&files, Role::Faint, None);
        Outcome { trial: Some(trial), ..outcome }
    }

    pub fn of_search(title: &str, status: Arc<Mutex<Status>>, advice: &str) -> Outcome {
        Outcome { status: Some(status), ..Outcome::of_text(title, &format!("\n\n{advice}"), Role::Faint) }
    }

    pub fn of_shrinking(title: &str, shrinking: &Shrinking) -> Outcome {
        let repro = shrinking.repro.as_ref().ok();
        let role = repro.map_or(Role::Error, |repro| if repro.is_confirmed() { Role::Pass } else { Role::Warning });
        let mut outcome = Outcome::of_text(title, &headline(shrinking), role);
        remarks(shrinking)
            .iter()
            .flat_map(|remark| remark.lines())
            .for_each(|line| outcome.add(line, Role::Text, None));
        if let Some(repro) = repro {
            let files: Vec<_> = repro.files.iter().map(|file| file.to_string_lossy()).collect();
            outcome.add(&format!("Wrote {}.", files.join(", ")), Role::Faint, None);
        }
        outcome
    }

    fn live_text(&self, row: usize) -> Option<String> {
        let status = self.status.as_ref()?.lock().ok()?;
        match row {
            0 => Some(status_line(&status)),
            1 => Some(status.best.as_ref()?.plan.chain.iter().map(link_text).collect::<Vec<_>>().join("; ")),
            _ => None,
        }
    }

    fn add(&mut self, text: &str, role: Role, departure: Option<Departure>) {
        self.entries.push(Entry { text: printable(text).into_owned(), role, departure });
    }

    fn add_departures(&mut self, departures: &[Departure], role: Role) {
        let width = departures.iter().map(|each| usize::from(columns(&each.port))).max().unwrap_or(0);
        for each in departures {
            let Departure { port, time, expected, got, count, .. } = each;
            let times = counted(*count as usize, "time");
            let text = format!("≠ {port:width$}  at {time}  recorded {expected}  replayed {got}  {times}");
            self.add(&text, role, Some(each.clone()));
        }
    }

    pub fn fit(&mut self, width: u16) {
        if std::mem::replace(&mut self.width, width) != width {
            let lines = |(at, entry): (usize, &Entry)| {
                wrap(&entry.text, width.saturating_sub(2)).into_iter().map(move |line| (at, line))
            };
            self.lines = self.entries.iter().enumerate().flat_map(lines).collect();
            self.list.set_len(self.lines.len());
        }
    }

    fn entry(&self, row: usize) -> &Entry {
        &self.entries[self.lines[row].0]
    }

    /// The selected one, or else the first.
    pub fn departure(&self) -> Option<&Departure> {
        let selected = self.list.selected().map(|row| self.entry(row));
        selected.into_iter().chain(&self.entries).find_map(|entry| entry.departure.as_ref())
    }
}

impl Pane for Outcome {
    fn list(&self) -> &List {
        &self.list
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.list
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        self.title.clone()
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, look: &Look) {
        match self.live_text(row) {
            Some(text) => look.row_pen(frame, line).put(&text, Role::Text),
            None => look.row_pen(frame, line).put(&self.lines[row].1, self.entry(row).role),
        };
    }

    fn text(&self, row: usize) -> String {
        self.live_text(row).unwrap_or_else(|| self.entry(row).text.clone())
    }

    fn command(&self, _: &Timeline) -> Option<Vec<OsString>> {
        self.command.clone()
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Vec<(&'static str, String)> {
        let Some(departure) = &self.entry(row).departure else { return vec![("note", self.text(row))] };
        vec![
            ("port", departure.port.clone()),
            ("in the replay", timeline.show(departure.time)),
            ("in the recording", departure.recorded_time.map(|time| timeline.show(time)).unwrap_or_default()),
            ("recorded", departure.expected.to_string()),
            ("replayed", departure.got.to_string()),
        ]
    }
}
