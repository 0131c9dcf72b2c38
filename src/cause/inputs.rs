//! Warns when the design's inputs differ before anything inside it does.

use super::RankInputs;
use super::binding::PairBinding;
use super::mismatch_events::MismatchKind;
use crate::base::time::time_text;
use crate::compare::{Comparison, Difference, Pair};

#[derive(Clone, Copy, PartialEq, Eq)]
enum NetLocation {
    Input,
    /// A wire may only be passing on an input's difference.
    Wire,
    Inside,
    Elsewhere,
}

pub fn warning(
    pair: &Pair,
    comparison: &Comparison,
    binding: Option<&PairBinding>,
    inputs: &RankInputs,
) -> Option<String> {
    let dut = inputs.dut.and_then(|dut| pair.bad().scope_prefix(dut).ok());
    let side = |difference: &Difference| match binding {
        Some(binding) => by_ports(binding, difference),
        None => by_names(pair, difference, dut.as_deref()),
    };
    let counts = |each: &&Difference| {
        MismatchKind::of(&each.good, &each.bad) != MismatchKind::GoodUnknown && inputs.known_noise(each).is_none()
    };
    let sides = comparison.differences.iter().filter(counts).map(|difference| (side(difference), difference));
    let mut sides = sides.filter(|(side, _)| *side != NetLocation::Elsewhere).peekable();
    let start = sides.peek()?.1.first;
    let first: Vec<_> = sides.take_while(|(_, difference)| difference.first == start).collect();
    let (_, input) = first.iter().find(|(side, _)| *side == NetLocation::Input)?;
    first.iter().all(|(side, _)| *side != NetLocation::Inside).then(|| {
        format!(
            "The inputs part before anything inside does: {} at {}. The stimulus or the testbench differs, so this \
             comparison says little about the design.",
            input.signal,
            time_text(pair.timescale(), start)
        )
    })
}

fn by_ports(binding: &PairBinding, difference: &Difference) -> NetLocation {
    match binding.source(difference) {
        None => NetLocation::Elsewhere,
        Some(_) if binding.is_input(difference) => NetLocation::Input,
        Some((_, bits)) if binding.netlist.is_clocked(bits) => NetLocation::Inside,
        Some(_) => NetLocation::Wire,
    }
}

/// Without port directions, an input is a testbench variable that also has a name inside the design. Unless the user
/// names the design, the testbench is the outermost scope.
fn by_names(pair: &Pair, difference: &Difference, dut: Option<&str>) -> NetLocation {
    let is_within = |name: &str| match dut {
        Some(prefix) => name.starts_with(prefix),
        None => name.matches('.').count() > 1,
    };
    match (difference.names().any(is_within), pair.is_variable(difference.id)) {
        (false, _) => NetLocation::Elsewhere,
        (true, false) => NetLocation::Wire,
        (true, true) if is_within(&difference.signal) => NetLocation::Inside,
        (true, true) => NetLocation::Input,
    }
}
