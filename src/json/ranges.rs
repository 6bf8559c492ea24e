//! Reads a long list on several cores.
//!
//! Where an item starts is only guessed, and a range counts once the one before it has ended exactly there.
//! A deserializer cannot jump over what others have read, so here each child gets one of its own. Whatever
//! goes wrong is left to a plain [`walk`](super::walk) to describe.

use std::cell::Cell;

use serde::de::DeserializeSeed;

use super::cursor::Cursor;
use super::walk::{Nested, Pending, Picker};
use super::{Kind, Member, Outline, Raw, Slot, Span, Stopped, Value, Walk};

/// Like `walk`, for an object whose members may be read with [`Value::enter_in_ranges`]. None unless it is whole.
pub fn walk_in_steps<'a>(
    text: &'a str,
    start: u32,
    read: impl FnOnce(Value<'_, 'a>) -> Walk,
) -> Option<(Span, Outline)> {
    let cursor = Cursor { text, ..Cursor::default() };
    let slot = Slot { parent: start, value: next_token(text, start) };
    if cursor.kind_at(slot.value) != Kind::Object {
        return None;
    }
    read(Value { pending: &mut Stepwise, cursor: &cursor, slot }).ok()?;
    Some((Span { start: slot.value, end: cursor.end.get() }, cursor.outline))
}

struct Stepwise;

impl<'a> Pending<'a> for Stepwise {
    fn raw(&mut self, _: &Cursor<'a>, _: u32) -> Walk<Raw<'a>> {
        Err(Stopped)
    }

    fn enter(&mut self, nested: Nested<'_, 'a>) -> Walk {
        let first = next_token(nested.cursor.text, nested.parent + 1);
        step(nested, first, &[]).map(drop)
    }

    fn pick(&mut self, _: Picker<'_, 'a>) -> Walk {
        Err(Stopped)
    }

    fn forgo(&mut self) {}
}

/// What was read of one range.
struct Stretch {
    members: Vec<Member>,
    outline: Outline,
    /// The range at whose start it ended, unless the list did.
    next: Option<usize>,
}

impl<'a> Value<'_, 'a> {
    /// Where about equal parts of this list may start, going by the space around its first item and by
    /// the keys, in their quotes, with which an item can begin. None if the list is empty.
    pub fn guess_ranges(&self, count: usize, first_keys: &[&str]) -> Option<Vec<u32>> {
        let (text, list) = (self.cursor.text, self.slot.value as usize);
        let first = next_token(text, list as u32 + 1);
        if self.cursor.kind_at(first) != Kind::Object {
            return None;
        }
        let lead = [",", &text[list + 1..next_token(text, first + 1) as usize]].concat();
        let size = (text.len() - list) / count;
        let guess = |range: usize| {
            let from = list + range * size;
            let mut leads = memchr::memmem::find_iter(&text.as_bytes()[from..from + size], &lead);
            let opens_item =
                |at: &usize| first_keys.iter().any(|key| text[from + at + lead.len()..].starts_with(key));
            Some(next_token(text, (from + leads.find(opens_item)?) as u32 + 1))
        };
        Some([first].into_iter().chain((1..count).filter_map(guess)).collect())
    }

    /// Reads the items from each start on into the sink for it, and says which of the sinks hold the list.
    /// It is for a member of the object that [`walk_in_steps`] reads.
    pub fn enter_in_ranges<S: Send>(
        self,
        starts: &[u32],
        sinks: Vec<&mut S>,
        read: impl Fn(&mut S, Value<'_, 'a>) -> Walk + Sync,
    ) -> Walk<Vec<usize>> {
        let (cursor, parent, mut confirmed) = (self.cursor, self.slot.value, Vec::new());
        self.within(|pending| {
            pending.forgo();
            let (text, depth) = (cursor.text, cursor.depth.get());
            let stretch = |(sink, start): (&mut S, &u32)| {
                let cursor = Cursor { text, depth: Cell::new(depth), ..Cursor::default() };
                let nested = Nested { cursor: &cursor, parent, read: &mut |_, item| read(sink, item) };
                let next = step(nested, *start, starts).ok()?;
                Some(Stretch { members: cursor.open.take(), outline: cursor.outline, next })
            };
            let mut stretches: Vec<_> = starts.iter().map(|_| None).collect();
            // This thread takes a range too, so that it can use that memory again afterwards.
            rayon::in_place_scope(|scope| {
                let mut ranges = stretches.iter_mut().zip(sinks.into_iter().zip(starts));
                let own = ranges.next();
                ranges.for_each(|(result, range)| scope.spawn(move |_| *result = stretch(range)));
                own.into_iter().for_each(|(result, range)| *result = stretch(range));
            });
            let mut next = Some(0);
            while let Some(range) = next {
                let stretch = stretches[range].take().ok_or(Stopped)?;
                cursor.end.set(stretch.members.last().ok_or(Stopped)?.value.end);
                cursor.open.borrow_mut().extend(stretch.members);
                cursor.outline.extend(stretch.outline);
                confirmed.push(range);
                next = stretch.next;
            }
            Ok(())
        })?;
        Ok(confirmed)
    }
}

/// Reads the children from the one at `at` on, until the container ends or the next is among `stops`.
fn step(mut nested: Nested<'_, '_>, mut at: u32, stops: &[u32]) -> Walk<Option<usize>> {
    let (cursor, text) = (nested.cursor, nested.cursor.text);
    let is_object = cursor.kind_at(nested.parent) == Kind::Object;
    let reading = |start: u32| serde_json::Deserializer::from_str(&text[start as usize..]);
    let separator = || {
        let at = next_token(text, cursor.end.get());
        text.as_bytes().get(at as usize).map(|byte| (*byte, at + 1))
    };
    loop {
        let mut key = None;
        if is_object {
            if cursor.kind_at(at) != Kind::String {
                return Err(Stopped);
            }
            key = Some(cursor.raw(at, &mut reading(at)).map_err(|_| Stopped)?);
            let Some((b':', after)) = separator() else { return Err(Stopped) };
            at = next_token(text, after);
        }
        // The cursor would pass over a stray byte here, and a list that is read in ranges meets no deserializer.
        if cursor.value_after(at) != at {
            return Err(Stopped);
        }
        cursor.end.set(at);
        let member = nested.child(key).deserialize(&mut reading(at)).map_err(|_| Stopped)?;
        cursor.open.borrow_mut().push(member);
        match (separator(), is_object) {
            (Some((b',', after)), _) => at = next_token(text, after),
            (Some((b'}', _)), true) | (Some((b']', _)), false) => return Ok(None),
            _ => return Err(Stopped),
        }
        if let Ok(stop) = stops.binary_search(&at) {
            return Ok(Some(stop));
        }
    }
}

/// Skips only what JSON counts as space, since no deserializer sees these bytes.
fn next_token(text: &str, from: u32) -> u32 {
    (text.len() - text[from as usize..].trim_start_matches([' ', '\t', '\r', '\n']).len()) as u32
}
