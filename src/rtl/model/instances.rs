//! The tree of instances, and how a name leads from one to another.

use std::ops::Range;

use super::{BodyKind, Child, ExprId, ExprKind, InstancePath, Model, VarId};
use crate::rtl::DesignError;

/// The most instances in a design.
pub const MAX_INSTANCES: usize = 20_000_000;

/// Ids count from 0, outermost instances first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceId(pub u32);

/// A net, variable or parameter of one instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable {
    pub instance: InstanceId,
    pub var: VarId,
}

#[derive(Debug, Default)]
pub struct Instances(Vec<Instance>);

#[derive(Debug)]
struct Instance {
    parent: Option<InstanceId>,
    body: super::BodyId,
    /// Its position among its parent's children, or among the roots.
    position: u32,
    children: Range<u32>,
}

impl Instances {
    pub(super) fn expand(model: &Model) -> Result<Instances, DesignError> {
        let instances_of = |parent, children: &[Child]| -> Vec<Instance> {
            let new =
                |(position, child): (u32, &Child)| Instance { parent, body: child.body, position, children: 0..0 };
            (0..).zip(children).map(new).collect()
        };
        let (mut all, mut next) = (instances_of(None, &model.roots), 0);
        while next < all.len() {
            let first = all.len() as u32;
            all.extend(instances_of(Some(InstanceId(next as u32)), &model.bodies[all[next].body as usize].children));
            if all.len() > MAX_INSTANCES {
                let problem =
                    format!("it has more instances than the limit of {MAX_INSTANCES}; name a smaller --module");
                return Err(DesignError::Unusable(problem));
            }
            all[next].children = first..all.len() as u32;
            next += 1;
        }
        Ok(Instances(all))
    }
}

impl Model {
    fn instance(&self, id: InstanceId) -> &Instance {
        &self.instances.0[id.0 as usize]
    }

    /// Every instance and package.
    pub fn instances(&self) -> impl Iterator<Item = InstanceId> + use<> {
        (0..self.instances.0.len() as u32).map(InstanceId)
    }

    pub fn tops(&self) -> impl Iterator<Item = InstanceId> {
        self.instances().take(self.roots.len()).filter(|&root| self.body(root).kind != BodyKind::Package)
    }

    pub fn parent(&self, instance: InstanceId) -> Option<InstanceId> {
        self.instance(instance).parent
    }

    /// In the order of [`super::Body::children`].
    pub fn children(&self, instance: InstanceId) -> impl Iterator<Item = InstanceId> + use<> {
        self.instance(instance).children.clone().map(InstanceId)
    }

    pub fn instantiation(&self, instance: InstanceId) -> &Child {
        let Instance { parent, position, .. } = *self.instance(instance);
        let siblings = parent.map_or(&self.roots, |parent| &self.bodies[self.instance(parent).body as usize].children);
        &siblings[position as usize]
    }

    /// `instance` and the instances around it, innermost first.
    pub fn ancestry(&self, instance: InstanceId) -> impl Iterator<Item = InstanceId> {
        std::iter::successors(Some(instance), |&inner| self.parent(inner))
    }

    /// The dotted path, starting with the name of the top module.
    pub fn path(&self, instance: InstanceId) -> String {
        let mut names: Vec<_> = self.ancestry(instance).map(|each| self.instantiation(each).name.as_str()).collect();
        names.reverse();
        names.join(".")
    }

    /// The child with this [`Child::name`], or the interface that is connected to the port with this name.
    pub fn step(&self, from: InstanceId, name: &str) -> Option<InstanceId> {
        let port = self.body(from).interface_ports.iter().position(|port| port.name == name);
        match port.zip(self.parent(from)) {
            Some((port, parent)) => self.follow(parent, self.instantiation(from).interfaces.get(port)?),
            // A top module holds the interfaces of its ports as children.
            None => self
                .children(from)
                .zip(&self.body(from).children)
                .find(|(_, child)| child.name == name)
                .map(|found| found.0),
        }
    }

    pub(super) fn follow(&self, from: InstanceId, path: &InstancePath) -> Option<InstanceId> {
        let (first, rest) = path.steps.split_first()?;
        let start = if path.is_absolute {
            InstanceId(self.roots.iter().position(|root| root.name == *first)? as u32)
        } else {
            self.step(from, first)?
        };
        rest.iter().try_fold(start, |reached, name| self.step(reached, name))
    }

    /// The variable that an expression of `instance` names, if it is a name.
    pub fn variable(&self, instance: InstanceId, expr: ExprId) -> Option<Variable> {
        match &self.contents(instance).expr(expr).kind {
            &ExprKind::Var(var) => Some(Variable { instance, var }),
            ExprKind::Outer { reach, name } => self.outer_variable(instance, *reach, name),
            _ => None,
        }
    }

    pub(super) fn outer_variable(&self, from: InstanceId, reach: u32, name: &str) -> Option<Variable> {
        let instance = self.reached(from, reach)?;
        Some(Variable { instance, var: self.contents(instance).find(name)? })
    }

    pub(super) fn reached(&self, from: InstanceId, reach: u32) -> Option<InstanceId> {
        match self.body(from).reaches[reach as usize] {
            super::Reach::Child(position) => self.children(from).nth(position as usize),
            super::Reach::Path(ref path) => self.follow(from, path),
        }
    }
}
