//! The top level of a state: its header and its list of records.

use foldhash::HashMap;

use super::reader::Reader;
use super::{Cure, Format, ModuleId, NotAState, State, Version, Writer, fields};
use crate::address::{Key, ProviderSource};
use crate::json::{Kind, Raw, Slot, Span, SyntaxError, Value, Walk, walk, walk_in_steps};

/// The top-level scalars, before it is known what kind of file they belong to.
#[derive(Default)]
pub(super) struct Top<'a> {
    fields: HashMap<&'static str, (Slot, Raw<'a>)>,
    has_list: bool,
    pub skipped_a_list: bool,
}

impl<'a> Top<'a> {
    fn get(&self, name: &str) -> Option<(Slot, Raw<'a>)> {
        self.fields.get(name).copied().filter(|(_, raw)| !raw.is_null())
    }

    fn version(&self) -> Option<u64> {
        whole_number(self.get("version")?.1)
    }

    pub fn format(&self) -> Option<Format> {
        [Format::V3, Format::V4].into_iter().find(|format| Some(format.number()) == self.version())
    }

    pub fn is_state(&self) -> bool {
        self.has_list || self.get("lineage").is_some()
    }

    pub fn is_complete_header(&self) -> bool {
        self.has_list && self.format().is_some() && self.get("serial").is_some()
    }

    pub fn other_kind(&self, state: &State<'_>) -> Option<NotAState> {
        let has = |name| self.get(name).is_some();
        Some(match self.version() {
            None if has("encrypted_data") => NotAState::Encrypted,
            None if has("planned_values") => NotAState::JsonPlan,
            None if has("format_version") => NotAState::Export,
            Some(3) if (has("backend") || has("state_store")) && state.entries.is_empty() => {
                NotAState::BackendPointer
            }
            Some(3 | 4) => return None,
            None if self.has_list && (has("lineage") || has("serial") || !state.objects.is_empty()) => {
                return None;
            }
            Some(version @ 0..=2) if self.is_state() || has("serial") => NotAState::TooOld(version),
            Some(version @ 5..) => NotAState::TooNew(version),
            _ => NotAState::OtherJson,
        })
    }
}

/// Reads `5`, and also `"5"` and `5.0`, which engines refuse.
fn whole_number(raw: Raw<'_>) -> Option<u64> {
    let text = raw.text();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

impl<'a> Reader<'a> {
    pub(super) fn document(&mut self, start: u32, ranges: usize) -> (Top<'a>, Option<SyntaxError>) {
        let (text, format) = (self.state.text, self.format);
        if ranges > 1 {
            let mut top = Top::default();
            if let Some(whole) = walk_in_steps(text, start, |value| self.top(&mut top, value, ranges)) {
                (self.state.root, self.state.outline) = whole;
                return (top, None);
            }
            *self = Self::new(self.state.document, format);
        }
        let mut top = Top::default();
        let (result, outline) = walk(text, start, |value| self.top(&mut top, value, 1));
        self.state.outline = outline;
        (top, result.map(|root| self.state.root = root).err())
    }

    fn top(&mut self, top: &mut Top<'a>, value: Value<'_, 'a>, ranges: usize) -> Walk {
        self.state.root = Span { start: value.slot.value, end: self.state.text.len() as u32 };
        if value.kind() == Kind::Object {
            self.record(value, fields::HEADER, |reader, name, value| {
                reader.top_field(top, name, value, ranges)
            })?;
        }
        Ok(())
    }

    fn top_field(
        &mut self,
        top: &mut Top<'a>,
        name: &'static str,
        value: Value<'_, 'a>,
        ranges: usize,
    ) -> Walk {
        let slot = value.slot;
        let format = match name {
            "resources" => Format::V4,
            "modules" => Format::V3,
            _ => {
                top.fields.insert(name, (slot, value.raw()?));
                return Ok(());
            }
        };
        if *self.format.get_or_insert(format) != format {
            top.skipped_a_list = true;
            return Ok(());
        }
        top.has_list = true;
        self.state.list.get_or_insert(slot.value);
        self.list(value, format, ranges)
    }

    fn header(&mut self, top: &Top<'a>) {
        let format = self.format.or(top.format());
        self.state.header.format_known = format.is_some();
        self.state.format = format.unwrap_or(Format::V4);
        let version = self.state.format.number();
        let root = Slot { parent: self.state.root.start, value: self.state.root.start };
        let set_version = Cure::Set(version.to_string());
        match top.get("version") {
            Some((_, raw)) if raw.as_u64() == Some(version) => {}
            Some((slot, raw)) if raw.as_u64().is_some() => {
                self.refused(slot, "names one format while the records are in the other", set_version);
            }
            Some((slot, _)) => self.refused(slot, "is not a whole number", set_version),
            None if top.has_list => self.refused(root, "is missing", set_version),
            None => {}
        }

        if let Some((_, raw)) = top.get("serial") {
            self.state.header.serial = whole_number(raw);
            let accepted = raw.as_u64().is_some_and(|serial| version == 4 || i64::try_from(serial).is_ok());
            self.state.header.bad_serial = (!accepted).then(|| Span::of(self.state.text, raw.0));
        }
        if let Some((slot, raw)) = top.get("lineage") {
            match raw.kind() {
                Kind::String => {}
                kind => self.refused(
                    slot,
                    "is not a string",
                    if kind.is_container() { Cure::Drop } else { Cure::Quote },
                ),
            }
            let lineage = raw.text();
            self.state.header.lineage =
                (!raw.kind().is_container() && !lineage.is_empty()).then(|| lineage.into_owned());
        }
        if let Some((slot, raw)) = top.get("terraform_version").filter(|(_, raw)| raw.0 != "\"\"") {
            self.state.header.terraform_version = raw.as_str().and_then(|text| Version::parse(&text));
            if self.state.header.terraform_version.is_none() {
                self.refused(slot, "is not a version number", Cure::Drop);
            }
        }
        if self.state.format == Format::V4 {
            top.get("outputs").into_iter().for_each(|(slot, raw)| self.outputs(ModuleId::ROOT, slot, raw));
            top.get("check_results").into_iter().for_each(|(slot, raw)| self.check_results(slot, raw));
        }
    }

    pub fn finish(mut self, top: &Top<'a>) -> State<'a> {
        self.header(top);
        let mut state = self.state;
        state.writer = writer(&state);
        state.defects.sort_by_key(|defect| defect.slot.value);
        state.build_index();
        state
    }
}

fn writer(state: &State<'_>) -> Writer {
    let addresses = || state.names.providers().filter_map(|(_, provider)| provider.address.as_ref());
    let unqualified = addresses().any(|address| matches!(address.source, ProviderSource::Unqualified(_)));
    let version = match (state.format, state.header.terraform_version) {
        (Format::V3, _) => Version::V0_11,
        (Format::V4, Some(version)) if version >= Version::V0_12 => version,
        (Format::V4, _) if unqualified => Version::V0_12,
        (Format::V4, _) => Version::LATEST,
    };
    let opentofu = addresses().any(|address| address.source.is_from_opentofu() || address.key != Key::None);
    Writer { version, opentofu }
}
