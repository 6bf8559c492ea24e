//! The moves that keep the objects of each cause.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::causes::{Cause, Fork, Kind};
use super::pairs::Pairs;
use super::tree::{NodeId, Side, Tree};
use super::turnover::{MemberId, Turnover};
use super::widening::{Ballot, Counts, Move, Widener};
use crate::address::{Address, InstanceAddress};
use crate::evidence::plan::Reason;
use crate::grouping::{group_by, map_many};
use crate::knowledge::providers;
use crate::state::ObjectId;

#[derive(Default)]
pub struct Cure {
    /// The `moved` blocks. None if blocks cannot say it.
    pub blocks: Option<Vec<(Address, Address)>>,
    /// The objects that must be forgotten, and imported as another type. They go with the blocks.
    pub imports: Vec<(ObjectId, InstanceAddress)>,
    /// The same as edits, which also take what really goes out of the way. None if edits cannot say it.
    pub edits: Option<Vec<(Address, Address)>>,
    /// Whether an edit moves something to where another takes something from.
    pub swaps: bool,
    /// Whether a `moved` block has yet to be applied to one of the objects.
    pub is_pending: bool,
}

/// Works on a copy of the tree, to which it adds the addresses that only the cure uses.
pub fn find(pairs: &Pairs<'_>, causes: &[Cause]) -> Vec<Cure> {
    let (turnover, mut tree) = (pairs.turnover, Cow::Borrowed(&pairs.turnover.tree));
    let mut spares = HashMap::default();
    let leftovers =
        group_by(turnover.ids().filter(|old| pairs.is_leaving(*old)).map(|old| turnover[old].node), |node| {
            tree[*node].parent
        });
    let mut leftovers: HashMap<_, _> =
        leftovers.into_iter().map(|nodes| (tree[nodes[0]].parent, nodes)).collect();
    let set_aside: Vec<_> = causes
        .iter()
        .map(|cause| {
            [
                displaced(pairs, &mut tree, cause, &mut spares),
                left_behind(turnover, &mut tree, cause, &mut leftovers),
            ]
            .concat()
        })
        .collect();
    let mut widener = widener(pairs, &tree, set_aside.iter().flatten());
    let engine = turnover.plan.engine(turnover.state);
    let has_leftovers = blocks_with_leftovers(pairs);
    let cures = causes.iter().zip(&set_aside).map(|(cause, set_aside)| {
        let types = |old: MemberId, slot: MemberId| {
            (turnover[old].change.type_name(), turnover[slot].change.type_name())
        };
        let (movable, retyped): (Vec<_>, Vec<_>) =
            cause.pairs.iter().map(|pair| (pair.old, pair.slot)).partition(|(old, slot)| {
                let (from, to) = types(*old, *slot);
                from == to || providers::moves_across(from, to, engine)
            });
        let moves: Vec<_> =
            movable.iter().map(|(old, slot)| (turnover[*old].node, turnover[*slot].node)).collect();
        let members = || cause.pairs.iter().flat_map(|pair| [pair.old, pair.slot]);
        let pending = || {
            members().filter_map(|member| {
                Some((turnover[member].change.previous.as_ref()?, &turnover[member].change.address))
            })
        };
        let is_plain = cause
            .pairs
            .iter()
            .all(|pair| turnover[pair.old].is_leaving() && !tree[turnover[pair.slot].node].is_occupied);
        // A `removed` block names no key, so it lets go of every object of its resource.
        let forgets_no_other = retyped
            .iter()
            .all(|(old, _)| !has_leftovers[&turnover.block(*old)] && turnover.declared(*old).is_none());
        let keeps_types =
            cause.pairs.iter().all(|pair| types(pair.old, pair.slot).0 == types(pair.old, pair.slot).1);
        // Half a shift would put a member in the place of one that may be meant to stay.
        let can_edit = keeps_types && (is_plain || cause.unsure.is_empty()) && !moves.is_empty();
        let with_others =
            (can_edit && !set_aside.is_empty()).then(|| Ballot::new(&tree, [&moves[..], set_aside].concat()));
        let ballot = Ballot::new(&tree, moves);
        let edits = can_edit.then(|| widener.edits(&tree, with_others.as_ref().unwrap_or(&ballot)));
        // Edits name what the state has, which a pending move within a module does not change for the module.
        let is_pending = pending().next().is_some();
        let is_past_pending = |edits: &Vec<Move>| {
            pending().all(|(from, to)| from.resource.module == to.resource.module)
                && edits.iter().all(|(from, _)| matches!(tree.address(*from), Address::Module(_)))
        };
        let edits = edits.filter(|edits| !is_pending || is_past_pending(edits));
        let staying: Vec<_> = retyped.iter().map(|(old, _)| turnover[*old].node).collect();
        let can_declare = is_plain && forgets_no_other && !cause.pairs.is_empty();
        let blocks = can_declare.then(|| widener.blocks(&mut tree, ballot, &staying));
        let spelled =
            |moves: Vec<Move>| map_many(&moves, |(from, to)| Some((tree.address(*from), tree.address(*to))));
        let imports = retyped
            .iter()
            .filter_map(|(old, slot)| Some((turnover[*old].object?, turnover[*slot].change.address.clone())));
        Cure {
            blocks: blocks.map(spelled),
            imports: imports.collect(),
            edits: edits.map(spelled),
            swaps: !is_plain,
            is_pending,
        }
    });
    cures.collect()
}

