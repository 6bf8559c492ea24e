//! Bytes as text, and the way back.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use crate::json::{Patch, Piece, Span};

/// Spans are 32 bits wide.
pub const MAX_SIZE: u64 = u32::MAX as u64 - 1;

/// Stands in for a state's first byte while it is overwritten. No JSON starts with it.
pub const INTERRUPTED_MARK: u8 = 0x18;

pub struct Document<'a> {
    pub bytes: &'a [u8],
    pub text: Cow<'a, str>,
    /// The encoding that a byte order mark announced.
    pub marked_as: Option<&'static str>,
    /// Whether invalid bytes were read as U+FFFD, as engines read them.
    pub lossy: bool,
    /// Each run of invalid bytes of an unmarked file, by the offset of its U+FFFD.
    invalid: Vec<(u32, &'a [u8])>,
}

impl<'a> Document<'a> {
    pub fn decode(bytes: &'a [u8]) -> Self {
        let (text, encoding, lossy) = UTF_8.decode(bytes);
        let marked_as = encoding_rs::Encoding::for_bom(bytes).map(|_| encoding.name());
        let invalid = if lossy && marked_as.is_none() { invalid_runs(bytes) } else { Vec::new() };
        Self { bytes, text, marked_as, lossy, invalid }
    }

    /// The line and column of an offset, from 1.
    pub fn position(&self, offset: u32) -> (usize, usize) {
        let before = &self.text[..self.text.floor_char_boundary(offset as usize)];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        (memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1, before[line_start..].chars().count() + 1)
    }

    pub fn invalid_within(&self, span: Span) -> &[(u32, &'a [u8])] {
        let index = |offset| self.invalid.partition_point(|(at, _)| *at < offset);
        &self.invalid[index(span.start)..index(span.end)]
    }

    /// The patched text of a span, for another place or another patch. Invalid bytes are escaped in
    /// it, so that [`Self::write`] gives them back.
    pub fn lift(&self, patch: &Patch<'_>, span: Span) -> String {
        let mut out = String::new();
        patch.write(span, &mut |piece| match piece {
            Piece::New(new) => out.push_str(new),
            Piece::Old(old) => self.each_run(old, |text, invalid| {
                out.push_str(text);
                out.extend(invalid.iter().map(|byte| format!("{ESCAPE}{byte:02x}")));
            }),
        });
        out
    }

    /// Writes a patched span as UTF-8, with invalid bytes as they were.
    pub fn write(&self, patch: &Patch<'_>, span: Span, out: &mut dyn FnMut(&[u8])) {
        patch.write(span, &mut |piece| match piece {
            Piece::New(new) => unescape(new, out),
            Piece::Old(old) => {
                self.each_run(old, |text, invalid| [text.as_bytes(), invalid].into_iter().for_each(&mut *out))
            }
        });
    }

    /// Gives each run of text with the invalid bytes that follow it.
    fn each_run(&self, span: Span, mut visit: impl FnMut(&str, &[u8])) {
        let mut start = span.start;
        for (at, invalid) in self.invalid_within(span) {
            visit(&self.text[start as usize..*at as usize], invalid);
            start = at + REPLACEMENT_LENGTH;
        }
        visit(&self.text[start as usize..span.end as usize], &[]);
    }
}

const REPLACEMENT_LENGTH: u32 = char::REPLACEMENT_CHARACTER.len_utf8() as u32;

/// Precedes an invalid byte in hexadecimal. Unicode keeps these characters for a program's own use.
const ESCAPE: &str = "\u{fdd0}\u{fdef}";

fn invalid_runs(bytes: &[u8]) -> Vec<(u32, &[u8])> {
    let mut offset = 0;
    let runs = bytes.utf8_chunks().map(|chunk| {
        let at = offset + chunk.valid().len() as u32;
        offset = at + REPLACEMENT_LENGTH;
        (at, chunk.invalid())
    });
    runs.filter(|(_, invalid)| !invalid.is_empty()).collect()
}

fn unescape(text: &str, out: &mut dyn FnMut(&[u8])) {
    let mut parts = text.split(ESCAPE);
    out(parts.next().unwrap_or_default().as_bytes());
    for part in parts {
        match part
            .split_at_checked(2)
            .and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest)))
        {
            Some((byte, rest)) => [&[byte], rest.as_bytes()].into_iter().for_each(&mut *out),
            None => [ESCAPE.as_bytes(), part.as_bytes()].into_iter().for_each(&mut *out),
        }
    }
}
