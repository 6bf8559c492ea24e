//! What it takes to be an edit.

use anyhow::Result;

use super::Draft;
use crate::address::{Address, ResourceAddress, Selector};
use crate::wording::count;

pub struct Flag {
    pub name: &'static str,
    /// The placeholders of its values.
    pub values: &'static [&'static str],
    pub help: &'static str,
    /// Its heading in `--help`.
    pub group: &'static str,
}

pub const OBJECTS: &str = "Edits of objects";
pub const ADDRESSES: &str = "Edits of addresses and dependencies";
pub const FIELDS: &str = "Edits of providers and fields";
pub const SNAPSHOTS: &str = "Going back to a snapshot";

pub trait Effect {
    /// Says what it did, or None if it was already so.
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>>;

    /// The file whose objects it reads. Such an edit comes after all others, so that it can fill an
    /// address that they vacate.
    fn snapshot(&self) -> Option<&str> {
        None
    }

    /// The resource in which a second run would hit other members than the first.
    fn shifts(&self) -> Option<&ResourceAddress> {
        None
    }

    /// The one of its values that may be a secret.
    fn secret(&self) -> Option<&str> {
        None
    }
}

/// One of an edit's values.
pub trait Operand {
    fn selector(&self) -> Option<&Selector> {
        None
    }
}

impl Operand for String {}

impl Operand for Address {}

impl Operand for Selector {
    fn selector(&self) -> Option<&Selector> {
        Some(self)
    }
}

/// `Moves 2 objects.`, or None for none.
pub fn did(verb: &str, number: usize, noun: &str) -> Option<String> {
    (number > 0).then(|| format!("{verb} {}.", count(number, noun)))
}

/// Declares an edit's type and flag. The doc comment is its help, and each field one of its values.
macro_rules! edit {
    (#[doc = $help:literal] $kind:ident = $name:literal in $group:ident { $($field:ident: $type:ty = $placeholder:literal),+ $(,)? }) => {
        #[doc = $help]
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $kind {
            $(pub $field: $type),+
        }

        impl $kind {
            pub const FLAG: $crate::edit::Flag = $crate::edit::Flag {
                name: $name,
                values: &[$($placeholder),+],
                help: $help.trim_ascii(),
                group: $crate::edit::definition::$group,
            };

            pub(in crate::edit) fn parse(values: &[&str]) -> Result<Self, String> {
                let [$($field),+] = values else {
                    return Err("it has another number of values".to_owned());
                };
                Ok(Self { $($field: $field.parse().map_err(|error| format!("{}: {error}", $placeholder))?),+ })
            }

            pub(in crate::edit) fn selector(&self) -> Option<&$crate::address::Selector> {
                None$(.or($crate::edit::definition::Operand::selector(&self.$field)))+
            }

            pub(in crate::edit) fn values(&self) -> Vec<String> {
                vec![$(self.$field.to_string()),+]
            }
        }
    };
}

pub(super) use edit;
