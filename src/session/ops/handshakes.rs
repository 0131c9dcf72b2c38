//! Finds the valid/ready interfaces of a waveform: how much each transferred, and which stopped first.

use std::ops::ControlFlow;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cut_notice;
use crate::base::text::counted;
use crate::base::time::{Timescale, time_text};
use crate::compare::Edge;
use crate::io::Progress;
use crate::session::json::parsed;
use crate::session::{Session, SessionError, Side};
use crate::txn::{self, Activity, FinalState, Handshakes, Interface, Sampling, Transfer};
use crate::wave::{Portion, Wave};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HandshakeRequest {
    /// The clock of every interface, in place of the nearest to each.
    pub clock: Option<String>,
    /// The default is the rising edge.
    #[serde(deserialize_with = "parsed")]
    pub edge: Option<Edge>,
    #[serde(deserialize_with = "parsed")]
    pub skip: Option<Regex>,
}

#[derive(Serialize, JsonSchema)]
pub struct HandshakeReport {
    /// The name of the handshake that is stuck, or that fell silent first.
    pub stopped_first: Option<String>,
    /// In the order of their last transfers.
    pub handshakes: Vec<Handshake>,
    /// Valid signals for which no clock was found.
    unclocked: Vec<String>,
    #[serde(skip)]
    pub timescale: Option<Timescale>,
    #[serde(skip)]
    pub findings: Vec<String>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Handshake {
    pub name: String,
    clock: String,
    valid: String,
    ready: Option<String>,
    payload: Vec<String>,
    #[serde(flatten)]
    pub activity: HandshakeActivity,
    /// In `diff`, the good run's activity. The other fields are then the bad run's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub good: Option<HandshakeActivity>,
    #[serde(skip)]
    interface: Interface,
}

#[derive(Serialize, JsonSchema)]
pub struct HandshakeActivity {
    timescale: Option<String>,
    pub transfers: u64,
    pub last_transfer: Option<u64>,
    /// Its state at the last clock edge.
    pub state: FinalState,
    /// When it entered that state.
    pub since: u64,
    stuck: bool,
    #[serde(skip)]
    pub cycles: u64,
}

impl Session {
    pub fn handshakes(&self, request: &HandshakeRequest, progress: &Progress) -> Result<HandshakeReport, SessionError> {
        let waves = self.lone_wave(&Portion::default(), progress)?;
        let wave = waves.wave(Side::Bad);
        let clock = request.clock.as_deref().map(|name| wave.signal(name)).transpose()?;
        let is_wanted = |&signal: &_| !request.skip.as_ref().is_some_and(|skip| skip.is_match(&wave.name(signal)));
        let sampling = Sampling { clock, edge: request.edge.unwrap_or(Edge::Rising) };
        Ok(HandshakeReport::of([wave], &Handshakes::of(wave, wave.signals().filter(is_wanted), sampling, progress)?))
    }

    /// Visits every transfer on the interfaces of `report`, in order of time.
    pub fn transfers(
        &self,
        report: &HandshakeReport,
        edge: Edge,
        progress: &Progress,
        visit: impl FnMut(Transfer) -> ControlFlow<()> + Send,
    ) -> Result<(), SessionError> {
        let interfaces: Vec<_> = report.handshakes.iter().map(|handshake| handshake.interface.clone()).collect();
        let waves = self.lone_wave(&Portion::default(), progress)?;
        txn::transfers(waves.wave(Side::Bad), &interfaces, edge, progress, visit)?;
        Ok(())
    }
}

impl HandshakeReport {
    /// For one run, or for a good and a bad one. The run being debugged is the last.
    pub fn of<const N: usize>(waves: [&Wave; N], found: &Handshakes<N>) -> HandshakeReport {
        let (name, timescale) = (|signal| waves[N - 1].name(signal), waves[N - 1].timescale());
        let activity = |runs: &[Activity; N], run: usize| HandshakeActivity {
            timescale: waves[run].timescale().map(|timescale| timescale.to_string()),
            transfers: runs[run].transfers,
            last_transfer: runs[run].last_transfer,
            state: runs[run].ending,
            since: runs[run].since,
            stuck: runs[run].is_stuck(),
            cycles: runs[run].cycles,
        };
        let handshakes = found.interfaces.iter().map(|(interface, runs)| Handshake {
            name: interface.name.clone(),
            clock: name(interface.clock),
            valid: name(interface.valid),
            ready: interface.ready.map(name),
            payload: interface.payload.iter().map(|field| name(field.1)).collect(),
            activity: activity(runs, N - 1),
            good: (N > 1).then(|| activity(runs, 0)),
            interface: interface.clone(),
        });
        let falls_silent = || found.interfaces.iter().find(|(_, runs)| runs[N - 1].has_stopped(&runs[0]));
        let (stopped, mut findings) = (found.first_stuck().or_else(falls_silent), Vec::new());
        if let Some((interface, runs)) = stopped {
            let (run, valid) = (&runs[N - 1], name(interface.valid));
            let how = match (run.ending, interface.ready) {
                (FinalState::Waiting, Some(ready)) => format!("{valid} has waited for {}", name(ready)),
                (FinalState::Idle, _) => format!("{valid} has been low"),
                _ => "its valid or its ready has been unknown".to_owned(),
            };
            let (since, cycles) = (time_text(timescale, run.since), counted(run.cycles as usize, "cycle"));
            findings.push(format!("{} stopped first: {how} since {since}, for {cycles}.", interface.name));
        }
        let unclocked: Vec<_> = found.unclocked.iter().copied().map(name).collect();
        findings
            .extend(unclocked.iter().map(|valid| format!("Left out {valid}, which has no clock; --clock names one.")));
        if N > 1 {
            findings.push(
                match found.interfaces.iter().filter(|(interface, _)| interface.payload.is_empty()).count() {
                    0 => "Only transfers are compared.".to_owned(),
                    count => format!(
                        "Only transfers are compared, and for {} with no payload, only their times.",
                        counted(count, "handshake")
                    ),
                },
            );
        }
        HandshakeReport {
            stopped_first: stopped.map(|(interface, _)| interface.name.clone()),
            handshakes: handshakes.collect(),
            unclocked,
            timescale,
            findings,
            warnings: waves.into_iter().filter_map(cut_notice).collect(),
        }
    }
}
