//! Joins hops into transactions as they are read, and gathers statistics on the legs between stages.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::scan::PackedHop;
use crate::base::time::Time;

/// What is stored for each transaction. It is packed because there may be millions.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct TxnState {
    pub start: Time,
    pub first_stage: u32,
    pub last: PackedHop,
    pub hops: u32,
    /// A bit for each of the first 32 stages, set if the transaction has visited it.
    visited: u32,
}

#[derive(Default)]
pub struct LegStats {
    pub count: u64,
    pub total: u128,
    pub last_start: Time,
    pub longest: Time,
    /// The slowest transaction on this leg, and when it started the leg.
    pub txn: u32,
    pub start: Time,
}

/// A transaction's hops were not in time order.
pub struct OutOfOrder;

#[derive(Default)]
pub struct Links {
    pub txns: Vec<TxnState>,
    /// Keyed by the source and destination stages.
    pub legs: FxHashMap<(u32, u32), LegStats>,
    /// How often a transaction came back to its first stage from another.
    pub restarts: usize,
    /// The transaction and stage of each visit that does not fit in `visited`.
    other_visits: Vec<(u32, u32)>,
}

impl Links {
    #[inline]
    pub fn add(&mut self, hop: PackedHop) -> Result<(), OutOfOrder> {
        let PackedHop { time, txn, stage, .. } = hop;
        let new = TxnState { start: time, first_stage: stage, last: hop, hops: 0, visited: 0 };
        if self.txns.len() <= txn as usize {
            self.txns.resize(txn as usize + 1, new);
        }
        let state = &mut self.txns[txn as usize];
        if state.hops == 0 {
            *state = new;
        } else {
            let PackedHop { time: start, stage: from, .. } = state.last;
            let took = Time(time.0.checked_sub(start.0).ok_or(OutOfOrder)?);
            self.restarts += usize::from(stage == state.first_stage && stage != from);
            let leg = self.legs.entry((from, stage)).or_default();
            if leg.count == 0 || (took, Reverse(start)) > (leg.longest, Reverse(leg.start)) {
                (leg.longest, leg.txn, leg.start) = (took, txn, start);
            }
            (leg.count, leg.total) = (leg.count + 1, leg.total.saturating_add(took.0));
            leg.last_start = leg.last_start.max(start);
        }
        (state.last, state.hops) = (hop, state.hops + 1);
        match 1u32.checked_shl(stage) {
            Some(bit) => state.visited |= bit,
            None => self.other_visits.push((txn, stage)),
        }
        Ok(())
    }

    /// Whether each transaction has visited any of the `wanted` stages.
    pub fn reached(&self, wanted: &[bool]) -> Vec<bool> {
        let bits =
            wanted.iter().zip(0..u32::BITS).fold(0, |bits, (&is_wanted, bit)| bits | u32::from(is_wanted) << bit);
        let mut reached: Vec<bool> = self.txns.iter().map(|state| state.visited & bits != 0).collect();
        self.other_visits.iter().for_each(|&(txn, stage)| reached[txn as usize] |= wanted[stage as usize]);
        reached
    }
}
