//! What one run of an engine did, as far as its log tells.

use std::collections::BTreeMap;

use super::{Diagnostic, Dump, LoggedId, Named};
use crate::address::InstanceAddress;
use crate::state::Version;

/// A plan and the apply of that saved plan count as one run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Run {
    /// The FILE of `--log`.
    pub file: String,
    /// The names in the prefixes of its lines. Runs with different ones may have run side by side.
    pub channel: String,
    /// The path of its Terragrunt unit.
    pub unit: Option<String>,
    pub version: Option<Version>,
    pub is_opentofus: bool,
    pub objects: BTreeMap<InstanceAddress, Doings>,
    pub errors: Vec<Diagnostic>,
    pub has_refreshed: bool,
    /// Whether planning came to a good end.
    pub has_planned: bool,
    pub has_applied: bool,
    pub has_succeeded: bool,
    /// Whether it came to its end in good order, and so stored all that it had done.
    pub has_saved: bool,
    pub dump: Option<Dump>,
    /// Whether it is the plan that `--live` has just made, so that none of its errors is past.
    pub is_rehearsal: bool,
    pub provenance: Provenance,
}

/// Whether a lineage or a stored id ties a run to the state that is being checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Provenance {
    #[default]
    Unverified,
    Verified,
}

/// What a run did at one address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Doings {
    pub refreshed: Vec<Named>,
    /// The refresh did not find its current object.
    pub is_lost: bool,
    pub create: Option<Progress>,
    pub created: Option<LoggedId>,
    pub update: Option<Progress>,
    pub updated: Option<LoggedId>,
    pub deletions: Vec<Deletion>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Deletion {
    pub object: Named,
    pub progress: Progress,
    /// Whether the object's replacement had been created by then.
    pub follows_create: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Progress {
    Started,
    /// The object exists, and its provisioners are running.
    Provisioning,
    Failed,
    Done,
}

impl Progress {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Started | Self::Provisioning)
    }
}

impl Doings {
    pub fn changes(&self) -> impl Iterator<Item = Progress> {
        self.create
            .into_iter()
            .chain(self.update)
            .chain(self.deletions.iter().map(|deletion| deletion.progress))
    }

    /// The ids that the run took from its state.
    pub fn stored_ids(&self) -> impl Iterator<Item = &LoggedId> {
        let named = self.refreshed.iter().chain(self.deletions.iter().map(|deletion| &deletion.object));
        named.filter_map(|named| named.id.as_ref()).chain(&self.updated)
    }

    pub fn destroyed(&self) -> impl Iterator<Item = &Named> {
        self.deletions
            .iter()
            .filter(|deletion| deletion.progress == Progress::Done)
            .map(|deletion| &deletion.object)
    }
}
