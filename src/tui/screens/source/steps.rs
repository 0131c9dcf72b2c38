//! The actions that lead from one stop to the next, and back.

use super::{Opening, SourceScreen};
use crate::io::Progress;
use crate::rtl::listing::Meaning;
use crate::session::{CursorRule, Landing, SessionError, SignalAt, SignalLoad, Stop, StopReason};
use crate::tui::panes::divergence::ask_for_rtl;
use crate::tui::panes::hierarchy::{self, HierarchyPane};
use crate::tui::panes::source::trail::TrailPane;
use crate::tui::panes::source::{self, SourcePane, short_name};
use crate::tui::panes::waves::{self, WavesPane};
use crate::tui::prelude::*;

/// What a step's job has found.
pub(super) enum Arrival {
    /// With the end of the waveform and its unit, if there is one.
    Landing(Landing, Option<(Time, Option<Timescale>)>),
    Stop(Box<Stop>),
    /// A step back from it returns to the ranked lines.
    FromLines(Box<Stop>),
    /// The way to an origin.
    Origin(Vec<Stop>),
    Preview(Option<Stop>),
    /// The signal, its loads, and how many more it has.
    Loads(String, Vec<SignalLoad>, usize),
    /// The lines that a message names.
    Places(Vec<Stop>),
    /// Names for the waves, under this heading.
    FanIn(String, Vec<String>),
}

impl From<Stop> for Arrival {
    fn from(stop: Stop) -> Arrival {
        Arrival::Stop(stop.into())
    }
}

type Found<T> = Result<T, SessionError>;

fn start<T: Into<Arrival>>(
    screen: &mut Screen,
    find: impl FnOnce(&Session, &Progress) -> Found<T> + Send + 'static,
) -> ActionResult {
    screen.control(|own: &mut SourceScreen, panes, cx| own.start(panes, cx, find))
}

/// Fails while an earlier step is under way, so that a key typed ahead waits for it.
pub(super) fn selected_signal(screen: &mut Screen) -> ActionResult<SignalAt> {
    let Screen { panes, cx, .. } = screen;
    let pane = panes.get::<SourcePane>()?;
    if cx.focus == source::NAME || pane.is_leaving {
        return pane.signal_at();
    }
    let name = panes.shown(cx.focus).and_then(|(_, pane)| pane.signal()).ok_or("no signal is selected")?;
    Ok(SignalAt::named(&name, cx.timeline.cursor()))
}

pub(super) fn lacks_rtl(cx: &Context) -> bool {
    !cx.session.design_options().names_rtl()
}

/// Asks for the RTL if none has been named. The screen then opens anew at the selected signal.
fn with_signal<T: Into<Arrival>>(
    screen: &mut Screen,
    find: impl FnOnce(&Session, &SignalAt, &Progress) -> Found<T> + Send + 'static,
) -> ActionResult {
    if lacks_rtl(&screen.cx) {
        return name_rtl(screen);
    }
    let signal = selected_signal(screen)?;
    let is_on_path = screen.panes.get::<SourcePane>()?.is_on_path();
    screen.panes.get::<TrailPane>()?.set_connected(is_on_path);
    start(screen, move |session, progress| find(session, &signal, progress))
}

pub fn name_rtl(screen: &mut Screen) -> ActionResult {
    screen.control(|own: &mut SourceScreen, panes, cx| {
        if let Some(name) = panes.shown(cx.focus).and_then(|(_, pane)| pane.signal()) {
            own.opening = Opening::Signal(name);
        }
        ask_for_rtl(cx, |_| Ok(()))
    })
}

pub fn driver(screen: &mut Screen, rule: CursorRule) -> ActionResult {
    let (passed, is_in_source) = (screen.panes.get::<TrailPane>()?.passed(), screen.cx.focus == source::NAME);
    with_signal(screen, move |session, signal, progress| {
        let stop = session.next_driver_stop(signal, rule, &passed, progress)?;
        // The line that reads an input tells more than the list of ports.
        match stop.subject.as_ref().filter(|_| is_in_source && stop.reason == StopReason::Input) {
            Some((held, _)) => {
                Err(SessionError::Refused(format!("{} is an input; the RTL does not drive it", held.signal)))
            }
            None => Ok(stop),
        }
    })
}

pub fn origin(screen: &mut Screen) -> ActionResult {
    with_signal(screen, |session, signal, progress| Ok(Arrival::Origin(session.origin_stops(signal, progress)?)))
}

pub fn loads(screen: &mut Screen) -> ActionResult {
    with_signal(screen, |session, signal, progress| {
        session.loads(signal, progress).map(|(loads, more)| Arrival::Loads(signal.name.clone(), loads, more))
    })
}

