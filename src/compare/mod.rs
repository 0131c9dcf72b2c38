//! Finds where a good and a bad waveform diverge.
//!
//! An array of two holds the good run's item first and the bad run's second. There are three engines, for speed: `walk`
//! compares exactly, `net_by_net` does so for two FSTs, and `under_policy` applies tolerances and sampling.

mod aliases;
mod clock;
mod differences;
mod drift;
mod excerpt;
mod lanes;
mod matching_names;
mod net_by_net;
mod pair;
mod policy;
mod resolved_policy;
mod track;
mod tracker;
mod under_policy;
mod unrecorded;
mod walk;

pub(crate) use clock::MainClock;
pub(crate) use differences::{Comparison, Difference, ProbedValues, Unrecorded};
pub use differences::{Probes, StateAtFailure};
pub(crate) use drift::{Alignment, Drift};
pub use excerpt::{ExcerptRange, OmittedTimes};
pub(crate) use excerpt::{TrackExcerpt, distance_to};
pub use pair::{MatchId, Pair};
pub use policy::{Edge, Policy, Unknowns};
pub(crate) use policy::{NameMapping, Offset, Until};
pub(crate) use resolved_policy::ResolvedPolicy;
pub use track::Track;
pub(crate) use unrecorded::Gaps;

use crate::wave::{Packed, PackedKind};

const GOOD: usize = 0;
const BAD: usize = 1;

/// The result of comparing one signal's two values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueMatch {
    Same,
    Differs,
    /// Neither run recorded the signal. Like `OneSided`, this neither starts nor ends a difference.
    Unrecorded,
    OneSided,
}

impl ValueMatch {
    #[inline]
    fn of(good: Packed, bad: Packed) -> ValueMatch {
        match (good.kind == PackedKind::Unrecorded, bad.kind == PackedKind::Unrecorded) {
            (false, false) if good == bad => ValueMatch::Same,
            (false, false) => ValueMatch::Differs,
            (true, true) => ValueMatch::Unrecorded,
            _ => ValueMatch::OneSided,
        }
    }
}
