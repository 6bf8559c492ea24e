use foldhash::HashSet;

use crate::evidence::Need;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::knowledge::providers;
use crate::rules::{Rule, Scope, Subject, advice, existence};

pub const RULE: Rule = Rule {
    name: "deleted-outside",
    severity: Severity::Warning,
    summary: "The refresh found an object deleted",
    explanation: "\
Someone or something deleted it outside the engine, and the plan creates it again, as a new object
without the old one's data. That looks like any other create in the plan's totals. If the configuration
no longer declares it, this is only a note.

Credentials that cannot see an object give the same plan; see `lost-by-refresh`. `--live` tells
the two apart.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

const LOOK_IT_UP: &str = "Look the object up by its id, in the account and region that it was made in.";

const WITHOUT_DATA: &str = "The apply creates a new one, without what the old one held.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(plan) = subject.evidence.plan.known().filter(|plan| !plan.lost.is_empty()) else {
        return Vec::new();
    };
    let created: HashSet<_> = plan.creates().map(|change| &change.address).collect();
    let findings = plan.lost.iter().map(|lost| {
        let object = lost.object(subject.state);
        let id = object.map(|object| subject.id_remark(object)).unwrap_or_default();
        let is_gone = object.is_some_and(|object| subject.exists(object) == Some(false));
        let remark = object.map_or("", |object| existence::remark(subject, object));
        let message = match is_gone {
            true => format!("This object{id} was deleted outside the engine.{remark}"),
            false => format!(
                "The refresh did not find this object{id}, as when it was deleted outside the engine.{remark}"
            ),
        };
        let finding = if !created.contains(&lost.address) {
            Finding::new(Severity::Note, message, "The apply stops tracking it.")
        } else if is_gone && subject.holds_data(lost.type_name()) {
            let test = "Ask whoever uses it whether its data is needed.";
            Finding::new(Severity::Warning, message, WITHOUT_DATA)
                .offer_if(Condition::fixed("an empty one will do", test), "Apply the plan.", Action::Apply)
                .offer_if(
                    Condition::fixed("its data is needed", test),
                    "Restore it from a backup, and import that.",
                    Action::ByHand,
                )
        } else if !is_gone && providers::lives_in_an_account(lost.type_name()) {
            Finding::new(Severity::Warning, message, WITHOUT_DATA)
                .offer_if(
                    Condition::fixed("it is gone, and a new one will do", LOOK_IT_UP),
                    "Apply the plan.",
                    Action::Apply,
                )
                .offer_if(
                    Condition::fixed("it still exists", LOOK_IT_UP),
                    "Do not apply. Mend the provider's credentials or region, and plan again.",
                    Action::ByHand,
                )
        } else {
            advice::recommend_apply(
                subject,
                Finding::new(Severity::Warning, message, "The apply creates it again."),
                "creates it again",
            )
        };
        subject.on_change(lost, finding)
    });
    findings.collect()
}
