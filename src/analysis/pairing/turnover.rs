//! What a plan does at each address: the *old* object that is there, and the *slot* that is to be filled.

use std::ops::Index;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::tree::{LabelId, NodeId, Side, Tree};
use super::values::{Detail, Leaf, Role, Traits, Values, hash};
use crate::address::Address;
use crate::analysis::natural_keys::NaturalKeys;
use crate::evidence::plan::{Action, Block, Change, Plan};
use crate::grouping::map_many;
use crate::json::{Kind, attribute_of};
use crate::knowledge::providers;
use crate::state::{ObjectId, ResourceId, State};

/// A shorter string turns up in others by chance.
const SHORTEST_HELD: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MemberId(pub usize);

pub struct Member<'p> {
    pub change: &'p Change,
    pub node: NodeId,
    /// Equal for types that manage the same objects.
    pub family: u64,
    /// None if there is no old object that could be moved.
    pub object: Option<ObjectId>,
    pub is_slot: bool,
    block: Option<&'p Block>,
    /// By detail and side.
    values: [[OnceLock<Box<Values>>; 2]; 2],
    /// Before and after, as far as they stay the same when it shifts along with its neighbours.
    shifting: OnceLock<Box<[Values; 2]>>,
}

pub struct Turnover<'p> {
    pub state: &'p State<'p>,
    pub plan: &'p Plan,
    pub tree: Tree<'p>,
    members: Vec<Member<'p>>,
    /// By the index of a node.
    at: Vec<Option<MemberId>>,
    traits: HashMap<&'p str, Traits<'p>>,
    /// The old objects by their stored block and their keys.
    by_keys: OnceLock<HashMap<(ResourceId, Vec<LabelId>), MemberId>>,
}

impl<'p> Index<MemberId> for Turnover<'p> {
    type Output = Member<'p>;
    fn index(&self, id: MemberId) -> &Member<'p> {
        &self.members[id.0]
    }
}

impl Member<'_> {
    /// Whether its address is no longer declared.
    pub fn is_leaving(&self) -> bool {
        self.object.is_some() && self.change.action == Action::Delete
    }

    /// Whether its address is new.
    pub fn is_arriving(&self) -> bool {
        self.is_slot && self.change.action == Action::Create
    }

    pub fn is_destroyed(&self) -> bool {
        self.object.is_some() && self.change.action.deletes()
    }

    pub fn is_created(&self) -> bool {
        self.is_slot && self.change.action.creates()
    }
}

/// The addresses in a state that a plan does not list: data sources by their module, and whatever
/// `-target` or an error left out.
pub fn unlisted(state: &State<'_>, objects: &[Option<ObjectId>]) -> Vec<Address> {
    let mut is_listed = vec![false; state.objects.len()];
    objects.iter().flatten().for_each(|object| is_listed[object.position() - 1] = true);
    let address = |object: ObjectId| match state.is_managed(object) {
        true => state.address(object).into(),
        false => Address::Module(state.resource_address(object).module),
    };
    state.object_ids().filter(|object| !is_listed[object.position() - 1]).map(address).collect()
}

