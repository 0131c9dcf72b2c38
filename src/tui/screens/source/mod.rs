//! The Source screen, on which a wrong value is followed through the hierarchy, the RTL and the waves.

mod arrangement;
pub mod faulty;
mod steps;

use std::any::Any;
use std::sync::Weak;

use crate::rtl::DesignOptions;
use crate::rtl::drivers::SourceLine;
use crate::session::{CursorRule, Landing, LogMessage, SignalAt};
use crate::tui::panes::buckets;
use crate::tui::panes::hierarchy::{self, HierarchyPane};
use crate::tui::panes::lines::{self, LinesPane};
use crate::tui::panes::source::trail::{self, TrailPane};
use crate::tui::panes::source::{self, SourcePane};
use crate::tui::panes::waves::{self, WavesPane};
use crate::tui::prelude::*;
use steps::Arrival;

#[rustfmt::skip]
pub const SCREEN: ScreenKind = ScreenKind {
    name: "Following a value",
    keymap_section: Some("debugger"),
    title: "dvlens",
    panes: &[&hierarchy::PANE, &source::PANE, &waves::PANE, &waves::what_if::PANE, &trail::PANE, &lines::PANE],
    actions: &[
        prompting("driver", "Go to the driver, and to when it ran", |s| steps::driver(s, CursorRule::Move)),
        prompting("why-held", "Go to what keeps a register from changing", |s| steps::driver(s, CursorRule::StayAtHold)),
        prompting("origin", "Follow an X or a copied value to its origin", steps::origin),
        prompting("loads", "List the lines that read the signal", steps::loads),
        prompting("declaration", "Go to the declaration", steps::declaration),
        prompting("enter-instance", "Go into the instance, port, macro or include", steps::enter_instance),
        prompting("leave-instance", "Go up to where this instance is made", steps::leave_instance),
        prompting("next-pass", "Show the next pass of the generate loop", |s| steps::change_pass(s, 1)),
        prompting("previous-pass", "Show the previous pass of the generate loop", |s| steps::change_pass(s, -1)),
        prompting("message-source", "Go to the line that printed the message", steps::message_source),
        prompting("add-to-waves", "Add the signal or scope to the waves", steps::add_to_waves),
        prompting("add-fan-in", "Add all that the statement reads to the waves", steps::add_fan_in),
        prompting("faulty-lines", "List the lines that are likeliest to be faulty", faulty::show_lines),
        prompting("expect-value", "Say what the signal should be here, and search from that", faulty::ask_expected),
        prompting("what-if", "Show what another value of the signal here would change", faulty::ask_what_if),
        action("return-to-step", "Go back to the step that is selected in Trace", steps::return_to_step),
        action("edit-source", "Open this line in $EDITOR",
            |s| s.with(|pane: &mut SourcePane, cx| cx.emit(Effect::Edit(pane.location()?)))),
        action("go-to-failure", "Go to the time of the run's first error", super::time_actions::go_to_failure),
        action("name-rtl", "Name the RTL and its defines", steps::name_rtl),
        action("leave-source", "Go back to the main screen at once", |s| s.cx.navigate(Navigation::Back)),
        action("replay", "Replay the waveform, or its marked window", |s| s.cx.navigate(Navigation::BackAndRun("replay"))),
        action("explain", "Summarise the failure", |s| s.cx.navigate(Navigation::BackAndRun("explain"))),
        action("save-project", "Write the design to dvlens.toml", |s| s.cx.navigate(Navigation::BackAndRun("save-project"))),
        when_focused("back", back),
    ],
    hints: &[
        ("driver", "driver"), ("origin", "origin"), ("loads", "loads"), ("add-to-waves", "wave"), ("back", "back"),
        ("faulty-lines", "lines"),
    ],
    arrange: arrangement::arrange,
    columns: waves::columns,
    is_resumed: true,
};

