//! Starts the reading of a subject or a run, and takes in the results.

use super::{App, Effect};
use crate::base::time::{Time, Timescale};
use crate::metrics::Origin;
use crate::session::{self, Effort, Opened, Places, RunLogs, RunPair, RunRecords, Sorted, WaveFiles};
use crate::triage::Triage;
use crate::tui::jobs::{Finished, Loaded, Slot, discard};
use crate::tui::panes::PaneId;
use crate::tui::panes::buckets::Buckets;
use crate::tui::panes::divergence::Divergence;
use crate::tui::panes::log::{News, Update};
use crate::tui::panes::metrics::Metrics;
use crate::tui::timeline::{Direction, Timeline};

impl App {
    pub(super) fn read_subject(&mut self) {
        let request = self.request.clone();
        self.jobs.start(Slot::Subject, move |progress| Ok(Loaded::Subject(request.open(progress)?)));
    }

    /// Fails when there is nothing at all to show, which ends the program.
    pub fn finish(&mut self, finished: Finished) -> anyhow::Result<Option<Effect>> {
        if !self.jobs.awaits(&finished) {
            let effect = self.finish_above(finished);
            return Ok(self.conclude(effect));
        }
        match self.jobs.accept(finished) {
            None => {}
            Some((_, Ok(loaded))) => self.take_in(loaded),
            Some((Slot::Subject, Err(error))) if self.buckets.is_waiting() => return Err(error),
            Some((Slot::Inference, Err(error))) if self.editor.is_none() => return Err(error),
            Some((Slot::Keeping, Err(error))) => {
                self.remember(Places::default());
                self.tell(format!("your place and unsaved edits are not kept: {error:#}"));
            }
            Some((slot, Err(error))) if self.editor.is_some() => self.give_up_on_replay(slot, format!("{error:#}")),
            Some((slot, Err(error))) => self.give_up(slot, format!("{error:#}")),
        }
        let is_done = self.editor.as_mut().is_some_and(|editor| editor.take_wish_to_quit());
        Ok(self.conclude(is_done.then_some(Effect::Quit)))
    }

    /// Whether [`App::look_for_growth`] should be called now and then.
    pub fn is_following(&self) -> bool {
        self.log.is_live()
    }

    pub fn look_for_growth(&mut self) {
        self.log.look_for_growth(&mut self.jobs);
    }

    fn take_in_growth(&mut self, update: Update) {
        let news = self.log.updated(update, &mut self.jobs);
        if news == News::Rerun {
            self.timeline = Timeline::default();
            self.tell("the run has started again; reload reads the other panes");
        } else if let Some((end, unit)) = self.log.clock() {
            self.cover(end, unit);
        }
        // While the cursor is being placed from another pane, growth leaves it alone.
        match self.log.selected_time().filter(|_| news == News::GrownInView && self.log_shares_clock()) {
            Some(time) if self.focus == PaneId::Log && self.timeline.moved() => self.timeline.move_to(time),
            Some(time) => self.timeline.suggest(time),
            None => {}
        }
    }

    pub(super) fn stop_loading(&mut self) {
        // A save may already be on disk, so its result is still needed.
        for slot in self.jobs.slots().into_iter().filter(|slot| !slot.is_saving()) {
            self.jobs.cancel(slot);
            self.give_up(slot, "cancelled; reload reads it again".to_owned());
        }
    }

    fn give_up(&mut self, slot: Slot, why: String) {
        match slot {
            Slot::Subject if self.buckets.is_waiting() => self.buckets = Buckets::missing(why),
            Slot::Log => self.log.unreadable(why),
            Slot::LogFollow => {
                self.log.stop_live(&mut self.jobs);
                self.tell(format!("stopped following: {why}"));
            }
            Slot::Metrics => self.metrics = Metrics::missing(why),
            Slot::Waves => self.divergence = Divergence::missing(why),
            Slot::Traces => self.traces.iter_mut().for_each(|face| face.unreadable(why.clone())),
            Slot::Transactions => self.transactions.iter_mut().for_each(|face| face.unreadable(why.clone())),
            Slot::Explanation => {
                self.close_overlay();
                self.tell(why);
            }
            Slot::LogFilter => {
                self.timeline.clear_mark();
                self.log.clear_filter(&mut self.jobs);
                self.tell(why);
            }
            _ => self.tell(why),
        }
    }

