//! Divergence: where each signal differs between the good and the bad run, which is the likeliest cause, and their
//! waveforms.

mod details;
mod strips;
mod suspects;
mod view;

use std::collections::HashMap;

use rustc_hash::FxHashSet;

use super::transactions::TransactionsPane;
use crate::cause::Ranking;
use crate::compare::{Alignment, Comparison, Difference};
use crate::report::export::viewer::Viewer;
use crate::session::{EnumNames, Lanes, OpenWaves};
use crate::tui::overlays::pick_signal;
use crate::tui::prelude::*;
use crate::tui::widgets::trace_cache::TraceCache;
use crate::wave::{Radix, ValueFormat};
pub use suspects::ask_for_rtl;
use suspects::{PropagationPath, RankedLines, SignalOrders};

pub const NAME: &str = "Divergence";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<DivergencePane>::default()),
    actions: &[
        action("focus-divergence", "Focus Divergence", |s| s.focus(NAME)),
        action("next-difference", "Go to where this signal next differs", |s| go(s, Forward, DivergencePane::difference_start)),
        action("previous-difference", "Go to where this signal last began to differ",
            |s| go(s, Back, DivergencePane::difference_start)),
        action("next-edge", "Go to the row's next change or sample", |s| go(s, Forward, DivergencePane::edge)),
        action("previous-edge", "Go to the row's previous change or sample", |s| go(s, Back, DivergencePane::edge)),
        action("next-signal-to-part", "Go to the next signal to diverge", |s| go(s, Forward, DivergencePane::select_diverging)),
        action("previous-signal-to-part", "Go to the previous signal to diverge",
            |s| go(s, Back, DivergencePane::select_diverging)),
        action("next-step", "Follow the suspect's propagation path towards the failure",
            |s| on_signals(s, |pane, cx| pane.walk_path(Forward, cx))),
        action("previous-step", "Follow the propagation path back towards its cause",
            |s| on_signals(s, |pane, cx| pane.walk_path(Back, cx))),
        action("toggle-order", "List signals by rank and realigned, or by time and as recorded",
            |s| on_signals(s, DivergencePane::toggle_order)),
        action("dismiss", "Add the signal to the ignore file, as noise", |s| on_signals(s, DivergencePane::dismiss)),
        action("name-rtl", "Name the RTL and its defines, and rank the suspects with it",
            |s| ask_for_rtl(&mut s.cx, |_| Ok(()))),
        prompting("add-signal", "Add any signal, by fuzzy name", |s| s.with(DivergencePane::ask_signal)),
        action("remove-signal", "Remove the signal from the list", |s| on_signals(s, DivergencePane::remove_selected)),
        action("radix", "Show the signal in hex, binary, decimal or ASCII", |s| on_signals(s, DivergencePane::cycle_radix)),
        action("export-gtkwave", "Write the listed signals and the cursor for GTKWave",
            |s| s.with_value(DivergencePane::export, Viewer::GtkWave)),
        action("export-surfer", "Write the listed signals and the cursor for Surfer",
            |s| s.with_value(DivergencePane::export, Viewer::Surfer)),
        when_focused("open", |s| if s.panes.get::<DivergencePane>()?.toggle_open() { Ok(()) } else { s.show_details() }),
        when_focused("edit-source", |s| s.with(DivergencePane::edit_source)),
        when_focused("next-match", |s| s.with_value(DivergencePane::search, Forward)),
        when_focused("previous-match", |s| s.with_value(DivergencePane::search, Back)),
    ],
    hints: &[
        ("open", "open"), ("explain", "explain"), ("edit-source", "source"), ("replay", "replay"),
        ("next-step", "path"), ("next-difference", "difference"), ("next-edge", "edge"), ("zoom-in", "zoom"),
        ("add-signal", "add"), ("mark", "mark"), ("copy", "copy"),
    ],
    weight: 5,
    focused_weight: 5,
};

/// A lone waveform opens with this many of its signals listed.
const FIRST_SIGNALS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
struct SignalLine {
    pub signal: u32,
    /// Its place among the differences, if it is one.
    pub difference: Option<u32>,
    /// `None` for the signal's own line; the lines that it opens into have a side.
    pub side: Option<Side>,
    /// Its place in the ranking.
    pub suspect: Option<u32>,
    /// Its place in the propagation path that is shown.
    pub step: Option<u32>,
}

