//! A replay's plan and its verdict.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{write_lines, write_table};
use crate::base::recording::bench;
use crate::base::text::{counted, printable};
use crate::base::time::{Stamp, Time, grouped};
use crate::replay::{
    ComparedCounts, Doubt, Link, Outcome, Plan, Port, PortMismatch, PortRole, ReplayVerdict, Replayed, Timing,
};
use crate::session::json::Ns;
use crate::wave::{Direction, Value};

const SHOWN_DEPARTURES: usize = 8;

/// The word that plans and JSON have for a value.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|json| json.as_str().map(str::to_owned)).unwrap_or_default()
}

pub fn link_text(link: &Link) -> String {
    let time = |stamp: Stamp| match stamp {
        Stamp::Absolute(time) => time.to_string(),
        Stamp::Bare(millionths) => Time(millionths).ns_decimal(),
    };
    match *link {
        Link::Reset {} => "reset".to_owned(),
        Link::Window { from, to } => format!("{} to {}", time(from), time(to)),
        Link::Idle { cycles } => counted(cycles as usize, "idle cycle"),
        Link::Random { cycles, seed } => format!("{}, seed {seed}", counted(cycles as usize, "random cycle")),
    }
}

pub fn write_plan(out: &mut impl Write, plan: &Plan) -> io::Result<()> {
    let (module, dut) = (plan.design.module.as_deref().unwrap_or("The design"), plan.design.dut.as_deref());
    let heading = format!("{module} at {} in {}", dut.unwrap_or("no scope"), plan.recording.display());
    let (driven, others) = (plan.driven().count(), plan.ports.len() - plan.driven().count());
    writeln!(out, "{}: {} to drive, {others} to compare\n", printable(&heading), counted(driven, "port"))?;
    let row = |port: &Port| {
        let source = port.hold.as_ref().map(|hold| format!("= {hold}")).or(port.recorded.clone());
        let role = if port.role == PortRole::Data { String::new() } else { word(port.role) };
        let (width, timing) = (port.width.to_string(), port.timing.map(word).unwrap_or_default());
        let (source, target) = (source.unwrap_or("not recorded".into()), port.target.clone().unwrap_or_default());
        let use_of = if port.drive { "drive" } else { "compare" }.to_owned();
        [port.name.clone(), word(port.direction), width, use_of, source, target, word(port.matched), role, timing]
    };
    let headings = ["port", "direction", ">width", "use", "recorded", "target", "matched", "role", "timing"];
    write_table(out, headings, plan.ports.iter().map(row))?;
    let evidence = plan.ports.iter().filter_map(|port| Some(format!("{}: {}", port.name, port.evidence.as_ref()?)));
    let chain = plan.chain.iter().map(link_text).collect::<Vec<_>>().join(", then ");
    let left_out = (!plan.left_out.is_empty()).then(|| format!("Not compared: {}", plan.left_out.join(", ")));
    let lines: Vec<_> =
        evidence.chain(left_out).chain((!chain.is_empty()).then(|| format!("Chain: {chain}"))).collect();
    if !lines.is_empty() {
        writeln!(out)?;
    }
    write_lines(out, lines)
}

/// The ports of a design in a testbench, and where a replay drives each.
pub fn write_ports(out: &mut impl Write, injected: &Injected) -> io::Result<()> {
    let row = |&InjectedPort { name, ref direction, width, target }: &InjectedPort| {
        [name.to_owned(), direction.clone(), width.to_string(), target.unwrap_or_default().to_owned()]
    };
    writeln!(out, "{} at {}\n", printable(injected.module), printable(injected.instance))?;
    write_table(out, ["port", "direction", ">width", "target"], injected.ports.iter().map(row))
}

/// What a doubt means, or what to do about it.
fn advice(doubt: Doubt) -> Option<&'static str> {
    Some(match doubt {
        Doubt::FragmentDiffers(_) => {
            "A fragment skips part of the recording, so the design may just be in another state."
        }
        Doubt::Retimed(_) => {
            "A design with a register more or less on those inputs would match in the same way. If your testbench does \
             drive them like that, give those options."
        }
        Doubt::InoutNotDriven(_) => {
            "The replay supplied every recorded value of those bits. If the design only reads them, give --input-only."
        }
        Doubt::InoutUnchecked(_) => {
            "The replay drives an inout weakly, and only `replay run` on Icarus can see which side drives it. In a testbench, +W2S_SKIP \
             leaves it undriven."
        }
        Doubt::LastStepDiffers(_) => {
            "The recording shows other outputs changing there. Either the design differs, or the recorded run stopped \
             partway through that step."
        }
        Doubt::LogIsMissing => "Name it with --log, or run the replay again.",
        Doubt::NeverCompared(_) => "A replay on the simulator that made the recording compares them.",
        Doubt::Error(_) | Doubt::PartlyCompared(_) | Doubt::Missing(_) | Doubt::RecordingIsCut => return None,
    })
}

