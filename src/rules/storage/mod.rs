//! What lies beside the state: its lock, its checksum, and what a run could not save.

pub mod digest_mismatch;
pub mod state_locked;
pub mod unsaved_snapshot;
