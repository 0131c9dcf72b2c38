//! The ranking of the listed differences, and the propagation path that leads from one suspect to the failure.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{DivergencePane, NAME, SignalLine, count_matching_again};
use crate::cause::{self, Basis, DriverSource, PropagationStep, Ranking, Suspect};
use crate::compare::{Comparison, Difference, MatchId};
use crate::report::export::viewer::Viewer;
use crate::rtl::DesignOptions;
use crate::session::{EchoedDesign, Ranked};
use crate::tui::action::Handler;
use crate::tui::panes::waves::write_for_viewer;
use crate::tui::prelude::*;
use crate::tui::screens::replay::DESIGN_ADVICE;
use crate::wave::Value;

/// The ignore file, when no `--ignore-file` was named.
const NEW_IGNORE_FILE: &str = "dvlens.ignore";
/// A viewer gets this many of the listed signals.
const EXPORTED_SIGNALS: usize = 40;

/// A ranking, with everything that takes a pass over the differences and so is too slow for the drawing thread.
pub struct RankedLines {
    ranked: Arc<Ranked>,
    orders: SignalOrders,
    matching_again: usize,
}

/// A line for each difference.
#[derive(Default)]
pub(super) struct SignalOrders {
    by_rank: Vec<SignalLine>,
    by_time: Vec<SignalLine>,
}

impl SignalOrders {
    fn of(comparison: &Comparison, ranking: &Ranking) -> SignalOrders {
        let places: FxHashMap<MatchId, u32> = ranking.suspects.iter().map(|suspect| suspect.id).zip(0..).collect();
        let listed = |(difference, at): (&Difference, u32)| SignalLine {
            difference: Some(at),
            suspect: places.get(&difference.id).copied(),
            ..SignalLine::of(difference.id.0)
        };
        let by_time: Vec<SignalLine> = comparison.differences.iter().zip(0..).map(listed).collect();
        let mut by_rank = by_time.clone();
        by_rank.sort_by_key(|line| line.suspect);
        SignalOrders { by_rank, by_time }
    }
}

/// A suspect's propagation path is shown in place of this list.
pub(super) struct PropagationPath {
    suspect: u32,
    lines: Vec<SignalLine>,
    list: List,
}

/// The RTL serves every run from here on. `then` runs once it has been named.
pub fn ask_for_rtl(cx: &mut Context, then: Handler) -> ActionResult {
    let mut current = cx.request.waves.ranking.design.line();
    // This reads only the starts of logs and their lists, which is quick enough to wait for.
    if current.is_empty()
        && let Some(EchoedDesign { log, design }) = cx.session.echoed_design()
    {
        cx.tell(format!("these are the sources of the compile command in {}", log.display()));
        current = design.line();
    } else if current.is_empty() {
        cx.tell("name the RTL, and each suspect gets its source line");
    }
    let prompt = Prompt::new("design: ", DESIGN_ADVICE, move |screen, typed| {
        let (cx, design) = (&mut screen.cx, DesignOptions::from_line(typed)?);
        if design.names_rtl() && design != cx.request.waves.ranking.design {
            cx.tell(format!("{} writes this design to dvlens.toml for next time", cx.key_for("save-project")));
        }
        cx.request.waves.ranking.design = design;
        match screen.panes.get::<DivergencePane>() {
            Ok(pane) => pane.rank_again(None, cx),
            Err(_) => cx.open_session(cx.session.reranked(cx.request.waves.ranking.clone())),
        }
        then(screen)
    });
    cx.show(prompt.with_text(&current))
}

impl DivergencePane {
    pub fn rank_again(&mut self, dismissed: Option<String>, cx: &mut Context) {
        cx.session = cx.session.reranked(cx.request.waves.ranking.clone()).into();
        self.start_ranking(dismissed, cx);
    }

    /// The `dismissed` signal is first added to the ignore file.
    pub(super) fn start_ranking(&mut self, dismissed: Option<String>, cx: &mut Context) {
        self.start_naming_enums(cx);
        if self.differences().is_empty() {
            return;
        }
        let (session, ignore_file) = (cx.session.clone(), cx.request.waves.ranking.ignore_file.clone());
        self.tasks.ranking = cx.jobs.start(JobKind::shown(NAME, "ranking"), move |progress| {
            if let Some((file, signal)) = ignore_file.zip(dismissed) {
                cause::dismiss(&file, &signal)?;
            }
            let ranked = session.ranking(progress)?.clone();
            let orders = SignalOrders::of(&ranked.comparison, &ranked.ranking);
            Ok(RankedLines { orders, matching_again: count_matching_again(&ranked.comparison.differences), ranked })
        });
    }

