use crate::finding::{Action, Condition, Finding, Severity};
use crate::json::Kind;
use crate::rules::{Rule, Scope, Subject};
use crate::state::{Flaw, IdDigest, ObjectId};

pub const RULE: Rule = Rule {
    name: "phantom-object",
    severity: Severity::Warning,
    summary: "An object has a blank id or no attributes",
    explanation: "\
A failed create can leave a record that names nothing. From 0.12 on, engines take it for an
object that exists, and the provider may resolve a blank id to an unrelated one. Two cases are
errors: 0.11 silently drops a record with a blank id, and `attributes` that are no object fail
every plan.

Forget the record once you know that nothing was created, or forget it and import the real
object.",
    needs: &[],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let report = |object: ObjectId, severity, message: &str, consequence: &'static str| {
        let is_void = Condition::fixed(
            "nothing was created",
            "Look for an object with its name or tags in the provider's console.",
        );
        subject.on_object(object, Finding::new(severity, message, consequence)).offer_if(
            is_void,
            "Forget it. If something was created, forget this record and import that.",
            Action::edit(subject.forget(object)),
        )
    };
    let is_blank = |id| id == IdDigest::Blank || (id == IdDigest::Absent && state.writer.drops_blank_ids());
    let blank =
        state.object_ids().filter(|object| is_blank(state[*object].id_digest) && state.is_managed(*object));
    let (severity, consequence) = if state.writer.drops_blank_ids() {
        (Severity::Error, "0.11 silently drops the record; later engines take it for an object that exists.")
    } else {
        (
            Severity::Warning,
            "Engines take it for an object that exists; the provider may fail on it or find an unrelated one.",
        )
    };
    let blank = blank.map(|object| report(object, severity, "Its id is blank.", consequence));
    let bare = state.defects.iter().filter(|defect| matches!(defect.flaw, Flaw::NoAttributes));
    let bare = bare.filter_map(|defect| state.object_holding(defect.slot.value)).filter_map(|object| {
        match state.attributes(object).kind() {
            Kind::Null if state.is_managed(object) => Some(report(
                object,
                Severity::Warning,
                "It has no attributes.",
                "Engines list it, but cannot find its object and may create another.",
            )),
            Kind::Null => None,
            _ => Some(report(
                object,
                Severity::Error,
                "Its attributes are not a JSON object.",
                "Every plan fails: \"Unable to Read Previously Saved State\".",
            )),
        }
    });
    blank.chain(bare).collect()
}
