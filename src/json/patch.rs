//! Changes to a JSON text that leave every other byte as it is.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Children, Layout, Member, Outline, Raw, Slot, Span, quote};

pub struct Patch<'a> {
    text: &'a str,
    outline: &'a Outline,
    layout: Layout<'a>,
    /// The changed containers, by the offset at which they start.
    opened: BTreeMap<u32, Container>,
}

/// A run of the patched text.
pub enum Piece<'p> {
    Old(Span),
    New(&'p str),
}

struct Container {
    members: Arc<Children>,
    /// By the offset of the old value.
    changes: BTreeMap<u32, Splice>,
    /// By the index of the old member that they precede.
    added: BTreeMap<usize, Vec<Added>>,
}

#[derive(Default)]
struct Splice {
    removed: bool,
    key: Option<String>,
    value: Option<String>,
}

struct Added {
    key: Option<String>,
    value: String,
}

impl<'a> Patch<'a> {
    pub fn new(text: &'a str, outline: &'a Outline, root: u32) -> Self {
        Self { text, outline, layout: Layout::of(&text[root as usize..]), opened: BTreeMap::new() }
    }

    fn open(&mut self, start: u32) -> &mut Container {
        self.opened.entry(start).or_insert_with(|| Container {
            members: self.outline.members(self.text, start),
            changes: BTreeMap::new(),
            added: BTreeMap::new(),
        })
    }

    fn change(&mut self, slot: Slot) -> &mut Splice {
        self.open(slot.parent).changes.entry(slot.value).or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.opened.is_empty()
    }

    pub fn remove(&mut self, slot: Slot) {
        self.change(slot).removed = true;
    }

    pub fn is_removed(&self, slot: Slot) -> bool {
        let change = self.opened.get(&slot.parent).and_then(|parent| parent.changes.get(&slot.value));
        change.is_some_and(|change| change.removed)
    }

    pub fn rename(&mut self, slot: Slot, key: &str) {
        self.change(slot).key = Some(quote(key));
    }

    pub fn replace(&mut self, slot: Slot, json: &str) {
        let value = self.format(slot.parent, json);
        let change = self.change(slot);
        (change.removed, change.value) = (false, Some(value));
    }

    /// Adds a child after the others. An object's child needs a key.
    pub fn append(&mut self, parent: u32, key: Option<&str>, json: &str) {
        let end = self.open(parent).members.len();
        self.insert(parent, end, key, json);
    }

    fn insert(&mut self, parent: u32, before: usize, key: Option<&str>, json: &str) {
        let added = Added { key: key.map(quote), value: self.format(parent, json) };
        self.open(parent).added.entry(before).or_default().push(added);
    }

    /// Gives a record's field one value, or none. A new field goes where `order` puts it.
    pub fn set_field(&mut self, record: u32, name: &str, json: Option<&str>, order: &[&str]) {
        let (text, key) = (self.text, Some(quote(name)));
        let container = self.open(record);
        container.added.values_mut().for_each(|added| added.retain(|added| added.key != key));
        let members = container.members.clone();
        let mut last = None;
        for member in members.named(text, name) {
            self.remove(*last.insert(Slot { parent: record, value: member.value.start }));
        }
        match (json, last) {
            (None, _) => {}
            (Some(json), Some(slot)) => self.replace(slot, json),
            (Some(json), None) => {
                let later = order.iter().skip_while(|field| **field != name);
                let is_later = |member: &Member| later.clone().any(|field| member.is_field(text, field));
                self.insert(
                    record,
                    members.iter().position(is_later).unwrap_or(members.len()),
                    Some(name),
                    json,
                );
            }
        }
    }

    fn format(&self, parent: u32, json: &str) -> String {
        self.layout.format(Raw(json), &self.child_margin(parent))
    }

