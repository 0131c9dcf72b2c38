//! The plan of a replay, and the TOML file that keeps it.

pub(super) mod instance;
pub(super) mod interfaces;
pub(super) mod parameters;
pub(super) mod port_activity;
pub(super) mod ports;
pub(super) mod roles;
pub(super) mod unplanned_ports;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{InterfacePort, Link, LogicStates, Patch, RecordedPorts, ReplayError, verilog};
use crate::base::recording::tape::MAX_WIDTH;
use crate::base::vector::Vector;
use crate::config::{self, ConfigError};
use crate::io::replace;
use crate::rtl::DesignOptions;
use crate::rtl::ports::split_indices;
use crate::wave::{Direction, SignalId, Wave};

const VERSION: u32 = 1;
const MAX_NAMED_FAULTS: usize = 20;
pub(super) const HEADING: &str = "# A plan for `dvlens replay`. Paths count from this file's folder.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    version: u32,
    pub recording: PathBuf,
    /// Whether the outputs are left to a testbench's own checks, so that a replay need only deliver the inputs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inputs_only: bool,
    /// The ports, and signals that may be ports, which have no row and so are not compared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The module's type parameters, each as `NAME=TYPE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub type_params: Vec<String>,
    /// The design. Its `dut` is the instance in the recording.
    #[serde(default)]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub design: DesignOptions,
    /// The links to play in turn. If it is empty, the whole recording is played.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub chain: Vec<Link>,
    #[serde(default, rename = "interface", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub interfaces: Vec<InterfacePort>,
    #[serde(default, rename = "port")]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub ports: Vec<Port>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Port {
    /// The name in the RTL. An unpacked array has a port for each element, such as `data[0]`, from left to right.
    pub name: String,
    /// Whether a name such as `data[0]` is one escaped identifier, as in a netlist, and not an element of an array.
    #[serde(default, skip_serializing_if = "is_default")]
    pub escaped: bool,
    pub direction: Direction,
    pub width: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub real: bool,
    /// The signal of the recording that has its values.
    pub recorded: Option<String>,
    /// For a port that was dumped member by member, what follows `recorded` in each signal's name, highest bits first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    /// The signal that is driven for this port inside a testbench.
    pub target: Option<String>,
    #[serde(default)]
    pub matched: MatchedBy,
    /// Whether the replay drives it. Any other port is only compared.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drive: bool,
    /// A constant to drive in place of the recorded values.
    pub hold: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: PortRole,
    /// When it changes relative to a clock edge. If absent, the recording or the role decides, and a replay may try
    /// others.
    pub timing: Option<Timing>,
    /// Whether its first value arrives as an edge at time zero. If absent, it is chosen like `timing`.
    pub first_edge: Option<bool>,
    /// Whether a search chose `timing` or `first_edge`, and the user has not confirmed them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retimed: bool,
    /// Whether the design is not expected to drive this inout.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input_only: bool,
    /// Why the port has its role, for the user who reviews that.
    pub evidence: Option<String>,
    /// Constants that replace the recorded values for a time. Where two overlap, the later one wins.
    #[serde(default, rename = "patch", skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
}

/// How a port and its recorded signal were paired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MatchedBy {
    /// The RTL declares a port of that name.
    Rtl,
    /// The waveform gives the direction.
    Waveform,
    /// The direction is taken from names and connections.
    Guess,
    #[default]
    User,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PortRole {
    #[default]
    Data,
    Clock,
    ResetLow,
    ResetHigh,
}

/// The order in which inputs that change at one time reach the design, which a waveform does not record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Timing {
    /// The input changes first, so the clock edge at this time samples the new value.
    Before,
    Edge,
    /// The input changes together with the registers that the edge clocks.
    After,
    /// The input is a clock that those registers generate.
    LateEdge,
    /// The input changes after every clock.
    Last,
}

