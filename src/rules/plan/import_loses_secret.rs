use foldhash::HashSet;

use crate::evidence::Need;
use crate::evidence::plan::{Action as Planned, Change};
use crate::finding::{Action, Finding, Severity};
use crate::knowledge::imports::Importing;
use crate::knowledge::providers;
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "import-loses-secret",
    severity: Severity::Error,
    summary: "The plan imports an object whose secret the import does not restore",
    explanation: "\
The import id of a `random_password` is the password itself, while its stored id is always \"none\". An import by
that id makes the word the password, and the apply passes it to every resource that reads it.

A provider returns an access key's secret only when it creates the key. So a plan that forgets such an object and
imports it at another address drops the only copy. A `moved` block keeps it.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &["needless-replacement"],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(plan) = subject.evidence.plan.known().filter(|plan| plan.totals.import > 0) else {
        return Vec::new();
    };
    let mut forgotten = HashSet::default();
    for change in plan.changes.iter().filter(|change| change.action == Planned::Forget) {
        forgotten.insert((change.type_name(), change.before().get("id").text()));
    }
    let mut findings = Vec::new();
    for change in plan.changes.iter().filter(|change| change.imports) {
        if !matches!(Importing::of(change.type_name()), Importing::LosesSecret) {
            continue;
        }
        let id = change.before().get("id").text();
        if let Some(placeholder) = change.import_id.as_deref().filter(|id| providers::id_is_constant(id)) {
            findings.push(subject.on_change(change, report_placeholder(change, placeholder)));
        } else if !providers::id_is_constant(&id) && forgotten.contains(&(change.type_name(), id)) {
            findings.push(subject.on_change(change, report_forgotten_secret()));
        }
    }
    findings
}

fn report_placeholder(change: &Change, placeholder: &str) -> Finding {
    Finding::new(
        Severity::Error,
        format!("The plan imports it by the id \"{placeholder}\", which every {} has in the state.", change.type_name()),
        "The apply stores that word as the secret, and passes it to every resource that reads the secret.",
    )
    .recommend(
        "Import it by the secret itself, from a sensitive variable, or remove the import block to generate a new \
         secret. Then plan again.",
        Action::ByHand,
    )
}

fn report_forgotten_secret() -> Finding {
    Finding::new(
        Severity::Error,
        "The plan forgets this remote object at another address, and imports it here.",
        "The apply drops its secret from the state, and the provider cannot read that again.",
    )
    .recommend("Replace the removed and import blocks with a moved block, and plan again.", Action::ByHand)
}
