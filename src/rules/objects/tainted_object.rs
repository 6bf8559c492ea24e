use super::replacement::{KEEP_TAINTED, keep, twins_of};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::knowledge::providers::has_remote_object;
use crate::rules::advice::{self, IS_BROKEN, IS_GONE, IS_HEALTHY};
use crate::rules::{Rule, Scope, Subject, Symptom, existence};
use crate::state::{ObjectId, StoredKey};

pub const RULE: Rule = Rule {
    name: "tainted-object",
    severity: Severity::Warning,
    summary: "A current object is tainted",
    explanation: "\
Its create or a provisioner failed, and the next apply replaces it. That is usually the cure,
with three exceptions. Under `create_before_destroy` with a fixed name, the replacement takes the
same name and is then deleted as the old object; a checked plan shows that. Under
`prevent_destroy`, every plan fails. And on 0.11, a member of a `count` that died breaks refresh
and destroy with \"index out of range\".

`--untaint` declares it healthy and skips its provisioners. `--forget` is right only if it no
longer exists, which `--live` finds out; leave the gap that this makes.",
    needs: &[],
    scope: Scope::Object,
    explains: &["deleted-outside"],
    symptoms: &[
        Symptom::hint(
            &["provisioner error", "Error running command"],
            "An apply, or `tfdoctor fix --untaint ADDRESS` if the object is healthy",
        ),
        Symptom::hint(&["out of range for list"], "`tfdoctor fix --forget ADDRESS` for a dead member"),
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let tainted = state.managed().filter(|object| state[*object].tainted && state[*object].is_current());
    tainted.map(|object| report(subject, object)).collect()
}

fn report(subject: &Subject<'_>, object: ObjectId) -> Finding {
    let state = subject.state;
    let message = format!(
        "This object{} is tainted: marked as broken, because its create or a provisioner failed.{}",
        subject.id_remark(object),
        existence::remark(subject, object)
    );
    let is_protected = subject.block(object).is_some_and(|block| block.prevent_destroy);
    let is_gone = subject.exists(object) == Some(false);
    let consequence = if is_protected && !is_gone {
        "Every plan fails: the engine wants to replace it, and its block has prevent_destroy.".to_owned()
    } else {
        replacement(subject, object)
    };
    let finding = subject.on_object(object, Finding::new(Severity::Warning, message, consequence));
    let twins = twins_of(subject, object);
    if is_gone && twins.is_empty() {
        return existence::forget_if(subject, finding, object, IS_GONE);
    }
    if !twins.is_empty() {
        return finding.offer_if(
            IS_HEALTHY,
            "Keep it: untaint it, and forget its deposed record.",
            keep(subject, object, twins),
        );
    }
    let finding = if is_protected {
        let summary = "Save any data in it, take prevent_destroy out of its block, and check again.";
        finding.offer_if(IS_BROKEN, summary, Action::ByHand)
    } else if state.writer.shows_plans() {
        advice::recommend_apply(subject, finding, "replaces the object")
    } else {
        let test = "Read the error of the run that failed, and then what `plan` shows for this object.";
        let fact = if may_collide(subject, object) {
            "it is broken, and its replacement gets another name"
        } else {
            "it is broken"
        };
        finding.offer_if(Condition::fixed(fact, test), "Apply, which replaces it.", Action::Apply)
    };
    existence::forget_if(
        subject,
        finding.offer_if(IS_HEALTHY, KEEP_TAINTED, keep(subject, object, [])),
        object,
        IS_GONE,
    )
}

/// Whether its replacement may be created first, and so take its name.
fn may_collide(subject: &Subject<'_>, object: ObjectId) -> bool {
    let state = subject.state;
    let may_create_first = state[object].create_before_destroy
        || subject.block(object).is_some_and(|block| block.create_before_destroy)
        || !state.writer.stores_create_before_destroy();
    may_create_first && has_remote_object(state.type_name(object))
}

fn replacement(subject: &Subject<'_>, object: ObjectId) -> String {
    if subject.is_never_destroyed(object) {
        return "The next apply creates a new object and only forgets this one, because of `destroy = false`.".to_owned();
    }
    let is_gone = subject.exists(object) == Some(false);
    let mut consequence =
        if is_gone { "The next apply creates a new one." } else { "The next apply replaces it." }.to_owned();
    if !is_gone && may_collide(subject, object) && subject.evidence.plan.known().is_none() {
        consequence += " With create_before_destroy and a fixed name, the new object takes the old one's name and \
                        is deleted in its place.";
    }
    if subject.state.writer.has_fragile_lists() && subject.state[object].key != StoredKey::None {
        consequence += " If this count member is dead, 0.11's refresh and destroy fail with \"index out of range\"; \
                        `destroy -refresh=false` gets past that.";
    }
    consequence
}
