//! All that one `fix` is asked to do.

use foldhash::HashSet;
use indexmap::IndexSet;
use sha2::{Digest, Sha256};

use super::Edit;
use crate::address::ResourceAddress;
use crate::json::Raw;
use crate::state::State;
use crate::wording::hex;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub work: Work,
    /// Replaces a serial that cannot rise.
    pub serial: Option<u64>,
    pub guards: Vec<Guard>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// These edits, and then the automatic repairs.
    Edit { base: Base, edits: Vec<Edit> },
    /// Install this snapshot as it is.
    Adopt(String),
}

/// What edits start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Stored,
    /// The whole records of a truncated file.
    Salvaged,
    /// The state without the text around it, even if that looks like records.
    Unwrapped,
}

/// What must hold, or what the user accepts, before anything is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    IfSerial(u64),
    /// The resource has the same objects under the same keys as when this digest was made.
    IfSame(ResourceAddress, String),
    AcceptLineage(String),
    /// The resources that the engine's rendering lacks are not in the stored state either.
    AcceptMissing,
    /// The stored state is the right one, although the backend records another checksum.
    AcceptStored,
}

impl Default for Work {
    fn default() -> Self {
        Self::Edit { base: Base::Stored, edits: Vec::new() }
    }
}

impl Base {
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Self::Stored => None,
            Self::Salvaged => Some("--salvage"),
            Self::Unwrapped => Some("--unwrap"),
        }
    }
}

impl Guard {
    /// Unlike the serial, this is not changed by an edit of another resource.
    pub fn same_members(state: &State<'_>, resource: &ResourceAddress) -> Self {
        let objects =
            state.names.find_resource(resource).map_or(&[][..], |resource| state.instances(resource));
        let current = objects.iter().filter(|object| state[**object].is_current());
        let mut members: Vec<_> = current
            .map(|object| {
                let name = state.id(*object).unwrap_or_else(|| state.attributes(*object).canonical().into());
                format!("{}\0{name}\0", state.key(*object))
            })
            .collect();
        members.sort();
        Self::IfSame(resource.clone(), hex(&Sha256::digest(members.concat())[..4]))
    }

    pub fn args(&self) -> Vec<String> {
        let (flag, values) = match self {
            Self::IfSerial(serial) => ("--if-serial", vec![serial.to_string()]),
            Self::IfSame(resource, digest) => ("--if-same", vec![resource.to_string(), digest.clone()]),
            Self::AcceptLineage(lineage) => ("--accept-lineage", vec![lineage.clone()]),
            Self::AcceptMissing => ("--accept-missing", Vec::new()),
            Self::AcceptStored => ("--update-digest", Vec::new()),
        };
        [flag.to_owned()].into_iter().chain(values).collect()
    }
}

impl Request {
    pub fn of(edits: impl IntoIterator<Item = impl Into<Edit>>) -> Self {
        let edits = edits.into_iter();
        // Most have one edit, and a state can have tens of thousands of findings.
        let mut exact = Vec::with_capacity(edits.size_hint().0);
        exact.extend(edits.map(Into::into));
        Self { work: Work::Edit { base: Base::Stored, edits: exact }, ..Self::default() }
    }

    pub fn starting_from(base: Base) -> Self {
        Self { work: Work::Edit { base, edits: Vec::new() }, ..Self::default() }
    }

    pub fn adopt(file: &str) -> Self {
        Self { work: Work::Adopt(file.to_owned()), ..Self::default() }
    }

    pub fn guarded(mut self, guards: impl IntoIterator<Item = Guard>) -> Self {
        self.guards.extend(guards);
        self
    }

    pub fn edits(&self) -> &[Edit] {
        match &self.work {
            Work::Edit { edits, .. } => edits,
            Work::Adopt(_) => &[],
        }
    }

    /// Whether it leaves everything to the automatic repairs.
    pub fn is_plain(&self) -> bool {
        self.work == Work::default() && self.serial.is_none()
    }

    /// The values that were typed, any of which may be a secret.
    pub fn secrets(&self) -> HashSet<String> {
        let typed = self.edits().iter().filter_map(|edit| edit.effect().secret());
        typed
            .flat_map(|json| Raw(json).leaves().into_values().map(|value| value.text().into_owned()))
            .collect()
    }

    /// The files that it reads, perhaps repeatedly.
    pub fn snapshots(&self) -> impl Iterator<Item = &str> {
        let adopted = if let Work::Adopt(file) = &self.work { Some(&**file) } else { None };
        adopted.into_iter().chain(self.edits().iter().filter_map(|edit| edit.effect().snapshot()))
    }

    /// One request that does what all do, unless they start from different states.
    pub fn merged<'r>(requests: impl IntoIterator<Item = &'r Self>) -> Option<Self> {
        let (mut edits, mut guards) = (IndexSet::<&Edit>::new(), IndexSet::<&Guard>::new());
        let (mut start, mut adopted, mut serial) = (Base::Stored, None, None);
        for request in requests {
            match &request.work {
                Work::Edit { base: Base::Stored, .. } => {}
                Work::Edit { base, .. } if [Base::Stored, *base].contains(&start) => start = *base,
                Work::Adopt(file) if adopted.is_none_or(|other| other == file) => adopted = Some(file),
                _ => return None,
            }
            edits.extend(request.edits());
            guards.extend(&request.guards);
            serial = serial.or(request.serial);
        }
        let work = match adopted {
            None => Work::Edit { base: start, edits: edits.into_iter().cloned().collect() },
            Some(file) if edits.is_empty() && start == Base::Stored => Work::Adopt(file.clone()),
            Some(_) => return None,
        };
        Some(Self { work, serial, guards: guards.into_iter().cloned().collect() })
    }

    /// Each flag with its values.
    pub fn args(&self) -> Vec<Vec<String>> {
        let start = match &self.work {
            Work::Edit { base, .. } => base.flag().map(|flag| vec![flag.to_owned()]),
            Work::Adopt(file) => Some(vec!["--adopt".to_owned(), file.clone()]),
        };
        let serial = self.serial.map(|serial| vec!["--set-serial".to_owned(), serial.to_string()]);
        let edits = self.edits().iter().map(Edit::args);
        start.into_iter().chain(edits).chain(serial).chain(self.guards.iter().map(Guard::args)).collect()
    }
}
