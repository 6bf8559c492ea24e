//! Which stored dependencies lead somewhere.

use foldhash::HashSet;

use crate::address::{Address, Key, ModulePath};
use crate::state::{
    Dependency, DependencyId, Engines, ObjectId, Referent, ResourceId, Spelling, State, StoredKey,
};

/// What exists in a state, as dependencies see it.
pub struct Targets {
    /// By resource block. 0.12 keeps an entry for `count = 0`, which counts.
    blocks: Vec<bool>,
    modules: HashSet<ModulePath>,
}

impl Targets {
    pub fn of(state: &State<'_>) -> Self {
        let mut blocks = vec![false; state.names.resource_ids().len()];
        for entry in &state.entries {
            blocks[state.names.block(entry.resource).index()] = true;
        }
        let mut modules = HashSet::default();
        if state.names.dependencies().any(|dependency| matches!(dependency.referent, Referent::Module(_))) {
            let of_entries = state.entries.iter().map(|entry| state.names[entry.resource].module);
            let known: HashSet<_> =
                of_entries.chain(state.modules.iter().map(|module| module.path)).collect();
            for path in known.into_iter().map(|module| state.names[module].without_keys()) {
                modules.extend((1..=path.0.len()).map(|depth| ModulePath(path.0[..depth].to_vec())));
            }
        }
        Self { blocks, modules }
    }

    /// Whether a well-formed dependency names something that the state lacks.
    pub fn is_dangling(&self, state: &State<'_>, dependency: &Dependency<'_>) -> bool {
        let malformed = dependency.refused_by == Engines::All || dependency.refused_by.include(state.writer);
        !malformed
            && match dependency.referent {
                Referent::Nothing => false,
                Referent::Module(module) => !self.modules.contains(&state.names[module]),
                Referent::Member(block, index) if dependency.spelling != Spelling::Absolute => {
                    members(state, block, index).is_empty()
                }
                Referent::Resource(block) | Referent::Member(block, _) | Referent::Splat(block) => {
                    !self.blocks[block.index()]
                }
            }
    }

    pub fn any_dangling(&self, state: &State<'_>) -> bool {
        state.names.dependencies().any(|dependency| self.is_dangling(state, dependency))
    }
}

/// The objects at an index. Up to 0.11 a count of one leaves index 0 without a key.
pub fn members<'s>(state: &'s State<'_>, resource: ResourceId, index: i64) -> &'s [ObjectId] {
    match state.objects_at(resource, StoredKey::Index(index)) {
        [] if index == 0 => state.objects_at(resource, StoredKey::None),
        objects => objects,
    }
}

/// The absolute address of what a dependency names.
pub fn target_address(state: &State<'_>, dependency: DependencyId) -> Option<Address> {
    Some(match state.names[dependency].referent {
        Referent::Nothing => return None,
        Referent::Module(module) => Address::Module(state.names[module].clone()),
        Referent::Member(block, index) => state.names.address(block).instance(Key::Index(index)).into(),
        Referent::Resource(block) | Referent::Splat(block) => state.names.address(block).into(),
    })
}

/// The dependencies of some objects. Neighbours mostly repeat one list, which is then given once.
pub fn of_all<'s>(
    state: &'s State<'_>,
    objects: impl IntoIterator<Item = ObjectId>,
) -> impl Iterator<Item = DependencyId> {
    let mut previous: &'s [DependencyId] = &[];
    let lists = objects.into_iter().map(|object| state.dependencies(object));
    lists.filter(move |list| std::mem::replace(&mut previous, list) != *list).flatten().copied()
}

/// The resource blocks that a resource depends on.
pub fn blocks_needed_by(state: &State<'_>, resource: ResourceId) -> HashSet<ResourceId> {
    let dependencies = of_all(state, state.instances(resource).iter().copied());
    dependencies.filter_map(|dependency| state.names[dependency].referent.block()).collect()
}