/// What keeps a port from being replayed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PortFault {
    /// An index into [`Plan::ports`].
    pub port: usize,
    pub problem: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl PortRole {
    pub(crate) fn usual_timing(self) -> Timing {
        if self == PortRole::Clock { Timing::Edge } else { Timing::After }
    }

    /// The level at which a reset is asserted.
    pub(crate) fn active_level(self) -> Option<bool> {
        match self {
            PortRole::ResetLow => Some(false),
            PortRole::ResetHigh => Some(true),
            PortRole::Data | PortRole::Clock => None,
        }
    }
}

impl Timing {
    pub const ALL: [Timing; 5] = [Timing::Before, Timing::Edge, Timing::After, Timing::LateEdge, Timing::Last];

    /// The name, as plans and `--timing` spell it.
    pub fn name(self) -> &'static str {
        ["before", "edge", "after", "late-edge", "last"][self as usize]
    }
}

impl Port {
    /// A port with no recorded signal yet. It is driven unless it is an output.
    pub fn new(name: String, direction: Direction, width: u32, matched: MatchedBy) -> Port {
        Port { name, direction, width, matched, drive: direction != Direction::Output, ..Port::default() }
    }

    /// A port named after a signal of the recording.
    pub(crate) fn of_signal(wave: &Wave, signal: SignalId, direction: Direction, matched: MatchedBy) -> Port {
        let (name, width) = (wave.hierarchy().leaf(signal).to_owned(), wave.width(signal));
        let port = Port::new(name, direction, if width == 0 { u64::BITS } else { width }, matched);
        Port { real: width == 0, recorded: Some(wave.name(signal)), ..port }
    }

    /// The array and the indices, such as `[1][0]`, if the port is an element of one.
    pub(super) fn element(&self) -> Option<(&str, &str)> {
        Some(split_indices(&self.name)).filter(|(_, indices)| !indices.is_empty() && !self.escaped)
    }

    /// The full name of each of its `members`.
    pub(super) fn member_names(&self) -> impl Iterator<Item = String> {
        self.recorded.iter().flat_map(|whole| self.members.iter().map(move |member| format!("{whole}{member}")))
    }

    /// Whether it is an input that may be given any value: not a clock, a reset, an inout or a real.
    pub(super) fn is_data_input(&self) -> bool {
        self.role == PortRole::Data && self.direction == Direction::Input && !self.real
    }

    pub(super) fn has_expected_values(&self) -> bool {
        self.recorded.is_some() || self.drive && self.hold.is_some()
    }

    /// Whether the replay also drives the design's own values into this inout, because the recording does not say who
    /// drove.
    pub(super) fn is_driven_weakly(&self, recording: &RecordedPorts) -> bool {
        self.direction == Direction::Inout && self.drive && !recording.source.shows_driving_side
    }

    /// A waveform does not record this, but in a four-state simulator a reset's first value is usually an edge.
    pub(crate) fn starts_with_edge(&self, recording: &RecordedPorts) -> bool {
        self.first_edge.unwrap_or(self.role.active_level().is_some() && recording.source.states == LogicStates::Four)
    }

    /// The value of `hold`, unless that is missing or is not a number of this width.
    pub(crate) fn held(&self) -> Option<Vector> {
        self.value_of(self.hold.as_deref()?)
    }

    pub(super) fn value_of(&self, text: &str) -> Option<Vector> {
        match self.real {
            true => text.trim().parse().ok().map(|number: f64| Vector::number(u64::BITS, number.to_bits())),
            false => Vector::parse(text, self.width),
        }
    }

