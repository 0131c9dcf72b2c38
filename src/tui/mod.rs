//! The screen. [`App`] holds the state and draws frames; [`run`] connects it to a terminal.

mod action;
mod app;
mod charset;
mod editor;
mod event_loop;
mod jobs;
mod key;
mod keymap;
mod layout;
mod painter;
mod panes;
mod presets;
mod replay;
mod terminal;
mod theme;
mod timeline;
mod widgets;

pub use action::{GROUPS, Spec, specs};
pub use app::{App, Effect, Preferences};
pub use charset::Charset;
pub use event_loop::run;
pub use key::Key;
pub use keymap::Keymap;
pub use painter::Painter;
pub use panes::PaneId;
pub use replay::{GROUPS as REPLAY_GROUPS, Opening};
pub use theme::Theme;
