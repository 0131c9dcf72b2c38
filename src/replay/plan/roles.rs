//! Tells clocks and resets from data, by periodicity, idle time and influence. A name only breaks a tie.

use rayon::prelude::*;

use super::port_activity::PortActivity;
use crate::base::text::counted;
use crate::io::Progress;
use crate::replay::{Plan, PlanRtl, PortRole, RecordedPorts, ReplayError};
use crate::rtl::eval::Part;
use crate::rtl::netlist::{Influence, Netlist};
use crate::wave::{Direction, Wave, is_clock_name, is_reset_name};

const MIN_CYCLES: u64 = 4;
/// Each candidate costs several passes over the RTL.
const MAX_RESET_CANDIDATES: usize = 16;

#[derive(Clone, Copy)]
struct RoleCandidate<'a> {
    port: usize,
    name: &'a str,
    activity: &'a PortActivity,
}

/// What the inputs do in the RTL.
struct PortInfluence<'a> {
    influence: Influence<'a>,
    /// The bits of each port.
    bits: &'a [Part],
}

type RoleFinding = (usize, PortRole, String);

impl Plan {
    /// Gives each one-bit input its role, and the evidence for it.
    pub(crate) fn find_roles(
        &mut self,
        recording: &RecordedPorts,
        wave: &Wave,
        rtl: Option<&PlanRtl>,
        progress: &Progress,
    ) -> Result<(), ReplayError> {
        let rtl = rtl.map(|rtl| PortInfluence::of(rtl, progress)).transpose()?;
        let rtl = rtl.as_ref();
        let activity = recording.activity()?;
        let inputs =
            self.ports.iter().enumerate().filter(|(_, port)| port.direction == Direction::Input && port.width == 1);
        let mut candidates: Vec<_> =
            inputs.map(|(port, row)| RoleCandidate { port, name: &row.name, activity: &activity[port] }).collect();
        let mut findings = clocks(&candidates, recording, rtl);
        candidates.retain(|candidate| findings.iter().all(|(port, ..)| *port != candidate.port));
        let cycles = findings.iter().map(|(port, ..)| activity[*port].rises).max();
        let signals = self.signals(wave);
        let named_level = |port: usize| signals[port].map(|signal| wave.active_level(signal));
        findings.extend(resets(candidates, cycles.unwrap_or(0), recording, rtl, &named_level));
        for (port, role, evidence) in findings {
            (self.ports[port].role, self.ports[port].evidence) = (role, Some(evidence));
        }
        Ok(())
    }
}

impl<'a> PortInfluence<'a> {
    fn of(rtl: &'a PlanRtl, progress: &Progress) -> Result<PortInfluence<'a>, ReplayError> {
        // The ports belong to the instance and to its interfaces.
        let owners: Vec<_> = rtl.bits.iter().map(|bits| bits.variable.instance).chain([rtl.instance]).collect();
        Ok(PortInfluence {
            influence: Influence::new(Netlist::within(rtl.model(), &owners, progress)?),
            bits: &rtl.bits,
        })
    }
}

fn is_periodic(activity: &PortActivity) -> bool {
    activity.rises >= MIN_CYCLES && 5 * (activity.steady_cycles + 2) >= 3 * activity.rises
}

fn clocks(candidates: &[RoleCandidate], recording: &RecordedPorts, rtl: Option<&PortInfluence>) -> Vec<RoleFinding> {
    let period =
        |candidate: &RoleCandidate| candidate.activity.period_and_high().filter(|_| is_periodic(candidate.activity));
    let periods: Vec<_> = candidates.iter().filter_map(period).map(|(period, _)| period).collect();
    let judge = |candidate: &RoleCandidate| {
        let RoleCandidate { port, name, activity } = *candidate;
        // Data that toggles regularly has a period that is a multiple of a faster clock's.
        let leads =
            period(candidate).is_some_and(|(own, _)| periods.iter().all(|&other| other == own || own % other != 0));
        let is_named = is_clock_name(name) && activity.rises > 1;
        let influence = match rtl {
            Some(rtl) => match rtl.influence.clocked_by(rtl.bits[port]) {
                0 if rtl.influence.makes_a_clock(rtl.bits[port]) && (leads || is_named) => {
                    "clocks registers through logic".into()
                }
                0 if leads && is_named => "named like a clock".to_owned(),
                0 => return None,
                count => format!("clocks {}", counted(count, "always block")),
            },
            None if is_named => "named like a clock".to_owned(),
            None if leads => "follows no faster signal".to_owned(),
            None => return None,
        };
        let timing = match activity.period_and_high() {
            Some((period, high)) => {
                let steady = (100 * (activity.steady_cycles + 2) / activity.rises).min(100);
                let cycles = counted(activity.rises as usize, "cycle");
                format!(
                    "period {}, {}% high, {steady}% of {cycles} steady",
                    recording.tick().time(period),
                    100 * high / period
                )
            }
            None => counted(activity.rises as usize, "rising edge"),
        };
        Some((port, PortRole::Clock, format!("{timing}; {influence}")))
    };
    candidates.iter().filter_map(judge).collect()
}

/// A level at which an input might be a reset.
struct ResetCandidate<'a> {
    candidate: RoleCandidate<'a>,
    level: bool,
    /// How many registers it forces to a value, if the RTL is known.
    settles: Option<usize>,
}

