//! Which objects of a snapshot a state still tracks, at their address or at another.

use foldhash::{HashMap, HashSet};

use crate::evidence::{Held, Snapshot};
use crate::state::{ObjectId, State};

pub struct Tracker {
    /// By type and likeness, the objects that the snapshot does not hold in the same place. One that
    /// it does hold there was a neighbour of its other objects, and so is none of them.
    newcomers: HashMap<(String, String), Vec<ObjectId>>,
}

impl Tracker {
    pub fn new(state: &State<'_>, snapshot: &Snapshot) -> Self {
        let mut newcomers = HashMap::<_, Vec<_>>::default();
        for (object, held) in state.managed().map(|object| (object, Held::of(state, object))) {
            if !snapshot.holds(&held) {
                newcomers.entry((held.address.resource.type_name, held.likeness)).or_default().push(object);
            }
        }
        Self { newcomers }
    }

    /// The records in other places that may be of this object.
    pub fn candidates(&self, held: &Held) -> &[ObjectId] {
        let key = (held.address.resource.type_name.clone(), held.likeness.clone());
        self.newcomers.get(&key).map_or(&[], Vec::as_slice)
    }
}

/// The objects of a snapshot that the state has nowhere.
pub fn lacking<'s>(state: &State<'_>, snapshot: &'s Snapshot) -> Vec<&'s Held> {
    let is_in_place = |held: &Held| {
        state.find(&held.address).iter().any(|object| state.id(*object).as_deref() == held.id.as_deref())
    };
    let mut astray: Vec<_> = snapshot.objects.iter().filter(|held| !is_in_place(held)).collect();
    if !astray.is_empty() {
        let tracker = Tracker::new(state, snapshot);
        astray.retain(|held| tracker.candidates(held).is_empty());
    }
    astray
}

/// The objects of a state that a snapshot has nowhere.
pub fn newcomers(state: &State<'_>, snapshot: &Snapshot) -> Vec<ObjectId> {
    let known: HashSet<_> =
        snapshot.objects.iter().map(|held| (&*held.address.resource.type_name, &*held.likeness)).collect();
    let is_new = |object: &ObjectId| {
        let held = Held::of(state, *object);
        !snapshot.holds(&held) && !known.contains(&(state.type_name(*object), &held.likeness))
    };
    state.managed().filter(is_new).collect()
}

pub fn held_by(state: &State<'_>) -> Vec<Held> {
    state.managed().map(|object| Held::of(state, object)).collect()
}

/// Tells whether an object of the snapshot is among `others`, in its place or as a newcomer in another. Unlike
/// [`lacking`], it does not take an object for its namesake in another account.
pub fn is_among(snapshot: &Snapshot, others: &[Held]) -> impl Fn(&Held) -> bool + use<> {
    let own: HashSet<_> = snapshot.objects.iter().map(Held::trace).collect();
    let in_place: HashSet<_> = others.iter().map(Held::trace).collect();
    // One newcomer cannot stand for two objects that are alike.
    let mut surplus = HashMap::<u64, isize>::default();
    let newcomers = others.iter().filter(|held| !own.contains(&held.trace())).map(|held| (held, 1));
    let astray =
        snapshot.objects.iter().filter(|held| !in_place.contains(&held.trace())).map(|held| (held, -1));
    newcomers.chain(astray).for_each(|(held, change)| *surplus.entry(held.identity).or_default() += change);
    move |held| {
        in_place.contains(&held.trace()) || surplus.get(&held.identity).is_some_and(|surplus| *surplus >= 0)
    }
}
