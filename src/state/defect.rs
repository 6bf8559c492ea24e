//! What the readers found wrong with a value. Rules turn these into findings.

use super::Engines;
use crate::address::ResourceAddress;
use crate::json::Slot;

#[derive(Debug)]
pub struct Defect {
    pub slot: Slot,
    pub flaw: Flaw,
}

#[derive(Debug)]
pub enum Flaw {
    /// `null` stands where a record belongs.
    Null { record: &'static str, breaks: Engines },
    /// A value of the wrong type or form. `problem` completes a sentence about the field.
    Field { problem: &'static str, refused_by: Engines, cure: Cure },
    /// A key that its object already has, at `earlier`.
    Repeated { earlier: u32, holds_records: bool },
    /// A bad part of the address of an entry or object. The model holds the best reading, unless
    /// `meant` is a better one.
    Address { problem: &'static str, breaks: Engines, meant: Option<Box<ResourceAddress>> },
    /// A v3 module's path does not start at `root`.
    ModulePath,
    /// An instance with no attributes at all.
    NoAttributes,
    /// Every part of `identity` is null.
    NullIdentity,
}

#[derive(Debug)]
pub enum Cure {
    Drop,
    /// Replace it with this JSON, which holds nothing secret.
    Set(String),
    /// Give the deposed object a key that no other has.
    FreshKey,
    /// A number or boolean that lacks only its quotes.
    Quote,
    /// Only a person can tell whether the object is tainted.
    Status {
        tainted: &'static str,
    },
    /// It may hold records, so nothing is offered.
    ByHand,
}
