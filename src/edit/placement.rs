//! Where the edits put each object.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use foldhash::HashSet;

use crate::address::{InstanceAddress, Key, Mode, ModulePath};
use crate::state::{EntryId, Format, ObjectId, State};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub address: InstanceAddress,
    /// None for the current object.
    pub deposed: Option<String>,
}

pub struct Placement<'p> {
    state: &'p State<'p>,
    fates: BTreeMap<ObjectId, Fate>,
    /// Objects copied from snapshots.
    arrivals: Vec<(&'p State<'p>, ObjectId)>,
    /// The places that moved and copied objects take; filled when the first is copied.
    taken: HashSet<Place>,
    module_moves: Vec<(ModulePath, ModulePath)>,
}

#[derive(Default)]
struct Fate {
    forgotten: bool,
    address: Option<InstanceAddress>,
    rank: Rank,
    merged_into: Option<EntryId>,
}

#[derive(Default, PartialEq, Eq)]
enum Rank {
    #[default]
    AsItWas,
    Promoted,
    /// With its new key.
    Deposed(String),
}

impl Place {
    pub fn of(state: &State<'_>, object: ObjectId) -> Self {
        Self { address: state.address(object), deposed: state.deposed_key(object).map(str::to_owned) }
    }

    /// The address, with `#KEY` for a deposed object.
    pub fn label(&self) -> String {
        self.deposed
            .as_ref()
            .map_or_else(|| self.address.to_string(), |key| format!("{}#{key}", self.address))
    }
}

impl<'p> Placement<'p> {
    pub(super) fn new(state: &'p State<'p>) -> Self {
        Self {
            state,
            fates: BTreeMap::new(),
            arrivals: Vec::new(),
            taken: HashSet::default(),
            module_moves: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.fates.is_empty() && self.arrivals.is_empty()
    }

    /// The objects that are forgotten, moved, promoted, deposed or merged, in file order.
    pub fn affected(&self) -> impl Iterator<Item = ObjectId> {
        self.fates.keys().copied()
    }

    pub fn affected_entries(&self) -> BTreeSet<EntryId> {
        self.affected().map(|object| self.state[object].entry).collect()
    }

    pub fn arrivals(&self) -> &[(&'p State<'p>, ObjectId)] {
        &self.arrivals
    }

    pub fn module_moves(&self) -> &[(ModulePath, ModulePath)] {
        &self.module_moves
    }

    pub fn is_forgotten(&self, object: ObjectId) -> bool {
        self.fates.get(&object).is_some_and(|fate| fate.forgotten)
    }

    pub fn is_merged(&self, object: ObjectId) -> bool {
        self.fates.get(&object).is_some_and(|fate| fate.merged_into.is_some() && !fate.forgotten)
    }

    pub fn new_address(&self, object: ObjectId) -> Option<&InstanceAddress> {
        self.fates.get(&object).filter(|fate| !fate.forgotten)?.address.as_ref()
    }

    /// Where an object ends up, unless it is forgotten.
    pub fn destination(&self, object: ObjectId) -> Option<Place> {
        let place = Place::of(self.state, object);
        let Some(fate) = self.fates.get(&object) else { return Some(place) };
        let deposed = match &fate.rank {
            Rank::AsItWas => place.deposed,
            Rank::Promoted => None,
            Rank::Deposed(key) => Some(key.clone()),
        };
        (!fate.forgotten).then(|| Place { address: fate.address.clone().unwrap_or(place.address), deposed })
    }

    /// The objects that are at an address now and stay there.
    pub fn staying_at(&self, address: &InstanceAddress) -> impl Iterator<Item = ObjectId> {
        let stays = |object: &ObjectId| {
            self.state[*object].well_formed
                && !self.is_forgotten(*object)
                && self.new_address(*object).is_none()
        };
        self.state.find(address).iter().copied().filter(stays)
    }

    pub fn ensure_room(&self) -> Result<()> {
        let mut taken = HashSet::default();
        for object in self.affected().filter(|object| self.new_address(*object).is_some()) {
            let Some(place) = self.destination(object) else { continue };
            let collides = |other| {
                self.state.format.has_entry_per_instance()
                    || self.destination(other).is_some_and(|other| other.deposed == place.deposed)
            };
            if self.staying_at(&place.address).any(collides) || !taken.insert(place.clone()) {
                bail!(
                    "cannot move {} to {}: another object is or would be there",
                    self.state.label(object),
                    place.address
                );
            }
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, object: ObjectId) -> Result<()> {
        let fate = self.fates.entry(object).or_default();
        ensure!(
            fate.address.is_none() && fate.rank != Rank::Promoted,
            "another edit moves or promotes {}",
            self.state.label(object)
        );
        fate.forgotten = true;
        Ok(())
    }

    /// Makes an object current, and deposes the current one under `free_key`.
    pub(super) fn promote(&mut self, object: ObjectId, free_key: String) -> Result<()> {
        let state = self.state;
        let is_promoted = |sibling| self.fates.get(sibling).is_some_and(|fate| fate.rank == Rank::Promoted);
        ensure!(
            !state.objects_at(state[object].resource, state[object].key).iter().any(is_promoted),
            "only one object at {} can be current; name it as ADDRESS#KEY",
            state.address(object)
        );
        ensure!(!self.is_forgotten(object), "another edit forgets it");
        self.fates.entry(object).or_default().rank = Rank::Promoted;
        if let Some(current) = state.current(object) {
            self.fates.entry(current).or_default().rank = Rank::Deposed(free_key);
        }
        Ok(())
    }

    /// Whether this is news: the same move may be asked for twice.
    pub(super) fn relocate(&mut self, object: ObjectId, address: InstanceAddress) -> Result<bool> {
        let state = self.state;
        let (old, new) = (state.resource_address(object), &address.resource);
        ensure!(new.mode != Mode::Ephemeral, "ephemeral resources are never stored");
        ensure!(
            !state[object].well_formed || (old.mode, &old.type_name) == (new.mode, &new.type_name),
            "a move cannot change the type, or turn a resource into a data source or back",
        );
        ensure!(
            state.format == Format::V3 || new.has_valid_names(),
            "{new} has a name that is no valid identifier"
        );
        ensure!(!matches!(address.key, Key::Index(..0)), "an index cannot be negative");
        let fate = self.fates.entry(object).or_default();
        ensure!(
            !fate.forgotten && fate.address.as_ref().is_none_or(|other| *other == address),
            "another edit forgets or moves {}",
            state.label(object)
        );
        Ok(fate.address.replace(address).is_none())
    }

    pub(super) fn note_module_move(&mut self, from: &ModulePath, to: &ModulePath) {
        self.module_moves.push((from.clone(), to.clone()));
    }

    pub(super) fn merge(&mut self, object: ObjectId, into: EntryId) {
        self.fates.entry(object).or_default().merged_into = Some(into);
    }

    /// Whether no object will be in this place. To be asked only once all moves are made.
    pub(super) fn is_free(&mut self, place: &Place) -> bool {
        if self.taken.is_empty() {
            self.taken = self.affected().filter_map(|object| self.destination(object)).collect();
        }
        !self.taken.contains(place)
            && !self.staying_at(&place.address).any(|ours| self.destination(ours).as_ref() == Some(place))
    }

    pub(super) fn copy_in(&mut self, from: &'p State<'p>, object: ObjectId) {
        self.taken.insert(Place::of(from, object));
        self.arrivals.push((from, object));
    }
}
