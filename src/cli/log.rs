//! `dvlens log`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::ensure;

use super::front::{self, OutputFormat};
use super::options::{CycleArgs, FilterArgs};
use super::{Conclusion, Front};
use crate::base::time::{Timescale, TypedTime};
use crate::config::Settings;
use crate::io::Progress;
use crate::log::{ContextOptions, Hit, LogClock, Repeats};
use crate::report::log::{render_json, render_text, write_json_record, write_shown_json, write_shown_text};
use crate::session::{FOLLOW_INTERVAL, LogEvent, LogListing, LogRequest};

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, or its logs and sidecars, which are merged by time
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// From this time on, such as 30us or 124cyc; a bare number is in the file's own unit
    #[arg(long, value_name = "T")]
    from: Option<TypedTime>,
    /// Up to and including this time
    #[arg(long, value_name = "T")]
    to: Option<TypedTime>,
    #[command(flatten)]
    filters: FilterArgs,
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
    /// Keep printing as the files grow, and start again when a rerun overwrites them
    #[arg(long, short, conflicts_with = "count")]
    follow: bool,
    /// Print only how many messages match
    #[arg(long)]
    count: bool,
    /// The unit of times that a log prints as bare numbers, such as 1ps
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Timescale>,
    #[command(flatten)]
    cycles: CycleArgs,
}

fn context_size() -> clap::builder::RangedU64ValueParser<usize> {
    (0..=ContextOptions::MOST_CONTEXT as u64).into()
}

impl Args {
    fn request(&self, format: OutputFormat) -> anyhow::Result<LogRequest> {
        let size = |one_side: Option<usize>| one_side.or(self.context).unwrap_or(0);
        let repeats = if self.fold { Repeats::Folded } else { Repeats::Shown };
        let shaping = ContextOptions { before: size(self.before_context), after: size(self.after_context), repeats };
        Ok(LogRequest {
            paths: self.paths.clone(),
            from: self.from,
            to: self.to,
            filter: self.filters.filter(),
            shaping: if self.count { ContextOptions::default() } else { shaping },
            time_unit: self.time_unit.or(Settings::load()?.time_unit),
            cycles: self.cycles.options(),
            count: self.count,
            needs_unit: format == OutputFormat::Json && !self.count,
        })
    }
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    for path in args.paths.iter().filter(|_| args.follow) {
        ensure!(!front::is_pipe(path), "{}: only a file can be followed, not a pipe", path.display());
    }
    let (format, request, mut written) = (front.format, args.request(front.format)?, Ok(()));
    let render = |hit: &Hit, clock: &LogClock, out: &mut Vec<u8>| match format {
        OutputFormat::Text => render_text(hit, out),
        OutputFormat::Json => render_json(hit, clock, out),
    };
    let emit = |event: LogEvent| {
        if written.is_ok() {
            written = print(event, args, front);
        }
        front.flow_after(&written)
    };
    let query = front::with_progress("opening", |progress| LogListing::open(&request, render, emit, progress))?;
    // A listing shows its own progress.
    let count = match args {
        Args { follow: true, .. } => query.follow(&Progress::default()).map(|()| None),
        Args { count: true, .. } => front::with_progress("counting", |progress| query.read(progress)).map(Some),
        _ => query.read(&Progress::default()).map(|_| None),
    };
    written?;
    if let Some(count) = count? {
        writeln!(front.out, "{count}")?;
    }
    Ok(Conclusion::NothingWrong)
}

#[inline]
fn print(event: LogEvent, args: &Args, front: &mut Front) -> std::io::Result<()> {
    match (event, front.format) {
        (LogEvent::Match(_, rendered), OutputFormat::Text) => front.out.write_all(rendered)?,
        (LogEvent::Match(line, rendered), OutputFormat::Json) => write_json_record(&mut front.out, line, rendered)?,
        (LogEvent::Shown(shown, _), OutputFormat::Text) => write_shown_text(&mut front.out, shown)?,
        (LogEvent::Shown(shown, file), OutputFormat::Json) => write_shown_json(&mut front.out, shown, file)?,
        (LogEvent::UnitFound(unit), _) if args.time_unit.is_none() => front::notify(unit),
        (LogEvent::UnitFound(_), _) => {}
        (LogEvent::Notice(notice), _) => front.out.flush().map(|()| front::notify(notice))?,
        (LogEvent::Warning(warning), _) => front::warn(warning),
        (LogEvent::CaughtUp, _) => front.out.flush().map(|()| front.pause(FOLLOW_INTERVAL))?,
    }
    Ok(())
}
