//! `dvlens log`.

mod follow;

use std::io::{self, Write};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use regex::bytes::{Regex, RegexBuilder};

use super::front::{self, Format};
use super::{Finding, Front};
use crate::base::time::{Stamp, Time, Timescale};
use crate::config::Settings;
use crate::io::{Progress, Source};
use crate::log::sidecar::flaws;
use crate::log::{
    Copies, Excerpt, Field, Filter, Glob, Hit, Layout, Position, Query, Repeats, Severity, Shaping, Shown, Survey,
    Tail, Tally, Txn, Verbosity,
};
use crate::report::log::{render_json, render_text, write_json_record, write_shown_json, write_shown_text};
use crate::run::{Run, run_of};
use crate::session::{BareUnit, UnitClues, single_run};

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, or its logs and sidecars, which are merged by time
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// From this time on, such as 30us; a bare number is in the file's own unit
    #[arg(long, value_name = "T")]
    from: Option<Stamp>,
    /// Up to and including this time
    #[arg(long, value_name = "T")]
    to: Option<Stamp>,
    #[command(flatten)]
    selecting: Selecting,
    /// Also print N messages before and after each match
    #[arg(long, short = 'C', value_name = "N", value_parser = context_size())]
    context: Option<usize>,
    /// Also print N messages before each match
    #[arg(long, short = 'B', value_name = "N", value_parser = context_size())]
    before_context: Option<usize>,
    /// Also print N messages after each match
    #[arg(long, short = 'A', value_name = "N", value_parser = context_size())]
    after_context: Option<usize>,
    /// Print only the first of a series of messages that differ only in their numbers, and count the rest
    #[arg(long)]
    fold: bool,
    /// Keep printing as the files grow, and start again when a rerun writes them anew
    #[arg(long, short, conflicts_with = "count")]
    follow: bool,
    /// Print only how many messages match
    #[arg(long)]
    count: bool,
    /// The unit of times that the log prints as bare numbers, such as 1ps
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Timescale>,
}

/// The filters that `diff` shares.
#[derive(Clone, Default, clap::Args)]
pub struct Selecting {
    /// This severity and worse: info, warning, error or fatal
    #[arg(long, value_name = "S")]
    sev: Option<Severity>,
    /// Leave out info messages that state a higher verbosity: none, low, medium, high, full, debug or a number
    #[arg(long, value_name = "LEVEL")]
    verbosity: Option<Verbosity>,
    /// Messages with this id; * and ? are wildcards
    #[arg(long, value_name = "GLOB")]
    id: Option<Glob>,
    /// Messages from this component; * and ? are wildcards, and brackets are literal
    #[arg(long, value_name = "GLOB")]
    comp: Option<Glob>,
    /// Messages about this transaction
    #[arg(long, value_name = "ID")]
    txn: Option<Txn>,
    /// Messages with this field, or with NAME=value in their text (repeatable)
    #[arg(long, value_name = "NAME=GLOB")]
    field: Vec<Field>,
    /// Messages with a line that matches
    #[arg(long, value_name = "RE", value_parser = over_lines)]
    grep: Option<Regex>,
}

impl Selecting {
    pub fn filter(&self, from: Option<Time>, to: Option<Time>) -> Filter {
        let Selecting { sev, verbosity, id, comp, txn, field, grep } = self.clone();
        Filter { from, to, sev, verbosity, id, comp, txn, fields: field, grep }
    }
}

