//! Follows each input of one instance up through ports, continuous assignments and interfaces, bit by bit, to where
//! its testbench drives it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::hierarchy::{DesignBuilder, ModuleItem, direction, element_names};
use super::tree::{Node, Tree};
use super::{DesignError, Direction, Sources, VarId, VarShape, array_element, verilator};
use crate::base::time::Timescale;
use crate::io::Progress;
use crate::wave::{dotted_path, is_dut_name, path_ends_with};

/// Wider signals are memories, which no port is wired to.
const MAX_BITS: u64 = 1 << 20;

/// An instance, and how its testbench is wired to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wiring {
    /// The dotted path, starting with the name of the top module.
    pub instance: String,
    pub module: String,
    /// The finest precision of any file. It is `None` if no file or argument gives a timescale.
    pub precision: Option<Timescale>,
    pub ports: Vec<WiredPort>,
    /// The ports that are not vectors, such as reals.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WiredPort {
    /// An interface gives a port for each member (`bus.valid`), and an array one for each element (`lanes[2]`).
    pub name: String,
    pub direction: Direction,
    /// The port itself, or the member of the interface that is connected.
    pub own: BitSlice,
    /// For an input, where its bits come from, lowest first. Bits that are calculated, tied off or shared with an
    /// earlier port stay at the last signal on their way. Empty if the design itself drives any of them.
    pub origins: Vec<BitSlice>,
}

/// Neighbouring bits of a signal, counted from 0 whatever its declared range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BitSlice {
    /// The signal's path, as SystemVerilog spells it.
    pub signal: String,
    pub signal_width: u32,
    /// The declared range of a plain vector. Any other type counts down to 0.
    pub range: (i64, i64),
    pub low: u32,
    pub width: u32,
    pub is_element: bool,
    /// Whether it is a variable with no continuous driver, which a process may write.
    pub is_writable: bool,
    pub is_in_interface: bool,
}

/// Selects the DUT among a testbench's instances. If neither field is given, it is chosen by its position or name.
#[derive(Clone, Copy, Debug, Default)]
pub struct DutChoice<'a> {
    pub instance: Option<&'a str>,
    pub module: Option<&'a str>,
}

/// An array's bits are numbered on from one element to the next.
type VarBit = (VarId, u32);

impl Wiring {
    /// Runs Verilator on the whole testbench.
    pub fn trace(sources: &Sources, wanted: DutChoice, progress: &Progress) -> Result<Wiring, DesignError> {
        verilator::with_tree(sources, progress, |tree, _| {
            let builder = DesignBuilder::declare_all(tree, Vec::new())?;
            let instance = choose(&builder, wanted).map_err(DesignError::NoInstance)?;
            Ok(WireTracer::new(&builder, instance).wiring())
        })
    }
}

fn choose(builder: &DesignBuilder, wanted: DutChoice) -> Result<usize, String> {
    let (path, module) = (|at: usize| &builder.instances[at].path, |at: usize| builder.instances[at].module);
    let below_top = |at: &usize| module(*at).kind() == "MODULE" && path(*at).contains('.');
    let all: Vec<_> = (0..builder.instances.len()).filter(below_top).collect();
    let among = |test: &dyn Fn(usize) -> bool| all.iter().copied().filter(|&at| test(at)).collect::<Vec<_>>();
    let outermost = among(&|at| path(at).matches('.').count() == 1);
    let found = match (wanted.instance, wanted.module) {
        (Some(name), _) => among(&|at| path_ends_with(path(at), &dotted_path(name))),
        (None, Some(name)) => among(&|at| module(at).module_name() == name),
        (None, None) if outermost.len() == 1 => outermost.clone(),
        (None, None) => among(&|at| path(at).rsplit('.').next().is_some_and(is_dut_name)),
    };
    let listed = |some: &[usize]| some.iter().take(8).map(|&at| path(at).as_str()).collect::<Vec<_>>().join(", ");
    match (found.as_slice(), wanted.instance.or(wanted.module)) {
        (&[only], _) => Ok(only),
        ([], _) if outermost.is_empty() => Err("the testbench instantiates no module".to_owned()),
        ([], Some(name)) => Err(format!("the testbench has no {name}; it holds {}", listed(&outermost))),
        ([], None) => Err(format!("name the design with --instance; the testbench holds {}", listed(&outermost))),
        (several, _) => Err(format!("name one of {} with --instance", listed(several))),
    }
}

