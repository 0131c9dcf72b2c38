//! What `dvlens wave` prints.
