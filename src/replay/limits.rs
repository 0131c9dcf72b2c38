//! Refuses a plan that asks for more than any real replay does, before that work begins.

use super::{Link, Plan, Port, RecordedPorts, ReplayError};
use crate::base::recording::tape::{MAX_TOTAL_WIDTH, MAX_WIDTH};
use crate::base::time::grouped;
pub use crate::rtl::ports::MAX_ELEMENTS;

pub const MAX_LINKS: usize = 10_000;
/// The most patches in all ports together.
pub const MAX_PATCHES: usize = 10_000;
/// The most idle and random cycles in a chain.
pub const MAX_MADE_UP_CYCLES: u64 = 100_000_000;
/// The most data that a chain may play beyond one pass of its recording.
pub const MAX_CHAIN_GIB: u64 = 4;

/// The bytes of tape for one clock cycle, and for one word of random bits.
const CYCLE_BYTES: u128 = 8;
const WORD_BYTES: u128 = 6;

fn within(amount: u128, limit: u64, what: &str) -> Result<(), ReplayError> {
    let excess = || ReplayError::Plan(format!("the plan has more than the limit of {} {what}", grouped(&limit)));
    if amount <= limit.into() { Ok(()) } else { Err(excess()) }
}

/// Checks a plan that a user wrote. The candidates of a shrink are bounded by their recording.
pub(super) fn refuse_large(plan: &Plan) -> Result<(), ReplayError> {
    // A single port that is too wide is reported by `Plan::faults`.
    let widths = plan.ports.iter().map(|port| u128::from(port.width.min(MAX_WIDTH)));
    within(widths.sum(), MAX_TOTAL_WIDTH, "bits in its ports")?;
    within(plan.chain.len() as u128, MAX_LINKS as u64, "links in its chain")?;
    within(plan.ports.iter().map(|port| port.patches.len() as u128).sum(), MAX_PATCHES as u64, "patches")
}

/// `cuts` are the ticks at which patches begin and end, in order.
pub(super) fn refuse_long(plan: &Plan, recording: &RecordedPorts, cuts: &[u64]) -> Result<(), ReplayError> {
    let activity = recording.activity()?;
    let period = u128::from(plan.period(recording)?.unwrap_or(1));
    let cycles_in = |ticks: u128| -> u128 {
        plan.clocks()
            .filter_map(|clock| activity[clock].period_and_high())
            .map(|(own, _)| ticks / u128::from(own))
            .sum()
    };
    let bytes_of = |port: &Port| u128::from(port.width.div_ceil(32)) * WORD_BYTES;
    let inputs: u128 = plan.driven().map(|(_, port)| bytes_of(port)).sum();
    // Where two links meet, every port is set again and every patch is looked at.
    let joint = plan.ports.iter().map(bytes_of).sum::<u128>() + cuts.len() as u128;
    let in_ticks = |stamp| recording.ticks(stamp).min(recording.end());
    let (mut generated, mut ticks, mut bytes) = (0, 0, 0);
    let whole = plan.chain.is_empty().then(|| 0..recording.end());
    let mut copied: Vec<_> = whole.into_iter().collect();
    for link in &plan.chain {
        match *link {
            Link::Reset {} => copied.push(0..plan.release(recording)?.unwrap_or(0)),
            Link::Window { from, to } => copied.push(in_ticks(from)..in_ticks(to)),
            Link::Idle { cycles } | Link::Random { cycles, .. } => {
                generated += u128::from(cycles);
                within(generated, MAX_MADE_UP_CYCLES, "idle and random cycles")?;
                let (cycles, is_random) = (u128::from(cycles), matches!(link, Link::Random { .. }));
                ticks += cycles * period;
                bytes += joint + cycles_in(cycles * period) * CYCLE_BYTES + if is_random { cycles * inputs } else { 0 };
            }
        }
    }
    for span in copied {
        let cuts_before = |time| cuts.partition_point(|&cut| cut < time);
        ticks += u128::from(span.end.saturating_sub(span.start));
        bytes += u128::from(recording.bytes_before(span.end).saturating_sub(recording.bytes_before(span.start)));
        bytes += joint * (1 + cuts_before(span.end).saturating_sub(cuts_before(span.start))) as u128;
    }
    // A window grows to whole cycles, and a reset grows by the idle cycles after it.
    let slack = 128 * period * plan.chain.len() as u128;
    within(ticks + slack, i64::MAX as u64, "time steps")?;
    let repeated = bytes.saturating_sub(recording.bytes_before(recording.end()).into());
    within(repeated.div_ceil(1 << 30), MAX_CHAIN_GIB, "GiB of values to play beyond those of its recording")
}
