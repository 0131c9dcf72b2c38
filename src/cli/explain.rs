//! `dvlens explain`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use terminal_size::{Height, Width};

use super::Conclusion;
use super::front::{self, Front};
use super::options::{CompareArgs, RankingArgs, TriageArgs};
use crate::cause::lines::SearchEffort;
use crate::io::Progress;
use crate::report::explain::page::{Page, PageSize};
use crate::report::explain::{lines, markdown};
use crate::rules::parse_id;
use crate::run::{Run, Verdict};
use crate::session::explain::{Explanation, clearest_run, main_failure};
use crate::session::{Request, Session, WaveOptions, bucket_with_id, copy_pipes};
use crate::triage::Triage;
use crate::tui::Charset;

/// The text fits this size, or the terminal if that is larger.
const SCREEN: (u16, u16) = (80, 24);
/// One line is kept for the note on what was left out, and one for the shell's prompt.
const KEPT_FREE: usize = 2;
/// A search that ends sooner than this prints only its result.
const PATIENCE: Duration = Duration::from_millis(700);
const PREVIEWED_LINES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder or log, or a regression, in which case one run of a bucket is explained; with --expect, a waveform is enough
    #[arg(required = true, value_name = "RUN")]
    paths: Vec<PathBuf>,
    /// The bucket to explain [default: the largest]
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    bucket: Option<String>,
    /// Print Markdown for a bug tracker, with a waveform and the rerun commands
    #[arg(long, conflicts_with_all = ["json", "full"])]
    markdown: bool,
    /// Print everything instead of what fits on one screen
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    judging: TriageArgs,
    #[command(flatten, next_help_heading = "Waveforms")]
    comparing: CompareArgs,
    #[command(flatten)]
    ranking: RankingArgs,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let waves =
        WaveOptions { policy: args.comparing.policy(), ranking: args.ranking.options(), ..WaveOptions::default() };
    let mut request = Request::new(&args.paths, args.judging.options()?, waves);
    let _copies = front::with_progress("reading", |progress| copy_pipes(&mut request.paths, progress))?;
    let opened = front::with_progress("reading runs", |progress| request.open(progress))?;
    let triage = opened.sorted.map(|sorted| sorted.triage);
    let session = match &triage {
        Some(triage) => Session::of_run(&request, triage.clone(), choose(triage, args.bucket.as_deref())?),
        None if !request.waves.ranking.lines.expected.is_empty() => Session::new(&request),
        None => bail!(
            "name a run's folder or log, or say what is wrong with --expect; `dvlens diff` compares two waveforms"
        ),
    };
    let explanation = &explain(&session.with_waves(opened.waves))?;
    if let Some(triage) = triage {
        // What is wrong with this run's own files is part of its explanation.
        triage.warnings.iter().filter(|warning| !explanation.covers(warning)).for_each(front::warn);
        triage.rule_warnings.iter().for_each(front::warn);
    }
    front.print(explanation, |out, explanation| write_text(out, explanation, args))?;
    Ok(Conclusion::clean_if(explanation.run.verdict == Verdict::Pass && explanation.lines.is_none()))
}

/// A user who is watching gets the quick answer while the edits are tried.
fn explain(session: &Session) -> anyhow::Result<Explanation> {
    if !std::io::stderr().is_terminal() {
        let progress = &Progress::default();
        return Ok(front::interruptible(session, progress, || {
            session.explain_with(SearchEffort::TryEdits, progress)
        })??);
    }
    let mut explanation = front::with_progress("explaining", |progress| session.explain(progress))?;
    let Some(quick) = &explanation.lines else { return Ok(explanation) };
    let mut preview = Vec::new();
    lines::write_text(&mut preview, &quick.search, quick.timescale, PREVIEWED_LINES)?;
    let preview = Mutex::new(
        (!preview.is_empty())
            .then(|| format!("So far, before any edit is tried:{}\n", String::from_utf8_lossy(&preview))),
    );
    let (progress, start) = (&Progress::default(), Instant::now());
    let status = || {
        let preview = preview.lock().ok().and_then(|mut text| text.take_if(|_| start.elapsed() >= PATIENCE));
        let seconds = start.elapsed().as_secs();
        format!("{}trying edits, {seconds} s; --search-time limits this", preview.unwrap_or_default())
    };
    let search = || session.explain_lines(&mut explanation, SearchEffort::TryEdits, progress);
    front::with_status(status, || front::interruptible(session, progress, search))??;
    Ok(explanation)
}

fn write_text(out: &mut impl Write, explanation: &Explanation, args: &Args) -> std::io::Result<()> {
    if args.markdown {
        return out.write_all(markdown::render(explanation).as_bytes());
    }
    let (Width(width), Height(height)) =
        terminal_size::terminal_size_of(std::io::stdout()).unwrap_or((Width(0), Height(0)));
    let height = (!args.full).then(|| usize::from(height.max(SCREEN.1)) - KEPT_FREE);
    let page = Page::of(explanation, PageSize { width: width.max(SCREEN.0), height });
    page.write(out, explanation, if Charset::of_locale() == Charset::Ascii { "~" } else { "…" })?;
    if page.is_abridged { writeln!(out, "--full shows the rest.") } else { Ok(()) }
}

fn choose<'a>(triage: &'a Triage, id: Option<&str>) -> anyhow::Result<&'a Run> {
    if let Some(id) = id {
        let bucket = bucket_with_id(id, triage)?;
        return clearest_run(triage, bucket).with_context(|| format!("no run is in bucket {} now", bucket.id));
    }
    if triage.buckets.len() > 1 {
        front::notify(format_args!("the largest of {} buckets; --bucket ID picks another", triage.buckets.len()));
    }
    let (count, failure) = (triage.runs.len() + triage.running.len(), main_failure(triage));
    ensure!(count == 1 || failure.is_some(), "none of the {count} runs has failed, so there is nothing to explain");
    failure.or(triage.runs.first()).or(triage.running.first()).context("no run was found")
}
