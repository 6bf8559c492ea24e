use super::replacement::{differences, name, promote};
use crate::analysis::sameness::{Difference, Sameness};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::knowledge::providers::has_remote_object;
use crate::rules::advice::{self, IS_GONE};
use crate::rules::{Rule, Scope, Subject, existence};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "deposed-object",
    severity: Severity::Warning,
    summary: "A replaced object is still waiting to be deleted",
    explanation: "\
Under `create_before_destroy`, an engine sets the old object aside (\"deposes\" it), creates the new
one and then deletes the old. This one is still set aside, and the next apply deletes it. That is
usually right, but if the new object failed, the old one may be the only good copy. A checked
plan tells whether the apply is safe.

0.11 never refreshes deposed objects. One that was deleted by hand fails every apply, and one
whose name is about to be created deletes the new object.

`--forget-deposed` is right only if the object no longer exists; otherwise it leaks it.
`--live` asks the provider, on 0.11 too, and then one step is recommended. `--promote` makes it
current again, which helps only if the configuration goes back too. v3 has no deposed keys, so
tfdoctor derives one from the content and also shows the position that 0.11's errors use.",
    needs: &[],
    scope: Scope::Object,
    explains: &["tainted-object"],
    symptoms: &[],
    check,
};

/// Comparing attributes is slow, and nobody reads that many.
const MOST_COMPARED: usize = 200;

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let deposed = state.managed().filter(|object| !state[*object].is_current());
    let own: Vec<_> = deposed.filter(|object| subject.twins().survivor(state, *object).is_none()).collect();
    let findings = own.iter().map(|deposed| {
        let message =
            message(subject, *deposed, own.len() <= MOST_COMPARED) + existence::remark(subject, *deposed);
        let finding = Finding::new(Severity::Warning, message, consequence(subject, *deposed));
        with_remedies(subject, subject.on_object(*deposed, finding), *deposed)
    });
    findings.collect()
}

fn message(subject: &Subject<'_>, deposed: ObjectId, compare: bool) -> String {
    let (state, name) = (subject.state, name(subject, deposed));
    let Some(current) = state.current(deposed) else {
        return format!("{name} was set aside to be replaced, and nothing has taken its place.");
    };
    let id = subject.id_remark(current);
    let story = match (state[deposed].tainted, state[current].tainted) {
        (true, false) => format!("failed and was set aside; the current object{id} is healthy"),
        (false, true) => {
            format!("was set aside for a replacement{id} that then failed, so it may be the only good copy")
        }
        (true, true) => format!("failed and was set aside, and its replacement{id} failed too"),
        (false, false) => format!("was set aside for a replacement{id}, and is not yet deleted"),
    };
    let detail = match subject.twins().with_current.get(&deposed) {
        Some(Sameness::Different(Difference::Attribute(name))) => {
            format!(" Their ids are equal, but `{name}` differs, so they are two objects.")
        }
        Some(Sameness::Different(Difference::Provider)) => {
            " Their ids are equal, but their providers differ.".to_owned()
        }
        Some(_) => " Their ids are equal, but this type's id names no remote object.".to_owned(),
        None if compare => differences(subject, deposed, current),
        None => String::new(),
    };
    format!("{name} {story}.{detail}")
}

