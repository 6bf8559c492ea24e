//! The rules that need several states, once each has been checked and dropped.

use std::cmp::Reverse;

use super::Subject;
use super::history::copied_state::{Kinship, Traces};
use super::history::deleted_state;
use super::objects::shared_across_states::{Claims, find_across};
use crate::finding::Finding;

/// What is kept of a state for them.
#[derive(Default)]
pub struct Remains {
    claims: Claims,
    traces: Traces,
}

impl Remains {
    /// `place` is equal for states that lie side by side.
    pub fn of(subject: &Subject<'_>, title: String, place: String, is_remote: bool) -> Self {
        let traces = if is_remote { Traces::of(subject, title.clone()) } else { Traces::default() };
        Self { claims: Claims::of(subject.state, title, place), traces }
    }
}

/// Adds to the findings of each state, and takes back what another state explains.
pub fn run_across(states: &mut [(&Remains, &mut Vec<Finding>)]) {
    let remains: Vec<_> = states.iter().map(|(remains, _)| *remains).collect();
    let traces: Vec<_> = remains.iter().map(|remains| &remains.traces).collect();
    let (kinship, nothing) = (Kinship::of(&traces), Claims::default());
    let claims = remains
        .iter()
        .enumerate()
        .map(|(index, remains)| if kinship.explains_sharing(index) { &nothing } else { &remains.claims });
    for (index, finding) in kinship.findings().into_iter().chain(find_across(&claims.collect::<Vec<_>>())) {
        states[index].1.push(finding);
    }
    for (index, (_, findings)) in states.iter_mut().enumerate() {
        if let Some(successor) = kinship.successor(index) {
            let deletions = findings.iter_mut().filter(|finding| finding.rule == deleted_state::RULE.name);
            deletions.for_each(|finding| *finding = deleted_state::moved_to(successor));
        }
        findings.sort_by_key(|finding| Reverse(finding.severity));
    }
}
