//! The other copies of a state, and what they show to have happened to it.

use jiff::Timestamp;

use super::snapshot::{Held, Snapshot, Unreadable};
use super::versions::{Event, Mark};

#[derive(Debug, Default)]
pub struct History {
    /// Those that a rule could need, the most trusted first.
    pub snapshots: Vec<Snapshot>,
    pub unreadable: Vec<Unreadable>,
    /// What was not searched, each as a clause.
    pub gaps: Vec<String>,
    /// Whether the state is a local file, so that the backups in its directory are named after it.
    pub is_of_local_state: bool,
    /// Whether any copy was looked at, even if only at its header.
    pub has_copies: bool,
    /// Whether the versions in a bucket were listed.
    pub has_versions: bool,
    /// The times of the first and the last write that are kept.
    pub written: Option<(Timestamp, Timestamp)>,
    /// Set if the state is gone, and the bucket shows when.
    pub deletion: Option<Event>,
    pub rupture: Option<Rupture>,
    pub dropped: Vec<Dropped>,
    /// The version that has the recorded checksum, where the state does not.
    pub checksummed: Option<Snapshot>,
}

/// A version that does not follow from the one before it.
#[derive(Debug)]
pub struct Rupture {
    pub before: Snapshot,
    pub after: Mark,
    pub event: Event,
    pub follows_deletion: bool,
    /// Whether most records are as they were, as when a state is migrated back.
    pub carries_on: bool,
    pub writes_since: usize,
    /// The objects of `before` that no version has held since.
    pub lost: Vec<Held>,
}

/// Objects that the configuration calls for, and that one write took out of the state.
#[derive(Debug)]
pub struct Dropped {
    /// The last copy that held them, with only those objects.
    pub snapshot: Snapshot,
    /// None for the backup that an engine's `state` command leaves.
    pub event: Option<Event>,
}

impl Rupture {
    pub fn changes_lineage(&self) -> bool {
        self.before.lineage != self.after.lineage
    }
}
