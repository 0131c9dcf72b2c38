//! What the recorder and the player share with `dvlens`: the tape, the recorded VCD and its notes.

pub mod bench;
pub mod clock;
pub mod notes;
pub mod order;
pub mod recorder;
pub mod tape;
