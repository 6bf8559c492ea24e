use crate::finding::{Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom, advice};
use crate::state::Flaw;

pub const RULE: Rule = Rule {
    name: "null-identity",
    severity: Severity::Warning,
    summary: "Every part of an identity is null",
    explanation: "\
Some provider releases store such an identity after a failed create or an upgrade, and then fail
every refresh with \"Unexpected Identity Change\". Without the field, the provider writes a proper
one.",
    needs: &[],
    scope: Scope::Object,
    explains: &["failed-plan"],
    symptoms: &[Symptom::hint(
        &["Unexpected Identity Change"],
        "`tfdoctor fix --drop-field ADDRESS identity`",
    )],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let defects = state.defects.iter().filter(|defect| matches!(defect.flaw, Flaw::NullIdentity));
    let findings = defects.filter_map(|defect| state.object_holding(defect.slot.value)).map(|object| {
        let finding = Finding::new(
            Severity::Warning,
            "Every part of its identity is null.",
            "The refresh may fail with \"Unexpected Identity Change\".",
        );
        advice::drop_identity(subject, object, subject.on_object(object, finding))
    });
    findings.collect()
}
