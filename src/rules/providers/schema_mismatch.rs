use foldhash::HashMap;

use crate::address::Selector;
use crate::edit::{DropField, Edit, Json, Record, SetField, UnwrapField};
use crate::evidence::{Need, Schema, SchemaLookup};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::json::{Kind, Raw};
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::ObjectId;
use crate::state::cty::{Misfit, MisfitKind};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "schema-mismatch",
    severity: Severity::Error,
    summary: "An object does not fit the schema of its provider",
    explanation: "\
Needs `--schemas`. A `schema_version` ahead of the provider's, a retyped attribute or a type
that no longer exists fails the plan. An attribute that the provider dropped, or an `identity`
that does not fit, is a warning: it fails `show -json`, and with some providers the plan.

An older `schema_version` is the provider's to upgrade and no finding. Try the provider release
that wrote the state, or `apply -refresh-only`, before the offered edit. A list of one element
where the schema wants that element is unwrapped, which loses nothing.",
    needs: &[Need::Schemas],
    scope: Scope::Whole,
    explains: &["failed-plan"],
    symptoms: &[Symptom::hint(
        &[
            "managed by newer provider version",
            "Unable to Read Previously Saved State",
            "unsupported attribute \"",
        ],
        "`tfdoctor check --schemas FILE`",
    )],
    check,
};

const OTHER_RELEASE: &str =
    "Go back to the provider release that wrote the state, in the version constraint and the lock file.";
const STAYS: Condition = Condition::fixed(
    "you must stay on this provider release",
    "The history of .terraform.lock.hcl tells which release wrote the state, and why it was left.",
);

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (state, Some(schemas)) = (subject.state, subject.evidence.schemas.known()) else {
        return Vec::new();
    };
    let (mut known, mut findings) = (HashMap::default(), Vec::new());
    for object in state.object_ids() {
        let (resource, provider) = (state.names[state[object].resource], state[object].provider);
        let lookup =
            known.entry((provider, resource.mode, resource.type_name)).or_insert_with(|| {
                match &state.names[provider].address {
                    Some(address) => schemas.find(&address.source, resource.mode, state.type_name(object)),
                    None => SchemaLookup::UnknownProvider,
                }
            });
        let found = match lookup {
            SchemaLookup::UnknownType if state.is_managed(object) => vec![unknown_type(subject, object)],
            SchemaLookup::Found(schema) => {
                let record = state.record(object);
                attributes(subject, object, schema)
                    .into_iter()
                    .chain(identity(subject, object, record, schema))
                    .collect()
            }
            _ => continue,
        };
        findings.extend(found.into_iter().map(|finding| subject.on_object(object, finding)));
    }
    findings
}

fn unknown_type(subject: &Subject<'_>, object: ObjectId) -> Finding {
    Finding::new(Severity::Error, "Its provider has no resource type of this name.", "Every plan fails.")
        .recommend(OTHER_RELEASE, Action::ByHand)
        .offer_if(
            STAYS,
            "Forget it, and import the object under the type that replaced this one.",
            Action::edit(subject.forget(object)),
        )
}

