use foldhash::HashMap;

use super::replacement::{keep, name, twins_of};
use crate::address::Target;
use crate::analysis::twins::Survivor;
use crate::edit::Mend;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "duplicate-id",
    severity: Severity::Error,
    summary: "A deposed object is the same remote object as a current one",
    explanation: "\
When a `create_before_destroy` replacement reuses a name, the state ends up holding one remote
object twice: as current and as deposed. The next apply deletes the deposed object, which is the
live one, and reports success.

Equal ids alone are no proof, because ids can be content hashes, constants, or unique only
within a region or parent. Objects are compared by globally unique names, locating attributes
and provider.

Plain `fix` forgets the deposed twin only if the current object is at the same address, proven
to be the same and not tainted. A tainted one would be deposed by the next apply and deleted all
the same, so there `--forget-deposed` goes together with `--untaint`. `--live` compares what the
provider reads for each record, which settles a probable twin; that is never repaired automatically.

An object that OpenTofu never destroys (`destroy = false`) is only forgotten, which is a warning.",
    needs: &[],
    scope: Scope::Object,
    explains: &["duplicate-id", "failed-delete", "create-then-delete", "deposed-object", "tainted-object"],
    symptoms: &[],
    check,
};

/// Each twin of a tainted object offers to forget them all, but only up to this many.
const MOST_TWINS: usize = 16;

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let mut twins = HashMap::<ObjectId, Vec<ObjectId>>::default();
    let findings = state.object_ids().filter(|object| !state[*object].is_current()).filter_map(|deposed| {
        let survivor = subject.twins().survivor(state, deposed)?;
        let finding = describe(subject, deposed, survivor);
        if !state[survivor.object].tainted {
            return Some(forget(subject, finding, deposed, survivor));
        }
        let all = twins.entry(survivor.object).or_insert_with(|| twins_of(subject, survivor.object));
        let others = all.iter().copied().take(MOST_TWINS).filter(|twin| *twin != deposed);
        let mut together: Vec<_> = others.chain([deposed]).collect();
        together.sort();
        let is_proven = together.iter().all(|twin| subject.twins().survivor(state, *twin).is_some_and(|twin| twin.proven));
        let summary = "Forget the deposed record and untaint the current one, which keeps the object. Both are needed: \
                       an object that stays tainted is replaced, and deleted again. Its provisioners will not run again.";
        let action = keep(subject, survivor.object, together);
        Some(if is_proven { finding.recommend(summary, action) } else { if_one_object(finding, summary, action) })
    });
    findings.collect()
}

fn describe(subject: &Subject<'_>, deposed: ObjectId, survivor: Survivor) -> Finding {
    let state = subject.state;
    let here = state.current(deposed) == Some(survivor.object);
    let mut message = format!(
        "{} was set aside to be deleted, but is {}the same remote object as the {}current one{}.",
        name(subject, deposed),
        if survivor.proven { "" } else { "probably " },
        if state[survivor.object].tainted { "tainted " } else { "" },
        if here { String::new() } else { format!(" at {}", state.address(survivor.object)) },
    );
    match subject.stored_twins().survivor(state, deposed) {
        Some(stored) if stored.proven == survivor.proven => {}
        Some(_) => message += " The provider reads one object for both records.",
        None => {
            message += " The provider now reads that one for both records. The deposed one was made elsewhere, and may \
                        still be there, out of its reach."
        }
    }
    let (severity, consequence) = if subject.is_never_destroyed(deposed) {
        (Severity::Warning, "The next apply only forgets the deposed record, because of `destroy = false`.")
    } else {
        (
            Severity::Error,
            "The next apply deletes the live object. It reports success, and the state still lists the object.",
        )
    };
    let finding = subject.on_object(deposed, Finding::new(severity, message, consequence));
    finding.related((!here).then(|| state.address(survivor.object)))
}

fn is_stored_proof(subject: &Subject<'_>, deposed: ObjectId) -> bool {
    subject.stored_twins().survivor(subject.state, deposed).is_some_and(|survivor| survivor.proven)
}

fn forget(subject: &Subject<'_>, finding: Finding, deposed: ObjectId, survivor: Survivor) -> Finding {
    let summary = "Forget the deposed record. The current one goes on tracking the object.";
    // A repeated or malformed address leaves open which record survives.
    let is_only_claim = || matches!(subject.selector(survivor.object).target, Target::Address(_));
    if !survivor.proven {
        if_one_object(finding, summary, Action::edit(subject.forget(deposed)))
    } else if subject.state.current(deposed) == Some(survivor.object)
        && is_only_claim()
        && is_stored_proof(subject, deposed)
    {
        finding.automatic(summary, [Mend::DropCopy(deposed)])
    } else {
        finding.recommend(summary, Action::edit(subject.forget(deposed)))
    }
}

fn if_one_object(finding: Finding, summary: &'static str, action: Action) -> Finding {
    let test = "Look that id up in the provider's console or with its command line, in every region and account in use.";
    finding.offer_if(Condition::fixed("only one object has that id", test), summary, action).offer_if(
        Condition::fixed("there are two", test),
        "An apply deletes only the old one.",
        Action::ByHand,
    )
}
