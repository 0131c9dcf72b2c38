//! Counts the registers that one input clocks, and those that it forces to a known value.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MAX_EVALUATED_WIDTH, Netlist, NodeValues};
use crate::base::vector::{Bit, Vector};
use crate::rtl::eval::{Part, operators};
use crate::rtl::model::Variable;

/// Each pass follows a reset one variable further, and a reset goes through few on the way to its registers.
const MAX_PASSES: usize = 32;

/// A variable that is absent is unknown.
type KnownValues = FxHashMap<Variable, Vector>;

pub struct Influence<'a> {
    netlist: Netlist<'a>,
    /// The variables whose assignments read each variable.
    readers: FxHashMap<Variable, Vec<Variable>>,
    /// What is known whatever the inputs do.
    constants: KnownValues,
    /// What clocks are made from without a register between, as by a gate or a multiplexer.
    clock_sources: FxHashSet<Part>,
}

impl<'a> Influence<'a> {
    pub fn new(netlist: Netlist<'a>) -> Influence<'a> {
        let mut readers = FxHashMap::<_, Vec<_>>::default();
        for &variable in netlist.assignments.keys() {
            for (read, _) in netlist.fan_in(Part::whole(netlist.model, variable)) {
                readers.entry(read.within.variable).or_default().push(variable);
            }
        }
        let (mut clock_sources, mut pending) = (FxHashSet::default(), netlist.clocks.clone());
        while let Some(bits) = pending.pop() {
            if clock_sources.insert(bits) && !netlist.is_clocked(bits) {
                pending.extend(netlist.fan_in(bits).iter().map(|(read, _)| read.within));
            }
        }
        let all = netlist.assignments.keys().copied().collect();
        let mut influence = Influence { netlist, readers, constants: KnownValues::default(), clock_sources };
        influence.constants = influence.propagate(KnownValues::default(), all, None);
        influence
    }

    /// How many clocked processes have `input` as their clock, with only ports and plain copies between.
    pub fn clocked_by(&self, input: Part) -> usize {
        self.netlist
            .clocks
            .iter()
            .filter(|&&clock| self.netlist.with_originals(clock).any(|bits| bits == input))
            .count()
    }

    pub fn makes_a_clock(&self, input: Part) -> bool {
        self.clock_sources.iter().any(|source| source.overlap(input).is_some())
    }

    /// How many registers come to a known value while the one bit `input` stays at a level, whatever the others do.
    pub fn settled_by(&self, input: Part, level: bool) -> usize {
        let Some(mut held) = self.unknown(input.variable) else { return 0 };
        overwrite(&mut held, input.low, &operators::of_truth(Some(level)));
        let changed = KnownValues::from_iter([(input.variable, held)]);
        let readers = self.readers.get(&input.variable).into_iter().flatten().copied().collect();
        let is_settled = |(variable, value): &(Variable, Vector)| {
            value.is_known() && self.netlist.is_clocked(Part::whole(self.netlist.model, *variable))
        };
        self.propagate(changed, readers, Some(input.variable)).into_iter().filter(is_settled).count()
    }

    /// Adds to `changed` the variables of which more becomes known than `constants` has. `due` are looked at first.
    fn propagate(&self, mut changed: KnownValues, mut due: FxHashSet<Variable>, held: Option<Variable>) -> KnownValues {
        for _ in 0..MAX_PASSES {
            let known = |variable| changed.get(&variable).or(self.constants.get(&variable));
            let mut values = NodeValues::default();
            let update = |variable: Variable| {
                let value = self.assigned(variable, &mut values, &known)?;
                let is_new =
                    known(variable).map_or(operators::count(&value, Bit::Unknown) < value.width(), |old| *old != value);
                is_new.then_some((variable, value))
            };
            let updates: Vec<_> =
                due.into_iter().filter(|&variable| Some(variable) != held).filter_map(update).collect();
            due = updates.iter().filter_map(|(variable, _)| self.readers.get(variable)).flatten().copied().collect();
            changed.extend(updates);
        }
        changed
    }

    fn unknown(&self, variable: Variable) -> Option<Vector> {
        let width = Part::whole(self.netlist.model, variable).width;
        (1..=MAX_EVALUATED_WIDTH).contains(&width).then(|| Vector::unknown(width as u32))
    }

    fn assigned<'b>(
        &self,
        variable: Variable,
        values: &mut NodeValues,
        known: &impl Fn(Variable) -> Option<&'b Vector>,
    ) -> Option<Vector> {
        let (netlist, mut result) = (&self.netlist, self.unknown(variable)?);
        let read = |bits: Part, _| Some(operators::slice(known(bits.variable)?, bits.low as i64, bits.width as u32));
        for assignment in netlist.assignments(variable) {
            let runs = assignment.guard.map_or(Some(true), |guard| operators::truth(values.of(netlist, guard, &read)));
            if runs == Some(false) {
                continue;
            }
            let (target, value) = (assignment.target.within, values.of(netlist, assignment.value, &read));
            let new = if assignment.target.position.is_some() || u64::from(value.width()) != target.width {
                Vector::unknown(target.width as u32)
            } else if runs == Some(true) {
                value.clone()
            } else {
                operators::merge(value, &operators::slice(&result, target.low as i64, value.width()))
            };
            overwrite(&mut result, target.low, &new);
        }
        Some(result)
    }
}

fn overwrite(whole: &mut Vector, low: u64, part: &Vector) {
    *whole = operators::assemble(whole.width(), |words| {
        whole.write_into(words, 0);
        part.write_into(words, low as u32);
    });
}
