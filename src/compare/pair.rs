//! Two waveforms to compare: which of their names match, and their common timescale.

use std::path::Path;
use std::sync::OnceLock;

use rayon::prelude::*;
use regex::Regex;

use super::matching_names::{Matching, match_names};
use super::{BAD, GOOD, NameMapping, Policy, ResolvedPolicy};
use crate::base::cycles::Cycles;
use crate::base::time::Timescale;
use crate::io::{Progress, is_same_file};
use crate::wave::{CycleOptions, SignalId, Wave, WaveError};

/// A signal that both runs have. Ids count from 0, in the bad run's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MatchId(pub u32);

/// A signal whose width is not the same in both runs. Its values are compared as if extended to the wider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resized {
    pub id: MatchId,
    pub good: u32,
    pub bad: u32,
}

pub struct Pair {
    pub(super) waves: [Wave; 2],
    pub(super) matches: Vec<[SignalId; 2]>,
    /// How many common ticks make one tick of each file.
    pub(super) scales: [u64; 2],
    pub(super) terms: ResolvedPolicy,
    /// The signal of the bad run that the user named as its clock.
    pub(super) named_clock: Option<SignalId>,
    pub(super) cycle_options: CycleOptions,
    pub(super) cycles: OnceLock<Cycles>,
    maps: Vec<NameMapping>,
    timescale: Option<Timescale>,
    tops: Option<[String; 2]>,
    unmatched: [Vec<String>; 2],
    resized: Vec<Resized>,
    skipped: usize,
}

impl Pair {
    /// Opens both files at once.
    pub fn open(good: &Path, bad: &Path, policy: &Policy, progress: &Progress) -> Result<Pair, WaveError> {
        let portions = policy.portions();
        let open = |path, side: usize| Wave::open_portion(path, &portions[side], progress);
        let (good, bad) = rayon::join(|| open(good, GOOD), || open(bad, BAD));
        Pair::under(good?, bad?, policy, progress)
    }

    /// A pair whose comparisons and tracks all obey `policy`.
    pub fn under(mut good: Wave, mut bad: Wave, policy: &Policy, progress: &Progress) -> Result<Pair, WaveError> {
        good.list_events_like(&bad, progress)?;
        bad.list_events_like(&good, progress)?;
        let mut pair = Pair::matched([good, bad], policy)?;
        pair.resolve_policy(policy, progress)?;
        Ok(pair)
    }

    /// Compares exactly, and leaves out each signal whose name, in either run, `skip` finds a match in.
    pub fn new(good: Wave, bad: Wave, skip: Option<&Regex>) -> Result<Pair, WaveError> {
        Pair::matched([good, bad], &Policy { skip: skip.cloned(), ..Policy::default() })
    }

