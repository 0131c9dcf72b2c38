//! The ports of one instance, with each interface taken apart into its members and each array into its elements.

use super::Model;
use super::eval::Part;
use super::model::{CompileError, InstanceId, ProcessKind, Type, TypeShape, Variable};
use crate::wave::Direction;

/// The most elements in an unpacked array port. A larger array is a memory, which simulators do not dump.
pub const MAX_ELEMENTS: u64 = 4096;

pub struct PortSignal {
    /// Such as `data`, or `bus.valid` for a member of an interface.
    pub name: String,
    pub direction: Direction,
    pub variable: Variable,
}

/// A port that is no unpacked array, or one element of a port that is.
pub struct PortElement<'a> {
    pub name: String,
    pub bits: Part,
    pub ty: &'a Type,
}

impl PortSignal {
    /// From left to right. It is `None` if there are too many.
    pub fn elements<'a>(&self, model: &'a Model) -> Option<Vec<PortElement<'a>>> {
        let (name, bits) = (self.name.clone(), Part::whole(model, self.variable));
        let mut elements = vec![PortElement { name, bits, ty: model.type_of(self.variable) }];
        while let TypeShape::Array { element, left, right, is_packed: false } = elements[0].ty.shape {
            let (ty, count) = (model.ty(element), u64::from(left.abs_diff(right)) + 1);
            if count * elements.len() as u64 > MAX_ELEMENTS {
                return None;
            }
            let inner = |outer: &PortElement, position: u64| PortElement {
                name: format!("{}[{}]", outer.name, index_at(left, right, position)),
                bits: outer.bits.inner(position * ty.width..(position + 1) * ty.width),
                ty,
            };
            elements = elements.iter().flat_map(|outer| (0..count).rev().map(move |at| inner(outer, at))).collect();
        }
        Some(elements)
    }
}

/// The index of the element of `[left:right]` that has `position` others to its right.
pub fn index_at(left: i32, right: i32, position: u64) -> i64 {
    i64::from(right) + if left < right { -(position as i64) } else { position as i64 }
}

/// Splits `data[3][0]` into `data` and `[3][0]`.
pub fn split_indices(name: &str) -> (&str, &str) {
    let mut array = name;
    while let Some((outer, index)) = array.strip_suffix(']').and_then(|rest| rest.rsplit_once('['))
        && index.parse::<i64>().is_ok()
        && !outer.is_empty()
    {
        array = outer;
    }
    name.split_at(array.len())
}

impl Model {
    /// The ports that are not interfaces.
    pub(crate) fn plain_ports(&self, instance: InstanceId) -> Vec<PortSignal> {
        let contents = self.contents(instance);
        let port = |&var: &u32| {
            let (name, direction) = (contents.var(var).name.clone(), contents.var(var).port?);
            Some(PortSignal { name, direction, variable: Variable { instance, var } })
        };
        contents.ports.iter().filter_map(port).collect()
    }

    /// The interface on a port of `instance` and its members, unless nothing is connected. Without a modport, what the
    /// instance writes is an output and all else an input.
    pub(crate) fn interface_members(&self, instance: InstanceId, port: &str) -> Option<(InstanceId, Vec<PortSignal>)> {
        let declared = self.body(instance).interface_ports.iter().find(|each| each.name == port)?;
        let interface = self.step(instance, port)?;
        let contents = self.contents(interface);
        let member = |(var, direction): (u32, Option<Direction>)| {
            let variable = Variable { instance: interface, var };
            let by_use =
                || if self.is_written_within(variable, instance) { Direction::Output } else { Direction::Input };
            let name = format!("{port}.{}", contents.var(var).name);
            PortSignal { name, direction: direction.unwrap_or_else(by_use), variable }
        };
        let members: Vec<_> = match &declared.modport {
            Some(modport) => {
                modport.members.iter().filter_map(|(name, way)| Some((contents.find(name)?, Some(*way)))).collect()
            }
            None => {
                let signals = (0..).zip(&contents.vars).filter(|(_, var)| var.is_declared_here() && !var.is_constant());
                signals.filter(|(_, var)| !var.name.contains('.')).map(|(id, _)| (id, None)).collect()
            }
        };
        Some((interface, members.into_iter().map(member).collect()))
    }

    /// The members of modports that stand for an expression, such as `.low(data[3:0])`, and so for no variable.
    pub(crate) fn modport_expressions(&self, instance: InstanceId) -> Vec<String> {
        let mut names = Vec::new();
        for port in &self.body(instance).interface_ports {
            let interface = self.step(instance, &port.name);
            let is_variable = |name| interface.is_some_and(|interface| self.contents(interface).find(name).is_some());
            let members = port.modport.iter().flat_map(|modport| &modport.members);
            names.extend(
                members.filter(|(name, _)| !is_variable(name)).map(|(name, _)| format!("{}.{name}", port.name)),
            );
        }
        names
    }

    /// Whether `outer` or an instance inside it assigns `variable`, other than in an `initial` block.
    pub(crate) fn is_written_within(&self, variable: Variable, outer: InstanceId) -> bool {
        // A top module holds the interfaces of its ports as children, but they are not part of it.
        let is_own_interface = variable.instance != outer && self.parent(outer).is_none();
        self.accesses(variable).iter().any(|access| {
            access.is_write
                && self.process(access.process).kind != ProcessKind::Initial
                && !(is_own_interface && access.process.instance == variable.instance)
                && self.ancestry(access.process.instance).any(|each| each == outer)
        })
    }

    /// The first error that may have cost `instance` a port: one in the text of its module.
    pub(crate) fn error_among_ports(&self, instance: InstanceId) -> Option<&CompileError> {
        let (own_file, ports) = (self.body(instance).at.file, self.plain_ports(instance));
        let is_included = |file| file != own_file && ports.iter().any(|port| self.var(port.variable).at.file == file);
        let in_included = || self.errors.iter().find(|error| error.at.line > 0 && is_included(error.at.file));
        self.error_within(instance).or_else(in_included)
    }
}
