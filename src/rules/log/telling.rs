//! How the rules of a log get at it, and put its words into findings.

use crate::analysis::runs::{self, Failure, Records};
use crate::evidence::Log;
use crate::evidence::log::{LoggedId, Weight};
use crate::finding::Finding;
use crate::json::quote;
use crate::knowledge::providers;
use crate::rules::Subject;

pub const LOOK_IT_UP: &str =
    "Look for it in the provider's console or with its command line, with the credentials of that run.";

/// A `random_id` of at most eight bytes is part of a name, where a longer one may be a key.
const LONGEST_SUFFIX: usize = 11;

pub fn evidence<'r, 's>(subject: &'r Subject<'s>) -> Option<(&'s Log, Records<'r>)> {
    let log = subject.evidence.log.known().filter(|_| subject.state.is_whole_or_empty())?;
    Some((log, subject.records()))
}

/// The errors that still stand, of those that a rule claims.
pub fn failures<'s>(subject: &Subject<'s>, claims: impl Fn(&Failure<'_>) -> bool) -> Vec<Failure<'s>> {
    let all =
        evidence(subject).map(|(log, records)| runs::failures(log, &records, subject.evidence.plan.known()));
    all.into_iter().flatten().filter(claims).collect()
}

/// Places a finding where an error is, and names the other rules that know its words.
pub fn on_failure(subject: &Subject<'_>, failure: &Failure<'_>, finding: Finding) -> Finding {
    let mut finding = match failure.object {
        Some(object) => subject.on_object(object, finding),
        None => Finding { address: failure.address.clone(), ..finding },
    };
    let hints = failure.error.clues.iter().filter(|clue| clue.weight != Weight::Common);
    finding.explained_by.extend(hints.map(|clue| clue.rule));
    finding.related(failure.mentions.iter().cloned())
}

/// The error's summary, masked and in quotes.
pub fn said(subject: &Subject<'_>, failure: &Failure<'_>) -> String {
    let state = subject.state;
    let is_name = |text: &str| {
        let is_own = |object| {
            state.id(object).is_some_and(|id| id == text) || !state.attributes(object).get(text).is_null()
        };
        failure.object.is_some_and(is_own)
            || failure.address.as_ref().is_some_and(|address| address.to_string() == text)
            || failure.mentions.iter().any(|resource| {
                text.strip_prefix(&resource.local().to_string())
                    .is_some_and(|rest| ["", ".id"].contains(&rest))
            })
    };
    let summary = failure.error.summary.trim_end_matches([':', '.']);
    format!("\"{}\"", subject.secrets.redact_summary(failure.object, summary, is_name))
}

/// Whether the id of an object that the state lacks may be printed.
pub fn may_show(subject: &Subject<'_>, type_name: &str, id: &str) -> bool {
    let is_suffix =
        type_name == "random_id" && id.rsplit(',').next().is_some_and(|id| id.len() <= LONGEST_SUFFIX);
    subject.secrets.show_values
        || ((is_suffix || !providers::id_is_secret(type_name)) && subject.secrets.may_show_text(id))
}

/// ` (id "…")`, masked if need be, or nothing.
pub fn id_remark(subject: &Subject<'_>, type_name: &str, id: Option<&LoggedId>) -> String {
    let Some(id) = id.filter(|id| !providers::id_is_constant(&id.text)) else { return String::new() };
    let shown = if may_show(subject, type_name, &id.text) { quote(&id.text) } else { "hidden".to_owned() };
    format!(" ({} {shown})", if id.is_name { "name" } else { "id" })
}
