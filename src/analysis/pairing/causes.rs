//! Sorts pairs by the one change of the configuration that brought them about.

use foldhash::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;

use super::groups::Group;
use super::pairs::{Pair, Pairs};
use super::tree::{Label, NodeId, ROOT, Side};
use super::turnover::{MemberId, Turnover};
use super::values::hash;
use crate::address::Key;
use crate::grouping::group_by;

/// More in the root module are one sweep, such as a new naming scheme.
const MOST_SINGLE_RENAMES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Values moved to other indexes of a list.
    Shift,
    /// `for_each` came or went.
    Switch,
    /// `count` came or went.
    Counted,
    KeyRenamed,
    Renamed,
    Retyped,
    Wrapped,
    Unwrapped,
}

pub struct Cause {
    pub kind: Kind,
    /// Where the addresses of its surest pair part: a call or a resource on each side.
    pub from: NodeId,
    pub to: NodeId,
    pub pairs: Vec<Pair>,
    pub unsure: Vec<Group>,
}

/// Where the addresses of an old object and its slot part.
#[derive(Clone, Copy)]
pub struct Fork {
    pub kind: Kind,
    pub from: NodeId,
    pub to: NodeId,
}

impl Fork {
    pub fn of(turnover: &Turnover<'_>, old: MemberId, slot: MemberId) -> Self {
        let tree = &turnover.tree;
        let (olds, news) = (tree.path(turnover[old].node), tree.path(turnover[slot].node));
        let shared = olds.iter().zip(&news).take_while(|(a, b)| a == b).count().min(olds.len() - 1);
        let (from, to) = (olds[shared], news[shared]);
        let is_around = |outer: &[NodeId], inner: NodeId| {
            outer[shared..].iter().skip(2).step_by(2).any(|node| tree[*node].label == tree[inner].label)
        };
        let kind = match (tree.label(from), tree.label(to)) {
            (Label::Key(_), _)
                if tree.is_position(from)
                    && tree.is_position(to)
                    && tree[tree[to].parent].has_key_like(tree.key(to).unwrap_or(&Key::None), Side::Old) =>
            {
                Kind::Shift
            }
            (Label::Key(old), Label::Key(new)) => match (&**old, &**new) {
                (Key::Name(_), Key::Name(_)) => Kind::KeyRenamed,
                (Key::Name(_), _) | (_, Key::Name(_)) => Kind::Switch,
                _ => Kind::Counted,
            },
            (Label::Resource { type_name: old, .. }, Label::Resource { type_name: new, .. })
                if old != new =>
            {
                Kind::Retyped
            }
            (Label::Resource { .. }, Label::Call(_)) => Kind::Wrapped,
            (Label::Call(_), Label::Resource { .. }) => Kind::Unwrapped,
            (Label::Call(_), _) if is_around(&news, from) => Kind::Wrapped,
            (Label::Call(_), _) if is_around(&olds, to) => Kind::Unwrapped,
            _ => Kind::Renamed,
        };
        Self { kind, from, to }
    }

    /// Equal for forks that one edit of the configuration makes.
    fn origin(self, turnover: &Turnover<'_>) -> u64 {
        let tree = &turnover.tree;
        let (from, to) = (tree.collection(self.from), tree.collection(self.to));
        let (module, is_resource) = (tree[from].parent, matches!(tree.label(from), Label::Resource { .. }));
        match self.kind {
            Kind::Wrapped => hash((self.kind, tree[to].block)),
            Kind::Unwrapped => hash((self.kind, tree[from].block)),
            // A module's resources change together, when it is upgraded.
            Kind::Renamed | Kind::Retyped | Kind::Counted | Kind::Switch if is_resource && module != ROOT => {
                hash((self.kind == Kind::Switch, tree[module].block))
            }
            _ => hash((self.kind, tree[from].block, tree[to].block)),
        }
    }

    fn is_rekeying(self, turnover: &Turnover<'_>) -> bool {
        turnover.tree.key(self.from).is_some()
    }
}

