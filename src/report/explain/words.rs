//! What is said of each part of an explanation, and how much that matters when room is short.

use std::path::Path;

use crate::base::text::counted;
use crate::base::time::grouped;
use crate::cause::Suspect;
use crate::log::{Row, Severity};
use crate::metrics::{Diagnosis, Metrics, Origin, Slope, short_number};
use crate::report::diff::side_by_side;
use crate::report::suspects::place_of;
use crate::report::trace::stage_text;
use crate::run::Verdict;
use crate::session::explain::{Causes, Explanation, Finding, Lack, Quote, Relevance, Stall, Stuck, When, Wrong};
use crate::session::stimulus;
use crate::triage::{Bucket, Relapse, Status};
use crate::txn;
use crate::wave::{Radix, Value};

/// With more words than this that differ, two messages are shown whole.
const MOST_DIFFERING_WORDS: usize = 3;
const OTHER_SUSPECTS: usize = 3;
/// A run's name and path share a line if that fits 80 columns.
const LONGEST_HEADLINE: usize = 66;

/// What goes first when room is short is last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Vital,
    High,
    Usual,
    Low,
    Aside,
}

/// What an entry is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Run,
    Bucket,
    GoodRun,
    /// Its place among the events.
    Event(usize),
    RuledOut,
    Inconclusive,
    Missing,
    Caveat,
    Rerun,
}

pub struct Entry {
    pub topic: Topic,
    pub label: String,
    /// The first says what it is, and the rest add to that. None is safe for a terminal yet.
    pub texts: Vec<(Weight, String)>,
}

impl Entry {
    fn new(topic: Topic, label: &str, weight: Weight, text: impl Into<String>) -> Entry {
        Entry { topic, label: label.to_owned(), texts: vec![(weight, text.into())] }
    }

    fn and(mut self, weight: Weight, text: impl Into<Option<String>>) -> Entry {
        self.texts.extend(text.into().map(|text| (weight.max(self.texts[0].0), text)));
        self
    }
}

pub fn time_text(when: Option<When>) -> String {
    when.map(|when| when.to_string()).unwrap_or_default()
}

pub fn entries(told: &Explanation) -> Vec<Entry> {
    let mut entries = vec![run(told)];
    entries.extend(told.bucket().map(|own| bucket(told, own)));
    let twin = told.run.twin.as_ref().map(|twin| twin.path.display().to_string());
    entries.extend(twin.map(|path| Entry::new(Topic::GoodRun, "good run", Weight::Vital, path)));
    entries.extend((0..told.events.len()).filter_map(|nth| event(told, nth)));
    for (weight, notes) in [(Weight::High, &told.caveats), (Weight::Low, &told.assumed)] {
        entries.extend(notes.iter().map(|text| Entry::new(Topic::Caveat, "note", weight, text)));
    }
    entries.extend(told.ruled_out.iter().map(|text| Entry::new(Topic::RuledOut, "same", Weight::Low, text)));
    entries.extend(told.inconclusive.iter().map(|text| Entry::new(Topic::Inconclusive, "unclear", Weight::Low, text)));
    entries.extend(told.missing.iter().map(|(lack, advice)| {
        let weight = if matches!(lack, Lack::Metrics | Lack::Transactions) { Weight::Low } else { Weight::Vital };
        Entry::new(Topic::Missing, if *lack == Lack::Readable { "unread" } else { "missing" }, weight, advice)
    }));
    let is_guess = told.triage.rerun_command(&told.run).is_none();
    let doubt = is_guess.then(|| "check it, or state your own as rerun: in a --rules file".to_owned());
    let rerun = |command| Entry::new(Topic::Rerun, "rerun", Weight::High, command).and(Weight::Low, doubt);
    entries.extend(told.rerun().map(rerun));
    entries
}

