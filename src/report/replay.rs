//! A replay's plan and its verdict.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Ns, write_table};
use crate::portable::bench;
use crate::portable::text::{counted, printable};
use crate::portable::time::{Stamp, Time, grouped};
use crate::replay::{Departure, Link, Plan, Port, Role, Tally, Verdict};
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
    let lines: Vec<_> = evidence.chain((!chain.is_empty()).then(|| format!("Chain: {chain}"))).collect();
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

/// What a check found, and where the replay's files are.
pub struct Report<'a> {
    pub verdict: &'a Verdict,
    /// Those whose timing the replay had to find.
    pub retimed: Vec<&'a Port>,
    pub wave: &'a Path,
    pub log: Option<&'a Path>,
}

impl Report<'_> {
    /// The outcome, and its chief reason.
    pub fn headline(&self) -> String {
        let verdict = self.verdict;
        let reason = match verdict.departures.first() {
            Some(first) => format!("{} departs at {}", first.port, first.time),
            None if !verdict.is_finished() => {
                format!("the replay stops at {} of {}", verdict.compared_until, verdict.end)
            }
            None if verdict.compared_nothing() => "nothing could be compared".to_owned(),
            None if verdict.is_fragment => format!("the fragment's inputs arrived as planned, over {}", verdict.end),
            None => format!("every output that was compared is as recorded, over {}", verdict.end),
        };
        format!("{}: {reason}", word(verdict.outcome()))
    }

    /// How much was compared, and all that limits the outcome.
    pub fn remarks(&self) -> Vec<String> {
        let verdict = self.verdict;
        let tally = |tally: Tally, noun| format!("{} bits of {}", grouped(&tally.bits), counted(tally.ports, noun));
        let mut lines =
            vec![format!("Compared {} and {}.", tally(verdict.inputs, "input"), tally(verdict.outputs, "output"))];
        let left_out = verdict.inputs.bits_left_out + verdict.outputs.bits_left_out;
        let mut add = |is_so: bool, line: String| lines.extend(is_so.then_some(line));
        add(left_out > 0, format!("Left out {} bits that only one side has as x or z.", grouped(&left_out)));
        add(!verdict.missing.is_empty(), format!("Not in both waveforms: {}.", verdict.missing.join(", ")));
        add(verdict.recording_is_cut, "The recording is cut short, so its end was not replayed.".into());
        if let Some(start) = verdict.recording_starts {
            add(
                true,
                format!("The recording starts at {start}, so what the design went through before is not replayed."),
            );
        }
        let stops = !verdict.is_finished() && !verdict.departures.is_empty();
        add(stops, format!("The replay stops at {} of {}.", verdict.compared_until, verdict.end));
        let weak = verdict.weakly_driven.join(", ");
        add(!weak.is_empty(), format!("Driven weakly, so a design that lets go of it is not noticed: {weak}."));
        let found = |port: &&Port| match (port.timing, port.first_edge) {
            (Some(timing), _) => format!("{}={}", port.name, word(timing)),
            (None, edge) => {
                format!("{} starts {} an edge", port.name, if edge == Some(true) { "with" } else { "without" })
            }
        };
        let retimed = self.retimed.iter().map(found).collect::<Vec<_>>().join(", ");
        add(
            !retimed.is_empty(),
            format!("The outputs agree only with another timing: {retimed}. --timing overrides it."),
        );
        lines
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", printable(&self.headline()))?;
        let lists = [
            ("", &self.verdict.departures),
            ("Not judged, since a fragment starts from reset:\n", &self.verdict.apart),
        ];
        for (heading, departures) in lists.into_iter().filter(|(_, departures)| !departures.is_empty()) {
            write!(out, "\n{heading}")?;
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
        let retimed =
            |port: &&Port| json!({ "port": port.name, "timing": port.timing(), "first_edge": port.first_edge });
        json!({
            "outcome": verdict.outcome(),
            "finished": verdict.is_finished(),
            "fragment": verdict.is_fragment,
            "compared_until_ns": Ns(verdict.compared_until),
            "end_ns": Ns(verdict.end),
            "inputs": verdict.inputs,
            "outputs": verdict.outputs,
            "departures": verdict.departures.iter().map(departure).collect::<Vec<_>>(),
            "not_judged": verdict.apart.iter().map(departure).collect::<Vec<_>>(),
            "missing": verdict.missing,
            "retimed": self.retimed.iter().map(retimed).collect::<Vec<_>>(),
            "remarks": self.remarks(),
            "wave": self.wave.to_string_lossy(),
            "log": self.log.map(Path::to_string_lossy),
        })
    }
}
