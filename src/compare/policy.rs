//! What counts as a difference, as the user states it.

use std::fmt;
use std::str::FromStr;

use regex::Regex;

use crate::base::time::{BadTime, TypedTime};
use crate::wave::{CycleOptions, Portion, Trace};

/// The default compares every name at every time, exactly.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Leaves out each signal whose name, in either run, this finds a match in.
    pub skip: Option<Regex>,
    /// Leaves out each signal that the bad run has outside this dotted path.
    pub scope: Option<String>,
    pub maps: Vec<NameMapping>,
    /// Whether runs can be equal although one lacks some signals or has them in another width.
    pub common_only: bool,
    /// The bad run's clock. It changes the comparison only together with `edge`.
    pub clock: Option<String>,
    /// The counter that numbers the bad run's cycles, or the reset from which they are counted.
    pub cycle: Option<String>,
    /// Only what differs just before such an edge of the clock counts.
    pub edge: Option<Edge>,
    /// Shorter differences do not count.
    pub tolerance: Option<TypedTime>,
    pub offset: Option<Offset>,
    pub from: Option<TypedTime>,
    pub to: Option<TypedTime>,
    /// Reals that are no further apart than this agree.
    pub epsilon: Option<f64>,
    pub unknowns: Option<Unknowns>,
    /// From this time on, x counts as a difference again.
    pub unknowns_until: Option<Until>,
}

impl Policy {
    /// Whether the policy leaves out signals, times or kinds of difference.
    pub(crate) fn narrows(&self) -> bool {
        !Policy { clock: None, cycle: None, maps: Vec::new(), ..self.clone() }.options().is_empty()
    }

    pub fn cycle_options(&self) -> CycleOptions {
        CycleOptions { clock: self.clock.clone(), cycle: self.cycle.clone() }
    }

    /// The portions of the good and the bad run that a converter must produce.
    pub(super) fn portions(&self) -> [Portion; 2] {
        // The end of a reset may lie before the window.
        let from = self.from.filter(|_| self.unknowns_until.is_none());
        // Cycles are counted from the start.
        let from = from.filter(|_| self.to.and_then(TypedTime::cycle).is_none());
        let [from, to] = [from, self.to].map(|typed| typed?.stamp()?.absolute());
        let good = Portion {
            scope: self.scope.clone().filter(|_| self.maps.is_empty()),
            from: from.filter(|_| self.offset.is_none()),
            to: to.filter(|_| self.offset.is_none()),
        };
        [good, Portion { scope: self.scope.clone(), from, to }]
    }

    /// The policy as command-line options, each as `--name=value` or `--name`.
    pub fn options(&self) -> Vec<String> {
        let typed = TypedTime::argument;
        let offset = |offset| match offset {
            Offset::Late(amount) => typed(amount),
            Offset::Early(amount) => format!("-{}", typed(amount)),
        };
        let until = |until: &Until| match until {
            Until::Time(time) => typed(*time),
            Until::Reset(name) => name.as_deref().unwrap_or("reset").to_owned(),
        };
        let values = [
            ("skip", self.skip.as_ref().map(Regex::to_string)),
            ("scope", self.scope.clone()),
            ("clock", self.clock.clone()),
            ("cycle", self.cycle.clone()),
            ("edge", self.edge.map(|edge| EDGES[edge as usize].0.to_owned())),
            ("tolerance", self.tolerance.map(typed)),
            ("offset", self.offset.map(offset)),
            ("from", self.from.map(typed)),
            ("to", self.to.map(typed)),
            ("epsilon", self.epsilon.map(|epsilon| format!("{epsilon:e}"))),
            ("x", self.unknowns.map(|unknowns| UNKNOWN_RULES[unknowns as usize].0.to_owned())),
            ("x-until", self.unknowns_until.as_ref().map(until)),
        ];
        let valued = values.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        let maps = self.maps.iter().map(|map| format!("--map={}={}", map.good, map.bad));
        valued.chain(maps).chain(self.common_only.then(|| "--common".to_owned())).collect()
    }
}

const EDGES: [(&str, Edge); 3] = [("rising", Edge::Rising), ("falling", Edge::Falling), ("both", Edge::Both)];
const UNKNOWN_RULES: [(&str, Unknowns); 3] =
    [("differs", Unknowns::Differs), ("zero", Unknowns::Zero), ("any", Unknowns::Any)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Edge {
    Rising,
    Falling,
    Both,
}

impl Edge {
    /// Whether a clock that goes from one level to another makes such an edge.
    #[inline]
    pub(crate) fn is_between(self, before: Option<bool>, after: Option<bool>) -> bool {
        match (before, after) {
            (Some(false), Some(true)) => self != Edge::Falling,
            (Some(true), Some(false)) => self != Edge::Rising,
            _ => false,
        }
    }

    pub(crate) fn times_in(self, clock: &Trace) -> Vec<u64> {
        let levels = [true, false].into_iter().filter(|&level| self.is_between(Some(!level), Some(level)));
        let mut times: Vec<_> = levels.flat_map(|level| clock.edges_to(level)).collect();
        times.sort();
        times
    }
}

/// Which other values an x or z bit matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unknowns {
    #[default]
    Differs,
    Zero,
    Any,
}

/// How much later or earlier the bad run is than the good one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    Late(TypedTime),
    Early(TypedTime),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Until {
    Time(TypedTime),
    /// The first release of this reset in the bad run. With no name, the outermost reset is used.
    Reset(Option<String>),
}

/// Two scopes, or two signals, that are the same thing under different names.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct NameMapping {
    pub good: String,
    pub bad: String,
}

fn one_of<T: Copy>(text: &str, choices: [(&str, T); 3]) -> Result<T, String> {
    let [a, b, c] = choices.map(|choice| choice.0);
    let found = choices.into_iter().find(|choice| choice.0.eq_ignore_ascii_case(text.trim()));
    found.map(|choice| choice.1).ok_or_else(|| format!("{text:?} is not {a}, {b} or {c}"))
}

impl FromStr for Edge {
    type Err = String;

    fn from_str(text: &str) -> Result<Edge, String> {
        one_of(text, EDGES)
    }
}

/// Reads well in a phrase such as "each rising edge".
impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["rising edge", "falling edge", "edge"][*self as usize])
    }
}

impl FromStr for Unknowns {
    type Err = String;

    fn from_str(text: &str) -> Result<Unknowns, String> {
        one_of(text, UNKNOWN_RULES)
    }
}

impl FromStr for Offset {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Offset, BadTime> {
        match text.trim().strip_prefix('-') {
            Some(amount) => amount.parse().map(Offset::Early),
            None => text.trim().trim_start_matches('+').parse().map(Offset::Late),
        }
    }
}

impl FromStr for Until {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Until, BadTime> {
        match text.trim() {
            "reset" => Ok(Until::Reset(None)),
            time if time.starts_with(|c: char| c.is_ascii_digit()) => time.parse().map(Until::Time),
            cycle if cycle.contains([' ', '=']) => cycle.parse().map(Until::Time),
            name => Ok(Until::Reset(Some(name.to_owned()))),
        }
    }
}

impl FromStr for NameMapping {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<NameMapping, Self::Err> {
        let (good, bad) = text.split_once('=').ok_or("write it as GOOD_SCOPE=BAD_SCOPE, such as TOP.tb.core=tb.dut")?;
        Ok(NameMapping { good: good.trim().to_owned(), bad: bad.trim().to_owned() })
    }
}
