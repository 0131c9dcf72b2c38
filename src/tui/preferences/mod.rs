//! The user's keymap and theme.

mod key;
mod keymap;
mod presets;
mod theme;

pub use key::Key;
pub use keymap::{Keymap, Lookup};
pub use theme::{Role, Theme};

#[derive(Default)]
pub struct Preferences {
    pub keymap: Keymap,
    pub theme: Theme,
    pub charset: super::Charset,
}
