//! What is known beforehand, and not read from any input.

pub mod arn;
pub mod imports;
mod natural_key;
pub mod providers;

pub use natural_key::NaturalKey;