pub fn declaration(screen: &mut Screen) -> ActionResult {
    match screen.panes.get::<HierarchyPane>()?.scope().filter(|_| screen.cx.focus == hierarchy::NAME) {
        None if lacks_rtl(&screen.cx) && screen.cx.focus == hierarchy::NAME => add_to_waves(screen),
        Some(scope) => start(screen, move |session, progress| session.scope_stop(Some(&scope), progress)),
        None => with_signal(screen, Session::declaration_stop),
    }
}

pub fn enter_instance(screen: &mut Screen) -> ActionResult {
    let pane = screen.panes.get::<SourcePane>()?;
    let ((page, line), name) = (pane.settled()?, pane.name().cloned());
    start(screen, move |session, progress| session.inner_stop(&page, line, name.as_ref(), progress))
}

pub fn leave_instance(screen: &mut Screen) -> ActionResult {
    let pane = screen.panes.get::<SourcePane>()?;
    let ((page, _), name) = (pane.settled()?, pane.name().cloned());
    start(screen, move |session, progress| session.outer_stop(&page, name.as_ref(), progress))
}

pub fn change_pass(screen: &mut Screen, by: isize) -> ActionResult {
    let pane = screen.panes.get::<SourcePane>()?;
    let ((page, line), name) = (pane.settled()?, pane.name().cloned());
    start(screen, move |session, progress| {
        session.pass_stop(&page, line, name.as_ref(), by, progress).map(|stop| Arrival::Preview(Some(stop)))
    })
}

pub fn message_source(screen: &mut Screen) -> ActionResult {
    let message = screen.control(|own: &mut SourceScreen, _, _| Ok(own.message.clone()))?;
    let message = message.ok_or("this screen was not opened from a message")?;
    start(screen, move |session, progress| session.message_stops(&message, progress).map(Arrival::Places))
}

pub fn add_to_waves(screen: &mut Screen) -> ActionResult {
    let Screen { panes, cx, .. } = screen;
    let scope = match cx.focus {
        hierarchy::NAME => panes.get::<HierarchyPane>()?.scope(),
        source::NAME => {
            let pane = panes.get::<SourcePane>()?;
            pane.settled()?;
            pane.name().filter(|name| matches!(name.meaning, Meaning::Instance(_))).map(|name| name.path.clone())
        }
        _ => None,
    };
    let signal = panes.shown(cx.focus).and_then(|(_, pane)| pane.signal());
    panes.close_alternate(waves::NAME)?;
    match (scope, signal) {
        (Some(scope), _) => panes.get::<WavesPane>()?.add_scope(&scope, cx),
        (None, Some(signal)) => panes.get::<WavesPane>()?.add(&[signal], None, cx),
        (None, None) => return Err("no signal is selected".to_owned()),
    }
    Ok(())
}

/// In the source it is the selected line's assignment, and elsewhere the selected signal's driver. A line that has not
/// run gives the names on it.
pub fn add_fan_in(screen: &mut Screen) -> ActionResult {
    if screen.cx.focus != source::NAME {
        return with_signal(screen, |session, signal, progress| {
            Ok(Arrival::FanIn(
                format!("fan-in of {}", crate::wave::split_path(&signal.name).1),
                session.fan_in_names(signal, progress)?,
            ))
        });
    }
    let pane = screen.panes.get::<SourcePane>()?;
    let ((target, mut names), FileLocation { file, line, .. }) = (pane.line_signals()?, pane.location()?);
    let heading = format!("{}:{line}", file.file_name().unwrap_or_default().display());
    start(screen, move |session, progress| {
        names.extend(target.map(|target| session.fan_in_names(&target, progress)).transpose()?.unwrap_or_default());
        let mut seen = rustc_hash::FxHashSet::default();
        names.retain(|name| seen.insert(name.clone()));
        Ok(Arrival::FanIn(heading, names))
    })
}

pub fn return_to_step(screen: &mut Screen) -> ActionResult {
    screen.control(|own: &mut SourceScreen, panes, cx| {
        let visit = panes.get::<TrailPane>()?.selected_visit().ok_or("no value has been traced yet")?;
        own.retrace(visit + 1, panes, cx)
    })
}

fn choice(name: &str, remark: &str, text: &str, stop: Stop) -> Choice {
    Choice::new(name, remark, text, move |screen| {
        screen.control(|own: &mut SourceScreen, panes, cx| own.go_to(vec![stop.clone()], false, panes, cx))
    })
}

