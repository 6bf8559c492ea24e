//! Format v4, written by Terraform 0.12 and later and by OpenTofu.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose::PAD};

use super::reader::Reader;
use super::{
    Cure, Engines, Entry, Flaw, ModuleId, Object, ProviderId, Resource, Spelling, StoredKey, Version, cty,
    fields,
};
use crate::address::{Key, Mode, ModulePath, ModuleStep, Step, is_identifier, steps, to_identifier};
use crate::json::{Kind, Raw, Slot, Span, Value, Walk};

/// Go's decoder does not mind stray bits in the last character.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// An entry's fields. Its instances may come before the fields that give their address.
#[derive(Default)]
struct Parts<'a> {
    module: Option<Raw<'a>>,
    mode: Option<Raw<'a>>,
    type_name: Option<Raw<'a>>,
    name: Option<Raw<'a>>,
    provider: ProviderId,
    /// Each `depends_on` item, which needs the module, with its place among the edges.
    relative: Vec<(usize, Raw<'a>)>,
}

impl<'a> Reader<'a> {
    pub(super) fn v4_entry(&mut self, entry: Value<'_, 'a>) -> Walk {
        if !self.is_record(&entry, "a resource", Engines::All) {
            return Ok(());
        }
        let (slot, first) = (entry.slot, self.state.objects.len());
        let mut parts = Parts::default();
        let span = self.record(entry, fields::V4_ENTRY, |reader, name, value| {
            if name == "instances" {
                return value.enter(|_, object| reader.v4_object(object, &mut parts.relative)).map(drop);
            }
            let (slot, raw) = (value.slot, Some(value.raw()?).filter(|raw| !raw.is_null()));
            match (name, raw) {
                ("module", _) => parts.module = raw,
                ("mode", _) => parts.mode = raw,
                ("type", _) => parts.type_name = raw,
                ("name", _) => parts.name = raw,
                ("provider", Some(raw)) => parts.provider = reader.state.names.provider(raw),
                ("each", Some(raw)) if !matches!(&*raw.text(), "" | "list" | "map") => {
                    let refused_by = Engines::Before(Version::V0_13);
                    reader.defect(
                        slot,
                        Flaw::Field { problem: "is neither list nor map", refused_by, cure: Cure::Drop },
                    );
                }
                _ => {}
            }
            Ok(())
        });
        // A file that ends inside an entry still holds that entry's whole instances.
        let last =
            self.state.objects[first..].last().map(|object| Span { start: slot.value, end: object.span.end });
        if let Some(span) = span.as_ref().ok().copied().or(last) {
            self.finish_v4_entry(&parts, slot, span, first);
        }
        span.map(drop)
    }

    fn finish_v4_entry(&mut self, parts: &Parts<'a>, slot: Slot, span: Span, first: usize) {
        let defects = self.state.defects.len();
        let module = parts.module.map_or(ModuleId::ROOT, |raw| self.v4_module(slot, raw));
        let mode = match parts.mode.map(Raw::text).as_deref() {
            Some("managed") => Mode::Managed,
            Some("data") => Mode::Data,
            other => {
                self.bad_address(slot, "Its mode is neither managed nor data", Engines::All);
                if other.is_some_and(|mode| mode.eq_ignore_ascii_case("data")) {
                    Mode::Data
                } else {
                    Mode::Managed
                }
            }
        };
        let names = [parts.type_name, parts.name];
        let [type_name, name] = names.map(|raw| raw.map(Raw::text).unwrap_or_default());
        if names.iter().flatten().any(|raw| raw.kind() != Kind::String) {
            self.bad_address(slot, "Its type or name is not a string", Engines::All);
        } else if !is_identifier(&type_name) || !is_identifier(&name) {
            self.bad_address(slot, "Its type or name is not a valid identifier", Engines::None);
        }
        let well_formed = self.state.defects.len() == defects;

        let state = &mut self.state;
        let (type_name, name) = (state.names.symbol(type_name), state.names.symbol(name));
        let resource = state.names.resource(Resource { module, mode, type_name, name });
        for (edge, raw) in &parts.relative {
            state.edges[*edge] = state.names.dependency(Spelling::Bracketed(module), *raw);
        }
        for object in &mut state.objects[first..] {
            object.resource = resource;
            object.well_formed &= well_formed;
            if !object.own_provider {
                object.provider = parts.provider;
            }
        }
        let objects = first as u32..state.objects.len() as u32;
        state.entries.push(Entry { resource, provider: parts.provider, slot, span, objects });
    }

