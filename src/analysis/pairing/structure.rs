//! Objects that go where the rest of their module, or of their list, goes.

use foldhash::{HashMap, HashSet};

use super::pairs::{Pair, Pairs};
use super::tree::{LabelId, NodeId, ROOT, Side};
use super::turnover::MemberId;
use super::values::hash;
use crate::address::Key;
use crate::grouping::group_by;

/// The module instances within which some object changes its key, so that equal keys prove nothing.
pub fn rekeyed_modules(pairs: &Pairs<'_>) -> HashSet<NodeId> {
    let (turnover, tree) = (pairs.turnover, &pairs.turnover.tree);
    let mut rekeyed = HashSet::default();
    for pair in &pairs.found {
        let (old, slot) = (turnover[pair.old].node, turnover[pair.slot].node);
        let differing = tree
            .ancestors(old)
            .zip(tree.ancestors(slot))
            .step_by(2)
            .find(|(a, b)| tree[*a].label != tree[*b].label);
        rekeyed.extend(
            differing.into_iter().flat_map(|(key, _)| tree.ancestors(tree[key].parent).chain([ROOT])),
        );
    }
    rekeyed
}

/// Each leaving object to the same place in a module to which its own gives objects.
pub fn with_modules(pairs: &Pairs<'_>, left_out: &HashSet<NodeId>) -> Vec<Pair> {
    let (turnover, tree) = (pairs.turnover, &pairs.turnover.tree);
    let proposals = turnover.ids().filter(|old| pairs.is_leaving(*old)).flat_map(|old| {
        let (node, module) = (turnover[old].node, turnover.module(old));
        let from =
            tree.ancestors(module).chain([ROOT]).find(|module| !pairs.destinations(*module).is_empty());
        let from = from.filter(|from| !left_out.contains(from));
        let places = from.into_iter().flat_map(move |from| {
            pairs.destinations(from).iter().filter_map(move |to| tree.moved(node, from, *to))
        });
        let slots = places.filter_map(|place| turnover.at(place));
        slots
            .filter(move |slot| pairs.is_arriving(*slot) && turnover.fits(old, *slot))
            .map(move |slot| Pair::new(old, slot))
    });
    proposals.collect()
}

/// When a module instance takes another's place, so does all in it, even what the plan keeps.
/// Lists within the `rekeyed` modules are left out.
pub fn with_shifted_modules(pairs: &Pairs<'_>, rekeyed: &HashSet<NodeId>) -> Vec<Pair> {
    let (turnover, tree) = (pairs.turnover, &pairs.turnover.tree);
    let mut shifts = HashMap::default();
    for pair in pairs.found.iter().filter(|pair| pair.changes_places(turnover)) {
        let (old, slot) = (&turnover[pair.old], &turnover[pair.slot]);
        let modules =
            tree.ancestors(turnover.module(pair.old)).zip(tree.ancestors(turnover.module(pair.slot)));
        for (from, to) in modules.step_by(2).take_while(|(from, to)| from != to) {
            // Otherwise one item merely goes from one instance to another.
            let is_whole = (!old.is_leaving() || tree[from].objects(Side::New) == 0)
                && (!slot.is_arriving() || !tree[to].is_occupied);
            if is_whole && pairs.destinations(from) == [to] {
                shifts.entry(from).or_insert((to, pair.old));
            }
        }
    }
    let inside =
        turnover.ids().filter(|old| !shifts.is_empty() && pairs.is_free(*old, Side::Old)).filter_map(|old| {
            let (from, (to, leader)) =
                tree.ancestors(turnover[old].node).find_map(|from| Some((from, shifts.get(&from)?)))?;
            let slot = turnover
                .at(tree.moved(turnover[old].node, from, *to)?)
                .filter(|slot| pairs.is_free(*slot, Side::New))?;
            Some((from, Pair { old, slot, leader: Some(*leader) }))
        });
    let mut proposals = Vec::new();
    for module in group_by(inside, |(from, _)| *from) {
        let is_in_rekeyed_list = |pair: &Pair| {
            rekeyed.contains(&module[0].0)
                && tree.keys(turnover[pair.old].node, Side::Old).len()
                    > tree.keys(module[0].0, Side::Old).len()
        };
        let (fitting, other): (Vec<_>, Vec<_>) = module
            .iter()
            .map(|(_, pair)| *pair)
            .filter(|pair| !is_in_rekeyed_list(pair))
            .partition(|pair| turnover.fits(pair.old, pair.slot));
        // Outside a list, one object may well go over to a module that otherwise stays as it is.
        if !other.is_empty() && !tree.is_position(module[0].0) {
            continue;
        }
        // What is named after its index stays, and so does what it reads.
        let pinned = other.iter().filter(|pair| !turnover[pair.slot].is_created());
        let needed: HashSet<_> = pinned.flat_map(|pair| turnover.needed(pair.old)).collect();
        proposals.extend(
            fitting
                .into_iter()
                .filter(|pair| turnover.stored_block(pair.old).is_none_or(|block| !needed.contains(&block))),
        );
    }
    proposals
}

