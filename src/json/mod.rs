//! JSON as it stands in the file. `serde_json::Value` rounds numbers and hides repeated keys, so
//! states are read as spans of their own text and changed by splicing.

mod cursor;
mod layout;
mod outline;
mod patch;
mod ranges;
mod raw;
mod span;
mod walk;

pub use cursor::MAX_DEPTH;
pub use layout::Layout;
pub use outline::{Children, Outline};
pub use patch::{Patch, Piece};
pub use ranges::walk_in_steps;
pub use raw::{Kind, Raw, attribute_of, enclosing, is_within, overlaps, quote};
pub use span::{Member, Slot, Span};
pub use walk::{Stopped, SyntaxError, Value, Walk, Wanted, walk};

/// Decodes a whole document. The error is only a place, because serde's messages quote values.
pub fn from_document<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| format!("line {}, column {}", error.line(), error.column()))
}
