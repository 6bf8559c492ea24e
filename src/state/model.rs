//! A state as it was read, and the ways of looking things up in it.

use std::borrow::Cow;
use std::ops::{Index, Range};

use super::{
    Damage, Defect, DependencyId, Document, EntryId, Format, ModuleId, Names, ObjectId, ProviderId,
    ResourceId, StoredKey, Symbol, Version, Wrapper, Writer,
};
use crate::address::{InstanceAddress, Key, Mode, ResourceAddress};
use crate::json::{Outline, Raw, Slot, Span};

pub struct State<'a> {
    pub document: &'a Document<'a>,
    pub text: &'a str,
    /// The JSON document, without what may surround it.
    pub root: Span,
    pub outline: Outline,
    pub format: Format,
    pub header: Header,
    pub writer: Writer,
    /// Why the file could not be read to its end. The records before that point are kept.
    pub damage: Option<Damage>,
    pub wrapper: Option<Wrapper>,
    /// Where the top-level list of resources or modules starts.
    pub list: Option<u32>,
    pub modules: Vec<Module>,
    pub entries: Vec<Entry>,
    pub objects: Vec<Object>,
    pub outputs: Vec<Output<'a>>,
    pub defects: Vec<Defect>,
    pub names: Names<'a>,
    pub(super) edges: Vec<DependencyId>,
    /// Objects sorted by resource, key and deposed key, with each resource's start.
    pub(super) sorted: Vec<ObjectId>,
    pub(super) starts: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Header {
    /// None if it is absent or unreadable.
    pub serial: Option<u64>,
    /// The field as written, if engines refuse it.
    pub bad_serial: Option<Span>,
    /// None if it is absent or empty.
    pub lineage: Option<String>,
    pub terraform_version: Option<Version>,
    /// Whether the format was seen, and not assumed for a file that ends too early.
    pub format_known: bool,
}

/// An element of v3's `modules`.
pub struct Module {
    pub path: ModuleId,
    pub slot: Slot,
    pub span: Span,
    /// Where its `resources` start.
    pub list: Option<u32>,
    pub well_formed: bool,
}

/// An element of v4's `resources`, or a member of a v3 module's.
pub struct Entry {
    /// The best reading of the address, if that is malformed.
    pub resource: ResourceId,
    pub provider: ProviderId,
    pub slot: Slot,
    pub span: Span,
    pub(super) objects: Range<u32>,
}

/// A current or deposed instance.
pub struct Object {
    pub entry: EntryId,
    pub resource: ResourceId,
    pub key: StoredKey,
    /// v3 has no deposed keys, so there it is derived from the content.
    pub deposed: Option<Symbol>,
    pub provider: ProviderId,
    /// Whether the provider is named by the instance, as OpenTofu does, and not by its entry.
    pub own_provider: bool,
    pub tainted: bool,
    pub create_before_destroy: bool,
    /// OpenTofu forgets such an object where it would destroy another.
    pub skip_destroy: bool,
    /// False if the address above is only the best reading of a malformed one.
    pub well_formed: bool,
    pub id_digest: IdDigest,
    pub span: Span,
    pub(super) parent: u32,
    pub(super) attributes: Span,
    pub(super) sensitive_marks: Span,
    pub(super) identity: Span,
    pub(super) id: Span,
    /// The `arn` or `self_link` attribute.
    pub(super) link: Span,
    pub(super) region: Span,
    pub(super) edges: Range<u32>,
}

/// Enough about an id to find the blank and the equal ones without going back to the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IdDigest {
    Absent,
    Blank,
    Hash(u32),
}

pub struct Output<'a> {
    pub module: ModuleId,
    pub name: Cow<'a, str>,
    pub value: Raw<'a>,
    pub sensitive: bool,
}

impl Entry {
    pub fn objects(&self) -> impl ExactSizeIterator<Item = ObjectId> + Clone + use<> {
        self.objects.clone().map(ObjectId)
    }
}

