//! An action is something that the user can ask for by name. It is declared once, in the table of the pane or screen
//! that carries it out. Keymaps, help, the command palette and `docs/keys.md` all come from those tables.

use super::screens::Screen;

/// The error is a message for the user.
pub type ActionResult<T = ()> = Result<T, String>;

pub type Handler = fn(&mut Screen) -> ActionResult;

/// The name of an action, and its label in the hint bar.
pub type Hint = (&'static str, &'static str);

pub struct Action {
    /// The name in keymaps and in the palette.
    pub name: &'static str,
    /// `None` for an entry that overrides another table's action.
    pub help: Option<&'static str>,
    pub(super) run: Handler,
    /// Whether the keys that follow it are meant for the prompt or the screen that it opens.
    pub(super) takes_keys: bool,
}

pub const fn action(name: &'static str, help: &'static str, run: Handler) -> Action {
    Action { name, help: Some(help), run, takes_keys: false }
}

/// An action that opens a prompt or a screen. If it comes before its files are read, it waits for them, so that what is
/// typed after it is not taken for commands.
pub const fn prompting(name: &'static str, help: &'static str, run: Handler) -> Action {
    Action { takes_keys: true, ..action(name, help, run) }
}

/// Overrides the action of that name while this pane, or this screen, has the focus.
pub const fn when_focused(name: &'static str, run: Handler) -> Action {
    Action { name, help: None, run, takes_keys: false }
}

/// Like [`when_focused`], for an action that waits for its files as a [`prompting`] one does.
pub const fn waiting_when_focused(name: &'static str, run: Handler) -> Action {
    Action { takes_keys: true, ..when_focused(name, run) }
}
