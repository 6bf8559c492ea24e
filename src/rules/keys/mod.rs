//! The keys of `count` and `for_each`.

pub mod count_gap;
pub mod key_mismatch;
pub mod mixed_keys;