fn run(told: &Explanation) -> Entry {
    let (label, state) = match told.run.verdict {
        Verdict::Pass => ("passed", Some("there is nothing to explain".to_owned())),
        _ if told.is_running() => ("running", Some("the job is still writing, so this is only so far".to_owned())),
        Verdict::Fail => ("FAILED", None),
        Verdict::Incomplete => ("NO END", told.run.shortfall.clone()),
    };
    let (name, path) = (stimulus(&told.run), told.run.path.display().to_string());
    // A path that is broken over two lines cannot be copied.
    let entry = match name.len() + path.len() {
        ..=LONGEST_HEADLINE => Entry::new(Topic::Run, label, Weight::Vital, format!("{name}, {path}")),
        _ => Entry::new(Topic::Run, label, Weight::Vital, name).and(Weight::Vital, path),
    };
    entry.and(Weight::Vital, state)
}

fn bucket(told: &Explanation, bucket: &Bucket) -> Entry {
    let first_seen = bucket.past.as_ref().filter(|past| past.hits.iter().sum::<usize>() > bucket.runs.len());
    let age = match (first_seen, bucket.status) {
        (Some(past), _) if past.relapse == Some(Relapse::Returned) => {
            format!("back after a fix, first seen {}", past.first_seen)
        }
        (Some(past), _) => format!("first seen {}", past.first_seen),
        (None, Some(Status::New)) => "new".to_owned(),
        (None, Some(Status::Known)) => "in the baseline too".to_owned(),
        (None, None) => "age unknown".to_owned(),
    };
    let facts = [
        Some(age),
        // One run that was named by itself says nothing of how many fail alike.
        (told.triage.runs.len() > 1).then(|| counted(bucket.runs.len(), "run")),
        Some(bucket.owner.as_ref().map_or("no owner".to_owned(), |owner| format!("owner {owner}"))),
        bucket.kind.is_infrastructure().then(|| "a fault of the farm".to_owned()),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    Entry::new(Topic::Bucket, "bucket", Weight::Vital, format!("{} ({}) {}", bucket.id, facts.join("; "), bucket.title))
}

fn event(told: &Explanation, nth: usize) -> Option<Entry> {
    let (topic, causes) = (Topic::Event(nth), told.causes.as_ref());
    let suspect = causes.and_then(|causes| causes.accused().first());
    Some(match &told.events[nth].finding {
        Finding::Suspect => self::suspect(topic, causes?, suspect?),
        Finding::Onset => {
            let ((name, track), tick) = (causes?.tracks.first()?, causes?.onset()?);
            // Without it, what comes between would seem to come before its cause.
            let is_needed = told.events.get(nth + 1).is_some_and(|next| !matches!(next.finding, Finding::Suspect));
            let text = format!("{name} {}", is_not(&track.bad.value_at(tick), &track.good.value_at(tick)));
            Entry::new(topic, "onset", if is_needed { Weight::High } else { Weight::Aside }, text)
        }
        Finding::Step(nth) => {
            let (chain, step) = (&suspect?.chain, &suspect?.chain[*nth]);
            let weight = if *nth == 1 || nth + 1 == chain.len() { Weight::Usual } else { Weight::Low };
            let text = format!("{} {}", step.signal, is_not(&step.bad, &step.good));
            let note = [Some(step.note.clone()), step.source.as_ref().map(place_of)];
            Entry::new(topic, "then", weight, text)
                .and(Weight::Aside, note.into_iter().flatten().collect::<Vec<_>>().join(", "))
        }
        Finding::Drift => {
            let drifts = &causes?.ranking.drifts.0;
            let more = (drifts.len() > 1).then(|| format!(", the first of {} slips", drifts.len()));
            let text = format!("from here the run is {}{}", drifts.first()?.words(), more.unwrap_or_default());
            Entry::new(topic, "drift", Weight::High, text)
        }
        Finding::Wrong(first) => wrong(topic, told, first),
        Finding::Stuck(Stuck { valid, ready, cycles }) => {
            let ready = ready.rsplit('.').next().unwrap_or(ready);
            let text = format!("{valid} never gets {ready}, in {} cycles", grouped(cycles));
            Entry::new(topic, "stuck", Weight::High, text)
        }
        Finding::Bend => bend(topic, told.curves.as_ref()?)?,
        Finding::Stop => stop(topic, told.curves.as_ref()?),
        Finding::Stall(stall) => {
            let Stall { oldest, count } = &**stall;
            let (stage, others) =
                (&oldest.last.stage, (*count > 1).then(|| format!("; {} more never end", grouped(&(count - 1)))));
            let text =
                format!("txn {} stops at {}{}", oldest.id, speaker(&stage.comp, &stage.id), others.unwrap_or_default());
            Entry::new(topic, "stalled", Weight::Vital, text).and(Weight::High, unless_quoted(told, &oldest.last.msg))
        }
        Finding::Message(why, quote) => message(topic, why, quote),
        Finding::Failure => {
            let error = told.run.first_error.as_ref()?;
            let text =
                said(error.comp.as_deref().unwrap_or_default(), error.id.as_deref().unwrap_or_default(), &error.msg);
            let source = error.source.as_ref().map(|(file, line)| format!(", from {file}:{line}"));
            let label = if error.sev == Some(Severity::Fatal) { "FATAL" } else { "ERROR" };
            Entry::new(topic, label, Weight::Vital, text)
                .and(Weight::Usual, place(&error.file, error.line) + &source.unwrap_or_default())
        }
    })
}

/// `None` if a line of the log that is shown says the same.
fn unless_quoted(told: &Explanation, text: &str) -> Option<String> {
    let quotes = |finding: &Finding| matches!(finding, Finding::Message(_, quote) if quote.row.text == text);
    (!told.events.iter().any(|event| quotes(&event.finding))).then(|| text.to_owned())
}

fn is_not(bad: &Value, good: &Value) -> String {
    match side_by_side([good, bad], Radix::Hex) {
        [same, _] if good == bad => format!("is {same} in both runs"),
        [good, bad] => format!("is {bad}, not {good}"),
    }
}

fn suspect(topic: Topic, causes: &Causes, first: &Suspect) -> Entry {
    let names = |is_tied: bool| {
        let others = causes.accused()[1..].iter().filter(|other| (other.rank == first.rank) == is_tied);
        let names: Vec<_> = others.map(|other| &*other.signal).collect();
        let more = names.len().checked_sub(OTHER_SUSPECTS + 1).map(|more| format!(" and {} more", more + 1));
        (!names.is_empty()).then(|| names[..names.len().min(OTHER_SUSPECTS)].join(", ") + &more.unwrap_or_default())
    };
    let reads = first.source.iter().flat_map(|source| &source.drivers).map(|driver| {
        let (name, [good, bad]) = (
            driver.signal.rsplit('.').next().unwrap_or_default(),
            side_by_side([&driver.good, &driver.bad], Radix::Hex),
        );
        if driver.good == driver.bad { format!("{name}={bad}") } else { format!("{name}={bad} (good {good})") }
    });
    let reads: Vec<_> = reads.collect();
    Entry::new(topic, "suspect", Weight::Vital, format!("{} {}", first.signal, is_not(&first.bad, &first.good)))
        .and(Weight::Vital, names(true).map(|names| format!("as likely: {names}")))
        .and(Weight::Vital, first.source.as_ref().map(place_of))
        .and(Weight::High, causes.assignment.clone())
        .and(Weight::Low, (!reads.is_empty()).then(|| format!("it reads {}", reads.join(", "))))
        .and(Weight::Usual, first.why.clone())
        .and(Weight::Usual, names(false).map(|names| format!("less likely: {names}")))
}

fn wrong(topic: Topic, told: &Explanation, Wrong { row, files }: &Wrong) -> Entry {
    let txn::Row { good, bad, stream, .. } = row;
    let (comp, id) = stream.strip_suffix(']').and_then(|stream| stream.rsplit_once('[')).unwrap_or((stream, ""));
    let who = speaker(comp.trim_end(), id);
    let entry = |text: String| Entry::new(topic, "wrong", Weight::Vital, text.trim_start());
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
            let whole = |entry: Entry| entry.and(Weight::Usual, unless_quoted(told, &bad.text));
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
                _ => entry(format!("{who} {}", bad.text)).and(Weight::Vital, format!("the good run has {}", good.text)),
            };
            entry.and(Weight::Aside, place(&files[1], bad.line))
        }
        (Some(good), None) => entry(format!("{who} is in the good run only:")).and(Weight::High, good.text.clone()),
        (None, bad) => {
            entry(format!("{who} is not in the good run:")).and(Weight::High, bad.as_ref().map(|bad| bad.text.clone()))
        }
    }
}

