//! The screen's state. Events change it and may ask for an effect; whatever may take long is a job.

mod actions;
mod asking;
mod choices;
mod copying;
mod explaining;
mod faces;
mod keeping;
mod loading;
mod mouse;
mod pivot;
mod places;
mod popup;
mod prompt;
mod replaying;
mod screens;
mod settling;
mod tuning;
mod view;

use std::path::PathBuf;
use std::rc::Rc;

use crossterm::event::{Event, KeyEventKind};
use ratatui::layout::{Rect, Size};

use super::charset::Charset;
use super::editor::Place;
use super::jobs::{Job, Jobs};
use super::key::Key;
use super::keymap::{Keymap, Lookup};
use super::layout::{Columns, Layout};
use super::panes::buckets::Buckets;
use super::panes::divergence::Divergence;
use super::panes::log::Log;
use super::panes::metrics::Metrics;
use super::panes::traces::Traces;
use super::panes::transactions::Transactions;
use super::panes::{Pane, PaneId};
use super::replay::Editor;
use super::theme::Theme;
use super::timeline::Timeline;
use super::widgets::plot;
use crate::session::{Request, RunRecords, WaveFiles};
use explaining::Explained;
use keeping::Drafts;
use mouse::Drag;
use pivot::Trail;
use places::Memory;
use popup::Popup;
use prompt::Prompt;
use screens::{Landing, Standing};
use tuning::RuleEditor;
pub use tuning::Turn;

const ROWS_BEFORE_CAPTION: u16 = 4;

/// What only the outside world can do.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Quit,
    Copy(String),
    Edit(Place),
    Suspend,
    Redraw,
    ToggleMouse,
}

pub struct Preferences {
    pub keymap: Keymap,
    pub theme: Theme,
    pub charset: Charset,
}

enum Overlay {
    Explanation,
    Popup(Popup),
    Prompt(Box<Prompt>),
    Rules(Box<RuleEditor>),
}

pub struct App {
    request: Request,
    preferences: Rc<Preferences>,
    standing: Standing,
    /// The screens that were opened from this one. At most one is shown.
    above: Vec<App>,
    /// On the Replay screen, once its plan has loaded.
    editor: Option<Box<Editor>>,
    /// On a replay's comparison.
    landing: Option<Landing>,
    /// Waveforms named on the command line, which stand in for any run's own.
    named_waves: Option<WaveFiles>,
    /// The other paths named there.
    run_paths: Vec<PathBuf>,
    jobs: Jobs,
    timeline: Timeline,
    buckets: Buckets,
    metrics: Metrics,
    divergence: Divergence,
    log: Log,
    /// Shown in place of the curves.
    traces: Option<Traces>,
    /// Shown in place of the signals.
    transactions: Option<Transactions>,
    records: Option<RunRecords>,
    explained: Explained,
    trail: Vec<Trail>,
    memory: Memory,
    drafts: Drafts,
    focus: PaneId,
    maximised: bool,
    size: Size,
    layout: Layout,
    overlay: Option<Overlay>,
    /// The rules file before each change that can be undone.
    undo_texts: Vec<String>,
    /// The last pattern searched for.
    search: Option<regex::bytes::Regex>,
    /// The start of a key sequence.
    pressed: Vec<Key>,
    drag: Option<Drag>,
    /// Replaces the hints until the next key.
    message: Option<String>,
}

impl App {
    pub fn new(request: Request, preferences: Preferences) -> App {
        let mut app = App::empty(request, Rc::new(preferences));
        app.read_subject();
        app
    }

    fn empty(request: Request, preferences: Rc<Preferences>) -> App {
        App {
            request,
            preferences,
            standing: Standing::First,
            above: Vec::new(),
            editor: None,
            landing: None,
            named_waves: None,
            run_paths: Vec::new(),
            jobs: Jobs::default(),
            timeline: Timeline::default(),
            buckets: Buckets::default(),
            metrics: Metrics::default(),
            divergence: Divergence::default(),
            log: Log::default(),
            traces: None,
            transactions: None,
            records: None,
            explained: Explained::default(),
            trail: Vec::new(),
            memory: Memory::default(),
            drafts: Drafts::default(),
            focus: PaneId::Buckets,
            maximised: false,
            size: Size::ZERO,
            layout: Layout::default(),
            overlay: None,
            undo_texts: Vec::new(),
            search: None,
            pressed: Vec::new(),
            drag: None,
            message: None,
        }
    }

    pub fn handle(&mut self, event: Event) -> Option<Effect> {
        let mut effect = None;
        match event {
            Event::Resize(width, height) => {
                self.size = Size::new(width, height);
                self.hand_up(event);
            }
            _ if self.cover_screen().is_some() => effect = self.hand_up(event),
            Event::Key(key) if key.kind != KeyEventKind::Release => effect = self.press(key.into()),
            Event::Mouse(mouse) => self.point(mouse),
            // Pasted text is never taken for keys.
            Event::Paste(text) => self.paste(&text),
            _ => {}
        }
        self.conclude(effect)
    }

    pub fn resize(&mut self, size: Size) {
        self.handle(Event::Resize(size.width, size.height));
    }

    pub fn take_jobs(&mut self) -> Vec<Job> {
        self.jobs.take_queued().into_iter().chain(self.above.iter_mut().flat_map(App::take_jobs)).collect()
    }

