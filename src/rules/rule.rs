//! What a rule is.

use super::{Subject, Symptom};
use crate::evidence::Need;
use crate::finding::{Finding, Severity};

pub struct Rule {
    /// Public and stable.
    pub name: &'static str,
    /// The usual level; the explanation names the exceptions.
    pub severity: Severity,
    pub summary: &'static str,
    /// Markdown paragraphs: what goes wrong, and what to do.
    pub explanation: &'static str,
    pub needs: &'static [Need],
    pub scope: Scope,
    /// The rules whose findings at the same addresses are part of this one's incident.
    pub explains: &'static [&'static str],
    pub symptoms: &'static [Symptom],
    pub(super) check: fn(&Subject<'_>) -> Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The file and its storage. Only these rules offer repairs for a file that is not whole.
    File,
    /// Whether engines load a record. No edit may add such an error.
    Load,
    /// What records say, which holds however many others are lost.
    Object,
    /// What is absent, which only a whole file can tell.
    Whole,
}

impl Rule {
    pub(super) fn can_run(&self, subject: &Subject<'_>) -> bool {
        self.needs.iter().all(|need| subject.evidence.has(*need))
            && (self.scope != Scope::Whole
                || subject.state.damage.is_none()
                || subject.evidence.storage.absent)
    }

    /// What it lacks for its silence to mean that all is well.
    pub fn lacks(&self, subject: &Subject<'_>) -> Option<&'static str> {
        let evidence = subject.evidence;
        let has_gaps =
            evidence.configuration.known().is_some_and(|configuration| !configuration.gaps.is_empty());
        match self.needs.iter().find(|need| !evidence.has(**need)) {
            Some(need) => Some(need.description()),
            None if has_gaps && self.needs.contains(&Need::Configuration) => Some("the whole configuration"),
            None if self.scope == Scope::File
                || subject.state.damage.is_none()
                || evidence.storage.absent =>
            {
                None
            }
            None => Some("a state that can be read to its end"),
        }
    }
}
