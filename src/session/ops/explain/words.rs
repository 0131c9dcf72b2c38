//! The sentences for each part of an explanation, and their priority when space is short.

use std::path::Path;

use super::lines::{closing_entries, leading_entries, path_entries};
use super::{
    EventTime, EvidenceKind, Explanation, Finding, MissingEvidence, QuotedLine, Relevance, SignalRole, WaveEvidence,
};
use crate::base::text::counted;
use crate::base::time::grouped;
use crate::cause::Suspect;
use crate::cause::lines::LineConclusion;
use crate::log::{LogRow, Severity, sender_text, short_component};
use crate::metrics::{CurveSource, Diagnosis, Metrics, Slope, short_number};
use crate::run::Verdict;
use crate::session::stimulus;
use crate::session::wording::{briefly, place_of, short_place};
use crate::triage::{Bucket, BucketStatus, Relapse};
use crate::wave::{Radix, Value};

/// With more words than this that differ, two messages are shown whole.
const MOST_DIFFERING_WORDS: usize = 3;
const OTHER_SUSPECTS: usize = 3;
/// A run's name and path share a line if that fits 80 columns.
const LONGEST_HEADLINE: usize = 66;

/// When space is short, later variants are dropped first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Essential,
    High,
    Normal,
    Low,
    Optional,
    /// It does not bear on this failure, or repeats what is shown, so it appears only with everything else.
    OnRequest,
}

/// What an entry is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Answer,
    /// The statement's index.
    Line(usize),
    /// The edit of the first statement.
    Fix,
    /// The index in the first statement's path.
    Hop(usize),
    Symptom,
    Run,
    Bucket,
    GoodRun,
    /// The event's index.
    Event(usize),
    RuledOut,
    Inconclusive,
    Missing,
    Caveat,
    Rerun,
}

pub struct ExplanationEntry {
    pub topic: Topic,
    pub label: String,
    /// The main text, and then the details. Their control characters are not escaped yet.
    pub texts: Vec<(Priority, String)>,
}

impl ExplanationEntry {
    pub(super) fn new(topic: Topic, label: &str, priority: Priority, text: impl Into<String>) -> ExplanationEntry {
        ExplanationEntry { topic, label: label.to_owned(), texts: vec![(priority, text.into())] }
    }

    pub(super) fn and(mut self, priority: Priority, text: impl Into<Option<String>>) -> ExplanationEntry {
        self.texts.extend(text.into().map(|text| (priority.max(self.texts[0].0), text)));
        self
    }

    fn at_most(mut self, priority: Priority) -> ExplanationEntry {
        for (own, _) in &mut self.texts {
            *own = priority.max(*own);
        }
        self
    }

    pub fn is_on_request(&self) -> bool {
        self.texts[0].0 == Priority::OnRequest
    }
}

pub fn time_text(when: Option<EventTime>) -> String {
    when.map(|when| when.to_string()).unwrap_or_default()
}

/// With an answer, that comes first, and the rest is there only as far as it adds to it.
pub fn entries(explanation: &Explanation) -> Vec<ExplanationEntry> {
    let mut events: Vec<_> = (0..explanation.events.len()).filter_map(|nth| event(explanation, nth)).collect();
    let closing = explanation.lines.iter().flat_map(closing_entries);
    let Some(lines) = explanation.answered() else {
        return identity(explanation).into_iter().chain(events).chain(closing).chain(limits(explanation)).collect();
    };
    let has_lines = !lines.search.statements.is_empty();
    let demoted = |entry: ExplanationEntry| {
        let most = match entry.topic {
            Topic::Event(nth) => match explanation.events[nth].finding {
                Finding::Failure {} => Priority::Essential,
                _ if !has_lines => Priority::High,
                Finding::Stuck { .. } | Finding::Wrong { .. } | Finding::Drift => Priority::Normal,
                Finding::Signal { .. } | Finding::Message { why: Relevance::Last | Relevance::LaterError(_), .. } => {
                    Priority::OnRequest
                }
                _ => Priority::Low,
            },
            Topic::Run => Priority::High,
            Topic::Missing if entry.label == "unread" => Priority::Essential,
            Topic::Caveat => Priority::High,
            Topic::Missing if lines.search.conclusion == LineConclusion::Undecided => Priority::Low,
            Topic::Bucket if explanation.triage.runs.len() > 1 => Priority::Low,
            Topic::GoodRun => Priority::Low,
            Topic::Rerun if explanation.triage.rerun_command(&explanation.run).is_some() => Priority::Low,
            _ => Priority::OnRequest,
        };
        entry.at_most(most)
    };
    let mut entries = leading_entries(lines);
    for hop in path_entries(lines) {
        let is_earlier = |event: &&ExplanationEntry| {
            explanation.time_of(hop.topic).is_some_and(|when| when.is_after(explanation.time_of(event.topic)))
        };
        let count = events.iter().take_while(is_earlier).count();
        entries.extend(events.drain(..count).map(demoted).chain([hop]));
    }
    entries.extend(events.into_iter().map(demoted).chain(closing));
    entries.extend(identity(explanation).into_iter().chain(limits(explanation)).map(demoted));
    entries
}

