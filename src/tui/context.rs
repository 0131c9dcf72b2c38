//! The state that the panes of one screen share. It is their only link: a pane never calls another.

use std::any::Any;

use regex::bytes::Regex;

use super::prelude::*;
use super::screens::Autosave;
use super::screens::replay::PlanEditor;
use crate::session::Request;

/// What a screen asks of the stack that it is in.
pub enum Navigation {
    Open(Box<Screen>),
    Back,
    /// Goes back, and runs this action of the screen below.
    BackAndRun(&'static str),
    /// The screen has nothing to show, for this reason.
    Fail(String),
}

#[derive(Default)]
pub struct Context {
    pub preferences: Rc<Preferences>,
    pub request: Request,
    /// The selected run. It has nothing in it until the paths have been read.
    pub session: Arc<Session>,
    /// Set when another run is selected, until the panes have been told.
    pub run_has_changed: bool,
    /// On the Replay screen, once the plan has loaded.
    pub plan: Option<PlanEditor>,
    pub timeline: Timeline,
    /// Set if its times are not those of the screen below, so that the two share no markers.
    pub has_own_times: bool,
    /// The last pattern that was searched for.
    pub search: Option<Regex>,
    pub jobs: Jobs,
    pub autosave: Autosave,
    pub size: Size,
    /// The name of the focused pane.
    pub focus: &'static str,
    pub maximised: bool,
    pub overlay: Option<Box<dyn Overlay>>,
    /// Replaces the hints until the next key.
    pub message: Option<String>,
    pub effects: Vec<Effect>,
    pub navigation: Option<Navigation>,
    pub has_screen_below: bool,
    /// Set once dvlens has begun to exit.
    pub is_closing: bool,
}

impl Context {
    pub fn new(request: Request, preferences: Rc<Preferences>, focus: &'static str) -> Context {
        Context { request, preferences, focus, ..Context::default() }
    }

    /// Shows another run, or reads the same one again.
    pub fn open_session(&mut self, session: Session) {
        discard(std::mem::replace(&mut self.session, session.into()));
        self.run_has_changed = true;
    }

    pub fn editor(&mut self) -> ActionResult<&mut PlanEditor> {
        Ok(self.plan.as_mut().ok_or("the recording is still being read")?)
    }

    pub fn pattern(&self) -> ActionResult<Regex> {
        Ok(self.search.clone().ok_or("nothing has been searched for")?)
    }

    pub fn theme(&self) -> &Theme {
        &self.preferences.theme
    }

    pub fn footer(&self) -> Rect {
        Rect::new(0, self.size.height.saturating_sub(1), self.size.width, 1)
    }

    pub fn tell(&mut self, message: impl Into<String>) {
        self.message = Some(message.into());
    }

    /// Shows the error of `result`, if it has one.
    pub fn report<T>(&mut self, result: ActionResult<T>) -> Option<T> {
        result.map_err(|message| self.tell(message)).ok()
    }

    pub fn show(&mut self, overlay: impl Overlay) -> ActionResult {
        self.overlay = Some(Box::new(overlay));
        Ok(())
    }

    /// Closes the overlay if it is of type `T`.
    pub fn close<T: Overlay>(&mut self) {
        self.overlay.take_if(|overlay| (overlay.as_ref() as &dyn Any).is::<T>());
    }

    pub fn emit(&mut self, effect: Effect) -> ActionResult {
        self.effects.push(effect);
        Ok(())
    }

    pub fn navigate(&mut self, navigation: Navigation) -> ActionResult {
        self.navigation = Some(navigation);
        Ok(())
    }

    /// The key that runs `action`, or else its name in the palette.
    pub fn key_for(&self, action: &'static str) -> String {
        self.preferences.keymap.keys(self.focus, action).into_iter().next().unwrap_or_else(|| format!(":{action}"))
    }

    /// Copied text usually ends up in a shell, so control characters are removed.
    pub fn copy(&mut self, text: &str) -> ActionResult {
        let lines: Vec<_> = text.lines().map(printable).collect();
        self.tell(format!("copied: {}", lines.join(" ")));
        self.emit(Effect::Copy(lines.join("\n")))
    }

    pub fn copy_command(&mut self, arguments: &[OsString]) -> ActionResult {
        // No quoting protects a line break in every shell: csh would run what follows it.
        let words = arguments.iter().map(|word| match word.to_str() {
            Some(word) if printable(word) == word => Ok(word),
            _ => Err(format!("{word:?} cannot be pasted into a shell")),
        });
        let quoted = shlex::try_join(words.collect::<Result<Vec<_>, _>>()?).map_err(|error| error.to_string())?;
        self.copy(&format!("dvlens {quoted}"))
    }
}
