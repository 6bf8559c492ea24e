use foldhash::HashSet;

use crate::analysis::stranded::Stranded;
use crate::evidence::Need;
use crate::finding::{Action, Basis, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, rollback};
use crate::state::{ObjectId, ResourceId, State};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "failed-plan",
    severity: Severity::Error,
    summary: "Planning failed, so the plan is only a part",
    explanation: "\
Engines save a plan even when planning fails, and mark it as errored. It cannot be applied, and what it
leaves out was not examined. The error itself is only in the output of that run, which `--log` reads;
`--live` has both.

The finding names the objects at which planning stopped. If they depend on one that the refresh found
deleted, as the objects of a cluster do, they may have gone with it. One command then forgets them all,
which is right only if that object is gone and not merely unreachable. If planning stopped
at one object, the finding says what changed in it since the last backup, and offers to roll that back.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &["deleted-outside"],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (state, Some(plan)) = (subject.state, subject.evidence.plan.known().filter(|plan| plan.errored))
    else {
        return Vec::new();
    };
    let reached: HashSet<_> =
        plan.changes.iter().chain(&plan.lost).filter_map(|change| change.object(state)).collect();
    let unreached: Vec<_> = state.managed().filter(|object| !reached.contains(object)).collect();
    let blocks: HashSet<_> = unreached.iter().map(|object| state.block(*object)).collect();
    let first: Vec<_> = needing_none_of(state, &unreached, &blocks);
    let labels = |objects: &[ObjectId]| list(objects.iter().map(|object| state.label(*object)));
    let mut message = "The plan errored, and is only a part.".to_owned();
    if !first.is_empty() {
        message += &format!(" It failed at or before {}.", labels(&first));
    }
    let lost = plan.lost.iter().filter_map(|lost| lost.object(state)).collect();
    let Stranded { parents, objects: stranded } = Stranded::find(state, lost, &first, &unreached);
    if !stranded.is_empty() {
        message += &format!(
            " The refresh found {} deleted, and could not read what depends on that: {}.",
            labels(&parents),
            labels(&stranded)
        );
    }
    let mut finding = Finding::new(
        Severity::Error,
        message,
        "It cannot be applied, and what it leaves out was not examined.",
    )
    .resting_on(Basis::Plan)
    .recommend("Read the error that `plan` printed, mend its cause, and plan again.", Action::ByHand);
    finding.explained_by = vec!["rejected-record", "failed-refresh", "run-error"];
    let finding = match *first {
        // The errors of a live plan have findings of their own, and one that names nothing folds into any of those.
        [only] if subject.evidence.live.known().is_none_or(|live| live.forecast.is_some()) => {
            rollback::offer(
                subject,
                subject.on_object(only, finding),
                only,
                "Read the error that `plan` printed.",
            )
        }
        _ => finding,
    };
    if stranded.is_empty() {
        return vec![finding];
    }
    let is_gone = Condition::new(
        format!("{} is gone with all that lived in it, and not merely unreachable", labels(&parents)),
        "Look it up in the provider's console or with its command line, with the credentials of that run.",
    );
    let forget = Action::edits(stranded.iter().map(|object| subject.forget(*object)));
    let related = parents.iter().chain(&stranded).map(|object| state.address(*object));
    vec![finding.related(related).offer_if(is_gone, "Forget those objects, and plan again.", forget)]
}

fn needing_none_of(state: &State<'_>, objects: &[ObjectId], blocks: &HashSet<ResourceId>) -> Vec<ObjectId> {
    objects
        .iter()
        .copied()
        .filter(|object| state.needed_blocks(*object).all(|needed| !blocks.contains(&needed)))
        .collect()
}