/// Resources of one module that have as many members, before and after, and are repeated over the same
/// names, follow one list. Their members change keys alike.
pub fn with_their_lists(pairs: &Pairs<'_>) -> Vec<Pair> {
    let (turnover, tree) = (pairs.turnover, &pairs.turnover.tree);
    let mut lists = HashMap::<(NodeId, NodeId), (u64, bool)>::default();
    let mut list_of = |old: MemberId, slot: MemberId| {
        let [from, to] = [old, slot].map(|member| tree[turnover[member].node].parent);
        *lists.entry((from, to)).or_insert_with(|| {
            let names = turnover.declared(slot).map(|block| block.repeated_over()).unwrap_or_default();
            (
                hash((
                    tree[from].parent,
                    tree[to].parent,
                    tree[from].children(Side::Old),
                    tree[to].children(Side::New),
                    &names,
                )),
                !names.is_empty(),
            )
        })
    };
    // By list and old key, a pair that shows the new key, unless two disagree.
    let mut leaders = HashMap::<(u64, LabelId), Option<Pair>>::default();
    let label = |member: MemberId| tree[turnover[member].node].label;
    let rekeyed: HashSet<_> = pairs
        .found
        .iter()
        .filter(|pair| label(pair.old) != label(pair.slot))
        .map(|pair| turnover.module(pair.old))
        .collect();
    for pair in pairs.found.iter().filter(|pair| rekeyed.contains(&turnover.module(pair.old))) {
        let leader = leaders.entry((list_of(pair.old, pair.slot).0, label(pair.old))).or_insert(Some(*pair));
        *leader = leader.filter(|leader| label(leader.slot) == label(pair.slot));
    }
    let mut first_slots = HashMap::default();
    for slot in turnover.ids().filter(|slot| !rekeyed.is_empty() && turnover[*slot].is_slot) {
        first_slots.entry(tree[turnover[slot].node].parent).or_insert(slot);
    }
    let successors = pairs
        .found
        .iter()
        .map(|pair| [pair.old, pair.slot].map(|member| tree[turnover[member].node].parent).into())
        .collect::<HashMap<NodeId, NodeId>>();
    let mut proposals = Vec::new();
    for old in turnover
        .ids()
        .filter(|old| pairs.is_free(*old, Side::Old) && rekeyed.contains(&turnover.module(*old)))
    {
        let (resource, module) = (tree[turnover[old].node].parent, turnover.module(old));
        let moved = pairs.destinations(module).iter().filter_map(|to| tree.moved(resource, module, *to));
        let successor = successors
            .get(&resource)
            .copied()
            .into_iter()
            .chain(moved)
            .chain([resource])
            .find_map(|to| Some((to, *first_slots.get(&to)?)));
        proposals.extend(successor.and_then(|(to, any_slot)| {
            let (list, is_named) = list_of(old, any_slot);
            let leader = (*leaders.get(&(list, label(old)))?)?;
            let slot = turnover
                .at(tree.child(to, label(leader.slot))?)
                .filter(|slot| pairs.is_free(*slot, Side::New))?;
            // Equal lengths alone are no reason to move an object that the plan keeps.
            let is_shown = is_named || (turnover[old].is_destroyed() && turnover[slot].is_created());
            (is_shown && pairs.suits(old, slot)).then_some(Pair { old, slot, leader: Some(leader.old) })
        }));
    }
    proposals
}

/// An insertion pushes the last member to a new index, where its values may not be known yet.
pub fn to_the_end(pairs: &Pairs<'_>) -> Vec<Pair> {
    let (turnover, tree) = (pairs.turnover, &pairs.turnover.tree);
    let pushed = pairs.found.iter().filter(|pair| pairs.is_free(pair.slot, Side::Old)).filter_map(|pair| {
        let (from, to) = (turnover[pair.old].node, turnover[pair.slot].node);
        let (Key::Index(old), Key::Index(new)) = (tree.key(from)?, tree.key(to)?) else { return None };
        let next = Key::Index(new.checked_add(new.checked_sub(*old).filter(|step| *step > 0)?)?);
        let slot =
            turnover.at(tree.member(tree[to].parent, &next)?).filter(|slot| pairs.is_arriving(*slot))?;
        (tree[from].parent == tree[to].parent && turnover.is_alike(pair.slot, slot)).then_some(Pair {
            old: pair.slot,
            slot,
            leader: Some(pair.old),
        })
    });
    pushed.collect()
}
