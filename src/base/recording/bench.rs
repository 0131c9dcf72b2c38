//! The description of the DUT that a running testbench passes to the plug-in, and the plug-in to `dvlens`.
//!
//! Its fields are the simulator, the femtoseconds per tick, the instance, its module, and then one field for each port.
//! A port that cannot be recorded has only its name. The generated file holds all fields but the first two.

use std::fmt;

use crate::base::direction::Direction;
use crate::base::time::{Time, Timescale};

/// Separates the fields. A line feed would not survive in an Icarus string.
pub const SEPARATOR: &str = " ; ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordedBench {
    pub simulator: String,
    pub tick: Timescale,
    pub instance: String,
    pub module: String,
    pub ports: Vec<RecordedPort>,
    /// The ports that are not vectors.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordedPort {
    /// A member of an interface has a dot in its name.
    pub name: String,
    pub direction: Direction,
    pub width: u32,
    /// The testbench signal that a replay drives for this port. It is empty if the port cannot be driven.
    pub connection: String,
}

impl RecordedBench {
    pub fn parse(text: &str) -> Option<RecordedBench> {
        let mut parts = text.split(SEPARATOR);
        let (simulator, tick) = (parts.next()?.to_owned(), Timescale::new(Time(parts.next()?.parse().ok()?))?);
        let (instance, module) = (parts.next()?.to_owned(), parts.next()?.to_owned());
        let port = |part: &str| {
            let mut words = part.splitn(4, ' ').map(str::to_owned);
            let (name, direction) = (words.next()?, Direction::named(words.next()?.as_bytes())?);
            let width = words.next()?.parse().ok().filter(|&width| width > 0)?;
            Some(RecordedPort { name, direction, width, connection: words.next()? })
        };
        let (ports, left_out): (Vec<_>, Vec<_>) = parts.partition(|part| part.contains(' '));
        let ports = ports.into_iter().map(port).collect::<Option<_>>()?;
        let left_out = left_out.into_iter().map(Into::into).collect();
        Some(RecordedBench { simulator, tick, instance, module, ports, left_out })
    }
}

impl RecordedPort {
    pub fn is_inout(&self) -> bool {
        self.direction == Direction::Inout
    }

    pub fn may_be_clock(&self) -> bool {
        self.width == 1 && self.direction == Direction::Input
    }
}

impl fmt::Display for RecordedPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} {}", self.name, self.direction, self.width, self.connection)
    }
}
