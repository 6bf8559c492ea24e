//! One pass of `serde_json` that yields both the fields of a value and its span.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::cursor::{Cursor, PlainString};
use super::outline::OUTLINED_SIZE;
use super::{Kind, Member, Outline, Raw, Slot, Span};

/// The walk ended early; [`walk`] returns the cause.
#[derive(Debug)]
pub struct Stopped;

pub type Walk<T = ()> = Result<T, Stopped>;

#[derive(Debug)]
pub enum SyntaxError {
    /// serde's syntax messages hold no input, unlike its type errors, which a walk never causes.
    Invalid {
        offset: u32,
        message: String,
    },
    EndsEarly,
    TooDeep,
}

/// Reads the value at `start` through `read`, and returns its span. Text may follow it.
pub fn walk<'a>(
    text: &'a str,
    start: u32,
    mut read: impl FnMut(Value<'_, 'a>) -> Walk,
) -> (Result<Span, SyntaxError>, Outline) {
    let cursor = Cursor { text, end: Cell::new(start), ..Cursor::default() };
    let rest = &text[start as usize..];
    let seed = Child { cursor: &cursor, parent: start, key: None, read: &mut |_, value| read(value) };
    let result = seed.deserialize(&mut serde_json::Deserializer::from_str(rest)).map(|member| member.value);
    let result = result.map_err(|error| match error {
        _ if cursor.too_deep.get() => SyntaxError::TooDeep,
        _ if error.is_eof() => SyntaxError::EndsEarly,
        _ => {
            let lines = rest.split_inclusive('\n').take(error.line().saturating_sub(1));
            let offset = (lines.map(str::len).sum::<usize>() + error.column()).saturating_sub(1);
            let message = error.to_string();
            SyntaxError::Invalid {
                offset: start + rest.floor_char_boundary(offset) as u32,
                message: message.split(" at line ").next().unwrap_or_default().to_owned(),
            }
        }
    });
    (result, cursor.outline)
}

/// A value that is about to be read. One that is dropped unread is skipped.
pub struct Value<'v, 'a> {
    pub(super) pending: &'v mut dyn Pending<'a>,
    pub(super) cursor: &'v Cursor<'a>,
    pub slot: Slot,
}

impl<'a> Value<'_, 'a> {
    pub fn kind(&self) -> Kind {
        self.cursor.kind_at(self.slot.value)
    }

    pub fn raw(self) -> Walk<Raw<'a>> {
        self.pending.raw(self.cursor, self.slot.value)
    }

    /// Hands each child of a container to `read`, which may enter it in turn.
    pub fn enter(self, mut read: impl FnMut(Option<Raw<'a>>, Value<'_, 'a>) -> Walk) -> Walk<Span> {
        let (cursor, parent) = (self.cursor, self.slot.value);
        self.within(|pending| pending.enter(Nested { cursor, parent, read: &mut read }))
    }

    /// Keeps the cursor's accounts of a container, while `read` passes over its children.
    pub(super) fn within(self, read: impl FnOnce(&mut dyn Pending<'a>) -> Walk) -> Walk<Span> {
        let (cursor, start) = (self.cursor, self.slot.value);
        let first = cursor.open.borrow().len();
        cursor.end.set(start + 1);
        cursor.depth.update(|depth| depth + 1);
        read(self.pending)?;
        cursor.depth.update(|depth| depth - 1);
        let span = Span { start, end: cursor.after_space(cursor.end.get()) + 1 };
        cursor.end.set(span.end);
        let mut open = cursor.open.borrow_mut();
        if span.end - span.start >= OUTLINED_SIZE {
            cursor.outline.keep(start, open[first..].to_vec());
        }
        open.truncate(first);
        Ok(span)
    }

    /// Hands `visit` the members of an object that are wanted, and skips the others, which in a
    /// state are most of the file. A key with escapes is given as null.
    pub fn pick(self, wanted: Wanted, mut visit: impl FnMut(Raw<'a>, Raw<'a>)) -> Walk<Span> {
        let (cursor, start) = (self.cursor, self.slot.value);
        self.pending.pick(Picker { cursor, start, wanted, visit: &mut visit })?;
        Ok(Span { start, end: cursor.end.get() })
    }
}

#[derive(Clone, Copy)]
pub struct Wanted {
    /// With their quotes.
    pub keys: [&'static str; 4],
    /// Also every value that is no string.
    pub all_but_strings: bool,
}

/// A deserializer with its type erased, so that readers can be plain closures.
pub(super) trait Pending<'a> {
    fn raw(&mut self, cursor: &Cursor<'a>, start: u32) -> Walk<Raw<'a>>;
    fn enter(&mut self, nested: Nested<'_, 'a>) -> Walk;
    fn pick(&mut self, picker: Picker<'_, 'a>) -> Walk;
    /// The value is read by other means.
    fn forgo(&mut self);
}

struct Once<D, E> {
    deserializer: Option<D>,
    error: Option<E>,
}

impl<D, E> Once<D, E> {
    fn run<T>(&mut self, read: impl FnOnce(D) -> Result<T, E>) -> Walk<T> {
        read(self.deserializer.take().ok_or(Stopped)?).map_err(|error| {
            self.error = Some(error);
            Stopped
        })
    }
}

impl<'a, D: Deserializer<'a>> Pending<'a> for Once<D, D::Error> {
    fn raw(&mut self, cursor: &Cursor<'a>, start: u32) -> Walk<Raw<'a>> {
        self.run(|deserializer| cursor.raw(start, deserializer))
    }

    fn enter(&mut self, nested: Nested<'_, 'a>) -> Walk {
        self.run(|deserializer| deserializer.deserialize_any(nested))
    }

    fn pick(&mut self, picker: Picker<'_, 'a>) -> Walk {
        self.run(|deserializer| deserializer.deserialize_map(picker))
    }

    fn forgo(&mut self) {
        self.deserializer = None;
    }
}

type ReadChild<'r, 'a> = &'r mut dyn FnMut(Option<Raw<'a>>, Value<'_, 'a>) -> Walk;

pub(super) struct Child<'r, 'a> {
    cursor: &'r Cursor<'a>,
    parent: u32,
    key: Option<Raw<'a>>,
    read: ReadChild<'r, 'a>,
}

impl<'a> DeserializeSeed<'a> for Child<'_, 'a> {
    type Value = Member;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Member, D::Error> {
        let cursor = self.cursor;
        let slot = Slot { parent: self.parent, value: cursor.value_after(cursor.end.get()) };
        let mut pending = Once { deserializer: Some(deserializer), error: None };
        let mut result = (self.read)(self.key, Value { pending: &mut pending, cursor, slot });
        if result.is_ok() && pending.deserializer.is_some() {
            result = pending.raw(cursor, slot.value).map(drop);
        }
        if result.is_err() || cursor.too_deep.get() {
            return Err(pending.error.unwrap_or_else(|| D::Error::custom("stopped")));
        }
        let start = self.key.map_or(slot.value, |key| Span::of(cursor.text, key.0).start);
        Ok(Member { start, value: Span { start: slot.value, end: cursor.end.get() } })
    }
}

pub(super) struct Nested<'r, 'a> {
    pub cursor: &'r Cursor<'a>,
    pub parent: u32,
    pub read: ReadChild<'r, 'a>,
}

impl<'a> Nested<'_, 'a> {
    pub fn child(&mut self, key: Option<Raw<'a>>) -> Child<'_, 'a> {
        Child { cursor: self.cursor, parent: self.parent, key, read: self.read }
    }
}

