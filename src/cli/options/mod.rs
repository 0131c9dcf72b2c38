//! Groups of options that several commands take.

mod comparing;
mod cycles;
mod design;
mod duration;
mod filters;
mod judging;
pub mod project;
mod viewers;

pub use comparing::CompareArgs;
pub use cycles::{CycleArgs, resolve_times};
pub use design::{DesignArgs, RankingArgs};
pub use duration::duration;
pub use filters::FilterArgs;
pub use judging::{TriageArgs, VerdictArgs};
pub use viewers::ViewerArgs;
