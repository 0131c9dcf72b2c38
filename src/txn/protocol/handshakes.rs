//! Samples a waveform's interfaces on their clocks, to find each transfer and each interface's final state.

use std::hash::{BuildHasher, Hash, Hasher};
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet, FxHasher};

use super::four_phase::FourPhaseCheck;
use super::interfaces::{self, FoundInterfaces, Interface};
use crate::base::time::Timescale;
use crate::compare::{Edge, Pair};
use crate::io::{InputError, Progress, Source, Spool};
use crate::txn::{BAD, GOOD, Log, LogDiff, LogDiffOptions, TxnError, compare};
use crate::wave::{SignalId, State, Wave, WaveError};

/// A final wait of at most this many cycles only shows where the run was stopped.
const MAX_NORMAL_WAIT: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// Overrides the clock nearest to each interface.
    pub clock: Option<SignalId>,
    pub edge: Edge,
}

/// The state of an interface at the last clock edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FinalState {
    /// Valid or ready is neither 0 nor 1, or the clock never ticks.
    #[default]
    Unknown,
    /// Valid is low.
    Idle,
    /// Valid is high and ready is low.
    Waiting,
    Moving,
}

/// Times are in the waveform's own ticks.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    pub transfers: u64,
    pub last_transfer: Option<u64>,
    pub ending: FinalState,
    /// When the interface entered its final state, and for how many edges it has been in it.
    pub since: u64,
    pub cycles: u64,
    /// The most edges that valid waited before a transfer.
    pub longest_wait: u64,
    /// The edges since the last transfer, and the longest gap before any transfer.
    pause: u64,
    longest_pause: u64,
    digest: u64,
    four_phase: FourPhaseCheck,
}

impl Activity {
    /// Whether the interface ends in a wait far longer than any earlier one.
    pub fn is_stuck(&self) -> bool {
        self.ending == FinalState::Waiting && self.cycles > MAX_NORMAL_WAIT.max(2 * self.longest_wait)
    }

    /// Whether the interface ends in a gap longer than any in the reference run `good`, which made more transfers.
    pub fn has_stopped(&self, good: &Activity) -> bool {
        good.transfers > self.transfers && self.pause > MAX_NORMAL_WAIT.max(good.longest_pause)
    }

    fn sample(&mut self, wave: &Wave, interface: &Interface, state: &State, time: u64) {
        let ready = interface.ready.map_or(Some(true), |ready| wave.level(state, ready));
        let valid = wave.level(state, interface.valid);
        if let (Some(valid), Some(ready)) = (valid, ready) {
            self.four_phase.sample([valid, ready], time);
        }
        let ending = match (valid, ready) {
            (Some(false), _) => FinalState::Idle,
            (Some(true), Some(false)) => FinalState::Waiting,
            (Some(true), Some(true)) => FinalState::Moving,
            _ => FinalState::Unknown,
        };
        if (self.ending, ending) == (FinalState::Waiting, FinalState::Moving) {
            self.longest_wait = self.longest_wait.max(self.cycles);
        }
        if std::mem::replace(&mut self.ending, ending) != ending || self.cycles == 0 {
            (self.since, self.cycles) = (time, 0);
        }
        (self.cycles, self.pause) = (self.cycles + 1, self.pause + 1);
        if ending == FinalState::Moving {
            self.longest_pause = self.longest_pause.max(std::mem::take(&mut self.pause));
            (self.transfers, self.last_transfer) = (self.transfers + 1, Some(time));
        }
    }
}

pub struct Transfer<'a> {
    pub time: u64,
    pub interface: &'a Interface,
    /// Such as `addr=1ca8 data=00ff`.
    pub text: &'a str,
}