    fn matched(mut waves: [Wave; 2], policy: &Policy) -> Result<Pair, WaveError> {
        let (skip, maps) = (policy.skip.as_ref(), &policy.maps);
        let (timescale, scales) = common_timescale(&waves)?;
        let Matching { signals: mut matches, tops } = match_names(waves.each_ref(), maps)?;
        let tops = tops.map(|tops| [GOOD, BAD].map(|side| waves[side].hierarchy().scope_path(tops[side])));
        let [good, bad] = waves.each_mut().map(Wave::hierarchy_mut);
        for &[good_signal, bad_signal] in &matches {
            bad.order_bits_like(bad_signal, good, good_signal);
            good.order_bits_like(good_signal, bad, bad_signal);
        }

        let is_renamed = tops.is_some() || !maps.is_empty();
        let start = policy.scope.as_deref().map(|scope| waves[BAD].scope_prefix(scope)).transpose()?;
        let is_left_out = |side: usize, name: &str| {
            let is_outside = start.as_ref().is_some_and(|start| !name.starts_with(start));
            is_outside && (side == BAD || !is_renamed) || skip.is_some_and(|skip| skip.is_match(name))
        };
        let mut skipped = 0;
        let unmatched = [GOOD, BAD].map(|side| {
            let mut is_matched = vec![false; waves[side].signal_count()];
            matches.iter().for_each(|signals| is_matched[signals[side].0 as usize] = true);
            let alone = waves[side].signals().filter(|signal| !is_matched[signal.0 as usize]);
            let (left_out, kept): (Vec<_>, _) =
                alone.map(|signal| waves[side].name(signal)).partition(|name| is_left_out(side, name));
            skipped += left_out.len();
            kept
        });
        if skip.is_some() || start.is_some() {
            let sides = if is_renamed { &[GOOD, BAD][..] } else { &[BAD] };
            let is_kept = |signals: &[SignalId; 2]| !sides.iter().any(|&s| is_left_out(s, &waves[s].name(signals[s])));
            skipped += matches.len();
            matches = matches.into_par_iter().filter(is_kept).collect();
            skipped -= matches.len();
        }
        if let Some(scope) = policy.scope.as_ref().filter(|_| matches.is_empty()) {
            return Err(WaveError::unusable(waves[BAD].path(), format!("no signal in {scope} is left to compare")));
        }
        let widths = matches.iter().map(|signals| [GOOD, BAD].map(|side| waves[side].width(signals[side])));
        // vcd2fst gives one bit to what has none. Any values are still compared.
        let resized = (0..).zip(widths).filter(|(_, [good, bad])| good != bad && good + bad > 1);
        let resized = resized.map(|(id, [good, bad])| Resized { id: MatchId(id), good, bad }).collect();
        let (terms, maps, named_clock) = (ResolvedPolicy::default(), maps.to_vec(), None);
        let (cycle_options, cycles) = Default::default();
        Ok(Pair {
            waves,
            matches,
            scales,
            terms,
            named_clock,
            cycle_options,
            cycles,
            maps,
            timescale,
            tops,
            unmatched,
            resized,
            skipped,
        })
    }

    pub fn good(&self) -> &Wave {
        &self.waves[GOOD]
    }

    pub fn bad(&self) -> &Wave {
        &self.waves[BAD]
    }

    /// The tick that all times of the pair count. If only one file declares one, the other is taken to share it.
    pub(crate) fn timescale(&self) -> Option<Timescale> {
        self.timescale
    }

    /// The file that has no timescale, if the other has one.
    pub(crate) fn assumed_timescale(&self) -> Option<&Wave> {
        self.timescale.and(self.waves.iter().find(|wave| wave.timescale().is_none()))
    }

    /// When the good and the bad run end, with the good one moved by any offset.
    pub(crate) fn end_times(&self) -> [u64; 2] {
        let [good, bad] = [GOOD, BAD].map(|side| self.waves[side].end_time() * self.scales[side]);
        [self.terms.shifted(good), bad]
    }

    pub(crate) fn terms(&self) -> &ResolvedPolicy {
        &self.terms
    }

    pub(crate) fn maps(&self) -> &[NameMapping] {
        &self.maps
    }

    /// Whether `--to` lies before the end of both files, so that how they end does not matter.
    pub(crate) fn covers_window(&self) -> bool {
        self.terms.to.is_some_and(|to| to < self.horizon())
    }

    /// Whether everything except the values allows the runs to be equal.
    pub(super) fn could_be_equal(&self) -> bool {
        let have_same_signals = self.unmatched.iter().all(Vec::is_empty) && self.resized.is_empty();
        let end_together = self.end_times()[GOOD] == self.end_times()[BAD]
            && self.waves.iter().all(|wave| wave.truncation().is_none());
        self.signal_count() > 0
            && (have_same_signals || self.terms.common_only)
            && (end_together || self.covers_window())
            && self.assumed_timescale().is_none()
    }

    /// Whether the same file was given twice. What it did not record then cannot hide a difference.
    pub(crate) fn is_one_file(&self) -> bool {
        is_same_file(self.good().path(), self.bad().path())
    }

