//! The user's edits to a plan. Each error is a message for the user.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::cycles::{CycleEnd, Cycles};
use crate::base::time::{TypedTime, grouped};
use crate::replay::{Link, MatchedBy, Plan, Port, PortRole};
use crate::wave::{Direction, SignalId, Wave};

/// The most signals that can be ticked at once. No design has this many ports, so a wider selection is a mistake.
pub const MOST_SIGNALS: usize = 50_000;
/// Plan files mark a role that the user has confirmed with one of these in the port's `evidence`.
const CONFIRMED: &str = "confirmed";
const SET_BY_HAND: &str = "set by hand";

/// The effect of ticking some signals.
#[derive(Debug, PartialEq, Eq)]
pub enum Ticked {
    On {
        count: usize,
        /// How many were skipped because they are not inputs of the design.
        passed_over: usize,
    },
    Off(usize),
}

/// Whether the RTL declares the ports, so that none can be added or change direction.
fn is_declared(plan: &Plan) -> bool {
    plan.ports.iter().any(|port| port.matched == MatchedBy::Rtl)
}

/// Returns whether the port could be changed. A direction that is only a guess is changed to suit.
fn set_drive(port: &mut Port, drive: bool, is_declared: bool) -> bool {
    if !is_declared && matches!(port.matched, MatchedBy::Guess | MatchedBy::User) && port.direction != Direction::Inout
    {
        (port.direction, port.matched) = (if drive { Direction::Input } else { Direction::Output }, MatchedBy::User);
    }
    if port.direction == Direction::Output {
        (port.role, port.evidence, port.hold, port.patches) = Default::default();
    }
    port.drive = drive && port.direction != Direction::Output;
    port.drive == drive
}

pub fn toggle_drive(plan: &mut Plan, row: usize) -> Result<(), String> {
    let is_declared = is_declared(plan);
    let port = &mut plan.ports[row];
    let is_done = set_drive(port, !port.drive, is_declared);
    is_done.then_some(()).ok_or_else(|| format!("{} is an output, so it is only compared", port.name))
}

/// Drives the design from `signals`. If all of those that can drive it already do, they are all unticked instead.
pub fn tick(plan: &mut Plan, wave: &Wave, signals: &[SignalId]) -> Result<Ticked, String> {
    if signals.len() > MOST_SIGNALS {
        return Err(format!("that is more than the limit of {} signals; narrow it", grouped(&MOST_SIGNALS)));
    }
    let is_declared = is_declared(plan);
    let picked: Vec<_> =
        signals.iter().map(|&signal| Port::of_signal(wave, signal, Direction::Input, MatchedBy::User)).collect();
    let names: FxHashSet<_> = picked.iter().filter_map(|port| port.recorded.clone()).collect();
    let is_picked = |port: &Port| port.recorded.as_ref().is_some_and(|name| names.contains(name));
    let (mut count, mut passed_over) = (0, 0);
    for port in plan.ports.iter_mut().filter(|port| !port.drive && is_picked(port)) {
        *if set_drive(port, true, is_declared) { &mut count } else { &mut passed_over } += 1;
    }
    let used: FxHashSet<_> = plan.ports.iter().filter_map(|port| port.recorded.clone()).collect();
    let mut rows: FxHashMap<_, _> = plan.ports.iter().enumerate().map(|(row, port)| (port.name.clone(), row)).collect();
    for mut fresh in picked.into_iter().filter(|port| port.recorded.as_ref().is_some_and(|name| !used.contains(name))) {
        // A signal from elsewhere, such as an interface, takes the place of the input that has its name.
        let namesake = rows.get(&fresh.name).map(|&row| &mut plan.ports[row]);
        let is_taken = namesake.is_some();
        match namesake.filter(|port| port.direction != Direction::Output && !is_picked(port)) {
            Some(port) => {
                (port.recorded, port.matched, port.drive, port.hold) = (fresh.recorded, MatchedBy::User, true, None)
            }
            None if is_declared => {
                passed_over += 1;
                continue;
            }
            None => {
                if is_taken {
                    fresh.name = fresh.recorded.as_deref().unwrap_or_default().replace('.', "_");
                }
                rows.insert(fresh.name.clone(), plan.ports.len());
                plan.ports.push(fresh);
            }
        }
        count += 1;
    }
    if count > 0 {
        return Ok(Ticked::On { count, passed_over });
    }
    let driven = plan.ports.iter_mut().filter(|port| port.drive && is_picked(port));
    match driven.map(|port| set_drive(port, false, is_declared)).count() {
        0 if signals.is_empty() => Err("no signal is selected".to_owned()),
        0 => Err(format!("that is not an input of {}", plan.design.module.as_deref().unwrap_or("the design"))),
        count => Ok(Ticked::Off(count)),
    }
}

