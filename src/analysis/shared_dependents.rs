//! Finds the objects that two states both hold, and that have no globally unique name to show it.
//!
//! An access key has only an id, which alone proves nothing. But if its user is the same remote object in both
//! states, and the key has the same id and the same parent in both, it is one object too.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use super::runs::may_recur;
use crate::knowledge::providers;
use crate::state::{ObjectId, State};

/// What a dependent can refer to its parent by: the id or ARN, and the resource block. Each is a hash.
#[derive(Clone, Copy)]
pub struct ParentKeys([u64; 3]);

/// An object without a globally unique name.
pub struct Dependent {
    address: String,
    /// A hash of its type, its id, and the attributes that name its parents.
    identity: u64,
    /// Comparable with `ParentKeys`. Attribute values come first, since they tell the instance.
    parent_references: Box<[u64]>,
}

fn hash_text(text: &str) -> u64 {
    FixedState::default().hash_one(text)
}

impl ParentKeys {
    pub fn new(state: &State<'_>, object: ObjectId, global_name: &str) -> Self {
        let id = state.id(object);
        let block = FixedState::default().hash_one(state.block(object));
        Self([hash_text(global_name), hash_text(id.as_deref().unwrap_or(global_name)), block])
    }
}

impl Dependent {
    /// Returns `None` for an object that exists only in the state, or that refers to no other.
    pub fn new(
        state: &State<'_>,
        object: ObjectId,
        is_locating: &mut impl FnMut(&str) -> bool,
    ) -> Option<Self> {
        let type_name = state.type_name(object);
        if !providers::lives_in_an_account(type_name) {
            return None;
        }
        let mut locators = Vec::new();
        let mut path_ends = Vec::new();
        for (name, value) in state.attributes(object).members() {
            if let Some(text) = value.as_str().filter(|text| !text.is_empty())
                && name != "region"
                && is_locating(&name)
            {
                locators.push(hash_text(&text));
                // A parent may be stored with its collection, as in `b/BUCKET`.
                path_ends.extend(text.rsplit_once('/').map(|(_, end)| hash_text(end)));
            }
        }
        locators.sort_unstable();
        // An import gives the same object another such id.
        let id = state.id(object).filter(|id| !id.is_empty() && !providers::id_is_generated(type_name));
        if id.is_none() && locators.is_empty() {
            return None;
        }
        let identity = FixedState::default().hash_one((type_name, id, state.region(object), &locators));
        locators.extend(path_ends);
        // A name is unique only within its parent, and a dependency need not be that parent.
        if !state.dependencies(object).is_empty() && !may_recur(state, object) {
            locators.extend(state.needed_blocks(object).map(|block| FixedState::default().hash_one(block)));
        }
        (!locators.is_empty()).then(|| Self {
            address: state.address(object).to_string(),
            identity,
            parent_references: locators.into(),
        })
    }
}

/// One state's part in the search.
pub struct SharingState<'s> {
    /// Equal for a state and its copies.
    pub owner: usize,
    /// Its objects that another state is known to manage too, each with a hash of its global name.
    pub shared_parents: Vec<([u64; 2], ParentKeys)>,
    pub dependents: &'s [Dependent],
}

/// For each state, the addresses of its shared dependents by the global name of their parent. Each address is
/// listed under one parent, so that the commands for all parents can be run one after another.
pub fn find_shared_dependents<'s>(states: &[SharingState<'s>]) -> Vec<HashMap<[u64; 2], Vec<&'s str>>> {
    let mut holders = HashMap::<u64, Vec<(usize, &Dependent)>>::default();
    let mut parents = HashMap::<u64, Vec<[u64; 2]>>::default();
    for (index, state) in states.iter().enumerate().filter(|(_, state)| !state.shared_parents.is_empty()) {
        let mut parent_by_key = HashMap::default();
        for (name, ParentKeys(keys)) in &state.shared_parents {
            for key in keys {
                parent_by_key.entry(key).or_insert(*name);
            }
        }
        for dependent in state.dependents {
            holders.entry(dependent.identity).or_default().push((index, dependent));
            // An import stores no dependencies, so it is enough that one state shows the parent.
            if let Some(parent) = dependent.parent_references.iter().find_map(|key| parent_by_key.get(key)) {
                parents.entry(dependent.identity).or_default().push(*parent);
            }
        }
    }

    let mut parent_names = Vec::new();
    for state in states {
        parent_names.push(state.shared_parents.iter().map(|(name, _)| *name).collect::<HashSet<_>>());
    }
    let mut found = vec![HashMap::<_, Vec<&str>>::default(); states.len()];
    for (identity, mut candidates) in parents {
        candidates.dedup();
        let mut unassigned = holders.remove(&identity).unwrap_or_default();
        for parent in candidates {
            let has_parent = |(index, _): &(usize, &Dependent)| parent_names[*index].contains(&parent);
            let owners: HashSet<_> = unassigned
                .iter()
                .filter(|holder| has_parent(holder))
                .map(|(index, _)| states[*index].owner)
                .collect();
            if owners.len() > 1 {
                for (index, dependent) in unassigned.extract_if(.., |holder| has_parent(holder)) {
                    found[index].entry(parent).or_default().push(&dependent.address);
                }
            }
        }
    }
    for addresses in found.iter_mut().flat_map(HashMap::values_mut) {
        addresses.sort_unstable();
    }
    found
}
