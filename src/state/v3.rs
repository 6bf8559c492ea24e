//! Format v3, written by Terraform 0.7 to 0.11.

use std::borrow::Cow;

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::reader::Reader;
use super::{
    Cure, Engines, Entry, Flaw, IdDigest, Module, ModuleId, ProviderId, Resource, ResourceId, Spelling,
    StoredKey, Symbol, Version, fields,
};
use crate::address::{InstanceAddress, Key, Mode, ModulePath, is_identifier};
use crate::json::{Kind, Raw, Span, Value, Walk, quote};
use crate::wording::hex;

const UPGRADE: Engines = Engines::Since(Version::V0_12);

/// What a module's entries still lack until its `path` is known, which may come last.
#[derive(Default)]
struct Pending<'a> {
    /// Each entry's key and `type`.
    keys: Vec<(Raw<'a>, Cow<'a, str>)>,
    edges: Vec<Raw<'a>>,
}

/// The key of an instance in its module's `resources`, if v3 can spell it.
pub fn v3_key(address: &InstanceAddress) -> Option<String> {
    let local = address.resource.local();
    match address.key {
        _ if address.resource.module != address.resource.module.without_keys() => None,
        Key::None => Some(local.to_string()),
        Key::Index(index) => Some(format!("{local}.{index}")),
        Key::Name(_) => None,
    }
}

/// The JSON of a module's `path`.
pub fn path_json(path: &ModulePath) -> String {
    format!("[{}]", ["root"].into_iter().chain(path.names()).map(quote).collect::<Vec<_>>().join(","))
}

impl<'a> Reader<'a> {
    pub(super) fn v3_module(&mut self, module: Value<'_, 'a>) -> Walk {
        if !self.is_record(&module, "a module", UPGRADE) {
            return Ok(());
        }
        let (slot, first_entry) = (module.slot, self.state.entries.len());
        let (mut pending, mut path, mut outputs, mut list) = (Pending::default(), Raw::NULL, None, None);
        let span = self.record(module, fields::V3_MODULE, |reader, name, value| {
            match name {
                "path" => path = value.raw()?,
                "outputs" => outputs = Some((value.slot, value.raw()?)),
                "resources" => {
                    list.get_or_insert(value.slot.value);
                    value
                        .enter(|key, entry| reader.v3_entry(key.unwrap_or(Raw::NULL), entry, &mut pending))?;
                }
                _ => {}
            }
            Ok(())
        });

        let steps = path.items();
        let well_formed = path.kind() == Kind::Array
            && steps.first().is_some_and(|first| first.text() == "root")
            && steps.iter().all(|step| step.kind() == Kind::String);
        if !well_formed && span.is_ok() {
            self.defect(slot, Flaw::ModulePath);
        }
        let names = steps
            .iter()
            .map(|step| step.text())
            .enumerate()
            .filter(|(depth, name)| *depth > 0 || !name.trim().eq_ignore_ascii_case("root"));
        let path = self.state.names.module(ModulePath::from_names(names.map(|(_, name)| name)));
        if let Some((slot, outputs)) = outputs {
            self.outputs(path, slot, outputs);
        }
        for raw in pending.edges {
            let dependency = self.state.names.dependency(Spelling::Dotted(path), raw);
            self.state.edges.push(dependency);
        }
        for (entry, (key, declared_type)) in (first_entry..).zip(pending.keys) {
            self.address_v3_entry(entry, path, well_formed, key.text(), &declared_type);
        }
        let end = span.as_ref().map_or(self.state.text.len() as u32, |span| span.end);
        self.state.modules.push(Module {
            path,
            slot,
            span: Span { start: slot.value, end },
            list,
            well_formed,
        });
        span.map(drop)
    }

    fn v3_entry(&mut self, key: Raw<'a>, entry: Value<'_, 'a>, pending: &mut Pending<'a>) -> Walk {
        if !self.is_record(&entry, "a resource", Engines::All) {
            return Ok(());
        }
        let (slot, first) = (entry.slot, self.state.objects.len());
        let first_edge = self.state.edges.len() + pending.edges.len();
        let (mut provider, mut declared_type) = (ProviderId::default(), Cow::Borrowed(""));
        let span = self.record(entry, fields::V3_ENTRY, |reader, name, value| {
            match name {
                "type" => declared_type = value.raw()?.text(),
                "provider" => provider = reader.state.names.provider(value.raw()?),
                "depends_on" => drop(value.enter(|_, item| item.raw().map(|raw| pending.edges.push(raw)))?),
                "primary" => reader.v3_object(value, None)?,
                _ => drop(value.enter(|_, object| reader.v3_object(object, Some(Symbol::default())))?),
            }
            Ok(())
        });
        let span = span.inspect_err(|_| self.state.objects.truncate(first))?;

        if self.state.objects[first..].iter().any(|object| !object.is_current()) {
            self.name_deposed_objects(first);
        }
        let edges = first_edge as u32..(self.state.edges.len() + pending.edges.len()) as u32;
        for object in &mut self.state.objects[first..] {
            (object.provider, object.edges) = (provider, edges.clone());
        }
        let objects = first as u32..self.state.objects.len() as u32;
        self.state.entries.push(Entry { resource: ResourceId::default(), provider, slot, span, objects });
        pending.keys.push((key, declared_type));
        Ok(())
    }

