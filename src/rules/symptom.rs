//! The words of engines and providers that point at a rule. They classify the errors of a log, and
//! `docs/recovery.md` and `explain` are made from them.

use crate::evidence::log::{Diagnostic, Weight};

pub struct Symptom {
    /// Any one of these, in any case and however it is wrapped.
    pub says: &'static [&'static str],
    pub weight: Weight,
    /// What to do, in Markdown.
    pub cure: &'static str,
}

impl Symptom {
    pub const fn common(says: &'static [&'static str], cure: &'static str) -> Self {
        Self { says, weight: Weight::Common, cure }
    }

    pub const fn hint(says: &'static [&'static str], cure: &'static str) -> Self {
        Self { says, weight: Weight::Hint, cure }
    }

    pub const fn proof(says: &'static [&'static str], cure: &'static str) -> Self {
        Self { says, weight: Weight::Proof, cure }
    }

    pub(super) fn is_in(&self, error: &Diagnostic) -> bool {
        error.clues.iter().any(|clue| self.says.contains(&clue.phrase))
    }
}
