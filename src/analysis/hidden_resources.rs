//! What `state pull` may have hidden. Before 1.17, Terraform silently drops a resource whose provider address is
//! malformed, so pushing the pulled state would erase it.

use std::collections::BTreeSet;

use super::declared;
use super::dependencies::{Targets, of_all, target_address};
use crate::address::{Address, Key, Mode, ModulePath, ModuleStep, ResourceAddress};
use crate::evidence::config::{Call, Declared, Module, Repetition};
use crate::evidence::{Configuration, Plan};
use crate::state::State;

/// A configuration with more module instances is not enumerated.
const MAX_MODULE_INSTANCES: usize = 100_000;

/// Describes each resource that the stored state may have although it is missing from `state`. A resource that is
/// neither declared nor a dependency cannot be detected.
pub fn find_candidates(
    state: &State<'_>,
    configuration: &Configuration,
    plan: Option<&Plan>,
) -> BTreeSet<String> {
    let stored: BTreeSet<_> = state.entries.iter().map(|entry| state.names.address(entry.resource)).collect();
    let mut candidates = find_undeclared_dependencies(state, configuration);
    candidates.extend(find_former_addresses(state, configuration, &stored));

    let mut present = declared::after_moves(configuration, state);
    present.extend(stored);
    // A plan starts from the same pull, and creates each declared resource that is missing from it.
    if let Some(plan) = plan.filter(|plan| plan.covers_configuration()) {
        for change in plan.current().filter(|change| change.action.creates() || change.imports) {
            if !present.contains(&change.address.resource) && change.object(state).is_none() {
                candidates.insert(change.address.resource.to_string());
            }
        }
    } else {
        candidates.extend(find_declared(configuration, &present));
    }
    candidates
}

fn find_undeclared_dependencies(state: &State<'_>, configuration: &Configuration) -> BTreeSet<String> {
    let targets = Targets::of(state);
    let mut candidates = BTreeSet::new();
    for dependency in of_all(state, state.object_ids()) {
        if targets.is_dangling(state, &state.names[dependency])
            && let Some(target) = target_address(state, dependency)
            && let Some(resource) = target.resource().filter(|resource| resource.mode == Mode::Managed)
            && matches!(configuration.block(resource), Declared::No)
        {
            candidates.insert(resource.to_string());
        }
    }
    candidates
}

/// The sources of `moved` and `removed` blocks, where the pull does not show that the block has been applied.
fn find_former_addresses(
    state: &State<'_>,
    configuration: &Configuration,
    stored: &BTreeSet<ResourceAddress>,
) -> BTreeSet<String> {
    let mut paths = BTreeSet::from([ModulePath::default()]);
    let mut blocks = BTreeSet::new();
    for resource in stored {
        blocks.insert(Address::from(resource.without_keys()));
        for depth in 1..=resource.module.0.len() {
            let path = ModulePath(resource.module.0[..depth].to_vec());
            blocks.insert(Address::Module(path.without_keys()));
            paths.insert(path);
        }
    }
    let mut candidates = BTreeSet::new();
    for path in paths {
        let Some(module) = configuration.module(&path).found() else { continue };
        for (from, destroys) in &module.removals {
            let from = from.within(&path);
            if *destroys != Some(false) && !blocks.contains(&from.without_keys()) {
                candidates.insert(from.to_string());
            }
        }
        // One stored instance of the target does not account for another that a block moves there.
        for moved in module.moves.list_final() {
            if let Address::Instance(to) = moved.to.within(&path)
                && let Some(from) = moved.from.within(&path).resource()
                && !stored.contains(from)
                && state.find(&to).is_empty()
            {
                candidates.insert(from.to_string());
            }
        }
    }
    candidates
}

fn find_declared(configuration: &Configuration, present: &BTreeSet<ResourceAddress>) -> BTreeSet<String> {
    let mut candidates = BTreeSet::new();
    let mut pending = vec![ModulePath::default()];
    let mut instance_count = 0;
    while let Some(path) = pending.pop() {
        let Some(module) = configuration.module(&path).found().filter(|module| module.unread.is_empty())
        else {
            let name = if path.is_root() { "the root module".to_owned() } else { path.to_string() };
            candidates.insert(format!("a resource in the unread part of {name}"));
            continue;
        };
        for (local, block) in module.resources.iter().filter(|(local, _)| local.mode == Mode::Managed) {
            let has_no_keys = module.keys(&block.for_each, |_| None).is_some_and(|keys| keys.is_empty());
            let has_no_instances = block.repetition == Repetition::Count(Some(0)) || has_no_keys;
            let address = local.in_module(path.clone());
            if !has_no_instances && !present.contains(&address) {
                candidates.insert(address.to_string());
            }
        }
        for (call_name, call) in &module.calls {
            let join = |key| path.join(&[ModuleStep { name: call_name.clone(), key }]);
            match list_instance_keys(module, call) {
                Some(keys) if instance_count + keys.len() <= MAX_MODULE_INSTANCES => {
                    instance_count += keys.len();
                    pending.extend(keys.into_iter().map(join));
                }
                // The pull does not show a module instance whose resources are all hidden.
                _ => _ = candidates.insert(format!("another instance of {}", join(Key::None))),
            }
        }
    }
    candidates
}

/// Returns `None` unless the configuration has the keys as literals.
fn list_instance_keys(module: &Module, call: &Call) -> Option<Vec<Key>> {
    match call.repetition {
        Repetition::Single | Repetition::Optional => Some(vec![Key::None]),
        Repetition::Count(count) => {
            let count = count.filter(|count| *count <= MAX_MODULE_INSTANCES as i64)?;
            Some((0..count).map(Key::Index).collect())
        }
        Repetition::ForEach => {
            Some(module.keys(&call.for_each, |_| None)?.into_iter().map(Key::Name).collect())
        }
    }
}
