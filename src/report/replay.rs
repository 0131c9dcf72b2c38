//! A replay's plan and its verdict.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Ns, write_table};
use crate::base::recording::bench;
use crate::base::text::{counted, printable};
use crate::base::time::{Stamp, Time, grouped};
use crate::replay::{Departure, Doubt, Link, Plan, Port, Replayed, Role, Verdict};
use crate::wave::Value;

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
        let role = if port.role == Role::Data { String::new() } else { word(port.role) };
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
    lines
        .iter()
        .enumerate()
        .try_for_each(|(row, line)| writeln!(out, "{}{}", if row == 0 { "\n" } else { "" }, printable(line)))
}

/// The ports of a design in a testbench, and where a replay drives each.
pub fn write_ports(out: &mut impl Write, ports: &[bench::Port]) -> io::Result<()> {
    let row = |port: &bench::Port| {
        [&port.name, &port.direction, &port.width.to_string(), &port.connection].map(String::clone)
    };
    write_table(out, ["port", "direction", ">width", "target"], ports.iter().map(row))
}

/// What to make of a doubt, or do about it.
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
            "The replay drives an inout weakly, and only `replay run` on Icarus sees who wins. In a testbench, +W2S_SKIP \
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

/// What a check found, and where the replay's files are.
pub struct Report<'a> {
    pub verdict: &'a Verdict,
    pub wave: &'a Path,
    pub log: Option<&'a Path>,
}

impl Report<'_> {
    pub fn of_run(replayed: &Replayed) -> Report<'_> {
        Report { verdict: &replayed.verdict, wave: &replayed.wave, log: Some(&replayed.log) }
    }

    /// The outcome, and its chief reason.
    pub fn headline(&self) -> String {
        let verdict = self.verdict;
        let reason = match (verdict.departures.first(), verdict.deciding_doubt()) {
            (Some(first), _) => format!("{} departs at {}", first.port, first.time),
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
            lines.push(format!(
                "The recording starts at {start}, so what the design went through before is not replayed."
            ));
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
        writeln!(out, "{}", printable(&self.headline()))?;
        let lists = [&self.verdict.departures, &self.verdict.fragment_departures];
        for departures in lists.into_iter().filter(|departures| !departures.is_empty()) {
            writeln!(out)?;
            let row = |each: &Departure| {
                let recorded = each.recorded_time.filter(|&time| time != each.time).map(|time| time.to_string());
                let [expected, got] = [&each.expected, &each.got].map(Value::to_string);
                [
                    each.port.clone(),
                    each.time.to_string(),
                    recorded.unwrap_or_default(),
                    expected,
                    got,
                    grouped(&each.count),
                ]
            };
            let headings = ["port", ">first differs", ">in the recording", "recorded", "replayed", ">times"];
            write_table(out, headings, departures.iter().take(SHOWN_DEPARTURES).map(row))?;
            if departures.len() > SHOWN_DEPARTURES {
                writeln!(out, "and {} more", departures.len() - SHOWN_DEPARTURES)?;
            }
        }
        writeln!(out)?;
        self.remarks().iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
        let Some(log) = self.log else { return Ok(()) };
        writeln!(out, "{}", printable(&format!("Wrote {} and {}.", self.wave.display(), log.display())))
    }

    pub fn json(&self) -> Json {
        let verdict = self.verdict;
        let value =
            |value: &Value| if let Value::Real(number) = value { json!(number) } else { json!(value.bit_string()) };
        let departure = |each: &Departure| {
            json!({
                "port": each.port,
                "direction": each.direction,
                "time_ns": Ns(each.time),
                "recorded_time_ns": each.recorded_time.map(Ns),
                "recorded": value(&each.expected),
                "replayed": value(&each.got),
                "count": each.count,
            })
        };
        let retimed = |port: &Port| {
            let timing = port.timing.unwrap_or(port.role.usual_timing());
            json!({ "port": port.name, "timing": timing, "first_edge": port.first_edge })
        };
        json!({
            "outcome": verdict.outcome(),
            "finished": verdict.is_finished(),
            "fragment": verdict.is_fragment,
            "compared_until_ns": Ns(verdict.compared_until),
            "end_ns": Ns(verdict.end),
            "cycles_played": verdict.cycles.played,
            "cycles_compared": verdict.cycles.compared,
            "inputs": verdict.inputs,
            "outputs": verdict.outputs,
            "departures": verdict.departures.iter().map(departure).collect::<Vec<_>>(),
            "not_judged": verdict.fragment_departures.iter().map(departure).collect::<Vec<_>>(),
            "missing": verdict.missing,
            "never_compared": verdict.never_compared,
            "undriven_inouts": verdict.undriven_inouts,
            "unchecked_inouts": verdict.unchecked_inouts,
            "first_error": verdict.first_error.as_ref().map(|error| &error.text),
            "retimed": verdict.retimed.iter().map(retimed).collect::<Vec<_>>(),
            "remarks": self.remarks(),
            "wave": self.wave.to_string_lossy(),
            "log": self.log.map(Path::to_string_lossy),
        })
    }
}
