//! Results as text and as JSON, and a triage in the forms that CI takes.

pub mod diff;
pub mod explain;
pub mod export;
pub mod fit;
pub mod handshakes;
pub mod log;
pub mod metrics;
pub mod noise;
pub mod pairing;
pub mod policy;
pub mod replay;
pub mod score;
pub mod shrink;
pub mod suspects;
mod table;
pub mod trace;
pub mod triage;
pub mod txn;
pub mod wave;

use std::io::{self, Write};

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use table::write_table;

use crate::base::time::Time;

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

/// A time as nanoseconds, written digit for digit, since a float would round a long run's picoseconds.
struct Ns(Time);

impl Serialize for Ns {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (Ns(Time(time)), Time(nanosecond)) = (self, Time::from_ns(1));
        match time % nanosecond {
            0 => to.serialize_u128(time / nanosecond),
            _ => RawValue::from_string(self.0.ns_decimal()).map_err(S::Error::custom)?.serialize(to),
        }
    }
}
