//! A state in S3, reached directly. Unlike pull and push, this reaches a state that the engine
//! refuses, sees the stored bytes, and holds the lock from the comparison to the write.

mod api;
mod attempts;
mod bucket;
mod client;
mod connect;
mod drift;
mod listing;
mod locks;
mod settings;
mod stored;
mod survey;
mod writing;

pub use bucket::Bucket;
pub use client::{Failure, MOST_REQUESTS};
pub use drift::may_have_lost_a_setting;
pub use settings::Settings;
pub use survey::{Listed, survey};
