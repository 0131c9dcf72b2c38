//! Code that uses only `std`, so that a simulator plug-in can share it.

pub mod direction;
pub mod glob;
pub mod identifier;
pub mod lock;
pub mod message_key;
pub mod recording;
pub mod severity;
pub mod text;
pub mod time;
pub mod vector;
pub mod waiver;
