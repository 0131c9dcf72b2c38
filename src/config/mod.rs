//! The user's settings, and the reading of every file that users write by hand.

mod converter;
mod files;
mod settings;

pub(crate) use converter::{CommandTemplate, Conversion, Placeholder, VendorFormat};
pub use files::{
    ConfigError, FormatVersion, LARGEST_FILE_MIB, folder, numbered_lines, parse_toml, pasting_hint, read,
    read_if_present,
};
pub(crate) use settings::{LineDecision, Settings, line_pattern};
