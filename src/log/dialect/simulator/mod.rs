//! The lines that each simulator prints.

pub(super) mod dsim;
pub(super) mod ghdl;
pub(super) mod icarus;
pub(super) mod nvc;
pub(super) mod questa;
pub(super) mod riviera;
pub(super) mod vcs;
pub(super) mod verilator;
pub(super) mod xcelium;
pub(super) mod xsim;
