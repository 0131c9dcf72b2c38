//! Every test that goes through the public interface, in one binary so that it links once.

mod diff;
mod input;
mod layers;
mod metrics;
mod screens;
mod simulators;
mod support;
mod terminal;
mod time;
mod wave_model;
mod waves;