    pub fn is_busy(&self) -> bool {
        !self.jobs.slots().is_empty() || self.above.iter().any(App::is_busy)
    }

    pub fn tell(&mut self, message: impl Into<String>) {
        match self.cover_screen_mut() {
            Some(screen) => screen.tell(message.into()),
            None => self.message = Some(message.into()),
        }
    }

    fn press(&mut self, key: Key) -> Option<Effect> {
        self.message = None;
        match self.overlay {
            Some(Overlay::Prompt(_)) => return self.type_in_prompt(key),
            Some(Overlay::Rules(_)) => return self.type_in_editor(key),
            _ => {}
        }
        self.pressed.push(key);
        let action = match self.preferences.keymap.lookup(self.focus, &self.pressed) {
            Lookup::NeedsMoreKeys => return None,
            Lookup::Unbound => None,
            Lookup::Action(action) => Some(action),
        };
        self.pressed.clear();
        match &mut self.overlay {
            Some(Overlay::Popup(_)) => self.act_in_popup(action),
            Some(Overlay::Explanation) => self.act_in_explanation(action?).unwrap_or_else(|message| {
                self.tell(message);
                None
            }),
            _ => self.act(action?),
        }
    }

    fn pane(&self, id: PaneId) -> &dyn Pane {
        match id {
            PaneId::Buckets => &self.buckets,
            PaneId::Metrics => self.traces.as_ref().map_or(&self.metrics, |face| face as &dyn Pane),
            PaneId::Divergence => self.transactions.as_ref().map_or(&self.divergence, |face| face as &dyn Pane),
            PaneId::Log => &self.log,
            // Until the plan has loaded, a pane that stays empty stands for each.
            _ => self.editor.as_ref().map_or(&self.buckets, |editor| editor.pane(id)),
        }
    }

    fn pane_mut(&mut self, id: PaneId) -> &mut dyn Pane {
        match id {
            PaneId::Buckets => &mut self.buckets,
            PaneId::Metrics => self.traces.as_mut().map_or(&mut self.metrics, |face| face as &mut dyn Pane),
            PaneId::Divergence => self.transactions.as_mut().map_or(&mut self.divergence, |face| face as &mut dyn Pane),
            PaneId::Log => &mut self.log,
            _ => self.editor.as_mut().map_or(&mut self.buckets, |editor| editor.pane_mut(id)),
        }
    }

    fn columns(&self) -> Columns {
        if self.focus.is_on_replay() { Columns::for_replay(self.size.width) } else { Columns::new(self.size.width) }
    }

    /// A pane's ruler, which may be empty, and its rows.
    fn areas(&self, id: PaneId) -> (Rect, Rect) {
        let (pane, mut body) = (self.pane(id), self.layout.body(id));
        body.height -= self.caption_area(id).height;
        if pane.has_headings() && pane.list().len() > 0 { plot::split_ruler(body) } else { (Rect::ZERO, body) }
    }

    /// The lines that a pane's caption may take. Only the focused pane spares two.
    fn caption_lines(&self, id: PaneId) -> u16 {
        self.pane(id).caption(&self.timeline).map_or(0, |_| if id == self.focus { 2 } else { 1 })
    }

    /// Empty where the rows need the room more.
    fn caption_area(&self, id: PaneId) -> Rect {
        let body = self.layout.body(id);
        let height = self.caption_lines(id).min(body.height.saturating_sub(ROWS_BEFORE_CAPTION));
        Rect { y: body.bottom() - height, height, ..body }
    }

    /// Brings all that is derived up to date, and asks for what has come into view.
    fn settle(&mut self) {
        self.timeline.columns = self.columns().plot;
        self.keep_place();
        if !self.timeline.is_marking() {
            self.log.cut_to(self.timeline.window(), &mut self.jobs);
        }
        self.settle_editor();
        if !self.panes().contains(&self.focus) {
            self.focus = self.panes()[0];
        }
        let wanted = |id| match self.pane(id).list().len() {
            // A pane keeps its room while it reloads, so that the others do not jump about.
            0 if self.jobs.activity(id).is_some() => self.layout.body(id).height.into(),
            0 => 0,
            _ if id == PaneId::Roles && id != self.focus => {
                self.editor.as_ref().map_or(0, |editor| editor.roles.leading_rows())
            }
            rows if self.pane(id).has_headings() => plot::with_ruler(rows) + usize::from(self.caption_lines(id)),
            rows => rows + usize::from(self.caption_lines(id)),
        };
        let wanted: Vec<_> = self.panes().iter().map(|&id| (id, wanted(id))).collect();
        self.layout = Layout::new(self.size, &wanted, self.focus, self.maximised.then_some(self.focus));
        for &id in self.panes() {
            let height = self.areas(id).1.height;
            self.pane_mut(id).list_mut().fit(height.into());
        }
        self.log.request_visible(&mut self.jobs);
        self.divergence.request_visible(&mut self.jobs);
        self.editor.iter_mut().for_each(|editor| editor.chain.request_visible(&mut self.jobs));
        if let Some(Overlay::Popup(popup)) = &mut self.overlay {
            popup.fit(self.size);
        }
        self.request_explanation();
        self.explained.fit(self.size);
    }
}
