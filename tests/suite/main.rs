//! Every test that goes through the public interface, in one binary so that it links once.

mod diff;
mod input;
mod simulators;
mod support;
mod time;
mod wave_model;
mod waves;
