//! Says what a comparison counted as a difference, and when another policy would serve better.

use serde::Serialize;

use super::wave::time_text;
use crate::base::text::counted;
use crate::compare::{Comparison, Edge, Mapping, Pair, Terms, Unknowns};
use crate::wave::Wave;

#[derive(Serialize)]
pub(super) struct JsonPolicy<'a> {
    exact: bool,
    clock: Option<String>,
    edge: Option<Edge>,
    tolerance: u64,
    offset: i64,
    from: u64,
    to: Option<u64>,
    epsilon: f64,
    x: Unknowns,
    x_until: Option<u64>,
    common: bool,
    map: &'a [Mapping],
}

impl JsonPolicy<'_> {
    pub fn of(pair: &Pair) -> JsonPolicy<'_> {
        let Terms { common_only, sampling, tolerance, offset, from, to, epsilon, unknowns, unknowns_until } =
            *pair.terms();
        JsonPolicy {
            exact: *pair.terms() == Terms::default(),
            clock: sampling.map(|(clock, _)| pair.bad().name(clock)),
            edge: sampling.map(|(_, edge)| edge),
            tolerance,
            offset,
            from,
            to,
            epsilon,
            x: unknowns,
            x_until: unknowns_until,
            common: common_only,
            map: pair.maps(),
        }
    }
}

/// One sentence for the policy unless it is the exact one, and one for each map.
pub fn sentences(pair: &Pair) -> Vec<String> {
    let (terms, time) = (pair.terms(), |tick| time_text(pair.timescale(), tick));
    let until = terms.unknowns_until.map(|until| format!(" before {}", time(until))).unwrap_or_default();
    let side = if terms.offset > 0 { "late" } else { "early" };
    let clauses = [
        terms.sampling.map(|(clock, edge)| format!("values just before each {edge} of {}", pair.bad().name(clock))),
        (terms.from > 0).then(|| format!("from {}", time(terms.from))),
        terms.to.map(|to| format!("up to {}", time(to))),
        (terms.offset != 0).then(|| format!("the bad run is taken to be {} {side}", time(terms.offset.unsigned_abs()))),
        (terms.tolerance > 0).then(|| format!("differences shorter than {} do not count", time(terms.tolerance))),
        (terms.epsilon > 0.0).then(|| format!("reals within {:?} agree", terms.epsilon)),
        (terms.unknowns == Unknowns::Zero).then(|| format!("x and z read as 0{until}")),
        (terms.unknowns == Unknowns::Any).then(|| format!("x and z agree with anything{until}")),
        terms.common_only.then(|| "only signals that both runs have, in any width".to_owned()),
    ];
    let clauses: Vec<_> = clauses.into_iter().flatten().collect();
    let policy = (!clauses.is_empty()).then(|| format!("Policy: {}.", clauses.join("; ")));
    let maps =
        pair.maps().iter().map(|map| format!("Mapped {} in the good run to {} in the bad run.", map.good, map.bad));
    policy.into_iter().chain(maps).collect()
}

/// Between two simulators, x against 0 mostly shows that one of them has no x. Within one, it shows a lost reset.
pub fn advice(pair: &Pair, comparison: &Comparison) -> Option<String> {
    let [good, bad] = [simulator(pair.good())?, simulator(pair.bad())?];
    let leading = comparison.differences.iter().take_while(|found| Unknowns::Zero.excuses(&found.good, &found.bad));
    let count = leading.count();
    let options = match pair.terms().unknowns_until {
        None => "--x-until reset leaves out those before reset, and --x zero all of them",
        Some(_) => "they outlast --x-until, and --x zero alone leaves them out",
    };
    let (lead, verb) = (counted(count, "difference"), if count == 1 { "starts" } else { "start" });
    (count > 0 && !good.eq_ignore_ascii_case(bad))
        .then(|| format!("The first {lead} {verb} as x against 0, between two simulators ({good}, {bad}): {options}."))
}

/// The first word that names the writer, without its version.
fn simulator(wave: &Wave) -> Option<&str> {
    wave.writer()?.split_whitespace().find(|word| !["Generated", "by", "TOOL:"].contains(word))
}
