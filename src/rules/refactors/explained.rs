//! One cause is one error, so other rules leave out what a reported refactor explains.

use super::telling::rule_of;
use crate::address::Address;
use crate::evidence::plan::Change;
use crate::finding::{Finding, Severity};
use crate::rules::Subject;
use crate::state::ObjectId;

pub struct Explained<'e> {
    subject: &'e Subject<'e>,
    /// For each refactor of the pairing.
    is_reported: Vec<bool>,
}

fn is_reported(subject: &Subject<'_>, rule: &'static str, address: &Address) -> bool {
    (subject.policy.is_reported)(&Finding {
        rule,
        ..Finding::new(Severity::Error, "", "").about(address.clone())
    })
}

impl<'e> Explained<'e> {
    pub fn of(subject: &'e Subject<'e>) -> Self {
        let refactors = subject.pairing().refactors.iter();
        Self {
            subject,
            is_reported: refactors
                .map(|refactor| is_reported(subject, rule_of(refactor.kind), &refactor.from))
                .collect(),
        }
    }

    /// The changes of the plan that destroy an object, and that no finding of this folder explains.
    pub fn other_deletes(&self) -> impl Iterator<Item = &'e Change> {
        let (subject, moves) = (self.subject, self.subject.moves());
        let changes =
            subject.evidence.plan.known().into_iter().flat_map(|plan| plan.changes.iter().enumerate());
        let others = changes.filter(move |(position, change)| {
            change.action.deletes()
                && !subject
                    .pairing()
                    .explaining_change(*position)
                    .is_some_and(|refactor| self.is_reported[refactor])
                && (moves.outstanding.is_empty()
                    || !change.object(subject.state).is_some_and(|object| self.has(object)))
        });
        others.map(|(_, change)| change)
    }

    /// Whether a finding of this folder tells why the object is destroyed.
    pub fn has(&self, object: ObjectId) -> bool {
        let (subject, rule) = (self.subject, super::blocked_move::RULE.name);
        subject.pairing().explaining(object).is_some_and(|refactor| self.is_reported[refactor])
            || subject
                .moves()
                .blocking(object)
                .is_some_and(|blocked| is_reported(subject, rule, &blocked.from))
    }
}
