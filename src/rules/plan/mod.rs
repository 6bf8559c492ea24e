//! What a plan says outright.

pub mod data_loss;
pub mod deleted_outside;
pub mod failed_plan;
pub mod import_loses_secret;
pub mod import_then_delete;
pub mod lost_by_refresh;
pub mod needless_replacement;
pub mod stale_create_before_destroy;
