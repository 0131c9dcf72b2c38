//! Curves from sidecars.
