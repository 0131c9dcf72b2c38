//! The simulator plug-in: one shared library that serves DPI imports and, for Icarus, VPI system calls.
//!
//! It uses only `std` and `src/portable`, since `build.rs` compiles it without Cargo. It links to no symbol of a
//! simulator, because Icarus refuses a library with one that it lacks, and carries on without it.

mod exports;
mod imports;
mod player;
#[allow(dead_code, unused_imports, reason = "the binary uses the rest")]
#[path = "../src/portable/mod.rs"]
mod portable;
mod protect;
mod session;
mod vpi;
mod waivers;