    fn problem(&self, wave: &Wave, signals: &[SignalId], similar: impl Fn(&str) -> Option<String>) -> Option<String> {
        let recorded = self.recorded.as_deref().unwrap_or_default();
        let width = if self.real { 0 } else { self.width };
        Some(match signals.iter().map(|&signal| wave.width(signal)).reduce(u32::saturating_add) {
            _ if !(1..=MAX_WIDTH).contains(&self.width) => format!("a width must be from 1 to {MAX_WIDTH}"),
            _ if self.real && self.width != u64::BITS => "a real has a width of 64".to_owned(),
            _ if !verilog::can_name(&self.name) => "its name is not a legal Verilog identifier".to_owned(),
            _ if self.drive && self.direction == Direction::Output => "an output cannot be driven".to_owned(),
            _ if self.role != PortRole::Data && self.width != 1 => "a clock or reset must be one bit wide".to_owned(),
            _ if self.hold.is_some() && self.held().is_none() => {
                format!("`hold` must be a number that fits {} bits, such as 0 or 'h1f", self.width)
            }
            _ if self.patches.iter().any(|patch| self.value_of(&patch.value).is_none()) => {
                format!("a patch's `value` must be a number that fits {} bits", self.width)
            }
            Some(found) if found != width => format!(
                "its width is {}, but that of {recorded} is {found}; check the parameters and defines",
                self.width
            ),
            None if self.recorded.is_some() => {
                let advice = similar(recorded).map(|name| format!("; {name} is close")).unwrap_or_default();
                format!("the recording has no signal {recorded}{advice}")
            }
            None if self.drive && self.hold.is_none() => {
                "this input was not recorded; in a plan, give it `recorded`, a constant `hold` or `drive = false`"
                    .into()
            }
            _ => return None,
        })
    }
}

impl Plan {
    pub fn new(recording: PathBuf, design: DesignOptions, ports: Vec<Port>) -> Plan {
        let (inputs_only, left_out, type_params, chain, interfaces) = Default::default();
        Plan { version: VERSION, recording, inputs_only, left_out, type_params, design, chain, interfaces, ports }
    }

