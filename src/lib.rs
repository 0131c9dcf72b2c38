//! dvlens, a terminal debugger for chip verification.
//!
//! Imports point one way, down the layers that `docs/architecture.md` lists. A module is public only if the binary, the
//! tests or the benchmark use it.

pub mod base;
pub mod cause;
pub mod cli;
pub mod compare;
pub mod config;
pub mod fingerprint;
pub mod io;
pub mod log;
pub mod metrics;
mod noise;
pub mod replay;
pub mod report;
pub mod rtl;
pub mod rules;
pub mod run;
pub mod session;
pub mod sim;
pub mod triage;
pub mod tui;
pub mod txn;
pub mod wave;