struct WireTracer<'a, 'b> {
    builder: &'b DesignBuilder<'a>,
    tree: &'a Tree<'a>,
    instance: usize,
    /// Each bit with a continuous driver, and the one bit that it copies, if it does.
    drivers: FxHashMap<VarBit, Option<VarBit>>,
    written_by_design: FxHashSet<VarId>,
    claimed: FxHashSet<VarBit>,
}

impl<'a, 'b> WireTracer<'a, 'b> {
    fn new(builder: &'b DesignBuilder<'a>, instance: usize) -> Self {
        let (drivers, written_by_design, claimed) = Default::default();
        let mut tracer = WireTracer { builder, tree: builder.tree, instance, drivers, written_by_design, claimed };
        let inside = format!("{}.", builder.instances[instance].path);
        for item in &builder.items {
            if format!("{}.", item.scope).starts_with(&inside) {
                let written = builder.tree.references(item.node).into_iter().filter(|node| node.is_written());
                tracer
                    .written_by_design
                    .extend(written.filter_map(|node| builder.resolve(node, item.instance, &item.scope)));
            } else if let Some(child) = item.child {
                tracer.connect(item, child);
            } else {
                tracer.assign(item);
            }
        }
        tracer
    }

    fn connect(&mut self, item: &ModuleItem<'a>, child: usize) {
        for pin in item.node.list("pinsp") {
            let (Some(port), Some(outer)) = (self.builder.declared(child, pin.text("modVarp")), pin.child("exprp"))
            else {
                continue;
            };
            let (inner, outer_bits) = (self.bits_of(port), self.bits(outer, item));
            let outer_bits = self.aligned(outer_bits, outer, self.builder.declarations[port as usize]);
            match self.builder.design.var(port).port {
                Some(Direction::Output) => self.link(outer_bits, inner),
                _ => self.link(inner, outer_bits),
            }
        }
    }

    fn assign(&mut self, item: &ModuleItem<'a>) {
        let statements = match (item.node.kind(), item.node.text("keyword")) {
            ("ASSIGNW", _) => vec![item.node],
            (_, "cont_assign" | "always_comb") => item.node.subtree(),
            _ => return,
        };
        let is_conditional = statements.iter().any(|node| matches!(node.kind(), "IF" | "CASE" | "LOOP"));
        for node in statements.into_iter().filter(|node| matches!(node.kind(), "ASSIGNW" | "ASSIGN")) {
            let (Some(target), Some(value)) = (node.child("lhsp"), node.child("rhsp")) else { continue };
            let is_copy = !is_conditional && node.child("timingControlp").is_none();
            let from = if is_copy { self.aligned(self.bits(value, item), value, target) } else { Vec::new() };
            self.link(self.bits(target, item), from);
        }
    }

    fn link(&mut self, to: Vec<Option<VarBit>>, from: Vec<Option<VarBit>>) {
        for (index, bit) in to.iter().enumerate() {
            let copied = if from.len() == to.len() { from[index] } else { None };
            bit.map(|bit| self.drivers.entry(bit).and_modify(|several| *several = None).or_insert(copied));
        }
    }

    /// The `bits` of `node`, in the order of those of `other`.
    fn aligned(&self, bits: Vec<Option<VarBit>>, node: Node, other: Node) -> Vec<Option<VarBit>> {
        if !self.tree.run_opposite(node, other) {
            return bits;
        }
        bits.rchunks(self.shape(node).1.max(1) as usize).flatten().copied().collect()
    }

