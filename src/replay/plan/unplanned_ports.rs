//! Finds the ports that a plan has no row for, so that a replay which never looks at them is not called equivalent.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::ports;
use crate::base::recording::notes::RecorderNote;
use crate::io::Progress;
use crate::replay::{MatchedBy, Plan, PlanRtl, Port, ReplayError};
use crate::rtl::model::VarKind;
use crate::rtl::{DesignError, Model, Sources};
use crate::wave::{Direction, ScopeId, SignalId, Wave};

/// How the entry of [`Plan::left_out`] starts that stands for ports which could not be read.
const HIDDEN_PORTS: &str = "(any port that this error hides: ";

impl Plan {
    fn instance_in(&self, wave: &Wave) -> Option<ScopeId> {
        wave.scope(self.design.dut.as_deref()?).ok()
    }

    /// The ports that the recording itself declares, and the plan does not have. An output that has become an input is
    /// one of them, since the replay would supply the values that the design should make.
    pub(crate) fn declared_but_unplanned(&self, wave: &Wave, progress: &Progress) -> Result<Vec<String>, ReplayError> {
        let mut names = unrecordable(wave);
        let Some(scope) = self.instance_in(wave) else { return Ok(names) };
        let (directions, instance) = (wave.directions(progress)?, format!("{}.", wave.hierarchy().scope_path(scope)));
        // A dvlens recording holds only ports, and the members of an interface are in a scope of their own.
        let has_only_ports = wave.writer().is_some_and(|writer| writer.starts_with("dvlens in "));
        let is_port = |&signal: &SignalId| {
            directions[signal.0 as usize].is_some() && (has_only_ports || wave.hierarchy().scope_of(signal) == scope)
        };
        let names_of =
            |port: &Port| Vec::from_iter(port.member_names().chain(port.recorded.clone()).chain([port.name.clone()]));
        let planned: FxHashSet<_> = self.ports.iter().flat_map(names_of).collect();
        let inputs = self.ports.iter().filter(|port| port.direction == Direction::Input);
        let inputs: FxHashSet<_> = inputs.map(|port| &port.name).collect();
        for signal in wave.signals().filter(is_port) {
            let path = wave.name(signal);
            let name = path.strip_prefix(&instance).unwrap_or(&path).to_owned();
            let is_reversed = directions[signal.0 as usize] == Some(Direction::Output) && inputs.contains(&name);
            names.extend((is_reversed || !planned.contains(&path) && !planned.contains(&name)).then_some(name));
        }
        if wave.is_from_icarus() && directions.iter().all(Option::is_none) {
            // Icarus's VCD has no directions, but declares every input as a wire.
            let members = wave.members(scope);
            let was_assigned = |&signal: &SignalId| wave.hierarchy().is_variable(signal) && wave.width(signal) > 0;
            let reversed = self.ports.iter().filter(|port| {
                port.direction == Direction::Input && members.get(port.name.as_str()).is_some_and(was_assigned)
            });
            names.extend(reversed.filter(|port| port.element().is_none()).map(|port| port.name.clone()));
        }
        Ok(names)
    }

    /// If the recording declares no directions, this leaves out the signals that look like ports but are not in the
    /// RTL.
    pub(crate) fn note_removed_ports(
        &mut self,
        wave: &Wave,
        rtl: &PlanRtl,
        progress: &Progress,
    ) -> Result<(), ReplayError> {
        let Some(scope) = self.instance_in(wave) else { return Ok(()) };
        if wave.directions(progress)?.iter().any(Option::is_some) {
            return Ok(());
        }
        let (members, vars) = (wave.members(scope), rtl.model().contents(rtl.instance).vars.iter());
        let declared = vars.filter(|var| var.is_declared_here() && var.kind != VarKind::LocalParameter);
        let declared: FxHashSet<_> = declared.map(|var| var.name.as_str()).collect();
        let (mut removed, connected) = (ports::guessed(wave, scope), self.connected_but_unplanned(wave, scope));
        removed.retain(|port| {
            let is_connected = members.get(port.name.as_str()).is_some_and(|signal| connected.contains(signal));
            self.left_out.extend(is_connected.then(|| port.name.clone()));
            !is_connected && !declared.contains(port.name.as_str()) && !declared.contains(declared_name(port))
        });
        let signals: Vec<_> = removed.iter().filter_map(|port| members.get(port.name.as_str()).copied()).collect();
        // A parameter may have been removed too, and Verilator dumps one as a net that never changes.
        let may_be_parameter = |signal| wave.hierarchy().is_variable(signal) || wave.is_from_verilator();
        let changing = changing(wave, &signals, progress)?;
        for (port, signal) in removed.into_iter().zip(signals) {
            self.left_out.extend((changing.contains(&signal) || !may_be_parameter(signal)).then_some(port.name));
        }
        Ok(())
    }

