//! Edits that decide what becomes of an object.

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use crate::address::Selector;
use crate::edit::Draft;
use crate::edit::definition::{Effect, did, edit};
use crate::grouping::group_by;
use crate::state::{Format, ObjectId, State};
use crate::wording::hex;

const NO_DEPOSED: &str = "no deposed object is there";

edit! {
    /// Stop tracking an object, without deleting it; its deposed objects stay
    Forget = "forget" in OBJECTS { address: Selector = "ADDRESS" }
}

impl Effect for Forget {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        const LACK: &str = "no current object is there; --forget-deposed forgets deposed ones";
        let found =
            draft.select().objects_where(&self.address, LACK, |object| draft.state[object].is_current())?;
        Ok(did("Forgets", forget(draft, &found)?, "object"))
    }
}

edit! {
    /// Stop tracking a deposed object (an old one that waits to be deleted), or all at that address
    ForgetDeposed = "forget-deposed" in OBJECTS { address: Selector = "ADDRESS[#KEY]" }
}

impl Effect for ForgetDeposed {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let found = draft
            .select()
            .objects_where(&self.address, NO_DEPOSED, |object| !draft.state[object].is_current())?;
        Ok(did("Forgets", forget(draft, &found)?, "deposed object"))
    }
}

fn forget(draft: &mut Draft<'_>, found: &[ObjectId]) -> Result<usize> {
    ensure_unambiguous(draft.state, found)?;
    found.iter().try_for_each(|object| draft.placement.forget(*object))?;
    Ok(found.len())
}

/// Refuses to choose between different records at one address.
fn ensure_unambiguous(state: &State<'_>, found: &[ObjectId]) -> Result<()> {
    let place = |object: &&ObjectId| (state[**object].resource, state[**object].key, state[**object].deposed);
    for copies in group_by(found, place) {
        if let Some(other) =
            copies.iter().find(|other| !state.record(***other).equivalent(state.record(*copies[0])))
        {
            bail!(
                "{} is held by different records; name one by position, as @{} or @{}",
                state.label(**other),
                copies[0].position(),
                other.position()
            );
        }
    }
    Ok(())
}

edit! {
    /// Put a deposed object back in use; the one in use is then the one to be deleted
    Promote = "promote" in OBJECTS { address: Selector = "ADDRESS#KEY" }
}

impl Effect for Promote {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let state = draft.state;
        let found =
            draft.select().objects_where(&self.address, NO_DEPOSED, |object| !state[object].is_current())?;
        for object in found.iter().copied() {
            let owner = draft.twins().elsewhere.get(&object).map(|owner| owner.object);
            if let Some(owner) = owner.filter(|owner| !draft.placement.is_forgotten(*owner)) {
                bail!(
                    "that would give the object a second owner, since the state tracks it as {}",
                    state.address(owner)
                );
            }
            draft.placement.promote(object, free_key(state, object))?;
        }
        Ok(did("Puts back in use", found.len(), "deposed object"))
    }
}

/// Not the key that the promoted object gives up, or the same command would swap them back.
fn free_key(state: &State<'_>, promoted: ObjectId) -> String {
    let address = state.address(promoted);
    let mut key = state.deposed_key(promoted).unwrap_or_default().to_owned();
    while state.find_object(&address, Some(&key)).is_some() {
        key = hex(&Sha256::digest(&key)[..4]);
    }
    key
}

edit! {
    /// Declare a tainted object (one marked as broken) healthy, so that it is not replaced
    Untaint = "untaint" in OBJECTS { address: Selector = "ADDRESS" }
}

impl Effect for Untaint {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let state = draft.state;
        let is_meant = |object: ObjectId| {
            state[object].tainted && (state[object].is_current() || self.address.is_exact())
        };
        let found = draft.select().objects_where(&self.address, "no tainted object is there", is_meant)?;
        mark(draft, &found, false);
        Ok(did("Clears the tainted mark of", found.len(), "object"))
    }
}

edit! {
    /// Mark an object as broken, so that the next apply replaces it
    Taint = "taint" in OBJECTS { address: Selector = "ADDRESS" }
}

impl Effect for Taint {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let state = draft.state;
        let is_meant = |object: ObjectId| {
            state.is_managed(object) && state[object].is_current() && !state[object].tainted
        };
        let found =
            draft.select().objects_where(&self.address, "no healthy managed object is there", is_meant)?;
        mark(draft, &found, true);
        Ok(did("Marks as tainted", found.len(), "object"))
    }
}

fn mark(draft: &mut Draft<'_>, objects: &[ObjectId], is_tainted: bool) {
    let (field, value) = match draft.state.format {
        Format::V3 => ("tainted", Some(if is_tainted { "true" } else { "false" })),
        Format::V4 => ("status", is_tainted.then_some("\"tainted\"")),
    };
    objects.iter().for_each(|object| draft.splices.set_object_field(*object, field, value));
}
