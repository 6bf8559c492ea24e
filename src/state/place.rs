//! From an offset to the record and field that hold it, and back.

use std::sync::Arc;

use super::{EntryId, Module, ObjectId, State};
use crate::json::{Children, Kind, Member, Patch, Raw, Slot, Span};

fn containing<T>(records: &[T], offset: u32, span: impl Fn(&T) -> Span) -> Option<usize> {
    let index = records.partition_point(|record| span(record).start <= offset).checked_sub(1)?;
    span(&records[index]).contains(offset).then_some(index)
}

/// Reads `N`, or `N/TOTAL` if the total is right.
fn number_among(step: &str, total: usize) -> Option<usize> {
    let (number, expected) =
        step.split_once('/').map_or((step, None), |(number, total)| (number, Some(total)));
    number.parse().ok().filter(|_| expected.is_none_or(|expected| expected.parse() == Ok(total)))
}

impl<'a> State<'a> {
    pub fn object_holding(&self, offset: u32) -> Option<ObjectId> {
        containing(&self.objects, offset, |object| object.span).map(|index| ObjectId(index as u32))
    }

    pub fn entry_holding(&self, offset: u32) -> Option<EntryId> {
        containing(&self.entries, offset, |entry| entry.span).map(|index| EntryId(index as u32))
    }

    pub fn module_holding(&self, offset: u32) -> Option<&Module> {
        containing(&self.modules, offset, |module| module.span).map(|index| &self.modules[index])
    }

    pub fn objects_within(&self, span: Span) -> impl Iterator<Item = ObjectId> + use<> {
        let index = |offset| self.objects.partition_point(|object| object.span.start < offset) as u32;
        (index(span.start)..index(span.end)).map(ObjectId)
    }

    pub fn object_at_position(&self, position: usize) -> Option<ObjectId> {
        (1..=self.objects.len()).contains(&position).then(|| ObjectId(position as u32 - 1))
    }

    /// Whether an entry without objects holds nothing but names, so that removing it loses nothing.
    pub fn is_hollow(&self, entry: EntryId) -> bool {
        self[entry].span.raw(self.text).members().into_iter().all(|(key, value)| {
            let is_empty = value.kind() != Kind::Object || value.is_empty_container();
            key == "depends_on" || (is_empty && value.items().into_iter().all(Raw::is_null))
        })
    }

    /// Where a truncated file can be cut. With sorted keys, an entry's address follows its objects.
    pub fn last_whole_object(&self) -> Option<ObjectId> {
        let is_cut_off = |object: &ObjectId| {
            let entry = &self[self[*object].entry];
            let is_open = entry.objects().last().is_some_and(|last| self[last].span.end == entry.span.end);
            is_open && (!self[*object].well_formed || self.names[self[*object].provider].text.is_empty())
        };
        self.object_ids().rfind(|object| !is_cut_off(object))
    }

    pub fn patch(&self) -> Patch<'_> {
        Patch::new(self.text, &self.outline, self.root.start)
    }

    pub fn members(&self, container: u32) -> Arc<Children> {
        self.outline.members(self.text, container)
    }

    pub fn member(&self, slot: Slot) -> Option<Member> {
        let members = self.members(slot.parent);
        containing(&members, slot.value, |member| member.value).map(|index| members[index])
    }

    pub fn value(&self, slot: Slot) -> Raw<'a> {
        self.member(slot).map_or(Raw::NULL, |member| member.value.raw(self.text))
    }

    /// The field of a record that engines read: the last of that name.
    pub fn field(&self, record: u32, name: &str) -> Option<Slot> {
        let member = self.members(record).named(self.text, name).pop()?;
        Some(Slot { parent: record, value: member.value.start })
    }

    /// The dotted path from a container to a value inside it. An item is `N/TOTAL`, from 0, and a
    /// repeated key `KEY#N/TOTAL`, from 1; with the total, a path fits no more once one is removed.
    pub fn path_to(&self, mut container: u32, offset: u32) -> Option<String> {
        let mut steps = Vec::new();
        while container != offset {
            let members = self.members(container);
            let index = containing(&members, offset, |member| member.value)?;
            steps.push(match members[index].key(self.text).map(Raw::text) {
                None => format!("{index}/{}", members.len()),
                Some(key) => match &*members.named(self.text, &key) {
                    repeats @ [_, _, ..] => {
                        let number = repeats.partition_point(|repeat| repeat.start <= members[index].start);
                        format!("{key}#{number}/{}", repeats.len())
                    }
                    _ => key.into_owned(),
                },
            });
            container = members[index].value.start;
        }
        Some(steps.join("."))
    }

    /// The reverse of [`Self::path_to`]. Keys may hold dots, so the longest one that fits wins.
    pub fn follow(&self, mut container: u32, mut path: &str) -> Option<Slot> {
        loop {
            let members = self.members(container);
            let mut ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]).rev();
            let (end, member) = ends.find_map(|end| Some((end, self.step(&members, &path[..end])?)))?;
            match path.get(end + 1..) {
                Some(rest) => (container, path) = (member.value.start, rest),
                None => return Some(Slot { parent: container, value: member.value.start }),
            }
        }
    }

    fn step(&self, members: &Children, step: &str) -> Option<Member> {
        if members.first()?.key(self.text).is_none() {
            return members.get(number_among(step, members.len())?).copied();
        }
        let is_exact = |member: &Member| member.key(self.text).is_some_and(|key| key.text() == step);
        let nth = || {
            let (key, number) = step.rsplit_once('#')?;
            let repeats = members.named(self.text, key);
            repeats.get(number_among(number, repeats.len())?.checked_sub(1)?).copied()
        };
        members.named(self.text, step).into_iter().rfind(is_exact).or_else(nth)
    }
}
