//! What `dvlens diff` prints.
