//! Finds the order of inputs that change together with a clock, by trying others until the outputs agree.
//!
//! Another timing can also make up for a design with a register more or less on an input. So each port that the search
//! changes is marked `retimed`, and a replay of such a plan is not `equivalent` until the user confirms the timing.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::io::{Progress, Workspace};
use crate::replay::{Plan, PortRole, RecordedPorts, ReplayError, ReplayVerdict, Script, Simulation, Timing, check};
use crate::wave::Wave;

/// The trials together simulate at most this many cycles, or this many times the recording if that is more.
const CYCLES: u64 = 400_000;
const RECORDINGS: u64 = 3;
const MAX_TRIALS: usize = 160;

#[derive(Clone, PartialEq)]
enum Move {
    Retime(Vec<usize>, Timing),
    FlipFirstEdge(usize),
    /// The data's first values arrive at time zero, as from an `initial` block, which wakes combinational logic.
    DataArrives,
    /// So do those of the clocks, while the resets are asserted already.
    ClocksArrive,
}

pub struct TimingSearch<'a> {
    pub recording: &'a RecordedPorts,
    pub simulation: &'a Simulation,
    /// The outputs must agree until this tick.
    pub end: u64,
    pub progress: &'a Progress,
}

impl TimingSearch<'_> {
    /// Returns `given` with timings under which all outputs match, if there are any. `departs` is the time of its first
    /// mismatch. Timings that the user or the recording gave are kept.
    pub fn repair(&self, given: &Plan, mut departs: u64) -> Result<Option<Plan>, ReplayError> {
        let period = given.period(self.recording)?.unwrap_or(1);
        let mut ticks_left = period.saturating_mul(CYCLES).max(self.end.saturating_mul(RECORDINGS));
        let (mut plan, mut trials_left) = (given.clone(), MAX_TRIALS);
        loop {
            let horizon = self.end.min(departs.saturating_add(departs / 4).saturating_add(period.saturating_mul(64)));
            let mut best = None;
            // Trials run in pairs whatever the number of threads, so that the result does not depend on it.
            for moves in self.moves(given, &plan, departs)?.chunks(2) {
                let cost = horizon.saturating_mul(moves.len() as u64);
                let Some(left) = ticks_left.checked_sub(cost).zip(trials_left.checked_sub(moves.len())) else { break };
                (ticks_left, trials_left) = left;
                let plans: Vec<_> = moves.iter().map(|each| self.moved(&plan, each)).collect();
                let reached: Vec<_> =
                    plans.par_iter().map(|plan| self.reach(plan, horizon)).collect::<Result<_, _>>()?;
                for (tried, reached) in plans.into_iter().zip(reached) {
                    if reached > best.as_ref().map_or(departs, |(_, best)| *best) {
                        best = Some((tried, reached));
                    }
                }
                if best.as_ref().is_some_and(|(_, reached)| *reached >= horizon) {
                    break;
                }
            }
            let Some((better, reached)) = best else { return Ok(None) };
            departs = if reached >= horizon && horizon < self.end { self.reach(&better, self.end)? } else { reached };
            plan = better;
            if departs >= self.end {
                return self.marked(given, plan).map(Some);
            }
        }
    }

    /// Marks each port of `found` as `retimed` if the outputs match only because the search changed it.
    fn marked(&self, given: &Plan, mut found: Plan) -> Result<Plan, ReplayError> {
        let mut unflipped = found.clone();
        unflipped.ports.iter_mut().zip(&given.ports).for_each(|(port, old)| port.first_edge = old.first_edge);
        // An edge at time zero that only decides when a register stops being x, or what it holds until the reset,
        // can hide no difference between two designs.
        let flips_matter = unflipped != found && self.trial(&unflipped, self.end)?.has_wrong_level;
        for (port, old) in found.ports.iter_mut().zip(&given.ports) {
            let is_changed = port.timing != old.timing || flips_matter && port.first_edge != old.first_edge;
            port.retimed = (old.retimed || is_changed) && (port.timing.is_some() || port.first_edge.is_some());
        }
        Ok(found)
    }

    /// The tick until which a replay agrees with the recording, which is `horizon` at most.
    pub fn reach(&self, plan: &Plan, horizon: u64) -> Result<u64, ReplayError> {
        Ok(agreement(&self.trial(plan, horizon)?, self.recording))
    }

    pub(super) fn trial(&self, plan: &Plan, horizon: u64) -> Result<ReplayVerdict, ReplayError> {
        self.progress.check()?;
        let (folder, unseen) = (Workspace::within(&std::env::temp_dir())?, &Progress::default());
        let mut script = Script::new(plan, self.recording, self.progress)?;
        script.end = horizon;
        self.simulation.play(&script, folder.path(), self.progress)?;
        let mut wave = Wave::open(&folder.path().join(Simulation::WAVE), unseen)?;
        check(&script, &mut wave, None, unseen)
    }

    fn moved(&self, plan: &Plan, change: &Move) -> Plan {
        let mut moved = plan.clone();
        match *change {
            Move::Retime(ref ports, timing) => {
                for &port in ports {
                    moved.ports[port].timing = Some(timing).filter(|_| timing != plan.ports[port].role.usual_timing());
                }
            }
            Move::DataArrives => return plan.with_data_arriving_at_start(),
            Move::ClocksArrive => {
                moved = plan.with_data_arriving_at_start();
                for port in moved.ports.iter_mut().filter(|port| port.role != PortRole::Data) {
                    port.first_edge.get_or_insert(port.role == PortRole::Clock);
                }
            }
            Move::FlipFirstEdge(port) => {
                let (is_edge, port) = (!plan.ports[port].starts_with_edge(self.recording), &mut moved.ports[port]);
                port.first_edge = None;
                port.first_edge = (port.starts_with_edge(self.recording) != is_edge).then_some(is_edge);
            }
        }
        moved
    }

    /// Lists the moves, likeliest first: all inputs, then those with a common prefix, as in an interface, then each
    /// alone.
    fn moves(&self, given: &Plan, plan: &Plan, departs: u64) -> Result<Vec<Move>, ReplayError> {
        let mut racers = self.racers(plan, departs)?;
        let (recorded, timings) = (given.recorded_timings(self.recording), plan.timings(self.recording));
        racers.retain(|&port| given.ports[port].retimed || given.ports[port].timing.or(recorded[port]).is_none());
        let (clocks, data): (Vec<usize>, Vec<usize>) =
            racers.iter().partition(|&&port| plan.ports[port].role == PortRole::Clock);
        let mut alike = BTreeMap::<_, Vec<usize>>::new();
        data.iter().for_each(|&port| alike.entry(plan.ports[port].name.split('_').next()).or_default().push(port));
        let without_resets = data.iter().copied().filter(|&port| plan.ports[port].role == PortRole::Data).collect();
        let groups =
            [without_resets, data.clone()].into_iter().chain(alike.into_values().filter(|group| group.len() > 1));
        let groups: Vec<_> = groups.chain(data.iter().map(|&port| vec![port])).collect();
        let retime = |timing| groups.iter().map(move |group| Move::Retime(group.clone(), timing));
        let late = |&clock: &usize| {
            let timing = if timings[clock] == Timing::Edge { Timing::LateEdge } else { Timing::Edge };
            Move::Retime(vec![clock], timing)
        };
        let starts = given
            .driven()
            .filter(|(_, port)| port.role != PortRole::Data && (port.retimed || port.first_edge.is_none()));
        let all = retime(Timing::Before)
            .chain(clocks.iter().map(late))
            .chain(starts.map(|(port, _)| Move::FlipFirstEdge(port)));
        let arrivals = [Move::DataArrives, Move::ClocksArrive].into_iter();
        let mut moves: Vec<_> = arrivals.filter(|each| departs == 0 && self.moved(plan, each) != *plan).collect();
        for each in all.chain(retime(Timing::After)).chain(retime(Timing::Last)) {
            let changes = |ports: &[usize], timing| ports.iter().any(|&port| timings[port] != timing);
            if !moves.contains(&each) && !matches!(&each, Move::Retime(ports, timing) if !changes(ports, *timing)) {
                moves.push(each);
            }
        }
        Ok(moves)
    }

    /// The inputs that change together with a clock other than themselves by `until`, the latest to do so first.
    fn racers(&self, plan: &Plan, until: u64) -> Result<Vec<usize>, ReplayError> {
        let (mut cursor, mut latest) = (self.recording.before(1)?, vec![0; plan.ports.len()]);
        let mut values = cursor.values.clone();
        while cursor.advance()? && cursor.time <= until {
            let mut changed = std::mem::take(&mut cursor.changed);
            changed
                .retain(|&port| port < latest.len() && plan.ports[port].drive && values[port] != cursor.values[port]);
            for &port in &changed {
                values[port].clone_from(&cursor.values[port]);
                if changed.iter().any(|&other| other != port && plan.ports[other].role == PortRole::Clock) {
                    latest[port] = cursor.time;
                }
            }
            cursor.changed = changed;
        }
        let mut racers: Vec<_> = (0..latest.len()).filter(|&port| latest[port] > 0).collect();
        racers.sort_by_key(|&port| !latest[port]);
        Ok(racers)
    }
}

/// The tick of the first mismatch, or else of the end of the comparison.
pub fn agreement(verdict: &ReplayVerdict, recording: &RecordedPorts) -> u64 {
    recording.tick().ticks(verdict.departures.first().map_or(verdict.compared_until, |first| first.time))
}
