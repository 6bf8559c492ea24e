//! The addresses before and after a plan, as one tree.
//!
//! A call or a resource is a *collection*, and its keys are its children, even an absent one. So the
//! way from the root to an instance alternates between names and keys.

use std::borrow::Cow;
use std::ops::Index;

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::address::{Address, InstanceAddress, Key, Mode, ModulePath, ModuleStep, ResourceAddress};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Label<'p> {
    Call(&'p str),
    Resource { type_name: &'p str, name: &'p str },
    Key(Cow<'p, Key>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

pub const ROOT: NodeId = NodeId(0);
/// The root of the same addresses without their keys.
const BLOCKS: NodeId = NodeId(1);

#[derive(Clone)]
pub struct Node {
    pub parent: NodeId,
    pub label: LabelId,
    /// Equal for all instances of one block of the configuration.
    pub block: NodeId,
    /// Whether the state has any record here, be it deposed or of a data source.
    pub is_occupied: bool,
    /// On each side, the managed objects at or below it.
    objects: [u32; 2],
    /// On each side, the children that have any.
    children: [u32; 2],
    /// On each side, a bit for each kind of key that its children have.
    kinds: [u8; 2],
    next_index: i64,
}

#[derive(Clone)]
pub struct Tree<'p> {
    nodes: Vec<Node>,
    labels: IndexSet<Label<'p>, foldhash::fast::RandomState>,
    children: HashMap<(NodeId, LabelId), NodeId>,
    /// Plans list the instances of a resource, and the resources of a module, one after the other.
    last: Option<(&'p ResourceAddress, NodeId)>,
}

impl Node {
    fn new(parent: NodeId, label: LabelId, block: NodeId) -> Self {
        Self {
            parent,
            label,
            block,
            is_occupied: false,
            objects: [0; 2],
            children: [0; 2],
            kinds: [0; 2],
            next_index: 0,
        }
    }

    pub fn objects(&self, side: Side) -> u32 {
        self.objects[side as usize]
    }

    pub fn has_key_like(&self, key: &Key, side: Side) -> bool {
        self.kinds[side as usize] & kind_bit(key) != 0
    }

    pub fn children(&self, side: Side) -> u32 {
        self.children[side as usize]
    }
}

impl Index<NodeId> for Tree<'_> {
    type Output = Node;
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

fn kind_bit(key: &Key) -> u8 {
    match key {
        Key::None => 1,
        Key::Index(_) => 2,
        Key::Name(_) => 4,
    }
}

fn labels_of(module: &ModulePath) -> impl Iterator<Item = Label<'_>> {
    module.0.iter().flat_map(|step| [Label::Call(&step.name), Label::Key(Cow::Borrowed(&step.key))])
}

fn label_of(resource: &ResourceAddress) -> Label<'_> {
    Label::Resource { type_name: &resource.type_name, name: &resource.name }
}

impl<'p> Tree<'p> {
    pub fn with_room(instances: usize) -> Self {
        let nodes = [ROOT, BLOCKS].map(|root| Node::new(root, LabelId(0), BLOCKS)).into();
        Self {
            nodes,
            labels: IndexSet::from_iter([Label::Key(Cow::Owned(Key::None))]),
            children: HashMap::with_capacity_and_hasher(instances * 2, Default::default()),
            last: None,
        }
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn add_module(&mut self, module: &'p ModulePath) -> NodeId {
        labels_of(module).fold(ROOT, |parent, label| self.add(parent, label))
    }

    pub fn add_instance(&mut self, instance: &'p InstanceAddress) -> NodeId {
        let own = &instance.resource;
        let resource = match self.last {
            Some((last, node)) if last == own => node,
            Some((last, node)) if last.module == own.module => self.add(self[node].parent, label_of(own)),
            _ => {
                let module = self.add_module(&own.module);
                self.add(module, label_of(own))
            }
        };
        self.last = Some((own, resource));
        self.add(resource, Label::Key(Cow::Borrowed(&instance.key)))
    }

    fn add(&mut self, parent: NodeId, label: Label<'p>) -> NodeId {
        let label = LabelId(self.labels.insert_full(label).0 as u32);
        self.add_child(parent, label)
    }

    fn add_child(&mut self, parent: NodeId, label: LabelId) -> NodeId {
        if let Some(child) = self.child(parent, label) {
            return child;
        }
        let mut block = self[parent].block;
        match &self.labels[label.0 as usize] {
            Label::Key(key) => {
                if let Key::Index(index) = **key {
                    let next = &mut self.nodes[parent.0 as usize].next_index;
                    *next = index.saturating_add(1).max(*next);
                }
            }
            _ => block = self.child(block, label).unwrap_or_else(|| self.push(block, label, BLOCKS)),
        }
        self.push(parent, label, block)
    }

    fn push(&mut self, parent: NodeId, label: LabelId, block: NodeId) -> NodeId {
        let child = NodeId(self.nodes.len() as u32);
        self.nodes.push(Node::new(parent, label, block));
        self.children.insert((parent, label), child);
        child
    }

    /// A key of the same kind as `like` that its collection has on neither side.
    pub fn add_spare(&mut self, like: NodeId) -> NodeId {
        let (collection, is_named) = (self[like].parent, matches!(self.key(like), Some(Key::Name(_))));
        loop {
            let number = self[collection].next_index.max(1);
            self.nodes[collection.0 as usize].next_index = number.wrapping_add(1);
            let key = if is_named { Key::Name(format!("removed-{number}")) } else { Key::Index(number) };
            let size = self.nodes.len();
            let spare = self.add(collection, Label::Key(Cow::Owned(key)));
            if self.nodes.len() > size {
                return spare;
            }
        }
    }

    pub fn count(&mut self, mut node: NodeId, side: Side) {
        while node != ROOT {
            let kind = self.key(node).map_or(0, kind_bit);
            let own = &mut self.nodes[node.0 as usize];
            own.objects[side as usize] += 1;
            let is_first = own.objects[side as usize] == 1;
            node = own.parent;
            let parent = &mut self.nodes[node.0 as usize];
            parent.children[side as usize] += u32::from(is_first);
            parent.kinds[side as usize] |= kind;
        }
    }

    pub fn occupy(&mut self, mut node: NodeId) {
        while !std::mem::replace(&mut self.nodes[node.0 as usize].is_occupied, true) {
            node = self[node].parent;
        }
    }

    pub fn member(&self, collection: NodeId, key: &Key) -> Option<NodeId> {
        let label = self.labels.get_index_of(&Label::Key(Cow::Owned(key.clone())))?;
        self.child(collection, LabelId(label as u32))
    }

    pub fn child(&self, parent: NodeId, label: LabelId) -> Option<NodeId> {
        self.children.get(&(parent, label)).copied()
    }

    pub fn label(&self, node: NodeId) -> &Label<'p> {
        &self.labels[self[node].label.0 as usize]
    }

