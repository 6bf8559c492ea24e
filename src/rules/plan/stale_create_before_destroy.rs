use crate::edit::{DropField, Record};
use crate::evidence::Need;
use crate::evidence::plan::Action as Planned;
use crate::finding::{Action, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};
use crate::state::Version;

pub const RULE: Rule = Rule {
    name: "stale-create-before-destroy",
    severity: Severity::Warning,
    summary: "The state still has create_before_destroy for an object that the plan deletes first",
    explanation: "\
When `create_before_destroy` leaves a block in the same change that replaces its object, a plan made with
`-refresh=false` keeps the old flag. Terraform and OpenTofu before 1.9 then create the new object, never
delete the old one, and stop tracking it. A plan does not tell whether it refreshed.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let plan = subject.evidence.plan.known().filter(|plan| plan.engine(state).version < Version::V1_9);
    let replaced = plan
        .into_iter()
        .flat_map(|plan| plan.current())
        .filter(|change| change.action == Planned::DeleteThenCreate);
    let findings = replaced.filter_map(|change| {
        let object = change.object(state).filter(|object| state[*object].create_before_destroy)?;
        let drop = DropField { record: Record::Objects(subject.selector(object)), field: "create_before_destroy".to_owned() };
        let finding = Finding::new(
            Severity::Warning,
            "The state has create_before_destroy for this object, while the plan deletes it first and then creates it.",
            "If the plan was made with -refresh=false, this engine never deletes the old object, and stops tracking it.",
        );
        Some(subject.on_change(change, finding).recommend("Drop the flag from the state, and plan again.", Action::edit(drop)))
    });
    findings.collect()
}
