//! Going back to what a snapshot has of one object. A failed update can store a value that the provider
//! then refuses to read.

use foldhash::HashMap;

use super::Subject;
use crate::edit::{Guard, Request, Restore};
use crate::evidence::{Held, Origin, Snapshot};
use crate::finding::{Action, Condition, Finding};
use crate::json::Raw;
use crate::state::ObjectId;
use crate::wording::list;

/// Each snapshot that has a record at the object's address, the newest first, with what differs in it.
fn differences<'s>(subject: &'s Subject<'_>, object: ObjectId) -> Vec<(&'s Snapshot, Vec<String>)> {
    let (state, address) = (subject.state, subject.state.address(object));
    let mut snapshots = subject.records().snapshots;
    snapshots.retain(|snapshot| snapshot.format == state.format && snapshot.origin != Origin::Errored);
    snapshots.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.taken_at()));
    let compared = snapshots.into_iter().filter(|_| state[object].is_current()).filter_map(|snapshot| {
        let record = snapshot.records.get(&address)?;
        let [now, earlier] = [state.attributes(object), Raw(&record.attributes)]
            .map(|attributes| HashMap::from_iter(attributes.members()));
        let value = |side: &HashMap<_, _>, name| side.get(name).copied().unwrap_or(Raw::NULL);
        let mut changed: Vec<_> = now
            .keys()
            .chain(earlier.keys())
            .filter(|name| !value(&now, *name).equivalent(value(&earlier, *name)))
            .map(|name| format!("`{name}`"))
            .collect();
        changed.sort();
        changed.dedup();
        let identity = state.identity(object).unwrap_or(Raw::NULL);
        changed.extend((!identity.equivalent(Raw(&record.identity))).then(|| "its identity".to_owned()));
        changed.extend(
            (state.schema_version(object) != record.schema_version).then(|| "its schema version".to_owned()),
        );
        Some((snapshot, changed))
    });
    compared.collect()
}

/// Whether it was edited back to what an older snapshot has. A run can go back too, which mends nothing.
pub fn is_rolled_back(subject: &Subject<'_>, object: ObjectId) -> bool {
    let all = differences(subject, object);
    let mut older = all.iter().skip_while(|(_, changed)| changed.is_empty());
    older.next().is_some_and(|(snapshot, _)| snapshot.origin == Origin::Older)
        && older.any(|(_, changed)| changed.is_empty())
}

/// Says what has changed in the object, and offers to undo that.
pub fn offer(subject: &Subject<'_>, mut finding: Finding, object: ObjectId, test: &'static str) -> Finding {
    let (state, held) = (subject.state, Held::of(subject.state, object));
    let is_stored = |snapshot: &Snapshot| {
        subject.evidence.snapshots().iter().any(|stored| std::ptr::eq(stored, snapshot))
    };
    let newest = differences(subject, object)
        .into_iter()
        .find(|(snapshot, changed)| !changed.is_empty() && is_stored(snapshot));
    let Some((snapshot, changed)) = newest else {
        return finding;
    };
    finding.message += &format!(" Since {}, all that changed in it is {}.", snapshot.name, list(changed));
    let is_cause = if snapshot.holds(&held) {
        Condition::fixed("the provider refuses that change", test)
    } else {
        let test = "Compare the two ids with `tfdoctor diff --show-values`. If the object was replaced, the old record is of one that is gone.";
        Condition::fixed("only the spelling of its id has changed", test)
    };
    let edits = [subject.forget(object), Restore::new(&snapshot.name, held.address).into()];
    let guard = Guard::IfSerial(state.header.serial.unwrap_or(0));
    finding.offer_if(
        is_cause,
        "Roll back that one record, and plan again.",
        Action::Edit(Request::of(edits).guarded([guard])),
    )
}
