//! Finds the objects that a log names among those of a state and its snapshots.

use std::borrow::Cow;
use std::cell::OnceCell;

use foldhash::HashMap;

use crate::address::InstanceAddress;
use crate::evidence::log::{Doings, LoggedId, Run};
use crate::evidence::{Held, Snapshot};
use crate::knowledge::imports::Importing;
use crate::knowledge::providers;
use crate::state::{ObjectId, State};

pub struct Records<'s> {
    pub state: &'s State<'s>,
    /// Those of the state's lineage.
    pub snapshots: Vec<&'s Snapshot>,
    by_id: OnceCell<HashMap<Cow<'s, str>, Vec<ObjectId>>>,
}

impl<'s> Records<'s> {
    pub fn new(state: &'s State<'s>, snapshots: impl IntoIterator<Item = &'s Snapshot>) -> Self {
        let lineage = &state.header.lineage;
        let own = snapshots.into_iter().filter(|snapshot| lineage.is_none() || snapshot.lineage == *lineage);
        Self { state, snapshots: own.collect(), by_id: OnceCell::new() }
    }

    pub fn with_id(&self, id: &str) -> &[ObjectId] {
        let by_id = self.by_id.get_or_init(|| {
            let mut by_id = HashMap::<_, Vec<_>>::default();
            let identified = self.state.managed().filter_map(|object| Some((self.state.id(object)?, object)));
            identified.for_each(|(id, object)| by_id.entry(id).or_default().push(object));
            by_id
        });
        by_id.get(id).map_or(&[], Vec::as_slice)
    }

    /// The record of an object of a run: at its address, or at the other end of a move.
    pub fn find(&self, run: &Run, address: &InstanceAddress, id: &LoggedId) -> Option<ObjectId> {
        let state = self.state;
        // Many ids are unique only within a parent, so an object that the run knew elsewhere is another.
        let has_moved = |object: &ObjectId| {
            providers::family(state.type_name(*object)) == providers::family(&address.resource.type_name)
                && !run.objects.contains_key(&state.address(*object))
        };
        let moved = || {
            let namesakes = self.with_id(&id.text).iter().copied().take(MOST_NAMESAKES);
            namesakes.filter(|_| !providers::id_is_constant(&id.text)).find(has_moved)
        };
        state.find(address).iter().copied().find(|object| id.names(state, *object)).or_else(moved)
    }

    /// What the snapshots have at an address.
    pub fn earlier(&self, address: &InstanceAddress) -> impl Iterator<Item = &'s Held> {
        self.snapshots.iter().flat_map(|snapshot| snapshot.at(address))
    }

    pub fn once_held(&self, address: &InstanceAddress, id: Option<&LoggedId>) -> bool {
        self.earlier(address).any(|held| id.zip(held.id.as_ref()).is_none_or(|(id, held)| id.matches(held)))
    }

    pub fn current(&self, address: &InstanceAddress) -> Option<ObjectId> {
        self.state.find_object(address, None)
    }

    /// Whether an object may be the one that a run found at its address, and meant to replace.
    pub fn may_precede(&self, object: ObjectId, run: &Run, doings: &Doings) -> bool {
        let state = self.state;
        let is_deleted = |id: &LoggedId| doings.destroyed().any(|named| named.id.as_ref() == Some(id));
        // An object that is there again under a destroyed one's name is a new one.
        let is_stored =
            |id: &LoggedId| id.names(state, object) && !(run.has_saved && (doings.is_lost || is_deleted(id)));
        // The apply of a saved plan refreshes nothing, and so says nothing of an object that it deposes.
        doings.stored_ids().any(is_stored)
            || (run.has_applied
                && !run.has_refreshed
                && !run.has_planned
                && state[object].create_before_destroy)
    }
}

/// Bounds the search when many objects share an id.
const MOST_NAMESAKES: usize = 64;

/// Whether a new object could get this one's id, as it does where that is a name or a hash.
pub fn may_recur(state: &State<'_>, object: ObjectId) -> bool {
    let type_name = state.type_name(object);
    let Some(id) = state.id(object).filter(|id| !providers::id_is_constant(id)) else { return true };
    // Providers' own ids are random digits or hexadecimal, perhaps behind a prefix.
    let last = id.rsplit(['-', '/', ':']).next().unwrap_or_default();
    let is_random = last.len() >= 8 && last.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_argument = || {
        let mut values = state.attributes(object).members().into_iter();
        values.any(|(name, value)| name != "id" && value.as_str().is_some_and(|value| value == id))
    };
    !is_random || providers::lies_on_this_machine(type_name) || is_argument()
}

/// Where arguments name the object, its id is made up anew by each create or import of the same one.
pub fn is_made_up(type_name: &str, id: Option<&str>) -> bool {
    match (Importing::of(type_name), id) {
        (Importing::Spelled(spelling), Some(id)) => {
            spelling.within(id).is_none()
                && spelling.forms.iter().all(|form| form.arguments().all(|name| name != "id"))
        }
        _ => providers::id_is_generated(type_name),
    }
}
