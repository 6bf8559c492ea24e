//! Each type's natural key: the listed one, or else the one that its identity gives.

use foldhash::HashMap;

use crate::address::Mode;
use crate::evidence::{Plan, SchemaLookup, Schemas};
use crate::json::Raw;
use crate::knowledge::NaturalKey;
use crate::state::State;
use crate::state::cty::Type;

/// For the types of which a plan deletes an object.
#[derive(Default)]
pub struct NaturalKeys(HashMap<String, Option<NaturalKey>>);

impl NaturalKeys {
    pub fn of(state: &State<'_>, plan: &Plan, schemas: Option<&Schemas>) -> Self {
        let mut keys = HashMap::<String, Option<NaturalKey>>::default();
        for change in plan.changes.iter().filter(|change| change.action.deletes()) {
            let type_name = &change.address.resource.type_name;
            if keys.contains_key(type_name) {
                continue;
            }
            let object = change.object(state);
            let stored = object.and_then(|object| state.identity(object));
            let in_schema = || {
                let provider = state.names[state[object?].provider].address.as_ref()?;
                match schemas?.find(&provider.source, Mode::Managed, type_name) {
                    SchemaLookup::Found(schema) => schema.identity.and_then(|(_, parts)| names(parts)),
                    _ => None,
                }
            };
            let derived = || {
                let identity = Some(change.identity()).filter(|identity| !identity.is_null()).or(stored);
                NaturalKey::derived(&identity.map(parts).or_else(in_schema)?, change.before())
            };
            keys.insert(type_name.clone(), NaturalKey::listed(type_name).or_else(derived));
        }
        Self(keys)
    }

    pub fn get(&self, type_name: &str) -> Option<&NaturalKey> {
        self.0.get(type_name)?.as_ref()
    }
}

fn parts(identity: Raw<'_>) -> Vec<String> {
    identity.members().into_iter().map(|(name, _)| name.into_owned()).collect()
}

fn names(identity: Type) -> Option<Vec<String>> {
    if let Type::Object(parts) = identity { Some(parts.into_keys().collect()) } else { None }
}
