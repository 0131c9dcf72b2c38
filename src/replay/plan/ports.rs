//! Finds the design's instance in a recording and lists its ports: from the RTL, or else from the waveform alone.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::io::Progress;
use crate::replay::limits::MAX_ELEMENTS;
use crate::replay::{MatchedBy, Plan, Port, ReplayError};
use crate::rtl::{self, Design, DesignOptions, VarId, VarShape};
use crate::wave::{
    Direction, InstanceNames, NetId, ScopeId, SignalId, Wave, is_clock_name, is_reset_name, outwards, split_path,
};

const MAX_WRAPPERS: usize = 3;

/// The elaborated design, and the variable of each of a plan's ports.
pub struct PlanRtl<'a> {
    pub design: &'a Design,
    /// The path of the instance in the RTL.
    pub path: &'a str,
    pub vars: Vec<VarId>,
}

impl Plan {
    /// The instance that fits `wave` best, with the parameters that the RTL gives it.
    pub(crate) fn from_rtl<'a>(
        wave: &Wave,
        options: &DesignOptions,
        design: &'a Design,
    ) -> Result<(Plan, PlanRtl<'a>), ReplayError> {
        let within = options.dut.as_deref().map(|dut| wave.scope(dut)).transpose()?;
        let instances = instances(design);
        let Some((best, scope)) = fit(wave, design, &instances, within, options)? else {
            let place = options.dut.as_deref().unwrap_or("any scope of the recording");
            return Err(ReplayError::Plan(format!("no port of the design is in {place}; check --module and --dut")));
        };
        let ((path, own_vars), members) = (&instances[best], wave.members(scope));
        let (mut ports, mut vars) = (Vec::new(), Vec::new());
        for &var in own_vars {
            let Some(direction) = design.var(var).port else { continue };
            for mut port in rows(own_name(design, path, var), direction, design.var(var).shape)? {
                port.recorded = members.get(port.name.as_str()).map(|&signal| wave.name(signal));
                ports.push(port);
                vars.push(var);
            }
        }
        let mut options = options.clone();
        options.module = Some(design.var(own_vars[0]).module.clone());
        options.dut = Some(wave.hierarchy().scope_path(scope));
        let rtl = PlanRtl { design, path, vars };
        if path.contains('.') {
            options.params = design.parameters_of(path).map(|(name, value)| format!("{name}={value}")).collect();
        }
        Ok((Plan::new(wave.path().to_owned(), options, ports), rtl))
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

/// The name of `var` within `instance`, which declares it.
fn own_name<'a>(design: &'a Design, instance: &str, var: VarId) -> &'a str {
    design.var(var).path.get(instance.len() + 1..).unwrap_or_default()
}

/// The path of an instance, and the variables that it declares.
type RtlInstance<'a> = (&'a str, Vec<VarId>);

/// The outermost instance whose inputs the recording has, since RTL often comes with wrappers that were not used.
/// With a scope named, any instance can be the one.
fn fit(
    wave: &Wave,
    design: &Design,
    instances: &[RtlInstance],
    within: Option<ScopeId>,
    options: &DesignOptions,
) -> Result<Option<(usize, ScopeId)>, ReplayError> {
    let mut tiers = BTreeMap::<usize, Vec<usize>>::new();
    for (index, (path, vars)) in instances.iter().enumerate() {
        if options.module.as_ref().is_none_or(|module| *module == design.var(vars[0]).module) {
            tiers.entry(if within.is_some() { 0 } else { path.matches('.').count() }).or_default().push(index);
        }
    }
    let mut first = None;
    for tier in tiers.values().take(MAX_WRAPPERS) {
        let name = |index: usize, var: VarId| own_name(design, instances[index].0, var);
        let names = |index: usize| instances[index].1.iter().map(|&var| name(index, var)).collect();
        let patterns: Vec<_> =
            tier.iter().map(|&index| InstanceNames { path: instances[index].0, names: names(index) }).collect();
        let Some((best, scope)) = wave.fit_instance(&patterns, within)? else { continue };
        let members = wave.members(scope);
        let is_plain_input =
            |var: &rtl::Var| var.port == Some(Direction::Input) && matches!(var.shape, VarShape::Bits(_));
        let mut inputs = instances[tier[best]].1.iter().filter(|&&var| is_plain_input(design.var(var)));
        // A block inside the design fits too, but must not be chosen just because the recording lacks an input of the
        // design.
        let is_instead = |(_, outer)| outer == scope;
        if first.is_none_or(is_instead) && inputs.all(|&var| members.contains_key(name(tier[best], var))) {
            return Ok(Some((tier[best], scope)));
        }
        first = first.or(Some((tier[best], scope)));
    }
    Ok(first)
}

