//! Says many moves of instances with few moves of resources and modules.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::tree::{Label, NodeId, Side, Tree};
use crate::address::{Address, Key};
use crate::evidence::plan::Blocks;
use crate::grouping::map_many;

/// From one node to another.
pub type Move = (NodeId, NodeId);

pub struct Widener<'w> {
    pub blocks: &'w Blocks,
    /// The old objects that are moved, for whatever cause.
    pub moving: Counts,
    /// For each node, the leaving objects below it that have no slot.
    pub riders: HashMap<NodeId, Vec<NodeId>>,
    /// The slots that have an object.
    pub filled: Counts,
    /// The module instances that the plan shows to be no longer declared.
    pub undeclared: HashSet<NodeId>,
    /// Engines refuse two blocks with one destination.
    pub claimed: HashSet<NodeId>,
}

#[derive(Clone, Copy, Default)]
struct Votes {
    /// The moves that end within the destination.
    arriving: u32,
    /// Those of them that end at the same place in it.
    exact: u32,
}

/// Each wider move that takes an instance towards its destination, the widest first, and whether it
/// takes it all the way.
fn wider(tree: &Tree<'_>, (from, to): Move) -> Vec<(Move, bool)> {
    let (olds, news) = (tree.path(from), tree.path(to));
    let label = |node: &NodeId| tree[*node].label;
    let common_end =
        olds.iter().rev().zip(news.iter().rev()).take_while(|(a, b)| label(a) == label(b)).count();
    let mut wider = Vec::new();
    for old in (0..olds.len()).step_by(2) {
        let (is_resource, aligned) = (old + 2 == olds.len(), (old + news.len()).checked_sub(olds.len()));
        let in_same_depth =
            Some(old).filter(|new| !is_resource && new + 2 < news.len() && Some(*new) != aligned);
        for new in aligned.into_iter().chain(in_same_depth) {
            let is_exact = |depth: usize| Some(new) == aligned && olds.len() - depth - 1 <= common_end;
            let keeps_key = label(&olds[old + 1]) == label(&news[new + 1]);
            wider.extend(keeps_key.then(|| ((olds[old], news[new]), is_exact(old))));
            // Without a key on either side, an instance is spelled as its collection is.
            let can_be_spelled = !keeps_key || tree.key(olds[old + 1]) != Some(&Key::None);
            wider.extend(
                (can_be_spelled && !is_resource).then(|| ((olds[old + 1], news[new + 1]), is_exact(old + 1))),
            );
        }
    }
    wider.retain(|((from, to), _)| from != to);
    wider
}

/// Moves of instances, with the wider moves that each could be part of.
pub struct Ballot {
    moves: Vec<Move>,
    options: Vec<Vec<(Move, bool)>>,
    votes: HashMap<Move, Votes>,
}

impl Ballot {
    pub fn new(tree: &Tree<'_>, moves: Vec<Move>) -> Self {
        let options = map_many(&moves, |each| Some(wider(tree, *each)));
        let mut votes = HashMap::<Move, Votes>::default();
        for (option, is_exact) in options.iter().flatten() {
            let votes = votes.entry(*option).or_default();
            votes.arriving += 1;
            votes.exact += u32::from(*is_exact);
        }
        Self { moves, options, votes }
    }
}

/// For each node, how many of some instances are at or below it.
pub struct Counts(Vec<u32>);

impl Counts {
    pub fn of(tree: &Tree<'_>, instances: impl Iterator<Item = NodeId>) -> Self {
        let mut counts = vec![0; tree.size()];
        instances.flat_map(|instance| tree.ancestors(instance)).for_each(|node| counts[node.index()] += 1);
        Self(counts)
    }

    fn get(&self, node: NodeId) -> u32 {
        self.0.get(node.index()).copied().unwrap_or(0)
    }
}

fn distinct(moves: impl IntoIterator<Item = Move>) -> Vec<Move> {
    moves.into_iter().collect::<indexmap::IndexSet<_, foldhash::fast::RandomState>>().into_iter().collect()
}

