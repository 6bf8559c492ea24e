use crate::edit::{DropField, Json, Mend, Record, SetField};
use crate::finding::{Action, Finding, Severity};
use crate::json::Slot;
use crate::rules::advice::{IS_BROKEN, IS_HEALTHY};
use crate::rules::{Rule, Scope, Subject, Symptom, recovery};
use crate::state::{Cure, Engines, Flaw, ObjectId};

pub const RULE: Rule = Rule {
    name: "invalid-field",
    severity: Severity::Error,
    summary: "A field has a value that engines refuse",
    explanation: "\
This covers a bad format version, `terraform_version`, output, check result, `status`, deposed
key, `private`, sensitive path or flat attribute, and any field of the wrong JSON type. A field
that only other engines than the writer read is a note.

Plain `fix` adds the quotes that a flat attribute lacks. Everything else is offered as
`--drop-field` or `--set-field`. Engines rebuild outputs and check results on the next apply.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[Symptom::hint(
        &["has invalid status", "illegal base64 data", "Invalid output value"],
        "`tfdoctor fix --drop-field ADDRESS FIELD`",
    )],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let findings = subject.state.defects.iter().filter_map(|defect| match &defect.flaw {
        Flaw::Field { refused_by: engines @ Engines::Before(_), .. }
            if !engines.include(subject.state.writer) =>
        {
            None
        }
        Flaw::Field { problem, refused_by, cure } => {
            Some(report(subject, defect.slot, problem, *refused_by, cure))
        }
        _ => None,
    });
    findings.collect()
}

fn report(subject: &Subject<'_>, slot: Slot, problem: &str, refused_by: Engines, cure: &Cure) -> Finding {
    // The one field that can be missing has the top level itself as its place.
    let missing_version =
        (slot.value == subject.state.root.start).then(|| (Record::State, "version".to_owned()));
    let named = missing_version.or_else(|| subject.field(slot.value));
    let name = named.as_ref().map_or_else(|| "A field".to_owned(), |(_, field)| format!("`{field}`"));
    let finding = Finding::new(
        subject.severity_for(refused_by),
        format!("{name} {problem}."),
        format!("{refused_by} refuse to load the state."),
    );
    let finding = subject.on_place(slot.value, finding);
    let Some((record, field)) = named else {
        return finding;
    };
    match cure {
        Cure::Quote => finding.automatic("Put the value in quotes.", [Mend::Quote(slot)]),
        Cure::Drop => finding.recommend(
            "Remove it. Its value then survives only in the backup.",
            Action::edit(DropField { record, field }),
        ),
        Cure::Set(json) => set(finding, SetField { record, field, value: Json(json.clone()) }),
        Cure::FreshKey => {
            let position = subject.state.object_holding(slot.value).map_or(0, ObjectId::position);
            set(finding, SetField { record, field, value: Json(format!("\"{position:08x}\"")) })
        }
        Cure::Status { tainted } => finding
            .offer_if(
                IS_HEALTHY,
                "Declare it so.",
                Action::edit(DropField { record: record.clone(), field: field.clone() }),
            )
            .offer_if(
                IS_BROKEN,
                "Declare it tainted, so that the next apply replaces it.",
                Action::edit(SetField { record, field, value: Json((*tainted).to_owned()) }),
            ),
        Cure::ByHand => recovery::offer_best_snapshot(
            subject,
            finding.recommend("Correct its brackets by hand, since it may hold records.", Action::ByHand),
        ),
    }
}

fn set(finding: Finding, edit: SetField) -> Finding {
    finding.recommend(format!("Set it to {}.", edit.value.0), Action::edit(edit))
}