    /// Whether either run declares it with a width of zero.
    pub(super) fn has_no_bits(&self, id: MatchId) -> bool {
        [GOOD, BAD].into_iter().any(|side| self.waves[side].hierarchy().is_empty(self.signals(id)[side]))
    }

    /// The last time that both files cover in full.
    pub fn compared_until(&self) -> u64 {
        self.horizon().saturating_sub(1)
    }

    /// The first time that is not compared. A truncated file may lack some changes of its last step.
    pub(super) fn horizon(&self) -> u64 {
        let after = |side: usize| self.end_times()[side] + u64::from(self.waves[side].truncation().is_none());
        after(GOOD).min(after(BAD)).min(self.terms.to.map_or(u64::MAX, |to| to.saturating_add(1)))
    }

    /// The paths of the good and the bad run's top scopes, if they differ. The root's path is empty.
    pub(crate) fn tops(&self) -> Option<&[String; 2]> {
        self.tops.as_ref()
    }

    pub(crate) fn only_in_good(&self) -> &[String] {
        &self.unmatched[GOOD]
    }

    pub(crate) fn only_in_bad(&self) -> &[String] {
        &self.unmatched[BAD]
    }

    pub(crate) fn resized(&self) -> &[Resized] {
        &self.resized
    }

    /// How many names the policy left out.
    pub(crate) fn skipped(&self) -> usize {
        self.skipped
    }

    pub fn signal_count(&self) -> usize {
        self.matches.len()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = MatchId> + use<> {
        (0..self.matches.len() as u32).map(MatchId)
    }

    pub(crate) fn bad_signal(&self, id: MatchId) -> SignalId {
        self.signals(id)[BAD]
    }

    /// The match of a signal of the bad run.
    pub(crate) fn match_of(&self, bad: SignalId) -> Option<MatchId> {
        self.matches.binary_search_by_key(&bad, |signals| signals[BAD]).ok().map(|index| MatchId(index as u32))
    }

    /// The signal in the good and in the bad run.
    pub fn signals(&self, id: MatchId) -> [SignalId; 2] {
        self.matches[id.0 as usize]
    }

    /// The signal's name in the bad run, which is the run being debugged.
    pub fn name(&self, id: MatchId) -> String {
        self.bad().name(self.signals(id)[BAD])
    }

    /// Finds a signal by its name in either run.
    pub fn find(&self, name: &str) -> Option<MatchId> {
        [BAD, GOOD].into_iter().find_map(|side| {
            let signal = self.waves[side].find(name)?;
            self.matches.iter().position(|signals| signals[side] == signal).map(|id| MatchId(id as u32))
        })
    }
}

fn common_timescale(waves: &[Wave; 2]) -> Result<(Option<Timescale>, [u64; 2]), WaveError> {
    let unusable = |side: usize, cause: &str| {
        let cause = format!("cannot be compared with {}: {cause}", waves[1 - side].path().display());
        WaveError::unusable(waves[side].path(), cause)
    };
    let common = waves.iter().filter_map(Wave::timescale).reduce(Timescale::common);
    let scales = waves.each_ref().map(|wave| wave.timescale().zip(common).map_or(1, |(own, to)| to.ticks(own.time(1))));
    let scaled = |side: usize, ticks: u64| u128::from(ticks) * u128::from(scales[side]);
    if scaled(GOOD, waves[GOOD].lead_in()) != scaled(BAD, waves[BAD].lead_in()) {
        return Err(unusable(BAD, "their $timezero differs, and is negative"));
    }
    match [GOOD, BAD].into_iter().find(|&side| scaled(side, waves[side].end_time()) >= u128::from(u64::MAX)) {
        Some(side) => Err(unusable(side, "in their common timescale, its times do not fit 64 bits")),
        None => Ok((common, scales)),
    }
}
