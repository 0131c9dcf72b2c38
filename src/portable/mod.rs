//! Code that uses only `std`, so that a simulator plug-in can share it.

pub mod text;
pub mod time;
