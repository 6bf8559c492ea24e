//! The edit that copies objects from another snapshot.

use anyhow::{Context, Result, ensure};

use crate::address::Selector;
use crate::analysis::sameness::{Difference, Profile, Sameness};
use crate::edit::definition::{Effect, did, edit};
use crate::edit::{Draft, Place};
use crate::evidence::Held;
use crate::state::ObjectId;
use crate::wording::list;

edit! {
    /// Copy objects that are missing here from another snapshot
    Restore = "restore" in SNAPSHOTS { file: String = "FILE", address: Selector = "ADDRESS" }
}

impl Effect for Restore {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let (state, (other, selection, _)) = (draft.state, draft.source(&self.file)?);
        let (ours, theirs) = (state.format.number(), other.format.number());
        ensure!(
            ours == theirs,
            "the snapshot has format v{theirs} and the state v{ours}; only --adopt crosses formats"
        );
        let (mut restored, mut tracked) = (0, Vec::new());
        for object in selection.objects(&self.address).context("in the snapshot")? {
            if !other[object].well_formed || !draft.placement.is_free(&Place::of(other, object)) {
                continue;
            }
            if let Some(owner) = self.owner(draft, object)? {
                tracked.push(format!("{} as {}", other.label(object), state.label(owner)));
            } else {
                draft.placement.copy_in(other, object);
                restored += 1;
            }
        }
        ensure!(
            restored > 0 || !tracked.is_empty(),
            "the state already has an object at each of those addresses"
        );
        ensure!(
            restored > 0,
            "that would give an object a second owner, since the state tracks {}",
            list(&tracked)
        );
        let left_out =
            (!tracked.is_empty()).then(|| format!(" The state already tracks {}.", list(&tracked)));
        Ok(did("Restores", restored, "object").map(|done| done + &left_out.unwrap_or_default()))
    }

    fn snapshot(&self) -> Option<&str> {
        Some(&self.file)
    }
}

impl Restore {
    /// A record that stays, and that may be of the snapshot's object. It need not be proven to be:
    /// a second owner deletes the object under the first.
    fn owner(&self, draft: &Draft<'_>, object: ObjectId) -> Result<Option<ObjectId>> {
        let (other, _, tracker) = draft.source(&self.file)?;
        let profile = Profile::of(other, object);
        let may_be_it = |owner: &ObjectId| {
            let sameness = profile.sameness(&Profile::of(draft.state, *owner), true);
            !draft.placement.is_forgotten(*owner)
                && !matches!(sameness, Sameness::Different(Difference::Attribute(_) | Difference::Provider))
        };
        let owners = other.is_managed(object).then(|| tracker.candidates(&Held::of(other, object)));
        Ok(owners.into_iter().flatten().copied().find(may_be_it))
    }

    pub fn new(file: &str, address: impl Into<Selector>) -> Self {
        Self { file: file.to_owned(), address: address.into() }
    }
}