impl<'p> Turnover<'p> {
    /// `objects` has the record of each of the plan's changes. What `is_settled` takes no part.
    pub fn new(
        state: &'p State<'p>,
        plan: &'p Plan,
        keys: &'p NaturalKeys,
        (objects, unlisted): (&[Option<ObjectId>], &'p [Address]),
        is_settled: &dyn Fn(&Change) -> bool,
    ) -> Self {
        let (mut tree, mut members) = (Tree::with_room(objects.len()), Vec::with_capacity(objects.len()));
        let (mut traits, mut families) = (HashMap::<_, Traits<'_>>::default(), HashMap::default());
        for (change, stored) in plan.changes.iter().zip(objects) {
            let (node, type_name) = (tree.add_instance(&change.address), change.type_name());
            stored.inspect(|_| tree.occupy(node));
            if change.deposed.is_some() {
                continue;
            }
            let is_declared = !matches!(change.action, Action::Delete | Action::Forget);
            stored.inspect(|_| tree.count(node, Side::Old));
            is_declared.then(|| tree.count(node, Side::New));
            // An object that the refresh lost, or that is only forgotten, still takes up its address.
            let is_free = !change.imports
                && change.action != Action::Forget
                && stored.is_some() != (change.action == Action::Create)
                && !(change.action.deletes() && is_settled(change));
            let own = traits.entry(type_name).or_insert_with(|| Traits::new(type_name, keys.get(type_name)));
            change.replace_paths.iter().for_each(|path| own.note_forcing(path));
            let previous =
                members.last().filter(|previous: &&Member<'_>| tree[previous.node].block == tree[node].block);
            members.push(Member {
                block: previous
                    .map_or_else(|| plan.blocks.block(&change.address.resource), |previous| previous.block),
                change,
                node,
                family: *families.entry(type_name).or_insert_with(|| hash(providers::family(type_name))),
                object: stored.filter(|_| is_free),
                is_slot: is_declared && is_free,
                values: Default::default(),
                shifting: OnceLock::new(),
            });
        }
        for address in unlisted {
            let node = match address {
                Address::Instance(instance) => tree.add_instance(instance),
                other => tree.add_module(other.module()),
            };
            tree.occupy(node);
            if matches!(address, Address::Instance(_)) {
                [Side::Old, Side::New].into_iter().for_each(|side| tree.count(node, side));
            }
        }
        let mut at = vec![None; members.iter().map(|member| member.node.index() + 1).max().unwrap_or(0)];
        members
            .iter()
            .enumerate()
            .for_each(|(index, member)| at[member.node.index()] = Some(MemberId(index)));
        Self { state, plan, tree, members, at, traits, by_keys: OnceLock::new() }
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = MemberId> + use<> {
        (0..self.members.len()).map(MemberId)
    }

    pub fn those(&self, test: impl Fn(&Member<'p>) -> bool) -> Vec<MemberId> {
        self.ids().filter(|id| test(&self[*id])).collect()
    }

    pub fn at(&self, node: NodeId) -> Option<MemberId> {
        *self.at.get(node.index())?
    }

    pub fn block(&self, member: MemberId) -> NodeId {
        self.tree[self[member].node].block
    }

    pub fn module(&self, member: MemberId) -> NodeId {
        self.tree.module_of(self[member].node)
    }

    /// The label of its resource: a type and a name.
    pub fn name(&self, member: MemberId) -> LabelId {
        self.tree[self.tree[self[member].node].parent].label
    }

    pub fn has_natural_key(&self, member: MemberId) -> bool {
        self.traits[self[member].change.type_name()].key.is_some()
    }

    pub fn declared(&self, member: MemberId) -> Option<&'p Block> {
        self[member].block
    }

    /// Whether its block sets a naming argument to something that is not known yet.
    pub fn sets_name(&self, slot: MemberId) -> bool {
        let is_set = |path: &String| {
            let argument = attribute_of(path);
            providers::is_naming(argument)
                && self.declared(slot).is_some_and(|block| !block.argument(argument).is_null())
        };
        self[slot].change.unknown_paths().iter().any(is_set)
    }

    /// Does slow work for many members on every core.
    pub fn prepare(&self, members: &[MemberId], work: impl Fn(MemberId) + Sync + Send) {
        map_many(members, |member| {
            work(*member);
            None::<()>
        });
    }

    pub fn values(&self, member: MemberId, side: Side, detail: Detail) -> &Values {
        self[member].values[detail as usize][side as usize]
            .get_or_init(|| Box::new(self.decode(member, side, detail, &[])))
    }

    pub fn before(&self, member: MemberId) -> &Values {
        self.values(member, Side::Old, Detail::Telling)
    }

    pub fn after(&self, member: MemberId) -> &Values {
        self.values(member, Side::New, Detail::Telling)
    }

    fn decode(&self, member: MemberId, side: Side, detail: Detail, erased: &[String]) -> Values {
        let (change, state) = (self[member].change, self.state);
        let traits = &self.traits[change.type_name()];
        let (mut values, alias) = match side {
            Side::Old => {
                let provider = self[member]
                    .object
                    .and_then(|object| state.names[state[object].provider].address.as_ref());
                (
                    traits.decode(change.before(), detail, &[], erased),
                    provider.map(|provider| provider.alias.as_deref()),
                )
            }
            Side::New => (
                traits.decode(change.after(), detail, &change.unknown_paths(), erased),
                self[member].block.map(|block| self.plan.blocks.alias(block)),
            ),
        };
        values.leaves.splice(0..0, alias.map(Leaf::provider));
        values
    }

    /// The values of an object, and those wanted in its place, without what they hold of neighbours
    /// with the same keys: those shift too, and the plan cannot know that.
    pub fn shifting(&self, member: MemberId) -> &[Values; 2] {
        self[member].shifting.get_or_init(|| {
            let is_keyed =
                |neighbour: &MemberId| !self.tree.keys(self[*neighbour].node, Side::Old).is_empty();
            let keyed = self.neighbours(member).into_iter().filter(is_keyed);
            let mut erased: Vec<_> = keyed.flat_map(|neighbour| self.generated(neighbour)).collect();
            erased.retain(|held| {
                [self[member].change.before(), self[member].change.after()]
                    .iter()
                    .any(|values| values.0.contains(held))
            });
            erased.sort_by_key(|held| std::cmp::Reverse(held.len()));
            let (before, mut after) = match *erased {
                [] => (self.before(member).clone(), self.after(member).clone()),
                _ => (
                    self.decode(member, Side::Old, Detail::Telling, &erased),
                    self.decode(member, Side::New, Detail::Telling, &erased),
                ),
            };
            if !self[member].is_created() {
                self.keep_configured(member, &before, &mut after);
            }
            Box::new([before, after])
        })
    }

    /// Where an object stays, the plan does not tell the configuration's values from the provider's.
    fn keep_configured(&self, member: MemberId, before: &Values, after: &mut Values) {
        let (values, block) = (self[member].change.after(), self.declared(member));
        let is_generated =
            values.leaves().iter().any(|(path, value)| providers::generates_name(path) && !value.is_blank());
        let names = values.members().into_iter().map(|(name, _)| name);
        let set: HashSet<_> = names
            .filter(|name| block.is_none_or(|block| !block.argument(name).is_null()))
            .map(|name| hash(&*name))
            .collect();
        let is_configured = |leaf: &Leaf| leaf.role.names() && !is_generated && set.contains(&leaf.attribute);
        let unsure = after.leaves.extract_if(.., |leaf| before.has(leaf) && !is_configured(leaf));
        after.unknown.extend(unsure.map(|leaf| leaf.attribute));
        after.has_key &= after.leaves.iter().any(|leaf| leaf.role == Role::Key);
    }

    /// An old object's strings that the configuration does not set.
    pub fn generated(&self, member: MemberId) -> Vec<String> {
        let block = self.declared(member);
        let members = self[member].change.before().members().into_iter();
        let strings = members.filter(|(name, value)| {
            let is_set = block.is_some_and(|block| !block.argument(name).is_null());
            value.kind() == Kind::String
                && !is_set
                && !providers::is_placing(name)
                && !providers::is_naming(name)
        });
        strings
            .map(|(_, value)| value.text().into_owned())
            .filter(|text| text.len() >= SHORTEST_HELD)
            .collect()
    }

    /// The blocks that an old object depends on.
    pub fn needed(&self, member: MemberId) -> impl Iterator<Item = ResourceId> {
        self[member].object.into_iter().flat_map(|object| self.state.needed_blocks(object))
    }

    pub fn stored_block(&self, member: MemberId) -> Option<ResourceId> {
        Some(self.state.block(self[member].object?))
    }

    /// Of each block that an old object depends on, the object that has its keys, or the first of them.
    pub fn neighbours(&self, member: MemberId) -> Vec<MemberId> {
        let keys_of = |member: MemberId| self.tree.key_labels(self[member].node, Side::Old);
        let by_keys = self.by_keys.get_or_init(|| {
            self.ids().filter_map(|id| Some(((self.stored_block(id)?, keys_of(id)), id))).collect()
        });
        let keys = keys_of(member);
        let nearest =
            |block| (0..=keys.len()).rev().find_map(|length| by_keys.get(&(block, keys[..length].to_vec())));
        self.needed(member).filter_map(nearest).copied().filter(|neighbour| *neighbour != member).collect()
    }

    /// Whether a slot may be meant for an old object, perhaps after an update.
    pub fn fits(&self, old: MemberId, slot: MemberId) -> bool {
        self.fits_except(old, slot, &[])
    }

    pub fn fits_except(&self, old: MemberId, slot: MemberId, excused: &[u64]) -> bool {
        let (wanted, stored) = match self[slot].is_arriving() || self.name(old) != self.name(slot) {
            true => (self.after(slot), self.before(old)),
            false => (&self.shifting(slot)[1], &self.shifting(old)[0]),
        };
        self[old].family == self[slot].family && !wanted.contradict(stored, excused)
    }

    /// Whether it fits a new address without any update.
    pub fn is_alike(&self, old: MemberId, slot: MemberId) -> bool {
        self.fits(old, slot)
            && !self.values(slot, Side::New, Detail::Whole).differ(self.values(old, Side::Old, Detail::Whole))
    }
}
