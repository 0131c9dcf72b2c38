//! The values that the design's registers started with, for a testbench or a simulator that set them from outside.

use super::failure::Failure;
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::replay::{Preset, ReplayError};
use crate::rtl::Model;
use crate::rtl::eval::Part;
use crate::rtl::model::{InstanceId, ProcessKind, TypeShape, VarKind, Variable};

impl Failure {
    /// A preset for each register within `instance` that starts with known bits although the RTL gives it none. If no
    /// register starts with an x, the memories that were not dumped are taken to start with zeros.
    pub fn start_state(&self, instance: InstanceId, progress: &Progress) -> Result<Vec<Preset>, ReplayError> {
        let model = self.binding.model();
        let (mut dumped, mut memories) = (Vec::new(), Vec::new());
        for instance in model.instances().filter(|&each| model.ancestry(each).any(|outer| outer == instance)) {
            let variables = (0..model.contents(instance).vars.len() as u32).map(|var| Variable { instance, var });
            for variable in variables.filter(|&variable| starts_unset(model, variable)) {
                let pieces = self.binding.pieces(variable);
                dumped.extend(pieces.iter().map(|it| (Part { variable, low: it.low, width: it.width }, it.signal)));
                memories.extend(pieces.is_empty().then_some(variable));
            }
        }
        let signals: Vec<_> = dumped.iter().map(|&(_, signal)| signal).collect();
        let (mut presets, mut is_two_state) = (Vec::new(), true);
        for (&(part, _), value) in dumped.iter().zip(self.wave().opening_values(&signals, progress)?) {
            let Some(value) = value.bit_string().map(|digits| Vector::of_digits(digits.as_bytes())) else { continue };
            is_two_state &= value.is_known();
            if value.digits().contains(['0', '1']) {
                presets.extend(self.inner_name(instance, part).map(|name| Preset::Register(name, value)));
            }
        }
        for variable in memories.into_iter().filter(|_| is_two_state) {
            if let TypeShape::Array { element, left, right, is_packed: false } = model.type_of(variable).shape
                && model.ty(element).is_packed()
                && let Some(memory) = self.inner_name(instance, Part::whole(model, variable))
            {
                presets.push(Preset::Zeros { memory, low: left.min(right), high: left.max(right) });
            }
        }
        Ok(presets)
    }
}

/// Whether only `always` blocks write it, and its declaration has no value.
fn starts_unset(model: &Model, variable: Variable) -> bool {
    let var = model.var(variable);
    if var.kind != VarKind::Variable || var.initial.is_some() {
        return false;
    }
    let mut writes = model.accesses(variable).into_iter().filter(|access| access.is_write).peekable();
    writes.peek().is_some()
        && writes
            .all(|it| matches!(model.process(it.process).kind, ProcessKind::Triggered | ProcessKind::Combinational))
}