pub fn is_confirmed(port: &Port) -> bool {
    port.evidence.as_ref().is_some_and(|evidence| evidence.starts_with(CONFIRMED) || evidence == SET_BY_HAND)
}

/// Giving a port the role that it already has, or the `hinted` one, confirms the evidence for that role.
pub fn set_role(port: &mut Port, role: PortRole, hinted: Option<&(PortRole, String)>) {
    let own = port.evidence.as_ref().filter(|_| port.role == role);
    if own.is_none() || !is_confirmed(port) {
        let evidence = own.or(hinted.filter(|(hinted, _)| *hinted == role).map(|(_, evidence)| evidence));
        port.evidence = Some(evidence.map_or(SET_BY_HAND.to_owned(), |evidence| format!("{CONFIRMED}: {evidence}")));
    }
    port.role = role;
}

pub(super) fn inherit(plan: &mut Plan, old: &Plan) {
    plan.chain.clone_from(&old.chain);
    let same_instance = old.ports.iter().filter(|_| plan.design.dut == old.design.dut);
    let old_ports: FxHashMap<_, _> = same_instance.map(|port| (&port.name, port)).collect();
    for port in &mut plan.ports {
        let Some(old) = old_ports.get(&port.name).filter(|old| old.direction == port.direction) else { continue };
        (port.hold, port.patches, port.target) = (old.hold.clone(), old.patches.clone(), old.target.clone());
        (port.drive, port.timing, port.first_edge) = (old.drive, old.timing, old.first_edge);
        (port.retimed, port.input_only) = (old.retimed, old.input_only);
        if old.matched == MatchedBy::User && old.recorded != port.recorded {
            (port.recorded, port.matched) = (old.recorded.clone(), MatchedBy::User);
        }
        if is_confirmed(old) {
            (port.role, port.evidence) = (old.role, old.evidence.clone());
        }
    }
}

/// Takes `reset`, `4us..5us`, `idle 20` and `random 100 seed 7`, and also the forms in which a plan prints them.
/// With `cycles`, it takes `400cyc..500cyc` too.
pub fn parse_link(typed: &str, cycles: Result<&Cycles, String>) -> Result<Link, String> {
    let text = typed.trim().to_lowercase();
    if let Some((from, to)) = ["..", " to ", "→"].into_iter().find_map(|joint| text.split_once(joint)) {
        let stamp = |text: &str, end| match text.trim().parse::<TypedTime>().map_err(|bad| bad.to_string())? {
            TypedTime::Stamp(stamp) => Ok(stamp),
            cycle => cycles.clone()?.instant(cycle, end),
        };
        return Ok(Link::Window { from: stamp(from, CycleEnd::First)?, to: stamp(to, CycleEnd::Last)? });
    }
    let (mut kinds, mut numbers) = (Vec::new(), Vec::new());
    for word in text.replace(", ", " ").replace([',', '_'], "").split([' ', '=']) {
        match word.parse::<u64>() {
            Ok(number) => numbers.push(number),
            Err(_) if matches!(word, "" | "cycle" | "cycles" | "seed") => {}
            Err(_) => kinds.push(word.to_owned()),
        }
    }
    Ok(match (kinds.join(" ").as_str(), numbers.as_slice()) {
        ("reset", []) => Link::Reset {},
        ("idle", &[cycles @ (1..)]) => Link::Idle { cycles },
        ("random", &[cycles @ (1..)]) => Link::Random { cycles, seed: 1 },
        // TOML has no larger integers.
        ("random", &[cycles @ (1..), seed]) if i64::try_from(seed).is_ok() => Link::Random { cycles, seed },
        _ => return Err("type 4us..5us, reset, idle 20, or random 100 seed 7".to_owned()),
    })
}
