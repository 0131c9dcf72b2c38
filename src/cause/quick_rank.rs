//! Classifies a difference from the comparison alone: how it starts, and whether the signal matches again.

use super::mismatch_events::{Nature, is_start_up};
use super::ranking::{Judged, Tier, excused};
use super::{RankInputs, Standing, Suspect};
use crate::base::time::time_text;
use crate::compare::{Difference, Pair};

pub fn suspect(pair: &Pair, difference: &Difference, inputs: &RankInputs) -> Judged {
    let Difference { first, good, bad, healed, .. } = difference;
    let (standing, why) = match (inputs.excuse(difference), Nature::of(good, bad), healed) {
        (Some(excuse), ..) => excused(excuse),
        _ if inputs.failure.time.is_some_and(|failure| *first > failure) => {
            (Standing::Later, "first differs after the failure".to_owned())
        }
        (_, Nature::GoodUnknown, _) => {
            (Standing::Noise, "starts as X in the good run, which passed like that".to_owned())
        }
        (_, _, Some(end)) if is_start_up(pair, *end) => {
            (Standing::Healed, format!("healed during start-up, at {}", time_text(pair.timescale(), *end)))
        }
        (_, Nature::BadUnknown, _) => (Standing::Unknown, "X in the bad run only".to_owned()),
        (_, _, None) if is_start_up(pair, *first) => (Standing::Noise, "differs from start-up to the end".to_owned()),
        (_, _, None) => (Standing::Open, "still differs at the end".to_owned()),
        (_, _, Some(_)) => (Standing::Open, "differs for a while after start-up".to_owned()),
    };
    Judged { tier: Tier::of(standing), score: 0.0, since: *first, suspect: Suspect::new(difference, standing, why) }
}
