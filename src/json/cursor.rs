//! Follows where `serde_json` is in a text, which serde itself does not tell.
//!
//! Strings without escapes and raw values borrow from the text, so the end of the last token is
//! known. The next value starts after the white space and the one separator that follow it.

use std::cell::{Cell, RefCell};
use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, Visitor};
use serde_json::value::RawValue;

use super::{Kind, Member, Outline, Raw, Span};

/// The nesting at which Go's JSON decoder, and so every current engine, gives up.
pub const MAX_DEPTH: usize = 10_000;

#[derive(Default)]
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    /// Where the last token ended.
    pub end: Cell<u32>,
    pub depth: Cell<usize>,
    pub too_deep: Cell<bool>,
    /// The children so far of every container that is open.
    pub open: RefCell<Vec<Member>>,
    pub outline: Outline,
}

impl<'a> Cursor<'a> {
    pub fn after_space(&self, from: u32) -> u32 {
        let rest = &self.text.as_bytes()[from as usize..];
        from + rest.iter().take_while(|byte| **byte <= b' ').count() as u32
    }

    /// Where the value after the token that ends at `end` starts.
    pub fn value_after(&self, end: u32) -> u32 {
        let at = self.after_space(end);
        match self.text.as_bytes().get(at as usize) {
            Some(b',' | b':') => self.after_space(at + 1),
            _ => at,
        }
    }

    pub fn kind_at(&self, start: u32) -> Kind {
        Kind::from_first_byte(self.text.as_bytes().get(start as usize))
    }

    /// Parses once more a value that serde has passed, to find its end.
    pub fn end_of<E: Error>(&self, start: u32) -> Result<u32, E> {
        let mut values =
            serde_json::Deserializer::from_str(&self.text[start as usize..]).into_iter::<IgnoredAny>();
        match values.next() {
            Some(Ok(_)) => Ok(start + values.byte_offset() as u32),
            _ => Err(E::custom(CONTROL_CHARACTER)),
        }
    }

    /// Reads the next value whole, given where it starts.
    pub fn raw<D: Deserializer<'a>>(&self, start: u32, deserializer: D) -> Result<Raw<'a>, D::Error> {
        // serde parses a raw value twice, which a plain string can be spared.
        let span = match self.kind_at(start) {
            Kind::String => match PlainString(self.text).deserialize(deserializer)? {
                Some(span) => span,
                None => Span { start, end: self.end_of(start)? },
            },
            _ => Span::of(self.text, <&RawValue>::deserialize(deserializer)?.get()),
        };
        self.passed(span);
        Ok(span.raw(self.text))
    }

    pub fn passed(&self, span: Span) {
        self.end.set(span.end);
        if span.range().len() > MAX_DEPTH
            && self.kind_at(span.start).is_container()
            && self.nests_too_deep(span)
        {
            self.too_deep.set(true);
        }
    }

    #[cold]
    fn nests_too_deep(&self, span: Span) -> bool {
        let bytes = &self.text.as_bytes()[span.range()];
        let (mut depth, mut quoted, mut escaped) = (self.depth.get(), false, false);
        depth + memchr::memchr_iter(b'[', bytes).count() + memchr::memchr_iter(b'{', bytes).count()
            > MAX_DEPTH
            && bytes.iter().any(|byte| {
                match byte {
                    b'"' if !escaped => quoted = !quoted,
                    b'[' | b'{' if !quoted => depth += 1,
                    b']' | b'}' if !quoted => depth -= 1,
                    _ => {}
                }
                escaped = *byte == b'\\' && !escaped;
                depth > MAX_DEPTH
            })
    }
}

const CONTROL_CHARACTER: &str = "a string holds a line break or another control character";

/// Eight bytes at a time: subtracting 0x20 sets the top bit of a byte that was below it.
fn has_control_character(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let in_word = |word: &[u8; 8]| {
        let word = u64::from_ne_bytes(*word);
        word.wrapping_sub(ONES * 0x20) & !word & (ONES * 0x80) != 0
    };
    match bytes.last_chunk() {
        Some(last) => in_word(last) || bytes.as_chunks().0.iter().any(in_word),
        None => bytes.iter().any(|byte| *byte < b' '),
    }
}

/// Reads a string, and gives its span with the quotes unless it has escapes. It is read as bytes,
/// because engines accept a lone surrogate and serde's strings do not.
pub(super) struct PlainString<'a>(pub &'a str);

impl<'a> DeserializeSeed<'a> for PlainString<'a> {
    type Value = Option<Span>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Option<Span>, D::Error> {
        deserializer.deserialize_bytes(self)
    }
}

impl<'a> Visitor<'a> for PlainString<'a> {
    type Value = Option<Span>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E: Error>(self, inside: &'a [u8]) -> Result<Option<Span>, E> {
        if has_control_character(inside) {
            return Err(E::custom(CONTROL_CHARACTER));
        }
        let start = (inside.as_ptr() as usize - self.0.as_ptr() as usize) as u32;
        Ok(Some(Span { start: start - 1, end: start + inside.len() as u32 + 1 }))
    }

    fn visit_bytes<E>(self, _: &[u8]) -> Result<Option<Span>, E> {
        Ok(None)
    }
}
