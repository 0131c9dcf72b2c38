//! Opens, edits and tries out a replay's plan.

mod edits;
mod filing;
mod review;
mod rewrite;
mod sheet;
mod trial;

pub use edits::{MOST_SIGNALS, Ticked, is_confirmed, parse_link, set_role, tick, toggle_drive};
pub use filing::{IfChanged, PlanFile};
pub use review::{ChainSegment, Outline, Review};
pub use sheet::{Inferred, OpenPlan};
pub use trial::Trial;