    /// None for a collection.
    pub fn key(&self, node: NodeId) -> Option<&Key> {
        if let Label::Key(key) = self.label(node) { Some(key) } else { None }
    }

    /// The collection of a key, or else the node itself.
    pub fn collection(&self, node: NodeId) -> NodeId {
        if self.key(node).is_some() { self[node].parent } else { node }
    }

    /// Whether a key is a position in a list, be it spelled as a name.
    pub fn is_position(&self, node: NodeId) -> bool {
        match self.key(node) {
            Some(Key::Index(_)) => true,
            Some(Key::Name(name)) => name.parse::<u16>().is_ok_and(|number| number < 1000),
            _ => false,
        }
    }

    /// From the node itself up to, but without, the root.
    pub fn ancestors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |node| Some(self[*node].parent)).take_while(|node| *node != ROOT)
    }

    /// From below the root down to the node.
    pub fn path(&self, node: NodeId) -> Vec<NodeId> {
        let mut path = Vec::with_capacity(8);
        path.extend(self.ancestors(node));
        path.reverse();
        path
    }

    /// The module instance that holds an instance of a resource or of a call.
    pub fn module_of(&self, instance: NodeId) -> NodeId {
        self[self[instance].parent].parent
    }

    /// Where `node` would be if its ancestor `from` were at `to`, if anything is there.
    pub fn moved(&self, node: NodeId, from: NodeId, to: NodeId) -> Option<NodeId> {
        if node == from {
            Some(to)
        } else {
            self.child(self.moved(self[node].parent, from, to)?, self[node].label)
        }
    }

    pub fn add_moved(&mut self, node: NodeId, from: NodeId, to: NodeId) -> NodeId {
        if node == from {
            return to;
        }
        let parent = self.add_moved(self[node].parent, from, to);
        self.add_child(parent, self[node].label)
    }

    /// The outermost ancestor that has no object on one side.
    pub fn outermost_without(&self, node: NodeId, side: Side) -> Option<NodeId> {
        self.ancestors(node).take_while(|node| self[*node].objects(side) == 0).last()
    }

    /// The keys on the way to a node, outermost first. A lone `[0]` is mostly a switch, and is left out.
    pub fn keys(&self, node: NodeId, side: Side) -> Vec<NodeId> {
        let mut path = self.path(node);
        path.retain(|node| match self.key(*node) {
            None | Some(Key::None) => false,
            Some(Key::Index(0)) => self[self[*node].parent].children(side) > 1,
            Some(_) => true,
        });
        path
    }

    pub fn labels(&self, nodes: &[NodeId]) -> Vec<LabelId> {
        nodes.iter().map(|node| self[*node].label).collect()
    }

    pub fn key_labels(&self, node: NodeId, side: Side) -> Vec<LabelId> {
        self.labels(&self.keys(node, side))
    }

    pub fn find_block(&self, resource: &ResourceAddress) -> Option<NodeId> {
        let mut labels = resource.module.names().map(Label::Call).chain([label_of(resource)]);
        labels.try_fold(BLOCKS, |parent, label| {
            self.child(parent, LabelId(self.labels.get_index_of(&label)? as u32))
        })
    }

    pub fn address(&self, node: NodeId) -> Address {
        if node == ROOT || node == BLOCKS {
            return Address::Module(ModulePath::default());
        }
        match (self.address(self[node].parent), self.label(node)) {
            (Address::Module(mut module), Label::Call(name)) => {
                module.0.push(ModuleStep { name: (*name).to_owned(), key: Key::None });
                Address::Module(module)
            }
            (Address::Module(mut module), Label::Key(key)) => {
                module.0.last_mut().into_iter().for_each(|call| call.key = key.as_ref().clone());
                Address::Module(module)
            }
            (Address::Module(module), Label::Resource { type_name, name }) => {
                let (type_name, name) = ((*type_name).to_owned(), (*name).to_owned());
                ResourceAddress { module, mode: Mode::Managed, type_name, name }.into()
            }
            (Address::Resource(resource), Label::Key(key)) if **key != Key::None => {
                InstanceAddress { resource, key: key.as_ref().clone() }.into()
            }
            (whole, _) => whole,
        }
    }
}
