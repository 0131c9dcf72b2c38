//! The listed signals, and the waveforms of those near the view.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::suspects::{Orders, Story};
use crate::base::time::Time;
use crate::cause::Ranking;
use crate::compare::{Alignment, Difference};
use crate::run::Run;
use crate::session::{Lanes, OpenWaves, Side, WaveFiles, WaveOptions, Waves};
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::panes::Load;
use crate::tui::panes::lanes::LaneCache;
use crate::tui::timeline::Direction;
use crate::tui::widgets::list::List;
use crate::wave::Radix;

/// A lone waveform opens with this many of its signals listed.
const FIRST_SIGNALS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Line {
    pub signal: u32,
    /// Its place among the differences, if it is one.
    pub difference: Option<u32>,
    /// `None` for the signal's own line; the lines that it opens into have a side.
    pub side: Option<Side>,
    /// Its place in the ranking.
    pub suspect: Option<u32>,
    /// Its place in the story being told.
    pub step: Option<u32>,
}

impl Line {
    pub fn of(signal: u32) -> Line {
        Line { signal, difference: None, side: None, suspect: None, step: None }
    }

    /// Itself, and if it is open its two waveforms.
    pub fn with_sides(self, is_open: bool) -> impl Iterator<Item = Line> {
        let sides = [None, Some(Side::Good), Some(Side::Bad)].into_iter().take(if is_open { 3 } else { 1 });
        sides.map(move |side| Line { side, ..self })
    }
}

#[derive(Default)]
pub struct Divergence {
    pub(super) waves: Load<OpenWaves>,
    pub(super) options: WaveOptions,
    /// The run whose first error the ranking explains.
    pub(super) run: Option<Run>,
    /// Why a run's waveform is shown alone, or what is amiss with the pair.
    pub(super) advice: Vec<String>,
    pub(super) ranking: Arc<Ranking>,
    pub(super) orders: Orders,
    /// How many of the differences end.
    pub(super) healed: usize,
    pub(super) story: Option<Story>,
    /// Lists the differences as they part, and leaves drift as it is.
    pub(super) by_time: bool,
    pub(super) added: Vec<u32>,
    pub(super) removed: FxHashSet<u32>,
    pub(super) radixes: HashMap<u32, Radix>,
    pub(super) lines: Vec<Line>,
    pub(super) list: List,
    pub lanes: LaneCache,
}

impl Divergence {
    pub fn missing(why: impl Into<String>) -> Divergence {
        Divergence { waves: Load::Missing(why.into()), ..Divergence::default() }
    }

    pub fn open(
        files: WaveFiles,
        options: &WaveOptions,
        run: Option<&Run>,
        advice: Vec<String>,
        jobs: &mut Jobs,
    ) -> Divergence {
        let for_job = options.clone();
        jobs.start(Slot::Waves, move |progress| {
            Ok(Loaded::Waves(OpenWaves::pair_or_lone(&files, &for_job, progress)?))
        });
        Divergence { options: options.clone(), run: run.cloned(), advice, ..Divergence::default() }
    }

    pub fn loaded(&mut self, open: OpenWaves, jobs: &mut Jobs) {
        let listed = |signal, difference| Line { difference, ..Line::of(signal) };
        self.lines = match &open.comparison {
            Some(found) => found.differences.iter().zip(0..).map(|(each, at)| listed(each.id.0, Some(at))).collect(),
            None => (0..open.waves.signal_count().min(FIRST_SIGNALS) as u32).map(|id| listed(id, None)).collect(),
        };
        self.list = List::new(self.lines.len());
        self.waves = Load::Ready(open);
        self.healed = count_healed(self.differences());
        self.start_ranking(None, jobs);
    }

    pub fn waves(&self) -> Option<&Arc<Waves>> {
        self.waves.ready().map(|open| &open.waves)
    }

    /// What an explanation need not work out again.
    pub fn at_hand(&self) -> Option<(OpenWaves, Option<Arc<Ranking>>)> {
        let ranking = Some(self.ranking.clone()).filter(|ranking| !ranking.suspects.is_empty());
        Some((self.waves.ready()?.clone(), ranking))
    }

