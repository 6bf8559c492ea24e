//! Edits that give objects other addresses.

use anyhow::{Context, Result, bail, ensure};

use crate::address::{Address, InstanceAddress, Key, ResourceAddress, Selector, Target};
use crate::edit::Draft;
use crate::edit::definition::{Effect, did, edit};
use crate::grouping::group_by;
use crate::state::{ObjectId, State, StoredKey};

edit! {
    /// Close the gaps in a resource's indexes, keeping their order
    Renumber = "renumber" in ADDRESSES { resource: Selector = "RESOURCE" }
}

impl Effect for Renumber {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let state = draft.state;
        let names_one = matches!(self.resource.target, Target::Address(Address::Instance(_)));
        ensure!(!names_one && !self.resource.is_exact(), "name the resource, without a key");
        let mut moved = 0;
        for objects in group_by(draft.select().objects(&self.resource)?, |object| state[*object].resource) {
            let is_kept = |object: &ObjectId| !draft.placement.is_forgotten(*object);
            let all = state.instances(state[objects[0]].resource).iter().copied();
            // An instance without a key stands where index 0 would.
            let counted =
                all.filter(|object| matches!(state[*object].key, StoredKey::None | StoredKey::Index(_)));
            let kept: Vec<_> = counted.filter(is_kept).collect();
            for (member, index) in kept.chunk_by(|a, b| state[*a].key == state[*b].key).zip(0..) {
                if matches!(state[member[0]].key, StoredKey::Index(old) if old != index) {
                    let address = state.resource_address(member[0]).instance(Key::Index(index));
                    for object in member {
                        moved += usize::from(draft.placement.relocate(*object, address.clone())?);
                    }
                }
            }
        }
        ensure!(moved > 0, "its indexes have no gap");
        Ok(did("Renumbers", moved, "object"))
    }
}

edit! {
    /// Rename or re-key an instance, resource or module; dependencies follow
    Move = "move" in ADDRESSES { from: Selector = "FROM", to: Address = "TO" }
}

impl Effect for Move {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let state = draft.state;
        ensure!(self.from.deposed.is_none(), "deposed objects move with their address; leave out #KEY");
        let found = draft.select().objects(&self.from)?;
        let mut moved = 0;
        for (object, address) in self.destinations(state, &found)? {
            let is_meant = found.len() == 1 || !draft.placement.is_forgotten(object);
            // A record may only be spelled anew.
            if is_meant && (self.from.is_record() || address != state.address(object)) {
                moved += usize::from(draft.placement.relocate(object, address)?);
            }
        }
        if let (Target::Address(Address::Module(from)), Address::Module(to)) = (&self.from.target, &self.to) {
            draft.placement.note_module_move(from, to);
        }
        Ok(did("Moves", moved, "object"))
    }

    fn shifts(&self) -> Option<&ResourceAddress> {
        match &self.from.target {
            Target::Address(from)
                if matches!(from.key(), Key::Index(_)) && matches!(self.to.key(), Key::Index(_)) =>
            {
                from.resource()
            }
            _ => None,
        }
    }
}

impl Move {
    fn destinations(
        &self,
        state: &State<'_>,
        found: &[ObjectId],
    ) -> Result<Vec<(ObjectId, InstanceAddress)>> {
        match (&self.from.target, self.to.instance()) {
            (Target::Position(_) | Target::Tag(_), Some(to)) if state.format.has_entry_per_instance() => {
                Ok(state[state[found[0]].entry].objects().map(|object| (object, to.clone())).collect())
            }
            (Target::Position(_) | Target::Tag(_), Some(to)) => Ok(vec![(found[0], to)]),
            (Target::Address(from), to) if from.resource().is_some() == to.is_some() => {
                let moved =
                    found.iter().map(|object| Some((*object, state.address(*object).moved(from, &self.to)?)));
                moved
                    .collect::<Option<_>>()
                    .context("several instances cannot move to one key; give the key on both sides")
            }
            _ => bail!(
                "an instance or resource moves to another, and a module to a module; wildcards do not apply"
            ),
        }
    }
}
