//! Follows each input of one instance up through ports, continuous assignments and interfaces, bit by bit, to where
//! its testbench drives it.

use rustc_hash::FxHashSet;

use super::eval::Part;
use super::model::{BodyKind, InstanceId, ProcessKind, TypeShape, VarKind, Variable};
use super::netlist::{Assignment, Netlist};
use super::ports::{PortSignal, index_at, split_indices};
use super::{DesignError, Model, Sources};
use crate::base::recording::tape::MAX_WIDTH;
use crate::base::time::{Time, Timescale};
use crate::io::Progress;
use crate::wave::{Direction, dotted_path, is_dut_name, path_ends_with};

/// Ends a loop of assignments.
const MAX_COPIES: usize = 256;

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

impl Wiring {
    /// Elaborates the whole testbench.
    pub fn trace(sources: &Sources, wanted: DutChoice, progress: &Progress) -> Result<Wiring, DesignError> {
        let model = &Model::load(&sources.job(), progress)?;
        let instance = choose(model, wanted).map_err(|problem| match model.errors.first() {
            Some(error) => {
                DesignError::NoInstance(format!("{problem}. Its first error is {}", model.error_text(error)))
            }
            None => DesignError::NoInstance(problem),
        })?;
        let (body, path) = (model.body(instance), model.path(instance));
        if body.kind == BodyKind::BlackBox {
            return Err(DesignError::NoInstance(format!("the sources lack {}, the module of {path}", body.module)));
        } else if let Some(error) = model.error_among_ports(instance) {
            return Err(DesignError::Rejected(model.error_text(error)));
        }
        let (mut signals, mut left_out) = (Vec::new(), model.modport_expressions(instance));
        for port in &body.interface_ports {
            match model.interface_members(instance, &port.name) {
                Some((_, members)) => signals.extend(members),
                None => left_out.push(port.name.clone()),
            }
        }
        signals.extend(model.plain_ports(instance));
        let inputs = signals.iter().filter(|port| port.direction == Direction::Input).map(|port| port.variable);
        let is_outside = |variable: Variable| !model.ancestry(variable.instance).any(|each| each == instance);
        let netlist = Netlist::feeding(model, inputs, is_outside, progress)?;
        let (mut tracer, mut ports) =
            (WireTracer { model, netlist, instance, claimed: FxHashSet::default() }, Vec::new());
        for signal in signals {
            match tracer.wired(&signal) {
                Some(wired) => ports.extend(wired),
                None => left_out.push(signal.name),
            }
        }
        let precision = model.precision_fs.and_then(|precision| Timescale::new(Time(precision.into())));
        Ok(Wiring { instance: path, module: body.module.clone(), precision, ports, left_out })
    }
}

fn choose(model: &Model, wanted: DutChoice) -> Result<InstanceId, String> {
    let is_module = |&at: &InstanceId| matches!(model.body(at).kind, BodyKind::Module | BodyKind::BlackBox);
    let all: Vec<_> = model.instances().filter(|&at| model.parent(at).is_some()).filter(is_module).collect();
    let among = |test: &dyn Fn(InstanceId) -> bool| all.iter().copied().filter(|&at| test(at)).collect::<Vec<_>>();
    let outermost = among(&|at| model.ancestry(at).count() == 2);
    let found = match (wanted.instance, wanted.module) {
        (Some(name), _) => among(&|at| path_ends_with(&model.path(at), &dotted_path(name))),
        (None, Some(name)) => among(&|at| model.body(at).module == name),
        (None, None) if outermost.len() == 1 => outermost.clone(),
        (None, None) => among(&|at| model.instantiation(at).name.rsplit('.').next().is_some_and(is_dut_name)),
    };
    let listed = |some: &[InstanceId]| some.iter().take(8).map(|&at| model.path(at)).collect::<Vec<_>>().join(", ");
    match (found.as_slice(), wanted.instance.or(wanted.module)) {
        (&[only], _) => Ok(only),
        ([], _) if outermost.is_empty() => Err("the testbench instantiates no module".to_owned()),
        ([], Some(name)) => Err(format!("the testbench has no {name}; it holds {}", listed(&outermost))),
        ([], None) => Err(format!("name the design with --instance; the testbench holds {}", listed(&outermost))),
        (several, _) => Err(format!("name one of {} with --instance", listed(several))),
    }
}

struct WireTracer<'a> {
    model: &'a Model,
    netlist: Netlist<'a>,
    instance: InstanceId,
    /// The single bits at which an earlier port is driven.
    claimed: FxHashSet<Part>,
}

