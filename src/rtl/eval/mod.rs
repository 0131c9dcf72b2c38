//! A four-state interpreter of the elaborated design, as IEEE 1800 defines it.

pub mod operators;
