//! Which real objects a repair stops tracking.

use foldhash::{HashMap, HashSet};

use super::Untracked;
use crate::edit::Placement;
use crate::evidence::Held;
use crate::rules::Subject;
use crate::state::ObjectId;

/// The forgotten managed objects that no other record is proven to track, and none brings back.
pub fn of(subject: &Subject<'_>, placement: &Placement<'_>) -> Vec<Untracked> {
    let state = subject.state;
    let forgotten: Vec<_> = placement
        .affected()
        .filter(|object| placement.is_forgotten(*object) && state.is_managed(*object))
        .collect();
    if forgotten.is_empty() {
        return Vec::new();
    }
    let twins = subject.twins();
    let pairs = twins.with_current.keys().chain(twins.elsewhere.keys()).filter_map(|deposed| {
        twins
            .survivor(state, *deposed)
            .filter(|survivor| survivor.proven)
            .map(|survivor| vec![*deposed, survivor.object])
    });
    let groups =
        pairs.chain(twins.shared.iter().filter(|shared| shared.proven).map(|shared| shared.owners.clone()));
    let tracked: HashSet<_> = groups
        .filter(|group| group.iter().any(|object| !placement.is_forgotten(*object)))
        .flatten()
        .collect();
    let mut kept_at = HashMap::<_, HashSet<_>>::default();
    let mut has_copy = |object: ObjectId| {
        let (resource, key) = (state[object].resource, state[object].key);
        let content = |object: &ObjectId| state.attributes(*object).canonical();
        let kept = kept_at.entry((resource, key)).or_insert_with(|| {
            let at_address = state.objects_at(resource, key).iter();
            at_address.filter(|other| !placement.is_forgotten(**other)).map(content).collect()
        });
        !kept.is_empty() && kept.contains(&content(&object))
    };
    let known_as = |held: Held| (held.address.resource.type_name, held.likeness);
    let returning: HashSet<_> =
        placement.arrivals().iter().map(|(from, object)| known_as(Held::of(from, *object))).collect();
    let returns =
        |object: ObjectId| !returning.is_empty() && returning.contains(&known_as(Held::of(state, object)));

    let lost = forgotten
        .into_iter()
        .filter(|object| !tracked.contains(object) && !has_copy(*object) && !returns(*object));
    lost.map(|object| Untracked { label: state.label(object), id: subject.secrets.id(object) }).collect()
}
