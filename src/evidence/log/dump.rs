//! The state that an engine prints when it can save it nowhere.

use super::is_masked;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dump(pub String);

impl Dump {
    /// Where a CI system has masked a value, adopting it would store the mask.
    pub fn is_intact(&self) -> bool {
        !is_masked(&self.0) && serde_json::from_str::<serde::de::IgnoredAny>(&self.0).is_ok()
    }
}
