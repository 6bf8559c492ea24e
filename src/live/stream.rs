//! What `plan -json` prints.

use foldhash::HashMap;

use crate::address::InstanceAddress;
use crate::files;
use crate::json::Raw;
use crate::state::{ObjectId, State};

#[derive(Default)]
pub struct Stream {
    /// The names of the outputs that it has planned.
    pub outputs: Vec<String>,
    pub objects: HashMap<InstanceAddress, Seen>,
    pub errors: Vec<Error>,
    /// Whether an error names neither an address nor a file, as one about a deposed object does.
    has_vague_error: bool,
}

/// What it says of one address. Its events do not tell the objects there apart.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// How many refreshes have begun.
    pub asked: usize,
    /// How many have ended well, whether or not they found the object.
    pub answered: usize,
    /// The refresh did not find the current object.
    pub is_lost: bool,
    pub is_changed: bool,
    has_error: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Error {
    pub summary: String,
    pub detail: String,
    pub address: String,
    /// The file of the configuration that it points at.
    pub file: String,
}

impl Stream {
    pub fn read(stdout: &[u8]) -> Self {
        let mut stream = Self::default();
        // A provider that crashes adds lines that are no JSON.
        for line in files::text(stdout)
            .lines()
            .filter(|line| serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok())
        {
            let event = Raw(line);
            let text = |path: &str| event.at(path).as_str().unwrap_or_default().into_owned();
            match &*text("type") {
                "outputs" => stream
                    .outputs
                    .extend(event.get("outputs").members().into_iter().map(|(name, _)| name.into_owned())),
                "refresh_start" => stream.note(&text("hook.resource.addr"), |seen| seen.asked += 1),
                "refresh_complete" => stream.note(&text("hook.resource.addr"), |seen| seen.answered += 1),
                "resource_drift" if text("change.action") == "delete" => {
                    stream.note(&text("change.resource.addr"), |seen| seen.is_lost = true)
                }
                "planned_change" => stream.note(&text("change.resource.addr"), |seen| seen.is_changed = true),
                "diagnostic" if text("diagnostic.severity") == "error" => stream.add(Error {
                    summary: text("diagnostic.summary"),
                    detail: text("diagnostic.detail"),
                    address: text("diagnostic.address"),
                    file: text("diagnostic.range.filename"),
                }),
                _ => {}
            }
        }
        stream
    }

    fn add(&mut self, error: Error) {
        self.note(&error.address, |seen| seen.has_error = true);
        self.has_vague_error |= error.address.is_empty() && error.file.is_empty();
        self.errors.push(error);
    }

    fn note(&mut self, address: &str, note: impl FnOnce(&mut Seen)) {
        if let Some(address) = InstanceAddress::managed(address) {
            note(self.objects.entry(address).or_default());
        }
    }

    pub fn seen(&self, address: &InstanceAddress) -> Seen {
        self.objects.get(address).copied().unwrap_or_default()
    }

    /// Whether it names an output or a clone of the candidate with this mark.
    pub fn shows(&self, mark: &str) -> bool {
        self.outputs
            .iter()
            .chain(self.objects.keys().map(|address| &address.resource.name))
            .any(|name| name.starts_with(mark))
    }

    /// Whether a plan, though it failed, has all that it would have had at an object's address.
    pub fn has_planned(&self, state: &State<'_>, object: ObjectId) -> bool {
        let address = state.address(object);
        self.seen(&address).answered == state.find(&address).len()
            && !self.has_vague_error
            && !self.seen(&address).has_error
    }

    /// Whether it has tried to read every object at that address, and failed.
    pub fn has_failed_at(&self, state: &State<'_>, object: ObjectId) -> bool {
        let address = state.address(object);
        self.seen(&address).answered == 0 && self.seen(&address).asked == state.find(&address).len()
    }
}
