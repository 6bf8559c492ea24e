//! The configuration itself.

pub mod element_splat;
pub mod stale_output;
pub mod unread_configuration;
