use std::borrow::Cow;

use crate::finding::{Finding, Severity};
use crate::grouping::map_many;
use crate::json::{Kind, Raw};
use crate::knowledge::providers;
use crate::rules::{Rule, Scope, Subject, Symptom, advice};
use crate::state::{ObjectId, State};

pub const RULE: Rule = Rule {
    name: "identity-mismatch",
    severity: Severity::Warning,
    summary: "An identity disagrees with its object's own attributes",
    explanation: "\
A provider stores an object's identity beside its attributes, and fails the refresh with \"Unexpected
Identity Change\" when it works out another. Some releases stored a name in another letter case, or kept
the old one after a rename. Without the field, the provider writes a proper one.

A part counts if it differs from the attribute of its name only in case, or if it names the object and
neither value contains the other, as a long form contains a short one.",
    needs: &[],
    scope: Scope::Object,
    explains: &["failed-plan"],
    symptoms: &[Symptom::hint(
        &["Unexpected Identity Change"],
        "`tfdoctor fix --drop-field ADDRESS identity`",
    )],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let identified: Vec<_> = state.managed().filter(|object| state.identity(*object).is_some()).collect();
    let found = map_many(&identified, |object| Some((*object, disagreement(state, *object)?)));
    let findings = found.into_iter().map(|(object, message)| {
        let finding = Finding::new(
            Severity::Warning,
            message,
            "The refresh may fail with \"Unexpected Identity Change\".",
        );
        advice::drop_identity(subject, object, subject.on_object(object, finding))
    });
    findings.collect()
}

fn disagreement(state: &State<'_>, object: ObjectId) -> Option<String> {
    let attributes = state.attributes(object);
    // Decoding is slow, and a part that agrees is mostly there to be found as it is spelled.
    let is_suspect = |(part, value): &(Cow<'_, str>, Raw<'_>)| {
        value.kind() == Kind::String && !providers::is_implied_part(part) && !attributes.0.contains(value.0)
    };
    state.identity(object)?.members().into_iter().filter(is_suspect).find_map(|(part, value)| {
        let path = providers::attribute_of_part(&part, attributes)?;
        let (stored, own) = (value.text(), attributes.at(&path).as_str()?);
        let (stored_lower, own_lower) = (stored.to_lowercase(), own.to_lowercase());
        let is_unrelated = !stored_lower.contains(&own_lower) && !own_lower.contains(&stored_lower);
        if stored != own && stored_lower == own_lower {
            Some(format!("Its identity's `{part}` differs from its own `{path}` only in case."))
        } else {
            (is_unrelated && (providers::is_naming(&part) || part == "id" || part == "arn"))
                .then(|| format!("Its identity's `{part}` differs from its own `{path}`."))
        }
    })
}
