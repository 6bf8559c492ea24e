//! Makes dependencies follow what moves, and writes the changed ones.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use crate::address::{Address, Key, ModulePath, ModuleStep, ResourceAddress};
use crate::analysis::dependencies::{members, target_address};
use crate::edit::{Edges, Placement, Splices};
use crate::json::{Kind, Slot, Span, quote};
use crate::state::{DependencyId, ObjectId, Referent, ResourceId, Spelling, State};

/// By the module that moves: the first such move's place among the edits, and its two sides.
type ModuleMoves<'m> = HashMap<&'m [ModuleStep], (usize, &'m ModulePath, &'m ModulePath)>;

pub fn moves(state: &State<'_>, placement: &Placement<'_>, edges: &mut Edges<'_>) {
    let names = &state.names;
    let mut successors = BTreeMap::<ResourceId, BTreeSet<ResourceAddress>>::new();
    for (object, address) in
        placement.affected().filter_map(|object| Some((object, placement.new_address(object)?)))
    {
        successors.entry(state.block(object)).or_default().insert(address.resource.without_keys());
    }
    if successors.is_empty() {
        return;
    }
    for (resource, objects) in state.resources() {
        let stays = || {
            objects
                .iter()
                .any(|object| !placement.is_forgotten(*object) && placement.new_address(*object).is_none())
        };
        if let Some(blocks) = successors.get_mut(&names.block(resource)).filter(|_| stays()) {
            blocks.insert(names.address(names.block(resource)));
        }
    }
    let mut module_moves = ModuleMoves::default();
    for (order, (from, to)) in placement.module_moves().iter().enumerate() {
        module_moves.entry(&from.0).or_insert((order, from, to));
    }
    for object in state.object_ids() {
        let moves = placement.new_address(object).is_some();
        let is_affected = |id: &&DependencyId| {
            moves
                || names[**id]
                    .referent
                    .block()
                    .map_or(!placement.module_moves().is_empty(), |block| successors.contains_key(&block))
        };
        let affected: Vec<_> = state.dependencies(object).iter().filter(is_affected).collect();
        for dependency in affected {
            if let Some(spellings) =
                followed(state, placement, object, *dependency, &successors, &module_moves)
            {
                edges.replace(object, *dependency, spellings);
            }
        }
    }
}

/// The new spellings of a dependency, or None if it stays as it is.
fn followed(
    state: &State<'_>,
    placement: &Placement<'_>,
    object: ObjectId,
    id: DependencyId,
    successors: &BTreeMap<ResourceId, BTreeSet<ResourceAddress>>,
    module_moves: &ModuleMoves<'_>,
) -> Option<Vec<String>> {
    let dependency = &state.names[id];
    let (old_own, own) = (
        state.resource_address(object).without_keys(),
        placement.destination(object)?.address.resource.without_keys(),
    );
    let old = target_address(state, id)?;
    let in_moved_module = |module: &ModulePath| {
        // A dependency has no keys, so it meets only the moves of whole calls.
        let around = (1..=module.0.len()).filter_map(|depth| module_moves.get(&module.0[..depth]));
        let moved = around.min().and_then(|(_, from, to)| module.moved(from, &to.without_keys()));
        moved.unwrap_or_else(|| module.clone())
    };
    let member = match dependency.referent {
        Referent::Member(block, index) => {
            members(state, block, index).first().and_then(|member| placement.destination(*member))
        }
        _ => None,
    };
    let blocks = dependency.referent.block().and_then(|block| successors.get(&block));
    let new: Vec<Address> = match (old.instance(), member, blocks) {
        (_, Some(member), _) => vec![member.address.into()],
        (Some(old), _, Some(blocks)) => {
            blocks.iter().map(|block| block.instance(old.key.clone()).into()).collect()
        }
        (Some(old), ..) => {
            vec![old.resource.in_module(in_moved_module(&old.resource.module)).instance(old.key).into()]
        }
        (None, ..) => vec![Address::Module(in_moved_module(old.module()))],
    };
    let spell = |target: &Address, from: &ResourceAddress| {
        spell(target, from, dependency.spelling, matches!(dependency.referent, Referent::Splat(_)))
    };
    let spellings: Vec<_> = new.iter().filter_map(|target| spell(target, &own)).collect();
    (spellings != Vec::from_iter(spell(&old, &old_own))).then_some(spellings)
}

pub fn write(state: &State<'_>, edges: &Edges<'_>, splices: &mut Splices<'_>) {
    let in_entry = state.format.has_entry_per_instance();
    for (holder, changes) in edges.lists() {
        let record = if in_entry { state[state[holder].entry].span } else { state[holder].span }.start;
        for member in
            state.members(record).iter().filter(|member| member.value.raw(state.text).kind() == Kind::Array)
        {
            let in_this_field = changes
                .iter()
                .filter(|(id, _)| member.is_field(state.text, state.names[**id].spelling.field()));
            let replacements: HashMap<_, _> =
                in_this_field.map(|(id, spellings)| (state.names[*id].json, spellings)).collect();
            if replacements.is_empty() {
                continue;
            }
            let old = member.value.raw(state.text).items();
            let mut present: HashSet<_> =
                old.iter().filter(|item| !replacements.contains_key(*item)).map(|item| item.text()).collect();
            let mut new = Vec::new();
            for item in &old {
                match replacements.get(item) {
                    Some(spellings) => new.extend(
                        spellings
                            .iter()
                            .filter(|text| present.insert(text.as_str().into()))
                            .map(|text| quote(text)),
                    ),
                    None => new.push(splices.lift(Span::of(state.text, item.0))),
                }
            }
            // v4 leaves out an empty list.
            let json = (!new.is_empty() || in_entry).then(|| format!("[{}]", new.join(",")));
            splices.edit(Slot { parent: record, value: member.value.start }, json.as_deref());
        }
    }
}

/// How a resource names a target, if it can. A relative edge reaches into a child module only as
/// a whole, and never out of its own.
fn spell(target: &Address, from: &ResourceAddress, spelling: Spelling, splat: bool) -> Option<String> {
    let (module, instance) = (target.module(), target.instance());
    if spelling == Spelling::Absolute {
        return target.resource().filter(|block| *block != from).map(ToString::to_string);
    }
    if let Some(child) = module.0.strip_prefix(&*from.module.0)?.first() {
        return Some(format!("module.{}", child.name));
    }
    let instance = instance?;
    let local = instance.resource.local();
    Some(match (&instance.key, spelling) {
        _ if splat => format!("{local}.*"),
        (Key::Index(index), Spelling::Dotted(_)) => format!("{local}.{index}"),
        (key, _) => format!("{local}{key}"),
    })
}
