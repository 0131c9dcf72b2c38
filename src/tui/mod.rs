//! The terminal interface. [`App`] is a stack of screens, a screen is a set of panes, and [`run`] connects them to a
//! terminal.

mod action;
mod app;
mod context;
mod jobs;
mod overlays;
mod panes;
mod preferences;
mod prelude;
mod screens;
mod terminal;
mod timeline;
mod widgets;

pub use action::Action;
pub use app::{App, Effect};
pub use preferences::{Key, Keymap, Preferences, Theme};
pub use screens::replay::Opening;
pub use screens::{SCREENS, ScreenKind, specs};
pub use terminal::{Charset, Painter, run};
pub use timeline::{LONGEST_MARKER_NAME, MOST_MARKERS};