fn attributes(subject: &Subject<'_>, object: ObjectId, schema: &Schema) -> Vec<Finding> {
    let (state, version) = (subject.state, subject.state.schema_version(object));
    let values = state.record(object).field("attributes");
    let is_nested = values.kind() == Kind::Object && !state.format.has_flat_attributes();
    if version < schema.version {
        return Vec::new();
    }
    let misfits = if is_nested { schema.attributes.misfits(values) } else { Vec::new() };
    let selector = subject.selector(object);
    let refits = |misfits: &[&Misfit]| -> Vec<Edit> {
        misfits.iter().map(|misfit| refit(&selector, misfit)).collect()
    };
    let paths = |misfits: &[&Misfit]| list(misfits.iter().map(|misfit| format!("`{}`", misfit.path)));
    if version > schema.version {
        let (field, json) =
            (state.format.schema_version_field(), state.format.schema_version_json(schema.version));
        let lower = SetField {
            record: Record::Objects(selector.clone()),
            field: field.to_owned(),
            value: Json(json),
        };
        let edits = refits(&Vec::from_iter(&misfits)).into_iter().chain([lower.into()]);
        let message = format!("Its schema_version is {version}, ahead of the provider's {}.", schema.version);
        let finding = Finding::new(
            Severity::Error,
            message,
            "Every plan fails: \"managed by newer provider version\".",
        );
        let summary = "Lower the version, and drop any attribute that does not fit. Check the next plan for a replacement.";
        return vec![finding.recommend(OTHER_RELEASE, Action::ByHand).offer_if(
            STAYS,
            summary,
            Action::edits(edits),
        )];
    }

    let (unknown, retyped): (Vec<_>, Vec<_>) =
        misfits.iter().partition(|misfit| misfit.kind == MisfitKind::Unknown);
    let dropped = (!unknown.is_empty()).then(|| {
        let message = format!("The provider's schema no longer has {}.", paths(&unknown));
        Finding::new(Severity::Warning, message, "`show -json` fails, and with some providers the plan.")
            .recommend(
                "Run `apply -refresh-only`, which rewrites the object and changes nothing else.",
                Action::ByHand,
            )
            .offer("Drop those values.", Action::edits(refits(&unknown)))
    });
    let retyped = (!retyped.is_empty()).then(|| {
        // Data sources are read anew by every plan.
        let severity = if state.is_managed(object) { Severity::Error } else { Severity::Warning };
        let message = format!("The provider's schema has another type for {}.", paths(&retyped));
        let finding = Finding::new(severity, message, "The plan fails: the provider cannot read the object.");
        let edits = Action::edits(refits(&retyped));
        if retyped.iter().all(|misfit| misfit.kind == MisfitKind::Wrapped) {
            return finding.recommend("Take each value out of its list of one, which loses nothing.", edits);
        }
        let summary = "Drop those values. Check the next plan for a replacement.";
        finding.recommend(OTHER_RELEASE, Action::ByHand).offer_if(STAYS, summary, edits)
    });
    dropped.into_iter().chain(retyped).collect()
}

fn refit(selector: &Selector, misfit: &Misfit) -> Edit {
    let (record, field) = (Record::Objects(selector.clone()), format!("attributes.{}", misfit.path));
    if misfit.kind == MisfitKind::Wrapped {
        UnwrapField { record, field }.into()
    } else {
        DropField { record, field }.into()
    }
}

fn identity(subject: &Subject<'_>, object: ObjectId, record: Raw<'_>, schema: &Schema) -> Option<Finding> {
    let identity = Some(record.field("identity"))
        .filter(|identity| !identity.is_null() && !subject.state.writer.opentofu)?;
    let stored = record.field("identity_schema_version").as_u64().unwrap_or(0);
    let problem = match &schema.identity {
        None => "but the provider has none for this type",
        Some((version, _)) if stored > *version => "of a later version than the provider's",
        Some((version, fields)) if stored == *version && !fields.misfits(identity).is_empty() => {
            "that does not fit the provider's schema"
        }
        Some(_) => return None,
    };
    let finding = Finding::new(
        Severity::Warning,
        format!("It has an identity {problem}."),
        "`show -json` fails, and with some providers the plan.",
    );
    let selector = || Record::Objects(subject.selector(object));
    let version = (stored > 0)
        .then(|| Edit::from(DropField { record: selector(), field: "identity_schema_version".to_owned() }));
    let edits = [Edit::from(DropField { record: selector(), field: "identity".to_owned() })]
        .into_iter()
        .chain(version);
    Some(
        finding
            .recommend(
                "Drop the identity. A provider that has one writes it again on refresh.",
                Action::edits(edits),
            )
            .offer(OTHER_RELEASE, Action::ByHand),
    )
}
