//! Lists the ports of the design's instance: from the RTL, or else from the waveform alone.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::io::Progress;
use crate::replay::limits::MAX_ELEMENTS;
use crate::replay::{MatchedBy, Plan, PlanRtl, Port, ReplayError};
use crate::rtl::eval::Part;
use crate::rtl::model::TypeShape;
use crate::rtl::ports::{PortSignal, split_indices};
use crate::rtl::{Binding, DesignOptions};
use crate::wave::{Direction, NetId, ScopeId, SignalId, Wave, is_clock_name, is_reset_name};

impl Plan {
    /// The ports of the instance, with the parameters that the RTL gives it.
    pub(crate) fn from_rtl(wave: &Wave, options: &DesignOptions, rtl: &mut PlanRtl) -> Result<Plan, ReplayError> {
        let (model, instance) = (rtl.binding.model().clone(), rtl.instance);
        let (module, dut) = (Some(model.body(instance).module.clone()), Some(wave.hierarchy().scope_path(rtl.scope)));
        let mut plan = Plan::new(wave.path().to_owned(), DesignOptions { module, dut, ..options.clone() }, Vec::new());
        if model.parent(instance).is_some() {
            plan.design.params = super::parameters::values(&model, instance);
            plan.type_params = super::parameters::types(&model, instance);
        } else {
            plan.design.params.clone_from(&rtl.top_params);
        }
        for port in model.plain_ports(instance) {
            plan.add_rows(&port, rtl)?;
        }
        plan.add_interfaces(rtl)?;
        let names: Vec<_> = plan.ports.iter().map(|port| port.name.as_str()).collect();
        for ((named, port), &bits) in wave.find_ports(rtl.scope, &names).into_iter().zip(&mut plan.ports).zip(&rtl.bits)
        {
            // A signal with the port's name counts even if its width is wrong, since that must be reported.
            port.record_from(wave, &named.map_or_else(|| holders(&rtl.binding, bits), |signal| vec![signal]));
        }
        Ok(plan)
    }

    /// Adds a row for a port, or one for each element of an array.
    pub(super) fn add_rows(&mut self, port: &PortSignal, rtl: &mut PlanRtl) -> Result<&mut [Port], ReplayError> {
        let (first, name) = (self.ports.len(), &port.name);
        let elements = port.elements(rtl.binding.model());
        let Some(elements) = elements
            .filter(|all| all[0].ty.is_packed() || matches!(all[0].ty.shape, TypeShape::Real) && all[0].name == *name)
        else {
            return Err(ReplayError::Plan(format!(
                "port {name} cannot be replayed: only packed types, reals and arrays of up to {MAX_ELEMENTS} packed elements can"
            )));
        };
        for element in elements {
            let escaped = element.name == *name && !split_indices(name).1.is_empty();
            let width = element.bits.width.try_into().unwrap_or(u32::MAX);
            let row = Port::new(element.name, port.direction, width, MatchedBy::Rtl);
            self.ports.push(Port { escaped, real: !element.ty.is_packed(), ..row });
            rtl.bits.push(element.bits);
        }
        Ok(&mut self.ports[first..])
    }

    /// The ports that the waveform declares, or else those that names and shared nets suggest.
    pub(crate) fn from_waveform(
        wave: &Wave,
        options: &DesignOptions,
        progress: &Progress,
    ) -> Result<Plan, ReplayError> {
        let (hierarchy, directions) = (wave.hierarchy(), wave.directions(progress)?);
        let scope = match &options.dut {
            Some(dut) => wave.scope(dut)?,
            None => wave.likeliest_dut(&directions),
        };
        let own: Vec<_> = wave.declared_in(scope).collect();
        let declared = |&signal: &SignalId| {
            Some(Port::of_signal(wave, signal, directions[signal.0 as usize]?, MatchedBy::Waveform))
        };
        let mut ports: Vec<_> = own.iter().filter_map(declared).collect();
        let mut left_out = Vec::new();
        if ports.is_empty() {
            ports = guessed(wave, scope);
            // A port that is unconnected, or connected under another name, looks like any signal inside.
            let taken: FxHashSet<_> = ports.iter().map(|port| port.name.as_str()).collect();
            let vectors = own.iter().filter(|&&signal| wave.width(signal) > 0);
            let names = vectors.map(|&signal| hierarchy.leaf(signal));
            left_out.extend(names.filter(|name| !taken.contains(name)).map(str::to_owned));
        }
        let options = DesignOptions { dut: Some(hierarchy.scope_path(scope)), ..options.clone() };
        let mut plan = Plan::new(wave.path().to_owned(), options, ports);
        plan.left_out = left_out;
        Ok(plan)
    }
}

