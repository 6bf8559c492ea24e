use super::answers::{self, Answer};
use super::telling::{self, LOOK_IT_UP};
use super::unfinished_change;
use crate::analysis::runs::Failure;
use crate::evidence::Need;
use crate::evidence::log::Step;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom, advice, existence};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "failed-delete",
    severity: Severity::Error,
    summary: "A delete failed, because the object is gone or for a reason that will last",
    explanation: "\
Engines name no address when the delete of a deposed or an undeclared object fails, so tfdoctor goes by the id.

Terraform 0.11 never refreshes a deposed object. If the service says that this very object is gone, every
apply fails until the record is forgotten, and that is recommended. Where the run had just refreshed the
object, \"not found\" may be about something else, and forgetting is only offered. Any other delete will fail
again until its cause is mended; forgetting the object would leave it running.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &["deposed-object", "tainted-object"],
    symptoms: &[answers::GONE, IN_USE],
    check,
};

const IN_USE: Symptom = Symptom::common(
    &[
        "NotEmpty",
        "DependencyViolation",
        "DeleteConflict",
        "in use",
        "deletion protection",
        "deletion_protection",
        "termination protection",
        "ScopeLocked",
    ],
    "Empty, detach or unlock the object, and apply again",
);

pub(super) fn claims(failure: &Failure<'_>) -> bool {
    matches!(failure.error.step, Step::Delete(_))
        && failure.object.is_some()
        && !unfinished_change::claims(failure)
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let failures = telling::failures(subject, claims);
    failures
        .iter()
        .filter_map(|failure| {
            Some(telling::on_failure(subject, failure, report(subject, failure, failure.object?)))
        })
        .collect()
}

fn report(subject: &Subject<'_>, failure: &Failure<'_>, object: ObjectId) -> Finding {
    let (state, error) = (subject.state, failure.error);
    let kind = if state[object].is_current() { "object" } else { "deposed object" };
    let story = |verdict: &str| {
        format!(
            "The delete of this {kind}{} failed{verdict}: {}.",
            subject.id_remark(object),
            telling::said(subject, failure)
        )
    };
    let forget = Action::edit(subject.forget(object));
    let id = state.id(object).unwrap_or_default();
    // A name such as `not-found-page` is no answer.
    let is_own_name = answers::GONE
        .says
        .iter()
        .any(|phrase| id.to_lowercase().contains(&phrase.to_lowercase().replace(' ', "")));
    let is_gone = existence::is_gone(subject, object);
    let summary = match Answer::of(error).filter(|_| !IN_USE.is_in(error)) {
        _ if is_gone == Some(true) => {
            let message = story("") + existence::remark(subject, object);
            let finding = Finding::new(Severity::Error, message, "The state lists an object that is gone.");
            return existence::forget_if(subject, finding, object, advice::IS_GONE);
        }
        Some(Answer::Gone) if !is_own_name && is_gone.is_none() => {
            return gone(subject, failure, object, story(", because it is already gone"), forget);
        }
        Some(Answer::UnattributedAbsence) if !is_own_name && is_gone.is_none() => {
            return gone(subject, failure, object, story(", because something was not found"), forget);
        }
        Some(Answer::Forbidden) => "Mend the provider's credentials or permissions, and apply again.",
        Some(Answer::LocalFailure) => answers::FIX_LOCAL_FAILURE,
        Some(Answer::Unreachable) => "Restore the connection, and apply again.",
        _ if IN_USE.is_in(error) => {
            "See that nothing needs it any more. Then empty, detach or unlock it, and apply again."
        }
        _ => "Mend what the error in the log names, and apply again.",
    };
    let is_kept = Condition::fixed("it is to stay, with nothing tracking it", "Ask whoever uses it.");
    Finding::new(
        Severity::Error,
        story("") + existence::remark(subject, object),
        "Every apply tries the delete, and it will fail again until its cause is mended.",
    )
    .recommend(summary, Action::ByHand)
    .offer_if(is_kept, "Forget it.", forget)
}

fn gone(
    subject: &Subject<'_>,
    failure: &Failure<'_>,
    object: ObjectId,
    story: String,
    forget: Action,
) -> Finding {
    let state = subject.state;
    let is_named = state.id(object).is_some_and(|id| failure.error.has_word(&id));
    let is_confirmed = is_named && Answer::of(failure.error) == Some(Answer::Gone);
    if !state[object].is_current() && !state.writer.refreshes_deposed() && is_confirmed {
        let consequence = "Every apply fails in the same way, since 0.11 never looks a deposed object up.";
        return Finding::new(Severity::Error, story, consequence)
            .recommend("Forget the deposed record. The current object is not touched.", forget);
    }
    let finding = Finding::new(
        Severity::Error,
        story,
        "The next refresh should drop it. If the provider does not, every apply fails in the same way.",
    );
    let finding = match advice::wants_plan(subject) {
        true => finding.recommend(advice::CHECK_A_PLAN, Action::CheckPlan),
        false => finding,
    };
    finding.offer_if(
        Condition::fixed("the object itself is gone, and not only a part of it", LOOK_IT_UP),
        "Forget it.",
        forget,
    )
}
