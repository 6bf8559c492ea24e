//! What the log of a run shows, held against the state.

pub mod already_exists;
mod answers;
pub mod deleted_after_create;
pub mod destroyed_object;
pub mod failed_delete;
pub mod failed_refresh;
pub mod failed_save;
mod import_block;
mod importing;
pub mod locked_out;
pub mod rejected_record;
pub mod run_error;
mod telling;
pub mod unfinished_change;
pub mod unfinished_provisioner;
pub mod unread_log;
pub mod unsaved_object;
