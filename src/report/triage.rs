//! What `dvlens triage` prints.
