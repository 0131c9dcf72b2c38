//! What each decision stands guard over. A value that an arm left alone depends on the decision not to run another arm.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::rtl::circuit::{Action, ActionId, Circuit};
use crate::wave::is_reset_name;

pub struct Guarded {
    pub bits: Range<u64>,
    /// The arms that can assign them, one bit for each. The last bit stands for all further arms.
    pub arms: u64,
}

#[derive(Default)]
pub struct Guards {
    by_action: Vec<Vec<Guarded>>,
    /// The arm that an `if` takes during reset.
    reset_arms: FxHashMap<ActionId, u32>,
}

pub fn arm_bit(arm: u32) -> u64 {
    1 << arm.min(63)
}

impl Guards {
    pub fn of(circuit: &Circuit) -> Guards {
        let (logic, mut guards) = (&circuit.logic, Guards::default());
        for (id, action) in (0..).zip(&logic.actions) {
            let mut by_bits = FxHashMap::<Range<u64>, u64>::default();
            if let Some(block) = circuit.wiring.block_of[id as usize].filter(|_| action.is_decision()) {
                for (arm, &body) in (0..).zip(action.inner()) {
                    for bits in circuit.targets_within(body) {
                        *by_bits.entry(bits).or_default() |= arm_bit(arm);
                    }
                }
                // A reset could have been meant for any register of its block.
                if let Some(arm) = reset_arm(circuit, action) {
                    guards.reset_arms.insert(id, arm);
                    for bits in &circuit.wiring.targets[block as usize] {
                        by_bits.entry(bits.clone()).or_default();
                    }
                }
            }
            let mut guarded: Vec<_> = by_bits.into_iter().map(|(bits, arms)| Guarded { bits, arms }).collect();
            guarded.sort_by_key(|each| (each.bits.start, each.bits.end));
            guards.by_action.push(guarded);
        }
        guards
    }

    pub fn of_decision(&self, decision: ActionId) -> &[Guarded] {
        &self.by_action[decision as usize]
    }

    pub fn is_reset(&self, decision: ActionId, arm: u32) -> bool {
        self.reset_arms.get(&decision) == Some(&arm)
    }
}

/// Of an `if` that tests a reset, the arm with the greater share of constants, whatever the name says of its level.
fn reset_arm(circuit: &Circuit, action: &Action) -> Option<u32> {
    let (logic, &Action::If { condition, arms, .. }) = (&circuit.logic, action) else { return None };
    let reads = logic.reads_of([condition]);
    if !reads.iter().all(|bits| is_reset_name(circuit.leaf_name(circuit.net_index(bits.start)))) {
        return None;
    }
    let [then, otherwise] = arms.map(|arm| {
        let (mut constants, mut others) = (0.0, 0.0);
        for action in logic.actions_within(arm) {
            match *logic.action(action) {
                Action::Assign { value, .. } if logic.reads_of([value]).is_empty() => constants += 1.0,
                Action::Assign { .. } | Action::If { .. } | Action::Case { .. } => others += 1.0,
                _ => {}
            }
        }
        // An arm with nothing in it counts as half constant.
        (constants + 0.005) / (constants + others + 0.01)
    });
    Some(u32::from(otherwise > then))
}