    fn v4_module(&mut self, entry: Slot, raw: Raw<'a>) -> ModuleId {
        let (module, well_formed) = *self.module_spellings.entry(raw).or_insert_with(|| {
            let (path, well_formed) = module_path(raw);
            (self.state.names.module(path), well_formed)
        });
        if !well_formed {
            self.bad_address(entry, "Its module is not a valid module address", Engines::All);
        }
        module
    }

    fn v4_object(&mut self, value: Value<'_, 'a>, relative: &mut Vec<(usize, Raw<'a>)>) -> Walk {
        if !self.is_record(&value, "an instance", Engines::None) {
            return Ok(());
        }
        let slot = value.slot;
        let mut object = self.new_object(slot);
        let span = self.record(value, fields::V4_OBJECT, |reader, name, value| match name {
            "attributes" | "attributes_flat" if value.kind() == Kind::Object => {
                reader.attributes(value, &mut object, name == "attributes_flat")
            }
            "dependencies" | "depends_on" => {
                let state = &mut reader.state;
                let each = value.enter(|_, item| {
                    let raw = item.raw()?;
                    let dependency = if name == "dependencies" {
                        state.names.dependency(Spelling::Absolute, raw)
                    } else {
                        relative.push((state.edges.len(), raw));
                        Default::default()
                    };
                    state.edges.push(dependency);
                    Ok(())
                });
                each.map(drop)
            }
            _ => {
                let slot = value.slot;
                let raw = value.raw()?;
                if !raw.is_null() {
                    reader.v4_scalar(&mut object, name, slot, raw);
                }
                Ok(())
            }
        })?;
        if object.attributes.raw(self.state.text).kind() != Kind::Object {
            self.defect(slot, Flaw::NoAttributes);
        }
        object.span = span;
        object.edges.end = self.state.edges.len() as u32;
        self.state.objects.push(object);
        Ok(())
    }

    fn v4_scalar(&mut self, object: &mut Object, name: &'static str, slot: Slot, raw: Raw<'a>) {
        match name {
            "attributes" => object.attributes = self.span(raw),
            "index_key" => self.v4_key(object, slot, raw),
            "status" if raw.text() == "tainted" => object.tainted = true,
            "status" if raw.0 != "\"\"" => {
                let cure = Cure::Status { tainted: "\"tainted\"" };
                self.refused(slot, "is not \"tainted\", the only status there is", cure);
            }
            "deposed" if raw.0 != "\"\"" => {
                if raw.as_str().is_none_or(|key| key.len() != 8) {
                    self.refused(slot, "is not a key of eight characters", Cure::FreshKey);
                }
                object.deposed = Some(self.state.names.symbol(raw.text()));
            }
            "provider" if raw.0 != "\"\"" => {
                (object.provider, object.own_provider) = (self.state.names.provider(raw), true)
            }
            "create_before_destroy" => object.create_before_destroy = raw.is_true(),
            "skip_destroy" => object.skip_destroy = raw.is_true(),
            "private" if !self.accepts(name, raw, is_base64) => {
                self.refused(slot, "is not base64", Cure::Drop)
            }
            "sensitive_attributes" if raw.0 != "[]" => {
                object.sensitive_marks = self.span(raw);
                if !self.accepts(name, raw, |paths| {
                    paths.kind() == Kind::Array && paths.items().into_iter().all(is_path)
                }) {
                    self.bad_sensitive_paths(slot, raw);
                }
            }
            "identity" => {
                object.identity = self.span(raw);
                if raw.kind() == Kind::Object
                    && !raw.is_empty_container()
                    && raw.items().into_iter().all(Raw::is_null)
                {
                    self.defect(slot, Flaw::NullIdentity);
                }
            }
            _ => {}
        }
    }

    fn accepts(&mut self, field: &'static str, raw: Raw<'a>, is_valid: fn(Raw<'a>) -> bool) -> bool {
        self.accepted.contains(&(field, raw)) || (is_valid(raw) && self.accepted.insert((field, raw)))
    }

    fn bad_sensitive_paths(&mut self, slot: Slot, paths: Raw<'a>) {
        let bad = match paths.kind() {
            Kind::Array => paths
                .items()
                .into_iter()
                .filter(|path| !is_path(*path))
                .map(|path| self.slot(slot.value, path))
                .collect(),
            _ => vec![slot],
        };
        for slot in bad {
            let refused_by = Engines::Since(Version::V0_14);
            self.defect(slot, Flaw::Field { problem: "is not a valid path", refused_by, cure: Cure::Drop });
        }
    }

    fn v4_key(&mut self, object: &mut Object, slot: Slot, raw: Raw<'a>) {
        object.key = match raw.kind() {
            Kind::String => StoredKey::Name(self.state.names.symbol(raw.text())),
            Kind::Number => StoredKey::Index(raw.0.parse().unwrap_or_else(|_| {
                // Engines read a float and cut it.
                let number = raw.0.parse::<f64>().unwrap_or_default();
                if number.fract() != 0.0 {
                    self.bad_address(slot, "Its index has a fraction, which engines cut off", Engines::None);
                }
                number as i64
            })),
            _ => {
                self.bad_address(slot, "Its index_key is neither a number nor a string", Engines::All);
                object.well_formed = false;
                let inside = raw.items().first().copied().filter(|item| !item.kind().is_container());
                match inside.and_then(|item| item.0.parse().ok()) {
                    Some(index) => StoredKey::Index(index),
                    None if raw.kind() == Kind::Bool => StoredKey::Name(self.state.names.symbol(raw.text())),
                    None => StoredKey::Name(
                        self.state.names.symbol(inside.map_or(Cow::Borrowed("unknown"), Raw::text)),
                    ),
                }
            }
        };
    }
}

/// The best reading of a `module` field, and whether engines accept it.
fn module_path(raw: Raw<'_>) -> (ModulePath, bool) {
    let text = raw.text();
    if text.is_empty() {
        return (ModulePath::default(), true);
    }
    let Ok(steps) = steps(&text) else {
        let names = text.trim_start_matches("module.").split(".module.");
        return (ModulePath::from_names(names.map(|name| to_identifier(name.trim_end_matches(']')))), false);
    };
    let (mut path, rest) = ModulePath::take(&steps);
    let is_valid = |step: &ModuleStep| is_identifier(&step.name) && !matches!(step.key, Key::Index(..0));
    let well_formed = rest.is_empty() && path.0.iter().all(is_valid);
    for step in rest {
        match (step, path.0.last_mut()) {
            (Step::Name("module" | "root") | Step::Splat, _) | (Step::Key(_), None) => {}
            (Step::Name(name), _) => path.0.push(ModuleStep { name: (*name).to_owned(), key: Key::None }),
            (Step::Key(key), Some(last)) => last.key = key.clone(),
        }
    }
    (path, well_formed)
}

fn is_base64(raw: Raw<'_>) -> bool {
    BASE64.decode(raw.text().replace(['\r', '\n'], "")).is_ok()
}

fn is_path(path: Raw<'_>) -> bool {
    let is_step = |step: Raw<'_>| match &*step.field("type").text() {
        "get_attr" => step.field("value").kind() == Kind::String,
        "index" => cty::Type::Dynamic.misfits(step.field("value")).is_empty(),
        _ => false,
    };
    path.is_null() || (path.kind() == Kind::Array && path.items().into_iter().all(is_step))
}
