//! What a running testbench tells the plug-in, and the plug-in tells `dvlens`, about the design inside it.
//!
//! It has a part each for the simulator, the femtoseconds in a tick, the instance and its module, and then a part for
//! each port, which is only its name if it cannot be recorded. The generated file holds all but the first two.

use std::fmt;

use crate::base::time::{Time, Timescale};

/// Between parts. A line feed would not survive in a string of Icarus.
pub const SEPARATOR: &str = " ; ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bench {
    pub simulator: String,
    pub tick: Timescale,
    pub instance: String,
    pub module: String,
    pub ports: Vec<Port>,
    /// The ports that are no vectors.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// With a dot for the member of an interface.
    pub name: String,
    /// `input`, `output` or `inout`.
    pub direction: String,
    pub width: u32,
    /// What a replay drives in its place; empty if it cannot be driven.
    pub connection: String,
}

impl Bench {
    pub fn parse(text: &str) -> Option<Bench> {
        let mut parts = text.split(SEPARATOR);
        let (simulator, tick) = (parts.next()?.to_owned(), Timescale::new(Time(parts.next()?.parse().ok()?))?);
        let (instance, module) = (parts.next()?.to_owned(), parts.next()?.to_owned());
        let port = |part: &str| {
            let mut words = part.splitn(4, ' ').map(str::to_owned);
            let (name, direction) = (words.next()?, words.next()?);
            let width = words.next()?.parse().ok().filter(|&width| width > 0)?;
            Some(Port { name, direction, width, connection: words.next()? })
        };
        let (ports, left_out): (Vec<_>, Vec<_>) = parts.partition(|part| part.contains(' '));
        let ports = ports.into_iter().map(port).collect::<Option<_>>()?;
        Some(Bench {
            simulator,
            tick,
            instance,
            module,
            ports,
            left_out: left_out.into_iter().map(Into::into).collect(),
        })
    }
}

impl Port {
    pub fn is_inout(&self) -> bool {
        self.direction == "inout"
    }

    pub fn may_be_clock(&self) -> bool {
        self.width == 1 && self.direction == "input"
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} {}", self.name, self.direction, self.width, self.connection)
    }
}
