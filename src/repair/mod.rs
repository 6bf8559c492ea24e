//! Turns a request into a proposal: new bytes, read back and held against the promises. Nothing
//! here writes, so a preview and a repair are one computation.

mod diff;
mod follow;
mod layout;
mod lingering;
mod proposal;
mod propose;
mod rounds;
mod untracked;
mod v3;
mod v4;
mod verify;
mod whole;

pub use diff::Hunk;
pub use proposal::{Case, Log, Proposal, SnapshotFile, Step, Summary, Untracked, Write};
pub use propose::propose;
