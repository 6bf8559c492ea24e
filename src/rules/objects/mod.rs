//! Remote objects that a run would delete: unfinished replacements, and objects with two records.

pub mod create_then_delete;
pub mod deposed_object;
pub mod duplicate_id;
mod replacement;
pub mod shared_across_states;
pub mod shared_object;
pub mod tainted_object;
