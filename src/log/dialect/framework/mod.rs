//! The lines that each verification framework prints.

pub(super) mod cocotb;
pub(super) mod osvvm;
pub(super) mod uvm;
pub(super) mod uvvm;
pub(super) mod vunit;