    pub fn request_visible(&mut self, jobs: &mut Jobs) {
        let Some(open) = self.waves.ready() else { return };
        let signals = |rows: Range<usize>| self.lines[rows].iter().map(|line| line.signal).chain(open.cycle).collect();
        let drifts = self.drifts().clone();
        self.lanes.request(&self.list, signals, &open.waves, &drifts, jobs);
    }

    /// What the good waveforms on view are moved by.
    pub(super) fn drifts(&self) -> &Alignment {
        static NONE: Alignment = Alignment(Vec::new());
        if self.by_time { &NONE } else { &self.ranking.drifts }
    }

    pub(super) fn radix(&self, line: Line) -> Radix {
        self.radixes.get(&line.signal).copied().unwrap_or_default()
    }

    pub fn cycle_radix(&mut self) -> Result<Radix, String> {
        let line = self.selected_line()?;
        let next = Radix::ALL[(self.radix(line) as usize + 1) % Radix::ALL.len()];
        self.radixes.insert(line.signal, next);
        Ok(next)
    }

    pub(super) fn selected_line(&self) -> Result<Line, String> {
        Ok(self.lines[self.list.selected().ok_or("no signal is listed")?])
    }

    pub(super) fn differences(&self) -> &[Difference] {
        self.waves.ready().and_then(|open| open.comparison.as_ref()).map_or(&[], |found| &found.differences)
    }

    pub(super) fn difference(&self, line: Line) -> Option<&Difference> {
        self.differences().get(line.difference? as usize)
    }

    pub(super) fn time(&self, tick: u64) -> Time {
        self.waves().map_or(Time::ZERO, |waves| waves.scale().time(tick))
    }

    pub fn first_difference(&self) -> Option<Time> {
        self.differences().first().map(|difference| self.time(difference.first))
    }

    /// The value of the `--cycle` signal.
    pub fn cycle_at(&self, time: Time) -> Option<u64> {
        let open = self.waves.ready()?;
        self.lanes.get(open.cycle?)?.trace(Side::Bad).value_at(open.waves.scale().ticks(time)).to_u64()
    }

    /// The lines of the selected signal: its own, and those that it is opened into.
    pub(super) fn selected_lines(&self) -> Option<Range<usize>> {
        let start = self.lines[..=self.list.selected()?].iter().rposition(|line| line.side.is_none())?;
        Some(start..start + 1 + self.lines[start + 1..].iter().take_while(|line| line.side.is_some()).count())
    }

    pub(super) fn is_open(&self, row: usize) -> bool {
        self.lines.get(row + 1).is_some_and(|line| line.side.is_some())
    }

    /// Opens the selected signal into its two waveforms, or closes it. False where there are not two.
    pub fn toggle_open(&mut self) -> bool {
        let is_pair = self.waves.ready().is_some_and(|open| open.comparison.is_some());
        let Some(lines) = self.selected_lines().filter(|_| is_pair) else { return false };
        let opens = !self.is_open(lines.start);
        self.lines.splice(lines.clone(), self.lines[lines.start].with_sides(opens));
        self.list.set_len(self.lines.len());
        self.list.select(lines.start);
        self.list.reveal_below(2 * usize::from(opens));
        true
    }

    /// Lists `signal` below the selected one, or goes to where it is listed, and shows its waveforms.
    pub fn add(&mut self, signal: u32) {
        let row = self.lines.iter().position(|line| line.signal == signal).unwrap_or_else(|| {
            let row = self.selected_lines().map_or(0, |lines| lines.end);
            let difference = self.differences().iter().position(|each| each.id.0 == signal).map(|at| at as u32);
            self.lines.insert(row, Line { difference, ..Line::of(signal) });
            self.added.push(signal);
            self.removed.remove(&signal);
            row
        });
        self.list.set_len(self.lines.len());
        self.list.jump_to(row);
        if !self.is_open(row) {
            self.toggle_open();
        }
    }

