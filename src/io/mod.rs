//! Files and processes: reading inputs, writing outputs safely, caching, and reporting progress.

pub(crate) mod byte_masks;
mod cache;
mod decompress;
pub(crate) mod from_text;
pub(crate) mod git;
pub(crate) mod line_pairs;
mod overwrite;
mod process;
mod progress;
mod source;
mod spool;
mod warning;
mod workspace;
mod write;

pub use cache::{CacheLimit, DiskCache, cache_folder};
pub(crate) use overwrite::{OutputKind, OverwriteError, is_same_file, refuse_input};
pub(crate) use process::ProcessGroup;
pub use progress::{Cancelled, Progress};
pub use source::{ALWAYS_UNPACKED_MIB, InputError, MOST_EXPANSION, MOST_UNPACKED_GIB, Source, head};
pub(crate) use spool::{SharedSpool, Spool};
pub use warning::{Concern, Warning};
pub(crate) use workspace::Workspace;
pub(crate) use write::{destination, remove_leftovers, replace, replace_privately, replace_with};

/// Expands a leading `~/`, for a path that no shell has seen.
pub(crate) fn with_home(path: &str) -> std::path::PathBuf {
    path.strip_prefix("~/").zip(std::env::home_dir()).map_or(path.into(), |(rest, home)| home.join(rest))
}