    /// Whether there are suspects, and naming the RTL would give their assignments.
    pub fn lacks_rtl(&self, cx: &Context) -> bool {
        !self.ranking.suspects.is_empty() && !cx.request.waves.ranking.design.names_rtl()
    }

    pub(super) fn show_ranking(&mut self, lines: RankedLines, cx: &mut Context) {
        let RankedLines { ranked, orders, matching_again } = lines;
        let ranking = ranked.ranking.clone();
        if cx.request.waves.ranking.design.names_rtl() && ranking.basis != Basis::Rtl && !ranking.notes.is_empty() {
            cx.tell(ranking.notes.join(" "));
        }
        if ranking.drifts != self.ranking.drifts {
            self.traces = Default::default();
        }
        self.leave_path();
        discard((self.comparison.replace(ranked.comparison.clone()), std::mem::replace(&mut self.ranking, ranking)));
        (self.orders, self.matching_again) = (orders, matching_again);
        self.relist();
    }

    /// Lists the differences again, keeping what the user has added, opened, removed and selected.
    fn relist(&mut self) {
        let selected = self.list.selected().filter(|&row| row > 0).map(|row| self.lines[row].signal);
        let opened: FxHashSet<u32> =
            self.lines.iter().filter(|line| line.side.is_some()).map(|line| line.signal).collect();
        let own = if self.by_time { &self.orders.by_time } else { &self.orders.by_rank };
        let added = self.added.iter().filter(|&&signal| own.iter().all(|line| line.signal != signal));
        let kept = own.iter().copied().filter(|line| !self.removed.contains(&line.signal));
        self.lines.clear();
        for line in added.map(|&signal| SignalLine::of(signal)).chain(kept) {
            self.lines.extend(line.with_sides(opened.contains(&line.signal)));
        }
        self.list = List::new(self.lines.len());
        if let Some(signal) = selected {
            self.select(signal);
        }
    }

    pub(super) fn toggle_order(&mut self, cx: &mut Context) -> ActionResult {
        if self.ranking.suspects.is_empty() {
            return Err("nothing is ranked".to_owned());
        }
        self.leave_path();
        self.by_time = !self.by_time;
        if !self.ranking.drifts.0.is_empty() {
            self.traces = Default::default();
        }
        self.relist();
        cx.tell(if self.by_time { "in the order that they diverge" } else { "likeliest cause first" });
        Ok(())
    }

    pub(super) fn suspect(&self, line: SignalLine) -> Option<&Suspect> {
        self.ranking.suspects.get(line.suspect? as usize)
    }

    pub(super) fn path_suspect(&self) -> Option<&Suspect> {
        self.ranking.suspects.get(self.path.as_ref()?.suspect as usize)
    }

    pub(super) fn step(&self, line: SignalLine) -> Option<&PropagationStep> {
        self.path_suspect()?.chain.get(line.step? as usize)
    }

    pub(super) fn source(&self, line: SignalLine) -> Option<&DriverSource> {
        self.step(line).map_or_else(|| self.suspect(line)?.source.as_ref(), |step| step.source.as_ref())
    }

    /// Where the cursor shows best how `line` differs. `None` if it may stay where it is.
    fn telling_time(&self, line: SignalLine, timeline: &Timeline) -> Option<Time> {
        let is_accused = line.suspect.is_some_and(|at| (at as usize) < self.ranking.accused);
        let [good, bad] = [Side::Good, Side::Bad].map(|side| self.value(line, side, timeline));
        let is_dumped = |value: &Option<Value>| *value != Some(Value::NotRecorded);
        let differs_now = good != bad && is_dumped(&good) && is_dumped(&bad);
        let tick = match (self.step(line), self.suspect(line).filter(|_| self.drifts() == &self.ranking.drifts)) {
            (Some(step), _) => step.time,
            _ if differs_now && !is_accused => return None,
            (_, Some(suspect)) => suspect.time,
            _ => self.difference(line)?.first,
        };
        Some(self.time(tick))
    }