/// What the screen opens at.
#[derive(Clone, Default)]
pub enum Opening {
    /// The top of the design.
    #[default]
    Design,
    Signal(String),
    Message(Box<LogMessage>),
    /// The lines that are likeliest to be faulty, perhaps with one of them selected.
    Lines(Option<SourceLine>),
}

/// What two screens share of their timelines.
type CursorAndWindow = (Time, Option<RangeInclusive<Time>>);

#[derive(Default)]
struct SourceScreen {
    opening: Opening,
    /// The message that it was opened from.
    message: Option<LogMessage>,
    /// The RTL for which the opening has been looked up.
    landed_with: Option<DesignOptions>,
    stepping: Task<Arrival>,
    /// The session of the screen below, when this one last took it over or left.
    session_below: Weak<Session>,
    /// The timeline to go on with once the panes have been told of the run, which resets it.
    timeline: Timeline,
    /// This screen's and that of the screen below, as they were last seen.
    last_shared: [CursorAndWindow; 2],
    /// The row of the hierarchy whose source is shown, while that pane has the focus.
    followed: Option<String>,
    /// How many visits the trail had when the user last went from the ranked lines into the source.
    entered_from_lines: Option<usize>,
    scope: String,
}

/// Opens the run of the screen below, on its cursor.
pub fn open(opening: Opening, below: &mut Context) -> ActionResult {
    let cx = Context::new(below.request.clone(), below.preferences.clone(), hierarchy::NAME);
    let controller = SourceScreen { opening, ..SourceScreen::default() };
    below.navigate(Navigation::Open(Box::new(Screen::new(&SCREEN, controller, cx))))
}

/// In the source, a step back comes before leaving a search, which shows nowhere, or a maximised pane.
fn back(screen: &mut Screen) -> ActionResult {
    if screen.cx.focus != source::NAME || screen.cx.timeline.is_marking() {
        return screen.back();
    }
    screen.cx.search = None;
    match screen.panes.get::<TrailPane>()?.len() {
        0 | 1 => screen.back(),
        _ => screen.control(SourceScreen::back),
    }
}

/// Whether the search for the faulty line has a failure, a waveform and RTL to work with.
pub fn can_rank_lines(cx: &Context) -> bool {
    let has_failed = cx.session.run().is_some_and(|run| run.first_error.is_some());
    has_failed && cx.session.design_options().names_rtl() && cx.session.wave_files().is_some()
}

fn focus_without_source(cx: &Context) -> &'static str {
    if cx.request.waves.signal_list.is_some() { waves::NAME } else { hierarchy::NAME }
}

fn shared(timeline: &Timeline) -> CursorAndWindow {
    (timeline.cursor(), timeline.window().filter(|_| !timeline.is_marking()))
}

/// Passes on a change of the cursor or the window between a Source screen and the one below, which saves the user's
/// place and may still be restoring it.
pub fn share_timeline(top: &mut Screen, below: &mut Screen) {
    let now = [shared(&top.cx.timeline), shared(&below.cx.timeline)];
    let Ok(before) = top.control(|own: &mut SourceScreen, _, _| Ok(own.last_shared.clone())) else { return };
    let (from, to) = match () {
        _ if now[0] != before[0] => (&*top, &mut *below),
        _ if now[1] != before[1] => (&*below, &mut *top),
        _ => return,
    };
    let ((cursor, window), timeline) = (shared(&from.cx.timeline), &mut to.cx.timeline);
    if timeline.is_empty() {
        *timeline = from.cx.timeline.clone();
    }
    if from.cx.timeline.moved() {
        timeline.move_to(cursor)
    } else {
        timeline.suggest(cursor)
    }
    match window {
        Some(window) => timeline.set_window(*window.start(), *window.end()),
        None => _ = !timeline.is_marking() && timeline.clear_mark(),
    }
    to.update();
    let now = [shared(&top.cx.timeline), shared(&below.cx.timeline)];
    top.control(|own: &mut SourceScreen, _, _| Ok(std::mem::replace(&mut own.last_shared, now))).ok();
}

