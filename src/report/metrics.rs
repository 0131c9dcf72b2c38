//! What `dvlens metrics` prints.