/// For each block of which an object changes its type, whether another is left without a slot.
fn blocks_with_leftovers(pairs: &Pairs<'_>) -> HashMap<NodeId, bool> {
    let turnover = pairs.turnover;
    let retyped = pairs
        .found
        .iter()
        .filter(|pair| turnover[pair.old].change.type_name() != turnover[pair.slot].change.type_name());
    let mut blocks: HashMap<_, _> = retyped.map(|pair| (turnover.block(pair.old), false)).collect();
    for old in turnover.ids().filter(|old| pairs.is_free(*old, Side::Old)) {
        blocks.entry(turnover.block(old)).and_modify(|has_other| *has_other = true);
    }
    blocks
}

fn widener<'w, 'm>(
    pairs: &Pairs<'w>,
    tree: &Tree<'_>,
    set_aside: impl Iterator<Item = &'m Move>,
) -> Widener<'w> {
    let turnover: &'w Turnover<'w> = pairs.turnover;
    let mut widener = Widener {
        blocks: &turnover.plan.blocks,
        moving: Counts::of(
            tree,
            pairs.found.iter().map(|pair| turnover[pair.old].node).chain(set_aside.map(|(from, _)| *from)),
        ),
        riders: HashMap::default(),
        filled: Counts::of(tree, pairs.found.iter().map(|pair| turnover[pair.slot].node)),
        undeclared: HashSet::default(),
        claimed: HashSet::default(),
    };
    for old in turnover.those(|member| member.is_leaving()) {
        let node = turnover[old].node;
        if pairs.is_free(old, Side::Old) {
            tree.ancestors(node).for_each(|outer| widener.riders.entry(outer).or_default().push(node));
        }
        let outermost = tree
            .outermost_without(node, Side::New)
            .filter(|outer| tree.key(*outer).is_some() && *outer != node);
        widener.undeclared.extend(outermost.filter(|_| turnover[old].change.reason == Reason::NoModule));
    }
    widener
}

/// Moves for the objects that really go and are in the way, to addresses that the configuration lacks,
/// so that the apply still destroys them.
fn displaced(
    pairs: &Pairs<'_>,
    tree: &mut Cow<'_, Tree<'_>>,
    cause: &Cause,
    spares: &mut HashMap<NodeId, NodeId>,
) -> Vec<Move> {
    let turnover = pairs.turnover;
    let mut moves = Vec::new();
    for pair in cause.pairs.iter().filter(|pair| pairs.is_free(pair.slot, Side::Old)) {
        let (displaced, fork) = (turnover[pair.slot].node, Fork::of(turnover, pair.old, pair.slot));
        let chain = std::iter::successors(Some(pair.old), |old| pairs.partner(*old, Side::New));
        let vacated = chain.last().filter(|first| {
            turnover[*first].is_leaving()
                && turnover[*first].change.type_name() == turnover[pair.slot].change.type_name()
        });
        let key = if tree.key(fork.to).is_some() { fork.to } else { displaced };
        moves.push((
            displaced,
            vacated.map(|first| turnover[first].node).unwrap_or_else(|| {
                let spare = *spares.entry(key).or_insert_with(|| tree.to_mut().add_spare(key));
                tree.to_mut().add_moved(displaced, key, spare)
            }),
        ));
    }
    moves
}

/// Gives what is left of a resource after a switch the new kind of key, so that it has only one kind.
fn left_behind(
    turnover: &Turnover<'_>,
    tree: &mut Cow<'_, Tree<'_>>,
    cause: &Cause,
    leftovers: &mut HashMap<NodeId, Vec<NodeId>>,
) -> Vec<Move> {
    let mut moves = Vec::new();
    for pair in cause.pairs.iter().filter(|_| cause.kind == Kind::Switch) {
        let (resource, slot) = (tree[turnover[pair.old].node].parent, turnover[pair.slot].node);
        let left = (resource == tree[slot].parent).then(|| leftovers.remove(&resource)).flatten();
        moves.extend(left.into_iter().flatten().map(|left| (left, tree.to_mut().add_spare(slot))));
    }
    moves
}
