use crate::evidence::Need;
use crate::evidence::config::Fate;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};
use crate::wording::count;

pub const RULE: Rule = Rule {
    name: "pending-move",
    severity: Severity::Note,
    summary: "A moved block has not been applied to this state yet",
    explanation: "\
The next apply makes the move. Until then the block must stay, in every workspace that uses this
configuration, and a plan with `-target` fails with \"Moved resource instances excluded by targeting\".

It is a warning if the block leads to an address that is not declared, as after a typing error: the
objects are moved there and then destroyed.",
    needs: &[Need::Configuration],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let pending = subject.moves().outstanding.iter().filter(|outstanding| !outstanding.is_blocked);
    let findings = pending.map(|pending| {
        let (objects, to) = (count(pending.objects.len(), "object"), &pending.to);
        let is_lost = pending
            .objects
            .iter()
            .all(|(object, _)| matches!(subject.fate(&state.address(*object)), Fate::Destroyed));
        let finding = if is_lost {
            let test = "Compare the block's `to` with the names in the configuration.";
            let message = format!("A moved block takes {objects} from here to {to}, which is not declared.");
            Finding::new(Severity::Warning, message, "The next apply destroys them.")
                .offer_if(Condition::fixed("they are to stay", test), "Correct the block.", Action::ByHand)
                .offer_if(
                    Condition::fixed("they are to go", test),
                    "Apply, which destroys them.",
                    Action::Apply,
                )
        } else {
            Finding::new(
                Severity::Note,
                format!("A moved block has yet to take {objects} from here to {to}."),
                "The next apply makes the move. If the block is taken out first, it destroys them instead.",
            )
        };
        finding
            .about(pending.from.clone())
            .at(state[pending.objects[0].0].span.start)
            .declared_at(Some(&pending.declaration))
    });
    findings.collect()
}
