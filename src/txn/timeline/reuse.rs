//! Tells apart the transactions that share an id, as those with one bus tag do.

use super::link::Links;
use super::scan::Mark;

/// Whether ids, on the whole, come back to the stage that they started at and set out again. Retries and the beats of
/// a burst do too, so this is asked only if the journeys show no usual end.
pub fn are_ids_reused(links: &Links) -> bool {
    let journeys = &links.journeys;
    let round_trips = journeys.iter().filter(|journey| journey.last.stage == journey.first_stage).count();
    links.restarts >= journeys.len() && round_trips * 2 < journeys.len()
}

/// Gives each use of an id a transaction number of its own, and returns the id's number for each. `marks` are in time
/// order, and their transactions are numbered as the `id_count` ids are.
pub fn split(marks: &mut [Mark], id_count: usize) -> Vec<u32> {
    #[derive(Clone, Copy)]
    struct Use {
        txn: u32,
        first_stage: u32,
        last_stage: u32,
    }
    let (mut latest, mut ids) = (vec![None::<Use>; id_count], Vec::new());
    for mark in marks {
        let (id, stage) = (mark.txn, mark.stage);
        let goes_on = |known: &Use| stage != known.first_stage || stage == known.last_stage;
        let current = latest[id as usize].filter(goes_on).unwrap_or_else(|| {
            ids.push(id);
            Use { txn: ids.len() as u32 - 1, first_stage: stage, last_stage: stage }
        });
        latest[id as usize] = Some(Use { last_stage: stage, ..current });
        mark.txn = current.txn;
    }
    ids
}
