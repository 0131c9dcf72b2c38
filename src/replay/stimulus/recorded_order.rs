//! Derives input timings from the order of changes that dvlens's own recorder noted.

use rustc_hash::FxHashMap;

use crate::base::recording::notes::{EdgeOrder, RecorderNote};
use crate::replay::{Plan, PortRole, RecordedPorts, Timing};

/// Port number `input` has changed in this relation to an edge of port number `clock`.
#[derive(Clone, Copy)]
pub struct Observation {
    input: usize,
    relation: EdgeOrder,
    clock: usize,
}

/// The observations in `notes` that concern the plan's ports.
pub fn observations(plan: &Plan, notes: &[RecorderNote]) -> Vec<Observation> {
    let instance = format!("{}.", plan.design.dut.as_deref().unwrap_or_default());
    let numbered = plan.ports.iter().enumerate();
    let numbers: FxHashMap<_, _> = numbered
        .filter_map(|(number, port)| Some((port.recorded.as_ref()?.strip_prefix(&instance)?, number)))
        .collect();
    let mut found = Vec::new();
    for note in notes {
        if let &RecorderNote::Order { relation, ref clock, ref inputs } = note
            && let Some(&clock) = numbers.get(clock.as_str())
        {
            let inputs = inputs.iter().filter_map(|input| numbers.get(input.as_str()));
            found.extend(inputs.map(|&input| Observation { input, relation, clock }));
        }
    }
    found
}

impl Plan {
    /// The timing of each port: the plan's, or else the recording's, or else the usual one of its role.
    pub(crate) fn timings(&self, recording: &RecordedPorts) -> Vec<Timing> {
        let ports = self.ports.iter().zip(self.recorded_timings(recording));
        ports.map(|(port, recorded)| port.timing.or(recorded).unwrap_or(port.role.usual_timing())).collect()
    }

    /// The timing of each port. It is `None` if the recording has no note on it, or shows a race or an inconsistent
    /// order.
    pub(crate) fn recorded_timings(&self, recording: &RecordedPorts) -> Vec<Option<Timing>> {
        let is_clock = |port: usize| self.ports[port].role == PortRole::Clock;
        let mut seen = vec![Vec::new(); self.ports.len()];
        for observation in recording.source.order.iter().filter(|each| is_clock(each.clock)) {
            seen[observation.input].push(*observation);
        }
        let mut timings: Vec<_> =
            seen.iter().enumerate().map(|(port, seen)| clock_timing(seen).filter(|_| is_clock(port))).collect();
        for port in (0..seen.len()).filter(|&port| !is_clock(port) && !seen[port].is_empty()) {
            let fits = |timing: Timing, observation: &Observation| {
                let edge = timings[observation.clock].unwrap_or(Timing::Edge);
                observation.relation == if timing < edge { EdgeOrder::Before } else { EdgeOrder::After }
            };
            let mut candidates = [Timing::After, Timing::Before, Timing::Last].into_iter();
            timings[port] = candidates.find(|&timing| seen[port].iter().all(|observation| fits(timing, observation)));
        }
        timings
    }
}

/// A clock is late if it always follows another. One that is gated from another changes in the same round as that.
fn clock_timing(seen: &[Observation]) -> Option<Timing> {
    let is_after = |observation: &Observation| observation.relation == EdgeOrder::After;
    let always_follows = |clock| seen.iter().filter(|each| each.clock == clock).all(is_after);
    match seen.iter().find(|each| is_after(each)) {
        Some(followed) => always_follows(followed.clock).then_some(Timing::LateEdge),
        None => (!seen.is_empty()).then_some(Timing::Edge),
    }
}
