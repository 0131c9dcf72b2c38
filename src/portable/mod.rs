//! Code that uses only `std`, so that a simulator plug-in can share it.

pub mod tape;
pub mod text;
pub mod time;
pub mod vector;
