//! What really goes. When one tenant leaves a list and another joins, their passwords look alike, and
//! only the named objects around them show that nothing was renamed.

use foldhash::{HashMap, HashSet};

use super::groups::Group;
use super::pairs::Pairs;
use super::tree::{LabelId, NodeId, Side};
use super::turnover::{MemberId, Turnover};
use super::values::hash;
use crate::address::Key;
use crate::evidence::plan::Reason;
use crate::grouping::group_by;
use crate::json::attribute_of;
use crate::knowledge::providers;

/// What comes or goes as a whole: a module instance, or all that has one key within a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Unit {
    Module(NodeId),
    Key(NodeId, LabelId),
}

pub struct Departures {
    /// The leaving objects that no slot suits, each with whether another takes its role.
    going: HashMap<MemberId, bool>,
    /// The arriving slots that no object suits.
    coming: Vec<MemberId>,
}

fn other(side: Side) -> Side {
    if side == Side::Old { Side::New } else { Side::Old }
}

fn unit(turnover: &Turnover<'_>, member: MemberId, side: Side) -> Option<Unit> {
    let (tree, node) = (&turnover.tree, turnover[member].node);
    let modules = tree.ancestors(turnover.module(member)).step_by(2);
    let module = modules.take_while(|module| tree[*module].objects(other(side)) == 0).last();
    let is_keyed = tree.keys(node, side).last() == Some(&node);
    module.map(Unit::Module).or(is_keyed.then(|| Unit::Key(turnover.module(member), tree[node].label)))
}

/// Among which an object without a name may find its slot. None for a list that only shrinks or grows.
pub fn reach(turnover: &Turnover<'_>, member: MemberId, side: Side) -> Option<Option<NodeId>> {
    let tree = &turnover.tree;
    let outermost = tree.outermost_without(turnover[member].node, other(side))?;
    let (key, collection) = (tree.key(outermost), tree[outermost].parent);
    let is_switched_off = side == Side::Old && turnover[member].change.reason == Reason::NoMember;
    let keeps_kind = |key: &Key| tree[collection].has_key_like(key, other(side));
    match key.filter(|key| keeps_kind(key)) {
        Some(Key::Name(_)) => Some(Some(collection)),
        Some(_) => None,
        None => (!is_switched_off).then_some(None),
    }
}