impl SourceScreen {
    fn start_landing(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let (opening, cursor) = (self.opening.clone(), cx.timeline.cursor());
        if let Opening::Message(message) = &opening {
            self.message = Some(LogMessage::clone(message));
        }
        panes.get::<TrailPane>()?.truncate(0);
        panes.get::<SourcePane>()?.show_nothing(String::new());
        let has_source = cx.session.design_options().names_rtl() && !matches!(opening, Opening::Design);
        cx.focus = if has_source { source::NAME } else { focus_without_source(cx) };
        self.entered_from_lines = None;
        if let Opening::Lines(wanted) = &opening {
            let pane = panes.get::<LinesPane>()?;
            pane.show(cx);
            pane.look_for(wanted.clone());
        }
        self.start(panes, cx, move |session, progress| {
            let dump = session.wave_files().map(|_| session.waves(progress)).transpose()?;
            let landing = match &opening {
                Opening::Design | Opening::Lines(_) => session.landing(None, CursorRule::Stay, progress),
                Opening::Signal(name) => {
                    session.landing(Some(&SignalAt::named(name, cursor)), CursorRule::Stay, progress)
                }
                Opening::Message(message) => session.message_landing(message, cursor, progress),
            };
            Ok(Arrival::Landing(landing?, dump.map(|open| (open.end(), open.waves.timescale()))))
        })
    }

    fn land(
        &mut self,
        Landing { stop, signals, revealed, problem }: Landing,
        dump: Option<(Time, Option<Timescale>)>,
        panes: &mut PaneSet,
        cx: &mut Context,
    ) -> ActionResult {
        if let Some((end, unit)) = dump {
            cx.timeline.extend_to(end, unit);
        }
        if !signals.is_empty() {
            panes.get::<WavesPane>()?.add(&signals, None, cx);
        }
        if let Some(path) = &revealed {
            panes.get::<HierarchyPane>()?.reveal(path, cx);
        }
        match (stop, problem) {
            (Some(stop), problem) => {
                self.go_to(vec![stop], matches!(self.opening, Opening::Design | Opening::Lines(_)), panes, cx)?;
                problem.map_or(Ok(()), Err)
            }
            (None, _) if dump.is_none() => {
                let why = "this run has no waveform, and the message names no source file that is found here";
                cx.navigate(Navigation::Fail(why.to_owned()))
            }
            (None, problem) => {
                cx.focus = if signals.is_empty() { focus_without_source(cx) } else { waves::NAME };
                let notice = match problem {
                    Some(problem) => format!("{problem}; {} changes the RTL", cx.key_for("name-rtl")),
                    None => format!("no RTL; {} asks for it, as does --rtl or -f", cx.key_for("driver")),
                };
                panes.get::<SourcePane>()?.show_nothing(notice);
                Ok(())
            }
        }
    }

    /// Shows the source of the hierarchy's selected row, each time that the user moves there.
    fn follow_hierarchy(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let is_shown = panes.get::<TrailPane>()?.last().is_some() && cx.session.design_options().names_rtl();
        let tree = panes.get::<HierarchyPane>()?;
        let (scope, signal) = (tree.scope(), tree.signal());
        let selected = scope.clone().or(signal).filter(|_| is_shown && cx.focus == hierarchy::NAME);
        let before = std::mem::replace(&mut self.followed, selected.clone());
        let Some(path) = selected.filter(|path| before.is_some_and(|before| before != *path)) else { return Ok(()) };
        let (session, signal) = (cx.session.clone(), SignalAt::named(&path, cx.timeline.cursor()));
        self.stepping = cx.jobs.start(JobKind::QUIET, move |progress| {
            let stop = match scope {
                Some(scope) => session.scope_stop(Some(&scope), progress),
                None => session.declaration_stop(&signal, progress),
            };
            Ok(Arrival::Preview(stop.ok()))
        });
        Ok(())
    }
}