/// The signals that together hold exactly `bits`, highest first. It is empty if there are none such.
fn holders(binding: &Binding, bits: Part) -> Vec<SignalId> {
    let pieces = binding.pieces(bits.variable);
    let pieces = &pieces[pieces.partition_point(|piece| piece.low < bits.low)..];
    let pieces = &pieces[..pieces.partition_point(|piece| piece.low + piece.width <= bits.end())];
    let is_whole = pieces.iter().map(|piece| piece.width).sum::<u64>() == bits.width;
    pieces.iter().rev().filter(|_| is_whole).map(|piece| piece.signal).collect()
}

impl Port {
    /// `signals` hold its bits, highest first.
    fn record_from(&mut self, wave: &Wave, signals: &[SignalId]) {
        let names: Vec<_> = signals.iter().map(|&signal| wave.name(signal)).collect();
        self.recorded = names.first().cloned();
        if let [first, _, ..] = &names[..] {
            let ends = first.rmatch_indices(['.', '[']).map(|(end, _)| end);
            let shared =
                ends.into_iter().find(|&end| names.iter().all(|name| name.starts_with(&first[..=end]))).unwrap_or(0);
            self.recorded = Some(first[..shared].to_owned());
            self.members = names.iter().map(|name| name[shared..].to_owned()).collect();
        }
    }
}

/// What the other names of a net show about its direction.
#[derive(Default)]
struct NetUses {
    is_outside: bool,
    is_assigned_outside: bool,
    is_assigned_inside: bool,
}

/// The signals of `scope` that look like ports.
pub fn guessed(wave: &Wave, scope: ScopeId) -> Vec<Port> {
    let (hierarchy, scopes) = (wave.hierarchy(), wave.hierarchy().scopes());
    let own: Vec<_> = wave.declared_in(scope).collect();
    let is_inside = hierarchy.scopes_within(scope);
    let net = |signal: SignalId| hierarchy.parts(signal).first().copied().unwrap_or(NetId::MAX);
    let mut nets: FxHashMap<_, _> = own.iter().map(|&signal| (net(signal), NetUses::default())).collect();
    let (mut has_outside, mut has_variables) = (false, false);
    for signal in wave.signals() {
        let (is_inside, is_variable) = (is_inside[hierarchy.scope_of(signal) as usize], hierarchy.is_variable(signal));
        (has_outside, has_variables) = (has_outside || !is_inside, has_variables || is_variable);
        if let Some(seen) = nets.get_mut(&net(signal)) {
            seen.is_outside |= !is_inside;
            seen.is_assigned_outside |= is_variable && !is_inside;
            seen.is_assigned_inside |= is_variable && is_inside;
        }
    }
    let around = wave.members(scopes[scope as usize].parent);
    let guess = |&signal: &SignalId| {
        let (leaf, seen) = (hierarchy.leaf(signal), &nets[&net(signal)]);
        let namesake = around.get(leaf).filter(|_| scope != 0);
        let by_name = direction_by_name(leaf);
        // Not every port shares its net. Only one of two connected signals is a variable, while both are for a
        // parameter.
        let is_connected =
            namesake.is_some_and(|&other| !(hierarchy.is_variable(other) && hierarchy.is_variable(signal)));
        let is_port = seen.is_outside || is_connected || by_name.is_some() || !has_outside;
        if !is_port {
            return None;
        }
        let by_name = by_name.or((is_clock_name(leaf) || is_reset_name(leaf)).then_some(Direction::Input));
        let is_set_outside = seen.is_assigned_outside || namesake.is_some_and(|&other| hierarchy.is_variable(other));
        let direction = match by_name {
            _ if seen.is_assigned_inside => Direction::Output,
            Some(direction) => direction,
            None if is_set_outside && has_variables => Direction::Input,
            // Driving an output could hide a bug, and leaving out an input cannot.
            None => Direction::Output,
        };
        Some(Port::of_signal(wave, signal, direction, MatchedBy::Guess))
    };
    own.iter().filter_map(guess).collect()
}

fn direction_by_name(leaf: &str) -> Option<Direction> {
    let lower = leaf.to_ascii_lowercase();
    let (first, last) = (lower.split('_').next()?, lower.rsplit('_').next()?);
    let meaning = |word| match word {
        "i" | "ni" | "in" => Some(Direction::Input),
        "o" | "no" | "out" => Some(Direction::Output),
        "io" => Some(Direction::Inout),
        _ => None,
    };
    meaning(last).or(meaning(first).filter(|_| first.len() == 1))
}
