use super::importing::{Caution, Ids, Importer, Step as Import};
use super::telling;
use crate::analysis::runs::Failure;
use crate::evidence::Need;
use crate::evidence::log::Step;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::knowledge::imports::id_in_error;
use crate::rules::{Rule, Scope, Subject, Symptom};

pub const RULE: Rule = Rule {
    name: "already-exists",
    severity: Severity::Error,
    summary: "A create failed because an object of that name exists",
    explanation: "\
A run that was killed may have made it, or a person, or another state. The error does not tell which, and
whoever imports an object also changes it and, one day, destroys it. So the `import` block is offered only
for an object that you know to be yours. If the log of the run that made it is given too, that settles it.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[TAKEN],
    check,
};

const TAKEN: Symptom = Symptom::common(
    &[
        "already exists",
        "BucketAlreadyOwnedByYou",
        "InvalidGroup.Duplicate",
        "InvalidKeyPair.Duplicate",
        "InvalidPermission.Duplicate",
        "DuplicateLoadBalancerName",
        "DuplicateTargetGroupName",
        "ResourceExistsException",
        "Function already exist",
        "you already own it",
        "cannot re-use a name that is still in use",
    ],
    "The printed `import` block, if the object is yours",
);

const WHOSE: &str = "Look at its tags and its time of creation, and run `tfdoctor check --recursive` over your other states. \
                     The log of an earlier run that was killed may show it too.";

pub(super) fn claims(failure: &Failure<'_>) -> bool {
    // A pasted error may not show its step.
    let may_be_create = failure.error.step == Step::Create
        || (failure.run.objects.is_empty() && failure.error.step == Step::Plan);
    may_be_create && TAKEN.is_in(failure.error)
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let importer = Importer::new(subject);
    let failures = telling::failures(subject, claims);
    let is_imported = |failure: &&Failure<'_>| failure.error.step == Step::Plan && failure.object.is_some();
    let findings = failures.iter().filter(|failure| !is_imported(failure));
    findings
        .map(|failure| telling::on_failure(subject, failure, report(subject, &importer, failure)))
        .collect()
}

fn report(subject: &Subject<'_>, importer: &Importer<'_>, failure: &Failure<'_>) -> Finding {
    let story = format!("Its create failed because the object exists: {}.", telling::said(subject, failure));
    let finding = |remark: &str| {
        Finding::new(Severity::Error, format!("{story} {remark}"), "Every apply fails in the same way.")
    };
    if let Some(old) = failure.object {
        let summary = "Give the new object another name. If the name is the old one's, take out create_before_destroy instead, \
                       which destroys the old one first.";
        return finding(&format!(
            "It was to replace the object that the state has{}.",
            subject.id_remark(old)
        ))
        .recommend(summary, Action::ByHand);
    }
    let Import { summary, action, .. } = match failure.instance() {
        Some(address) => {
            if let Some(finding) = importer.under_way(address, &story) {
                return finding;
            }
            let in_error = id_in_error(&address.resource.type_name, &failure.error.text);
            let ids = Ids { in_error: in_error.as_deref(), ..Ids::default() };
            importer.step(
                address,
                ids,
                Some(Caution::MayBeForeign("Only if this object is yours. It may be someone else's.")),
            )
        }
        None => Import::by_hand("Import it. The log does not say at which address."),
    };
    finding("It may be someone else's.")
        .offer_if(Condition::fixed("it is yours, and no other state has it", WHOSE), summary, action)
        .offer_if(
            Condition::fixed("it is someone else's", WHOSE),
            "Give yours another name. An import would let this state change and destroy theirs.",
            Action::ByHand,
        )
}