impl Transfer<'_> {
    /// Writes the transfer as a sidecar record.
    pub fn write_record(&self, timescale: Option<Timescale>, out: &mut impl Write) -> io::Result<()> {
        let ts = timescale.unwrap_or(Timescale::NANOSECOND).time(self.time).ns_decimal();
        write!(out, r#"{{"ts":{ts},"sev":"INFO","comp":"#)?;
        serde_json::to_writer(&mut *out, &self.interface.name)?;
        out.write_all(br#","msg":"#)?;
        serde_json::to_writer(&mut *out, self.text)?;
        out.write_all(b"}\n")
    }
}

/// Interfaces, each with what it did in each of `N` runs.
pub struct Handshakes<const N: usize> {
    /// Sorted by their last transfer in the last run, with idle interfaces at the end. The signals are the last run's.
    pub interfaces: Vec<(Interface, [Activity; N])>,
    /// Valid signals that were skipped because no clock was found.
    pub unclocked: Vec<SignalId>,
}

impl<const N: usize> Handshakes<N> {
    /// Drops each interface that has its own nets but exactly the same transfers as one higher in the hierarchy.
    fn distinct(wave: &Wave, found: FoundInterfaces, activities: impl Iterator<Item = [Activity; N]>) -> Handshakes<N> {
        let mut seen = FxHashSet::default();
        let mut interfaces: Vec<_> = found.interfaces.into_iter().zip(activities).collect();
        for (interface, runs) in &mut interfaces {
            // The first run decides, because a failing run may violate the protocol.
            interface.is_four_phase = runs[0].four_phase.is_four_phase() && interface.is_named_req_and_ack(wave);
            for run in runs.iter_mut().filter(|_| interface.is_four_phase) {
                (run.transfers, run.last_transfer) = (run.four_phase.transfers, run.four_phase.last_transfer);
            }
        }
        interfaces.retain(|(_, runs)| {
            runs.iter().all(|run| run.transfers == 0)
                || seen.insert(runs.each_ref().map(|run| (run.digest, run.ending as u8)))
        });
        interfaces.sort_by_key(|(_, runs)| runs[N - 1].last_transfer.unwrap_or(u64::MAX));
        Handshakes { interfaces, unclocked: found.unclocked }
    }

    /// Of the interfaces that are stuck in the last run and in no other, the one that has waited longest.
    pub fn first_stuck(&self) -> Option<&(Interface, [Activity; N])> {
        let is_stuck = |runs: &[Activity; N]| runs[N - 1].is_stuck() && !runs[..N - 1].iter().any(Activity::is_stuck);
        self.interfaces.iter().filter(|(_, runs)| is_stuck(runs)).min_by_key(|(_, runs)| runs[N - 1].since)
    }
}

impl Handshakes<1> {
    pub fn of(
        wave: &Wave,
        signals: impl Iterator<Item = SignalId>,
        sampling: Sampling,
        progress: &Progress,
    ) -> Result<Handshakes<1>, TxnError> {
        let found = require_interfaces(wave, signals, sampling)?;
        let activities = transfers(wave, &found.interfaces, sampling.edge, progress, |_| ControlFlow::Continue(()))?;
        Ok(Handshakes::distinct(wave, found, activities.into_iter().map(|activity| [activity])))
    }
}

fn require_interfaces(
    wave: &Wave,
    signals: impl Iterator<Item = SignalId>,
    sampling: Sampling,
) -> Result<FoundInterfaces, TxnError> {
    let found = interfaces::find(wave, signals, sampling.clock);
    let cause = match (found.interfaces.is_empty(), found.unclocked.first()) {
        (false, _) => return Ok(found),
        (true, Some(&valid)) => format!("no clock found for {}; name it with --clock", wave.name(valid)),
        (true, None) => {
            "no handshake found; one needs two one-bit signals in a scope, named like x_valid and x_ready".to_owned()
        }
    };
    Err(TxnError::Unusable { path: wave.path().to_owned(), cause })
}

/// Passes each transfer to `visit` in time order, until it breaks.
pub fn transfers(
    wave: &Wave,
    interfaces: &[Interface],
    edge: Edge,
    progress: &Progress,
    mut visit: impl FnMut(Transfer) -> ControlFlow<()> + Send,
) -> Result<Vec<Activity>, WaveError> {
    let mut domains: Vec<(SignalId, Vec<usize>)> = Vec::new();
    let mut domain_of = FxHashMap::default();
    for (index, interface) in interfaces.iter().enumerate() {
        let domain = *domain_of.entry(wave.hierarchy().parts(interface.clock)).or_insert_with(|| {
            domains.push((interface.clock, Vec::new()));
            domains.len() - 1
        });
        domains[domain].1.push(index);
    }
    let signals: Vec<_> = interfaces.iter().flat_map(Interface::signals).collect();
    let (mut activities, mut text) = (vec![Activity::default(); interfaces.len()], String::new());
    wave.each_step(&signals, progress, |step| {
        let ticking = domains
            .iter()
            .filter(|(clock, _)| edge.is_between(wave.level(step.before, *clock), wave.level(step.after, *clock)));
        for &index in ticking.flat_map(|(_, members)| members) {
            let (interface, activity) = (&interfaces[index], &mut activities[index]);
            activity.sample(wave, interface, step.before, step.time);
            if activity.ending == FinalState::Moving {
                describe(wave, interface, step.before, &mut text);
                let mut digest = FxHasher::default();
                let payload = FxBuildHasher.hash_one(&text);
                (activity.digest, step.time, payload).hash(&mut digest);
                activity.digest = digest.finish();
                let is_repeat = activity.four_phase.note_payload(payload);
                if !(interface.is_four_phase && is_repeat) {
                    visit(Transfer { time: step.time, interface, text: &text })?;
                }
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(activities)
}

fn describe(wave: &Wave, interface: &Interface, state: &State, text: &mut String) {
    use std::fmt::Write;
    text.clear();
    // Write data is meaningless in a read, and read data in a write. Both often hold stale values.
    let direction = interface.payload.iter().find(|(name, _)| ["write", "we", "wen", "wstrb"].contains(&name.as_str()));
    let idle_data = match direction.and_then(|&(_, signal)| state.value(wave.hierarchy(), signal).to_u64()) {
        Some(0) => "wdata",
        Some(_) => "rdata",
        None => "",
    };
    for (name, signal) in interface.payload.iter().filter(|(name, _)| name != idle_data) {
        let (value, gap) = (state.value(wave.hierarchy(), *signal), if text.is_empty() { "" } else { " " });
        // Hex would hide the known bits of a nibble that has an unknown one.
        let hides_bits = |digits: &&str| {
            digits.as_bytes().rchunks(4).any(|nibble| {
                nibble.iter().any(|digit| !b"01".contains(digit) && nibble.iter().any(|other| other != digit))
            })
        };
        match value.bit_string().filter(hides_bits) {
            Some(digits) => _ = write!(text, "{gap}{name}='b{digits}"),
            None => _ = write!(text, "{gap}{name}={value}"),
        }
    }
}

/// Compares the transfers on the interfaces that both runs have. A clock in `sampling` is one of the failing run's.
pub fn compare_handshakes(
    pair: &Pair,
    sampling: Sampling,
    options: &LogDiffOptions,
    progress: &Progress,
) -> Result<(Handshakes<2>, LogDiff), TxnError> {
    let matches = || pair.ids().map(|id| pair.signals(id));
    let good_of_bad: FxHashMap<_, _> = matches().map(|[good, bad]| (bad, good)).collect();
    let found = require_interfaces(pair.bad(), matches().map(|signals| signals[BAD]), sampling)?;
    let waves = [pair.good(), pair.bad()];
    let on_both_sides = |bad: Vec<Interface>| {
        let good = bad.iter().map(|interface| interface.in_other_wave(|signal| good_of_bad.get(&signal).copied()));
        let no_clock = || TxnError::Unusable {
            path: pair.good().path().to_owned(),
            cause: "this waveform lacks the --clock signal".to_owned(),
        };
        Ok::<_, TxnError>([good.collect::<Option<Vec<_>>>().ok_or_else(no_clock)?, bad])
    };

    // Duplicate interfaces are known only after all their transfers are, so the logs are written in a second pass.
    let all = on_both_sides(found.interfaces.clone())?;
    let sample =
        |side: usize| transfers(waves[side], &all[side], sampling.edge, progress, |_| ControlFlow::Continue(()));
    let (good, bad) = rayon::join(|| sample(GOOD), || sample(BAD));
    let handshakes = Handshakes::distinct(pair.bad(), found, good?.into_iter().zip(bad?).map(<[Activity; 2]>::from));
    let distinct = on_both_sides(handshakes.interfaces.iter().map(|(interface, _)| interface.clone()).collect())?;
    let log = |side: usize| spool(waves[side], pair.timescale(), &distinct[side], sampling.edge, progress);
    let (good, bad) = rayon::join(|| log(GOOD), || log(BAD));

    let mut diff = compare(&[good?, bad?], &LogDiffOptions { keep_noise: true, ..options.clone() }, progress)?;
    for (log, wave) in diff.logs.iter_mut().zip(waves) {
        log.is_unitless = pair.timescale().is_none();
        log.fault = wave.truncation().map(|cut| cut.cause.clone());
        diff.equal &= log.fault.is_none();
    }
    if diff.first_wrong.is_none() {
        diff.doubts = doubts(pair, &handshakes, progress)?;
        diff.equal &= diff.doubts.is_empty();
    }
    Ok((handshakes, diff))
}

/// Reasons why the runs cannot be called equal, although all the sampled transfers are.
fn doubts(pair: &Pair, handshakes: &Handshakes<2>, progress: &Progress) -> Result<Vec<String>, WaveError> {
    let mut doubts = Vec::new();
    for (interface, [good, bad]) in &handshakes.interfaces {
        if good.is_stuck() != bad.is_stuck() {
            doubts.push(format!("{} is stuck in one run only.", interface.name));
        }
    }
    doubts.extend(pair.assumed_timescale().map(|wave| format!("{} has no timescale.", wave.path().display())));
    if !handshakes.unclocked.is_empty() {
        doubts.push("The transfers of a handshake with no clock were not compared.".to_owned());
    }
    if pair.terms().common_only {
        return Ok(doubts);
    }
    if !pair.pauses(progress)?.is_empty() {
        doubts.push("Dumping was off for a while, and any transfers in that time were not compared.".to_owned());
    }
    for (side, wave, unmatched) in [(GOOD, pair.good(), pair.only_in_good()), (BAD, pair.bad(), pair.only_in_bad())] {
        let unmatched: FxHashSet<_> = unmatched.iter().collect();
        let is_unmatched = |signal: &SignalId| !unmatched.is_empty() && unmatched.contains(&wave.name(*signal));
        let matched = || pair.ids().map(|id| pair.signals(id)[side]);
        // An alias of a net that both runs have is not missing.
        let shared = wave.hierarchy().nets_of(matched());
        let is_alone = |signal: &SignalId| wave.hierarchy().parts(*signal).iter().any(|&net| !shared[net as usize]);
        let found = interfaces::find(wave, matched().chain(wave.signals().filter(is_unmatched)), None);
        let ports = found.interfaces.iter().flat_map(|each| each.signals().filter(|&signal| signal != each.clock));
        if let Some(signal) = ports.chain(found.unclocked.iter().copied()).find(is_alone) {
            doubts.push(format!("Only one run has {}, which is part of a handshake.", wave.name(signal)));
        }
    }
    Ok(doubts)
}

fn spool(
    wave: &Wave,
    shared: Option<Timescale>,
    interfaces: &[Interface],
    edge: Edge,
    progress: &Progress,
) -> Result<Log, TxnError> {
    let no_room = |cause| InputError::NoRoom { path: wave.path().to_owned(), cause };
    let (mut out, mut written) = (BufWriter::new(Spool::default()), Ok(()));
    transfers(wave, interfaces, edge, progress, |transfer| {
        written = transfer.write_record(wave.timescale().or(shared), &mut out);
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let spool = written.and_then(|()| Ok(out.into_inner()?)).map_err(no_room)?;
    Ok(Log { source: Source::from_spool(wave.path(), spool)?, unit: None })
}
