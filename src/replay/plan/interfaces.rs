//! Ports that are SystemVerilog interfaces. Each member is a port of the plan, such as `bus.valid`.

use serde::{Deserialize, Serialize};

use super::parameters;
use crate::replay::{Plan, PlanRtl, ReplayError};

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub type_params: Vec<String>,
    /// The members that are the interface's own ports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<String>,
}

impl Plan {
    /// Adds the members of the instance's interface ports.
    pub(super) fn add_interfaces(&mut self, rtl: &mut PlanRtl) -> Result<(), ReplayError> {
        let model = &rtl.binding.model().clone();
        self.left_out.extend(model.modport_expressions(rtl.instance));
        for port in model.body(rtl.instance).interface_ports.iter().map(|port| port.name.clone()) {
            if port.ends_with(']') {
                return Err(ReplayError::Plan(format!(
                    "port {port} belongs to an array of interfaces, which only a testbench can replay"
                )));
            }
            let Some((interface, members)) = model.interface_members(rtl.instance, &port) else {
                return Err(ReplayError::Plan(format!(
                    "port {port} takes any interface, so add the file that instantiates the design to the RTL"
                )));
            };
            let mut pins = Vec::new();
            for member in members {
                let var = model.var(member.variable);
                pins.extend(var.port.map(|_| var.name.clone()));
                let is_set_by_interface = model.is_written_within(member.variable, interface);
                self.add_rows(&member, rtl)?.iter_mut().for_each(|row| row.drive &= !is_set_by_interface);
            }
            let (params, type_params) = (parameters::values(model, interface), parameters::types(model, interface));
            let kind = model.body(interface).module.clone();
            self.interfaces.push(InterfacePort { port, kind, params, type_params, pins });
        }
        Ok(())
    }
}
