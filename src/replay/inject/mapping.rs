//! Maps a recording onto a testbench, through the ports of the design that both share.

use rustc_hash::FxHashMap;

use crate::base::recording::bench;
use crate::io::Progress;
use crate::replay::{MatchedBy, Plan, Port, ReplayError};
use crate::rtl::DesignOptions;
use crate::wave::{InstanceNames, ScopeId, SignalId, Wave};

/// A plan for the scope of `wave` that has these `ports`, with the ports that `wave` declares there. Pass it to [`fit`]
/// next.
pub fn plan_for(
    wave: &Wave,
    instance: &str,
    ports: &[bench::RecordedPort],
    dut: Option<&str>,
    progress: &Progress,
) -> Result<Plan, ReplayError> {
    let scope = dut.map_or_else(|| scope_with(wave, instance, ports), |dut| Ok(wave.scope(dut)?))?;
    let directions = wave.directions(progress)?;
    let declared =
        |signal: SignalId| Some(Port::of_signal(wave, signal, directions[signal.0 as usize]?, MatchedBy::Waveform));
    let design = DesignOptions { dut: Some(wave.hierarchy().scope_path(scope)), ..DesignOptions::default() };
    Ok(Plan::new(wave.path().to_owned(), design, wave.declared_in(scope).filter_map(declared).collect()))
}

fn scope_with(wave: &Wave, instance: &str, ports: &[bench::RecordedPort]) -> Result<ScopeId, ReplayError> {
    let pattern = InstanceNames { path: instance, names: ports.iter().map(|port| port.name.as_str()).collect() };
    let around_interface = || {
        let (interface, _) = ports.iter().find_map(|port| port.name.split_once('.'))?;
        Some(wave.hierarchy().scopes()[wave.scope(interface).ok()? as usize].parent)
    };
    let found = wave.fit_instance(&[pattern], None)?.map(|(_, scope)| scope).or_else(around_interface);
    found.ok_or_else(|| ReplayError::Plan(format!("{} has no port of {instance}", wave.path().display())))
}

/// Gives `plan` a row for each of the testbench's `ports`, with that port's direction, width and target. A row for a
/// port that the testbench lacks is kept undriven, so that the check reports it as missing. Returns a note if the plan
/// had other targets.
pub fn fit(plan: &mut Plan, wave: &Wave, ports: &[bench::RecordedPort]) -> Option<String> {
    let rows: FxHashMap<_, _> = plan.ports.iter().enumerate().map(|(row, port)| (port.name.clone(), row)).collect();
    let scope = plan.design.dut.as_deref().and_then(|dut| wave.scope(dut).ok());
    let names: Vec<_> = ports.iter().map(|port| port.name.as_str()).collect();
    let recorded = scope.map_or(vec![None; ports.len()], |scope| wave.find_ports(scope, &names));
    let mut moved = None;
    let mut is_shared = vec![false; plan.ports.len()];
    for (own, recorded) in ports.iter().zip(recorded) {
        let fresh = Port::new(own.name.clone(), own.direction, own.width, MatchedBy::Rtl);
        let row = rows.get(&own.name).copied().unwrap_or_else(|| {
            plan.ports.push(Port { recorded: recorded.map(|signal| wave.name(signal)), ..fresh.clone() });
            is_shared.push(false);
            plan.ports.len() - 1
        });
        let port = &mut plan.ports[row];
        if port.direction != own.direction {
            port.drive = fresh.drive;
        }
        (port.direction, port.width, is_shared[row]) = (own.direction, own.width, true);
        let target = Some(own.connection.clone()).filter(|target| !target.is_empty());
        let planned = std::mem::replace(&mut port.target, target).filter(|planned| *planned != own.connection);
        moved = moved.or(planned.map(|planned| format!("{} is not driven at {planned}", own.name)));
    }
    for (port, is_shared) in plan.ports.iter_mut().zip(is_shared) {
        port.target = port.target.take().filter(|_| is_shared);
        port.drive &= port.target.is_some();
    }
    moved.map(|first| format!("this testbench's own targets replace the plan's: {first}"))
}
