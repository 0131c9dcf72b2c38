//! Counts the registers that one input clocks, and those that it forces to a known value.

use super::{Bits, Design, Expr, ExprId, VarId};

/// Each pass follows a reset one variable further, and a reset goes through few on the way to its registers.
const MAX_PASSES: usize = 24;

impl Design {
    /// How many clocked processes have `input` as their clock, with only ports and plain copies between.
    pub(crate) fn clocked_by(&self, input: VarId) -> usize {
        self.clocks.iter().filter(|&&clock| self.with_originals(clock).any(|var| var == input)).count()
    }

    /// The variables that clocks are made from without a register between, as by a gate or a multiplexer.
    pub(crate) fn clock_sources(&self) -> Vec<bool> {
        let (mut is_source, mut pending) = (vec![false; self.vars.len()], self.clocks.clone());
        while let Some(var) = pending.pop() {
            if !std::mem::replace(&mut is_source[var as usize], true) && !self.var(var).is_clocked() {
                pending.extend(self.drivers(var).iter().map(|read| read.var));
            }
        }
        is_source
    }

    /// How many registers come to a known value while one input, or none, stays at a level, whatever the others do.
    pub(crate) fn settled_by(&self, held: Option<(VarId, bool)>) -> usize {
        let mut values = vec![Bits::UNKNOWN; self.vars.len()];
        if let Some((input, level)) = held {
            values[input as usize] = Bits::of_digits(if level { "1" } else { "0" });
        }
        let mut results = Vec::with_capacity(self.exprs.len());
        for _ in 0..MAX_PASSES {
            self.evaluate(&values, &mut results);
            let mut has_moved = false;
            for var in (0..self.vars.len() as VarId).filter(|&var| held.is_none_or(|(input, _)| var != input)) {
                let value = self.assigned(var, &results);
                has_moved |= std::mem::replace(&mut values[var as usize], value) != value;
            }
            if !has_moved {
                break;
            }
        }
        self.vars.iter().zip(values).filter(|(var, value)| var.is_clocked() && value.number().is_some()).count()
    }

    /// Operands come before the expressions that use them, so one pass is enough.
    fn evaluate(&self, values: &[Bits], results: &mut Vec<Bits>) {
        let mut given = Vec::new();
        results.clear();
        for expr in &self.exprs {
            results.push(match expr {
                Expr::Constant(bits) => *bits,
                Expr::Read(read) if read.element.is_some() => Bits::UNKNOWN,
                Expr::Read(read) => values[read.var as usize],
                Expr::Apply { op, width, operands } => {
                    given.clear();
                    given.extend(operands.iter().map(|&operand| results[operand as usize]));
                    op.apply(*width, &given)
                }
            });
        }
    }

    fn assigned(&self, var: VarId, results: &[Bits]) -> Bits {
        let result = |expr: ExprId| results[expr as usize];
        self.var(var).assignments.iter().fold(Bits::UNKNOWN, |so_far, assignment| {
            match assignment.guard.map_or(Some(true), |guard| result(guard).truth()) {
                Some(false) => so_far,
                Some(true) if assignment.is_whole && assignment.element.is_none() => result(assignment.value),
                _ if result(assignment.value) == so_far => so_far,
                _ => Bits::UNKNOWN,
            }
        })
    }
}