fn bend(topic: Topic, curves: &Metrics) -> Option<Entry> {
    let (first, runs) = (curves.series.first()?, counted(curves.passing_runs, "passing run"));
    let name =
        if curves.origin == Origin::MetricRecords { first.name.clone() } else { format!("the rate of {}", first.name) };
    let mut slowdown = (curves.diagnosis == Diagnosis::SimulatorSlowdown).then(|| curves.summary.clone());
    let text = match (first.bend?.slope, first.has_band()) {
        _ if let Some(summary) = slowdown.take_if(|_| first.name == "sim_rate") => summary,
        (Slope::Up, true) => format!("{name} rises above the {runs}"),
        (Slope::Down, true) => format!("{name} falls below the {runs}"),
        (Slope::Up, false) => format!("{name} rises above its own past"),
        (Slope::Down, false) => format!("{name} falls below its own past"),
    };
    Some(Entry::new(topic, "metric", Weight::Vital, text).and(Weight::Vital, slowdown))
}

fn stop(topic: Topic, curves: &Metrics) -> Entry {
    let queue = curves.series.iter().find(|series| Some(&series.name) == curves.stuck_queue.as_ref());
    match queue.and_then(|queue| Some((&queue.name, queue.samples().last()?.1?))) {
        Some((name, level)) => Entry::new(
            topic,
            "hang",
            Weight::Vital,
            format!("nothing more completes, and {name} ends at {}", short_number(level)),
        ),
        None => Entry::new(topic, "metric", Weight::High, "nothing more completes, but no gauge shows work pending"),
    }
}

