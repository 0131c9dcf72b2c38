//! What a check found, and the outcome that follows from it. Only a full match with no doubt left is `equivalent`.

use std::fmt;

use serde::Serialize;

use crate::base::text::counted;
use crate::base::time::{Time, grouped};
use crate::replay::{Plan, Port, RecordedPorts};
use crate::wave::{Direction, Value};

/// A message names this many ports, and counts the rest.
const MAX_NAMED_PORTS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Equivalent,
    NonEquivalent,
    EquivalentMissingSignals,
    NonEquivalentMissingSignals,
    AssertionsFailed,
    FragmentDiffers,
    Retimed,
    InoutNotDriven,
    InoutUnchecked,
    PartlyCompared,
    InputsDelivered,
}

impl Outcome {
    /// Whether the replay showed all that it was asked to.
    pub(crate) fn is_success(self) -> bool {
        matches!(self, Outcome::Equivalent | Outcome::InputsDelivered)
    }
}

/// Where one port first differs from the recording.
#[derive(Clone, Debug, PartialEq)]
pub struct PortMismatch {
    pub port: String,
    pub direction: Direction,
    /// The time in the replay.
    pub time: Time,
    /// The time in the recording. It is `None` within generated cycles.
    pub recorded_time: Option<Time>,
    pub expected: Value,
    pub got: Value,
    /// At how many of its changes it differs.
    pub count: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReplayVerdict {
    /// The mismatches of the ports that must match, earliest first.
    pub departures: Vec<PortMismatch>,
    /// The mismatches of a fragment's outputs, which may be due only to the design being in another state.
    pub fragment_departures: Vec<PortMismatch>,
    /// The ports that the design, the plan or one of the two waveforms lacks.
    pub missing: Vec<String>,
    /// The outputs that one side has only as x or z, while the other side's simulator has two states.
    pub never_compared: Vec<String>,
    /// The inputs whose timing a search chose.
    pub retimed: Vec<Port>,
    /// The inouts of which some bit got its recorded values only from the replay's own weak driver.
    pub undriven_inouts: Vec<String>,
    /// The weakly driven inouts of which the replay does not show whether the design drove them.
    pub unchecked_inouts: Vec<String>,
    /// The outputs that differ only in the last time step, where the recording shows other outputs changing.
    pub differing_in_last_step: Vec<String>,
    pub first_error: Option<ReportedError>,
    /// Whether the replay wrote a log that was not there to be read.
    pub log_is_missing: bool,
    pub is_fragment: bool,
    /// Whether the plan asks only that the inputs arrive.
    pub is_inputs_only: bool,
    pub recording_is_cut: bool,
    /// When dumping began, if that was after time zero. The design then starts in another state than it had.
    pub recording_starts: Option<Time>,
    /// Whether a bit is 0 on one side and 1 on the other after the reset, or at any time if there is no reset.
    pub has_wrong_level: bool,
    pub compared_until: Time,
    pub end: Time,
    pub cycles: CycleCount,
    pub inputs: ComparedCounts,
    pub outputs: ComparedCounts,
}

/// An error that the simulation reported.
#[derive(Clone, Debug, PartialEq)]
pub struct ReportedError {
    /// The message, with its time and source where they are known.
    pub text: String,
    /// The line of the log, if the error was found there.
    pub line: Option<u64>,
}

/// Rising edges of the fastest clock. With no clock, the times at which an input changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CycleCount {
    pub played: u64,
    /// The cycles for which the recording has outputs.
    pub compared: u64,
    pub has_clock: bool,
}

/// How much was compared. A bit counts once for each change of its port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, schemars::JsonSchema)]
pub struct ComparedCounts {
    pub ports: usize,
    pub bits: u64,
    /// The bits that were not compared, because one simulator has no x or the design was not yet reset.
    pub bits_left_out: u64,
}