/// The instances of modules that have ports.
fn instances(design: &Design) -> Vec<RtlInstance<'_>> {
    let mut owners = BTreeMap::<&str, Vec<VarId>>::new();
    for (var, id) in design.vars.iter().zip(0..) {
        owners.entry(split_path(&var.path).0).or_default().push(id);
    }
    adopt_dotted_ports(design, &mut owners);
    let (own, ports): (Vec<_>, Vec<_>) = design.interfaces.iter().partition(|(path, connected)| path == connected);
    for (interface, _) in own {
        owners.remove(interface.as_str());
    }
    let users: FxHashSet<_> = ports.iter().filter_map(|(port, _)| Some(port.rsplit_once('.')?.0)).collect();
    let has_ports =
        |(path, vars): &RtlInstance| users.contains(path) || vars.iter().any(|&var| design.var(var).port.is_some());
    owners.into_iter().filter(has_ports).collect()
}

/// Going by its path, a port with the escaped name `\bus.valid ` belongs to an instance `bus` of the same module as its
/// owner. This moves it to the owner. A module that really instantiates itself has the same ports in both.
fn adopt_dotted_ports<'a>(design: &'a Design, owners: &mut BTreeMap<&'a str, Vec<VarId>>) {
    let ports =
        |vars: &[VarId]| Vec::from_iter(vars.iter().map(|&var| design.var(var)).filter(|var| var.port.is_some()));
    let leaves = |ports: &[&'a rtl::Var]| Vec::from_iter(ports.iter().map(|var| var.path.rsplit('.').next()));
    let owner = |(&path, vars): (&&'a str, &Vec<VarId>)| {
        let own = ports(vars);
        let module = &own.first()?.module;
        let mut with_ports = outwards(path).skip(1).filter_map(|outer| Some((outer, ports(owners.get(outer)?))));
        let (outer, theirs) = with_ports.find(|(_, theirs)| !theirs.is_empty())?;
        (theirs[0].module == *module && leaves(&theirs) != leaves(&own)).then_some((path, outer))
    };
    // The innermost go first, so that each port ends up with the real instance.
    for (path, outer) in Vec::from_iter(owners.iter().filter_map(owner)).into_iter().rev() {
        let vars = owners.remove(path).unwrap_or_default();
        owners.entry(outer).or_default().extend(vars);
    }
}

/// A row for a port, or one for each element of an array.
pub fn rows(name: &str, direction: Direction, shape: VarShape) -> Result<Vec<Port>, ReplayError> {
    let port = |name: String, width| Port::new(name, direction, width, MatchedBy::Rtl);
    Ok(match shape {
        VarShape::Bits(width) => {
            vec![Port { escaped: rtl::array_element(name).is_some(), ..port(name.to_owned(), width) }]
        }
        VarShape::Real => vec![Port { real: true, ..port(name.to_owned(), u64::BITS) }],
        VarShape::Array { width, left, right } if left.abs_diff(right) < MAX_ELEMENTS => {
            let indices = (0..=left.abs_diff(right) as i64).map(|step| left + step * (right - left).signum());
            indices.map(|index| port(format!("{name}[{index}]"), width)).collect()
        }
        VarShape::Array { .. } | VarShape::Other => {
            return Err(ReplayError::Plan(format!(
                "port {name} cannot be replayed: only vectors, reals and arrays of up to {MAX_ELEMENTS} vectors can"
            )));
        }
    })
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