    /// Positions shift when an object goes, so each deposed object gets a key from its content.
    fn name_deposed_objects(&mut self, first: usize) {
        let text = self.state.text;
        let mut objects = self.state.objects.split_off(first);
        // 0.11 writes a primary with a blank id to say that there is none.
        objects.retain(|object| !object.is_current() || matches!(object.id_digest, IdDigest::Hash(_)));
        let mut occurrences = HashMap::<String, u32>::default();
        for object in objects.iter_mut().filter(|object| !object.is_current()) {
            let content =
                object.id.raw(text).canonical() + &object.span.raw(text).field("attributes").canonical();
            let hash = Sha256::new().chain_update(&content);
            let occurrence = occurrences.entry(content).and_modify(|count| *count += 1).or_default();
            let hash = hash.chain_update(occurrence.to_be_bytes()).finalize();
            let key = hex(&hash[..4]);
            object.deposed = Some(self.state.names.symbol(key.into()));
        }
        self.state.objects.append(&mut objects);
    }

    fn v3_object(&mut self, value: Value<'_, 'a>, deposed: Option<Symbol>) -> Walk {
        if !self.is_record(&value, "a deposed object", UPGRADE) {
            return Ok(());
        }
        let mut object = self.new_object(value.slot);
        let mut own_id = None;
        object.span = self.record(value, fields::V3_OBJECT, |reader, name, value| {
            let slot = value.slot;
            match (name, value.kind()) {
                ("attributes", _) => reader.attributes(value, &mut object, true)?,
                (_, Kind::Null) | ("meta", _) => {}
                ("id", kind) => {
                    let id = *own_id.insert(value.raw()?);
                    if kind != Kind::String {
                        reader.not_a_string(slot, id);
                    }
                }
                (_, Kind::Bool) => object.tainted = value.raw()?.is_true(),
                _ => reader.refused(slot, "is not a boolean", Cure::Status { tainted: "true" }),
            }
            Ok(())
        })?;
        // 0.11 goes by the record's own id, whatever the attributes say.
        self.set_id(&mut object, own_id.unwrap_or(Raw::NULL));
        object.deposed = deposed;
        self.state.objects.push(object);
        Ok(())
    }

    fn address_v3_entry(
        &mut self,
        entry: usize,
        module: ModuleId,
        mut well_formed: bool,
        key: Cow<'a, str>,
        declared_type: &str,
    ) {
        let slot = self.state.entries[entry].slot;
        let mut parts: Vec<Cow<'a, str>> = match key {
            Cow::Borrowed(key) => key.split('.').map(Cow::Borrowed).collect(),
            Cow::Owned(key) => key.split('.').map(|part| part.to_owned().into()).collect(),
        };
        let mode = if parts.len() > 2 && parts[0] == "data" { Mode::Data } else { Mode::Managed };
        parts.drain(..usize::from(mode == Mode::Data));
        let index = parts.get(2).filter(|_| parts.len() == 3).and_then(|digits| digits.parse::<i64>().ok());
        let padded =
            index.is_some() && parts.pop().is_some_and(|digits| digits.len() > 1 && digits.starts_with('0'));
        let malformed = parts.len() != 2;
        if parts.len() == 1 {
            parts.insert(0, declared_type.to_owned().into());
        }
        let name = if malformed { parts[1..].join("_").into() } else { std::mem::take(&mut parts[1]) };
        let type_name = std::mem::take(&mut parts[0]);

        let names = &mut self.state.names;
        let valid_names =
            is_identifier(&type_name) && is_identifier(&name) && names[module].names().all(is_identifier);
        let mistyped = !declared_type.is_empty() && declared_type != type_name;
        let resource =
            Resource { module, mode, type_name: names.symbol(type_name), name: names.symbol(name) };
        let resource = names.resource(resource);
        if malformed {
            self.bad_address(slot, "Its key is not [data.]TYPE.NAME[.INDEX]", Engines::All);
        } else if mistyped {
            let mut meant = Box::new(names.address(resource));
            declared_type.clone_into(&mut meant.type_name);
            let problem = "Its key and its type field name different resource types";
            self.defect(slot, Flaw::Address { problem, breaks: Engines::All, meant: Some(meant) });
        } else if !valid_names {
            self.bad_address(slot, "A name in its address is not a valid identifier after 0.11", UPGRADE);
        } else if padded {
            self.bad_address(slot, "Its index has a leading zero, which is octal after 0.11", UPGRADE);
        }
        well_formed &= !malformed && !mistyped;

        let entry = &mut self.state.entries[entry];
        entry.resource = resource;
        for object in &mut self.state.objects[entry.objects.start as usize..entry.objects.end as usize] {
            (object.resource, object.key) = (resource, index.map_or(StoredKey::None, StoredKey::Index));
            object.well_formed = well_formed;
        }
    }
}