fn over_lines(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

fn context_size() -> clap::builder::RangedU64ValueParser<usize> {
    (0..=Shaping::MOST_CONTEXT as u64).into()
}

impl Args {
    fn shaping(&self) -> Shaping {
        let size = |one_side: Option<usize>| one_side.or(self.context).unwrap_or(0);
        let repeats = if self.fold { Repeats::Folded } else { Repeats::Shown };
        let shaping = Shaping { before: size(self.before_context), after: size(self.after_context), repeats };
        if self.count { Shaping::default() } else { shaping }
    }

    fn is_bounded(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// Each once, with a folder standing for its run's logs and sidecars.
    fn files(&self) -> anyhow::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.paths {
            let run = path.is_dir().then(|| front::with_progress("reading", |progress| single_run(path, progress)));
            for file in run.transpose()?.map_or_else(|| vec![path.clone()], |run| [run.logs, run.sidecars].concat()) {
                let is_pipe = file.exists() && !file.is_file();
                ensure!(!(self.follow && is_pipe), "{}: only a file can be followed, not a pipe", file.display());
                files.extend((!files.contains(&file)).then_some(file));
            }
        }
        Ok(files)
    }
}

/// One file, and how to read its times.
struct Input {
    source: Source,
    layout: Layout,
    survey: Survey,
    unit: Option<Timescale>,
}

impl Input {
    fn query<'a>(&'a self, filter: &'a Filter) -> Query<'a> {
        Query { source: &self.source, layout: self.layout, filter, unit: self.unit.unwrap_or(Timescale::NANOSECOND) }
    }

    /// What a bare bound counts.
    fn own_unit(&self) -> Timescale {
        let printed = self.survey.printed_unit.filter(|_| !self.survey.has_bare_times);
        printed.or(self.unit).filter(|_| self.layout == Layout::Text).unwrap_or(Timescale::NANOSECOND)
    }
}

struct Listing<'a> {
    args: &'a Args,
    format: Format,
    files: Vec<PathBuf>,
    inputs: Vec<Input>,
    positions: Vec<Position>,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let files = args.files()?;
    let positions = vec![Position::default(); files.len()];
    let mut listing = Listing { args, format: front.format, files, inputs: Vec::new(), positions };
    let mut tails = Vec::new();
    for file in &listing.files {
        let (tail, source) = front::with_progress("unpacking", |progress| Tail::open(file, progress))?;
        tails.push(tail);
        listing.inputs.push(listing.study(source, None)?);
    }
    if args.follow { listing.follow(&mut tails, front) } else { listing.print_once(front) }?;
    Ok(Finding::NothingWrong)
}

