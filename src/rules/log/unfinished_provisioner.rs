use super::telling;
use crate::analysis::runs;
use crate::edit::Taint;
use crate::evidence::Need;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "unfinished-provisioner",
    severity: Severity::Warning,
    summary: "A run was killed in a provisioner, and the object is not tainted",
    explanation: "\
Terraform stores a new object before its provisioners run, and taints it only when one fails. If the run is
killed in between, the object looks healthy, every plan says \"No changes\", and the provisioners never run
again. Only the log shows it. That has no id for the object, so one that a later apply created looks the same.

`--taint` has the next apply replace the object, and run them on the new one.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[],
    check,
};

const SEE_FOR_YOURSELF: &str =
    "Read the provisioner's last output in the log, and see whether the object does its job.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((log, records)) = telling::evidence(subject) else { return Vec::new() };
    let objects = runs::unfinished(log, &records)
        .into_iter()
        .filter(|open| open.was_provisioning)
        .filter_map(|open| open.object);
    let findings = objects.map(|object| {
        let message = format!(
            "The run ended while its provisioners ran here, and the state has the object{} as healthy.",
            subject.id_remark(object)
        );
        let finding = Finding::new(
            Severity::Warning,
            message,
            "Plans show no change, and the provisioners never run again.",
        )
        .offer_if(
            Condition::fixed("their work is not done", SEE_FOR_YOURSELF),
            "Mark it as broken. The next apply then destroys it, and provisions a new one.",
            Action::edit(Taint { address: subject.selector(object) }),
        )
        .offer_if(
            Condition::fixed(
                "it is done, by hand or by a later apply that created the object",
                SEE_FOR_YOURSELF,
            ),
            "The state is right. Check without this log.",
            Action::ByHand,
        );
        subject.on_object(object, finding)
    });
    findings.collect()
}
