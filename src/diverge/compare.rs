//! Every signal that differs between two runs, and whether they are equal.

use rayon::prelude::*;

use super::lanes::Lanes;
use super::walk::Walk;
use super::{BAD, GOOD, MatchId, Pair};
use crate::input::Progress;
use crate::wave::{SignalId, Value, WaveError};

/// What else to read on the way.
#[derive(Clone, Copy, Debug, Default)]
pub struct Probes {
    /// A time, usually of the failure, at which to look at each difference. Past the end, it means the end.
    pub at: Option<u64>,
    /// A signal of the bad run that counts cycles.
    pub cycle: Option<SignalId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// Both files are whole, and hold the same signals with the same values to the same end.
    pub equal: bool,
    pub compared_until: u64,
    /// By first difference, then by name.
    pub differences: Vec<Difference>,
    /// By time, then in the bad run's order.
    pub unrecorded: Vec<Unrecorded>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub id: MatchId,
    pub signal: String,
    /// Other names that are the same net in both runs.
    pub aliases: Vec<String>,
    pub first: u64,
    /// The values at `first`.
    pub good: Value,
    pub bad: Value,
    /// When the last difference ended; `None` if it is still open at the end.
    pub healed: Option<u64>,
    /// What [`Probes::cycle`] read at `first` and at `healed`.
    pub first_cycle: Option<u64>,
    pub healed_cycle: Option<u64>,
    /// At [`Probes::at`].
    pub at: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    pub good: Value,
    pub bad: Value,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It has not differed yet.
    Later,
    Open,
    /// It has differed, and agrees at this time.
    Healed,
}

/// A signal that for a while only one run recorded, and that could not be compared then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unrecorded {
    pub id: MatchId,
    pub first: u64,
}

impl Pair {
    pub fn compare(&self, progress: &Progress) -> Result<Comparison, WaveError> {
        self.compare_with(Probes::default(), progress)
    }

    pub fn compare_with(&self, probes: Probes, progress: &Progress) -> Result<Comparison, WaveError> {
        if self.terms.is_lenient() {
            return self.compare_leniently(probes, progress);
        }
        let lanes = Lanes::new(self);
        let wanted = [GOOD, BAD].map(|side| {
            let compared = lanes.signals.iter().map(|signals| signals[side]);
            self.waves[side].hierarchy().nets_of(compared.chain(probes.cycle.filter(|_| side == BAD)))
        });
        let mut walk = Walk::run(self, &lanes, probes, &wanted, progress)?;
        let differences = self.differences(&lanes, &mut walk)?;
        // Bytes that are the same in both files may still be garbage, and that is no ground for "no difference".
        if differences.is_empty() && walk.skipped_start() {
            self.good().verify(progress)?;
        }

        let one_sided = |(id, &lane)| Some(Unrecorded { id: MatchId(id), first: walk.one_sided[lane as usize]? });
        let mut unrecorded: Vec<_> = (0..).zip(&lanes.of_match).filter_map(one_sided).collect();
        unrecorded.sort_by_key(|signal| signal.first);
        let equal = differences.is_empty() && unrecorded.is_empty() && self.could_be_equal();
        Ok(Comparison { equal, compared_until: self.compared_until(), differences, unrecorded })
    }

    fn differences(&self, lanes: &Lanes, walk: &mut Walk) -> Result<Vec<Difference>, WaveError> {
        let differing =
            (0..).map(MatchId).zip(&lanes.of_match).filter(|(_, lane)| walk.onsets[**lane as usize].is_some());
        let differing: Vec<_> = differing.collect();
        // A net goes by the name of the variable that drives it, or else by its shortest.
        let mut names: Vec<_> = differing
            .into_par_iter()
            .map(|(id, &lane)| {
                let name = self.name(id);
                (lane as usize, !self.bad().hierarchy().is_variable(self.signals(id)[BAD]), name.len(), name, id)
            })
            .collect();
        names.par_sort_unstable();

        let mut snapshot = walk.snapshot.take();
        let mut differences: Vec<Difference> = Vec::new();
        for (lane, _, _, name, id) in names {
            let Some(onset) = walk.onsets[lane].take() else {
                if let Some(difference) = differences.last_mut() {
                    difference.aliases.push(name);
                }
                continue;
            };
            let mut at = None;
            if let Some(snapshot) = &mut snapshot {
                let [good, bad] =
                    [GOOD, BAD].map(|side| walk.value(&mut snapshot.states[side], side, self.signals(id)[side]));
                at = Some(Moment { good: good?, bad: bad?, standing: snapshot.standings[lane] });
            }
            let ([good, bad], healed) =
                (onset.values, (walk.standings[lane] == Standing::Healed).then_some(walk.turns[lane]));
            differences.push(Difference {
                id,
                signal: name,
                aliases: Vec::new(),
                first: onset.mark.time,
                good,
                bad,
                healed: healed.map(|mark| mark.time),
                first_cycle: onset.mark.cycle,
                healed_cycle: healed.and_then(|mark| mark.cycle),
                at,
            });
        }
        differences.par_sort_by(|a, b| (a.first, &a.signal).cmp(&(b.first, &b.signal)));
        Ok(differences)
    }
}
