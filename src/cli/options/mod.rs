//! Groups of options that several commands take.

pub(super) mod comparing;
pub(super) mod design;
pub(super) mod ranking;
pub(super) mod viewers;
