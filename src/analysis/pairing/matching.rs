//! Decides which old object is meant for which slot, from the surest evidence to the weakest.

use foldhash::{HashMap, HashSet};

use super::departures::{self, Departures};
use super::following::Follower;
use super::groups::{self, Group, Signature};
use super::keywords::named_after_keys;
use super::pairs::{Pair, Pairs};
use super::tree::{NodeId, ROOT, Side};
use super::turnover::{Member, MemberId, Turnover};
use super::values::hash;

/// What the addresses of two look-alikes may have in common, from the most telling to the least.
#[derive(Clone, Copy)]
enum Clue {
    /// They are the only two.
    Alone,
    Resource,
    ModuleNameAndKey,
    /// The same name and key, wrapped in a new module or taken out of one that goes.
    NameWithinModule,
    ModuleAndKey,
    Module,
    CallNameAndKeys,
    NameAndKeys,
    Keys,
}

const CLUES: [Clue; 9] = [
    Clue::Alone,
    Clue::Resource,
    Clue::ModuleNameAndKey,
    Clue::NameWithinModule,
    Clue::ModuleAndKey,
    Clue::Module,
    Clue::CallNameAndKeys,
    Clue::NameAndKeys,
    Clue::Keys,
];

struct Matcher<'t> {
    pairs: Pairs<'t>,
    follower: Follower,
}

/// The pairs, and the groups in which nothing tells which is which.
pub fn run<'t>(turnover: &'t Turnover<'t>) -> (Pairs<'t>, Vec<Group>) {
    let mut matcher = Matcher { pairs: Pairs::new(turnover), follower: Follower::default() };
    let (destroyed, created) = opposed(turnover, Member::is_destroyed, Member::is_created);
    let [keyed_olds, keyed_slots] =
        [&destroyed, &created].map(|all| those(all, |member| turnover.has_natural_key(member)));
    let mut unsure = groups::by_values(turnover, &keyed_olds, &keyed_slots, Signature::Key);
    unsure.iter_mut().for_each(drop_stayers);
    matcher.settle(&mut unsure);
    for signature in [Signature::NamesAndLabels, Signature::Names] {
        let mut shifts =
            groups::by_shift(turnover, |member, side| matcher.pairs.is_free(member, side), signature);
        matcher.settle(&mut shifts);
        unsure.extend(shifts);
    }
    unsure.extend(matcher.renamed(&destroyed, &created));
    matcher.pairs.prune(&mut unsure);
    (matcher.pairs, unsure)
}

