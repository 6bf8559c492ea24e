use foldhash::HashSet;

use super::telling;
use crate::address::InstanceAddress;
use crate::evidence::Need;
use crate::evidence::log::{Doings, LoggedId, Progress};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::json::Raw;
use crate::knowledge::NaturalKey;
use crate::rules::{Rule, Scope, Subject, advice};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "deleted-after-create",
    severity: Severity::Error,
    summary: "A run created an object, and then deleted it as the old one",
    explanation: "\
Under `create_before_destroy`, a replacement that gets the old object's name is the old object, and the run
deletes it. If that works, the run reports success and the state lists an object that is gone.

Equal ids alone are no proof, since some are hashes or family names. The attributes that name the object
must agree too, going by the state or its last snapshot. If the state still has the record that led to it, as
a tainted or a deposed object, the next apply does the same again, and the finding takes that record away.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &["failed-delete", "deposed-object", "tainted-object", "deleted-outside"],
    symptoms: &[],
    check,
};

const AGAIN: &str = "The next apply creates the object, and then deletes it in the same way.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((log, _)) = telling::evidence(subject) else { return Vec::new() };
    let (mut findings, mut seen) = (Vec::new(), HashSet::default());
    let lost = subject.evidence.plan.known().into_iter().flat_map(|plan| &plan.lost);
    let lost: HashSet<_> = lost.filter_map(|lost| lost.object(subject.state)).collect();
    for (address, doings) in log.runs.iter().rev().flat_map(|run| &run.objects) {
        // Only the last run that created something at an address counts.
        if doings.create.is_some() && seen.insert(address) {
            findings
                .extend(doings.created.as_ref().and_then(|id| report(subject, address, doings, id, &lost)));
        }
    }
    findings
}

fn report(
    subject: &Subject<'_>,
    address: &InstanceAddress,
    doings: &Doings,
    id: &LoggedId,
    lost_by_plan: &HashSet<ObjectId>,
) -> Option<Finding> {
    let state = subject.state;
    let deletion = doings
        .deletions
        .iter()
        .find(|deletion| deletion.follows_create && deletion.object.id.as_ref() == Some(id))?;
    let mut records = state.find(address).iter().copied().filter(|object| id.names(state, *object));
    // Twins in the state are duplicate-id's.
    let object = records.next().filter(|_| records.next().is_none())?;
    let key = NaturalKey::listed_or_name(state.type_name(object));
    let name = key.value(state.attributes(object), &[]);
    let has_name_in_id = |object: ObjectId| {
        let (attributes, id) = (state.attributes(object), state.id(object).unwrap_or_default());
        let is_in_id = |path| attributes.at(path).as_str().is_some_and(|part| id.contains(&*part));
        key.value(attributes, &[]).is_some() && key.paths_in(attributes).all(is_in_id)
    };
    // The record of a create that failed may have no more than its id.
    let is_id_its_name =
        has_name_in_id(object) || (name.is_none() && state.current(object).is_some_and(has_name_in_id));
    if name.is_none() && !is_id_its_name {
        return None;
    }
    let earlier =
        || subject.records().snapshots.into_iter().find_map(|snapshot| snapshot.records.get(address));
    let had_its_name = earlier().map(|record| key.value(Raw(&record.attributes), &[]) == name);

    let verb = if deletion.progress == Progress::Done { "deleted" } else { "tried to delete" };
    let story = format!(
        "The run created an object{}, and then {verb} the old one, which is the same.",
        subject.id_remark(object)
    );
    let finding = if !state[object].is_current() {
        let finding =
            Finding::new(Severity::Error, story + " The state still has that record as deposed.", AGAIN);
        let (summary, forget) = (
            "Forget the deposed record. The next apply then makes the object, and keeps it.",
            Action::edit(subject.forget(object)),
        );
        match is_id_its_name {
            true => finding.recommend(summary, forget),
            false => finding.offer_if(
                Condition::fixed("the configuration asks for an object of its name", "Read the plan."),
                summary,
                forget,
            ),
        }
    } else if state[object].tainted && had_its_name != Some(false) {
        let summary = "Take off the mark, so that it is not replaced. If it is gone, the next plan creates it; if not, its provisioners will not run again.";
        Finding::new(Severity::Error, story + " The state still has it as tainted.", AGAIN)
            .recommend(summary, Action::edit(subject.untaint(object)))
    } else if deletion.progress == Progress::Done && (is_id_its_name || had_its_name == Some(true)) {
        lost(subject, story, lost_by_plan.contains(&object))?
    } else {
        return None;
    };
    Some(subject.on_object(object, finding))
}

/// None if a plan has found the object since.
fn lost(subject: &Subject<'_>, story: String, is_lost_by_plan: bool) -> Option<Finding> {
    let plan = subject.evidence.plan.known();
    if plan.is_some_and(|plan| !plan.errored) && !is_lost_by_plan {
        return None;
    }
    let consequence = "The state lists an object that is gone, unless a run has made it again since.";
    let finding =
        Finding::new(if plan.is_some() { Severity::Warning } else { Severity::Error }, story, consequence);
    Some(advice::recommend_apply(subject, finding, "creates it again").offer_if(
        Condition::fixed("its name is fixed", "Look at its block."),
        "Give it a generated name, or take out create_before_destroy.",
        Action::ByHand,
    ))
}