impl Object {
    pub fn is_current(&self) -> bool {
        self.deposed.is_none()
    }

    pub fn slot(&self) -> Slot {
        Slot { parent: self.parent, value: self.span.start }
    }
}

impl Index<ObjectId> for State<'_> {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }
}

impl Index<EntryId> for State<'_> {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }
}

impl<'a> State<'a> {
    pub fn object_ids(&self) -> impl DoubleEndedIterator<Item = ObjectId> + Clone + use<> {
        (0..self.objects.len() as u32).map(ObjectId)
    }

    pub fn entry_ids(&self) -> impl Iterator<Item = EntryId> + use<> {
        (0..self.entries.len() as u32).map(EntryId)
    }

    pub fn managed(&self) -> impl Iterator<Item = ObjectId> {
        self.object_ids().filter(|object| self.is_managed(*object))
    }

    pub fn is_managed(&self, object: ObjectId) -> bool {
        self.names[self[object].resource].mode == Mode::Managed
    }

    pub fn type_name(&self, object: ObjectId) -> &str {
        &self.names[self.names[self[object].resource].type_name]
    }

    pub fn key(&self, object: ObjectId) -> Key {
        self.names.key(self[object].key)
    }

    pub fn address(&self, object: ObjectId) -> InstanceAddress {
        InstanceAddress { resource: self.resource_address(object), key: self.key(object) }
    }

    pub fn resource_address(&self, object: ObjectId) -> ResourceAddress {
        self.names.address(self[object].resource)
    }

    pub fn deposed_key(&self, object: ObjectId) -> Option<&str> {
        self[object].deposed.map(|key| &self.names[key])
    }

    /// The address, with `#KEY` for a deposed object.
    pub fn label(&self, object: ObjectId) -> String {
        let address = self.address(object);
        self.deposed_key(object).map_or_else(|| address.to_string(), |key| format!("{address}#{key}"))
    }

