//! Separates transactions that reuse an id, such as a bus tag.

use super::link::Links;
use super::scan::PackedHop;

/// Whether ids usually return to their first stage and start again. Retries and the beats of a burst do that too, so
/// this is called only when no usual end was found.
pub fn are_ids_reused(links: &Links) -> bool {
    let txns = &links.txns;
    let round_trips = txns.iter().filter(|state| state.last.stage == state.first_stage).count();
    links.restarts >= txns.len() && round_trips * 2 < txns.len()
}

/// Gives each use of an id its own transaction number, and returns the id number of each transaction. `hops` must be in
/// time order, and on entry their `txn` fields hold id numbers below `id_count`.
pub fn split(hops: &mut [PackedHop], id_count: usize) -> Vec<u32> {
    #[derive(Clone, Copy)]
    struct IdUse {
        txn: u32,
        first_stage: u32,
        last_stage: u32,
    }
    let (mut latest, mut ids) = (vec![None::<IdUse>; id_count], Vec::new());
    for hop in hops {
        let (id, stage) = (hop.txn, hop.stage);
        let goes_on = |known: &IdUse| stage != known.first_stage || stage == known.last_stage;
        let current = latest[id as usize].filter(goes_on).unwrap_or_else(|| {
            ids.push(id);
            IdUse { txn: ids.len() as u32 - 1, first_stage: stage, last_stage: stage }
        });
        latest[id as usize] = Some(IdUse { last_stage: stage, ..current });
        hop.txn = current.txn;
    }
    ids
}
