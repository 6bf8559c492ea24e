use super::telling::{self, LOOK_IT_UP};
use crate::analysis::runs::{self, Destroyed};
use crate::evidence::Need;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::knowledge::providers;
use crate::rules::{Rule, Scope, Subject, advice, existence};

pub const RULE: Rule = Rule {
    name: "destroyed-object",
    severity: Severity::Warning,
    summary: "A run destroyed an object that the state still lists",
    explanation: "\
The run ended before it stored that. For most types the next refresh notices, and until then outputs and
other states get a dead id. No refresh notices for an object that exists only in the state, such as a
`null_resource`, so there the record must be forgotten.

If the run did store its state, this state is an older one, or an object of that name has been made since;
where that can be, this is only a note.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &["lost-by-refresh", "deleted-outside", "deposed-object", "tainted-object"],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((log, records)) = telling::evidence(subject) else { return Vec::new() };
    // One that the provider finds has been made again.
    let findings = runs::destroyed(log, &records)
        .into_iter()
        .filter(|destroyed| subject.exists(destroyed.object) != Some(true));
    findings.map(|destroyed| subject.on_object(destroyed.object, report(subject, &destroyed))).collect()
}

fn report(subject: &Subject<'_>, &Destroyed { object, was_stored }: &Destroyed) -> Finding {
    let state = subject.state;
    let message =
        format!("The run destroyed this object{}, and the state still lists it.", subject.id_remark(object));
    let (may_recur, forget) = (runs::may_recur(state, object), Action::edit(subject.forget(object)));
    let is_gone = Condition::fixed("it has not been made again since", LOOK_IT_UP);
    let known = existence::is_gone(subject, object);
    if was_stored && may_recur && known.is_none() {
        return Finding::new(
            Severity::Note,
            message,
            "That run did store its state. Unless the object was made again since, this state is an older one.",
        );
    }
    if was_stored {
        let is_newest =
            Condition::fixed("there is no newer one", "Look at the backend's versions, and at the backups.");
        let finding = Finding::new(
            Severity::Warning,
            message,
            "That run did store its state, so this state is an older one.",
        );
        return finding.offer_if(is_newest, "Forget it.", forget);
    }
    if providers::has_remote_object(state.type_name(object))
        && (state[object].is_current() || state.writer.refreshes_deposed())
    {
        let finding = Finding::new(
            Severity::Warning,
            message,
            "The next refresh notices. Until then, outputs and other states get a dead id.",
        );
        return advice::recommend_apply(subject, finding, "drops the record").given(
            known,
            is_gone,
            "Forget it.",
            forget,
        );
    }
    let finding =
        Finding::new(Severity::Warning, message, "No refresh notices, so runs go on as if it were there.");
    if may_recur {
        finding.given(known, is_gone, "Forget it.", forget)
    } else {
        finding.recommend("Forget it.", forget)
    }
}
