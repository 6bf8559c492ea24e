//! Objects that go with those whose ids they hold, or that hold theirs.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::links::Link;
use super::pairs::{Pair, Pairs};
use super::tree::{LabelId, NodeId, ROOT, Side};
use super::turnover::{MemberId, Turnover};

/// The slots, by their keys.
pub struct Slots {
    by_block: HashMap<(NodeId, Vec<LabelId>), MemberId>,
    /// The new addresses, by module instance and family.
    by_module: HashMap<(NodeId, u64, Vec<LabelId>), Vec<MemberId>>,
}

impl Slots {
    pub fn of(turnover: &Turnover<'_>) -> Self {
        let mut slots = Self { by_block: HashMap::default(), by_module: HashMap::default() };
        for slot in turnover.those(|member| member.is_slot) {
            let keys = turnover.tree.key_labels(turnover[slot].node, Side::New);
            if turnover[slot].is_arriving() {
                slots
                    .by_module
                    .entry((turnover.module(slot), turnover[slot].family, keys.clone()))
                    .or_default()
                    .push(slot);
            }
            slots.by_block.insert((turnover.block(slot), keys), slot);
        }
        slots
    }

    pub fn for_follower(&self, pairs: &Pairs<'_>, leader: Pair, link: &Link) -> Option<Pair> {
        let (turnover, tree) = (pairs.turnover, &pairs.turnover.tree);
        let old = Some(link.other(leader.old)).filter(|old| pairs.is_free(*old, Side::Old))?;
        let keys = keys_after(turnover, leader, link)?;
        // Its resource may have gone along into the leader's new module.
        let (resource, module) = (tree[turnover[old].node].parent, turnover.module(leader.old));
        let is_inside = module == ROOT || tree.ancestors(resource).any(|outer| outer == module);
        let moved = is_inside.then(|| tree.moved(resource, module, turnover.module(leader.slot))).flatten();
        let block = tree[moved
            .filter(|moved| turnover[old].is_leaving() && tree[*moved].objects(Side::New) > 0)
            .unwrap_or(resource)]
        .block;
        let in_own_block = self.by_block.get(&(block, keys.clone())).copied().filter(|slot| {
            let is_plain = turnover[old].is_leaving() && turnover[*slot].is_arriving();
            let is_lost_anyway = turnover[old].is_destroyed() && turnover[*slot].is_created();
            let sizes = |member: MemberId, side| -> Vec<_> {
                tree.keys(turnover[member].node, side)
                    .iter()
                    .map(|key| tree[tree[*key].parent].children(side))
                    .collect()
            };
            let is_like = |own: Vec<u32>, leaders: Vec<u32>| own.iter().zip(&leaders).all(|(a, b)| a == b);
            let runs_in_step = is_like(sizes(old, Side::Old), sizes(leader.old, Side::Old))
                && is_like(sizes(*slot, Side::New), sizes(leader.slot, Side::New));
            let is_shown = match (is_plain, link.is_by_value()) {
                (true, true) => true,
                (true, false) => runs_in_step,
                (false, holds) => runs_in_step && leader.is_shift(turnover) && (holds || is_lost_anyway),
            };
            *slot != old && is_shown && pairs.suits(old, *slot)
        });
        let renamed = || {
            let read = || self.read_by(pairs, link, leader.slot, &keys).filter(|_| link.held == old);
            let beside =
                self.by_module.get(&(turnover.module(leader.slot), turnover[old].family, keys.clone()));
            let beside = beside.filter(|beside| {
                turnover.module(old) == turnover.module(leader.old)
                    && link.is_by_value()
                    && beside.len() <= MOST_COMPARED
            });
            read()
                .or_else(|| only_alike(pairs, old, beside?.iter().copied()))
                .filter(|_| turnover[old].is_leaving())
        };
        Some(Pair { old, slot: in_own_block.or_else(renamed)?, leader: Some(leader.old) })
    }

    /// The slot that the holder's new block reads in the attributes that held the old object.
    pub fn read_by(
        &self,
        pairs: &Pairs<'_>,
        link: &Link,
        holder: MemberId,
        keys: &[LabelId],
    ) -> Option<MemberId> {
        let turnover = pairs.turnover;
        let resource = &turnover[holder].change.address.resource;
        let read: BTreeSet<_> = link
            .attributes
            .iter()
            .flat_map(|attribute| turnover.plan.blocks.read_by(resource, attribute))
            .collect();
        let slots = read
            .iter()
            .filter_map(|block| self.by_block.get(&(turnover.tree.find_block(block)?, keys.to_vec())));
        only_alike(pairs, link.held, slots.copied())
    }
}

/// Among more new neighbours than this, that one fits would be chance.
const MOST_COMPARED: usize = 32;

fn only_alike(pairs: &Pairs<'_>, old: MemberId, slots: impl Iterator<Item = MemberId>) -> Option<MemberId> {
    let mut alike = slots.filter(|slot| pairs.is_arriving(*slot) && pairs.turnover.is_alike(old, *slot));
    alike.next().filter(|_| alike.next().is_none())
}

/// The keys that a follower gets if they change as its leader's do.
fn keys_after(turnover: &Turnover<'_>, leader: Pair, link: &Link) -> Option<Vec<LabelId>> {
    let keys = |member: MemberId, side| turnover.tree.key_labels(turnover[member].node, side);
    let follower = link.other(leader.old);
    let (own, from, to) =
        (keys(follower, Side::Old), keys(leader.old, Side::Old), keys(leader.slot, Side::New));
    if let Some(rest) = own.strip_prefix(&*from) {
        Some([&to, rest].concat())
    } else if from.starts_with(&own) {
        Some(if from.len() == to.len() { to[..own.len()].to_vec() } else { own })
    } else if from == to {
        Some(own)
    } else {
        // What an object holds under another index gets that object's new key.
        let is_its_own = link.held == follower && link.is_by_value() && own.len() == from.len();
        (is_its_own && !leader.is_shift(turnover)).then_some(to)
    }
}
