//! The ranking of the listed differences, and the story that leads from one suspect to the failure.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::state::{Divergence, Line};
use crate::diverge::{Difference, MatchId};
use crate::portable::time::Time;
use crate::report::viewer::{View, Viewer};
use crate::suspect::{self, Ranking, Source, Step, Suspect};
use crate::tui::editor::Place;
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::panes::Load;
use crate::tui::timeline::Direction;
use crate::tui::widgets::list::List;
use crate::wave::SignalId;
use crate::workbench::{self, Waves};

/// Where noise is dismissed to when no `--ignore-file` was named.
const NEW_IGNORE_FILE: &str = "dvlens.ignore";
/// A viewer gets this many of the listed signals.
const EXPORTED_SIGNALS: usize = 40;

pub struct Ranked(Ranking);

/// The list that a story has taken the place of.
pub(super) struct Story {
    suspect: u32,
    lines: Vec<Line>,
    list: List,
}

impl Divergence {
    pub(super) fn start_ranking(&mut self, dismissing: Option<String>, jobs: &mut Jobs) {
        let Some(open) = self.waves.ready() else { return };
        let Some(comparison) = open.comparison.clone().filter(|found| !found.differences.is_empty()) else { return };
        let (waves, run, options) = (open.waves.clone(), self.run.clone(), self.options.ranking.clone());
        jobs.start(Slot::Ranking, move |progress| {
            let Waves::Pair(pair) = &*waves else { anyhow::bail!("one waveform has nothing to rank") };
            if let Some((file, signal)) = options.ignore_file.as_ref().zip(dismissing) {
                suspect::dismiss(file, &signal)?;
            }
            let failure =
                run.map(|run| workbench::failure_of(&run, pair, run.time_unit, progress).0).unwrap_or_default();
            Ok(Loaded::Ranking(Box::new(Ranked(workbench::rank(pair, &comparison, &failure, &options, progress)?))))
        });
    }

    pub fn ranked(&mut self, Ranked(mut ranking): Ranked, jobs: &mut Jobs) {
        self.leave_story();
        if let (Some(refolded), Load::Ready(open)) = (ranking.refolded.take(), &mut self.waves) {
            open.comparison = Some(Arc::new(refolded));
        }
        if ranking.drifts != self.ranking.drifts {
            self.lanes.forget(jobs);
        }
        self.ranking = ranking;
        self.relist();
    }

    /// Lists the differences again, keeping what the user has added, opened, removed and selected.
    fn relist(&mut self) {
        let selected = self.list.selected().filter(|&row| row > 0).map(|row| self.lines[row].signal);
        let opened: HashSet<u32> =
            self.lines.iter().filter(|line| line.side.is_some()).map(|line| line.signal).collect();
        let places: HashMap<MatchId, u32> =
            self.ranking.suspects.iter().zip(0..).map(|(suspect, at)| (suspect.id, at)).collect();
        let listed = |(difference, at): (&Difference, u32)| Line {
            difference: Some(at),
            suspect: places.get(&difference.id).copied(),
            ..Line::of(difference.id.0)
        };
        let mut own: Vec<Line> = self.differences().iter().zip(0..).map(listed).collect();
        own.retain(|line| !self.removed.contains(&line.signal));
        if !self.by_time {
            own.sort_by_key(|line| line.suspect);
        }
        let added = self.added.iter().filter(|&&signal| own.iter().all(|line| line.signal != signal));
        let all: Vec<Line> = added.map(|&signal| Line::of(signal)).chain(own.iter().copied()).collect();
        self.lines = all.into_iter().flat_map(|line| line.with_sides(opened.contains(&line.signal))).collect();
        self.list = List::new(self.lines.len());
        self.list.jump_to(self.lines.iter().position(|line| Some(line.signal) == selected).unwrap_or(0));
    }

