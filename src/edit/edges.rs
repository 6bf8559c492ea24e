//! The changes to dependencies.

use std::collections::BTreeMap;

use crate::state::{DependencyId, ObjectId, State};

/// The spellings, which may be none, that replace each changed dependency of one list.
pub type Replacements = BTreeMap<DependencyId, Vec<String>>;

pub struct Edges<'e> {
    state: &'e State<'e>,
    /// By the object that has the list or, where the entry has it, by that entry's first.
    lists: BTreeMap<ObjectId, Replacements>,
}

impl<'e> Edges<'e> {
    pub(super) fn new(state: &'e State<'e>) -> Self {
        Self { state, lists: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    /// Whether this is news. The first word on a dependency stands.
    pub fn replace(&mut self, object: ObjectId, dependency: DependencyId, spellings: Vec<String>) -> bool {
        let first = self.state[self.state[object].entry].objects().next();
        let holder = first.filter(|_| self.state.format.has_entry_per_instance()).unwrap_or(object);
        let list = self.lists.entry(holder).or_default();
        !list.contains_key(&dependency) && list.insert(dependency, spellings).is_none()
    }

    pub fn lists(&self) -> impl Iterator<Item = (ObjectId, &Replacements)> {
        self.lists.iter().map(|(holder, replacements)| (*holder, replacements))
    }
}
