//! Facts from outside the state. Each kind is turned from bytes into data once.

pub mod config;
mod dossier;
mod history;
pub mod live;
pub mod log;
pub mod plan;
mod schemas;
mod snapshot;
mod storage;
mod versions;

pub use config::Configuration;
pub use dossier::{Dossier, Evidence, Need};
pub use history::{Dropped, History, Rupture};
pub use live::Live;
pub use log::Log;
pub use plan::Plan;
pub use schemas::{IdentityPart, Lookup as SchemaLookup, Schema, Schemas};
pub use snapshot::{Held, Origin, Snapshot, Unreadable};
pub use storage::{ChecksumMismatch, Holder, Revision, Storage};
pub use versions::{Author, Event, HEADER_SIZE, Mark, VERSION_PREFIX, Version};
