//! A copy of a state for an engine to read, marked so that no other state can pass for it.

use anyhow::{Context, Result};
use serde_json::json;

use crate::address::{InstanceAddress, Key, ModulePath, ResourceAddress};
use crate::json::{Kind, Patch, quote};
use crate::state::{Damage, Format, ObjectId, State, header_fields, v3_key};

/// What would make a clone more than one plain, current object that depends on nothing.
const NOT_CLONED: [&str; 8] = [
    "deposed",
    "status",
    "tainted",
    "index_key",
    "dependencies",
    "depends_on",
    "create_before_destroy",
    "skip_destroy",
];

pub struct Candidate {
    pub bytes: Vec<u8>,
    /// Its lineage, the name of one of its outputs, and how the name of each clone starts.
    pub mark: String,
    /// Each object that has a clone, with that one's address.
    pub clones: Vec<(ObjectId, InstanceAddress)>,
}

impl Candidate {
    /// The state is kept whole, since the settings of a provider may come from any object. An engine's events name
    /// no deposed key, and 0.11 reads no deposed object, so those to ask about get a clone under a name of its own.
    pub fn of(state: &State<'_>, cloned: &[ObjectId]) -> Result<Self> {
        let mark = format!("tfdoctor_{}", uuid::Uuid::new_v4().simple());
        let output = json!({"type": "string", "value": "x"});
        if state.damage == Some(Damage::Empty) {
            // Every engine reads this format.
            let root = json!({"path": ["root"], "outputs": {&mark: output}, "resources": {}});
            let empty = json!({"version": 3, "terraform_version": "0.11.0", "serial": 1, "lineage": mark, "modules": [root]});
            return Ok(Self { bytes: empty.to_string().into_bytes(), mark, clones: Vec::new() });
        }
        let mut patch = state.patch();
        patch.set_field(state.root.start, "lineage", Some(&quote(&mark)), &header_fields());
        add_output(state, &mut patch, &mark, &output.to_string())
            .context("this state has no place for an output")?;
        let clones = cloned.iter().zip(0..).filter_map(|(object, number)| {
            let mut resource =
                ResourceAddress { name: format!("{mark}_{number}"), ..state.resource_address(*object) };
            // In its own module it would wait for all that the call depends on. A v3 state may not name a provider in full.
            let provider = state.names[state[*object].provider].address.as_ref();
            if state.format.requires_provider() && provider.is_some_and(|provider| provider.module.is_root())
            {
                resource.module = ModulePath::default();
            }
            let address = resource.instance(Key::None);
            add_clone(state, &mut patch, *object, &address).map(|()| (*object, address))
        });
        let clones = clones.collect();
        Ok(Self { bytes: patch.render(state.root).into_bytes(), mark, clones })
    }
}

fn add_output(state: &State<'_>, patch: &mut Patch<'_>, name: &str, output: &str) -> Option<()> {
    let outputs = format!("{{{}:{output}}}", quote(name));
    let holder = match state.format {
        Format::V4 => state.root.start,
        Format::V3 => match state.modules.iter().find(|module| state.names[module.path].is_root()) {
            Some(root) => root.span.start,
            None => {
                patch.append(state.list?, None, &format!(r#"{{"path":["root"],"outputs":{outputs}}}"#));
                return Some(());
            }
        },
    };
    match state.field(holder, "outputs").filter(|slot| state.value(*slot).kind() == Kind::Object) {
        Some(slot) => patch.append(slot.value, Some(name), output),
        None => patch.set_field(holder, "outputs", Some(&outputs), &[]),
    }
    Some(())
}

fn add_clone(
    state: &State<'_>,
    patch: &mut Patch<'_>,
    object: ObjectId,
    address: &InstanceAddress,
) -> Option<()> {
    let (own, resource) = (&state[object], &address.resource);
    let record = state.patch().render_without(own.span.start, &NOT_CLONED);
    let provider = state[own.entry].span.raw(state.text).field("provider");
    let provider = if provider.is_null() { String::new() } else { format!(r#""provider":{},"#, provider.0) };
    let type_name = quote(&resource.type_name);
    match state.format {
        Format::V4 => {
            let (module, name) = (quote(&resource.module.to_string()), quote(&resource.name));
            let entry = format!(
                r#"{{"module":{module},"mode":"managed","type":{type_name},"name":{name},{provider}"instances":[{record}]}}"#
            );
            patch.append(state.list?, None, &entry);
        }
        Format::V3 => {
            let entry = format!(r#"{{"type":{type_name},{provider}"primary":{record}}}"#);
            patch.append(state.module_holding(own.span.start)?.list?, Some(&v3_key(address)?), &entry);
        }
    }
    Some(())
}
