//! Joins hops into journeys as they come, and tallies the legs between them.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::scan::Mark;
use crate::base::time::Time;

/// All that is kept of a transaction. There may be millions, so it is packed.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Journey {
    pub start: Time,
    pub first_stage: u32,
    pub last: Mark,
    pub hops: u32,
    /// A bit for each of the first stages that it has been at.
    visited: u32,
}

#[derive(Default)]
pub struct LegTally {
    pub count: u64,
    pub total: u128,
    pub last_start: Time,
    pub longest: Time,
    /// The transaction that took longest, and when it set out.
    pub txn: u32,
    pub start: Time,
}

/// A transaction's hop came after a later one.
pub struct OutOfOrder;

#[derive(Default)]
pub struct Links {
    pub journeys: Vec<Journey>,
    /// By the stages that they go from and to.
    pub legs: FxHashMap<(u32, u32), LegTally>,
    /// How often a transaction came back to its first stage from another.
    pub restarts: usize,
    /// The transaction and stage of each visit that has no bit.
    other_visits: Vec<(u32, u32)>,
}

impl Links {
    #[inline]
    pub fn add(&mut self, mark: Mark) -> Result<(), OutOfOrder> {
        let Mark { time, txn, stage, .. } = mark;
        let unbegun = Journey { start: time, first_stage: stage, last: mark, hops: 0, visited: 0 };
        if self.journeys.len() <= txn as usize {
            self.journeys.resize(txn as usize + 1, unbegun);
        }
        let journey = &mut self.journeys[txn as usize];
        if journey.hops == 0 {
            *journey = unbegun;
        } else {
            let Mark { time: start, stage: from, .. } = journey.last;
            let took = Time(time.0.checked_sub(start.0).ok_or(OutOfOrder)?);
            self.restarts += usize::from(stage == journey.first_stage && stage != from);
            let leg = self.legs.entry((from, stage)).or_default();
            if leg.count == 0 || (took, Reverse(start)) > (leg.longest, Reverse(leg.start)) {
                (leg.longest, leg.txn, leg.start) = (took, txn, start);
            }
            (leg.count, leg.total) = (leg.count + 1, leg.total.saturating_add(took.0));
            leg.last_start = leg.last_start.max(start);
        }
        (journey.last, journey.hops) = (mark, journey.hops + 1);
        match 1u32.checked_shl(stage) {
            Some(bit) => journey.visited |= bit,
            None => self.other_visits.push((txn, stage)),
        }
        Ok(())
    }

    /// Whether each transaction has been at any of the stages that are `wanted`.
    pub fn reached(&self, wanted: &[bool]) -> Vec<bool> {
        let bits =
            wanted.iter().zip(0..u32::BITS).fold(0, |bits, (&is_wanted, bit)| bits | u32::from(is_wanted) << bit);
        let mut reached: Vec<bool> = self.journeys.iter().map(|journey| journey.visited & bits != 0).collect();
        self.other_visits.iter().for_each(|&(txn, stage)| reached[txn as usize] |= wanted[stage as usize]);
        reached
    }
}
