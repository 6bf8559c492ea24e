//! Places in a JSON text.

use super::Raw;

/// A byte range of a text of less than 4 GiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// Where a value sits: the offsets at which it and its container start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub parent: u32,
    pub value: u32,
}

/// A child of an object or array. It starts at its key, if it has one.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub start: u32,
    pub value: Span,
}

impl Span {
    /// The place of `part`, which must be a slice of `text`.
    pub fn of(text: &str, part: &str) -> Self {
        let start = (part.as_ptr() as usize - text.as_ptr() as usize) as u32;
        Self { start, end: start + part.len() as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn contains(self, offset: u32) -> bool {
        (self.start..self.end).contains(&offset)
    }

    pub fn raw(self, text: &str) -> Raw<'_> {
        Raw(&text[self.range()])
    }
}

impl Member {
    pub fn key(self, text: &str) -> Option<Raw<'_>> {
        let before_value = &text[self.start as usize..self.value.start as usize];
        before_value.trim_ascii_end().strip_suffix(':').map(|key| Raw(key.trim_ascii_end()))
    }

    /// Engines match field names in any letter case.
    pub fn is_field(self, text: &str, name: &str) -> bool {
        self.key(text).is_some_and(|key| key.text().eq_ignore_ascii_case(name))
    }
}
