//! Changes to the text of a state, and which records they touch.

use std::collections::BTreeSet;

use crate::json::{Patch, Raw, Slot, Span};
use crate::state::{EntryId, ObjectId, State, entry_fields, object_fields};

pub struct Splices<'s> {
    state: &'s State<'s>,
    pub patch: Patch<'s>,
    touched: Touched<'s>,
}

/// What the diff shows and the verification allows.
#[derive(Default)]
pub struct Touched<'t> {
    pub objects: BTreeSet<ObjectId>,
    pub entries: BTreeSet<EntryId>,
    /// Objects that a merge carries to another place in the file.
    pub carried: BTreeSet<ObjectId>,
    pub loose: Vec<LooseValue<'t>>,
}

/// A changed value outside any object or entry.
pub struct LooseValue<'v> {
    pub path: String,
    pub old: Option<Raw<'v>>,
    pub new: Option<String>,
}

impl<'s> Splices<'s> {
    pub(super) fn new(state: &'s State<'s>) -> Self {
        Self { state, patch: state.patch(), touched: Touched::default() }
    }

    pub fn touched(&self) -> &Touched<'s> {
        &self.touched
    }

    /// The text of a value as it is patched so far, to be put elsewhere.
    pub fn lift(&self, span: Span) -> String {
        self.state.document.lift(&self.patch, span)
    }

    pub fn set_object_field(&mut self, object: ObjectId, name: &str, json: Option<&str>) {
        self.patch.set_field(self.state[object].span.start, name, json, &object_fields(self.state.format));
        self.touched.objects.insert(object);
    }

    /// For a field that follows from where the entry's objects are, and so is not shown by itself.
    pub fn set_entry_field(&mut self, entry: EntryId, name: &str, json: Option<&str>) {
        self.patch.set_field(self.state[entry].span.start, name, json, &entry_fields(self.state.format));
    }

    pub(super) fn edit_entry_field(&mut self, entry: EntryId, name: &str, json: Option<&str>) {
        self.set_entry_field(entry, name, json);
        self.touched.entries.insert(entry);
    }

    /// Replaces or removes any value.
    pub fn edit(&mut self, slot: Slot, json: Option<&str>) {
        match json {
            Some(json) => self.patch.replace(slot, json),
            None => self.patch.remove(slot),
        }
        if !self.touch_record(slot) {
            let path = self.state.path_to(self.state.root.start, slot.value).unwrap_or_default();
            self.touched.loose.push(LooseValue {
                path,
                old: Some(self.state.value(slot)),
                new: json.map(str::to_owned),
            });
        }
    }

    /// Adds the field that ends `path` to the JSON object at `parent`.
    pub(super) fn add(&mut self, parent: u32, path: &str, json: &str, order: &[&str]) {
        self.patch.set_field(parent, path.rsplit('.').next().unwrap_or(path), Some(json), order);
        if !self.touch_record(Slot { parent, value: parent }) {
            self.touched.loose.push(LooseValue {
                path: path.to_owned(),
                old: None,
                new: Some(json.to_owned()),
            });
        }
    }

    /// Whether a record holds the slot.
    fn touch_record(&mut self, slot: Slot) -> bool {
        let state = self.state;
        let is_own_field = |entry: &EntryId| {
            let is_records = |name| {
                state.field(state[*entry].span.start, name).is_some_and(|list| list.value == slot.parent)
            };
            !is_records("instances") && !is_records("deposed")
        };
        if let Some(object) = state.object_holding(slot.value) {
            self.touched.objects.insert(object);
            return true;
        }
        let entry = state.entry_holding(slot.value).filter(is_own_field);
        self.touched.entries.extend(entry);
        entry.is_some()
    }

    pub(super) fn note_carried(&mut self, span: Span) {
        self.touched.carried.extend(self.state.objects_within(span));
    }
}
