//! The ranking of the listed differences, and the story that leads from one suspect to the failure.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::state::{Divergence, Line, count_healed};
use crate::base::time::Time;
use crate::cause::{self, Basis, Ranking, Source, Step, Suspect};
use crate::compare::{Comparison, Difference, MatchId};
use crate::report::export::viewer::{View, Viewer};
use crate::rtl::DesignOptions;
use crate::session::{self, Waves};
use crate::tui::editor::Place;
use crate::tui::jobs::{Jobs, Loaded, Slot, discard};
use crate::tui::panes::Load;
use crate::tui::timeline::Direction;
use crate::tui::widgets::list::List;
use crate::wave::SignalId;

/// Where noise is dismissed to when no `--ignore-file` was named.
const NEW_IGNORE_FILE: &str = "dvlens.ignore";
/// A viewer gets this many of the listed signals.
const EXPORTED_SIGNALS: usize = 40;

/// With all that takes a pass over the differences, which is no work for the thread that draws.
pub struct Ranked {
    ranking: Arc<Ranking>,
    comparison: Arc<Comparison>,
    orders: Orders,
    healed: usize,
}

/// A line for each difference.
#[derive(Default)]
pub(super) struct Orders {
    by_rank: Vec<Line>,
    as_they_part: Vec<Line>,
}

impl Orders {
    fn of(comparison: &Comparison, ranking: &Ranking) -> Orders {
        let places: FxHashMap<MatchId, u32> = ranking.suspects.iter().map(|suspect| suspect.id).zip(0..).collect();
        let listed = |(difference, at): (&Difference, u32)| Line {
            difference: Some(at),
            suspect: places.get(&difference.id).copied(),
            ..Line::of(difference.id.0)
        };
        let as_they_part: Vec<Line> = comparison.differences.iter().zip(0..).map(listed).collect();
        let mut by_rank = as_they_part.clone();
        by_rank.sort_by_key(|line| line.suspect);
        Orders { by_rank, as_they_part }
    }
}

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
                cause::dismiss(file, &signal)?;
            }
            let mut ranking = session::rank_run(run.as_ref(), pair, &comparison, &options, progress)?;
            let comparison = ranking.refolded.take().map_or(comparison, Arc::new);
            let (orders, healed) = (Orders::of(&comparison, &ranking), count_healed(&comparison.differences));
            Ok(Loaded::Ranking(Box::new(Ranked { ranking: ranking.into(), comparison, orders, healed })))
        });
    }

    pub fn rank_by(&mut self, design: DesignOptions, jobs: &mut Jobs) {
        self.options.ranking.design = design;
        self.start_ranking(None, jobs);
    }

    /// Whether there are suspects, and naming the RTL would give their assignments.
    pub fn lacks_rtl(&self) -> bool {
        !self.ranking.suspects.is_empty() && !self.options.ranking.design.names_rtl()
    }

    /// Why the RTL that was named was of no use.
    pub fn trouble_with_rtl(&self) -> Option<String> {
        let is_unused = self.options.ranking.design.names_rtl() && self.ranking.basis != Basis::Rtl;
        is_unused.then(|| self.ranking.notes.join(" ")).filter(|notes| !notes.is_empty())
    }

    pub fn ranked(&mut self, Ranked { ranking, comparison, orders, healed }: Ranked, jobs: &mut Jobs) {
        self.leave_story();
        if let Load::Ready(open) = &mut self.waves {
            discard(open.comparison.replace(comparison));
        }
        if ranking.drifts != self.ranking.drifts {
            self.lanes.forget(jobs);
        }
        discard(std::mem::replace(&mut self.ranking, ranking));
        (self.orders, self.healed) = (orders, healed);
        self.relist();
    }

    /// Lists the differences again, keeping what the user has added, opened, removed and selected.
    fn relist(&mut self) {
        let selected = self.list.selected().filter(|&row| row > 0).map(|row| self.lines[row].signal);
        let opened: FxHashSet<u32> =
            self.lines.iter().filter(|line| line.side.is_some()).map(|line| line.signal).collect();
        let own = if self.by_time { &self.orders.as_they_part } else { &self.orders.by_rank };
        let added = self.added.iter().filter(|&&signal| own.iter().all(|line| line.signal != signal));
        let kept = own.iter().copied().filter(|line| !self.removed.contains(&line.signal));
        self.lines.clear();
        for line in added.map(|&signal| Line::of(signal)).chain(kept) {
            match opened.contains(&line.signal) {
                true => self.lines.extend(line.with_sides(true)),
                false => self.lines.push(line),
            }
        }
        self.list = List::new(self.lines.len());
        selected.into_iter().for_each(|signal| self.select(signal));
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
        if jobs.is_running(Slot::Ranking) {
            return Err("the ranking is still changing; try again in a moment".to_owned());
        }
        let file = self.options.ranking.ignore_file.get_or_insert_with(|| NEW_IGNORE_FILE.into()).clone();
        self.list.select(0);
        self.start_ranking(Some(signal), jobs);
        Ok(file)
    }

    pub fn source_place(&self) -> Result<Place, String> {
        let source = self.source(self.selected_line()?).ok_or("no assignment of this signal is known")?;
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