/// A doubt as a sentence of its own, and the advice on it.
pub fn explained(doubt: Doubt) -> Vec<String> {
    let mut sentence = format!("{doubt}.");
    sentence[..1].make_ascii_uppercase();
    [sentence].into_iter().chain(advice(doubt).map(str::to_owned)).collect()
}

/// The verdict of `replay run` or `replay check`.
#[derive(Serialize, JsonSchema)]
pub struct ReplayReport<'a> {
    pub outcome: Outcome,
    finished: bool,
    fragment: bool,
    compared_until_ns: Ns,
    end_ns: Ns,
    /// Rising edges of the fastest clock. With no clock, the times at which an input changes.
    cycles_played: u64,
    /// Those for which the recording has outputs.
    cycles_compared: u64,
    inputs: ComparedCounts,
    outputs: ComparedCounts,
    /// The earliest first.
    departures: Vec<PortDeparture<'a>>,
    /// The outputs of a fragment that differ.
    not_judged: Vec<PortDeparture<'a>>,
    /// Ports that the design, the plan or one of the waveforms lacks.
    missing: &'a [String],
    /// Outputs that one side has only as x or z, while the other side has two states.
    never_compared: &'a [String],
    /// Inouts that the design never drove.
    undriven_inouts: &'a [String],
    /// Inouts for which that is not known.
    unchecked_inouts: &'a [String],
    /// The first error that the simulation reported.
    first_error: Option<&'a str>,
    /// Inputs whose timing was found by a search.
    retimed: Vec<RetimedPort<'a>>,
    remarks: Vec<String>,
    /// The replay's waveform.
    wave: Cow<'a, str>,
    /// The simulator's log.
    log: Option<Cow<'a, str>>,
    #[serde(skip)]
    verdict: &'a ReplayVerdict,
}

/// Where a port first differs from the recording.
#[derive(Serialize, JsonSchema)]
struct PortDeparture<'a> {
    port: &'a str,
    direction: Direction,
    time_ns: Ns,
    /// Null during stimulus that was generated and not recorded.
    recorded_time_ns: Option<Ns>,
    recorded: &'a Value,
    replayed: &'a Value,
    /// At how many of its changes it differs.
    count: u64,
}

#[derive(Serialize, JsonSchema)]
struct RetimedPort<'a> {
    port: &'a str,
    timing: Timing,
    first_edge: Option<bool>,
}

/// The files that `replay export` wrote.
#[derive(Serialize, JsonSchema)]
pub struct Exported {
    pub files: Vec<String>,
}

/// The file that `replay inject` wrote, and the instance that it is for.
#[derive(Serialize, JsonSchema)]
pub struct Injected<'a> {
    pub file: Cow<'a, str>,
    pub instance: &'a str,
    pub module: &'a str,
    pub ports: Vec<InjectedPort<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct InjectedPort<'a> {
    name: &'a str,
    #[schemars(with = "Direction")]
    direction: String,
    width: u32,
    /// The testbench's signal that is driven in its place.
    target: Option<&'a str>,
}

