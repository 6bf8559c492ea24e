//! What the configuration calls for and the state lacks, looked for in its earlier copies.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{declared, tracking};
use crate::address::{InstanceAddress, Key, ResourceAddress};
use crate::evidence::config::Repetition;
use crate::evidence::{Configuration, Held, Plan, Snapshot};
use crate::state::State;

/// What the next apply would create, as far as that can be told.
pub struct Awaited {
    resources: BTreeSet<ResourceAddress>,
    instances: HashSet<InstanceAddress>,
}

pub struct Search {
    awaited: Awaited,
    present: Vec<Held>,
    found: HashSet<InstanceAddress>,
}

impl Awaited {
    /// A plan knows the keys of `for_each` too, and what is about to be imported or moved.
    pub fn of(state: &State<'_>, configuration: &Configuration, plan: Option<&Plan>) -> Self {
        if let Some(plan) = plan {
            let created = plan.creates().map(|change| change.address.clone());
            return Self {
                resources: BTreeSet::new(),
                instances: created.filter(|address| state.find(address).is_empty()).collect(),
            };
        }
        let mut instances = HashSet::default();
        for (resource, objects) in state.resources() {
            let address = state.names.address(resource);
            let Some(Repetition::Count(count)) =
                configuration.block(&address).found().map(|block| block.repetition)
            else {
                continue;
            };
            let indexes: BTreeSet<_> = objects
                .iter()
                .filter_map(|object| match state.key(*object) {
                    Key::Index(index) => Some(index),
                    _ => None,
                })
                .collect();
            // A gap is within the count, whatever that is. The bound keeps an absurd index from costing time.
            let end = count.or(indexes.last().copied()).unwrap_or(0).min(indexes.len() as i64 + 1000);
            let lacking = (0..end).filter(|index| !indexes.contains(index));
            instances.extend(lacking.map(|index| address.instance(Key::Index(index))));
        }
        Self { resources: declared::missing(configuration, state), instances }
    }

    fn has(&self, address: &InstanceAddress) -> bool {
        self.instances.contains(address)
            || self.resources.contains(&address.resource)
            || self.resources.contains(&address.resource.without_keys())
    }
}

impl Search {
    /// None if nothing is awaited.
    pub fn new(state: &State<'_>, awaited: Awaited) -> Option<Self> {
        let is_needed = !awaited.resources.is_empty() || !awaited.instances.is_empty();
        is_needed.then(|| Self { awaited, present: tracking::held_by(state), found: HashSet::default() })
    }

    /// To be given the newest copy first. It comes back with the awaited objects that it is the last to hold.
    pub fn last_held_by(&mut self, mut snapshot: Snapshot) -> Option<Snapshot> {
        let is_present = tracking::is_among(&snapshot, &self.present);
        snapshot.objects.retain(|held| {
            held.deposed.is_none()
                && self.awaited.has(&held.address)
                && self.found.insert(held.address.clone())
                && !is_present(held)
        });
        (!snapshot.objects.is_empty()).then_some(snapshot)
    }
}