    fn take_in(&mut self, loaded: Loaded) {
        match loaded {
            Loaded::Subject(opened) => self.show_subject(opened),
            Loaded::Log(log) => {
                self.log.loaded(log, &mut self.jobs);
                self.align_log();
            }
            Loaded::LogFilter(rows) => self.log.filtered(Some(rows)),
            Loaded::LogSearch(rows) => {
                self.log.searched(rows);
                if self.focus == PaneId::Log
                    && let Err(message) = self.go_to_match(Direction::Forward)
                {
                    self.tell(message);
                }
            }
            Loaded::LogFollow(update) => self.take_in_growth(*update),
            Loaded::LogPage(rows) => self.log.page_loaded(rows),
            Loaded::Metrics(curves) => {
                // Message rates lie within the log, which knows whether their times have a unit.
                if let Some(end) = curves.end().filter(|_| curves.origin == Origin::MetricRecords) {
                    self.cover(end, Some(Timescale::NANOSECOND));
                }
                self.metrics.loaded(curves);
            }
            Loaded::Waves(open) => {
                self.cover(open.end(), open.waves.timescale());
                self.divergence.loaded(open, &mut self.jobs);
                if self.log.is_missing() {
                    self.timeline.suggest(self.divergence.first_difference().unwrap_or_default());
                }
                self.land();
            }
            Loaded::Lanes(lanes) => {
                self.editor.as_mut().map_or(&mut self.divergence.lanes, |editor| &mut editor.chain.lanes).loaded(lanes)
            }
            Loaded::Ranking(ranked) => {
                self.divergence.ranked(*ranked, &mut self.jobs);
                self.divergence.trouble_with_rtl().into_iter().for_each(|trouble| self.tell(trouble));
                if let Some(time) = self.divergence.top_suspect_time().filter(|_| self.log.is_missing()) {
                    self.timeline.suggest(time);
                }
                self.land();
            }
            Loaded::SignalFound(signal) => {
                self.divergence.select(signal);
                self.selection_moved(PaneId::Divergence);
            }
            Loaded::Kept => {}
            Loaded::Transactions(compared) => {
                if let Some(face) = &mut self.transactions {
                    face.loaded(*compared);
                    self.selection_moved(PaneId::Divergence);
                }
            }
            Loaded::Traces(listing) => {
                if let Some(face) = &mut self.traces {
                    face.loaded(*listing);
                    self.selection_moved(PaneId::Metrics);
                }
            }
            Loaded::Evidence(sorted) => self.list_buckets(sorted),
            Loaded::Explanation(told) => self.explained(told),
            Loaded::Message(message) => self.tell(message),
            Loaded::Picker(choices) => self.offer(choices),
            Loaded::Preview(preview) => self.show_preview(preview),
            Loaded::Saved(saved, turn) => self.saved(*saved, turn),
            Loaded::Replay(news) => self.take_in_news(*news),
        }
    }

    pub(super) fn cover(&mut self, end: Time, unit: Option<Timescale>) {
        if unit.is_some() && !self.timeline.has_unit() {
            // Whatever was there counted bare numbers, on another clock.
            self.timeline = Timeline::default();
        }
        if unit.is_some() || !self.timeline.has_unit() {
            self.timeline.cover(end, unit);
        }
    }

    /// A run opens at its failure, unless the user has already gone elsewhere.
    fn align_log(&mut self) {
        let Some((end, unit)) = self.log.clock() else { return };
        self.cover(end, unit);
        if !self.log_shares_clock() {
            return;
        }
        self.timeline.failure = self.log.failure_time().or(self.timeline.failure);
        if self.timeline.moved() {
            self.log.follow(self.timeline.cursor());
        } else {
            self.timeline.suggest(self.timeline.failure.or(self.log.selected_time()).unwrap_or_default());
        }
    }

