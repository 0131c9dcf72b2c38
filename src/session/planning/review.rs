//! Checks a plan against its recording, and works out what its chain would play.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::OpenPlan;
use crate::base::time::{Stamp, Time};
use crate::io::Progress;
use crate::replay::{Link, LinkSpan, MatchedBy, Plan, Port, PortRole, RecordedPorts, ReplayError, Script, Timing};
use crate::session::replaying::DraftPlan;
use crate::wave::{SignalId, Wave};

pub struct Review {
    pub plan: Arc<Plan>,
    pub(super) recorded_ports: Arc<RecordedPorts>,
    /// What is wrong with each port, by the port's name.
    pub(super) faults: FxHashMap<String, String>,
    /// The recording's signals that the plan uses, by name.
    pub(super) signals: FxHashMap<String, SignalId>,
    /// The role and evidence of each input that was picked by hand and behaves like a clock or a reset.
    pub hints: FxHashMap<String, (PortRole, String)>,
    /// The timing that each port has unless the plan gives one, by the port's name.
    pub(super) timings: FxHashMap<String, Timing>,
    /// The error says why the plan cannot be played.
    pub outline: Result<Outline, String>,
}

pub struct Outline {
    /// One for each link, or one for the whole recording.
    pub parts: Vec<ChainSegment>,
    pub length: Time,
    pub cycles: Option<u64>,
    pub is_fragment: bool,
}

pub struct ChainSegment {
    /// When it starts in the replay.
    pub start: Time,
    pub length: Time,
    /// `None` if its stimulus is generated and not recorded.
    pub recorded: Option<Range<Time>>,
}

impl Review {
    pub(super) fn new(
        plan: Arc<Plan>,
        wave: &Wave,
        recorded_ports: Arc<RecordedPorts>,
        progress: &Progress,
    ) -> Result<Review, ReplayError> {
        let named = |(port, signal): (&Port, Option<SignalId>)| port.recorded.clone().zip(signal);
        let signals = plan.ports.iter().zip(plan.signals(wave)).filter_map(named).collect();
        let mut judged = Plan::clone(&plan);
        judged.ports.iter_mut().for_each(|port| port.timing = None);
        let timings = plan.ports.iter().map(|port| port.name.clone()).zip(judged.timings(&recorded_ports)).collect();
        judged.ports.iter_mut().for_each(|port| port.role = PortRole::Data);
        judged.find_roles(&recorded_ports, wave, None, progress)?;
        let hint = |port: Port| Some((port.name, (port.role, port.evidence?)));
        let picked =
            judged.ports.into_iter().filter(|port| port.matched == MatchedBy::User && port.role != PortRole::Data);
        let outline = plan.validate(wave).and_then(|()| Outline::of(&Script::new(&plan, &recorded_ports, progress)?));
        progress.check()?;
        Ok(Review {
            faults: faults(&plan, wave),
            signals,
            timings,
            hints: picked.filter_map(hint).collect(),
            outline: outline.map_err(|cause| cause.to_string()),
            plan,
            recorded_ports,
        })
    }

    pub fn fault_count(&self) -> usize {
        self.faults.len()
    }

    /// The chain that plays one window. It reads nothing that the review has not read already.
    pub fn fragment(&self, from: Stamp, to: Stamp) -> Result<Vec<Link>, ReplayError> {
        Ok(self.plan.fragment(&self.recorded_ports, Some(from), Some(to))?)
    }
}

fn faults(plan: &Plan, wave: &Wave) -> FxHashMap<String, String> {
    plan.faults(wave).into_iter().map(|fault| (plan.ports[fault.port].name.clone(), fault.problem)).collect()
}

impl Outline {
    fn of(script: &Script) -> Result<Outline, ReplayError> {
        let time = |ticks| script.tick().time(ticks);
        let part = |&LinkSpan { start, length, recorded }: &LinkSpan| ChainSegment {
            start: time(start),
            length: time(length),
            recorded: recorded.map(|from| time(from)..time(from + length)),
        };
        let whole = [LinkSpan { start: 0, length: script.end, recorded: Some(0) }];
        let parts = if script.spans.is_empty() { &whole[..] } else { &script.spans }.iter().map(part).collect();
        Ok(Outline { parts, length: time(script.end), cycles: script.cycles()?, is_fragment: script.is_fragment() })
    }
}

impl OpenPlan {
    /// The review of the plan as it is now. The recording is read again only if other signals are needed from it.
    pub fn reviewed(&self, progress: &Progress) -> Result<Arc<Review>, ReplayError> {
        fn channel(port: &Port) -> impl PartialEq {
            (&port.name, port.direction, port.width, port.real, &port.recorded)
        }
        let (plan, old) = (&self.plan, &self.review);
        if *plan == old.plan {
            return Ok(old.clone());
        }
        let has_same_channels = plan.ports.iter().map(channel).eq(old.plan.ports.iter().map(channel));
        let recorded_ports = match has_same_channels && faults(plan, self.wave()) == old.faults {
            true => old.recorded_ports.clone(),
            false => Arc::new(DraftPlan::of_plan(Plan::clone(plan), progress)?.recorded_ports),
        };
        Ok(Arc::new(Review::new(plan.clone(), self.wave(), recorded_ports, progress)?))
    }
}
