//! Ports that are SystemVerilog interfaces. Each member is a port of the plan, such as `bus.valid`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::ports;
use crate::io::Progress;
use crate::replay::{Plan, PlanRtl, ReplayError};
use crate::rtl::{DutChoice, Sources, VarId, WiredPort, Wiring};
use crate::wave::Wave;

/// What a harness needs to make an interface for a port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InterfacePort {
    /// The name of the design's port.
    pub port: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<String>,
    /// The members that are the interface's own ports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<String>,
}

impl Plan {
    /// Adds the members of the instance's interface ports. `sources` are those of `rtl`.
    pub(crate) fn add_interfaces(
        &mut self,
        wave: &Wave,
        rtl: &mut PlanRtl,
        sources: &Sources,
        progress: &Progress,
    ) -> Result<(), ReplayError> {
        let (design, start) = (rtl.design, format!("{}.", rtl.path));
        let own = design.interfaces.iter().filter(|(path, connected)| path != connected);
        let own = own.filter_map(|(path, connected)| Some((path.strip_prefix(&start)?, connected)));
        let own: BTreeSet<_> = own.filter(|(port, _)| !port.contains('.')).collect();
        let Some(dut) = self.design.dut.as_deref().filter(|_| !own.is_empty()) else { return Ok(()) };
        let wiring = Wiring::trace(sources, DutChoice { instance: Some(rtl.path), module: None }, progress);
        let (wiring, scope) = (wiring.map_err(|cause| ReplayError::Plan(cause.to_string()))?, wave.scope(dut)?);
        let first_row = self.ports.len();
        for (port, connected) in own {
            if port.ends_with(']') {
                return Err(ReplayError::Plan(format!(
                    "port {port} belongs to an array of interfaces, which only a testbench can replay"
                )));
            }
            let inside = format!("{connected}.");
            let members =
                design.vars.iter().zip(0..).filter_map(|(var, id)| Some((var.path.strip_prefix(&inside)?, id)));
            let members: Vec<(&str, VarId)> = members.collect();
            let params = design.parameters_of(connected).map(|(name, value)| format!("{name}={value}")).collect();
            let kind = members.first().map(|&(_, var)| design.var(var).module.clone()).unwrap_or_default();
            let mut interface = InterfacePort { port: port.to_owned(), kind, params, pins: Vec::new() };
            for &(member, var) in &members {
                let name = format!("{port}.{member}");
                let is_listed = |wired: &&WiredPort| wired.name.split('[').next() == Some(&name) || wired.name == name;
                let Some(wired) = wiring.ports.iter().find(is_listed) else { continue };
                interface.pins.extend(design.var(var).port.map(|_| member.to_owned()));
                for mut row in ports::rows(&name, wired.direction, design.var(var).shape)? {
                    row.drive &= !design.var(var).is_set_by_owner;
                    self.ports.push(row);
                    rtl.vars.push(var);
                }
            }
            self.interfaces.push(interface);
        }
        let names: Vec<_> = self.ports[first_row..].iter().map(|port| port.name.as_str()).collect();
        for (signal, port) in wave.find_ports(scope, &names).into_iter().zip(&mut self.ports[first_row..]) {
            port.recorded = signal.map(|signal| wave.name(signal));
        }
        Ok(())
    }
}
