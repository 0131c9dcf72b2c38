//! What `dvlens log` prints.
