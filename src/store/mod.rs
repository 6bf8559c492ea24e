//! Where states live: finding them, and the primitives of each kind of place.

mod access;
mod backend;
mod backup;
mod clues;
mod copies;
mod directory;
mod discover;
mod editions;
pub mod encryption;
#[cfg(feature = "s3")]
mod fallback;
mod history;
mod local;
mod locator;
mod lock;
mod lock_info;
mod modules;
mod pointer;
mod pulled;
#[cfg(feature = "s3")]
mod s3;
mod site;
mod source;
mod units;
#[cfg_attr(not(feature = "s3"), path = "no_urls.rs")]
mod urls;
mod versions;
mod walk;

pub use access::{
    Access, DEFAULT_WORKSPACE, ERRORED_FILE, Locking, POINTER_FILE, SELECTION_FILE, STATE_FILE,
    WORKSPACE_DIRECTORY,
};
pub use backend::{Archive, Backend, Locked, WriteError};
pub use backup::{BackupFiles, Backups};
pub use clues::{engine_of, show_plan};
pub use directory::{Directory, Unit};
pub use discover::{directory_of, resolve, resolve_all, snapshot_file};
pub use editions::{Edition, Role, editions};
pub use history::{Inquiry, history};
pub use local::LocalFile;
pub use locator::{beside, has_workspaces};
pub use lock_info::LockInfo;
pub use pointer::Pointer;
pub use source::{EngineCall, Found, Skipped, Source, Unresolved};
pub use units::enter;
