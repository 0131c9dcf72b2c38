//! Gives every instance its own variables, and finds what a name refers to.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::statements::Process;
use super::tree::{Node, Tree};
use super::{Design, DesignError, Direction, Var, VarId};
use crate::wave::outwards;

/// The most variables in all instances together.
pub const MAX_VARS: usize = 4_000_000;

pub struct ModuleInstance<'a> {
    /// The instance's variables, by the address of their declarations.
    vars: FxHashMap<&'a str, VarId>,
    pub module: Node<'a>,
    pub path: String,
}

/// A process, or an instantiation with the instance that it makes.
pub struct ModuleItem<'a> {
    pub node: Node<'a>,
    pub instance: usize,
    pub scope: String,
    pub child: Option<usize>,
}

pub struct DesignBuilder<'a> {
    pub tree: &'a Tree<'a>,
    pub design: Design,
    /// The declaration of each variable.
    pub declarations: Vec<Node<'a>>,
    pub instances: Vec<ModuleInstance<'a>>,
    pub by_path: FxHashMap<String, VarId>,
    /// Maps the path of each interface, and of each port connected to one, to the interface's path.
    pub interfaces: FxHashMap<String, String>,
    pub items: Vec<ModuleItem<'a>>,
}

pub fn flatten(tree: &Tree, files: Vec<PathBuf>) -> Result<Design, DesignError> {
    let mut builder = DesignBuilder::declare_all(tree, files)?;
    for ModuleItem { node, instance, scope, child } in std::mem::take(&mut builder.items) {
        let mut process = Process::new(&mut builder, instance, &scope);
        match child {
            Some(child) => process.connect(node, child),
            None => process.run(node),
        }
    }
    builder.design.interfaces.extend(builder.interfaces);
    Ok(builder.design)
}

