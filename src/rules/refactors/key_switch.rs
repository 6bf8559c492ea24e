use super::telling::{self, KEY_SWITCH};
use crate::evidence::Need;
use crate::finding::Severity;
use crate::rules::{Rule, Scope};

pub const RULE: Rule = Rule {
    name: KEY_SWITCH,
    severity: Severity::Error,
    summary: "The plan recreates objects because count became for_each, or the reverse",
    explanation: "\
The old keys of a resource or a module call are deleted and the new ones created, although their values
are the same. Members that look alike follow the objects that hold their ids.

Prefer the printed `moved` blocks, which can be reviewed; they go in the root module. The same moves
are offered as edits, for use only once the configuration has changed. What is ambiguous is named, and
gets neither.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &["count-gap"],
    symptoms: &[],
    check: |subject| telling::findings(subject, KEY_SWITCH),
};
