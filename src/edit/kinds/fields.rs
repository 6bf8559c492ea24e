//! Edits of fields, which leave every object where it is.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use crate::address::{AddressError, Selector};
use crate::edit::Draft;
use crate::edit::definition::{Effect, Operand, did, edit};
use crate::json::{Kind, Raw, Slot, Span, from_document};
use crate::state::{ObjectId, entry_fields, header_fields, is_plain_field, object_fields};

const NO_FIELD: &str = "there is no such field";

/// What holds a field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Record {
    /// The top level, written `.`.
    State,
    Objects(Selector),
}

/// The text of one valid value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Json(pub String);

edit! {
    /// Remove a resource entry that has no instances
    DropEmpty = "drop-empty" in FIELDS { resource: Selector = "RESOURCE" }
}

impl Effect for DropEmpty {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let (state, found) = (draft.state, draft.select().hollow_entries(&self.resource));
        ensure!(!found.is_empty(), "the state has no such entry without instances");
        found.iter().for_each(|entry| draft.splices.edit(state[*entry].slot, None));
        Ok(did("Removes", found.len(), "empty entry"))
    }
}

edit! {
    /// Remove a field, by its dotted path; the address . is the top level
    DropField = "drop-field" in FIELDS { record: Record = "ADDRESS", field: String = "FIELD" }
}

impl Effect for DropField {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let holders = self.record.holders(draft, &self.field)?;
        for holder in &holders {
            draft.splices.edit(holder.slot.context(NO_FIELD)?, None);
        }
        Ok(did("Removes", holders.len(), "field"))
    }
}

edit! {
    /// Give a field a value
    SetField = "set-field" in FIELDS { record: Record = "ADDRESS", field: String = "FIELD", value: Json = "JSON" }
}

impl Effect for SetField {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let (state, json) = (draft.state, &*self.value.0);
        let name = self.field.split('#').next().unwrap_or_default().to_ascii_lowercase();
        ensure!(self.record != Record::State || !["serial", "lineage"].contains(&&*name), "use --set-{name}");
        let mut edited = 0;
        for Holder { slot, record, order } in self.record.holders(draft, &self.field)? {
            match (slot, self.field.rsplit_once('.')) {
                (Some(slot), _) if state.value(slot).equivalent(Raw(json)) => continue,
                (Some(slot), _) => draft.splices.edit(slot, Some(json)),
                (None, None) => draft.splices.add(record, &self.field, json, &order),
                (None, Some((path, _))) => {
                    let parent = state
                        .follow(record, path)
                        .filter(|parent| state.value(*parent).kind() == Kind::Object);
                    draft.splices.add(
                        parent.context("there is no object to hold this field")?.value,
                        &self.field,
                        json,
                        &order,
                    );
                }
            }
            edited += 1;
        }
        Ok(did("Sets", edited, "field"))
    }

    fn secret(&self) -> Option<&str> {
        (!is_plain_field(&self.field, Raw(&self.value.0))).then_some(&self.value.0)
    }
}

edit! {
    /// Replace a list of one item by that item
    UnwrapField = "unwrap-field" in FIELDS { record: Record = "ADDRESS", field: String = "FIELD" }
}

impl Effect for UnwrapField {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let (state, holders) = (draft.state, self.record.holders(draft, &self.field)?);
        for holder in &holders {
            let slot = holder.slot.context(NO_FIELD)?;
            let (Kind::Array, [item]) = (state.value(slot).kind(), &*state.value(slot).items()) else {
                bail!("that field is no list of one item");
            };
            ensure!(item.kind() != Kind::Array, "its item is a list too; use --set-field");
            draft.splices.edit(slot, Some(&draft.splices.lift(Span::of(state.text, item.0))));
        }
        Ok(did("Unwraps", holders.len(), "field"))
    }
}

edit! {
    /// Give a lineage to a state without one; `random` makes one up
    SetLineage = "set-lineage" in FIELDS { lineage: String = "LINEAGE" }
}

impl Effect for SetLineage {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        draft.set_lineage(Some(&*self.lineage).filter(|lineage| *lineage != "random"))?;
        Ok(Some("Gives the state a lineage.".to_owned()))
    }
}

/// Where one record has a field, or would get it.
struct Holder {
    slot: Option<Slot>,
    record: u32,
    /// The usual order of that record's fields.
    order: Vec<&'static str>,
}

impl Record {
    fn holders(&self, draft: &Draft<'_>, field: &str) -> Result<Vec<Holder>> {
        let state = draft.state;
        let Self::Objects(selector) = self else {
            let record = state.root.start;
            return Ok(vec![Holder { slot: state.follow(record, field), record, order: header_fields() }]);
        };
        const LACK: &str = "no current object is there; name a deposed one as ADDRESS#KEY";
        let is_meant = |object: ObjectId| state[object].is_current() || selector.is_exact();
        let holders = draft.select().objects_where(selector, LACK, is_meant)?.into_iter().map(|object| {
            let (own, entry) = (state[object].span.start, state[state[object].entry].span.start);
            let own_slot = state.follow(own, field);
            if own_slot.is_none() && entry_fields(state.format).contains(&field) && field != "deposed" {
                return Holder {
                    slot: state.follow(entry, field),
                    record: entry,
                    order: entry_fields(state.format),
                };
            }
            Holder {
                slot: own_slot.or_else(|| state.follow(entry, field)),
                record: own,
                order: object_fields(state.format),
            }
        });
        Ok(holders.collect())
    }
}

impl Operand for Json {}

impl Operand for Record {
    fn selector(&self) -> Option<&Selector> {
        if let Self::Objects(selector) = self { Some(selector) } else { None }
    }
}

impl FromStr for Record {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if text == "." { Ok(Self::State) } else { text.parse().map(Self::Objects) }
    }
}

impl Display for Record {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::State => f.write_str("."),
            Self::Objects(selector) => selector.fmt(f),
        }
    }
}

impl FromStr for Json {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        from_document::<serde::de::IgnoredAny>(text)
            .map_err(|place| format!("the value is not JSON ({place}); a string needs double quotes"))?;
        Ok(Self(text.trim().to_owned()))
    }
}

impl Display for Json {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
