//! The Debug screen, on which dvlens opens: from a regression's buckets to one run's metrics, waveforms and log.

mod appearance;
mod drill_down;
mod explanation;
mod places;
mod to_source;

use super::replay;
use crate::rtl::DesignOptions;
use crate::session::{Request, Reruns};
use crate::tui::overlays::Popup;
use crate::tui::panes::buckets::{self, BucketsPane};
use crate::tui::panes::divergence::{self, DivergencePane};
use crate::tui::panes::log::{self, LogPane};
use crate::tui::panes::{metrics, traces, transactions};
use crate::tui::prelude::*;
use drill_down::DrillDown;
use explanation::ExplanationView;
use places::PlaceTracker;

#[rustfmt::skip]
pub const SCREEN: ScreenKind = ScreenKind {
    name: "Debug",
    keymap_section: None,
    title: "dvlens",
    panes: &[&buckets::PANE, &metrics::PANE, &traces::PANE, &divergence::PANE, &transactions::PANE, &log::PANE],
    actions: &[
        action("explain", "Summarise the failure; each line leads to its pane", explanation::show),
        action("pivot", "Drill down: change point, window, transaction, log, waveform",
            |s| s.control(|debug: &mut DebugScreen, panes, cx| debug.drill_down.go_deeper(panes, cx))),
        prompting("open-source", "Follow the signal or message on the Source screen", to_source::open),
        prompting("faulty-lines", "List the lines that are likeliest to be faulty", to_source::open_lines),
        prompting("replay", "Replay the run's waveform, or its marked window", |s| s.control(DebugScreen::open_replay)),
        action("copy-twin-reruns", "Copy the commands that dump a good and a bad run", copy_reruns),
        prompting("save-project", "Write the design, rules, baseline and history to dvlens.toml", ask_project_file),
        when_focused("mark", mark),
    ],
    hints: &[("open-source", "trace"), ("faulty-lines", "lines")],
    arrange: appearance::arrange,
    columns: Columns::new,
    is_resumed: false,
};

#[derive(Default)]
struct DebugScreen {
    drill_down: DrillDown,
    place: PlaceTracker,
    /// It is kept while it is closed, so that the user comes back to the same line.
    explanation: Option<Box<ExplanationView>>,
    /// The RTL that was last named on the Replay screen, and the RTL that this screen had then.
    replay_design: Option<(DesignOptions, DesignOptions)>,
    saving_project: Task<String>,
    /// Whether any run or waveform has been shown yet.
    has_started: bool,
    /// Set when the Source screen comes back with other RTL, until the suspects are ranked with it.
    has_new_design: bool,
}

pub fn screen(request: Request, preferences: Rc<Preferences>) -> Screen {
    Screen::new(&SCREEN, DebugScreen::default(), Context::new(request, preferences, buckets::NAME))
}

fn mark(Screen { panes, cx, .. }: &mut Screen) -> ActionResult {
    cx.timeline.mark();
    if !cx.timeline.is_marking() && panes.get::<DivergencePane>()?.waves().is_some() {
        cx.tell(format!("{} replays this window", cx.key_for("replay")));
    }
    Ok(())
}

/// It reads only the start of the run's log, which is quick enough to wait for.
fn copy_reruns(Screen { cx, .. }: &mut Screen) -> ActionResult {
    let Reruns { good, bad, notes } = cx.session.reruns().ok_or("no run is open")?;
    cx.copy(&format!("{good}\n{bad}"))?;
    cx.show(Popup::details(vec![("good build", good), ("bad build", bad), ("note", notes.join("\n"))]))
}

fn ask_project_file(screen: &mut Screen) -> ActionResult {
    let prompt = Prompt::new("write the options to: ", "dvlens.toml", |screen, typed| {
        screen.control(|debug: &mut DebugScreen, _, cx| debug.save_project(typed.into(), cx))
    });
    screen.cx.show(prompt.with_default(&screen.cx.request.project_file().display().to_string()))
}