impl Widener<'_> {
    /// Whether the objects that a wider move takes along, although they are to go, get in the way.
    fn riders_collide(&self, tree: &Tree<'_>, (from, to): Move) -> bool {
        let mut places =
            self.riders.get(&from).into_iter().flatten().filter_map(|rider| tree.moved(*rider, from, to));
        places.any(|place| self.filled.get(place) > 0)
    }

    /// Edits are made all at once, so they can swap, but no object may be named twice.
    pub fn edits(&self, tree: &Tree<'_>, Ballot { moves, options, votes }: &Ballot) -> Vec<Move> {
        let widen = |may_displace: bool| {
            let is_valid = |(from, to): Move, votes: &Votes| {
                let is_plain = !tree[to].is_occupied && tree[from].objects(Side::New) == 0;
                let is_whole =
                    votes.exact == tree[from].objects(Side::Old) && (may_displace || !tree[to].is_occupied);
                votes.exact == self.moving.get(from)
                    && (is_whole || (is_plain && !self.riders_collide(tree, (from, to))))
            };
            let valid: HashSet<_> = votes
                .iter()
                .filter(|(option, votes)| is_valid(**option, votes))
                .map(|(option, _)| *option)
                .collect();
            let chosen = options.iter().zip(moves).map(|(options, own)| {
                options
                    .iter()
                    .map(|(option, _)| *option)
                    .find(|option| valid.contains(option))
                    .unwrap_or(*own)
            });
            distinct(chosen)
        };
        let widest = widen(true);
        let is_instance = |(from, _): &Move| {
            tree.key(*from).is_some() && matches!(tree.label(tree[*from].parent), Label::Resource { .. })
        };
        let sources: HashSet<_> =
            widest.iter().filter(|each| !is_instance(each)).map(|(from, _)| *from).collect();
        let has_room =
            |each: &Move| is_instance(each) || !tree[each.1].is_occupied || sources.contains(&each.1);
        if widest.iter().all(has_room) { widest } else { widen(false) }
    }

    /// Engines make the move of a module before the moves within its new address.
    pub fn blocks(
        &mut self,
        tree: &mut Cow<'_, Tree<'_>>,
        mut ballot: Ballot,
        staying: &[NodeId],
    ) -> Vec<Move> {
        let (mut blocks, mut landed) = (Vec::new(), HashSet::default());
        while !ballot.moves.is_empty() {
            let Ballot { moves: pending, options, votes } = ballot;
            let mut below = HashMap::<_, u32>::default();
            let instances = pending.iter().map(|(from, _)| *from).chain(staying.iter().copied());
            instances
                .flat_map(|instance| tree.ancestors(instance).skip(1))
                .for_each(|node| *below.entry(node).or_default() += 1);
            // A move cannot go on from an address that is declared.
            let mut verdicts = HashMap::default();
            for (options, (own, _)) in options.iter().zip(&pending) {
                let is_declared = |(from, to): Move| {
                    tree.moved(*own, from, to).is_some_and(|place| tree[place].objects(Side::New) > 0)
                };
                verdicts.extend(
                    options
                        .iter()
                        .filter(|(option, is_exact)| !is_exact && is_declared(*option))
                        .map(|(option, _)| (*option, false)),
                );
            }
            let mut chosen = Vec::with_capacity(pending.len());
            for (options, own) in options.iter().zip(&pending) {
                let mut is_valid = |option @ (from, to): Move| {
                    *verdicts.entry(option).or_insert_with(|| {
                        votes[&option].exact > 0
                            && votes[&option].arriving == below[&from]
                            && !tree[to].is_occupied
                            && !landed.contains(&to)
                            && self.is_undeclared(tree, from)
                            && !self.riders_collide(tree, option)
                            && self.claimed.insert(to)
                    })
                };
                chosen.push(
                    options.iter().copied().find(|(option, _)| is_valid(*option)).unwrap_or((*own, true)),
                );
            }
            blocks.extend(chosen.iter().map(|(option, _)| *option));
            if chosen.iter().all(|(_, is_exact)| *is_exact) {
                break;
            }
            let mut further = Vec::new();
            for (((from, to), _), (own, destination)) in chosen.iter().zip(pending) {
                let place = tree.to_mut().add_moved(own, *from, *to);
                landed.extend(tree.ancestors(place));
                further.extend((place != destination).then_some((place, destination)));
            }
            for (from, to) in distinct(chosen.into_iter().map(|(option, _)| option)) {
                for rider in self.riders.get(&from).into_iter().flatten() {
                    let place = tree.to_mut().add_moved(*rider, from, to);
                    landed.extend(tree.ancestors(place));
                }
            }
            ballot = Ballot::new(tree, further);
        }
        distinct(blocks)
    }

    /// Engines refuse a block that moves something which is still declared, be it with `count = 0`.
    fn is_undeclared(&self, tree: &Tree<'_>, node: NodeId) -> bool {
        tree[node].objects(Side::New) == 0
            && (tree.ancestors(node).any(|node| self.undeclared.contains(&node))
                || match tree.address(node) {
                    Address::Module(module) => !self.blocks.has_call(&module),
                    other => other.resource().is_some_and(|resource| self.blocks.block(resource).is_none()),
                })
    }
}
