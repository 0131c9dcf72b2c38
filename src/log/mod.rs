//! Simulator logs and sidecars.
