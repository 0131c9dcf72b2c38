//! Classifies a difference from the comparison alone: how it starts, and whether the signal matches again.

use super::mismatch_events::{MismatchKind, is_start_up};
use super::ranking::{ScoredSuspect, Tier, standing_of_noise};
use super::{RankInputs, Suspect, SuspectStanding};
use crate::base::time::time_text;
use crate::compare::{Difference, Pair};

pub fn suspect(pair: &Pair, difference: &Difference, inputs: &RankInputs) -> ScoredSuspect {
    let Difference { first, good, bad, healed, .. } = difference;
    let (standing, why) = match (inputs.known_noise(difference), MismatchKind::of(good, bad), healed) {
        (Some(known_noise), ..) => standing_of_noise(known_noise),
        _ if inputs.failure.time.is_some_and(|failure| *first > failure) => {
            (SuspectStanding::Later, "first differs after the failure".to_owned())
        }
        (_, MismatchKind::GoodUnknown, _) => {
            (SuspectStanding::Noise, "starts as X in the good run, which passed anyway".to_owned())
        }
        (_, _, Some(end)) if is_start_up(pair, *end) => (
            SuspectStanding::Healed,
            format!("matches again during start-up, at {}", time_text(pair.timescale(), *end)),
        ),
        (_, MismatchKind::BadUnknown, _) => (SuspectStanding::Unknown, "X in the bad run only".to_owned()),
        (_, _, None) if is_start_up(pair, *first) => {
            (SuspectStanding::Noise, "differs from start-up to the end".to_owned())
        }
        (_, _, None) => (SuspectStanding::Open, "still differs at the end".to_owned()),
        (_, _, Some(_)) => (SuspectStanding::Open, "differs for a while after start-up".to_owned()),
    };
    ScoredSuspect {
        tier: Tier::of(standing),
        score: 0.0,
        since: *first,
        suspect: Suspect::new(difference, standing, why),
    }
}
