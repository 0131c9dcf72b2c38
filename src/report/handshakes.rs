//! The interfaces of one run or two: how much each moved, and which stopped first.

use std::io::{self, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::wave::time_text;
use crate::base::text::{counted, printable};
use crate::base::time::grouped;
use crate::txn::{Activity, Ending, Handshakes, Interface};
use crate::wave::Wave;

/// The run being debugged is the last.
pub struct Table<'a, const N: usize> {
    pub waves: [&'a Wave; N],
    pub handshakes: &'a Handshakes<N>,
}

#[derive(Serialize)]
pub(super) struct Json<'a> {
    stopped_first: Option<&'a str>,
    handshakes: Vec<JsonInterface<'a>>,
    unclocked: Vec<String>,
}

#[derive(Serialize)]
struct JsonInterface<'a> {
    name: &'a str,
    clock: String,
    valid: String,
    ready: Option<String>,
    payload: Vec<String>,
    #[serde(flatten)]
    own: JsonActivity,
    #[serde(skip_serializing_if = "Option::is_none")]
    good: Option<JsonActivity>,
}

#[derive(Serialize)]
struct JsonActivity {
    timescale: Option<String>,
    transfers: u64,
    last_transfer: Option<u64>,
    state: Ending,
    since: u64,
    stuck: bool,
}

impl<'a, const N: usize> Table<'a, N> {
    fn time(&self, tick: u64) -> String {
        time_text(self.waves[N - 1].timescale(), tick)
    }

    /// The interface that is stuck, or else the first to fall silent of those that move more in the good run.
    fn stopped_first(&self) -> Option<&'a (Interface, [Activity; N])> {
        let falls_silent = |(_, runs): &&(Interface, [Activity; N])| runs[N - 1].has_stopped(&runs[0]);
        self.handshakes.first_stuck().or_else(|| self.handshakes.interfaces.iter().find(falls_silent))
    }

    pub(super) fn json(&self) -> Json<'a> {
        let name = |signal| self.waves[N - 1].name(signal);
        let interface = |(interface, runs): &'a (Interface, [Activity; N])| {
            let activity = |run: usize| JsonActivity {
                timescale: self.waves[run].timescale().map(|timescale| timescale.to_string()),
                transfers: runs[run].transfers,
                last_transfer: runs[run].last_transfer,
                state: runs[run].ending,
                since: runs[run].since,
                stuck: runs[run].is_stuck(),
            };
            JsonInterface {
                name: &interface.name,
                clock: name(interface.clock),
                valid: name(interface.valid),
                ready: interface.ready.map(name),
                payload: interface.payload.iter().map(|field| name(field.1)).collect(),
                own: activity(N - 1),
                good: (N > 1).then(|| activity(0)),
            }
        };
        Json {
            stopped_first: self.stopped_first().map(|(interface, _)| interface.name.as_str()),
            handshakes: self.handshakes.interfaces.iter().map(interface).collect(),
            unclocked: self.handshakes.unclocked.iter().copied().map(name).collect(),
        }
    }

    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        super::write_json(out, &self.json())
    }

    pub fn findings(&self) -> Vec<String> {
        let name = |signal| self.waves[N - 1].name(signal);
        let stop = self.stopped_first().map(|(interface, runs)| {
            let (run, valid) = (&runs[N - 1], name(interface.valid));
            let how = match (run.ending, interface.ready) {
                (Ending::Waiting, Some(ready)) => format!("{valid} has waited for {}", name(ready)),
                (Ending::Idle, _) => format!("nothing is offered, as {valid} has been low"),
                _ => "its valid or its ready has been unknown".to_owned(),
            };
            let cycles = counted(run.cycles as usize, "cycle");
            format!("{} stopped first: {how} since {}, for {cycles}.", interface.name, self.time(run.since))
        });
        let unclocked = self
            .handshakes
            .unclocked
            .iter()
            .map(|&valid| format!("Left out {}, which has no clock; --clock names one.", name(valid)));
        let bare = self.handshakes.interfaces.iter().filter(|(interface, _)| interface.payload.is_empty()).count();
        let extent = (N > 1).then(|| match bare {
            0 => "Only transfers are compared.".to_owned(),
            _ => format!(
                "Only transfers are compared, and for {} with no payload, only their times.",
                counted(bare, "handshake")
            ),
        });
        stop.into_iter().chain(unclocked).chain(extent).collect()
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let stuck = if self.stopped_first().is_some() { "" } else { " None is stuck waiting for ready." };
        writeln!(out, "{}, by their last transfer.{stuck}", counted(self.handshakes.interfaces.len(), "handshake"))?;
        self.findings().iter().try_for_each(|finding| writeln!(out, "{}", printable(finding)))?;
        self.write_rows(out)
    }

    pub(super) fn write_rows(&self, out: &mut impl Write) -> io::Result<()> {
        let counts = if N > 1 { "good / bad" } else { "transfers" };
        let mut rows = vec![["handshake", counts, "last", "at the end"].map(str::to_owned)];
        for (interface, runs) in &self.handshakes.interfaces {
            let (run, counts) = (&runs[N - 1], runs.each_ref().map(|run| grouped(&run.transfers)));
            let state = match run.ending {
                Ending::Moving => "moving".to_owned(),
                Ending::Idle => "valid is low".to_owned(),
                Ending::Waiting => format!("valid waits for ready since {}", self.time(run.since)),
                Ending::Unknown if run.cycles == 0 => "its clock never ticks".to_owned(),
                Ending::Unknown => format!("unknown since {}", self.time(run.since)),
            };
            let last = run.last_transfer.map_or("never".to_owned(), |last| self.time(last));
            rows.push([printable(&interface.name).into_owned(), counts.join(" / "), last, state]);
        }
        let [a, b, c] = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
        writeln!(out)?;
        rows.iter()
            .try_for_each(|[name, counts, last, state]| writeln!(out, "{name:a$}  {counts:>b$}  {last:>c$}  {state}"))
    }
}