impl SignalLine {
    pub fn of(signal: u32) -> SignalLine {
        SignalLine { signal, difference: None, side: None, suspect: None, step: None }
    }

    /// This line, followed by its two waveforms if it is open.
    pub fn with_sides(self, is_open: bool) -> impl Iterator<Item = SignalLine> {
        let sides = [None, Some(Side::Good), Some(Side::Bad)].into_iter().take(if is_open { 3 } else { 1 });
        sides.map(move |side| SignalLine { side, ..self })
    }
}

#[derive(Default)]
pub struct DivergencePane {
    waves: Load<Arc<OpenWaves>>,
    /// Ranking replaces it, because the RTL shows which names are one net.
    comparison: Option<Arc<Comparison>>,
    /// Why a run's waveform is shown alone, or why the pair may mislead.
    advice: Vec<String>,
    ranking: Arc<Ranking>,
    orders: SignalOrders,
    /// How many of the signals that differ match again later.
    matching_again: usize,
    path: Option<PropagationPath>,
    /// Lists the differences in the order that they diverge, and does not correct for drift.
    by_time: bool,
    /// The signal that was selected when the cursor was last taken to a difference.
    followed: Option<u32>,
    /// Whether the pane has placed a cursor that the user has not moved yet.
    has_lent_cursor: bool,
    added: Vec<u32>,
    removed: FxHashSet<u32>,
    radixes: HashMap<u32, Option<Radix>>,
    enum_names: EnumNames,
    lines: Vec<SignalLine>,
    list: List,
    traces: TraceCache,
    tasks: DivergenceTasks,
}

#[derive(Default)]
struct DivergenceTasks {
    /// With the signals to list if there is no comparison.
    reading: Task<(Arc<OpenWaves>, Range<u32>)>,
    ranking: Task<RankedLines>,
    naming: Task<EnumNames>,
    searching: Task<u32>,
    exporting: Task<String>,
}

/// Moves the cursor to the time that `find` gives.
fn go(
    screen: &mut Screen,
    direction: TimeDirection,
    find: fn(&mut DivergencePane, Time, TimeDirection) -> ActionResult<Time>,
) -> ActionResult {
    let timeline = &mut screen.cx.timeline;
    timeline.move_to(find(screen.panes.get()?, timeline.cursor(), direction)?);
    Ok(())
}

fn on_signals(
    screen: &mut Screen,
    act: impl FnOnce(&mut DivergencePane, &mut Context) -> ActionResult,
) -> ActionResult {
    if screen.panes.get::<TransactionsPane>().is_ok() {
        return Err(format!("this acts on signals; {} returns to them", screen.cx.key_for("back")));
    }
    screen.with(act)
}

impl DivergencePane {
    fn start_reading(&mut self, cx: &mut Context) {
        // These stop their jobs when they are dropped, which must not wait for another thread.
        (self.tasks, self.traces) = Default::default();
        discard(std::mem::take(self));
        let session = cx.session.clone();
        self.advice = session.wave_advice();
        if session.wave_files().is_some() {
            let kind = JobKind::reading(NAME);
            self.tasks.reading = cx.jobs.start(kind, move |progress| {
                let open = session.waves(progress)?;
                Ok((open.clone(), open.waves.first_signals(FIRST_SIGNALS, progress)?))
            });
        } else {
            self.waves = Load::Missing(self.advice.pop().unwrap_or("no run".to_owned()));
        }
    }

    fn take_results(&mut self, cx: &mut Context) -> ActionResult {
        match self.tasks.reading.take() {
            Some(Ok((open, first))) => self.show_waves(open, first, cx),
            Some(Err(why)) => self.waves = Load::Missing(why),
            None => {}
        }
        if let Some(ranked) = self.tasks.ranking.take() {
            self.show_ranking(ranked?, cx);
        }
        if let Some(Ok(names)) = self.tasks.naming.take() {
            self.enum_names = names;
        }
        if let Some(signal) = self.tasks.searching.take() {
            self.select(signal?);
            self.selection_moved(cx);
        }
        if let Some(message) = self.tasks.exporting.take() {
            cx.tell(message?);
        }
        self.traces.update()
    }

