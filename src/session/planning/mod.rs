//! Opens, edits and tries out a replay's plan.

mod edits;
mod filing;
mod review;
mod rewrite;
mod sheet;
mod trial;

pub use edits::{MOST_SIGNALS, Ticked, is_confirmed, parse_link, set_role, tick, toggle_drive};
pub use filing::{IfChanged, PlanFile};
pub use review::{Outline, Part, Review};
pub use sheet::{Inferred, Sheet};
pub use trial::Trial;

/// TRANSITION
pub fn design_text(design: &crate::rtl::DesignOptions) -> String {
    design.line()
}

/// TRANSITION
pub fn parse_design(typed: &str) -> Result<crate::rtl::DesignOptions, String> {
    crate::rtl::DesignOptions::from_line(typed)
}

/// TRANSITION
pub fn parse_good_build(typed: &str) -> Result<crate::replay::shrink::GoodBuild, String> {
    crate::replay::shrink::GoodBuild::from_line(typed)
}
