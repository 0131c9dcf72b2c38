//! Groups of options that several commands take.

mod comparing;
mod design;
mod judging;
mod ranking;
mod selecting;
mod viewers;

pub use comparing::Comparing;
pub use design::DesignArgs;
pub use judging::{Judging, Reading};
pub use ranking::RankingArgs;
pub use selecting::Selecting;
pub use viewers::ViewerArgs;