    fn show_subject(&mut self, opened: Opened) {
        let first_time = self.buckets.is_waiting();
        self.named_waves = opened.waves;
        self.run_paths = opened.run_paths;
        self.request.triage.reading.patterns.waivers = opened.waivers;
        match opened.sorted {
            Some(sorted) => {
                if first_time && sorted.triage.runs.len() + sorted.triage.running.len() == 1 {
                    self.focus = PaneId::Log;
                }
                self.request.triage.rules = sorted.triage.rules.clone();
                self.buckets.forget_shown();
                self.show_buckets(sorted);
            }
            None => {
                self.focus = PaneId::Divergence;
                self.buckets = Buckets::missing("no run: name a log or a regression folder too");
                self.show_run();
            }
        }
    }

    /// The waveforms' suspects follow when they are known.
    pub(super) fn show_buckets(&mut self, sorted: Sorted) {
        self.jobs.cancel(Slot::Evidence);
        if session::has_pairs_to_rank(&sorted.triage) {
            let (triage, options) = (sorted.triage.clone(), self.request.waves.clone());
            self.jobs.start(Slot::Evidence, move |progress| {
                let mut triage = Triage::clone(&triage);
                session::add_suspects(&mut triage, &options, Effort::Usual, progress)?;
                Ok(Loaded::Evidence(triage.into()))
            });
        }
        self.list_buckets(sorted);
        self.forget_explanation();
    }

    fn list_buckets(&mut self, sorted: Sorted) {
        let buckets = Buckets::new(sorted, self.request.triage_command(&self.run_paths), &self.buckets);
        discard(std::mem::replace(&mut self.buckets, buckets));
        self.select_latest_run();
        self.show_selected_run();
    }

    pub(super) fn show_selected_run(&mut self) {
        if self.buckets.take_change() {
            self.show_run();
        }
    }

    fn show_run(&mut self) {
        let is_of_all_runs = |slot: &Slot| matches!(slot, Slot::Subject | Slot::Preview | Slot::Evidence);
        for slot in self.jobs.slots().into_iter().filter(|slot| !slot.is_saving() && !is_of_all_runs(slot)) {
            self.jobs.cancel(slot);
        }
        self.timeline = Timeline::default();
        (self.traces, self.transactions) = (None, None);
        self.trail.clear();
        self.forget_explanation();
        let (run, jobs) = (self.buckets.selected_run(), &mut self.jobs);
        let in_triage = run.zip(self.buckets.triage());
        self.records =
            in_triage.map(|(run, triage)| RunRecords::of(run, triage, self.request.triage.reading.time_unit));
        self.metrics = match self.records.clone() {
            Some(records) => Metrics::open(records, self.request.metrics_options(), jobs),
            None => Metrics::missing("no run"),
        };
        let (files, advice) = match (&self.named_waves, run) {
            (None, Some(run)) => WaveFiles::of_run(run, &self.request),
            (named, _) => (named.clone(), None),
        };
        self.log.show(run.map(|run| RunLogs::of(run, &self.request.triage, files.as_ref())), jobs);
        let mut running = self.buckets.triage().into_iter().flat_map(|triage| &triage.running);
        if run.is_some_and(|run| running.any(|job| job.path == run.path)) {
            self.log.go_live();
        }
        discard(std::mem::take(&mut self.divergence));
        self.divergence = match files {
            Some(files) => {
                let pair = in_triage
                    .filter(|_| self.named_waves.is_none())
                    .and_then(|(run, triage)| RunPair::with_twin(run, triage));
                let advice =
                    advice.map_or_else(|| pair.map(|pair| pair.warnings()).unwrap_or_default(), |advice| vec![advice]);
                Divergence::open(files, &self.request.waves, run, advice, jobs)
            }
            None => Divergence::missing(advice.unwrap_or_else(|| "no run".to_owned())),
        };
        self.arrive();
    }
}
