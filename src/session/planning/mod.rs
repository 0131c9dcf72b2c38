//! Opens, edits and tries out a replay's plan.

mod edits;
mod filing;
mod open_plan;
mod review;
mod rewrite;
mod trial;

pub use edits::{MOST_SIGNALS, Ticked, is_confirmed, parse_link, set_role, tick, toggle_drive};
pub use filing::{IfChanged, PlanFile, save_plan};
pub use open_plan::{Inferred, OpenPlan};
pub use review::{ChainSegment, Outline, Review};
pub use trial::Trial;
