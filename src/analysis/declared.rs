//! What the configuration says that a state must have.

use std::collections::BTreeSet;

use crate::address::{Mode, ModulePath, ResourceAddress};
use crate::evidence::Configuration;
use crate::evidence::config::{Fate, Repetition};
use crate::state::State;

/// Whether a resource block has an instance, given that `existing` is a module that has one.
pub fn must_exist(configuration: &Configuration, target: &ResourceAddress, existing: &ModulePath) -> bool {
    let shared = target.module.names().zip(existing.names()).take_while(|(a, b)| a == b).count();
    target.mode == Mode::Managed
        && configuration.block(target).found().is_some_and(|block| block.repetition.is_never_empty())
        && configuration
            .calls(&target.module)
            .iter()
            .skip(shared)
            .all(|call| call.repetition.is_never_empty())
}

/// Whether `target` must have instances because `dependent`, which is in the same module, has some: both have the
/// same `count` or `for_each` expression, or `dependent` is repeated over `target` itself.
pub fn is_implied_by(
    configuration: &Configuration,
    target: &ResourceAddress,
    dependent: &ResourceAddress,
) -> bool {
    let get_expression = |resource| configuration.block(resource).found()?.repetition_expression.as_deref();
    let (Some(of_target), Some(of_dependent)) = (get_expression(target), get_expression(dependent)) else {
        return false;
    };
    // With `count = 0` written out, the dependent is about to be destroyed too.
    let is_off = configuration
        .block(target)
        .found()
        .is_some_and(|block| block.repetition == Repetition::Count(Some(0)));
    let name = target.local().to_string();
    target.mode == Mode::Managed
        && !is_off
        && target.module.names().eq(dependent.module.names())
        && (of_dependent == of_target || of_dependent == name || of_dependent == format!("length({name})"))
}

/// Whether a block is declared in a way that can leave it without instances.
pub fn may_be_off(configuration: &Configuration, target: &ResourceAddress, existing: &ModulePath) -> bool {
    let shared = target.module.names().zip(existing.names()).take_while(|(a, b)| a == b).count();
    configuration.block(target).found().is_some_and(|block| !block.repetition.is_never_empty())
        || configuration
            .calls(&target.module)
            .iter()
            .skip(shared)
            .any(|call| !call.repetition.is_never_empty())
}

/// The resources that the state's objects belong to once `moved` blocks are applied.
pub fn after_moves(configuration: &Configuration, state: &State<'_>) -> BTreeSet<ResourceAddress> {
    let resources = state.managed().map(|object| {
        match configuration.fate(&state.address(object), state.writer.opentofu) {
            Fate::Kept(address, _) => address.resource,
            _ => state.resource_address(object),
        }
    });
    resources.collect()
}

/// The blocks that have objects once `moved` blocks are applied.
pub fn blocks_after_moves(configuration: &Configuration, state: &State<'_>) -> BTreeSet<ResourceAddress> {
    after_moves(configuration, state).iter().map(ResourceAddress::without_keys).collect()
}

/// The resources that must exist and that the state lacks.
pub fn missing(configuration: &Configuration, state: &State<'_>) -> BTreeSet<ResourceAddress> {
    let present = after_moves(configuration, state);
    let blocks: BTreeSet<_> = present.iter().map(ResourceAddress::without_keys).collect();
    let in_use: BTreeSet<_> = present.iter().map(|resource| resource.module.clone()).collect();
    let declared = configuration.modules.keys().map(ModulePath::from_names);
    let modules = in_use
        .iter()
        .map(|path| (path.clone(), path.clone()))
        .chain(declared.map(|path| (path, ModulePath::default())));
    let mut missing = BTreeSet::new();
    for (path, existing) in modules {
        let known = if in_use.contains(&path) { &present } else { &blocks };
        let resources =
            configuration.module(&path).found().into_iter().flat_map(|module| module.resources.keys());
        let resources = resources.map(|local| local.in_module(path.clone()));
        missing.extend(
            resources.filter(|resource| {
                !known.contains(resource) && must_exist(configuration, resource, &existing)
            }),
        );
    }
    missing
}