/// The run, its bucket and its reference run.
fn identity(explanation: &Explanation) -> Vec<ExplanationEntry> {
    let mut entries = Vec::new();
    if explanation.run.main_file().is_some() || explanation.lines.is_none() {
        entries.push(run(explanation));
    }
    entries.extend(explanation.bucket().map(|own| bucket(explanation, own)));
    let reference_run =
        explanation.run.reference_run.as_ref().map(|reference_run| reference_run.path.display().to_string());
    entries
        .extend(reference_run.map(|path| ExplanationEntry::new(Topic::GoodRun, "good run", Priority::Essential, path)));
    entries
}

/// What the evidence does not show, and how to get more.
fn limits(explanation: &Explanation) -> Vec<ExplanationEntry> {
    let mut entries = Vec::new();
    // Curves and hops are evidence of a hang, and say nothing about a wrong value.
    let of_flow = if explanation.may_hang() { Priority::Low } else { Priority::OnRequest };
    let notes = [
        (Topic::Caveat, "note", Priority::High, &explanation.caveats),
        (Topic::Caveat, "note", Priority::Low, &explanation.assumed),
        (Topic::RuledOut, "same", Priority::Low, &explanation.ruled_out),
        (Topic::Inconclusive, "unclear", Priority::Low, &explanation.inconclusive),
    ];
    for (topic, label, priority, texts) in notes {
        entries.extend(texts.iter().map(|text| ExplanationEntry::new(topic, label, priority, text)));
    }
    for MissingEvidence { what, advice } in &explanation.missing {
        let (label, priority) = match what {
            EvidenceKind::Readable => ("unread", Priority::Essential),
            EvidenceKind::Metrics | EvidenceKind::Transactions => ("missing", of_flow),
            // With a waveform, the RTL is the shorter way to the cause.
            EvidenceKind::GoodRun if explanation.is_missing(EvidenceKind::Rtl) => ("missing", Priority::Low),
            _ => ("missing", Priority::Essential),
        };
        entries.push(ExplanationEntry::new(Topic::Missing, label, priority, advice));
    }
    let is_guess = explanation.triage.rerun_command(&explanation.run).is_none();
    let doubt = is_guess.then(|| "check it, or set your own with rerun: in a --rules file".to_owned());
    let rerun =
        |command| ExplanationEntry::new(Topic::Rerun, "rerun", Priority::High, command).and(Priority::Low, doubt);
    entries.extend(explanation.rerun().map(rerun));
    entries
}

fn run(explanation: &Explanation) -> ExplanationEntry {
    let (label, state) = match explanation.run.verdict {
        Verdict::Pass => ("passed", explanation.lines.is_none().then(|| "there is nothing to explain".to_owned())),
        _ if explanation.is_running() => ("running", Some("the job is still writing, so this may change".to_owned())),
        Verdict::Fail => ("FAILED", None),
        Verdict::Incomplete => ("NO END", explanation.run.shortfall.clone()),
    };
    let (name, path) = (stimulus(&explanation.run), explanation.run.path.display().to_string());
    // A path that is broken over two lines cannot be copied.
    let entry = match name.len() + path.len() {
        ..=LONGEST_HEADLINE => ExplanationEntry::new(Topic::Run, label, Priority::Essential, format!("{name}, {path}")),
        _ => ExplanationEntry::new(Topic::Run, label, Priority::Essential, name).and(Priority::Essential, path),
    };
    entry.and(Priority::Essential, state)
}

