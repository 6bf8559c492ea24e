//! What the earlier versions of a state show.

pub mod copied_state;
pub mod deleted_state;
pub mod dropped_object;
pub mod lineage_changed;
pub mod rolled_back;
mod telling;