impl Departures {
    pub fn of<'g>(pairs: &Pairs<'_>, groups: impl Iterator<Item = &'g Group> + Clone) -> Self {
        let turnover = pairs.turnover;
        let olds: HashSet<_> = groups.clone().flat_map(|group| &group.olds).collect();
        let slots: HashSet<_> = groups.flat_map(|group| &group.slots).collect();
        let coming: Vec<_> =
            turnover.ids().filter(|slot| pairs.is_arriving(*slot) && !slots.contains(slot)).collect();
        let families: HashSet<_> = coming
            .iter()
            .filter(|slot| turnover.after(**slot).is_named())
            .map(|slot| turnover[*slot].family)
            .collect();
        let going = turnover.ids().filter(|old| pairs.is_leaving(*old) && !olds.contains(old));
        Self { going: going.map(|old| (old, families.contains(&turnover[old].family))).collect(), coming }
    }

    /// The leaving objects of units in which as many named objects are succeeded by others as are made
    /// again, and the nameless ones of units whose named objects all go.
    pub fn with_their_units(&self, pairs: &Pairs<'_>) -> HashSet<MemberId> {
        let turnover = pairs.turnover;
        let named = self.going.keys().filter(|old| pairs.has_own_name(**old));
        let affected: HashSet<_> = named.filter_map(|old| unit(turnover, *old, Side::Old)).collect();
        let members = turnover.ids().filter(|old| !affected.is_empty() && turnover[*old].is_leaving());
        let members = members.filter_map(|old| {
            Some((old, unit(turnover, old, Side::Old).filter(|unit| affected.contains(unit))?))
        });
        let mut shared_names = SharedNames::default();
        let mut departing = HashSet::default();
        for unit in group_by(members, |(_, unit)| *unit) {
            let (olds, is_position) = (
                unit.iter().map(|(old, _)| *old),
                matches!(unit[0].1, Unit::Key(..)) && turnover.tree.is_position(turnover[unit[0].0].node),
            );
            let is_named = |old: &MemberId| pairs.has_own_name(*old);
            let succeeded =
                olds.clone().filter(is_named).filter(|old| self.going.get(old) == Some(&true)).count();
            let remade = olds
                .clone()
                .filter(|old| {
                    is_named(old) && !self.going.contains_key(old) && shared_names.tells(turnover, *old)
                })
                .count();
            // Unrelated lists share their indexes, so there each name speaks for itself.
            let is_outvoted = if is_position { remade == 0 } else { remade <= succeeded };
            if is_outvoted && olds.clone().all(|old| pairs.is_free(old, Side::Old)) {
                departing.extend(
                    olds.filter(|old| succeeded > 0 || !(is_named(old) || holds_data(turnover, *old))),
                );
            }
        }
        departing
    }

    /// The nameless objects that hold the id of one that goes, or that only such objects need.
    pub fn with_their_links(&self, pairs: &Pairs<'_>, gone: &HashSet<MemberId>) -> HashSet<MemberId> {
        let turnover = pairs.turnover;
        let mut pending: Vec<_> = self
            .going
            .iter()
            .map(|(old, succeeded)| (*old, *succeeded))
            .chain(gone.iter().map(|old| (*old, true)))
            .collect();
        pending.retain(|(old, _)| pairs.is_leaving(*old));
        pending.sort_by_key(|(old, succeeded)| (*old, !succeeded));
        pending.dedup_by_key(|(old, _)| *old);
        let mut departing: HashSet<_> = pending.iter().map(|(old, _)| *old).collect();
        let mut holders_left = HashMap::default();
        while let Some((old, succeeded)) = pending.pop() {
            for link in pairs.links().of(old) {
                let other = link.other(old);
                let goes_too = if link.holder == other {
                    link.is_by_value()
                } else {
                    let left =
                        holders_left.entry(other).or_insert_with(|| pairs.links().holding(other).count());
                    *left -= 1;
                    *left == 0 && (succeeded || !holds_data(turnover, other))
                };
                if goes_too
                    && pairs.is_leaving(other)
                    && !pairs.has_own_name(other)
                    && departing.insert(other)
                {
                    pending.push((other, succeeded));
                }
            }
        }
        departing
    }

    /// The slots that belong to a named object which is really new: they read it, or are in its unit, and
    /// that has no object which was there before.
    pub fn newcomers(&self, pairs: &Pairs<'_>) -> HashSet<MemberId> {
        let turnover = pairs.turnover;
        let named =
            self.coming.iter().filter(|slot| pairs.is_arriving(**slot) && turnover.after(**slot).is_named());
        let mut units: HashSet<_> =
            named.clone().filter_map(|slot| unit(turnover, *slot, Side::New)).collect();
        let mut blocks: HashSet<_> = named.map(|slot| turnover.block(*slot)).collect();
        for pair in pairs.found.iter().filter(|pair| turnover[pair.slot].is_arriving()) {
            unit(turnover, pair.slot, Side::New).inspect(|unit| _ = units.remove(unit));
            blocks.remove(&turnover.block(pair.slot));
        }
        let mut reads_new_block = HashMap::default();
        let is_new = |slot: &MemberId| {
            let reads = || {
                let change = turnover[*slot].change;
                let unknown = change.unknown_paths();
                let mut read = unknown.iter().flat_map(|path| {
                    turnover.plan.blocks.read_by(&change.address.resource, attribute_of(path))
                });
                read.any(|block| {
                    turnover.tree.find_block(&block).is_some_and(|block| blocks.contains(&block))
                })
            };
            unit(turnover, *slot, Side::New).is_some_and(|unit| units.contains(&unit))
                || (!blocks.is_empty() && *reads_new_block.entry(turnover.block(*slot)).or_insert_with(reads))
        };
        turnover.ids().filter(|slot| pairs.is_arriving(*slot)).filter(is_new).collect()
    }
}

pub fn holds_data(turnover: &Turnover<'_>, member: MemberId) -> bool {
    providers::holds_data(turnover[member].change.type_name())
}

/// The names that objects have which stay, by their resource's type and name.
#[derive(Default)]
struct SharedNames {
    staying: Option<HashMap<LabelId, Vec<MemberId>>>,
    names: HashMap<LabelId, HashSet<u64>>,
    declared: HashMap<LabelId, MemberId>,
}

impl SharedNames {
    /// Whether an object's name is its own, and not one that every instance of its module has.
    fn tells(&mut self, turnover: &Turnover<'_>, old: MemberId) -> bool {
        let names = |member: MemberId| {
            hash(turnover.before(member).names().map(|leaf| (leaf.path, leaf.value)).collect::<Vec<_>>())
        };
        let staying = self.staying.get_or_insert_with(|| {
            self.declared = turnover
                .those(|member| member.is_arriving())
                .into_iter()
                .map(|slot| (turnover.name(slot), slot))
                .collect();
            let staying = turnover.those(|member| member.object.is_some() && member.is_slot);
            group_by(staying, |member| turnover.name(*member))
                .into_iter()
                .map(|same| (turnover.name(same[0]), same))
                .collect()
        });
        let name = turnover.name(old);
        let others = self.names.entry(name).or_insert_with(|| {
            staying.get(&name).into_iter().flatten().map(|member| names(*member)).collect()
        });
        let is_constant =
            self.declared.get(&name).and_then(|slot| turnover.declared(*slot)).is_some_and(|block| {
                let attributes = turnover[old].change.before().members().into_iter();
                let mut naming = attributes.filter(|(name, value)| {
                    !value.is_blank() && (providers::is_naming(name) || name == "tags")
                });
                naming.all(|(name, _)| !block.argument(&name).0.contains("\"references\""))
            });
        !is_constant && !others.contains(&names(old))
    }
}
