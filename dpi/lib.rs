//! The simulator plug-in: one shared library that serves DPI imports and, for Icarus, VPI system calls.
//!
//! It uses only `std` and `src/base`, since `build.rs` compiles it without Cargo. It links to no symbol of a
//! simulator, because Icarus refuses a library with one that it lacks, and carries on without it.

#[allow(dead_code, unused_imports, reason = "the binary uses the rest")]
#[path = "../src/base/mod.rs"]
mod base;
mod exports;
mod imports;
mod player;
mod protect;
mod session;
mod vpi;
mod waivers;