    /// The number of elements and the width of each. Both are 0 for a type that cannot be traced.
    fn shape(&self, node: Node) -> (u32, u32) {
        let (count, width) = match self.tree.shape(node) {
            VarShape::Bits(width) => (1, width),
            VarShape::Array { width, left, right } => (left.abs_diff(right) + 1, width),
            VarShape::Real | VarShape::Other => (0, 0),
        };
        if count.saturating_mul(width.into()) > MAX_BITS { (0, 0) } else { (count as u32, width) }
    }

    fn bits_of(&self, var: VarId) -> Vec<Option<VarBit>> {
        let (count, width) = self.shape(self.builder.declarations[var as usize]);
        (0..count * width).map(|bit| Some((var, bit))).collect()
    }

    /// The bits of an expression, lowest first. A computed bit is `None`.
    fn bits(&self, node: Node<'a>, item: &ModuleItem) -> Vec<Option<VarBit>> {
        let operand = |field| node.child(field).map(|operand| self.bits(operand, item)).unwrap_or_default();
        let constant = |field| node.child(field)?.number();
        let (count, width) = self.shape(node);
        let from = |low: Option<usize>| low.map(|low| operand("fromp").into_iter().skip(low).collect());
        let known = match node.kind() {
            "VARREF" | "VARXREF" => self.builder.resolve(node, item.instance, &item.scope).map(|var| self.bits_of(var)),
            "SEL" => from(constant("lsbp")),
            "ARRAYSEL" => from(constant("bitp").map(|index| index.saturating_mul(width as usize))),
            "CONCAT" => Some([operand("rhsp"), operand("lhsp")].concat()),
            "EXTEND" | "EXTENDS" => Some(operand("lhsp")),
            _ => None,
        };
        let mut bits: Vec<_> = known.unwrap_or_default();
        bits.resize((count * width) as usize, None);
        bits
    }

    fn wiring(mut self) -> Wiring {
        let (builder, root) = (self.builder, self.tree.root);
        let instance = &builder.instances[self.instance];
        let (mut ports, mut left_out) = (Vec::new(), Vec::new());
        for (name, var, direction) in self.declared_ports() {
            let declaration = builder.declarations[var as usize];
            let (_, width) = self.shape(declaration);
            if width == 0 {
                left_out.push(name);
                continue;
            }
            for (element, name) in (0..).zip(element_names(&name, self.tree.array_range(declaration))) {
                let bits: Vec<VarBit> = (element * width..(element + 1) * width).map(|bit| (var, bit)).collect();
                let origins = if direction == Direction::Input { self.origins(&bits) } else { None };
                let (own, origins) = (self.slice(bits[0], width), self.slices(&origins.unwrap_or_default()));
                ports.push(WiredPort { name, direction, own, origins });
            }
        }
        let precision = root.text("timeprecision").parse().ok().filter(|_| root.flag("timescaleSpecified"));
        let module = instance.module.module_name();
        Wiring { instance: instance.path.clone(), module, precision, ports, left_out }
    }

    fn declared_ports(&self) -> Vec<(String, VarId, Direction)> {
        let instance = &self.builder.instances[self.instance];
        let mut ports = Vec::new();
        for node in instance.module.list("stmtsp").filter(|node| node.kind() == "VAR") {
            let name = node.text("name");
            if let Some((var, way)) = self.builder.declared(self.instance, node.text("addr")).zip(direction(node)) {
                ports.push((name.to_owned(), var, way));
            } else if node.text("varType") == "IFACEREF" {
                ports.extend(
                    element_names(name, self.tree.array_range(node)).iter().flat_map(|name| self.members(node, name)),
                );
            }
        }
        ports
    }