fn consequence(subject: &Subject<'_>, deposed: ObjectId) -> &'static str {
    let state = subject.state;
    if subject.is_never_destroyed(deposed) {
        "The next apply only forgets the deposed object, because of `destroy = false`."
    } else if let Some(exists) = subject.exists(deposed).filter(|exists| !exists || !state[deposed].tainted) {
        match (exists, state.writer.refreshes_deposed()) {
            (true, _) => "The next apply deletes the deposed object.",
            (false, true) => "The next apply only drops its record.",
            (false, false) => {
                "0.11 tries to delete it all the same. That may fail every apply, or delete a new object of its name."
            }
        }
    } else if !state.writer.refreshes_deposed() {
        "The next apply deletes the deposed object. 0.11 never looks it up first: if it is already gone every apply fails, and if \
         the apply creates an object of its name, that one is deleted."
    } else if state[deposed].tainted {
        "The next apply deletes the deposed object. If the configuration still asks for that failed object, the apply may create \
         it again under the same name, and then delete both that and the current one."
    } else {
        "The next apply deletes the deposed object."
    }
}

const BY_ID_AND_NAME: &str =
    "Look the object up by its id, and compare its name with those that `plan` would create.";

/// Whether only a generated or missing id tells it from the healthy current object.
fn is_look_alike(subject: &Subject<'_>, deposed: ObjectId) -> bool {
    let state = subject.state;
    let values = |object| state.attributes(object).members().into_iter().filter(|(name, _)| name != "id");
    let current = state.current(deposed).filter(|current| !state[*current].tainted);
    has_remote_object(state.type_name(deposed))
        && !subject.twins().with_current.contains_key(&deposed)
        && current
            .is_some_and(|current| values(deposed).next().is_some() && values(deposed).eq(values(current)))
}

fn with_remedies(subject: &Subject<'_>, finding: Finding, deposed: ObjectId) -> Finding {
    let state = subject.state;
    if subject.exists(deposed) == Some(false) {
        return existence::forget_if(subject, finding, deposed, IS_GONE);
    }
    if is_look_alike(subject, deposed) {
        let test = "Their attributes are equal, so look in the provider's console whether there are two such objects.";
        let forget = Action::edit(subject.forget(deposed));
        return finding
            .offer_if(
                Condition::fixed("there is only one", test),
                "Forget the deposed record. An apply would delete the live object.",
                forget,
            )
            .offer_if(
                Condition::fixed("there are two", test),
                "Apply, which deletes the old one.",
                Action::Apply,
            );
    }
    let finding = if state.writer.shows_plans() {
        let does = if subject.is_never_destroyed(deposed) {
            "forgets the old object"
        } else {
            "deletes the old object"
        };
        advice::recommend_apply(subject, finding, does)
    } else {
        apply_unchecked(subject, finding, deposed)
    };
    let is_gone =
        if state.writer.shows_plans() { IS_GONE } else { Condition::new(IS_GONE.fact, BY_ID_AND_NAME) };
    let finding = existence::forget_if(subject, finding, deposed, is_gone);
    if state[deposed].tainted || state.current(deposed).is_some_and(|current| !state[current].tainted) {
        return finding;
    }
    let goes_back = Condition::fixed(
        "you are going back to the old object",
        "See that it still exists, and put back the configuration that it was made from. Without that, the next \
         apply replaces it again.",
    );
    let beside = state.objects_at(state[deposed].resource, state[deposed].key);
    // Two objects cannot both become current, so such offers must not be joined into one command.
    let which = match state.deposed_key(deposed) {
        Some(key) if beside.iter().filter(|other| !state[**other].is_current()).nth(1).is_some() => {
            format!("#{key}")
        }
        _ => "it".to_owned(),
    };
    finding.offer_if(
        goes_back,
        format!("Make {which} the current object again."),
        Action::edit(promote(subject, deposed)),
    )
}

/// 0.11 shows no plan that would tell whether the apply creates an object of this one's name.
fn apply_unchecked(subject: &Subject<'_>, finding: Finding, deposed: ObjectId) -> Finding {
    let forecast = subject.evidence.live.known().and_then(|live| live.forecast.as_ref());
    let cannot_collide =
        forecast.filter(|forecast| !forecast.created_types.contains(subject.state.type_name(deposed)));
    let (start, test) = match subject.exists(deposed) {
        Some(_) if let Some(forecast) = cannot_collide => {
            let is_harmless = (!forecast.destroys_healthy).then_some(true);
            return finding.given(
                is_harmless,
                advice::IS_HARMLESS,
                "Apply, which deletes it.",
                Action::Apply,
            );
        }
        Some(_) => ("", "Compare its name with those that `plan` would create."),
        None => ("it still exists, and ", BY_ID_AND_NAME),
    };
    let summary = "Do not apply. Give the new object another name, or put back the configuration that the current one was made from.";
    finding
        .offer_if(
            Condition::new(format!("{start}the plan creates nothing of its name"), test),
            "Apply, which deletes it.",
            Action::Apply,
        )
        .offer_if(
            Condition::new(format!("{start}the plan creates an object of its name"), test),
            summary,
            Action::ByHand,
        )
}
