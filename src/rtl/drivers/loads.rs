//! Lists the lines that read a signal, following it through ports.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{SourceLine, Tracer};
use crate::rtl::eval::{Part, constant_part};
use crate::rtl::model::{Access, ExprKind, Model, ProcessKind, StatementKind};

impl Tracer<'_, '_> {
    pub(super) fn loads(&mut self, part: Part) -> Vec<SourceLine> {
        let places: BTreeSet<_> = self.readers(part).into_iter().map(|(access, _)| access.at).collect();
        places.into_iter().map(|place| self.source_line(place)).collect()
    }

    /// Each place that reads the bits, with the bits under their name there.
    pub fn readers(&self, part: Part) -> Vec<(Access, Part)> {
        let model = self.history.model;
        let (mut pending, mut seen, mut readers) = (vec![part], FxHashSet::from_iter([part]), Vec::new());
        while let Some(part) = pending.pop() {
            for access in model.accesses(part.variable).into_iter().filter(|access| !access.is_write) {
                let Some(read) = constant_part(model, access.process.instance, access.expr) else { continue };
                let Some(shared) = read.overlap(part) else { continue };
                match port_beyond(model, access).filter(|port| port.width == read.width) {
                    Some(port) => {
                        let passed = Part { low: port.low + shared.low - read.low, width: shared.width, ..port };
                        pending.extend(seen.insert(passed).then_some(passed));
                    }
                    None => readers.push((access, shared)),
                }
            }
        }
        readers
    }
}

/// The other side of a port connection, if the access is all that is connected.
fn port_beyond(model: &Model, access: Access) -> Option<Part> {
    let (process, instance) = (model.process(access.process), access.process.instance);
    let contents = model.contents(instance);
    let (ProcessKind::Connection { .. }, &StatementKind::Expr(assignment)) =
        (process.kind, &contents.statement(process.body).kind)
    else {
        return None;
    };
    let ExprKind::Assign { target, mut value, .. } = contents.expr(assignment).kind else { return None };
    while let ExprKind::Convert { operand, .. } = contents.expr(value).kind {
        value = operand;
    }
    constant_part(model, instance, target).filter(|_| value == access.expr)
}
