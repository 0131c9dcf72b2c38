//! From a regression tree to buckets of failures.