    pub fn toggle_order(&mut self, jobs: &mut Jobs) -> Result<&'static str, String> {
        if self.ranking.suspects.is_empty() {
            return Err("nothing is ranked".to_owned());
        }
        self.leave_story();
        self.by_time = !self.by_time;
        if !self.ranking.drifts.0.is_empty() {
            self.lanes.forget(jobs);
        }
        self.relist();
        Ok(if self.by_time { "in the order that they part" } else { "likeliest cause first" })
    }

    pub(super) fn suspect(&self, line: Line) -> Option<&Suspect> {
        self.ranking.suspects.get(line.suspect? as usize)
    }

    pub(super) fn told(&self) -> Option<&Suspect> {
        self.ranking.suspects.get(self.story.as_ref()?.suspect as usize)
    }

    pub(super) fn step(&self, line: Line) -> Option<&Step> {
        self.told()?.chain.get(line.step? as usize)
    }

    pub(super) fn source(&self, line: Line) -> Option<&Source> {
        self.step(line).map_or_else(|| self.suspect(line)?.source.as_ref(), |step| step.source.as_ref())
    }

    pub fn top_suspect_time(&self) -> Option<Time> {
        self.ranking.suspects.first().map(|suspect| self.time(suspect.time))
    }

    /// When the selected step of a story happens.
    pub fn step_time(&self) -> Option<Time> {
        Some(self.time(self.step(self.selected_line().ok()?)?.time))
    }

    /// The first call opens the selected suspect's story, at its start or, going back, at its end.
    pub fn walk_story(&mut self, direction: Direction) -> Result<(), String> {
        let here = self.selected_line()?;
        if self.story.is_none() {
            let (suspect, at) = self.suspect(here).zip(here.suspect).ok_or("this signal is not ranked")?;
            let steps = suspect.chain.iter().zip(0..).map(|(step, at)| Line { step: Some(at), ..Line::of(step.id.0) });
            let steps: Vec<Line> = steps.collect();
            if steps.is_empty() {
                return Err("no chain leads from this signal to the failure".to_owned());
            }
            let list = std::mem::replace(&mut self.list, List::new(steps.len()));
            self.story = Some(Story { suspect: at, lines: std::mem::replace(&mut self.lines, steps), list });
            self.list.select(if direction == Direction::Forward { 0 } else { usize::MAX });
            return Ok(());
        }
        let rows: Vec<usize> = (0..self.lines.len())
            .filter(|&row| self.lines[row].step.is_some() && self.lines[row].side.is_none())
            .collect();
        let next = direction.nearest(&rows, self.selected_lines().map_or(0, |lines| lines.start), |&row| row);
        let end = if direction == Direction::Forward { "the story ends here" } else { "the story starts here" };
        self.list.select(*next.ok_or(end)?);
        Ok(())
    }

    /// False if none is being told.
    pub fn leave_story(&mut self) -> bool {
        self.story.take().map(|story| (self.lines, self.list) = (story.lines, story.list)).is_some()
    }

    /// Returns the file that the selected signal goes into.
    pub fn dismiss(&mut self, jobs: &mut Jobs) -> Result<PathBuf, String> {
        let signal = self.suspect(self.selected_line()?).ok_or("this signal is not ranked")?.signal.clone();
        if jobs.slots().contains(&Slot::Ranking) {
            return Err("the ranking is still changing; try again in a moment".to_owned());
        }
        let file = self.options.ranking.ignore_file.get_or_insert_with(|| NEW_IGNORE_FILE.into()).clone();
        self.list.select(0);
        self.start_ranking(Some(signal), jobs);
        Ok(file)
    }

    pub fn source_place(&self) -> Result<Place, String> {
        let source =
            self.source(self.selected_line()?).ok_or("no assignment is known; --rtl or -f names the design")?;
        Ok(Place { file: source.file.clone(), line: source.line.into(), log: PathBuf::from(".") })
    }

    /// Where the runs fall out of step.
    pub fn drift_times(&self) -> Vec<Time> {
        self.drifts().0.iter().map(|drift| self.time(drift.time)).collect()
    }

    /// Writes the first listed signals and the cursor for `viewer`, into the current folder.
    pub fn export(&self, viewer: Viewer, cursor: Time, jobs: &mut Jobs) -> Result<(), String> {
        let waves = self.waves().ok_or("no waveform is open")?.clone();
        let own = self.lines.iter().filter(|line| line.side.is_none()).map(|line| line.signal);
        let signals: Vec<u32> = own.take(EXPORTED_SIGNALS).collect();
        let path = PathBuf::from(if viewer == Viewer::GtkWave { "dvlens.gtkw" } else { "dvlens.sucl" });
        jobs.start(Slot::Export, move |_| {
            let cursor = Some(waves.scale().ticks(cursor));
            let written = match &*waves {
                Waves::Lone(wave) => vec![
                    viewer
                        .export(&View { wave, signals: signals.into_iter().map(SignalId).collect(), cursor }, &path)?,
                ],
                Waves::Pair(pair) => viewer
                    .export_pair(pair, &signals.into_iter().map(MatchId).collect::<Vec<_>>(), cursor, &path)?
                    .into(),
            };
            let names: Vec<_> = written.iter().map(|export| export.path.display().to_string()).collect();
            let left_out = written[0].left_out.iter().map(|name| format!("; left out {name}"));
            Ok(Loaded::Message(format!("wrote {}{}", names.join(" and "), left_out.collect::<String>())))
        });
        Ok(())
    }
}
