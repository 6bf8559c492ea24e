//! Provider addresses and schemas.

pub mod invalid_provider;
pub mod legacy_provider;
pub mod missing_provider;
pub mod schema_mismatch;
pub mod stale_provider;