impl Listing<'_> {
    /// `known` is the unit that was found for this file before.
    fn study(&self, source: Source, known: Option<Timescale>) -> anyhow::Result<Input> {
        let layout = Layout::of(&source)?;
        let prints_times = self.format == Format::Json && !self.args.count;
        let uses_times = self.args.is_bounded() || prints_times || self.files.len() > 1;
        let survey = if uses_times && layout == Layout::Text { Survey::of(&source)? } else { Survey::default() };
        let unit = if known.is_some() { known } else { self.bare_unit(source.path(), &survey)? };
        Ok(Input { source, layout, survey, unit })
    }

    /// The unit of a log's bare times, if anything gives it. One that was not typed just now is announced.
    fn bare_unit(&self, log: &Path, survey: &Survey) -> anyhow::Result<Option<Timescale>> {
        let given = self.args.time_unit.or(Settings::load()?.time_unit);
        if self.args.time_unit.is_some() || !survey.has_bare_times {
            return Ok(given.or(survey.precision));
        }
        let Run { mut sidecars, waves, .. } = run_of(log);
        sidecars.extend(self.files.iter().flat_map(|file| run_of(file).sidecars.into_iter().find(|own| own == file)));
        let clues = UnitClues { given, sidecars, waves };
        let find = |progress: &Progress| BareUnit::find(log, survey.precision, &clues, progress);
        Ok(front::with_progress("finding the time unit", find)
            .inspect(|found| front::complain(found))
            .map(|found| found.unit))
    }

    fn filter(&self) -> anyhow::Result<Filter> {
        let args = self.args;
        let main = self.inputs.iter().find(|input| input.survey.has_bare_times || input.survey.printed_unit.is_some());
        let resolve = |bound: Stamp| bound.resolve(main.unwrap_or(&self.inputs[0]).own_unit());
        let (from, to) = (args.from.map(resolve), args.to.map(resolve));
        ensure!(from.zip(to).is_none_or(|(from, to)| from <= to), "--from is later than --to");
        self.inputs
            .iter()
            .filter(|input| input.survey.has_bare_times)
            .try_for_each(|input| self.refuse_a_guess(input))?;
        Ok(args.selecting.filter(from, to))
    }

    /// Bare times can be compared with bare times and bounds whatever they count, but with nothing else.
    fn refuse_a_guess(&self, bare: &Input) -> anyhow::Result<()> {
        let has_units = |input: &Input| input.layout == Layout::Sidecar || input.survey.printed_unit.is_some();
        let compares = self.args.is_bounded() || self.inputs.len() > 1;
        let mixes_units = [self.args.from, self.args.to].iter().any(|bound| matches!(bound, Some(Stamp::Absolute(_))))
            || compares && self.inputs.iter().any(has_units);
        let file = bare.source.path().display();
        ensure!(
            bare.unit.is_some() || !mixes_units,
            "{file} prints times without a unit; give it with --time-unit, such as --time-unit 1ps"
        );
        Ok(())
    }

    fn print_once(&mut self, front: &mut Front) -> anyhow::Result<()> {
        let (args, filter) = (self.args, self.filter()?);
        let mut read = |progress: &Progress| match &self.inputs[..] {
            // Each message stands alone, so the unwanted ones need hardly be read.
            [only] if args.shaping() == Shaping::default() && args.selecting.verbosity.is_none() => {
                if args.count {
                    Ok(vec![only.query(&filter).count(progress)?])
                } else {
                    self.print_hits(&filter, progress, front)
                }
            }
            inputs => {
                let ends: Vec<u64> = inputs.iter().map(|input| input.source.len()).collect();
                self.print_round(&mut Excerpt::once(args.shaping()), &filter, &ends, progress, front)
            }
        };
        // A listing shows its own progress.
        let tallies = if args.count { front::with_progress("counting", read) } else { read(&Progress::default()) }?;
        self.review(&tallies)?;
        if args.selecting.verbosity.is_some() && !tallies.iter().any(|tally| tally.met_verbosity) {
            front::warn("--verbosity left nothing out, because no message states its verbosity; a sidecar's do");
        }
        if args.count {
            writeln!(front.out, "{}", tallies.iter().map(|tally| tally.messages).sum::<u64>())?;
        }
        Ok(())
    }

    fn review(&self, tallies: &[Tally]) -> anyhow::Result<()> {
        for (input, &tally) in self.inputs.iter().zip(tallies) {
            if tally.met_bare_times {
                self.refuse_a_guess(input)?;
            }
            flaws(&input.source, tally.torn).for_each(front::warn);
        }
        Ok(())
    }

    fn render(&self, file: usize, hit: &Hit, out: &mut Vec<u8>) {
        match self.format {
            _ if self.args.count => {}
            Format::Text => render_text(hit, out),
            Format::Json => render_json(hit, self.inputs[file].unit, out),
        }
    }

    fn print_hits(&self, filter: &Filter, progress: &Progress, front: &mut Front) -> anyhow::Result<Vec<Tally>> {
        let mut written = Ok(());
        let emit = |lines: Range<u64>, rendered: &[u8]| {
            written = match self.format {
                Format::Text => front.out.write_all(rendered),
                Format::Json => write_json_record(&mut front.out, lines.start, rendered),
            };
            flow_after(&written, front)
        };
        let tally = self.inputs[0].query(filter).run(progress, |hit, out| self.render(0, hit, out), emit)?;
        written?;
        Ok(vec![tally])
    }

    /// Prints from each file's position up to its entry in `ends`.
    fn print_round(
        &mut self,
        excerpt: &mut Excerpt,
        filter: &Filter,
        ends: &[u64],
        progress: &Progress,
        front: &mut Front,
    ) -> anyhow::Result<Vec<Tally>> {
        let (mut positions, mut written) = (self.positions.clone(), Ok(()));
        let emit = |shown: Shown<Copies>| {
            let file = (self.files.len() > 1).then(|| &*self.files[shown.message.record.file]);
            written = match self.format {
                _ if self.args.count => Ok(()),
                Format::Text => write_shown_text(&mut front.out, &shown),
                Format::Json => write_shown_json(&mut front.out, &shown, file),
            };
            flow_after(&written, front)
        };
        let files = self.inputs.iter().zip(&mut positions).zip(ends);
        let files = files.map(|((input, position), &end)| (input.query(filter), position, end)).collect();
        let tallies = excerpt.read(files, progress, |file, hit, out| self.render(file, hit, out), emit);
        self.positions = positions;
        written?;
        Ok(tallies?)
    }
}

fn flow_after(written: &io::Result<()>, front: &Front) -> ControlFlow<()> {
    if written.is_err() || front.reader_left() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}