    /// Without a modport, what the design writes is an output and all else an input.
    fn members(&self, port: Node<'a>, name: &str) -> Vec<(String, VarId, Direction)> {
        let path = format!("{}.{name}", self.builder.instances[self.instance].path);
        // An interface that the design holds itself stands for its own path.
        let Some(connected) = self.builder.interfaces.get(&path).filter(|&connected| *connected != path) else {
            return Vec::new();
        };
        let kind = self.tree.target(port, "dtypep").map(|kind| self.tree.target(kind, "refDTypep").unwrap_or(kind));
        let listed = |pointer, field| Some(self.tree.target(kind?, pointer)?.list(field));
        let members = listed("modportp", "varsp").or_else(|| listed("ifacep", "stmtsp")).into_iter().flatten();
        let signals = members.filter(|node| node.kind().ends_with("VARREF") || node.kind() == "VAR");
        let described = signals.filter(|node| node.text("varType") != "MODULETEMP").filter_map(|member| {
            let var = *self.builder.by_path.get(&format!("{connected}.{}", member.text("name")))?;
            let by_use = if self.written_by_design.contains(&var) { Direction::Output } else { Direction::Input };
            let way = direction(member).filter(|_| member.kind() != "VAR").unwrap_or(by_use);
            Some((format!("{name}.{}", member.text("name")), var, way))
        });
        described.collect()
    }

    fn origins(&mut self, port: &[VarBit]) -> Option<Vec<VarBit>> {
        let design = &self.builder.design;
        let inside = format!("{}.", self.builder.instances[self.instance].path);
        let mut origins = Vec::new();
        for &own in port {
            // The limit ends a loop of assignments.
            let way = std::iter::successors(Some(own), |bit| *self.drivers.get(bit)?).take(self.drivers.len() + 1);
            let origin = way.last().unwrap_or(own);
            let var = design.var(origin.0);
            let is_output = var.port != Some(Direction::Input) && var.path.starts_with(&inside);
            if is_output || self.written_by_design.contains(&origin.0) {
                return None;
            }
            origins.push(if self.claimed.insert(origin) { origin } else { own });
        }
        Some(origins)
    }

    fn slices(&self, bits: &[VarBit]) -> Vec<BitSlice> {
        let width = |var: VarId| self.shape(self.builder.declarations[var as usize]).1;
        let runs = bits.chunk_by(|low, high| *high == (low.0, low.1 + 1) && high.1 % width(high.0) != 0);
        runs.map(|run| self.slice(run[0], run.len() as u32)).collect()
    }

    fn slice(&self, (var, first): VarBit, width: u32) -> BitSlice {
        let declaration = self.builder.declarations[var as usize];
        let (_, signal_width) = self.shape(declaration);
        let (found, leaf) = (self.builder.design.var(var), declaration.text("name"));
        let scope = found.path.strip_suffix(leaf).unwrap_or_default().trim_end_matches('.');
        let mut signal = format!("{}.{}", spelled_path(scope), spelled(leaf));
        let is_element = self.tree.array_range(declaration).is_some();
        if is_element {
            signal += &format!("[{}]", found.first_element + i64::from(first / signal_width));
        }
        let is_driven =
            (0..signal_width).any(|bit| self.drivers.contains_key(&(var, first - first % signal_width + bit)));
        let is_variable = declaration.text("varType") == "VAR" && found.port != Some(Direction::Input);
        BitSlice {
            signal,
            signal_width,
            range: self.tree.vector_range(declaration).unwrap_or((i64::from(signal_width) - 1, 0)),
            low: first % signal_width,
            width,
            is_element,
            is_writable: is_variable && !is_driven,
            is_in_interface: self.builder.interfaces.contains_key(scope),
        }
    }
}

/// A dotted path of instances and blocks, as SystemVerilog spells it.
pub fn spelled_path(path: &str) -> String {
    let part = |part: &str| {
        array_element(part).map_or_else(|| spelled(part), |(name, index)| format!("{}[{index}]", spelled(name)))
    };
    path.split('.').map(part).collect::<Vec<_>>().join(".")
}

fn spelled(name: &str) -> String {
    crate::base::identifier::identifier(&name.replace(|c: char| !c.is_ascii_graphic(), "_"))
}
