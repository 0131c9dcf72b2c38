//! Code that uses only `std`, so that a simulator plug-in can share it.

pub mod cycles;
pub(crate) mod direction;
pub mod glob;
pub(crate) mod identifier;
pub(crate) mod lock;
pub mod long_values;
pub(crate) mod message_key;
pub mod recording;
pub(crate) mod severity;
pub mod text;
pub mod time;
pub mod vector;
pub mod waiver;