impl WireTracer<'_> {
    /// A port for each element. It is `None` unless they are vectors.
    fn wired(&mut self, port: &PortSignal) -> Option<Vec<WiredPort>> {
        let elements = port.elements(self.model)?;
        let fits = elements[0].ty.is_packed() && elements[0].ty.width <= MAX_WIDTH.into();
        let wired = elements.into_iter().map(|element| {
            let origins = if port.direction == Direction::Input { self.origins(element.bits) } else { None };
            let (own, origins) = (self.slice(element.bits), origins.unwrap_or_default());
            WiredPort { name: element.name, direction: port.direction, own, origins }
        });
        fits.then(|| wired.collect())
    }

    /// The continuous assignments to `bits`. An inout's way out of its instance is not one.
    fn drivers(&self, bits: Part) -> impl Iterator<Item = &Assignment> {
        self.netlist.assignments_to(bits).filter(move |each| match self.model.process(each.process).kind {
            ProcessKind::Connection { direction: Direction::Inout, child } => {
                self.model.children(each.process.instance).nth(child as usize) == Some(bits.variable.instance)
            }
            ProcessKind::Continuous | ProcessKind::Connection { .. } | ProcessKind::Combinational => true,
            _ => false,
        })
    }

    fn origins(&mut self, port: Part) -> Option<Vec<BitSlice>> {
        let (model, mut runs) = (self.model, Vec::<Part>::new());
        for own in (0..port.width).map(|bit| port.inner(bit..bit + 1)) {
            let copied = |&bit: &Part| {
                let mut drivers = self.drivers(bit);
                let original = self.netlist.copied_by(drivers.next().filter(|_| drivers.next().is_none())?, bit)?;
                (model.var(original.variable).kind != VarKind::Local).then_some(original)
            };
            let origin = std::iter::successors(Some(own), copied).take(MAX_COPIES).last().unwrap_or(own);
            if runs.last().is_none_or(|run| run.variable != origin.variable) {
                let is_inside = model.ancestry(origin.variable.instance).any(|each| each == self.instance);
                let is_output = is_inside && model.var(origin.variable).port != Some(Direction::Input);
                if is_output || model.is_written_within(origin.variable, self.instance) {
                    return None;
                }
            }
            let bit = if self.claimed.insert(origin) { origin } else { own };
            match runs.last_mut() {
                Some(run)
                    if (run.variable, run.end()) == (bit.variable, bit.low)
                        && self.vector_around(bit).1.low < bit.low =>
                {
                    run.width += 1
                }
                _ => runs.push(bit),
            }
        }
        Some(runs.into_iter().map(|run| self.slice(run)).collect())
    }

    /// The packed value that holds the lowest of `bits`: the selects that lead to it, its bits and its declared range.
    fn vector_around(&self, bits: Part) -> (String, Part, (i64, i64)) {
        let (model, mut selects, mut low) = (self.model, String::new(), 0);
        let mut ty = model.type_of(bits.variable);
        loop {
            match &ty.shape {
                &TypeShape::Array { element, left, right, is_packed: false } => {
                    ty = model.ty(element);
                    let position = (bits.low - low) / ty.width;
                    selects += &format!("[{}]", index_at(left, right, position));
                    low += position * ty.width;
                }
                TypeShape::Struct { fields, is_packed: false }
                    if let Some(field) = fields.iter().find(|field| low + field.low <= bits.low) =>
                {
                    selects += &format!(".{}", spelled(&field.name));
                    (ty, low) = (model.ty(field.ty), low + field.low);
                }
                _ => break,
            }
        }
        let range = match ty.shape {
            TypeShape::Array { element, left, right, .. } if model.ty(element).width == 1 => {
                (left.into(), right.into())
            }
            _ => (ty.width as i64 - 1, 0),
        };
        (selects, Part { low, width: ty.width, ..bits }, range)
    }

    fn slice(&self, bits: Part) -> BitSlice {
        let (model, (selects, vector, range)) = (self.model, self.vector_around(bits));
        let (var, owner) = (model.var(bits.variable), model.body(bits.variable.instance).kind);
        // Only an escaped name can give a port a dot.
        let (blocks, leaf) = var.name.rsplit_once('.').filter(|_| var.port.is_none()).unwrap_or(("", &var.name));
        let scope = match (owner, model.path(bits.variable.instance)) {
            (BodyKind::Package, name) if name == "$unit" => "$unit::".to_owned(),
            (BodyKind::Package, name) => spelled(&name) + "::",
            (_, path) if blocks.is_empty() => spelled_path(&path) + ".",
            (_, path) => spelled_path(&format!("{path}.{blocks}")) + ".",
        };
        let is_variable = var.kind == VarKind::Variable && var.port != Some(Direction::Input);
        BitSlice {
            signal: scope + &spelled(leaf) + &selects,
            signal_width: vector.width as u32,
            range,
            low: (bits.low - vector.low) as u32,
            width: bits.width as u32,
            is_element: !selects.is_empty(),
            is_writable: is_variable && self.drivers(vector).next().is_none(),
            is_in_interface: owner == BodyKind::Interface,
        }
    }
}

/// A dotted path of instances and blocks, as SystemVerilog spells it.
pub fn spelled_path(path: &str) -> String {
    let part = |part: &str| {
        let (name, indices) = split_indices(part);
        spelled(name) + indices
    };
    path.split('.').map(part).collect::<Vec<_>>().join(".")
}

fn spelled(name: &str) -> String {
    crate::base::identifier::identifier(&name.replace(|c: char| !c.is_ascii_graphic(), "_"))
}