fn bucket(explanation: &Explanation, bucket: &Bucket) -> ExplanationEntry {
    let first_seen = bucket.past.as_ref().filter(|past| past.hits.iter().sum::<usize>() > bucket.runs.len());
    let age = match (first_seen, bucket.status) {
        (Some(past), _) if past.relapse == Some(Relapse::Returned) => {
            format!("back after a fix, first seen {}", past.first_seen)
        }
        (Some(past), _) => format!("first seen {}", past.first_seen),
        (None, Some(BucketStatus::New)) => "new".to_owned(),
        (None, Some(BucketStatus::Known)) => "in the baseline too".to_owned(),
        (None, None) => "age unknown".to_owned(),
    };
    let facts = [
        Some(age),
        // A run that was named by itself does not show how many others fail in the same way.
        (explanation.triage.runs.len() > 1).then(|| counted(bucket.runs.len(), "run")),
        Some(bucket.owner.as_ref().map_or("no owner".to_owned(), |owner| format!("owner {owner}"))),
        bucket.kind.is_infrastructure().then(|| "an infrastructure failure".to_owned()),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    ExplanationEntry::new(
        Topic::Bucket,
        "bucket",
        Priority::Essential,
        format!("{} ({}) {}", bucket.id, facts.join("; "), bucket.title),
    )
}

fn event(explanation: &Explanation, nth: usize) -> Option<ExplanationEntry> {
    let (topic, causes, suspect) = (Topic::Event(nth), explanation.causes.as_ref(), explanation.suspect());
    Some(match &explanation.events[nth].finding {
        Finding::Signal { role: SignalRole::Suspect, .. } => self::suspect(topic, causes?, suspect?),
        Finding::Signal { role: SignalRole::Onset, .. } => {
            let ((name, track), tick) = (causes?.tracks.first()?, causes?.onset()?);
            // Without the onset, the events before the suspect would seem to precede their cause.
            let is_needed = explanation.events.get(nth + 1).is_some_and(|next| !next.finding.is_suspect());
            let text = format!("{name} {}", is_not(&track.bad.value_at(tick), &track.good.value_at(tick)));
            ExplanationEntry::new(topic, "onset", if is_needed { Priority::High } else { Priority::Optional }, text)
        }
        Finding::Signal { role: SignalRole::Step(nth), .. } => {
            let (chain, step) = (&suspect?.chain, &suspect?.chain[*nth]);
            let priority = if *nth == 1 || nth + 1 == chain.len() { Priority::Normal } else { Priority::Low };
            let text = format!("{} {}", step.signal, is_not(&step.bad, &step.good));
            let note = [Some(step.note.clone()), step.source.as_ref().map(place_of)];
            ExplanationEntry::new(topic, "then", priority, text)
                .and(Priority::Optional, note.into_iter().flatten().collect::<Vec<_>>().join(", "))
        }
        Finding::Drift => {
            let drifts = &causes?.ranking.drifts.0;
            let more = (drifts.len() > 1).then(|| format!(", the first of {} drifts", drifts.len()));
            let text = format!("from here the run is {}{}", drifts.first()?.words(), more.unwrap_or_default());
            ExplanationEntry::new(topic, "drift", Priority::High, text)
        }
        Finding::Wrong { stream, good, bad } => wrong(topic, explanation, stream, [good, bad]),
        Finding::Stuck { valid, ready, cycles } => {
            let ready = ready.rsplit('.').next().unwrap_or(ready);
            let text = format!("{valid} never gets {ready}, in {} cycles", grouped(cycles));
            ExplanationEntry::new(topic, "stuck", Priority::High, text)
        }
        Finding::ChangePoint { .. } => change_point(topic, explanation.curves.as_ref()?)?,
        Finding::Stop { .. } => stop(topic, explanation.curves.as_ref()?),
        Finding::Stall { txn, last_comp, count, last_id, last_text } => {
            let others = (*count > 1).then(|| format!("; {} more never end", grouped(&(count - 1))));
            let text = format!("txn {txn} stops at {}{}", sender(last_comp, last_id), others.unwrap_or_default());
            ExplanationEntry::new(topic, "stalled", Priority::Essential, text)
                .and(Priority::High, unless_quoted(explanation, last_text))
        }
        Finding::Message { why, file, row, .. } => message(topic, why, file, row),
        Finding::Failure {} => {
            let error = explanation.run.first_error.as_ref()?;
            let text = message_text(
                error.comp.as_deref().unwrap_or_default(),
                error.id.as_deref().unwrap_or_default(),
                &error.msg,
            );
            let source = error.source.as_ref().map(|(file, line)| format!(", from {file}:{line}"));
            let label = if error.sev == Some(Severity::Fatal) { "FATAL" } else { "ERROR" };
            ExplanationEntry::new(topic, label, Priority::Essential, text)
                .and(Priority::Normal, short_place(&error.file, error.line) + &source.unwrap_or_default())
        }
    })
}

/// `None` if a line of the log that is shown says the same.
fn unless_quoted(explanation: &Explanation, text: &str) -> Option<String> {
    let quotes = |finding: &Finding| matches!(finding, Finding::Message { row, .. } if row.text == text);
    (!explanation.events.iter().any(|event| quotes(&event.finding))).then(|| text.to_owned())
}

fn is_not(bad: &Value, good: &Value) -> String {
    match briefly([good, bad], Radix::Hex) {
        [same, ..] if good == bad => format!("is {same} in both runs"),
        [good, bad, place] => format!("is {bad}, not {good}{place}"),
    }
}

fn suspect(topic: Topic, causes: &WaveEvidence, first: &Suspect) -> ExplanationEntry {
    let names = |is_tied: bool| {
        let others = causes.accused()[1..].iter().filter(|other| (other.rank == first.rank) == is_tied);
        let names: Vec<_> = others.map(|other| &*other.signal).collect();
        let more = names.len().checked_sub(OTHER_SUSPECTS + 1).map(|more| format!(" and {} more", more + 1));
        (!names.is_empty()).then(|| names[..names.len().min(OTHER_SUSPECTS)].join(", ") + &more.unwrap_or_default())
    };
    let reads = first.source.iter().flat_map(|source| &source.drivers).map(|driver| {
        let (name, [good, bad, _]) =
            (driver.signal.rsplit('.').next().unwrap_or_default(), briefly([&driver.good, &driver.bad], Radix::Hex));
        if driver.good == driver.bad { format!("{name}={bad}") } else { format!("{name}={bad} (good {good})") }
    });
    let reads: Vec<_> = reads.collect();
    ExplanationEntry::new(
        topic,
        "suspect",
        Priority::Essential,
        format!("{} {}", first.signal, is_not(&first.bad, &first.good)),
    )
    .and(Priority::Essential, names(true).map(|names| format!("as likely: {names}")))
    .and(Priority::Essential, first.source.as_ref().map(place_of))
    .and(Priority::High, causes.assignment.clone())
    .and(Priority::Low, (!reads.is_empty()).then(|| format!("it reads {}", reads.join(", "))))
    .and(Priority::Normal, first.why.clone())
    .and(Priority::Normal, names(false).map(|names| format!("less likely: {names}")))
}

fn wrong(
    topic: Topic,
    explanation: &Explanation,
    stream: &str,
    [good, bad]: [&Option<QuotedLine>; 2],
) -> ExplanationEntry {
    let who = sender(stream, "");
    let entry = |text: String| ExplanationEntry::new(topic, "wrong", Priority::Essential, text.trim_start());
    match (good, bad) {
        (Some(good), Some(bad)) => {
            let [good_words, bad_words] = [good, bad].map(|side| side.text.split(' ').collect::<Vec<_>>());
            let differing = good_words.iter().zip(&bad_words).filter(|(good, bad)| good != bad);
            // The name in `name=value` is said once.
            let value = |good: &str, bad: &str| match good.split_once('=') {
                Some((name, value)) if bad.split('=').next() == Some(name) => value.to_owned(),
                _ => good.to_owned(),
            };
            let (was, is): (Vec<String>, Vec<&str>) = differing.map(|(good, bad)| (value(good, bad), *bad)).unzip();
            let whole = |entry: ExplanationEntry| entry.and(Priority::Normal, unless_quoted(explanation, &bad.text));
            let entry = match good.time.zip(bad.time) {
                Some((due, came)) if good.text == bad.text => {
                    let (by, way) = if came > due {
                        (came.saturating_sub(due), "late")
                    } else {
                        (due.saturating_sub(came), "early")
                    };
                    whole(entry(format!("{who} comes {by} {way}")))
                }
                _ if good_words.len() == bad_words.len() && is.len() <= MOST_DIFFERING_WORDS => {
                    whole(entry(format!("{who} has {}, not {}", is.join(" "), was.join(" "))))
                }
                _ => entry(format!("{who} {}", bad.text))
                    .and(Priority::Essential, format!("the good run has {}", good.text)),
            };
            entry.and(Priority::Optional, short_place(&bad.file, bad.line))
        }
        (Some(good), None) => entry(format!("{who} is in the good run only:")).and(Priority::High, good.text.clone()),
        (None, bad) => entry(format!("{who} is not in the good run:"))
            .and(Priority::High, bad.as_ref().map(|bad| bad.text.clone())),
    }
}

fn change_point(topic: Topic, curves: &Metrics) -> Option<ExplanationEntry> {
    let (first, runs) = (curves.series.first()?, counted(curves.passing_runs, "passing run"));
    let name = if curves.origin == CurveSource::MetricRecords {
        first.name.clone()
    } else {
        format!("the rate of {}", first.name)
    };
    let mut slowdown = (curves.diagnosis == Diagnosis::SimulatorSlowdown).then(|| curves.summary.clone());
    let text = match (first.change_point?.slope, first.has_band()) {
        _ if let Some(summary) = slowdown.take_if(|_| first.name == "sim_rate") => summary,
        (Slope::Up, true) => format!("{name} rises above the {runs}"),
        (Slope::Down, true) => format!("{name} falls below the {runs}"),
        (Slope::Up, false) => format!("{name} rises above its earlier range"),
        (Slope::Down, false) => format!("{name} falls below its earlier range"),
    };
    Some(ExplanationEntry::new(topic, "metric", Priority::Essential, text).and(Priority::Essential, slowdown))
}

fn stop(topic: Topic, curves: &Metrics) -> ExplanationEntry {
    let queue = curves.series.iter().find(|series| Some(&series.name) == curves.stuck_queue.as_ref());
    let (label, priority, rest) = match queue.and_then(|queue| Some((&queue.name, queue.samples().last()?.1?))) {
        Some((name, level)) => ("hang", Priority::Essential, format!("and {name} ends at {}", short_number(level))),
        None => ("metric", Priority::High, "but no gauge shows work pending".to_owned()),
    };
    ExplanationEntry::new(topic, label, priority, format!("nothing more completes, {rest}"))
}

fn message(topic: Topic, why: &Relevance, file: &Path, row: &LogRow) -> ExplanationEntry {
    let LogRow { comp, id, text, line, .. } = row;
    let (label, priority, reason) = match why {
        Relevance::Warning => ("warning", Priority::High, "the first of its kind".to_owned()),
        Relevance::SameTransaction(txn) => ("its txn", Priority::Normal, format!("the error is about txn {txn} too")),
        Relevance::SameValue(value) => ("related", Priority::Normal, format!("the error quotes {value} too")),
        Relevance::Last => ("last", Priority::Normal, String::new()),
        Relevance::LaterError(1) => ("later", Priority::Low, String::new()),
        Relevance::LaterError(count) => ("later", Priority::Low, format!("{} in all", counted(*count, "later error"))),
    };
    let is_unobvious = matches!(why, Relevance::SameValue(_));
    let detail =
        if reason.is_empty() { short_place(file, *line) } else { format!("{}; {reason}", short_place(file, *line)) };
    ExplanationEntry::new(topic, label, priority, message_text(comp, id, text))
        .and(if is_unobvious { Priority::Normal } else { Priority::Optional }, detail)
}

/// Without the start of the path, which nearly all components share.
fn sender(comp: &str, id: &str) -> String {
    let short = short_component(comp);
    sender_text(short.strip_prefix("env.").filter(|_| short != comp).unwrap_or(short), id)
}

fn message_text(comp: &str, id: &str, text: &str) -> String {
    let mark = if id.is_empty() && !comp.is_empty() { ":" } else { "" };
    format!("{}{mark} {}", sender(comp, id), text.lines().next().unwrap_or_default()).trim().to_owned()
}