impl Controller for SourceScreen {
    fn heading(&self, cx: &Context) -> String {
        let run = cx.session.run().map(buckets::run_name).filter(|_| self.scope.is_empty() || cx.size.width >= 110);
        run.into_iter().chain([self.scope.clone()]).collect::<Vec<_>>().join("  ").trim().to_owned()
    }

    fn offers(&self, action: &str, panes: &PaneSet, cx: &Context) -> bool {
        let has_signal = panes.shown(cx.focus).is_some_and(|(_, pane)| pane.signal().is_some());
        match action {
            "driver" | "origin" | "loads" => has_signal && cx.session.design_options().names_rtl(),
            "expect-value" | "what-if" => has_signal && cx.session.design_options().names_rtl(),
            "faulty-lines" => can_rank_lines(cx),
            "add-to-waves" => cx.focus != waves::NAME,
            _ => true,
        }
    }

    fn resume_as(&mut self, new: Box<dyn Controller>) {
        if let Ok(new) = (new as Box<dyn Any>).downcast::<SourceScreen>() {
            *self = SourceScreen { session_below: self.session_below.clone(), ..*new };
        }
    }

    fn open_over(&mut self, below: &Context, cx: &mut Context) {
        (self.timeline, cx.timeline) = (below.timeline.clone(), below.timeline.clone());
        self.last_shared = [shared(&below.timeline), shared(&below.timeline)];
        if self.session_below.as_ptr() != Arc::as_ptr(&below.session) {
            (self.session_below, cx.request) = (Arc::downgrade(&below.session), below.request.clone());
            cx.open_session(Session::clone(&below.session));
        }
    }

    fn run_changed(&mut self, _: &mut PaneSet, cx: &mut Context) -> ActionResult {
        cx.timeline = self.timeline.clone();
        Ok(())
    }

    fn update(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let design = cx.session.design_options();
        if cx.has_screen_below && self.landed_with.as_ref() != Some(design) {
            self.landed_with = Some(design.clone());
            self.start_landing(panes, cx)?;
        }
        let result = match self.stepping.take() {
            Some(Ok(arrival)) => self.arrive(arrival, panes, cx),
            Some(Err(why)) if panes.get::<TrailPane>()?.last().is_none() => {
                panes.get::<SourcePane>().map(|pane| pane.show_nothing(why))
            }
            Some(Err(why)) => Err(why),
            None => Ok(()),
        };
        self.follow_hierarchy(panes, cx)?;
        self.follow_lines(panes, cx)?;
        let pane = panes.get::<SourcePane>()?;
        pane.is_leaving &= self.stepping.is_pending();
        (self.scope, self.timeline) = (pane.scope().unwrap_or_default(), cx.timeline.clone());
        result
    }

    fn back(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let visits = panes.get::<TrailPane>()?.len();
        let has_ranking = panes.get::<LinesPane>()?.result().is_some();
        if cx.focus == lines::NAME && panes.get::<LinesPane>()?.leave_path() {
            return Ok(());
        }
        if cx.focus == lines::NAME && matches!(self.opening, Opening::Lines(_)) {
            cx.navigate(Navigation::Back)?;
        } else if self.stepping.is_pending() && visits > 0 {
            self.stepping.cancel();
        } else if cx.focus == source::NAME && has_ranking && self.entered_from_lines == Some(visits) {
            self.retrace((visits - 1).max(1), panes, cx)?;
            self.entered_from_lines = None;
            panes.get::<LinesPane>()?.show(cx);
        } else if cx.focus == lines::NAME && visits <= 1 || cx.focus == trail::NAME && visits > 0 {
            cx.focus = source::NAME;
        } else if visits > 1 {
            self.retrace(visits - 1, panes, cx)?;
        } else {
            cx.navigate(Navigation::Back)?;
        }
        Ok(())
    }
}
