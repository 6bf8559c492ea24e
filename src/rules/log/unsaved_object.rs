use foldhash::HashSet;

use super::importing::{Caution, Ids, Importer, Step};
use super::telling::{self, LOOK_IT_UP};
use crate::analysis::runs::{self, Holder, Unsaved};
use crate::evidence::Need;
use crate::evidence::config::Fate;
use crate::evidence::log::LoggedId;
use crate::finding::{Action, Condition, Finding, Remedy, Severity, Standing};
use crate::knowledge::imports::Importing;
use crate::knowledge::providers;
use crate::rules::{Rule, Scope, Subject, advice};
use crate::state::ObjectId;

pub const RULE: Rule = Rule {
    name: "unsaved-object",
    severity: Severity::Error,
    summary: "A run created an object that the state lacks",
    explanation: "\
Engines store the state now and then, and at the end. A run that is killed loses whatever it created
since, and leaves a state that looks sound. The next apply fails with \"already exists\", or makes a second
object and leaves the first running.

The finding gives an `import` block, or before Terraform 1.5 an `import` command. It is only a warning
once that block is in place, for a type that cannot be imported or would lose its secret, and if the state
has had another object there since, so that this one is a leftover. `--live` rehearses each block, and tries
the object's identity where its id fails.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &["already-exists", "destroyed-object", "deleted-outside"],
    symptoms: &[],
    check,
};

const CREATES_AGAIN: &str = "The next apply creates it again. That fails with \"already exists\", or leaves this one running, untracked.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((log, records)) = telling::evidence(subject) else { return Vec::new() };
    let importer = Importer::new(subject);
    // The latest run comes first, so that its object gets the one import that an address can have.
    let mut unsaved_objects = runs::unsaved(log, &records);
    unsaved_objects.reverse();
    let mut seen = HashSet::default();
    unsaved_objects.retain(|unsaved| seen.insert((unsaved.address, unsaved.id)));
    let findings = unsaved_objects.into_iter().filter_map(|unsaved| {
        let id = telling::id_remark(subject, &unsaved.address.resource.type_name, unsaved.id);
        let story = format!("The run created this object{id}, and the state lacks it.");
        let (finding, lacks_id) = match unsaved.holder {
            Holder::None => vacant(subject, &importer, &unsaved, story)?,
            Holder::Gone(old) => (after_destroyed(subject, &importer, &unsaved, story, old), false),
            Holder::Earlier(other) | Holder::Other(other) => {
                (beside(subject, &unsaved, story, other)?, false)
            }
        };
        Some((finding.about(unsaved.address.clone()), lacks_id))
    });
    let mut findings: Vec<_> = findings.collect();
    // A rehearsal has had the other imports in place already.
    if subject.evidence.live.known().is_none() {
        put_known_imports_first(&mut findings);
    }
    findings.into_iter().map(|(finding, _)| finding).collect()
}

/// An id that is made of other objects' values is known to a plan only once those are imported.
fn put_known_imports_first(findings: &mut [(Finding, bool)]) {
    if !findings
        .iter()
        .any(|(finding, _)| finding.recommended().is_some_and(|step| step.action.blocks().is_some()))
    {
        return;
    }
    for (finding, _) in findings.iter_mut().filter(|(_, lacks_id)| *lacks_id) {
        let summary = "Add the other import blocks, and check again. With those in place, a plan may know the ids that are missing.";
        finding.remedies =
            vec![Remedy { summary: summary.into(), standing: Standing::Later, action: Action::ByHand }];
    }
}

fn ids<'u>(unsaved: &Unsaved<'u>) -> Ids<'u> {
    Ids {
        logged: unsaved.id.and_then(LoggedId::whole),
        is_id: unsaved.id.is_some_and(|id| !id.is_name),
        in_error: None,
    }
}

