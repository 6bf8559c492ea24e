use super::telling;
use crate::analysis::runs::Failure;
use crate::edit::{Record, UnwrapField};
use crate::evidence::log::Step;
use crate::evidence::{Need, SchemaLookup};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::json::{Kind, Raw};
use crate::pattern::pattern;
use crate::rules::{Rule, Scope, Subject, Symptom, advice, rollback};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "rejected-record",
    severity: Severity::Error,
    summary: "The provider rejects a stored id, value, identity or schema version",
    explanation: "\
A failed update, a faulty provider release or an edit by hand has stored something that the provider now
refuses to read. The error often points at a line of the configuration that is valid.

The finding says what has changed in the record since the last snapshot, and offers to roll back that one
object. An identity can be dropped, since the provider writes it again.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[VERSION, IDENTITY, VALUE, ID],
    check,
};

const VERSION: Symptom = Symptom::hint(
    &["managed by newer provider version", "Unable to Upgrade Resource State"],
    "Go back to the provider release that wrote the state",
);
const IDENTITY: Symptom = Symptom::hint(
    &["Unexpected Identity Change", "Unable to Upgrade Resource Identity", "failed to decode identity"],
    "`tfdoctor fix --drop-field ADDRESS identity`",
);
const VALUE: Symptom = Symptom::hint(
    &[
        "Unable to Read Previously Saved State",
        "Invalid resource instance data in state",
        "A string value was provided that is not valid",
        "Value Conversion Error",
    ],
    "The printed rollback of that one object, or `--unwrap-field`",
);
const ID: Symptom = Symptom::hint(
    &[
        "unexpected format for ID",
        "unexpected format of ID",
        "ID was missing the",
        "parsing Azure ID",
        "the number of segments didn't match",
        "parsing segment",
    ],
    "The printed rollback of that one object, or forget it and import it again",
);

const READ_THE_ERROR: &str = "Read the whole error in the log, which names the value.";

pub(super) fn claims(failure: &Failure<'_>) -> bool {
    failure.error.step == Step::Plan
        && failure.object.is_some()
        && [VERSION, IDENTITY, VALUE, ID].iter().any(|symptom| symptom.is_in(failure.error))
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let failures = telling::failures(subject, claims);
    let findings = failures.iter().filter_map(|failure| {
        let object = failure.object.filter(|object| !is_mended(subject, failure, *object))?;
        Some(telling::on_failure(subject, failure, report(subject, failure, object)))
    });
    findings.collect()
}

/// The attribute that a decoding error names, with its stored value.
fn blamed<'f, 's>(
    subject: &Subject<'s>,
    failure: &Failure<'f>,
    object: ObjectId,
) -> Option<(&'f str, Raw<'s>)> {
    let name = pattern!(r#"AttributeName\("(\w+)"\)"#).captures(&failure.error.text)?.extract::<1>().1[0];
    Some((name, subject.state.attributes(object).get(name)))
}

/// Whether the record no longer has what the error is about.
fn is_mended(subject: &Subject<'_>, failure: &Failure<'_>, object: ObjectId) -> bool {
    let (state, text) = (subject.state, &failure.error.text);
    let fits_schema = || {
        let provider = state.names[state[object].provider].address.as_ref()?;
        let found = subject.evidence.schemas.known()?.find(
            &provider.source,
            state.resource_address(object).mode,
            state.type_name(object),
        );
        Some(matches!(found, SchemaLookup::Found(schema) if state.schema_version(object) == schema.version))
    };
    let has_other_shape = |(_, value): (_, Raw<'_>)| {
        value.is_null()
            || (text.ends_with(r#"got "[""#) && value.kind() != Kind::Array)
            || (text.contains("error parsing number") && value.text().parse::<f64>().is_ok())
    };
    let lacks_given = |given: &str| {
        let words = |value: Raw<'_>| value.text().split_whitespace().collect::<Vec<_>>().join(" ");
        state.attributes(object).leaves().into_values().all(|value| words(value) != given)
    };
    // A value that the state has never had is the configuration's.
    let given =
        pattern!(r"Given Value: (.*?)(?: Error: |$)").captures(text).map(|found| found.extract::<1>().1[0]);
    (IDENTITY.is_in(failure.error) && state.identity(object).is_none())
        || (VERSION.is_in(failure.error)
            && (fits_schema() == Some(true)
                || (text.contains("newer provider") && state.schema_version(object) == 0)))
        || blamed(subject, failure, object).is_some_and(has_other_shape)
        || (given.is_some_and(lacks_given) && failure.doings().is_some())
        || rollback::is_rolled_back(subject, object)
}

fn report(subject: &Subject<'_>, failure: &Failure<'_>, object: ObjectId) -> Finding {
    let error = failure.error;
    let blamed = blamed(subject, failure, object);
    let part = match blamed {
        _ if VERSION.is_in(error) => format!("schema version, {}", subject.state.schema_version(object)),
        _ if IDENTITY.is_in(error) => "identity".to_owned(),
        _ if ID.is_in(error) => "id".to_owned(),
        Some((name, _)) => format!("`{name}`"),
        None => "values".to_owned(),
    };
    let message =
        format!("The provider rejects this object's stored {part}: {}.", telling::said(subject, failure));
    let finding = rollback::offer(
        subject,
        Finding::new(Severity::Error, message, "Every plan fails."),
        object,
        READ_THE_ERROR,
    );
    let is_wrapped = |value: Raw<'_>| {
        error.text.ends_with(r#"expected "{", got "[""#)
            && matches!(*value.items(), [only] if only.kind() == Kind::Object)
    };
    match blamed {
        _ if IDENTITY.is_in(error) => advice::drop_identity(subject, object, finding),
        _ if VERSION.is_in(error) => finding.recommend(
            "Go back to the provider release that wrote the state, in the version constraint and the lock file. With --schemas, \
             tfdoctor offers an edit too.",
            Action::ByHand,
        ),
        Some((name, value)) if is_wrapped(value) => {
            let unwrap = UnwrapField { record: Record::Objects(subject.selector(object)), field: format!("attributes.{name}") };
            finding.recommend("Take the value out of its list of one, which loses nothing.", Action::edit(unwrap))
        }
        _ => finding
            .offer_if(Condition::fixed("you know the right value", READ_THE_ERROR), "Store it with `tfdoctor fix --set-field ADDRESS attributes.NAME JSON`.", Action::ByHand)
            .offer_if(
                Condition::fixed("it came with a new provider release", "Look at the history of .terraform.lock.hcl."),
                "Go back to the release before.",
                Action::ByHand,
            ),
    }
}