fn resets<'a>(
    mut candidates: Vec<RoleCandidate<'a>>,
    cycles: u64,
    recording: &RecordedPorts,
    rtl: Option<&PortInfluence>,
    named_level: &(impl Fn(usize) -> Option<bool> + Sync),
) -> Vec<RoleFinding> {
    candidates.retain(|each| each.activity.first.is_some() && each.activity.rises <= 3.max(cycles / 50));
    candidates.sort_by_key(|each| (!is_reset_name(each.name), each.activity.turns[0].unwrap_or(u64::MAX)));
    candidates.truncate(MAX_RESET_CANDIDATES);
    let weigh = |&candidate: &RoleCandidate<'a>| {
        let settles = |level| rtl.map(|rtl| rtl.influence.settled_by(rtl.bits[candidate.port], level));
        let options = [false, true].map(|level| ResetCandidate { candidate, level, settles: settles(level) });
        let rests_high = candidate.activity.time_at[1] >= candidate.activity.time_at[0];
        let by_name = named_level(candidate.port).filter(|_| is_reset_name(candidate.name));
        // A short run can spend most of its time in reset, but it ends out of it.
        let released_once =
            candidate.activity.first.filter(|_| candidate.activity.rises + candidate.activity.falls == 1);
        let likely = released_once.map_or(by_name.filter(|_| cycles < 50).unwrap_or(!rests_high), |(level, _)| level);
        options.into_iter().max_by_key(|option| (option.settles, option.level == likely))
    };
    let mut resets: Vec<_> = candidates.par_iter().filter_map(weigh).collect();
    resets.retain(|reset| reset.comes_first(recording) || is_reset_name(reset.candidate.name) && reset.rests());
    let global = resets.iter().enumerate().max_by_key(|&(order, reset)| (reset.settles, std::cmp::Reverse(order)));
    let global = global.map(|(order, _)| order);
    let is_chosen = |&(order, reset): &(usize, &ResetCandidate)| match reset.settles {
        _ if is_reset_name(reset.candidate.name) => true,
        Some(count) => count > 0 && Some(order) == global,
        None => Some(order) == global,
    };
    resets.iter().enumerate().filter(is_chosen).map(|(_, reset)| reset.finding(recording)).collect()
}

impl ResetCandidate<'_> {
    /// Whether it is asserted near the start, and then released.
    fn comes_first(&self, recording: &RecordedPorts) -> bool {
        let early = recording.source.start + (recording.end() - recording.source.start) / 4;
        let pulse = self.candidate.activity.first_pulse(self.level);
        pulse.is_some_and(|(asserted, released)| asserted <= early && released.is_some()) && self.rests()
    }

    /// Whether most changes of the ports happen while this reset is released.
    fn rests(&self) -> bool {
        let [low, high] = self.candidate.activity.changes_at;
        if self.level { high <= low } else { low <= high }
    }

    fn finding(&self, recording: &RecordedPorts) -> RoleFinding {
        let RoleCandidate { port, name, activity } = self.candidate;
        let (role, level) = if self.level { (PortRole::ResetHigh, "high") } else { (PortRole::ResetLow, "low") };
        let share = 100 * u128::from(activity.time_at[usize::from(self.level)]) / u128::from(recording.end().max(1));
        let mut evidence = vec![match activity.first_pulse(self.level) {
            Some((_, Some(released))) => {
                format!("{level} until {}, {share}% of the run", recording.tick().time(released))
            }
            _ => format!("never {level} and then released"),
        }];
        evidence.extend(self.settles.map(|count| format!("sets {}", counted(count, "register"))));
        evidence.extend(is_reset_name(name).then(|| "named like a reset".to_owned()));
        (port, role, evidence.join("; "))
    }
}
