//! What the settings tell the rules.

use crate::finding::Finding;

#[derive(Clone, Copy)]
pub struct Policy<'p> {
    /// Whether the user says that objects of a type hold data.
    pub holds_data: &'p dyn Fn(&str) -> bool,
    /// False for a finding that is ignored or in the baseline. Such a finding must not hide those that it explains.
    pub is_reported: &'p dyn Fn(&Finding) -> bool,
    /// Whether the user has confirmed that `state pull` hides nothing.
    pub accepts_missing: bool,
}

impl Policy<'_> {
    pub const DEFAULT: Policy<'static> =
        Policy { holds_data: &|_| false, is_reported: &|_| true, accepts_missing: false };
}