    /// Moving among the lines of one signal leaves the cursor alone, and so does any move while a window is marked.
    pub(super) fn go_to_difference(&mut self, timeline: &mut Timeline) {
        let Ok(line) = self.selected_line() else { return };
        let is_new = self.followed.replace(line.signal) != Some(line.signal) && !timeline.is_marking();
        if let Some(time) = self.telling_time(line, timeline).filter(|_| is_new || line.step.is_some()) {
            timeline.move_to(time);
        }
    }

    /// Until the user moves the cursor, it is at the selected suspect while this pane has the focus, and otherwise at
    /// the failure.
    pub(super) fn follow_focus(&mut self, cx: &mut Context) {
        let (line, timeline) = (self.selected_line().ok(), &mut cx.timeline);
        if cx.focus == NAME {
            self.followed = line.map(|line| line.signal);
            if let Some(time) = line.and_then(|line| self.telling_time(line, timeline)) {
                timeline.suggest(time);
                self.has_lent_cursor = true;
            }
        } else if let Some(failure) = timeline.failure.filter(|_| std::mem::take(&mut self.has_lent_cursor)) {
            timeline.suggest(failure);
        }
    }

    pub(super) fn walk_path(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        self.select_step(direction)?;
        self.selection_moved(cx);
        cx.focus = NAME;
        Ok(())
    }

    /// The first call opens the selected suspect's path at its start, or when going back at its end.
    fn select_step(&mut self, direction: TimeDirection) -> ActionResult {
        let here = self.selected_line()?;
        if self.path.is_none() {
            let (suspect, at) = self.suspect(here).zip(here.suspect).ok_or("this signal is not ranked")?;
            let line = |(step, at): (&PropagationStep, u32)| SignalLine { step: Some(at), ..SignalLine::of(step.id.0) };
            let steps: Vec<SignalLine> = suspect.chain.iter().zip(0..).map(line).collect();
            if steps.is_empty() {
                return Err("no path leads from this signal to the failure".to_owned());
            }
            let list = std::mem::replace(&mut self.list, List::new(steps.len()));
            self.path = Some(PropagationPath { suspect: at, lines: std::mem::replace(&mut self.lines, steps), list });
            self.list.select(if direction == Forward { 0 } else { usize::MAX });
            return Ok(());
        }
        let rows: Vec<usize> = (0..self.lines.len())
            .filter(|&row| self.lines[row].step.is_some() && self.lines[row].side.is_none())
            .collect();
        let next = direction.nearest(&rows, self.selected_lines().map_or(0, |lines| lines.start), |&row| row);
        let end = if direction == Forward { "the path ends here" } else { "the path starts here" };
        self.list.select(*next.ok_or(end)?);
        Ok(())
    }

    /// False if none is shown.
    pub fn leave_path(&mut self) -> bool {
        self.path.take().map(|path| (self.lines, self.list) = (path.lines, path.list)).is_some()
    }

    pub(super) fn dismiss(&mut self, cx: &mut Context) -> ActionResult {
        let signal = self.suspect(self.selected_line()?).ok_or("this signal is not ranked")?.signal.clone();
        if self.tasks.ranking.is_pending() {
            return Err("the ranking is still changing; try again in a moment".to_owned());
        }
        let file = cx.request.waves.ranking.ignore_file.get_or_insert_with(|| NEW_IGNORE_FILE.into());
        cx.message = Some(format!("added to {}; --ignore-file reads it next time", file.display()));
        self.list.select(0);
        self.rank_again(Some(signal), cx);
        Ok(())
    }

    pub fn edit_source(&mut self, cx: &mut Context) -> ActionResult {
        if self.lacks_rtl(cx) {
            return ask_for_rtl(cx, |_| Ok(()));
        }
        let source = self.source(self.selected_line()?).ok_or("no assignment of this signal is known")?;
        cx.emit(Effect::Edit(FileLocation::new(&source.file, source.line)))
    }

    /// Writes the first listed signals and the cursor for `viewer`, into the current folder.
    pub(super) fn export(&mut self, viewer: Viewer, cx: &mut Context) -> ActionResult {
        let (waves, cursor) = (self.waves().ok_or("no waveform is open")?.clone(), cx.timeline.cursor());
        let own = self.lines.iter().filter(|line| line.side.is_none()).map(|line| line.signal);
        let signals: Vec<u32> = own.take(EXPORTED_SIGNALS).collect();
        let write = move |_: &_| Ok(write_for_viewer(viewer, &waves, signals, cursor)?);
        self.tasks.exporting = cx.jobs.start(JobKind::shown(NAME, "writing"), write);
        Ok(())
    }
}
