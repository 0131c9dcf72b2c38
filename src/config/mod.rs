//! The user's own files: settings, keymaps and themes.

mod converter;
mod files;
mod settings;
mod workspace;

pub use converter::{Conversion, Placeholder, Template, Vendor};
pub use files::{
    ConfigError, folder, is_same_file, parse_toml, read, read_if_present, replace, replace_privately, replace_with,
};
pub use settings::{Settings, line_pattern};
pub use workspace::Workspace;
