//! A module's `moved` blocks.

use foldhash::HashMap;

use super::Declaration;
use crate::address::{Address, InstanceAddress, ModulePath};

#[derive(Debug)]
pub struct Moved {
    pub from: Address,
    pub to: Address,
    pub declaration: Declaration,
}

/// By what they move. Engines refuse two blocks that move one thing.
#[derive(Debug, Default)]
pub struct Moves(HashMap<Address, Moved>);

impl Moves {
    pub(super) fn add(&mut self, moved: Moved) {
        self.0.insert(moved.from.clone(), moved);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The blocks whose target no other block moves on.
    pub fn list_final(&self) -> impl Iterator<Item = &Moved> {
        self.0.values().filter(|moved| !self.0.contains_key(&moved.to))
    }

    /// The block that moves an instance first, which is the narrowest, and where to.
    pub(super) fn first_for(&self, instance: &InstanceAddress) -> Option<(&Moved, InstanceAddress)> {
        let path = &instance.resource.module;
        let modules = (0..path.0.len()).rev().flat_map(|depth| {
            [ModulePath(path.0[..=depth].to_vec()), path.call_at(depth)].map(Address::Module)
        });
        let own = [Address::Instance(instance.clone()), Address::Resource(instance.resource.clone())];
        own.into_iter().chain(modules).find_map(|from| {
            let moved = self.0.get(&from)?;
            Some((moved, instance.moved(&moved.from, &moved.to).filter(|to| to != instance)?))
        })
    }
}
