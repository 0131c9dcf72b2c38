//! Groups of options that several commands take.

mod comparing;
mod design;
mod filters;
mod judging;
mod ranking;
mod viewers;

pub use comparing::CompareArgs;
pub use design::DesignArgs;
pub use filters::FilterArgs;
pub use judging::{TriageArgs, VerdictArgs};
pub use ranking::RankingArgs;
pub use viewers::ViewerArgs;
