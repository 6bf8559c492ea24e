//! What the pairing found, in terms of addresses.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::causes::{self, Cause, Fork, Kind};
use super::cure::{self, Cure};
use super::matching;
use super::pairs::Pairs;
use super::tree::Side;
use super::turnover::{MemberId, Turnover, unlisted};
use crate::address::{Address, InstanceAddress};
use crate::analysis::natural_keys::NaturalKeys;
use crate::evidence::plan::{Action, Change, Plan};
use crate::grouping::map_many;
use crate::state::{ObjectId, State};

/// One change of the configuration, for which the plan destroys objects that it also creates.
pub struct Refactor {
    pub kind: Kind,
    /// The call or resource as it was, without keys if the change is the same in many module instances.
    pub from: Address,
    pub to: Address,
    /// The other calls and resources that change with it.
    pub others: Vec<Address>,
    /// The objects that the plan destroys, and that the cure keeps.
    pub saved: Vec<ObjectId>,
    /// The objects that really go, and whose addresses others take.
    pub displaced: Vec<ObjectId>,
    /// The objects that are replaced only because they read one of the saved.
    pub knock_on: Vec<ObjectId>,
    /// Old objects and new addresses of which nothing tells which is which.
    pub unsure: Vec<(Vec<ObjectId>, Vec<InstanceAddress>)>,
    pub cure: Cure,
}

#[derive(Default)]
pub struct Pairing {
    pub refactors: Vec<Refactor>,
    /// Which of them explains that an object is destroyed.
    explaining: HashMap<ObjectId, usize>,
    /// The same by the position of each change in the plan.
    explaining_change: Vec<Option<usize>>,
}

impl Pairing {
    /// Leaves out the deletes that are `settled`: asked for, or explained in another way.
    pub fn find(
        state: &State<'_>,
        plan: &Plan,
        keys: &NaturalKeys,
        is_settled: &dyn Fn(&Change) -> bool,
    ) -> Self {
        let has = |test: fn(Action) -> bool| plan.current().any(|change| test(change.action));
        if !has(Action::deletes) || !has(|action| action.creates() || action == Action::Update) {
            return Self::default();
        }
        let objects = map_many(&plan.changes, |change| Some(change.object(state)));
        let unlisted = unlisted(state, &objects);
        let turnover = Turnover::new(state, plan, keys, (&objects, &unlisted), is_settled);
        let (pairs, unsure) = matching::run(&turnover);
        let mut causes = causes::find(&pairs, unsure);
        causes.retain(|cause| olds(cause).any(|old| is_lost(&turnover, old)));
        if causes.is_empty() {
            return Self::default();
        }
        let (mut pairing, cures) = (Self::default(), cure::find(&pairs, &causes));
        for (cause, cure) in causes.iter().zip(cures) {
            pairing.add(&pairs, cause, cure);
        }
        pairing.add_knock_on(&pairs, &causes);
        pairing.explaining_change = objects.iter().map(|object| pairing.explaining((*object)?)).collect();
        pairing
    }

    pub fn explaining_change(&self, position: usize) -> Option<usize> {
        *self.explaining_change.get(position)?
    }

    pub fn explaining(&self, object: ObjectId) -> Option<usize> {
        self.explaining.get(&object).copied()
    }

    fn add(&mut self, pairs: &Pairs<'_>, cause: &Cause, cure: Cure) {
        let (turnover, tree) = (pairs.turnover, &pairs.turnover.tree);
        let objects = |members: &mut dyn Iterator<Item = MemberId>| -> Vec<_> {
            members.filter_map(|member| turnover[member].object).collect()
        };
        let slots = || cause.pairs.iter().map(|pair| pair.slot);
        for object in objects(&mut olds(cause).chain(slots())) {
            self.explaining.entry(object).or_insert(self.refactors.len());
        }
        let forks = cause.pairs.iter().map(|pair| Fork::of(turnover, pair.old, pair.slot).from);
        let collections: IndexSet<_> = forks.map(|node| tree.collection(node)).collect();
        let is_repeated = collections
            .iter()
            .any(|other| *other != cause.from && tree[*other].block == tree[cause.from].block);
        let spelled = |node| tree.address(if is_repeated { tree[node].block } else { node });
        let others = collections.into_iter().filter(|other| tree[*other].block != tree[cause.from].block);
        let others: IndexSet<_> =
            others.map(|other| if is_repeated { tree[other].block } else { other }).collect();
        let unsure = cause.unsure.iter().map(|group| {
            (
                objects(&mut group.olds.iter().copied()),
                group.slots.iter().map(|slot| turnover[*slot].change.address.clone()).collect(),
            )
        });
        self.refactors.push(Refactor {
            kind: cause.kind,
            from: spelled(cause.from),
            to: spelled(cause.to),
            others: others.into_iter().map(|other| tree.address(other)).collect(),
            saved: objects(
                &mut cause.pairs.iter().map(|pair| pair.old).filter(|old| is_lost(turnover, *old)),
            ),
            displaced: objects(&mut slots().filter(|slot| pairs.is_free(*slot, Side::Old))),
            knock_on: Vec::new(),
            unsure: unsure.collect(),
            cure,
        });
    }

    /// Stored dependencies are transitive, so one pass finds the indirect ones too.
    fn add_knock_on(&mut self, pairs: &Pairs<'_>, causes: &[Cause]) {
        let turnover = pairs.turnover;
        let replaced = turnover.those(|member| {
            member.change.action.replaces()
                && member.object.is_some_and(|object| !self.explaining.contains_key(&object))
        });
        let mut by_block = HashMap::default();
        for (index, cause) in causes.iter().enumerate().filter(|_| !replaced.is_empty()) {
            let blocks: HashSet<_> = olds(cause).filter_map(|old| turnover.stored_block(old)).collect();
            blocks.into_iter().for_each(|block| _ = by_block.entry(block).or_insert(index));
        }
        for member in replaced.into_iter().filter(|member| turnover[*member].change.is_knock_on()) {
            let cause = turnover.needed(member).filter_map(|block| by_block.get(&block)).min();
            if let Some((index, object)) = cause.zip(turnover[member].object) {
                self.explaining.insert(object, *index);
                self.refactors[*index].knock_on.push(object);
            }
        }
    }
}

fn olds(cause: &Cause) -> impl Iterator<Item = MemberId> {
    cause
        .pairs
        .iter()
        .map(|pair| pair.old)
        .chain(cause.unsure.iter().flat_map(|group| group.olds.iter().copied()))
}

/// Whether the plan destroys an object that would otherwise stay.
fn is_lost(turnover: &Turnover<'_>, old: MemberId) -> bool {
    turnover[old].is_destroyed() && turnover[old].object.is_some_and(|object| !turnover.state[object].tainted)
}
