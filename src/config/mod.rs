//! The user's settings, and the reading of every file that users write by hand.

mod converter;
mod files;
mod settings;

pub(crate) use converter::{Conversion, Placeholder, Template, Vendor};
pub use files::{ConfigError, Format, LARGEST_FILE_MIB, folder, parse_toml, pasting_hint, read, read_if_present};
pub(crate) use settings::{Decision, Settings, line_pattern};
