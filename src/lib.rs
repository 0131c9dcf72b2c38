//! dvlens, a terminal debugger for chip verification.
//!
//! Imports point one way, and a layer may skip those below it:
//!
//! `cli` → `tui` → `report` → `workbench` → `noise`, `replay` → `triage` → `run` → `rules`, `fingerprint` → `txn`, `suspect` → `diverge`,
//! `metrics`, `trace`, `waiver` → `wave`, `log`, `design` → `sim` → `config` → `input` → `portable`

pub mod cli;
pub mod config;
pub mod design;
pub mod diverge;
pub mod fingerprint;
pub mod input;
pub mod log;
pub mod metrics;
pub mod noise;
pub mod portable;
pub mod replay;
pub mod report;
pub mod rules;
pub mod run;
pub mod sim;
pub mod suspect;
pub mod trace;
pub mod triage;
pub mod tui;
pub mod txn;
pub mod waiver;
pub mod wave;
pub mod workbench;
