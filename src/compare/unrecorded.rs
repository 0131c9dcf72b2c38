//! Finds what two runs did not record. Runs with such gaps are not called equal, even if no value differs.

use std::ops::Range;

use super::{BAD, GOOD, MatchId, Pair, Unrecorded};
use crate::io::Progress;
use crate::wave::WaveError;

/// Times are in the pair's ticks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    /// Whether no signal has a value in the time compared.
    pub is_total: bool,
    /// The signals of which some bit has no value in either run.
    pub valueless: Vec<MatchId>,
    /// When dumping was off in either run, in order. One that never ends runs to `u64::MAX`.
    pub pauses: Vec<Range<u64>>,
    /// The time by which all other signals have a value.
    pub recorded_from: u64,
}

impl Gaps {
    pub fn is_empty(&self) -> bool {
        !self.is_total && self.valueless.is_empty() && self.pauses.is_empty()
    }
}

impl Pair {
    /// `one_sided` lists the signals that at some time only one run recorded. For all others, reading the bad run is
    /// enough.
    pub(super) fn gaps(&self, one_sided: &[Unrecorded], progress: &Progress) -> Result<Gaps, WaveError> {
        let pauses = self.pauses(progress)?;
        let has_bits = |id: &MatchId| !self.has_no_bits(*id);
        let ids: Vec<_> = self.ids().filter(has_bits).collect();
        let signals: Vec<_> = ids.iter().map(|&id| self.bad_signal(id)).collect();
        let firsts = self.bad().first_values(&signals, progress)?;
        let first =
            |net: &u32| firsts[*net as usize].map(|time| time * self.scales[BAD]).filter(|&time| time < self.horizon());

        let mut is_one_sided = vec![false; self.signal_count()];
        one_sided.iter().for_each(|signal| is_one_sided[signal.id.0 as usize] = true);
        let mut gaps = Gaps { is_total: true, pauses, ..Gaps::default() };
        for (id, signal) in ids.into_iter().zip(signals) {
            let times: Option<Vec<u64>> = self.bad().hierarchy().parts(signal).iter().map(first).collect();
            match times.and_then(|times| times.into_iter().max()) {
                Some(time) => (gaps.is_total, gaps.recorded_from) = (false, gaps.recorded_from.max(time)),
                None if is_one_sided[id.0 as usize] => {}
                None => gaps.valueless.push(id),
            }
        }
        gaps.is_total |= gaps.pauses.iter().any(|pause| pause.start <= self.terms.from && pause.end >= self.horizon());
        Ok(gaps)
    }

    /// The intervals in which either run was not dumping, if they overlap the time compared.
    pub(crate) fn pauses(&self, progress: &Progress) -> Result<Vec<Range<u64>>, WaveError> {
        let mut pauses = Vec::new();
        for side in [GOOD, BAD] {
            let common = |time: u64| {
                let scaled = time.saturating_mul(self.scales[side]);
                if side == GOOD { self.terms.shifted(scaled) } else { scaled }
            };
            pauses.extend(
                self.waves[side].pauses(progress)?.into_iter().map(|pause| common(pause.start)..common(pause.end)),
            );
        }
        pauses.retain(|pause| pause.start < self.horizon() && pause.end > self.terms.from);
        pauses.sort_by_key(|pause| (pause.start, pause.end));
        pauses.dedup();
        Ok(pauses)
    }
}