    /// The signals of `scope` that share a net with the scope around it, where no port of the plan has that net.
    /// Icarus shares one only through a port. Verilator also does for a copy, such as `wire state = dut.state`.
    fn connected_but_unplanned(&self, wave: &Wave, scope: ScopeId) -> FxHashSet<SignalId> {
        if !wave.is_from_icarus() {
            return FxHashSet::default();
        }
        let hierarchy = wave.hierarchy();
        let nets = |signal| hierarchy.parts(signal).iter().copied();
        let outside: FxHashSet<_> =
            wave.declared_in(hierarchy.scopes()[scope as usize].parent).flat_map(nets).collect();
        let planned: FxHashSet<_> = self.signals(wave).into_iter().flatten().flat_map(nets).collect();
        let is_connected = |net| scope != 0 && outside.contains(&net) && !planned.contains(&net);
        wave.declared_in(scope).filter(|&signal| nets(signal).any(is_connected)).collect()
    }

    /// Makes an output of each left-out signal of the instance. Only a check can use such a plan, because a harness
    /// cannot connect a signal that is not a port.
    pub(crate) fn compare_left_out(&mut self, wave: &Wave) {
        let members = self.instance_in(wave).map(|scope| wave.members(scope)).unwrap_or_default();
        for name in std::mem::take(&mut self.left_out) {
            match members.get(name.as_str()) {
                Some(&signal) => self.ports.push(Port::of_signal(wave, signal, Direction::Output, MatchedBy::Guess)),
                None => self.left_out.push(name),
            }
        }
    }

    /// Leaves out each of `design_ports` that has no row. For a guessed plan, they also decide which signals are ports.
    pub(crate) fn note_design_ports(&mut self, design_ports: &[String]) {
        if self.ports.iter().any(|port| port.matched == MatchedBy::Guess) {
            self.left_out.clear();
        }
        self.left_out.retain(|name| !name.starts_with(HIDDEN_PORTS));
        let rows = self.ports.iter().flat_map(|port| [port.name.as_str(), declared_name(port)]);
        let others = self.interfaces.iter().map(|interface| &interface.port).chain(&self.left_out);
        let known: FxHashSet<_> = rows.chain(others.map(String::as_str)).collect();
        let new: Vec<_> = design_ports.iter().filter(|name| !known.contains(name.as_str())).cloned().collect();
        self.left_out.extend(new);
    }
}

/// The port's name, or its array's name if it is an element.
fn declared_name(port: &Port) -> &str {
    port.name.split('[').next().unwrap_or(&port.name)
}

/// The ports that the recorder of `wave` had to leave out.
pub fn unrecordable(wave: &Wave) -> Vec<String> {
    let left_out = |note: &RecorderNote| if let RecorderNote::LeftOut(port) = note { Some(port.clone()) } else { None };
    wave.recorder_notes().iter().filter_map(left_out).collect()
}

/// The members of `signals` that ever change.
fn changing(wave: &Wave, signals: &[SignalId], progress: &Progress) -> Result<Vec<SignalId>, ReplayError> {
    let (mut constant, mut is_first) = (signals.to_vec(), true);
    if !signals.is_empty() {
        wave.each_step(signals, progress, |step| {
            if !std::mem::take(&mut is_first) {
                constant.retain(|&signal| !wave.hierarchy().parts(signal).iter().any(|net| step.touched.contains(net)));
            }
            if constant.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
    }
    Ok(signals.iter().copied().filter(|signal| !constant.contains(signal)).collect())
}

/// The ports of the instance `dut`, which a compiled Icarus program lists after the line of that scope.
pub fn ports_in_icarus_program(program: &Path) -> Option<Vec<String>> {
    let lines = BufReader::new(File::open(program).ok()?).split(b'\n').map_while(Result::ok);
    let mut lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    lines.find(|line| line.contains(r#" .scope module, "dut" "#))?;
    let name = |line: String| {
        let quoted = line.trim().strip_prefix(".port_info ")?.split_once('"')?.1;
        Some(quoted.strip_suffix("\";")?.replace("\\\\", "\\"))
    };
    Some(lines.take_while(|line| line.starts_with(' ')).filter_map(name).collect())
}

/// The ports of the plan's module as Verilator sees them. If an error may hide some, a stand-in for those is added, so
/// that the replay is not called equivalent.
pub fn ports_in_rtl(plan: &Plan, progress: &Progress) -> Result<Vec<String>, ReplayError> {
    let mut sources = Sources::gather(&plan.design)?;
    sources.define("VERILATOR");
    let hidden = |cause: String| format!("{HIDDEN_PORTS}{cause})");
    let model = match Model::load(&sources.job(), progress) {
        Ok(model) => model,
        Err(DesignError::Cancelled(cancelled)) => return Err(cancelled.into()),
        Err(cause) => return Ok(vec![hidden(cause.to_string())]),
    };
    let mut names = Vec::new();
    for top in model.tops() {
        names.extend(model.plain_ports(top).into_iter().map(|port| port.name));
        names.extend(model.error_among_ports(top).map(|error| hidden(model.error_text(error))));
    }
    Ok(names)
}
