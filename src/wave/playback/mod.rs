//! Steps through the changes of one or more waveforms, while other threads decode what comes next.

pub(super) mod excerpt;
mod follow;
pub(super) mod state;
pub(super) mod trace;
mod values_at;

use std::collections::VecDeque;
use std::ops::ControlFlow;

use rayon::prelude::*;

use super::value::evcd_ports::DrivingSides;
use super::value::packed::Cell;
use super::{Hierarchy, NetId, PackedKind, State, WaveError, fst, index, vcd};

/// A net takes a value, or with [`PackedKind::Time`], time moves on.
#[derive(Clone, Copy)]
pub struct NetChange {
    pub net: NetId,
    pub kind: PackedKind,
    pub word: u64,
}

impl NetChange {
    #[inline]
    pub fn new(net: NetId, cell: Cell) -> NetChange {
        NetChange { net, kind: cell.kind, word: cell.word }
    }

    #[inline]
    pub fn cell(self) -> Cell {
        Cell { kind: self.kind, word: self.word }
    }
}

/// Consecutive changes of a file. A block can begin and end in the middle of a time step.
#[derive(Default)]
pub struct ChangeBlock {
    pub changes: Vec<NetChange>,
    pub spill: Vec<u8>,
    /// Who drove the ports of an extended VCD.
    pub drivers: Vec<(NetId, DrivingSides)>,
}