    pub fn load(path: &Path) -> Result<Plan, ConfigError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: toml::Spanned<u32>,
        }
        let text = config::read(path)?;
        let Versioned { version } = config::parse_toml(path, &text)?;
        if *version.get_ref() != VERSION {
            let problem = format!("this dvlens reads plans of version {VERSION}, not {version}");
            return Err(ConfigError::at(path, &text, version.span().start, problem));
        }
        let mut plan: Plan = config::parse_toml(path, &text)?;
        plan.paths().for_each(|each| *each = path.with_file_name("").join(&each));
        Ok(plan)
    }

    pub fn save(&self, path: &Path) -> Result<(), ReplayError> {
        replace(path, self.text_at(path)?.as_bytes()).map_err(ReplayError::at(path))
    }

    /// The text of a file at `path`. A path below its folder is kept relative, so that the folder can be moved.
    pub(crate) fn text_at(&self, path: &Path) -> Result<String, ReplayError> {
        let folder = std::path::absolute(path).map_err(ReplayError::at(path))?.with_file_name("");
        let mut plan = self.clone();
        for each in plan.paths() {
            let whole = std::path::absolute(&each).map_err(ReplayError::at(each))?;
            *each = whole.strip_prefix(&folder).unwrap_or(&whole).to_owned();
        }
        let text = toml::to_string(&plan).map_err(|cause| ReplayError::Plan(cause.to_string()))?;
        Ok(format!("{HEADING}\n{text}"))
    }

    fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.design.paths().chain([&mut self.recording])
    }

    /// The recorded signal of each port.
    pub fn signals(&self, wave: &Wave) -> Vec<Option<SignalId>> {
        wave.find_each(&self.ports.iter().map(|port| port.recorded.as_deref()).collect::<Vec<_>>())
    }

    /// Like [`Plan::signals`], but a port that was dumped member by member has them all, highest bits first.
    pub(crate) fn signals_with_members(&self, wave: &Wave) -> Vec<Vec<SignalId>> {
        let names: Vec<_> = self.ports.iter().flat_map(Port::member_names).collect();
        let names: Vec<_> = names.iter().map(|name| Some(name.as_str())).collect();
        let mut members = if names.is_empty() { Vec::new() } else { wave.find_each(&names) }.into_iter();
        let of_port = |(port, whole): (&Port, Option<SignalId>)| {
            let own: Vec<_> = members.by_ref().take(port.member_names().count()).collect();
            whole.map(|whole| vec![whole]).or_else(|| own.into_iter().collect()).unwrap_or_default()
        };
        self.ports.iter().zip(self.signals(wave)).map(of_port).collect()
    }

    pub(crate) fn faults(&self, wave: &Wave) -> Vec<PortFault> {
        let (mut seen, mut faults) = (FxHashSet::default(), Vec::new());
        for (index, (port, signals)) in self.ports.iter().zip(self.signals_with_members(wave)).enumerate() {
            let twice = (!seen.insert(&port.name)).then(|| "two ports have this name".to_owned());
            // Each search for a similar name reads the whole hierarchy, so only the first few get one.
            let similar =
                |name: &str| (faults.len() < MAX_NAMED_FAULTS).then(|| wave.close_names(name).into_iter().next())?;
            if let Some(problem) = twice.or_else(|| port.problem(wave, &signals, similar)) {
                faults.push(PortFault { port: index, problem });
            }
        }
        faults
    }

    /// Fails with a line for each thing that is missing or wrong.
    pub fn validate(&self, wave: &Wave) -> Result<(), ReplayError> {
        let faults = self.faults(wave);
        let line = |fault: &PortFault| format!("port {}: {}", self.ports[fault.port].name, fault.problem);
        let mut lines: Vec<_> = faults.iter().take(MAX_NAMED_FAULTS).map(line).collect();
        if faults.len() > MAX_NAMED_FAULTS {
            lines.push(format!("and {} more", faults.len() - MAX_NAMED_FAULTS));
        }
        if !self.ports.iter().any(|port| port.drive) {
            lines.push(
                "no input is selected to be driven; give the RTL, or select inputs with `dvlens replay edit`".into(),
            );
        }
        let params = self.interfaces.iter().flat_map(|interface| &interface.params).chain(&self.design.params);
        let kinds = self.interfaces.iter().flat_map(|interface| [interface.kind.as_str(), &interface.port]);
        let names = params.map(|param| param.split_once('=').map_or("", |(name, _)| name.trim()));
        if !names.chain(kinds).chain(self.design.module.as_deref()).all(verilog::can_name) {
            lines.push("a module or interface needs a legal Verilog name, and a parameter must be NAME=VALUE".into());
        }
        let mut types = self.interfaces.iter().flat_map(|interface| &interface.type_params).chain(&self.type_params);
        let is_sound = |(name, ty): (&str, &str)| verilog::can_name(name.trim()) && verilog::is_type(ty);
        if !types.all(|setting| setting.split_once('=').is_some_and(is_sound)) {
            lines.push("a type parameter must be NAME=TYPE, such as T=logic [7:0]".into());
        }
        if lines.is_empty() { Ok(()) } else { Err(ReplayError::Plan(lines.join("\n"))) }
    }

    /// The number and row of each port that the replay drives.
    pub fn driven(&self) -> impl Iterator<Item = (usize, &Port)> {
        self.ports.iter().enumerate().filter(|(_, port)| port.drive)
    }

    /// The plan in which each data input is x at first and gets its value at time zero, unless that has been decided.
    pub(crate) fn with_data_arriving_at_start(&self) -> Plan {
        let mut plan = self.clone();
        for port in plan.ports.iter_mut().filter(|port| port.drive && port.is_data_input()) {
            port.first_edge.get_or_insert(true);
        }
        plan
    }

    /// The number and active level of each reset.
    pub(crate) fn resets(&self) -> impl Iterator<Item = (usize, bool)> {
        self.ports.iter().enumerate().filter_map(|(index, port)| Some((index, port.role.active_level()?)))
    }

    pub fn clocks(&self) -> impl Iterator<Item = usize> {
        (0..self.ports.len()).filter(|&index| self.ports[index].role == PortRole::Clock)
    }
}
