//! Typed addresses, spelled as in Terraform 1.x whatever the state's format.

mod identifier;
mod parts;
mod provider;
mod selector;
mod sieve;
mod syntax;

pub use identifier::{is_identifier, is_unprintable, to_identifier};
pub use parts::{Address, InstanceAddress, Key, Mode, ModulePath, ModuleStep, ResourceAddress};
pub use provider::{ProviderAddress, ProviderSource};
pub use selector::{Glob, Selector, Target};
pub use sieve::Sieve;
pub use syntax::{AddressError, Quoted, Step, steps};
