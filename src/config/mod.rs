//! The user's own files: settings, keymaps and themes.

mod files;

pub use files::{ConfigError, folder, parse_toml, read, read_if_present};
