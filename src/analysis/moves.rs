//! What the configuration's `moved` blocks have yet to do to a state.

use foldhash::{HashMap, HashSet};

use crate::address::{Address, InstanceAddress, ModulePath};
use crate::evidence::Configuration;
use crate::evidence::config::{Declaration, Step};
use crate::grouping::group_by;
use crate::state::{ObjectId, State};

/// One `moved` block, in one instance of its module, with the objects that it concerns.
pub struct Outstanding {
    pub from: Address,
    pub to: Address,
    pub declaration: Declaration,
    /// Whether engines skip it, because its destination is taken.
    pub is_blocked: bool,
    /// Each with the address that the blocks mean for it.
    pub objects: Vec<(ObjectId, InstanceAddress)>,
}

#[derive(Default)]
pub struct Moves {
    pub outstanding: Vec<Outstanding>,
    /// For each object that stays behind, what blocks it.
    blocked: HashMap<ObjectId, usize>,
}

impl Moves {
    pub fn of(state: &State<'_>, configuration: &Configuration) -> Self {
        let has_moves = configuration.has_moves();
        let managed = state.managed().take_while(|_| has_moves).filter(|object| state[*object].is_current());
        let steps =
            managed.map(|object| (object, configuration.steps(&state.address(object)).collect::<Vec<_>>()));
        let moving: Vec<_> = steps.filter(|(_, steps)| !steps.is_empty()).collect();
        if moving.is_empty() {
            return Self::default();
        }
        let taken = Taken::of(state, configuration);
        let decided = moving.iter().filter_map(|(object, steps)| {
            let blocked = steps.iter().find(|step| taken.blocks(step));
            Some((blocked.unwrap_or(&steps[0]), blocked.is_some(), *object, steps.last()?.to.clone()))
        });
        let groups = group_by(decided, |(step, is_blocked, ..)| {
            (std::ptr::from_ref(step.block), &step.within, *is_blocked)
        });
        let mut moves = Self::default();
        for group in groups {
            let (step, is_blocked) = (group[0].0, group[0].1);
            let objects: Vec<_> = group.into_iter().map(|(.., object, to)| (object, to)).collect();
            moves.blocked.extend(
                objects.iter().filter(|_| is_blocked).map(|(object, _)| (*object, moves.outstanding.len())),
            );
            moves.outstanding.push(Outstanding {
                from: step.block.from.within(&step.within),
                to: step.block.to.within(&step.within),
                declaration: step.block.declaration.clone(),
                is_blocked,
                objects,
            });
        }
        moves
    }

    pub fn blocking(&self, object: ObjectId) -> Option<&Outstanding> {
        Some(&self.outstanding[*self.blocked.get(&object)?])
    }
}

/// The places of a state that a move cannot take.
struct Taken<'s> {
    state: &'s State<'s>,
    modules: HashSet<ModulePath>,
}

impl<'s> Taken<'s> {
    fn of(state: &'s State<'s>, configuration: &Configuration) -> Self {
        // Engines first move what is inside a module, and drop a module that this leaves empty.
        let stays = |object: &ObjectId| {
            let address = state.address(*object);
            let first = configuration.steps(&address).next();
            first.is_none_or(|step| {
                matches!(step.block.from, Address::Module(_))
                    || step.to.resource.module == address.resource.module
            })
        };
        Self {
            state,
            modules: state
                .object_ids()
                .filter(stays)
                .map(|object| state.resource_address(object).module)
                .collect(),
        }
    }

    fn blocks(&self, step: &Step<'_>) -> bool {
        match (&step.block.from, &step.block.to) {
            (Address::Module(_), _) => self.modules.contains(&step.to.resource.module),
            (Address::Resource(_), Address::Resource(_)) => self
                .state
                .names
                .find_resource(&step.to.resource)
                .is_some_and(|resource| !self.state.instances(resource).is_empty()),
            _ => !self.state.find(&step.to).is_empty(),
        }
    }
}
