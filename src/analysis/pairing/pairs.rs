//! The pairs found so far.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::groups::Group;
use super::links::Links;
use super::tree::{NodeId, ROOT, Side};
use super::turnover::{MemberId, Turnover};
use super::values::hash;
use crate::knowledge::providers;

/// An old object, and the slot that is meant for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    pub old: MemberId,
    pub slot: MemberId,
    /// The old object of the pair that this one follows.
    pub leader: Option<MemberId>,
}

pub struct Pairs<'t> {
    pub turnover: &'t Turnover<'t>,
    /// In the order in which they were found, and so the surest first.
    pub found: Vec<Pair>,
    /// For each side and member, the other end of its pair.
    partners: [Vec<Option<MemberId>>; 2],
    /// The module instances to which objects go from each one.
    destinations: HashMap<NodeId, Vec<NodeId>>,
    links: OnceCell<Links>,
}

/// An object of a module that splits into more says nothing of where the rest goes.
const MOST_DESTINATIONS: usize = 8;

impl Pair {
    pub fn new(old: MemberId, slot: MemberId) -> Self {
        Self { old, slot, leader: None }
    }

    /// Whether the object goes to a resource of its own name, while the old address or the new one stays.
    pub fn changes_places(self, turnover: &Turnover<'_>) -> bool {
        turnover.name(self.old) == turnover.name(self.slot)
            && !(turnover[self.old].is_leaving() && turnover[self.slot].is_arriving())
    }

    /// Whether it takes another position in a list, be that renamed too.
    pub fn is_shift(self, turnover: &Turnover<'_>) -> bool {
        let tree = &turnover.tree;
        let mut keys =
            tree.ancestors(turnover[self.old].node).zip(tree.ancestors(turnover[self.slot].node)).step_by(2);
        (self.changes_places(turnover) && turnover.block(self.old) == turnover.block(self.slot))
            || keys.any(|(from, to)| {
                tree[from].label != tree[to].label && tree.is_position(from) && tree.is_position(to)
            })
    }
}

impl<'t> Pairs<'t> {
    pub fn new(turnover: &'t Turnover<'t>) -> Self {
        let partners = [Side::Old, Side::New].map(|_| vec![None; turnover.ids().len()]);
        Self {
            turnover,
            found: Vec::new(),
            partners,
            destinations: HashMap::default(),
            links: OnceCell::new(),
        }
    }

    pub fn links(&self) -> &Links {
        self.links.get_or_init(|| Links::find(self.turnover))
    }

    /// The attributes in which an old object holds a value of another.
    fn borrowing(&self, old: MemberId) -> Vec<u64> {
        if self.turnover.needed(old).next().is_none() {
            return Vec::new();
        }
        let type_name = self.turnover[old].change.type_name();
        let held = self.links().of(old).filter(|link| link.holder == old).flat_map(|link| &link.attributes);
        held.map(|attribute| hash(providers::attribute_in_family(type_name, attribute))).collect()
    }

    /// Whether it has a name that is not made from another object's id.
    pub fn has_own_name(&self, old: MemberId) -> bool {
        let values = self.turnover.before(old);
        values.is_named() && {
            let borrowing = self.borrowing(old);
            values.names().any(|name| !borrowing.contains(&name.attribute))
        }
    }

    /// Whether a follower can take a slot. If it is to be replaced anyway, what it holds may differ.
    pub fn suits(&self, old: MemberId, slot: MemberId) -> bool {
        let turnover = self.turnover;
        let is_lost_anyway = turnover[old].is_destroyed() && turnover[slot].is_created();
        turnover.fits(old, slot) || (is_lost_anyway && turnover.fits_except(old, slot, &self.borrowing(old)))
    }

    pub fn partner(&self, member: MemberId, side: Side) -> Option<MemberId> {
        self.partners[side as usize][member.0]
    }

    /// Whether a member has that side, and it is in no pair yet.
    pub fn is_free(&self, member: MemberId, side: Side) -> bool {
        let own = &self.turnover[member];
        self.partner(member, side).is_none()
            && if side == Side::Old { own.object.is_some() } else { own.is_slot }
    }

    pub fn is_leaving(&self, member: MemberId) -> bool {
        self.turnover[member].is_leaving() && self.is_free(member, Side::Old)
    }

    pub fn is_arriving(&self, member: MemberId) -> bool {
        self.turnover[member].is_arriving() && self.is_free(member, Side::New)
    }

    pub fn destinations(&self, module: NodeId) -> &[NodeId] {
        self.destinations.get(&module).filter(|all| all.len() <= MOST_DESTINATIONS).map_or(&[], Vec::as_slice)
    }

    /// Takes out of each group what is paired.
    pub fn prune(&self, groups: &mut Vec<Group>) {
        groups.retain_mut(|group| {
            group.olds.retain(|old| self.is_free(*old, Side::Old));
            group.slots.retain(|slot| self.is_free(*slot, Side::New));
            group.has_both_sides()
        });
    }

    /// Takes those proposals that have no rival on either side, and says whether there were any.
    pub fn accept(&mut self, mut proposals: Vec<Pair>) -> bool {
        proposals.retain(|pair| {
            pair.old != pair.slot && self.is_free(pair.old, Side::Old) && self.is_free(pair.slot, Side::New)
        });
        proposals.sort_by_key(|pair| pair.old);
        let by_old = proposals.chunk_by(|a, b| a.old == b.old);
        let mut agreed: Vec<_> = by_old
            .filter(|rivals| rivals.iter().all(|rival| rival.slot == rivals[0].slot))
            .map(|rivals| rivals[0])
            .collect();
        agreed.sort_by_key(|pair| pair.slot);
        let known = self.found.len();
        for rivals in agreed.chunk_by(|a, b| a.slot == b.slot) {
            if let [pair] = *rivals {
                self.add(pair);
            }
        }
        self.found[known..].sort_by_key(|pair| pair.old);
        self.found.len() > known
    }

    fn add(&mut self, pair: Pair) {
        self.partners[Side::Old as usize][pair.old.0] = Some(pair.slot);
        self.partners[Side::New as usize][pair.slot.0] = Some(pair.old);
        self.found.push(pair);
        let tree = &self.turnover.tree;
        let modules = |member| tree.ancestors(self.turnover.module(member)).step_by(2).chain([ROOT]);
        // Modules correspond by their depth from the object, or by being instances of one call.
        let by_depth = modules(pair.old).zip(modules(pair.slot)).take_while(|(from, to)| from != to);
        let by_call = modules(pair.old).filter_map(|from| {
            Some((from, modules(pair.slot).find(|to| tree[*to].block == tree[from].block)?))
        });
        for (from, to) in by_depth.chain(by_call).filter(|(from, to)| from != to) {
            let known = self.destinations.entry(from).or_default();
            known.extend(Some(to).filter(|to| known.len() <= MOST_DESTINATIONS && !known.contains(to)));
        }
    }
}
