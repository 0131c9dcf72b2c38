//! What `dvlens handshakes` prints, and the same table for two runs.

use std::io::{self, Write};

use super::{write_lines, write_table};
use crate::base::text::counted;
use crate::base::time::{grouped, time_text};
use crate::session::HandshakeReport;
use crate::txn::FinalState;

pub fn write_text(out: &mut impl Write, report: &HandshakeReport) -> io::Result<()> {
    let stuck = if report.stopped_first.is_some() { "" } else { " None is stuck waiting for ready." };
    writeln!(out, "{}, by their last transfer.{stuck}", counted(report.handshakes.len(), "handshake"))?;
    write_lines(out, &report.findings)?;
    write_rows(out, report)
}

pub(super) fn write_rows(out: &mut impl Write, report: &HandshakeReport) -> io::Result<()> {
    let time = |tick| time_text(report.timescale, tick);
    let rows = report.handshakes.iter().map(|handshake| {
        let run = &handshake.activity;
        let counts: Vec<_> = handshake.good.iter().chain([run]).map(|run| grouped(&run.transfers)).collect();
        let state = match run.state {
            FinalState::Moving => "moving".to_owned(),
            FinalState::Idle => "valid is low".to_owned(),
            FinalState::Waiting => format!("valid waits for ready since {}", time(run.since)),
            FinalState::Unknown if run.cycles == 0 => "its clock never ticks".to_owned(),
            FinalState::Unknown => format!("unknown since {}", time(run.since)),
        };
        [handshake.name.clone(), counts.join(" / "), run.last_transfer.map_or("never".to_owned(), time), state]
    });
    let is_pair = report.handshakes.iter().any(|handshake| handshake.good.is_some());
    writeln!(out)?;
    write_table(out, ["handshake", if is_pair { ">good / bad" } else { ">transfers" }, ">last", "at the end"], rows)
}