    fn show_waves(&mut self, open: Arc<OpenWaves>, first_signals: Range<u32>, cx: &mut Context) {
        let listed = |signal, difference| SignalLine { difference, ..SignalLine::of(signal) };
        self.lines = match &open.comparison {
            Some(found) => found.differences.iter().zip(0..).map(|(each, at)| listed(each.id.0, Some(at))).collect(),
            None => first_signals.map(|id| listed(id, None)).collect(),
        };
        cx.timeline.extend_to(open.end(), open.waves.timescale());
        (self.list, self.comparison, self.waves) =
            (List::new(self.lines.len()), open.comparison.clone(), Load::Ready(open));
        self.matching_again = count_matching_again(self.differences());
        self.start_ranking(None, cx);
    }

    pub fn is_pair(&self) -> bool {
        self.comparison.is_some()
    }

    pub fn waves(&self) -> Option<&Arc<Waves>> {
        self.waves.ready().map(|open| &open.waves)
    }

    /// How far the good run's waveforms are shifted on the screen.
    fn drifts(&self) -> &Alignment {
        static NONE: Alignment = Alignment(Vec::new());
        if self.by_time { &NONE } else { &self.ranking.drifts }
    }

    fn format(&self, line: SignalLine) -> ValueFormat {
        let labels =
            self.waves().and_then(|waves| self.enum_names.of(waves.wave(Side::Bad), waves.signal_id(line.signal)));
        ValueFormat { radix: self.radixes.get(&line.signal).copied().flatten(), labels, mapping: None }
    }

    fn cycle_radix(&mut self, cx: &mut Context) -> ActionResult {
        let line = self.selected_line()?;
        self.radixes.insert(line.signal, self.format(line).next_radix());
        cx.tell(self.format(line).words());
        Ok(())
    }

    fn start_naming_enums(&mut self, cx: &mut Context) {
        let session = cx.session.clone();
        self.tasks.naming = cx.jobs.start(JobKind::QUIET, move |progress| Ok(session.enum_names(progress)));
    }

    fn selected_line(&self) -> ActionResult<SignalLine> {
        Ok(self.lines[self.list.selected().ok_or("no signal is listed")?])
    }

    fn differences(&self) -> &[Difference] {
        self.comparison.as_ref().map_or(&[], |found| &found.differences)
    }

    fn difference(&self, line: SignalLine) -> Option<&Difference> {
        self.differences().get(line.difference? as usize)
    }

    fn time(&self, tick: u64) -> Time {
        self.waves().map_or(Time::ZERO, |waves| waves.scale().time(tick))
    }

    /// The time of the top suspect, or else of the first difference.
    pub fn time_of_cause(&self) -> Option<Time> {
        let suspect = self.ranking.suspects.first().map(|suspect| suspect.time);
        Some(self.time(suspect.or(self.differences().first().map(|difference| difference.first))?))
    }

    /// The lines of the selected signal: its own, and those that it is opened into.
    fn selected_lines(&self) -> Option<Range<usize>> {
        let start = self.lines[..=self.list.selected()?].iter().rposition(|line| line.side.is_none())?;
        Some(start..start + 1 + self.lines[start + 1..].iter().take_while(|line| line.side.is_some()).count())
    }

    fn is_open(&self, row: usize) -> bool {
        self.lines.get(row + 1).is_some_and(|line| line.side.is_some())
    }

    /// Opens the selected signal into its two waveforms, or closes it. False where there are not two.
    fn toggle_open(&mut self) -> bool {
        let Some(lines) = self.selected_lines().filter(|_| self.is_pair()) else { return false };
        let opens = !self.is_open(lines.start);
        self.lines.splice(lines.clone(), self.lines[lines.start].with_sides(opens));
        self.list.set_len(self.lines.len());
        self.list.select(lines.start);
        self.list.reveal_below(2 * usize::from(opens));
        true
    }

