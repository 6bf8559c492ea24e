//! What the rules about unfinished replacements say and offer alike.

use crate::analysis::compare::changed_values;
use crate::edit::{Edit, Promote};
use crate::finding::Action;
use crate::knowledge::NaturalKey;
use crate::rules::Subject;
use crate::state::ObjectId;
use crate::wording::list;

pub const KEEP_TAINTED: &str = "Keep it, and take off the mark. Its provisioners will not run again.";

/// The subject of a sentence. Where the state has no deposed keys, engines go by its position.
pub fn name(subject: &Subject<'_>, deposed: ObjectId) -> String {
    let state = subject.state;
    if state.format.stores_deposed_keys() {
        return format!("This deposed object{}", subject.id_remark(deposed));
    }
    let first = state[state[deposed].entry].objects().find(|object| !state[*object].is_current());
    format!(
        "Deposed #{}{}",
        deposed.position() - first.unwrap_or(deposed).position(),
        subject.id_remark(deposed)
    )
}

/// A sentence with a space before it that names the attributes in which two objects differ.
pub fn differences(subject: &Subject<'_>, deposed: ObjectId, current: ObjectId) -> String {
    let state = subject.state;
    let mut changed = changed_values((state, deposed), (state, current), false);
    let naming = NaturalKey::listed_or_name(state.type_name(current));
    changed.sort_by_key(|changed| !naming.paths().any(|path| path == changed.path));
    let shown = changed.iter().filter(|changed| changed.path != "id" && !changed.path.starts_with('(')).map(
        |changed| match changed.old.zip(changed.new).filter(|_| subject.secrets.show_values) {
            Some((old, new)) => format!("`{}` ({} and {})", changed.path, old.0, new.0),
            None => format!("`{}`", changed.path),
        },
    );
    match list(shown) {
        names if names.is_empty() => " Their attributes are equal.".to_owned(),
        names => format!(" They differ in {names}."),
    }
}

/// The deposed records at a current object's address that are that very object.
pub fn twins_of(subject: &Subject<'_>, current: ObjectId) -> Vec<ObjectId> {
    let state = subject.state;
    let beside = state.objects_at(state[current].resource, state[current].key).iter().copied();
    let is_twin = |other: &ObjectId| {
        subject.twins().survivor(state, *other).is_some_and(|survivor| survivor.object == current)
    };
    beside.filter(|other| !state[*other].is_current()).filter(is_twin).collect()
}

/// Untaints an object and forgets its twins. Either half alone still ends with the object deleted.
pub fn keep(subject: &Subject<'_>, tainted: ObjectId, twins: impl IntoIterator<Item = ObjectId>) -> Action {
    Action::edits(twins.into_iter().map(|twin| subject.forget(twin)).chain([subject.untaint(tainted)]))
}

pub fn promote(subject: &Subject<'_>, deposed: ObjectId) -> Edit {
    Promote { address: subject.selector(deposed) }.into()
}
