use foldhash::HashMap;

use crate::edit::Move;
use crate::evidence::plan::{Action as Planned, Change};
use crate::evidence::{Need, Plan};
use crate::finding::{Action, Blocks, Finding, Severity, Standing};
use crate::rules::{Rule, Scope, Subject, advice};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "import-then-delete",
    severity: Severity::Error,
    summary: "The plan imports an object and deletes the same one",
    explanation: "\
An `import` block brings an object in at a new address, while its old address leaves the configuration.
The apply deletes the object, reports success, and goes on tracking it at the new address.

A `moved` block takes the old record to the new address, and the import then has nothing to do. Between
two types, a `removed` block lets go of the old record.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &["deposed-object"],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(plan) = subject.evidence.plan.known().filter(|_| !subject.imported().is_empty()) else {
        return Vec::new();
    };
    let deletes = plan.changes.iter().filter(|change| change.action.deletes());
    let deletes: Vec<_> =
        deletes.filter_map(|change| Some((change, change.object(subject.state)?))).collect();
    // A `removed` block names no key, so it fits only if no object of its resource is to be destroyed.
    let mut has_other = HashMap::default();
    for (delete, object) in &deletes {
        *has_other.entry(delete.address.resource.without_keys()).or_insert(false) |=
            !subject.imported().contains_key(object);
    }
    let findings = deletes.iter().filter_map(|(delete, object)| {
        let import = &plan.changes[*subject.imported().get(object)?];
        let message = format!(
            "The plan deletes this object{}, and imports the same one at {}.",
            subject.id_remark(*object),
            import.address
        );
        let consequence = "The apply deletes it. It reports success, and the state still lists the object.";
        let finding = subject
            .on_change(delete, Finding::new(Severity::Error, message, consequence))
            .related([import.address.clone()]);
        // One block serves all the objects of its resource, and may stand only once.
        let is_removable = has_other.insert(delete.address.resource.without_keys(), true) == Some(false);
        Some(with_cure(subject, plan, finding, (delete, *object), import, is_removable))
    });
    findings.collect()
}

fn with_cure(
    subject: &Subject<'_>,
    plan: &Plan,
    finding: Finding,
    (delete, object): (&Change, ObjectId),
    import: &Change,
    is_removable: bool,
) -> Finding {
    let (from, forget) = (&delete.address, Action::edit(subject.forget(object)));
    if delete.action != Planned::Delete {
        return finding.recommend(
            "Take out the import, or the block that has the object now, and plan again.",
            Action::ByHand,
        );
    }
    let is_undeclared = plan.blocks.block(&from.resource).is_none();
    let (blocks, edit) = if delete.deposed.is_some() {
        (None, forget)
    } else if delete.type_name() == import.type_name() {
        let edit = Action::edit(Move { from: subject.selector(object), to: import.address.clone().into() });
        (Some(advice::moved_blocks([(from, &import.address)])), edit)
    } else {
        (
            advice::removed_block(&from.resource, plan.engine(subject.state))
                .filter(|_| is_removable && is_undeclared),
            forget,
        )
    };
    match blocks {
        Some(blocks) => finding
            .recommend(advice::ADD_BLOCKS, Action::Blocks(Blocks::keeping(blocks, [object])))
            .with(Standing::Equivalent, advice::INSTEAD_OF_BLOCKS, edit),
        None => finding.recommend(
            "Forget the old record, and plan again. The import goes on tracking the object.",
            edit,
        ),
    }
}
