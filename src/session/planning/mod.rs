//! A replay's plan while someone works on it: opening it, changing it, and trying it out.

mod design_words;
mod edits;
mod filing;
mod review;
mod rewrite;
mod sheet;
mod trial;

pub use design_words::{design_text, parse_design, parse_good_build};
pub use edits::{MOST_SIGNALS, Ticked, is_confirmed, parse_link, set_role, tick, toggle_drive};
pub use filing::{IfChanged, PlanFile};
pub use review::{Outline, Part, Review};
pub use sheet::{Inferred, Sheet};
pub use trial::Trial;
