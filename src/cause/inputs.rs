//! Warns when the design's inputs differ before anything inside it does.

use super::RankInputs;
use super::binding::PairBinding;
use super::mismatch_events::Nature;
use crate::base::time::time_text;
use crate::compare::{Comparison, Difference, Pair};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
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
    let counts =
        |each: &&Difference| Nature::of(&each.good, &each.bad) != Nature::GoodUnknown && inputs.excuse(each).is_none();
    let sides = comparison.differences.iter().filter(counts).map(|difference| (side(difference), difference));
    let mut sides = sides.filter(|(side, _)| *side != Side::Elsewhere).peekable();
    let start = sides.peek()?.1.first;
    let first: Vec<_> = sides.take_while(|(_, difference)| difference.first == start).collect();
    let (_, input) = first.iter().find(|(side, _)| *side == Side::Input)?;
    first.iter().all(|(side, _)| *side != Side::Inside).then(|| {
        format!(
            "The inputs part before anything inside does: {} at {}. The stimulus or the bench differs, so this \
             comparison says little about the design.",
            input.signal,
            time_text(pair.timescale(), start)
        )
    })
}

fn by_ports(binding: &PairBinding, difference: &Difference) -> Side {
    match binding.source(difference) {
        None => Side::Elsewhere,
        Some(_) if binding.is_input(difference) => Side::Input,
        Some((var, _)) if binding.rtl.design().var(var).is_clocked() => Side::Inside,
        Some(_) => Side::Wire,
    }
}

/// Without port directions, an input is a testbench variable that also has a name inside the design. Unless the user
/// names the design, the testbench is the outermost scope.
fn by_names(pair: &Pair, difference: &Difference, dut: Option<&str>) -> Side {
    let is_within = |name: &str| match dut {
        Some(prefix) => name.starts_with(prefix),
        None => name.matches('.').count() > 1,
    };
    match (difference.names().any(is_within), pair.is_variable(difference.id)) {
        (false, _) => Side::Elsewhere,
        (true, false) => Side::Wire,
        (true, true) if is_within(&difference.signal) => Side::Inside,
        (true, true) => Side::Input,
    }
}