impl InjectedPort<'_> {
    pub fn of(port: &bench::RecordedPort) -> InjectedPort<'_> {
        let target = Some(&*port.connection).filter(|target| !target.is_empty());
        InjectedPort { name: &port.name, direction: port.direction.to_string(), width: port.width, target }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SimFlags {
    pub flags: Vec<String>,
    /// Whether dvlens is tested on that simulator.
    pub tested: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct SimExport {
    pub folder: String,
}

impl<'a> ReplayReport<'a> {
    pub fn of_run(replayed: &Replayed) -> ReplayReport<'_> {
        ReplayReport::of(&replayed.verdict, &replayed.wave, Some(&replayed.log))
    }

    pub fn of(verdict: &'a ReplayVerdict, wave: &'a Path, log: Option<&'a Path>) -> ReplayReport<'a> {
        let departure = |each: &'a PortMismatch| PortDeparture {
            port: &each.port,
            direction: each.direction,
            time_ns: Ns(each.time),
            recorded_time_ns: each.recorded_time.map(Ns),
            recorded: &each.expected,
            replayed: &each.got,
            count: each.count,
        };
        let retimed = |port: &'a Port| {
            let timing = port.timing.unwrap_or(port.role.usual_timing());
            RetimedPort { port: &port.name, timing, first_edge: port.first_edge }
        };
        let mut report = ReplayReport {
            outcome: verdict.outcome(),
            finished: verdict.is_finished(),
            fragment: verdict.is_fragment,
            compared_until_ns: Ns(verdict.compared_until),
            end_ns: Ns(verdict.end),
            cycles_played: verdict.cycles.played,
            cycles_compared: verdict.cycles.compared,
            inputs: verdict.inputs,
            outputs: verdict.outputs,
            departures: verdict.departures.iter().map(departure).collect(),
            not_judged: verdict.fragment_departures.iter().map(departure).collect(),
            missing: &verdict.missing,
            never_compared: &verdict.never_compared,
            undriven_inouts: &verdict.undriven_inouts,
            unchecked_inouts: &verdict.unchecked_inouts,
            first_error: verdict.first_error.as_ref().map(|error| &*error.text),
            retimed: verdict.retimed.iter().map(retimed).collect(),
            remarks: Vec::new(),
            wave: wave.to_string_lossy(),
            log: log.map(Path::to_string_lossy),
            verdict,
        };
        report.remarks = report.remarks();
        report
    }

    /// The outcome, and its chief reason.
    pub fn headline(&self) -> String {
        let verdict = self.verdict;
        let reason = match (verdict.departures.first(), verdict.deciding_doubt()) {
            (Some(first), _) => format!("{} first differs at {}", first.port, first.time),
            (_, Some(doubt)) => doubt.to_string(),
            _ if !verdict.is_finished() => format!("the replay stops at {} of {}", verdict.compared_until, verdict.end),
            _ if verdict.compared_nothing() => "nothing could be compared".to_owned(),
            _ if verdict.is_inputs_only => format!("the inputs arrived as planned, over {}", verdict.end),
            _ if verdict.is_fragment => format!("every output of the fragment is as recorded, over {}", verdict.cycles),
            _ => format!("every output is as recorded, over {}", verdict.cycles),
        };
        format!("{}: {reason}", word(verdict.outcome()))
    }

    /// Every doubt that the headline does not state, with advice, and how much was compared.
    pub fn remarks(&self) -> Vec<String> {
        let (verdict, mut lines) = (self.verdict, Vec::new());
        let deciding = verdict.deciding_doubt();
        for doubt in verdict.doubts() {
            lines.extend(explained(doubt).into_iter().skip(usize::from(Some(doubt) == deciding)));
        }
        if !verdict.is_finished() && (deciding.is_some() || !verdict.departures.is_empty()) {
            lines.push(format!("The replay stops at {} of {}.", verdict.compared_until, verdict.end));
        }
        if let Some(start) = verdict.recording_starts {
            lines.push(format!("The recording starts at {start}, so nothing before that is replayed."));
        }
        let (inputs, outputs) = (counted(verdict.inputs.ports, "input"), counted(verdict.outputs.ports, "output"));
        lines.push(format!(
            "Compared {inputs} and {outputs} over {}, until {}.",
            verdict.cycles, verdict.compared_until
        ));
        if verdict.inputs.bits_left_out > 0 && !verdict.departures.is_empty() {
            lines.push(
                "This simulator got 0 for each x or z of a recorded input, which can change an output.".to_owned(),
            );
        } else if verdict.inputs.bits_left_out + verdict.outputs.bits_left_out > 0 {
            lines.push("Bits were left out while only one side had them as x or z.".to_owned());
        }
        lines
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        write_lines(out, [self.headline()])?;
        for departures in [&self.departures, &self.not_judged].into_iter().filter(|list| !list.is_empty()) {
            let rows = departures.iter().take(SHOWN_DEPARTURES).map(|each| {
                let (Ns(time), [expected, got]) = (each.time_ns, [each.recorded, each.replayed].map(Value::to_string));
                let recorded = each.recorded_time_ns.filter(|other| other.0 != time).map(|other| other.0.to_string());
                [
                    each.port.to_owned(),
                    time.to_string(),
                    recorded.unwrap_or_default(),
                    expected,
                    got,
                    grouped(&each.count),
                ]
            });
            writeln!(out)?;
            write_table(out, ["port", ">first differs", ">in the recording", "recorded", "replayed", ">times"], rows)?;
            if departures.len() > SHOWN_DEPARTURES {
                writeln!(out, "and {} more", departures.len() - SHOWN_DEPARTURES)?;
            }
        }
        writeln!(out)?;
        write_lines(out, &self.remarks)?;
        write_lines(out, self.log.as_ref().map(|log| format!("Wrote {} and {log}.", self.wave)))
    }
}