impl SourceScreen {
    pub(super) fn start<T: Into<Arrival>>(
        &mut self,
        panes: &mut PaneSet,
        cx: &mut Context,
        find: impl FnOnce(&Session, &Progress) -> Found<T> + Send + 'static,
    ) -> ActionResult {
        let session = cx.session.clone();
        self.stepping =
            cx.jobs.start(JobKind::reading(source::NAME), move |progress| Ok(find(&session, progress)?.into()));
        panes.get::<SourcePane>()?.is_leaving = true;
        Ok(())
    }

    pub(super) fn arrive(&mut self, arrival: Arrival, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        match arrival {
            Arrival::Landing(landing, dump) => self.land(landing, dump, panes, cx),
            Arrival::Stop(stop) => self.go_to(vec![*stop], false, panes, cx),
            Arrival::FromLines(stop) => {
                self.go_to(vec![*stop], false, panes, cx)?;
                self.entered_from_lines = Some(panes.get::<TrailPane>()?.len());
                Ok(())
            }
            Arrival::Origin(stops) => {
                let origin = stops.last().and_then(|stop| stop.subject.as_ref()).map(|(held, _)| held.signal.clone());
                panes.get::<WavesPane>()?.add(origin.as_slice(), None, cx);
                self.go_to(stops, false, panes, cx)
            }
            Arrival::Preview(stop) => stop.map_or(Ok(()), |stop| self.go_to(vec![stop], true, panes, cx)),
            Arrival::Loads(signal, loads, _) if loads.is_empty() => Err(format!("nothing in the RTL reads {signal}")),
            Arrival::Loads(_, mut loads, _) if loads.len() == 1 => {
                cx.tell("this is its only load");
                self.go_to(vec![loads.remove(0).stop], false, panes, cx)
            }
            Arrival::Loads(signal, loads, more) => {
                let more = if more > 0 { format!(", and {} more", grouped(&more)) } else { String::new() };
                let title = format!("{} of {signal}{more}", counted(loads.len(), "load"));
                let scope = crate::wave::split_path(&signal).0;
                let listed = |SignalLoad { source, stop }| {
                    let instance = if stop.scope == scope { "" } else { short_name(&stop.scope, scope) }.to_owned();
                    choice(&source.to_string(), &instance, &source.text, stop)
                };
                cx.choose(&title, loads.into_iter().map(listed).collect())
            }
            Arrival::Places(stops) if stops.is_empty() => {
                Err("the message names no file that is found here".to_owned())
            }
            Arrival::Places(stops) if stops.len() == 1 => self.go_to(stops, false, panes, cx),
            Arrival::Places(stops) => {
                let listed = |stop: Stop| {
                    let name = format!("{}:{}", stop.file.file_name().unwrap_or_default().display(), stop.line);
                    choice(&name, "", &stop.file.parent().unwrap_or(&stop.file).display().to_string(), stop)
                };
                cx.choose("The lines that the message names", stops.into_iter().map(listed).collect())
            }
            Arrival::FanIn(_, names) if names.is_empty() => Err("this line has no signal".to_owned()),
            Arrival::FanIn(heading, names) => {
                panes.close_alternate(waves::NAME)?;
                panes.get::<WavesPane>()?.add(&names, Some(&heading), cx);
                Ok(())
            }
        }
    }

    pub(super) fn go_to(
        &mut self,
        stops: Vec<Stop>,
        is_preview: bool,
        panes: &mut PaneSet,
        cx: &mut Context,
    ) -> ActionResult {
        let left_at = panes.get::<SourcePane>()?.caret().map(|caret| (caret, cx.timeline.cursor()));
        panes.get::<TrailPane>()?.extend(left_at, stops, is_preview);
        self.show_last(!is_preview, panes, cx)
    }

    /// Keeps the first `count` visits, and shows the last of those as the user left it.
    pub(super) fn retrace(&mut self, count: usize, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        panes.get::<TrailPane>()?.truncate(count);
        self.entered_from_lines.take_if(|visits| *visits > count);
        self.show_last(true, panes, cx)
    }

    fn show_last(&mut self, takes_focus: bool, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let Some(visit) = panes.get::<TrailPane>()?.last().cloned() else { return Ok(()) };
        let (caret, time) = visit.left_at.unzip();
        if let Some(time) = time.or(visit.stop.time).filter(|&time| time != cx.timeline.cursor()) {
            cx.timeline.move_to(time);
        }
        if takes_focus {
            cx.focus = source::NAME;
            let revealed = visit.stop.subject.as_ref().map_or(&visit.stop.scope, |(held, _)| &held.signal);
            if !revealed.is_empty() {
                panes.get::<HierarchyPane>()?.reveal(revealed, cx);
            }
        }
        let pane = panes.get::<SourcePane>()?;
        pane.show(visit.stop, caret);
        pane.update(cx)
    }
}