    /// On a thread, since a million names take long to spell out.
    pub fn search(&self, pattern: Regex, direction: Direction, jobs: &mut Jobs) -> Result<(), String> {
        let (waves, from) = self.waves().cloned().zip(self.list.selected()).ok_or("this pane is empty")?;
        let lines = direction.round(from, self.lines.len()).map(|row| self.lines[row]);
        let signals: Vec<u32> = lines.filter(|line| line.side.is_none()).map(|line| line.signal).collect();
        jobs.start(Slot::SignalSearch, move |_| {
            let found = signals.into_iter().find(|&signal| pattern.is_match(waves.name(signal).as_bytes()));
            found.map(Loaded::SignalFound).ok_or_else(|| anyhow::anyhow!("no row matches {pattern}"))
        });
        Ok(())
    }

    pub fn select(&mut self, signal: u32) {
        self.lines.iter().position(|line| line.signal == signal).into_iter().for_each(|row| self.list.jump_to(row));
    }

    /// `None` with no waveform.
    pub fn added_names(&self) -> Option<Vec<String>> {
        self.waves().map(|waves| self.added.iter().map(|&signal| waves.name(signal)).collect())
    }

    pub fn add_again(&mut self, names: &[String]) {
        let Some(waves) = self.waves().cloned() else { return };
        names.iter().filter_map(|name| waves.find(name)).for_each(|signal| self.add(signal));
    }

    pub fn remove_selected(&mut self) {
        if let Some(lines) = self.selected_lines() {
            self.list.select(lines.start);
            let signal = self.lines[lines.start].signal;
            self.added.retain(|&added| added != signal);
            self.removed.extend(self.story.is_none().then_some(signal));
            self.lines.drain(lines);
            self.list.set_len(self.lines.len());
        }
    }

    fn selected_lanes(&self) -> Result<(Line, &Lanes), String> {
        let line = self.selected_line()?;
        Ok((line, self.lanes.get(line.signal).ok_or("this signal is still loading")?))
    }

    /// On a signal's own line, a change on either side counts.
    pub fn edge(&self, from: Time, direction: Direction) -> Result<Time, String> {
        let (line, lanes) = self.selected_lanes()?;
        let sides = [Side::Good, Side::Bad].into_iter().filter(|&side| line.side.is_none_or(|only| only == side));
        let edges =
            sides.filter_map(|side| direction.nearest(lanes.trace(side).times(), from, |&tick| self.time(tick)));
        let nearest = edges.map(|&tick| self.time(tick)).min_by_key(|time| time.0.abs_diff(from.0));
        nearest.ok_or_else(|| format!("no {} change of this signal", direction.word()))
    }

    pub fn interval_start(&self, from: Time, direction: Direction) -> Result<Time, String> {
        let intervals = self.selected_lanes()?.1.intervals();
        // At the failure every difference lies behind, so the search goes round.
        let wrapped = if direction == Direction::Forward { intervals.first() } else { intervals.last() };
        let found = direction.nearest(intervals, from, |interval| self.time(interval.start)).or(wrapped);
        found.map(|interval| self.time(interval.start)).ok_or_else(|| "this signal never differs".to_owned())
    }

    /// Selects the signal that parts next in time, counting those that part together one by one.
    pub fn signal_to_part(&mut self, from: Time, direction: Direction) -> Result<Time, String> {
        let parting = |row: usize| {
            let line = Some(self.lines[row]).filter(|line| line.side.is_none())?;
            Some((self.time(self.difference(line)?.first), row))
        };
        let here = (from, self.selected_lines().map_or(0, |lines| lines.start));
        let partings = (0..self.lines.len()).filter_map(parting);
        let found = match direction {
            Direction::Forward => partings.filter(|&parting| parting > here).min(),
            Direction::Back => partings.filter(|&parting| parting < here).max(),
        };
        let (time, row) = found.ok_or_else(|| format!("no signal parts {}", direction.word()))?;
        self.list.jump_to(row);
        Ok(time)
    }
}

pub(super) fn count_healed(differences: &[Difference]) -> usize {
    differences.iter().filter(|each| each.healed.is_some()).count()
}
