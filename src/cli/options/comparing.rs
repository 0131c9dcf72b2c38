//! The options that say what counts as a difference, which `diff` and the screen share.

use regex::Regex;

use crate::base::time::TypedTime;
use crate::compare::{Edge, NameMapping, Offset, Policy, Unknowns, Until};

#[derive(Clone, Default, clap::Args)]
pub struct CompareArgs {
    /// Leave out the signals whose names match this regular expression
    #[arg(long, value_name = "RE")]
    skip: Option<Regex>,
    /// Compare only this scope of the bad run, such as tb.dut. A converter then converts only this scope
    #[arg(long, value_name = "PATH")]
    scope: Option<String>,
    /// Match a scope or signal of the good run with one that has another name in the bad run (repeatable)
    #[arg(long, value_name = "GOOD=BAD")]
    map: Vec<NameMapping>,
    /// Call the runs equal even if signals are missing from one, differ in width, or were recorded in neither
    #[arg(long)]
    common: bool,
    /// The bad run's clock [default: found in the waveform]
    #[arg(long, value_name = "NAME")]
    clock: Option<String>,
    /// The counter that numbers the bad run's cycles, or `reset` to count from its release
    #[arg(long, value_name = "NAME")]
    cycle: Option<String>,
    /// Count only what differs just before these edges of the clock: rising, falling or both
    #[arg(long, value_name = "EDGE")]
    edge: Option<Edge>,
    /// Ignore differences that are shorter than this
    #[arg(long, value_name = "T")]
    tolerance: Option<TypedTime>,
    /// How much later the bad run is than the good one; negative if it is earlier
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    offset: Option<Offset>,
    /// Compare from this time on, such as 30us or 124cyc
    #[arg(long, value_name = "T")]
    from: Option<TypedTime>,
    /// Compare up to and including this time
    #[arg(long, value_name = "T")]
    to: Option<TypedTime>,
    /// Treat real values as equal if they differ by no more than this
    #[arg(long, value_name = "E", value_parser = distance)]
    epsilon: Option<f64>,
    /// How to read a bit that is x or z: differs, zero, or any [default: differs]
    #[arg(long, value_name = "HOW")]
    x: Option<Unknowns>,
    /// Read x as zero, or as --x says, only before this: a time, `reset`, or a reset signal's name
    #[arg(long, value_name = "WHEN")]
    x_until: Option<Until>,
}

fn distance(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok();
    number.filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or("it must be a number such as 1e-9")
}

impl CompareArgs {
    pub fn policy(&self) -> Policy {
        let CompareArgs {
            skip,
            scope,
            map,
            common,
            clock,
            cycle,
            edge,
            tolerance,
            offset,
            from,
            to,
            epsilon,
            x,
            x_until,
        } = self.clone();
        Policy {
            skip,
            scope,
            maps: map,
            common_only: common,
            clock,
            cycle,
            edge,
            tolerance,
            offset,
            from,
            to,
            epsilon,
            unknowns: x,
            unknowns_until: x_until,
        }
    }
}
