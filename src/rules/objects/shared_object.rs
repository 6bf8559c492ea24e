use foldhash::HashMap;

use crate::address::InstanceAddress;
use crate::analysis::twins::Shared;
use crate::evidence::config::Fate;
use crate::evidence::plan::Action as Planned;
use crate::finding::{Action, Basis, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};
use crate::state::ObjectId;
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "shared-object",
    severity: Severity::Warning,
    summary: "Several addresses manage one remote object",
    explanation: "\
An import, or a create that adopts what exists, gives one object two owners. Removing either
from the configuration deletes the object under the other.

It is a warning when proven, a note when only probable or when the type is commonly shared on
purpose (attachments, tags, `aws_default_*`, validation records), and worse when the
plan deletes one side and keeps another: an error if proven, and a warning if probable.
With the configuration at hand, `--forget` is offered only
for the sides that it no longer declares.",
    needs: &[],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[],
    check,
};

/// Larger groups get no command for each further side.
const MOST_CHOICES: usize = 8;

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let changes = subject.evidence.plan.known().into_iter().flat_map(|plan| plan.current());
    let planned: HashMap<_, _> = changes.map(|change| (change.stored_at(), change.action)).collect();
    subject.twins().shared.iter().map(|shared| report(subject, shared, &planned)).collect()
}

fn report(subject: &Subject<'_>, shared: &Shared, planned: &HashMap<&InstanceAddress, Planned>) -> Finding {
    let (state, owners) = (subject.state, &shared.owners);
    let those = |test: &dyn Fn(&InstanceAddress) -> bool| -> Vec<ObjectId> {
        owners.iter().copied().filter(|owner| test(&state.address(*owner))).collect()
    };
    let is_destructible = |owner: &ObjectId| !subject.is_never_destroyed(*owner);
    let mut deleted = those(&|address| planned.get(address).is_some_and(|action| action.deletes()));
    let mut undeclared = those(&|address| matches!(subject.fate(address), Fate::Destroyed));
    deleted.retain(is_destructible);
    undeclared.retain(is_destructible);
    let released = those(&|address| match planned.get(address) {
        Some(action) => *action == Planned::Forget,
        None => matches!(subject.fate(address), Fate::Forgotten),
    });
    let is_part = |sides: &[ObjectId]| !sides.is_empty() && sides.len() + released.len() < owners.len();
    let names = |sides: &[ObjectId]| list(sides.iter().map(|side| state.address(*side)));

    let (severity, consequence, sides) = if is_part(&deleted) && !shared.proven {
        let consequence =
            format!("The plan deletes {}. If they are one object, the rest loses it too.", names(&deleted));
        (Severity::Warning, consequence, &deleted)
    } else if is_part(&deleted) {
        (
            Severity::Error,
            format!(
                "The plan deletes {}, and with it the object that the rest goes on managing.",
                names(&deleted)
            ),
            &deleted,
        )
    } else if is_part(&undeclared) {
        let consequence = format!(
            "The configuration lacks {}, so the next apply deletes the object that the rest manages.",
            names(&undeclared)
        );
        (if shared.proven { Severity::Warning } else { Severity::Note }, consequence, &undeclared)
    } else if released.len() + 1 >= owners.len() {
        (Severity::Note, format!("The next apply forgets {}, which settles it.", names(&released)), &released)
    } else {
        let severity = if shared.proven && !shared.on_purpose { Severity::Warning } else { Severity::Note };
        (
            severity,
            "Destroying or replacing one of them deletes the object under the others.".to_owned(),
            owners,
        )
    };
    let message = format!(
        "{} {}manage one remote object{}{}.",
        names(owners),
        if shared.proven { "" } else { "probably " },
        subject.id_remark(owners[0]),
        if shared.on_purpose { ", which is common for this type" } else { "" },
    );
    let others = owners.iter().filter(|owner| **owner != sides[0]).map(|owner| state.address(*owner));
    let finding = subject.on_object(sides[0], Finding::new(severity, message, consequence)).related(others);
    let finding = if is_part(&deleted) { finding.resting_on(Basis::Plan) } else { finding };
    if sides.len() < owners.len() {
        let summary = format!("Forget {}. The rest goes on tracking the object.", names(sides));
        let forget = Action::edits(sides.iter().map(|side| subject.forget(*side)));
        let is_leaving =
            |side: &ObjectId| !planned.get(&state.address(*side)).is_some_and(|action| action.replaces());
        return match (shared.proven && sides.iter().all(is_leaving), severity) {
            (true, Severity::Note) => finding.offer(summary, forget),
            (true, _) => finding.recommend(summary, forget),
            (false, _) => finding.offer_if(ONE_OBJECT_AND_LEAVING, summary, forget),
        };
    }
    sides.iter().take(MOST_CHOICES).fold(finding, |finding, side| {
        let test = "Look the id up to see that there is one object, and decide which block is to own it.";
        let is_spare = Condition::new(format!("{} is the spare one", state.address(*side)), test);
        finding.offer_if(
            is_spare,
            "Take it out of the configuration, and forget it.",
            Action::edit(subject.forget(*side)),
        )
    })
}

const ONE_OBJECT_AND_LEAVING: Condition = Condition::fixed(
    "they are one object, and that side is to leave the configuration",
    "Look the id up in the provider's console or with its command line.",
);
