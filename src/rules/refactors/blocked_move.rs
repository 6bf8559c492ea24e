use crate::analysis::moves::Outstanding;
use crate::analysis::sameness::{Profile, Sameness, handle};
use crate::edit::{Edit, Move};
use crate::evidence::Need;
use crate::evidence::config::Fate;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom};

use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "blocked-move",
    severity: Severity::Error,
    summary: "A moved block is skipped, because the state has objects on both sides",
    explanation: "\
An import, an interrupted apply or a `state mv` put something at the block's destination. Engines then
skip the move with a warning (\"Unresolved resource instance address changes\"), and the next apply
destroys what is left at the old address. One object in a module instance blocks the move of all of it.

Each object whose new address is free is moved by the printed command. Where both addresses hold an
object, one of the two records must go.",
    needs: &[Need::Configuration],
    scope: Scope::Whole,
    explains: &["shared-object", "mixed-keys"],
    symptoms: &[Symptom::hint(&["Unresolved resource instance address changes"], "The printed `--move`")],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let blocked = subject.moves().outstanding.iter().filter(|outstanding| outstanding.is_blocked);
    blocked.filter_map(|blocked| report(subject, blocked)).collect()
}

fn report(subject: &Subject<'_>, blocked: &Outstanding) -> Option<Finding> {
    let state = subject.state;
    // What the configuration no longer wants under either address is destroyed anyway.
    let wanted = blocked
        .objects
        .iter()
        .filter(|(object, _)| !matches!(subject.fate(&state.address(*object)), Fate::Destroyed));
    let (free, colliding): (Vec<_>, Vec<_>) = wanted.partition(|(_, to)| state.find(to).is_empty());
    let left: Vec<_> = free.iter().chain(&colliding).map(|(object, _)| state.address(*object)).collect();
    let first = free.first().or(colliding.first())?.0;
    let message = format!(
        "The state has objects on both sides of the block that moves this to {}, so the move is skipped and {} left behind.",
        blocked.to,
        list(&left) + if left.len() == 1 { " is" } else { " are" },
    );
    let others = colliding.iter().map(|(_, to)| to.clone());
    let finding =
        Finding::new(Severity::Error, message, "The next apply destroys what is left at the old address.")
            .about(blocked.from.clone())
            .related(left.into_iter().chain(others))
            .at(state[first].span.start)
            .declared_at(Some(&blocked.declaration));

    let is_twin = |old, new| {
        state.type_name(old) == state.type_name(new)
            && handle(state, old).is_some_and(|own| Some(own) == handle(state, new))
            && Profile::of(state, old).sameness(&Profile::of(state, new), true) == Sameness::Proven
    };
    let twins: Vec<_> = colliding.iter().filter(|(object, to)| is_twin(*object, state.find(to)[0])).collect();
    let movable = free.iter().filter(|(object, to)| state.type_name(*object) == to.resource.type_name);
    let edits: Vec<_> = movable
        .map(|(object, to)| Edit::from(Move { from: subject.selector(*object), to: to.clone().into() }))
        .chain(twins.iter().map(|(object, _)| subject.forget(*object)))
        .collect();
    if !edits.is_empty() {
        let summary = match twins.is_empty() {
            true => "Move each object whose new address is free, and check again.",
            false => {
                "Forget the old record of each object that is tracked at its new address too, move the others, and check again."
            }
        };
        return Some(finding.recommend(summary, Action::edits(edits)));
    }
    let test = "Look up the objects at both addresses, and see which are in use.";
    let finding = finding
        .offer_if(
            Condition::fixed("the old ones are to go", test),
            "Take the moved block out, and plan again.",
            Action::ByHand,
        )
        .offer_if(
            Condition::fixed("the old ones are to stay", test),
            "Declare them under their old address again, take the moved block out, and plan again.",
            Action::ByHand,
        );
    Some(finding)
}
