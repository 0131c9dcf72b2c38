//! Finds the identical start of two logs, which need not be parsed to find their differences.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::io::{InputError, Progress, Source};
use crate::log::Position;

const BLOCK: usize = 128 << 10;
/// How many blocks are compared in parallel at a time. This many are read needlessly if the logs differ at once.
const BLOCKS_PER_ROUND: u64 = 64;
/// This many blocks before the first difference are still parsed, for context and for the current time.
const MARGIN_BLOCKS: usize = 8;

/// Returns the start of a line, shortly before the first difference.
pub fn shared_start([good, bad]: [&Source; 2], progress: &Progress) -> Result<Position, InputError> {
    let whole_blocks = good.len().min(bad.len()) / BLOCK as u64;
    let (mut line_ends, differs_at) = (Vec::new(), AtomicU64::new(whole_blocks));
    let count = |[ours, theirs]: &mut [Vec<u8>; 2], block: u64| {
        if block >= differs_at.load(Relaxed) {
            return Ok(0);
        }
        good.read_at(block * BLOCK as u64, ours)?;
        bad.read_at(block * BLOCK as u64, theirs)?;
        if ours != theirs {
            differs_at.fetch_min(block, Relaxed);
        }
        Ok(memchr::memchr_iter(b'\n', ours).count() as u64)
    };
    while (line_ends.len() as u64) < differs_at.load(Relaxed) {
        progress.check()?;
        let round = (0..BLOCKS_PER_ROUND as u32)
            .into_par_iter()
            .with_min_len(16)
            .map(|nth| line_ends.len() as u64 + u64::from(nth));
        let counts: Result<Vec<_>, InputError> = round.map_init(|| [vec![0; BLOCK], vec![0; BLOCK]], count).collect();
        line_ends.extend(counts?);
    }
    let skipped = (differs_at.into_inner() as usize).saturating_sub(MARGIN_BLOCKS);
    let offset = (skipped * BLOCK) as u64;
    let line_end = memchr::memchr(b'\n', good.slice(offset, BLOCK, &mut Vec::new())?).filter(|_| skipped > 0);
    let Some(line_end) = line_end else { return Ok(Position::default()) };
    let lines = line_ends[..skipped].iter().sum::<u64>() + 1;
    Ok(Position { offset: offset + line_end as u64 + 1, lines, ..Position::default() })
}