    pub fn record(&self, object: ObjectId) -> Raw<'a> {
        self[object].span.raw(self.text)
    }

    pub fn id(&self, object: ObjectId) -> Option<Cow<'a, str>> {
        let id = self[object].id.raw(self.text);
        (!id.is_null()).then(|| id.text())
    }

    pub fn link(&self, object: ObjectId) -> Option<Cow<'a, str>> {
        self[object].link.raw(self.text).as_str()
    }

    pub fn region(&self, object: ObjectId) -> Option<Cow<'a, str>> {
        self[object].region.raw(self.text).as_str().filter(|region| !region.is_empty())
    }

    /// The version of the provider's schema that the attributes follow.
    pub fn schema_version(&self, object: ObjectId) -> u64 {
        let path = self.format.schema_version_field().split('.');
        path.fold(self.record(object), Raw::field).text().parse().unwrap_or(0)
    }

    /// The provider's JSON, or the flat map of strings that v3 has and v4 may inherit.
    pub fn attributes(&self, object: ObjectId) -> Raw<'a> {
        Some(self[object].attributes)
            .filter(|span| !span.is_empty())
            .map_or(Raw::NULL, |span| span.raw(self.text))
    }

    /// The bytes in its attributes that are not UTF-8, which the text does not tell apart.
    pub fn invalid_bytes(&self, object: ObjectId) -> impl Iterator<Item = &[u8]> {
        self.document.invalid_within(self[object].attributes).iter().map(|(_, bytes)| *bytes)
    }

    /// The `sensitive_attributes` field, unless it is plainly empty.
    pub fn sensitive_marks(&self, object: ObjectId) -> Option<Raw<'a>> {
        Some(self[object].sensitive_marks).filter(|span| !span.is_empty()).map(|span| span.raw(self.text))
    }

    pub fn identity(&self, object: ObjectId) -> Option<Raw<'a>> {
        Some(self[object].identity.raw(self.text)).filter(|identity| !identity.is_null())
    }

    /// In v3 these belong to the entry, and so to each of its objects.
    pub fn dependencies(&self, object: ObjectId) -> &[DependencyId] {
        let edges = &self[object].edges;
        &self.edges[edges.start as usize..edges.end as usize]
    }

    /// The resource block that declares an object.
    pub fn block(&self, object: ObjectId) -> ResourceId {
        self.names.block(self[object].resource)
    }

    /// The resource blocks that an object depends on.
    pub fn needed_blocks(&self, object: ObjectId) -> impl Iterator<Item = ResourceId> {
        self.dependencies(object).iter().filter_map(|dependency| self.names[*dependency].referent.block())
    }

    /// A resource's objects by key, each current one before those deposed from it.
    pub fn instances(&self, resource: ResourceId) -> &[ObjectId] {
        &self.sorted[self.starts[resource.index()] as usize..self.starts[resource.index() + 1] as usize]
    }

    /// Every resource that has an object.
    pub fn resources(&self) -> impl Iterator<Item = (ResourceId, &[ObjectId])> {
        let all = self.names.resource_ids().map(|resource| (resource, self.instances(resource)));
        all.filter(|(_, objects)| !objects.is_empty())
    }

    pub fn objects_at(&self, resource: ResourceId, key: StoredKey) -> &[ObjectId] {
        let all = self.instances(resource);
        let rest = &all[all.partition_point(|object| self[*object].key < key)..];
        &rest[..rest.partition_point(|object| self[*object].key == key)]
    }

    /// The current and deposed objects at an address.
    pub fn find(&self, address: &InstanceAddress) -> &[ObjectId] {
        match (self.names.find_resource(&address.resource), self.names.find_key(&address.key)) {
            (Some(resource), Some(key)) => self.objects_at(resource, key),
            _ => &[],
        }
    }

    pub fn find_object(&self, address: &InstanceAddress, deposed: Option<&str>) -> Option<ObjectId> {
        self.find_objects(address, deposed).first().copied()
    }

    /// Several only if records are repeated.
    pub fn find_objects(&self, address: &InstanceAddress, deposed: Option<&str>) -> &[ObjectId] {
        let Some(key) = deposed.map_or(Some(None), |key| self.names.find_symbol(key).map(Some)) else {
            return &[];
        };
        let all = self.find(address);
        let rest = &all[all.partition_point(|object| self[*object].deposed < key)..];
        &rest[..rest.partition_point(|object| self[*object].deposed == key)]
    }

    /// The current object at the address of `object`.
    pub fn current(&self, object: ObjectId) -> Option<ObjectId> {
        let at_address = self.objects_at(self[object].resource, self[object].key);
        at_address.first().copied().filter(|first| self[*first].is_current())
    }

    /// The serial, unless it is unreadable or so large that it cannot rise.
    pub fn usable_serial(&self) -> Option<u64> {
        let largest = if self.format == Format::V3 { i64::MAX as u64 } else { u64::MAX };
        match (self.header.serial, self.header.bad_serial) {
            (None, None) => Some(0),
            (serial, _) => serial.filter(|serial| *serial < largest),
        }
    }

    /// Whether the file is a whole state, or there is nothing in it to misread.
    pub fn is_whole_or_empty(&self) -> bool {
        matches!(self.damage, None | Some(Damage::Empty))
    }

    pub(super) fn build_index(&mut self) {
        let mut sorted: Vec<_> = self.object_ids().collect();
        sorted.sort_by_key(|id| (self[*id].resource, self[*id].key, self[*id].deposed));
        let mut starts = vec![0; self.names.resource_ids().len() + 1];
        for object in &self.objects {
            starts[object.resource.index() + 1] += 1;
        }
        for next in 1..starts.len() {
            starts[next] += starts[next - 1];
        }
        (self.sorted, self.starts) = (sorted, starts);
    }
}
