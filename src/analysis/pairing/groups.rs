//! Old objects and slots whose known values agree. Hashing finds them, so that nothing is compared
//! with everything.

use foldhash::{HashMap, HashSet};

use super::tree::Side;
use super::turnover::{MemberId, Turnover};
use super::values::{Detail, Leaf, Role, Values, hash};
use crate::evidence::plan::Action;
use crate::grouping::group_by;

/// By its values, any of the old objects could fill any of the slots.
#[derive(Clone, Debug)]
pub struct Group {
    pub olds: Vec<MemberId>,
    pub slots: Vec<MemberId>,
}

/// Which values must agree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signature {
    Key,
    /// All but what is cosmetic and only new.
    Whole,
    NamesAndLabels,
    Names,
}

struct Candidate<'v> {
    member: MemberId,
    /// Only candidates of one scope are compared.
    scope: u64,
    values: &'v Values,
}

impl Signature {
    fn counts(self, leaf: &Leaf) -> bool {
        match (self, leaf.role) {
            (_, Role::Key) | (Self::Key | Self::Whole, Role::Locating) => true,
            (Self::Key, _) | (_, Role::Cosmetic) => false,
            (Self::Whole, _) | (_, Role::Naming | Role::Forcing) | (Self::NamesAndLabels, Role::Label) => {
                true
            }
            _ => false,
        }
    }

    fn leaves(self, values: &Values) -> impl Iterator<Item = &Leaf> {
        values.leaves.iter().filter(move |leaf| self.counts(leaf))
    }

    fn paths(self, values: &Values) -> Vec<u64> {
        self.leaves(values).map(|leaf| leaf.path).collect()
    }

    fn suits(self, slot: &Values) -> bool {
        match self {
            Self::Key => slot.has_key,
            Self::Whole => true,
            _ => self.leaves(slot).next().is_some(),
        }
    }
}

impl Group {
    /// The parts that have both sides. A member without a key is in none.
    pub fn split<K: std::hash::Hash + Eq>(&self, key: impl Fn(MemberId, Side) -> Option<K>) -> Vec<Self> {
        let sides = [(&self.olds, Side::Old), (&self.slots, Side::New)].into_iter();
        let all = sides.flat_map(|(members, side)| members.iter().map(move |member| (*member, side)));
        let mut parts = indexmap::IndexMap::<K, Self, foldhash::fast::RandomState>::default();
        for (member, side, key) in all.filter_map(|(member, side)| Some((member, side, key(member, side)?))) {
            let part = parts.entry(key).or_insert_with(|| Self { olds: Vec::new(), slots: Vec::new() });
            if side == Side::Old { &mut part.olds } else { &mut part.slots }.push(member);
        }
        parts.into_values().filter(Self::has_both_sides).collect()
    }

    pub fn single(&self) -> Option<(MemberId, MemberId)> {
        if let ([old], [slot]) = (&*self.olds, &*self.slots) { Some((*old, *slot)) } else { None }
    }

    pub fn members(&self) -> impl Iterator<Item = &MemberId> {
        self.olds.iter().chain(&self.slots)
    }

    pub fn has_both_sides(&self) -> bool {
        !self.olds.is_empty() && !self.slots.is_empty()
    }
}

/// Compares values as they stand, within each family of types.
pub fn by_values(
    turnover: &Turnover<'_>,
    olds: &[MemberId],
    slots: &[MemberId],
    signature: Signature,
) -> Vec<Group> {
    if olds.is_empty() || slots.is_empty() {
        return Vec::new();
    }
    let detail = if signature == Signature::Whole { Detail::Whole } else { Detail::Telling };
    let [olds, slots] = [(olds, Side::Old), (slots, Side::New)].map(|(members, side)| {
        turnover.prepare(members, |member| _ = turnover.values(member, side, detail));
        let candidate = |member: &MemberId| Candidate {
            member: *member,
            scope: turnover[*member].family,
            values: turnover.values(*member, side, detail),
        };
        members.iter().map(candidate).collect()
    });
    agreeing(olds, slots, signature)
}

/// Compares the members of each list that the plan gives other values, or removes, or adds.
pub fn by_shift(
    turnover: &Turnover<'_>,
    is_free: impl Fn(MemberId, Side) -> bool,
    signature: Signature,
) -> Vec<Group> {
    let tree = &turnover.tree;
    let is_listed = |member: &MemberId| {
        turnover[*member].change.action != Action::Keep
            && tree.ancestors(turnover[*member].node).any(|node| tree.is_position(node))
    };
    let scope = |member: &MemberId| {
        let fixed = tree.ancestors(turnover[*member].node).filter(|node| !tree.is_position(*node));
        hash(fixed.map(|node| tree[node].label).collect::<Vec<_>>())
    };
    let is_given_other_values = |member: MemberId| {
        let differs = |before: &Values, after: &Values| signature.leaves(after).any(|leaf| !before.has(leaf));
        let own = &turnover[member];
        own.object.is_some()
            && own.is_slot
            && own.change.before() != own.change.after()
            && differs(turnover.before(member), turnover.after(member))
            && {
                let [before, after] = turnover.shifting(member);
                differs(before, after)
            }
    };
    let (mut olds, mut slots) = (Vec::new(), Vec::new());
    if !turnover.ids().any(|member| {
        turnover[member].object.is_some()
            && turnover[member].is_slot
            && turnover[member].change.action != Action::Keep
    }) {
        return Vec::new();
    }
    let mut lists = group_by(turnover.ids().filter(is_listed), scope);
    lists.retain(|list| list.len() > 1 && list.iter().any(|member| turnover[*member].is_destroyed()));
    turnover.prepare(&lists.concat(), |member| _ = is_given_other_values(member));
    for list in lists {
        let changed: HashSet<_> =
            list.iter().copied().filter(|member| is_given_other_values(*member)).collect();
        let scope = scope(&list[0]);
        for member in list.into_iter().filter(|_| !changed.is_empty()) {
            let candidate =
                |side: Side| Candidate { member, scope, values: &turnover.shifting(member)[side as usize] };
            let takes_part =
                |side, is_at_end: bool| (is_at_end || changed.contains(&member)) && is_free(member, side);
            olds.extend(takes_part(Side::Old, turnover[member].is_leaving()).then(|| candidate(Side::Old)));
            slots.extend(takes_part(Side::New, turnover[member].is_arriving()).then(|| candidate(Side::New)));
        }
    }
    agreeing(olds, slots, signature)
}

