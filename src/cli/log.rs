//! `dvlens log`.

use std::io::Write;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use anyhow::ensure;
use regex::bytes::{Regex, RegexBuilder};

use super::front::{self, Format};
use super::{Finding, Front};
use crate::config::Settings;
use crate::input::{Progress, Source};
use crate::log::sidecar::torn_warning;
use crate::log::{Filter, Glob, Hit, Layout, Query, Severity, Survey, Tally, Txn};
use crate::portable::time::{Stamp, Timescale};
use crate::report::log::{render_json, render_text, write_json_record};
use crate::triage::{Run, run_of};
use crate::workbench::{BareUnit, UnitClues};

#[derive(clap::Args)]
pub struct Args {
    /// A log or a sidecar, which may be compressed
    file: PathBuf,
    /// From this time on, such as 30us; a bare number is in the file's own unit
    #[arg(long, value_name = "T")]
    from: Option<Stamp>,
    /// Up to and including this time
    #[arg(long, value_name = "T")]
    to: Option<Stamp>,
    /// This severity and worse: info, warning, error or fatal
    #[arg(long, value_name = "S")]
    sev: Option<Severity>,
    /// Messages with this id; * and ? are wildcards
    #[arg(long, value_name = "GLOB")]
    id: Option<Glob>,
    /// Messages from this component; * and ? are wildcards, and brackets are literal
    #[arg(long, value_name = "GLOB")]
    comp: Option<Glob>,
    /// Messages about this transaction
    #[arg(long, value_name = "ID")]
    txn: Option<Txn>,
    /// Messages with a line that matches
    #[arg(long, value_name = "RE", value_parser = over_lines)]
    grep: Option<Regex>,
    /// Print only how many messages match
    #[arg(long)]
    count: bool,
    /// The unit of times that the log prints as bare numbers, such as 1ps
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Timescale>,
}

fn over_lines(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let source = front::with_progress("unpacking", |progress| Source::open(&args.file, progress))?;
    let layout = Layout::of(&source)?;
    let is_bounded = args.from.is_some() || args.to.is_some();
    let uses_times = is_bounded || (front.format == Format::Json && !args.count);
    let survey = if uses_times && layout == Layout::Text { Survey::of(&source)? } else { Survey::default() };
    let unit = bare_unit(args, &survey)?;
    let nominal = unit.unwrap_or(Timescale::NANOSECOND);
    let own_unit = match layout {
        Layout::Text if survey.has_bare_times => nominal,
        Layout::Text => survey.printed_unit.unwrap_or(nominal),
        Layout::Sidecar => Timescale::NANOSECOND,
    };
    let filter = Filter {
        from: args.from.map(|from| from.resolve(own_unit)),
        to: args.to.map(|to| to.resolve(own_unit)),
        sev: args.sev,
        id: args.id.clone(),
        comp: args.comp.clone(),
        txn: args.txn.clone(),
        grep: args.grep.clone(),
    };
    ensure!(filter.from.zip(filter.to).is_none_or(|(from, to)| from <= to), "--from is later than --to");
    // Bare bounds can be compared with bare times whatever both count, but with nothing else.
    let has_unit = |bound| matches!(bound, Some(Stamp::Absolute(_)));
    let mixes_units = has_unit(args.from) || has_unit(args.to) || (is_bounded && survey.printed_unit.is_some());
    let refuse_a_guess = |has_bare_times: bool| {
        let file = args.file.display();
        ensure!(
            !(has_bare_times && mixes_units && unit.is_none()),
            "{file} prints times without a unit; give it with --time-unit, such as --time-unit 1ps"
        );
        Ok(())
    };
    refuse_a_guess(survey.has_bare_times)?;
    let query = Query { source: &source, layout, filter: &filter, unit: nominal };
    let tally = if args.count {
        front::with_progress("counting", |progress| query.run(progress, |_, _| {}, |_, _| ControlFlow::Continue(())))?
    } else {
        list(&query, unit, front)?
    };
    refuse_a_guess(tally.met_bare_times)?;
    if args.count {
        writeln!(front.out, "{}", tally.messages)?;
    }
    let damage = source.damage().map(|damage| format!("{}: {damage}", args.file.display()));
    damage.into_iter().chain(torn_warning(&source, tally.torn)).for_each(front::warn);
    Ok(Finding::NothingWrong)
}

/// The unit of the log's bare times, if anything gives it. One that was not typed just now is announced.
fn bare_unit(args: &Args, survey: &Survey) -> anyhow::Result<Option<Timescale>> {
    let given = args.time_unit.or(Settings::load()?.time_unit);
    if args.time_unit.is_some() || !survey.has_bare_times {
        return Ok(given.or(survey.precision));
    }
    let Run { sidecars, waves, .. } = run_of(&args.file);
    let clues = UnitClues { given, sidecars, waves };
    let find = |progress: &Progress| BareUnit::find(&args.file, survey.precision, &clues, progress);
    Ok(front::with_progress("finding the time unit", find)
        .inspect(|found| front::complain(found))
        .map(|found| found.unit))
}

fn list(query: &Query, unit: Option<Timescale>, front: &mut Front) -> anyhow::Result<Tally> {
    let format = front.format;
    let render = |hit: &Hit, out: &mut Vec<u8>| match format {
        Format::Text => render_text(hit, out),
        Format::Json => render_json(hit, unit, out),
    };
    let mut written = Ok(());
    let emit = |lines: Range<u64>, rendered: &[u8]| {
        written = match format {
            Format::Text => front.out.write_all(rendered),
            Format::Json => write_json_record(&mut front.out, lines.start, rendered),
        };
        if written.is_err() || front.reader_left() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    // The listing itself shows progress.
    let tally = query.run(&Progress::default(), render, emit)?;
    written?;
    Ok(tally)
}