    /// Lists `signal` below the selected one, or goes to where it is listed, and shows its waveforms.
    fn add(&mut self, signal: u32) {
        let row = self.lines.iter().position(|line| line.signal == signal).unwrap_or_else(|| {
            let row = self.selected_lines().map_or(0, |lines| lines.end);
            let difference = self.differences().iter().position(|each| each.id.0 == signal).map(|at| at as u32);
            self.lines.insert(row, SignalLine { difference, ..SignalLine::of(signal) });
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

    fn ask_signal(&mut self, cx: &mut Context) -> ActionResult {
        let waves = self.waves().ok_or("no waveform is open")?.clone();
        cx.show(pick_signal(waves.clone(), move |screen, signal| {
            let pane = screen.panes.get::<DivergencePane>()?;
            pane.waves()
                .filter(|open| Arc::ptr_eq(open, &waves))
                .ok_or("the waveform has been read again; search again")?;
            pane.add(signal);
            screen.focus(NAME)
        }))
    }

    /// It runs as a job, because a million names take long to build.
    fn search(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let pattern = cx.pattern()?;
        let (waves, from) = self.waves().cloned().zip(self.list.selected()).ok_or("this pane is empty")?;
        let lines = direction.round(from, self.lines.len()).map(|row| self.lines[row]);
        let signals: Vec<u32> = lines.filter(|line| line.side.is_none()).map(|line| line.signal).collect();
        self.tasks.searching = cx.jobs.start(JobKind::shown(NAME, "searching"), move |_| {
            let found = signals.into_iter().find(|&signal| pattern.is_match(waves.name(signal).as_bytes()));
            found.ok_or_else(|| anyhow::anyhow!("no row matches {pattern}"))
        });
        Ok(())
    }

    fn select(&mut self, signal: u32) {
        if let Some(row) = self.lines.iter().position(|line| line.signal == signal) {
            self.list.jump_to(row);
        }
    }

    /// `None` with no waveform.
    pub fn added_names(&self) -> Option<Vec<String>> {
        self.waves().map(|waves| self.added.iter().map(|&signal| waves.name(signal)).collect())
    }

    pub fn add_by_name(&mut self, name: &str) {
        if let Some(signal) = self.waves().and_then(|waves| waves.find(name)) {
            self.add(signal);
        }
    }

    fn remove_selected(&mut self, _: &mut Context) -> ActionResult {
        let lines = self.selected_lines().ok_or("no signal is listed")?;
        self.list.select(lines.start);
        let signal = self.lines[lines.start].signal;
        self.added.retain(|&added| added != signal);
        self.removed.extend(self.path.is_none().then_some(signal));
        self.lines.drain(lines);
        self.list.set_len(self.lines.len());
        Ok(())
    }

    fn selected_traces(&self) -> ActionResult<(SignalLine, &Lanes)> {
        let line = self.selected_line()?;
        Ok((line, self.traces.get(line.signal).ok_or("this signal is still loading")?))
    }

    /// On a signal's own line, a change on either side counts.
    fn edge(&mut self, from: Time, direction: TimeDirection) -> ActionResult<Time> {
        let (line, traces) = self.selected_traces()?;
        let sides = [Side::Good, Side::Bad].into_iter().filter(|&side| line.side.is_none_or(|only| only == side));
        let edges =
            sides.filter_map(|side| direction.nearest(traces.trace(side).times(), from, |&tick| self.time(tick)));
        let nearest = edges.map(|&tick| self.time(tick)).min_by_key(|time| time.0.abs_diff(from.0));
        nearest.ok_or_else(|| format!("this signal has no {} change", direction.word()))
    }

    fn difference_start(&mut self, from: Time, direction: TimeDirection) -> ActionResult<Time> {
        let intervals = self.selected_traces()?.1.intervals();
        // At the failure every difference lies behind, so the search wraps around.
        let wrapped = if direction == Forward { intervals.first() } else { intervals.last() };
        let found = direction.nearest(intervals, from, |interval| self.time(interval.start)).or(wrapped);
        found.map(|interval| self.time(interval.start)).ok_or_else(|| "this signal never differs".to_owned())
    }

    /// Selects the signal that diverges next in time. Those that diverge together are visited one by one.
    fn select_diverging(&mut self, from: Time, direction: TimeDirection) -> ActionResult<Time> {
        let divergence = |row: usize| {
            let line = Some(self.lines[row]).filter(|line| line.side.is_none())?;
            Some((self.time(self.difference(line)?.first), row))
        };
        let here = (from, self.selected_lines().map_or(0, |lines| lines.start));
        let divergences = (0..self.lines.len()).filter_map(divergence);
        let found = match direction {
            Forward => divergences.filter(|&divergence| divergence > here).min(),
            Back => divergences.filter(|&divergence| divergence < here).max(),
        };
        let (time, row) = found.ok_or_else(|| format!("no signal diverges {}", direction.word()))?;
        self.list.jump_to(row);
        Ok(time)
    }
}

fn count_matching_again(differences: &[Difference]) -> usize {
    differences.iter().filter(|each| each.healed.is_some()).count()
}