/// Those that pass each test, of the families in which both are passed.
fn opposed<'t>(
    turnover: &Turnover<'t>,
    old: fn(&Member<'t>) -> bool,
    new: fn(&Member<'t>) -> bool,
) -> (Vec<MemberId>, Vec<MemberId>) {
    // An object that is replaced with the very same values stays where it is.
    let changes = |member: &Member<'_>| member.change.before() != member.change.after();
    let [olds, slots] = [old, new].map(|test| turnover.those(|member| test(member) && changes(member)));
    let [had, wanted] =
        [&olds, &slots].map(|all| all.iter().map(|id| turnover[*id].family).collect::<HashSet<_>>());
    let within = |all: Vec<MemberId>, families: HashSet<u64>| {
        all.into_iter().filter(|id| families.contains(&turnover[*id].family)).collect()
    };
    (within(olds, wanted), within(slots, had))
}

/// An object that is replaced under its own name is meant for no other slot.
fn drop_stayers(group: &mut Group) {
    let stayers: HashSet<_> =
        group.olds.iter().copied().filter(|old| group.slots.binary_search(old).is_ok()).collect();
    group.olds.retain(|old| !stayers.contains(old));
    group.slots.retain(|slot| !stayers.contains(slot));
}

fn those(members: &[MemberId], test: impl Fn(MemberId) -> bool) -> Vec<MemberId> {
    members.iter().copied().filter(|member| test(*member)).collect()
}

/// Of the groups whose names agree: those that share their names with others and agree in every value,
/// and the rest.
fn named(turnover: &Turnover<'_>, olds: &[MemberId], slots: &[MemberId]) -> (Vec<Group>, Vec<Group>) {
    let mut near = groups::by_values(turnover, olds, slots, Signature::NamesAndLabels);
    let crowded: HashSet<_> =
        near.iter().filter(|group| group.single().is_none()).flat_map(Group::members).copied().collect();
    let [crowded_olds, crowded_slots] =
        [olds, slots].map(|all| those(all, |member| crowded.contains(&member)));
    let alike = groups::by_values(turnover, &crowded_olds, &crowded_slots, Signature::Whole);

    let seen: HashSet<_> = near.iter().flat_map(Group::members).copied().collect();
    let has_name = |member| turnover.after(member).names().any(|leaf| leaf.role.names());
    let relabelled = those(slots, |slot| !seen.contains(&slot) && has_name(slot));
    near.extend(groups::by_values(
        turnover,
        &those(olds, |old| !seen.contains(&old)),
        &relabelled,
        Signature::Names,
    ));

    let taken: HashSet<_> = alike.iter().flat_map(Group::members).collect();
    near.retain_mut(|group| {
        group.olds.retain(|old| !taken.contains(old));
        group.slots.retain(|slot| !taken.contains(slot));
        group.single().map_or(group.has_both_sides(), |(old, slot)| turnover.fits(old, slot))
    });
    (alike, near)
}

impl Matcher<'_> {
    /// Pairs addresses that are no longer declared with new ones, and returns what stays unsure.
    fn renamed(&mut self, destroyed: &[MemberId], created: &[MemberId]) -> Vec<Group> {
        let turnover = self.pairs.turnover;
        let leaving = |pairs: &Pairs<'_>| those(destroyed, |old| pairs.is_leaving(old));
        let arriving = |pairs: &Pairs<'_>, is_named| {
            those(created, |slot| pairs.is_arriving(slot) && turnover.after(slot).is_named() == is_named)
        };

        turnover.prepare(created, |slot| _ = turnover.after(slot));
        let (mut alike, mut near) = named(turnover, &leaving(&self.pairs), &arriving(&self.pairs, true));
        let placed: HashSet<_> = alike.iter().chain(&near).flat_map(|group| &group.olds).collect();
        let unplaced =
            those(&leaving(&self.pairs), |old| !placed.contains(&old) && turnover.before(old).is_named());
        let unnamed_yet = self.nameless(&unplaced, &arriving(&self.pairs, false));
        let gone = Departures::of(&self.pairs, alike.iter().chain(&near).chain(&unnamed_yet))
            .with_their_units(&self.pairs);
        for groups in [&mut alike, &mut near] {
            groups.iter_mut().for_each(|group| group.olds.retain(|old| !gone.contains(old)));
            self.settle(groups);
        }
        self.follower.follow_stayers(&mut self.pairs);

        self.pairs.prune(&mut near);
        alike.extend(near.into_iter().filter(|group| turnover.fits(group.olds[0], group.slots[0])));
        self.pairs.prune(&mut alike);
        let unsure: HashSet<_> = alike
            .iter()
            .filter(|group| group.olds.len() <= group.slots.len())
            .flat_map(|group| &group.olds)
            .collect();
        let left = those(&leaving(&self.pairs), |old| !gone.contains(&old) && !unsure.contains(&old));
        let nameless = self.nameless(&left, &arriving(&self.pairs, false));
        let departures = Departures::of(&self.pairs, alike.iter().chain(&nameless));
        let mut nameless = self.plausible(nameless, &departures, &gone);
        self.settle(&mut nameless);
        if self.pairs.accept(nameless.iter().flat_map(|group| named_after_keys(turnover, group)).collect()) {
            self.follower.follow(&mut self.pairs);
            self.settle(&mut nameless);
        }
        self.settle_with(&mut self.recounted(&left, created), Clue::Alone);
        alike.into_iter().chain(nameless).collect()
    }

    /// Groups whose slots have no name, or none that is known yet. Where the configuration gives a slot
    /// its name, an object with a name of its own is taken for it only if their resources are named alike.
    fn nameless(&self, olds: &[MemberId], slots: &[MemberId]) -> Vec<Group> {
        let (pairs, turnover) = (&self.pairs, self.pairs.turnover);
        let mut awaits_name = HashMap::default();
        let mut nameless = Vec::new();
        for mut group in groups::by_values(turnover, olds, slots, Signature::Whole) {
            if group.slots.iter().any(|slot| {
                *awaits_name.entry(turnover.block(*slot)).or_insert_with(|| turnover.sets_name(*slot))
            }) {
                nameless.extend(group.split(|member, side| {
                    (side == Side::New || pairs.has_own_name(member)).then(|| turnover.name(member))
                }));
                group.olds.retain(|old| !pairs.has_own_name(*old));
            }
            nameless.extend(group.has_both_sides().then_some(group));
        }
        nameless
    }

    /// What is left of groups without names once all is taken out that has another explanation.
    fn plausible(&self, groups: Vec<Group>, departures: &Departures, gone: &HashSet<MemberId>) -> Vec<Group> {
        let (pairs, turnover) = (&self.pairs, self.pairs.turnover);
        let groups: Vec<_> = groups
            .iter()
            .flat_map(|group| group.split(|member, side| departures::reach(turnover, member, side)))
            .collect();
        if groups.is_empty() {
            return groups;
        }
        let (departing, newcomers) = (departures.with_their_links(pairs, gone), departures.newcomers(pairs));
        let is_missed = |old: &MemberId| {
            departures::holds_data(turnover, *old)
                || pairs.links().holding(*old).any(|link| turnover[link.holder].is_slot)
        };
        let narrowed = groups.into_iter().map(|mut group| {
            group.olds.retain(|old| !departing.contains(old));
            let names: HashSet<_> = group.olds.iter().map(|old| turnover.name(*old)).collect();
            if !group.slots.iter().all(|slot| newcomers.contains(slot)) {
                group.slots.retain(|slot| !newcomers.contains(slot));
            } else if !group.olds.iter().any(is_missed) {
                group.slots.retain(|slot| names.contains(&turnover.name(*slot)));
            }
            group
        });
        narrowed.filter(Group::has_both_sides).collect()
    }

    /// The objects of each block whose kind of key, or that of its module, has changed.
    fn recounted(&self, leaving: &[MemberId], created: &[MemberId]) -> Vec<Group> {
        let turnover = self.pairs.turnover;
        let olds = leaving.iter().copied().filter(|old| self.pairs.is_leaving(*old)).collect();
        let slots = created.iter().copied().filter(|slot| self.pairs.is_arriving(*slot)).collect();
        Group { olds, slots }.split(|member, side| {
            let is_single = turnover.tree.keys(turnover[member].node, side).is_empty();
            (is_single && departures::reach(turnover, member, side) == Some(None))
                .then(|| turnover.block(member))
        })
    }

    /// Pairs what the clues can, and leaves the rest in the groups.
    fn settle(&mut self, groups: &mut Vec<Group>) {
        // A new pair can make any clue tell more.
        while CLUES.iter().any(|clue| self.settle_with(groups, *clue)) {}
    }

    fn settle_with(&mut self, groups: &mut Vec<Group>, clue: Clue) -> bool {
        let (pairs, turnover) = (&self.pairs, self.pairs.turnover);
        pairs.prune(groups);
        let single = |group: &Group| {
            group
                .single()
                .filter(|(old, slot)| turnover.fits(*old, *slot))
                .map(|(old, slot)| Pair::new(old, slot))
        };
        let proposals = match clue {
            Clue::Alone => groups.iter().filter_map(single).collect(),
            _ => groups
                .iter()
                .flat_map(|group| group.split(|member, side| clue.key(pairs, member, side)))
                .filter_map(|part| single(&part))
                .collect(),
        };
        let has_paired = self.pairs.accept(proposals);
        self.follower.follow(&mut self.pairs);
        has_paired
    }
}

