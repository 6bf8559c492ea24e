use super::importing::{Caution, Ids, Importer};
use super::telling::{self, LOOK_IT_UP};
use crate::address::InstanceAddress;
use crate::analysis::runs::{self, Failure};
use crate::evidence::Need;
use crate::evidence::log::Step;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::knowledge::providers;
use crate::rules::{Rule, Scope, Subject, Symptom, advice};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "unfinished-change",
    severity: Severity::Warning,
    summary: "A run started a change, and never learned how it ended",
    explanation: "\
The run was killed or interrupted, or its provider died or stopped waiting. The request may have gone
through all the same, so unfinished means unknown. Errors are printed only at the end of a run, so in a
killed run's log a change that failed looks unfinished too.

The next refresh settles an update or a delete. Nothing settles a create: look for the object, and import it
if it is there. Where its name is in the plan, the finding has the block.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &["deleted-outside"],
    symptoms: &[NO_ANSWER],
    check,
};

const NO_ANSWER: Symptom = Symptom::hint(
    &[
        "Plugin did not respond",
        "Request cancelled",
        "context canceled",
        "context deadline exceeded",
        "timeout while waiting for state",
        "rpc error: code = Unavailable",
        "was present, but now absent",
    ],
    "Look for the object, and import it if it is there",
);

pub(super) fn claims(failure: &Failure<'_>) -> bool {
    matches!(failure.error.step, Step::Create | Step::Update | Step::Delete(_))
        && failure.instance().is_some()
        && NO_ANSWER.is_in(failure.error)
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((log, records)) = telling::evidence(subject) else { return Vec::new() };
    let importer = Importer::new(subject);
    let open = runs::unfinished(log, &records)
        .into_iter()
        .filter(|open| !(open.was_provisioning && open.object.is_some()));
    let open = open.map(|open| {
        let ending = if open.was_provisioning {
            "ended while its provisioners ran"
        } else {
            "ended before it was done"
        };
        report(subject, &importer, (open.address, open.object), &open.step, ending)
    });
    let failed = telling::failures(subject, claims);
    let failed = failed.iter().filter_map(|failure| {
        let ending = format!("got no answer: {}", telling::said(subject, failure));
        let mut finding =
            report(subject, &importer, (failure.instance()?, failure.object), &failure.error.step, &ending);
        // The provider has stored what it knew of the object.
        if failure.error.step == Step::Create
            && failure.object.is_some_and(|object| subject.state[object].tainted)
        {
            finding.explained_by.push("tainted-object");
        }
        Some(finding)
    });
    open.chain(failed).collect()
}

fn report(
    subject: &Subject<'_>,
    importer: &Importer<'_>,
    (address, object): (&InstanceAddress, Option<ObjectId>),
    step: &Step,
    ending: &str,
) -> Finding {
    let story = |verb: &str| format!("The run started to {verb} this object, and {ending}.");
    match (step, object) {
        (Step::Delete(_), Some(object)) => subject.on_object(
            object,
            of_stored(
                subject,
                story("delete"),
                "goes on from there; if the run was a destroy, run that again instead",
            ),
        ),
        (Step::Update, Some(object)) => {
            subject.on_object(object, of_stored(subject, story("update"), "finishes the update"))
        }
        _ => of_create(subject, importer, address, story("create")).about(address.clone()),
    }
}

fn of_stored(subject: &Subject<'_>, story: String, does: &str) -> Finding {
    let finding = Finding::new(
        Severity::Warning,
        story,
        "The state has it as it was. The next refresh finds out how far the change got.",
    );
    advice::recommend_apply(subject, finding, does)
}

fn of_create(
    subject: &Subject<'_>,
    importer: &Importer<'_>,
    address: &InstanceAddress,
    story: String,
) -> Finding {
    if let Some(finding) = importer.under_way(address, &story) {
        return finding;
    }
    if !providers::lives_in_an_account(&address.resource.type_name) {
        let finding = Finding::new(
            Severity::Warning,
            story,
            "The next apply creates it. An object of this type leaves nothing behind.",
        );
        return advice::recommend_apply(subject, finding, "creates it");
    }
    let import = importer.step(
        address,
        Ids::default(),
        Some(Caution::MayBeGone("Only if this object exists. Otherwise the plan fails.")),
    );
    if import.is_proven {
        let consequence = "The next apply fails with \"already exists\", or makes a second one and leaves this one untracked.";
        return Finding::new(Severity::Warning, story + " The provider finds it.", consequence)
            .recommend(import.summary, import.action);
    }
    if import.is_absent {
        let finding = Finding::new(
            Severity::Warning,
            story + " The provider finds no object of its name.",
            "The next apply creates it.",
        );
        return advice::recommend_apply(subject, finding, "creates it");
    }
    let consequence = "If it exists, the next apply fails with \"already exists\", or makes a second one and leaves this one untracked.";
    let finding = Finding::new(Severity::Warning, story + " Whether it exists is unknown.", consequence);
    let is_absent = Condition::fixed("it does not exist", LOOK_IT_UP);
    let finding = finding.offer_if(Condition::fixed("it exists", LOOK_IT_UP), import.summary, import.action);
    if advice::wants_plan(subject) {
        finding.offer_if(is_absent, advice::CHECK_A_PLAN, Action::CheckPlan)
    } else {
        finding.offer_if(is_absent, "Apply, which creates it.", Action::Apply)
    }
}
