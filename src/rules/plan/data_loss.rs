use crate::address::Key;
use crate::evidence::config::Fate;
use crate::evidence::plan::Action as Planned;
use crate::evidence::plan::{Change, Reason};
use crate::evidence::{Need, Plan};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::knowledge::providers;
use crate::rules::advice::IS_HEALTHY;
use crate::rules::refactors::Explained;
use crate::rules::{Rule, Scope, Subject};
use crate::state::Version;
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "data-loss",
    severity: Severity::Error,
    summary: "The plan destroys an object that holds data or keys",
    explanation: "\
Databases, buckets, volumes, file systems, keys, DNS zones, clusters, namespaces and queues come back
empty when they are replaced. tfdoctor knows such types of AWS, Azure, Google Cloud and Kubernetes. For
other providers it goes by the end of the type's name, such as `_database`, `_bucket` or `_volume`.
`holds-data` in `tfdoctor.toml` adds more.

Deleting or replacing such an object is an error. It is a warning if the plan shows intent: `-replace`,
`plan -destroy` or a `removed` block. A taint is not intent, and neither is `count = 0` or a deleted resource
block. To let such a plan pass, append the printed `[[ignore]]` entry to `tfdoctor.toml`.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &["needless-replacement", "tainted-object"],
    symptoms: &[],
    check,
};

const LOOK_INSIDE: &str = "Look at what it holds, and at its latest backup.";
const MAY_GO: Condition = Condition::fixed("its data is saved, or not needed", LOOK_INSIDE);
const DELETES: &str = "The apply deletes it with all that it holds.";
const REPLACES: &str = "The apply deletes it with all that it holds, and creates an empty one.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(plan) = subject.evidence.plan.known() else { return Vec::new() };
    let is_destroy_plan = is_destroy_plan(subject, plan);
    let mut findings = Vec::new();
    for change in Explained::of(subject).other_deletes() {
        if !subject.holds_data(change.type_name()) || providers::outlives_destroy(change.before()) {
            continue;
        }
        // `import-then-delete` and `duplicate-id` report these, with the edit that keeps the remote object.
        let has_own_finding = change.object(subject.state).is_some_and(|object| {
            subject.imported().contains_key(&object)
                || (change.deposed.is_some() && subject.twins().with_current.contains_key(&object))
        });
        if !has_own_finding {
            findings.push(report(subject, change, is_destroy_plan));
        }
    }
    findings
}

/// Plan JSON does not record the mode. But only `plan -destroy` deletes a declared instance and gives no reason.
fn is_destroy_plan(subject: &Subject<'_>, plan: &Plan) -> bool {
    let gives_reasons = plan.engine(subject.state).version >= Version(1, 2);
    let is_declared = |change: &Change| {
        let address = &change.address;
        let has_keys = address.key != Key::None || address.resource != address.resource.without_keys();
        let has_block =
            plan.blocks.block(&address.resource).is_some() || matches!(subject.fate(address), Fate::Kept(..));
        // Without reasons, a lower `count` looks the same as a destroy.
        has_block && (gives_reasons || !has_keys)
    };
    plan.current().all(|change| change.action == Planned::Delete && !change.has_reason)
        && plan.current().any(is_declared)
}

fn report(subject: &Subject<'_>, change: &Change, is_destroy_plan: bool) -> Finding {
    let object = change.object(subject.state);
    let id = object.map(|object| subject.id_remark(object)).unwrap_or_default();
    let consequence = if change.action.replaces() { REPLACES } else { DELETES };
    let build_finding = |severity, action: &str| {
        let message = format!("This object{id} holds data or keys, and the plan {action}.");
        subject.on_change(change, Finding::new(severity, message, consequence))
    };
    if let Some(intent) = describe_intent(subject, change, is_destroy_plan) {
        return build_finding(Severity::Warning, intent).offer_if(MAY_GO, "Apply the plan.", Action::Apply);
    }

    let is_needed = Condition::fixed("it is to stay", LOOK_INSIDE);
    let tainted = object.filter(|object| subject.state[*object].tainted);
    let finding = if change.deposed.is_some() {
        let summary = "Do not apply. Copy its data to the current object first.";
        build_finding(Severity::Error, "deletes it as a deposed object").offer_if(
            is_needed,
            summary,
            Action::ByHand,
        )
    } else if !change.action.replaces() {
        let summary = "Check the variables of this plan, or declare the object again. A moved block keeps it under a \
                       new address, and a removed block with destroy = false stops managing it. Then plan again.";
        build_finding(Severity::Error, "deletes it").offer_if(is_needed, summary, Action::ByHand)
    } else if let Some(object) = tainted {
        build_finding(Severity::Error, "replaces it because it is tainted").offer_if(
            IS_HEALTHY,
            "Untaint it, and plan again. Its provisioners will not run again.",
            Action::edit(subject.untaint(object)),
        )
    } else {
        let cause = match (change.reason, subject.forcing(change)) {
            (Reason::Triggered, _) => "replace_triggered_by".to_owned(),
            (_, names) if names.is_empty() => "a change that the plan does not name".to_owned(),
            (_, names) => list(names),
        };
        if change.is_knock_on() {
            build_finding(
                Severity::Error,
                &format!("replaces it because of {cause}, and so of a change to another object"),
            )
            .recommend("Undo the change to the object that it reads, and plan again.", Action::ByHand)
        } else {
            build_finding(Severity::Error, &format!("replaces it because of {cause}")).recommend(
                "Undo that change, or list the argument under ignore_changes, and plan again.",
                Action::ByHand,
            )
        }
    };
    let acknowledge = Action::Ignore { rule: RULE.name, address: finding.label().unwrap_or_default() };
    finding.offer_if(MAY_GO, "Acknowledge that, with your own reason, and check again.", acknowledge)
}

/// What the plan does, if it shows that the user asked for it.
fn describe_intent(subject: &Subject<'_>, change: &Change, is_destroy_plan: bool) -> Option<&'static str> {
    let configuration = subject.evidence.configuration.known();
    let has_removed_block = configuration.is_some_and(|configuration| {
        configuration.removal(&change.address, subject.is_opentofu()) == Some(true)
    });
    if change.reason == Reason::Requested {
        Some("replaces it on request")
    } else if is_destroy_plan {
        Some("deletes it, as -destroy requests")
    } else if has_removed_block && !change.action.replaces() {
        Some("deletes it, as a removed block requests")
    } else {
        None
    }
}