impl<'a> Visitor<'a> for Nested<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        let cursor = self.cursor;
        while let Some(plain) = map.next_key_seed(PlainString(cursor.text))? {
            let with_escapes = || {
                let start = cursor.value_after(cursor.end.get());
                cursor.end_of(start).map(|end| Span { start, end })
            };
            let key = plain.map_or_else(with_escapes, Ok)?;
            cursor.end.set(key.end);
            let member = map.next_value_seed(self.child(Some(key.raw(cursor.text))))?;
            cursor.open.borrow_mut().push(member);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut sequence: A) -> Result<(), A::Error> {
        while let Some(member) = sequence.next_element_seed(self.child(None))? {
            self.cursor.open.borrow_mut().push(member);
        }
        Ok(())
    }
}

pub(super) struct Picker<'p, 'a> {
    cursor: &'p Cursor<'a>,
    start: u32,
    wanted: Wanted,
    visit: &'p mut dyn FnMut(Raw<'a>, Raw<'a>),
}

/// The next value, whose start is known.
struct Whole<'w, 'a>(&'w Cursor<'a>, u32);

impl<'a> DeserializeSeed<'a> for Whole<'_, 'a> {
    type Value = Raw<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Raw<'a>, D::Error> {
        self.0.raw(self.1, deserializer)
    }
}

impl<'a> Visitor<'a> for Picker<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        let (cursor, text) = (self.cursor, self.cursor.text);
        // The cursor loses track over a skipped value, until the next key.
        let (mut skipped_after, mut last_end) = (None, self.start + 1);
        let end_of_last = |skipped_after: Option<u32>, last_end: u32| -> Result<u32, A::Error> {
            skipped_after.map_or(Ok(last_end), |key_end| cursor.end_of(cursor.value_after(key_end)))
        };
        while let Some(plain) = map.next_key_seed(PlainString(text))? {
            let is_wanted = |key: &Span| {
                self.wanted.keys.iter().any(|wanted| wanted.as_bytes() == &text.as_bytes()[key.range()])
                    || (self.wanted.all_but_strings
                        && cursor.kind_at(cursor.value_after(key.end)) != Kind::String)
            };
            let value = match plain {
                Some(key) if !is_wanted(&key) => {
                    map.next_value::<IgnoredAny>()?;
                    skipped_after = Some(key.end);
                    continue;
                }
                Some(key) => map.next_value_seed(Whole(cursor, cursor.value_after(key.end)))?,
                None => {
                    // A key with escapes has not been checked for control characters yet.
                    cursor.end_of(cursor.value_after(end_of_last(skipped_after, last_end)?))?;
                    Raw(map.next_value::<&RawValue>()?.get())
                }
            };
            (skipped_after, last_end) = (None, Span::of(text, value.0).end);
            (self.visit)(plain.map_or(Raw::NULL, |key| key.raw(text)), value);
        }
        let last_end = end_of_last(skipped_after, last_end)?;
        cursor.passed(Span { start: self.start, end: cursor.after_space(last_end) + 1 });
        Ok(())
    }
}