/// The changes of a file in time order.
pub enum Feed<'a> {
    Vcd(vcd::VcdFeed<'a>),
    Fst(Box<fst::FstFeed<'a>>),
    Index(index::IndexFeed<'a>),
}

impl Feed<'_> {
    /// Returns the next blocks, reusing the memory of `blocks`. An error comes last.
    fn fill(&mut self, blocks: Vec<ChangeBlock>) -> Vec<Result<ChangeBlock, WaveError>> {
        match self {
            _ if blocks.is_empty() || self.is_finished() => Vec::new(),
            Feed::Vcd(feed) => feed.fill(blocks),
            Feed::Fst(feed) => feed.fill(blocks),
            Feed::Index(feed) => feed.fill(blocks),
        }
    }

    fn is_finished(&self) -> bool {
        match self {
            Feed::Vcd(feed) => feed.is_finished(),
            Feed::Fst(feed) => feed.is_finished(),
            Feed::Index(feed) => feed.is_finished(),
        }
    }
}

/// A position in one waveform, and the values there.
#[derive(Default)]
pub struct Playhead {
    pub state: State,
    /// The nets written since the consumer last cleared this, some of them more than once.
    pub touched: Vec<NetId>,
    now: u64,
    /// How many of the caller's ticks make one tick of the file.
    scale: u64,
    /// An error is queued like a block, so that results do not depend on how far other threads have read ahead.
    queue: VecDeque<Result<ChangeBlock, WaveError>>,
    position: usize,
    is_fed_to_end: bool,
    /// Used blocks go back to the feed, which avoids page faults on fresh memory.
    spent: Vec<ChangeBlock>,
    fired: Vec<NetId>,
    ending_events: Vec<NetId>,
}

impl Playhead {
    pub fn new(hierarchy: &Hierarchy, scale: u64, initial: PackedKind) -> Playhead {
        Playhead { state: State::new(hierarchy, initial), scale, ..Playhead::default() }
    }

    /// The time of the next step, or `u64::MAX` after the last.
    #[inline]
    pub fn now(&self) -> u64 {
        self.now
    }

    /// Applies the changes at [`Playhead::now`]. Returns false if the queue runs empty first; call it again after a
    /// refill.
    #[inline]
    pub fn step(&mut self) -> Result<bool, WaveError> {
        while let Some(event) = self.ending_events.pop() {
            self.state.cells[event as usize] = Cell::ZERO;
            self.touched.push(event);
        }
        loop {
            while let Some(Ok(block)) = self.queue.front() {
                self.position +=
                    apply_inline(&block.changes[self.position..], &mut self.state.cells, &mut self.touched);
                let Some(&change) = block.changes.get(self.position) else { break };
                match change.kind {
                    PackedKind::Time if change.word * self.scale > self.now => {
                        self.move_on(change.word * self.scale);
                        return Ok(true);
                    }
                    PackedKind::Time => {}
                    PackedKind::Fired => {
                        self.state.cells[change.net as usize] = Cell::ONE;
                        self.fired.push(change.net);
                        self.touched.push(change.net);
                    }
                    _ => {
                        self.state.set(change.net, change.cell().view(&block.spill));
                        self.touched.push(change.net);
                    }
                }
                self.position += 1;
            }
            let Some(block) = self.queue.pop_front() else {
                if self.is_fed_to_end {
                    self.move_on(u64::MAX);
                }
                return Ok(self.is_fed_to_end);
            };
            self.spent.push(block?);
            self.position = 0;
            // A zero-delay loop can fill a file with one endless step.
            for nets in [&mut self.touched, &mut self.fired] {
                if nets.len() > 4 * self.state.cells.len() + (1 << 20) {
                    nets.sort_unstable();
                    nets.dedup();
                }
            }
        }
    }

    #[inline]
    fn move_on(&mut self, next_change: u64) {
        if self.fired.is_empty() {
            self.now = next_change;
        } else {
            self.now += 1;
            std::mem::swap(&mut self.fired, &mut self.ending_events);
        }
    }
}

/// Applies the leading changes that fit a cell, and returns their count.
#[inline(always)]
fn apply_inline(changes: &[NetChange], cells: &mut [Cell], touched: &mut Vec<NetId>) -> usize {
    let before = touched.len();
    for change in changes.iter().take_while(|change| change.kind.is_inline()) {
        cells[change.net as usize] = change.cell();
        touched.push(change.net);
    }
    touched.len() - before
}

/// Calls `consume` until it breaks, and meanwhile refills each playhead from its feed. `consume` returns `Continue`
/// when a playhead's queue is empty.
pub fn play<const N: usize>(
    mut feeds: [Feed; N],
    heads: &mut [Playhead; N],
    mut consume: impl FnMut(&mut [Playhead; N]) -> Result<ControlFlow<()>, WaveError> + Send,
) -> Result<(), WaveError> {
    // A batch is large enough that threads seldom wait, and small enough to stay in the shared cache.
    let batch = (rayon::current_num_threads() * 4).min(32);
    // Inside the pool, a round costs no hand-over between threads.
    rayon::scope(|_| {
        loop {
            let orders = heads.each_mut().map(|head| {
                let count =
                    if head.is_fed_to_end { 0 } else { (2 * batch).saturating_sub(head.queue.len()).min(batch) };
                (0..count).map(|_| head.spent.pop().unwrap_or_default()).collect::<Vec<_>>()
            });
            let (flow, deliveries) = rayon::join(
                || consume(heads),
                || feeds.par_iter_mut().zip(orders).map(|(feed, blocks)| feed.fill(blocks)).collect::<Vec<_>>(),
            );
            if flow?.is_break() {
                return Ok(());
            }
            for ((head, feed), blocks) in heads.iter_mut().zip(&feeds).zip(deliveries) {
                head.queue.extend(blocks);
                head.is_fed_to_end = feed.is_finished() || matches!(head.queue.back(), Some(Err(_)));
            }
        }
    })
}

/// Plays one file, and calls `visit` with the time after each step up to `end`, until it breaks.
fn play_until(
    feed: Feed,
    head: Playhead,
    end: u64,
    mut visit: impl FnMut(u64, &mut Playhead) -> ControlFlow<()> + Send,
) -> Result<State, WaveError> {
    let mut heads = [head];
    play([feed], &mut heads, |[head]| {
        while head.now() <= end {
            let time = head.now();
            if !head.step()? {
                return Ok(ControlFlow::Continue(()));
            }
            if visit(time, head).is_break() {
                break;
            }
            head.touched.clear();
        }
        Ok(ControlFlow::Break(()))
    })?;
    let [head] = heads;
    Ok(head.state)
}
