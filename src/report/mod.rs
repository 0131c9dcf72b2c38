//! Results as text and as JSON, and a triage in the forms that CI takes.

pub mod diff;
pub mod handshakes;
pub mod log;
pub mod metrics;
pub mod pairing;
pub mod policy;
pub mod score;
pub mod suspects;
pub mod triage;
pub mod txn;
pub mod wave;

use std::io::{self, Write};

use serde::Serialize;

/// Raised when a documented field changes its meaning; adding a field does not raise it.
const JSON_VERSION: u32 = 1;

/// Writes `report`, which must serialise as an object, on one line.
pub fn write_json(out: &mut impl Write, report: &impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        json_version: u32,
        #[serde(flatten)]
        report: &'a T,
    }
    serde_json::to_writer(&mut *out, &Versioned { json_version: JSON_VERSION, report })?;
    writeln!(out)
}
