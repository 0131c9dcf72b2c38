//! What a replay drives into the design, and when.

pub(super) mod chain;
pub(super) mod recorded_order;
pub(super) mod recorded_ports;
pub(super) mod script;
