use super::telling::{self, COUNT_SHIFT};
use crate::evidence::Need;
use crate::finding::Severity;
use crate::rules::{Rule, Scope};

pub const RULE: Rule = Rule {
    name: COUNT_SHIFT,
    severity: Severity::Error,
    summary: "The plan replaces members only because their values moved to another index",
    explanation: "\
Removing an item from the middle of a list, or inserting one, gives every later member of a resource
or a module call its neighbour's values, and the plan replaces them all.

The moves follow the values. Members that look alike follow the objects that hold their ids, even if
the plan keeps them. A removed member goes to the end, so that the apply still destroys it. `moved`
blocks cannot express a shift. If equal values leave open which member is which, no moves are offered.
`for_each` is the lasting cure.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &["count-gap"],
    symptoms: &[],
    check: |subject| telling::findings(subject, COUNT_SHIFT),
};
