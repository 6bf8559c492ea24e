//! What a line, or a few, say has happened. Every spelling of a log gives the same events.

use super::{Diagnostic, Dump, LoggedId, Named};
use crate::address::InstanceAddress;
use crate::state::Version;

#[derive(Debug)]
pub enum Event {
    /// A command starts.
    Began,
    Engine {
        opentofu: bool,
        version: Option<Version>,
    },
    /// A whole plan is shown, or there is nothing to do.
    Planned,
    Succeeded,
    Object(InstanceAddress, Happening),
    Error(Box<Diagnostic>),
    Dump(Dump),
}

#[derive(Debug)]
pub enum Happening {
    Refreshing(Named),
    /// Its refresh is that of an import, and not of a stored object.
    Importing,
    /// The plan creates it from nothing, which after a refresh means that it was not found.
    Wanted,
    Started(Change, Named),
    /// "Still creating...", which is all that a log without its start may have.
    Continuing(Change),
    Provisioning,
    Finished(Change, Option<LoggedId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Create,
    Update,
    Delete,
}