impl Clue {
    fn key(self, pairs: &Pairs<'_>, member: MemberId, side: Side) -> Option<u64> {
        let (turnover, tree) = (pairs.turnover, &pairs.turnover.tree);
        let (node, own_module, name) =
            (turnover[member].node, turnover.module(member), turnover.name(member));
        let module = || -> NodeId {
            match pairs.destinations(own_module) {
                [to] if side == Side::Old
                    && own_module != ROOT
                    && tree[own_module].objects(Side::New) == 0 =>
                {
                    *to
                }
                _ => own_module,
            }
        };
        let lasting_module = || {
            let lasts =
                |module: &NodeId| [Side::Old, Side::New].iter().all(|side| tree[*module].objects(*side) > 0);
            tree.ancestors(module()).step_by(2).find(lasts).unwrap_or(ROOT)
        };
        let keys = || tree.key_labels(node, side);
        let key = || tree.keys(node, side).last().filter(|last| **last == node).map(|_| tree[node].label);
        Some(match self {
            Self::Alone => 0,
            Self::Resource => hash((module(), name)),
            Self::ModuleNameAndKey => hash((module(), name, key())),
            Self::NameWithinModule => hash((lasting_module(), name, key())),
            Self::ModuleAndKey => hash((module(), key()?)),
            Self::Module => hash(module()),
            Self::CallNameAndKeys => hash((tree[tree[own_module].parent].label, name, keys())),
            Self::NameAndKeys => hash((name, keys())),
            Self::Keys => hash(Some(keys()).filter(|keys| !keys.is_empty())?),
        })
    }
}