fn message(topic: Topic, why: &Relevance, Quote { file, row }: &Quote) -> Entry {
    let Row { comp, id, text, line, .. } = row;
    let (label, weight, reason) = match why {
        Relevance::Warning => ("warning", Weight::High, "the first of its kind".to_owned()),
        Relevance::SameTransaction(txn) => ("its txn", Weight::Usual, format!("the error is about txn {txn} too")),
        Relevance::SameValue(value) => ("related", Weight::Usual, format!("the error quotes {value} too")),
        Relevance::Last => ("last", Weight::Usual, String::new()),
        Relevance::LaterError(1) => ("later", Weight::Low, String::new()),
        Relevance::LaterError(count) => ("later", Weight::Low, format!("{} in all", counted(*count, "later error"))),
    };
    let is_unobvious = matches!(why, Relevance::SameValue(_));
    let detail = if reason.is_empty() { place(file, *line) } else { format!("{}; {reason}", place(file, *line)) };
    Entry::new(topic, label, weight, said(comp, id, text))
        .and(if is_unobvious { Weight::Usual } else { Weight::Aside }, detail)
}

fn place(file: &Path, line: u64) -> String {
    format!("{}:{line}", file.file_name().unwrap_or_default().display())
}

/// Without the start of the path, which nearly all components share.
fn speaker(comp: &str, id: &str) -> String {
    let comp = comp.strip_prefix("uvm_test_top.").map_or(comp, |rest| rest.strip_prefix("env.").unwrap_or(rest));
    stage_text(comp, id)
}

fn said(comp: &str, id: &str, text: &str) -> String {
    let mark = if id.is_empty() && !comp.is_empty() { ":" } else { "" };
    format!("{}{mark} {}", speaker(comp, id), text.lines().next().unwrap_or_default()).trim().to_owned()
}
