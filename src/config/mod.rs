//! The user's own files: where they are, and how they are read and replaced.

mod converter;
mod files;
mod output;
mod settings;
mod workspace;
mod writing;

pub use converter::{Conversion, Placeholder, Template, Vendor};
pub use files::{
    ConfigError, Format, LARGEST_FILE_MIB, folder, is_same_file, parse_toml, pasting_hint, read, read_if_present,
};
pub use output::OutputKind;
pub use settings::{Decision, Settings, line_pattern};
pub use workspace::Workspace;
pub use writing::{destination, remove_leftovers, replace, replace_privately, replace_with};
