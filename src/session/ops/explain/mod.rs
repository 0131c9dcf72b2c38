//! All that a failing run's evidence shows, in order of time, and what evidence is missing.
//!
//! `messages` picks the log lines that matter, `flow` looks at curves and transactions, and `signals` at waveforms.
//! Evidence that cannot be read costs only its own part.

mod flow;
mod messages;
mod signals;

use std::fmt;
use std::sync::Arc;

pub use flow::{Stall, Wrong};
pub use messages::{Quote, Relevance};
pub use signals::{Causes, Stuck};

use crate::base::time::{Stamp, Time, grouped};
use crate::fingerprint::Kind;
use crate::io::Progress;
use crate::metrics::Metrics;
use crate::run::{Run, Verdict};
use crate::session::{Reruns, RunPair, Session, SessionError, WaveFiles};
use crate::triage::{Bucket, Triage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct When {
    /// It is a number of no known unit, held as nanoseconds, and cannot be put in order with times that have one.
    pub is_bare: bool,
    pub time: Time,
}

impl When {
    fn at(time: Time) -> When {
        When { is_bare: false, time }
    }

    /// False where the two cannot be compared.
    fn is_after(self, other: Option<When>) -> bool {
        other.is_some_and(|other| other.is_bare == self.is_bare && self.time > other.time)
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_bare { f.pad(&grouped(&self.time.ns_decimal())) } else { self.time.fmt(f) }
    }
}

pub enum Finding {
    /// The first of [`Causes::ranking`].
    Suspect,
    /// Where it first differs, if it does more harm later.
    Onset,
    /// A later step of its chain.
    Step(usize),
    /// The first of the ranking's drifts.
    Drift,
    Wrong(Box<Wrong>),
    Stuck(Stuck),
    /// That of the first of [`Explanation::curves`].
    Bend,
    /// Completions stop.
    Stop,
    Stall(Box<Stall>),
    Message(Relevance, Box<Quote>),
    /// The run's first error.
    Failure,
}

pub struct Event {
    pub when: Option<When>,
    pub finding: Finding,
}

/// Evidence that is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Lack {
    /// A file that is there could not be read, or not all of it.
    Readable,
    TimeUnit,
    GoodRun,
    Waveform,
    Rtl,
    Metrics,
    Transactions,
}

#[derive(Default)]
struct Findings {
    events: Vec<Event>,
    ruled_out: Vec<String>,
    inconclusive: Vec<String>,
    missing: Vec<(Lack, String)>,
    caveats: Vec<String>,
    assumed: Vec<String>,
}

impl Findings {
    fn add(&mut self, when: impl Into<Option<When>>, finding: Finding) {
        self.events.push(Event { when: when.into(), finding });
    }

    fn lack(&mut self, what: Lack, advice: impl Into<String>) {
        let lack = (what, advice.into());
        self.missing.extend((!self.missing.contains(&lack)).then_some(lack));
    }

    fn lacks(&self, what: Lack) -> bool {
        self.missing.iter().any(|lack| lack.0 == what)
    }

    fn readable<T>(&mut self, read: Result<T, impl ToString>) -> Option<T> {
        read.map_err(|problem| self.lack(Lack::Readable, problem.to_string())).ok()
    }
}

/// TRANSITION
#[derive(Default)]
pub struct AtHand {
    pub named_waves: Option<WaveFiles>,
    pub waves: Option<(crate::session::OpenWaves, Option<Arc<crate::cause::Ranking>>)>,
    pub log: Option<Arc<crate::session::OpenLog>>,
}

pub struct Explanation {
    /// What the run is one of.
    pub triage: Arc<Triage>,
    pub run: Run,
    pub events: Vec<Event>,
    pub curves: Option<Arc<Metrics>>,
    pub causes: Option<Causes>,
    /// What was compared with the good run and is the same.
    pub ruled_out: Vec<String>,
    /// Where a cause was sought and none was found, which does not show that there is none.
    pub inconclusive: Vec<String>,
    /// Each with how to get it, the gravest first.
    pub missing: Vec<(Lack, String)>,
    /// Why what is shown may mislead.
    pub caveats: Vec<String>,
    /// What was worked out because nobody said, such as the unit of bare times.
    pub assumed: Vec<String>,
    /// How to get a pair of waveforms.
    pub reruns: Reruns,
}

/// Sorts first the run that has the most evidence.
pub fn obscurity(run: &Run) -> impl Ord + use<> {
    let twin_lacks_waves = run.twin.as_ref().is_none_or(|twin| twin.waves.is_empty());
    (run.waves.is_empty(), twin_lacks_waves, run.twin.is_none(), run.sidecars.is_empty())
}

/// Of those with the most evidence, the one that fails soonest.
pub fn clearest_run<'a>(triage: &'a Triage, bucket: &Bucket) -> Option<&'a Run> {
    bucket.runs.iter().map(|&at| &triage.runs[at]).min_by_key(|run| obscurity(run))
}

