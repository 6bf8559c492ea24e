//! What the readers of both formats share: tolerant records, and the sink that they fill.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::fields::{Field, Shape};
use super::{
    Cure, Defect, Document, Engines, EntryId, Flaw, Format, Header, IdDigest, ModuleId, Names, Object,
    ProviderId, ResourceId, State, StoredKey, Version, Writer,
};
use crate::json::{Kind, Outline, Raw, Slot, Span, Value, Walk, Wanted};

const MOST_FIELDS: usize = 16;

pub(super) struct Reader<'a> {
    pub state: State<'a>,
    /// Set by the first list of records.
    pub format: Option<Format>,
    /// Each spelling of a v4 `module`, and whether it is well formed.
    pub module_spellings: HashMap<Raw<'a>, (ModuleId, bool)>,
    /// Values that many records repeat, so that each is judged once.
    pub accepted: HashSet<(&'static str, Raw<'a>)>,
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Document<'a>, format: Option<Format>) -> Self {
        let state = State {
            document,
            text: &document.text,
            root: Span::default(),
            outline: Outline::default(),
            format: Format::V4,
            header: Header::default(),
            writer: Writer { version: Version::LATEST, opentofu: false },
            damage: None,
            wrapper: None,
            list: None,
            modules: Vec::new(),
            entries: Vec::new(),
            objects: Vec::new(),
            outputs: Vec::new(),
            defects: Vec::new(),
            names: Names::new(),
            edges: Vec::new(),
            sorted: Vec::new(),
            starts: Vec::new(),
        };
        Self { state, format, module_spellings: HashMap::default(), accepted: HashSet::default() }
    }

    /// Reads an object's known fields through `read`, after noting repeats and wrong shapes.
    pub fn record(
        &mut self,
        record: Value<'_, 'a>,
        fields: &'static [Field],
        mut read: impl FnMut(&mut Self, &'static str, Value<'_, 'a>) -> Walk,
    ) -> Walk<Span> {
        let mut seen = [0; MOST_FIELDS];
        record.enter(|key, value| {
            let Some(index) = key.and_then(|key| find_field(fields, key)) else {
                return Ok(());
            };
            let (field, slot, kind) = (&fields[index], value.slot, value.kind());
            let earlier = std::mem::replace(&mut seen[index], slot.value);
            if earlier != 0 {
                self.defect(
                    slot,
                    Flaw::Repeated { earlier, holds_records: matches!(field.shape, Shape::Records(_)) },
                );
            }
            match field.shape {
                Shape::Any => read(self, field.name, value),
                _ if kind == Kind::Null => Ok(()),
                Shape::Is(wanted) | Shape::Records(wanted) if kind == wanted => read(self, field.name, value),
                _ => value.raw().map(|raw| self.judge_shape(field, slot, raw)),
            }
        })
    }

    fn judge_shape(&mut self, field: &Field, slot: Slot, raw: Raw<'a>) {
        let (problem, cure) = match field.shape {
            Shape::Count if raw.as_u64().is_some() => return,
            Shape::Count => {
                let meant = raw.text().parse::<f64>().map_or(0, |number| number as u64);
                ("is not a whole number", Cure::Set(meant.to_string()))
            }
            Shape::Is(Kind::Bool) => ("is not a boolean", Cure::Set((raw.text() == "true").to_string())),
            Shape::Is(Kind::String) => ("is not a string", Cure::Drop),
            Shape::Is(Kind::Array) | Shape::Records(Kind::Array) => {
                ("is not a list", drop_if_hollow(field.shape, raw))
            }
            _ => ("is not an object", drop_if_hollow(field.shape, raw)),
        };
        self.defect(slot, Flaw::Field { problem, refused_by: field.read_by, cure });
    }

    /// Whether a list's item is an object. Anything else is noted as a defect.
    pub fn is_record(&mut self, value: &Value<'_, 'a>, record: &'static str, null_breaks: Engines) -> bool {
        match value.kind() {
            Kind::Object => return true,
            Kind::Null => self.defect(value.slot, Flaw::Null { record, breaks: null_breaks }),
            Kind::Array => self.refused(value.slot, "is not an object", Cure::ByHand),
            _ => self.refused(value.slot, "is not an object", Cure::Drop),
        }
        false
    }

    pub fn defect(&mut self, slot: Slot, flaw: Flaw) {
        self.state.defects.push(Defect { slot, flaw });
    }

    pub fn refused(&mut self, slot: Slot, problem: &'static str, cure: Cure) {
        self.defect(slot, Flaw::Field { problem, refused_by: Engines::All, cure });
    }

    pub fn bad_address(&mut self, slot: Slot, problem: &'static str, breaks: Engines) {
        self.defect(slot, Flaw::Address { problem, breaks, meant: None });
    }

    pub fn span(&self, raw: Raw<'a>) -> Span {
        Span::of(self.state.text, raw.0)
    }

    pub fn slot(&self, parent: u32, raw: Raw<'a>) -> Slot {
        Slot { parent, value: self.span(raw).start }
    }

    /// An object of the entry that is being read. Its address is filled in when that ends.
    pub fn new_object(&self, slot: Slot) -> Object {
        let no_edges = self.state.edges.len() as u32;
        Object {
            entry: EntryId(self.state.entries.len() as u32),
            resource: ResourceId::default(),
            key: StoredKey::None,
            deposed: None,
            provider: ProviderId::default(),
            own_provider: false,
            tainted: false,
            create_before_destroy: false,
            skip_destroy: false,
            identity: Span::default(),
            attributes: Span::default(),
            sensitive_marks: Span::default(),
            well_formed: true,
            span: Span::default(),
            parent: slot.parent,
            id: Span::default(),
            id_digest: IdDigest::Absent,
            link: Span::default(),
            region: Span::default(),
            edges: no_edges..no_edges,
        }
    }

    /// Passes over an object's attributes, and keeps the places of those that name it.
    pub fn attributes(&mut self, attributes: Value<'_, 'a>, object: &mut Object, flat: bool) -> Walk {
        let parent = attributes.slot.value;
        const KEYS: [&str; 4] = ["\"id\"", "\"arn\"", "\"self_link\"", "\"region\""];
        let span = attributes.pick(Wanted { keys: KEYS, all_but_strings: flat }, |key, value| {
            match KEYS.iter().position(|wanted| *wanted == key.0) {
                Some(0) if !value.kind().is_container() => self.set_id(object, value),
                Some(1 | 2) if value.kind() == Kind::String => object.link = self.span(value),
                Some(3) => object.region = self.span(value),
                _ => {}
            }
            if flat && !matches!(value.kind(), Kind::String | Kind::Null) {
                self.not_a_string(self.slot(parent, value), value);
            }
        })?;
        // Of v4's two forms, engines prefer the nested one.
        if !flat || object.attributes.is_empty() {
            object.attributes = span;
        }
        Ok(())
    }

    pub fn set_id(&self, object: &mut Object, id: Raw<'a>) {
        (object.id, object.id_digest) = match id.text() {
            _ if id.is_null() => (Span::default(), IdDigest::Absent),
            text if text.is_empty() => (self.span(id), IdDigest::Blank),
            text => (self.span(id), IdDigest::Hash(FixedState::default().hash_one(text) as u32)),
        };
    }

    pub fn not_a_string(&mut self, slot: Slot, value: Raw<'a>) {
        self.refused(
            slot,
            "is not a string",
            if value.kind().is_container() { Cure::Drop } else { Cure::Quote },
        );
    }
}

fn find_field(fields: &[Field], key: Raw<'_>) -> Option<usize> {
    let spelled = &key.0.as_bytes()[1..key.0.len() - 1];
    fields.iter().position(|field| field.name.as_bytes() == spelled).or_else(|| {
        let key = key.text();
        fields.iter().position(|field| field.name.eq_ignore_ascii_case(&key))
    })
}

fn drop_if_hollow(shape: Shape, raw: Raw<'_>) -> Cure {
    let may_hold_records =
        matches!(shape, Shape::Records(_)) && raw.kind().is_container() && !raw.is_empty_container();
    if may_hold_records { Cure::ByHand } else { Cure::Drop }
}