/// A reason why a replay is not proven to be equivalent. It displays as a sentence without its capital and full stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt<'a> {
    Error(&'a str),
    FragmentDiffers(&'a [PortMismatch]),
    Retimed(&'a [Port]),
    InoutNotDriven(&'a [String]),
    InoutUnchecked(&'a [String]),
    PartlyCompared(CycleCount),
    LastStepDiffers(&'a [String]),
    LogIsMissing,
    Missing(&'a [String]),
    NeverCompared(&'a [String]),
    RecordingIsCut,
}

impl ReplayVerdict {
    /// What is known of a replay before it runs.
    pub(crate) fn of_plan(plan: &Plan, recording: &RecordedPorts) -> ReplayVerdict {
        let mut verdict = ReplayVerdict {
            retimed: plan.driven().filter(|(_, port)| port.retimed).map(|(_, port)| port.clone()).collect(),
            is_inputs_only: plan.inputs_only,
            recording_is_cut: recording.source.is_cut_short && plan.chain.is_empty(),
            recording_starts: (recording.source.start > 0).then(|| recording.tick().time(recording.source.start)),
            ..ReplayVerdict::default()
        };
        let unrecorded = plan.ports.iter().filter(|port| !port.has_expected_values()).map(|port| &port.name);
        verdict.add_missing(unrecorded.chain(&plan.left_out).chain(&recording.source.left_out));
        verdict
    }

    pub(crate) fn add_missing<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        let mut known: rustc_hash::FxHashSet<_> = self.missing.iter().cloned().collect();
        self.missing.extend(names.into_iter().filter(|&name| known.insert(name.clone())).cloned());
    }

    pub fn is_finished(&self) -> bool {
        self.compared_until >= self.end
    }

    pub(crate) fn compared_nothing(&self) -> bool {
        if self.is_fragment || self.is_inputs_only { self.inputs.bits == 0 } else { self.outputs.bits == 0 }
    }

    /// Returns the doubts, the most serious first.
    pub(crate) fn doubts(&self) -> Vec<Doubt<'_>> {
        if self.is_inputs_only {
            return Vec::new();
        }
        let is_partial = self.cycles.compared < self.cycles.played || self.is_fragment && self.outputs.ports == 0;
        let doubts = [
            self.first_error.as_ref().map(|error| Doubt::Error(&error.text)),
            unless_empty(&self.fragment_departures).map(Doubt::FragmentDiffers),
            unless_empty(&self.retimed).map(Doubt::Retimed),
            unless_empty(&self.undriven_inouts).map(Doubt::InoutNotDriven),
            unless_empty(&self.unchecked_inouts).map(Doubt::InoutUnchecked),
            is_partial.then_some(Doubt::PartlyCompared(self.cycles)),
            unless_empty(&self.differing_in_last_step).map(Doubt::LastStepDiffers),
            self.log_is_missing.then_some(Doubt::LogIsMissing),
            unless_empty(&self.missing).map(Doubt::Missing),
            unless_empty(&self.never_compared).map(Doubt::NeverCompared),
            self.recording_is_cut.then_some(Doubt::RecordingIsCut),
        ];
        doubts.into_iter().flatten().collect()
    }

    /// The doubt that decides the outcome, if no difference does. An error explains a replay that stops early.
    pub(crate) fn deciding_doubt(&self) -> Option<Doubt<'_>> {
        let explains = |doubt: &Doubt| matches!(doubt, Doubt::Error(_)) && self.departures.is_empty();
        self.doubts().into_iter().next().filter(|doubt| self.agrees() || explains(doubt))
    }

    fn agrees(&self) -> bool {
        self.departures.is_empty() && self.is_finished() && !self.compared_nothing()
    }

    pub fn outcome(&self) -> Outcome {
        match self.deciding_doubt() {
            Some(doubt) => doubt.outcome(),
            None if self.agrees() && self.is_inputs_only => Outcome::InputsDelivered,
            None if self.agrees() => Outcome::Equivalent,
            None if self.missing.is_empty() && !self.recording_is_cut => Outcome::NonEquivalent,
            None => Outcome::NonEquivalentMissingSignals,
        }
    }
}

fn unless_empty<T>(list: &[T]) -> Option<&[T]> {
    (!list.is_empty()).then_some(list)
}

impl Doubt<'_> {
    fn outcome(self) -> Outcome {
        match self {
            Doubt::Error(_) => Outcome::AssertionsFailed,
            Doubt::FragmentDiffers(_) => Outcome::FragmentDiffers,
            Doubt::Retimed(_) => Outcome::Retimed,
            Doubt::InoutNotDriven(_) => Outcome::InoutNotDriven,
            Doubt::InoutUnchecked(_) => Outcome::InoutUnchecked,
            Doubt::PartlyCompared(_) | Doubt::LastStepDiffers(_) | Doubt::LogIsMissing => Outcome::PartlyCompared,
            Doubt::Missing(_) | Doubt::NeverCompared(_) | Doubt::RecordingIsCut => Outcome::EquivalentMissingSignals,
        }
    }
}

fn listed<T: fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let first: Vec<_> = names.by_ref().take(MAX_NAMED_PORTS).map(|name| name.to_string()).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

fn found_timing(port: &Port) -> String {
    let timing = port.timing.map(|timing| format!("--timing {}={}", port.name, timing.name()));
    let edge = port.first_edge.map(|is_edge| format!("--first-edge {}={is_edge}", port.name));
    timing.into_iter().chain(edge).collect::<Vec<_>>().join(" ")
}

impl fmt::Display for CycleCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.has_clock { "cycle" } else { "input change" };
        if self.compared < self.played {
            write!(f, "{} of ", grouped(&self.compared))?;
        }
        f.write_str(&counted(self.played as usize, noun))
    }
}

impl fmt::Display for Doubt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Doubt::Error(error) => write!(f, "the simulation reported an error: {error}"),
            Doubt::FragmentDiffers(departures) => {
                let ports = listed(departures.iter().map(|each| &each.port));
                write!(f, "the fragment's inputs arrived, but these outputs are not as recorded: {ports}")
            }
            Doubt::Retimed(ports) => {
                let options: Vec<_> = ports.iter().map(found_timing).collect();
                write!(f, "a search had to choose the timing of some inputs: {}", options.join(" "))
            }
            Doubt::InoutNotDriven(ports) => {
                write!(f, "the design never drove {}, or drove only some of the bits", listed(ports))
            }
            Doubt::InoutUnchecked(ports) => write!(f, "it is not known whether the design drove {}", listed(ports)),
            Doubt::PartlyCompared(cycles) => write!(f, "the recording has outputs for only {cycles}"),
            Doubt::LastStepDiffers(ports) => {
                write!(f, "these outputs are not as recorded in the last time step: {}", listed(ports))
            }
            Doubt::LogIsMissing => {
                f.write_str("the replay's log was not found, so it is not known whether it had errors")
            }
            Doubt::Missing(ports) => {
                write!(f, "these ports are missing on one side, so they were not compared: {}", listed(ports))
            }
            Doubt::NeverCompared(ports) => {
                write!(f, "these ports are always x or z on one side, so they were not compared: {}", listed(ports))
            }
            Doubt::RecordingIsCut => f.write_str("the recording is cut short, so its end was not replayed"),
        }
    }
}
