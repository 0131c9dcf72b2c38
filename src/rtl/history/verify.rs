//! Looks for signs that the RTL is not what was simulated: each dumped value must be what its driver computes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::assignments::combined;
use super::same_tick::Sampling;
use super::{Giver, SignalHistory};
use crate::rtl::eval::Part;
use crate::wave::SignalId;

/// A signal with more changes is checked at this many, evenly spread.
pub const CHANGES_VERIFIED: usize = 200;
/// It is also checked at this many times spread over the run, in case it should have changed and did not.
const OTHER_TIMES_VERIFIED: u64 = 31;

#[derive(Default, Serialize, JsonSchema)]
pub struct Verification {
    /// How many dumped values equal what the RTL computes.
    pub agreeing: u64,
    /// The first value of each signal that does not.
    pub mismatches: Vec<Unverified>,
    /// How many values could not be computed, such as those that a testbench drives. Inputs are not counted.
    pub unknown: u64,
    /// The first of those for each signal.
    pub unknowns: Vec<Unverified>,
    /// The first value of each signal that agrees only if the testbench changed an input just before a clock edge. If it
    /// does no such thing, the RTL has a register that the simulated design did not.
    pub races: Vec<Unverified>,
}

#[derive(Serialize, JsonSchema)]
pub struct Unverified {
    pub signal: String,
    pub time: u64,
    pub why: String,
}

impl SignalHistory<'_> {
    /// Checks each signal where it changes, just before that, and at times up to the end.
    pub fn verify(&mut self) -> Verification {
        let mut verification = Verification::default();
        let mut by_instance = BTreeMap::<_, Vec<_>>::new();
        for signal in self.wave.signals() {
            if let Some((variable, low, width, _)) = self.binding.part_of(signal).filter(|found| found.2 > 0) {
                by_instance.entry(variable.instance).or_default().push((signal, Part { variable, low, width }));
            }
        }
        self.progress.expect(by_instance.len() as u64);
        for mut signals in by_instance.into_values() {
            // An interface's signal is dumped again under each port that it is connected to.
            signals.sort_by_key(|&(_, part)| part);
            signals.dedup_by_key(|&mut (_, part)| part);
            for (signal, part) in signals {
                if self.model.var(part.variable).is_declared_here() {
                    self.verify_signal(signal, part, &mut verification);
                }
            }
            if self.progress.advance(1).is_err() {
                break;
            }
        }
        verification
    }

    fn verify_signal(&mut self, signal: SignalId, part: Part, verification: &mut Verification) {
        let Some(whole) = self.trace(signal, part.variable) else { return };
        let trace = &whole.trace;
        let changes = trace.times().iter().step_by(trace.times().len().div_ceil(CHANGES_VERIFIED).max(1));
        let mut times: Vec<_> = changes.flat_map(|&time| [time.saturating_sub(1), time]).collect();
        let (end, parts) = (u128::from(self.wave.end_time()), u128::from(OTHER_TIMES_VERIFIED));
        times.extend((1..=parts).map(|nth| (end * nth / parts) as u64));
        times.sort_unstable();
        times.dedup();
        let (mut mismatch, mut unknown, mut race) = (None, None, None);
        for time in times {
            if self.sample(part, time).value.is_err() {
                continue;
            }
            let found = self.checked_assignments(part, time, Sampling::Standard);
            let unverified = |why: &str| Some(Unverified { signal: self.name(part), time, why: why.to_owned() });
            match (combined(part, &found.all), found.doubt) {
                _ if found.all.iter().any(|assigned| matches!(assigned.giver, Giver::Outside)) => {}
                (Ok(_), Some(doubt)) if found.is_contradicted => {
                    mismatch = unverified(&doubt.reason);
                    break;
                }
                (Ok(_), None) => {
                    verification.agreeing += 1;
                    // Which blocks see the first values of their signals differs between simulators.
                    if found.is_racing && race.is_none() && found.all.iter().any(|assigned| assigned.time > 0) {
                        race = unverified("it has the value that the inputs after the edge give");
                    }
                }
                (Err(why), _) | (_, Some(why)) => {
                    verification.unknown += 1;
                    unknown = unknown.or_else(|| unverified(&why.reason));
                }
            }
        }
        verification.mismatches.extend(mismatch);
        verification.unknowns.extend(unknown);
        verification.races.extend(race);
    }
}
