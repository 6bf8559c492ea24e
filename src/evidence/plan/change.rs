//! What a plan does to one object.

use serde_json::value::RawValue;

use super::wire::WireResource;
use crate::address::InstanceAddress;
use crate::json::{Raw, overlaps};
use crate::state::{ObjectId, State};

#[derive(Clone)]
pub struct Change {
    pub address: InstanceAddress,
    /// The address in the state, if a `moved` block or the engine moves the object.
    pub previous: Option<Box<InstanceAddress>>,
    pub deposed: Option<String>,
    pub action: Action,
    pub reason: Reason,
    /// Whether the plan has an `action_reason` for it.
    pub has_reason: bool,
    pub imports: bool,
    /// `None` unless it is imported by an id. That may be a secret.
    pub import_id: Option<Box<str>>,
    /// The dotted paths that force the replacement.
    pub replace_paths: Vec<String>,
    /// The JSON of each `Part`, in one allocation.
    parts: Box<str>,
    starts: [u32; 5],
}

enum Part {
    Before,
    After,
    AfterUnknown,
    Identity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Keep,
    Create,
    Update,
    Delete,
    DeleteThenCreate,
    CreateThenDelete,
    Forget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// By `-replace`.
    Requested,
    Tainted,
    /// By `replace_triggered_by`.
    Triggered,
    /// Its block is declared, and no longer has this key.
    NoMember,
    /// Its module instance is no longer declared.
    NoModule,
    Other,
}

impl Action {
    pub fn replaces(self) -> bool {
        matches!(self, Self::DeleteThenCreate | Self::CreateThenDelete)
    }

    pub fn creates(self) -> bool {
        self == Self::Create || self.replaces()
    }

    pub fn deletes(self) -> bool {
        self == Self::Delete || self.replaces()
    }
}

impl Change {
    /// None for what is no managed object.
    pub(super) fn of(resource: &WireResource<'_>) -> Option<Self> {
        let change = &resource.change;
        let action = match *change.actions {
            ["create"] | ["create", "forget"] | ["forget", "create"] => Action::Create,
            ["update"] => Action::Update,
            ["delete"] => Action::Delete,
            ["delete", "create"] => Action::DeleteThenCreate,
            ["create", "delete"] => Action::CreateThenDelete,
            ["forget"] => Action::Forget,
            _ => Action::Keep,
        };
        let reason = match resource.action_reason.unwrap_or_default() {
            "replace_by_request" => Reason::Requested,
            "replace_because_tainted" => Reason::Tainted,
            "replace_by_triggers" => Reason::Triggered,
            "delete_because_count_index" | "delete_because_each_key" => Reason::NoMember,
            "delete_because_no_module" => Reason::NoModule,
            _ => Reason::Other,
        };
        let dotted = |path: Raw<'_>| path.items().into_iter().map(Raw::text).collect::<Vec<_>>().join(".");
        let mut parts = [change.before, change.after, change.after_unknown, change.before_identity]
            .map(|part| part.map_or("", RawValue::get));
        if action == Action::Keep {
            parts[Part::After as usize..].fill("");
        }
        let starts = std::array::from_fn(|part| parts[..part].iter().map(|part| part.len() as u32).sum());
        let address = InstanceAddress::managed(&resource.address)?;
        Some(Self {
            previous: resource
                .previous_address
                .as_deref()
                .and_then(InstanceAddress::managed)
                .filter(|previous| *previous != address)
                .map(Box::new),
            address,
            deposed: resource.deposed.clone(),
            action,
            reason,
            has_reason: resource.action_reason.is_some_and(|reason| !reason.is_empty()),
            imports: change.importing.is_some(),
            import_id: Raw::of(change.importing).get("id").as_str().map(Box::from),
            replace_paths: Raw::of(change.replace_paths).items().into_iter().map(dotted).collect(),
            parts: parts.concat().into(),
            starts,
        })
    }

    pub fn type_name(&self) -> &str {
        &self.address.resource.type_name
    }

    pub fn stored_at(&self) -> &InstanceAddress {
        self.previous.as_deref().unwrap_or(&self.address)
    }

    /// The record that it changes.
    pub fn object(&self, state: &State<'_>) -> Option<ObjectId> {
        state.find_object(self.stored_at(), self.deposed.as_deref())
    }

    fn part(&self, part: Part) -> Raw<'_> {
        let part = part as usize;
        Raw(&self.parts[self.starts[part] as usize..self.starts[part + 1] as usize])
    }

    pub fn before(&self) -> Raw<'_> {
        self.part(Part::Before)
    }

    /// Values that are not yet known are absent or null.
    pub fn after(&self) -> Raw<'_> {
        self.part(if self.action == Action::Keep { Part::Before } else { Part::After })
    }

    /// The identity of an object that changes, or null.
    pub fn identity(&self) -> Raw<'_> {
        self.part(Part::Identity)
    }

    /// The dotted paths of the values that only the apply will tell.
    pub fn unknown_paths(&self) -> Vec<String> {
        self.part(Part::AfterUnknown).marked_paths()
    }

    /// Whether it is replaced only for values that are not yet known, and so for another object's sake.
    pub fn is_knock_on(&self) -> bool {
        let unknown = self.unknown_paths();
        self.action.replaces()
            && !matches!(self.reason, Reason::Requested | Reason::Tainted)
            && self.replace_paths.iter().all(|path| overlaps(path, &unknown))
    }
}
