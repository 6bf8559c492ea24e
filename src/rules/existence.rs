//! What rules say and offer once a provider has been asked whether an object exists.

use super::Subject;
use crate::evidence::live::{Answer, Doubt};
use crate::finding::{Action, Condition, Finding};
use crate::knowledge::providers;
use crate::state::ObjectId;

/// None unless `--live` found out.
pub fn is_gone(subject: &Subject<'_>, object: ObjectId) -> Option<bool> {
    subject.exists(object).map(|exists| !exists)
}

/// A sentence with a space before it, or nothing without `--live`.
pub fn remark(subject: &Subject<'_>, object: ObjectId) -> &'static str {
    let Some(live) = subject.evidence.live.known() else { return "" };
    match live.answer(object) {
        _ if providers::is_always_found(subject.state.type_name(object)) => "",
        Answer::Exists => " The provider says that it exists.",
        Answer::Gone => " The provider says that it is gone.",
        Answer::Unknown(Doubt::AlwaysFound) => "",
        Answer::Unknown(Doubt::NotRead) => {
            " The provider could not read it, so whether it exists is unknown."
        }
        Answer::Unknown(Doubt::NoControl) => {
            " Whether it exists is unknown: the provider did not find it, but found nothing else in its place either, as \
             with the wrong credentials or region."
        }
        Answer::Unknown(Doubt::Elsewhere) => {
            " Whether it exists is unknown: the provider answers from another account or region than the state's."
        }
        Answer::Unknown(Doubt::Incomplete) => {
            " Whether it exists is unknown: the provider did not find it, but its record has little to find it by."
        }
    }
}

/// Forgetting is recommended for an object that is gone, and not offered for one that exists or that
/// nobody could look up.
pub fn forget_if(subject: &Subject<'_>, finding: Finding, object: ObjectId, gone: Condition) -> Finding {
    let is_only_in_state = subject.evidence.live.known().is_some()
        && !providers::has_remote_object(subject.state.type_name(object));
    let is_gone = if is_only_in_state { Some(false) } else { is_gone(subject, object) };
    let summary = match is_gone {
        Some(_) => "Forget its record. No other object is touched.",
        None => "Forget it. One that exists would be left running, untracked.",
    };
    finding.given(is_gone, gone, summary, Action::edit(subject.forget(object)))
}
