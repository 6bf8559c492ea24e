//! What another copy of a state holds.

use std::hash::BuildHasher;

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::versions::VERSION_PREFIX;
use crate::address::InstanceAddress;
use crate::json::Raw;
use crate::knowledge::{NaturalKey, providers};
use crate::state::{Format, ObjectId, State};
use crate::wording::hex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// `errored.tfstate`, which an engine writes when it cannot save a state, or else prints into its log.
    Errored,
    /// `STATE.backup`, the state before the last run.
    LastRun,
    /// An older backup, or an earlier version in a bucket.
    Older,
}

#[derive(Debug)]
pub struct Unreadable {
    pub name: String,
    pub origin: Origin,
    /// A clause, such as "it is truncated".
    pub reason: String,
    /// The records before the damage, if there are any.
    pub remains: Option<Snapshot>,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    /// What `--adopt` and `--restore` take as FILE.
    pub name: String,
    pub origin: Origin,
    pub format: Format,
    pub lineage: Option<String>,
    pub serial: u64,
    /// The managed objects, by address.
    pub objects: Vec<Held>,
    /// Those of its current objects, where a rule has to compare them.
    pub records: HashMap<InstanceAddress, Record>,
}

/// What a provider reads of an object, as JSON.
#[derive(Clone, Debug)]
pub struct Record {
    pub attributes: String,
    pub identity: String,
    pub schema_version: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    pub address: InstanceAddress,
    pub deposed: Option<String>,
    pub id: Option<String>,
    /// What it is known by under another address: its id or, if that tells nothing, its ARN, a hash
    /// of its natural key, or one of all its attributes.
    pub likeness: String,
    /// A hash of its type, its likeness and its ARN, so that it differs from its namesake in another account.
    pub identity: u64,
}

impl Held {
    /// A hash of the object with its address.
    pub fn trace(&self) -> u64 {
        foldhash::quality::FixedState::default().hash_one((&self.address, self.identity))
    }

    /// Whether a state has no object at its address and deposed key.
    pub fn has_room_in(&self, state: &State<'_>) -> bool {
        state.find_object(&self.address, self.deposed.as_deref()).is_none()
    }

    pub fn of(state: &State<'_>, object: ObjectId) -> Self {
        let (id, attributes) = (state.id(object), state.attributes(object));
        let content = || {
            let key = NaturalKey::listed(state.type_name(object)).and_then(|key| key.value(attributes, &[]));
            hex(&Sha256::digest(key.map_or_else(|| attributes.canonical(), |parts| parts.join(","))))
        };
        let telling = id.clone().filter(|id| !id.is_empty() && !providers::id_is_constant(id));
        let likeness = telling.or_else(|| state.link(object)).map_or_else(content, Into::into);
        let identity = (state.type_name(object), &likeness, state.link(object));
        Self {
            identity: foldhash::quality::FixedState::default().hash_one(identity),
            address: state.address(object),
            deposed: state.deposed_key(object).map(str::to_owned),
            likeness,
            id: id.map(Into::into),
        }
    }
}

impl Snapshot {
    /// Whether it is in a bucket, and no file.
    pub fn is_version(&self) -> bool {
        self.name.starts_with(VERSION_PREFIX)
    }

    /// The serial that the state had when this was its content. 0.11 gives its backup the next one.
    pub fn taken_at(&self) -> u64 {
        self.serial.saturating_sub(u64::from(self.origin == Origin::LastRun && self.format == Format::V3))
    }

    /// Of a damaged file, this has the whole records.
    pub fn of(name: String, origin: Origin, state: &State<'_>) -> Self {
        let mut objects: Vec<_> = state.managed().map(|object| Held::of(state, object)).collect();
        objects.sort();
        let (lineage, serial) = (state.header.lineage.clone(), state.header.serial.unwrap_or(0));
        Self { name, origin, format: state.format, lineage, serial, objects, records: HashMap::default() }
    }

    pub fn keep_records(&mut self, state: &State<'_>) {
        let current = state.managed().filter(|object| state[*object].is_current());
        let record = |object| Record {
            attributes: state.attributes(object).0.to_owned(),
            identity: state.identity(object).unwrap_or(Raw::NULL).0.to_owned(),
            schema_version: state.schema_version(object),
        };
        self.records = current.map(|object| (state.address(object), record(object))).collect();
    }

    /// The current and deposed objects at an address.
    pub fn at(&self, address: &InstanceAddress) -> &[Held] {
        let rest = &self.objects[self.objects.partition_point(|held| held.address < *address)..];
        &rest[..rest.partition_point(|held| held.address == *address)]
    }

    /// Whether it has this id in this place.
    pub fn holds(&self, held: &Held) -> bool {
        let place = (&held.address, &held.deposed, &held.id);
        self.objects.binary_search_by(|own| (&own.address, &own.deposed, &own.id).cmp(&place)).is_ok()
    }
}