impl<'a> DesignBuilder<'a> {
    /// Lists the instances and their variables, and leaves the processes in `items`.
    pub fn declare_all(tree: &'a Tree<'a>, files: Vec<PathBuf>) -> Result<DesignBuilder<'a>, DesignError> {
        let design = Design { files, ..Design::default() };
        let (declarations, instances, by_path, interfaces, items) = Default::default();
        let mut builder = DesignBuilder { tree, design, declarations, instances, by_path, interfaces, items };
        let used: FxHashSet<_> = tree.root.subtree().into_iter().map(|node| node.text("modp")).collect();
        for top in
            tree.root.list("modulesp").filter(|node| node.kind() == "MODULE" && !used.contains(node.text("addr")))
        {
            builder.instantiate(top, top.text("name"))?;
        }
        Ok(builder)
    }

    fn instantiate(&mut self, module: Node<'a>, path: &str) -> Result<usize, DesignError> {
        let instance = self.instances.len();
        self.instances.push(ModuleInstance { vars: FxHashMap::default(), module, path: path.to_owned() });
        self.declare_within(module, instance, path)?;
        Ok(instance)
    }

    fn declare_within(&mut self, block: Node<'a>, instance: usize, scope: &str) -> Result<(), DesignError> {
        for node in block.children() {
            let inner = || match node.text("name") {
                "" => scope.to_owned(),
                name => format!("{scope}.{}", readable(name)),
            };
            match node.kind() {
                "VAR" if node.flag("isGParam") => {
                    let literal = node.child("valuep").filter(|value| value.kind() == "CONST");
                    self.design.parameters.extend(literal.map(|value| (inner(), as_written(value.text("name")))));
                }
                "VAR" if node.flag("isParam") || matches!(node.text("varType"), "IFACEREF" | "GENVAR") => {}
                "VAR" => self.declare(node, instance, inner())?,
                "FUNC" | "TASK" | "CLASS" => {}
                "GENBLOCK" | "BEGIN" => self.declare_within(node, instance, &inner())?,
                "CELL" => {
                    let Some(module) = self.tree.target(node, "modp") else { continue };
                    let is_interface = module.kind() == "IFACE";
                    let end = |side| node.child("rangep").filter(|_| is_interface)?.child(side)?.number();
                    let range = end("leftp").zip(end("rightp")).map(|(left, right)| (left as i64, right as i64));
                    for path in element_names(&inner(), range) {
                        if is_interface {
                            self.interfaces.insert(path.clone(), path.clone());
                        }
                        self.link_interfaces(node, scope, &path);
                        let child = Some(self.instantiate(module, &path)?);
                        self.items.push(ModuleItem { node, instance, scope: scope.to_owned(), child });
                    }
                }
                kind => {
                    if matches!(kind, "ALWAYS" | "ASSIGNW") && block.kind() != "ALWAYS" {
                        self.items.push(ModuleItem { node, instance, scope: scope.to_owned(), child: None });
                    }
                    self.declare_within(node, instance, scope)?;
                }
            }
        }
        Ok(())
    }

    fn declare(&mut self, node: Node<'a>, instance: usize, path: String) -> Result<(), DesignError> {
        if self.design.vars.len() == MAX_VARS {
            return Err(DesignError::Unusable(format!("more variables than the limit of {MAX_VARS}; name a --module")));
        }
        let (id, owner) = (self.design.vars.len() as VarId, &mut self.instances[instance]);
        owner.vars.insert(node.text("addr"), id);
        self.declarations.push(node);
        self.by_path.insert(path.clone(), id);
        self.design.vars.push(Var {
            path,
            module: owner.module.module_name(),
            port: direction(node),
            is_set_by_owner: false,
            shape: self.tree.shape(node),
            first_element: self.tree.first_element(node),
            declared: self.tree.place(node),
            assignments: Vec::new(),
        });
        Ok(())
    }

    fn link_interfaces(&mut self, cell: Node<'a>, scope: &str, path: &str) {
        for pin in cell.list("pinsp") {
            let port = self.tree.target(pin, "modVarp").filter(|port| port.text("varType") == "IFACEREF");
            let (Some(port), Some(given)) = (port, pin.child("exprp")) else { continue };
            let whole = given.child("fromp").unwrap_or(given);
            let name = readable(&[whole.text("dotted"), whole.text("name").trim_end_matches("__Viftop")].join("."));
            let mut names = element_names(name.trim_start_matches('.'), self.tree.array_range(whole));
            if let Some(offset) = given.child("bitp").and_then(Node::number) {
                names = names.into_iter().skip(offset).take(1).collect();
            } else if self.tree.run_opposite(whole, port) {
                names.reverse();
            }
            for (inner, name) in element_names(port.text("name"), self.tree.array_range(port)).iter().zip(names) {
                let places = outwards(scope).map(|scope| format!("{scope}.{name}")).chain([name.clone()]);
                let known = places.into_iter().find_map(|place| self.interfaces.get(&place));
                let interface = known.cloned().unwrap_or_else(|| format!("{scope}.{name}"));
                self.interfaces.insert(format!("{path}.{inner}"), interface);
            }
        }
    }

    /// The variable that was declared at `address` in an instance.
    pub fn declared(&self, instance: usize, address: &str) -> Option<VarId> {
        self.instances[instance].vars.get(address).copied()
    }

    /// Returns `None` for a variable that no waveform holds, such as a function's argument.
    pub fn resolve(&self, reference: Node, instance: usize, scope: &str) -> Option<VarId> {
        if reference.kind() == "VARREF" {
            return self.declared(instance, reference.text("varp"));
        }
        let (dotted, name) = (readable(reference.text("dotted")), reference.text("name"));
        outwards(scope).map(|scope| format!("{scope}.{dotted}")).chain([dotted.clone()]).find_map(|owner| {
            self.by_path.get(&format!("{}.{name}", self.interfaces.get(&owner).unwrap_or(&owner))).copied()
        })
    }
}

pub fn direction(port: Node) -> Option<Direction> {
    Direction::named(port.text("direction").as_bytes())
}

/// The name of each element of an array with this `range`, by rising index. With no range, it is just `name`.
pub fn element_names(name: &str, range: Option<(i64, i64)>) -> Vec<String> {
    match range {
        Some((left, right)) => {
            (left.min(right)..=left.max(right)).take(MAX_VARS).map(|index| format!("{name}[{index}]")).collect()
        }
        None => vec![name.to_owned()],
    }
}

/// Verilator puts a backslash before each quote of a string, the outer two as well.
fn as_written(literal: &str) -> String {
    let text = literal.strip_prefix("\\\"").and_then(|rest| rest.strip_suffix("\\\""));
    text.map_or_else(|| literal.to_owned(), |text| format!("\"{text}\""))
}

fn readable(name: &str) -> String {
    name.replace("__BRA__", "[").replace("__KET__", "]").replace("__DOT__", ".")
}