pub fn find(pairs: &Pairs<'_>, unsure: Vec<Group>) -> Vec<Cause> {
    let (turnover, tree, sure) = (pairs.turnover, &pairs.turnover.tree, pairs.found.len());
    let ends = pairs
        .found
        .iter()
        .map(|pair| (pair.old, pair.slot))
        .chain(unsure.iter().map(|group| likeliest(turnover, group)));
    let forks: Vec<_> = ends.map(|(old, slot)| Fork::of(turnover, old, slot)).collect();
    let of_olds = pairs
        .found
        .iter()
        .map(|pair| std::slice::from_ref(&pair.old))
        .chain(unsure.iter().map(|group| &*group.olds));
    let mut sets = UnionFind::<usize>::new(forks.len());
    let mut index_of = HashMap::default();
    for (index, olds) in of_olds.enumerate() {
        olds.iter().for_each(|old| _ = sets.union(index, *index_of.entry(*old).or_insert(index)));
    }
    let mut join = |groups: Vec<Vec<usize>>| {
        groups.iter().flat_map(|group| group.windows(2)).for_each(|two| _ = sets.union(two[0], two[1]))
    };
    join(group_by(0..forks.len(), |index| forks[*index].origin(turnover)));

    let is_plain_rename =
        |index: &usize| forks[*index].kind == Kind::Renamed && tree[forks[*index].from].parent == ROOT;
    let renames: Vec<_> = (0..sure).filter(is_plain_rename).collect();
    if renames.iter().map(|index| forks[*index].from).collect::<HashSet<_>>().len() > MOST_SINGLE_RENAMES {
        join(vec![renames]);
    }

    // Collections of one module whose keys change in the very same way follow one list.
    let collections = group_by((0..sure).filter(|index| forks[*index].is_rekeying(turnover)), |index| {
        tree[forks[*index].from].parent
    });
    let same_keys = group_by(collections, |collection| {
        let mut keys: Vec<_> = collection
            .iter()
            .map(|index| hash((tree[forks[*index].from].label, tree[forks[*index].to].label)))
            .collect();
        keys.sort_unstable();
        keys.dedup();
        (
            tree.module_of(forks[collection[0]].from),
            keys,
            list_behind(turnover, tree[forks[collection[0]].from].parent),
        )
    });
    join(
        same_keys
            .into_iter()
            .map(|collections| collections.iter().map(|collection| collection[0]).collect())
            .collect(),
    );

    let is_led_by = |index: usize, leader: &usize| {
        forks[index].is_rekeying(turnover) && forks[index].kind == forks[*leader].kind
    };
    for (index, pair) in pairs.found.iter().enumerate() {
        let leader =
            pair.leader.and_then(|leader| index_of.get(&leader)).filter(|leader| is_led_by(index, leader));
        leader.into_iter().chain(index_of.get(&pair.slot)).for_each(|other| _ = sets.union(index, *other));
    }
    for (index, group) in (sure..).zip(&unsure) {
        let linked = group
            .olds
            .iter()
            .flat_map(|old| pairs.links().of(*old).filter_map(|link| index_of.get(&link.other(*old))));
        linked
            .filter(|other| **other >= sure || is_led_by(index, other))
            .for_each(|other| _ = sets.union(index, *other));
    }

    let causes = group_by(0..forks.len(), |index| sets.find(*index)).into_iter().map(|indexes| {
        let (paired, open) = indexes.split_at(indexes.partition_point(|index| *index < sure));
        let lead = paired.iter().find(|index| turnover[pairs.found[**index].slot].is_created());
        let Fork { kind, from, to } = forks[*lead.unwrap_or(&indexes[0])];
        let [from, to] = [from, to].map(|node| tree.collection(node));
        Cause {
            kind,
            from,
            to,
            pairs: paired.iter().map(|index| pairs.found[*index]).collect(),
            unsure: open.iter().map(|index| unsure[index - sure].clone()).collect(),
        }
    });
    causes.collect()
}

/// Calls are larger things than resources, and belong together only if they read the same names.
fn list_behind(turnover: &Turnover<'_>, collection: NodeId) -> u64 {
    if !matches!(turnover.tree.label(collection), Label::Call(_)) {
        return 0;
    }
    let names = turnover.plan.blocks.repeated_over(turnover.tree.address(collection).module());
    if names.is_empty() { hash(collection) } else { hash(names) }
}

/// An old object and a slot that show what kind of change left a group unsure.
fn likeliest(turnover: &Turnover<'_>, group: &Group) -> (MemberId, MemberId) {
    let old = group.olds[0];
    let others = group.slots.iter().copied().filter(|slot| *slot != old);
    let nearest = others.min_by_key(|slot| {
        (turnover.block(*slot) != turnover.block(old), turnover.module(*slot) != turnover.module(old))
    });
    (old, nearest.unwrap_or(old))
}
