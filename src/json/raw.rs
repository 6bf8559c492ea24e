//! A valid JSON value that is decoded only as far as it is asked.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Deeper values are treated as opaque text, which bounds recursion.
const DECODED_DEPTH: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Raw<'a>(pub &'a str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub(super) fn from_first_byte(byte: Option<&u8>) -> Self {
        match byte {
            Some(b'"') => Self::String,
            Some(b'{') => Self::Object,
            Some(b'[') => Self::Array,
            Some(b't' | b'f') => Self::Bool,
            Some(b'n') | None => Self::Null,
            Some(_) => Self::Number,
        }
    }

    pub fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }
}

pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl<'a> Raw<'a> {
    pub const NULL: Raw<'static> = Raw("null");

    /// Null for a member that is absent.
    pub fn of(value: Option<&'a RawValue>) -> Self {
        value.map_or(Raw::NULL, |value| Raw(value.get()))
    }

    pub fn kind(self) -> Kind {
        Kind::from_first_byte(self.0.as_bytes().first())
    }

    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub fn is_empty_container(self) -> bool {
        self.kind().is_container() && self.0[1..].trim_ascii_start().len() == 1
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !inside.as_bytes().contains(&b'\\') {
            return Some(Cow::Borrowed(inside));
        }
        let mut deserializer = serde_json::Deserializer::from_str(self.0);
        deserializer.deserialize_bytes(LossyString).ok().map(Cow::Owned)
    }

    /// A string's content, or any other value's spelling.
    pub fn text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or(Cow::Borrowed(self.0))
    }

    pub fn as_u64(self) -> Option<u64> {
        self.0.parse().ok()
    }

    /// An object's members in file order, repeats included.
    pub fn members(self) -> Vec<(Cow<'a, str>, Raw<'a>)> {
        let mut members = Vec::new();
        each_child(self.0, |key, value| members.extend(key.map(|key| (key.text(), value))));
        members
    }

    /// An array's items, or an object's values.
    pub fn items(self) -> Vec<Raw<'a>> {
        let mut items = Vec::new();
        each_child(self.0, |_, value| items.push(value));
        items
    }

    /// A record's field as engines find it: in any letter case, and the last one wins.
    pub fn field(self, name: &str) -> Raw<'a> {
        self.last_member(|key| key.eq_ignore_ascii_case(name))
    }

    /// An object's member or an array's item; null if there is none.
    pub fn get(self, step: &str) -> Raw<'a> {
        match self.kind() {
            Kind::Array => {
                step.parse().ok().and_then(|at: usize| self.items().get(at).copied()).unwrap_or(Raw::NULL)
            }
            _ => self.last_member(|key| key == step),
        }
    }

    /// The value at a dotted path, which may be empty.
    pub fn at(self, path: &str) -> Raw<'a> {
        path.split('.').filter(|step| !step.is_empty()).fold(self, Raw::get)
    }

    /// Whether it is one of the ways in which providers store an argument that is not set.
    pub fn is_blank(self) -> bool {
        self.is_null() || self.is_empty_container() || self.0 == "\"\""
    }

    fn last_member(self, wanted: impl Fn(&str) -> bool) -> Raw<'a> {
        let mut found = Raw::NULL;
        each_child(self.0, |key, value| {
            if key.is_some_and(|key| wanted(&key.text())) {
                found = value;
            }
        });
        found
    }

    /// One spelling for all layouts, key orders and escapes of a value. Numbers stay as written.
    pub fn canonical(self) -> String {
        let mut out = String::with_capacity(self.0.len());
        self.write_canonical(DECODED_DEPTH, &mut out);
        out
    }

    fn write_canonical(self, depth: usize, out: &mut String) {
        match self.kind() {
            Kind::Object if depth > 0 => {
                out.push('{');
                let mut members = self.members();
                // Of repeated keys, the last stands.
                members.reverse();
                members.sort_by(|a, b| a.0.cmp(&b.0));
                members.dedup_by(|a, b| a.0 == b.0);
                for (key, value) in members {
                    match key {
                        Cow::Borrowed(unescaped) => out.extend(["\"", unescaped, "\""]),
                        Cow::Owned(key) => out.push_str(&quote(&key)),
                    }
                    out.push(':');
                    value.write_canonical(depth - 1, out);
                    out.push(',');
                }
                out.push('}');
            }
            Kind::Array if depth > 0 => {
                out.push('[');
                for item in self.items() {
                    item.write_canonical(depth - 1, out);
                    out.push(',');
                }
                out.push(']');
            }
            Kind::String if self.0.contains('\\') => out.push_str(&quote(&self.text())),
            _ => out.push_str(self.0),
        }
    }

    /// No string holds a line break, so what starts a line is never within one.
    pub fn differs_only_in_margins(self, other: Raw<'_>) -> bool {
        self.0 == other.0
            || self.0.lines().map(str::trim_ascii_start).eq(other.0.lines().map(str::trim_ascii_start))
    }

    pub fn equivalent(self, other: Raw<'_>) -> bool {
        self.0 == other.0 || self.canonical() == other.canonical()
    }

    /// Every value that is neither null nor a container, by its dotted path.
    pub fn leaves(self) -> BTreeMap<String, Raw<'a>> {
        let mut leaves = BTreeMap::new();
        self.each_leaf(|path, value| _ = leaves.insert(path.to_owned(), value));
        leaves
    }

    /// The dotted paths at which a mask, as plans have them, is true.
    pub fn marked_paths(self) -> Vec<String> {
        let mut paths = Vec::new();
        self.each_leaf(|path, mark| paths.extend(mark.is_true().then(|| path.to_owned())));
        paths
    }

    /// Visits the leaves in file order, and keeps nothing.
    pub fn each_leaf(self, mut visit: impl FnMut(&str, Raw<'a>)) {
        self.visit_leaves(&mut String::with_capacity(64), DECODED_DEPTH, &mut visit);
    }

    /// The same for only some of an object's members.
    pub fn each_leaf_of(self, mut is_wanted: impl FnMut(&str) -> bool, mut visit: impl FnMut(&str, Raw<'a>)) {
        let mut path = String::with_capacity(64);
        each_child(self.0, |key, value| {
            if let Some(name) = key.filter(|_| !value.is_null()).map(Raw::text).filter(|name| is_wanted(name))
            {
                path.replace_range(.., &name);
                value.visit_leaves(&mut path, DECODED_DEPTH, &mut visit);
            }
        });
    }

    fn visit_leaves(self, path: &mut String, depth: usize, visit: &mut dyn FnMut(&str, Raw<'a>)) {
        if self.kind().is_container() && depth > 0 {
            let (length, mut index) = (path.len(), 0);
            each_child(self.0, |key, value| {
                path.extend((length > 0).then_some('.'));
                match key {
                    Some(key) => path.push_str(&key.text()),
                    None => _ = write!(path, "{index}"),
                }
                value.visit_leaves(path, depth - 1, visit);
                path.truncate(length);
                index += 1;
            });
        } else if !self.is_null() {
            visit(path, self);
        }
    }
}

/// Engines accept a lone surrogate, which serde lets through only as bytes.
struct LossyString;

impl Visitor<'_> for LossyString {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

/// The first step of a dotted path.
pub fn attribute_of(path: &str) -> &str {
    path.split('.').next().unwrap_or_default()
}

/// Whether a dotted path, as [`Raw::leaves`] gives it, is `outer` or lies below it.
pub fn is_within(path: &str, outer: &str) -> bool {
    outer.is_empty() || path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Every `outer` that a dotted path [`is_within`], so that a set can be asked for each.
pub fn enclosing(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(at, _)| &path[..at]).chain(["", path])
}

/// Whether a dotted path lies within one of the others, or one of them within it.
pub fn overlaps(path: &str, others: &[String]) -> bool {
    others.iter().any(|other| is_within(path, other) || is_within(other, path))
}

/// Calls `visit` with the key, if any, and the value of each child of the container that `text`
/// starts with.
pub(super) fn each_child<'a>(text: &'a str, visit: impl FnMut(Option<Raw<'a>>, Raw<'a>)) {
    if Raw(text).kind().is_container() {
        // Only a truncated text fails, and its whole children are all that can be had.
        let _ = serde_json::Deserializer::from_str(text).deserialize_any(Children(visit));
    }
}

struct Children<F>(F);

impl<'a, F: FnMut(Option<Raw<'a>>, Raw<'a>)> Visitor<'a> for Children<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.0(Some(Raw(key.get())), Raw(value.get()));
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut sequence: A) -> Result<(), A::Error> {
        while let Some(item) = sequence.next_element::<&RawValue>()? {
            self.0(None, Raw(item.get()));
        }
        Ok(())
    }
}