    /// The indentation of the line that holds `offset`.
    fn margin(&self, offset: u32) -> &'a str {
        if self.layout.newline.is_empty() {
            return "";
        }
        let before = &self.text[..offset as usize];
        let line = &before[before.rfind('\n').map_or(0, |at| at + 1)..];
        &line[..line.len() - line.trim_ascii_start().len()]
    }

    fn child_margin(&self, parent: u32) -> String {
        [self.margin(parent), self.layout.indent].concat()
    }

    /// The patched text of a value.
    pub fn render(&self, span: Span) -> String {
        let mut out = String::new();
        self.write(span, &mut |piece| match piece {
            Piece::Old(span) => out.push_str(&self.text[span.range()]),
            Piece::New(text) => out.push_str(text),
        });
        out
    }

    /// The patched text of a record, without the named fields, which may be large.
    pub fn render_without(&self, record: u32, omitted: &[&str]) -> String {
        let container = self.opened.get(&record);
        let mut fields = Vec::new();
        let members = self.outline.members(self.text, record);
        for index in 0..=members.len() {
            let added = container.and_then(|container| container.added.get(&index));
            for Added { key, value } in added.into_iter().flatten() {
                fields.extend(key.iter().map(|key| format!("{key}:{value}")));
            }
            let Some((member, key)) =
                members.get(index).and_then(|member| Some((member, member.key(self.text)?)))
            else {
                continue;
            };
            let change = container.and_then(|container| container.changes.get(&member.value.start));
            if change.is_some_and(|change| change.removed)
                || omitted.iter().any(|name| member.is_field(self.text, name))
            {
                continue;
            }
            let value =
                change.and_then(|change| change.value.clone()).unwrap_or_else(|| self.render(member.value));
            fields.push(format!("{}:{value}", key.0));
        }
        format!("{{{}}}", fields.join(","))
    }

    pub fn write(&self, span: Span, emit: &mut dyn FnMut(Piece<'_>)) {
        let mut at = span.start;
        while let Some((&start, container)) = self.opened.range(at..span.end).next() {
            emit(Piece::Old(Span { start: at, end: start + 1 }));
            at = self.write_children(start, container, emit);
        }
        emit(Piece::Old(Span { start: at, end: span.end }));
    }

    /// Writes all between a container's brackets, and returns the offset of the closing one.
    fn write_children(&self, start: u32, container: &Container, emit: &mut dyn FnMut(Piece<'_>)) -> u32 {
        let members = &*container.members;
        let last_end = members.last().map_or(start + 1, |member| member.value.end);
        let after = &self.text[last_end as usize..];
        let close = last_end + (after.len() - after.trim_ascii_start().len()) as u32;
        let opening_space = match members.first() {
            Some(first) => self.text[start as usize + 1..first.start as usize].to_owned(),
            None => [self.layout.newline, &self.child_margin(start)].concat(),
        };

        let mut written = false;
        let mut separate = |emit: &mut dyn FnMut(Piece<'_>), own: Option<Span>| {
            match (std::mem::replace(&mut written, true), own) {
                (true, Some(own)) => return emit(Piece::Old(own)),
                (true, None) => emit(Piece::New(",")),
                (false, _) => {}
            }
            emit(Piece::New(&opening_space));
        };
        let unchanged = Splice::default();
        for index in 0..=members.len() {
            for Added { key, value } in container.added.get(&index).into_iter().flatten() {
                separate(emit, None);
                key.iter().flat_map(|key| [key, self.layout.colon()]).for_each(|text| emit(Piece::New(text)));
                emit(Piece::New(value));
            }
            let Some(member) = members.get(index) else { break };
            let change = container.changes.get(&member.value.start).unwrap_or(&unchanged);
            if change.removed {
                continue;
            }
            let previous = index.checked_sub(1).map(|previous| members[previous].value.end);
            separate(emit, previous.map(|start| Span { start, end: member.start }));
            match &change.key {
                Some(key) => [key, self.layout.colon()].into_iter().for_each(|text| emit(Piece::New(text))),
                None => emit(Piece::Old(Span { start: member.start, end: member.value.start })),
            }
            match &change.value {
                Some(value) => emit(Piece::New(value)),
                None => self.write(member.value, emit),
            }
        }
        if written && members.is_empty() {
            emit(Piece::New(&[self.layout.newline, self.margin(start)].concat()));
        } else if written {
            emit(Piece::Old(Span { start: last_end, end: close }));
        }
        close
    }
}
