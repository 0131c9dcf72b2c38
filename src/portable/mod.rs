//! Code that uses only `std`, so that a simulator plug-in can share it.

pub mod bench;
pub mod clock;
pub mod gist;
pub mod glob;
pub mod identifier;
pub mod lock;
pub mod notes;
pub mod order;
pub mod recorder;
pub mod severity;
pub mod tape;
pub mod text;
pub mod time;
pub mod vector;
pub mod waiver;
