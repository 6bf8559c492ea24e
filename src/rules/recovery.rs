//! Going back to another copy of the state, which several rules offer.

use super::Subject;
use crate::analysis::tracking;
use crate::edit::{Guard, Request, Restore};
use crate::evidence::{Held, Log, Origin, Snapshot, VERSION_PREFIX};
use crate::finding::{Action, Condition, Finding};
use crate::wording::{count, list};

pub const STORED_IS_RIGHT: Condition = Condition::fixed(
    "the stored state is the latest one",
    "Look at `tfdoctor history`: the newest version must be from your last run, or an edit that you know of.",
);

/// The newest snapshot that holds anything, of this state's lineage if there is one.
pub fn best_snapshot<'s>(subject: &Subject<'s>) -> Option<&'s Snapshot> {
    let usable = || subject.evidence.snapshots().iter().filter(|snapshot| !snapshot.objects.is_empty());
    let own = &subject.state.header.lineage;
    let trusted = usable().find(|snapshot| own.is_some() && snapshot.lineage == *own);
    let trusted = trusted
        .or_else(|| usable().find(|snapshot| snapshot.origin != Origin::Errored))
        .or_else(|| usable().next())?;
    usable()
        .rev()
        .filter(|snapshot| snapshot.lineage == trusted.lineage)
        .max_by_key(|snapshot| snapshot.serial)
}

/// The last version of a state that was deleted from its bucket.
pub fn before_deletion<'s>(subject: &Subject<'s>) -> Option<&'s Snapshot> {
    let history = subject.evidence.history.known().filter(|history| history.deletion.is_some())?;
    history.snapshots.iter().find(|snapshot| snapshot.is_version())
}

/// For a state whose own cannot rise.
pub fn fresh_serial(subject: &Subject<'_>) -> u64 {
    best_snapshot(subject).map_or(1, |snapshot| snapshot.serial + 1)
}

fn is_foreign(subject: &Subject<'_>, snapshot: &Snapshot) -> bool {
    let own = &subject.state.header.lineage;
    own.is_some() && *own != snapshot.lineage
}

/// A request that reads a snapshot, with the permission that another lineage needs.
fn reading(subject: &Subject<'_>, snapshot: &Snapshot, request: Request) -> Action {
    let accepted = is_foreign(subject, snapshot)
        .then(|| Guard::AcceptLineage(snapshot.lineage.clone().unwrap_or_default()));
    Action::Edit(request.guarded(accepted))
}

pub fn adopt(subject: &Subject<'_>, snapshot: &Snapshot) -> Action {
    reading(subject, snapshot, Request::adopt(&snapshot.name))
}

/// Copies back those of the objects whose places are free. None if there is no such object.
pub fn restore<'h>(
    subject: &Subject<'_>,
    snapshot: &Snapshot,
    lacking: impl IntoIterator<Item = &'h Held>,
) -> Option<Action> {
    let state = subject.state;
    let free = lacking.into_iter().filter(|held| held.has_room_in(state));
    let mut addresses: Vec<_> = free.map(|held| &held.address).collect();
    addresses.dedup();
    let request =
        Request::of(addresses.into_iter().map(|address| Restore::new(&snapshot.name, address.clone())));
    (!request.edits().is_empty() && snapshot.format == state.format)
        .then(|| reading(subject, snapshot, request))
}

/// Whether a snapshot is the state that a run printed.
pub fn is_in_log(subject: &Subject<'_>, name: &str) -> bool {
    subject.evidence.log.known().and_then(Log::dump).is_some_and(|(file, _)| file == name)
}

/// For a copy that may be of no more use.
pub fn offer_setting_aside(
    subject: &Subject<'_>,
    finding: Finding,
    condition: Condition,
    name: &str,
) -> Finding {
    if is_in_log(subject, name) {
        return finding.offer_if(condition, "The state is right. Check without this log.", Action::ByHand);
    }
    if name.starts_with(VERSION_PREFIX) {
        return finding.offer_if(
            condition,
            "The state is right. Leave this rule out with --ignore.",
            Action::ByHand,
        );
    }
    finding.offer_if(
        condition,
        "The state is right. Move the other file away.",
        Action::SetAside(name.to_owned()),
    )
}

pub fn go_back_to(snapshot: &Snapshot) -> String {
    let objects = count(snapshot.objects.len(), "managed object");
    format!("Go back to {} (serial {}, {objects}).", snapshot.name, snapshot.serial)
}

/// For a state that cannot tell what the snapshot lacks.
pub fn go_back_and_plan(snapshot: &Snapshot) -> String {
    format!(
        "{} It lacks whatever was created after it was taken, so plan next, and import anything that the plan would \
         create a second time.",
        go_back_to(snapshot)
    )
}

/// For a file that is not whole. The best snapshot is recommended if it is of this state and has
/// all that can still be read here.
pub fn offer_best_snapshot(subject: &Subject<'_>, finding: Finding) -> Finding {
    let Some(snapshot) = best_snapshot(subject) else { return finding };
    let (summary, action) = (go_back_and_plan(snapshot), adopt(subject, snapshot));
    if is_foreign(subject, snapshot) {
        let test = "It has another lineage, so open it and see whether it lists this stack's objects.";
        return finding.offer_if(
            Condition::new(format!("{} is a snapshot of this state", snapshot.name), test),
            summary,
            action,
        );
    }
    let newer = tracking::newcomers(subject.state, snapshot);
    if newer.is_empty() {
        return finding.recommend(summary, action);
    }
    let lost = list(newer.iter().map(|object| subject.state.label(*object)));
    finding.offer(format!("{summary} That includes {lost}."), action)
}