impl Session {
    /// This waits for the thread pool, so it must not be called from inside it.
    pub fn explain(&self, progress: &Progress) -> Result<Explanation, SessionError> {
        let (run, triage) = (self.required_run()?.clone(), self.triage.clone());
        let (mut found, mut curves, mut causes) = (Findings::default(), None, None);
        if never_simulated(&run) {
            found.add(own_time(&run), Finding::Failure);
        } else if run.verdict != Verdict::Pass {
            let mut in_waves = Findings::default();
            std::thread::scope(|threads| {
                threads.spawn(|| causes = signals::look(self, &run, &mut in_waves, progress));
                let failure = messages::look(self, &run, &mut found, progress);
                curves = flow::look_at_curves(self, &run, failure, &mut found, progress);
                flow::look_for_stalls(self, failure, &mut found, progress);
                match self.pair() {
                    Some(pair) => flow::look_for_wrong(self, pair, failure, &mut found, progress),
                    None => found.lack(Lack::GoodRun, how_to_get_a_reference(&run, &triage)),
                }
            });
            found.caveats.extend(self.pair().into_iter().flat_map(RunPair::warnings).chain(in_waves.caveats));
            found.events.splice(0..0, in_waves.events);
            found.ruled_out.splice(0..0, in_waves.ruled_out);
            found.inconclusive.splice(0..0, in_waves.inconclusive);
            found.missing.extend(in_waves.missing);
            found.assumed.extend(in_waves.assumed);
            // The lines that merely come before an error are of use only while there is nothing better.
            if run.first_error.is_some() && causes.as_ref().is_some_and(|causes| !causes.accused().is_empty()) {
                found.events.retain(|event| !matches!(event.finding, Finding::Message(Relevance::Last, _)));
            }
        }
        progress.check()?;
        let Findings { mut events, ruled_out, inconclusive, mut missing, caveats, assumed } = found;
        // The log's own lines are in order already, and at one time they come after what the rest shows.
        let is_logged = |event: &Event| matches!(event.finding, Finding::Message(..) | Finding::Failure);
        // A line has no time if it comes before all that have one. If none has, the log ends the story.
        let log_has_times = events.iter().any(|event| is_logged(event) && event.when.is_some());
        events.sort_by_key(|event| (event.when.is_none() && !log_has_times, event.when, is_logged(event)));
        missing.sort_by_key(|lack| lack.0);
        let reruns = Reruns::of(&run, &triage.rules);
        Ok(Explanation {
            triage,
            run,
            events,
            curves,
            causes,
            ruled_out,
            inconclusive,
            missing,
            caveats,
            assumed,
            reruns,
        })
    }
}

impl Explanation {
    /// TRANSITION
    pub fn of(
        triage: Arc<Triage>,
        run: &Run,
        request: &crate::session::Request,
        at_hand: AtHand,
        progress: &Progress,
    ) -> Result<Explanation, SessionError> {
        let mut session = Session::of_run(request, triage, run).with_waves(at_hand.named_waves);
        if let Some((open, Some(ranking))) = at_hand.waves
            && let Some(comparison) = open.comparison.clone()
        {
            session.compared_waves = crate::session::OnDemand::loaded(open.into());
            session.ranking = crate::session::OnDemand::loaded(
                crate::session::Ranked { ranking, comparison, design_note: None }.into(),
            );
        }
        at_hand.log.map_or(session.clone(), |log| session.with_log(log)).explain(progress)
    }

    /// `None` for a run that passed or is still running.
    pub fn bucket(&self) -> Option<&Bucket> {
        let id = self.run.bucket().filter(|_| !self.is_running())?;
        self.triage.buckets.iter().find(|bucket| bucket.id == id)
    }

    pub fn is_running(&self) -> bool {
        self.triage.running.iter().any(|job| job.path == self.run.path && job.test == self.run.test)
    }

    /// The user's own command for the run, or else the likely one with dumping on.
    pub fn rerun(&self) -> Option<String> {
        let is_worth_a_guess = self.run.verdict != Verdict::Pass && !never_simulated(&self.run);
        self.triage.rerun_command(&self.run).or_else(|| is_worth_a_guess.then(|| self.reruns.bad.clone()))
    }
}

fn kind_of(run: &Run) -> Option<Kind> {
    run.place.as_ref().map(|place| place.evidence.kind)
}

fn never_simulated(run: &Run) -> bool {
    matches!(kind_of(run), Some(Kind::Compile | Kind::Licence | Kind::Host))
}

/// When the run failed, going by the error's own words alone.
fn own_time(run: &Run) -> Option<When> {
    let is_bare = matches!(run.first_error.as_ref()?.stamp?, Stamp::Bare(_)) && run.time_unit.is_none();
    Some(When { is_bare, time: run.failure_time()? })
}

fn how_to_get_a_reference(run: &Run, triage: &Triage) -> &'static str {
    match (&triage.baseline, run.passed_in_baseline) {
        (None, _) => "a good run to compare with: name an earlier regression with --baseline",
        (_, Some(false)) => "a good run: this seed fails in the baseline too, so name an older one",
        _ => "a good run: the baseline has none of this seed, so run it on that build",
    }
}