impl DebugScreen {
    /// The RTL that was named last serves every run, whichever screen it was named on.
    fn design(&self, cx: &Context) -> DesignOptions {
        let own = &cx.request.waves.ranking.design;
        self.replay_design.as_ref().filter(|(_, before)| before == own).map_or(own, |(named, _)| named).clone()
    }

    fn save_project(&mut self, file: PathBuf, cx: &mut Context) -> ActionResult {
        let mut request = cx.request.clone();
        request.waves.ranking.design = self.design(cx);
        self.saving_project = cx.jobs.start(JobKind::QUIET.on_stop(OnStop::Finish), move |_| {
            Ok(format!("{} now has: {}", file.display(), request.save_project(&file)?.join(", ")))
        });
        Ok(())
    }

    fn open_replay(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let open = panes.get::<DivergencePane>()?.waves().map(|waves| waves.wave(Side::Bad).path().to_owned());
        let path = open.or_else(|| Some(cx.session.wave_files()?.bad().clone()));
        let path = path.ok_or("this run has no waveform to replay")?;
        if cx.timeline.is_marking() {
            cx.timeline.mark();
        }
        let screen =
            replay::screen(replay::Opening { path, design: self.design(cx), out: None }, cx.preferences.clone());
        cx.navigate(Navigation::Open(Box::new(screen)))
    }
}

impl Controller for DebugScreen {
    fn heading(&self, cx: &Context) -> String {
        cx.session.run().map(buckets::run_name).unwrap_or_default()
    }

    fn offers(&self, action: &str, panes: &PaneSet, cx: &Context) -> bool {
        appearance::offers(action, panes, cx)
    }

    fn run_changed(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        (self.drill_down, self.explanation) = Default::default();
        cx.close::<ExplanationView>();
        if panes.get::<BucketsPane>()?.is_on_running_job() {
            panes.get::<LogPane>()?.start_following();
        }
        if !std::mem::replace(&mut self.has_started, true) {
            to_source::open_lone_waveform(cx)?;
        }
        self.place.arrive(panes, cx)
    }

    fn update(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        if let Some(saved) = self.saving_project.take() {
            cx.tell(saved?);
        }
        if std::mem::take(&mut self.has_new_design) {
            panes.get::<DivergencePane>()?.rank_again(None, cx);
        }
        // With no log there is no first error to open at.
        if panes.get::<LogPane>()?.is_missing()
            && let Some(time) = panes.get::<DivergencePane>()?.time_of_cause()
        {
            cx.timeline.suggest(time);
        }
        self.place.update(panes, cx)
    }

    fn back(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        if cx.focus == buckets::NAME {
            return panes.get::<BucketsPane>()?.set_entered(false);
        }
        let is_undone = panes.get::<DivergencePane>()?.leave_path()
            || self.drill_down.go_back(panes, cx)?
            || panes.set_alternate(cx.focus, None)
            || panes.get::<LogPane>()?.clear_filter(&mut cx.jobs)
            || cx.timeline.clear_mark();
        if !is_undone && cx.session.run().is_some() {
            cx.focus = buckets::NAME;
        }
        Ok(())
    }

    fn return_from(&mut self, above: &Context, cx: &mut Context) {
        if above.plan.is_some() || above.timeline.moved() {
            cx.timeline.move_to(above.timeline.cursor());
        }
        let design = &above.request.waves.ranking.design;
        if above.plan.is_none() && *design != cx.request.waves.ranking.design {
            (cx.request.waves.ranking.design, self.has_new_design) = (design.clone(), true);
        }
        // The Source screen may have followed the waveform to a newer one.
        if above.plan.is_none() && cx.session.is_reloaded_in(&above.session) {
            cx.open_session(above.session.reranked(cx.request.waves.ranking.clone()));
            self.has_new_design = false;
        }
        if let Some(editor) = above.plan.as_ref().filter(|editor| editor.design.names_rtl()) {
            self.replay_design = Some((editor.design.clone(), cx.request.waves.ranking.design.clone()));
        }
    }
}
