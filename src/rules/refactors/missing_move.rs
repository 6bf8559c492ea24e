use super::telling::{self, MISSING_MOVE};
use crate::evidence::Need;
use crate::finding::Severity;
use crate::rules::{Rule, Scope};

pub const RULE: Rule = Rule {
    name: MISSING_MOVE,
    severity: Severity::Error,
    summary: "The plan recreates objects only because their address changed",
    explanation: "\
A resource, a module call or a key was renamed; something was wrapped in a module or taken out of one;
`count` was added to a call or removed; a module was upgraded; or a type was replaced by its successor.
Without a `moved` block, engines destroy the objects at the old addresses and create them at the new.

One change is one finding, with the widest blocks that cure it. It takes in the name collisions, the
loss of data and the replacements that follow from it. Where no `moved` block can change the type, the
cure is `removed` with `import`. What is ambiguous is named, and gets no block.

To have objects replaced all the same, name the old ones in a `removed` block with `destroy = true`, or
ignore the finding.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check: |subject| telling::findings(subject, MISSING_MOVE),
};