/// With whether the step to take waits for an import id.
fn vacant(
    subject: &Subject<'_>,
    importer: &Importer<'_>,
    unsaved: &Unsaved<'_>,
    story: String,
) -> Option<(Finding, bool)> {
    let (address, type_name) = (unsaved.address, &*unsaved.address.resource.type_name);
    // The run stored it. So it has left the state since, or this is another copy of the state.
    let was_stored = unsaved.run.has_saved && subject.state.damage.is_none();
    if was_stored && matches!(subject.fate(address), Fate::Destroyed | Fate::Forgotten) {
        return None;
    }
    if let Some(finding) = importer.under_way(address, &story) {
        return Some((finding, false));
    }
    let importing = Importing::of(type_name);
    if matches!(importing, Importing::LosesSecret | Importing::Impossible) {
        return Some((beyond_import(subject, type_name, importing, story), false));
    }
    let caution = was_stored.then_some(Caution::MayBeGone("Only if this object still exists."));
    let import = importer.step(address, ids(unsaved), caution);
    if !was_stored {
        let finding = Finding::new(Severity::Error, story, CREATES_AGAIN);
        return Some((finding.recommend(import.summary, import.action), import.lacks_id));
    }
    let message = story
        + " That run did store its state, so the object was taken out since, or this is an older state.";
    let (exists, is_gone) = (import.is_proven.then_some(true), import.is_proven.then_some(false));
    let finding = Finding::new(Severity::Warning, message, CREATES_AGAIN)
        .given(exists, Condition::fixed("it still exists", LOOK_IT_UP), import.summary, import.action)
        .given(
            is_gone,
            Condition::fixed("it was destroyed", LOOK_IT_UP),
            "The state is right. Check without this log.",
            Action::ByHand,
        );
    Some((finding, false))
}

fn beyond_import(subject: &Subject<'_>, type_name: &str, importing: Importing, story: String) -> Finding {
    let reason = match importing {
        Importing::LosesSecret => "Do not import it: that would lose its secret.",
        _ => "Its type cannot be imported.",
    };
    let message = format!("{story} {reason}");
    if !providers::lives_in_an_account(type_name) {
        let consequence = "The next apply makes a new one, which leaves nothing behind. Its provisioners run again, and whatever was \
                           built from its values is changed or replaced.";
        return advice::recommend_apply(
            subject,
            Finding::new(Severity::Warning, message, consequence),
            "makes a new one",
        );
    }
    let finding = Finding::new(
        Severity::Warning,
        message,
        "The next apply makes a new one, and leaves this one in place, untracked.",
    );
    finding
        .offer_if(Condition::fixed("it still exists", LOOK_IT_UP), "Delete it by hand.", Action::ByHand)
        .offer_if(
            Condition::fixed("it is deleted", LOOK_IT_UP),
            "Apply, which makes a new one.",
            Action::Apply,
        )
}

/// An import does nothing where the state has an object, even one that is gone.
fn after_destroyed(
    subject: &Subject<'_>,
    importer: &Importer<'_>,
    unsaved: &Unsaved<'_>,
    story: String,
    old: ObjectId,
) -> Finding {
    let message =
        format!("{story} The state still has the one before it{}, which is gone.", subject.id_remark(old));
    let finding = Finding::new(Severity::Error, message, CREATES_AGAIN).at(subject.state[old].span.start);
    let finding = finding.recommend(
        "Forget the old record, which would keep an import out, and check again.",
        Action::edit(subject.forget(old)),
    );
    match importer.step(unsaved.address, ids(unsaved), None) {
        Step { action: blocks @ Action::Blocks(_), .. } => {
            finding.with(Standing::Later, "After that, add this to the root module.", blocks)
        }
        _ => finding,
    }
}

fn beside(subject: &Subject<'_>, unsaved: &Unsaved<'_>, story: String, other: ObjectId) -> Option<Finding> {
    let type_name = &*unsaved.address.resource.type_name;
    let is_earlier = unsaved.holder == Holder::Earlier(other);
    let is_made_up = runs::is_made_up(type_name, unsaved.id.and_then(LoggedId::whole));
    if !providers::lives_in_an_account(type_name) || (is_made_up && !is_earlier) {
        return None;
    }
    let other_id = subject.id_remark(other);
    let finding = if is_earlier && unsaved.run.has_saved {
        let message = format!(
            "{story} That run did store its state, so this is an older one, with the object before it{other_id}."
        );
        Finding::new(Severity::Warning, message, CREATES_AGAIN)
    } else if is_earlier {
        Finding::new(
            Severity::Error,
            format!("{story} The state still has the one that it was to replace{other_id}."),
            CREATES_AGAIN,
        )
    } else {
        let message = format!(
            "{story} The state has another one there{other_id}, as when a later apply made a second."
        );
        Finding::new(Severity::Warning, message, "No run will ever change or delete this one.")
    };
    let test = "Look both objects up by their ids, and see what uses each.";
    let finding = finding
        .at(subject.state[other].span.start)
        .offer_if(
            Condition::fixed("nothing uses the untracked one", test),
            "Delete it by hand, and check without this log.",
            Action::ByHand,
        )
        .offer_if(
            Condition::fixed("it is the one to keep", test),
            "Forget the other, whose object you must then delete by hand, and check again for the import.",
            Action::edit(subject.forget(other)),
        );
    Some(finding)
}
