//! Where a good and a bad waveform part.
//!
//! Arrays of two hold the good run's item first and the bad run's second.

mod aliases;
mod clock;
mod compare;
mod drift;
mod excerpt;
mod gaps;
mod lanes;
mod lenient;
mod names;
mod netwise;
mod pair;
mod policy;
mod terms;
mod track;
mod walk;
mod watch;

pub use clock::Clock;
pub use compare::{Comparison, Difference, Moment, Probes, Standing, Unrecorded};
pub use drift::{Alignment, Drift};
pub use excerpt::{Excerpt, Reach};
pub use gaps::Gaps;
pub use pair::{MatchId, Pair, Resized};
pub use policy::{Edge, Mapping, Offset, Policy, Unknowns, Until};
pub use terms::Terms;
pub use track::Track;

use crate::wave::{Kind, Packed};

const GOOD: usize = 0;
const BAD: usize = 1;

/// What two values say about a signal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Same,
    Differs,
    /// Neither run recorded it. Like `OneSided`, this neither opens nor heals a difference.
    Unrecorded,
    OneSided,
}

impl Verdict {
    #[inline]
    fn of(good: Packed, bad: Packed) -> Verdict {
        match (good.kind == Kind::Unrecorded, bad.kind == Kind::Unrecorded) {
            (false, false) if good == bad => Verdict::Same,
            (false, false) => Verdict::Differs,
            (true, true) => Verdict::Unrecorded,
            _ => Verdict::OneSided,
        }
    }
}
