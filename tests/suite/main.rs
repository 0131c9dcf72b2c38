//! Every test that goes through the public interface, in one binary so that it links once.

mod diff;
mod driver;
mod farm;
mod fingerprint;
mod history;
mod input;
mod layers;
mod log;
mod log_pane;
mod merging;
mod metrics;
mod picture;
mod records;
mod reports;
mod rules;
mod score;
mod screens;
mod simulators;
mod support;
mod terminal;
mod time;
mod triage;
mod verdicts;
mod wave_model;
mod waves;