fn agreeing<'v>(
    mut olds: Vec<Candidate<'v>>,
    mut slots: Vec<Candidate<'v>>,
    signature: Signature,
) -> Vec<Group> {
    slots.retain(|slot| signature.suits(slot.values));
    // Only known values can be compared. Those that every slot knows mostly leave one of each side.
    let mut common = HashMap::<u64, Vec<u64>>::default();
    for slot in &slots {
        let paths = common.entry(slot.scope).or_insert_with(|| signature.paths(slot.values));
        paths.retain(|path| slot.values.get(*path).is_some());
    }
    for side in [&mut olds, &mut slots] {
        side.retain_mut(|candidate| {
            let digest = common.get(&candidate.scope).and_then(|paths| digest(candidate.values, paths));
            digest.map(|digest| candidate.scope = hash((candidate.scope, digest))).is_some()
        });
        side.sort_unstable_by_key(|candidate| (candidate.scope, candidate.member));
    }
    let mut groups = Vec::new();
    let mut olds = olds.chunk_by(|a, b| a.scope == b.scope).peekable();
    for slots in slots.chunk_by(|a, b| a.scope == b.scope) {
        while olds.next_if(|olds| olds[0].scope < slots[0].scope).is_some() {}
        if let Some(olds) = olds.next_if(|olds| olds[0].scope == slots[0].scope) {
            add_agreeing(&mut groups, olds, slots, signature);
        }
    }
    groups.sort_by_key(|group| group.slots[0]);
    groups
}

/// None if a path has no value.
fn digest(values: &Values, paths: &[u64]) -> Option<u64> {
    paths.iter().try_fold(0, |digest, path| Some(hash((digest, values.get(*path)?))))
}

/// With more shapes than this, as when every slot has a map key of its own, it pays to look only at the
/// old objects that have a slot's rarest value.
const MOST_SHAPES: usize = 8;

fn add_agreeing(
    groups: &mut Vec<Group>,
    olds: &[Candidate<'_>],
    slots: &[Candidate<'_>],
    signature: Signature,
) {
    let agree = |old: &Candidate<'_>, slot: &Candidate<'_>| {
        signature.leaves(slot.values).all(|leaf| old.values.has(leaf))
            && (signature == Signature::Key || !slot.values.lack_a_name_of(old.values))
    };
    if let ([old], [slot]) = (olds, slots) {
        return groups
            .extend(agree(old, slot).then(|| Group { olds: vec![old.member], slots: vec![slot.member] }));
    }
    let shapes = group_by(slots, |slot| hash((signature.paths(slot.values), &slot.values.unknown)));
    let holders = (shapes.len() > MOST_SHAPES).then(|| by_leaf(olds, signature));
    for shape in shapes {
        let paths = signature.paths(shape[0].values);
        let (mut by_digest, kinds) = (None, group_by(shape, |slot| digest(slot.values, &paths)));
        let share = olds.len() / kinds.len();
        for alike in kinds {
            let rarest = holders.as_ref().and_then(|holders| {
                let of_leaf =
                    |leaf: &Leaf| holders.get(&(leaf.path, leaf.value)).map_or(&[][..], Vec::as_slice);
                signature.leaves(alike[0].values).map(of_leaf).min_by_key(|holders| holders.len())
            });
            let candidates = rarest.filter(|rarest| rarest.len() <= share).unwrap_or_else(|| {
                let by_digest: &HashMap<_, _> = by_digest.get_or_insert_with(|| {
                    group_by(olds, |old| digest(old.values, &paths))
                        .into_iter()
                        .map(|olds| (digest(olds[0].values, &paths), olds))
                        .collect()
                });
                by_digest.get(&digest(alike[0].values, &paths)).map_or(&[][..], Vec::as_slice)
            });
            let olds = candidates.iter().filter(|old| agree(old, alike[0])).map(|old| old.member).collect();
            let group = Group { olds, slots: alike.iter().map(|slot| slot.member).collect() };
            groups.extend(group.has_both_sides().then_some(group));
        }
    }
}

fn by_leaf<'c, 'v>(
    olds: &'c [Candidate<'v>],
    signature: Signature,
) -> HashMap<(u64, u64), Vec<&'c Candidate<'v>>> {
    let mut holders = HashMap::<_, Vec<_>>::default();
    for old in olds {
        signature
            .leaves(old.values)
            .for_each(|leaf| holders.entry((leaf.path, leaf.value)).or_default().push(old));
    }
    holders
}
